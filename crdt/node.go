package crdt

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A node is the document, a slide or an element. A property's value is its
// register's if that is later than the birth, and else the body's.
//
// An element can outlive its slide. It then shows nowhere (Bento's limbo), but takes
// ops and returns with the slide.
type node struct {
	owner *owner
	nodeState

	// Clones share nodes, so whatever is worked out on demand is stored atomically.
	json  atomic.Pointer[jsonv.Value] // a slide's
	fresh atomic.Pointer[freshText]
}

type nodeState struct {
	birth, tomb stamp
	body        object // as loaded or last inserted, less its lists; absent unless the node lives
	ord         string
	moved       stamp

	regs     registers
	text     *text
	table    *table
	children map[string]*node
	threads  map[string]*comment
}

// ownedBy returns n, or a copy of it, that o may change. A nil n gives a blank node.
func (n *node) ownedBy(o *owner) *node {
	switch {
	case n == nil:
		return &node{owner: o}
	case n.owner == o:
		return n
	}
	owned := &node{owner: o, nodeState: n.nodeState}
	owned.regs, owned.children, owned.threads = n.regs.clone(), maps.Clone(n.children), maps.Clone(n.threads)
	return owned
}

// changed drops a slide's rendered JSON.
func (n *node) changed() {
	if n.json.Load() != nil { // A load is much cheaper than a store.
		n.json.Store(nil)
	}
}

func (n *node) lives() bool { return n != nil && n.body.raw != "" }

// untouched reports whether n shows just its body, apart from its lists.
func (n *node) untouched() bool { return len(n.regs.list) == 0 && n.text == nil && n.table == nil }

// floor is the stamp at or below which no write to n can ever show.
func (n *node) floor() stamp { return later(n.birth, n.tomb) }

// stored returns a property's value as last written whole.
func (n *node) stored(key string) jsonv.Value {
	if r := n.regs.find(key); r != nil && r.at.after(n.birth) {
		return r.value
	}
	return n.body.get(key)
}

func (n *node) set(key string, r register, textKey string) {
	switch old := n.regs.find(key); {
	case old == nil && !r.at.isZero():
		n.regs.put(key, r)
	case old != nil && r.at.after(old.at):
		*old = r
	default:
		return
	}
	if key == textKey || n.table != nil {
		n.dropStale(textKey)
	}
}

func (n *node) move(at stamp, ord string) {
	if at.after(n.moved) || n.ord == "" {
		n.ord, n.moved = ord, at
	}
}

func (n *node) insert(at stamp, body object, textKey string) {
	if at.after(n.birth) || at == n.birth && !n.lives() {
		n.birth, n.body = at, body
		n.forget(textKey)
	}
}

func (n *node) bury(at stamp, textKey string) {
	if at.after(n.tomb) {
		n.tomb = at
		n.forget(textKey)
	}
}

// forget drops what the birth or tomb has hidden for good.
func (n *node) forget(textKey string) {
	if n.birth.buriedBy(n.tomb) {
		n.body = object{}
	}
	n.dropStale(textKey)
}

// dropStale discards a text or table whose seed a later write has replaced.
func (n *node) dropStale(textKey string) {
	if n.text != nil && n.staleText(n.text.seed, textKey) {
		n.text = nil
	}
	if n.table != nil && n.table.seed.l < n.tableEpoch() {
		n.table = nil
	}
}

// order returns the places of the living children, sorted.
func (n *node) order() []position {
	order := make([]position, 0, len(n.children))
	for id, child := range n.children {
		if child.lives() {
			order = append(order, position{child.ord, id})
		}
	}
	slices.SortFunc(order, position.compare)
	return order
}

func (n *node) walk(p path, visit func(path, *node)) {
	visit(p, n)
	for _, id := range sortedKeys(n.children) {
		n.children[id].walk(p.child(id), visit)
	}
}
