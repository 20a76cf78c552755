package bentopeer

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

const deck = `{"format":"bento/slides","docId":"d","title":"Tides","slides":[{"id":"s","notes":"none","elements":[{"id":"e","x":1,"html":"ebb"}]}]}`

func must[T any](value T, err error) T { return testorg.Must(value, err) }

func startRelay(t *testing.T) string {
	server := httptest.NewUnstartedServer(nil)
	db := must(sqldb.Open(t.Context(), filepath.Join(t.TempDir(), "relay.db")))
	running := must(relay.New(t.Context(), relay.Config{DB: db, URL: "http://" + server.Listener.Addr().String(), OpenRooms: true}))
	server.Config.Handler = running
	server.Start()
	t.Cleanup(func() {
		running.Close(context.Background())
		server.Close()
		db.Close()
	})
	return "ws://" + server.Listener.Addr().String() + "/d/"
}

func signedRoom(t *testing.T) Collab {
	owner := must(certs.GenerateKey())
	return Collab{
		Room: startRelay(t) + wire.BentoRoomName(owner.Key), Key: wire.BentoKey(wire.NewSecret()),
		V: 2, Owner: owner.Key.String(), OwnerPrivate: b64.Encode(must(owner.PKCS8())),
	}
}

type copyOf struct {
	t    *testing.T
	path string
}

func newCopy(t *testing.T, collab Collab) copyOf {
	c := copyOf{t, filepath.Join(t.TempDir(), "deck.json")}
	c.write(string(jsonv.Value(deck).With("collab", jsonv.Value(must(json.Marshal(collab))))))
	return c
}

func (c copyOf) write(text string) {
	if err := os.WriteFile(c.path, []byte(text), 0o600); err != nil {
		c.t.Fatal(err)
	}
}

func (c copyOf) document() string { return string(must(docfile.Read(c.path)).Document()) }

func (c copyOf) edit(oldNew ...string) copyOf {
	file := must(docfile.Read(c.path))
	c.write(string(must(file.Render([]byte(strings.NewReplacer(oldNew...).Replace(c.document())), file.Collab()))))
	return c
}

func (c copyOf) device() *device.Device {
	return device.Open(filepath.Join(filepath.Dir(c.path), "home"))
}

func (c copyOf) trySync() (device.Result, error) {
	return SyncFile(c.t.Context(), c.device(), c.path, must(docfile.Read(c.path)))
}

func (c copyOf) sync() device.Result { return must(c.trySync()) }

// editOffline edits as Bento does, which records it in the saved state.
func (c copyOf) editOffline(old, replacement string) {
	file := must(docfile.Read(c.path))
	collab := jsonv.Value(file.Collab())
	doc := must(crdt.Resume(file.Document(), []byte(collab.Get("sync"))))
	doc.Apply(must(doc.Diff([]byte(strings.Replace(c.document(), old, replacement, 1)), crdt.Author{Actor: "offline"})))
	c.write(string(must(file.Render(doc.JSON(), []byte(collab.With("sync", jsonv.Value(doc.State())))))))
}

func (c copyOf) holds(texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		if !strings.Contains(c.document(), text) {
			c.t.Errorf("%.300s lacks %.40s", c.document(), text)
		}
	}
}

func TestFilesConverge(t *testing.T) {
	for name, collab := range map[string]Collab{"w": signedRoom(t), "r": {Room: startRelay(t) + "ropen", Key: wire.BentoKey(wire.NewSecret())}} {
		t.Run(name, func(t *testing.T) {
			a, b := newCopy(t, collab), newCopy(t, collab)
			a.sync()
			a.edit("ebb", `ebb \ud83d`).sync()
			if result := b.edit("Tides", "Currents").sync(); result.Sent != 1 || !result.Updated || result.Aside != nil {
				t.Errorf("%+v", result)
			}
			a.sync()
			a.holds("Currents", `ebb \ud83d`)
			before := must(os.ReadFile(a.path))
			if result := a.sync(); result.Sent > 0 || result.Updated || string(before) != string(must(os.ReadFile(a.path))) || a.document() != b.document() {
				t.Errorf("a second sync did %+v", result)
			}
		})
	}
}

func TestAForkPrunesNoEditAndSendsNoKey(t *testing.T) {
	collab := signedRoom(t)
	a, b, late := newCopy(t, collab), newCopy(t, collab), newCopy(t, collab)
	a.sync()
	a.edit("Tides", "Currents").sync()
	b.editOffline("ebb", "ebb and flow")
	b.sync()

	// The log no longer holds the state that this file started from.
	result := late.edit(`"x":1`, `"x":2`, "Tides", "Waves").sync()
	if result.Sent != 1 || len(result.Aside) != 1 || len(result.Warnings) != 1 {
		t.Fatalf("%+v", result)
	}
	copyOf{t, result.Aside[0]}.holds("Waves")
	if result := a.sync(); result.Aside != nil || a.document() != late.document() {
		t.Errorf("%+v: %s and %s", result, a.document(), late.document())
	}
	a.holds("Currents", "ebb and flow", `"x":2`)

	conn := must(socket.Dial(t.Context(), wire.BentoJoin{Token: collab.Key.Token()}.URL(collab.Room)))
	defer conn.Close()
	snapshot := must(wire.DecodeBentoMessage(must(conn.Read(t.Context()))))
	if plaintext := string(must(snapshot.Open(collab.Key))); !snapshot.Snapshot || !strings.Contains(plaintext, "ebb and flow") || strings.Contains(plaintext, "collab") {
		t.Errorf("the snapshot: %s", plaintext)
	}
}

func uri(fill string, size int) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(fill, size)))
}

func TestLargeAssets(t *testing.T) {
	collab, first, second, huge := signedRoom(t), uri("a", 2<<20), uri("b", 60_000), uri("c", wire.MaxBentoBlobBytes)
	a, b := newCopy(t, collab), newCopy(t, collab)
	a.sync()
	a.edit(`"title"`, `"assets":{"p":"`+first+`"},"title"`).sync()
	b.sync()
	b.holds(first)
	b.edit(first, second).sync()
	a.sync()
	a.holds(second)
	if result := a.edit(`"assets":{`, `"assets":{"huge":"`+huge+`",`, "ebb", "flow").sync(); len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "huge") {
		t.Errorf("%+v", result)
	}
	a.holds(huge)
	b.edit(`"p":"`+second+`"`, "").sync()
	if b.sync(); strings.Contains(b.document(), "data:") || !strings.Contains(b.document(), "flow") {
		t.Errorf("%.300s", b.document())
	}
}

func TestAReaderChangesNothing(t *testing.T) {
	collab := signedRoom(t)
	writer := must(Join(t.Context(), Config{Collab: collab, Document: []byte(deck)}))
	defer writer.Close()
	readOnly := Collab{Room: collab.Room, Key: collab.Key, V: 2, Role: "reader"}
	reader := newCopy(t, readOnly)
	reader.sync()
	if result := reader.edit("Tides", "Mine").sync(); len(result.Refused) != 1 || len(result.Aside) != 1 {
		t.Errorf("%+v", result)
	}
	reader.holds("Tides")

	// The relay forwards a reader's unsigned ops, which stock Bento would apply.
	modified := must(Join(t.Context(), Config{Collab: readOnly, Document: []byte(deck)}))
	defer modified.Close()
	changed := writer.Changed()
	if err := modified.send(Frame{Type: Ops, Ops: []byte(`[{"op":"set","a":"x","s":1,"l":99,"k":"title","v":"Forged"}]`)}); err != nil {
		t.Fatal(err)
	}
	newCopy(t, collab).edit("ebb", "flow").sync()
	<-changed
	if got := string(writer.Document(t.Context()).Document); got != strings.Replace(deck, "ebb", "flow", 1) {
		t.Error(got)
	}
}

func TestAReadersLargeAssetIsSavedAside(t *testing.T) {
	collab := signedRoom(t)
	newCopy(t, collab).edit(`"title"`, `"assets":{"p":"`+uri("a", 60_000)+`"},"title"`).sync()
	reader := newCopy(t, Collab{Room: collab.Room, Key: collab.Key, V: 2, Role: "reader"})
	reader.sync()
	result := reader.edit(uri("a", 60_000), uri("b", 60_000)).sync()
	if len(result.Refused) != 1 || len(result.Aside) != 1 {
		t.Fatalf("%+v", result)
	}
	copyOf{t, result.Aside[0]}.holds(uri("b", 60_000))
}

func TestErrorsHoldNoToken(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	collab := Collab{Room: "ws" + strings.TrimPrefix(server.URL, "http") + "/d/rgone", Key: wire.BentoKey(wire.NewSecret())}
	if _, err := newCopy(t, collab).trySync(); err == nil || strings.Contains(err.Error(), collab.Key.Token()) {
		t.Error(err)
	}
}
