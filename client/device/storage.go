package device

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrBusy means that another process has the same file or room open on this device.
var ErrBusy = errors.New("another lanyard process is already keeping this in sync")

// bucketOf gives each key, or each family of keys like "outbox/", a bucket of its
// own. Otherwise a small write would copy the large value that shares its page.
func bucketOf(key string) []byte {
	family, _, _ := strings.Cut(key, "/")
	return []byte(family)
}

// boltStorage is client.Storage in one file, which it holds a lock on.
type boltStorage struct{ db *bolt.DB }

func folderName(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:12])
}

// openStorage waits up to lockWait for another process that has it open.
func openStorage(dir, name string) (*boltStorage, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the state folder: %w", err)
	}
	path := filepath.Join(dir, name+".db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, ErrBusy
	case err != nil:
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return &boltStorage{db}, nil
}

func (s *boltStorage) Get(key string) (value []byte, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		if b := tx.Bucket(bucketOf(key)); b != nil {
			value = bytes.Clone(b.Get([]byte(key)))
		}
		return nil
	})
	return value, err
}

func (s *boltStorage) Scan(prefix string, visit func(key string, value []byte) bool) error {
	return s.db.View(func(tx *bolt.Tx) error {
		b := tx.Bucket(bucketOf(prefix))
		if b == nil {
			return nil
		}
		cursor := b.Cursor()
		key, value := cursor.Seek([]byte(prefix))
		for bytes.HasPrefix(key, []byte(prefix)) && visit(string(key), value) {
			key, value = cursor.Next()
		}
		return nil
	})
}

func (s *boltStorage) Commit(changes map[string][]byte) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		// In order, because bbolt inserts into an unsplit page until the commit.
		for _, key := range slices.Sorted(maps.Keys(changes)) {
			b, err := tx.CreateBucketIfNotExists(bucketOf(key))
			switch value := changes[key]; {
			case err != nil:
			case value == nil:
				err = b.Delete([]byte(key))
			default:
				b.FillPercent = 1 // Keys only rise, so a half-empty page would stay so.
				err = b.Put([]byte(key), value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *boltStorage) Close() error { return s.db.Close() }
