// Package textfile reads the small text files that settings name.
package textfile

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text, as Decode gives it.
func Read(path string) (string, error) {
	text, err := ReadExact(path)
	return strings.TrimSpace(text), err
}

// ReadExact is Read for a text whose indentation or line numbers matter.
func ReadExact(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxBytes>>20)
	}
	return decode(data), err
}

// Decode returns text without surrounding space. The data is UTF-8, or UTF-16 with a
// byte order mark, as Windows PowerShell writes it.
func Decode(data []byte) string { return strings.TrimSpace(decode(data)) }

func decode(data []byte) string {
	// These decoders replace what they cannot read; they do not fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(text)
}
