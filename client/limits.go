package client

import "time"

const (
	// maxOutboxBytes is how much may wait for the relay before an edit is refused.
	maxOutboxBytes = 256 << 20
	// journalLife is how long accepted edits are kept, to be sent again if the
	// relay is restored from a backup.
	journalLife = 90 * 24 * time.Hour
	// maxTailBytes is how many entries are stored beside the state before it is written anew.
	maxTailBytes = 64 << 10
	// minCheckpointTail keeps a tiny document from being checkpointed at every edit.
	minCheckpointTail = 16 << 10
	// One person can ask for askedCheckpoints at once, and then for askedCheckpointRate
	// bytes of them a second. The relay keeps every one, within the room's quota.
	askedCheckpoints    = 5
	askedCheckpointRate = 256
	// checkpointPatience is how long Checkpoint waits for a full writer who is online.
	checkpointPatience = 30 * time.Second

	joinTimeout  = 20 * time.Second
	pingInterval = 20 * time.Second
	// quietTimeout ends a socket that delivers nothing, not even the answer to a ping.
	quietTimeout = 2 * time.Minute
	// slowestTransfer, in bytes a second, is half of what a relay waits for.
	slowestTransfer = 32 << 10
	saveInterval    = 5 * time.Second

	minBackoff = 250 * time.Millisecond
	maxBackoff = 15 * time.Second
	// maxQuickRetries is how often in a row the room reconnects without a pause.
	maxQuickRetries = 3
	// freshLease is how long a new certificate is taken for the last word on the grant.
	freshLease = time.Second

	// answerPatience is how long the room waits to hear from a member who may be online.
	answerPatience = 3 * time.Second
	// A member waits up to dutyJitter for each other one online before it does what
	// any of them could.
	dutyJitter    = 20 * time.Millisecond
	maxDutyJitter = 2 * time.Second

	// maxPresenceBytes leaves room in a live frame for the payload header.
	maxPresenceBytes = 15 << 10
	// presenceTimeout forgets a member who has missed three pings' worth of presence.
	presenceTimeout = 3*pingInterval + 5*time.Second
	// presenceInterval is the least time between two presence frames.
	presenceInterval = 50 * time.Millisecond
)
