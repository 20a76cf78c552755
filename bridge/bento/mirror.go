package bento

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// bridgeActor starts with a digit, so that the seed of a text edit beats its sets.
const bridgeActor = "0lanyard"

// Bento's ops carry a Lamport clock, and nothing else about what their author had
// seen. The bridge starts each of its batches at a new multiple of roundTicks, which
// an editor never counts through by itself. So an op's clock, divided by roundTicks,
// is exactly the number of batches that its editor had applied.
const roundTicks = 1 << 24

// mirror follows one editor, in Bento's own semantics.
type mirror struct {
	docID string
	// shown is the editor's document once all that is under way has arrived.
	shown *crdt.Doc
	// own is the editor's document as it was after its latest op, when it had seen
	// the first ownRounds of batches.
	own       *crdt.Doc
	ownRounds int
	batches   []*batch
	// latest is the state that was last cut, and edited the end of the editor's last step.
	// Steps are kept for undo, so they share all they can.
	latest, edited *outline.Deck

	editor string
	early  map[uint64]crdt.Op // by sequence number; Bento's frames can overtake each other
}

// A batch is the bridge's ops of one round, as the mirror takes them and as they are sent.
type batch struct {
	ops     []crdt.Op
	encoded []byte
}

// A step is what an editor did between two of the bridge's batches.
type step struct {
	before, after *outline.Deck
	// round is how many of them it had seen.
	round int
}

func newMirror(content []byte) (*mirror, error) {
	m := &mirror{early: map[uint64]crdt.Op{}}
	if m.docID, _ = jsonv.Value(content).Get("docId").Unquote(); m.docID == "" {
		m.docID = rand.Text()
	}
	var err error
	if m.shown, err = crdt.Load([]byte(m.pin(jsonv.Value(content)))); err != nil {
		return nil, err
	}
	m.own = m.shown.Clone()
	return m, nil
}

// pin holds still the properties at which Bento would leave the room.
func (m *mirror) pin(document jsonv.Value) jsonv.Value {
	return document.With("docId", jsonv.Quote(m.docID)).With("template", "")
}

func (m *mirror) cut(document []byte) *outline.Deck {
	m.latest = outline.Cut(document, m.latest)
	return m.latest
}

// receive takes ops in any order and more than once, and returns the new steps.
func (m *mirror) receive(ops []crdt.Op) ([]step, error) {
	next := m.own.Seq(m.editor) + 1
	for _, op := range ops {
		if op.A == m.editor && op.S >= next {
			m.early[op.S] = op
		}
	}
	if len(m.early) > maxEarlyOps {
		return nil, errors.New("too many edits are waiting for an earlier one")
	}
	var ready []crdt.Op
	for op, ok := m.early[next]; ok; op, ok = m.early[next] {
		ready = append(ready, op)
		delete(m.early, next)
		next++
	}

	var steps []step
	for len(ready) > 0 {
		round := ready[0].L / roundTicks
		if round > uint64(len(m.batches)) {
			return steps, errors.New("the editor has seen edits that did not come through Lanyard")
		}
		for ; m.ownRounds < int(round); m.ownRounds++ {
			m.own.Apply(m.batches[m.ownRounds].ops)
		}
		count := slices.IndexFunc(ready, func(op crdt.Op) bool { return op.L/roundTicks != round })
		if count < 0 {
			count = len(ready)
		}
		before := outline.Cut(m.own.JSON(), m.edited)
		m.own.Apply(ready[:count])
		m.shown.Apply(ready[:count])
		m.edited = outline.Cut(m.own.JSON(), before)
		steps, ready = append(steps, step{before, m.edited, m.ownRounds}), ready[count:]
	}
	return steps, nil
}

// tick is the op that opens the next batch. As a set of a property that no document
// has, it only moves the clock.
func (m *mirror) tick(key string, value jsonv.Value) []byte {
	op := jsonv.Value(fmt.Sprintf(`{"a":%q,"s":%d,"l":%d,"op":"set"}`, bridgeActor, m.shown.Seq(bridgeActor)+1, uint64(len(m.batches)+1)*roundTicks))
	return []byte("[" + op.With("k", jsonv.Quote(key)).With("v", value) + "]")
}

func (m *mirror) emptyTick() []crdt.Op {
	ops, err := crdt.DecodeOps(m.tick("lanyard", ""))
	if err != nil {
		panic(err) // tick writes an array of one object
	}
	return ops
}

// show returns the batch that brings the editor to content, or nil if it is there.
func (m *mirror) show(content *outline.Deck) (*batch, error) {
	shown := m.cut(m.shown.JSON())
	if content = content.WithHead(m.pin(keepOwnEntries(content.Head, shown.Head))); content.Equal(shown) {
		return nil, nil
	}
	next, tick := m.shown.Clone(), m.emptyTick()
	next.Apply(tick)
	ops, err := next.Diff(content.JSON(), crdt.Author{Actor: bridgeActor})
	if err != nil || len(ops) == 0 {
		return nil, err
	}
	next.Apply(ops)
	ops = append(tick, ops...)
	b := &batch{ops: ops, encoded: crdt.EncodeOps(ops)}
	m.shown, m.batches = next, append(m.batches, b)
	return b, nil
}

// carry returns a batch that sets or removes an asset in the editor alone.
func (m *mirror) carry(key string, asset jsonv.Value) *batch {
	b := &batch{ops: m.emptyTick(), encoded: m.tick("assets."+key, asset)}
	m.shown.Apply(b.ops)
	m.batches = append(m.batches, b)
	return b
}

// after returns the batches that an editor lacks, given the last of the bridge's ops that it has.
func (m *mirror) after(seq uint64) []*batch {
	first := len(m.batches)
	for first > 0 && m.batches[first-1].ops[0].S > seq {
		first--
	}
	return m.batches[first:]
}
