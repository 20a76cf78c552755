package testidp

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/internal/testenv"
)

// simpleSAMLRoot is where Debian's package puts the pages.
const simpleSAMLRoot = "/usr/share/simplesamlphp/www"

//go:embed simplesamlphp
var simpleSAMLConfig embed.FS

// SimpleSAML is Debian's SimpleSAMLphp as an IdP. It demands signed requests,
// signs its responses and encrypts its assertions.
type SimpleSAML struct {
	MetadataURL string
	// LogoutURL signs out the Browser that visits it, by single logout.
	LogoutURL string

	dir string
}

// StartSimpleSAML starts it. It knows no gateway until [SimpleSAML.Trust].
func StartSimpleSAML(t testing.TB, people ...Person) SimpleSAML {
	t.Helper()
	php := testenv.Program(t, "php")
	if _, err := os.Stat(simpleSAMLRoot); err != nil {
		testenv.Missing(t, "SimpleSAMLphp is not installed: apt install simplesamlphp php-cli php-xml php-mbstring")
	}
	s := SimpleSAML{dir: t.TempDir()}
	files, err := fs.Sub(simpleSAMLConfig, "simplesamlphp")
	must(t, err)
	must(t, os.CopyFS(s.dir, files))
	key, err := saml.GenerateKey(time.Now())
	must(t, err)
	s.write(t, "idp.pem", key)
	s.setPeople(t, people...)

	cmd := exec.CommandContext(t.Context(), php, "-d", "display_errors=0", "-S", "127.0.0.1:0", "-t", simpleSAMLRoot)
	cmd.Env = append(os.Environ(), "SIMPLESAMLPHP_CONFIG_DIR="+s.dir)
	base := startServer(t, cmd, regexp.MustCompile(`\((http://127\.0\.0\.1:\d+)\) started`))
	s.MetadataURL = base + "/saml2/idp/metadata.php"
	s.LogoutURL = base + "/saml2/idp/initSLO.php?RelayState=" + url.QueryEscape(base+"/logout.php")
	return s
}

// Config returns what the gateway needs for a provider of this name.
func (s SimpleSAML) Config(name string) idp.Config {
	return idp.Config{Name: name, TrustUnverifiedEmail: true, SAML: &idp.SAMLConfig{MetadataURL: s.MetadataURL, GroupsAttribute: "groups"}}
}

// Trust imports a gateway's metadata, as served at /auth/NAME/metadata.
func (s SimpleSAML) Trust(t testing.TB, metadata []byte) {
	t.Helper()
	s.write(t, "sp.xml", metadata)
}

// setPeople replaces all accounts. Someone who is left out cannot sign in.
func (s SimpleSAML) setPeople(t testing.TB, people ...Person) {
	t.Helper()
	accounts := map[string]map[string][]string{}
	for _, p := range people {
		attributes := map[string][]string{"uid": {p.Subject}, "displayName": {p.Name}, "mail": {p.Email}}
		if len(p.Groups) > 0 {
			attributes["groups"] = p.Groups
		}
		accounts[p.Subject+":"+password] = attributes
	}
	text, err := json.Marshal(accounts)
	must(t, err)
	s.write(t, "people.json", text)
}

func (s SimpleSAML) write(t testing.TB, name string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.dir, name), data, 0o600))
}
