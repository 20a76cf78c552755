package client

import (
	"context"
	"errors"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// checkpointWork is one socket's part in the room's checkpoints.
type checkpointWork struct {
	// tail is the relay's latest word on the log's bytes since a checkpoint, and
	// stateSize the size of a checkpoint when last measured.
	tail, stateSize int64
	// covered is the last entry that a guest is known not to be sent, sent the last that
	// this socket's latest checkpoint covers, and wanted one that the next should cover.
	covered, sent, wanted uint64
	// asked is an entry that another member wants covered.
	asked uint64
}

func (c *checkpointWork) outgrown() bool { return c.tail > max(c.stateSize, minCheckpointTail) }
func (c *checkpointWork) mayBeDue() bool { return c.outgrown() || c.wanted > c.covered }

func (l *link) checkpointPending() bool {
	for _, out := range l.unacked {
		if out.kind == wire.KindSnap {
			return true
		}
	}
	return false
}

func (r *Room) noteTail(tail int64) {
	if r.link.checkpoints.tail = tail; r.link.checkpoints.mayBeDue() {
		r.wake.send()
	}
}

// noteCheckpoint records that the relay has one up to entry q, and tells whoever asked.
func (r *Room) noteCheckpoint(q uint64) {
	c := &r.link.checkpoints
	if c.covered = max(c.covered, q); c.asked == 0 {
		return
	}
	if c.asked <= c.covered {
		c.asked, r.presence.mine.Stored, r.presence.due = 0, c.covered, true
	}
	r.wake.send()
}

func (r *Room) hearOfCheckpoints(from *replica.Member, frame presenceFrame) {
	c, at := &r.link.checkpoints, r.local.Position().Q
	if from.Grant.FullWriter() {
		c.covered = max(c.covered, min(frame.Stored, at))
	}
	wants := min(frame.Wants, at)
	if _, guest := from.Grant.Invite(); wants > c.asked && !guest && r.local.MayCheckpoint() && (wants <= c.covered || r.mayAsk(from.Who)) {
		c.asked = wants
	}
	r.noteCheckpoint(0)
}

// mayAsk counts a request for a new checkpoint, unless that person has made too many.
func (r *Room) mayAsk(who string) bool {
	cost := time.Duration(max(r.link.checkpoints.stateSize, minCheckpointTail)) * time.Second / askedCheckpointRate
	owed := max(0, time.Until(r.askedUntil[who])) + cost
	if owed > askedCheckpoints*cost {
		return false
	}
	r.askedUntil[who] = time.Now().Add(owed)
	return true
}

// KeepCheckpoints has a full writer count others' edits towards the next checkpoint.
// Otherwise it hears of the log's growth only when it joins or edits, so that
// members who merely watch do not all write the same one.
func (r *Room) KeepCheckpoints() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepsCheckpoints = true
}

// dueCheckpoint returns a checkpoint if one is wanted, or once replaying the log since
// the last one costs a joiner more than reading the state would.
func (r *Room) dueCheckpoint() []byte {
	c := &r.link.checkpoints
	asked := c.asked > c.covered
	if !asked && !c.mayBeDue() {
		return nil
	}
	if !r.local.MayCheckpoint() || r.link.checkpointPending() {
		c.tail, c.wanted = 0, 0
		return nil
	}
	state := r.local.Checkpoint()
	if c.stateSize = int64(len(state)); !asked && !c.mayBeDue() {
		return nil
	}
	if c.tail, c.wanted, c.sent = 0, 0, r.local.Position().Q; len(state) > replica.MaxBodyBytes {
		c.asked = 0
		return nil
	}
	return state
}

var errNoWriter = errors.New("a guest would be sent the room's latest edits, deleted text included, and only someone who may write the whole " +
	"document can prevent that: try again later, while one of them has the room open, or ask them to share it")

// Checkpoint returns once the relay has a checkpoint of the log as it is now, so that a
// guest who joins later is sent none of the entries before it. A member who is no full
// writer asks those who are online.
func (r *Room) Checkpoint(ctx context.Context) error {
	var on *link
	var q uint64
	var since time.Time
	return r.await(ctx, func() (bool, error) {
		if !r.link.caughtUp() || !r.link.idle() || len(r.local.Outbox()) > 0 {
			return false, nil
		}
		c, writes := &r.link.checkpoints, r.local.Me().Grant.FullWriter()
		if on == nil {
			q = r.local.Position().Q
		}
		switch waited := time.Since(since); {
		case q <= max(c.covered, 1):
			return true, nil
		case on != r.link && writes:
			c.wanted = q
		case on != r.link:
			r.presence.mine.Wants, r.presence.due = q, true
		case writes:
			return true, errors.New("no checkpoint could be stored, so a guest would be sent the room's history: the document is too large, or the room is full")
		case waited >= checkpointPatience || waited >= answerPatience && !r.presence.hasFullWriter():
			return true, errNoWriter
		default:
			return false, nil
		}
		on, since = r.link, time.Now()
		r.announceIn(answerPatience)
		r.announceIn(checkpointPatience)
		r.wake.send()
		return false, nil
	})
}
