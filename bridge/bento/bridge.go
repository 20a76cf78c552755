// Package bento lets the unmodified Bento app edit a certified room. To each tab the
// bridge is a relay with one other peer; to the room it is the user.
//
// The page that it serves is the user's file with the room's content, its true
// `collab` block, and host.js, which turns the app's connections towards the bridge
// and then removes itself. A copy saved from the tab is therefore an ordinary file.
//
// A page's scripts can do in this one room whatever the user can. They get no member
// key and no login, and can open no connection but the bridge's.
package bento

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/replica"
)

// Bridge serves one file. It checks no caller, so it belongs behind package loopback.
type Bridge struct {
	file   *device.File
	room   *client.Room
	shell  *shell
	report func(device.Result)
	mux    *http.ServeMux
	aside  aside
	// held is the newest document with its large assets, which saves downloading them.
	held atomic.Pointer[[]byte]

	mu   sync.Mutex
	tabs []*tab // oldest first
}

// New returns the bridge for an open file, of which page is the unlocked content.
// report is told of edits that were refused in a tab.
func New(file *device.File, page *docfile.File, report func(device.Result)) (*Bridge, error) {
	shell, err := newShell(page)
	if err != nil {
		return nil, err
	}
	b := &Bridge{file: file, room: file.Room(), shell: shell, report: report, mux: http.NewServeMux()}
	b.mux.HandleFunc("GET /{name}", b.servePage)
	b.mux.HandleFunc("GET /tabs/{tab}/socket", b.inTab((*tab).serveSocket))
	b.mux.HandleFunc("/tabs/{tab}/blobs/{name}", b.inTab((*tab).serveBlob))
	b.held.Store(new(page.Document()))
	return b, nil
}

// ServeHTTP serves the page at /NAME, for any name: Bento suggests it when saving.
func (b *Bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) { b.mux.ServeHTTP(w, r) }

// Tell shows in every tab what the file's watcher has reported.
func (b *Bridge) Tell(result device.Result) {
	b.mu.Lock()
	tabs := slices.Clone(b.tabs)
	b.mu.Unlock()
	if text := noticeOf(result); text != "" {
		for _, t := range tabs {
			t.tell(text)
		}
	}
}

func noticeOf(result device.Result) string {
	var lines []string
	for _, verdict := range result.Refused {
		if line := "Your edit was put back: " + verdict.Dropped + "."; !slices.Contains(lines, line) && len(lines) < maxReasons {
			lines = append(lines, line)
		}
	}
	for _, warning := range result.Warnings {
		lines = append(lines, "Warning: "+warning+".")
	}
	for _, path := range result.Aside {
		lines = append(lines, "A copy with your edits is saved as "+path)
	}
	return strings.Join(lines, "\n")
}

func (b *Bridge) servePage(w http.ResponseWriter, r *http.Request) {
	t, page, err := b.newPage(r)
	if err == nil {
		err = b.add(t)
	}
	if errors.Is(err, replica.ErrNoContent) {
		err = errors.New("the room's content has not arrived yet; reload in a moment")
	}
	if err != nil {
		http.Error(w, "Lanyard cannot show this document: "+err.Error()+".", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", b.shell.policy(r.Host))
	_, _ = w.Write(page)
}

func (b *Bridge) newPage(r *http.Request) (*tab, []byte, error) {
	snapshot, err := b.room.Snapshot()
	if err != nil {
		return nil, nil, err
	}
	t, err := newTab(b, rand.Text(), snapshot)
	if err != nil {
		return nil, nil, err
	}
	settings := hostSettings{Tab: "tabs/" + t.id + "/", Room: snapshot.Collab.Room, DocID: t.mirror.docID}
	for _, person := range b.room.People() {
		if person.You {
			settings.Author = person.Name
		}
	}
	page, err := b.shell.render(t.firstDocument(r.Context()), forPage(t.collab), b.room.Status().Access, settings)
	return t, page, err
}

func (b *Bridge) add(t *tab) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.tabs) >= maxTabs {
		closed := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.socket.Load() == nil })
		if closed < 0 {
			return fmt.Errorf("%d tabs are open; close one", maxTabs)
		}
		b.tabs = slices.Delete(b.tabs, closed, closed+1)
	}
	b.tabs = append(b.tabs, t)
	return nil
}

func (b *Bridge) inTab(serve func(*tab, http.ResponseWriter, *http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if t := b.find(r.PathValue("tab")); t != nil {
			serve(t, w, r)
			return
		}
		http.NotFound(w, r)
	}
}

func (b *Bridge) find(id string) *tab {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.tabs, func(t *tab) bool { return t.id == id }); i >= 0 {
		return b.tabs[i]
	}
	return nil
}
