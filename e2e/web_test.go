package e2e

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/wire"
)

const headline = "headline-box"

// linkTo returns the room page's link to a file's room, and the room's secret.
func (o *org) linkTo(f file) (link, secret string) {
	var collab struct{ Key string }
	block := must(docfile.Read(f.path(f.name))).Collab()
	if err := json.Unmarshal(block, &collab); err != nil {
		o.t.Fatal(err)
	}
	return o.url + "/app/#join=" + base64.RawURLEncoding.EncodeToString(block), collab.Key
}

func TestThreeBrowsersAndACommandLine(t *testing.T) {
	o := newWebOrg(t, object{"certificates": object{"life": "8s"}})
	a, terminal := launch(t, ada).enter(o.url+"/app/"), file{o.login(dev), "plan.bento.html"}

	t.Log("Ada creates a room from a file, and gives access")
	terminal.save(deckJSON)
	a.choose(terminal.path(terminal.name))
	a.press("Create the room")
	a.reads(headline, visionText)
	a.press("Access")
	a.fill(`[aria-label^="Role of Everyone"]`, "commenter")
	for _, grant := range [][3]string{{"group", "strategy-team", ""}, {"user", cleo.Email, budgetSlide}, {"group", "legal-team", ""}} {
		a.fill("[name=kind]", grant[0])
		a.fill("input[name=name]", grant[1])
		a.fill("[name=role]", "writer")
		a.fill("[name=slides]", grant[2])
		a.press("Give access")
		a.sees(".grants", grant[1])
	}
	a.sees("#toasts", "through another grant: Everyone")
	a.press("Close")
	a.press("People")
	a.press("Share")
	link := answer[string](a, `const link = $('dialog input').value; $('dialog').close(); return link`)
	a.press("Download")
	writeFile(t, terminal.path(terminal.name), a.downloaded(terminal.name))
	_, secret := o.linkTo(terminal)

	t.Log("Ben follows the link, and Cléo opens a copy that she has edited")
	b, c := launch(t, ben).enter(link), launch(t, cleo).enter(o.url+"/app/")
	hers := terminal.copyTo(o.machine(cleo)).write(budgetSlide, "Reserve twelve million")
	c.choose(hers.path(hers.name))
	watcher := terminal.watch()
	terminal.receives(budgetSlide, "Reserve twelve million")
	c.sees("#allowed", "comment")
	c.reads(headline, visionText)
	if answer[bool](c, `return box(%s).isContentEditable`, headline) {
		t.Error("Cléo is offered a slide outside her scope")
	}
	for _, person := range staff {
		a.sees(".people", person.Email)
	}
	a.until(`document.querySelectorAll('.people .online .verified').length === 4`)

	t.Log("All four edit at once, two of them at one spot, through several renewals")
	c.goTo(budgetSlide)
	for _, tab := range []*webTab{a, b, c} {
		tab.caretAtEnd(headline)
		tab.sees("#status", "Saved")
		tab.run(`window.statuses = new Set(); new MutationObserver(() => statuses.add($('#status').textContent)).observe($('#status'), {childList: true})`)
	}
	a.until(`stage.querySelector('[data-lock]').dataset.lock === %s`, ben.Name)
	a.sees(".people", "Editing slide 2")
	const adas, bens, cleos = "abcdefghijklmnopqrstuvwxyz", "0123456789+=9876543210", " & <keep> one back"
	renewals := b.count(wire.PathCertificates)
	var typists sync.WaitGroup
	typists.Go(func() { a.typeSlowly(adas, 300*time.Millisecond) })
	typists.Go(func() { b.typeSlowly(bens, 350*time.Millisecond) })
	typists.Go(func() {
		c.typeSlowly(cleos, 0)
		c.press("Comment")
		c.typeSlowly("Is that enough?\r", 0)
	})
	terminal.comment(visionSlide, dev.Name, "Legal has no objection")
	typists.Wait()
	if b.count(wire.PathCertificates) == renewals {
		t.Error("no certificate was renewed during the typing")
	}
	for _, tab := range []*webTab{a, b, c} {
		tab.sees("#status", "Saved")
		if seen := answer[string](tab, `return [...statuses].filter(s => !s.startsWith('Sav')) + $('#toasts').textContent`); seen != "" {
			t.Errorf("%s was shown %q", tab.Name, seen)
		}
	}
	var vision string
	eventually(t, "the file has all the typing", func() bool { vision = terminal.text(visionSlide); return len(vision) == len(visionText+adas+bens) })
	if !strings.Contains(vision, adas) || !strings.Contains(vision, bens) {
		t.Errorf("the typing is mixed: %s", vision)
	}
	a.reads(headline, vision)
	b.reads(headline, vision)
	terminal.receives(budgetSlide, "Reserve twelve million &amp; &lt;keep&gt; one back")

	t.Log("Cléo suggests where she cannot write, and Ben accepts")
	c.goTo(visionSlide)
	c.reads(headline, vision)
	c.sees(".panel", "Legal has no objection")
	c.run(`box(%s).focus()`, headline)
	c.press("Suggest")
	c.fill("[name=old]", "Acquire")
	c.fill("[name=new]", "Partner with")
	c.press("Suggest")
	b.press("Comments")
	b.sees(".panel", cleo.Name)
	b.press("Accept")
	vision = strings.Replace(vision, "Acquire", "Partner with", 1)
	c.reads(headline, vision)

	t.Log("Ben goes offline, edits, reloads and comes back")
	b.until(`await navigator.serviceWorker.ready`)
	b.pull(true)
	b.sees("#status", "Offline")
	b.caretAtEnd(headline)
	b.typeSlowly("\roffline", 0)
	b.sees("#status", "saved in this browser")
	a.caretAtEnd(headline)
	a.run(`stage.getSelection().collapse(box(%s), 0)`, headline)
	a.typeSlowly("Now: ", 0)
	b.do(chromedp.Reload())
	b.reads(headline, vision+"\noffline")
	b.pull(false)
	terminal.receives(visionSlide, "Now: "+vision+"<br>offline")
	for _, tab := range []*webTab{a, b, c} {
		tab.reads(headline, "Now: "+vision+"\noffline")
	}
	eventually(t, "the file has Cléo's comment", func() bool {
		comments := terminal.deck().slide(budgetSlide).Comments
		return len(comments) == 1 && comments[0].Text == "Is that enough?" && strings.Contains(comments[0].Author, cleo.Name)
	})
	a.press("History")
	a.sees(".history", "Verified in this browser")
	a.sees(".history", "Commented on slide 2")
	a.sees(".history", "Created the room")

	t.Log("Cléo is offboarded")
	c.run(`new MutationObserver(() => window.told ??= Date.now()).observe($('#banner'), {childList: true})`)
	o.login(ada).run("admin", "offboard", cleo.Email).exits(0)
	offboarded := time.Now()
	c.sees("#banner", "Your access has ended")
	late := time.UnixMilli(answer[int64](c, `return told`)).Sub(offboarded)
	if t.Logf("her page said so %v after the command ended", late); late > time.Second {
		t.Error("that is more than a second")
	}
	c.picture("offboarded")

	watcher.stop()
	for _, tab := range []*webTab{a, b, c} {
		token := answer[string](tab, `const db = await new Promise(done => indexedDB.open('lanyard v1').onsuccess = e => done(e.target.result))
			const login = await new Promise(done => db.transaction('values').objectStore('values').get(%s).onsuccess = e => done(e.target.result))
			return JSON.parse(new TextDecoder().decode(login)).token`, "login/"+o.url)
		if tab.count(secret)+tab.count("join=")+tab.count(token) > 0 || answer[bool](tab, `return location.href.includes('join=')`) {
			t.Errorf("a URL of %s's held the room's secret or the login token", tab.Name)
		}
	}
}

func TestTabsOfOneBrowser(t *testing.T) {
	o := newWebOrg(t, nil)
	f := o.login(ada).createRoom("plan.json")
	link, _ := o.linkTo(f)
	watcher := f.watch()
	defer watcher.stop()
	first := launch(t, ben).enter(link)
	first.reads(headline, visionText)
	second := first.newTab()
	second.visit(link)

	t.Log("A tab that is closed offline leaves its edits to the other")
	second.sees("#status", "Saved")
	second.pull(true)
	second.caretAtEnd(headline)
	second.typeSlowly(" soon!", 0)
	second.do(chromedp.KeyEvent("z", chromedp.KeyModifiers(kb.ModifierCtrl)))
	second.reads(headline, visionText+" soon")
	second.sees("#status", "saved in this browser")
	second.close()
	first.press("Sign out")
	first.sees("dialog", "only in this browser")
	first.press("Cancel")
	first.pull(false)
	f.receives(visionSlide, visionText+" soon")
	first.reads(headline, visionText+" soon")

	t.Log("Edits that a narrower grant refuses are kept as a copy")
	first.pull(true)
	first.caretAtEnd(headline)
	first.typeSlowly(" or never", 0)
	first.sees("#status", "saved in this browser")
	f.grant("--everyone", "--role", "reader")
	first.pull(false)
	first.reads(headline, visionText+" soon")
	first.press("Download the copy")
	if kept := first.downloaded("refused-Operation Marzipan.json"); !strings.Contains(kept, " soon or never") {
		t.Errorf("the copy lacks the edits: %s", kept)
	}

	t.Log("Signing out leaves no room in the browser")
	first.press("Sign out")
	first.press("Discard them")
	first.sees("h1", "Work together")
	first.until(`(await indexedDB.databases()).length === 1`)
}

func TestAFileChoosesNoRelayAndMakesEachEditOnce(t *testing.T) {
	o := newWebOrg(t, nil)
	f := o.login(ada).createRoom("plan.json")
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	relay, stranger := "ws"+strings.TrimPrefix(o.url, "http"), "ws"+strings.TrimPrefix(other.URL, "http")
	his := f.copyTo(o.machine(ben))
	his.save(strings.Replace(readFile(f.path(f.name)), relay, stranger, 1))

	tab := launch(t, ben).enter(o.url + "/app/")
	tab.choose(his.write(visionSlide, "His").path(his.name))
	tab.reads(headline, "His")
	tab.sees("#status", "Saved")
	tab.press("Download")
	if saved := tab.downloaded(his.name); !strings.Contains(saved, relay) || strings.Contains(saved, stranger) {
		t.Error("the download names the stranger's relay")
	}

	f.sync().exits(0)
	f.write(visionSlide, "Hers").sync().exits(0)
	tab.visit(o.url + "/app/")
	tab.choose(his.write(budgetSlide, "More").path(his.name))
	tab.sees("#status", "Saved")
	if f.sync().exits(0); f.text(visionSlide) != "Hers" || f.text(budgetSlide) != "More" {
		t.Errorf("the room has %q and %q", f.text(visionSlide), f.text(budgetSlide))
	}

	// He takes back one of three edits, which another window's save would look like too.
	d := his.deck()
	d.Title = "Retitled"
	his.save(string(must(json.Marshal(d))))
	for _, text := range []string{"More", budgetText} {
		tab.visit(o.url + "/app/")
		tab.choose(his.write(budgetSlide, text).path(his.name))
		tab.sees("#status", "Saved")
	}
	tab.sees("#toasts", "they stay in the room")
}

func TestADocumentCannotRunOrLoadAnything(t *testing.T) {
	o := newWebOrg(t, nil)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	f := file{o.login(ada), "plan.json"}
	f.save(strings.ReplaceAll(`{"format":"bento/slides","title":"<img src=BAIT>","size":{"width":"wide"},"theme":{"background":"url(BAIT)"},
	"assets":{"a":"<svg><image href='BAIT'/><script>top.ran=1</script></svg>"},
	"slides":[{"id":"s","background":"image-set('BAIT' 1x)","comments":[{"id":"c","author":"x","text":"<img src=BAIT>","at":"never"}],"elements":[
	 {"id":"t","type":"text","color":"\\75rl(BAIT)","html":"<b onclick=top.ran=1>safe</b><img src=BAIT onerror=top.ran=1><link rel=preconnect href=BAIT><iframe src=BAIT></iframe>&eacute;"},
	 {"id":"i","type":"image","src":"BAIT"}, {"id":"v","type":"svg","asset":"a"}, {"id":"p","type":"shape","shape":"path","fill":"url(BAIT)","d":7},
	 {"id":"g","type":"table","rows":[null,{"cells":[{"html":"<img src=BAIT>","bg":"url(BAIT)"}]}]}, {"id":"n","type":{"toString":1},"x":[]}]}]}`, "BAIT", other.URL+"/bait"))
	f.run("room", "create", f.name).exits(0)
	link, _ := o.linkTo(f)
	tab := launch(t, ada).enter(link)
	tab.reads("t", "safeé")
	tab.until(`stage.querySelector('[data-id=v] img').complete && $('.rail iframe').contentDocument.querySelector('.text')`)
	tab.press("Comments")
	tab.sees(".panel", "<img src=")

	t.Log("If markup did get into the frame or the page, the browser would stop it")
	tab.run(`const image = stage.body.appendChild(stage.createElement('img'))
		await new Promise(failed => { image.addEventListener('error', failed); image.src = %s })
		try { stage.body.appendChild(stage.createElement('script')).text = 'top.ran = 1' } catch {}
		try { document.body.insertAdjacentHTML('beforeend', '<p>'); window.ran = 1 } catch {}
		await fetch(%[1]s, {mode: 'no-cors'}).catch(() => {})`, other.URL+"/bait")
	if tab.count(strings.TrimPrefix(other.URL, "http://")) > 0 || answer[bool](tab, `return 'ran' in window`) {
		t.Error("the document ran a script, or made a request")
	}

	for fragment, want := range map[string]string{link[len(o.url+"/app/") : len(link)-9]: "cut short", "#unknown": "does not hold the room's key"} {
		tab.visit(o.url + "/app/" + fragment)
		tab.sees("#page", want)
	}
}

func TestAPasswordFileWithALargeImageInTheBrowser(t *testing.T) {
	o := newWebOrg(t, nil)
	vector, f := bentoVectors("primitives.json").Get("passwordFile"), file{o.login(ada), "locked.json"}
	password, _ := vector.Get("password").Unquote()
	unlock := func(data string) *docfile.File {
		locked := must(docfile.Parse([]byte(data)))
		if !locked.Locked() || locked.Unlock(password) != nil {
			t.Fatal("the file is not under its password")
		}
		return locked
	}
	f.save(string(must(unlock(string(vector.Get("envelope"))).Render([]byte(
		`{"format":"bento/slides","assets":{"a":"`+noise(1)+`"},"slides":[{"id":"s","elements":[{"id":"i","type":"image","src":"asset:a"}]}]}`), nil))))

	tab := launch(t, ada).enter(o.url + "/app/")
	tab.choose(f.path(f.name))
	tab.fill("[type=password]", "wrong")
	tab.press("Continue")
	tab.sees("dialog", "password is wrong")
	tab.fill("[type=password]", password)
	tab.press("Continue")
	tab.press("Create the room")
	tab.until(`stage.querySelector('img').naturalWidth === 320`)
	if tab.count("/b/") < 2 {
		t.Error("the image did not go to the relay and back as a blob")
	}
	tab.press("Download")
	tab.fill("[type=password]", password)
	tab.press("Continue")
	if saved := unlock(tab.downloaded(f.name)); !strings.Contains(string(saved.Document()), noise(1)) || saved.Collab() == nil {
		t.Error("the download lacks the image or the room")
	}
}

// With WEB_PICTURES set, this test also makes the pictures of the docs.
func TestTheRoomPageIsAccessible(t *testing.T) {
	o := newWebOrg(t, nil)
	f := file{o.login(ada), "launch.json"}
	f.save(readFile("testdata/launch.json"))
	f.run("room", "create", f.name, "--read", "sso").exits(0)
	f.grant("--group", "strategy-team", "--role", "writer")
	f.grant("--group", "finance-team", "--role", "writer", "--scope", "budget")
	f.grant("--everyone", "--role", "commenter")
	defer f.watch().stop()
	link, _ := o.linkTo(f)
	axe := readFile(filepath.Join(testenv.Root(t), "e2e/peers/node_modules/axe-core/axe.min.js"))
	a := launch(t, ada)
	check := func(name string) {
		t.Helper()
		a.picture(name)
		a.do(chromedp.Evaluate[chromedp.Void](axe))
		faults := answer[[]string](a, `const {violations} = await axe.run({iframes: false, preload: false})
			return [...violations.map(v => v.id + ': ' + v.nodes[0].html), ...document.documentElement.scrollWidth > innerWidth ? ['it scrolls sideways'] : []]`)
		if len(faults) > 0 {
			t.Errorf("%s: %q", name, faults)
		}
	}
	a.visit(link)
	a.sees("h1", "Sign in")
	check("sign-in")
	a.enter(link)
	b := launch(t, ben).enter(link)
	for _, guest := range []file{f.copyTo(o.login(cleo)), f.copyTo(o.login(dev))} {
		defer guest.watch().stop()
	}
	b.goTo("goals")
	b.caretAtEnd("title")
	b.press("Suggest")
	b.fill("[name=old]", "by summer")
	b.fill("[name=new]", "by 1 June")
	b.press("Suggest")
	b.sees(".panel", "by 1 June")
	b.press("Comment")
	b.typeSlowly("Can support cover three time zones by then?\r", 0)
	b.caretAtEnd("second")
	a.goTo("goals")
	a.sees(".people", "Editing slide 2")
	a.sees(".people", dev.Email)
	check("room")
	for _, panel := range [][2]string{{"Comments", "time zones"}, {"History", "Created the room"}, {"Access", "finance-team"}} {
		a.press(panel[0])
		a.sees(".panel", panel[1])
		check(strings.ToLower(panel[0]))
	}
	a.press("Comments")
	must(chromedp.Call(a.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}))
	check("dark")
	a.do(chromedp.EmulateViewport(375, 740))
	check("narrow")
	a.run(`$('.rail [aria-current=true]').focus()`)
	a.typeSlowly(kb.ArrowDown, 0)
	a.sees(".tools", "Slide 3")
	a.do(chromedp.EmulateViewport(1280, 720))
	a.visit(o.url + "/app/")
	a.sees(".listed", "Spring launch")
	check("home")
}
