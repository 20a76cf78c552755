package backup

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// This file carries over what has ended access since the backup, from the database that is
// about to be overwritten. One that is lost or damaged has nothing to give.

// readOld returns the rows that query selects in it.
func readOld[Row any](ctx context.Context, old server.Storage, query func(*gorm.DB) *gorm.DB) []Row {
	if old.Absent() {
		return nil
	}
	db, err := sqldb.Open(ctx, old.Source)
	if err != nil {
		return nil
	}
	defer db.Close()
	rows, _ := store.All[Row](query(db.GormRead.WithContext(ctx)))
	return rows
}

// offboardedIn returns those whom an admin has offboarded, unless it is another organisation's.
func offboardedIn(ctx context.Context, old server.Storage, root certs.PublicKey) []store.Person {
	return readOld[store.Person](ctx, old, func(db *gorm.DB) *gorm.DB {
		return db.Where("offboarded <> 0 AND EXISTS (SELECT 1 FROM signing_keys WHERE root AND public = ?)", root.String())
	})
}

func (e *Ended) keepOut(tx *store.Tx, g server.Gateway, actor events.Actor, leavers []store.Person) error {
	for _, person := range leavers {
		since := person.Offboarded
		// Someone who joined after the backup has no row yet, and no SCIM account.
		person.Offboarded, person.Provisioned, person.Deactivated = 0, false, false
		if err := tx.DB.Clauses(clause.OnConflict{DoNothing: true}).Create(&person).Error; err != nil {
			return err
		}
		marked := tx.DB.Exec("UPDATE people SET offboarded = ? WHERE offboarded = 0 AND (id = ? OR provider = ? AND subject = ? AND subject <> '')",
			since, person.ID, person.Provider, person.Subject)
		if marked.Error != nil {
			return marked.Error
		}
		if marked.RowsAffected == 0 {
			continue
		}
		e.Offboarded = append(e.Offboarded, person.Label())
		entry := events.Entry{Kind: events.Offboarded, PersonID: person.ID, Detail: events.Detail{"person": person.Label(), "logins": "0", "certificates": "0"}}
		if err := g.Events.Record(tx, actor, entry); err != nil {
			return err
		}
	}
	return nil
}

// keepRevocations keeps ended what the owners of rooms that need no login have ended. No
// new issuing key would do that for them.
func keepRevocations(ctx context.Context, old, staged server.Storage) error {
	type revocation struct {
		Scope, Name string
		Until       int64
	}
	kept := readOld[revocation](ctx, old, func(db *gorm.DB) *gorm.DB { return db.Table("relay_revocations") })
	kept = slices.DeleteFunc(kept, func(r revocation) bool {
		_, err := certs.ParsePublicKey(r.Scope)
		return err == nil // An organisation's, which its restored gateway must agree with.
	})
	if len(kept) == 0 {
		return nil
	}
	db, err := sqldb.Open(ctx, staged.Source)
	if err != nil {
		return err
	}
	longest := clause.OnConflict{
		Columns:   []clause.Column{{Name: "scope"}, {Name: "name"}},
		DoUpdates: clause.Assignments(map[string]any{"until": gorm.Expr("max(until, excluded.until)")}),
	}
	return errors.Join(db.Gorm.WithContext(ctx).Table("relay_revocations").Clauses(longest).CreateInBatches(kept, batchRows).Error, db.Close())
}
