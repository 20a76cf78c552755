package device

import "time"

const (
	// maxAttempts is how often Sync starts again on a file that changes under it.
	maxAttempts = 5
	// maxDropped bounds Result.Dropped, whose length is up to other members.
	maxDropped = 100
	// maxNameBytes bounds a name that the user claims.
	maxNameBytes = 200
	// lockWait lets one short command on a file finish before the next gives up.
	lockWait = 3 * time.Second
)
