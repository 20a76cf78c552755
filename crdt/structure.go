package crdt

import (
	"slices"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// set applies a set op.
func (s *step) set() error {
	op := s.op
	p, err := s.locate()
	if err != nil {
		return err
	}
	target := p.target(op.k)
	if !s.settable(p, op.k) {
		s.target = p.target("")
		return malformed("that property cannot be set")
	}
	if p.isRoot() && op.v != "" && s.isNewAsset(op.k) {
		target.Kind = TargetNewAsset
	}
	if err := s.admit(target, p); err != nil {
		return err
	}
	if err := checkDepth(op.v, s.depthAt(p, op.k)); err != nil {
		return malformed(err.Error())
	}
	if p.isRoot() && slices.Contains(s.shape.Maps, op.k) && !validMap(op.v) {
		return malformed("a map must be an object")
	}
	if n, r := s.editAdmitted(p), (register{op.stamp(), op.v}); s.ordered {
		n.setOrdered(op.k, r, s.shape.Text)
	} else {
		n.set(op.k, r, s.shape.Text)
	}
	if op.k == s.shape.Text {
		s.backlog.wake(need{node: p})
	}
	return nil
}

// depthAt returns how deep the value of a set may nest.
func (d *Doc) depthAt(p path, key string) int {
	if p.isRoot() {
		if _, _, isEntry := d.shape.splitEntry(key); isEntry {
			return maxDepth - 1
		}
	}
	return maxDepth
}

func (d *Doc) isNewAsset(key string) bool {
	name, entry, ok := d.shape.splitEntry(key)
	return ok && (name == assetsKey || name == blobsKey) && d.entry(assetsKey, entry) == "" && d.entry(blobsKey, entry) == ""
}

// entry returns an entry of one of the shape's maps. A set of the whole map, which
// only Bento's semantics allow, replaces the entries written before it.
func (d *Doc) entry(name, key string) jsonv.Value {
	whole := d.root.regs.get(name)
	if r := d.root.regs.get(name + "." + key); r.at.after(whole.at) {
		return r.value
	}
	if !whole.at.isZero() {
		return whole.value.Get(key)
	}
	return d.entries[name].get(key)
}

// restructure applies an ins, del or ord op.
func (s *step) restructure() error {
	op := s.op
	p, err := s.locate()
	if err != nil {
		return err
	}
	target := p.target("")
	if p.isSlide() {
		target.Kind = TargetSlideList
	}
	if op.extra.kind != p.kind() {
		return malformed("its kind does not match its id")
	}
	if op.has&hasOrd != 0 && !s.validOrder(op.extra.ord) {
		return malformed("bad order key")
	}
	needed := p
	if op.typ == opIns {
		needed = p.parent()
	}
	if err := s.admit(target, needed); err != nil {
		return err
	}
	switch op.typ {
	case opIns:
		return s.insert(p)
	case opDel:
		return s.delete(p)
	default:
		s.edit(p).move(op.stamp(), op.extra.ord)
		return nil
	}
}

func (p path) kind() string {
	if p.isSlide() {
		return kindSlide
	}
	return kindElement
}

func (s *step) insert(p path) error {
	op := s.op
	content, err := s.parsePayload(p, op.v)
	if err != nil {
		return malformed(err.Error())
	}
	if content.id, _ = content.body.get(idKey).Unquote(); p.parent().child(content.id) != p {
		return malformed("its node has another id")
	}
	s.place(s.edit(p), &content, op.extra.ord, op.stamp())
	if len(content.threads) > 0 {
		s.placeThreads(&content, op.stamp(), s.by, s.commented(p.slide))
	}
	s.backlog.wake(need{node: p})
	for i := range content.children {
		s.backlog.wake(need{node: p.child(content.children[i].id)})
	}
	return nil
}

func (s *step) delete(p path) error {
	op := s.op
	if op.has&hasCas != 0 && !p.isSlide() {
		return malformed("an element has no children to delete")
	}
	doomed := []path{p}
	for _, key := range op.extra.cas {
		child, err := s.parseKey(key)
		if err != nil || child.parent() != p {
			return malformed("it deletes something outside its slide")
		}
		// An element whose insertion was dropped is no reason to keep the slide.
		if !s.ordered || s.find(child) != nil {
			doomed = append(doomed, child)
		}
	}
	for _, p := range doomed {
		s.edit(p).bury(op.stamp(), s.shape.Text)
	}
	s.buryThreads(s.edit(p))
	return nil
}
