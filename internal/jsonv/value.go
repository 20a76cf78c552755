// Package jsonv handles JSON as JavaScript does, which encoding/json does not:
// strings may hold lone surrogates, numbers are doubles and keys keep their order.
//
// A [Value] is its own canonical text, so it compares with == and its parts are
// substrings. Go strings going in or out hold WTF-8: UTF-8 in which a lone
// surrogate takes three bytes.
package jsonv

import (
	"iter"
	"maps"
	"strconv"
)

// Value is canonical JSON text: what JSON.stringify(JSON.parse(x)) prints,
// except that integer-like keys stay where they were and an integer literal that
// a double would change keeps its digits. The zero Value means "absent".
//
// Convert a string to a Value only if it was assembled from Values. On other
// text the methods give meaningless results, but do not panic.
type Value string

// The three literals.
const (
	Null  Value = "null"
	True  Value = "true"
	False Value = "false"
)

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 1 && v[0] == '{' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 1 && v[0] == '[' }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' }

// Uint returns the value of a non-negative integer of at most 2^53-1.
func (v Value) Uint() (uint64, bool) {
	n, err := strconv.ParseUint(string(v), 10, 53)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Get returns an object's member, or the zero Value.
func (v Value) Get(key string) Value {
	for k, member := range v.Members() {
		if k == key {
			return member
		}
	}
	return ""
}

// Members yields an object's keys and values in order, and nothing for any other
// value. It allocates only for a key that holds an escape.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for rest := string(v[1:]); rest != "" && rest[0] == '"'; {
			var key string
			var member Value
			key, member, rest = nextMember(rest)
			if !yield(key, member) {
				return
			}
		}
	}
}

// Items yields an array's items in order, and nothing for any other value.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for rest := string(v[1:]); len(rest) > 1; {
			var item Value
			item, rest = nextItem(rest)
			if !yield(item) {
				return
			}
		}
	}
}

func nextMember(s string) (key string, member Value, rest string) {
	end := 1
	for end < len(s) && plain[s[end]] {
		end++
	}
	if end < len(s) && s[end] == '"' {
		key = s[1:end]
		end++
	} else {
		end = stringEnd(s, 0)
		key, _ = Value(s[:end]).Unquote()
	}
	member, rest = nextItem(s[min(end+1, len(s)):])
	return key, member, rest
}

// nextItem splits off the first value and the comma or bracket after it.
func nextItem(s string) (Value, string) {
	item, rest := Cut(s)
	return item, rest[min(1, len(rest)):]
}

// Equal reports whether a and b are the same but for the order of keys.
func Equal(a, b Value) bool {
	switch {
	case a == b:
		return true
	case len(a) != len(b): // Reordering keys never changes the length.
		return false
	case a.IsArray() && b.IsArray():
		rest := string(b[1:])
		for item := range a.Items() {
			var other Value
			if other, rest = nextItem(rest); !Equal(item, other) {
				return false
			}
		}
		return true
	case a.IsObject() && b.IsObject():
		others := maps.Collect(b.Members())
		for key, member := range a.Members() {
			if !Equal(member, others[key]) {
				return false
			}
		}
		return true
	}
	return false
}
