package jsonv

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// SyntaxError says where and why a text was refused. It quotes none of the text.
type SyntaxError struct {
	Offset       int // in bytes, from 0
	Line, Column int // from 1; the column counts characters
	Reason       string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// ErrorAt locates a fault at a byte offset of text.
func ErrorAt(text string, offset int, reason string) *SyntaxError {
	before := text[:offset]
	return &SyntaxError{
		Offset: offset,
		Line:   1 + strings.Count(before, "\n"),
		Column: 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Reason: reason,
	}
}

// Parse checks text and returns its canonical form: text itself, if it is
// canonical already. Besides bad syntax it refuses duplicate keys, invalid UTF-8,
// nesting past [MaxDepth] and numbers that JavaScript would read as Infinity.
// Every error is a [*SyntaxError].
func Parse(text string) (Value, error) {
	p := parser{src: text}
	end := p.value(p.space(0), 0)
	if end != failed {
		if end = p.space(end); end < len(text) {
			p.fail(end, "text after the end of the value")
		}
	}
	if p.err != nil {
		return "", p.err
	}
	if p.copied == 0 {
		return Value(text), nil
	}
	return Value(append(p.out, text[p.copied:]...)), nil
}

// A parser's methods take the offset at which something begins, and return the
// offset after it or failed. The canonical text so far is out + src[copied:].
type parser struct {
	src    string
	out    []byte
	copied int
	err    *SyntaxError
}

const failed = -1

func (p *parser) fail(at int, reason string) int {
	if at >= len(p.src) {
		at, reason = len(p.src), "unexpected end of text"
	}
	p.err = ErrorAt(p.src, at, reason)
	return failed
}

// expected fails with the cause, if it is a slip that people often make.
func (p *parser) expected(at int, what string) int {
	rest := p.src[at:]
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(rest, prefix) })
	}
	switch {
	case begins("//", "/*", "#"):
		return p.fail(at, "comments are not allowed")
	case begins("NaN", "Infinity", "undefined"):
		return p.fail(at, "NaN, Infinity and undefined are not allowed")
	case begins("```"):
		return p.fail(at, "a Markdown fence is not allowed")
	case begins("“", "”", "„", "‘", "'"):
		return p.fail(at, `only straight double quotes (") are allowed`)
	case begins("\u00A0", "\u200B", "\u3000", "\uFEFF"):
		return p.fail(at, "a no-break or invisible space is not allowed outside a string")
	case begins("<<<<<<<"):
		return p.fail(at, "a merge conflict has not been resolved")
	case begins("]", "}") && strings.HasSuffix(strings.TrimSpace(p.src[:at]), ","):
		return p.fail(at, "a comma is not allowed after the last item")
	}
	return p.fail(at, "expected "+what)
}

// replace records that src[start:end] is canonically spelled as given.
func (p *parser) replace(start, end int, canonical []byte) {
	if p.src[start:end] == string(canonical) {
		return
	}
	if p.out == nil {
		p.out = make([]byte, 0, len(p.src))
	}
	p.out = append(append(p.out, p.src[p.copied:start]...), canonical...)
	p.copied = end
}

func (p *parser) space(i int) int {
	if i < len(p.src) && p.src[i] <= ' ' {
		return p.dropSpace(i)
	}
	return i
}

func (p *parser) dropSpace(start int) int {
	s, end := p.src, start
	for end < len(s) && (s[end] == ' ' || s[end] == '\n' || s[end] == '\t' || s[end] == '\r') {
		end++
	}
	p.replace(start, end, nil)
	return end
}

func (p *parser) at(i int, c byte) bool { return i < len(p.src) && p.src[i] == c }

func (p *parser) value(i, depth int) int {
	if i >= len(p.src) {
		return p.fail(i, "")
	}
	switch c := p.src[i]; {
	case c == '"':
		return p.string(i)
	case c-'0' <= 9 || c == '-':
		return p.number(i)
	case (c == '{' || c == '[') && depth == MaxDepth:
		return p.fail(i, fmt.Sprintf("nested more than %d deep", MaxDepth))
	case c == '{':
		return p.object(i, depth+1)
	case c == '[':
		return p.array(i, depth+1)
	}
	for _, literal := range [...]Value{True, False, Null} {
		if strings.HasPrefix(p.src[i:], string(literal)) {
			return i + len(literal)
		}
	}
	return p.expected(i, "a value")
}

func (p *parser) array(i, depth int) int {
	if i = p.space(i + 1); p.at(i, ']') {
		return i + 1
	}
	for {
		if i = p.value(i, depth); i == failed {
			return failed
		}
		if i = p.space(i); p.at(i, ']') {
			return i + 1
		}
		if !p.at(i, ',') {
			return p.expected(i, "a comma or ]")
		}
		i = p.space(i + 1)
	}
}

func (p *parser) object(i, depth int) int {
	if i = p.space(i + 1); p.at(i, '}') {
		return i + 1
	}
	var keys keySet
	for {
		if !p.at(i, '"') {
			return p.expected(i, "a key in double quotes")
		}
		end := p.string(i)
		if end == failed {
			return failed
		}
		key := p.src[i:end]
		if p.copied > i { // It was respelled.
			content, _ := Value(key).Unquote()
			key = string(Quote(content))
		}
		if !keys.add(key, i) {
			return p.fail(i, "duplicate key")
		}
		if i = p.space(end); !p.at(i, ':') {
			return p.expected(i, "a colon")
		}
		if i = p.value(p.space(i+1), depth); i == failed {
			return failed
		}
		if i = p.space(i); p.at(i, '}') {
			if at, found := keys.lateDuplicate(); found {
				return p.fail(at, "duplicate key")
			}
			return i + 1
		}
		if !p.at(i, ',') {
			return p.expected(i, "a comma or }")
		}
		i = p.space(i + 1)
	}
}

func (p *parser) string(i int) int {
	s := p.src
	for i++; ; {
		for i < len(s) && plain[s[i]] {
			i++
		}
		switch {
		case i >= len(s) || s[i] < ' ':
			return p.fail(i, "line break or control character in a string")
		case s[i] == '"':
			return i + 1
		case s[i] == '\\':
			r, size := decodeEscape(s[i:])
			if size == 0 {
				return p.fail(i, "malformed escape")
			}
			var buffer [6]byte
			p.replace(i, i+size, appendCanonicalRune(buffer[:0], r))
			i += size
		default:
			_, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				return p.fail(i, "invalid UTF-8")
			}
			i += size
		}
	}
}

// keySet holds the quoted keys of one object, without allocating for the usual few.
type keySet struct {
	filter [8]uint64 // one bit for each key in few, to spare most comparisons
	count  int
	few    [24]string
	many   []placedKey // compared at the end, when their number is known
}

type placedKey struct {
	key string
	at  int
}

// add reports false if key is among the first few.
func (k *keySet) add(key string, at int) bool {
	const scatter = 0x9E3779B1
	hash := (uint32(key[1]) | uint32(key[len(key)/2])<<8 | uint32(key[len(key)-2])<<16 | uint32(len(key))<<24) * scatter >> 23
	word, bit := &k.filter[hash/64], uint64(1)<<(hash%64)
	if *word&bit != 0 && slices.Contains(k.few[:k.count], key) {
		return false
	}
	if k.count < len(k.few) {
		k.few[k.count] = key
		k.count++
		*word |= bit
		return true
	}
	k.many = append(k.many, placedKey{key, at})
	return true
}

// lateDuplicate finds the first key that add let pass twice.
func (k *keySet) lateDuplicate() (at int, found bool) {
	if len(k.many) < 2 {
		return 0, false
	}
	seen := make(map[string]struct{}, len(k.many))
	for i, next := range k.many {
		if seen[next.key] = struct{}{}; len(seen) == i {
			return next.at, true
		}
	}
	return 0, false
}
