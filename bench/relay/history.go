//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	// A room has a checkpoint and a blob, each of keptBytes, for every entriesApart entries.
	entriesApart = 5
	keptBytes    = 8 << 10
	// largeBytes is what a large checkpoint or blob has, for each entry of the room.
	largeBytes = 1 << 10
	maxHistory = wire.MaxPlaintextBytes / largeBytes / 10
	repeats    = 9
)

// history is a room with one member, who has followed its log.
type history struct {
	cluster
	member
	log []wire.Position
}

// timeHistory prints what a member waits for in a room of n entries, and of ten times that.
func (c cluster) timeHistory(n int) {
	small, large := c.timeRoom(n), c.timeRoom(10*n)
	fmt.Printf("%-34s %21d %21d\n%34s %[5]s %[5]s\n", "Entries in the room", n, 10*n, "", "  CPU ms   fastest ms")
	for i, step := range small {
		fmt.Printf("%-34s %8.2f %12.2f %8.2f %12.2f\n", step.name, step.cpu, step.fastest, large[i].cpu, large[i].fastest)
	}
	fmt.Println("CPU is the relay's, without PostgreSQL's.")
}

type timing struct {
	name         string
	cpu, fastest float64
}

func (c cluster) timeRoom(n int) (timings []timing) {
	h := &history{cluster: c, member: c[0].enter(newWriter(c[0].org.NewRoom(wire.Deck))), log: []wire.Position{{}}}
	h.add(wire.KindInit, 1)
	for len(h.log) <= n {
		h.add(wire.KindOps, entriesApart)
		h.checkpoint(keptBytes)
		h.put(keptBytes)
	}
	step := func(name string, work func()) {
		before, took := c.cpu(), make([]time.Duration, repeats)
		for i := range took {
			start := time.Now()
			work()
			took[i] = time.Since(start)
		}
		timings = append(timings, timing{name, rig.Micros(c.cpu()-before, repeats) / 1e3, slices.Min(took).Seconds() * 1e3})
	}
	join := func(asked wire.Join) func() {
		return func() { check(must(c[len(c)-1].tryEnter(h.Member, asked)).conn.CloseNow()) }
	}
	check(h.conn.CloseNow()) // so that each join loads the room
	step("join from the newest checkpoint", join(wire.Join{}))
	step("catch up on 100 entries", join(wire.Join{Full: true, Since: h.log[len(h.log)-101]}))
	step("replay every entry", join(wire.Join{Full: true}))
	step("the same, with every checkpoint", join(wire.Join{Full: true, Until: uint64(len(h.log)), Checkpoints: true}))
	h.member = c[0].enter(h.Member)
	defer h.conn.CloseNow() //nolint:errcheck // the run is over
	for _, size := range []struct {
		name  string
		bytes int
	}{{"8 KiB", keptBytes}, {"1 KiB an entry", n * largeBytes}} {
		var url string
		step("store a checkpoint, "+size.name, func() { h.add(wire.KindOps, 1); h.checkpoint(size.bytes) })
		step("join from it", join(wire.Join{}))
		step("store a blob, "+size.name, func() { url = h.put(size.bytes) })
		step("fetch it", func() { h.request(http.MethodGet, url, nil) })
	}
	return timings
}

func (h *history) add(kind wire.Kind, n int) {
	for range n {
		h.write(h.message(kind).Encode())
	}
	for end := len(h.log) + n; len(h.log) < end; {
		if entry := must(h.tryNext()); entry.Control == "" {
			h.log = append(h.log, h.log[len(h.log)-1].Next(entry.T, entry.Digest(h.Room.Name), entry.Signature))
		}
	}
}

func (h *history) checkpoint(size int) {
	h.write((&wire.Message{Frame: h.Checkpoint(h.log[len(h.log)-1], make([]byte, size))}).Encode())
	for must(h.tryNext()).Control != wire.CtlAck {
	}
}

func (h *history) put(size int) (url string) {
	blob := make([]byte, size)
	rand.Read(blob)
	url = must(wire.BlobURL(h.urls()[0]+"/d/"+h.Room.Name, wire.BlobName(blob)))
	h.request(http.MethodPut, url, blob)
	return url
}

func (h *history) request(method, url string, body []byte) {
	request := must(http.NewRequest(method, url, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+h.ticket)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	if must(io.Copy(io.Discard, response.Body)); response.StatusCode != http.StatusOK {
		panic(method + " of a blob: " + response.Status)
	}
}
