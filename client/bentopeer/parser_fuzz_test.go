package bentopeer

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

type deafConn struct{ client.Conn }

func (deafConn) Write(context.Context, []byte) error { return nil }

// FuzzPeer takes text as a frame's plaintext, a `collab` block, a sealed blob and a data URI.
func FuzzPeer(f *testing.F) {
	key := wire.BentoKey{1}
	editor := must(crdt.Load([]byte(deck)))
	ops := must(editor.Diff([]byte(strings.Replace(deck, "ebb", "ebb and flow", 1)), crdt.Author{Actor: "zed"}))
	editor.Apply(ops)
	for _, frame := range []Frame{
		{Type: Ops, Ops: crdt.EncodeOps(ops)}, {Type: Snapshot, Document: editor.JSON(), State: editor.State()},
		{Type: Hello, Vector: editor.Vector(), Presence: &Presence{Name: "Zed"}},
	} {
		frame.Version, frame.Actor = frameVersion, "zed"
		f.Add(must(json.Marshal(frame)))
	}
	f.Add(must(json.Marshal(Collab{Room: "wss://relay.example/d/wroom", Key: key, V: 2, OwnerPrivate: "AA", State: editor.State()})))
	blobName, blob, _ := key.SealBlob([]byte("image"))
	f.Add(blob)
	f.Add([]byte("data:image/png;base64,aW1hZ2U="))

	f.Fuzz(func(t *testing.T, text []byte) {
		p := &Peer{
			collab: Collab{Room: "wss://relay.example/d/ropen", Key: key}, conn: deafConn{}, actor: "0me", doc: must(crdt.Load([]byte(deck))),
			changed: make(chan struct{}), blobs: map[jsonv.Value]jsonv.Value{}, unpublished: largeAssets{},
		}
		p.life, p.end = context.WithCancelCause(t.Context())
		message := new(wire.BentoMessage)
		message.Seal(key, text)
		p.receive(message)
		if _, err := crdt.Resume(p.doc.JSON(), p.doc.State()); err != nil {
			t.Fatalf("the file that this peer would save does not open: %v", err)
		}

		if collab, err := ParseCollab(text); err == nil {
			again, err := ParseCollab(must(json.Marshal(collab)))
			if err != nil || again.Room != collab.Room || again.Key != collab.Key || again.Writes() != collab.Writes() {
				t.Fatalf("%+v came back as %+v: %v", collab, again, err)
			}
		}
		if data, err := key.OpenBlob(blobName, text); err == nil && string(data) != "image" {
			t.Fatalf("a blob opened as %q", data)
		}
		if mediaType, data, err := decode(jsonv.Quote(string(text))); err == nil && strings.HasPrefix(string(text), "data:") {
			entry := jsonv.Value("{}").With("mime", jsonv.Quote(mediaType))
			if _, again, err := decode(Asset(entry, data)); err != nil || !bytes.Equal(again, data) {
				t.Fatalf("the asset came back as %q: %v", again, err)
			}
		}
	})
}
