package main

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// From the WebAssembly binary format.
const (
	headerBytes = 8
	dataSection = 11
	opConst     = 0x41
	opEnd       = 0x0b
)

// shrink rewrites a module's initial memory as one segment, without line numbers. Go's
// linker leaves out each run of zeros, which takes tens of thousands of segments. Zeros
// cost gzip almost nothing, while those segments' addresses cost it a lot.
func shrink(module []byte) ([]byte, error) {
	in := &reader{rest: module}
	out := bytes.Clone(in.take(headerBytes))
	for len(in.rest) > 0 && in.err == nil {
		id := in.number()
		body := in.take(in.number())
		if id == dataSection {
			section := &reader{rest: body}
			body, in.err = section.joined(), section.err
		}
		out = append(binary.AppendUvarint(append(out, byte(id)), uint64(len(body))), body...)
	}
	return out, in.err
}

var errModule = errors.New("the module is not laid out as Go's linker was known to")

type reader struct {
	rest []byte
	err  error
}

func (r *reader) take(n int) (taken []byte) {
	if n < 0 || n > len(r.rest) {
		r.err = errModule
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

// number reads LEB128. An address is signed, but reads the same since it is not negative.
func (r *reader) number() int {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.err = errModule
	}
	r.take(size)
	return int(value)
}

func (r *reader) expect(want ...byte) {
	if !bytes.Equal(r.take(len(want)), want) {
		r.err = errModule
	}
}

// joined returns a data section with one segment, at address 0 of memory 0.
func (r *reader) joined() []byte {
	var memory []byte
	for count := r.number(); count > 0 && r.err == nil; count-- {
		r.expect(0, opConst)
		address := r.number()
		r.expect(opEnd)
		data := r.take(r.number())
		memory = append(memory, make([]byte, max(0, address+len(data)-len(memory)))...)
		copy(memory[address:], data)
	}
	dropLines(memory)
	return append(binary.AppendUvarint([]byte{1, 0, opConst, 0, opEnd}, uint64(len(memory))), memory...)
}
