package jsonv

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// Cut splits canonical text after the value with which it begins.
func Cut(s string) (first Value, rest string) {
	if s == "" {
		return "", ""
	}
	end := 1
	switch s[0] {
	case '"':
		end = stringEnd(s, 0)
	case '{', '[':
		end = containerEnd(s)
	default:
		for end < len(s) && s[end] != ',' && s[end] != '}' && s[end] != ']' {
			end++
		}
	}
	return Value(s[:end]), s[end:]
}

// containerEnd returns the offset after the array or object that begins s. Every level
// of a document is passed over this way, so it reads eight bytes at a time.
func containerEnd(s string) int {
	const longString = 4 // words, after which a search for the quote is quicker
	depth, quotes, quiet := 0, 0, 0
	for i := 0; i < len(s); i++ {
		for i+8 <= len(s) {
			word := binary.LittleEndian.Uint64([]byte(s[i : i+8]))
			quoted := bytesEqual(word, '"')
			if special := bracketsOrEscapes(word); special != 0 {
				quotes += bits.OnesCount64(quoted & (special ^ (special - 1)))
				i += bits.TrailingZeros64(special) / 8
				break
			}
			quotes, quiet, i = quotes+bits.OnesCount64(quoted), quiet+1, i+8
			if quoted != 0 {
				quiet = 0
			} else if quiet >= longString && quotes%2 == 1 {
				quotes, i = 0, stringEnd(s, i-1)
			}
		}
		if i >= len(s) {
			break
		}
		switch c := s[i]; {
		case c == '"':
			quotes++
		case c == '\\':
			i++
		case quotes%2 == 1:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

const (
	eachByte = 0x0101010101010101
	lowBits  = 0x7F * eachByte
)

// bytesEqual sets the high bit of each byte of word that is c.
func bytesEqual(word uint64, c byte) uint64 {
	x := word ^ uint64(c)*eachByte
	return ^(x&lowBits + lowBits | x | lowBits)
}

// bracketsOrEscapes sets the high bit of each byte of word that is one of [\]{|}.
func bracketsOrEscapes(word uint64) uint64 {
	x := word&lowBits | 0x20*eachByte
	return (x + (0x80-'{')*eachByte) &^ (x + (0x7F-'}')*eachByte) &^ word &^ lowBits
}

// stringEnd returns the offset after the string that opens at s[open].
func stringEnd(s string, open int) int {
	// Most strings are keys and ids, too short to repay a call to IndexByte.
	i := open + 1
	for short := min(i+12, len(s)); i < short; i++ {
		if s[i] == '"' {
			return i + 1
		}
		if s[i] == '\\' {
			i++
		}
	}
	for i < len(s) {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			break
		}
		i += n + 1
		escaped := false
		for j := i - 2; s[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return i
		}
	}
	return len(s)
}
