//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gobwas/ws"
	"golang.org/x/sys/unix"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/wire"
)

// floorBytes is the size of the file that the floor overwrites, round and round.
const floorBytes = 1 << 20

// floor does only what a relay in Go cannot leave out when frames come one at a
// time: it wakes, reads, checks a signature, writes, syncs, and writes to each
// member. It admits anyone, and keeps nothing that could be read back.
type floor struct {
	mu     sync.Mutex
	file   *os.File
	offset int64
	rooms  map[string][]net.Conn
}

func startFloor(dir string) (s subject, stop func()) {
	child := rig.StartChild("-floor", dir)
	host := rig.Ask[string](child, true)
	cpu := func() time.Duration { return rig.Ask[time.Duration](child, true) }
	return subject{name: "floor", newRoom: bentoRoom("ws://" + host), cpu: cpu, pacedOnly: true}, child.Kill
}

func serveFloor(dir string) {
	file := must(os.OpenFile(filepath.Join(dir, "floor"), os.O_CREATE|os.O_WRONLY|unix.O_DSYNC, 0o600))
	f := &floor{file: file, rooms: map[string][]net.Conn{}}
	for range floorBytes / os.Getpagesize() {
		must(f.file.Write(make([]byte, os.Getpagesize())))
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { check((&http.Server{Handler: f, ReadHeaderTimeout: time.Minute}).Serve(listener)) }()
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	check(in.Decode(new(bool)))
	check(out.Encode(listener.Addr().String()))
	for in.Decode(new(bool)) == nil {
		check(out.Encode(rig.CPUTime()))
	}
}

func (f *floor) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	conn, buffered, _, err := ws.UpgradeHTTP(request, w)
	check(err)
	defer conn.Close()
	key, room := must(certs.ParsePublicKey(request.FormValue("w"))), request.URL.Path
	compile := func(text []byte) []byte { return ws.MustCompileFrame(ws.NewTextFrame(text)) }
	ack := compile((&wire.BentoMessage{Control: wire.CtlAck}).Encode())
	f.mu.Lock()
	f.rooms[room] = append(f.rooms[room], conn)
	f.mu.Unlock()
	must(conn.Write(compile((&wire.BentoMessage{Control: wire.CtlReady}).Encode())))
	for {
		header, err := ws.ReadHeader(buffered)
		if err != nil || header.Length > frameBytes {
			return
		}
		text := make([]byte, header.Length)
		must(io.ReadFull(buffered, text))
		ws.Cipher(text, header.Mask, 0)
		if message := must(wire.DecodeBentoMessage(text)); !message.Signs(key, message.Digest()) {
			panic("the signature does not hold")
		}
		entry := compile(text)
		f.mu.Lock()
		f.offset = (f.offset + int64(must(f.file.WriteAt(text, f.offset)))) % (floorBytes - frameBytes)
		for _, member := range f.rooms[room] {
			if member != conn {
				must(member.Write(entry))
			}
		}
		must(conn.Write(ack))
		f.mu.Unlock()
	}
}
