//go:build !race

package link

import (
	"syscall"
	"unsafe"
)

// The socket does not block, so Go's scheduler need not hear of these calls. If it
// did, it would wake its monitor thread, which then polls every 20 µs for as long as
// the process is busy.

func readNow(fd int, p []byte) (int, error) { return callNow(syscall.SYS_READ, fd, p) }

func writeNow(fd int, p []byte) (int, error) { return callNow(syscall.SYS_WRITE, fd, p) }

func callNow(call uintptr, fd int, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p))) //nolint:gosec // as syscall.Read does
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
