package relay

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// logReader reads a log from the database in pages, as messages for a socket.
type logReader struct {
	store *store.Store
	room  *room
	// budget is nil if the caller has bounded what it reads.
	budget *link.Budget
	emit   func(text []byte, lease *link.Lease) error
	// introduce gets the ID of each record's chain before emit gets the record.
	introduce func(ctx context.Context, id []byte) error
	// at is the last entry that has been emitted, or that a checkpoint stood for.
	at     uint64
	chains map[string]bool
}

var errGap = errors.New("a room's log has a gap")

// checkpoint emits the newest checkpoint that covers least to most entries, if there is one.
func (l *logReader) checkpoint(ctx context.Context, least, most uint64) error {
	for {
		record, err := l.store.Checkpoint(ctx, l.room.id, most)
		if errors.Is(err, store.ErrNotFound) || err == nil && record.Q < least {
			return nil
		}
		if err == nil {
			err = l.record(ctx, record)
		}
		if !errors.Is(err, errGap) { // or else a newer one has just replaced it
			clear(l.chains) // by the checkpoint's time, chains of later entries may have expired
			return err
		}
	}
}

// readTo emits entries until it is at end, or past it by a checkpoint.
func (l *logReader) readTo(ctx context.Context, end uint64) error {
	for l.at < end {
		err := l.page(ctx, min(end, l.at+pageEntries))
		if before := l.at; errors.Is(err, errGap) && l.room.token != nil {
			// A Bento snapshot has pruned what was still to be read.
			if err = l.checkpoint(ctx, before+1, math.MaxInt64); err == nil && l.at == before {
				err = errGap
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readCheckpointsTo emits entries up to the last checkpoint before end, and each
// checkpoint after the last entry that it covers.
func (l *logReader) readCheckpointsTo(ctx context.Context, end uint64) error {
	for least := l.at; ; least = l.at + 1 {
		record, err := l.store.CheckpointFrom(ctx, l.room.id, least)
		if errors.Is(err, store.ErrNotFound) || err == nil && record.Q > end {
			return nil
		}
		if err == nil {
			err = l.readTo(ctx, record.Q)
		}
		if err == nil {
			err = l.record(ctx, record)
		}
		if err != nil {
			return err
		}
	}
}

func (l *logReader) page(ctx context.Context, end uint64) error {
	records, err := l.store.Entries(ctx, l.room.id, l.at, end, pageBodyBytes)
	if err == nil && uint64(len(records)) != end-l.at {
		return errGap
	}
	for i := 0; i < len(records) && err == nil; i++ {
		err = l.record(ctx, records[i])
		records[i].Body = nil
	}
	return err
}

func (l *logReader) record(ctx context.Context, record store.Record) (err error) {
	if err := l.introduce(ctx, record.Chain); err != nil {
		return err
	}
	var lease *link.Lease
	if record.Body == nil {
		if l.budget != nil {
			if lease, err = l.budget.Take(ctx, record.Size); err != nil {
				return err
			}
			defer lease.Release()
		}
		if record.Body, err = l.store.Body(ctx, l.room.id, record); errors.Is(err, store.ErrNotFound) {
			return errGap
		} else if err != nil {
			return err
		}
	}
	l.at = record.Q
	return l.emit(record.Body, lease)
}

func (l *logReader) emitChain(ctx context.Context, id []byte) error {
	if len(id) == 0 || l.chains[string(id)] {
		return nil
	}
	chain, err := l.store.Chain(ctx, l.room.id, id)
	if err != nil {
		return err
	}
	if l.chains == nil || len(l.chains) == maxSentChains {
		l.chains = map[string]bool{}
	}
	l.chains[string(id)] = true
	return l.emit(chainMessage(chain), nil)
}

// replay returns a reader that sends the log after entry since, no faster than the
// socket takes it.
func (s *socket) replay(since uint64) *logReader {
	unsent, most := 0, min(s.relay.limits.QueueBytes/4, link.SmallMessage*4)
	l := &logReader{store: s.relay.store, room: s.room, budget: s.room.downloads, at: since, emit: func(text []byte, lease *link.Lease) error {
		s.send(text, lease)
		// A lease left in the queue could be the one that the next record waits for.
		if unsent += len(text); unsent >= most || lease != nil {
			unsent = 0
			s.conn.Drain()
		}
		return s.conn.Context().Err()
	}}
	l.introduce = l.emitChain
	return l
}

// arrive replays to the end of the log, and switches the socket to live delivery
// under the lock that commits are published under: no entry is missed or repeated.
func (s *socket) arrive(reader *logReader, ready func(*store.State) []byte) error {
	room := s.room
	for {
		room.mu.Lock()
		state := room.state
		if reader.at == state.Q {
			room.arrivals++
			s.arrival = room.arrivals
			s.send(ready(&state), nil)
			room.mu.Unlock()
			s.conn.Flush()
			return nil
		}
		room.mu.Unlock()
		if !s.check(timeOf(&state, s.relay.now())) {
			return context.Canceled
		}
		var err error
		if reader.at < state.Q {
			err = reader.readTo(s.conn.Context(), state.Q)
		} else if state, err = s.stateAt(reader.at); state.Q < reader.at {
			reader.at = state.Q
		}
		if err != nil {
			return err
		}
	}
}

// stateAt returns the room's state, after a look at the database if it ends before
// entry q: another node may have stored more.
func (s *socket) stateAt(q uint64) (store.State, error) {
	if state := s.room.current(); q <= state.Q {
		return state, nil
	}
	if err := s.conn.Charge(chainCost); err != nil {
		return s.room.current(), err
	}
	// Anyone can ask for this, so the committer hears of it only if there is more.
	stored, err := s.relay.store.State(s.conn.Context(), s.room.id)
	if err == nil && stored.Position != s.room.current().Position {
		err = s.refresh()
	}
	return s.room.current(), err
}

// refresh returns once the socket's room is as the database has it.
func (s *socket) refresh() error {
	look := &submission{action: refresh}
	err := s.submitAndWait(look)
	if s.room.retired.Load() {
		err = errStorage
	}
	return cmp.Or(err, look.invalid)
}

// markAt returns the log as of entry q, and reports whether it has that entry.
func (s *socket) markAt(q uint64) (store.Mark, bool, error) {
	state, err := s.stateAt(q)
	if err != nil || q >= state.Q {
		return state.Mark, q == state.Q, err
	}
	mark, err := s.relay.store.Mark(s.relay.ctx, s.room.id, q)
	if errors.Is(err, store.ErrNotFound) {
		return mark, false, nil
	}
	return mark, true, err
}

func chainMessage(chain certs.Chain) []byte {
	return (&wire.Message{Control: wire.CtlChain, ChainText: chain}).Encode()
}
