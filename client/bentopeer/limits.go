package bentopeer

import "time"

const (
	// maxInline is the most characters of an asset that Bento puts in an op.
	maxInline = 65_536
	// maxOpsBytes is the plaintext of one frame of ops, which base64 keeps under the relay's limit.
	maxOpsBytes = 1_300_000
	// maxDownloadBytes is where downloads stop, so that entries which others add cannot
	// make a file too large to write.
	maxDownloadBytes = 200 << 20
	// maxRetries is how often a frame is sent again after the relay has asked for a pause.
	maxRetries = 4
	maxPause   = time.Minute

	// patience bounds each wait for the relay.
	patience    = time.Minute
	blobTimeout = 5 * time.Minute
	// heartbeat repeats presence, which Bento forgets after 13 seconds.
	heartbeat = 5 * time.Second

	// pollInterval is how often a watched file is looked at. For timestampTick after a save
	// its content is compared too, as a second one may leave the time as it is.
	pollInterval  = 100 * time.Millisecond
	timestampTick = 2 * time.Second
	// savePatience is how long it may be unreadable before the user is told.
	savePatience = time.Second
	// gapPatience is how long edits wait for an earlier one before the log is read again.
	gapPatience       = 10 * time.Second
	maxReconnectPause = 15 * time.Second
)
