package sqldb

import "time"

const (
	sqliteReaders       = 8
	postgresConnections = 16
	connectTimeout      = 10 * time.Second
	// SQLite's log is folded into the file at checkpointPages. A page that was written many
	// times is copied once, and readers still search a single hash table.
	checkpointPages = 4000
	writerCacheKiB  = 8 << 10
	// A SQLite connection keeps this many statements, each of at most this length.
	maxKeptStatements = 256
	maxKeptQueryBytes = 2 << 10
	// migrationWaitSeconds is how long a node waits for another's migration.
	migrationWaitSeconds = 600

	// busPartBytes, in base64 and with its header, is under NOTIFY's 8,000 bytes.
	busPartBytes = 5_850
	busHeartbeat = 5 * time.Second
	// busSilence is how long a listener hears nothing before it connects again.
	busSilence = 3 * busHeartbeat
	busRetry   = 100 * time.Millisecond
)
