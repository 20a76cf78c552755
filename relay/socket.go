package relay

import (
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// dialect is what differs between the wire of certified rooms and Bento's. A nil
// message is not sent.
type dialect interface {
	// readLimit is the longest message that the socket may send now.
	readLimit(*socket) int64
	// handle acts on a message. An error closes the socket.
	handle(*socket, link.Message) error
	// place decides on a frame's place in the log, and returns it as members get it.
	place(*submission, *store.State) ([]byte, error)
	answer(*submission) []byte
	farewell(*wire.Error) []byte
	left(*socket)
}

// pass is a socket's chain, and what the relay has done with it.
type pass struct {
	*relaycheck.Pass
	expires int64 // in Unix milliseconds
	signer  signer
	// stored belongs to the committer.
	stored bool
}

func newPass(p *relaycheck.Pass) *pass {
	if p == nil {
		return nil
	}
	return &pass{Pass: p, expires: p.Grant.Expires.UnixMilli(), signer: signer{chain: p.Chain}}
}

type socket struct {
	relay   *Relay
	conn    *link.Conn
	dialect dialect
	network netip.Prefix
	room    *room
	// revoked is the set of the room, or of its organisation.
	revoked *relaycheck.Revocations
	// pass is nil for a Bento reader.
	pass atomic.Pointer[pass]

	inFlight chan struct{}
	pending  sync.WaitGroup

	// arrival is room.arrivals at the end of the replay, and 0 before. Under room.mu.
	arrival uint64
	// unproven is set while a Bento socket has only claimed its key. Under room.mu.
	unproven bool
	// tickets is under Relay.mu.
	tickets []certs.Hash
	// halt belongs to the committer, and pinged to the sweep.
	halt   halt
	pinged bool
}

// accept upgrades a request and calls serve on a goroutine of its own, which lets
// go of all that net/http holds. It returns an error only if it has not answered.
func (r *Relay) accept(w http.ResponseWriter, request *http.Request, d dialect, serve func(*socket) error) (accepted bool, err error) {
	r.mu.Lock()
	full := len(r.sockets) >= r.limits.Sockets+r.limits.Joining && !r.leaving.evict() && !r.joining.evict()
	r.mu.Unlock()
	if full {
		return false, errBusy
	}
	conn, err := link.Accept(w, request, link.Limits{
		MessagesPerSecond: r.limits.MessagesPerSecond, BytesPerSecond: r.limits.BytesPerSecond, QueueBytes: r.limits.QueueBytes,
	})
	if err != nil {
		return false, nil // Accept has answered
	}
	s := &socket{relay: r, conn: conn, dialect: d, network: networkOf(request.RemoteAddr), inFlight: make(chan struct{}, maxInFlight)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sockets[s] = struct{}{}; r.closing {
		conn.StopReading()
	}
	r.serving.Go(func() { s.finish(serve(s)) })
	return true, nil
}

// join puts the socket where revocations and the sweep find it, and only then
// checks its pass: a list that arrives meanwhile is seen by one or the other.
func (s *socket) join(room *room, p *relaycheck.Pass) error {
	r := s.relay
	if s.room, s.revoked = room, room.revoked; s.revoked == nil {
		s.revoked = r.gate.Revocations(p.Anchor.Key)
	}
	s.pass.Store(newPass(p))
	if room.class.sockets.Add(1) > room.class.maxSockets || r.org.sockets.Load()+r.open.sockets.Load() > int64(r.limits.Sockets) {
		return errBusy
	}
	now := r.now()
	room.mu.Lock()
	defer room.mu.Unlock()
	if room.retired.Load() {
		return errStorage
	}
	if s.unproven = p != nil && room.token != nil; s.unproven && !p.Guest() && len(room.sockets) >= r.limits.RoomSockets {
		room.pushOutClaim(p.Grant.Key)
	}
	if err := room.hasPlaceFor(p, r.limits.RoomSockets); err != nil {
		return err
	}
	room.sockets = append(slices.Clip(room.sockets), s)
	if p == nil {
		return nil
	}
	return p.Check(s.revoked, time.UnixMilli(timeOf(&room.state, now)))
}

// read handles messages until the socket ends.
func (s *socket) read() error {
	for {
		message, err := s.conn.Read(s.dialect.readLimit(s), s.room.uploads)
		if err != nil {
			return nil //nolint:nilerr // the peer has gone, or has been closed
		}
		if string(message.Text) == wire.Ping {
			s.reply([]byte(wire.Pong))
			continue
		}
		err = s.dialect.handle(s, message)
		message.Lease.Release()
		if err != nil {
			return err
		}
	}
}

// finish answers what the socket has sent, says why it ends, and forgets it.
func (s *socket) finish(err error) {
	r := s.relay
	s.pending.Wait()
	r.mu.Lock()
	if r.closing {
		err = errShutdown
	}
	for _, key := range s.tickets {
		delete(r.tickets, key)
	}
	r.leaving.add(s)
	r.mu.Unlock()
	if err != nil {
		s.close(r.refusal(err))
	} else {
		s.conn.Close(nil, link.StatusNormal, "", false)
	}
	if room := s.room; room != nil {
		room.mu.Lock()
		room.forget(s)
		room.mu.Unlock()
		s.dialect.left(s)
		room.class.sockets.Add(-1)
		r.release(room)
	}
	s.conn.Finish()
	r.mu.Lock()
	delete(r.sockets, s)
	r.leaving.remove(s)
	r.mu.Unlock()
}

// close never blocks, and takes no lock of the relay or a room.
func (s *socket) close(why *wire.Error) { s.closeWith(s.dialect.farewell(why), why.Code) }

func (s *socket) closeWith(farewell []byte, code wire.Code) {
	status := link.StatusPolicy
	if code == wire.CodeUnavailable || code == wire.CodeSlow {
		status = link.StatusTryAgain
	}
	if s.conn.Close(farewell, status, string(code), code == wire.CodeRevoked || code == wire.CodeSlow) && code == wire.CodeSlow {
		s.relay.counters.slowSockets.Add(1)
	}
}

// check closes the socket unless its pass holds at t.
func (s *socket) check(t int64) bool {
	if p := s.pass.Load(); p != nil {
		if err := p.Check(s.revoked, time.UnixMilli(t)); err != nil {
			s.close(s.relay.refusal(err))
			return false
		}
	}
	return true
}

func (s *socket) send(text []byte, lease *link.Lease) {
	if text != nil && !s.conn.Send(text, lease) {
		s.close(errSlow)
	}
}

func (s *socket) reply(text []byte) {
	s.send(text, nil)
	s.conn.Flush()
}

func (r *Relay) eachSocket(do func(*socket)) {
	r.mu.Lock()
	sockets := slices.Collect(maps.Keys(r.sockets))
	r.mu.Unlock()
	for _, s := range sockets {
		do(s)
	}
}
