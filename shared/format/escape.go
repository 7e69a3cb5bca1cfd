package format

import (
	"strconv"
	"strings"
	"unicode"
)

// EscapeControlChars replaces control characters, bidirectional controls and line
// separators in s with escape sequences, so that s is safe to print on one terminal line.
func EscapeControlChars(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// EscapeMultiline is like [EscapeControlChars], but preserves newlines.
func EscapeMultiline(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = EscapeControlChars(line)
	}
	return strings.Join(lines, "\n")
}

// EscapeCSVCell is like [EscapeControlChars], and also prevents a spreadsheet from evaluating s as a formula.
func EscapeCSVCell(s string) string {
	// In locales whose list separator is a semicolon, a spreadsheet starts a new cell at each one.
	parts := strings.Split(EscapeControlChars(s), ";")
	for i, part := range parts {
		trimmed := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
