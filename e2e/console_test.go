package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

// chromium is a real browser. Each page that it lands on must pass axe-core and fit
// the screen, and none may report a problem in the browser's console.
type chromium struct {
	t              *testing.T
	ctx            context.Context
	axe, downloads string
}

func startChromium(t *testing.T) *chromium {
	axe, err := os.ReadFile(filepath.Join("peers", "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		testenv.Missing(t, "axe-core is not installed: run `make peers`")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	c := &chromium{t: t, axe: string(axe), downloads: t.TempDir()}
	ctx, stopClock := context.WithTimeout(context.WithoutCancel(t.Context()), 4*patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	c.ctx, _ = chromedp.NewContext(ctx)
	var reader sync.WaitGroup
	t.Cleanup(func() {
		stopBrowser()
		stopClock()
		reader.Wait()
	})
	messages := chromedp.Console(c.ctx)
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type != "debug" {
				t.Errorf("the browser's console: %s", message)
			}
		}
	})
	must(chromedp.CallBrowser(c.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: c.downloads}))
	c.screen(1280, "light")
	return c
}

func (c *chromium) do(steps ...chromedp.Action[chromedp.Void]) {
	c.t.Helper()
	if err := chromedp.Do(c.ctx, steps...); err != nil {
		c.t.Fatal(err)
	}
}

func (c *chromium) screen(width int64, scheme string) {
	c.do(chromedp.EmulateViewport(width, 800))
	must(chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))
}

func (c *chromium) evaluate(script string) string {
	return must(chromedp.Run(c.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise)))
}

// load takes a step that leads to a page, and checks that the page has each text.
func (c *chromium) load(step chromedp.Action[chromedp.Void], texts ...string) {
	c.t.Helper()
	response, err := chromedp.RunResponse(c.ctx, step)
	if err != nil {
		c.t.Fatal(err)
	}
	page := c.evaluate("document.body.innerText")
	for _, text := range texts {
		if response.Status != http.StatusOK || !strings.Contains(page, text) {
			c.t.Fatalf("%s has the status %d, and should say %q:\n%s", response.URL, response.Status, text, page)
		}
	}
	if findings := c.evaluate(c.axe + `;axe.run().then(result => result.violations
		.filter(v => v.impact === "serious" || v.impact === "critical").map(v => v.id + ": " + v.nodes[0].html)
		.concat(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : []).join("\n"))`); findings != "" {
		c.t.Errorf("%s:\n%s", response.URL, findings)
	}
}

func (c *chromium) visit(url string, texts ...string) {
	c.t.Helper()
	c.load(chromedp.Navigate(url), texts...)
}

func labelled(element, label string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.JSPath(`[...document.querySelectorAll("` + element + `")].find(e => e.innerText.startsWith("` + label + `"))`))
}

// press clicks the first link or button that starts with a label.
func (c *chromium) press(label string, texts ...string) {
	c.t.Helper()
	c.load(labelled("a, button", label), texts...)
}

func (c *chromium) write(field, text string) {
	c.t.Helper()
	c.do(chromedp.SendKeys(chromedp.CSS("[name="+field+"]"), text))
}

var adminLink = regexp.MustCompile(`http://\S+/admin/enter\S+`)

func TestTheConsoleFromAnEmptyServer(t *testing.T) {
	t.Parallel()
	c, o := startChromium(t), planOrg(t, "")
	provider := testidp.StartDemo(t, nil, staff...)
	client := provider.Register(o.url, "corp").OIDC
	// There is no configuration file. The variable only keeps tests off each other's port.
	environment := []string{"LANYARD_URL=" + o.url}
	server := start(t, o.dir, environment, "serve")
	server.prints("listening")

	c.visit(adminLink.FindString(server.stdout.String()), "Welcome to Lanyard")
	c.press("Start the setup", "Three steps")
	c.press("Add a provider", "Step 1")
	c.do(labelled("label", "Another provider"))
	c.press("Continue", o.url+"/auth/corp/callback")
	c.write("issuer", client.Issuer)
	c.write("client_id", client.ClientID)
	c.write("client_secret", client.ClientSecret)
	c.press("Save", "Nobody can log in through it yet")
	c.press("Test login", "Who are you today?")
	c.press(ada.Name, "The login works", `"sub": "ada-subject"`, "platform-admins")
	c.write("group", "Everyone in platform-admins")
	c.press("Switch on and finish", "Lanyard is ready", ada.Name)

	owner, leaver := o.login(ben), o.login(cleo)
	writeFile(t, owner.path("plan.json"), `{"title": "Plan", "slides": [{"id": "s1", "elements": []}]}`)
	owner.run("room", "create", "plan.json", "--label", "Quarterly plan").exits(0)
	owner.run("room", "grant", "plan.json", "--everyone", "--role", "reader").exits(0)
	writeFile(t, leaver.path("plan.json"), readFile(owner.path("plan.json")))
	leaver.run("sync", "plan.json").exits(0)

	c.press("Rooms", "1 room")
	c.press("Quarterly plan", "Grants")
	c.press("Add a grant", "Nothing to preview")
	c.write("name", "finance-team")
	c.write("scope", "s1")
	c.press("Preview", "1 person gains", cleo.Name)
	c.press("Save this grant", "The grant is saved")
	c.press("Explain", "Why does someone")
	c.load(chromedp.SendKeys(chromedp.CSS("[name=person]"), cleo.Email+"\r"), cleo.Name+" is writer on s1", "Applies")

	c.press(cleo.Email, "Live certificates")
	c.press("Offboard", "stay readable")
	c.press("Offboard", "Ended 1 login", "Files that they already hold stay readable")
	leaver.run("sync", "plan.json").exits(1, "offboarded")

	c.press("See their events", "Person offboarded")
	c.do(labelled("a", "CSV"))
	var files []string
	eventually(t, "the export has arrived", func() bool {
		files = must(filepath.Glob(filepath.Join(c.downloads, "lanyard-events-*.csv")))
		return len(files) == 1
	})
	if export := readFile(files[0]); !strings.Contains(export, "person.offboarded,"+ada.Email) || strings.Contains(export, "room.created") {
		t.Errorf("the export of one person's events is:\n%s", export)
	}

	c.screen(375, "dark")
	for path := range strings.FieldsSeq(c.evaluate(`[...document.querySelectorAll("#menu a")].map(a => a.href).join(" ")`)) {
		c.visit(path, "Lanyard")
	}
	c.do(chromedp.Click(chromedp.CSS("[aria-label=Menu]")))
	c.press("Keys", "Root key")

	// With the provider down and the server still running, a recovery link gets in.
	provider.SetDown(true)
	c.load(chromedp.Click(chromedp.CSS("[aria-label='Log out']")), "You are logged out")
	c.visit(adminLink.FindString(start(t, o.dir, environment, "admin", "recover").exits(0).stdout.String()), "Recover admin access")
	c.press("Open the console", "Recovery link", "Overview")
	start(t, o.dir, environment, "admin", "events", "verify").exits(0, "hash chain holds")
	token := strings.TrimSpace(start(t, o.dir, environment, "admin", "token", "siem", "--read-only").exits(0).stdout.String())
	c.visit(o.url+"/admin/tokens", "siem", "Read-only")

	server.stop()
	if log := server.stderr.String(); strings.Contains(log, "code=") || strings.Contains(log, token) {
		t.Errorf("the log holds a secret:\n%s", log)
	}
	again := start(t, o.dir, environment, "serve")
	if again.prints("listening"); adminLink.MatchString(again.printed()) {
		t.Error("a server that is set up printed a setup link")
	}
}

func TestTheDemoOpensOntoItsConsole(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	demo := start(t, dir, []string{"TMPDIR=" + dir}, "demo", "--listen", "127.0.0.1:0")
	demo.prints("Ctrl-C")
	console := regexp.MustCompile(`http://\S+/admin/`).FindString(demo.printed())
	if page := must(testidp.NewBrowser("ada").Visit(t.Context(), console+"people")); !strings.Contains(page.Body, "Cleo Marchetti") {
		t.Errorf("%s has the status %d:\n%s", page.URL, page.Status, page.Body)
	}
	demo.stop()
}
