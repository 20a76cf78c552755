package e2e

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/internal/testenv"
)

// yjsEditor is real Yjs behind the stock y-websocket provider.
type yjsEditor struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func newYjsEditor(t *testing.T) *yjsEditor {
	cmd := testenv.Node(t, "yjs-editor.mjs")
	cmd.Stderr = os.Stderr
	e := &yjsEditor{t: t, in: must(cmd.StdinPipe()), out: bufio.NewReader(must(cmd.StdoutPipe()))}
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return e
}

// eval returns the JSON of a JavaScript expression.
func (e *yjsEditor) eval(expression string) string {
	e.t.Helper()
	must(0, json.NewEncoder(e.in).Encode(expression))
	line, err := e.out.ReadString('\n')
	if err != nil {
		e.t.Fatalf("%s: %v", expression, err)
	}
	return strings.TrimSpace(line)
}

func (e *yjsEditor) reaches(expression, want string) {
	e.t.Helper()
	for deadline := time.Now().Add(patience); e.eval(expression) != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("%s is %s, want %s", expression, e.eval(expression), want)
		}
	}
}

func (e *yjsEditor) connect(b yjsBridge) *yjsEditor {
	e.t.Helper()
	e.eval(fmt.Sprintf("connect(%q)", b.url))
	e.reaches("provider.synced", "true")
	return e
}

// yjsBridge is a running `lanyard open`.
type yjsBridge struct {
	*process
	url string
}

func openYjs(f file, flags ...string) yjsBridge {
	f.t.Helper()
	p := f.run(append([]string{"open", f.name}, flags...)...)
	p.prints("Watching")
	return yjsBridge{p, regexp.MustCompile(`ws://\S+`).FindString(p.stdout.String())}
}

func newYjsRoom(u *user, update []byte) file {
	u.t.Helper()
	writeFile(u.t, u.path("first.bin"), string(update))
	u.run("yjs", "new", "notes.json", "--from", "first.bin").exits(0)
	u.run("room", "create", "notes.json").exits(0)
	return file{u, "notes.json"}
}

func firstUpdate() []byte {
	doc := yjs.New(1)
	must(0, doc.Text("body").Insert(0, "Plan"))
	must(0, doc.Text("budget").Insert(0, "Ten"))
	must(0, doc.Array("comments").Insert(0, "Ada's"))
	return doc.Encode()
}

const allRoots = `({body: doc.getText('body'), budget: doc.getText('budget'), comments: doc.getArray('comments')})`

func showRoots(u *user, path string) string {
	u.t.Helper()
	return strings.TrimSpace(u.run("yjs", "show", path, "--text", "body", "--text", "budget", "--array", "comments").exits(0).stdout.String())
}

func TestYjsEditorsCollaborate(t *testing.T) {
	t.Parallel()
	o := newOrg(t, nil)
	adas := newYjsRoom(o.login(ada), firstUpdate())
	bens := adas.copyTo(o.login(ben))
	adasBridge, bensBridge := openYjs(adas), openYjs(bens)
	a, b := newYjsEditor(t).connect(adasBridge), newYjsEditor(t).connect(bensBridge)

	b.eval(`provider.awareness.setLocalStateField('user', {name: 'The Boss'})`)
	a.reaches("names()", `["`+ben.Name+`"]`)
	a.eval(`provider.disconnect(), provider.connect()`)
	a.reaches("provider.synced && names()", `["`+ben.Name+`"]`)
	a.eval(`[...'ABCDEFGH'].forEach(c => doc.getText('body').insert(0, c, {italic: true}))`)
	b.eval(`[...'1😀345678'].forEach(c => doc.getText('body').insert(doc.getText('body').length, c))`)
	b.eval(`doc.getXmlFragment('page').insert(0, [new Y.XmlElement('p')])`)
	a.reaches(`doc.getText('body')`, `"HGFEDCBAPlan1😀345678"`)
	a.reaches(`doc.getXmlFragment('page')`, `"<p></p>"`)
	b.reaches(`doc.getText('body').toDelta()`, a.eval(`doc.getText('body').toDelta()`))

	// Ben types on while his bridge is down. Then a new page loads that state from a store.
	bensBridge.stop()
	a.reaches("names()", "[]")
	b.eval(`doc.getText('budget').insert(3, ' million')`)
	stored := b.eval(`[...Y.encodeStateAsUpdate(doc)]`)
	a.eval(`doc.getText('body').delete(0, 8)`)
	bensBridge = openYjs(bens)
	reloaded := newYjsEditor(t).connect(bensBridge)
	reloaded.eval(`Y.applyUpdate(doc, new Uint8Array(` + stored + `), 'store')`)
	a.reaches(`doc.getText('budget')`, `"Ten million"`)
	b.eval(`doc.getText('budget').insert(0, '~')`)
	b.connect(bensBridge)

	const want = `{"body":"Plan1😀345678","budget":"~Ten million","comments":["Ada's"]}`
	for _, e := range []*yjsEditor{a, b, reloaded} {
		if e.reaches(allRoots, want); e.eval("warnings") != "[]" {
			t.Errorf("an editor was told %s", e.eval("warnings"))
		}
	}

	// An app's second document does not end up in this room, even after it has closed the first.
	a.eval(`provider.disconnect()`)
	b.reaches(`names().includes("`+ada.Name+`")`, "false")
	other := newYjsEditor(t)
	other.eval(fmt.Sprintf(`doc.getText('body').insert(0, 'other'), connect(%q, 'second')`, adasBridge.url))
	other.reaches("closes", "[4409]")
	adasBridge.stop()
	if got := showRoots(adas.user, adas.name); got != want {
		t.Errorf("Ada's file holds %s", got)
	}
}

func TestYjsRolesAreEnforced(t *testing.T) {
	t.Parallel()
	o := newOrg(t, nil)
	adas := newYjsRoom(o.login(ada), firstUpdate())
	adas.grant("--everyone", "--role", "reader")
	adas.grant("--group", "finance-team", "--role", "writer", "--scope", "budget")
	if granted := adas.grant("--group", "legal-team", "--role", "commenter", "--scope", "comments"); strings.Contains(granted.printed(), "arning") {
		t.Errorf("a root is taken for a missing slide: %s", granted)
	}
	cleos, devs, bens := adas.copyTo(o.login(cleo)), adas.copyTo(o.login(dev)), adas.copyTo(o.login(ben))
	a := newYjsEditor(t).connect(openYjs(adas))
	cleosBridge, devsBridge := openYjs(cleos), openYjs(devs)
	newYjsEditor(t).connect(cleosBridge).eval(`doc.getText('budget').insert(3, ' million')`)
	newYjsEditor(t).connect(devsBridge).eval(`doc.getArray('comments').push(["Dev's"])`)
	const want = `{"body":"Plan","budget":"Ten million","comments":["Ada's","Dev's"]}`
	a.reaches(allRoots, want)

	for _, c := range []struct {
		file         file
		bridge       yjsBridge
		edit, reason string
	}{
		{cleos, cleosBridge, `doc.getText('body').insert(0, 'FORBIDDEN')`, "outside the writer's scope"},
		{cleos, cleosBridge, `doc.getText('body').delete(0, 2)`, "outside the writer's scope"},
		{devs, devsBridge, `doc.getText('budget').insert(0, 'FORBIDDEN')`, "a commenter may not change"},
		{devs, devsBridge, `doc.getArray('comments').delete(0, 1)`, "another person's comment"},
	} {
		e := newYjsEditor(t).connect(c.bridge)
		e.reaches(allRoots, want)
		e.eval(c.edit)
		e.reaches(fmt.Sprintf("closes[0] === 4003 && warnings[0].includes(%q)", c.reason), "true")
		c.bridge.prints(c.reason)
		eventually(t, "a copy holds the refused edit", func() bool {
			copies := must(filepath.Glob(c.file.path("notes.saved-*.json")))
			return slices.ContainsFunc(copies, func(path string) bool { return showRoots(c.file.user, path) == e.eval(allRoots) })
		})
		e.eval("provider.destroy()")
	}

	// The same through a file: refused whole, and sent once the grant allows it.
	cleosBridge.stop()
	offline := newYjsEditor(t)
	offline.eval(fmt.Sprintf(`Y.applyUpdate(doc, Buffer.from(JSON.parse(%q).update, 'base64')), doc.getText('extra').insert(0, 'later')`, readFile(cleos.path(cleos.name))))
	edited := regexp.MustCompile(`"update":\s*"[^"]*"`).ReplaceAllLiteralString(readFile(cleos.path(cleos.name)),
		`"update":`+offline.eval(`Buffer.from(Y.encodeStateAsUpdate(doc)).toString('base64')`))
	cleos.save(edited)
	saved := regexp.MustCompile(`notes\.saved-\S+`).FindString(cleos.sync().exits(3, "extra").printed())
	adas.grant("--group", "finance-team", "--role", "writer", "--scope", "budget,extra")
	cleos.run("sync", saved).exits(0, "sent 1 edit")
	a.reaches(`doc.getText('extra')`, `"later"`)

	bens.sync().exits(0)
	late := newYjsEditor(t).connect(openYjs(bens))
	if got := []string{a.eval(allRoots), late.eval(allRoots), showRoots(bens.user, bens.name)}; got[0] != want || got[1] != want || got[2] != want {
		t.Errorf("Ada, a late joiner and his file hold %q", got)
	}
	bens.run("people", bens.name).exits(0, cleo.Name, dev.Name)
}

func TestYjsCleanupDoesNotStopACommenter(t *testing.T) {
	t.Parallel()
	o := newOrg(t, nil)
	// Two writers bold the same word at once, and neither has tidied up.
	maker := newYjsEditor(t)
	var twice []byte
	must(0, json.Unmarshal([]byte(maker.eval(`(doc.getText('body').insert(0, 'bold'), Buffer.from(Y.mergeUpdates([1, 2].map(() => {
		const writer = new Y.Doc()
		Y.applyUpdate(writer, Y.encodeStateAsUpdate(doc))
		writer.getText('body').format(0, 4, {bold: true})
		return Y.encodeStateAsUpdate(writer)
	}))).toString('base64'))`)), &twice))
	adas := newYjsRoom(o.login(ada), twice)
	adas.grant("--everyone", "--role", "commenter")
	devs := adas.copyTo(o.login(dev))
	bridge := openYjs(devs)

	e := newYjsEditor(t)
	e.eval(`doc.getText('body')`)
	e.connect(bridge).reaches("emitted", "1")
	e.connect(bridge).eval(`doc.getArray('comments').push(['after reading'])`)
	a := newYjsEditor(t).connect(openYjs(adas))
	a.reaches(`doc.getArray('comments')`, `["after reading"]`)
	if told := e.eval("warnings"); told != "[]" || strings.Contains(bridge.printed(), "Refused") {
		t.Errorf("the editor was told %s: %s", told, bridge)
	}

	e.eval(`doc.getText('body').format(0, 4, {bold: null}), doc.getArray('comments').push(['after trying'])`)
	a.reaches(`doc.getArray('comments').length`, "2")
	a.reaches(`doc.getText('body').toDelta()`, `[{"insert":"bold","attributes":{"bold":true}}]`)
	e.reaches(`warnings[0]?.includes('remove its formatting')`, "true")
}

func TestYjsBridgeAnswersOnlyNamedPages(t *testing.T) {
	t.Parallel()
	adas := newYjsRoom(newOrg(t, nil).login(ada), firstUpdate())
	adas.run("open", adas.name, "--origin", "localhost").exits(1, "--origin")
	address := "http" + strings.TrimPrefix(openYjs(adas, "--origin", "HTTP://Localhost:5173/editor").url, "ws")
	for _, c := range []struct {
		url, origin string
		want        int
	}{
		{address, "http://localhost:5173", http.StatusUpgradeRequired},
		{address, "http://localhost:5174", http.StatusForbidden},
		{address + "x", "http://localhost:5173", http.StatusForbidden},
	} {
		request := must(http.NewRequest(http.MethodGet, c.url+"/document", nil))
		request.Header.Set("Origin", c.origin)
		response := must(http.DefaultClient.Do(request))
		if response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("from %s: status %d, want %d", c.origin, response.StatusCode, c.want)
		}
	}
}

func TestYjsShow(t *testing.T) {
	t.Parallel()
	doc := yjs.New(1)
	var lines []string
	doc.OnUpdate(func(update []byte, _ any) { lines = append(lines, base64.StdEncoding.EncodeToString(update)) })
	must(0, doc.Text("a,b").Insert(0, "<???>>>"))
	must(0, doc.Array("list").Insert(0, 1.5, "x"))
	must(0, doc.Map("map").Set("key", true))
	const all = `{"a,b":"<???>>>","list":[1.5,"x"],"map":{"key":true}}`
	const none = `{"a,b":"","list":[],"map":{}}`
	plain := strings.Join(lines, "\n")
	if !strings.ContainsAny(plain, "+/") || !strings.Contains(plain, "=") {
		t.Fatal("the sample does not tell the forms of base64 apart")
	}
	for input, want := range map[string]string{
		plain: all,
		"\ufeff\r\n " + strings.Join(lines, " \r\n\r\n") + "\r\n":       all,
		strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(plain): all,
		lines[2] + "\n" + lines[1] + "\n" + plain:                       all,
		"":                none,
		lines[2]:          "Warning: some changes depend on an update that is missing",
		lines[0] + "\nAQ": "update 2 is not a Yjs v1 update",
		"not base64!":     "update 1 is not a Yjs v1 update",
	} {
		cmd := exec.Command(binary, "yjs", "show", "--text", "a,b", "--array", "list", "--map", "map")
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		if !strings.Contains(string(out), want) || (err != nil) != strings.HasPrefix(want, "update") {
			t.Errorf("%q gave %s, %v; want %s", input, out, err, want)
		}
	}

	u := &user{t: t, dir: t.TempDir()}
	writeFile(t, u.path("gap.txt"), lines[2])
	u.run("yjs", "new", "doc.json", "--from", "gap.txt").exits(1, "depends on updates that it lacks")
	writeFile(t, u.path("empty.bin"), "")
	u.run("yjs", "new", "doc.json", "--from", "empty.bin").exits(1, "it is empty")
	writeFile(t, u.path("cut.bin"), string(firstUpdate()[:20]))
	u.run("yjs", "new", "doc.json", "--from", "cut.bin").exits(1, "malformed Yjs data")
	u.run("yjs", "new", "doc.json").exits(0)
	u.run("yjs", "new", "doc.json").exits(1, "exists")
	u.run("yjs", "show", "doc.json", "--text", "body").exits(0, `{"body":""}`)
}
