package relay

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

func (r *Relay) acceptCertified(w http.ResponseWriter, request *http.Request, name string) error {
	// Bento dials the room of a file that is opened alone, and backs off only if no socket opens.
	if request.URL.Query().Has("tok") {
		return wire.Errorf(wire.CodeForbidden, "this room needs a certificate: open the file with `lanyard open`")
	}
	name = strings.Clone(name) // or it would keep the request alive
	_, err := r.accept(w, request, certified{}, func(s *socket) error {
		join, err := s.admit(name)
		if err != nil {
			return err
		}
		if live, err := s.sendLog(join); !live {
			return err
		}
		return s.read()
	})
	return err
}

// admit challenges a socket, and puts it in its room if the answer holds.
func (s *socket) admit(name string) (*wire.Join, error) {
	r := s.relay
	challenge := relaycheck.Challenge{Room: name, Nonce: make([]byte, 32), Hosts: r.hosts}
	rand.Read(challenge.Nonce)
	join, err := s.awaitJoin(challenge.Nonce)
	if err != nil {
		return nil, err
	}
	pass, err := r.gate.Admit(challenge, join, r.now())
	if err != nil {
		return nil, err
	}
	template := store.Room{Name: name, Open: pass.Anchor.Kind != certs.AnchorOrg}
	room, err := r.acquire(s.conn.Context(), name, template)
	if err != nil {
		return nil, err
	}
	if err := s.join(room, pass); err != nil {
		return nil, err
	}
	return join, s.catchUp()
}

func (s *socket) awaitJoin(nonce []byte) (*wire.Join, error) {
	r := s.relay
	// Turning away the oldest, and not the newest, means that silent sockets cannot
	// keep out members, who answer in one round trip.
	r.mu.Lock()
	if r.joining.size >= r.limits.Joining {
		r.joining.evict()
	}
	r.joining.add(s)
	r.mu.Unlock()
	timeout := time.AfterFunc(r.limits.JoinTimeout, func() {
		s.close(wire.Errorf(wire.CodeUnavailable, "the challenge was not answered in time"))
		s.conn.Abort()
	})

	s.reply((&wire.Message{Control: wire.CtlChallenge, Version: wire.SocketVersion, Nonce: nonce}).Encode())
	answer, err := s.conn.Read(wire.MaxJoinBytes, nil)

	timeout.Stop()
	r.mu.Lock()
	r.joining.remove(s)
	r.mu.Unlock()
	if answer.TooLarge {
		return nil, wire.Errorf(wire.CodeTooLarge, "a join has at most %d bytes", wire.MaxJoinBytes)
	}
	if err == nil {
		if message, err := wire.DecodeMessage(answer.Text); err == nil && message.Control == wire.CtlJoin {
			return message.Join, nil
		}
	}
	return nil, wire.Errorf(wire.CodeBadRequest, "the first message must be a join")
}

// sendLog sends the part of the log that a join asks for, and reports whether the
// socket stays.
func (s *socket) sendLog(join *wire.Join) (live bool, err error) {
	since, found, err := s.markAt(join.Since.Q)
	if err != nil {
		return false, err
	}
	if !found || since.Head != join.Since.Head {
		return false, errDiverged
	}
	ctx, pass, state := s.conn.Context(), s.pass.Load(), s.room.current()
	end := state.Q
	if join.Until > 0 {
		end = max(since.Q, min(end, join.Until))
	}
	if pass.Guest() && since.Q < end && end < state.Checkpoint.Q {
		return false, wire.Errorf(wire.CodeForbidden, "a guest gets only the newest checkpoint and what follows it")
	}
	reader := s.replay(since.Q)
	if state.Checkpoint.Q > since.Q && (!join.Full || pass.Guest()) {
		if err := reader.checkpoint(ctx, since.Q+1, end); err != nil {
			return false, err
		}
	}
	ready := func(at wire.Position, state *store.State, ticket string) []byte {
		message := wire.Message{Control: wire.CtlReady, At: at, Tail: state.Tail(), Ticket: ticket, T: timeOf(state, s.relay.now())}
		return message.Encode()
	}
	if join.Until == 0 {
		ticket := s.newTicket()
		err := s.arrive(reader, func(state *store.State) []byte { return ready(state.Position, state, ticket) })
		return err == nil, err
	}
	if join.Checkpoints && join.Full && !pass.Guest() {
		if err := reader.readCheckpointsTo(ctx, end); err != nil {
			return false, err
		}
	}
	if err := reader.readTo(ctx, end); err != nil {
		return false, err
	}
	last, _, err := s.markAt(end)
	if err == nil {
		s.send(ready(last.Position, &state, ""), nil)
	}
	return false, err
}
