// Package sqldb opens SQLite or PostgreSQL with durable commits and safe
// defaults, runs migrations, and commits many writes at once.
//
// Both databases take $1, $2, … as placeholders through database/sql.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/libtnb/sqlite"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	sqliteDriver "modernc.org/sqlite"
)

// Dialect names a kind of database, and its folder of migrations.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

// DB is an open database.
type DB struct {
	Dialect Dialect
	// Write is for writes and transactions. On SQLite it is one connection, so
	// inside a transaction use only that transaction, or Read. Transactions
	// there are serial; on PostgreSQL they are READ COMMITTED.
	Write *sql.DB
	// Read is a pool that sees every finished commit and, on SQLite, cannot write.
	Read *sql.DB
	// Gorm and GormRead are Write and Read through gorm. They log nothing,
	// translate errors, and open no transaction of their own around one statement.
	Gorm, GormRead *gorm.DB

	postgres *pgx.ConnConfig
}

// IsPostgres reports whether source is a PostgreSQL URL rather than a file's path.
func IsPostgres(source string) bool {
	return strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://")
}

// Open opens a postgres:// URL, or the SQLite file at a path, which it creates
// for its owner alone.
func Open(ctx context.Context, source string) (*DB, error) {
	open := openSQLite
	if IsPostgres(source) {
		open = openPostgres
	} else if source == "" || strings.Contains(source, "://") {
		return nil, errors.New("a database is the path of a SQLite file, or a postgres:// URL")
	}
	db, err := open(source)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err = db.Write.PingContext(ctx); err == nil {
		db.Gorm, err = db.gorm(db.Write)
	}
	if err == nil {
		db.GormRead, err = db.gorm(db.Read)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), db.Close())
	}
	return db, nil
}

// Close closes both pools.
func (db *DB) Close() error { return errors.Join(db.Read.Close(), db.Write.Close()) }

func (db *DB) gorm(pool *sql.DB) (*gorm.DB, error) {
	dialector := sqlite.New(sqlite.Config{Conn: pool})
	if db.Dialect == Postgres {
		dialector = postgres.New(postgres.Config{Conn: pool})
	}
	return gorm.Open(dialector, &gorm.Config{
		Logger: logger.Discard, TranslateError: true, SkipDefaultTransaction: true,
		NowFunc: func() time.Time { return time.Now().UTC() },
	})
}

func openSQLite(path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	// SQLite compares times as text, so all of them are written in UTC.
	common := address.String() + "?_busy_timeout=10000&_foreign_keys=1&_time_format=sqlite&_timezone=UTC"
	write, err := sqliteDriver.NewConnector(common + "&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate" +
		"&_pragma=fullfsync(1)&_pragma=journal_size_limit(67108864)&_pragma=temp_store(memory)" +
		fmt.Sprintf("&_pragma=wal_autocheckpoint(%d)&_pragma=cache_size(-%d)", checkpointPages, writerCacheKiB))
	if err != nil {
		return nil, err
	}
	read, err := sqliteDriver.NewConnector(common + "&_query_only=1")
	if err != nil {
		return nil, err
	}
	return &DB{Dialect: SQLite, Write: sized(sql.OpenDB(keepingConnector{write}), 1), Read: sized(sql.OpenDB(keepingConnector{read}), sqliteReaders)}, nil
}

// createPrivate makes the file before SQLite does, which gives its log the same mode.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Closing a file that this process has open already would drop SQLite's locks.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	info, statErr := os.Stat(path)
	switch {
	case statErr != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder, not a SQLite file", path)
	case info.Mode().Perm() != 0o600:
		return os.Chmod(path, 0o600)
	}
	return nil
}

func openPostgres(address string) (*DB, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The parser's error can quote the password.
		return nil, errors.New("the PostgreSQL URL does not parse, or names a file that cannot be read")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	return postgresPool(config, postgresConnections), nil
}

func postgresPool(config *pgx.ConnConfig, connections int) *DB {
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(setUpSession))
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return &DB{Dialect: Postgres, Write: sized(pool, connections), Read: pool, postgres: config}
}

// Reserve opens another pool on a PostgreSQL database, without gorm, for work that
// must not queue behind all else. The caller closes it.
func (db *DB) Reserve(connections int) *DB { return postgresPool(db.postgres, connections) }

// setUpSession makes sure that the server answers only once its log is on disk,
// and that it frees the locks of a machine that has vanished within half a minute.
// Compiling a query takes it far longer than running any of ours.
func setUpSession(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
		SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000; SET jit = off`)
	return err
}

func sized(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}
