package crdt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Merge adds to d all that other knows, as if d had applied other's ops. Both must
// have started from the same document, and neither may be ordered. The result does
// not depend on the direction, and other is not changed.
func (d *Doc) Merge(other *Doc) error {
	switch {
	case d.ordered || other.ordered:
		return errors.New("an ordered document changes only through its log")
	case d.shape.Format != other.shape.Format:
		return fmt.Errorf("cannot merge a %s document into a %s one", other.shape.Format, d.shape.Format)
	}
	merged := d.Clone() // A text that grows too large fails halfway.
	if err := merged.mergeNode(path{}, merged.root, other.root); err != nil {
		return err
	}
	*d = *merged
	d.clock = max(d.clock, other.clock)
	for actor, s := range other.vv {
		d.vv[actor] = max(d.vv[actor], s)
	}
	d.reconsider(other.backlog.clone())
	return nil
}

// mergeNode is given d's node at p, or nil if there is none.
func (d *Doc) mergeNode(p path, ours, theirs *node) error {
	if ours == theirs {
		return nil
	}
	if ours == nil || theirs.aheadOf(ours) {
		ours = d.edit(p)
		if err := d.absorb(ours, theirs); err != nil {
			return describe(p, err)
		}
	}
	for id, child := range theirs.children {
		if err := d.mergeNode(p.child(id), ours.children[id], child); err != nil {
			return err
		}
	}
	return nil
}

// aheadOf reports whether n may know something about itself that other does not.
func (n *node) aheadOf(other *node) bool {
	for _, p := range n.regs.list {
		if p.at.after(other.regs.get(p.key).at) {
			return true
		}
	}
	return n.birth.after(other.birth) || n.tomb.after(other.tomb) || n.moved.after(other.moved) ||
		n.lives() && !other.lives() || n.text != nil && n.text != other.text
}

func (d *Doc) absorb(n, theirs *node) error {
	textKey := d.shape.Text
	n.move(theirs.moved, theirs.ord)
	n.bury(theirs.tomb, textKey)
	if theirs.lives() {
		n.insert(theirs.birth, theirs.body, textKey)
	} else {
		n.insert(theirs.birth, n.body, textKey)
	}
	for _, p := range theirs.regs.list {
		n.set(p.key, p.register, textKey)
	}
	switch t := theirs.text; {
	case t == nil || n.staleText(t.seed, textKey):
	case n.text == nil || t.seed.after(n.text.seed):
		n.text = newText(d.owner, t.tokens.Clone())
	case t.seed == n.text.seed:
		return d.ownText(n).Unite(t.tokens)
	}
	return nil
}

// reconsider tries every waiting op again, d's own and those of another backlog.
func (d *Doc) reconsider(theirs backlog) {
	ours := d.backlog
	d.backlog = backlog{}
	for _, waiting := range []backlog{ours, theirs} {
		d.backlog.woken = slices.Concat(slices.Collect(maps.Values(waiting.blocked))...)
		d.retry()
		for op := range maps.Values(waiting.early) {
			d.Apply([]Op{*op})
		}
	}
}
