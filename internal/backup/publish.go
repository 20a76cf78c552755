package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// publish replaces the installation's parts with those staged in dir.
func publish(ctx context.Context, c config.Config, dir string, parts []server.Part) error {
	if c.Database != "" {
		return publishToPostgres(ctx, c, dir, parts)
	}
	for _, part := range parts {
		// A full disk can keep SQLite from folding its log into the file. The file alone
		// would then lack the last commit, which is the one that ends all access.
		if _, err := os.Stat(stagedAt(dir, part).Source + "-wal"); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the %s's new database could not be completed: free some space in %s\nNothing was changed", part, c.Data)
		}
	}
	for _, part := range parts {
		target := storageOf(c, part).Source
		// SQLite would apply the old file's log to the new file.
		for _, suffix := range []string{"-wal", "-shm", "-journal"} {
			if err := os.Remove(target + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err := atomicfile.Rename(stagedAt(dir, part).Source, target); err != nil {
			return err
		}
	}
	return nil
}

// publishToPostgres replaces all rows in one transaction.
func publishToPostgres(ctx context.Context, c config.Config, dir string, parts []server.Part) error {
	db, err := sqldb.Open(ctx, c.Database)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, part := range parts {
		storage := storageOf(c, part)
		if err := db.Migrate(ctx, storage.Migrations, storage.VersionTable); errors.Is(err, sqldb.ErrNewer) {
			return errors.New("a newer release has migrated this database: to go back, restore into a new, empty one")
		} else if err != nil {
			return err
		}
	}
	conn, err := pgx.Connect(ctx, c.Database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, noTimeouts+", set_config('synchronous_commit', 'on', true)")
		for i := 0; i < len(parts) && err == nil; i++ {
			err = copyPart(ctx, tx, stagedAt(dir, parts[i]))
		}
		if err != nil {
			return err
		}
		// A server that has started since the first look would go on with what it has read.
		release, err := server.Exclude(ctx, c)
		if err == nil {
			release()
		}
		return err
	})
}

func copyPart(ctx context.Context, tx pgx.Tx, staged server.Storage) error {
	schema, err := schemaAt(ctx, staged, staged.Latest())
	if err != nil {
		return err
	}
	from, err := sqldb.Open(ctx, staged.Source)
	if err != nil {
		return err
	}
	defer from.Close()
	var names []string
	for _, table := range schema.Tables {
		names = append(names, table.Name)
	}
	if _, err := tx.Exec(ctx, "TRUNCATE "+quoted(names...)); err != nil {
		return err
	}
	for _, table := range schema.Tables {
		if err := copyTable(ctx, tx, from, table); err != nil {
			return fmt.Errorf("restore %s: %w", table.Name, err)
		}
	}
	_, err = tx.Exec(ctx, "ANALYZE "+quoted(names...))
	return err
}

func copyTable(ctx context.Context, tx pgx.Tx, from *sqldb.DB, table Table) error {
	rows, err := table.open(ctx, from.Read)
	if err != nil {
		return err
	}
	defer rows.Close()
	if _, err := tx.CopyFrom(ctx, pgx.Identifier{table.Name}, table.columnNames(), pgx.CopyFromFunc(rows.next)); err != nil {
		return err
	}
	// A column that numbers its own rows must go on after the restored ones. A rollback
	// does not undo setval, so it never moves back.
	for _, column := range table.Columns {
		if column.Kind != kindInteger {
			continue
		}
		advance := fmt.Sprintf(`SELECT setval(s, GREATEST(nextval(s), (SELECT MAX(%s) FROM %s))) FROM pg_get_serial_sequence($1, $2) s WHERE s IS NOT NULL`,
			quoted(column.Name), quoted(table.Name))
		if _, err := tx.Exec(ctx, advance, table.Name, column.Name); err != nil {
			return err
		}
	}
	return nil
}
