package replica

import (
	"bytes"
	"cmp"

	"github.com/lanyard-sso/lanyard/crdt/rebase"
)

// CopyDocument returns a copy of confirmed state, or nil if there is none.
func (r *Replica) CopyDocument() Document {
	if r.doc == nil {
		return nil
	}
	return r.doc.clone()
}

// Resend queues batches that a restored relay has lost. parted is a copy of the
// last state that both logs share, which Resend uses up, or nil if the log has not
// gone on from there. held is the content that the user last saw in the lost log.
//
// A full writer may have restored the same edits under their own name, and typed
// text would then appear twice. If so, one new batch with only what the room lacks
// takes the place of the lost ones. The outbox must be empty.
func (l *Local) Resend(lost []*Batch, parted Document, held []byte) *Setback {
	if _, isDeck := parted.(*Deck); !isDeck || len(lost) == 0 {
		return l.requeue(lost) // Yjs knows a repeated edit by its ids.
	}
	base, now := parted.Content(), l.doc.Content()
	if bytes.Equal(base, now) {
		return l.requeue(lost)
	}
	merged := l.mergeLost(lost, parted, base, now)
	setback := l.requeue(lost)
	if merged == nil {
		merged = withoutRepeats(base, held, now, l.View().Content())
	}
	author := l.author(l.me.unrestricted(), l.nonce)
	if difference, err := l.View().Diff(merged, author); err != nil || difference == nil {
		return setback
	}
	body, err := l.doc.Diff(merged, author)
	if err != nil || len(body) > MaxBodyBytes {
		return setback
	}
	l.outbox = nil
	var replacement []*Batch
	if body != nil {
		l.number++
		replacement = []*Batch{{Nonce: l.nonce, Number: l.number, Body: body}}
	}
	return cmp.Or(l.requeue(replacement), setback)
}

// mergeLost returns now with the changes that the lost batches make to parted, whose
// content is base. It returns nil if they depend on more, or if a change would not fit.
func (l *Local) mergeLost(lost []*Batch, parted Document, base, now []byte) []byte {
	for _, batch := range lost {
		if len(Dropped(parted.apply(l.author(l.me.unrestricted(), batch.Nonce), batch.Body))) > 0 {
			return nil
		}
	}
	merged, conflicts, err := rebase.Merge(base, parted.Content(), now)
	if err != nil || len(conflicts) > 0 {
		return nil
	}
	return merged
}

// withoutRepeats is for lost batches that build on other members' lost edits. It takes
// out of resent, which is now with those batches, what they add a second time.
func withoutRepeats(base, held, now, resent []byte) []byte {
	whole, _, err := rebase.Merge(base, held, now) // everyone's lost edits, once each
	if err != nil {
		return resent
	}
	repeated, _, err := rebase.Merge(now, resent, whole) // the same with the repeats
	if err != nil {
		return resent
	}
	merged, _, err := rebase.Merge(repeated, whole, resent)
	if err != nil {
		return resent
	}
	return merged
}
