//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relay"
)

// The parent writes the database and a revocation list to the child, which answers
// with its address. Then each request gets a sample, until its input ends.
type setup struct {
	Source, Address string
	List            certs.Chain
}

type sample struct {
	CPU                              time.Duration
	Memory, Heap                     uint64
	PeakKiB                          int64
	Goroutines, Sockets, Connections int
}

func peakKiB() int64 {
	if runtime.GOOS == "darwin" {
		return rig.Usage().Maxrss >> 10
	}
	return rig.Usage().Maxrss
}

func serve(root string) {
	ctx, in, out := context.Background(), json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var given setup
	check(in.Decode(&given))
	listener := must(net.Listen("tcp", given.Address))
	db := must(sqldb.Open(ctx, given.Source))
	r := must(relay.New(ctx, relay.Config{
		DB: db, OpenRooms: true, Hosts: []string{listener.Addr().String()}, Roots: []certs.PublicKey{must(certs.ParsePublicKey(root))},
	}))
	check(r.Revoke(given.List))
	go func() { check((&http.Server{Handler: r, ReadHeaderTimeout: time.Minute}).Serve(listener)) }()
	check(out.Encode(listener.Addr().String()))
	for weigh := false; in.Decode(&weigh) == nil; {
		var memory runtime.MemStats
		if weigh {
			runtime.GC() // the first only marks what pools hold
			debug.FreeOSMemory()
			runtime.ReadMemStats(&memory)
		}
		check(out.Encode(sample{
			CPU: rig.CPUTime(), Memory: memory.Sys - memory.HeapReleased, Heap: memory.HeapAlloc, PeakKiB: peakKiB(),
			Goroutines: runtime.NumGoroutine(), Sockets: r.Stats().Sockets, Connections: db.Read.Stats().OpenConnections,
		}))
	}
}

type server struct {
	org          *testorg.Org
	source, host string
	child        *rig.Child
}

// cluster is servers that share a database. A room's members are spread over them.
type cluster []*server

func startCluster(source string, nodes int) (c cluster) {
	org := testorg.New(new(testing.B))
	for range nodes {
		s := &server{org: org, source: source, host: "127.0.0.1:0"}
		s.start()
		c = append(c, s)
	}
	return c
}

func (s *server) start() {
	s.child = rig.StartChild("-serve", s.org.Root.Key.String())
	s.host = rig.Ask[string](s.child, setup{s.source, s.host, s.org.Revoke()})
}

func (s *server) restart() { s.child.Kill(); s.start() }

func (c cluster) kill() {
	for _, s := range c {
		s.child.Kill()
	}
}

func (c cluster) urls() (urls []string) {
	for _, s := range c {
		urls = append(urls, "ws://"+s.host)
	}
	return urls
}

func (c cluster) cpu() (total time.Duration) {
	for _, s := range c {
		total += s.sample(false).CPU
	}
	return total
}

func (s *server) sample(weigh bool) sample { return rig.Ask[sample](s.child, weigh) }
