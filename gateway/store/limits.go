package store

import "time"

const (
	// MaxPage is the most rows in one page of a list.
	MaxPage = 1000
	// MaxIn is how many values go into one IN list or one INSERT.
	MaxIn = 500
	// ClockSkew is how far behind ours a relay's clock may be, and still see
	// every revocation until the certificate expires there.
	ClockSkew = 5 * time.Minute
	// KeepLogins is how long an expired login stays on record.
	KeepLogins = 7 * 24 * time.Hour
	// PauseAfter is how long someone whose provider has stopped vouching for them has to
	// log in again before their shared copies are paused.
	PauseAfter = 15 * time.Minute

	// maxBatch writes share a commit. While there are several writers, one waits at
	// most commitLinger for the others.
	maxBatch     = 64
	commitLinger = 3 * time.Millisecond

	maxSearch    = 256
	writeTimeout = 2 * time.Minute
	// keepUncollected is how long a login stays whose token no client came for.
	keepUncollected = time.Hour
)
