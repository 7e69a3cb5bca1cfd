package format_test

import (
	"testing"

	"example.com/curfew/shared/format"
)

func TestEscapeControlChars(t *testing.T) {
	if actual, expected := format.EscapeControlChars("Größe\x1b[2J\n\t\u202e\u009b"), `Größe\x1b[2J\n\t\u202e\u009b`; actual != expected {
		t.Errorf("EscapeControlChars = %q, expected %q", actual, expected)
	}
	if actual, expected := format.EscapeMultiline("a\r\nb"), "a\\r\nb"; actual != expected {
		t.Errorf("EscapeMultiline = %q, expected %q", actual, expected)
	}
}

func TestEscapeCSVCellPreventsFormulas(t *testing.T) {
	for text, expected := range map[string]string{
		"=1+1":            "'=1+1",
		"  @SUM(A1)":      "'  @SUM(A1)",
		"\t-2":            `\t-2`,
		`a;"=cmd()`:       `a;'"=cmd()`,
		"a-b = c; d@e.io": "a-b = c; d@e.io",
	} {
		if actual := format.EscapeCSVCell(text); actual != expected {
			t.Errorf("EscapeCSVCell(%q) = %q, expected %q", text, actual, expected)
		}
	}
}
