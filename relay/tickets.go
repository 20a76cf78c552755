package relay

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

// ticket lets HTTP requests act for a socket, with the chain that it had then. Its
// text is the issuing node, a random part and a tag. Only that node knows whether
// the socket is still open, so the others ask it; the tag keeps strangers from
// making them ask.
type ticket struct {
	socket *socket
	pass   *pass
}

// access is what a ticket allows.
type access int

const (
	noAccess access = iota
	mayDownload
	mayUpload
	mayFill // the part of the quota that is kept for full writers, too
)

type question struct {
	ID, Node, Room string
	Ticket         certs.Hash
}

type answer struct {
	ID     string
	Access access
}

var errNoAnswer = wire.Errorf(wire.CodeUnavailable, "the relay that gave this ticket does not answer; join again for a new one")

// newTicket keeps the one before it too, for requests that are under way.
func (s *socket) newTicket() string {
	r := s.relay
	text := r.node + b64.Random(18)
	text += r.ticketTag(s.room.name, text)
	key := certs.Hash(sha256.Sum256([]byte(text)))
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(s.tickets) == 2 {
		delete(r.tickets, s.tickets[0])
		s.tickets = s.tickets[1:]
	}
	r.tickets[key], s.tickets = ticket{s, s.pass.Load()}, append(s.tickets, key)
	return text
}

func (r *Relay) ticketTag(room, text string) string {
	return b64.Encode(r.tag("ticket " + room + " " + text))
}

// accessOf returns what a ticket of any node allows in a room now.
func (r *Relay) accessOf(ctx context.Context, room, text string) (access, error) {
	key, tagAt := certs.Hash(sha256.Sum256([]byte(text))), len(text)-tagBytes/3*4
	switch {
	case r.bus == nil || strings.HasPrefix(text, r.node):
		return r.localAccess(room, key), nil
	case tagAt < len(r.node) || !hmac.Equal([]byte(text[tagAt:]), []byte(r.ticketTag(room, text[:tagAt]))):
		return noAccess, nil
	}
	return r.ask(ctx, &question{ID: b64.Random(12), Node: text[:len(r.node)], Room: room, Ticket: key})
}

func (r *Relay) localAccess(room string, key certs.Hash) access {
	r.mu.Lock()
	t, found := r.tickets[key]
	r.mu.Unlock()
	if !found || t.socket.room.name != room || t.socket.conn.Context().Err() != nil {
		return noAccess
	}
	state := t.socket.room.current()
	switch at := timeOf(&state, r.now()); {
	case at >= t.pass.expires || !t.socket.check(at):
		return noAccess
	case t.socket.room.token != nil || t.socket.pass.Load().Grant.FullWriter():
		return mayFill
	case t.socket.pass.Load().MayUpload():
		return mayUpload
	}
	return mayDownload
}

func (r *Relay) ask(ctx context.Context, q *question) (access, error) {
	answered := make(chan access, 1)
	r.mu.Lock()
	r.questions[q.ID] = answered
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.questions, q.ID)
	}()
	for range ticketQuestions {
		r.tell(noRoom, &r.org, news{Question: q})
		select {
		case allowed := <-answered:
			return allowed, nil
		case <-ctx.Done():
			return noAccess, ctx.Err()
		case <-time.After(ticketPatience):
		}
	}
	return noAccess, errNoAnswer
}

func (r *Relay) answerQuestion(q *question) {
	if q.Node == r.node {
		r.tell(noRoom, &r.org, news{Answer: &answer{q.ID, r.localAccess(q.Room, q.Ticket)}})
	}
}

func (r *Relay) takeAnswer(a *answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.questions[a.ID] <- a.Access:
	default:
	}
}
