package crdt

import (
	"slices"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// JSON returns the document, compact, without "collab" and "modified". Keys keep
// the order in which they were loaded or inserted, and added ones follow sorted, so
// replicas that took the same ops in any order return the same bytes.
func (d *Doc) JSON() []byte { return d.appendNode(nil, path{}, d.root) }

// slideJSON renders a living slide, at most once between two changes. It works in scratch.
func (d *Doc) slideJSON(p path, slide *node, scratch *[]byte) jsonv.Value {
	if cached := slide.json.Load(); cached != nil {
		return *cached
	}
	*scratch = d.appendNode((*scratch)[:0], p, slide)
	rendered := jsonv.Value(*scratch)
	slide.json.Store(&rendered)
	return rendered
}

// nodeJSON renders the living slide or element at p.
func (d *Doc) nodeJSON(p path, n *node) jsonv.Value {
	switch {
	case p.isSlide():
		return d.slideJSON(p, n, new([]byte))
	case n.untouched():
		return n.body.raw
	}
	return jsonv.Value(d.appendNode(nil, p, n))
}

func (d *Doc) appendNode(out []byte, p path, n *node) []byte {
	listKey, hasList := d.listKey(p)
	out = append(out, '{')
	start := len(out)
	member := func(key string, loaded jsonv.Value) {
		isList := hasList && key == listKey
		value := emptyList
		if !isList {
			value = d.shown(p, n, key, loaded)
		}
		if value == "" {
			return
		}
		if len(out) > start {
			out = append(out, ',')
		}
		out = append(jsonv.AppendQuote(out, key), ':')
		if isList {
			out = d.appendList(out, p, n)
		} else {
			out = append(out, value...)
		}
	}
	for key, loaded := range n.body.raw.Members() {
		member(key, loaded)
	}
	for _, key := range d.addedKeys(p, n) {
		member(key, "")
	}
	return append(out, '}')
}

func (d *Doc) appendList(out []byte, p path, n *node) []byte {
	const slack = 32 // for a comma, and what an element has gained
	order := n.order()
	children := make([]*node, len(order))
	size, scratch := 0, []byte(nil)
	for i, place := range order {
		if children[i] = n.children[place.id]; p.isRoot() {
			size += len(d.slideJSON(p.child(place.id), children[i], &scratch))
		}
		size += len(children[i].body.raw) + slack
	}
	out = append(slices.Grow(out, size), '[')
	for i, child := range children {
		if i > 0 {
			out = append(out, ',')
		}
		if at := p.child(order[i].id); p.isRoot() || child.untouched() {
			out = append(out, d.nodeJSON(at, child)...)
		} else {
			out = d.appendNode(out, at, child)
		}
	}
	return append(out, ']')
}

// addedKeys returns, sorted, the keys that n may show and its body lacks.
func (d *Doc) addedKeys(p path, n *node) (keys []string) {
	add := func(key string) {
		if n.body.get(key) == "" {
			keys = append(keys, key)
		}
	}
	for i := range n.regs.list {
		key := n.regs.list[i].key
		if p.isRoot() {
			if name, _, ok := d.shape.splitEntry(key); ok {
				key = name
			}
		}
		add(key)
	}
	if len(n.threads) > 0 {
		add(commentsKey)
	}
	if listKey, ok := d.listKey(p); ok && n.body.get(listKey) == "" && len(n.order()) > 0 {
		add(listKey)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// shown returns the value that a property has in the JSON, given the body's.
func (d *Doc) shown(p path, n *node, key string, loaded jsonv.Value) jsonv.Value {
	if p.isRoot() {
		if _, _, ok := d.shape.splitEntry(key); ok {
			return loaded // Its register is the map entry's.
		}
	}
	value := loaded
	if r := n.regs.find(key); r != nil && r.at.after(n.birth) {
		value = r.value
	}
	switch {
	case p.isRoot() && slices.Contains(d.shape.Maps, key):
		return d.mapJSON(key, value)
	case d.ordered && p.isSlide() && key == commentsKey:
		if list := commentsJSON(n.threads); list != emptyList || loaded == emptyList {
			return list
		}
		return ""
	case value == "":
		return ""
	case n.text != nil && key == d.shape.Text:
		return jsonv.Quote(n.text.tokens.String())
	case n.table != nil && isTableKey(key):
		return n.table.grid().json(key)
	}
	return value
}

// mapJSON lays the registers of a map's entries over its last whole value.
func (d *Doc) mapJSON(name string, whole jsonv.Value) jsonv.Value {
	written := map[string]jsonv.Value{}
	for _, r := range d.root.regs.list {
		if in, entry, ok := d.shape.splitEntry(r.key); ok && in == name && r.at.after(d.root.regs.get(name).at) {
			written[entry] = r.value
		}
	}
	if len(written) == 0 {
		return whole
	}
	var entries jsonv.Object
	for key, value := range whole.Members() {
		if newer, ok := written[key]; ok {
			value = newer
			delete(written, key)
		}
		entries.Add(key, value)
	}
	for _, key := range sortedKeys(written) {
		entries.Add(key, written[key])
	}
	return entries.Value()
}
