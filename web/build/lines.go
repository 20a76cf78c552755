package main

import (
	"bytes"
	"encoding/binary"
	"regexp"
)

// From the runtime's pcHeader and _func, whose layout the magic number names.
const (
	tablesMagic = "\xf1\xff\xff\xff\x00\x00\x01\x08"

	// In the header: how many functions there are, and where each part starts.
	funcCountAt, funcNamesAt, fileNamesAt, valueTablesAt, funcsAt = 8, 32, 40, 56, 64
	// In a function's record: its tables of stack depths, files and lines, how many
	// other tables it has, its place in the source, and the list of those others.
	depthsAt, filesAt, otherCountAt, sourceAt, othersAt = 16, 20, 28, 32, 44
	// Also there: its name, and a byte that is not zero if the runtime treats it specially.
	nameAt, specialAt = 4, 40
)

// named is the start of each function name that a panic shows: ours, and the runtime's,
// which it knows some of by name.
var named = regexp.MustCompile(`^(github\.com/lanyard-sso/|main\.|runtime|internal/runtime/)`)

// dropLines zeroes, in a module's initial memory, the tables that turn an address into a
// file and a line, and the names of libraries' functions. The linker has no flag for it.
// Nothing moves. A layout that it does not know is left alone.
func dropLines(memory []byte) {
	start := bytes.Index(memory, []byte(tablesMagic))
	if start < 0 {
		return
	}
	header := memory[start:]
	word := func(in []byte, at int) int { return int(binary.LittleEndian.Uint32(in[at:])) }
	tables, funcs := header[word(header, valueTablesAt):word(header, funcsAt)], header[word(header, funcsAt):]

	// Equal tables are stored once, whatever they are for, so those to keep are copied.
	kept := make([]byte, len(tables))
	keep := func(at int) {
		if at != 0 {
			copy(kept[at:], tables[at:at+tableBytes(tables[at:])])
		}
	}
	for i := range word(header, funcCountAt) {
		record := funcs[word(funcs, 8*i+4):]
		keep(word(record, depthsAt))
		for n := range word(record, otherCountAt) {
			keep(word(record, othersAt+4*n))
		}
		name, _, _ := bytes.Cut(header[word(header, funcNamesAt)+word(record, nameAt):], []byte{0})
		if record[specialAt] == 0 && !named.Match(name) {
			clear(name)
		}
		clear(record[filesAt:otherCountAt])
		clear(record[sourceAt : sourceAt+8])
	}
	copy(tables, kept)
	clear(header[word(header, fileNamesAt):word(header, valueTablesAt)])
}

// tableBytes measures a table: pairs of numbers, until a later one starts with zero.
func tableBytes(table []byte) (size int) {
	for size == 0 || table[size] != 0 {
		for range 2 {
			_, n := binary.Uvarint(table[size:])
			size += n
		}
	}
	return size
}
