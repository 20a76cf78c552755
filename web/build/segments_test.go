package main

import "testing"

func TestSegmentsAreJoinedWithZeros(t *testing.T) {
	const before = "\x00asm\x01\x00\x00\x00" + "\x05\x03\x01\x00\x01"
	module := before + "\x0b\x0e\x02" + "\x00\x41\x02\x0b\x02ab" + "\x00\x41\x06\x0b\x01c"
	got, err := shrink([]byte(module))
	if want := before + "\x0b\x0d\x01\x00\x41\x00\x0b\x07\x00\x00ab\x00\x00c"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := shrink([]byte(module[:len(module)-1])); err == nil {
		t.Error("a module that is cut short was taken")
	}
}
