package client

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func (r *Room) writeLoop(ctx context.Context, conn Conn) error {
	ping, save := time.NewTicker(pingInterval), time.NewTicker(saveInterval)
	defer ping.Stop()
	defer save.Stop()
	for {
		var messages [][]byte
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-save.C:
			err = r.Save()
		case <-ping.C:
			messages = append(messages, []byte(wire.Ping))
			r.heartbeat()
		case <-r.wake:
			messages, err = r.drain()
		}
		if err != nil {
			return permanent{err}
		}
		for _, message := range messages {
			if err := send(ctx, conn, message); err != nil {
				return err
			}
		}
	}
}

// drain seals all that waits to be sent. It does so under one hold of the lock, so
// that a renewed chain always goes out before the first frame that names it.
func (r *Room) drain() ([][]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var messages [][]byte
	if chain := r.local.Me().Chain; chain != r.link.chain {
		r.link.chain = chain
		messages = append(messages, (&wire.Message{Control: wire.CtlRenew, ChainText: chain}).Encode())
	}
	if !r.link.ready {
		return messages, nil
	}
	for id, revocation := range r.link.revocations {
		if !revocation.sent {
			revocation.sent = true
			messages = append(messages, (&wire.Message{ID: id, Control: wire.CtlRevoke, ChainText: revocation.list}).Encode())
		}
	}
	content, err := r.contentToSend()
	if err != nil {
		return nil, err
	}
	queue := append(r.link.queue, content...)
	r.link.queue = nil
	for _, out := range queue {
		frame, err := r.local.Seal(out.kind, out.batch, r.config.Key)
		if err != nil {
			return nil, errors.Join(errors.New("cannot seal a frame"), err)
		}
		message := wire.Message{Frame: frame}
		if out.kind != wire.KindLive {
			r.link.lastID++
			message.ID = strconv.FormatUint(r.link.lastID, 36)
			r.link.unacked[message.ID] = out
		}
		messages = append(messages, message.Encode())
	}
	r.announce()
	return messages, nil
}

// contentToSend returns the frames that take the content key, unless they must wait for one.
func (r *Room) contentToSend() (queue []outgoing, err error) {
	if _, ok := r.local.SendingKey(); !ok || r.link.keys.locked {
		r.link.checkpoints.tail, r.link.checkpoints.wanted = 0, 0
		return nil, nil
	}
	batches, setback := r.local.Unsent()
	if err := r.absorb(setback); err != nil {
		return nil, err
	}
	if state := r.dueCheckpoint(); state != nil {
		queue = append(queue, outgoing{wire.KindSnap, &replica.Batch{Body: state}})
	}
	for _, batch := range batches {
		queue = append(queue, outgoing{wire.KindOps, batch})
	}
	if body := r.presence.next(r.wake); body != nil {
		queue = append(queue, outgoing{wire.KindLive, &replica.Batch{Body: body}})
	}
	return queue, nil
}
