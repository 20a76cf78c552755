package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/migrations"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func must[T any](value T, err error) T { return testorg.Must(value, err) }

func TestTotalsGoOnFromTheFirstSchema(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *sqldb.DB) {
		first := string(db.Dialect) + "/00001_rooms.sql"
		must(0, db.Migrate(t.Context(), fstest.MapFS{first: {Data: must(fs.ReadFile(migrations.Relay(), first))}}, migrations.RelayTable))
		must(db.Write.Exec(`INSERT INTO relay_rooms (id, name, open) VALUES (1, 'room', FALSE)`))
		must(db.Write.Exec(`INSERT INTO relay_blobs (room, name, size, body) VALUES (1, 'old', 4, $1)`, []byte("four")))
		must(db.Write.Exec(`INSERT INTO relay_checkpoints (room, q, t, ciphertext, size, body)
			VALUES (1, 1, 1, 1, 10, $1), (1, 2, 2, 2, 20, $1), (2, 1, 1, 1, 400, $1)`, []byte("state")))

		s := must(Open(t.Context(), db))
		defer s.Close()
		if got := must(s.State(t.Context(), 1)); got.CheckpointBytes != 30 || got.Checkpoint.Q != 2 {
			t.Errorf("got %+v, want 30 bytes of checkpoints up to entry 2", got)
		}
		for i, c := range []struct {
			name string
			size int
			want error
		}{{"a", 7, ErrFull}, {"a", 2, nil}, {"a", 2, nil}, {"b", 4, nil}, {"past the count", 0, ErrFull}} {
			if err := s.PutBlob(t.Context(), 1, c.name, make([]byte, c.size), 10, 3); !errors.Is(err, c.want) {
				t.Errorf("blob %d: got %v, want %v", i, err, c.want)
			}
		}
	})
}

func TestEveryTransactionEndsIfItsNodeFreezes(t *testing.T) {
	s := must(Open(t.Context(), testdb.Open(t, testdb.Postgres(t))))
	defer s.Close()
	var timeout string
	must(0, s.transact(t.Context(), func(tx *sql.Tx) error {
		return tx.QueryRow(`SHOW idle_in_transaction_session_timeout`).Scan(&timeout)
	}))
	if timeout != "10s" {
		t.Errorf("the timeout is %s", timeout)
	}
}
