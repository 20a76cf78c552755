package yjs

import (
	"bytes"
	"maps"
	"slices"
)

// A Report says what an update does to a document. It covers only what is new:
// structs that the document has and deletions that it knows are left out. Its
// slices are sorted, and equal documents give equal reports.
type Report struct {
	// Complete is false if the update depends on something that neither it nor
	// the document has. The other fields are then empty.
	Complete bool
	// Added is the new clocks of each client, deleted and collected structs included.
	Added []Range
	// Roots names the roots of all Inserts and Deletes.
	Roots []string
	// Inserts places the new structs. Those whose parent has been collected
	// are in no root, and appear in Added alone.
	Inserts []Insert
	// Deletes lists the existing elements that the update deletes, whether by
	// naming them, by setting their map key or by deleting a type around them.
	Deletes []Delete
	// Growth is what the update adds, before anything that it deletes is freed.
	Growth Size
}

// Empty reports whether the document already has all of the update.
func (r *Report) Empty() bool { return r.Complete && len(r.Added) == 0 && len(r.Deletes) == 0 }

// An Insert is a range of new elements and the place where they land.
type Insert struct {
	Range
	Root string
	// Parent says what holds the elements directly. Unless that is the root,
	// Owner is the client that created it.
	Parent Parent
	Owner  ClientID
	// Keyed is true if the elements set Key, a map key or an XML attribute.
	Keyed bool
	Key   string
}

// Parent is the kind of type that an Insert lands in.
type Parent uint8

// An insert lands in a root, in a nested type that the document has, or in one
// that the same update creates, which then has an Insert of its own.
const (
	InRoot Parent = iota
	InExisting
	InNew
)

// A Delete is a range of existing elements. Range.Client created them.
type Delete struct {
	Range
	Root string
	// Mark is true for a formatting mark that is deleted by name, not with its type.
	Mark bool
	// Cleanup is true for formatting marks whose removal changes the formatting
	// of nothing visible. Editors delete such marks by themselves, even when they only read.
	Cleanup bool
}

// Inspect reports what applying an update would do, and changes nothing. It fails
// as Apply would, with ErrHolding if held changes could join in, and with ErrLimit
// if the work is out of proportion to the update's size.
func (d *Doc) Inspect(u *Update) (*Report, error) {
	report, err := d.try(u, nil)
	if err == nil {
		d.rollBack()
	}
	return report, err
}

// ApplyIf inspects an update and applies it if allow returns nil, in one pass.
// An incomplete update is refused with ErrIncomplete. After any error the
// document is unchanged. allow must not use the document.
//
// Pass on to editors what OnUpdate reports, not the update's own bytes: Yjs also
// acts on structs that it already has, which a Report leaves out.
func (d *Doc) ApplyIf(u *Update, origin any, allow func(*Report) error) error {
	report, err := d.try(u, origin)
	if err != nil {
		return err
	}
	if !report.Complete {
		return d.finish(ErrIncomplete)
	}
	return d.finish(d.guarded(func() error { return allow(report) }))
}

// try applies an update and, unless it fails, leaves the transaction open.
func (d *Doc) try(u *Update, origin any) (*Report, error) {
	switch {
	case d.tx.open:
		return nil, ErrInTransaction
	case d.Holding():
		return nil, ErrHolding
	}
	d.begin(origin, false)
	d.tx.steps = min(maxSteps, spareSteps+spareWalks*d.items.used()+stepsPerByte*min(len(u.data), maxSteps/stepsPerByte))
	var blocked waitlist
	err := d.integrate(u, &blocked)
	if err == nil {
		err = d.checkGrowth()
	}
	if err != nil {
		return nil, d.finish(err)
	}
	if !blocked.empty() {
		return &Report{}, nil
	}
	return d.report(), nil
}

func (d *Doc) report() *Report {
	now, before := d.Size(), d.tx.before
	report := &Report{
		Complete: true,
		Growth:   Size{now.Bytes - before.Bytes, now.Runs - before.Runs, now.Lists - before.Lists, now.Clients - before.Clients},
	}
	roots := map[*Shared]bool{}
	insert := func(s span, l *list) {
		in := Insert{Range: d.rangeOf(s), Root: l.owner.root.name, Keyed: l.keyed, Key: l.key}
		if l.owner.kind != KindRoot {
			holder := d.items.at[l.owner.item].span
			if in.Parent, in.Owner = InExisting, d.clients[holder.client].id; d.older(holder).length == 0 {
				in.Parent = InNew
			}
		}
		if report.Inserts == nil {
			report.Inserts = make([]Insert, 0, report.Growth.Runs+1)
		}
		report.Inserts, roots[l.owner.root] = append(report.Inserts, in), true
	}
	for _, m := range d.tx.marks {
		report.Added = append(report.Added, d.rangeOf(d.added(m)))
		for r, part := range d.overlapping(d.added(m)) {
			if l := d.listOf(&d.items.at[r]); l != nil {
				insert(part, l)
			}
		}
	}
	for _, s := range d.tx.strays {
		insert(s.span, s.list)
	}
	restyled := map[*list]map[string]bool{}
	for _, s := range d.tx.deleted {
		if s = d.older(s); s.length == 0 {
			continue
		}
		it := &d.items.at[d.find(s.id)]
		l := d.listOf(it)
		del := Delete{Range: d.rangeOf(s), Root: l.owner.root.name}
		if it.content == contentFormat && !l.keyed && !l.owner.Deleted() {
			if restyled[l] == nil {
				restyled[l] = d.restyled(l)
			}
			key, _ := d.format(it)
			del.Mark, del.Cleanup = true, !restyled[l][string(key)]
		}
		report.Deletes, roots[l.owner.root] = append(report.Deletes, del), true
	}
	for root := range roots {
		report.Roots = append(report.Roots, root.name)
	}
	slices.Sort(report.Roots)
	slices.SortFunc(report.Added, compareRanges)
	slices.SortFunc(report.Inserts, func(a, b Insert) int { return compareRanges(a.Range, b.Range) })
	slices.SortFunc(report.Deletes, func(a, b Delete) int { return compareRanges(a.Range, b.Range) })
	return report
}

// restyled returns the attributes that some visible element of l would have
// otherwise, had the transaction left the existing formatting marks alone.
func (d *Doc) restyled(l *list) map[string]bool {
	type values struct{ with, without []byte }
	current, differing, changed := map[string]values{}, map[string]bool{}, map[string]bool{}
	for r := l.head; r != 0; r = d.items.at[r].right {
		it := &d.items.at[r]
		if it.width() > 0 && len(differing) > 0 {
			maps.Copy(changed, differing)
			differing = map[string]bool{}
		}
		removed := it.flags&flagJustDeleted != 0 && d.older(it.span).length > 0
		if it.content != contentFormat || it.deleted() && !removed {
			continue
		}
		key, value := d.format(it)
		if string(value) == jsonNull {
			value = nil
		}
		v := current[string(key)]
		if v.with = value; !removed {
			v.without = value
		}
		if current[string(key)] = v; bytes.Equal(v.with, v.without) {
			delete(differing, string(key))
		} else {
			differing[string(key)] = true
		}
	}
	return changed
}
