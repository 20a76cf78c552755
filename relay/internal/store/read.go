package store

import (
	"context"
	"errors"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/wire"
)

// Mark is a log as of one entry. The zero value is the empty log.
type Mark struct {
	wire.Position
	T int64
	// Ciphertext and Stored are running totals of bytes: of the entries' ciphertext,
	// and of all that the entries and their chains take.
	Ciphertext, Stored int64
}

// State is all that a relay needs to know of a log to add to it.
type State struct {
	// Mark is the newest entry, but T is no earlier than the newest checkpoint's.
	Mark
	// First is the ciphertext of entry 1.
	First int64
	// Checkpoint is the newest one, if CheckpointBytes, the size of all, is not 0.
	Checkpoint      Checkpoint
	CheckpointBytes int64
}

// Checkpoint says how much of a log a checkpoint covers.
type Checkpoint struct {
	Q          uint64
	Ciphertext int64
}

// Tail is the ciphertext after the newest checkpoint, or after entry 1.
func (s *State) Tail() int64 { return s.Ciphertext - max(s.First, s.Checkpoint.Ciphertext) }

// Record is a stored entry or checkpoint.
type Record struct {
	Q uint64
	// Chain is the ID of the signer's chain, and nil in a Bento room.
	Chain []byte
	Size  int64
	// Body is the message. If it is large it is nil, and Store.Body reads it.
	Body       []byte
	checkpoint bool
}

func (r *Record) fields() []any { return []any{&r.Q, &r.Chain, &r.Size, &r.Body} }

type hashColumn struct{ hash *certs.Hash }

func (c hashColumn) Scan(value any) error {
	if b, ok := value.([]byte); !ok || copy(c.hash[:], b) != len(c.hash) {
		return errors.New("a stored head is damaged")
	}
	return nil
}

// State reads a log's state.
func (s *Store) State(ctx context.Context, room int64) (state State, err error) {
	// Checkpoints come first, so that none is seen to cover more than the log holds.
	var checkpointT int64
	err = s.db.Read.QueryRowContext(ctx, `SELECT q, ciphertext, t, stored FROM relay_checkpoints WHERE room = $1 ORDER BY q DESC LIMIT 1`, room).
		Scan(&state.Checkpoint.Q, &state.Checkpoint.Ciphertext, &checkpointT, &state.CheckpointBytes)
	if optional(err) != nil {
		return state, err
	}
	err = s.db.Read.QueryRowContext(ctx, `SELECT q, head, t, ciphertext, stored, COALESCE((SELECT ciphertext FROM relay_entries WHERE room = $1 AND q = 1), 0)
		FROM relay_entries WHERE room = $1 ORDER BY q DESC LIMIT 1`, room).
		Scan(&state.Q, hashColumn{&state.Head}, &state.T, &state.Ciphertext, &state.Stored, &state.First)
	state.T = max(state.T, checkpointT)
	return state, optional(err)
}

// Mark reads a log as of entry q.
func (s *Store) Mark(ctx context.Context, room int64, q uint64) (mark Mark, err error) {
	if mark.Q = q; q == 0 {
		return mark, nil
	}
	err = s.db.Read.QueryRowContext(ctx, `SELECT head, t, ciphertext, stored FROM relay_entries WHERE room = $1 AND q = $2`, room, q).
		Scan(hashColumn{&mark.Head}, &mark.T, &mark.Ciphertext, &mark.Stored)
	return mark, err
}

// Entries reads the entries in (after, until] that have not been pruned, leaving
// out the bodies that are longer than maxBody.
func (s *Store) Entries(ctx context.Context, room int64, after, until uint64, maxBody int) ([]Record, error) {
	return collect(ctx, s.db.Read, (*Record).fields, `SELECT q, chain, length(body), CASE WHEN length(body) <= $4 THEN body END
		FROM relay_entries WHERE room = $1 AND q > $2 AND q <= $3 ORDER BY q`, room, after, until, maxBody)
}

// Checkpoint finds the newest checkpoint that covers no more than until.
func (s *Store) Checkpoint(ctx context.Context, room int64, until uint64) (Record, error) {
	record := Record{checkpoint: true}
	err := s.db.Read.QueryRowContext(ctx, `SELECT q, chain, length(body), NULL FROM relay_checkpoints
		WHERE room = $1 AND q <= $2 ORDER BY q DESC LIMIT 1`, room, until).Scan(record.fields()...)
	return record, err
}

// CheckpointFrom finds the oldest checkpoint that covers at least least.
func (s *Store) CheckpointFrom(ctx context.Context, room int64, least uint64) (Record, error) {
	record := Record{checkpoint: true}
	err := s.db.Read.QueryRowContext(ctx, `SELECT q, chain, length(body), NULL FROM relay_checkpoints
		WHERE room = $1 AND q >= $2 ORDER BY q LIMIT 1`, room, least).Scan(record.fields()...)
	return record, err
}

// Body reads the body that a record came without.
func (s *Store) Body(ctx context.Context, room int64, record Record) (body []byte, err error) {
	query := `SELECT body FROM relay_entries WHERE room = $1 AND q = $2`
	if record.checkpoint {
		query = `SELECT body FROM relay_checkpoints WHERE room = $1 AND q = $2`
	}
	err = s.db.Read.QueryRowContext(ctx, query, room, record.Q).Scan(&body)
	return body, err
}

// Chain reads a chain that a record names.
func (s *Store) Chain(ctx context.Context, room int64, id []byte) (chain certs.Chain, err error) {
	err = s.db.Read.QueryRowContext(ctx, `SELECT chain FROM relay_chains WHERE room = $1 AND id = $2`, room, id).Scan(&chain)
	return chain, err
}
