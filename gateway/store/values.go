package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/transcript"
)

// Setting is a named value, stored as JSON. End the name in a version.
type Setting[T any] string

// Get returns the value, or fallback with whichever fields have been set.
func (s Setting[T]) Get(v View, fallback T) (T, error) {
	var values []string
	if err := v.DB.Table("settings").Where("name = ?", string(s)).Pluck("value", &values).Error; err != nil || len(values) == 0 {
		return fallback, err
	}
	err := json.Unmarshal([]byte(values[0]), &fallback)
	return fallback, err
}

// Set stores the value.
func (s Setting[T]) Set(tx *Tx, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return tx.DB.Exec("INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", string(s), string(text)).Error
}

// Ticket is a kind of short-lived value that the holder of a secret can look up,
// such as a login's code. The secret is stored hashed, and the value sealed. End
// the name in a version.
type Ticket[T any] string

func (t Ticket[T]) id(secret string) string {
	sum := transcript.Sum("lanyard ticket v1", []byte(t), []byte(secret))
	return b64.Encode(sum[:])
}

// Put stores or replaces the value under a secret.
func (t Ticket[T]) Put(tx *Tx, secret string, value T, expires time.Time) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	id := t.id(secret)
	return tx.exec("INSERT INTO tickets VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed, expires = excluded.expires",
		id, tx.store.Vault.Seal(TableTickets, id, text), int64(At(expires)))
}

// Get returns the value, or nil if there is none or it has expired.
func (t Ticket[T]) Get(v View, secret string) (*T, error) {
	return t.open(v, secret, "SELECT sealed FROM tickets WHERE id = $1 AND expires > $2")
}

// Take is Get for a secret that works once.
func (t Ticket[T]) Take(tx *Tx, secret string) (*T, error) {
	return t.open(tx.View, secret, "DELETE FROM tickets WHERE id = $1 AND expires > $2 RETURNING sealed")
}

func (t Ticket[T]) open(v View, secret, query string) (*T, error) {
	id := t.id(secret)
	var sealed []byte
	if err := v.queryRow(query, id, int64(At(v.Now))).Scan(&sealed); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := v.store.Vault.Open(TableTickets, id, sealed)
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, json.Unmarshal(text, value)
}

// Use records a one-time message until it expires, and reports whether it was new.
// It makes the store an idp.ReplayCache.
func (s *Store) Use(_ context.Context, id string, expires time.Time) (fresh bool, err error) {
	err = s.Append(func(tx *Tx) error {
		// The margin is for a gateway whose clock is behind that of the one that prunes.
		result := tx.DB.Exec("INSERT INTO tickets VALUES (?, NULL, ?) ON CONFLICT DO NOTHING", Ticket[bool]("used").id(id), At(expires).Add(ClockSkew))
		fresh = result.RowsAffected == 1
		return result.Error
	})
	return fresh && err == nil, err
}
