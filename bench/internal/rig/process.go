//go:build unix

package rig

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// CPUOf is the CPU time of any process on Linux, without that of its children.
func CPUOf(pid int) time.Duration {
	const scheduled = 2 // the clock that clock_getcpuclockid(3) names
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|scheduled), &used); err != nil {
		panic(fmt.Sprintf("read the CPU time of process %d: %v", pid, err))
	}
	return time.Duration(used.Nano())
}
