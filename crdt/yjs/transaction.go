package yjs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

// A transaction records the changes since begin. Its slices are reused.
type transaction struct {
	open, local bool
	origin      any
	journal     []step
	marks       []mark // one for each client that has added elements
	deleted     []span
	strays      []stray
	ready       []task
	steps       int    // that it may still take
	before      Size   // of the document at begin
	progress    uint64 // likewise
}

// A step is one change to the document, with what it takes to undo it.
type step struct {
	action       action
	ref          ref
	units, bytes uint32
}

type action uint8

const (
	didAdd    action = iota
	didGrow          // by units and bytes
	didSplit         // ref is the second part; bytes is the surrogate pair that broke, if any
	didDelete        // or collected with its parent
	didOpen          // ref is the number of a list that a key, a nested type or a root brought
	didRevive        // undo has made a copy of it
	didPin           // or unpin; happens only once nothing can fail
)

// A mark is where a client stood at the start of the transaction.
type mark struct {
	id
	bytes, values int
}

// Transact makes the edits of fn one change, with one update and one round of
// events, which carry origin. If fn returns an error, its edits are undone.
// Inside another transaction, fn simply becomes a part of that one.
func (d *Doc) Transact(origin any, fn func() error) error {
	if d.tx.open {
		return fn()
	}
	d.begin(origin, true)
	return d.finish(d.guarded(fn))
}

// guarded runs a caller's function in the open transaction. Should that panic, it
// rolls back: later edits would otherwise join the transaction and never be sent.
func (d *Doc) guarded(fn func() error) error {
	returned := false
	defer func() {
		if !returned {
			d.rollBack()
		}
	}()
	err := fn()
	returned = true
	return err
}

func (d *Doc) begin(origin any, local bool) {
	tx := &d.tx
	tx.open, tx.local, tx.origin = true, local, origin
	tx.steps, tx.before, tx.progress = maxSteps, d.Size(), d.progress
}

// finish commits, or rolls back if there is an error or the document has grown too large.
func (d *Doc) finish(err error) error {
	if err == nil {
		err = d.checkGrowth()
	}
	if err != nil {
		d.rollBack()
		return err
	}
	d.commit()
	return nil
}

// checkGrowth lets a full document shrink, but not grow.
func (d *Doc) checkGrowth() error {
	if n := d.items.used(); n > MaxItems && n > d.tx.before.Runs {
		return fmt.Errorf("%w: more than %d runs", ErrLimit, MaxItems)
	}
	if d.size > MaxContentBytes && d.size > d.tx.before.Bytes {
		return errTooMuchContent
	}
	return nil
}

var errTooMuchContent = fmt.Errorf("%w: more than %d bytes of content", ErrLimit, MaxContentBytes)

// number returns a client's position in d.clients, or 0 if it has created nothing.
func (d *Doc) number(client ClientID) uint32 {
	if d.recent == 0 || d.clients[d.recent].id != client {
		d.recent = d.numbers[client]
	}
	return d.recent
}

// enrol is number for a client that is about to create elements. A new one gets room for size bytes.
func (d *Doc) enrol(who ClientID, size int) uint32 {
	n := d.number(who)
	if n == 0 {
		n = uint32(len(d.clients))
		d.clients, d.numbers[who] = append(d.clients, client{id: who, wire: newWireID(who), bytes: make([]byte, 0, size)}), n
	}
	return n
}

// touch notes where a client stands before it adds elements.
func (d *Doc) touch(n uint32) *client {
	c := &d.clients[n]
	if c.mark == 0 {
		d.tx.marks = append(d.tx.marks, mark{id{n, c.clock}, len(c.bytes), len(c.values)})
		c.mark = len(d.tx.marks)
	}
	return c
}

// added returns what a client has added since its mark.
func (d *Doc) added(m mark) span { return span{m.id, d.clients[m.client].clock - m.clock} }

// older returns the part of s that existed before the transaction.
func (d *Doc) older(s span) span {
	if n := d.clients[s.client].mark; n != 0 {
		s.length = max(min(s.end(), d.tx.marks[n-1].clock), s.clock) - s.clock
	}
	return s
}

func (d *Doc) rollBack() {
	d.finger.list, d.recent, d.size, d.progress = nil, 0, d.tx.before.Bytes, d.tx.progress
	for _, s := range slices.Backward(d.tx.journal) {
		d.revert(s)
	}
	for _, m := range slices.Backward(d.tx.marks) {
		c := &d.clients[m.client]
		c.clock, c.bytes, c.values, c.mark = m.clock, c.bytes[:m.bytes], c.values[:m.values], 0
		if c.clock == 0 {
			delete(d.numbers, c.id)
			d.clients = slices.Delete(d.clients, int(m.client), int(m.client)+1)
		}
	}
	d.tx.close()
}

func (d *Doc) revert(s step) {
	if s.action == didOpen {
		d.closeList(d.lists.at[s.ref])
		return
	}
	it := &d.items.at[s.ref]
	l := d.listOf(it)
	switch s.action {
	case didAdd:
		if l != nil {
			d.widen(l, it.block, -it.width())
			d.unlink(l, s.ref)
		}
		d.discard(s.ref)
	case didGrow:
		it.length, it.size = it.length-s.units, it.size-s.bytes
		d.widen(l, it.block, -s.units)
	case didSplit:
		if s.bytes != 0 {
			binary.LittleEndian.PutUint32(d.clients[it.client].bytes[int(it.off)-len(half):], s.bytes)
		}
		d.join(it.left, s.ref)
	case didDelete:
		it.flags &^= flagDeleted | flagJustDeleted
		d.widen(l, it.block, it.width())
	case didRevive:
		it.flags &^= flagRevived
		delete(d.revived, s.ref)
	default:
	}
}

// commit tidies the document and then tells the observers. Afterwards no two
// items can be joined, so equal documents are made of equal items.
func (d *Doc) commit() {
	tx := &d.tx
	changed := len(tx.marks) > 0 || len(tx.deleted) > 0
	var events []*Event
	if changed {
		for _, u := range d.hooks.undoers {
			u.capture()
		}
		if d.hooks.observers > 0 {
			events = d.events()
		}
	}
	// Collecting a type adds its children to the journal.
	for i := 0; i < len(tx.journal); i++ {
		if s := tx.journal[i]; s.action != didOpen && d.items.at[s.ref].deleted() {
			d.collect(s.ref)
		}
	}
	for _, s := range tx.journal {
		if s.action != didOpen && s.action != didGrow {
			d.coalesce(s)
		}
	}
	for _, s := range tx.deleted {
		d.compact(&d.clients[s.client])
	}
	var update []byte
	if changed && len(d.hooks.updates) > 0 {
		update = d.encodeTransaction()
	}
	for _, m := range tx.marks {
		d.clients[m.client].mark = 0
	}
	origin := tx.origin
	tx.close()
	if update != nil || events != nil {
		d.hooks.deliver(notice{update, origin, events})
	}
}

func (tx *transaction) close() {
	tx.open, tx.origin, tx.strays = false, nil, nil
	tx.journal, tx.marks, tx.deleted = recycle(tx.journal), recycle(tx.marks), recycle(tx.deleted)
}

// recycle empties a scratch slice, and lets go of one that a rare large change has grown.
func recycle[T any](s []T) []T {
	if cap(s) > 256 {
		return nil
	}
	return s[:0]
}

// collect drops the content of a deleted item, unless something still needs it.
func (d *Doc) collect(r ref) {
	it := &d.items.at[r]
	it.flags &^= flagJustDeleted
	if it.content <= contentDeleted || it.pins > 0 || d.keepDeleted {
		return
	}
	if it.content == contentType && it.flags&flagRevived != 0 {
		return // older undo steps find the copies of its children through it
	}
	d.dropContent(it)
	if it.content = contentDeleted; !d.listOf(it).keyed {
		it.flags &^= flagUncounted
	}
}

func (d *Doc) dropContent(it *item) {
	c := &d.clients[it.client]
	data := c.payload(it)
	c.garbage += len(data)
	d.size -= len(data)
	switch {
	case it.content == contentString && it.size != it.length:
		d.size -= bytes.Count(data, []byte{halfLead}) * (len(replacement) - len(half))
	case it.content == contentType:
		s := d.nested(it)
		d.size -= len(s.header)
		for _, l := range s.keys {
			d.dissolve(l)
		}
		d.dissolve(&s.seq)
	}
	it.off, it.size = 0, 0
}

// dissolve turns the items of a deleted type's list into bare clock ranges.
func (d *Doc) dissolve(l *list) {
	for l.head != 0 {
		r := l.head
		it := &d.items.at[r]
		d.size -= namesSize(l, it)
		d.dropContent(it)
		d.unlink(l, r)
		delete(d.revived, r)
		*it = item{span: it.span, content: contentGC, flags: flagDeleted}
		d.tx.journal = append(d.tx.journal, step{action: didDelete, ref: r})
	}
	d.closeList(l)
}

// coalesce joins a changed item with the neighbours that it now continues.
func (d *Doc) coalesce(s step) {
	r := s.ref
	it := &d.items.at[r]
	switch {
	case it.length == 0: // joined already
	case it.content == contentGC:
		for it.end() < d.clients[it.client].clock {
			next := d.find(it.plus(it.length))
			if d.items.at[next].content != contentGC {
				break
			}
			d.join(r, next)
		}
		if it.clock > 0 {
			if prev := d.find(id{it.client, it.clock - 1}); d.items.at[prev].content == contentGC {
				d.join(prev, r)
			}
		}
	default:
		// What continues a new item is new too, and has a step of its own.
		for s.action != didAdd && d.items.at[it.right].continues(it) {
			d.join(r, it.right)
		}
		if it.origin.plus(1) == it.id && it.continues(&d.items.at[it.left]) {
			d.join(it.left, r)
		}
	}
}
