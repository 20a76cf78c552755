package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

// embedPage builds the WebAssembly, and then the binary again so that it holds the page.
var embedPage = sync.OnceValue(func() error {
	for _, args := range [][]string{{"run", "./web/build"}, {"build", "-o", binary + ".web", "./cmd/lanyard"}} {
		cmd := exec.Command("go", args...)
		cmd.Dir = ".."
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
	}
	return os.Rename(binary+".web", binary)
})

func newWebOrg(t testing.TB, settings object) *org {
	testenv.Program(t, "chromium")
	if err := embedPage(); err != nil {
		t.Fatal(err)
	}
	return newOrg(t, settings)
}

// cable is one browser's whole network: a proxy that reaches 127.0.0.1 alone, notes every
// URL, and can be pulled out.
type cable struct {
	mu      sync.Mutex
	pulled  bool
	urls    []string
	tunnels []net.Conn
}

func (c *cable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.urls = append(c.urls, r.RequestURI+" "+r.Referer())
	pulled := c.pulled
	c.mu.Unlock()
	switch {
	case pulled || r.URL.Hostname() != "127.0.0.1":
		panic(http.ErrAbortHandler)
	case r.Method == http.MethodConnect:
		c.tunnel(w, r.Host)
	default:
		hangUp := func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: direct, ErrorHandler: hangUp}).ServeHTTP(w, r)
	}
}

var direct = &http.Transport{}

func (c *cable) tunnel(w http.ResponseWriter, to string) {
	far, err := net.Dial("tcp", to)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer far.Close()
	near, _, _ := http.NewResponseController(w).Hijack()
	c.mu.Lock()
	c.tunnels = append(c.tunnels, near)
	c.mu.Unlock()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(near, far); near.Close() }()
	_, _ = io.Copy(far, near)
}

func (c *cable) pull(pulled bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, tunnel := range c.tunnels {
		tunnel.Close()
	}
	c.pulled, c.tunnels = pulled, nil
}

// count returns how many requests had a text in their URL or their referrer.
func (c *cable) count(text string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(c.urls), func(url string) bool { return !strings.Contains(url, text) }))
}

// webTab is a tab of one person's Chromium, which has a profile of its own.
type webTab struct {
	testidp.Person
	*cable
	t         testing.TB
	ctx       context.Context
	close     context.CancelFunc
	downloads string
	console   *output
}

func launch(t testing.TB, person testidp.Person) *webTab {
	network := new(cable)
	proxy := httptest.NewServer(network)
	t.Cleanup(proxy.Close)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.ProxyServer(proxy.URL), chromedp.Flag("proxy-bypass-list", "<-loopback>"), chromedp.WSURLReadTimeout(patience),
	)...)
	t.Cleanup(stop)
	first := (&webTab{Person: person, cable: network, t: t, ctx: allocator, downloads: t.TempDir()}).newTab()
	if _, err := chromedp.CallBrowser(first.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: first.downloads}); err != nil {
		t.Fatal(err)
	}
	return first
}

func (w webTab) newTab() *webTab {
	w.ctx, w.close = chromedp.NewContext(w.ctx)
	w.t.Cleanup(w.close)
	if err := chromedp.Do(w.ctx, chromedp.EmulateViewport(1280, 720)); err != nil {
		w.t.Fatal(err)
	}
	must(chromedp.Call(w.ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	w.console = new(output)
	messages := chromedp.Console(w.ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			fmt.Fprintln(w.console, message.Text, message.URL)
		}
	}()
	w.t.Cleanup(func() {
		if w.t.Failed() && w.ctx.Err() == nil {
			w.picture("failed-" + w.Subject)
			w.t.Logf("%s's tab shows:\n%s\nand logged:\n%s", w.Name, strings.Fields(w.text("body")), w.console)
		}
	})
	return &w
}

func (w *webTab) do(steps ...chromedp.Action[chromedp.Void]) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		w.t.Fatalf("%s: %v", w.Name, err)
	}
}

// shorthand is in scope in every script.
const shorthand = `const $ = q => document.querySelector(q), stage = $('.stage iframe')?.contentDocument,
	box = id => stage?.querySelector('[data-id="' + id + '"] .text');`

// evaluate runs the body of an async function. Each %s stands for an argument, as JSON.
func evaluate[T any](w *webTab, script string, args ...any) (T, error) {
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i] = must(json.Marshal(arg))
	}
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](fmt.Sprintf("(async () => {"+shorthand+script+"})()", quoted...), chromedp.EvalAwaitPromise))
}

func answer[T any](w *webTab, script string, args ...any) T {
	w.t.Helper()
	value, err := evaluate[T](w, script, args...)
	if err != nil {
		w.t.Fatalf("%s: %s: %v", w.Name, script, err)
	}
	return value
}

func (w *webTab) run(script string, args ...any) {
	w.t.Helper()
	answer[chromedp.Void](w, script, args...)
}

// until waits, through any navigation, for an expression to be true.
func (w *webTab) until(expression string, args ...any) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint(w.Name, " has ", expression, args), func() bool {
		holds, _ := evaluate[bool](w, "return Boolean("+expression+")", args...)
		return holds
	})
}

func (w *webTab) text(selector string) string {
	text, _ := evaluate[string](w, "return $(%s).innerText", selector)
	return text
}

func (w *webTab) sees(selector, text string) {
	w.t.Helper()
	w.until("$(%s).innerText.includes(%s)", selector, text)
}

// press clicks the last button with a label, or else one whose label starts so, as soon as there is one.
func (w *webTab) press(label string) {
	w.t.Helper()
	w.until(`(find => find(text => text === %[1]s) ?? find(text => text.startsWith(%[1]s)))(matches => [...document.querySelectorAll('button')]
		.findLast(b => b.checkVisibility() && matches((b.ariaLabel ?? b.textContent).trim()))).click() ?? true`, label)
}

func (w *webTab) fill(selector, value string) {
	w.t.Helper()
	w.until(`($(%[1]s).value = %[2]s, $(%[1]s).dispatchEvent(new Event('change', {bubbles: true})))`, selector, value)
}

func (w *webTab) visit(url string) {
	w.t.Helper()
	w.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// signIn goes through the pages of oidc-provider.
func (w *webTab) signIn() {
	w.t.Helper()
	w.fill("[name=login]", w.Subject)
	w.fill("[name=password]", "any")
	w.press("Sign-in")
	w.press("Continue")
}

func (w *webTab) enter(url string) *webTab {
	w.t.Helper()
	w.visit(url)
	w.press("Sign in")
	w.signIn()
	w.until(`$('.top')`)
	return w
}

func (w *webTab) choose(path string) {
	w.t.Helper()
	w.until(`$('[type=file]')`)
	w.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{path}))
}

func (w *webTab) goTo(slide string) {
	w.t.Helper()
	w.until(`$('.rail [value="' + %s + '"]').click() ?? true`, slide)
}

// caretAtEnd starts editing an element of the slide in view.
func (w *webTab) caretAtEnd(element string) {
	w.t.Helper()
	w.until(`box(%s).isContentEditable`, element)
	w.run(`const b = box(%s); b.focus(); stage.getSelection().collapse(b, b.childNodes.length - 1)`, element)
}

// typeSlowly can run beside others, so it only reports errors.
func (w *webTab) typeSlowly(keys string, pause time.Duration) {
	for _, key := range keys {
		if err := chromedp.Do(w.ctx, chromedp.KeyEvent(string(key))); err != nil {
			w.t.Error(err)
		}
		time.Sleep(pause)
	}
}

func (w *webTab) reads(element, text string) {
	w.t.Helper()
	w.until(`box(%s).textContent === %s`, element, text)
}

// downloaded waits for a file, and takes it out of the browser's folder.
func (w *webTab) downloaded(name string) string {
	w.t.Helper()
	path := filepath.Join(w.downloads, name)
	eventually(w.t, name+" is downloaded", func() bool { info, err := os.Stat(path); return err == nil && info.Size() > 0 })
	defer os.Remove(path)
	return readFile(path)
}

// picture saves a screenshot in the folder WEB_PICTURES, if that is set.
func (w *webTab) picture(name string) {
	if dir := os.Getenv("WEB_PICTURES"); dir != "" {
		time.Sleep(700 * time.Millisecond) // for the thumbnails
		png, err := chromedp.Run(w.ctx, chromedp.CaptureScreenshot())
		if err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600)); err != nil {
			w.t.Error(err)
		}
	}
}
