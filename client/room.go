// Package client keeps one member's copy of a certified room in step with the
// relay. It renews the certificate, reconnects, keeps edits on disk until the log
// has judged them, writes checkpoints and tracks who is present.
//
// Storage, transport and certificates are interfaces, so the same code runs in a
// browser. Programs on a computer start from package device, which supplies them.
package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// Config is what a Room needs from its surroundings.
type Config struct {
	// Collab is the `collab` block of the room's file.
	Collab wire.Collab
	// Key is this device's key in this room.
	Key *certs.PrivateKey
	// Certify returns a current certificate for Key. A *wire.Error other than
	// CodeUnavailable or CodeRateLimited stops the room.
	Certify func(ctx context.Context, seen wire.EpochStatus) (wire.Certificate, error)
	// Revocations returns the gateway's current list. An `sso` room hands over no key without it.
	Revocations func(ctx context.Context) (certs.Chain, error)
	// TrustedAnchor says that the room's anchor is the root of a gateway that the
	// user has logged in to. Without it every name is a claim.
	TrustedAnchor bool
	// Dial opens a socket. If it is nil the room works offline.
	Dial Dialer
	// Blobs transfers large assets.
	Blobs BlobTransport
	// Storage serves one Room at a time, and is closed with it or if Open fails.
	Storage Storage
	// SetAside durably saves a document that holds edits which the room lacks, and
	// returns where. If it fails, the room stops rather than lose them.
	SetAside func(content []byte, collab wire.Collab) (where string, err error)
	// Notify, if set, is told of each notice, in order and from one goroutine. It
	// must not call Close, which waits for it.
	Notify func(Notice)
}

// Errors of a Room.
var (
	ErrClosed  = errors.New("the room is closed")
	ErrOffline = errors.New("the room is set not to connect")
	// ErrEmpty means that the relay holds no log for the room. See Room.Seed.
	ErrEmpty = errors.New("the relay holds nothing for this room")
)

// Room is an open room. Its methods are safe for concurrent use.
type Room struct {
	config Config
	name   string
	stop   context.CancelCauseFunc
	tasks  sync.WaitGroup
	// wake tells the socket's writer that there may be something to send, duties
	// that there may be keys to see to, and retry cuts a backoff short.
	wake, duties, retry signal
	renewing            sync.Mutex

	mu      sync.Mutex
	changed chan struct{}
	local   *replica.Local
	disk    *disk
	lease   lease
	// link is the socket that has joined, or nil.
	link     *link
	recovery *recovery
	// distrustCheckpoints is set once a checkpoint has failed to open.
	distrustCheckpoints bool
	// keepsCheckpoints is set by KeepCheckpoints.
	keepsCheckpoints bool
	// askedUntil holds, by Who, when the checkpoints that a person asked for are paid off.
	askedUntil map[string]time.Time
	presence   presence
	notices    []Notice
	// failures counts failed attempts to connect, and failure is the latest.
	failures int
	failure  error
	// stopped is why the room will not connect again.
	stopped error
}

// Open loads the room's state and outbox from storage, and connects in the
// background until Close. The room can be read and edited at once if it has been
// synced before.
func Open(config Config) (*Room, error) {
	r := &Room{
		config: config, name: config.Collab.Trust.Name(),
		wake: newSignal(), duties: newSignal(), retry: newSignal(), changed: make(chan struct{}),
		askedUntil: map[string]time.Time{},
	}
	if err := r.load(); err != nil {
		return nil, errors.Join(err, config.Storage.Close())
	}
	ctx, stop := context.WithCancelCause(context.Background())
	r.stop = stop
	r.tasks.Go(func() { r.deliverNotices(ctx) })
	if config.Dial == nil || config.Collab.Off() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stopped = ErrOffline
		return r, nil
	}
	r.tasks.Go(func() { r.stayConnected(ctx) })
	return r, nil
}

// Close disconnects and saves the room's state. Edits that have no verdict yet
// stay in the outbox for the next Open.
func (r *Room) Close() error {
	r.stop(ErrClosed)
	r.tasks.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(r.stopped, ErrClosed) {
		return nil
	}
	r.stopped = ErrClosed
	r.announce()
	return errors.Join(r.save(), r.config.Storage.Close())
}

// Sync waits until the room has caught up with the relay and every edit has its
// verdict. It returns the error of the next attempt to connect, if that fails;
// the edits are then still in the outbox, and the room keeps trying.
func (r *Room) Sync(ctx context.Context) error {
	return r.await(ctx, func() (bool, error) {
		switch {
		case !r.link.caughtUp():
			return false, nil
		case r.local.Position().Q == 0:
			return true, ErrEmpty
		case r.local.Document() == nil:
			return true, errors.New("the room's first entry is not a document, so the room cannot be used")
		}
		current, _ := r.local.Epoch()
		_, holdsKey := r.local.Key(current)
		return len(r.local.Outbox()) == 0 && r.link.idle() && holdsKey, nil
	})
}

// await waits until done says so, under the lock, or an attempt to connect fails.
func (r *Room) await(ctx context.Context, done func() (bool, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	failures := r.failures
	if r.failure != nil {
		r.retry.send()
	}
	for {
		if r.stopped != nil {
			return r.stopped
		}
		if ok, err := done(); ok {
			return err
		}
		if r.failures > failures && r.failure != nil {
			return r.failure
		}
		if err := r.keyPatienceOver(); err != nil {
			return err
		}
		changed := r.changed
		r.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		r.mu.Lock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// Changed returns a channel that is closed at the next change to the document,
// the status or the people. Call it before reading those, so as to miss nothing.
func (r *Room) Changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

func (r *Room) announce() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// announceIn wakes those who wait, once a deadline of theirs has passed.
func (r *Room) announceIn(wait time.Duration) {
	time.AfterFunc(wait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.announce()
	})
}

// Status is how a room stands.
type Status struct {
	// Online means connected and caught up.
	Online bool
	// Position is how much of the log this member holds.
	Position wire.Position
	// Waiting is the number of batches in the outbox.
	Waiting int
	// Access is the user's, as of the latest certificate.
	Access certs.Access
	// Epoch is the current one of an `sso` room, and KeyErr an ErrWaitingForKey if
	// reading or sending waits for another member.
	Epoch  uint32
	KeyErr error
	// Err is why the room is not online. If Stopped, it will not try again.
	Err     error
	Stopped bool
}

// Status returns how the room stands now.
func (r *Room) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := Status{
		Online: r.link.caughtUp(), Position: r.local.Position(), Waiting: len(r.local.Outbox()),
		Access: r.lease.Access, Err: r.failure,
	}
	status.Epoch, _ = r.local.Epoch()
	status.KeyErr = r.waitingForKey()
	if r.stopped != nil {
		status.Online, status.Err, status.Stopped = false, r.stopped, true
	}
	return status
}

// Snapshot is the user's view at one moment.
type Snapshot struct {
	Content []byte
	// Collab is the block for a file that holds Content.
	Collab wire.Collab
	// Confirmed means that no edit was waiting, so Content is exactly the state at
	// Collab.Position.
	Confirmed bool
}

// Snapshot returns the document as the user sees it: the room's, with their own
// waiting edits.
func (r *Room) Snapshot() (Snapshot, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.local.View() == nil || r.recovery != nil {
		return Snapshot{}, replica.ErrNoContent
	}
	return Snapshot{Content: r.local.View().Content(), Collab: r.collab(), Confirmed: len(r.local.Outbox()) == 0}, nil
}

func (r *Room) collab() wire.Collab {
	collab := r.config.Collab
	collab.Position, collab.T, collab.Sum = r.local.Position(), r.local.Time(), certs.Hash{}
	collab.Base = "" // It is the state at the position that was opened.
	return collab
}

// signal wakes one goroutine, and remembers one call made while it was busy.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// sendIn sends after a wait, on a timer that the next call takes over.
func (s signal) sendIn(wait time.Duration, timer **time.Timer) {
	if *timer == nil {
		*timer = time.AfterFunc(wait, s.send)
	} else {
		(*timer).Reset(wait)
	}
}
