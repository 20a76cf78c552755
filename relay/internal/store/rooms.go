package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
)

// Room is a room's row.
type Room struct {
	ID   int64
	Name string
	// Open rooms need no login.
	Open bool
	// Token is the hash of a Bento room's token, and nil in any other room.
	Token []byte
	// Tickets is set once a Bento room's uploads need a ticket.
	Tickets bool
	// Visited is when a Bento room was last in use, in Unix milliseconds.
	Visited sql.NullInt64
	// Revocations counts the calls of Revoke for the room.
	Revocations int64
}

// Room finds a room by its name.
func (s *Store) Room(ctx context.Context, name string) (Room, error) {
	r := Room{Name: name}
	err := s.db.Read.QueryRowContext(ctx, `SELECT id, open, token, tickets, visited, revocations FROM relay_rooms WHERE name = $1`, name).
		Scan(&r.ID, &r.Open, &r.Token, &r.Tickets, &r.Visited, &r.Revocations)
	return r, err
}

// CreateRoom returns the room as whoever came first created it. There are at most
// maxOpen open rooms.
func (s *Store) CreateRoom(ctx context.Context, r Room, maxOpen int) (Room, error) {
	if r.Open {
		var open int
		if err := s.db.Read.QueryRowContext(ctx, `SELECT count(*) FROM relay_rooms WHERE open`).Scan(&open); err != nil {
			return r, err
		}
		if open >= maxOpen {
			return r, ErrFull
		}
	}
	_, err := s.db.Write.ExecContext(ctx, `INSERT INTO relay_rooms (name, open, token, visited) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		r.Name, r.Open, r.Token, r.Visited)
	if err != nil {
		return r, err
	}
	return s.Room(ctx, r.Name)
}

// Visit puts off the expiry of a Bento room. ErrNotFound means that it came too late.
func (s *Store) Visit(ctx context.Context, room int64, now time.Time) error {
	return s.db.Write.QueryRowContext(ctx, `UPDATE relay_rooms SET visited = $1 WHERE id = $2 RETURNING id`, now.UnixMilli(), room).Scan(&room)
}

// RequireTickets sets Room.Tickets.
func (s *Store) RequireTickets(ctx context.Context, room int64) error {
	_, err := s.db.Write.ExecContext(ctx, `UPDATE relay_rooms SET tickets = TRUE WHERE id = $1 AND NOT tickets`, room)
	return err
}

// EraseIdleRoom erases one Bento room that nobody has visited since the given
// time, or returns ErrNotFound. Its revocations stay.
func (s *Store) EraseIdleRoom(ctx context.Context, since time.Time) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		var room int64
		err := tx.QueryRowContext(ctx, `DELETE FROM relay_rooms WHERE visited < $1 AND
			id = (SELECT id FROM relay_rooms WHERE visited < $1 LIMIT 1) RETURNING id`, since.UnixMilli()).Scan(&room)
		for _, query := range []string{
			`DELETE FROM relay_entries WHERE room = $1`, `DELETE FROM relay_checkpoints WHERE room = $1`, `DELETE FROM relay_blobs WHERE room = $1`,
		} {
			if err == nil {
				_, err = tx.ExecContext(ctx, query, room)
			}
		}
		return err
	})
}

// Revocations returns what is revoked in a scope: a root key, or a room's name.
func (s *Store) Revocations(ctx context.Context, scope string) ([]certs.Revocation, error) {
	return collect(ctx, s.db.Read, func(r *certs.Revocation) []any { return []any{&r.Name, &r.Until} },
		`SELECT name, until FROM relay_revocations WHERE scope = $1`, scope)
}

// Revoke adds to a scope's revocations, and shortens none.
func (s *Store) Revoke(ctx context.Context, scope string, entries []certs.Revocation) error {
	// Nodes store the same entries at once, and one order of locks cannot deadlock.
	entries = slices.SortedFunc(slices.Values(entries), func(a, b certs.Revocation) int { return strings.Compare(a.Name, b.Name) })
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, entry := range entries {
			_, err := tx.ExecContext(ctx, `INSERT INTO relay_revocations (scope, name, until) VALUES ($1, $2, $3)
				ON CONFLICT (scope, name) DO UPDATE SET until = excluded.until WHERE excluded.until > relay_revocations.until`,
				scope, entry.Name, entry.Until)
			if err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE relay_rooms SET revocations = revocations + 1 WHERE name = $1`, scope)
		return err
	})
}

// ForgetRevocations removes the revocations that have run out.
func (s *Store) ForgetRevocations(ctx context.Context, now time.Time) error {
	_, err := s.db.Write.ExecContext(ctx, `DELETE FROM relay_revocations WHERE until <= $1`, now.Unix())
	return err
}
