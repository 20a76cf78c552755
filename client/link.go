package client

import (
	"context"
	"sync"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// link is what lasts as long as one socket.
type link struct {
	// chain is the one that the relay has for this socket.
	chain certs.Chain
	ready bool
	// ticket lets blob requests act for the socket.
	ticket      string
	revocations map[string]*revocation
	keys        keyWork
	// unacked holds the stored frames that the relay has not answered, by id.
	unacked map[string]outgoing
	lastID  uint64
	// queue holds stored frames other than batches, until the writer takes them.
	queue       []outgoing
	seeded      bool
	checkpoints checkpointWork
}

type outgoing struct {
	kind  wire.Kind
	batch *replica.Batch
}

func (l *link) caughtUp() bool { return l != nil && l.ready && !l.keys.locked }

func (l *link) idle() bool {
	return len(l.unacked) == 0 && len(l.queue) == 0 && !l.checkpoints.mayBeDue() && !l.keys.busy && l.keys.awaited == 0
}

func (l *link) enqueue(kind wire.Kind, body []byte) {
	l.queue = append(l.queue, outgoing{kind, &replica.Batch{Body: body}})
}

// runSocket joins the room, and returns why the socket ended.
func (r *Room) runSocket(ctx context.Context) error {
	r.mu.Lock()
	request := wire.Join{
		Chain: r.local.Me().Chain, Since: r.local.Position(),
		// A checkpoint would skip the verdicts on edits whose acknowledgement was lost.
		Full: len(r.local.Outbox()) > 0 || r.recovery != nil || r.distrustCheckpoints,
	}
	r.mu.Unlock()
	conn, err := r.join(ctx, request)
	if err != nil {
		return err
	}
	defer conn.Close()

	r.mu.Lock()
	r.link = &link{
		chain: request.Chain, unacked: map[string]outgoing{}, revocations: map[string]*revocation{},
		checkpoints: checkpointWork{stateSize: r.disk.documentBytes},
	}
	r.local.Rewind()
	r.mu.Unlock()

	// A failed write ends nothing by itself: the reader is about to learn why.
	ctx, end := context.WithCancelCause(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() { end(r.readLoop(ctx, conn)) })
	tasks.Go(func() { end(r.keepLease(ctx)) })
	tasks.Go(func() { r.keepKeys(ctx) })
	tasks.Go(func() {
		if err := r.writeLoop(ctx, conn); isPermanent(err) {
			end(err)
		}
	})
	tasks.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.link, r.presence.peers = nil, nil
	r.announce()
	return context.Cause(ctx)
}
