// Package store is the relay's SQL: rooms, their logs, checkpoints, chains, blobs
// and revocations. A write is durable when it returns nil. When it returns an
// error it may still have been stored.
package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/migrations"
)

// Timeout is how long a commit waits for a database server.
const Timeout = 30 * time.Second

// ErrNotFound means that there is no such row.
var ErrNotFound = sql.ErrNoRows

// ErrFull means that a write would pass a quota.
var ErrFull = errors.New("past the quota")

// Store is the relay's tables in one database.
type Store struct {
	db          *sqldb.DB
	insertEntry *sql.Stmt
}

// Open migrates the relay's tables.
func Open(ctx context.Context, db *sqldb.DB) (*Store, error) {
	if err := db.Migrate(ctx, migrations.Relay(), migrations.RelayTable); err != nil {
		return nil, err
	}
	return On(ctx, db)
}

// On is Open for a database that has been migrated.
func On(ctx context.Context, db *sqldb.DB) (*Store, error) {
	query := insertEntry
	if db.Dialect == sqldb.Postgres {
		query = insertEntries
	}
	statement, err := db.Write.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return &Store{db: db, insertEntry: statement}, nil
}

// Close leaves the database open.
func (s *Store) Close() error { return s.insertEntry.Close() }

func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.Write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if s.db.Dialect == sqldb.Postgres {
		// A node that freezes here holds locks that every other node's commits wait for.
		if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// collect returns the rows of a query, each read into the fields of one T.
func collect[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		all = append(all, *new(T))
		if err := rows.Scan(fields(&all[len(all)-1])...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

func optional(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
