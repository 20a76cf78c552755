//go:build unix

package main

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	soakRooms   = 10
	soakMembers = 6
	// A member sends an entry and a live frame each soakPace, renews halfway through
	// a visit, and then gives way to a new device. A room lasts for soakVisits.
	soakPace   = time.Second
	soakSteps  = 10
	soakVisits = 3
	// soakGrowth is how far the last samples may lie above the first.
	soakGrowth  = 1.25
	soakSamples = 10

	returnTimeout = 5 * time.Minute
)

// soak keeps rooms, sockets and chains coming and going, and fails if the servers grow.
func (c cluster) soak(length time.Duration) {
	ctx, stop := context.WithCancel(context.Background())
	var entries atomic.Int64
	var rooms sync.WaitGroup
	for i := range soakRooms {
		rooms.Go(func() {
			time.Sleep(time.Duration(i) * soakPace * soakSteps / soakRooms)
			for ctx.Err() == nil {
				entries.Add(c.useRoom(ctx))
			}
		})
	}
	fmt.Println("time     entries  heap MiB  runtime MiB  goroutines  database connections")
	samples := make([]sample, soakSamples)
	for i := range samples {
		time.Sleep(length / soakSamples)
		for _, s := range c {
			got := s.sample(true)
			samples[i].Heap += got.Heap
			samples[i].Memory += got.Memory
			samples[i].Goroutines += got.Goroutines
			samples[i].Connections += got.Connections
		}
		fmt.Printf("%-7s %8d %9.2f %12.1f %11d %21d\n", length/soakSamples*time.Duration(i+1), entries.Load(),
			float64(samples[i].Heap)/(1<<20), float64(samples[i].Memory)/(1<<20), samples[i].Goroutines, samples[i].Connections)
	}
	stop()
	rooms.Wait()
	// Work in progress only adds to a sample, so the least of several is what stays.
	least := func(samples []sample) (heap, goroutines float64) {
		heap, goroutines = math.Inf(1), math.Inf(1)
		for _, s := range samples {
			heap, goroutines = min(heap, float64(s.Heap)), min(goroutines, float64(s.Goroutines))
		}
		return heap, goroutines
	}
	earlyHeap, earlyGoroutines := least(samples[1:4])
	if heap, goroutines := least(samples[soakSamples-3:]); heap > soakGrowth*earlyHeap || goroutines > soakGrowth*earlyGoroutines {
		panic("the servers have grown")
	}
}

// useRoom returns how many entries a new room had in the end.
func (c cluster) useRoom(ctx context.Context) int64 {
	room := c[0].org.NewRoom(wire.Deck)
	founder := c[0].enter(newWriter(room))
	founder.store(wire.KindInit)
	check(founder.conn.CloseNow())
	var entries atomic.Int64
	var members sync.WaitGroup
	for i := range soakMembers {
		members.Go(func() {
			for visit := 0; visit < soakVisits && ctx.Err() == nil; visit++ {
				m := c[(i+visit)%len(c)].enter(newWriter(room))
				for step := range soakSteps {
					if step == soakSteps/2 {
						m.Member = m.Renew(testorg.Access(certs.Writer), time.Now(), time.Hour)
						m.write((&wire.Message{Control: wire.CtlRenew, ChainText: m.Chain}).Encode())
					}
					m.write(m.message(wire.KindLive).Encode())
					m.store(wire.KindOps)
					entries.Add(1)
					time.Sleep(soakPace)
				}
				_ = m.conn.CloseNow()
			}
		})
	}
	members.Wait()
	return entries.Load()
}

// holdCrowd weighs n idle sockets, kills the server, and has all of them come back at once.
func (s *server) holdCrowd(n int) {
	before := s.sample(true)
	var members []member
	for len(members) < n {
		members = append(members, cluster{s}.newRoom(min(10, n-len(members)))...)
	}
	hangUp := func() {
		for _, m := range members {
			_ = m.conn.CloseNow()
		}
	}
	after := s.sample(true)
	fmt.Printf("%d idle sockets: %.1f KiB each in the Go runtime, and %.1f KiB more peak resident memory\n", after.Sockets,
		(float64(after.Memory)-float64(before.Memory))/1024/float64(n), float64(after.PeakKiB-before.PeakKiB)/float64(n))

	s.restart()
	hangUp()
	start := time.Now()
	var turnedAway atomic.Int64
	var returning sync.WaitGroup
	for i := range members {
		returning.Go(func() {
			for pause := 250 * time.Millisecond; ; pause = min(2*pause, 15*time.Second) {
				var err error
				if members[i], err = s.tryEnter(members[i].Member, wire.Join{}); err == nil {
					return
				} else if time.Since(start) > returnTimeout {
					panic(err)
				}
				turnedAway.Add(1)
				time.Sleep(pause)
			}
		})
	}
	returning.Wait()
	took := time.Since(start)
	after = s.sample(true)
	fmt.Printf("%d are back %.1f s after a kill, for %.1f s of the server's CPU; %d attempts were turned away; peak resident memory %d MiB\n\n",
		after.Sockets, took.Seconds(), after.CPU.Seconds(), turnedAway.Load(), after.PeakKiB>>10)
	hangUp()
}
