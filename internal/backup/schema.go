package backup

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"

	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// Schema is the tables of the gateway or of the relay, at one migration. A table
// comes after those that it refers to.
type Schema struct {
	Part    server.Part `json:"part"`
	Version int64       `json:"version"`
	Tables  []Table     `json:"tables"`
}

// Table is the same in both databases.
type Table struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
}

// Column has one of four kinds.
type Column struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

const kindInteger, kindBoolean, kindText, kindBytes = "integer", "boolean", "text", "bytes"

var kinds = map[string]string{"INTEGER": kindInteger, "BIGINT": kindInteger, "BOOLEAN": kindBoolean, "TEXT": kindText, "BLOB": kindBytes}

// schemaAt learns the tables by running the migrations, so none can be forgotten.
func schemaAt(ctx context.Context, storage server.Storage, version int64) (Schema, error) {
	scratch, err := sql.Open(sqlite.DriverName, ":memory:")
	if err != nil {
		return Schema{}, err
	}
	defer scratch.Close()
	scratch.SetMaxOpenConns(1)
	return createSchema(ctx, scratch, storage, version)
}

// createSchema migrates an empty SQLite database up to a version, and describes it.
func createSchema(ctx context.Context, db *sql.DB, storage server.Storage, version int64) (schema Schema, err error) {
	if version > storage.Latest() {
		return schema, fmt.Errorf("the %s's tables are at version %d, and this release knows %d: use a newer release", storage.Part, version, storage.Latest())
	}
	files, err := fs.Sub(storage.Migrations, string(sqldb.SQLite))
	if err != nil {
		return schema, err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithTableName(storage.VersionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return schema, err
	}
	if _, err := provider.UpTo(ctx, version); err != nil {
		return schema, err
	}
	names, err := texts(ctx, db, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> $1 ORDER BY name`, storage.VersionTable)
	schema = Schema{Part: storage.Part, Version: version}
	seen := map[string]bool{}
	for i := 0; i < len(names) && err == nil; i++ {
		err = schema.add(ctx, db, names[i], seen)
	}
	return schema, err
}

func (s *Schema) add(ctx context.Context, db *sql.DB, name string, seen map[string]bool) error {
	if seen[name] {
		return nil
	}
	seen[name] = true
	parents, err := texts(ctx, db, `SELECT "table" FROM pragma_foreign_key_list($1) ORDER BY 1`, name)
	for i := 0; i < len(parents) && err == nil; i++ {
		err = s.add(ctx, db, parents[i], seen)
	}
	if err != nil {
		return err
	}
	columns, err := texts(ctx, db, `SELECT name || ' ' || type FROM pragma_table_info($1) ORDER BY cid`, name)
	table := Table{Name: name}
	for _, column := range columns {
		column, declared, _ := strings.Cut(column, " ")
		if kinds[declared] == "" {
			return fmt.Errorf("%s.%s is a %s, which a backup cannot hold", name, column, declared)
		}
		table.Columns = append(table.Columns, Column{column, kinds[declared]})
	}
	s.Tables = append(s.Tables, table)
	return err
}

func texts(ctx context.Context, db querier, query string, args ...any) (all []string, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		all = append(all, text)
	}
	return all, rows.Err()
}

func (t Table) equal(other Table) bool {
	return t.Name == other.Name && slices.Equal(t.Columns, other.Columns)
}

func (t Table) columnNames() (names []string) {
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return names
}

// quoted lists names that come from the migrations, never from a backup.
func quoted(names ...string) string { return `"` + strings.Join(names, `", "`) + `"` }
