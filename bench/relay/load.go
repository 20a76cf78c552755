//go:build unix

package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
)

const (
	sockets    = 200
	frameBytes = 300
	// turnTimeout ends a turn that has lost a frame.
	turnTimeout = 3 * time.Minute
)

// subject is a server under test, with one kind of room.
type subject struct {
	name    string
	newRoom func(size int) []client
	cpu     func() time.Duration
	// pacedOnly leaves it out of saturated runs.
	pacedOnly bool
}

// client is a member's socket on any wire.
type client struct {
	conn  *websocket.Conn
	kind  websocket.MessageType
	frame func(id int) []byte
	// read calls delivered with each frame in a message, and reports whether it is an ack.
	read func(message []byte, delivered func(id int)) bool
}

// load is one row's work. With no rate, every socket keeps one frame in flight.
type load struct{ members, frames, rate, turns int }

// result is CPU in µs for each frame, and the ms until a frame reaches another member.
type result struct{ cpu, p50, p99 float64 }

// compare gives the subjects the same load in short turns, so that a noisy machine
// slows all alike. CPU is counted from the first turn to the last, so work that a
// server puts off is counted too.
func compare(subjects []subject, l load) []result {
	const warmUp = 5 * sockets
	runs, before := make([]*run, len(subjects)), make([]time.Duration, len(subjects))
	for i, s := range subjects {
		runs[i] = startRun(s, l.members, warmUp+l.frames)
		defer runs[i].hangUp()
		runs[i].turn(0, warmUp, 0)
		runs[i].latencies = nil
	}
	for i, s := range subjects {
		before[i] = s.cpu()
	}
	for turn := range l.turns {
		for _, r := range runs {
			r.turn(warmUp+l.frames*turn/l.turns, warmUp+l.frames*(turn+1)/l.turns, l.rate)
		}
	}
	results := make([]result, len(subjects))
	for i, s := range subjects {
		results[i].cpu = rig.Micros(s.cpu()-before[i], l.frames)
	}
	for i, r := range runs {
		slices.Sort(r.latencies)
		results[i].p50, results[i].p99 = r.latencies[len(r.latencies)/2].Seconds()*1e3, r.latencies[len(r.latencies)*99/100].Seconds()*1e3
	}
	return results
}

// run is one subject's sockets. Socket n is in room n % rooms, and sends the frames
// whose id % sockets is n.
type run struct {
	name           string
	members, rooms int
	clients        []client
	frames         [][]byte
	start          time.Time
	sent           []atomic.Int64 // since start
	// refill is the frame below which an ack makes its socket send the next.
	refill  atomic.Int64
	last    [sockets]atomic.Int64
	awaited sync.WaitGroup
	over    atomic.Bool

	mu        sync.Mutex
	latencies []time.Duration
}

func startRun(s subject, members, frames int) *run {
	r := &run{
		name: s.name, members: members, rooms: sockets / members, clients: make([]client, sockets),
		frames: make([][]byte, frames), sent: make([]atomic.Int64, frames), start: time.Now(),
	}
	for room := range r.rooms {
		for i, c := range s.newRoom(members) {
			r.clients[room+i*r.rooms] = c
		}
	}
	for id := range r.frames {
		r.frames[id] = r.clients[id%sockets].frame(id)
	}
	for n := range r.clients {
		go r.receive(n)
	}
	return r
}

// turn returns once frames from to end are acknowledged, and have reached every other member.
func (r *run) turn(from, end, rate int) {
	defer time.AfterFunc(turnTimeout, func() { panic(r.name + " has lost a frame") }).Stop()
	r.awaited.Add((end - from) * r.members)
	r.refill.Store(0)
	if rate == 0 {
		r.refill.Store(int64(end))
		end = min(end, from+sockets)
	}
	start := time.Now()
	for id := from; id < end; id++ {
		if rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(id-from) * time.Second / time.Duration(rate))))
		}
		r.send(id)
	}
	r.awaited.Wait()
}

func (r *run) send(id int) {
	c := r.clients[id%sockets]
	r.last[id%sockets].Store(int64(id))
	r.sent[id].Store(int64(time.Since(r.start)))
	check(c.conn.Write(context.Background(), c.kind, r.frames[id]))
}

func (r *run) receive(n int) {
	c := r.clients[n]
	var had [sockets]int // how many frames of each sender
	delivered := func(id int) {
		from := id % sockets
		if from == n {
			return
		}
		if from%r.rooms != n%r.rooms || id/sockets != had[from] {
			panic(fmt.Sprintf("%s sent frame %d twice, out of order or to the wrong room", r.name, id))
		}
		had[from]++
		latency := time.Since(r.start) - time.Duration(r.sent[id].Load())
		r.mu.Lock()
		r.latencies = append(r.latencies, latency)
		r.mu.Unlock()
		r.awaited.Done()
	}
	for {
		_, message, err := c.conn.Read(context.Background())
		if r.over.Load() {
			return
		}
		if check(err); c.read(message, delivered) {
			if next := r.last[n].Load() + sockets; next < r.refill.Load() {
				r.send(int(next))
			}
			r.awaited.Done()
		}
	}
}

func (r *run) hangUp() {
	r.over.Store(true)
	for _, c := range r.clients {
		_ = c.conn.CloseNow()
	}
}
