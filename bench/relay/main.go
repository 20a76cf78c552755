//go:build unix

// Command relay measures the server's CPU for one verified, durable 300-byte frame,
// in certified (`o`) and Bento (`w`) rooms, beside the physical limits and any peers:
//
//	go run ./bench/relay [-db postgres://… [-nodes 2]]
//	go run ./bench/relay -bento ws://127.0.0.1:8787 -bento-pid PID -hocuspocus FOLDER
//	go run ./bench/relay -idle 10000 -frames 0
//	go run ./bench/relay -soak 10m
//	go run ./bench/relay -history 2000
//
// The relay runs in a child process on loopback. A row is printed only if every
// frame was acknowledged and reached every other member of its room once, in order.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

const (
	saturatedTurn = 10 * sockets
	maxWarmUp     = 6_000
	pacedTurn     = 500 * time.Millisecond
	// Bento's relay drops what a socket sends past 200 frames in ten seconds.
	maxBentoFrames = 190 * sockets
)

func must[T any](value T, err error) T { return testorg.Must(value, err) }

var check = rig.Check

type options struct {
	source, bento, hocuspocus                             string
	frames, rate, members, idle, history, nodes, bentoPID int
	paced, soak                                           time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.source, "db", "", "a postgres:// `URL` of a scratch database; the default is a temporary SQLite file")
	flag.IntVar(&o.nodes, "nodes", 1, "relays that share the database and every room")
	flag.IntVar(&o.frames, "frames", 10_000, "frames in a saturated run; 0 measures no frames")
	flag.IntVar(&o.rate, "rate", 250, "frames a second in a paced run")
	flag.DurationVar(&o.paced, "paced", 4*time.Second, "the length of a paced run")
	flag.IntVar(&o.members, "members", 0, "members in a room; the default is 2, 10 and 50 in turn")
	flag.IntVar(&o.idle, "idle", 2_000, "idle sockets to weigh, and to take back after a restart; 0 is none")
	flag.DurationVar(&o.soak, "soak", 0, "instead, watch memory and goroutines for this long")
	flag.IntVar(&o.history, "history", 0, "instead, time joins, checkpoints and blobs in rooms of this many `entries`, and of ten times as many")
	flag.StringVar(&o.bento, "bento", "", "also drive the relay at this loopback `URL`, which speaks Bento's wire")
	flag.IntVar(&o.bentoPID, "bento-pid", 0, "the process whose CPU is that relay's, on Linux")
	flag.StringVar(&o.hocuspocus, "hocuspocus", "", "also run Hocuspocus, from a `folder` with @hocuspocus/server and @hocuspocus/extension-sqlite")
	root := flag.String("serve", "", "be the server for this root `key`")
	floorDir := flag.String("floor", "", "be the floor, with its file in this `folder`")
	flag.Parse()
	switch err := o.check(); {
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case *root != "":
		serve(*root)
	case *floorDir != "":
		serveFloor(*floorDir)
	default:
		o.run()
	}
}

func (o options) check() error {
	peer, _ := netip.ParseAddrPort(strings.TrimPrefix(o.bento, "ws://"))
	switch {
	case o.frames != 0 && o.frames < sockets || o.rate < 1 || o.paced < time.Second || o.idle < 0:
		return fmt.Errorf("need at least %d frames, a rate of 1, a paced run of 1s, and 0 idle sockets", sockets)
	case o.members != 0 && (o.members < 2 || sockets%o.members != 0):
		return fmt.Errorf("-members is at least 2, and divides %d", sockets)
	case o.history != 0 && (o.history < 100 || o.history > maxHistory):
		return fmt.Errorf("-history is 100 to %d entries", maxHistory)
	case o.nodes < 1 || o.nodes > 1 && o.source == "":
		return errors.New("-nodes is 1, or more with -db")
	case o.bento == "" && o.bentoPID == 0:
	case !strings.HasPrefix(o.bento, "ws://") || !peer.Addr().IsLoopback() || o.bentoPID < 1:
		return errors.New("-bento is ws://127.0.0.1:PORT, and goes with -bento-pid")
	case o.frames > maxBentoFrames || o.rate > maxBentoFrames/10:
		return fmt.Errorf("with -bento, -frames is at most %d and -rate %d", maxBentoFrames, maxBentoFrames/10)
	}
	return nil
}

func (o options) run() {
	dir := must(os.MkdirTemp("", "lanyard-bench"))
	defer os.RemoveAll(dir)
	certified := startCluster(cmp.Or(o.source, filepath.Join(dir, "o.db")), o.nodes)
	defer certified.kill()
	if o.soak > 0 {
		certified.soak(o.soak)
		return
	}
	if o.history > 0 {
		certified.timeHistory(o.history)
		return
	}
	if o.idle > 0 {
		certified[0].holdCrowd(o.idle)
	}
	if o.frames == 0 {
		return
	}
	open := startCluster(cmp.Or(o.source, filepath.Join(dir, "w.db")), o.nodes)
	defer open.kill()
	least, stopFloor := startFloor(dir)
	defer stopFloor()
	subjects := []subject{
		{name: "Lanyard o", newRoom: certified.certifiedRoom, cpu: certified.cpu},
		{name: "Lanyard w", newRoom: bentoRoom(open.urls()...), cpu: open.cpu},
		least,
	}
	if o.bento != "" {
		subjects = append(subjects, subject{name: "Bento", newRoom: bentoRoom(o.bento), cpu: func() time.Duration { return rig.CPUOf(o.bentoPID) }})
	}
	if o.hocuspocus != "" {
		peer, stop := startHocuspocus(o.hocuspocus, filepath.Join(dir, "hocuspocus.db"), len(subjects)+1)
		defer stop()
		subjects = append(subjects, peer)
	}
	batching := slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return s.pacedOnly })
	sizes := []int{2, 10, 50}
	if o.members > 0 {
		sizes = []int{o.members}
	}
	compare(batching, saturated(10, min(o.frames, maxWarmUp))) // for compilers, heaps and write-ahead logs
	for _, members := range sizes {
		report(dir, batching, saturated(members, o.frames))
		report(dir, subjects, load{members, int(o.paced.Seconds() * float64(o.rate)), o.rate, int(o.paced / pacedTurn)})
	}
	fmt.Println("The floor only wakes, checks, syncs and writes. Latency is until a frame reaches another member.")
}

func saturated(members, frames int) load {
	return load{members, frames, 0, max(1, frames/saturatedTurn)}
}

// report prints one load. The first two subjects are ours.
func report(dir string, subjects []subject, l load) {
	results, limit := compare(subjects, l), rig.MeasureLimits(dir, frameBytes, l.rate)
	pace := "saturated"
	if l.rate > 0 {
		pace = fmt.Sprintf("%d frames/s", l.rate)
	}
	fmt.Printf("%d members, %s. Limits in µs: check %.0f, socket write %.1f, append and fsync %.0f\n", l.members, pace, limit.Verify, limit.Write, limit.Fsync)
	fmt.Println("            CPU µs  checks  p50 ms  p99 ms  o ÷ this  w ÷ this")
	for i, got := range results {
		fmt.Printf("%-11s %6.0f %7.2f %7.2f %7.2f", subjects[i].name, got.cpu, got.cpu/limit.Verify, got.p50, got.p99)
		if i >= 2 {
			fmt.Printf(" %9.2f %9.2f", results[0].cpu/got.cpu, results[1].cpu/got.cpu)
		}
		fmt.Println()
	}
	fmt.Println()
}
