package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestDatabaseOutageDuringARefreshLogsNobodyOut(t *testing.T) {
	s := onSQLite(t)
	rename := func(from, to string) { must(s.Config.DB.Write.Exec("ALTER TABLE " + from + " RENAME TO " + to)) }
	var struck atomic.Bool
	repaired := make(chan struct{})
	node := s.Node(func(c *gateway.Config) {
		c.HTTP = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && !struck.Swap(true) {
				rename("logins", "gone")
				time.AfterFunc(300*time.Millisecond, func() { rename("gone", "logins"); close(repaired) })
			}
			return s.Config.HTTP.Transport.RoundTrip(r)
		})}
	})
	kim := s.LogIn("kim")
	s.Clock.Advance(20 * time.Minute)
	_, _ = whoami(node.As(kim.Token))
	<-repaired
	s.Clock.Advance(20 * time.Minute)
	must(whoami(kim))
	equal(t, "refreshes", s.IdP.Refreshes(), 2)
}

func TestLeaseOfADeadGatewayHoldsUpNoLaterRequest(t *testing.T) {
	s := onSQLite(t)
	kim := s.LogIn("kim")
	s.Clock.Advance(6 * time.Minute)
	must(s.Config.DB.Write.Exec("UPDATE logins SET leased = $1", int64(store.At(s.Clock.Now().Add(5*time.Second)))))
	var hash []byte
	ok(t, s.Config.DB.Read.QueryRow("SELECT token_hash FROM logins WHERE person_id = $1", kim.ID).Scan(&hash))
	session := must(s.View().Session(hash))

	// A request that waited would find its context over.
	over, cancel := context.WithCancel(t.Context())
	cancel()
	must(s.Directory.Confirm(over, session))
}

func TestRefreshOfADeadGatewayIsResumedWithinHalfAMinute(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim := s.LogIn("kim")
		s.Clock.Advance(6 * time.Minute)
		asked, over := make(chan bool), make(chan bool)
		dead := s.Node(func(c *gateway.Config) {
			c.HTTP = &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) {
				close(asked)
				<-over
				return nil, errors.New("killed")
			})}
		})
		var asking sync.WaitGroup
		asking.Go(func() { _, _ = whoami(dead.As(kim.Token)) })
		<-asked
		for want, wait := range []time.Duration{15 * time.Second, 5 * time.Second} {
			s.Clock.Advance(wait)
			ok(t, s.Directory.ResumeRefreshes(t.Context()))
			equal(t, "refreshes", s.IdP.Refreshes(), want)
		}
		close(over)
		asking.Wait()
		s.Clock.Advance(20 * time.Minute)
		must(whoami(kim))
	})
}

// A gateway holds the only good token when its turn runs out, and another sends the spent one.
func TestLateAnswerSavesTheLogin(t *testing.T) {
	s := onSQLite(t)
	kim := s.LogIn("kim")
	s.Clock.Advance(6 * time.Minute)
	var asking sync.WaitGroup
	pausing := func(pause func()) *server {
		return s.Node(func(c *gateway.Config) {
			c.HTTP = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				response, err := s.Config.HTTP.Transport.RoundTrip(r)
				if r.Method == http.MethodPost {
					pause()
				}
				return response, err
			})}
		})
	}
	refused, stored := make(chan bool), make(chan bool)
	second := pausing(func() { close(refused); <-stored })
	first := pausing(func() {
		s.Clock.Advance(30 * time.Second)
		asking.Go(func() { ok(t, second.Directory.ResumeRefreshes(t.Context())) })
		<-refused
	})
	must(whoami(first.As(kim.Token)))
	close(stored)
	asking.Wait()
	equal(t, "ended logins", len(s.Recorded(events.LoginEnded)), 0)
}

func TestWritesThatShareACommitStandOrFallAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		const writes = 24
		var writers sync.WaitGroup
		var published atomic.Int32
		ok(t, s.Store.Write(t.Context(), func(*store.Tx) error { // the others queue behind this one
			for i := range writes {
				writers.Go(func() {
					err := s.Store.Write(t.Context(), func(tx *store.Tx) error {
						tx.AfterCommit(func() { published.Add(1) })
						switch err := s.Events.Record(tx, operator, events.Entry{Kind: "test.step"}); i % 4 {
						case 1:
							return errors.New("refused")
						case 2:
							return tx.DB.Exec("INSERT INTO gateway_state SELECT * FROM gateway_state").Error
						case 3:
							panic("a bug")
						default:
							return err
						}
					})
					equal(t, fmt.Sprint("write ", i, " succeeds"), err == nil, i%4 == 0)
					ok(t, s.Events.Note(operator, events.Entry{Kind: "test.note"}))
				})
			}
			time.Sleep(20 * time.Millisecond)
			return nil
		}))
		writers.Wait()
		totals := map[events.Kind]int{}
		for _, count := range must(s.Events.Counts(t.Context(), time.Time{})) {
			totals[count.Kind] += count.Total
		}
		equal(t, "kept, counted, published and noted", [4]int{len(s.Recorded("test.step")), totals["test.step"], int(published.Load()), totals["test.note"]},
			[4]int{writes / 4, writes / 4, writes / 4, writes})
	})
}

// PostgreSQL refuses every statement after one that failed, whether or not its error was returned.
func TestAnIgnoredDatabaseErrorFailsNoOtherWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		var writers sync.WaitGroup
		ok(t, s.Store.Write(t.Context(), func(*store.Tx) error { // the others queue behind this one
			writers.Go(func() {
				_ = s.Store.Append(func(tx *store.Tx) error { tx.DB.Exec("SELECT * FROM nowhere"); return nil })
			})
			writers.Go(func() {
				err := s.Store.Write(t.Context(), func(tx *store.Tx) error { return s.Events.Record(tx, operator, events.Entry{Kind: "test.step"}) })
				equal(t, "the other write's error", fmt.Sprint(err), "<nil>")
			})
			time.Sleep(20 * time.Millisecond)
			return nil
		}))
		writers.Wait()
	})
}
