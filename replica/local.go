package replica

import (
	"crypto"
	"errors"
	"slices"

	"github.com/lanyard-sso/lanyard/wire"
)

// ErrNoContent means that the replica has not seen the room's first entry.
var ErrNoContent = errors.New("the room's content has not arrived yet")

// Local is a replica with one user's edits on top. The view is confirmed state
// plus the outbox; no verdict on the log ever depends on it.
type Local struct {
	*Replica
	me     *Member
	nonce  Nonce
	number uint64
	outbox []*Batch
	// first is the secret with which this replica would seed an empty `sso` room.
	first *wire.EpochSecret

	// view may be nil while it would equal confirmed state.
	view Document
	// reordered is set once view has applied anything in another order than the
	// log, or under another name. It is then thrown away when the outbox empties.
	reordered bool
}

// Batch is edits that wait for their verdict.
type Batch struct {
	Nonce  Nonce  `json:"nonce"`
	Number uint64 `json:"number"`
	Body   []byte `json:"body"`

	// by is the certificate under which Body was last found allowed.
	by   *Member
	sent bool
	// withdrawn counts edits taken out of Body since it was sent.
	withdrawn int
}

// Setback is edits of the user's that will not be in the room.
type Setback struct {
	Refused []Verdict
	// Wanted is the document with those edits, to be saved where the user can find it.
	Wanted []byte
}

// NewLocal returns r with an outbox that an earlier run left. me is the user's
// latest certificate, or nil if there has been none.
func NewLocal(r *Replica, me *Member, outbox []*Batch) (*Local, *Setback) {
	l := &Local{Replica: r, me: me, nonce: newNonce()}
	return l, l.requeue(outbox)
}

// Me returns the user's latest certificate.
func (l *Local) Me() *Member { return l.me }

// SetMe takes a new certificate for the same key. Waiting edits are checked
// against it by Unsent, since the log may turn out to hold them already.
func (l *Local) SetMe(me *Member) { l.me = me }

// View returns the document as the user sees it, or nil if there is none yet.
// The caller must not change it.
func (l *Local) View() Document {
	if len(l.outbox) == 0 || l.view == nil {
		return l.doc
	}
	return l.view
}

// Outbox returns the batches that wait for a verdict, oldest first.
func (l *Local) Outbox() []*Batch { return l.outbox }

// Editor makes a batch from the user's view, which it must not change. It
// returns nil if there is nothing to do.
type Editor func(view Document, by Author) ([]byte, error)

// Edit queues the part of an edit that the grant allows. It returns that part, if
// any, and the verdicts on the whole.
func (l *Local) Edit(edit Editor) (*Batch, []Verdict, error) { return l.edit(edit, true) }

// EditWhole is Edit, but queues nothing if any part is refused.
func (l *Local) EditWhole(edit Editor) (*Batch, []Verdict, error) { return l.edit(edit, false) }

func (l *Local) edit(edit Editor, partly bool) (*Batch, []Verdict, error) {
	if l.doc == nil || l.me == nil {
		return nil, nil, ErrNoContent
	}
	author := l.author(l.me, l.nonce)
	body, err := edit(l.View(), author)
	if err != nil || body == nil {
		return nil, nil, err
	}
	if len(body) > MaxBodyBytes {
		return nil, nil, &wire.SizeError{Size: len(body), Limit: MaxBodyBytes}
	}
	if l.view == nil {
		l.view = l.doc.clone()
	}
	target := l.view
	if !partly && !l.kind.commutes {
		target = target.clone()
	}
	verdicts := l.tryOnBudget(target, author, body)
	if len(Dropped(verdicts)) > 0 {
		if !partly {
			return nil, verdicts, nil
		}
		body = l.kind.keep(body, verdicts)
		l.retireActor()
	}
	if body == nil {
		l.settleView()
		return nil, verdicts, nil
	}
	l.view = target
	l.number++
	batch := &Batch{Nonce: author.nonce, Number: l.number, Body: body, by: l.me}
	l.outbox = append(l.outbox, batch)
	return batch, verdicts, nil
}

// retireActor follows any drop. A dropped op uses up its sequence number in the
// view or in the log but perhaps not in both, and a new actor starts clean.
func (l *Local) retireActor() { l.nonce, l.reordered = newNonce(), true }

func (l *Local) settleView() {
	if len(l.outbox) == 0 && l.reordered {
		l.view, l.reordered = nil, false
	}
}

// Unsent returns the batches to send now, and counts them as sent. If the grant
// has shrunk since they were made, what it no longer allows is taken out first.
func (l *Local) Unsent() ([]*Batch, *Setback) {
	var setback *Setback
	changed := false
	for _, batch := range l.outbox[l.firstUnsent():] {
		changed = changed || !batch.by.Grant.Access.Within(l.me.Grant.Access) || batch.by.Byline() != l.me.Byline()
		batch.by = l.me
	}
	if changed {
		setback = l.rebuild(nil)
	}
	unsent := slices.Clone(l.outbox[l.firstUnsent():])
	for _, batch := range unsent {
		batch.sent, batch.withdrawn = true, 0
	}
	return unsent, setback
}

func (l *Local) firstUnsent() int {
	i := len(l.outbox)
	for i > 0 && !l.outbox[i-1].sent {
		i--
	}
	return i
}

// Rewind counts every waiting batch as unsent, as after a lost socket. Sending
// one twice is harmless: the second is a repeat.
func (l *Local) Rewind() {
	for _, batch := range l.outbox {
		batch.sent = false
	}
}

// Seal makes a frame of the user's. Only here does an edit meet a certificate,
// so edits made offline go out under the one that is current.
func (l *Local) Seal(kind wire.Kind, batch *Batch, key crypto.Signer) (wire.Frame, error) {
	frame := wire.Frame{Kind: kind, Chain: l.me.Chain.ID()}
	if kind == wire.KindSnap {
		frame.Covers = l.at
	}
	payload := Payload{Seen: l.at, Nonce: batch.Nonce, Batch: batch.Number, Body: batch.Body}
	content, ok := l.SendingKey()
	if kind == wire.KindInit || kind == wire.KindEpoch || kind == wire.KindKeys {
		content = l.keys.file
	} else if !ok {
		return frame, ErrNoKey
	}
	err := frame.Seal(l.room, content, key, payload.Encode())
	return frame, err
}

// SealWitness makes a live frame that vouches for the log up to end. It is under the
// room's first key, which every member has at any time, so body must be no secret.
func (l *Local) SealWitness(end wire.Position, body []byte, key crypto.Signer) (wire.Frame, error) {
	frame := wire.Frame{Kind: wire.KindLive, Chain: l.me.Chain.ID()}
	current, _ := l.Epoch()
	first, ok := l.Key(min(current, 1))
	if !ok {
		return frame, ErrNoKey
	}
	err := frame.Seal(l.room, first, key, Payload{Seen: end, Body: body}.Encode())
	return frame, err
}

// Receive folds the next entry of the log into confirmed state and the view. If
// the entry is the verdict on a waiting batch, that batch is returned, cut to
// what the log accepted.
func (l *Local) Receive(entry *wire.Entry) (*Outcome, *Batch, *Setback, error) {
	outcome, err := l.Apply(entry)
	if err != nil {
		return nil, nil, nil, err
	}
	if i := l.waiting(outcome); i >= 0 {
		batch := l.outbox[i]
		return outcome, batch, l.confirm(i, outcome), nil
	}
	return outcome, nil, l.follow(outcome), nil
}

// waiting returns the place in the outbox of the batch that an entry holds, or -1.
func (l *Local) waiting(outcome *Outcome) int {
	if len(l.outbox) == 0 || outcome.Kind != wire.KindOps || outcome.Signer == nil || outcome.Signer.Grant.Key != l.me.Grant.Key {
		return -1
	}
	return slices.IndexFunc(l.outbox, func(batch *Batch) bool {
		return batch.Nonce == outcome.Payload.Nonce && batch.Number == outcome.Payload.Batch
	})
}

func (l *Local) confirm(i int, outcome *Outcome) *Setback {
	batch, dropped := l.outbox[i], Dropped(outcome.Verdicts)
	if i == 0 {
		l.outbox = l.outbox[1:]
	} else {
		l.outbox = slices.Delete(l.outbox, i, i+1)
	}
	if len(dropped) > 0 {
		batch.Body = l.kind.keep(outcome.Payload.Body, outcome.Verdicts)
	}
	if outcome.Repeat {
		batch.Body = nil
	}
	// The log takes no batch after a later one of its actor. Left to wait, such a
	// batch would pass for accepted at the next start.
	ahead := len(slices.DeleteFunc(l.outbox[:i], l.Holds))
	l.outbox = slices.Delete(l.outbox, ahead, i)
	switch {
	case outcome.Repeat || ahead < i:
		return l.rebuild(append(dropped, Verdict{Target: "edits", Dropped: "the relay skipped them, or stored them out of order"}))
	case len(dropped) > batch.withdrawn || len(dropped) > 0 && batch.Body == nil:
		return l.rebuild(dropped)
	case batch.withdrawn > 0:
		return l.rebuild(nil)
	}
	l.reordered = l.reordered || i > 0
	l.settleView()
	return nil
}

// follow brings the view up to an entry that is not a waiting batch.
func (l *Local) follow(outcome *Outcome) *Setback {
	// Where batches commute the view is kept, so that no keystroke has to copy the document.
	if len(l.outbox) == 0 && (l.view == nil || !l.kind.commutes) {
		l.view, l.reordered = nil, false
		return nil
	}
	if l.view == nil {
		return l.rebuild(nil)
	}
	if outcome.Kind != wire.KindOps {
		return nil
	}
	body := outcome.Payload.Body
	switch dropped := len(Dropped(outcome.Verdicts)); {
	case dropped == len(outcome.Verdicts):
		return nil
	case dropped > 0:
		body = l.kind.keep(body, outcome.Verdicts)
	}
	l.reordered = l.reordered || !l.kind.commutes
	if len(Dropped(l.view.apply(l.author(outcome.Signer, outcome.Payload.Nonce), body))) > 0 {
		return l.rebuild(nil)
	}
	return nil
}

// Adopt jumps to a checkpoint. Batches that it covers leave the outbox without
// their verdicts, so a client with an outbox asks for the full log where it can. If
// the log dropped any part of them, the setback has the view from before.
func (l *Local) Adopt(snap *wire.Entry) (*Setback, error) {
	if err := l.Replica.Adopt(snap); err != nil {
		return nil, err
	}
	var refused []Verdict
	if slices.ContainsFunc(l.outbox, func(batch *Batch) bool { return batch.Number <= l.drops[Actor(l.me.Grant.Key, batch.Nonce)] }) {
		refused = []Verdict{{Target: "edits", Dropped: "the room dropped some of them while this device was away"}}
	}
	l.outbox = slices.DeleteFunc(l.outbox, l.Holds)
	return l.rebuild(refused), nil
}

// Reset forgets the log, for when the relay's turns out to be another one. It
// returns the outbox, to be requeued once the new log has been read.
func (l *Local) Reset() []*Batch {
	outbox := l.outbox
	l.reset()
	l.outbox, l.view, l.first = nil, nil, nil
	l.retireActor()
	return outbox
}

// requeue puts earlier batches at the front of the outbox, and leaves out every
// batch that the log holds.
func (l *Local) requeue(earlier []*Batch) *Setback {
	// The grant that they were made under is gone. They stay in the view until
	// Unsent checks them, so that a setback still has them to save.
	for _, batch := range earlier {
		batch.by, batch.sent = l.me.unrestricted(), false
	}
	l.outbox = slices.DeleteFunc(slices.Concat(earlier, l.outbox), l.Holds)
	return l.rebuild(nil)
}

// Holds reports whether the log has reached a batch of the user's.
func (l *Local) Holds(batch *Batch) bool {
	return batch.Number <= l.batches[Actor(l.me.Grant.Key, batch.Nonce)]
}

// Withdraw gives up a batch that the relay will never store.
func (l *Local) Withdraw(batch *Batch, reason string) *Setback {
	l.outbox = slices.DeleteFunc(l.outbox, func(b *Batch) bool { return b == batch })
	return l.rebuild([]Verdict{{Target: "edits", Dropped: reason}})
}

// rebuild makes the view again from confirmed state and the outbox. Waiting edits
// that no longer apply leave the outbox, and join refused in the setback.
func (l *Local) rebuild(refused []Verdict) *Setback {
	before := l.view
	l.view, l.reordered = nil, false
	if l.doc == nil {
		return nil
	}
	if len(l.outbox) > 0 {
		l.view = l.doc.clone()
	}
	var bodies [][]byte
	l.outbox = slices.DeleteFunc(l.outbox, func(batch *Batch) bool {
		bodies = append(bodies, batch.Body)
		verdicts := l.view.apply(l.author(batch.by, batch.Nonce), batch.Body)
		dropped := Dropped(verdicts)
		if len(dropped) > 0 {
			refused = append(refused, dropped...)
			batch.Body, batch.withdrawn = l.kind.keep(batch.Body, verdicts), batch.withdrawn+len(dropped)
		}
		return batch.Body == nil
	})
	if len(refused) == 0 {
		return nil
	}
	l.retireActor()
	l.settleView()
	setback := &Setback{Refused: refused}
	if before != nil {
		setback.Wanted = before.Content()
	} else if l.kind.unjudged != nil {
		setback.Wanted = l.kind.unjudged(l.doc, bodies)
	}
	return setback
}
