//go:build external

package e2e

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testenv"
)

// realBento is the app at BENTO_APP, a built .bento.html, in Chromium. Screenshots go
// to the folder BENTO_PICTURES, if that is set.
type realBento struct {
	page    string
	browser context.Context
}

func startBento(t *testing.T) realBento {
	if os.Getenv("BENTO_APP") == "" {
		testenv.Missing(t, "BENTO_APP does not name a built .bento.html")
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.NoSandbox, chromedp.WindowSize(1400, 900),
		// The app knows public hosts, which a test must not reach.
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return realBento{readFile(os.Getenv("BENTO_APP")), browser}
}

func TestRealBento(t *testing.T) { bentoStories(t, startBento(t)) }

func TestRealBentoUnderItsPolicyAndOffline(t *testing.T) {
	app, o := startBento(t), newOrg(t, nil)
	f := o.login(ada).bentoFile(app, "")
	f.run("room", "create", f.name).exits(0)
	bridge, url := f.open()
	tab := openTab(t, app, url).(*realTab)
	// This is what markup would do if it got past the app's own filter.
	tab.run(`window.blocked = []; addEventListener('securitypolicyviolation', e => blocked.push(e.effectiveDirective));
		document.body.insertAdjacentHTML('beforeend', '<img src="data:," onerror="window.ran = 1">');
		document.body.appendChild(document.createElement('script')).text = 'window.ran = 1';
		fetch(%s).catch(() => {})`, o.url+"/healthz")
	eventually(t, "the page's policy stops all three", func() bool {
		return askTab[bool](tab, `['script-src-attr', 'script-src-elem', 'connect-src'].every(rule => blocked.includes(rule)) && !window.ran`)
	})

	// Nor can it have the file's own loader unpack a program, fetch a picture or leave the page.
	var requests atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusNoContent)
	}))
	defer outside.Close()
	program := deflated("parent.ran = 1")
	tab.run(`const program = %s, outside = %s, loader = [...document.scripts].find(s => !s.type && s.text.includes('bento-rt'));
		const frame = document.createElement('iframe');
		frame.srcdoc = '<p id=bento-rt-css>' + program + '<p id=bento-rt>' + program + '</p>' + loader.outerHTML;
		document.body.append(frame);
		document.body.insertAdjacentHTML('beforeend', '<img referrerpolicy=unsafe-url src=' + outside + '><meta http-equiv=refresh content="0;' + outside + '">')`,
		program, outside.URL)
	tab.do(chromedp.Sleep(3 * time.Second))
	if ran := askTab[bool](tab, `!!window.ran`); ran || requests.Load() > 0 {
		t.Errorf("markup ran a program (%v), or made %d requests", ran, requests.Load())
	}

	// An image that is added offline is not left behind in silence, and goes out by itself.
	o.server.stop()
	bridge.prints("Offline")
	tab.addImage(noise(1))
	eventually(t, "the tab says where the image is", func() bool { return strings.Contains(tab.trouble(), "only in this tab") })
	o.serve()
	converge(t, showsImage(noise(1)), true, onDisk{f})
	bridge.stop()
	eventually(t, "the tab says that it is on its own", func() bool { return strings.Contains(tab.trouble(), "not saved") })
	tab.picture("disconnected")
}

func deflated(text string) string {
	var packed bytes.Buffer
	w := must(flate.NewWriter(&packed, flate.BestSpeed))
	must(w.Write([]byte(text)))
	w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// The app's own first deck has fonts, charts, tables and transitions. It is saved here
// as a password file, which the tab must ask about.
func TestRealBentoWithItsStarterDeck(t *testing.T) {
	app, o := startBento(t), newOrg(t, nil)
	vector, f := bentoVectors("primitives.json").Get("passwordFile"), file{o.login(ada), "starter.bento.html"}
	password, _ := vector.Get("password").Unquote()
	starter := must(docfile.Parse([]byte(app.open(t, "file://"+f.path(f.writes("empty.bento.html", jsonv.Value(app.page)))).save())))
	page := must(docfile.Parse([]byte(inShell(app, vector.Get("envelope")))))
	if err := page.Unlock(password); err != nil {
		t.Fatal(err)
	}
	f.writes(f.name, jsonv.Value(must(page.Render(starter.Document(), nil))))
	secret := "--password-file=" + f.path(f.writes("password", jsonv.Value(password)))
	f.run("room", "create", f.name, secret).exits(0)
	f.grant("--everyone", "--role", "commenter", secret)
	bridge, url := f.copyTo(o.login(cleo)).open(secret)

	tab := newRealTab(t, app.browser, chromedp.WithNewBrowserContext())
	tab.do(chromedp.Navigate(url))
	eventually(t, "the tab asks for the password", func() bool { return askTab[bool](tab, `!!document.querySelector('.ed-pwgate')`) })
	tab.run(`window.blocked = []; addEventListener('securitypolicyviolation', e => blocked.push(e.effectiveDirective + ' ' + e.blockedURI));
		document.querySelector('.ed-pwgate input').value = %s; document.querySelector('.ed-pwgate button').click()`, password)
	eventually(t, "it is connected", func() bool { return askTab[bool](tab, `!!window.bento?.sync`) && tab.connected() })
	tab.picture("starter")
	tab.do(chromedp.KeyEvent(kb.F5), chromedp.Sleep(time.Second), chromedp.KeyEvent(kb.ArrowRight), chromedp.Sleep(2*time.Second))
	tab.picture("presenting")
	if blocked := askTab[[]string](tab, `blocked`); len(blocked) > 0 || !askTab[bool](tab, `!!document.querySelector('.reveal')`) || strings.Contains(bridge.printed(), "Refused") {
		t.Errorf("presenting was blocked by %v, or made edits: %s", blocked, bridge)
	}
}

func (b realBento) shell() string { return b.page }

func (b realBento) open(t *testing.T, url string) bentoTab {
	return newRealTab(t, b.browser, chromedp.WithNewBrowserContext()).load(chromedp.Navigate(url))
}

type realTab struct {
	t   *testing.T
	ctx context.Context
}

func newRealTab(t *testing.T, parent context.Context, options ...chromedp.ContextOption) *realTab {
	ctx, closeTab := chromedp.NewContext(parent, options...)
	t.Cleanup(closeTab)
	tab := &realTab{t, ctx}
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			tab.picture(fmt.Sprintf("failed-%p", tab))
		}
	})
	return tab
}

func (r *realTab) do(steps ...chromedp.Action[chromedp.Void]) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	if _, err := chromedp.Call(ctx, page.BringToFront, cdp.Empty{}); err != nil {
		r.t.Fatal(err)
	}
	if err := chromedp.Do(ctx, steps...); err != nil {
		r.t.Fatal(err)
	}
}

func askTab[T any](r *realTab, script string) T {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	if err != nil {
		r.t.Fatalf("%.80s: %v", script, err)
	}
	return value
}

// run runs a script, with a JSON string for each %s.
func (r *realTab) run(script string, texts ...string) {
	r.t.Helper()
	var args []any
	for _, text := range texts {
		args = append(args, must(json.Marshal(text)))
	}
	r.do(chromedp.Evaluate[chromedp.Void]("{" + fmt.Sprintf(script, args...) + "}"))
}

func (r *realTab) load(how chromedp.Action[chromedp.Void]) *realTab {
	r.t.Helper()
	r.do(how)
	eventually(r.t, "the app has started", func() bool { return askTab[bool](r, `!!window.bento && !document.getElementById('bento-splash')`) })
	return r
}

func (r *realTab) sibling(url string) bentoTab {
	return newRealTab(r.t, r.ctx).load(chromedp.Navigate(url))
}
func (r *realTab) connected() bool { return askTab[string](r, `bento.sync.online()`) == "open" }
func (r *realTab) peers() []string { return askTab[[]string](r, `bento.sync.peers().map(p => p.name)`) }
func (r *realTab) save() string    { return askTab[string](r, `bento.serialize()`) }
func (r *realTab) undo()           { r.run(`bento.undo()`) }

// reload waits until the bridge has the last edit, after which nothing asks "Leave?".
func (r *realTab) reload() {
	eventually(r.t, "the tab is at rest", func() bool { return askTab[bool](r, `!(Date.now() - Date.parse(bento.doc.modified) < 1500)`) })
	r.load(chromedp.Reload())
}

func (r *realTab) document() harbour {
	return parseHarbour([]byte(askTab[string](r, `JSON.stringify(bento.doc)`)))
}

func (r *realTab) notice() string {
	return askTab[string](r, `document.getElementById('lanyard-notice')?.textContent ?? ''`)
}

func (r *realTab) trouble() string {
	return askTab[string](r, `document.getElementById('lanyard-trouble')?.textContent ?? ''`)
}

func (r *realTab) hold() func() {
	r.run(`const decrypt = crypto.subtle.decrypt.bind(crypto.subtle), gate = new Promise(open => window.release = open);
		crypto.subtle.decrypt = (...args) => gate.then(() => decrypt(...args))`)
	return func() { r.run(`release()`) }
}

func (r *realTab) picture(name string) {
	if dir := os.Getenv("BENTO_PICTURES"); dir != "" {
		r.do()
		writeFile(r.t, filepath.Join(dir, name+".png"), string(must(chromedp.Run(r.ctx, chromedp.CaptureScreenshot()))))
	}
}

// centre finds the largest match, since thumbnails show the same elements.
func (r *realTab) centre(selector string) (x, y float64) {
	r.t.Helper()
	at := askTab[[2]float64](r, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.getBoundingClientRect())
		.sort((a, b) => b.width - a.width).map(b => [b.x + b.width / 2, b.y + b.height / 2])[0]`, selector))
	return at[0], at[1]
}

func (r *realTab) comment(text string) {
	r.run(`window.prompt = () => %s`, text)
	x, y := r.centre(`[data-el-id="title"]`)
	r.do(chromedp.KeyEvent("c"), chromedp.MouseClickXY(x, y))
	eventually(r.t, "the comment is made", func() bool { return strings.Contains(r.document().comments(), text) })
}

func (r *realTab) typeIn(selector, text string) {
	r.t.Helper()
	x, y := r.centre(selector)
	r.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	eventually(r.t, "the text can be edited", func() bool { return askTab[bool](r, `document.activeElement.isContentEditable`) })
	r.run(`getSelection().selectAllChildren(document.activeElement)`)
	r.do(chromedp.KeyEvent(text), chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.Escape))
}

func (r *realTab) setCell(row, column int, text string) {
	r.typeIn(fmt.Sprintf(`td[data-r="%d"][data-c="%d"]`, row, column), text)
}

func (r *realTab) setTitle(text string) { r.typeIn(`[data-el-id="title"]`, text) }

func (r *realTab) moveBox() {
	x, y := r.centre(`[data-el-id="box"]`)
	r.do(chromedp.MouseClickXY(x, y))
	held := func(event *input.DispatchMouseEventParams) { event.Buttons = 1 }
	// The app takes a moment to make a selection draggable.
	eventually(r.t, "the box is dragged", func() bool {
		r.do(chromedp.Sleep(500*time.Millisecond), chromedp.MouseEvent("mousePressed", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1), held))
		for _, by := range []float64{30, 90, 150} {
			r.do(chromedp.MouseEvent("mouseMoved", x+by, y, chromedp.ButtonLeft, held))
		}
		now, _ := r.centre(`[data-el-id="box"]`)
		r.do(chromedp.MouseEvent("mouseReleased", x+150, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
		return now > x
	})
}

func (r *realTab) addImage(uri string) {
	r.run(`const data = new DataTransfer(), bytes = Uint8Array.from(atob(%s.split(',')[1]), c => c.charCodeAt(0));
		data.items.add(new File([bytes], 'photo.png', {type: 'image/png'}));
		document.body.dispatchEvent(new ClipboardEvent('paste', {clipboardData: data, bubbles: true}))`, uri)
}

// With the tag, every vector goes through the binary.
func init() { vectorStride = 1 }
