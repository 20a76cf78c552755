package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// stagedAt is where a part waits in a folder, as a SQLite file, until it is published.
func stagedAt(dir string, part server.Part) server.Storage {
	return storageOf(config.Config{Data: dir}, part)
}

func storageOf(c config.Config, part server.Part) server.Storage {
	if part == server.OnlyRelay {
		return server.RelayStorage(c)
	}
	return server.GatewayStorage(c)
}

func readHeader(in io.Reader) (*decoder, Header, error) {
	d, header, err := newDecoder(in)
	if err != nil {
		return nil, header, err
	}
	var parts []string
	for _, schema := range header.Schemas {
		parts = append(parts, string(schema.Part))
	}
	if !slices.Contains([]string{"relay", "gateway", "relay gateway"}, strings.Join(parts, " ")) {
		return nil, header, errDamaged
	}
	return d, header, nil
}

// stage loads parts of a backup into dir, under every constraint of the schema that it
// was taken at, checks its checksum, and migrates them to this release's schema.
func stage(ctx context.Context, d *decoder, header Header, only server.Part, dir string) (rows int64, err error) {
	for _, schema := range header.Schemas {
		if !only.Has(schema.Part) {
			d.skip(schema) // A relay's machine must not get the gateway's people on its disk.
			continue
		}
		storage := stagedAt(dir, schema.Part)
		db, err := sqldb.Open(ctx, storage.Source)
		if err != nil {
			return 0, err
		}
		db.Read.SetMaxIdleConns(0) // A second connection would keep load from changing the journal.
		loaded, err := load(ctx, d, db.Write, storage, schema)
		if err == nil {
			err = db.Migrate(ctx, storage.Migrations, storage.VersionTable)
		}
		if err := errors.Join(err, db.Close()); err != nil {
			return 0, err
		}
		rows += loaded
	}
	return rows, d.finish()
}

func load(ctx context.Context, d *decoder, db *sql.DB, storage server.Storage, claimed Schema) (rows int64, err error) {
	// The file is thrown away after a failure, and a write-ahead log would hold the load a second time.
	if _, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -%d", stagingCacheKiB)); err != nil {
		return 0, err
	}
	schema, err := createSchema(ctx, db, storage, claimed.Version)
	if err != nil {
		return 0, err
	}
	if !slices.EqualFunc(schema.Tables, claimed.Tables, Table.equal) {
		return 0, fmt.Errorf("its tables are not those of version %d: %w", claimed.Version, errDamaged)
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit, and otherwise adds nothing to the first error
	for _, table := range schema.Tables {
		err := withoutIndexes(ctx, tx, table, func() error {
			loaded, err := loadTable(ctx, d, tx, table)
			rows += loaded
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("read %s from the backup: %w", table.Name, err)
		}
	}
	return rows, tx.Commit()
}

// withoutIndexes empties a table, which a migration may have put rows in, and makes its
// indexes after fill. Sorting once is far cheaper than a search for each row.
func withoutIndexes(ctx context.Context, tx *sql.Tx, table Table, fill func() error) error {
	const indexes = ` FROM sqlite_schema WHERE type = 'index' AND tbl_name = $1 AND sql IS NOT NULL`
	drops, dropErr := texts(ctx, tx, `SELECT 'DROP INDEX "' || name || '"'`+indexes, table.Name)
	creates, createErr := texts(ctx, tx, `SELECT sql`+indexes, table.Name)
	err := errors.Join(dropErr, createErr)
	run := func(statements []string) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = tx.ExecContext(ctx, statements[i])
		}
	}
	if run(append(drops, "DELETE FROM "+quoted(table.Name))); err == nil {
		err = fill()
	}
	run(creates)
	return err
}

func loadTable(ctx context.Context, d *decoder, tx *sql.Tx, table Table) (rows int64, err error) {
	width := len(table.Columns)
	row := "(?" + strings.Repeat(", ?", width-1) + ")"
	insertOne := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", quoted(table.Name), quoted(table.columnNames()...), row)
	insertBatch, err := tx.PrepareContext(ctx, insertOne+strings.Repeat(", "+row, batchRows-1))
	if err != nil {
		return 0, err
	}
	defer insertBatch.Close()
	ctx = context.WithoutCancel(ctx) // The transaction watches it already.
	var values []any
	for more := true; more; rows += int64(len(values) / width) {
		values = values[:0]
		for start := d.taken; more && len(values) < batchRows*width && d.taken-start < batchBytes; {
			values, more = d.appendRow(values, table)
		}
		if err = d.err; err == nil && len(values) == batchRows*width {
			_, err = insertBatch.ExecContext(ctx, values...)
		} else {
			for i := 0; i < len(values) && err == nil; i += width {
				_, err = tx.ExecContext(ctx, insertOne, values[i:i+width]...)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return rows, nil
}
