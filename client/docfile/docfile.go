// Package docfile reads and rewrites document files: plain JSON, or a Bento page
// that holds the JSON in a script block. Either may be locked with a password.
//
// A rewritten file keeps its encoding, line ends and indentation, and every byte
// outside the JSON. Errors quote none of the file's content.
package docfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

const (
	collabKey   = "collab"
	modifiedKey = "modified"
)

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxBytes>>20)

// File is the content of a document file. Its format is told from that content,
// not from its name.
type File struct {
	path string // empty unless it came from Read
	raw  string

	encoding   encoding.Encoding // nil for UTF-8
	text       string            // raw in UTF-8, with its byte order mark if it has one
	html       bool
	start, end int // of the JSON in text

	envelope *envelope // nil unless it is a password file

	// content is the JSON object, and the others its parts. All are absent while locked.
	content, collab, modified jsonv.Value
	document                  []byte
}

func (f *File) setContent(content jsonv.Value) {
	var document jsonv.Object
	document.Grow(len(content))
	for key, value := range content.Members() {
		switch key {
		case collabKey:
			f.collab = value
		case modifiedKey:
			f.modified = value
		default:
			document.Add(key, value)
		}
	}
	f.content, f.document = content, slices.Clip([]byte(document.Value()))
}

// Parse reads a file's bytes, and keeps no reference to them.
func Parse(data []byte) (*File, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	f := &File{raw: string(data)}
	var err error
	if f.text, f.encoding, err = decode(f.raw); err != nil {
		return nil, err
	}
	if err := f.locateJSON(); err != nil {
		return nil, err
	}
	content, err := parseObject(f.text[f.start:f.end])
	if syntax, ok := errors.AsType[*jsonv.SyntaxError](err); ok {
		at := f.start + syntax.Offset
		switch r, size := utf8.DecodeRuneInString(f.text[at:f.end]); {
		case size == 0:
			syntax.Reason += "; the file may be cut short"
		case size == 1 && r == utf8.RuneError:
			syntax.Reason += "; save the file as UTF-8, not ANSI or another encoding"
		}
		return nil, jsonv.ErrorAt(f.text, at, syntax.Reason)
	} else if err != nil {
		return nil, fmt.Errorf("the document: %w", err)
	}
	if content.Get("format") != envelopeFormat {
		f.setContent(content)
	} else if f.envelope, err = parseEnvelope(content); err != nil {
		return nil, fmt.Errorf("the password file is damaged or from a newer Bento: %w", err)
	}
	return f, nil
}

func (f *File) locateJSON() (err error) {
	f.start, f.end = trim(f.text, 0, len(f.text))
	if f.start == f.end {
		return errors.New("the file is empty")
	}
	if f.html = f.text[f.start] == '<'; f.html {
		f.start, f.end, err = findBlock(f.text)
	}
	return err
}

// trim narrows text[start:end] by what JavaScript's trim removes, which includes
// a byte order mark.
func trim(text string, start, end int) (int, int) {
	blank := func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
	start = end - len(strings.TrimLeftFunc(text[start:end], blank))
	return start, start + len(strings.TrimRightFunc(text[start:end], blank))
}

func parseObject(text string) (jsonv.Value, error) {
	v, err := jsonv.Parse(text)
	if err == nil && !v.IsObject() {
		return "", errors.New("not a JSON object")
	}
	return v, err
}

// Bytes returns the whole file.
func (f *File) Bytes() []byte { return []byte(f.raw) }

// Document returns the document as canonical JSON, without "collab" and
// "modified". It is nil while f is locked. The caller must not change it.
func (f *File) Document() []byte { return f.document }

// Collab returns the "collab" block, or nil if there is none or f is locked.
func (f *File) Collab() []byte {
	if f.collab == "" || f.collab == jsonv.Null {
		return nil
	}
	return []byte(f.collab)
}

// Render returns the file as it would be with another document and "collab" block;
// an empty collab leaves the block out. "modified" stays as it is, and a password
// file is encrypted again. If nothing differs, the result is the file as it was.
func (f *File) Render(document, collab []byte) ([]byte, error) {
	if f.Locked() {
		return nil, ErrLocked
	}
	next, err := parseObject(string(document))
	if err != nil {
		return nil, fmt.Errorf("the new document: %w", err)
	}
	own := map[string]jsonv.Value{modifiedKey: f.modified, collabKey: ""}
	if len(collab) > 0 {
		if own[collabKey], err = parseObject(string(collab)); err != nil {
			return nil, fmt.Errorf("the new collab block: %w", err)
		}
	}
	content := f.assemble(next, own)
	if jsonv.Equal(content, f.content) {
		return f.Bytes(), nil
	}
	if f.envelope != nil {
		content = f.envelope.seal(content)
	}
	return f.splice(content)
}

// assemble gives a document the file's own members, each at the index that it has
// in the file, or else last.
func (f *File) assemble(document jsonv.Value, own map[string]jsonv.Value) jsonv.Value {
	ownAt, count := map[int]string{}, 0
	for key := range f.content.Members() {
		if _, ok := own[key]; ok {
			ownAt[count] = key
		}
		count++
	}
	var content jsonv.Object
	addOwn := func(key string) {
		content.Add(key, own[key])
		own[key] = ""
	}
	count = 0
	for key, value := range document.Members() {
		if _, ok := own[key]; ok {
			continue
		}
		for ; ownAt[count] != ""; count++ {
			addOwn(ownAt[count])
		}
		content.Add(key, value)
		count++
	}
	addOwn(ownAt[count])
	addOwn(modifiedKey)
	addOwn(collabKey)
	return content.Value()
}

// splice returns the file with content in place of its JSON.
func (f *File) splice(content jsonv.Value) ([]byte, error) {
	if f.html { // No string may end the script, or open a comment in it.
		content = jsonv.Value(strings.ReplaceAll(string(content), "<", `\u003c`))
	}
	indent, newline := layoutOf(f.text[f.start:f.end])
	out := append(make([]byte, 0, len(f.text)+len(content)-(f.end-f.start)), f.text[:f.start]...)
	out, fits := jsonv.AppendIndent(out, content, indent, newline, MaxBytes)
	if !fits {
		return nil, errTooLarge
	}
	out = append(out, f.text[f.end:]...)
	if f.encoding != nil {
		var err error
		if out, err = f.encoding.NewEncoder().Bytes(out); err != nil {
			return nil, err
		}
	}
	if len(out) > MaxBytes {
		return nil, errTooLarge
	}
	return out, nil
}
