package bento

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/wire"
)

//go:embed host.js
var hostSource string

// hostScript has the line ends that a browser hashes, however it was checked out.
var hostScript = strings.ReplaceAll(hostSource, "\r\n", "\n")

// hostSettings is what host.js is told.
type hostSettings struct {
	Tab    string `json:"tab"`
	Room   string `json:"room"`
	DocID  string `json:"docId"`
	Author string `json:"author"`
}

// shell is the user's file, as a page to put the room's content in.
type shell struct {
	file *docfile.File
	// firstScript is where host.js goes. It is not after the document block, so it
	// does not move with the content.
	firstScript int
	hashes      []string
}

func newShell(file *docfile.File) (*shell, error) {
	page := file.Bytes()
	s := &shell{file: file, firstScript: -1, hashes: []string{scriptHash([]byte(hostScript))}}
	if bytes.HasPrefix(bytes.TrimLeft(page, "\uFEFF \t\r\n"), []byte("<")) {
		s.findScripts(page)
	}
	if s.firstScript < 0 {
		return nil, errors.New("it is not a Bento page in UTF-8, so it holds no editor to open: edit it with another program, and run `lanyard sync --watch`")
	}
	return s, nil
}

func (s *shell) findScripts(page []byte) {
	z := html.NewTokenizer(bytes.NewReader(page))
	for offset, inScript := 0, false; ; {
		kind := z.Next()
		if kind == html.ErrorToken {
			return
		}
		at := offset
		offset += len(z.Raw())
		if inScript && kind == html.TextToken {
			s.hashes = append(s.hashes, scriptHash(z.Text()))
		}
		name, _ := z.TagName()
		inScript = kind == html.StartTagToken && string(name) == "script"
		if inScript && s.firstScript < 0 {
			s.firstScript = at
		} else if kind == html.SelfClosingTagToken {
			z.NextIsNotRawText() // As in an SVG's <title/>.
		}
	}
}

func scriptHash(script []byte) string {
	sum := sha256.Sum256(script)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// policy runs the scripts that were in the file at launch, and the app that they
// unpack into a blob, but none that a member writes into the content; host.js narrows
// that further. Nothing loads from elsewhere: a request would tell its host who reads
// the deck, and markup can make it carry this page's address, with the secret.
func (s *shell) policy(host string) string {
	return strings.Join([]string{
		"default-src 'none'",
		"script-src blob: " + strings.Join(s.hashes, " "),
		"connect-src 'self' ws://" + host + " data: blob:",
		"style-src 'unsafe-inline'",
		"img-src data: blob:", "media-src data: blob:", "font-src data: blob:",
		"worker-src 'none'", "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'",
	}, "; ")
}

// render returns the page for one tab.
func (s *shell) render(content []byte, collab wire.Collab, access certs.Access, settings hostSettings) ([]byte, error) {
	block := struct {
		wire.Collab
		Role string `json:"role,omitempty"`
	}{Collab: collab}
	if access.Role == certs.Reader {
		block.Role = "reader" // Bento locks its editor.
	}
	page, err := s.file.Render(content, mustjson.Encode(block))
	if err != nil {
		return nil, err
	}
	host := `<script data-settings="` + html.EscapeString(string(mustjson.Encode(settings))) + `">` + hostScript + `</script>`
	return slices.Insert(page, s.firstScript, []byte(host)...), nil
}
