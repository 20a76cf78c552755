package yjs

import (
	"fmt"
	"slices"
	"sort"

	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
)

// Apply decodes an update and applies it, as ApplyUpdate does. It keeps no reference to data.
func (d *Doc) Apply(data []byte, origin any) error {
	u := d.decoded
	d.decoded = Update{} // an observer may call Apply again
	err := u.decode(data, maxParts)
	if err == nil {
		err = d.ApplyUpdate(&u, origin)
	}
	d.decoded = Update{records: recycle(u.records), sections: recycle(u.sections), deletes: recycle(u.deletes)}
	return err
}

// ApplyUpdate applies an update. Updates may repeat and come in any order: what
// depends on a missing one is held until that arrives. After an error other
// than ErrHeldDropped the document is unchanged.
func (d *Doc) ApplyUpdate(u *Update, origin any) error {
	if d.tx.open {
		return ErrInTransaction
	}
	d.begin(origin, false)
	var blocked waitlist
	err := d.integrate(u, &blocked)
	if err == nil && (!blocked.empty() || !d.held.empty()) {
		if err = d.checkGrowth(); err == nil {
			err = d.hold(&blocked)
		}
		if err == nil {
			err = d.release()
			d.commit()
			return err
		}
	}
	return d.finish(err)
}

// Holding reports whether changes are waiting for a missing update. They are in
// no state vector and no encoding, so the next sync with a peer fetches them again.
func (d *Doc) Holding() bool { return !d.held.empty() }

// integrate applies all of u that the document is ready for, and leaves the rest in blocked.
func (d *Doc) integrate(u *Update, blocked *waitlist) error {
	if err := d.integrateStructs(u, blocked, false); err != nil {
		return err
	}
	for _, r := range u.deletes {
		if err := d.deleteRange(r, blocked); err != nil {
			return err
		}
	}
	return nil
}

func (d *Doc) integrateStructs(u *Update, blocked *waitlist, unplaced bool) (err error) {
	tx := &d.tx
	if n := len(u.records); n > pageSize {
		d.reserve(u)
	}
	for _, s := range u.sections {
		err = d.advance(task{data: u.data, records: u.records[s.from:s.to], Client: s.client, size: s.size, unplaced: unplaced}, blocked)
		for err == nil && len(tx.ready) > 0 {
			err = d.advance(tx.nextReady(), blocked)
		}
		if err != nil {
			tx.ready = nil
			return err
		}
	}
	return nil
}

// reserve makes room for the new structs of a large update in one go.
func (d *Doc) reserve(u *Update) {
	n := 0
	for _, s := range u.sections {
		known := d.clients[d.number(s.client)].clock
		n += s.to - s.from - sort.Search(s.to-s.from, func(i int) bool { return u.records[s.from+i].clock >= known })
	}
	d.items.at = slices.Grow(d.items.at, max(n-len(d.items.free), 0))
	d.tx.journal = slices.Grow(d.tx.journal, n+1)
}

// advance works through a task until it ends or must wait, and wakes what waited for it.
func (d *Doc) advance(t task, w *waitlist) (err error) {
	if t.records == nil {
		return d.deleteRange(t.Range, w)
	}
	for ; len(t.records) > 0 && err == nil; t.records = t.records[1:] {
		var missing ID
		var waits bool
		if missing, waits, err = d.integrateRecord(&t); waits {
			w.park(missing, t)
			break
		}
	}
	if !w.empty() {
		d.tx.ready = w.wake(t.Client, d.clients[d.number(t.Client)].clock, d.tx.ready)
	}
	return err
}

// known translates an ID, if the document has that element.
func (d *Doc) known(a ID) (id, bool) {
	n := d.number(a.Client)
	return id{n, a.Clock}, a.Clock < d.clients[n].clock
}

// integrateRecord adds the new part of a task's first struct, or names an element that must come first.
func (d *Doc) integrateRecord(t *task) (missing ID, waits bool, err error) {
	rec := &t.records[0]
	data := t.data[rec.off:rec.end]
	switch next := d.clients[d.number(t.Client)].clock; {
	case rec.clock > next:
		return ID{t.Client, rec.clock - 1}, true, nil
	case rec.clock+rec.length <= next:
		return ID{}, false, nil
	case rec.clock < next:
		var rest record
		rest, data = rec.trimmed(t.data, t.Client, next-rec.clock)
		rec = &rest
	}
	it := item{span: span{id{clock: rec.clock}, rec.length}, content: rec.content()}
	var ok bool
	if rec.info&infoOrigin != 0 {
		missing = ID{rec.originClient, rec.originClock}
		if it.origin, ok = d.known(missing); !ok {
			return missing, true, nil
		}
	}
	if rec.info&infoRight != 0 {
		missing = ID{rec.rightClient, rec.rightClock}
		if it.rightOrigin, ok = d.known(missing); !ok {
			return missing, true, nil
		}
	}
	var at place
	if rec.info&(infoOrigin|infoRight) != 0 {
		at, err = d.placeByOrigins(&it, !t.unplaced)
	} else if it.content != contentGC {
		r := lib0.NewReader(t.data[rec.parent:])
		p := readParent(&r, rec.info)
		if _, ok := d.known(p.id); !ok && !p.isRoot {
			return p.id, true, nil
		}
		at.list = d.listNamedBy(&p)
	}
	if err == nil {
		err = d.settle(t, at, &it, data)
	}
	return ID{}, false, err
}

// settle adds a struct whose dependencies are all present.
func (d *Doc) settle(t *task, at place, it *item, data []byte) error {
	if at.list == nil || at.stray {
		it.client = d.enrol(t.Client, t.size)
		if at.stray {
			d.tx.strays = append(d.tx.strays, stray{it.span, at.list})
		}
		d.create(nil, 0, &item{span: it.span, content: contentGC}, nil)
		return nil
	}
	if it.content == contentType && at.list.owner.depth == MaxDepth {
		return errTooDeep
	}
	if t.unplaced {
		it.client = d.enrol(t.Client, t.size)
		d.create(at.list, 0, it, data)
		return nil
	}
	if d.after(at.list, at.left) != at.right {
		if at.left = d.order(at, it, t.Client); d.tx.steps < 0 {
			return errTooMuchWork
		}
	}
	it.client = d.enrol(t.Client, t.size)
	d.insert(at.list, at.left, it, data)
	return nil
}

var (
	errTooDeep     = fmt.Errorf("%w: types nested more than %d deep", ErrLimit, MaxDepth)
	errTooMuchWork = fmt.Errorf("%w: the update takes too many steps to apply", ErrLimit)
)

// deleteRange deletes the known part of a range, and leaves the rest waiting.
func (d *Doc) deleteRange(r Range, w *waitlist) error {
	n := d.number(r.Client)
	next, end := d.clients[n].clock, r.Clock+r.Len
	if end > next {
		from := max(r.Clock, next)
		w.park(ID{r.Client, from}, task{Range: Range{r.Client, from, end - from}})
		if end = next; r.Clock >= end {
			return nil
		}
	}
	for at, part := range d.overlapping(span{id{n, r.Clock}, end - r.Clock}) {
		if d.tx.steps--; !d.items.at[at].deleted() {
			d.remove(d.isolate(at, part))
		}
	}
	if d.tx.steps < 0 {
		return errTooMuchWork
	}
	return nil
}
