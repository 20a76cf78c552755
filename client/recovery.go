package client

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// recovery is what a member held when the relay's log turned out not to pass
// through their position, as after the relay is restored from a backup.
type recovery struct {
	content []byte
	collab  wire.Collab
	outbox  []*replica.Batch
	// reseeded means that even entry 1 is new, so no earlier edit fits the log.
	reseeded bool
	// parted is the last state that both logs share, once the relay's has gone on from it.
	parted replica.Document
}

// before looks at each entry of the relay's log before it is applied. The relay's
// clock never goes back, so an entry later than the lost state is not a shared one.
func (lost *recovery) before(entry *wire.Entry, local *replica.Local) {
	switch isNew := entry.T > lost.collab.T; {
	case entry.Q == 1:
		lost.reseeded, lost.parted = isNew, nil
	case isNew && lost.parted == nil:
		lost.parted = local.CopyDocument()
	}
}

// beginRecovery forgets the log, so that the next socket replays the relay's.
func (r *Room) beginRecovery() {
	if r.recovery != nil {
		r.local.Reset()
		return
	}
	r.recovery = &recovery{collab: r.collab()}
	if view := r.local.View(); view != nil {
		r.recovery.content = view.Content()
	}
	r.recovery.outbox = r.local.Reset()
	r.disk.fallBehind()
}

// finishRecovery saves what the member held, and queues their own edits that the
// relay's log lacks.
func (r *Room) finishRecovery() error {
	lost := r.recovery
	notice := Notice{Warning: "the relay's log is not the one that this device saw; it may have been restored from a backup"}
	missing, err := r.missingBatches(lost)
	if err == nil && lost.content != nil {
		notice.Aside, err = r.config.SetAside(lost.content, lost.collab)
	}
	if err != nil {
		return r.halt(fmt.Errorf("%s, and this device's state could not be saved: %w", notice.Warning, err))
	}
	if len(missing) > 0 {
		notice.Warning += "; your own missing edits are being sent again"
	}
	r.recovery = nil
	r.notify(notice)
	r.wake.send()
	if setback := r.local.Resend(missing, lost.parted, lost.content); setback != nil {
		r.notify(Notice{Refused: setback.Refused, Aside: notice.Aside})
	}
	for _, batch := range r.local.Outbox() {
		if _, stored := r.disk.outbox[batch]; !stored {
			r.disk.serial++
			r.disk.outbox[batch] = storedBatch{serial: r.disk.serial}
		}
	}
	return r.save()
}

// missingBatches returns the member's batches that the log lacks, oldest first,
// and takes those that were in the journal back out of it.
func (r *Room) missingBatches(lost *recovery) ([]*replica.Batch, error) {
	d := r.disk
	missing := slices.Concat(d.accepted, lost.outbox)
	d.accepted = slices.DeleteFunc(d.accepted, func(batch *replica.Batch) bool { return !r.local.Holds(batch) })
	err := d.scan(prefixJournal, func(rec record) bool {
		if !r.local.Holds(rec.Batch) {
			missing, d.stale = append(missing, rec.Batch), append(d.stale, rec.key(prefixJournal))
			d.outbox[rec.Batch] = storedBatch{serial: rec.Serial}
		}
		return true
	})
	if err != nil || lost.reseeded {
		return nil, err
	}
	missing = slices.DeleteFunc(missing, r.local.Holds)
	slices.SortFunc(missing, func(a, b *replica.Batch) int { return cmp.Compare(d.outbox[a].serial, d.outbox[b].serial) })
	return missing, nil
}
