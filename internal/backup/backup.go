// Package backup writes an installation's tables to one stream, the same for SQLite
// and PostgreSQL, and restores such a stream into either.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// Summary describes a backup that was written or read.
type Summary struct {
	Header
	Rows int64
}

// Holds reports whether the backup has a part's tables.
func (h Header) Holds(part server.Part) bool {
	for _, schema := range h.Schemas {
		if schema.Part == part {
			return true
		}
	}
	return false
}

// Write streams a snapshot of each part that the installation has. It changes and
// migrates nothing, and can run beside a server.
func Write(ctx context.Context, c config.Config, release string, out io.Writer) (Summary, error) {
	summary := Summary{Taken: time.Now().UTC(), Release: release}
	var snapshots []*sql.Tx
	// The relay's snapshot is the earlier one, so the gateway's knows each of its rooms.
	for _, storage := range []server.Storage{server.RelayStorage(c), server.GatewayStorage(c)} {
		if storage.Absent() {
			continue
		}
		db, err := sqldb.Open(ctx, storage.Source)
		if err != nil {
			return summary, err
		}
		defer db.Close()
		snapshot, err := db.Read.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
		if err != nil {
			return summary, err
		}
		defer snapshot.Rollback() //nolint:errcheck // it has only read
		schema, err := describe(ctx, snapshot, db.Dialect, storage)
		if err != nil {
			return summary, fmt.Errorf("the %s's database: %w", storage.Part, err)
		}
		if schema.Version > 0 {
			summary.Schemas, snapshots = append(summary.Schemas, schema), append(snapshots, snapshot)
		}
	}
	if len(snapshots) == 0 {
		return summary, errors.New("there is no installation to back up: give --config the file that `lanyard serve` runs with")
	}
	e, err := newEncoder(out, summary.Header)
	if err != nil {
		return summary, err
	}
	for i, schema := range summary.Schemas {
		for _, table := range schema.Tables {
			if err := summary.writeTable(ctx, e, snapshots[i], table); err != nil {
				return summary, fmt.Errorf("back up %s: %w", table.Name, err)
			}
		}
	}
	return summary, e.finish()
}

// describe makes the snapshot's first read, which fixes its moment.
func describe(ctx context.Context, snapshot *sql.Tx, dialect sqldb.Dialect, storage server.Storage) (Schema, error) {
	if dialect == sqldb.Postgres {
		if _, err := snapshot.ExecContext(ctx, noTimeouts); err != nil {
			return Schema{}, err
		}
	}
	version, err := storage.Version(ctx, snapshot, dialect)
	if version == 0 {
		return Schema{}, err
	}
	return schemaAt(ctx, storage, version)
}

// noTimeouts lifts, for one transaction, limits that were set with requests in mind.
const noTimeouts = `SELECT set_config('statement_timeout', '0', true), set_config('idle_in_transaction_session_timeout', '0', true)`

func (s *Summary) writeTable(ctx context.Context, e *encoder, snapshot *sql.Tx, table Table) error {
	rows, err := table.open(ctx, snapshot)
	if err != nil {
		return err
	}
	defer rows.Close()
	for ; ; s.Rows++ {
		values, err := rows.next()
		if err != nil {
			return err
		}
		if values == nil {
			return e.endTable()
		}
		if err := e.row(values); err != nil {
			return err
		}
	}
}
