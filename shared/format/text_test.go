package format_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/curfew/shared/format"
)

func writeTempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReadTextFileDecodesEachEncoding(t *testing.T) {
	const expected = "aü\n"
	for name, content := range map[string]string{
		"UTF-8":          expected,
		"UTF-8 with BOM": "\ufeff" + expected,
		"UTF-16LE":       "\xff\xfea\x00\xfc\x00\n\x00",
		"UTF-16BE":       "\xfe\xff\x00a\x00\xfc\x00\n",
	} {
		if actual, err := format.ReadTextFile(writeTempFile(t, content), 8); string(actual) != expected || err != nil {
			t.Errorf("%s: ReadTextFile = %q, %v; expected %q", name, actual, err, expected)
		}
	}
}

func TestReadTextFileErrors(t *testing.T) {
	path := writeTempFile(t, "123456789")
	if _, err := format.ReadTextFile(path, 8); err == nil || !strings.Contains(err.Error(), "limit of 8 bytes") {
		t.Errorf("oversized file: error = %v, expected one that names the limit", err)
	}
	if _, err := format.ReadTextFile(path+".missing", 8); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: error = %v, expected fs.ErrNotExist", err)
	}
}
