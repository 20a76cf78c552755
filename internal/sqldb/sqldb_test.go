package sqldb_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func release(statements ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i, statement := range statements {
		for _, dialect := range []string{"sqlite", "postgres"} {
			files[dialect+"/"+string(rune('1'+i))+"_step.sql"] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement + ";")}
		}
	}
	return files
}

const (
	parents  = "CREATE TABLE parents (id BIGINT PRIMARY KEY, at TIMESTAMP)"
	children = "CREATE TABLE children (parent BIGINT REFERENCES parents)"
)

func TestMigrate(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *sqldb.DB) {
		for _, files := range []fstest.MapFS{release(parents), release(parents, children), release(parents, children)} {
			if err := db.Migrate(t.Context(), files, "versions"); err != nil {
				t.Fatal(err)
			}
		}
		if err := db.Migrate(t.Context(), release(parents), "versions"); !errors.Is(err, sqldb.ErrNewer) {
			t.Errorf("an older release got %v", err)
		}
		if err := db.Gorm.Exec("INSERT INTO children VALUES (1)").Error; !errors.Is(err, gorm.ErrForeignKeyViolated) {
			t.Errorf("an orphan got %v", err)
		}
	})
}

func TestNodesMigrateOnce(t *testing.T) {
	source := testdb.Postgres(t)
	var nodes sync.WaitGroup
	for range 2 {
		db := testdb.Open(t, source)
		nodes.Go(func() {
			if err := db.Migrate(t.Context(), release(parents, children), "versions"); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
}

func TestSQLiteDefaults(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "100% #a.db")
	db := testdb.Open(t, path)
	if err := db.Migrate(t.Context(), release(parents), "versions"); err != nil {
		t.Fatal(err)
	}
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2"} {
		var got string
		if err := db.Write.QueryRow("PRAGMA " + pragma).Scan(&got); err != nil || got != want {
			t.Errorf("%s = %q, %v", pragma, got, err)
		}
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(path + suffix); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("file %q: %v, %v", suffix, info, err)
		}
	}
	if _, err := db.Read.Exec("DELETE FROM parents"); err == nil {
		t.Error("the read pool wrote")
	}
	now := time.Now()
	if _, err := db.Write.Exec("INSERT INTO parents VALUES (1, $1)", now.Add(-time.Hour).In(time.FixedZone("east", 9*3600))); err != nil {
		t.Fatal(err)
	}
	var live int
	if err := db.Read.QueryRow("SELECT count(*) FROM parents WHERE at > $1", now.UTC()).Scan(&live); err != nil || live != 0 {
		t.Errorf("an expired row in another zone looks live: %d, %v", live, err)
	}
}

func TestBadSourceKeepsItsPassword(t *testing.T) {
	for _, source := range []string{"", "mysql://u:hunter2@h/db", "postgres://u:hunter2@h:port/db", t.TempDir()} {
		if _, err := sqldb.Open(t.Context(), source); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) = %v", source, err)
		}
	}
}

func TestGroup(t *testing.T) {
	var batches [][]int
	started, proceed, failed := make(chan bool, 9), make(chan bool), errors.New("disk full")
	group := sqldb.NewGroup(2, func(items []int) error {
		started <- true
		<-proceed
		batches = append(batches, items)
		return failed
	})
	_ = group.Add(1)
	<-started
	for item := 2; item <= 5; item++ {
		_ = group.Add(item)
	}
	close(proceed)
	if err := group.Do(6); !errors.Is(err, failed) {
		t.Errorf("Do = %v", err)
	}
	group.Close()
	if want := [][]int{{1}, {2, 3}, {4, 5}, {6}}; !slices.EqualFunc(batches, want, slices.Equal) {
		t.Errorf("batches = %v", batches)
	}
	if err := group.Do(7); !errors.Is(err, sqldb.ErrClosed) {
		t.Errorf("Do after Close = %v", err)
	}
}

func TestStatementsAreUsedAgain(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *sqldb.DB) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		check(db.Migrate(t.Context(), release(parents), "versions"))
		const insert, above = "INSERT INTO parents (id) VALUES (?)", "SELECT id FROM parents WHERE id > $1 ORDER BY id"
		for _, id := range []int{1, 2, 2, 3} { // a statement that failed works the next time
			if err := db.Gorm.Exec(insert, id).Error; !errors.Is(err, gorm.ErrDuplicatedKey) {
				check(err)
			}
		}
		if db.Dialect == sqldb.Postgres {
			return // where a connection has one open query at a time
		}
		tx, err := db.Write.BeginTx(t.Context(), nil)
		check(err)
		defer func() { _ = tx.Rollback() }()
		var got []int
		for range 2 {
			rows, err := tx.QueryContext(t.Context(), above, 0)
			check(err)
			defer rows.Close()
			for id := 0; rows.Next(); got = append(got, id) {
				check(rows.Scan(&id))
				for n := range 300 { // more than a connection keeps
					_, err := tx.ExecContext(t.Context(), "SELECT "+strconv.Itoa(n))
					check(err)
				}
				var last int
				if check(tx.QueryRowContext(t.Context(), above, 2).Scan(&last)); last != 3 {
					t.Errorf("the inner query found %d", last)
				}
			}
			check(rows.Err())
		}
		if !slices.Equal(got, []int{1, 2, 3, 1, 2, 3}) {
			t.Errorf("the outer query found %v", got)
		}
	})
}

func TestGroupLingersForAsManyWritersAsThereWere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		group := sqldb.NewGroup(8, func(items []int) error {
			sizes = append(sizes, len(items))
			time.Sleep(time.Millisecond)
			return nil
		})
		defer group.Close()
		group.Linger(time.Second)
		add := func(items int) {
			for range items {
				_ = group.Add(0)
				time.Sleep(time.Microsecond)
			}
		}
		add(3) // the first goes alone, and the others wait for its writer
		time.Sleep(100 * time.Millisecond)
		add(1)
		time.Sleep(100 * time.Millisecond)
		add(1) // waits in vain
		time.Sleep(time.Second)
		start := time.Now()
		_ = group.Do(0)
		if want := []int{1, 3, 1, 1}; !slices.Equal(sizes, want) || time.Since(start) > time.Millisecond {
			t.Errorf("commits of %v, and a lone write took %v", sizes, time.Since(start))
		}
	})
}
