package crdt

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// A checkpoint is made of varints and sized strings. A list begins with its length
// and is sorted by its first field.
//
//	checkpoint = magic, version, clock, [actor, s], node
//	node       = body, birth, tomb, order key, moved, [key, register], text, table,
//	             [id, comment], [id, node]
//	stamp      = 0, or l and the index of its actor
//	register   = stamp, value
//	text       = the binary form of package rga, or ""
//	table      = "", or seed hash, seed l, [row, column, is order key, register]
//	comment    = added, rank, [stamp, digest, who, name], content, tomb,
//	             resolved register, [id, comment]
const (
	checkpointMagic   = "lanyard deck\n"
	checkpointVersion = 1
)

// Checkpoint returns the whole state of an ordered document, for [Restore]. The same
// log gives the same bytes. It returns nil for other documents; see [Doc.State].
//
// It holds nothing that was deleted or overwritten, except a write whose place was
// deleted by someone who had not seen it: a concurrent undo can still show that.
func (d *Doc) Checkpoint() []byte {
	if !d.ordered {
		return nil
	}
	e := encoder{Doc: d, out: []byte(checkpointMagic), actors: make(map[string]int, len(d.vv))}
	e.number(checkpointVersion)
	e.number(d.clock)
	encodeMap(&e, d.vv, func(actor string, s uint64) {
		e.actors[actor] = len(e.actors)
		e.number(s)
	})
	e.node(path{}, d.root)
	return e.out
}

type encoder struct {
	*Doc
	out, scratch []byte
	actors       map[string]int
}

func (e *encoder) number(n uint64) { e.out = binary.AppendUvarint(e.out, n) }

func (e *encoder) count(n int) { e.number(uint64(n)) }

func (e *encoder) string(s string) {
	e.count(len(s))
	if len(s) > cap(e.out)-len(e.out) {
		e.out = slices.Grow(e.out, len(e.out)+len(s)) // Left to itself, a large slice grows by only a quarter.
	}
	e.out = append(e.out, s...)
}

func (e *encoder) stamp(s stamp) {
	if e.number(s.l); s.l != 0 {
		e.count(e.actors[s.a])
	}
}

func (e *encoder) register(r register) {
	e.stamp(r.at)
	e.string(string(r.value))
}

func encodeMap[V any](e *encoder, m map[string]V, encode func(string, V)) {
	if e.count(len(m)); len(m) == 0 {
		return
	}
	for _, key := range sortedKeys(m) {
		e.string(key)
		encode(key, m[key])
	}
}

func (e *encoder) node(p path, n *node) {
	e.string(string(e.redactedBody(p, n)))
	e.stamp(n.birth)
	e.stamp(n.tomb)
	e.string(n.ord)
	e.stamp(n.moved)
	written := e.redactedRegisters(n)
	e.count(len(written))
	for _, p := range written {
		e.string(p.key)
		e.register(p.register)
	}
	e.text(n.text)
	e.table(n.table)
	encodeMap(e, n.threads, e.comment)
	encodeMap(e, n.children, func(id string, child *node) { e.node(p.child(id), child) })
}

func (e *encoder) text(t *text) {
	switch {
	case t == nil:
		e.string("")
	case t.saved != "":
		e.string(t.saved)
	default:
		e.scratch, _ = t.tokens.AppendBinary(e.scratch[:0]) // It never fails.
		e.count(len(e.scratch))
		e.out = append(e.out, e.scratch...)
	}
}

func (e *encoder) table(t *table) {
	if t == nil {
		e.string("")
		return
	}
	e.string(t.seed.a)
	e.number(t.seed.l)
	slots := slices.DeleteFunc(t.allSlots(), t.hides)
	slices.SortFunc(slots, slot.compare)
	e.count(len(slots))
	for _, at := range slots {
		e.string(at.row)
		e.string(at.column)
		e.count(bit(at.ord))
		e.register(t.get(at))
	}
}

func (s slot) compare(t slot) int {
	return cmp.Or(strings.Compare(s.row, t.row), strings.Compare(s.column, t.column), bit(s.ord)-bit(t.ord))
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func (e *encoder) comment(_ string, c *comment) {
	e.stamp(c.added)
	e.count(c.rank)
	e.count(len(c.versions))
	for _, v := range c.versions {
		e.stamp(v.at)
		e.string(string(v.digest[:]))
		e.string(v.who)
		e.string(v.name)
	}
	e.string(string(c.content))
	e.stamp(c.tomb)
	e.register(c.resolved)
	encodeMap(e, c.replies, e.comment)
}
