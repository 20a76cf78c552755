//go:build unix && (!linux || race)

package link

import "syscall"

// The race detector learns from these that a read comes after its write.
var readNow, writeNow = syscall.Read, syscall.Write
