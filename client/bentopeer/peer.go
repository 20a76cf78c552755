// Package bentopeer is a peer in Bento's own rooms, whose names start with `r` or `w`.
// Such a room has no certificates: whoever can write can change anything, under any name.
//
// To sync a file, call SyncFile or WatchFile. To edit from a program, call Join, and then
// Peer.Edit and Peer.Document. What this peer sends never holds a `collab` block.
package bentopeer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrReadOnly means that a copy holds no key to write with.
var ErrReadOnly = errors.New("this copy may only read the room")

var (
	errOff     = errors.New("collab.on is false, so nothing connects: start sharing in Bento, or make a certified room with `lanyard room create`")
	errRemoved = errors.New("the room's owner has removed this device")
)

// Config is what Join needs.
type Config struct {
	Collab Collab
	// Document goes with Collab.State, as canonical JSON.
	Document []byte
	// Device keeps the key that writes under an invite.
	Device *device.Device
	// Name is what others are told. It is a claim.
	Name string
}

// Peer is one connection to a room. It does not reconnect: Join again with what
// Document last returned. Its methods are safe for concurrent use.
type Peer struct {
	collab Collab
	conn   client.Conn
	key    *certs.PrivateKey
	actor  string
	name   string
	// own is the properties that this copy keeps whatever a snapshot lacks.
	own jsonv.Value
	// life ends with the connection, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc

	writing sync.Mutex
	// storing admits one stored frame at a time, since acknowledgements name none.
	storing sync.Mutex
	answers chan *wire.BentoMessage
	ready   chan struct{}

	mu  sync.Mutex
	doc *crdt.Doc
	// origin is the relay's snapshot, or nil, and log the ops that came before doc was made.
	origin  *crdt.Doc
	log     []crdt.Op
	changed chan struct{}
	// skipped says that a live snapshot was ignored, as the relay did not vouch for it.
	skipped bool

	blobToken   string
	blobs       map[jsonv.Value]jsonv.Value // large assets by their entry
	unpublished largeAssets                 // large assets that have no entry
}

// Join connects, takes in the room's log, and gives the room whatever the saved state
// has recorded and the room lacks.
func Join(ctx context.Context, config Config) (*Peer, error) {
	p, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	fork, err := p.resume(config.Document, config.Collab.State)
	if err == nil {
		err = p.adopt(ctx, fork)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// connect returns once the relay has replayed its log. The peer has no document yet.
func connect(ctx context.Context, config Config) (*Peer, error) {
	if config.Collab.Off() {
		return nil, errOff
	}
	join, key, err := config.Collab.credentials(config.Device)
	if err != nil {
		return nil, err
	}
	dialing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := socket.Dial(dialing, join.URL(config.Collab.Room))
	if err != nil {
		return nil, fmt.Errorf("cannot join the room at %s: %w", config.Collab.relay(), withoutURL(err))
	}
	p := &Peer{
		collab: config.Collab, conn: conn, key: key, name: cmp.Or(config.Name, "Lanyard"), own: ownProperties(config.Document),
		// With a digit in front, the seed of a text edit beats this actor's sets.
		actor:   "0" + strings.ToLower(rand.Text()[:11]),
		answers: make(chan *wire.BentoMessage, 1), ready: make(chan struct{}), changed: make(chan struct{}),
		blobToken: join.Token, blobs: map[jsonv.Value]jsonv.Value{}, unpublished: largeAssets{},
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	go p.read()
	select {
	case <-p.ready:
		return p, nil
	case <-p.life.Done():
		err = p.Err()
	case <-dialing.Done():
		err = fmt.Errorf("the relay did not send the room's log: %w", dialing.Err())
	}
	return nil, errors.Join(err, p.Close())
}

func (p *Peer) resume(document, state []byte) (*crdt.Doc, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return crdt.Resume(p.setApart(document), state)
}

// adopt merges a fork with the room, and starts to take part.
func (p *Peer) adopt(ctx context.Context, fork *crdt.Doc) error {
	p.mu.Lock()
	// Where no stamp decides between the two, the room's value stands.
	doc := cmp.Or(p.origin, fork).Clone()
	doc.Apply(p.log)
	news := p.origin == nil || !covers(doc.Vector(), fork.Vector())
	var err error
	if news {
		err = doc.Merge(fork)
	}
	p.doc = doc
	p.mu.Unlock()
	if err != nil {
		return err
	}
	if news && p.collab.Writes() {
		if err := p.storeSnapshot(ctx); err != nil {
			return err
		}
	}
	go p.beat()
	return p.send(Frame{Type: Hello, Vector: p.vector(), Presence: p.presence()})
}

func covers(a, b map[string]uint64) bool {
	for actor, seq := range b {
		if a[actor] < seq {
			return false
		}
	}
	return true
}

func (p *Peer) vector() map[string]uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.doc.Vector()
}

// isBehind reports whether the relay's log may hold edits that this peer lacks.
func (p *Peer) isBehind() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.skipped || p.doc.HasGap()
}

func (p *Peer) presence() *Presence {
	return &Presence{Name: p.name, Color: "#85929E", Selection: []string{}}
}

func (p *Peer) beat() {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-p.life.Done():
			return
		case <-ticks:
			_ = p.send(Frame{Type: Here, Presence: p.presence()}) // a failure ends the peer
		}
	}
}

// Copy is the document at one moment.
type Copy struct {
	// Document has its large assets inline. State is for `collab.sync`.
	Document, State []byte
	// Missing says which large assets could not be downloaded.
	Missing []error
}

// Document returns the document as this peer has it.
func (p *Peer) Document(ctx context.Context) Copy {
	p.mu.Lock()
	slim, state := p.doc.JSON(), p.doc.State()
	p.mu.Unlock()
	document, missing := p.inline(ctx, slim)
	return Copy{document, state, missing}
}

// Edited is what became of an edit.
type Edited struct {
	// Sent is the number of ops that the relay has stored.
	Sent int
	// Lost lists the changes to parts that someone has deleted.
	Lost []rebase.Conflict
	// Unshared says which large assets could not be uploaded.
	Unshared []error
}

// Edit makes, in the room, the changes that turned before into after.
func (p *Peer) Edit(ctx context.Context, before, after []byte) (Edited, error) {
	return p.edit(ctx, before, before, after)
}

// edit leaves out the changes from before to taken, which the room has had already.
func (p *Peer) edit(ctx context.Context, before, taken, after []byte) (edited Edited, err error) {
	if !p.collab.Writes() {
		return Edited{}, ErrReadOnly
	}
	var documents [3]jsonv.Value
	for i, data := range [...][]byte{before, taken, after} {
		if documents[i], err = jsonv.Parse(string(data)); err != nil {
			return Edited{}, err
		}
	}
	base, _ := split([]byte(documents[0]))
	taken, large := split([]byte(documents[1]))
	mine, unshared := p.publish(ctx, []byte(documents[2]), large)
	p.storing.Lock()
	defer p.storing.Unlock()
	frames, sent, lost, err := p.apply(base, taken, mine)
	if err != nil {
		return Edited{}, err
	}
	for _, ops := range frames {
		if _, err = p.store(ctx, ops); err != nil {
			p.end(err) // Later ops would wait for these for ever.
			return Edited{}, err
		}
	}
	return Edited{sent, lost, unshared}, nil
}

func (p *Peer) apply(base, taken, mine []byte) (frames [][]byte, count int, lost []rebase.Conflict, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	merged, lost, err := rebase.MergeAgain(base, taken, mine, p.doc.JSON())
	if err != nil {
		return nil, 0, nil, err
	}
	ops, err := p.doc.Diff(merged, crdt.Author{Actor: p.actor})
	if err == nil {
		frames, err = intoFrames(ops)
	}
	if err != nil {
		return nil, 0, nil, err
	}
	p.doc.Apply(ops)
	return frames, len(ops), lost, nil
}

// intoFrames encodes ops in as many pieces as the relay's limit takes.
func intoFrames(ops []crdt.Op) ([][]byte, error) {
	encoded := crdt.EncodeOps(ops)
	switch {
	case len(ops) == 0:
		return nil, nil
	case len(encoded) <= maxOpsBytes:
		return [][]byte{encoded}, nil
	case len(ops) == 1:
		return nil, fmt.Errorf("one edit is too large for a room of Bento's: %w", &wire.SizeError{Size: len(encoded), Limit: maxOpsBytes})
	}
	first, err := intoFrames(ops[:len(ops)/2])
	if err != nil {
		return nil, err
	}
	second, err := intoFrames(ops[len(ops)/2:])
	return append(first, second...), err
}

// Changed returns a channel that is closed when others next change the document, or
// the connection ends. Call it before Document, so as to miss nothing.
func (p *Peer) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

// Err returns why the connection has ended, or nil while it is open.
func (p *Peer) Err() error { return context.Cause(p.life) }

// Close leaves the room.
func (p *Peer) Close() error {
	_ = p.send(Frame{Type: Bye}) // without it, the others notice after 13 seconds
	p.end(client.ErrClosed)
	return nil
}
