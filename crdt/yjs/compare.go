package yjs

import (
	"bytes"
	"math"
	"slices"
	"sort"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
)

// Match says how the structs of an update agree with those that a document has
// under the same ids. Applying the update ignores them, whatever they hold.
type Match uint8

// The matches, from best to worst.
const (
	// Same means that the document has nothing else under those ids.
	Same Match = iota
	// Unsure means that the document has deleted some of them, or has a value
	// that may only be encoded differently.
	Unsure
	// Different means that two documents have edited under one client id.
	Different
)

// An Overlap compares what an update and a document have of one client.
type Overlap struct {
	Client ClientID
	// Adds is true if the update has clocks that the document lacks.
	Adds  bool
	Match Match
}

// Compare returns an Overlap for each client that has structs in u, by falling id.
func (d *Doc) Compare(u *Update) []Overlap {
	overlaps := make([]Overlap, len(u.sections))
	for i, s := range u.sections {
		n := d.number(s.client)
		known, last := d.clients[n].clock, &u.records[s.to-1]
		c := comparison{doc: d, data: u.data}
		overlap := Overlap{Client: s.client, Adds: last.clock+last.length > known}
		for at := s.from; at < s.to && u.records[at].clock < known; at++ {
			rec := &u.records[at]
			overlap.Match = max(overlap.Match, c.record(rec, span{id{n, rec.clock}, min(rec.length, known-rec.clock)}))
		}
		overlaps[i] = overlap
	}
	return overlaps
}

// A comparison walks one client's records and items together, and decodes each once.
type comparison struct {
	doc  *Doc
	data []byte
	item *item
	text []uint16 // of item
}

func (c *comparison) record(rec *record, known span) (match Match) {
	if rec.content() <= contentDeleted {
		return Same
	}
	var text []uint16
	values := lib0.NewReader(c.data[rec.off:rec.end])
	for r, part := range c.doc.overlapping(known) {
		it := &c.doc.items.at[r]
		switch {
		case it.content != contentGC && !c.samePlace(rec, it, part.id):
			return Different
		case it.content <= contentDeleted:
			match = Unsure
			for n := part.length; n > 0 && rec.content().hasValues() && rec.content().isRun(); n-- {
				skipValue(&values, rec.content())
			}
		case it.content != rec.content():
			return Different
		case it.content == contentString && it.size == it.length && rec.end-rec.off == rec.length: // both are ASCII
			if !bytes.Equal(c.data[rec.off+part.clock-rec.clock:][:part.length], c.doc.text(it, part.clock-it.clock)[:part.length]) {
				return Different
			}
		case it.content == contentString:
			if text == nil {
				text = codeUnits(c.data[rec.off:rec.end])
			}
			if c.item != it {
				c.item, c.text = it, codeUnits(c.doc.text(it, 0))
			}
			if !slices.EqualFunc(text[part.clock-rec.clock:][:part.length], c.text[part.clock-it.clock:][:part.length], sameUnit) {
				return Different
			}
		case it.content == contentType:
			if c.doc.nested(it).header != string(c.data[rec.off:rec.end]) {
				match = Unsure
			}
		default:
			for i := range part.length {
				value := c.data[rec.off:rec.end]
				if from := values.Pos(); it.content.isRun() {
					skipValue(&values, it.content)
					value = value[from:values.Pos()]
				}
				match = max(match, matchValues(it.content, value, c.doc.clients[it.client].value(it, part.clock-it.clock+i)))
			}
		}
	}
	return match
}

// samePlace reports whether a record and an item insert an element between the same neighbours.
func (c *comparison) samePlace(rec *record, it *item, element id) bool {
	d := c.doc
	names := func(flag byte, public ID, own id) bool {
		if rec.info&flag == 0 || own.client == 0 {
			return rec.info&flag == 0 && own.client == 0
		}
		return public == d.public(own)
	}
	origin, previous := it.origin, id{element.client, element.clock - 1}
	if element.clock > it.clock {
		origin = previous
	}
	switch {
	case !names(infoRight, ID{rec.rightClient, rec.rightClock}, it.rightOrigin):
		return false
	case element.clock > rec.clock:
		return origin == previous
	case rec.info&(infoOrigin|infoRight) == 0 && origin.client == 0:
		r := lib0.NewReader(c.data[rec.parent:])
		p, l := readParent(&r, rec.info), d.listOf(it)
		if p.keyed != l.keyed || string(p.key) != l.key || p.isRoot != (l.owner.kind == KindRoot) {
			return false
		}
		return p.isRoot && string(p.name) == l.owner.name || !p.isRoot && p.id == d.public(d.items.at[l.owner.item].id)
	}
	return names(infoOrigin, ID{rec.originClient, rec.originClock}, origin)
}

func codeUnits(text []byte) []uint16 {
	units := make([]uint16, 0, len(text))
	for _, r := range string(text) {
		units = utf16.AppendRune(units, r)
	}
	return units
}

// sameUnit allows for a surrogate pair that only one side has split.
func sameUnit(a, b uint16) bool {
	return a == b || max(a, b) == utf8.RuneError && utf16.IsSurrogate(rune(min(a, b)))
}

// matchValues tells only plain values apart: JavaScript may reorder or drop the parts of others.
func matchValues(kind content, a, b []byte) Match {
	switch {
	case bytes.Equal(a, b):
		return Same
	case kind != contentAny || lib0.IsNested(a):
		return Unsure
	}
	first, second := lib0.NewReader(a), lib0.NewReader(b)
	x, y := first.Any(), any(nil)
	if !lib0.IsNested(b) { // which could take many times its size to decode
		y = second.Any()
	}
	if number, ok := x.(float64); ok && math.IsNaN(number) {
		return Unsure
	}
	switch x.(type) {
	case string, float64, bool:
		if x != y {
			return Different
		}
		return Same
	}
	return Unsure
}

// Trim returns what is new in u, which report describes. Of the existing elements
// it deletes those that report lists, so a caller can leave some deletions out.
func (u *Update) Trim(report *Report) []byte {
	added := make(map[ClientID]uint32, len(report.Added))
	for _, r := range report.Added {
		added[r.Client] = r.Clock
	}
	out := lib0.AppendUint(nil, uint64(len(added)))
	for _, s := range u.sections {
		from, adds := added[s.client]
		if !adds {
			continue
		}
		records := u.records[s.from:s.to]
		records = records[sort.Search(len(records), func(i int) bool { return records[i].clock+records[i].length > from }):]
		parts := make([]part, len(records))
		for i := range records {
			parts[i] = part{s.client, &records[i], u}
		}
		out = appendSection(out, parts, from)
	}
	var deletes []Range
	for _, r := range u.deletes {
		if from, adds := added[r.Client]; adds && r.Clock+r.Len > from {
			from = max(from, r.Clock)
			deletes = append(deletes, Range{r.Client, from, r.Clock + r.Len - from})
		}
	}
	for _, del := range report.Deletes {
		deletes = append(deletes, del.Range)
	}
	return appendDeletes(out, normalise(deletes))
}
