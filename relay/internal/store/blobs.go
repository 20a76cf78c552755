package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
)

// BlobSize returns the length of a blob.
func (s *Store) BlobSize(ctx context.Context, room int64, name string) (size int64, err error) {
	err = s.db.Read.QueryRowContext(ctx, `SELECT size FROM relay_blobs WHERE room = $1 AND name = $2`, room, name).Scan(&size)
	return size, err
}

// Blob returns a blob.
func (s *Store) Blob(ctx context.Context, room int64, name string) (body []byte, err error) {
	err = s.db.Read.QueryRowContext(ctx, `SELECT body FROM relay_blobs WHERE room = $1 AND name = $2`, room, name).Scan(&body)
	return body, err
}

var errHasBlob = errors.New("the room has this blob")

// PutBlob stores a blob unless the room has one of that name. The room's blobs
// take at most quota bytes, and number at most maxCount.
func (s *Store) PutBlob(ctx context.Context, room int64, name string, body []byte, quota, maxCount int64) error {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `UPDATE relay_rooms SET blobs = blobs + 1, blob_bytes = blob_bytes + $2
			WHERE id = $1 AND blob_bytes + $2 <= $3 AND blobs < $4 RETURNING id`, room, len(body), quota, maxCount).Scan(&room)
		if err != nil {
			return cmp.Or(optional(err), ErrFull)
		}
		err = tx.QueryRowContext(ctx, `INSERT INTO relay_blobs (room, name, size, body) VALUES ($1, $2, $3, $4)
			ON CONFLICT DO NOTHING RETURNING room`, room, name, len(body), body).Scan(&room)
		if errors.Is(err, ErrNotFound) {
			return errHasBlob // which takes the totals back
		}
		return err
	})
	if errors.Is(err, errHasBlob) {
		return nil
	}
	return err
}
