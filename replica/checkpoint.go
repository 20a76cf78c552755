package replica

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/wire"
)

// stateVersion 1 is the same without a budget, and is written for a log that has none.
const stateVersion = 2

// stateHeader is the first line of a checkpoint or of saved state. The document
// follows it. Together they hold all that later verdicts depend on.
type stateHeader struct {
	V            int                     `json:"v"`
	At           wire.Position           `json:"at"`
	T            int64                   `json:"t"`
	Batches      map[string]uint64       `json:"batches"`
	Drops        map[string]uint64       `json:"drops,omitempty"`
	Contributors map[string]contribution `json:"contributors"`
	Budget       *budget                 `json:"budget,omitempty"`
	epochState
	private
}

// private is in saved state only, since it differs between replicas.
type private struct {
	Keys  []EpochKey   `json:"keys,omitempty"`
	Heads []certs.Hash `json:"heads,omitempty"`
}

// Checkpoint returns the body of a checkpoint at Position. Replicas at the same
// position return the same bytes.
func (r *Replica) Checkpoint() []byte { return r.encodeState(private{}) }

// Save returns confirmed state, for Load.
func (r *Replica) Save() []byte {
	return r.encodeState(private{Keys: r.EpochKeys(), Heads: r.heads[max(0, len(r.heads)-witnessWindow):]})
}

func (r *Replica) encodeState(own private) []byte {
	state := r.encodeHeader(own)
	if r.doc != nil {
		state = append(state, r.doc.checkpoint()...)
	}
	return state
}

func (r *Replica) encodeHeader(own private) []byte {
	header := stateHeader{
		V: stateVersion, At: r.at, T: r.t, Batches: r.batches, Drops: r.drops, Contributors: r.contributors,
		Budget: r.budget, epochState: r.epochs, private: own,
	}
	if r.budget == nil {
		header.V = 1
	}
	return append(mustjson.Encode(header), '\n')
}

func (r *Replica) decodeState(state []byte) (header stateHeader, doc Document, err error) {
	line, rest, _ := bytes.Cut(state, []byte{'\n'})
	if json.Unmarshal(line, &header) != nil || header.Batches == nil || header.Contributors == nil {
		return header, nil, errors.New("its header does not parse")
	}
	if header.V < 1 || header.V > stateVersion {
		return header, nil, fmt.Errorf("it has version %d, and this build reads up to version %d", header.V, stateVersion)
	}
	if len(rest) > 0 {
		doc, err = r.kind.restore(rest)
	}
	return header, doc, err
}

func (r *Replica) install(header stateHeader, doc Document, heads []certs.Hash) {
	r.at, r.t, r.batches, r.contributors, r.budget = header.At, header.T, header.Batches, header.Contributors, header.Budget
	r.doc, r.heads, r.epochs, r.drops = doc, heads, header.epochState, map[string]uint64{}
	maps.Copy(r.drops, header.Drops)
	for _, epoch := range r.epochs.Epochs {
		r.keys.declared[epoch.Commitment] = true
	}
}

// Load replaces confirmed state with what Save returned.
func (r *Replica) Load(state []byte) error {
	header, doc, err := r.decodeState(state)
	if err == nil && len(header.Heads) == 0 {
		err = errors.New("it is a checkpoint")
	}
	if err != nil {
		return fmt.Errorf("the saved state of the room cannot be read: %w", err)
	}
	r.install(header, doc, header.Heads)
	r.AddEpochKeys(header.Keys)
	return nil
}

// ErrCheckpoint means that a checkpoint was not used. The log still holds
// everything: replay it in full.
var ErrCheckpoint = errors.New("the checkpoint cannot be used")

// Adopt jumps forward to a checkpoint that a full writer signed.
func (r *Replica) Adopt(snap *wire.Entry) error {
	header, doc, err := r.openCheckpoint(snap)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCheckpoint, err)
	}
	r.install(header, doc, []certs.Hash{header.At.Head})
	return nil
}

func (r *Replica) openCheckpoint(snap *wire.Entry) (header stateHeader, doc Document, err error) {
	if snap.Kind != wire.KindSnap || snap.Covers.Q <= r.at.Q {
		return header, nil, errors.New("it is no newer than this replica")
	}
	signer, payload, err := r.Open(r.check(snap))
	if err != nil {
		return header, nil, err
	}
	if header, doc, err = r.decodeState(payload.Body); err != nil {
		return header, nil, err
	}
	if doc == nil || header.At != snap.Covers || header.T > snap.T || r.sso != (len(header.Epochs) > 0) {
		return header, nil, errors.New("its content is not what it claims to cover")
	}
	// Otherwise a writer could arrange to be given the keys that follow their leaving.
	if header.keysAfter() > signer.Grant.KeysAfter {
		return header, nil, errors.New("its keys are newer than its author's certificate")
	}
	// A head cannot show that it follows another, but a later state has lost no batch.
	for actor, number := range r.batches {
		if header.Batches[actor] < number {
			return header, nil, errors.New("it lacks edits that this device has seen in the log")
		}
	}
	return header, doc, nil
}
