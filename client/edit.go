package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// Edited is what became of an edit on this device. The log has the last word: a
// later refusal comes as a Notice.
type Edited struct {
	// Queued is the number of ops that went into the outbox.
	Queued int
	// Refused is the ops that the grant does not allow. They were not made, and
	// it is for the caller, who still holds them, to keep them.
	Refused []replica.Verdict
}

// Edit hands the user's view to change, and queues the difference. The edit is on
// disk when Edit returns, and goes out when the room is online. change runs with
// the room locked, and may run twice.
func (r *Room) Edit(ctx context.Context, change func(content []byte) ([]byte, error)) (Edited, error) {
	return r.EditWith(ctx, replica.Changing(change))
}

// EditWith is Edit for a caller that makes the batch itself, as with
// replica.Deck.Splice, and so saves reading the whole document.
func (r *Room) EditWith(ctx context.Context, edit replica.Editor) (Edited, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Nobody tells a member that their grant has grown, so ask before refusing.
	if r.link.caughtUp() && !r.lease.fresh() && !r.local.Me().Grant.FullWriter() {
		if edited, err := r.queue(r.local.EditWhole, edit); err != nil || len(edited.Refused) == 0 {
			return edited, err
		}
		r.mu.Unlock()
		_ = r.renew(ctx) // if it fails, the certificate in hand decides
		r.mu.Lock()
	}
	return r.queue(r.local.Edit, edit)
}

func (r *Room) queue(how func(replica.Editor) (*replica.Batch, []replica.Verdict, error), edit replica.Editor) (Edited, error) {
	switch {
	case errors.Is(r.stopped, ErrClosed) || r.disk.failed != nil:
		return Edited{}, r.stopped
	case r.recovery != nil:
		return Edited{}, replica.ErrNoContent
	case r.disk.outboxBytes > maxOutboxBytes:
		return Edited{}, fmt.Errorf("more than %d MiB of edits are waiting for the relay: sync before making more", maxOutboxBytes>>20)
	}
	batch, verdicts, err := how(edit)
	if err != nil {
		return Edited{}, err
	}
	edited := Edited{Refused: replica.Dropped(verdicts)}
	if batch == nil {
		return edited, nil
	}
	if err := r.store(batch); err != nil {
		return Edited{}, err
	}
	edited.Queued = len(verdicts) - len(edited.Refused)
	r.wake.send()
	r.announce()
	return edited, nil
}

// Seed stores content as entry 1 of an empty log, which takes a full writer. If
// another member is first, their content stands.
func (r *Room) Seed(ctx context.Context, content []byte) error {
	if err := replica.CheckContent(r.config.Collab.Trust.Document, content); err != nil {
		return err
	}
	return r.await(ctx, func() (bool, error) {
		switch {
		case !r.link.caughtUp():
			return false, nil
		case r.local.Position().Q > 0:
			return true, nil
		case !r.local.Me().Grant.FullWriter():
			return true, fmt.Errorf("%w: someone who may write the whole document must sync their file first", ErrEmpty)
		case !r.link.seeded:
			r.link.seeded = true
			r.link.enqueue(wire.KindInit, r.local.FirstBody(content))
			r.wake.send()
		}
		return false, nil
	})
}
