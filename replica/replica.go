// Package replica folds a room's log into a document, and judges every entry on
// the way. Confirmed state depends on the log alone: on no clock, and on no
// order but the log's. So every member, whenever they join, reaches the same
// verdicts and the same bytes.
//
// Replica is the fold. Local adds one user's outbox and view.
package replica

import (
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrBrokenLog means that the relay sent something that no log could hold. It
// is not a verdict: the replica has not moved.
var ErrBrokenLog = errors.New("the relay's log is broken")

// Replica is the confirmed state of one room. It is not safe for concurrent use.
type Replica struct {
	room    string
	kind    documentKind
	sso     bool
	keys    *keyring
	members *roster

	at wire.Position
	// t is the time of the entry at `at`.
	t int64
	// heads holds the latest heads, that of `at` last, to compare witnesses with.
	heads []certs.Hash
	// doc is nil until a valid entry 1.
	doc Document
	// batches holds the number of each actor's latest batch.
	batches map[string]uint64
	// drops holds that of their latest one with a dropped edit, for an author who
	// resumes from a checkpoint and so never sees the verdict.
	drops map[string]uint64
	// contributors holds each person's latest entry, by Who.
	contributors map[string]contribution
	epochs       epochState
	// budget is nil while the log has only plaintexts of version 1.
	budget *budget
}

// New returns the replica of an empty log.
func New(spec wire.Spec, secret wire.Secret) (*Replica, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	kind, ok := documentKinds[spec.Document]
	if !ok {
		return nil, wire.ErrRules
	}
	identity := secret.IdentityKey()
	if identity.Hash() != spec.Identity {
		return nil, errors.New("the key is not this room's")
	}
	r := &Replica{room: spec.Name(), kind: kind, sso: spec.Read == wire.ReadSSO}
	r.keys = newKeyring(r.room, secret)
	r.members = newRoster(spec.Anchor, r.room, identity)
	r.reset()
	return r, nil
}

func (r *Replica) reset() {
	r.install(stateHeader{Batches: map[string]uint64{}, Contributors: map[string]contribution{}}, nil, []certs.Hash{{}})
}

// Position is how much of the log has been folded.
func (r *Replica) Position() wire.Position { return r.at }

// Time is the relay's time of the latest entry, in Unix milliseconds.
func (r *Replica) Time() int64 { return r.t }

// Document returns confirmed state, or nil if the log has no content yet. The
// caller must not change it.
func (r *Replica) Document() Document { return r.doc }

// AddChain makes a chain known, so that frames can name it. Nothing is verified
// until one does.
func (r *Replica) AddChain(chain certs.Chain) { r.members.add(chain, r.t) }

// Outcome is the judgement of one entry.
type Outcome struct {
	wire.Position
	T    int64
	Kind wire.Kind
	// Signer is nil if the chain or the signature failed.
	Signer *Member
	// Payload is the plaintext, if it opened.
	Payload Payload
	// Repeat marks a batch that the log already held, which changes nothing.
	Repeat bool
	// Verdicts has one verdict for each op, or one for an entry dropped whole.
	Verdicts []Verdict
	// Alarm is set if the signer had seen another log than this one.
	Alarm error
}

// Verdict is the judgement of one edit.
type Verdict struct {
	// Target is what the edit changes, for a person to read.
	Target string `json:"target"`
	// Section is the slide or root that holds the target, if there is one.
	Section string `json:"section,omitempty"`
	// Change is the sort of edit.
	Change string `json:"change,omitempty"`
	// Dropped is why the edit was not applied. It is empty if it was.
	Dropped string `json:"dropped,omitempty"`
}

// Dropped returns the verdicts that dropped an edit.
func Dropped(verdicts []Verdict) (dropped []Verdict) {
	for _, verdict := range verdicts {
		if verdict.Dropped != "" {
			dropped = append(dropped, verdict)
		}
	}
	return dropped
}

func dropWhole(err error) []Verdict { return []Verdict{{Target: "entry", Dropped: err.Error()}} }

// Apply judges the next entry of the log. Whatever a member sent, the entry gets
// a verdict and the replica moves on. The errors are ErrBrokenLog and ErrNoKey.
func (r *Replica) Apply(entry *wire.Entry) (*Outcome, error) {
	if !r.members.knows(entry.Chain) {
		return nil, fmt.Errorf("%w: entry %d came without its chain", ErrBrokenLog, entry.Q)
	}
	return r.ApplyChecked(r.check(entry))
}

// ApplyChecked is Apply for an entry that a Signer has checked.
func (r *Replica) ApplyChecked(checked Checked) (*Outcome, error) {
	entry := checked.entry
	switch {
	case entry.Q != r.at.Q+1:
		return nil, fmt.Errorf("%w: entry %d follows entry %d", ErrBrokenLog, entry.Q, r.at.Q)
	case entry.T < r.t:
		return nil, fmt.Errorf("%w: time goes back at entry %d", ErrBrokenLog, entry.Q)
	}
	outcome := &Outcome{Position: checked.After(r.at), T: entry.T, Kind: entry.Kind}

	var err error
	if outcome.Signer, outcome.Payload, err = r.Open(checked); err == nil {
		outcome.Alarm = r.compareWitness(outcome.Payload.Seen)
		err = r.judge(outcome)
	}
	switch {
	case errors.Is(err, ErrNoKey):
		return nil, err
	case err != nil:
		outcome.Verdicts = dropWhole(err)
	case entry.Kind == wire.KindInit || entry.Kind == wire.KindOps:
		r.noteContribution(outcome.Signer, entry.T)
	}
	r.advance(outcome.Position, entry.T)
	return outcome, nil
}

// Open takes a frame of any kind through the checks that follow its signature: the
// role, and the encryption. It changes nothing.
func (r *Replica) Open(checked Checked) (*Member, Payload, error) {
	if checked.Err != nil {
		return nil, Payload{}, checked.Err
	}
	entry, signer := checked.entry, checked.signer
	if !entry.Kind.AllowedFor(signer.Grant.Access) {
		return signer, Payload{}, fmt.Errorf("%s may not send %s frames", signer.title(), entry.Kind)
	}
	if r.sso && signer.Grant.Origin != trust.Org {
		return signer, Payload{}, errors.New("an sso room has no guests")
	}
	plaintext, err := r.decrypt(&entry.Frame)
	if err != nil {
		return signer, Payload{}, err
	}
	payload, err := decodePayload(plaintext)
	return signer, payload, err
}

// judge applies an entry that has opened. An error drops it whole.
func (r *Replica) judge(outcome *Outcome) error {
	author := r.author(outcome.Signer, outcome.Payload.Nonce)
	switch {
	case outcome.Kind == wire.KindInit && outcome.Q == 1:
		return r.create(outcome, author)
	case r.sso && r.doc != nil && (outcome.Kind == wire.KindEpoch || outcome.Kind == wire.KindKeys):
		return r.judgeKeys(outcome)
	case outcome.Kind != wire.KindOps:
		return fmt.Errorf("a %s frame cannot be entry %d", outcome.Kind, outcome.Q)
	case r.doc == nil:
		return errors.New("the room has no content to edit")
	case outcome.Payload.Batch <= r.batches[author.Actor]:
		outcome.Repeat = true
	default:
		r.judgeBatch(outcome, author)
	}
	return nil
}

func (r *Replica) judgeBatch(outcome *Outcome, author Author) {
	payload := outcome.Payload
	if r.budget == nil && !payload.unbudgeted {
		r.budget = new(budget)
	}
	if r.budget == nil {
		outcome.Verdicts = r.doc.apply(author, payload.Body)
	} else {
		var record bool
		if outcome.Verdicts, record = r.applyOnBudget(author, payload, outcome.T); !record {
			return
		}
	}
	r.batches[author.Actor] = payload.Batch
	if len(Dropped(outcome.Verdicts)) > 0 {
		r.drops[author.Actor] = payload.Batch
	}
}

func (r *Replica) create(outcome *Outcome, author Author) (err error) {
	var first epoch
	content := outcome.Payload.Body
	if r.sso {
		if first, content, err = r.openFirstContent(outcome); err != nil {
			return err
		}
	}
	doc, err := r.kind.load(content, author)
	if err != nil {
		return fmt.Errorf("the first content is not a document: %w", err)
	}
	if r.sso {
		r.epochs.Epochs = []epoch{first}
	}
	if !outcome.Payload.unbudgeted {
		r.budget = new(budget)
	}
	r.doc, outcome.Verdicts = doc, []Verdict{{Target: "document", Change: "create"}}
	return nil
}

func (r *Replica) author(member *Member, nonce Nonce) Author {
	return Author{Member: member, Actor: Actor(member.Grant.Key, nonce), nonce: nonce, tags: r.members.identity}
}

func (r *Replica) advance(to wire.Position, t int64) {
	if len(r.heads) >= 2*witnessWindow {
		r.heads = append(r.heads[:0], r.heads[len(r.heads)-witnessWindow:]...)
	}
	r.at, r.t, r.heads = to, t, append(r.heads, to.Head)
}

// Head returns the log's head after entry q, if that is among the latest entries.
func (r *Replica) Head(q uint64) (certs.Hash, bool) {
	if q > r.at.Q || r.at.Q-q >= uint64(len(r.heads)) {
		return certs.Hash{}, false
	}
	return r.heads[len(r.heads)-1-int(r.at.Q-q)], true
}

// compareWitness checks the log that an author had seen against this one.
func (r *Replica) compareWitness(seen wire.Position) error {
	if seen.Q > r.at.Q {
		return fmt.Errorf("the author of entry %d had seen entry %d, which this log does not have before it", r.at.Q+1, seen.Q)
	}
	if head, ok := r.Head(seen.Q); ok && head != seen.Head {
		return fmt.Errorf("the author of entry %d had seen another log up to entry %d", r.at.Q+1, seen.Q)
	}
	return nil
}

// OpenLive returns the signer and the body of a live frame. It has no way to
// change the document.
func (r *Replica) OpenLive(entry *wire.Entry) (*Member, []byte, error) {
	if entry.Kind != wire.KindLive {
		return nil, nil, errors.New("not a live frame")
	}
	signer, payload, err := r.Open(r.check(entry))
	if err != nil {
		return nil, nil, err
	}
	return signer, payload.Body, nil
}
