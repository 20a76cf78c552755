package e2e

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testenv"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/trust"
)

const (
	fixtureFolder = "testdata/formats"
	factsName     = "facts.json"
	// fixturePlace stands for the folder that a fixture was written in.
	fixturePlace = "/fixture"

	storedComment = "Can we afford this?"
	storedBudget  = "Reserve nine million"
	forgedText    = "Reserve nothing"
	unsentText    = "Never left the outbox"
	longestShare  = 3650 * 24 * time.Hour

	browserScript = `const result = request => new Promise(done => request.onsuccess = () => done(request.result));`
)

// storedPicture is just large enough to be a blob.
var storedPicture = `"logo":"data:image/png;base64,` + base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("logo"), 12_500)) + `"`

// fixture is an installation with its users' machines, all in one folder.
type fixture struct {
	*org
	fixtureFacts
	provider testidp.Demo
}

type fixtureFacts struct {
	Written                  time.Time
	Host, Issuer, Token      string
	Root                     listedKey
	Certificate, Revocations certs.Chain
	Browser                  []browserValue
}

// browserValue is a row of IndexedDB.
type browserValue struct {
	Database, Key string
	Value         []byte
}

func (f *fixture) start() {
	f.provider = testidp.StartDemo(f.t, nil, staff...)
	provider := f.provider.Register(f.url, "corp")
	provider.PreviousIssuer = f.Issuer
	f.connect(provider)
	f.config["relay"] = map[string]any{"open_rooms": true}
	f.serve()
}

func (f *fixture) at(folder string, person testidp.Person) *user {
	u := &user{Person: person, t: f.t, dir: filepath.Join(f.dir, folder)}
	return must(u, os.MkdirAll(u.dir, 0o700))
}

func (u *user) logIn(url string) *user {
	u.t.Helper()
	u.run("login", url).exits(0, u.Name)
	return u
}

func stateName(of string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(of))) }

// unpack puts a fixture in a new folder and at a free port. Its documents and logins name
// the port, and a device names a file's state after the file's path, so these are changed too.
func unpack(t *testing.T, path string) *fixture {
	f := &fixture{org: planOrg(t, "")}
	f.dir = must(filepath.EvalSymlinks(f.dir))
	archive := must(zip.OpenReader(path))
	must(0, errors.Join(os.CopyFS(f.dir, archive), archive.Close()))
	must(0, json.Unmarshal([]byte(readFile(filepath.Join(f.dir, factsName))), &f.fixtureFacts))

	moved := strings.NewReplacer(f.Host, f.config["listen"].(string), fixturePlace, f.dir)
	for name, data := range everyFile(t, f.dir) {
		if slices.Contains([]string{".json", ".html", ".path"}, filepath.Ext(name)) {
			writeFile(t, name, moved.Replace(string(data)))
		}
		if strings.HasSuffix(name, ".login.json") {
			must(0, os.Rename(name, filepath.Join(filepath.Dir(name), stateName(f.url)+".login.json")))
		}
		if old, isLink := strings.CutSuffix(name, ".path"); isLink {
			var link struct{ Path string }
			must(0, json.Unmarshal([]byte(readFile(name)), &link))
			next := filepath.Join(filepath.Dir(name), stateName(link.Path))
			must(0, errors.Join(os.Rename(old+".path", next+".path"), os.Rename(old+".db", next+".db")))
		}
	}
	for i, row := range f.Browser {
		f.Browser[i].Key = moved.Replace(row.Key)
		if !strings.HasPrefix(row.Key, "slot/") {
			f.Browser[i].Value = []byte(moved.Replace(string(row.Value)))
		}
	}
	if dump, err := os.ReadFile(filepath.Join(f.dir, "postgres.sql")); err == nil {
		f.config["database"] = testdb.Postgres(t)
		must(testdb.Open(t, f.config["database"].(string)).Write.Exec(string(dump)))
	}
	return f
}

func eachFixture(t *testing.T, pattern string, test func(*testing.T, string)) {
	paths := must(filepath.Glob(filepath.Join(fixtureFolder, pattern)))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path) })
	}
}

// TestStoredFormats opens what earlier builds have written. See the README in fixtureFolder.
func TestStoredFormats(t *testing.T) {
	if *fixtureName != "" {
		writeFixtures(t)
	}
	t.Parallel()
	eachFixture(t, "*.zip", func(t *testing.T, path string) {
		f := unpack(t, path)
		f.checkCertificates()
		f.checkBundles()
		f.checkGatewayOfThatDay()
		f.start()
		f.checkGateway()
		f.checkDevices()
		f.checkLogs(unsentText)
	})
}

func TestStoredFormatsOfABackup(t *testing.T) {
	t.Parallel()
	eachFixture(t, "*-sqlite.zip", func(t *testing.T, path string) {
		f := unpack(t, path)
		f.operate("restore", "--force", "one.backup").exits(0, "Restored the relay and the gateway")
		f.start()
		f.checkGateway()
		f.checkLogs(visionText)
	})
}

func TestStoredFormatsInABrowser(t *testing.T) {
	testenv.Program(t, "chromium")
	if err := embedPage(); err != nil {
		t.Fatal(err)
	}
	eachFixture(t, "*-sqlite.zip", func(t *testing.T, path string) {
		f := unpack(t, path)
		f.start()
		tab := launch(t, dev)
		tab.visit(f.url + "/healthz")
		tab.run(browserScript+`for (const {Database, Key, Value} of %s) {
			const opening = indexedDB.open(Database, 1)
			opening.onupgradeneeded = () => opening.result.createObjectStore('values')
			const db = await result(opening)
			await result(db.transaction('values', 'readwrite').objectStore('values').put(Uint8Array.fromBase64(Value), Key))
			await result(db.transaction('values').objectStore('values').count())
			db.close()
		}`, f.Browser)
		web := file{f.at("ada", ada).logIn(f.url), "web.json"}
		f.provider.SignInAs(dev.Subject)
		tab.visit(f.url + "/app/")
		tab.sees(".listed", "Unsent edits")
		tab.run(`$('a.listed').click()`)
		tab.reads(headline, visionText+"!")
		tab.press("Sign in again")
		tab.until(`$('#status').textContent === 'Saved'`)
		web.sync().exits(0)
		web.holds(visionText+"!", budgetText)
	})
}

func (f *fixture) holdsAll(what, text string, wants ...string) {
	f.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			f.t.Errorf("%s lacks %q: %s", what, want, text)
		}
	}
}

func (f *fixture) checkCertificates() {
	collab := file{f.at("ada", ada), "plan.bento.html"}.collab()
	grant, err := trust.Verify(collab.Trust.Anchor, collab.Trust.Name(), f.Certificate, f.Written)
	if err != nil || grant.Access.Role != certs.Owner || len(grant.Links) != 2 {
		f.t.Errorf("the certificate gives %+v: %v", grant, err)
	}
	list, err := trust.VerifyRevocations(collab.Trust.Anchor, "", f.Revocations, f.Written)
	if err != nil || len(list.Revoked) == 0 {
		f.t.Errorf("the revocation list gives %+v: %v", list, err)
	}
}

// checkBundles needs no server. An audit replays every entry, and compares each checkpoint with the result.
func (f *fixture) checkBundles() {
	owner := f.at("ada", ada)
	for name, wants := range map[string][]string{
		"plan.bento.html": {storedComment, cleo.Name, ben.Name, forgedText, "dropped"},
		"sso.json":        {"epoch 2", "A long text."},
		"notes.json":      {"budget"},
	} {
		p := owner.run("audit", name, "--bundle", name+".jsonl", "--root="+f.Root.ID)
		if p.exits(0, append(wants, ada.Name, "Every chain and signature holds", "with the replay: ")...); strings.Contains(p.printed(), "with the replay: 0") {
			f.t.Errorf("no checkpoint was read: %s", p)
		}
	}
}

type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, net.ErrClosed }

// checkGatewayOfThatDay upgrades at the moment of writing, when logins and tokens still hold.
// It runs in the test's own process, because the binary has no clock to set.
func (f *fixture) checkGatewayOfThatDay() {
	source, _ := f.config["database"].(string)
	g := must(gateway.New(f.t.Context(), gateway.Config{
		URL: f.url, DB: testdb.Open(f.t, cmp.Or(source, filepath.Join(f.dir, "data", "gateway.db"))),
		MasterKey: must(config.ParseMasterKey(strings.TrimSpace(readFile(filepath.Join(f.dir, "data", "master.key"))))),
		Providers: []idp.Config{{Name: "corp", SCIMToken: scimToken, OIDC: &idp.OIDCConfig{
			Issuer: f.Issuer, ClientID: testidp.ClientID, ClientSecret: testidp.ClientSecret, GroupsClaim: "groups",
		}}},
		HTTP: &http.Client{Transport: noNetwork{}}, NoTimers: true, Now: func() time.Time { return f.Written },
	}))
	defer g.Close()
	server := &httptest.Server{Listener: must(net.Listen("tcp", f.config["listen"].(string))), Config: &http.Server{Handler: g.Handler()}}
	server.Start()
	defer server.Close()

	owner := f.at("ada", ada)
	owner.run("whoami").exits(0, ada.Email, "platform-admins")
	owner.run("room", "list").exits(0, owner.path("plan.bento.html"), owner.path("sso.json"), owner.path("notes.json"))
	owner.run("room", "shares", "plan.bento.html").exits(0, "For Pat", "commenter")
	f.holdsAll("the provider", ask(f.t, http.MethodGet, f.url+"/api/v1/admin/providers/spare", f.Token, ""), "spare-client")
	f.holdsAll("the settings", ask(f.t, http.MethodGet, f.url+"/api/v1/admin/settings", f.Token, ""), "group:legal-team")
}

func (f *fixture) checkGateway() {
	if root := f.keys()[0]; root != f.Root {
		f.t.Errorf("the root is %+v, want %+v", root, f.Root)
	}
	f.admin("events", "verify").exits(0)
	f.admin("keys", "import-root", "root.pem").exits(0)
	f.holdsAll("SCIM", ask(f.t, http.MethodGet, f.url+"/scim/corp/v2/Users", scimToken, ""), "eve@corp.example", "Archivist")
	f.machine(ben).run("login", f.url).exits(1)
}

// checkDevices goes on with the keys and state that were on each machine.
func (f *fixture) checkDevices() {
	owner, guest := f.at("ada", ada).logIn(f.url), f.at("guest", dev)
	states := func() []string { return must(filepath.Glob(owner.path("home/rooms/*/*.path"))) }
	before := states()
	for _, name := range []string{"plan.bento.html", "notes.json", "own.json"} {
		owner.run("sync", name).exits(0)
	}
	if after := states(); !slices.Equal(before, after) {
		f.t.Errorf("the device began anew, with %q in place of %q", after, before)
	}
	owner.run("room", "grants", "plan.bento.html").exits(0, "group finance-team", "writer on "+budgetSlide, "commenter")

	own := file{owner, "own.json"}
	own.holds(visionText, storedBudget)
	own.run("people", own.name).exits(0, "Pat", "Olive")
	own.run("room", "shares", own.name).exits(0, "ended")
	if live := (file{guest, "live.json"}).write(visionSlide, "Still a guest"); time.Since(f.Written) < longestShare-time.Hour {
		live.sync().exits(0)
		guest.run("sync", "revoked.json").exits(1, "revoked")
	} else if time.Since(f.Written) > longestShare {
		live.sync().exits(1, "expired")
	}

	shared := file{owner, "shared.bento.html"}
	if shared.holds(visionText, budgetText); shared.collab().Invite.Access.Role != certs.Commenter {
		f.t.Errorf("the shared copy is for %s", shared.collab().Invite.Access)
	}
}

// checkLogs has a new machine read each room from the relay, starting at its checkpoint.
func (f *fixture) checkLogs(vision string) {
	owner, newcomer := f.at("ada", ada).logIn(f.url), f.login(dev)
	// These copies are from each room's first entry, so all that they gain is the relay's.
	fetch := func(name string) file { return file{f.at("first", ada), name}.copyTo(newcomer) }
	plan := fetch("plan.bento.html")
	plan.sync().exits(0)
	plan.holds(vision, storedBudget)
	plan.run("comment", "list", plan.name).exits(0, cleo.Name, storedComment)
	plan.run("audit", plan.name, "--dropped").exits(0, ben.Name, forgedText)

	fetch("notes.json").sync().exits(0)
	f.holdsAll("the Yjs room", showRoots(newcomer, "notes.json"), `{"body":"Plan","budget":"Ten million euros","comments":["Ada's"]}`)

	sso := fetch("sso.json")
	sso.syncBeside(file{owner, sso.name})
	f.holdsAll("the sso room", string(sso.document()), storedPicture, storedBudget, "A long text.")
}
