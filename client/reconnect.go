package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// permanent marks an error that trying again would not change.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

func isPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

func permanentUnlessPassing(err error) error {
	switch wire.CodeOf(err) {
	case "", wire.CodeUnavailable, wire.CodeRateLimited:
		return err
	}
	return permanent{err}
}

// finalForGuest makes a guest's revocation permanent: no gateway can be asked for more.
func (r *Room) finalForGuest(err error) error {
	if r.config.Collab.Invite == nil || wire.CodeOf(err) != wire.CodeRevoked {
		return err
	}
	return permanent{wire.Errorf(wire.CodeRevoked, "access through this shared copy has been revoked or paused, or its room has moved to fresh keys: "+
		"ask whoever sent it. The file still opens, with your edits")}
}

// errRestart ends a socket so that the next one can go on from a better place: past
// a batch that was withdrawn, or with a key that has arrived.
var errRestart = errors.New("the connection to the relay had to start again")

// backoff gives pauses that double. Each is random within its upper half, so
// clients that lost a relay together do not come back together.
type backoff struct{ ceiling time.Duration }

func (b *backoff) reset() { b.ceiling = 0 }

func (b *backoff) next(cause error) time.Duration {
	b.ceiling = min(max(2*b.ceiling, minBackoff), maxBackoff)
	pause := b.ceiling/2 + rand.N(b.ceiling/2)
	if refusal, ok := errors.AsType[*wire.Error](cause); ok {
		pause += time.Duration(min(max(refusal.RetryInMs, 0), time.Minute.Milliseconds())) * time.Millisecond
	}
	return pause
}

func (r *Room) stayConnected(ctx context.Context) {
	var pause backoff
	for quickRetries := 0; ; {
		began := time.Now()
		err := r.ensureLease(ctx)
		if err == nil {
			err = r.finalForGuest(r.runSocket(ctx))
		}
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > pingInterval {
			pause.reset()
			quickRetries = 0
		}

		r.mu.Lock()
		if isPermanent(err) {
			_ = r.halt(err)
			r.mu.Unlock()
			return
		}
		if r.remedy(err) && quickRetries < maxQuickRetries {
			quickRetries++
			r.mu.Unlock()
			continue
		}
		r.failures, r.failure = r.failures+1, err
		r.announce()
		r.mu.Unlock()

		quickRetries = 0
		select {
		case <-time.After(pause.next(err)):
		case <-r.retry:
		case <-ctx.Done():
			return
		}
	}
}

// remedy prepares the next socket for what ended this one, and reports whether
// that is worth trying at once.
func (r *Room) remedy(err error) bool {
	switch code := wire.CodeOf(err); {
	case code == wire.CodeRevoked, code == wire.CodeExpired:
		// The gateway says whether this is a narrower grant or the end.
		r.lease = lease{Certificate: r.lease.Certificate}
	case code == wire.CodeDiverged:
		r.beginRecovery()
	case errors.Is(err, replica.ErrCheckpoint):
		r.distrustCheckpoints = true
		// The whole log also holds whatever keys were wrapped to this device.
		if !errors.Is(err, replica.ErrNoKey) {
			r.notify(Notice{Warning: err.Error() + "; reading the whole log instead"})
		}
	case code != wire.CodeSlow && !errors.Is(err, errRestart):
		return false
	}
	return true
}
