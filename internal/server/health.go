package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// probe is one thing that must hold for the server to be ready.
type probe struct {
	name  string
	check func(context.Context) error
}

// readiness is what /readyz answers. Anyone may ask, so those who ask at once share one
// round of probes, and only a change is logged.
type readiness struct {
	probes []probe
	// draining is set once the server has been told to stop.
	draining atomic.Bool
	round    singleflight.Group
	// failing is the probe that failed the last round. Only a round uses it.
	failing string
}

// watchDatabase makes readiness depend on a part's database, and measures its pool.
func (s *Server) watchDatabase(part Part, db *sqldb.DB) {
	s.metrics.Database(string(part), db.Write)
	check := db.Read.PingContext
	if db.Dialect == sqldb.Postgres {
		// After a failover, the old primary may come back as a standby that answers reads.
		check = func(ctx context.Context) error {
			var readOnly bool
			if err := db.Read.QueryRowContext(ctx, `SELECT current_setting('transaction_read_only')::bool`).Scan(&readOnly); !readOnly {
				return err
			}
			return errors.New("it is read-only")
		}
	}
	s.readiness.probes = append(s.readiness.probes, probe{"the " + string(part) + "'s database", check})
}

// withHealth answers /healthz and /readyz, below the sub-path and also without it,
// which is where an orchestrator asks.
func (s *Server) withHealth(publicURL string, next http.Handler) http.Handler {
	public, _ := url.Parse(publicURL) // The configuration has checked it.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, public.Path+"/") {
		case "healthz", "/healthz":
			answerHealth(w, "")
		case "readyz", "/readyz":
			answerHealth(w, s.unready(r.Context()))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// unready names what is not ready. The cause goes to the log alone.
func (s *Server) unready(ctx context.Context) string {
	r := &s.readiness
	if r.draining.Load() {
		return "requests to finish, before stopping"
	}
	failing, _, _ := r.round.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
		defer cancel()
		before := r.failing
		for _, probe := range r.probes {
			if err := probe.check(ctx); err != nil {
				if r.failing = probe.name; r.failing != before {
					s.logger.Warn("not ready", "part", probe.name, "error", err)
				}
				return r.failing, nil
			}
		}
		if r.failing = ""; before != "" {
			s.logger.Info("ready")
		}
		return "", nil
	})
	return failing.(string)
}

func answerHealth(w http.ResponseWriter, unready string) {
	w.Header().Set("Cache-Control", "no-store")
	if unready != "" {
		http.Error(w, "waiting for "+unready, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
