package backup

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var bothParts = []server.Part{server.OnlyRelay, server.OnlyGateway}

// notBackedUp has the reason for each table that a backup leaves out.
var notBackedUp = map[string]string{
	"gateway_migrations": "the header has the version",
	"relay_migrations":   "the header has the version",
	"sqlite_sequence":    "SQLite keeps it up by itself",
	"relay_nodes":        "the first relay on PostgreSQL makes its one key again",
}

func install(t testing.TB, dialect sqldb.Dialect) config.Config {
	c := config.Config{Data: t.TempDir()}
	if dialect == sqldb.Postgres {
		c.Database = testdb.Postgres(t)
	}
	return c
}

// with runs work on each part's database, migrated.
func with(t testing.TB, c config.Config, work func(*sqldb.DB, server.Storage)) {
	for _, part := range bothParts {
		storage := storageOf(c, part)
		db := must(sqldb.Open(t.Context(), storage.Source))
		if err := db.Migrate(t.Context(), storage.Migrations, storage.VersionTable); err != nil {
			t.Fatal(err)
		}
		work(db, storage)
		_ = db.Close()
	}
}

// fill gives each table a plain row and an awkward one. Equal values satisfy every foreign key.
func fill(t testing.TB, c config.Config) {
	plain := map[string]any{kindInteger: 1, kindBoolean: true, kindText: "x", kindBytes: []byte{0, 0xff}}
	awkward := map[string]any{kindInteger: math.MinInt64, kindBoolean: false, kindText: "2027-01-02 é\t'\"\\\n", kindBytes: []byte{}}
	with(t, c, func(db *sqldb.DB, storage server.Storage) {
		for _, table := range must(schemaAt(t.Context(), storage, storage.Latest())).Tables {
			if len(must(texts(t.Context(), db.Read, "SELECT 'row' FROM "+quoted(table.Name)))) > 0 {
				continue // Its migration has filled it.
			}
			for _, sample := range []map[string]any{plain, awkward} {
				var values []any
				var places []string
				for i, column := range table.Columns {
					values, places = append(values, sample[column.Kind]), append(places, fmt.Sprint("$", i+1))
					if column.Name == "attributes" {
						values[i] = "{}" // Indexes read it as JSON.
					}
				}
				must(db.Write.Exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", quoted(table.Name), quoted(table.columnNames()...), strings.Join(places, ",")), values...))
			}
		}
	})
}

// contents reads every column of every table that the database itself lists, with none
// of the package's code.
func contents(t testing.TB, c config.Config) map[string][]string {
	all := map[string][]string{}
	with(t, c, func(db *sqldb.DB, _ server.Storage) {
		list := "SELECT name FROM sqlite_schema WHERE type = 'table'"
		if db.Dialect == sqldb.Postgres {
			list = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
		}
		for _, name := range must(texts(t.Context(), db.Read, list)) {
			if notBackedUp[name] == "" {
				all[name] = dump(t, db, name)
			}
		}
	})
	return all
}

func dump(t testing.TB, db *sqldb.DB, table string) (lines []string) {
	rows, err := db.Read.Query("SELECT * FROM " + quoted(table))
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for names := must(rows.Columns()); rows.Next(); {
		cells := make([]any, len(names))
		for i := range cells {
			cells[i] = new(any)
		}
		if err := rows.Scan(cells...); err != nil {
			t.Fatal(err)
		}
		row := map[string]string{}
		for i, name := range names {
			value := *cells[i].(*any)
			if set, ok := value.(bool); ok {
				value = bit(set)
			}
			row[name] = fmt.Sprintf("%T %v", value, value)
		}
		lines = append(lines, fmt.Sprint(row))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

func take(t testing.TB, c config.Config) []byte {
	var out bytes.Buffer
	must(Write(t.Context(), c, "test", &out))
	return out.Bytes()
}

// put is Restore without the ending of access, which needs real keys.
func put(t testing.TB, c config.Config, file []byte) error {
	d, header, err := readHeader(bytes.NewReader(file))
	dir := t.TempDir()
	if err == nil {
		_, err = stage(t.Context(), d, header, server.Both, dir)
	}
	if err != nil {
		return err
	}
	return publish(t.Context(), c, dir, bothParts)
}

func TestEveryTableSurvivesInBothDirections(t *testing.T) {
	for _, pair := range [][2]sqldb.Dialect{{sqldb.SQLite, sqldb.Postgres}, {sqldb.Postgres, sqldb.SQLite}} {
		from, to := install(t, pair[0]), install(t, pair[1])
		fill(t, from)
		want, file := contents(t, from), take(t, from)
		for range 2 { // The second overwrites.
			if err := put(t, to, file); err != nil {
				t.Fatal(err)
			}
		}
		got := contents(t, to)
		for name := range got {
			if len(want[name]) == 0 || !slices.Equal(got[name], want[name]) {
				t.Errorf("%v: %s holds\n%q, want\n%q", pair, name, got[name], want[name])
			}
		}
		if len(got) != len(want) {
			t.Errorf("%v: %d tables became %d", pair, len(want), len(got))
		}
		db := testdb.Open(t, server.RelayStorage(to).Source)
		if _, err := db.Write.Exec("INSERT INTO relay_rooms (name, open) VALUES ('new', FALSE)"); err != nil {
			t.Errorf("%v: a new room gets no new id: %v", pair, err)
		}
	}
}

func TestANewTableIsFoundAfterThoseItRefersTo(t *testing.T) {
	storage := server.Storage{VersionTable: "versions", Migrations: fstest.MapFS{
		"sqlite/00001_a.sql": {Data: []byte("-- +goose Up\nCREATE TABLE zoos (id TEXT PRIMARY KEY);")},
		"sqlite/00002_b.sql": {Data: []byte("-- +goose Up\nCREATE TABLE apes (zoo TEXT REFERENCES zoos, fed BOOLEAN);")},
		"sqlite/00003_c.sql": {Data: []byte("-- +goose Up\nCREATE TABLE meals (kilos REAL);")},
	}}
	want := []Table{{"zoos", []Column{{"id", kindText}}}, {"apes", []Column{{"zoo", kindText}, {"fed", kindBoolean}}}}
	if got := must(schemaAt(t.Context(), storage, 2)).Tables; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	for version, cause := range map[int64]string{3: "meals.kilos", 4: "newer release"} {
		if _, err := schemaAt(t.Context(), storage, version); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("version %d: %v", version, err)
		}
	}
}

func TestAnOlderDatabaseIsNotMigratedButItsBackupIs(t *testing.T) {
	from, to := install(t, sqldb.SQLite), install(t, sqldb.SQLite)
	for _, part := range bothParts {
		db := testdb.Open(t, storageOf(from, part).Source)
		must(createSchema(t.Context(), db.Write, storageOf(from, part), 1))
	}
	must(testdb.Open(t, server.GatewayStorage(from).Source).Write.Exec("INSERT INTO settings VALUES ('a', 'b')"))
	if err := put(t, to, take(t, from)); err != nil {
		t.Fatal(err)
	}
	old, restored := server.GatewayStorage(from), server.GatewayStorage(to)
	if a, b := must(old.Installed(t.Context())), must(restored.Installed(t.Context())); a != 1 || b != restored.Latest() || len(contents(t, to)["settings"]) != 1 {
		t.Errorf("versions %d and %d, with %v", a, b, contents(t, to)["settings"])
	}
}

// meddler writes to the database when the backup first flushes.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	if m.Len() == 0 {
		m.meddle()
	}
	return m.Buffer.Write(p)
}

func TestABackupIsOfOneMomentAndBlocksNoWriter(t *testing.T) {
	for _, dialect := range []sqldb.Dialect{sqldb.SQLite, sqldb.Postgres} {
		from, to := install(t, dialect), install(t, sqldb.SQLite)
		fill(t, from)
		relay, gateway := testdb.Open(t, server.RelayStorage(from).Source), testdb.Open(t, server.GatewayStorage(from).Source)
		must(relay.Write.Exec("UPDATE relay_blobs SET body = $1", make([]byte, bufferBytes)))
		want := contents(t, from)
		out := &meddler{meddle: func() {
			must(relay.Write.Exec("DELETE FROM relay_entries"))
			must(gateway.Write.Exec("DELETE FROM events"))
		}}
		must(Write(t.Context(), from, "test", out))
		if err := put(t, to, out.Bytes()); err != nil || !reflect.DeepEqual(contents(t, to), want) || len(contents(t, from)["events"]) != 0 {
			t.Errorf("%s: a later write shows in the backup, or never happened: %v", dialect, err)
		}
	}
}

// decode reads a file to its end, and stores nothing.
func decode(file []byte) error {
	d, header, err := readHeader(bytes.NewReader(file))
	if err != nil {
		return err
	}
	for _, schema := range header.Schemas {
		d.skip(schema)
	}
	return d.finish()
}

func small() []byte {
	var out bytes.Buffer
	table := Table{"t", []Column{{"a", kindInteger}, {"b", kindBoolean}, {"c", kindText}, {"d", kindBytes}}}
	e := must(newEncoder(&out, Header{Schemas: []Schema{{Part: server.OnlyRelay, Version: 1, Tables: []Table{table}}}}))
	_, _, _, _ = e.row([]any{int64(-7), true, "text", []byte{1}}), e.row(make([]any, 4)), e.endTable(), e.finish()
	return out.Bytes()
}

func TestAnyDamageIsNoticed(t *testing.T) {
	file := small()
	if err := decode(file); err != nil {
		t.Fatal(err)
	}
	for i := range file {
		flipped := bytes.Clone(file)
		flipped[i] ^= 1 << (i % 8)
		if decode(flipped) == nil || decode(file[:i]) == nil {
			t.Errorf("damage at byte %d passes", i)
		}
	}
	for cause, file := range map[string][]byte{
		"more after its end": append(small(), '\n'), "not a file that": {0x1f, 0x8b}, "not those of version 1": small(),
		"copied as text": bytes.ReplaceAll(small(), []byte("\n"), []byte("\r\n")),
	} {
		err := decode(file)
		if err == nil {
			err = put(t, install(t, sqldb.SQLite), file)
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(small())
	f.Fuzz(func(t *testing.T, file []byte) {
		if decode(file) == nil && !bytes.Equal(file, small()) {
			t.Error("a changed file passes")
		}
	})
}

// grow adds entries and events in bulk. Their keys are as scattered as real ones.
func grow(t testing.TB, c config.Config, entries, events int) {
	const numbers = `WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i <= $1) `
	with(t, c, func(db *sqldb.DB, storage server.Storage) {
		if storage.Part == server.OnlyRelay {
			must(db.Write.Exec(numbers+`INSERT INTO relay_entries (room, q, t, head, ciphertext, stored, body)
				SELECT i * 7919 % 500, i, i, zeroblob(32), i, i, zeroblob(300 + i % 200) FROM n`, entries))
		} else {
			must(db.Write.Exec(numbers+`INSERT INTO events (seq, at, kind, actor_id, actor, address, person_id, room, reference, detail, hash)
				SELECT i, i, 'certificate.issued', '', 'someone@corp.example', '192.0.2.1', printf('%022d', i * 7919 % 5000), printf('%044d', i * 104729 % 500), '',
				printf('%0120d', i), zeroblob(32) FROM n`, events))
		}
	})
}

func TestBatchesLoseNoRowAndNoIndex(t *testing.T) {
	from, to := install(t, sqldb.SQLite), install(t, sqldb.SQLite)
	fill(t, from)
	grow(t, from, 2*batchRows+5, batchRows-2)
	must(testdb.Open(t, server.RelayStorage(from).Source).Write.Exec("UPDATE relay_entries SET body = zeroblob($1) WHERE q = 9", batchBytes))
	if err := put(t, to, take(t, from)); err != nil || !reflect.DeepEqual(contents(t, to), contents(t, from)) {
		t.Errorf("the rows differ: %v", err)
	}
	for _, part := range bothParts {
		definitions := func(c config.Config) []string {
			return must(texts(t.Context(), testdb.Open(t, storageOf(c, part).Source).Read, "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY 1"))
		}
		if got, want := definitions(to), definitions(from); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnUnfinishedFileIsNotPublished(t *testing.T) {
	staged, to := install(t, sqldb.SQLite), install(t, sqldb.SQLite)
	fill(t, staged)
	must(testdb.Open(t, server.GatewayStorage(staged).Source).Write.Exec("DELETE FROM api_tokens")) // It stays in the log.
	if err := publish(t.Context(), to, staged.Data, bothParts); err == nil || !server.RelayStorage(to).Absent() {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatStartsDuringARestoreStopsIt(t *testing.T) {
	from, to := install(t, sqldb.SQLite), install(t, sqldb.Postgres)
	fill(t, from)
	to.Relay.OpenRooms = true
	must(0, to.Finish(to.Data))
	defer must(server.Open(t.Context(), to, server.OnlyRelay, slog.New(slog.DiscardHandler))).Close()
	if err := put(t, to, take(t, from)); err == nil || !strings.Contains(err.Error(), "a server is running") || len(contents(t, to)["relay_entries"]) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestARelayIsRestoredWithItsOwnersLaterRevocations(t *testing.T) {
	root := must(certs.GenerateKey()).Key.String()
	for _, dialect := range []sqldb.Dialect{sqldb.SQLite, sqldb.Postgres} {
		c := install(t, dialect)
		revoke := func(statement string) {
			with(t, c, func(db *sqldb.DB, storage server.Storage) {
				if storage.Part == server.OnlyRelay {
					must(db.Write.Exec(statement))
				}
			})
		}
		revoke("INSERT INTO relay_revocations VALUES ('room', 'early', 1)")
		file := take(t, c)
		revoke("UPDATE relay_revocations SET until = 2")
		revoke("INSERT INTO relay_revocations VALUES ('room', 'late', 3), ('" + root + "', 'a rotated room', 4)")
		abandoned := filepath.Join(c.Data, strings.Replace(stagingPattern, "*", "1", 1))
		must(0, os.Mkdir(abandoned, 0o700))
		must(Restore(t.Context(), c, bytes.NewReader(file), Options{Force: true, Only: server.OnlyRelay}))
		db := testdb.Open(t, server.RelayStorage(c).Source)
		if got := must(texts(t.Context(), db.Read, "SELECT name || until FROM relay_revocations ORDER BY 1")); !slices.Equal(got, []string{"early2", "late3"}) {
			t.Errorf("%s: got %q", dialect, got)
		}
		if _, err := os.Stat(abandoned); err == nil && dialect == sqldb.SQLite {
			t.Error("a killed restore's copy is still there")
		}
	}
}

func TestARelayAloneStagesNoPeople(t *testing.T) {
	from, dir := install(t, sqldb.SQLite), t.TempDir()
	fill(t, from)
	d, header, _ := readHeader(bytes.NewReader(take(t, from)))
	if must(stage(t.Context(), d, header, server.OnlyRelay, dir)) == 0 || !stagedAt(dir, server.OnlyGateway).Absent() {
		t.Error("the relay is missing, or the gateway is there")
	}
}

func BenchmarkInstallation(b *testing.B) {
	for _, rows := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(rows, " entries and events"), func(b *testing.B) {
			c := install(b, sqldb.SQLite)
			fill(b, c)
			grow(b, c, rows, rows)
			file := take(b, c)
			b.Run("backup", func(b *testing.B) {
				for b.SetBytes(int64(len(file))); b.Loop(); {
					must(Write(b.Context(), c, "test", io.Discard))
				}
			})
			for _, dialect := range []sqldb.Dialect{sqldb.SQLite, sqldb.Postgres} {
				b.Run("restore to "+string(dialect), func(b *testing.B) {
					for b.SetBytes(int64(len(file))); b.Loop(); {
						must(0, put(b, install(b, dialect), file))
					}
				})
			}
		})
	}
}
