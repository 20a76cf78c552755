//go:build unix

package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

type sample struct {
	CPU         time.Duration
	Allocations uint64
	Events      int64
}

// urls are the gateway's. Each job takes the one that its peer is measured on.
type urls struct {
	Plain, TLS  string
	Certificate []byte
}

// serve is the child. It answers a database with its urls, and a provider once it is
// serving. Then it answers each file's name with a sample, and profiles to that file
// until the next name, which may be empty.
func serve() {
	ctx, in, out := context.Background(), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	mux := new(struct{ http.Handler })
	plain, secure := httptest.NewServer(mux), httptest.NewTLSServer(mux)
	var source string
	var provider idp.Config
	rig.Check(in.Decode(&source))
	rig.Check(out.Encode(urls{plain.URL, secure.URL, secure.Certificate().Raw}))
	rig.Check(in.Decode(&provider))
	plenty := ratelimit.Rate{Burst: 1 << 30}
	g := must(gateway.New(ctx, gateway.Config{
		URL: plain.URL, DB: must(sqldb.Open(ctx, source)), MasterKey: store.MasterKey{1}, Providers: []idp.Config{provider},
		RateLimits: api.RateLimits{Login: plenty, Person: plenty}, Logger: slog.Default(),
	}))
	mux.Handler = g.Handler()
	rig.Check(out.Encode(true))
	for profile := ""; in.Decode(&profile) == nil; {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		got := sample{rig.CPUTime(), memory.Mallocs, must(g.Store.Read(ctx).CurrentState()).EventSeq}
		if pprof.StopCPUProfile(); profile != "" {
			rig.Check(pprof.StartCPUProfile(must(os.Create(profile))))
		}
		rig.Check(out.Encode(got))
	}
}
