package relay

import (
	"cmp"
	"errors"
	"time"

	"github.com/lanyard-sso/lanyard/wire"
)

// Limits bounds a relay. A field left at zero takes the default in its comment.
type Limits struct {
	// Sockets is the most sockets in all, of which open rooms get half. 20,000.
	Sockets int
	// RoomSockets is the most sockets in one room. One invite gets half, and the
	// last tenth is kept from readers and guests. 1,000.
	RoomSockets int
	// Joining is the most sockets that have not answered their challenge. One more
	// closes the oldest of the network that has most. 2,048.
	Joining int
	// MessagesPerSecond and BytesPerSecond are what a socket may send on average
	// over ten seconds. Past them it is read more slowly. 1,000 and 8 MiB.
	MessagesPerSecond, BytesPerSecond int
	// QueueBytes is how far a socket may fall behind before it is closed. 4 MiB.
	QueueBytes int
	// LargeBytes is the most that large messages and blobs take on their way in,
	// and again on their way out. Open rooms have a quarter as much of their own.
	// One room gets a third. Past it, transfers wait. 128 MiB.
	LargeBytes int64
	// RoomBytes is the most that the log and checkpoints of an organisation's room
	// take, and again its blobs. The last quarter is kept for full writers. 16 GiB.
	RoomBytes int64
	// OpenRoomBytes and OpenBlobBytes are the same for an open room. 96 and 256 MiB.
	OpenRoomBytes, OpenBlobBytes int64
	// OpenRoomCount is the most open rooms that are stored. 10,000.
	OpenRoomCount int
	// JoinTimeout is how long a socket has to answer its challenge. 10 s.
	JoinTimeout time.Duration
	// IdleTimeout is how long a socket may be silent. Halfway, it is pinged. 2 min.
	IdleTimeout time.Duration
	// BentoRoomLife is how long a Bento room is kept after its last use. 30 days.
	BentoRoomLife time.Duration
}

func (l Limits) withDefaults() (Limits, error) {
	if min(l.Sockets, l.RoomSockets, l.Joining, l.MessagesPerSecond, l.BytesPerSecond, l.QueueBytes, l.OpenRoomCount) < 0 ||
		min(l.LargeBytes, l.RoomBytes, l.OpenRoomBytes, l.OpenBlobBytes) < 0 || min(l.JoinTimeout, l.IdleTimeout, l.BentoRoomLife) < 0 {
		return l, errors.New("a relay's limit cannot be negative")
	}
	return Limits{
		Sockets:           cmp.Or(l.Sockets, 20_000),
		RoomSockets:       cmp.Or(l.RoomSockets, 1_000),
		Joining:           cmp.Or(l.Joining, 2_048),
		MessagesPerSecond: cmp.Or(l.MessagesPerSecond, 1_000),
		BytesPerSecond:    cmp.Or(l.BytesPerSecond, 8<<20),
		QueueBytes:        cmp.Or(l.QueueBytes, 4<<20),
		LargeBytes:        cmp.Or(l.LargeBytes, 128<<20),
		RoomBytes:         cmp.Or(l.RoomBytes, 16<<30),
		OpenRoomBytes:     cmp.Or(l.OpenRoomBytes, 96<<20),
		OpenBlobBytes:     cmp.Or(l.OpenBlobBytes, 256<<20),
		OpenRoomCount:     cmp.Or(l.OpenRoomCount, 10_000),
		JoinTimeout:       cmp.Or(l.JoinTimeout, 10*time.Second),
		IdleTimeout:       cmp.Or(l.IdleTimeout, 2*time.Minute),
		BentoRoomLife:     max(cmp.Or(l.BentoRoomLife, 30*24*time.Hour), 3*visitInterval),
	}, nil
}

// sharedPart is how much of a room's quota those may use who cannot write everything.
// Otherwise a commenter could fill the room, and so stop its writers.
func sharedPart(quota int64) int64 { return quota - quota/4 }

const (
	// maxInFlight is how many frames of one socket wait for a commit. Past it, the
	// socket is not read.
	maxInFlight = 128
	// maxBatch is the most frames in one commit.
	maxBatch = 1024
	// maxKeySockets is the most sockets of one member key in a room.
	maxKeySockets = 32
	// roomShare says that one room gets a third of LargeBytes.
	roomShare = 3
	// ipv6NetworkBits is how much of an address names a site.
	ipv6NetworkBits = 56
	// flushShare is the most sockets that one goroutine writes to in turn.
	flushShare = 256

	// pageEntries is how many entries a replay reads at once. Those that are longer
	// than pageBodyBytes are read singly.
	pageEntries   = 128
	pageBodyBytes = 4 << 10
	// maxSentChains is how many chains a replay remembers having sent.
	maxSentChains = wire.RememberedChains

	// chainCost is how many messages the check of a chain, or a look at the database, counts for.
	chainCost = 20
	// maxRoomRevocations and maxRevokedName bound what an open room's owner revokes.
	maxRoomRevocations = 10_000
	maxRevokedName     = 128
	// maxBlobs is the most blobs in one room.
	maxBlobs = 20_000

	// The readers of an `sso` room may store readerKeysRate bytes a second in `keys`
	// frames of up to smallKeysBytes, and as much again in larger ones.
	readerKeysRate  = 1 << 10
	readerKeysBurst = 3 << 20
	smallKeysBytes  = 4 << 10

	// reservedConnections serve a commit, the reads in its turn, the news, and the comparing.
	reservedConnections = 4
	// newsBacklog is how many bytes may wait to be told to other nodes.
	newsBacklog = 16 << 20
	// maxNewsEntryBytes is the most of a room's entries that go with the news of a
	// commit. Past it, other nodes read them from the log.
	maxNewsEntryBytes = 64 << 10
	// compareInterval is how late an entry or a revocation arrives whose news was lost.
	compareInterval = time.Second
	// signerLife is how long the unused chain of another node's socket is kept, at least.
	signerLife = time.Minute
	// A ticket's node is asked ticketQuestions times, ticketPatience apart.
	ticketQuestions = 3
	ticketPatience  = time.Second
	tagBytes        = 15

	// sweepInterval is how late a quiet socket is closed after its chain expires.
	// Nothing is stored from it or sent to it in between.
	sweepInterval = 250 * time.Millisecond
	// visitInterval is how often the use of a Bento room is recorded.
	visitInterval = time.Hour
	// drainTime is how long Close waits for peers to hang up.
	drainTime = time.Second
)
