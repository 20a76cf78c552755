package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/internal/demo"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

var fixtureName = flag.String("write-formats", "", "have TestStoredFormats first write new fixtures with this `name`")

// writeFixtures stores what this build writes, once with each database.
func writeFixtures(t *testing.T) {
	if err := embedPage(); err != nil {
		t.Fatal(err)
	}
	for _, database := range []string{"sqlite", "postgres"} {
		f := &fixture{org: planOrg(t, "")}
		if database == "postgres" {
			f.config["database"] = testdb.Postgres(t)
		}
		f.start()
		f.Host, f.Issuer, f.Root = f.config["listen"].(string), f.provider.Issuer(), f.keys()[0]
		f.writeGateway()
		plan := f.writeRooms()
		f.writePersonalRoom(plan.user)
		if database == "sqlite" {
			f.writeBrowser(plan.user)
		}
		f.writeCertificates(plan)
		f.operate("backup", "one.backup").exits(0)

		watching := plan.watch()
		f.server.stop()
		watching.prints("Offline")
		plan.write(visionSlide, unsentText)
		eventually(t, "the edit is in the outbox", func() bool { return f.anyFileHolds("ada/home", unsentText) })
		watching.stop()
		if n := f.unsentBatches("ada/home"); n != 1 {
			t.Fatalf("%d batches are unsent", n)
		}
		if database == "postgres" {
			f.dumpPostgres()
		}
		f.Written = time.Now()
		f.pack(filepath.Join(fixtureFolder, *fixtureName+"-"+database+".zip"))
	}
}

func (f *fixture) writeGateway() {
	f.Token = strings.TrimSpace(f.admin("token", "script").exits(0).stdout.String())
	f.admin("keys", "export-root", "root.pem").exits(0)
	f.admin("keys", "rotate").exits(0)
	ask(f.t, http.MethodPost, f.url+"/scim/corp/v2/Users", scimToken, `{"schemas":["urn:ietf:params:scim:schemas:core:2.0:User"],"userName":"eve@corp.example","title":"Archivist"}`)
	ask(f.t, http.MethodPatch, f.url+"/api/v1/admin/settings", f.Token, `{"auditors":["group:legal-team"]}`)
	ask(f.t, http.MethodPut, f.url+"/api/v1/admin/providers/spare", f.Token,
		`{"enabled":false,"config":{"name":"spare","oidc":{"issuer":"`+f.Issuer+`","client_id":"spare-client","client_secret":"spare-secret"}}}`)
}

// writeRooms leaves a checkpoint in each kind of room, with an entry after it.
func (f *fixture) writeRooms() file {
	owner, colleague, leaver := f.at("ada", ada).logIn(f.url), f.login(cleo), f.login(ben)
	plan, first := owner.createRoom("plan.bento.html"), f.at("first", ada)
	plan.copyTo(first)
	plan.grant("--everyone", "--role", "commenter")
	plan.grant("--group", "finance-team", "--role", "writer", "--scope", budgetSlide)
	plan.copyTo(colleague).comment(visionSlide, "", storedComment).sync().exits(0)
	plan.run("room", "share", plan.name, "--role", "commenter", "--label", "For Pat", "-o", "shared.bento.html").exits(0)
	plan.copyTo(colleague).write(budgetSlide, storedBudget).sync().exits(0)
	must(demo.SetTextUnchecked(f.t.Context(), leaver.account(f.url), plan.collab(), budgetSlide, "headline-box", forgedText))

	sso := owner.createSSORoom("sso.json", deckJSON)
	sso.copyTo(first).copyTo(leaver).syncBeside(sso)
	sso.replace(`"slides"`, `"assets":{`+storedPicture+`},"slides"`).sync().exits(0)
	f.admin("offboard", ben.Email).exits(0)
	sso.replace(visionText, strings.Repeat("A long text. ", 330)).sync().exits(0)
	sso.replace(budgetText, storedBudget).sync().exits(0)

	notes, doc := newYjsRoom(owner, firstUpdate()), yjs.New(2)
	notes.copyTo(first)
	for _, word := range []string{" million", " euros"} {
		stored := must(docfile.Read(notes.path(notes.name)))
		must(0, doc.Apply(must(replica.YjsUpdate(stored.Document())), nil))
		must(0, doc.Text("budget").Insert(doc.Text("budget").Len(), word))
		notes.save(string(must(stored.Render(replica.YjsContent(doc.Encode()), stored.Collab()))))
		if notes.sync().exits(0); word == " million" {
			notes.run("room", "share", notes.name, "--role", "reader", "-o", "shared-notes.json").exits(0)
		}
	}
	for _, room := range []file{plan, sso, notes} {
		room.sync().exits(0)
		room.run("audit", "export", room.name, "-o", room.name+".jsonl").exits(0)
	}
	return plan
}

func (f *fixture) writePersonalRoom(owner *user) {
	own := file{owner, "own.json"}
	own.save(deckJSON)
	own.run("room", "create", own.name, "--personal", f.url, "--name", "Olive").exits(0)
	share := func(name string) {
		own.run("room", "share", own.name, "--role", "writer", "--expires", longestShare.String(), "-o", f.at("guest", dev).path(name)).exits(0)
	}
	share("revoked.json")
	own.run("room", "revoke", own.name, parse[[]listedItem](own.run("room", "shares", own.name, "--json"))[0].ID).exits(0)
	share("live.json")
	file{f.at("guest", dev), "live.json"}.write(budgetSlide, storedBudget).run("sync", "live.json", "--name", "Pat").exits(0)
}

func (f *fixture) writeBrowser(owner *user) {
	link, _ := f.linkTo(owner.createRoom("web.json"))
	f.provider.SignInAs(dev.Subject)
	tab := launch(f.t, dev)
	tab.visit(link)
	tab.press("Sign in")
	tab.sees("#status", "Saved")
	tab.pull(true)
	tab.caretAtEnd(headline)
	tab.typeSlowly("!", 0)
	tab.sees("#status", "saved in this browser")
	f.Browser = answer[[]browserValue](tab, browserScript+`const all = []
		for (const {name} of await indexedDB.databases()) {
			const store = (await result(indexedDB.open(name))).transaction('values').objectStore('values')
			const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())])
			all.push(...keys.map((key, i) => ({Database: name, Key: key, Value: values[i].toBase64()})))
		}
		return all`)
	tab.close()
}

func (f *fixture) writeCertificates(plan file) {
	collab := plan.collab()
	f.Certificate = must(plan.account(f.url).Certificate(f.t.Context(), collab.Trust.Name(), collab.Key.IdentityKey(), must(certs.GenerateKey()))).Chain
	var list wire.Revocations
	must(0, json.Unmarshal([]byte(ask(f.t, http.MethodGet, f.url+wire.PathRevocations, "", "")), &list))
	f.Revocations = list.Chain
}

// dumpPostgres writes SQL that makes the tables again in any schema.
func (f *fixture) dumpPostgres() {
	address, schema, _ := strings.Cut(f.config["database"].(string), "&search_path=")
	dump := must(exec.Command("pg_dump", "--no-owner", "--inserts", "--schema", schema, address).Output())
	dump = regexp.MustCompile(`(?m)^(--|\\|SET |CREATE SCHEMA |SELECT pg_catalog.set_config).*\n`).ReplaceAll(dump, nil)
	writeFile(f.t, filepath.Join(f.dir, "postgres.sql"), strings.ReplaceAll(string(dump), schema+".", ""))
}

func (f *fixture) anyFileHolds(folder, text string) bool {
	for _, data := range everyFile(f.t, filepath.Join(f.dir, folder)) {
		if bytes.Contains(data, []byte(text)) {
			return true
		}
	}
	return false
}

func (f *fixture) unsentBatches(folder string) (n int) {
	for _, path := range must(filepath.Glob(filepath.Join(f.dir, folder, "rooms/*/*.db"))) {
		db := must(bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true}))
		must(0, errors.Join(db.View(func(tx *bolt.Tx) error {
			if outbox := tx.Bucket([]byte("outbox")); outbox != nil {
				n += outbox.Stats().KeyN
			}
			return nil
		}), db.Close()))
	}
	return n
}

func (f *fixture) pack(path string) {
	files := fstest.MapFS{factsName: {Data: must(json.MarshalIndent(f.fixtureFacts, "", "\t"))}}
	for name, data := range everyFile(f.t, f.dir) {
		if name = must(filepath.Rel(f.dir, name)); name == "lanyard.yaml" || strings.HasSuffix(name, ".lock") {
			continue
		}
		if strings.HasSuffix(name, ".path") {
			data = bytes.Replace(data, []byte(f.dir), []byte(fixturePlace), 1)
		}
		if bytes.Contains(data, []byte(f.dir)) {
			f.t.Fatalf("%s holds a path of this machine", name)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	// A fixture is never written again: it stands for data that someone has.
	out := must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(out)
	must(0, errors.Join(archive.AddFS(files), archive.Close(), out.Close()))
}

func (u *user) account(url string) *account.Account {
	return must(account.Open(u.path("home")).Get(url))
}

func (f file) collab() wire.Collab {
	return must(wire.ParseCollab(must(docfile.Read(f.path(f.name))).Collab()))
}

// ask returns the body of a request that must succeed.
func ask(t testing.TB, method, url, token, body string) string {
	t.Helper()
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	resp := must(http.DefaultClient.Do(request))
	defer resp.Body.Close()
	text := string(must(io.ReadAll(resp.Body)))
	if resp.StatusCode/100 != 2 {
		t.Fatalf("%s %s: %s: %s", method, url, resp.Status, text)
	}
	return text
}
