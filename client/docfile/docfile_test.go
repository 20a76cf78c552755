package docfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

const (
	tag = `<script type="application/bento+json" id="bento-doc">`

	// The app mentions its own block in many places that are not the block.
	pageStart = "<!doctype html>\n<title>" + tag + "</title><!-- " + tag + "{}</script> -->\n" +
		"<script>const open = '" + tag + "', close = '<\\/script>'</script>\n" +
		"<template>" + tag + "{}</script></template><p title='" + tag + "'>é<svg><title/></svg>\n"
	pageEnd = "</script>\n<script>start()</script>\n"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRenderChangesOnlyWhatDiffers(t *testing.T) {
	const compact = `{"title":"old 😀","modified":"then","collab":{"room":"r1"},"slides":[]}`
	indented := func(indent, newline string) string {
		text, _ := jsonv.AppendIndent(nil, compact, indent, newline, MaxBytes)
		return string(text)
	}
	files := map[string]string{
		"compact":          compact,
		"two spaces":       indented("  ", "\n") + "\n",
		"no indent":        indented("", "\n"),
		"Windows":          "\uFEFF" + indented("\t", "\r\n") + "\r\n\r\n",
		"page":             pageStart + tag + "\n" + compact + "\n" + pageEnd,
		"page on Windows":  "\uFEFF" + strings.ReplaceAll(pageStart+tag+compact+pageEnd, "\n", "\r\n"),
		"reformatted page": pageStart + "<SCRIPT\n ID=bento-doc defer\n Type='Application/Bento+JSON' >\n    " + indented("  ", "\n    ") + "\n  </SCRIPT >",
	}
	for name, text := range files {
		title := "</script><!--"
		if strings.Contains(name, "page") {
			title = `\u003c/script>\u003c!--`
		}
		want := strings.NewReplacer("old", title, "r1", "r2").Replace(text)
		for _, order := range []*unicode.Endianness{nil, new(unicode.LittleEndian), new(unicode.BigEndian)} {
			save := func(text string) []byte {
				if order == nil {
					return []byte(text)
				}
				return must(unicode.UTF16(*order, unicode.UseBOM).NewEncoder().Bytes([]byte(strings.TrimPrefix(text, "\uFEFF"))))
			}
			f, err := Parse(save(text))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if string(f.Document()) != `{"title":"old 😀","slides":[]}` || string(f.Collab()) != `{"room":"r1"}` || f.Locked() {
				t.Errorf("%s: read %s and %s", name, f.Document(), f.Collab())
			}
			got := must(f.Render([]byte(`{"title":"</script><!-- 😀","slides":[],"modified":"now"}`), []byte(`{"room": "r2"}`)))
			if !bytes.Equal(got, save(want)) {
				t.Errorf("%s:\n got %q\nwant %q", name, got, save(want))
			}
		}
	}
}

func TestRenderAddsAndRemovesCollab(t *testing.T) {
	for _, c := range [][4]string{ // file, document, collab, result
		{`{"a":1}`, `{"a":1}`, `{"k":1}`, `{"a":1,"collab":{"k":1}}`},
		{`{"collab":{},"a":1}`, `{"a":1,"collab":{"k":1}}`, ``, `{"a":1}`},
		{`{"a":1,"b":1,"collab":{},"modified":1}`, `{}`, `{}`, `{"modified":1,"collab":{}}`},
		{`{ "b": 1.0, "a": "\ud83d" }`, `{"a":"\ud83d","b":1}`, ``, `{ "b": 1.0, "a": "\ud83d" }`},
	} {
		if got, err := must(Parse([]byte(c[0]))).Render([]byte(c[1]), []byte(c[2])); string(got) != c[3] {
			t.Errorf("%s: got %s, %v", c, got, err)
		}
	}
	f := must(Parse([]byte(`{}`)))
	for _, c := range [][2]string{{``, `{}`}, {`[]`, `{}`}, {`{}`, `{`}} {
		if _, err := f.Render([]byte(c[0]), []byte(c[1])); err == nil {
			t.Errorf("rendered %q", c)
		}
	}
}

func TestBadFilesAreRefusedWithCauseAndPlace(t *testing.T) {
	const envelope = `{"format":"bento/enc","v":1,"it":1,"salt":"AAAAAAAAAAAAAAAAAAAAAA==","iv":"AAAAAAAAAAAAAAAA","data":""}`
	for text, want := range map[string]string{
		"\uFEFF \r\n":                "the file is empty",
		"[]":                         "not a JSON object",
		"\n\n{\"a\":1,\n}":           "line 4, column 1: a comma is not allowed",
		"{\"a\":\"caf\xe9\"}":        "line 1, column 10: invalid UTF-8; save the file as UTF-8",
		`{"a":[1`:                    "may be cut short",
		"{\x00}\x00":                 "UTF-16 with no byte order mark",
		"\xFF\xFE\x00\x00{\x00":      "UTF-32",
		"\xFF\xFE{\x00}":             "not valid UTF-16",
		"\xFF\xFE{\x00\x3D\xD8}\x00": "not valid UTF-16",

		pageStart:                                               "the page has no <script",
		pageStart + tag + " \n" + pageEnd:                       "block at line 5 is empty",
		pageStart + tag + pageEnd:                               "block at line 5 is empty",
		pageStart + tag + `{"a":1}`:                             "block at line 5 has no end",
		pageStart + tag + "\n{\"a\" 1}" + pageEnd:               "line 6, column 6: expected a colon",
		strings.Repeat(tag+"{}"+pageEnd, 2):                     "two document blocks, at lines 1 and 3",
		strings.Replace(envelope, `"v":1`, `"v":2`, 1):          `"v" is not 1`,
		strings.Replace(envelope, `"it":1`, `"it":1e9`, 1):      `"it" is not a whole number from 1 to`,
		strings.Replace(envelope, `"iv":"AAAA`, `"iv":"`, 1):    `"iv" does not hold 12 bytes`,
		strings.Replace(envelope, `"data":""`, `"data":"!"`, 1): `"data" is not base64`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPasswordFileStaysEncrypted(t *testing.T) {
	vector := must(jsonv.Parse(string(must(os.ReadFile("../../crdt/testdata/primitives.json"))))).Get("passwordFile")
	password, _ := vector.Get("password").Unquote()
	plaintext, _ := vector.Get("plaintext").Unquote()
	original := pageStart + tag + string(vector.Get("envelope")) + pageEnd
	path := write(t, filepath.Join(t.TempDir(), "deck.bento.html"), original)
	const edited = `{"title":"a secret"}`

	f := must(Read(path))
	if _, err := f.Render([]byte(edited), nil); !errors.Is(err, ErrLocked) || f.Document() != nil || f.Collab() != nil {
		t.Errorf("a locked file was usable: %v", err)
	}
	if err := f.Replace([]byte(edited)); !errors.Is(err, ErrLocked) {
		t.Errorf("Replace while locked: %v", err)
	}
	if err := f.Unlock("tide"); !errors.Is(err, ErrPassword) || !f.Locked() {
		t.Errorf("a wrong password: %v", err)
	}
	if err := f.Unlock(password); err != nil || f.Locked() || !f.Encrypted() || string(f.Document()) != plaintext {
		t.Fatalf("read %s, %v", f.Document(), err)
	}
	if f.Replace([]byte(edited)) == nil || string(must(os.ReadFile(path))) != original {
		t.Fatal("the file was written in the clear")
	}

	data := must(f.Render([]byte(edited), []byte(`{"key":"a secret"}`)))
	if bytes.Contains(data, []byte("a secret")) || bytes.Equal(data, must(f.Render([]byte(edited), []byte(`{"key":"a secret"}`)))) {
		t.Error("the content is in the clear, or the IV was used twice")
	}
	if err := f.Replace(data); err != nil || string(f.Document()) != edited {
		t.Fatal(err)
	}
	again := must(Read(path))
	if !again.Locked() || again.Unlock(password) != nil || string(again.Document()) != edited || string(again.Collab()) != `{"key":"a secret"}` {
		t.Errorf("read back %s", again.Document())
	}
}

func TestReplaceFollowsALinkAndKeepsTheMode(t *testing.T) {
	target, link := write(t, filepath.Join(t.TempDir(), "deck.json"), `{"n":0}`), filepath.Join(t.TempDir(), "link.json")
	if err := errors.Join(os.Chmod(target, 0o640), os.Symlink(target, link)); err != nil {
		t.Fatal(err)
	}
	f := must(Read(link))
	for _, next := range []string{`{"n":1}`, `{"n":2}`, `{"n":2}`} {
		if err := f.Replace([]byte(next)); err != nil || string(must(os.ReadFile(target))) != next {
			t.Fatalf("%s: %v", next, err)
		}
	}
	if must(os.Stat(target)).Mode() != 0o640 || must(os.Readlink(link)) != target {
		t.Error("the mode or the link changed")
	}
}

func TestReplaceTouchesNothingIfTheFileChanged(t *testing.T) {
	folder := t.TempDir()
	path := write(t, filepath.Join(folder, "deck.json"), `{"n":0}`)
	f, saved := must(Read(path)), must(os.Stat(path)).ModTime()
	if f.Replace([]byte("{")) == nil || must(Parse(f.Bytes())).Replace([]byte("{}")) == nil {
		t.Error("wrote a broken file, or one with no path")
	}
	if err := os.Chtimes(write(t, path, `{"n":7}`), saved, saved); err != nil {
		t.Fatal(err)
	}
	for _, data := range []string{`{"n":1}`, `{"n":0}`} {
		if err := f.Replace([]byte(data)); !errors.Is(err, ErrChanged) || string(must(os.ReadFile(path))) != `{"n":7}` {
			t.Errorf("after an edit: %v", err)
		}
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if err := f.Replace([]byte(`{"n":1}`)); !errors.Is(err, ErrChanged) || len(must(os.ReadDir(folder))) != 0 {
		t.Errorf("after removal: %v", err)
	}
}

func TestReadRefusesFoldersAndHugeFiles(t *testing.T) {
	folder := t.TempDir()
	huge := write(t, filepath.Join(folder, "huge.json"), "{}")
	if err := os.Truncate(huge, MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{folder: "not a regular file", huge: "huge.json: the file is larger than 256 MiB"} {
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(pageStart + tag + `{"collab":{},"a":"\u003c"}` + pageEnd))
	f.Add([]byte("\uFEFF {\r\n\t\"modified\": 1\r\n }\r\n"))
	f.Add([]byte("\xFF\xFE{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil || file.Locked() {
			return
		}
		const document, collab = `{"html":"</script><!--<script>\ud83d"}`, `{"room":"r"}`
		again, err := Parse(must(file.Render([]byte(document), []byte(collab))))
		if err != nil || string(again.Document()) != document || string(again.Collab()) != collab {
			t.Fatalf("the rewritten file reads differently: %v", err)
		}
		if again.text[:again.start] != file.text[:file.start] || again.text[again.end:] != file.text[file.end:] {
			t.Fatal("text outside the document changed")
		}
	})
}
