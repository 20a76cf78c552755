package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/bridge/yjsbridge"
	"github.com/lanyard-sso/lanyard/client/docfile"
)

// sparse makes a file that starts with head, and takes no room on disk.
func (u *user) sparse(name, head string, size int64) {
	writeFile(u.t, u.path(name), head)
	must(0, os.Truncate(u.path(name), size))
}

func (u *user) isRefused(command, cause string) {
	u.t.Helper()
	began := time.Now()
	status, printed := u.runCapped(strings.Fields(command)...)
	u.t.Logf("%v: %.60s", time.Since(began), command)
	if status != 1 || !strings.Contains(printed, cause) {
		u.t.Errorf("lanyard %.80s: want %q, got status %d: %.300s", command, cause, status, printed)
	}
}

// Without this, the other tests could pass under a cap that the system ignores.
func TestTheMemoryCapBites(t *testing.T) {
	t.Parallel()
	u := &user{t: t, dir: t.TempDir()}
	u.sparse("largest.json", "{", docfile.MaxBytes)
	u.run("doc", "duplicate", "largest.json").exits(1, "the file is binary")
	// Go's runtime dies in several ways when it gets no memory, always with this status.
	if status, printed := u.runCapped("doc", "duplicate", "largest.json"); status != 2 {
		t.Errorf("a file at the limit was read under the cap: %.300s", printed)
	}
}

func TestCommandsPastTheirLimits(t *testing.T) {
	t.Parallel()
	o := newCappedOrg(t)
	u, plan := o.ada, o.ada.createRoom("plan.json")
	u.sparse("huge", "{", 2*farPast)
	u.sparse("large.json", "{", docfile.MaxBytes+1)
	u.sparse("long.backup", "lanyard backup 1\n\x80\x80\x80\x80\x08", 2*farPast)
	for name, text := range map[string]string{
		"mine.json":     deckJSON,
		"deep.json":     `{"slides":` + strings.Repeat("[", 1<<20),
		"locked.json":   `{"format":"bento/enc","v":1,"it":1,"salt":"AAAAAAAAAAAAAAAAAAAAAA==","iv":"AAAAAAAAAAAAAAAA","data":""}`,
		"ca.yaml":       "url: http://" + freeAddress() + "\nca_file: huge\n",
		"secret.yaml":   "url: " + o.url + "\nproviders: [{name: corp, scim_token_file: huge}]\n",
		"smallest.yaml": "url: " + o.url + "\n",
		"deep.yaml":     "admins: " + strings.Repeat("[", 1<<20),
	} {
		writeFile(t, u.path(name), text)
	}
	gzipBomb := serveGzipBomb(t)
	for command, cause := range map[string]string{
		"sync large.json":          "larger than 256 MiB",
		"sync huge":                "larger than 256 MiB",
		"open huge":                "larger than 256 MiB",
		"room create huge":         "larger than 256 MiB",
		"doc merge plan.json huge": "larger than 256 MiB",
		"doc apply plan.json huge": "larger than",
		"doc duplicate locked.json --password-file huge":                                    "larger than",
		"yjs show huge --text body":                                                         "larger than",
		"yjs new notes.json --from huge":                                                    "larger than",
		"login " + o.url + " --id-token-file huge":                                          "larger than",
		"admin keys import-root huge --config " + o.dir + "/lanyard.yaml":                   "larger than",
		"serve --config huge":                                                               "larger than 4 MiB",
		"serve --config ca.yaml":                                                            "larger than",
		"serve --config secret.yaml":                                                        "larger than",
		"serve --config deep.yaml":                                                          "depth",
		"restore --check --config smallest.yaml long.backup":                                "damaged",
		"audit verify plan.json huge --root " + o.keys()[0].ID:                              "not an audit bundle",
		"room create mine.json --personal " + o.url + " --name " + strings.Repeat("a", 201): "at most 200 bytes",
		"sync deep.json":                                                                    "nested more than 256 deep",
		"login " + gzipBomb:                                                                 "the response is too large",
		"comment add plan.json --slide " + visionSlide + " " + strings.Repeat("a", 48<<10):  "at most 48 KiB",
	} {
		u.isRefused(command, cause)
	}

	// An edit that is refused stays in its file, and holds up no later one.
	shared := readFile(plan.path(plan.name))
	var slides strings.Builder
	for i := 0; slides.Len() < 25<<20; i++ {
		slides.WriteString(`{"id":"` + strconv.Itoa(i) + `"},`)
	}
	adding := func(member string) string { return "{" + member + "," + shared[1:] }
	for edited, cause := range map[string]string{
		strings.Replace(shared, visionText, strings.Repeat("word ", 5<<20), 1): "do not fit",
		strings.Replace(shared, `"slides":[`, `"slides":[`+slides.String(), 1): "do not fit",
		adding(`"assets":{"x":"` + strings.Repeat("a", 24<<20+1) + `"}`):       "do not fit",
		adding(`"x":` + strings.Repeat("[", 129) + strings.Repeat("]", 129)):   "nested more than 128 deep",
		adding(`"` + strings.Repeat("k", 1025) + `":1`):                        "longer than 1024 bytes",
	} {
		plan.save(edited)
		if u.isRefused("sync plan.json", cause); readFile(plan.path(plan.name)) != edited {
			t.Errorf("the file no longer holds %.20s", edited)
		}
	}
	plan.save(shared)
	plan.write(visionSlide, "Still syncing").sync().exits(0)
	plan.holds("Still syncing", budgetText)

	newYjsRoom(u, firstUpdate())
	bridge := start(t, u.dir, []string{fewThreads}, "open", "notes.json")
	bridge.capMemory()
	bridge.prints("Watching")
	address := regexp.MustCompile(`ws://\S+`).FindString(bridge.stdout.String()) + "/notes"
	editor := dialRaw(t, address)
	editor.awaits("")
	editor.send(websocket.MessageBinary, padded("", 0, yjsbridge.MaxMessageBytes+1))
	if err := editor.ends(); websocket.CloseStatus(err) != websocket.StatusMessageTooBig {
		t.Errorf("a Yjs editor's message past the limit gave %v", err)
	}
	dialRaw(t, address).awaits("")
}

// serveGzipBomb returns the URL of a server whose every answer inflates to farPast.
func serveGzipBomb(t *testing.T) string {
	const part = 1 << 20
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	must(io.Copy(out, padded("", ' ', part)))
	must(0, out.Close())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bytes.Repeat(packed.Bytes(), farPast/part))
	}))
	t.Cleanup(server.Close)
	return server.URL
}
