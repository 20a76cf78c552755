package relay

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// certified is the dialect of `o` rooms.
type certified struct{}

func (certified) readLimit(s *socket) int64 { return s.pass.Load().MaxMessageBytes() }

var (
	leadingID = regexp.MustCompile(`^\s*\{\s*"k"\s*:\s*"([^"\\]{1,` + strconv.Itoa(wire.MaxFrameID) + `})"`)
	notLogged = regexp.MustCompile(`"kind"\s*:\s*"(snap|live)"|"ctl"\s*:`)
)

// idOf names a message by its first bytes.
func idOf(head []byte) string {
	if match := leadingID.FindSubmatch(head); match != nil {
		return string(match[1])
	}
	return ""
}

func (c certified) handle(s *socket, in link.Message) error {
	if in.TooLarge {
		sub := &submission{id: idOf(in.Text), invalid: wire.Errorf(wire.CodeTooLarge, "a message of %d bytes is past the limit of %d", in.Size, c.readLimit(s))}
		if notLogged.Match(in.Text) {
			return c.answerNow(s, sub.id, sub.invalid)
		}
		return s.submit(sub)
	}
	message, err := wire.DecodeMessage(in.Text)
	if err != nil || in.Binary {
		return wire.Errorf(wire.CodeBadRequest, "not a message of this protocol")
	}
	switch message.Control {
	case "":
		return c.frame(s, message, in.Lease)
	case wire.CtlResume:
		return s.submit(&submission{action: resume, id: message.ID})
	case wire.CtlRenew:
		return c.renew(s, message.ChainText)
	case wire.CtlRevoke:
		return c.revoke(s, message)
	default:
		return c.answerNow(s, message.ID, wire.Errorf(wire.CodeBadRequest, "the relay takes no control %.32q here", message.Control))
	}
}

func (c certified) frame(s *socket, message *wire.Message, lease *link.Lease) error {
	frame, pass := &message.Frame, s.pass.Load()
	digest, err := pass.Frame(frame)
	sub := &submission{id: message.ID, invalid: err, pass: pass, kind: frame.Kind}
	switch {
	case frame.Kind.Logged():
	case err != nil:
		return c.answerNow(s, message.ID, err)
	case frame.Kind == wire.KindLive:
		text := encodeFrame(frame)
		s.relay.forward(s, delivery{signer: &pass.signer}, func(t int64) []byte { return stamp(text, 0, t) })
		return nil
	default:
		covers, found, err := s.markAt(frame.Covers.Q)
		if err == nil && (!found || covers.Head != frame.Covers.Head) {
			err = wire.Errorf(wire.CodeSequence, "the room's log does not pass through what the checkpoint covers")
		}
		sub.action, sub.covers, sub.invalid = addCheckpoint, covers, err
	}
	if sub.invalid == nil {
		sub.digest, sub.signature, sub.ciphertext = digest, frame.Signature, int64(len(frame.Ciphertext))
		sub.frame, sub.lease = encodeFrame(frame), lease
		if pass.Grant.Access.Role == certs.Reader {
			sub.invalid = s.relay.spendAllowance(s.conn.Context(), s.room.name, len(sub.frame))
		}
	}
	return s.submit(sub)
}

// encodeFrame leaves out whatever else the sender put beside the signed fields.
func encodeFrame(frame *wire.Frame) []byte {
	return (&wire.Message{Frame: *frame}).Encode()
}

// stamp adds q and t, unless 0, to an encoded frame. Each socket has done the
// encoding, so the one committer only copies.
func stamp(frame []byte, q uint64, t int64) []byte {
	text := append(make([]byte, 0, len(frame)+48), '{')
	if q > 0 {
		text = append(strconv.AppendUint(append(text, `"q":`...), q, 10), ',')
	}
	if t > 0 {
		text = append(strconv.AppendInt(append(text, `"t":`...), t, 10), ',')
	}
	return append(text, frame[1:]...)
}

func (certified) place(sub *submission, state *store.State) ([]byte, error) {
	q := uint64(0)
	if sub.action == addEntry {
		q = sub.q
		if err := relaycheck.Sequence(sub.kind, q); err != nil {
			return nil, err
		}
	}
	switch quota, size := sub.room.class.logBytes, state.Stored+state.CheckpointBytes+int64(len(sub.frame)); {
	case size > quota:
		return nil, wire.Errorf(wire.CodeRoomFull, "the room's history has reached its quota of %d bytes: rotate the room, or raise the relay's limit", quota)
	case size > sharedPart(quota) && !sub.pass.Grant.FullWriter():
		return nil, wire.Errorf(wire.CodeRoomFull, "the rest of the room's quota of %d bytes is kept for its full writers: rotate the room, or raise the relay's limit", quota)
	}
	return stamp(sub.frame, q, sub.t), nil
}

func (certified) answer(sub *submission) []byte {
	if sub.refusal != nil {
		return (&wire.Message{ID: sub.id, Control: wire.CtlRefused, Error: sub.refusal}).Encode()
	}
	return (&wire.Message{ID: sub.id, Control: wire.CtlAck, Q: sub.q, Tail: sub.tail}).Encode()
}

// answerNow answers a message that has no place in the log, and so halts nothing.
func (c certified) answerNow(s *socket, id string, err error) error {
	sub := submission{id: id}
	if err != nil {
		sub.refusal = s.relay.refusal(err)
		s.relay.counters.refusals.Add(1)
	}
	s.reply(c.answer(&sub))
	return nil
}

func (certified) renew(s *socket, chain certs.Chain) error {
	if s.conn.Charge(chainCost) != nil {
		return nil //nolint:nilerr // the next read ends the socket
	}
	state := s.room.current()
	renewed, err := s.pass.Load().Renew(chain, time.UnixMilli(timeOf(&state, s.relay.now())))
	if err != nil {
		return err
	}
	s.pass.Store(newPass(renewed))
	if state = s.room.current(); s.check(timeOf(&state, s.relay.now())) {
		s.reply((&wire.Message{Control: wire.CtlTicket, Ticket: s.newTicket()}).Encode())
	}
	return nil
}

func (c certified) revoke(s *socket, message *wire.Message) error {
	entries, err := s.pass.Load().Revokes(message.ChainText, s.relay.now())
	_ = s.conn.Charge(chainCost + len(entries)) // if it fails, the next read ends the socket
	if err == nil {
		err = s.relay.revokeInRoom(s.room, entries, "")
	}
	defer s.relay.enforce(s.room)
	return c.answerNow(s, message.ID, err)
}

func (certified) farewell(why *wire.Error) []byte {
	return (&wire.Message{Control: wire.CtlClosing, Error: why}).Encode()
}

func (certified) left(s *socket) {
	key := s.pass.Load().Grant.Key
	if s.arrival != 0 && s.room.announceLeft(key) {
		s.relay.tell(s.room.name, s.room.class, news{Left: key})
	}
}

// announceLeft tells the room that a member has gone, unless they have another socket here.
func (room *room) announceLeft(key certs.PublicKey) (gone bool) {
	room.mu.Lock()
	sockets := room.sockets
	stays := func(other *socket) bool { return other.arrival != 0 && other.pass.Load().Grant.Key == key }
	if gone = !slices.ContainsFunc(sockets, stays); gone {
		room.deliver(delivery{text: (&wire.Message{Control: wire.CtlLeft, Key: key}).Encode()})
	}
	room.mu.Unlock()
	flush(sockets)
	return gone
}
