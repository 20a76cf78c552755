package relay

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
)

// submit hands a submission to the committer. It waits while too many of the
// socket's are in flight, which slows a sender to the speed of the disk.
func (s *socket) submit(sub *submission) error {
	sub.socket, sub.room = s, s.room
	s.inFlight <- struct{}{}
	s.pending.Add(1)
	sub.lease.Hold()
	if s.relay.commits.Add(sub) != nil {
		sub.done()
		return errShutdown
	}
	return nil
}

// submitAndWait returns once all that the socket has submitted is settled.
func (s *socket) submitAndWait(sub *submission) error {
	defer s.pending.Wait()
	return s.submit(sub)
}

func (sub *submission) done() {
	sub.lease.Release()
	if s := sub.socket; s != nil {
		<-s.inFlight
		s.pending.Done()
	} else {
		sub.room.following.Add(-1)
	}
}

// commit stores a batch and answers it. Nobody hears of an entry before it is durable.
func (r *Relay) commit(submissions []*submission) error {
	looked := map[*room]error{} // one look serves all who asked before it
	for _, sub := range submissions {
		if sub.action != refresh {
			continue
		}
		if _, done := looked[sub.room]; !done && !r.takeNews(sub.room, sub.news) {
			if _, looked[sub.room] = r.refresh(sub.room); looked[sub.room] != nil {
				sub.room.unsure.Store(true)
			}
		}
		sub.invalid = looked[sub.room]
	}
	p := r.write(submissions)
	r.tellStored(p)
	r.publish(submissions, p)
	return nil
}

// write returns a plan that is stored, or one that refuses every frame. It first
// trusts what it remembers of the logs, and if that fails, reads them in its turn.
func (r *Relay) write(submissions []*submission) *plan {
	p := r.plan(submissions, nil)
	if p.empty() {
		return p
	}
	var failure error
	if !r.contended {
		if failure = r.attempt(func() error { return r.urgent.Append(r.ctx, &p.Batch) }); failure == nil {
			return p
		}
	}
	// The commit may have succeeded all the same, or another node may have taken its
	// places. Planning on from memory would fork the log.
	tried := failure != nil // p may be stored
	prepare := func() (_ *store.Batch, err error) {
		if tried {
			if stored, err := r.isStored(p); stored || err != nil {
				return new(store.Batch), err
			}
		}
		tried = false
		if r.contended, err = r.refreshAll(slices.Collect(maps.Keys(p.states))); err != nil {
			return nil, err
		}
		p, tried = r.plan(submissions, nil), true
		return &p.Batch, nil
	}
	err := r.attempt(func() error { return r.urgent.AppendInTurn(r.ctx, prepare) })
	if err == nil {
		return p
	}
	if tried {
		if stored, _ := r.isStored(p); stored {
			return p
		}
	}
	for room := range p.states {
		room.unsure.Store(true)
	}
	return r.plan(submissions, r.refusal(errors.Join(failure, err)))
}

// isStored looks at every part of a plan. One part proves nothing: a member can send
// the same frame to two nodes, and both may give it the same place and time.
func (r *Relay) isStored(p *plan) (bool, error) {
	ctx, cancel := context.WithTimeout(r.ctx, store.Timeout)
	defer cancel()
	for room, state := range p.states {
		if state.Position == room.current().Position {
			continue
		}
		if stored, err := r.passesThrough(ctx, room.id, state.Mark); !stored {
			return false, err
		}
	}
	for _, c := range p.Checkpoints {
		stored, err := r.urgent.State(ctx, c.Room)
		if err != nil || stored.CheckpointBytes == 0 || stored.Checkpoint.Q < c.Q {
			return false, err
		}
	}
	return true, nil
}

func (r *Relay) refreshAll(rooms []*room) (moved bool, err error) {
	if r.bus != nil {
		if rooms, err = r.compare(r.ctx, r.urgent, rooms); err != nil {
			return false, err
		}
	}
	for _, room := range rooms {
		changed, err := r.refresh(room)
		if err != nil {
			return false, err
		}
		moved = moved || changed
	}
	return moved, nil
}

func (r *Relay) passesThrough(ctx context.Context, room int64, mark store.Mark) (bool, error) {
	found, err := r.urgent.Mark(ctx, room, mark.Q)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && found.Head == mark.Head, err
}

// refresh brings a room up to its stored log, and sends members what they missed.
func (r *Relay) refresh(room *room) (moved bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, store.Timeout)
	defer cancel()
	known := room.current()
	state, err := r.urgent.State(ctx, room.id)
	if err != nil || state == known || room.retired.Load() {
		return false, err
	}
	continues, err := r.passesThrough(ctx, room.id, known.Mark)
	if err != nil {
		return false, err
	}
	pruned := room.token != nil && state.Checkpoint.Q > known.Q
	if !continues && !pruned || state.Checkpoint.Q < known.Checkpoint.Q {
		r.log.Warn("a room's stored log has gone back; its members must join again", "room", room.name)
		r.retire(room)
		return true, nil
	}
	var missed []delivery
	if state.Stored-known.Stored > int64(r.limits.QueueBytes) {
		room.outrun(state)
		return true, nil
	}
	var from *signer
	reader := &logReader{store: r.urgent, room: room, at: known.Q}
	reader.introduce = func(ctx context.Context, id []byte) (err error) {
		from, err = r.storedSigner(ctx, room, id)
		return err
	}
	reader.emit = func(text []byte, _ *link.Lease) error {
		missed = append(missed, delivery{text: text, signer: from})
		return nil
	}
	if err := reader.readTo(ctx, state.Q); err != nil {
		return false, err
	}
	room.advance(state, missed)
	return true, nil
}

// outrun moves a room on by more than its sockets' queues hold, so they must replay.
func (room *room) outrun(state store.State) {
	room.mu.Lock()
	defer room.mu.Unlock()
	room.state = state
	for _, s := range room.sockets {
		if s.arrival != 0 {
			s.close(errSlow)
		}
	}
}

// publish makes a plan the state of its rooms, and tells their members.
func (r *Relay) publish(submissions []*submission, p *plan) {
	for s, halt := range p.halts {
		s.halt = halt
	}
	for pass := range p.chains {
		pass.stored = true
	}
	// A replay ends under its room's lock, so it must find all of a commit or none.
	// Nothing else ever holds the locks of two rooms.
	for room, state := range p.states {
		room.mu.Lock()
		room.state = *state
	}
	for _, sub := range submissions {
		if sub.action == addEntry || sub.action == addCheckpoint {
			sub.socket.send(sub.socket.dialect.answer(sub), nil)
		}
		switch d := (delivery{text: sub.text, lease: sub.lease, t: sub.t}); {
		case sub.refusal != nil:
			r.counters.refusals.Add(1)
		case sub.text == nil:
		case sub.certified():
			d.signer = &sub.pass.signer
			sub.room.deliver(d)
		default:
			d.except = sub.socket
			sub.room.deliver(d)
		}
	}
	var sockets []*socket
	for room := range p.states {
		sockets = append(sockets, room.sockets...)
		room.mu.Unlock()
	}
	if !p.empty() {
		r.counters.commits.Add(1)
		r.counters.entries.Add(uint64(len(p.Entries)))
		r.counters.checkpoints.Add(uint64(len(p.Checkpoints)))
	}
	flush(sockets)
	for _, sub := range submissions {
		sub.done()
	}
}
