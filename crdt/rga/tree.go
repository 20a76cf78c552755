package rga

import (
	"iter"
	"math"
	"slices"
)

const (
	leafRuns       = 32
	branchChildren = 16
	// maxRunTokens bounds the entries of leafOf that splitting a leaf rewrites.
	maxRunTokens = 256

	none = -1
)

// A run is neighbouring tokens with consecutive serials in one span, all live
// or all deleted. Their ids ascend.
type run struct {
	serial, span uint32
	length       uint16
	deleted      bool
}

func (r run) end() uint32 { return r.serial + uint32(r.length) }

func (r run) live() int32 {
	if r.deleted {
		return 0
	}
	return int32(r.length)
}

func (r run) joins(next run) bool {
	return r.end() == next.serial && r.span == next.span && r.deleted == next.deleted &&
		r.length+next.length <= maxRunTokens
}

// link is a node's place in its parent branch.
type link struct{ parent, slot int32 }

type leaf struct {
	link
	next, count int32
	runs        [leafRuns]run
}

type branch struct {
	link
	count    int32
	children [branchChildren]child
}

// child sums up a subtree.
type child struct {
	node int32
	live int32
	minL uint64 // lets an insert pass a subtree of greater ids at once
}

// tree is a B-tree of runs in document order. Nodes live in pointer-free slabs
// and are never removed, as tokens never are. Leaf 0 is always the first, and
// only the leaf of a text without tokens is empty.
type tree struct {
	index
	leaves   []leaf
	branches []branch
	leafOf   []int32 // by serial
	root     int32
	height   int32 // levels of branches
	lastLeaf int32
	live     int32
}

// A cursor is the gap before a run's token at offset, or after the run if offset
// is its length. The zero cursor is the start of the text.
type cursor struct {
	leaf, slot int32
	offset     uint16
}

func (t *tree) run(c cursor) *run { return &t.leaves[c.leaf].runs[c.slot] }

// before returns the gap before the token with a serial.
func (t *tree) before(serial uint32) cursor {
	at := t.leafOf[serial]
	runs := &t.leaves[at].runs
	for slot := int32(0); ; slot++ {
		if offset := serial - runs[slot].serial; offset < uint32(runs[slot].length) {
			return cursor{at, slot, uint16(offset)}
		}
	}
}

// behind returns the gap after the token with a serial.
func (t *tree) behind(serial uint32) cursor {
	c := t.before(serial)
	c.offset++
	return c
}

// seek returns the gap before the live token at a position.
func (t *tree) seek(position int32) cursor {
	node := t.root
	for range t.height {
		children := &t.branches[node].children
		i := 0
		for ; position >= children[i].live; i++ {
			position -= children[i].live
		}
		node = children[i].node
	}
	runs := &t.leaves[node].runs
	slot := int32(0)
	for ; position >= runs[slot].live(); slot++ {
		position -= runs[slot].live()
	}
	return cursor{node, slot, uint16(position)}
}

func (t *tree) endCursor() cursor {
	l := &t.leaves[t.lastLeaf]
	slot := max(0, l.count-1)
	return cursor{t.lastLeaf, slot, l.runs[slot].length}
}

func (t *tree) allRuns() iter.Seq[run] {
	return func(yield func(run) bool) {
		for at := int32(0); at != none; at = t.leaves[at].next {
			for _, r := range t.leaves[at].runs[:t.leaves[at].count] {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// skipGreater moves c past the tokens that follow it with ids above id.
func (t *tree) skipGreater(c cursor, id ID) cursor {
	for {
		next := c
		if l := &t.leaves[c.leaf]; c.offset == l.runs[c.slot].length {
			if next = (cursor{c.leaf, c.slot + 1, 0}); next.slot >= l.count {
				if l.next == none {
					return c
				}
				next = cursor{leaf: l.next}
			}
		}
		r := t.run(next)
		if t.id(r.span, r.serial+uint32(next.offset)).Compare(id) < 0 {
			return c
		}
		c = cursor{next.leaf, next.slot, r.length}
		if c.slot == t.leaves[c.leaf].count-1 {
			c = t.nextLeafDownTo(c.leaf, id.L)
		}
	}
}

// nextLeafDownTo returns the start of the first later leaf that holds a Lamport
// value of at most l, or the end of the text.
func (t *tree) nextLeafDownTo(from int32, l uint64) cursor {
	at, level := t.leaves[from].link, 0
	for at.parent != none {
		b := &t.branches[at.parent]
		switch at.slot++; {
		case at.slot == b.count:
			at, level = b.link, level+1
		case b.children[at.slot].minL > l:
		case level == 0:
			return cursor{leaf: b.children[at.slot].node}
		default:
			at, level = link{b.children[at.slot].node, -1}, level-1
		}
	}
	return t.endCursor()
}

// place puts the next length serials, which belong to one span, at c.
func (t *tree) place(c cursor, span, length uint32, deleted bool) {
	for length > 0 {
		r := run{uint32(len(t.leafOf)), span, uint16(min(length, maxRunTokens)), deleted}
		t.leafOf = append(t.leafOf, make([]int32, r.length)...)
		t.assign(r, c.leaf)
		l := &t.leaves[c.leaf]
		if left := &l.runs[c.slot]; c.offset > 0 && c.offset == left.length && left.joins(r) {
			left.length += r.length
		} else {
			l.insert(l.cut(c.slot, c.offset), r)
		}
		t.changed(c.leaf, r.live(), t.id(span, r.serial).L)
		if length -= uint32(r.length); length > 0 {
			c = t.behind(r.end() - 1)
		}
	}
}

func (t *tree) assign(r run, leaf int32) {
	entries := t.leafOf[r.serial:r.end()]
	for i := range entries {
		entries[i] = leaf
	}
}

// erase marks count tokens of the run at c as deleted.
func (t *tree) erase(c cursor, count uint16) {
	l := &t.leaves[c.leaf]
	if l.runs[c.slot].deleted {
		return
	}
	slot := l.cut(c.slot, c.offset)
	l.cut(slot, count)
	l.runs[slot].deleted = true
	l.joinNext(slot)
	l.joinNext(slot - 1)
	t.changed(c.leaf, -int32(count), math.MaxUint64)
}

// cut makes a run begin at a gap, and returns that run's slot.
func (l *leaf) cut(slot int32, offset uint16) int32 {
	if offset == 0 {
		return slot
	}
	if r := l.runs[slot]; offset < r.length {
		l.runs[slot].length = offset
		l.insert(slot+1, run{r.serial + uint32(offset), r.span, r.length - offset, r.deleted})
	}
	return slot + 1
}

func (l *leaf) insert(slot int32, r run) {
	copy(l.runs[slot+1:], l.runs[slot:l.count])
	l.runs[slot] = r
	l.count++
}

func (l *leaf) joinNext(slot int32) {
	if slot >= 0 && slot+1 < l.count && l.runs[slot].joins(l.runs[slot+1]) {
		l.runs[slot].length += l.runs[slot+1].length
		copy(l.runs[slot+1:], l.runs[slot+2:l.count])
		l.count--
	}
}

// changed updates the sums above a leaf, and leaves room in it for the two runs
// that the next change may add.
func (t *tree) changed(at, live int32, l uint64) {
	t.live += live
	for up := t.leaves[at].link; up.parent != none; {
		b := &t.branches[up.parent]
		c := &b.children[up.slot]
		c.live += live
		c.minL = min(c.minL, l)
		up = b.link
	}
	if t.leaves[at].count > leafRuns-2 {
		t.splitLeaf(at)
	}
}

func (t *tree) splitLeaf(at int32) {
	added := int32(len(t.leaves))
	t.leaves = append(t.leaves, leaf{})
	left, right := &t.leaves[at], &t.leaves[added]
	right.count = int32(copy(right.runs[:], left.runs[leafRuns/2:left.count]))
	left.count -= right.count
	left.next, right.next = added, left.next
	if at == t.lastLeaf {
		t.lastLeaf = added
	}
	for _, r := range right.runs[:right.count] {
		t.assign(r, added)
	}
	t.adopt(0, left.link, t.sumLeaf(at), t.sumLeaf(added))
}

// adopt puts the halves of a node that was split in its place. Leaves are level 0.
func (t *tree) adopt(level int, at link, left, right child) {
	if at.parent == none {
		t.root, t.height = int32(len(t.branches)), t.height+1
		t.branches = append(t.branches, branch{parent: none, count: 1})
		at = link{t.root, 0}
	}
	b := &t.branches[at.parent]
	copy(b.children[at.slot+2:], b.children[at.slot+1:b.count])
	b.children[at.slot], b.children[at.slot+1] = left, right
	b.count++
	t.relink(level, at.parent)
	if b.count < branchChildren {
		return
	}
	sibling := branch{count: branchChildren / 2}
	b.count -= sibling.count
	copy(sibling.children[:], b.children[b.count:])
	up, added := b.link, int32(len(t.branches))
	t.branches = append(t.branches, sibling)
	t.relink(level, added)
	t.adopt(level+1, up, t.sumBranch(at.parent), t.sumBranch(added))
}

// relink tells a branch's children, which are of a level, where they are.
func (t *tree) relink(level int, parent int32) {
	b := &t.branches[parent]
	for slot := range b.count {
		if node := b.children[slot].node; level == 0 {
			t.leaves[node].link = link{parent, slot}
		} else {
			t.branches[node].link = link{parent, slot}
		}
	}
}

func (t *tree) sumLeaf(node int32) child {
	sum := child{node: node, minL: math.MaxUint64}
	for _, r := range t.leaves[node].runs[:t.leaves[node].count] {
		sum.live += r.live()
		sum.minL = min(sum.minL, t.id(r.span, r.serial).L)
	}
	return sum
}

func (t *tree) sumBranch(node int32) child {
	sum := child{node: node, minL: math.MaxUint64}
	for _, c := range t.branches[node].children[:t.branches[node].count] {
		sum.live += c.live
		sum.minL = min(sum.minL, c.minL)
	}
	return sum
}

func (t *tree) clone() tree {
	c := *t
	c.index = t.index.clone()
	c.leaves, c.branches, c.leafOf = slices.Clone(t.leaves), slices.Clone(t.branches), slices.Clone(t.leafOf)
	return c
}
