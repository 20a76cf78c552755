package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

func TestBentoStandIn(t *testing.T) { bentoStories(t, standIn{}) }

func bentoStories(t *testing.T, app bentoApp) {
	for name, story := range map[string]func(*testing.T, *org, bentoApp){
		"a w room": convergeInBentosRoom, "bridges": workThroughBridges, "tabs and copies": tabsAndCopies,
	} {
		t.Run(name, func(t *testing.T) { story(t, newOrg(t, object{"relay": object{"open_rooms": true}}), app) })
	}
}

func convergeInBentosRoom(t *testing.T, o *org, app bentoApp) {
	room := newBentoRoom(o)
	owner := openTab(t, app, "file://"+o.machine(ada).bentoFile(app, room.owner).path("harbour.bento.html"))
	guest := openTab(t, app, "file://"+o.machine(ben).bentoFile(app, room.invited).path("harbour.bento.html"))
	script := o.machine(cleo).bentoFile(app, room.invited)
	original := readFile(script.path(script.name))

	photo, chart := noise(1), noise(2)
	owner.addImage(photo)
	guest.setCell(0, 1, "four")
	converge(t, showsImage(photo), true, guest)
	converge(t, harbour.costs, "four open", owner)

	script.rewrite(func(document string) string {
		document = strings.Replace(document, `"html":"Harbour plan"`, `"html":"Harbour plan, final"`, 1)
		document = strings.Replace(document, `"radius":0}}`, `"radius":0}},{"id":"chart","type":"image","x":860,"y":440,"w":320,"h":240,"rotation":0,"opacity":1,"src":"asset:chart","fit":"contain","radius":0}`, 1)
		return string(jsonv.Value(document).With("assets", jsonv.Value(`{"chart":"`+chart+`"}`)))
	})
	script.sync().exits(0, "sent 3 edits", "updated from the room")
	all := []showing{owner, guest, onDisk{script}}
	converge(t, harbour.title, "Harbour plan, final", all...)
	converge(t, harbour.costs, "four open", all...)
	converge(t, showsImage(photo), true, all...)
	converge(t, showsImage(chart), true, all...)
	guest.picture("w-room")
	script.sync().exits(0, "up to date")
	if outsideBlock(readFile(script.path(script.name))) != outsideBlock(original) {
		t.Error("a sync changed the page outside its document block")
	}

	// Bento goes on from the state that the Go client saved.
	resumed := openTab(t, app, "file://"+script.path(script.name))
	watcher := script.watch()
	defer watcher.stop()
	second := script.sync()
	resumed.setTitle("Harbour plan, signed")
	converge(t, harbour.title, "Harbour plan, signed", owner, guest, onDisk{script})
	script.rewrite(func(document string) string { return strings.Replace(document, `"html":"open"`, `"html":"June"`, 1) })
	converge(t, harbour.costs, "four June", owner, guest, resumed)
	second.exits(1, "already")
}

func workThroughBridges(t *testing.T, o *org, app bentoApp) {
	owners := o.login(ada).bentoFile(app, "")
	original := readFile(owners.path(owners.name))
	owners.run("room", "create", owners.name).exits(0)
	owners.grant("--everyone", "--role", "commenter")
	owners.grant("--user", ben.Email, "--role", "writer")
	writers, commenters := owners.copyTo(o.login(ben)), owners.copyTo(o.machine(cleo))

	_, ownersURL := owners.open()
	_, writersURL := writers.open()
	commentersBridge, commentersURL := commenters.open()
	commentersBridge.prints("Logged in to " + o.url)
	owner, writer, commenter := openTab(t, app, ownersURL), openTab(t, app, writersURL), openTab(t, app, commentersURL)
	all := []showing{owner, writer, commenter, onDisk{owners}, onDisk{writers}, onDisk{commenters}}
	eventually(t, "the writer sees verified names", func() bool {
		return slices.Equal(slices.Sorted(slices.Values(writer.peers())), []string{ada.Name + " ✓", cleo.Name + " ✓"})
	})

	// Each edit is in the room, and on its way to the other tab, when the next is made without it.
	release := writer.hold()
	commenter.comment("Who pays?")
	owner.setCell(0, 1, "four")
	converge(t, harbour.comments, cleo.Name+": Who pays?", onDisk{writers})
	converge(t, harbour.costs, "four open", onDisk{writers})
	writer.comment("Looks fine")
	writer.setCell(1, 1, "June")
	if seen := writer.document(); seen.costs() != "open June" || strings.Contains(seen.comments(), "pays") {
		t.Fatalf("the edits were not simultaneous: %s; %s", seen.costs(), seen.comments())
	}
	comments := ben.Name + ": Looks fine; " + cleo.Name + ": Who pays?"
	converge(t, harbour.comments, comments, owner)
	release()
	converge(t, harbour.comments, comments, all...)
	converge(t, harbour.costs, "four June", all...)

	commenter.moveBox()
	moved := time.Now()
	eventually(t, "the commenter is told why", func() bool { return strings.Contains(commenter.notice(), "commenter may not change this") })
	converge(t, harbour.boxX, 80, commenter)
	t.Logf("the move was put back after %v", time.Since(moved))
	commenter.picture("put-back")
	converge(t, harbour.boxX, 80, all...)
	var saved []string
	eventually(t, "the move is in one copy", func() bool { // The second part's copy is renamed over the first.
		saved = must(filepath.Glob(commenters.path("harbour.saved-*.bento.html")))
		return len(saved) == 1
	})
	if (file{commenters.user, filepath.Base(saved[0])}).harbour().boxX() == 80 || !strings.Contains(commenter.notice(), filepath.Base(saved[0])) {
		t.Errorf("the move was not saved aside: %v; %s", saved, commenter.notice())
	}

	// Bento's undo puts back a whole document. Only the user's own edit may go.
	writer.setTitle("A worse title")
	converge(t, harbour.title, "A worse title", commenter)
	commenter.comment("Still here")
	comments = ben.Name + ": Looks fine; " + cleo.Name + ": Still here; " + cleo.Name + ": Who pays?"
	converge(t, harbour.comments, comments, writer)
	writer.undo()
	converge(t, harbour.title, "Harbour plan", all...)
	converge(t, harbour.comments, comments, all...)

	photo, forbidden := noise(1), noise(2)
	writer.addImage(photo)
	converge(t, showsImage(photo), true, all...)
	commenter.addImage(forbidden)
	eventually(t, "the commenter's image is saved aside", func() bool {
		return slices.ContainsFunc(must(filepath.Glob(commenters.path("harbour.saved-*.bento.html"))), func(path string) bool {
			page, _ := os.ReadFile(path)
			return strings.Contains(string(page), forbidden)
		})
	})
	converge(t, func(h harbour) int { return len(h.Assets) }, 1, all...)
	owner.reload()
	converge(t, showsImage(photo), true, owner)
	owner.picture("bridge")

	if outsideBlock(readFile(owners.path(owners.name))) != outsideBlock(original) {
		t.Error("the bridge changed the page outside its document block")
	}
	o.server.stop()
	alone := app.open(t, "file://"+owners.path(owners.name))
	converge(t, harbour.comments, comments, alone)
	converge(t, showsImage(photo), true, alone)
	alone.picture("alone")
}

func tabsAndCopies(t *testing.T, o *org, app bentoApp) {
	mine := o.login(ada).bentoFile(app, "")
	mine.run("room", "create", mine.name).exits(0)
	colleagues := mine.copyTo(o.login(ben))
	bridge, url := mine.open()
	first := openTab(t, app, url)
	first.setTitle("One")
	converge(t, harbour.title, "One", onDisk{mine})
	second := first.sibling(url)
	eventually(t, "the second tab is connected", second.connected)
	second.setTitle("Two")
	converge(t, harbour.title, "Two", first)
	first.reload()
	eventually(t, "the reloaded tab is connected", first.connected)
	first.setCell(0, 1, "four")
	converge(t, harbour.costs, "four open", second, onDisk{mine})
	photo := noise(1)
	first.addImage(photo)
	converge(t, showsImage(photo), true, second, onDisk{mine})

	// The copy names the state that it holds, so syncing it later takes nothing back.
	position := func(page string) jsonv.Value { return jsonv.Value(must(docfile.Parse([]byte(page))).Collab()).Get("q") }
	var copied string
	eventually(t, "a saved copy names the newest state", func() bool {
		copied = second.save()
		return position(copied) == position(readFile(mine.path(mine.name)))
	})
	secret := strings.Split(url, "/")[3]
	for _, trace := range []string{secret, strings.Split(url, "/")[2], "Priv", `"priv"`, "data-settings", "lanyard-notice"} {
		if strings.Contains(copied, trace) {
			t.Errorf("the saved copy holds %q", trace)
		}
	}
	second.setTitle("Three")
	converge(t, harbour.title, "Three", onDisk{mine})
	writeFile(t, colleagues.path(colleagues.name), copied)
	if p := colleagues.sync().exits(0, "updated from the room"); strings.Contains(p.printed(), "sent") || colleagues.harbour().title() != "Three" {
		t.Errorf("syncing the copy changed the room: %s", p)
	}
	writeFile(t, colleagues.path("copy.bento.html"), copied)
	_, theirURL := file{colleagues.user, "copy.bento.html"}.open()
	theirs := openTab(t, app, theirURL)
	converge(t, harbour.title, "Three", theirs)
	theirs.setCell(1, 1, "June")
	converge(t, harbour.costs, "four June", first, second)

	// Edits wait for the relay, and a file that is opened alone does not get in.
	alone := app.open(t, "file://"+colleagues.path(colleagues.name))
	converge(t, harbour.title, "Three", alone)
	o.server.stop()
	bridge.prints("Offline")
	first.setTitle("Four")
	converge(t, harbour.title, "Four", second)
	o.serve()
	converge(t, harbour.title, "Four", theirs, onDisk{mine})
	if alone.connected() || alone.document().title() != "Three" {
		t.Error("a file that was opened alone follows the room")
	}
	bridge.stop()
}

func TestARefusedEditTakesBackNothingThatWasOnItsWay(t *testing.T) {
	o := newOrg(t, nil)
	owners := o.login(ada).bentoFile(standIn{}, "")
	owners.run("room", "create", owners.name).exits(0)
	owners.grant("--everyone", "--role", "commenter")
	commenters := owners.copyTo(o.login(cleo))
	_, url := commenters.open()
	slow, other := openTab(t, standIn{}, url), openTab(t, standIn{}, url)

	release := slow.hold()
	defer release()
	owners.rewrite(func(document string) string {
		return strings.Replace(document, `"html":"Harbour plan"`, `"html":"Final"`, 1)
	})
	owners.sync().exits(0)
	converge(t, harbour.title, "Final", other, onDisk{commenters})
	slow.setCell(0, 1, "four")
	var saved []string
	eventually(t, "the edit is saved aside", func() bool {
		saved = must(filepath.Glob(commenters.path("harbour.saved-*.bento.html")))
		return len(saved) > 0
	})

	owners.grant("--everyone", "--role", "writer")
	commenters.run("sync", saved[0]).exits(0)
	owners.sync().exits(0)
	if now := owners.harbour(); now.title() != "Final" || now.costs() != "four open" {
		t.Errorf("the room has %q and %q", now.title(), now.costs())
	}
}

func TestOpenExplainsAndGuards(t *testing.T) {
	o := newOrg(t, nil)
	u := o.login(ada)
	page := u.bentoFile(standIn{}, "")
	u.run("open", page.name).exits(1, "lanyard room create")
	u.run("open", u.createRoom("plain.json").name).exits(1, "not a Bento page", "sync --watch")
	u.run("room", "create", page.name).exits(0)

	// The browser gets a link that works once, and the page may connect only to the bridge.
	bridge := start(t, u.dir, []string{"BROWSER=" + browserThatWrites(t, u.path("link"))}, "open", page.name)
	var link []byte
	eventually(t, "the browser is started", func() bool { link, _ = os.ReadFile(u.path("link")); return len(link) > 0 })
	response := must(http.Get(string(link)))
	defer response.Body.Close()
	served, policy := string(must(io.ReadAll(response.Body))), response.Header.Get("Content-Security-Policy")
	if !strings.Contains(served, "Harbour plan") || !strings.Contains(policy, "connect-src 'self' ws://127.0.0.1:") || strings.Count(policy, "'sha256-") != 3 || strings.Contains(policy, "*") {
		t.Errorf("%s with the policy %q", response.Status, policy)
	}
	if status(string(link)) != http.StatusForbidden || strings.Contains(response.Request.URL.String(), string(link)) {
		t.Error("the link on the command line still opens the page")
	}
	u.run("open", page.name).exits(1, "already")
	bridge.stop()

	stranger := newOrg(t, nil).login(ben)
	page.copyTo(stranger).run("open", page.name).exits(1, "not a gateway that you use")
}

func browserThatWrites(t *testing.T, to string) string {
	path := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(path, []byte("#!/bin/sh\nprintf %s \"$1\" > '"+to+"'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
