package link

import "time"

const (
	// SmallMessage is the longest message that needs no Lease.
	SmallMessage = 32 << 10

	readBuffer = 2 << 10
	// maxRead is the most that one read takes, and so the least burst of bytes.
	maxRead = 256 << 10
	// partBytes is the size of the buffers that take a message of unknown size.
	partBytes = 128 << 10
	// maxWrite is the most that is copied together for one write.
	maxWrite = 64 << 10
	// headBytes is how much is kept of a message that is too large.
	headBytes = 160
	// maxMessage is where skipping such a message gives way to hanging up.
	maxMessage = 256 << 20
	// burstSeconds is how much unused rate a peer can save up.
	burstSeconds = 10

	// linger is how long a peer has to read why it was closed.
	linger = 10 * time.Second

	transferGrace   = 30 * time.Second
	slowestTransfer = 64 << 10 // bytes a second
)

// TransferTime is how long a peer may take to send or receive n bytes.
func TransferTime(n int64) time.Duration {
	return transferGrace + time.Duration(n/slowestTransfer)*time.Second
}
