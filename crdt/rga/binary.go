package rga

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// The binary form, in which every number is a varint:
//
//	text    = version, seed L, string(seed hash), run..., 0, count, id...
//	run     = length<<1 | deleted, id, token × length
//	id      = author, L minus the previous id's (signed), N
//	author  = 0 or 1 (seed) and string(actor) at first mention, later 2 + its rank
//	token   = character + 1, or 0 and string(token)
//	string  = size, WTF-8
//
// Runs are as long as [ID.step] allows, and pending ids ascend, so the bytes
// depend on the state alone.
const binaryVersion = 1

// oneByte is the least number whose varint takes more than a byte.
const oneByte = 0x80

// blank stands for each deleted token. It still takes a byte, so that a small input
// cannot decode to a large text.
const blank = ' '

const (
	newActor = iota
	newSeed
	firstRank
)

var errMalformed = errors.New("a text's saved state is malformed or cut short")

// AppendBinary appends the state of t to dst, less the content of deleted tokens.
// Equal states give equal bytes. The error is always nil.
func (t *Text) AppendBinary(dst []byte) ([]byte, error) {
	e := encoder{out: slices.Grow(dst, len(t.content.cells)*3/2)}
	e.number(binaryVersion)
	e.number(t.seed.L)
	e.out = appendString(e.out, t.seed.Hash)

	var (
		group  = make([]run, 0, 16)
		first  ID
		length uint32
	)
	for r := range t.tree.allRuns() {
		id := t.tree.id(r.span, r.serial)
		if length == 0 || r.deleted != group[0].deleted || id != first.step(length) {
			e.run(&t.content, first, length, group)
			group, first, length = group[:0], id, 0
		}
		group, length = append(group, r), length+uint32(r.length)
	}
	e.run(&t.content, first, length, group)
	e.number(0)

	e.number(uint64(len(t.pending)))
	for _, id := range t.Pending() {
		e.id(id)
	}
	return e.out, nil
}

type encoder struct {
	out      []byte
	authors  index
	previous uint64
}

func (e *encoder) number(n uint64) { e.out = binary.AppendUvarint(e.out, n) }

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func (e *encoder) id(id ID) {
	if rank, ok := e.authors.findAuthor(id.author()); ok {
		e.number(firstRank + uint64(rank))
	} else {
		e.authors.internAuthor(id.author())
		if id.Seed {
			e.number(newSeed)
		} else {
			e.number(newActor)
		}
		e.out = appendString(e.out, id.Actor)
	}
	e.out = binary.AppendVarint(e.out, int64(id.L-e.previous))
	e.number(uint64(id.N))
	e.previous = id.L
}

func (e *encoder) run(c *content, first ID, length uint32, group []run) {
	if length == 0 {
		return
	}
	header := uint64(length) << 1
	if group[0].deleted {
		header |= 1
	}
	e.number(header)
	e.id(first)
	for _, r := range group {
		out := e.out
		for _, cell := range c.of(r) {
			switch {
			case r.deleted:
				out = append(out, blank+1)
			case uint32(cell) < oneByte-1:
				out = append(out, byte(cell+1))
			case cell < 0:
				out = appendString(append(out, 0), c.text(cell))
			default:
				out = binary.AppendUvarint(out, uint64(cell+1))
			}
		}
		e.out = out
	}
}

// Decode reads what [Text.AppendBinary] wrote, and keeps no reference to data.
// Whatever data holds, it takes memory in proportion to its size.
func Decode(data []byte) (*Text, error) {
	d := decoder{rest: data}
	if version := d.number(maxLamport); !d.failed && version != binaryVersion {
		return nil, fmt.Errorf("a text's saved state has version %d; this program reads version %d", version, binaryVersion)
	}
	seed := Seed{L: d.number(maxLamport), Hash: d.string()}
	runs, tokens := d.measure()
	t := newText(seed, tokens)
	t.tree.spans = make([]span, 0, runs)
	for {
		header := d.number(MaxTokens<<1 | 1)
		if header == 0 {
			break
		}
		first, length := d.id(), uint32(header>>1)
		if d.tokens(&t.content, int(length)); d.failed || length == 0 {
			return nil, errMalformed
		}
		if err := t.loadRun(first, length, header&1 == 1); err != nil {
			return nil, err
		}
	}
	var pending []ID
	for count := d.number(MaxPending); count > 0 && !d.failed; count-- {
		pending = append(pending, d.id())
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errMalformed
	}
	return t.loaded(pending)
}

// After a fault a decoder sets failed and returns zero values.
type decoder struct {
	rest     []byte
	failed   bool
	authors  []authorName
	previous uint64
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number(limit uint64) uint64 {
	if len(d.rest) > 0 && d.rest[0] < oneByte && uint64(d.rest[0]) <= limit {
		n := d.rest[0]
		d.rest = d.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > limit {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) string() string {
	size := d.number(maxLamport)
	if size > uint64(len(d.rest)) {
		d.fail()
		return ""
	}
	s := string(d.rest[:size])
	d.rest = d.rest[size:]
	for rest := s; rest != ""; {
		r, size := jsonv.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			d.fail()
			return ""
		}
		rest = rest[size:]
	}
	return s
}

// measure counts the runs and tokens that follow, so that a short text, of which a
// deck has thousands, takes no more memory than it needs.
func (d *decoder) measure() (runs, tokens int) {
	ahead := decoder{rest: d.rest}
	skipString := func() {
		size := ahead.number(maxLamport)
		ahead.rest = ahead.rest[min(size, uint64(len(ahead.rest))):]
	}
	for length := ahead.number(maxLamport) >> 1; length > 0; length = ahead.number(maxLamport) >> 1 {
		if ahead.number(maxLamport) < firstRank {
			skipString()
		}
		ahead.number(math.MaxUint64)
		ahead.number(maxLamport)
		for runs++; length > 0 && !ahead.failed; length, tokens = length-1, tokens+1 {
			if ahead.number(maxLamport) == 0 {
				skipString()
			}
		}
	}
	return min(runs, MaxTokens), min(tokens, MaxTokens)
}

func (d *decoder) id() ID {
	var name authorName
	if code := d.number(firstRank + uint64(len(d.authors)) - 1); code >= firstRank {
		name = d.authors[code-firstRank]
	} else {
		name = authorName{d.string(), code == newSeed}
		d.authors = append(d.authors, name)
	}
	delta, size := binary.Varint(d.rest)
	d.rest = d.rest[max(0, size):]
	d.previous += uint64(delta)
	id := ID{L: d.previous, Actor: name.actor, N: uint32(d.number(1<<31 - 1)), Seed: name.seed}
	if size <= 0 || !id.valid() {
		d.fail()
	}
	return id
}

func (d *decoder) tokens(c *content, count int) {
	for ; count > 0 && !d.failed; count-- {
		cells, rest := c.cells, d.rest
		for ; count > 0 && len(rest) > 0 && rest[0]-1 < oneByte-1; count-- {
			cells, rest = append(cells, rune(rest[0]-1)), rest[1:]
		}
		if c.cells, d.rest = cells, rest; count == 0 {
			return
		}
		if code := d.number(utf8.MaxRune + 1); code > 0 {
			c.add(runeText(rune(code - 1)))
		} else {
			c.add(d.string())
		}
	}
}
