package relay_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/wire"
)

var errDisk = errors.New("disk fault")

func TestStorageFailures(t *testing.T) {
	t.Parallel()
	type commit = func() error
	lost := func(*world, commit) error { return errDisk }
	storedAnyway := func(_ *world, commit commit) error { return errors.Join(commit(), errDisk) }
	rename := func(w *world, from, to string) { must(w.db.Write.Exec("ALTER TABLE " + from + " RENAME TO " + to)) }
	cases := []struct {
		name string
		// faults are what becomes of the attempts at one commit.
		faults        []func(*world, commit) error
		repair        func(*world)
		acked, stored bool
	}{
		{name: "fails once", faults: []func(*world, commit) error{lost}, acked: true, stored: true},
		{name: "keeps failing", faults: []func(*world, commit) error{lost, lost}},
		{name: "stored but reports an error", faults: []func(*world, commit) error{storedAnyway}, acked: true, stored: true},
		{name: "stored by the second attempt, which reports an error", faults: []func(*world, commit) error{lost, storedAnyway}, acked: true, stored: true},
		{
			name: "stored, and then the database is gone", stored: true,
			faults: []func(*world, commit) error{func(w *world, commit commit) error {
				defer rename(w, "relay_entries", "gone")
				return storedAnyway(w, commit)
			}},
			repair: func(w *world) { rename(w, "gone", "relay_entries") },
		},
	}
	testdb.Each(t, func(t *testing.T, db *sqldb.DB) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				faults := make(chan func(*world, commit) error, 2)
				w := newWorldOn(t, db, func(w *world) {
					w.fault = func(commit commit) error {
						select {
						case fault := <-faults:
							return fault(w, commit)
						default:
							return commit()
						}
					}
				})
				watcher := w.started(1)
				ana := w.join(w.member(writer)) // whose chain is not stored yet
				for _, fault := range c.faults {
					faults <- fault
				}
				ana.sendOps("a")
				if c.acked {
					ana.acked("a", 2)
				} else {
					ana.refused("a", wire.CodeUnavailable)
					if c.repair != nil {
						c.repair(w)
					}
					ana.resume("a")
				}
				ana.sendOps("b")
				want := map[bool]uint64{false: 2, true: 3}[c.stored]
				for _, p := range []*peer{ana, watcher} {
					for p.at.Q < want {
						p.next()
					}
				}
				w.equal("the watcher's position", watcher.at, ana.at)
				w.equal("a late joiner's position", w.another().join(w.member(reader)).at, ana.at)
				if log := w.log.text.String(); !c.acked && !strings.Contains(log, errDisk.Error()) || strings.Contains(log, "eyJ") {
					t.Errorf("the log must hold the fault and no chain: %s", log)
				}
			})
		}
	})
}

func TestCheckpointStoredButReportsAnError(t *testing.T) {
	var failing atomic.Bool
	onBoth(t, func(w *world) {
		p := w.started(2)
		failing.Store(true)
		w.equal("tail", p.checkpoint(p.at).Tail, int64(0))
		w.equal("replay", len(w.join(p.Member).replayed), 1)
	}, func(w *world) {
		w.fault = func(commit func() error) error {
			if err := commit(); err != nil || !failing.Swap(false) {
				return err
			}
			return errDisk
		}
	})
}

func TestTwoRelaysKeepOneLog(t *testing.T) {
	onBoth(t, func(w *world) {
		other := w.another()
		ana := w.started(1)
		bo := other.join(w.member(writer))
		ana.store(wire.KindOps, []byte("two"))
		bo.sendOps("three")
		bo.entry()
		bo.acked("three", 3)
		bo.entry()
		w.join(w.member(reader), since(bo.at))
		ana.entry()
		w.equal("position", ana.at, bo.at)
	})
}

func TestDatabaseGoesBackUnderTheRelay(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, testdb.Open(t, testdb.Postgres(t)))
	p := w.started(3)
	must(w.db.Write.Exec("DELETE FROM relay_entries WHERE q > 1"))
	p.sendOps("past the gap")
	p.closed(wire.CodeUnavailable)
	w.knock(p.Member, since(p.at)).closed(wire.CodeDiverged)
	w.equal("entry", w.join(p.Member).store(wire.KindOps, nil).Q, uint64(2))
}

// After a failover, another node may fill the lost places before this one notices.
func TestNothingIsBuiltOnALogThatTheDatabaseHasLost(t *testing.T) {
	for name, send := range map[string]func(*peer){
		"entry":      func(p *peer) { p.sendOps("late") },
		"checkpoint": func(p *peer) { p.sendFrame("late", p.Checkpoint(p.at, nil)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGate()
			w := newWorldOn(t, testdb.Open(t, testdb.Postgres(t)), g.option)
			p := w.started(2)
			g.shut.Store(true)
			send(p)
			<-g.reached
			must(w.db.Write.Exec("DELETE FROM relay_entries WHERE q > 1"))
			w.fault = nil
			other := w.unheard().join(w.member(writer))
			other.store(wire.KindOps, nil)
			close(g.opened)
			p.closed(wire.CodeUnavailable)
			w.equal("rows", w.count("relay_entries")+w.count("relay_checkpoints"), 2)
		})
	}
}

func TestRoomsShareACommitAndCloseAcksIt(t *testing.T) {
	g := newGate()
	w := newWorld(t, g.option)
	ana := w.started(1)
	var others []*peer
	for range 3 {
		w.room = w.org.NewRoom(wire.Deck)
		others = append(others, w.started(1))
	}
	before := w.relay.Stats().Commits
	g.hold(ana)
	for _, p := range others {
		p.sendOps("queued")
		p.quiet()
	}
	go func() { _ = w.relay.Close(t.Context()) }()
	w.eventually("closing", func() bool { return !w.relay.Stats().Ready })
	close(g.opened)
	for _, p := range others {
		p.acked("queued", 2)
		p.entry()
		p.closed(wire.CodeUnavailable)
	}
	w.equal("commits", w.relay.Stats().Commits-before, uint64(2))
}
