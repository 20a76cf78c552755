package crdt

import (
	"slices"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A guest starts from a checkpoint, so it leaves out every value that can never show
// again. No rule of an ordered document may read what is redacted here.

// redacted takes the place of such a value, so that its key keeps its place.
const redacted = jsonv.Null

// masks reports whether n's text or table shows in place of a property's stored value.
func (d *Doc) masks(n *node, key string) bool {
	return n.text != nil && key == d.shape.Text || n.table != nil && isTableKey(key)
}

func (d *Doc) redactedBody(p path, n *node) jsonv.Value {
	if !n.lives() || n.untouched() {
		return n.body.raw
	}
	var body jsonv.Object
	body.Grow(len(n.body.raw))
	for key, value := range n.body.raw.Members() {
		switch _, _, likeEntry := d.shape.splitEntry(key); {
		case p.isRoot() && likeEntry: // Its register is the map entry's.
		case p.isRoot() && slices.Contains(d.shape.Maps, key) && value.IsObject():
			value = d.redactedMap(key, value)
		case n.regs.get(key).at.after(n.birth) || d.masks(n, key):
			value = redacted
		}
		body.Add(key, value)
	}
	return body.Value()
}

func (d *Doc) redactedMap(name string, loaded jsonv.Value) jsonv.Value {
	var entries jsonv.Object
	for key, value := range loaded.Members() {
		if !d.root.regs.get(name + "." + key).at.isZero() {
			value = redacted
		}
		entries.Add(key, value)
	}
	return entries.Value()
}

func (d *Doc) redactedRegisters(n *node) []property {
	all := n.regs.sorted()
	kept := all[:0]
	for _, r := range all {
		switch gone := !r.at.after(n.floor()); {
		case gone && r.key != d.shape.Text: // The text's stamp decides which seeds are known.
			continue
		case gone:
			r.value = ""
		case r.value != "" && d.masks(n, r.key):
			r.value = redacted
		}
		kept = append(kept, r)
	}
	return kept
}

// setOrdered is set in an ordered document, where the end of a text or table must not
// uncover the value that it began from.
func (n *node) setOrdered(key string, r register, textKey string) {
	if !r.at.after(n.birth) {
		return
	}
	t := n.table
	if n.set(key, r, textKey); t == n.table {
		return
	}
	other := rowsKey
	if key == rowsKey {
		other = columnsKey
	}
	switch old := n.regs.get(other); {
	case n.stored(other) == "":
	case old.at.after(n.birth):
		n.regs.put(other, register{old.at, t.grid().json(other)})
	default:
		n.body = newObject(n.body.raw.With(other, t.grid().json(other)))
	}
}
