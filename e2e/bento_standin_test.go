package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// standIn does what Bento does on the wire: whole lists of comments and rows, large
// assets as blobs, and an undo that puts back the whole document.
type standIn struct{}

func (standIn) shell() string { return pageStart + "{}" + pageEnd }

func (standIn) open(t *testing.T, url string) bentoTab {
	tab := &standInTab{t: t, url: url}
	tab.reload()
	return tab
}

type standInTab struct {
	t    *testing.T
	url  string
	gate sync.Mutex

	mu      sync.Mutex
	page    *docfile.File
	collab  jsonv.Value
	key     wire.BentoKey
	signer  *certs.PrivateKey
	blobURL func(name string) string
	socket  *websocket.Conn
	actor   string
	doc     *crdt.Doc
	large   map[string]jsonv.Value
	before  []byte
	names   map[string]string
	told    string
}

var hostScript = regexp.MustCompile(`(?s)<script data-settings="([^"]*)">.*?</script>`)

func (s *standInTab) reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.socket != nil {
		_ = s.socket.CloseNow()
	}
	var page string
	if path, isFile := strings.CutPrefix(s.url, "file://"); isFile {
		page = readFile(path)
	} else {
		response := must(http.Get(s.url))
		defer response.Body.Close()
		page = string(must(io.ReadAll(response.Body)))
	}
	s.page = must(docfile.Parse([]byte(hostScript.ReplaceAllString(page, ""))))
	s.collab, s.actor = jsonv.Value(s.page.Collab()), "z"+strings.ToLower(rand.Text()[:7])
	s.large, s.names, s.socket = map[string]jsonv.Value{}, map[string]string{}, nil
	s.doc = must(crdt.Resume(s.slim(jsonv.Value(s.page.Document())), []byte(s.collab.Get("sync"))))

	var collab bentopeer.Collab
	if err := json.Unmarshal([]byte(s.collab), &collab); err != nil {
		s.t.Fatal(err)
	}
	s.key = collab.Key
	address := s.join(collab).URL(collab.Room)
	s.blobURL = func(name string) string { return must(wire.BlobURL(collab.Room, name)) + "?tok=" + s.key.Token() }
	if host := hostScript.FindStringSubmatch(page); host != nil {
		tab, _ := jsonv.Value(html.UnescapeString(host[1])).Get("tab").Unquote()
		tab = must(must(url.Parse(s.url)).Parse(tab)).String()
		address, s.blobURL = tab+"socket", func(name string) string { return tab + "blobs/" + name }
	}
	socket, _, err := websocket.Dial(s.t.Context(), address, nil) //nolint:bodyclose // the library closes it
	if err != nil {
		return
	}
	socket.SetReadLimit(-1)
	s.socket = socket
	s.t.Cleanup(func() { _ = socket.CloseNow() })
	s.send(bentopeer.Frame{Type: bentopeer.Hello, Vector: s.doc.Vector(), Presence: &bentopeer.Presence{Name: "A claim", Slide: "s1"}})
	go s.read(socket)
}

func (s *standInTab) join(collab bentopeer.Collab) wire.BentoJoin {
	parse := func(text string) *certs.PrivateKey { return must(certs.ParsePrivateKey(must(b64.Decode(text)))) }
	join := wire.BentoJoin{Token: s.key.Token()}
	switch {
	case collab.OwnerPrivate != "":
		s.signer, join.Writer = parse(collab.OwnerPrivate), collab.Owner
	case collab.Invite != nil:
		s.signer = must(certs.GenerateKey())
		if err := join.Delegate(must(certs.ParsePublicKey(collab.Owner)), collab.Invite.BentoInvite, parse(collab.Invite.Private), s.signer.Key); err != nil {
			s.t.Fatal(err)
		}
	}
	return join
}

func (s *standInTab) read(socket *websocket.Conn) {
	for {
		_, data, err := socket.Read(context.Background())
		if err != nil {
			return
		}
		s.gate.Lock()
		s.mu.Lock()
		if s.socket == socket {
			s.receive(data)
		}
		s.mu.Unlock()
		s.gate.Unlock()
	}
}

func (s *standInTab) receive(data []byte) {
	if news := jsonv.Value(data).Get("lanyard"); news != "" {
		notice, _ := news.Get("notice").Unquote()
		s.told, s.collab = cmp.Or(notice, s.told), cmp.Or(news.Get("collab"), s.collab)
		return
	}
	message := must(wire.DecodeBentoMessage(data))
	if message.Control == wire.CtlReady && message.Q == 0 {
		snapshot := bentopeer.Frame{Document: s.doc.JSON(), State: s.doc.State()}.Seal(s.key)
		snapshot.Snapshot = true
		s.write(snapshot)
	}
	switch frame, _ := bentopeer.OpenFrame(message, s.key); frame.Type {
	case bentopeer.Ops:
		s.doc.Apply(must(crdt.DecodeOps(frame.Ops)))
		for op := range jsonv.Value(frame.Ops).Items() {
			if key, _ := op.Get("k").Unquote(); strings.HasPrefix(key, "assets.") {
				delete(s.large, strings.TrimPrefix(key, "assets."))
			}
		}
	case bentopeer.Snapshot:
		if err := s.doc.Merge(must(crdt.Resume(frame.Document, frame.State))); err != nil {
			panic(err)
		}
	case bentopeer.Here:
		s.names[frame.Actor] = frame.Presence.Name
	case bentopeer.Bye:
		delete(s.names, frame.Actor)
	}
	for key, entry := range jsonv.Value(s.doc.JSON()).Get("blobs").Members() {
		if name, _ := entry.Get("key").Unquote(); s.whole().Get("assets").Get(key) == "" {
			if sealed, ok := s.blob(http.MethodGet, name, nil); ok {
				s.large[key] = bentopeer.Asset(entry, must(s.key.OpenBlob(name, sealed)))
			}
		}
	}
}

func (s *standInTab) blob(method, name string, body []byte) ([]byte, bool) {
	response, err := http.DefaultClient.Do(must(http.NewRequest(method, s.blobURL(name), bytes.NewReader(body))))
	if err != nil {
		return nil, false
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return data, err == nil && response.StatusCode == http.StatusOK
}

func (s *standInTab) send(frame bentopeer.Frame) {
	frame.Actor = s.actor
	message := frame.Seal(s.key)
	message.Persist = frame.Type == bentopeer.Ops
	s.write(message)
}

func (s *standInTab) write(message *wire.BentoMessage) {
	if s.signer != nil && (message.Persist || message.Snapshot) {
		_ = message.Sign(s.signer)
	}
	_ = s.socket.Write(context.Background(), websocket.MessageText, message.Encode())
}

// slim moves a document's assets, which in these stories are all large, out of the engine.
func (s *standInTab) slim(document jsonv.Value) []byte {
	maps.Insert(s.large, document.Get("assets").Members())
	return []byte(document.With("assets", ""))
}

func (s *standInTab) whole() jsonv.Value {
	document := jsonv.Value(s.doc.JSON())
	for key, asset := range s.large {
		document = document.With("assets", cmp.Or(document.Get("assets"), "{}").With(key, asset))
	}
	return document
}

func (s *standInTab) commit(change func(document, slide object)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var document object
	s.before = s.doc.JSON()
	if err := json.Unmarshal(s.before, &document); err != nil {
		panic(err)
	}
	change(document, item(document, "slides", 0))
	s.become(must(json.Marshal(document)))
}

func (s *standInTab) become(document []byte) {
	ops := must(s.doc.Diff(document, crdt.Author{Actor: s.actor}))
	s.doc.Apply(ops)
	s.send(bentopeer.Frame{Type: bentopeer.Ops, Ops: crdt.EncodeOps(ops)})
}

func item(parent object, list string, i int) object { return parent[list].([]any)[i].(object) }

func (s *standInTab) comment(text string) {
	s.commit(func(_, slide object) {
		comments, _ := slide["comments"].([]any)
		slide["comments"] = append(comments, object{"id": rand.Text(), "author": "A claim", "text": text, "at": "2027-01-01T00:00:00.000Z"})
	})
}

func (s *standInTab) setCell(row, column int, text string) {
	s.commit(func(_, slide object) {
		item(item(item(slide, "elements", 2), "rows", row), "cells", column)["html"] = text
	})
}

func (s *standInTab) setTitle(text string) {
	s.commit(func(_, slide object) { item(slide, "elements", 0)["html"] = text })
}

func (s *standInTab) moveBox() {
	for _, x := range []int{200, 300} {
		s.commit(func(_, slide object) { item(slide, "elements", 1)["x"] = x })
	}
}

func (s *standInTab) addImage(uri string) {
	key := rand.Text()
	s.commit(func(_, slide object) {
		s.large[key] = jsonv.Quote(uri)
		slide["elements"] = append(slide["elements"].([]any), object{"id": key, "type": "image", "src": "asset:" + key})
	})
	data := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(uri, "data:image/png;base64,")))
	name, sealed, _ := s.key.SealBlob(data)
	if _, ok := s.blob(http.MethodPut, name, sealed); !ok {
		s.t.Fatal("the blob was refused")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	document, entry := jsonv.Value(s.doc.JSON()), fmt.Sprintf(`{"key":%q,"mime":"image/png","size":%d}`, name, len(data))
	s.become([]byte(document.With("blobs", cmp.Or(document.Get("blobs"), "{}").With(key, jsonv.Value(entry)))))
}

func (s *standInTab) undo() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.become(s.before)
}

func locked[T any](s *standInTab, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *standInTab) document() harbour { return parseHarbour([]byte(locked(s, s.whole))) }
func (s *standInTab) connected() bool   { return locked(s, func() bool { return s.socket != nil }) }
func (s *standInTab) notice() string    { return locked(s, func() string { return s.told }) }
func (s *standInTab) picture(string)    {}

func (s *standInTab) sibling(url string) bentoTab { return standIn{}.open(s.t, url) }

func (s *standInTab) peers() []string {
	return locked(s, func() []string { return slices.Collect(maps.Values(s.names)) })
}

func (s *standInTab) save() string {
	return string(locked(s, func() []byte {
		return must(s.page.Render([]byte(s.whole()), []byte(s.collab.With("sync", jsonv.Value(s.doc.State())))))
	}))
}

func (s *standInTab) hold() func() {
	s.gate.Lock()
	return s.gate.Unlock
}
