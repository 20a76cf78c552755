package gateway

import "time"

const (
	// pollRevocations bounds how late a revocation by another process reaches
	// this one's subscribers.
	pollRevocations = 100 * time.Millisecond
	// reviewHolders bounds how late an expiry makes an `sso` room's rotation due.
	reviewHolders = time.Second
	// resumeRefreshes bounds how long a refresh whose lease has run out waits.
	resumeRefreshes = 2 * time.Second
	maintainEvery   = time.Minute
	// warnEvery spaces the reports of a timer that keeps failing.
	warnEvery = time.Hour

	// heapFloor is allocated and never touched. A gateway keeps so little in memory that
	// the collector would otherwise run after every hundred requests.
	heapFloor = 12 << 20
)
