package yjs

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
)

// A client holds all that one client id has created. Content is stored in clock
// order, so two items that can be joined always have adjacent content.
type client struct {
	id    ClientID
	wire  wireID
	clock uint32 // of its next element
	index index

	bytes   []byte   // text, and values as they are on the wire
	values  []extent // one for each element that is not text
	garbage int      // bytes that no item uses
	mark    int      // 1 + its place in transaction.marks, or 0
}

// An extent is a part of client.bytes.
type extent struct{ off, end uint32 }

// Splitting a surrogate pair turns it into two U+FFFD, which would not fit into
// the pair's four bytes. Each half is therefore stored as two bytes that start
// with halfLead, which UTF-8 never uses, and expanded when it is read.
const (
	halfLead    = 0xc0
	half        = "\xc0\x80"
	replacement = string(utf8.RuneError)
)

// payload returns the stored bytes of an item.
func (c *client) payload(it *item) []byte {
	switch {
	case it.content == contentString:
		return c.bytes[it.off : it.off+it.size]
	case it.content.hasValues():
		return c.bytes[c.values[it.off].off:c.values[it.off+it.length-1].end]
	}
	return nil
}

// value returns element i of an item that has values.
func (c *client) value(it *item, i uint32) []byte {
	v := c.values[it.off+i]
	return c.bytes[v.off:v.end]
}

// store appends checked content, and returns the item's off and size.
func (c *client) store(kind content, length uint32, data []byte) (off, size uint32) {
	start := uint32(len(c.bytes))
	c.bytes = append(c.bytes, data...)
	if kind == contentString {
		return start, uint32(len(data))
	}
	off, c.values = uint32(len(c.values)), slices.Grow(c.values, int(length))
	r, end := lib0.NewReader(c.bytes[start:]), start
	for range length - 1 {
		skipValue(&r, kind)
		c.values = append(c.values, extent{end, start + uint32(r.Pos())})
		end = start + uint32(r.Pos())
	}
	c.values = append(c.values, extent{end, uint32(len(c.bytes))})
	return off, 0
}

// compact rewrites a client's content without its garbage, once that pays for the walk.
func (d *Doc) compact(c *client) {
	live := len(c.bytes) - c.garbage
	if c.garbage < live/2+len(c.index.pages)*pageSize*4 {
		return
	}
	packed := client{bytes: make([]byte, 0, live+live/4)}
	for _, page := range c.index.pages {
		for _, e := range page {
			if it := &d.items.at[e.ref()]; it.content == contentString || it.content.hasValues() {
				it.off, it.size = packed.store(it.content, it.length, c.payload(it))
			}
		}
	}
	c.bytes, c.values, c.garbage = packed.bytes, packed.values, 0
}

// measure returns the length of text in UTF-16 units, and whether it is UTF-8.
func measure(text []byte) (units uint32, valid bool) {
	rest := text
	for len(rest) >= 8 && binary.LittleEndian.Uint64(rest)&0x8080808080808080 == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	units = uint32(len(text) - len(rest))
	if len(rest) == 0 {
		return units, true
	}
	for _, b := range rest {
		units += unitsOf(b)
	}
	return units, utf8.Valid(rest)
}

// unitsOf returns the UTF-16 units of the character that starts with b, or 0 inside a character.
func unitsOf(b byte) uint32 {
	return uint32("\x01\x01\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x01\x01\x01\x02"[b>>4])
}

// byteOffset returns where unit n starts, in a text of the given number of
// units. If n is inside a surrogate pair, it returns where the pair starts.
// It scans from the nearer end, so cutting a text to pieces costs n log n.
func byteOffset(text []byte, units, n uint32) (at uint32, inPair bool) {
	if uint32(len(text)) == units {
		return n, false
	}
	if n <= units/2 {
		var seen uint32
		for ; seen+unitsOf(text[at]) <= n; at++ {
			seen += unitsOf(text[at])
		}
		return at, seen != n
	}
	for at = uint32(len(text)); units > n; units -= unitsOf(text[at]) {
		at--
	}
	return at, units != n
}

// textFrom returns text from unit n on, as UTF-8. It copies only to mend a broken pair.
func textFrom(text []byte, units, n uint32) []byte {
	if uint32(len(text)) == units {
		return text[n:]
	}
	at, inPair := byteOffset(text, units, n)
	if text = text[at:]; inPair {
		text = append([]byte(half), text[4:]...)
	}
	if bytes.IndexByte(text, halfLead) < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(half), []byte(replacement))
}

// text returns a string item's UTF-8 from unit n on.
func (d *Doc) text(it *item, n uint32) []byte {
	return textFrom(d.clients[it.client].payload(it), it.length, n)
}

// format returns the attribute and the JSON value that a formatting mark sets.
func (d *Doc) format(it *item) (key, value []byte) {
	r := lib0.NewReader(d.clients[it.client].payload(it))
	return r.Bytes(), r.Bytes()
}
