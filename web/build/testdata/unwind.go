// Unwind does all that makes the runtime read its tables: it moves and scans a deep
// stack, recovers from a panic, and then dies of one.
package main

import (
	"runtime"
	"time"
)

func descend(depth int, above *int) int {
	if depth == 0 {
		runtime.GC()
		return *above
	}
	here := *above + 1
	return descend(depth-1, &here) + here - *above
}

// absent's method panics in a wrapper, whose name the runtime needs.
var absent interface{ String() string } = (*time.Duration)(nil)

func main() {
	func() {
		defer func() { _ = recover() }()
		println(absent.String())
	}()
	defer func() {
		println(recover().(int))
		panic("the end")
	}()
	panic(descend(5000, new(int)))
}
