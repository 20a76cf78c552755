package bento

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// The bridge keeps no log for Bento to replay or prune, so its sequence stands still,
// at a number at which Bento uploads no snapshot.
var (
	readyMessage = (&wire.BentoMessage{Control: wire.CtlReady, Q: 1}).Encode()
	ackMessage   = (&wire.BentoMessage{Control: wire.CtlAck, Q: 1}).Encode()
)

// tab is one load of the page. It outlives its sockets.
type tab struct {
	*Bridge
	id     string
	key    wire.BentoKey
	socket atomic.Pointer[websocket.Conn]

	mu      sync.Mutex
	mirror  *mirror
	history history
	// content is the room's as last shown, or nil if the editor has changed since.
	content *outline.Deck
	// collab is the room's block, and bases[n] the newest of its states that an editor
	// with n of the mirror's batches holds whole.
	collab wire.Collab
	bases  []base
	// large has the entry of each large asset that the editor holds, or no value for
	// one that it has just published. uploads has the blobs that it sent, by name.
	large     table
	uploads   map[string][]byte
	assetsDue chan struct{}
	// failed is why the tab no longer follows the room.
	failed error
	// told and peers are what the open socket has been sent.
	told  news
	peers map[string]bentopeer.Presence
}

// A base is a state of the room, as a file's `collab` block names it.
type base struct {
	position wire.Position
	time     int64
}

// collabAt returns the block for a copy of what the editor held in a round. One that named
// a later state would, when synced, take back the edits that were still on their way.
func (t *tab) collabAt(round int) wire.Collab {
	collab, b := t.collab, t.bases[min(round, len(t.bases)-1)]
	collab.Position, collab.T = b.position, b.time
	return collab
}

// news is a message for host.js. Bento ignores it.
type news struct {
	Notice  string       `json:"notice,omitempty"`
	Collab  *wire.Collab `json:"collab,omitempty"`
	Trouble *string      `json:"trouble,omitempty"`
}

func newTab(b *Bridge, id string, snapshot client.Snapshot) (*tab, error) {
	mirror, err := newMirror(snapshot.Content)
	if err != nil {
		return nil, err
	}
	return &tab{
		Bridge: b, id: id, key: wire.BentoKey(snapshot.Collab.Key),
		mirror: mirror, content: mirror.cut(snapshot.Content), collab: snapshot.Collab, bases: []base{{snapshot.Collab.Position, snapshot.Collab.T}},
		large: table{}, uploads: map[string][]byte{}, assetsDue: make(chan struct{}, 1),
	}, nil
}

// forPage keeps of a `collab` block only what any copy of the file may hold.
func forPage(c wire.Collab) wire.Collab {
	return wire.Collab{V: c.V, Room: c.Room, Key: c.Key, Trust: c.Trust, Position: c.Position, T: c.T}
}

func (t *tab) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(maxMessageBytes)
	if old := t.socket.Swap(socket); old != nil {
		_ = old.CloseNow()
	}
	defer t.socket.CompareAndSwap(socket, nil)
	t.write(readyMessage)

	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	go t.follow(ctx)
	go t.followAssets(ctx)
	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return
		}
		if string(data) == "ping" {
			t.write([]byte("pong"))
		} else if message, err := wire.DecodeBentoMessage(data); err == nil {
			t.receive(ctx, message)
		}
	}
}

// follow passes on the room's changes until ctx ends.
func (t *tab) follow(ctx context.Context) {
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for everyone := false; ; {
		changed := t.room.Changed()
		t.mu.Lock()
		t.update()
		t.showPeople(everyone)
		t.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-beat.C:
			everyone = true
		case <-changed:
			everyone = false
			time.Sleep(settle)
		}
	}
}

func (t *tab) receive(ctx context.Context, message *wire.BentoMessage) {
	frame, ok := bentopeer.OpenFrame(message, t.key)
	if !ok || message.Snapshot {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.mirror.editor == "" {
		t.mirror.editor = frame.Actor
	}
	if frame.Presence != nil {
		t.showPlace(frame.Presence.Place)
	}
	if t.failed == nil {
		t.failed = t.handle(ctx, frame)
	}
	if message.Persist {
		t.write(ackMessage)
	}
	if frame.Type != bentopeer.Here {
		t.update()
	}
}

func (t *tab) handle(ctx context.Context, frame bentopeer.Frame) error {
	if frame.Actor != t.mirror.editor {
		return errors.New("a second editor has started in it")
	}
	switch frame.Type {
	case bentopeer.Ops:
		return t.takeOps(ctx, frame.Ops)
	case bentopeer.Hello:
		t.told = news{}
		t.showPeople(true)
		t.send(bentopeer.Frame{Type: bentopeer.Need, Actor: bridgeActor, Vector: t.mirror.shown.Vector()})
		fallthrough
	case bentopeer.Need:
		for _, batch := range t.mirror.after(frame.Vector[bridgeActor]) {
			t.sendOps(batch)
		}
	case bentopeer.Snapshot:
		return errors.New("the editor could not work out what you changed")
	}
	return nil
}

// update brings the editor to the room's state, which also puts back what was refused.
func (t *tab) update() {
	if t.failed == nil {
		t.failed = t.showContent()
	}
	var trouble string
	switch status := t.room.Status(); {
	case t.failed != nil:
		trouble = "This tab no longer follows the room, and its edits are not saved: " + t.failed.Error() + ". Save a copy to keep them, and reload."
	case status.Stopped:
		trouble = "Lanyard has left the room: " + status.Err.Error() + "."
	case status.Err != nil:
		trouble = "The room cannot be reached. Your edits are kept on this computer, and go out when it is back."
	}
	if t.told.Trouble == nil || *t.told.Trouble != trouble {
		t.told.Trouble = &trouble
		t.announce(news{Trouble: &trouble})
	}
}

func (t *tab) showContent() error {
	snapshot, err := t.room.Snapshot()
	if errors.Is(err, replica.ErrNoContent) {
		return nil // it is being read again from the relay
	} else if err != nil {
		return err
	}
	if content := t.mirror.cut(snapshot.Content); !content.Equal(t.content) {
		batch, err := t.mirror.show(content)
		if err != nil {
			return err
		}
		if t.content = content; batch != nil {
			t.sendOps(batch)
		}
		t.assetsChanged()
	}
	// Edits that have no verdict yet are, to a saved copy, edits made to that position.
	round := len(t.mirror.batches)
	for len(t.bases) <= round {
		t.bases = append(t.bases, t.bases[len(t.bases)-1])
	}
	t.bases[round] = base{snapshot.Collab.Position, snapshot.Collab.T}
	if t.told.Collab == nil || t.told.Collab.Position != snapshot.Collab.Position {
		t.told.Collab = new(forPage(snapshot.Collab))
		t.announce(news{Collab: t.told.Collab})
	}
	return nil
}

func (t *tab) tell(text string) { t.announce(news{Notice: text}) }

func (t *tab) announce(n news) { t.write(mustjson.Encode(map[string]news{"lanyard": n})) }

func (t *tab) sendOps(b *batch) {
	t.send(bentopeer.Frame{Type: bentopeer.Ops, Actor: bridgeActor, Ops: b.encoded})
}

func (t *tab) send(frame bentopeer.Frame) {
	message := frame.Seal(t.key)
	message.Q = 1 // Newer editors take ops only from frames that a relay has stored.
	t.write(message.Encode())
}

// write sends a message if a socket is open. A failure closes that, and the editor's
// next hello says what it lacks.
func (t *tab) write(message []byte) {
	if socket := t.socket.Load(); socket != nil {
		ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
		defer cancel()
		_ = socket.Write(ctx, websocket.MessageText, message)
	}
}
