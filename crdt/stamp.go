package crdt

import (
	"strconv"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A stamp orders writes by Lamport clock, then by actor. What was loaded has the
// zero stamp. The seed of a text or table is a stamp too, with a hash as its actor.
type stamp struct {
	l uint64
	a string
}

func (s stamp) compare(t stamp) int {
	switch {
	case s.l < t.l:
		return -1
	case s.l > t.l:
		return 1
	}
	return jsonv.Compare(s.a, t.a)
}

func (s stamp) after(t stamp) bool { return s.compare(t) > 0 }

func (s stamp) isZero() bool { return s == stamp{} }

// buriedBy reports whether what was written at s is dead under a tomb.
func (s stamp) buriedBy(tomb stamp) bool { return !tomb.isZero() && !s.after(tomb) }

func later(s, t stamp) stamp {
	if t.after(s) {
		return t
	}
	return s
}

func (s stamp) value() jsonv.Value {
	return "[" + number(s.l) + "," + jsonv.Quote(s.a) + "]"
}

func parseStamp(v jsonv.Value) (stamp, bool) {
	s, rest, ok := cutStamp(v)
	return s, ok && rest == "]"
}

// cutStamp reads the first two items of an array, and returns the text after them.
func cutStamp(v jsonv.Value) (s stamp, rest string, ok bool) {
	if !v.IsArray() {
		return s, "", false
	}
	first, rest := jsonv.Cut(string(v[1:]))
	if s.l, ok = first.Uint(); !ok || len(rest) < 2 {
		return s, "", false
	}
	second, rest := jsonv.Cut(rest[1:])
	s.a, ok = second.Unquote()
	return s, rest, ok
}

func number(n uint64) jsonv.Value { return jsonv.Value(strconv.FormatUint(n, 10)) }
