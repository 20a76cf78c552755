package bentopeer

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/teststack"
)

// cable is a way to the relay that can be pulled out.
type cable struct {
	mu     sync.Mutex
	pulled bool
	conns  []net.Conn
}

// plug returns the block with a room that is reached through the cable.
func (c *cable) plug(t *testing.T, collab Collab) Collab {
	host := must(url.Parse(collab.Room)).Host
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host}))
	proxy.Config.ConnState = func(conn net.Conn, _ http.ConnState) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.conns = append(c.conns, conn); c.pulled {
			conn.Close()
		}
	}
	proxy.Start()
	t.Cleanup(proxy.Close)
	collab.Room = strings.Replace(collab.Room, host, proxy.Listener.Addr().String(), 1)
	return collab
}

func (c *cable) pull(pulled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pulled = pulled
	for _, conn := range c.conns {
		conn.Close()
	}
}

func (c copyOf) receives(text string) {
	c.t.Helper()
	teststack.Eventually(c.t, "the file has "+text, func() bool { return strings.Contains(c.document(), text) })
}

func TestAWatchedFileFollowsItsRoom(t *testing.T) {
	collab, network := signedRoom(t), new(cable)
	colleague := must(Join(t.Context(), Config{Collab: collab, Document: []byte(deck)}))
	defer colleague.Close()
	theirs := func() string { return string(colleague.Document(t.Context()).Document) }
	change := func(old, replacement string) {
		before := theirs()
		must(colleague.Edit(t.Context(), []byte(before), []byte(strings.Replace(before, old, replacement, 1))))
	}
	arrives := func(text string) {
		t.Helper()
		teststack.Eventually(t, "the colleague has "+text, func() bool { return strings.Contains(theirs(), text) })
	}

	mine := newCopy(t, network.plug(t, collab))
	reports, ended := make(chan device.Report, 100), make(chan error)
	go func() {
		ended <- WatchFile(t.Context(), mine.device(), mine.path, func(r device.Report) { reports <- r })
	}()
	await := func(what string, holds func(device.Report) bool) {
		t.Helper()
		teststack.Eventually(t, what, func() bool { return len(reports) > 0 && holds(<-reports) })
	}
	change("Tides", "Currents")
	mine.receives("Currents")

	t.Log("An editor saves twice without reloading, and takes back nothing that came between")
	buffer := strings.NewReplacer("ebb", "ebb and", "none", "mine").Replace(string(must(os.ReadFile(mine.path))))
	mine.write(buffer)
	arrives("ebb and")
	change("mine", "theirs")
	mine.receives("theirs")
	mine.write(strings.Replace(buffer, "ebb and", "ebb and flow", 1))
	arrives(`"ebb and flow"`)
	mine.receives("theirs")

	t.Log("Bento saves over it, with edits in its state")
	mine.editOffline(`"x":1`, `"x":2`)
	arrives(`"x":2`)
	teststack.Eventually(t, "the file is written back", func() bool {
		file := must(docfile.Read(mine.path))
		return jsonv.Value(file.Collab()).Get(sumKey) == sumOf(file.Document())
	})

	t.Log("Edits wait in the file while the relay is away")
	network.pull(true)
	await("it is offline", func(r device.Report) bool { return r.Status.Err != nil })
	mine.edit("Currents", "Waves")
	change(`"x":2`, `"x":3`)
	network.pull(false)
	arrives("Waves")
	mine.receives(`"x":3`)
	if want := strings.NewReplacer("Tides", "Waves", "none", "theirs", `"x":1`, `"x":3`, "ebb", "ebb and flow").Replace(deck); mine.document() != want || theirs() != want {
		t.Errorf("the file has %s, and the colleague %s", mine.document(), theirs())
	}

	t.Log("A file that does not parse is left alone, and one with no room ends the watch")
	mine.write("{")
	change("Waves", "Surf")
	await("it warns", func(r device.Report) bool {
		return slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, "left as it is") })
	})
	mine.write(deck)
	copies := func() []string { return must(filepath.Glob(filepath.Join(filepath.Dir(mine.path), "*.saved-*"))) }
	if err := <-ended; !errors.Is(err, ErrNoRoom) || mine.document() != deck || len(copies()) > 0 {
		t.Errorf("the watch ended with %v, and left %v", err, copies())
	}
}

func TestAWatchedFileTakesBackOneEditWithoutReloading(t *testing.T) {
	mine := newCopy(t, signedRoom(t))
	s := &session{dev: mine.device(), path: mine.path}
	defer s.leave()
	save := func(text string) {
		mine.write(text)
		file := must(s.read())
		must(0, s.take(t.Context(), file))
		must(0, s.writeBack(t.Context(), file))
	}
	save(string(must(os.ReadFile(mine.path))))
	edits := strings.NewReplacer("Tides", "Waves", "none", "mine", `"x":1`, `"x":2`)
	buffer := edits.Replace(string(must(os.ReadFile(mine.path))))
	save(buffer)
	save(strings.Replace(buffer, "Waves", "Tides", 1))
	if !strings.Contains(mine.document(), "Tides") || len(s.result.Aside) != 1 || len(s.result.Warnings) != 1 {
		t.Fatalf("%+v, and the file holds %s", s.result, mine.document())
	}

	// It may have been another window's save, so the copy makes the edit again.
	aside := s.result.Aside[0]
	must(SyncFile(t.Context(), mine.device(), aside, must(docfile.Read(aside))))
	if got := string(must(docfile.Read(aside)).Document()); got != edits.Replace(deck) {
		t.Error(got)
	}
}
