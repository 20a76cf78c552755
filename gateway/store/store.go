// Package store is the gateway's database: its rows, its transactions and the
// sealing of secrets at rest. The same code runs on SQLite and PostgreSQL.
//
// Every write locks one row first. Writes are therefore serial across all
// gateways of a database, and a transaction can rely on whatever it has read.
package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/migrations"
)

// Store is an open gateway database.
type Store struct {
	// Vault seals secrets with the master key.
	Vault *Vault
	// Now is the gateway's clock.
	Now func() time.Time

	db     *sqldb.DB
	writes *sqldb.Group[*write]
}

// Open migrates the database and checks that the vault opens its secrets. Those
// that are sealed by an earlier master key are sealed again by the current one.
func Open(ctx context.Context, db *sqldb.DB, vault *Vault, now func() time.Time) (*Store, error) {
	if err := db.Migrate(ctx, migrations.Gateway(), migrations.GatewayTable); err != nil {
		return nil, err
	}
	s := &Store{Vault: vault, Now: now, db: db}
	s.writes = sqldb.NewGroup(maxBatch, s.commit)
	s.writes.Linger(commitLinger)
	if err := s.reseal(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close finishes pending writes. It leaves the database open.
func (s *Store) Close() { s.writes.Close() }

// View reads the database, inside or outside a transaction.
type View struct {
	// DB runs queries. Give conditions as text with placeholders and updates as
	// maps: gorm skips the zero values of a struct.
	DB  *gorm.DB
	Now time.Time

	ctx   context.Context
	store *Store
}

// Read returns a view that sees every finished commit.
func (s *Store) Read(ctx context.Context) View {
	if s.db.Dialect == sqldb.SQLite {
		// Watching for cancellation costs more than a local query does.
		return View{DB: s.db.GormRead, Now: s.Now(), ctx: context.Background(), store: s}
	}
	return View{DB: s.db.GormRead.WithContext(ctx), Now: s.Now(), ctx: ctx, store: s}
}

// First returns a row that the query matches, or nil.
func First[Row any](query *gorm.DB) (*Row, error) {
	var row Row
	switch err := query.Take(&row).Error; {
	case errors.Is(err, gorm.ErrRecordNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &row, nil
}

// All returns the rows that the query matches.
func All[Row any](query *gorm.DB) (rows []Row, err error) {
	err = query.Find(&rows).Error
	return rows, err
}

// Page is a part of a list. A Limit of 0 asks only for the total.
type Page struct{ Offset, Limit int }

// Paged returns one page of the rows that the query matches, and their total.
func Paged[Row any](query *gorm.DB, order string, page Page) ([]Row, int, error) {
	var total int64
	query = query.Model(new(Row)).Session(&gorm.Session{})
	if err := query.Count(&total).Error; err != nil || page.Limit <= 0 {
		return nil, int(total), err
	}
	rows, err := All[Row](query.Order(order).Offset(max(page.Offset, 0)).Limit(min(page.Limit, MaxPage)))
	return rows, int(total), err
}

// Prune removes rows that have expired and are of no more use.
func (s *Store) Prune(ctx context.Context) error {
	return s.Write(ctx, func(tx *Tx) error {
		now := At(tx.Now)
		return errors.Join(
			tx.DB.Exec("DELETE FROM tickets WHERE expires <= ?", now).Error,
			tx.DB.Exec("DELETE FROM revocations WHERE expires <= ?", now).Error,
			tx.DB.Exec("DELETE FROM certificates WHERE expires <= ?", now.Add(-ClockSkew)).Error,
			tx.DB.Exec("DELETE FROM logins WHERE expires <= ?", now.Add(-KeepLogins)).Error,
			tx.DB.Exec("DELETE FROM logins WHERE token_hash IS NULL AND created <= ?", now.Add(-keepUncollected)).Error,
			tx.DB.Exec("UPDATE logins SET sealed = NULL WHERE expires <= ? AND sealed IS NOT NULL", now).Error,
		)
	})
}
