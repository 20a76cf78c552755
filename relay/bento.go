package relay

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// bento is the dialect of `r` and `w` rooms, with what it remembers of one socket.
// Bento's wire drops in silence whatever is malformed or badly signed.
type bento struct {
	// challenge is what the writer may sign, once, to get a ticket.
	challenge    string
	wantsTickets bool
	ticket       atomic.Pointer[string]
}

var errToken = wire.Errorf(wire.CodeForbidden, "no such room, or the wrong token")

func (r *Relay) servesBento(name string) error {
	switch {
	case !wire.IsBentoRoom(name):
		return errNoRoom
	case !r.openRooms:
		return errClosed
	}
	return nil
}

func (r *Relay) acceptBento(w http.ResponseWriter, request *http.Request, name string) error {
	if err := r.servesBento(name); err != nil {
		return err
	}
	join, err := wire.ParseBentoJoin(request.URL.Query())
	if err != nil {
		return wire.Errorf(wire.CodeBadRequest, "%v", err)
	}
	name, now := strings.Clone(name), r.now() // the clone lets go of the request
	pass, err := relaycheck.AdmitBento(name, join, now)
	if err != nil {
		return err
	}
	token := sha256.Sum256([]byte(join.Token))
	template := store.Room{Name: name, Open: true, Token: token[:], Visited: sql.NullInt64{Int64: now.UnixMilli(), Valid: true}}
	room, err := r.acquire(request.Context(), name, template)
	if err != nil {
		return err
	}
	if !room.hasToken(join.Token) {
		err = errToken
	} else if pass != nil {
		err = pass.Check(room.revoked, now)
	}
	if err == nil {
		err = r.visit(request.Context(), room)
	}
	accepted, since := false, join.Since
	if err == nil {
		b := &bento{wantsTickets: join.Tickets}
		accepted, err = r.accept(w, request, b, func(s *socket) error {
			if err := s.join(room, pass); err != nil {
				return err
			}
			if err := b.sendLog(s, since); err != nil {
				return err
			}
			return s.read()
		})
	}
	if !accepted {
		r.release(room)
	}
	return err
}

func (room *room) hasToken(token string) bool {
	sum := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(sum[:], room.token) == 1
}

// visit puts off a Bento room's expiry.
func (r *Relay) visit(ctx context.Context, room *room) error {
	now := r.now()
	if now.Sub(time.UnixMilli(room.visited.Load())) < visitInterval {
		return nil
	}
	err := r.store.Visit(ctx, room.id, now)
	if errors.Is(err, store.ErrNotFound) {
		r.retire(room)
		return wire.Errorf(wire.CodeUnavailable, "the room has just expired; join again to start it afresh")
	}
	if err == nil {
		room.visited.Store(now.UnixMilli())
	}
	return err
}

func (b *bento) sendLog(s *socket, since uint64) error {
	if err := s.catchUp(); err != nil {
		return err
	}
	if s.pass.Load() != nil {
		b.challenge = b64.Random(18)
	}
	reader := s.replay(since)
	if s.room.current().CheckpointBytes > 0 {
		if err := reader.checkpoint(s.conn.Context(), since, math.MaxInt64); err != nil {
			return err
		}
	}
	return s.arrive(reader, func(state *store.State) []byte {
		return (&wire.BentoMessage{Control: wire.CtlReady, Q: state.Q, Version: 2, Challenge: b.challenge}).Encode()
	})
}

func (*bento) readLimit(*socket) int64 { return wire.MaxBentoMessageBytes }

func (b *bento) handle(s *socket, in link.Message) error {
	if in.Binary {
		return nil
	}
	if in.TooLarge {
		return s.submit(&submission{id: idOf(in.Text), ciphertext: in.Size, invalid: &wire.Error{Code: wire.CodeTooLarge}})
	}
	switch message, _ := wire.DecodeBentoMessage(in.Text); {
	case message == nil:
	case message.Control == "":
		return b.frame(s, message, in.Lease)
	case message.Control == wire.CtlRevoke:
		b.revoke(s, message)
	case message.Control == wire.BentoProve:
		return b.prove(s, message)
	}
	return nil
}

func (*bento) frame(s *socket, in *wire.BentoMessage, lease *link.Lease) error {
	pass, stored := s.pass.Load(), in.Persist || in.Snapshot
	sub := &submission{id: in.ID, pass: pass, digest: in.Digest(), ciphertext: int64(len(in.IV) + len(in.Ciphertext)), lease: lease}
	// Newer clients trust a frame that comes with q or g, so neither is passed on unchecked.
	out := wire.BentoMessage{IV: in.IV, Ciphertext: in.Ciphertext}
	if pass != nil && in.Signs(pass.Grant.Key, sub.digest) {
		out.Signature = in.Signature
	} else if stored && wire.IsSignedBentoRoom(s.room.name) {
		return nil
	}
	if in.Snapshot {
		out.Snapshot, out.Q = true, in.Q
	}
	sub.frame = out.Encode()
	if !stored {
		s.relay.forward(s, delivery{lease: lease}, func(int64) []byte { return sub.frame })
		return nil
	}
	if !in.Snapshot {
		return s.submit(sub)
	}
	// Bento's relay handles a socket's frames in turn, and a snapshot has no ack:
	// what comes before it and after it must find it in its place.
	s.pending.Wait()
	covers, found, err := s.markAt(in.Q)
	if err == nil && !found && in.Q > s.room.current().Q {
		err = &wire.Error{Code: wire.BentoSnapAhead}
	} else if err == nil && !found {
		return nil // a newer snapshot has pruned it
	}
	sub.action, sub.covers, sub.invalid = addCheckpoint, covers, err
	return s.submitAndWait(sub)
}

func bentoUsed(state *store.State) int64 {
	return state.Ciphertext - state.Checkpoint.Ciphertext + state.CheckpointBytes
}

func (*bento) place(sub *submission, state *store.State) ([]byte, error) {
	if sub.action == addCheckpoint {
		return sub.frame, nil
	}
	if bentoUsed(state)+sub.ciphertext > sub.room.class.logBytes {
		return nil, &wire.Error{Code: wire.CodeRoomFull}
	}
	return stamp(sub.frame, sub.q, 0), nil
}

// answer is called under the room's lock.
func (*bento) answer(sub *submission) []byte {
	if sub.refusal == nil {
		if sub.action == addCheckpoint {
			return nil
		}
		return (&wire.BentoMessage{Control: wire.CtlAck, Q: sub.q}).Encode()
	}
	why := wire.BentoRefusal{Code: sub.refusal.Code}
	switch why.Code {
	case wire.CodeTooLarge:
		why.Max, why.Got = wire.MaxBentoMessageBytes, sub.ciphertext
	case wire.CodeRoomFull:
		why.Cap, why.Used = sub.room.class.logBytes, bentoUsed(&sub.room.state)
	case wire.CodeUnavailable:
		why.Code, why.Bytes, why.Detail = wire.BentoStorageFailed, sub.ciphertext, sub.refusal.Message
	case wire.BentoSnapAhead:
	default:
		return nil // expired or revoked, and so closed
	}
	return (&wire.BentoMessage{ID: sub.id, Control: wire.CtlRefused, BentoRefusal: why}).Encode()
}

func (b *bento) prove(s *socket, message *wire.BentoMessage) error {
	challenge := b.challenge
	if b.challenge = ""; challenge == "" || !message.Signs(s.pass.Load().Grant.Key, wire.BentoProofDigest(challenge, s.room.name)) {
		return nil
	}
	s.room.mu.Lock()
	err := s.room.hasShareFor(s.pass.Load().Pass, s.relay.limits.RoomSockets)
	s.unproven = err != nil
	s.room.mu.Unlock()
	if err != nil {
		return err
	}
	if b.wantsTickets && !s.room.tickets.Load() {
		if err := s.relay.store.RequireTickets(s.relay.ctx, s.room.id); err != nil {
			return err
		}
		s.room.tickets.Store(true)
	}
	ticket := s.newTicket()
	b.ticket.Store(&ticket)
	s.reply((&wire.BentoMessage{Control: wire.BentoTicket, Ticket: ticket}).Encode())
	return nil
}

func (*bento) revoke(from *socket, message *wire.BentoMessage) {
	r, room := from.relay, from.room
	_ = from.conn.Charge(chainCost) // if it fails, the next read ends the socket
	entries, err := relaycheck.BentoRevokes(room.name, message, r.now())
	if err != nil {
		return
	}
	if err := r.revokeInRoom(room, entries, message.Key); err != nil {
		why := wire.BentoRefusal{Code: wire.BentoStorageFailed, Detail: r.refusal(err).Message}
		from.reply((&wire.BentoMessage{ID: message.ID, Control: wire.CtlRefused, BentoRefusal: why}).Encode())
		r.enforce(room)
		return
	}
	r.announceRevoked(room, message.Key)
}

// announceRevoked tells a Bento room of a revoked key, and closes the sockets under it.
func (r *Relay) announceRevoked(room *room, key string) {
	for _, s := range room.members() {
		notice := wire.BentoMessage{Control: wire.BentoRevoked, Key: key}
		if p := s.pass.Load(); p != nil && p.Check(room.revoked, r.now()) != nil {
			s.closeWith(notice.Encode(), wire.CodeRevoked)
			continue
		}
		// A ticket ends with its own socket, so the others' need not change.
		if ticket := s.dialect.(*bento).ticket.Load(); ticket != nil {
			notice.Ticket = *ticket
		}
		s.reply(notice.Encode())
	}
}

// farewell is nil: a Bento client reads only the close frame's status.
func (*bento) farewell(*wire.Error) []byte { return nil }

func (*bento) left(*socket) {}
