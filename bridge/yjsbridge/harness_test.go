package yjsbridge_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/lanyard-sso/lanyard/bridge/yjsbridge"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/protocol"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/internal/teststack"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func done(err error) { testorg.Must(0, err) }

// office is an empty Yjs room that Kim has made, on real servers.
type office struct {
	*teststack.Stack
	t      testing.TB
	home   string
	file   []byte
	collab wire.Collab
}

func newOffice(t *testing.T) *office {
	t.Parallel()
	return startOffice(t)
}

func startOffice(t testing.TB) *office {
	o := &office{Stack: teststack.Start(t), t: t}
	o.home = o.Home("kim")
	dev, path := device.Open(o.home), filepath.Join(t.TempDir(), "notes.json")
	done(os.WriteFile(path, replica.YjsContent(yjs.New(0).Encode()), 0o600))
	testorg.Must(dev.CreateRoom(t.Context(), path, device.CreateOptions{}))
	o.file, o.collab = testorg.Must(os.ReadFile(path)), testorg.Must(dev.Collab(path))
	return o
}

func (o *office) grantEveryone(role certs.Role, roots ...string) {
	o.Grant(o.home, o.collab, wire.Subject{Kind: wire.Everyone}, role, roots...)
}

// desk is one person's bridge.
type desk struct {
	*yjsbridge.Bridge
	t    testing.TB
	room *client.Room
	dir  string
}

func (o *office) desk(subject string) *desk {
	d := &desk{t: o.t, dir: o.t.TempDir()}
	path := filepath.Join(d.dir, "notes.json")
	done(os.WriteFile(path, o.file, 0o600))
	file := testorg.Must(device.Open(o.Home(subject)).OpenFile(path))
	d.room = file.Room()
	done(d.room.Sync(o.t.Context()))
	d.Bridge = yjsbridge.New(yjsbridge.Config{Room: d.room, SetAside: file.SetAside, Discard: func(path string) { done(os.Remove(path)) }})
	var running sync.WaitGroup
	running.Go(func() { done(d.Run(o.t.Context())) })
	o.t.Cleanup(func() {
		running.Wait()
		done(d.room.Close())
	})
	return d
}

// asides returns the text of a root in each saved copy.
func (d *desk) asides(root string) (texts []string) {
	for _, path := range testorg.Must(filepath.Glob(filepath.Join(d.dir, "*.saved-*.json"))) {
		doc := yjs.New(0)
		done(doc.Apply(testorg.Must(replica.YjsUpdate(testorg.Must(docfile.Read(path)).Document())), nil))
		texts = append(texts, doc.Text(root).String())
	}
	return texts
}

// editor behaves as y-websocket does, but connects only when told to.
type editor struct {
	t testing.TB

	mu     sync.Mutex
	doc    *yjs.Doc
	clock  uint64
	state  string
	link   *pipe
	synced bool
	peers  map[yjs.ClientID]protocol.State
	denied string
}

func (o *office) editor(id yjs.ClientID) *editor {
	e := &editor{t: o.t, doc: yjs.New(id), state: "{}", peers: map[yjs.ClientID]protocol.State{}}
	e.doc.OnUpdate(func(update []byte, origin any) {
		if origin != e {
			e.send(protocol.Update, update)
		}
	})
	return e
}

type pipe struct {
	*editor
	up     chan []byte
	closed chan struct{}
	code   int
}

func (p *pipe) Receive(ctx context.Context) ([]byte, error) {
	select {
	case message, open := <-p.up:
		if open {
			return message, nil
		}
	case <-ctx.Done():
	}
	return nil, io.EOF
}

func (p *pipe) Send(_ context.Context, data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link != p {
		return io.ErrClosedPipe
	}
	message := testorg.Must(protocol.Parse(data))
	if reply := testorg.Must(protocol.Answer(p.doc, message, p.editor)); reply != nil {
		p.up <- reply
	}
	switch message.Type {
	case protocol.SyncStep2:
		p.synced = true
	case protocol.Denied:
		p.denied = string(message.Payload)
	case protocol.AwarenessUpdate:
		for _, s := range testorg.Must(protocol.DecodeStates(message.Payload)) {
			if old := p.peers[s.Client]; s.Client == p.doc.ClientID() && s.Value == nil {
				p.clock = s.Clock + 1
				p.sendState()
			} else if s.Client != p.doc.ClientID() && (s.Clock > old.Clock || s.Clock == old.Clock && s.Value == nil) {
				p.peers[s.Client] = s
				p.send(protocol.AwarenessUpdate, protocol.EncodeStates(s))
			}
		}
	default:
	}
	return nil
}

func (p *pipe) Close(code int, _ string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.code = code; p.link == p {
		p.link = nil
	}
}

func (e *editor) send(t protocol.Type, payload []byte) {
	if e.link != nil {
		e.link.up <- protocol.Message{Type: t, Payload: payload}.Encode()
	}
}

func (e *editor) sendState() {
	e.send(protocol.AwarenessUpdate, protocol.EncodeStates(protocol.State{Client: e.doc.ClientID(), Clock: e.clock, Value: []byte(e.state)}))
}

func (e *editor) do(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *editor) until(what string, holds func() bool) {
	e.t.Helper()
	teststack.Eventually(e.t, what, func() (ok bool) {
		e.do(func() { ok = holds() })
		return ok
	})
}

func (e *editor) dial(d *desk) *pipe {
	p := &pipe{editor: e, up: make(chan []byte, 4096), closed: make(chan struct{})}
	e.do(func() {
		e.link, e.synced, e.denied = p, false, ""
		p.up <- protocol.Greet(e.doc)
		e.sendState()
	})
	go func() {
		defer close(p.closed)
		d.Serve(e.t.Context(), p)
	}()
	e.t.Cleanup(func() { <-p.closed })
	return p
}

func (e *editor) connect(d *desk) *pipe {
	e.t.Helper()
	p := e.dial(d)
	e.until("the editor is synced", func() bool { return e.synced })
	return p
}

func (p *pipe) hangUp() {
	p.do(func() {
		p.link = nil
		close(p.up)
	})
	<-p.closed
}

func (p *pipe) ends(code int) {
	p.t.Helper()
	p.until("the bridge closes the connection", func() bool { return p.code != 0 })
	if <-p.closed; p.code != code {
		p.t.Fatalf("closed with %d, want %d", p.code, code)
	}
}

func (e *editor) write(root, text string) {
	e.do(func() { done(e.doc.Text(root).Insert(e.doc.Text(root).Len(), text)) })
}

func (e *editor) shows(root, text string) {
	e.t.Helper()
	e.until(root+" holds "+text, func() bool { return e.doc.Text(root).String() == text })
}

func (e *editor) say(state string) {
	e.do(func() {
		e.clock, e.state = e.clock+1, state
		e.sendState()
	})
}

type shownState struct {
	ID      yjs.ClientID `json:"-"`
	Cursor  string
	User    struct{ Name, Color string }
	Lanyard struct{ Verified bool }
}

// sees waits until the editor's peers have exactly these cursors, and returns them in that order.
func (e *editor) sees(cursors ...string) (states []shownState) {
	e.t.Helper()
	e.until("the peers are as wanted", func() bool {
		states = nil
		for id, s := range e.peers {
			if state := (shownState{ID: id}); s.Value != nil {
				done(json.Unmarshal(s.Value, &state))
				states = append(states, state)
			}
		}
		slices.SortFunc(states, func(a, b shownState) int { return slices.Index(cursors, a.Cursor) - slices.Index(cursors, b.Cursor) })
		return slices.EqualFunc(states, cursors, func(s shownState, cursor string) bool { return s.Cursor == cursor })
	})
	return states
}
