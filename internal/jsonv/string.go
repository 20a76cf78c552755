package jsonv

import (
	"cmp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// plain marks the ASCII bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// The characters with a two-character escape, and the letters that name them.
const (
	shortEscaped = "\"\\\b\f\n\r\t/"
	shortEscapes = `"\bfnrt/`
)

// DecodeRune is [utf8.DecodeRuneInString] for WTF-8: it also returns surrogates.
func DecodeRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xED && s[1]&0xE0 == 0xA0 && s[2]&0xC0 == 0x80 {
		return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F), 3
	}
	return utf8.DecodeRuneInString(s)
}

// AppendRune is [utf8.AppendRune] for WTF-8: it also writes surrogates, and
// joins a low one to a high one that ends dst.
func AppendRune(dst []byte, r rune) []byte {
	if !utf16.IsSurrogate(r) {
		return utf8.AppendRune(dst, r)
	}
	if last := len(dst) - 3; last >= 0 {
		high, _ := DecodeRune(string(dst[last:]))
		if pair := utf16.DecodeRune(high, r); pair != utf8.RuneError {
			return utf8.AppendRune(dst[:last], pair)
		}
	}
	return append(dst, 0xED, 0x80|byte(r>>6&0x3F), 0x80|byte(r&0x3F))
}

// Concat appends s to dst as JavaScript joins strings: the halves of a surrogate
// pair that meet at the seam become one character.
func Concat(dst []byte, s string) []byte {
	if s != "" && s[0] == 0xED {
		if r, size := DecodeRune(s); utf16.IsSurrogate(r) {
			dst, s = AppendRune(dst, r), s[size:]
		}
	}
	return append(dst, s...)
}

// Quote returns s as a JSON string. Bytes that are not WTF-8 become U+FFFD.
func Quote(s string) Value {
	var small [64]byte
	return Value(AppendQuote(small[:0], s))
}

// AppendQuote appends [Quote] of s to dst.
func AppendQuote(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := 0
		for n < len(s) && plain[s[n]] {
			n++
		}
		dst = append(dst, s[:n]...)
		if s = s[n:]; s == "" {
			return append(dst, '"')
		}
		r, size := DecodeRune(s)
		if utf16.IsSurrogate(r) {
			low, _ := DecodeRune(s[size:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, size = pair, 2*size
			}
		}
		dst, s = appendCanonicalRune(dst, r), s[size:]
	}
}

// appendCanonicalRune spells r as JSON.stringify does.
func appendCanonicalRune(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	if r >= ' ' && r != '"' && r != '\\' && !utf16.IsSurrogate(r) {
		return utf8.AppendRune(dst, r)
	}
	if i := strings.IndexRune(shortEscaped, r); i >= 0 {
		return append(dst, '\\', shortEscapes[i])
	}
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// Unquote returns a string's content, as a substring of v if it has no escape.
func (v Value) Unquote() (string, bool) {
	if !v.IsString() {
		return "", false
	}
	s := string(v[1 : len(v)-1])
	n := strings.IndexByte(s, '\\')
	if n < 0 {
		return s, true
	}
	var small [64]byte
	text := small[:0]
	if len(s) > len(small) {
		text = make([]byte, 0, len(s))
	}
	for ; n >= 0; n = strings.IndexByte(s, '\\') {
		r, size := decodeEscape(s[n:])
		if size == 0 {
			return "", false
		}
		text = AppendRune(append(text, s[:n]...), r)
		s = s[n+size:]
	}
	return string(append(text, s...)), true
}

// decodeEscape reads the escape, or escaped surrogate pair, that begins s.
// The size is 0 if it is malformed.
func decodeEscape(s string) (r rune, size int) {
	if len(s) > 1 && s[1] != 'u' {
		if i := strings.IndexByte(shortEscapes, s[1]); i >= 0 {
			return rune(shortEscaped[i]), 2
		}
	}
	r, ok := decodeUnit(s)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if low, ok := decodeUnit(s[6:]); ok {
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func decodeUnit(s string) (unit rune, ok bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	for _, c := range []byte(s[2:6]) {
		switch letter := c | 0x20 - 'a'; {
		case c-'0' <= 9:
			unit = unit<<4 | rune(c-'0')
		case letter < 6:
			unit = unit<<4 | rune(letter+10)
		default:
			return 0, false
		}
	}
	return unit, true
}

// Compare orders two strings by UTF-16 unit, as JavaScript's < does.
func Compare(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b))
	}
	if a[i] < utf8.RuneSelf || b[i] < utf8.RuneSelf {
		return cmp.Compare(a[i], b[i])
	}
	start := i
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return cmp.Or(cmp.Compare(leadingUnits(a[start:]), leadingUnits(b[start:])), cmp.Compare(a[i], b[i]))
}

// leadingUnits packs the first two UTF-16 units of s into a number that sorts like them.
func leadingUnits(s string) uint32 {
	first, size := DecodeRune(s)
	var second rune
	if first > 0xFFFF {
		first, second = utf16.EncodeRune(first)
	} else if size < len(s) {
		if second, _ = DecodeRune(s[size:]); second > 0xFFFF {
			second, _ = utf16.EncodeRune(second)
		}
	}
	return uint32(first)<<16 | uint32(second)
}
