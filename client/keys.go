package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrWaitingForKey means that an `sso` room needs another member to come online.
// Nothing is lost: edits stay in the outbox, and the request stays in the log.
var ErrWaitingForKey = errors.New("waiting for the room's key")

// keyWork is one socket's part in an `sso` room's keys.
type keyWork struct {
	// locked is set once an entry could not be opened. From then on the socket only
	// looks for keys; gained says that it has found one, and asked that it has asked.
	locked, gained bool
	asked          int64
	// busy is set from when a duty may have arisen until it is done or put off.
	busy bool
	// awaited counts entries about keys that are sent and have not come back.
	awaited int
	// started is set when this member has started an epoch.
	started bool
	// refused is set when the log has dropped one, which it would do again in this epoch.
	refused bool
	// stuckSince is when the member last came to depend on another for a key.
	stuckSince time.Time
}

// waitingForKey says what keeps the room from reading or from sending, if anything.
func (r *Room) waitingForKey() error {
	if r.link == nil || !r.link.ready {
		return nil
	}
	current, _ := r.local.Epoch()
	_, holds := r.local.Key(current)
	switch {
	case r.link.keys.locked || !holds && r.local.Document() != nil:
		return fmt.Errorf("%w: any member who has it hands it over when they next sync, and so does a keeper", ErrWaitingForKey)
	case r.local.RotationDue():
		return fmt.Errorf("%w: someone has lost access, so edits wait until a full writer or a keeper is online to start a new epoch", ErrWaitingForKey)
	}
	return nil
}

// keyPatienceOver returns waitingForKey once members who are online have had time to answer.
func (r *Room) keyPatienceOver() error {
	err := r.waitingForKey()
	if err == nil {
		return nil
	}
	work := &r.link.keys
	if work.stuckSince.IsZero() {
		work.stuckSince = time.Now()
		r.announceIn(answerPatience)
	}
	if time.Since(work.stuckSince) < answerPatience {
		return nil
	}
	return err
}

// reviewKeys is called when the log or the certificate may have brought a duty.
func (r *Room) reviewKeys() {
	if r.link == nil || !r.link.ready || r.config.Collab.Trust.Read != wire.ReadSSO {
		return
	}
	if r.waitingForKey() == nil {
		r.link.keys.stuckSince = time.Time{}
	}
	r.link.keys.busy = true
	r.duties.send()
	r.wake.send()
}

// scout reads past an entry that cannot be opened. The fold starts again, on a new
// socket, when a key has turned up.
func (r *Room) scout(entry *wire.Entry) error {
	work := &r.link.keys
	work.locked = true
	cheated := r.local.Cheated()
	if r.local.Scout(entry) {
		work.gained = true
		r.disk.fallBehind()
	}
	if work.gained && r.link.ready {
		r.distrustCheckpoints = false
		return errRestart
	}
	if entry.Kind == wire.KindEpoch || r.local.Cheated() != cheated {
		work.asked = 0 // a new epoch or false answers may have closed the ask
		r.reviewKeys()
	}
	return nil
}

// keepKeys does the member's duties for as long as a socket is open.
func (r *Room) keepKeys(ctx context.Context) {
	var pause backoff
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.duties:
		case <-again:
		}
		again = nil
		if err := r.doDuty(ctx); err != nil {
			again = time.After(pause.next(err))
		}
		r.mu.Lock()
		r.link.keys.busy = len(r.duties) > 0
		r.announce()
		r.mu.Unlock()
	}
}

func (r *Room) doDuty(ctx context.Context) error {
	noneRevoked := trust.Revoked(func(*trust.Grant) bool { return false })
	r.mu.Lock()
	duty, others, report := r.nextDuty(noneRevoked), len(r.presence.peers), r.link.keys.started
	r.link.keys.started = false
	r.mu.Unlock()
	if report {
		_ = r.renew(ctx) // only so that the console hears of the new epoch
	}
	revoked := noneRevoked
	switch duty {
	case replica.NoDuty:
		return nil
	case replica.HandOver, replica.Rotate:
		// Everyone online has the same duty. Whoever waits least does it for all.
		select {
		case <-time.After(rand.N(min(time.Duration(others)*dutyJitter, maxDutyJitter) + 1)):
		case <-ctx.Done():
			return ctx.Err()
		}
		var err error
		if revoked, err = r.fetchRevoked(ctx); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.nextDuty(revoked) != duty {
		return nil // what changed has asked for another review
	}
	r.link.enqueue(r.local.Perform(duty, revoked))
	if work := &r.link.keys; work.locked {
		work.asked = r.local.Me().Grant.KeysAfter + 1
	} else {
		work.awaited++
	}
	r.wake.send()
	return nil
}

func (r *Room) nextDuty(revoked trust.Revoked) replica.Duty {
	switch work := r.link.keys; {
	case !r.link.ready || work.refused || work.awaited > 0 && !work.locked:
		return replica.NoDuty
	case !work.locked:
		return r.local.Duty(revoked)
	case work.asked <= r.local.Me().Grant.KeysAfter:
		return replica.Ask
	}
	return replica.NoDuty
}

// fetchRevoked asks the gateway, since a relay could hold a revocation back.
func (r *Room) fetchRevoked(ctx context.Context) (trust.Revoked, error) {
	if r.config.Revocations == nil {
		return nil, errors.New("this client cannot fetch the revocation list")
	}
	chain, err := r.config.Revocations(ctx)
	if err != nil {
		return nil, err
	}
	lease := r.currentLease()
	list, err := trust.VerifyRevocations(r.config.Collab.Trust.Anchor, "", chain, lease.Issued.Add(time.Since(lease.received)))
	if err != nil {
		return nil, err
	}
	return list.Revokes(), nil
}

// noteKeys follows an entry about keys.
func (r *Room) noteKeys(outcome *replica.Outcome) {
	if outcome.Kind == wire.KindEpoch && !outcome.Repeat && len(replica.Dropped(outcome.Verdicts)) == 0 {
		r.link.keys.refused = false
	}
	mine := outcome.Signer != nil && outcome.Signer.Grant.Key == r.config.Key.Key
	if work := &r.link.keys; mine && work.awaited > 0 {
		work.awaited--
		work.refused = work.refused || len(replica.Dropped(outcome.Verdicts)) > 0
		work.started = work.started || outcome.Kind == wire.KindEpoch && !outcome.Repeat
	}
	r.reviewKeys()
}
