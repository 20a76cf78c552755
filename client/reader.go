package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func (r *Room) readLoop(ctx context.Context, conn Conn) error {
	for {
		message, err := receive(ctx, conn)
		if code := wire.CodeOf(err); code == wire.CodeForbidden || code == wire.CodeBadRequest {
			return permanent{err}
		}
		if err != nil {
			return err
		}
		r.mu.Lock()
		err = r.handle(message)
		if r.link.ready {
			r.announce()
		}
		r.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// handle takes one message from the relay. Unknown ones are a newer relay's, and skipped.
func (r *Room) handle(message *wire.Message) error {
	switch message.Control {
	case "":
		return r.handleFrame(&message.Entry)
	case wire.CtlChain:
		if r.link.ready && r.local.ShedChains() {
			return errRestart
		}
		r.local.AddChain(message.ChainText)
	case wire.CtlReady:
		return r.handleReady(message)
	case wire.CtlTicket:
		r.link.ticket = message.Ticket
	case wire.CtlAck:
		if revocation := r.link.revocations[message.ID]; revocation != nil {
			revocation.done = true
		}
		if r.link.unacked[message.ID].kind == wire.KindSnap {
			r.noteCheckpoint(r.link.checkpoints.sent)
		}
		delete(r.link.unacked, message.ID)
		r.noteTail(message.Tail)
	case wire.CtlRefused:
		return r.handleRefusal(message)
	case wire.CtlLeft:
		delete(r.presence.peers, message.Key)
	}
	return nil
}

func (r *Room) handleReady(ready *wire.Message) error {
	switch keys := r.link.keys; {
	case keys.gained:
		r.distrustCheckpoints = false
		return errRestart
	case !keys.locked && ready.At != r.local.Position():
		return fmt.Errorf("%w: its replay does not end at the head that it names", replica.ErrBrokenLog)
	}
	r.link.ready, r.link.ticket, r.failure = true, ready.Ticket, nil
	r.presence.greet()
	if r.noteTail(ready.Tail); ready.Tail == 0 {
		r.link.checkpoints.covered = ready.At.Q
	}
	r.reviewKeys()
	r.wake.send()
	return r.settle()
}

func (r *Room) handleFrame(entry *wire.Entry) error {
	switch entry.Kind {
	case wire.KindLive:
		r.handleLive(entry)
		return nil
	case wire.KindSnap:
		if r.link.ready {
			return nil // a checkpoint only ever shortens a join
		}
		setback, err := r.local.Adopt(entry)
		if err != nil {
			return err
		}
		r.disk.fallBehind()
		return r.absorb(setback)
	}

	if r.link.keys.locked {
		return r.scout(entry)
	}
	if r.recovery != nil {
		r.recovery.before(entry, r.local)
	}
	outcome, mine, setback, err := r.local.Receive(entry)
	if errors.Is(err, replica.ErrNoKey) {
		defer r.reviewKeys()
		return r.scout(entry)
	}
	if err != nil {
		return err
	}
	if entry.Kind != wire.KindOps {
		r.noteKeys(outcome)
	}
	r.disk.note(entry, outcome.Signer)
	if r.keepsCheckpoints && r.link.ready {
		r.noteTail(r.link.checkpoints.tail + int64(len(entry.Ciphertext)))
	}
	if outcome.Alarm != nil {
		r.notify(Notice{Warning: fmt.Sprintf("the relay may be showing members different logs, unless %q is lying: %v", outcome.Signer.Byline(), outcome.Alarm)})
	}
	switch {
	case mine == nil && len(replica.Dropped(outcome.Verdicts)) > 0:
		r.notify(Notice{Dropped: outcome})
	case mine != nil && mine.Body != nil:
		r.disk.accepted = append(r.disk.accepted, mine)
	}
	if err := r.absorb(setback); err != nil || entry.Q > 1 || !r.link.ready {
		return err
	}
	return r.settle()
}

// settle runs when the room has caught up, or its empty log has got content.
func (r *Room) settle() error {
	if r.recovery == nil || r.local.Document() == nil || r.link.keys.locked {
		return nil
	}
	return r.finishRecovery()
}

// handleRefusal ends the socket if an entry was refused: the relay takes no later
// one, and the next socket starts from it.
func (r *Room) handleRefusal(message *wire.Message) error {
	refused, ok := r.link.unacked[message.ID]
	delete(r.link.unacked, message.ID)
	err := refusalIn(message)
	if revocation := r.link.revocations[message.ID]; revocation != nil {
		revocation.done, revocation.err = true, err
	}
	switch code := wire.CodeOf(err); {
	case refused.kind == wire.KindSnap:
		r.link.checkpoints.asked = 0
		return nil
	case !ok || !refused.kind.Logged():
		return nil
	case refused.kind == wire.KindInit && code == wire.CodeSequence:
		return errRestart
	case refused.kind == wire.KindOps && (code == wire.CodeTooLarge || code == wire.CodeForbidden):
		return errors.Join(errRestart, r.absorb(r.local.Withdraw(refused.batch, err.Error())))
	}
	return err
}
