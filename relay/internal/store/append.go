package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// Batch is what one commit adds, to any number of rooms.
type Batch struct {
	Chains      []NewChain
	Entries     []NewEntry
	Checkpoints []NewCheckpoint
}

// NewChain is a chain on its first use.
type NewChain struct {
	Room  int64
	ID    []byte
	Chain certs.Chain
}

// NewEntry is the next entry of a log.
type NewEntry struct {
	Room int64
	Mark
	// Follows is the head of the entry before it.
	Follows     certs.Hash
	Chain, Body []byte
}

// NewCheckpoint is a checkpoint that is newer than the room's others.
type NewCheckpoint struct {
	Room int64
	Checkpoint
	// Head is that of entry Q.
	Head certs.Hash
	T    int64
	// Stored is State.CheckpointBytes with this one.
	Stored      int64
	Chain, Body []byte
	// Prune erases the older checkpoints and the entries before Q. Entry Q stays,
	// since the log may end there.
	Prune bool
}

const (
	intoEntries = `INSERT INTO relay_entries (room, q, t, head, ciphertext, stored, chain, body) `
	insertEntry = intoEntries + `VALUES (?, ?, ?, ?, ?, ?, ?, ?)`
	// After a failover, a node may remember entries that the database has lost. So a
	// room's first new entry has no head, and fails, unless it follows the stored log.
	// Sorting gives every node one order of locks, so that two cannot deadlock.
	insertEntries = intoEntries + `SELECT room, q, t,
			CASE WHEN follows IS NULL OR follows = (SELECT e.head FROM relay_entries e WHERE e.room = n.room AND e.q = n.q - 1) THEN head END,
			ciphertext, stored, chain, body
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[], $5::bigint[], $6::bigint[], $7::bytea[], $8::bytea[], $9::bytea[])
			n (room, q, t, head, ciphertext, stored, chain, body, follows)
		WHERE (SELECT pg_advisory_xact_lock_shared(` + turnLock + `)) IS NOT NULL ORDER BY 1, 2`

	turnLock = `'relay_entries'::regclass::oid::int, 0`
	takeTurn = `SELECT pg_advisory_xact_lock(` + turnLock + `)`
)

// Append stores all of a batch or none of it. It fails if an entry's place is taken,
// or if the log is not the one that the batch builds on.
func (s *Store) Append(ctx context.Context, batch *Batch) error {
	ctx, cancel := s.commitContext(ctx)
	defer cancel()
	if len(batch.Chains)+len(batch.Checkpoints) == 0 && (len(batch.Entries) <= 1 || s.db.Dialect == sqldb.Postgres) {
		return s.addEntries(ctx, s.insertEntry, batch.Entries) // one statement needs no transaction
	}
	return s.transact(ctx, func(tx *sql.Tx) error { return s.add(ctx, tx, batch) })
}

// AppendInTurn waits until no other append is under way on any node, and holds
// them off while it calls prepare and stores its batch. prepare may read the store.
func (s *Store) AppendInTurn(ctx context.Context, prepare func() (*Batch, error)) error {
	ctx, cancel := s.commitContext(ctx)
	defer cancel()
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.db.Dialect == sqldb.Postgres {
			if _, err := tx.ExecContext(ctx, takeTurn); err != nil {
				return err
			}
		}
		batch, err := prepare()
		if err != nil {
			return err
		}
		return s.add(ctx, tx, batch)
	})
}

func (s *Store) commitContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.db.Dialect == sqldb.SQLite {
		// The driver starts a goroutine for each statement that can be cancelled.
		return context.WithoutCancel(ctx), func() {}
	}
	return context.WithTimeout(ctx, Timeout)
}

func (s *Store) add(ctx context.Context, tx *sql.Tx, batch *Batch) error {
	if err := s.addEntries(ctx, tx.StmtContext(ctx, s.insertEntry), batch.Entries); err != nil {
		return err
	}
	for _, c := range batch.Chains {
		_, err := tx.ExecContext(ctx, `INSERT INTO relay_chains (room, id, chain) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, c.Room, c.ID, string(c.Chain))
		if err != nil {
			return err
		}
	}
	for _, c := range batch.Checkpoints {
		if err := addCheckpoint(ctx, tx, c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) addEntries(ctx context.Context, insert *sql.Stmt, entries []NewEntry) error {
	if s.db.Dialect == sqldb.SQLite || len(entries) == 0 {
		for i := range entries {
			e := &entries[i]
			if _, err := insert.ExecContext(ctx, e.Room, int64(e.Q), e.T, e.Head[:], e.Ciphertext, e.Stored, e.Chain, e.Body); err != nil {
				return err
			}
		}
		return nil
	}
	var room, q, t, ciphertext, stored []int64
	var head, chain, body [][]byte
	follows, begun := make([][]byte, len(entries)), map[int64]bool{}
	for i := range entries {
		e := &entries[i]
		if !begun[e.Room] && e.Q > 1 {
			follows[i] = e.Follows[:]
		}
		begun[e.Room] = true
		room, q, t, head = append(room, e.Room), append(q, int64(e.Q)), append(t, e.T), append(head, e.Head[:])
		ciphertext, stored, chain, body = append(ciphertext, e.Ciphertext), append(stored, e.Stored), append(chain, e.Chain), append(body, e.Body)
	}
	_, err := insert.ExecContext(ctx, room, q, t, head, ciphertext, stored, chain, body, follows)
	return err
}

func addCheckpoint(ctx context.Context, tx *sql.Tx, c NewCheckpoint) error {
	if c.Q > 0 {
		err := tx.QueryRowContext(ctx, `SELECT q FROM relay_entries WHERE room = $1 AND q = $2 AND head = $3`, c.Room, c.Q, c.Head[:]).Scan(&c.Q)
		if err != nil {
			return fmt.Errorf("find the entry that a checkpoint covers: %w", err)
		}
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO relay_checkpoints (room, q, t, ciphertext, stored, chain, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, c.Room, c.Q, c.T, c.Ciphertext, c.Stored, c.Chain, c.Body)
	if err == nil && c.Prune {
		_, err = tx.ExecContext(ctx, `DELETE FROM relay_checkpoints WHERE room = $1 AND q < $2`, c.Room, c.Q)
	}
	if err == nil && c.Prune {
		_, err = tx.ExecContext(ctx, `DELETE FROM relay_entries WHERE room = $1 AND q < $2`, c.Room, c.Q)
	}
	return err
}
