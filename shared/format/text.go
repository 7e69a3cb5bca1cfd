package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrFileTooLarge is wrapped by the error of [ReadTextFile] for an oversized file.
var ErrFileTooLarge = errors.New("larger than the limit")

// DecodeText converts data to UTF-8 without a byte-order mark. It accepts UTF-8
// with or without a byte-order mark, and UTF-16 with one.
func DecodeText(data []byte) []byte {
	// These decoders never fail: they replace an invalid sequence with U+FFFD.
	text, _, _ := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), data)
	return text
}

// DecodeYAMLText is like [DecodeText], and also replaces no-break spaces. Text that is
// pasted from a web page can contain them, and YAML does not treat them as whitespace.
func DecodeYAMLText(data []byte) []byte {
	return bytes.ReplaceAll(DecodeText(data), []byte("\u00a0"), []byte(" "))
}

// ReadTextFile reads the file at path and decodes it with [DecodeText]. It
// returns an error if the file is larger than maxBytes.
func ReadTextFile(path string, maxBytes int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("%s is %w of %d bytes", path, ErrFileTooLarge, maxBytes)
	}
	return DecodeText(data), nil
}
