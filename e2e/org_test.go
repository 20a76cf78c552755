package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

// The staff of every test's organisation. Names and groups are long and odd, so
// that a search for one finds no accident.
var (
	ada   = testidp.Person{Subject: "ada-subject", Name: "Ada Thistlewood", Email: "ada.thistlewood@corp.example", Groups: []string{"platform-admins"}}
	ben   = testidp.Person{Subject: "ben-subject", Name: "Ben Quillfeather", Email: "ben.quillfeather@corp.example", Groups: []string{"strategy-team"}}
	cleo  = testidp.Person{Subject: "cleo-subject", Name: "Cléo Marchbanks", Email: "cleo.marchbanks@corp.example", Groups: []string{"finance-team"}}
	dev   = testidp.Person{Subject: "dev-subject", Name: "Dev Ravensworth", Email: "dev.ravensworth@corp.example", Groups: []string{"legal-team"}}
	staff = []testidp.Person{ada, ben, cleo, dev}
)

const scimToken = "0123456789abcdef0123456789abcdef"

// org is an installation: a configuration file and the server that runs on it.
type org struct {
	t        testing.TB
	dir, url string
	config   map[string]any
	idp      testidp.OIDCProvider
	server   *process
}

// planOrg returns an organisation with no provider, whose server is not running.
func planOrg(t testing.TB, subPath string) *org {
	listen := freeAddress()
	o := &org{t: t, dir: t.TempDir(), url: "http://" + listen + subPath}
	o.config = map[string]any{"listen": listen, "data": "./data", "admins": []string{"group:platform-admins"}}
	return o
}

// newOrg starts a server whose provider is the npm package oidc-provider.
func newOrg(t testing.TB, settings map[string]any) *org {
	o := planOrg(t, "")
	maps.Copy(o.config, settings)
	o.connectOIDC()
	o.serve()
	return o
}

func (o *org) connectOIDC() {
	o.idp = testidp.StartOIDCProvider(o.t, o.url, "corp", staff...)
	o.connect(o.idp.Config)
}

func (o *org) connect(provider idp.Config) {
	provider.SCIMToken = scimToken
	o.config["providers"] = []idp.Config{provider}
}

func (o *org) writeConfig() {
	o.config["url"] = o.url
	writeFile(o.t, filepath.Join(o.dir, "lanyard.yaml"), string(must(yaml.Marshal(o.config))))
}

func (o *org) serve(flags ...string) {
	o.t.Helper()
	o.writeConfig()
	server := start(o.t, o.dir, nil, append([]string{"serve", "--config", "lanyard.yaml"}, flags...)...)
	o.server = server
	o.t.Cleanup(func() {
		if o.t.Failed() {
			o.t.Log(server)
		}
	})
	server.prints("listening")
	eventually(o.t, "the server is ready", func() bool { return status("http://"+o.config["listen"].(string)+"/readyz") == http.StatusOK })
}

// admin runs a command on the server's machine.
func (o *org) admin(args ...string) *process {
	return start(o.t, o.dir, []string{"LANYARD_CONFIG=lanyard.yaml"}, append([]string{"admin"}, args...)...)
}

func status(url string) int {
	resp, err := http.Get(url)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

// user is one person at one machine.
type user struct {
	testidp.Person
	t   testing.TB
	dir string
}

func (o *org) machine(person testidp.Person) *user {
	return &user{Person: person, t: o.t, dir: o.t.TempDir()}
}

func (o *org) login(person testidp.Person) *user {
	o.t.Helper()
	u := o.machine(person)
	u.run("login", o.url).exits(0, person.Name)
	return u
}

func (u *user) run(args ...string) *process {
	return start(u.t, u.dir, []string{"BROWSER=" + must(os.Executable()), browseAs + "=" + u.Subject}, args...)
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// parse reads what a successful command printed as JSON.
func parse[T any](p *process) (value T) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.exits(0).stdout.String()), &value); err != nil {
		p.t.Fatalf("%v: %s", err, p)
	}
	return value
}

type listedKey struct{ ID, Use, State, Public string }

// keys returns the root, then the issuing keys from the newest.
func (o *org) keys() []listedKey { return parse[[]listedKey](o.admin("keys", "list", "--json")) }
