package crdt

// The limits that Judge applies decide verdicts, so they are part of a room's
// rules: every replica must have the same ones.
const (
	maxInputBytes = 1 << 30 // a document, a batch of ops, a saved state or a checkpoint
	maxBatchOps   = 1 << 20
	maxWaitingOps = 1 << 20 // held by Apply for a gap, a seed or an anchor

	// A batch may hold an op for every minOpBytes, which is below any real one, and
	// spareOps more. Empty objects would take hundreds of times their size in memory.
	minOpBytes = 32
	spareOps   = 64

	maxCounter   = 1<<53 - 1 // sequence numbers and clocks are JavaScript integers
	maxClockJump = 1 << 16   // how far one op may move an ordered document's clock
	// maxRestoredClock leaves a false checkpoint no way to run the clock out.
	maxRestoredClock = maxCounter / 2

	maxActorBytes = 64
	maxIDBytes    = 256
	maxKeyBytes   = 1024
	maxOrderKey   = 128 // digits; Diff spreads a list's keys again before it needs more

	// maxDepth bounds the nesting of a property's value. It leaves the JSON parser
	// room for the document, op or saved state around the value.
	maxDepth = 128
	// maxPartDepth bounds a comment or a table cell, which sits inside a property.
	maxPartDepth = maxDepth - 8

	maxCommentBytes = 64 << 10
	maxReplies      = 1000 // by one person in one thread, deleted ones included
	// maxThreadReplies bounds the walk that judges a deletion, however many keys a guest makes.
	maxThreadReplies = 3 * maxReplies
	// keptVersions is how many versions of a comment can vouch for its author.
	keptVersions = 8

	// maxOpTokens is where a long deletion or paste goes on in another op, so that
	// each op fits in a frame.
	maxOpTokens = 8192

	// maxTextGrowth is how many bytes Diff adds to a text as tokens, which take four
	// times their size in an op. A larger paste writes the text whole.
	maxTextGrowth = 4 << 20

	maxUndoSteps = 200

	maxTableCells = 20_000 // a larger table is one value, as in Bento
)
