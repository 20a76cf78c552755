package bento

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/wire"
)

// FuzzTab takes text as an editor's ops, which go through the mirror and the merge into
// the room and back, and as the page around a document.
func FuzzTab(f *testing.F) {
	const room = `{"format":"bento/slides","docId":"d","assets":{"a":"data:x"},"blobs":{"b":{"key":"k","sum":"s"}},"slides":[{"id":"s","comments":[{"id":"c","text":"hi"}],` +
		`"elements":[{"id":"e","html":"one <b>two</b>"},{"id":"t","type":"table","columns":[{"w":1}],"rows":[{"cells":[{"html":"x"}]}]}]}]}`
	for _, edit := range [][2]string{
		{"one", "won"}, {`"hi"}`, `"hi","replies":[{"id":"r"}]}`}, {`{"html":"x"}]}`, `{"html":"y"}]},{"cells":[{"html":"z"}]}`},
		{`"blobs":{`, `"blobs":{"a":{"key":"k2","mime":"image/png"},`}, {`"slides":[`, `"slides":[{"id":"n","elements":[]},`}, {`{"id":"e","html":"one <b>two</b>"},`, ""},
	} {
		f.Add(crdt.EncodeOps(must(must(crdt.Load([]byte(room))).Diff([]byte(strings.Replace(room, edit[0], edit[1], 1)), crdt.Author{Actor: "zed"}))))
	}
	f.Add([]byte(`<!doctype html><svg><title/></svg><!-- <script> --><script>a()</script><script type="application/bento+json" id="bento-doc">{"slides":[]}</script>`))
	theirs := []byte(strings.NewReplacer("two", "too", `"x"`, `"w"`).Replace(room))

	f.Fuzz(func(t *testing.T, text []byte) {
		if ops, err := crdt.DecodeBentoOps(text); err == nil {
			m, content := must(newMirror([]byte(room))), outline.Cut(theirs, nil)
			m.editor = "zed"
			must(m.show(content))
			steps, _ := m.receive(ops)
			for _, s := range steps {
				merged, _, err := outline.Merge(withoutOwnEntries(s.before), withoutOwnEntries(s.after), content)
				if err != nil {
					continue
				}
				if content = merged; !json.Valid(content.JSON()) {
					t.Fatalf("the merge gave %s", content.JSON())
				}
			}
			if b, _ := m.show(content); b != nil {
				must(crdt.DecodeOps(b.encoded))
			}
			if again, _ := m.receive(ops); len(again) > 0 {
				t.Fatal("ops that came twice were taken twice")
			}
		}

		file, err := docfile.Parse(text)
		if err != nil || file.Locked() {
			return
		}
		if s, err := newShell(file); err == nil {
			page, err := s.render([]byte(room), wire.Collab{}, certs.Access{}, hostSettings{Author: `"><script>`})
			if err != nil {
				return
			}
			served := shell{firstScript: -1}
			served.findScripts(page)
			if len(served.hashes) == 0 || served.hashes[0] != s.hashes[0] || !bytes.Equal(must(docfile.Parse(page)).Document(), []byte(room)) {
				t.Fatalf("host.js is not the first script, or the document is lost, in %q", page)
			}
		}
	})
}
