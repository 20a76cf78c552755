package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
)

// slot is one tab's key, state and outbox in a room, held under a lock. To the room,
// two tabs are two devices of one person.
type slot struct {
	folder
	release func()
}

// Close implements client.Storage.
func (s slot) Close() error {
	s.release()
	return nil
}

func slotFolder(db client.Storage, room string, n int) folder {
	return folder{db, "slot/" + room + "/" + strconv.Itoa(n) + "/"}
}

func hasAny(in client.Storage, prefix string) (found bool, err error) {
	err = in.Scan(prefix, func(string, []byte) bool { found = true; return false })
	return found, err
}

// surveySlots returns the slots that have an outbox, and all the others. Slots are
// taken in order, so none that has been used lies beyond one that has not.
func surveySlots(db client.Storage, room string) (unsent, others []int, err error) {
	used := true
	for n := range maxSlots {
		var waiting bool
		if in := slotFolder(db, room, n); used {
			if used, err = hasAny(in, keyMember); err == nil && used {
				waiting, err = hasAny(in, "outbox/")
			}
			if err != nil {
				return nil, nil, err
			}
		}
		if waiting {
			unsent = append(unsent, n)
		} else {
			others = append(others, n)
		}
	}
	return unsent, others, nil
}

var errSlotsTaken = errors.New("this room is open in too many tabs: close one")

// takeSlot locks the first of these slots that is free.
func (r *room) takeSlot(candidates []int) (slot, error) {
	for _, n := range candidates {
		in := slotFolder(r.db, r.name, n)
		if release, err := r.engine.host.TryLock(r.person + "/" + in.prefix); err != nil || release != nil {
			return slot{in, release}, err
		}
	}
	return slot{}, errSlotsTaken
}

const keyMember = "key"

func (s slot) memberKey() (*certs.PrivateKey, error) {
	der, err := s.Get(keyMember)
	if err != nil {
		return nil, err
	}
	if der != nil {
		return certs.ParsePrivateKey(der)
	}
	key, err := certs.GenerateKey()
	if err == nil {
		der, err = key.PKCS8()
	}
	if err != nil {
		return nil, err
	}
	return key, s.Commit(map[string][]byte{keyMember: der})
}

// startSweeping sends, for as long as the page lives, the edits that closed tabs
// have left in any room.
func (e *Engine) startSweeping() {
	e.sweeping.Do(func() {
		go func() {
			_, _ = e.discover(context.Background()) // The relay may have moved. Offline, the last one stands.
			for pause := sweepInterval; ; {
				time.Sleep(pause)
				if e.sweep(context.Background()) == nil {
					pause = sweepInterval
				} else {
					pause = min(2*pause, maxSweepPause)
				}
			}
		}()
	})
}

// sweep returns an error only for a room that has refused for good.
func (e *Engine) sweep(ctx context.Context) (refusals error) {
	l, err := e.login()
	if err != nil {
		return nil //nolint:nilerr // without a login there is nothing to send
	}
	db := e.host.Database(l.person())
	all, err := records(db)
	if err != nil {
		return err
	}
	for _, rec := range all {
		unsent, _, err := surveySlots(db, rec.Collab.Trust.Name())
		refusals = errors.Join(refusals, err)
		for _, n := range unsent {
			refusals = errors.Join(refusals, e.newRoom(l, rec.Collab, 0).drain(ctx, n))
		}
	}
	return refusals
}

func (r *room) drain(ctx context.Context, n int) error {
	if err := r.start(ctx, []int{n}, r.tellOpenRooms); errors.Is(err, errSlotsTaken) {
		return nil
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	var refusal error
	if err := r.Sync(ctx); r.Status().Stopped {
		refusal = fmt.Errorf("send a closed tab's edits: %w", err)
	}
	return errors.Join(refusal, r.Close())
}

// tellOpenRooms passes on a refusal of a closed tab's edits, if the page shows that room.
func (r *room) tellOpenRooms(n client.Notice) {
	for _, open := range r.engine.openRooms() {
		if open.name == r.name && n.Dropped == nil {
			open.notice(n)
		}
	}
}

func (e *Engine) openRooms() []*room {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Values(e.rooms))
}
