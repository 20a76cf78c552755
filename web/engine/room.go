package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/client/enrol"
	"github.com/lanyard-sso/lanyard/wire"
)

// room is a room that the page has open.
type room struct {
	*client.Room
	engine       *Engine
	handle       int
	name, person string
	collab       wire.Collab
	db           Database
	recording    sync.Mutex

	// alive ends when the page closes the room.
	alive context.Context
	end   context.CancelFunc
	steps *client.History
	// typed counts the page's keystrokes that have been dealt with, and edits all of
	// its changes. stale wakes the publisher after each.
	typed, edits atomic.Uint64
	stale        chan struct{}
	editors      editors
}

func (e *Engine) newRoom(l login, collab wire.Collab, handle int) *room {
	return &room{
		engine: e, handle: handle, name: collab.Trust.Name(), person: l.person(), collab: address(collab),
		db: e.host.Database(l.person()), stale: make(chan struct{}, 1),
	}
}

// start opens the room in the first of these slots that is free.
func (r *room) start(ctx context.Context, slots []int, notify func(client.Notice)) error {
	// Anyone can write a link. A relay of their own could keep the user's edits from the room.
	relay, err := r.engine.relay(ctx)
	if err != nil {
		return err
	}
	r.collab.Room = relay + r.name
	storage, err := r.takeSlot(slots)
	if err != nil {
		return err
	}
	key, err := storage.memberKey()
	if err != nil {
		return errors.Join(err, storage.Close())
	}
	r.Room, err = client.Open(client.Config{
		Collab: r.collab, Key: key, TrustedAnchor: true,
		Dial: r.engine.host.Dial, Blobs: r.engine.blob, Storage: storage, SetAside: r.setAside, Notify: notify,
		Certify: func(ctx context.Context, seen wire.EpochStatus) (wire.Certificate, error) {
			return r.certify(ctx, key, seen)
		},
		Revocations: func(ctx context.Context) (certs.Chain, error) {
			var list wire.Revocations
			err := r.engine.api(ctx, "", "GET", wire.PathRevocations, nil, &list)
			return list.Chain, err
		},
	})
	return err
}

func (r *room) certify(ctx context.Context, key *certs.PrivateKey, seen wire.EpochStatus) (certificate wire.Certificate, err error) {
	l, err := r.engine.loginOf(r.person)
	if err != nil {
		return certificate, err
	}
	request, err := enrol.Request(r.name, r.collab.Key.IdentityKey(), key, l.Token, seen)
	if err != nil {
		return certificate, err
	}
	err = r.engine.api(ctx, l.Token, "POST", wire.PathCertificates, request, &certificate)
	return certificate, err
}

// opened is what the page is told of a room once.
type opened struct {
	Name string            `json:"name"`
	Kind wire.DocumentKind `json:"kind"`
	Read wire.ReadMode     `json:"read"`
	// Fragment is that of a link to the room, and holds its secret.
	Fragment string `json:"fragment"`
}

// source is a link, or else describes the file in the call's bytes.
type source struct{ Link, FileName, Password string }

func (e *Engine) open(c *call, from source) (opened, error) {
	l, err := e.login()
	if err != nil {
		return opened{}, err
	}
	var file *docfile.File
	var collab wire.Collab
	if c.Bytes == nil {
		collab, err = resolve(e.host.Database(l.person()), from.Link)
	} else if file, err = readFile(c.Bytes, from.Password); err == nil {
		collab, err = collabOf(file)
	}
	if err != nil {
		return opened{}, err
	}
	if collab.Off() {
		return opened{}, errors.New("the file has collab.on set to false, so nothing connects")
	}
	return e.enter(c, l, collab, func(r *room) error {
		// A room that has been here before opens at once, with or without a network.
		if _, err := r.Snapshot(); err != nil {
			if err := r.Sync(c); err != nil && !errors.Is(err, client.ErrWaitingForKey) {
				return err
			}
		}
		if file == nil {
			return nil
		}
		return errors.Join(r.keepFile(file, from.FileName), r.take(c, file, collab))
	})
}

// enter opens a room for the page, once prepare has succeeded.
func (e *Engine) enter(c *call, l login, collab wire.Collab, prepare func(*room) error) (opened, error) {
	if collab.Trust.Gateway != e.gateway {
		return opened{}, wire.Errorf(wire.CodeForbidden, "this room does not belong to the gateway at %s", e.gateway)
	}
	if err := enrol.CheckAnchor(collab, e.gateway, l.Root); err != nil {
		return opened{}, err
	}
	r := e.newRoom(l, collab, c.handle)
	// A tab that is reloaded offline must find its edits again.
	unsent, others, err := surveySlots(r.db, r.name)
	if err != nil {
		return opened{}, err
	}
	started := make(chan struct{})
	err = r.start(c, slices.Concat(unsent, others), func(n client.Notice) { <-started; r.notice(n) })
	if close(started); err != nil {
		return opened{}, err
	}
	if err = prepare(r); err == nil {
		err = r.updateRecord(func(rec *record) { rec.Opened = time.Now() })
	}
	if err != nil {
		return opened{}, errors.Join(err, r.Close())
	}
	r.alive, r.end = context.WithCancel(context.Background())
	r.steps = r.NewHistory()
	e.mu.Lock()
	e.rooms[r.handle] = r
	e.mu.Unlock()
	p := &publisher{room: r}
	go p.follow(p.publish())
	return opened{Name: r.name, Kind: collab.Trust.Document, Read: collab.Trust.Read, Fragment: fragmentOf(r.collab)}, nil
}

func (r *room) close(*call, none) (none, error) {
	r.engine.mu.Lock()
	delete(r.engine.rooms, r.handle)
	r.engine.mu.Unlock()
	r.end()
	return none{}, r.Close()
}

func (r *room) sync(c *call, _ none) (none, error) { return none{}, r.Sync(c) }

func (r *room) setPresence(_ *call, in struct {
	State json.RawMessage
	Locks []client.Lock
}) (none, error) {
	state, err := client.WithLocks(in.State, in.Locks...)
	if err != nil {
		return none{}, err
	}
	return none{}, r.SetPresence(state)
}
