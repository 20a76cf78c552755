package crdt

import (
	"errors"
	"slices"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// History undoes and redoes one person's edits, and leaves alone what others have
// done since: a property that they set again keeps their value, their typing stays in
// the text, and a slide, element, row or thread that they worked on is not removed.
//
// The zero History is empty. Start a new one when recorded edits are refused.
type History struct{ undo, redo []record }

// A record is an edit with the document that it was made to.
type record struct {
	before *Doc
	ops    []Op
}

// Record notes ops, as one step to undo, before they are applied to d.
func (h *History) Record(d *Doc, ops []Op) {
	if len(ops) > 0 {
		h.undo, h.redo = push(h.undo, d, ops), nil
	}
}

// Undo returns the ops that take back the last step of which something is left, or
// none. It does not change d: the caller applies the ops, and does not record them.
func (h *History) Undo(d *Doc, by Author) ([]Op, error) { return revert(&h.undo, &h.redo, d, by) }

// Redo is [History.Undo] for the last undoing.
func (h *History) Redo(d *Doc, by Author) ([]Op, error) { return revert(&h.redo, &h.undo, d, by) }

func push(stack []record, d *Doc, ops []Op) []record {
	stack = slices.Delete(stack, 0, max(0, len(stack)+1-maxUndoSteps))
	return append(stack, record{d.Clone(), slices.Clone(ops)})
}

func revert(from, to *[]record, d *Doc, by Author) ([]Op, error) {
	for len(*from) > 0 {
		last := len(*from) - 1
		next, err := (*from)[last].without(d.JSON())
		if err != nil {
			return nil, err
		}
		ops, err := d.Diff(next, by)
		if err != nil {
			return nil, err
		}
		if *from = slices.Delete(*from, last, last+1); len(ops) > 0 {
			*to = push(*to, d, ops)
			return ops, nil
		}
	}
	return nil, nil
}

// without returns the current JSON less the recorded edit. On a scratch copy of the
// document as the edit left it, the way back and all that has happened since are
// merged as two concurrent edits, of which the second wins.
//
// Comparing content, not stamps, lets a step be undone after a later undo has
// written the same content under new stamps and token ids.
func (r record) without(current []byte) ([]byte, error) {
	scratch := r.before.Clone()
	scratch.Apply(r.ops)
	back, err := scratch.Diff(r.before.JSON(), Author{Actor: "0back"})
	if err != nil {
		return nil, err
	}
	scratch.clock += uint64(len(back))
	since := writer{Doc: scratch, by: Author{Actor: "0since"}, fine: true}
	if err := since.diffNode(path{}, scratch.root, jsonv.Value(current)); err != nil {
		return nil, err
	}
	worked := footprint{}
	for i := range since.ops {
		s := step{Doc: scratch, op: &since.ops[i]}
		if err := s.run(); err != nil {
			return nil, err
		}
		worked.add(&s)
	}
	for i := range back {
		s := step{Doc: scratch, op: &back[i]}
		s.allow = func(target Target) error { return worked.spare(&s, target) }
		_ = s.run() // What cannot be taken back stays.
	}
	return scratch.JSON(), nil
}

// A footprint holds all that some ops worked on, and everything that contains it.
type footprint map[mark]bool

type mark struct {
	path
	key, thread, reply string
	line               slot
}

func markOf(t Target) mark {
	if t.Key == columnsKey {
		t.Key = rowsKey
	}
	return mark{path: path{t.Slide, t.Element}, key: t.Key, thread: t.Comment, reply: t.Reply}
}

func (f footprint) add(s *step) {
	if s.op.typ == opOrd {
		return // Of two neighbours that swap places, either may count as moved.
	}
	m := markOf(s.target)
	f[m], f[mark{path: m.path, thread: m.thread}], f[mark{path: m.path}], f[mark{slide: m.slide}] = true, true, true, true
	if s.op.typ == opTbl {
		writes, _ := s.parseWrites(s.op.v)
		for _, w := range writes {
			f[mark{path: m.path, line: slot{w.row, "", true}}], f[mark{path: m.path, line: slot{"", w.column, true}}] = true, true
		}
	}
}

var errWorkedOn = errors.New("others have worked on it")

// spare refuses an op that would remove or replace something in f. From a table's op
// it only takes out the removal of such lines.
func (f footprint) spare(s *step, target Target) error {
	switch op, m := s.op, markOf(target); op.typ {
	case opTbl:
		writes, _ := s.parseWrites(op.v)
		op.v = writesJSON(slices.DeleteFunc(writes, func(w slotWrite) bool {
			return w.value == "" && f[mark{path: m.path, line: w.slot}]
		}))
	case opSet, opIns, opDel, opCmt:
		if f[m] && (op.typ != opCmt || op.extra.do == doDelete) {
			return errWorkedOn
		}
	default:
	}
	return nil
}
