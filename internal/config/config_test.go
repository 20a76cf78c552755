package config

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/internal/testenv"
)

const smallest = `url: http://127.0.0.1:8400        # https unless loopback
listen: 127.0.0.1:8400
data: ./data
admins: ["group:it"]
providers:
  - name: corp                    # redirect URI: <url>/auth/corp/callback
    oidc: {issuer: "https://idp.example", client_id: lanyard, client_secret: "s3cret", groups_claim: groups}
    scim_token: "0123456789abcdef0123456789abcdef"
relay:
  open_rooms: false
`

func write(t testing.TB, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, dir, text string, environ ...string) Config {
	t.Helper()
	c, err := Load(write(t, dir, "lanyard.yaml", text), environ)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheSmallestConfigurationHoweverItIsSaved(t *testing.T) {
	dir := t.TempDir()
	want := load(t, dir, smallest)
	if want.Data != filepath.Join(dir, "data") || want.Relay.URL != want.URL || want.Providers[0].OIDC.ClientSecret != "s3cret" ||
		time.Duration(want.Certificates.Life) != 10*time.Minute || !slices.Equal(want.Admins, []policy.Selector{"group:it"}) {
		t.Fatalf("got %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallest)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(smallest, "\n", "\r\n"),
		"UTF-16":       utf16,
		"indented":     "    " + strings.ReplaceAll(smallest, "\n", "\n    "),
		"markers":      "---\n" + smallest + "---\n",
		"as typed":     strings.NewReplacer(`["group:it"]`, "group:it", "false", "No", "http://127.0.0.1:8400", "HTTP://127.0.0.1:8400/").Replace(smallest),
		"empty keys":   smallest + "tls:\nauditors:\n",
	} {
		if got := load(t, dir, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestSecretsComeFromFilesBesideTheConfiguration(t *testing.T) {
	dir, key := t.TempDir(), strings.Repeat("07", 32)
	write(t, dir, "key", key+"\r\n")
	write(t, dir, "db", "postgres://db.example/lanyard\n")
	write(t, dir, "client", "from a file\n")
	text := strings.Replace(smallest, `client_secret: "s3cret"`, "client_secret_file: client", 1) + "master_key_file: key\ndatabase_file: db\n"
	c := load(t, dir, text)
	if c.MasterKey != key || c.Database != "postgres://db.example/lanyard" || c.Providers[0].OIDC.ClientSecret != "from a file" {
		t.Errorf("got %+v", c)
	}
	c = load(t, dir, text, "LANYARD_PROVIDERS_CORP_OIDC_CLIENT_SECRET=0123 # not YAML")
	if got := c.Providers[0].OIDC.ClientSecret; got != "0123 # not YAML" {
		t.Errorf("the variable did not replace the file: %q", got)
	}
}

func TestTheEnvironmentAloneIsEnough(t *testing.T) {
	c, err := Load("", []string{
		"LANYARD_URL=https://lanyard.example/sso/", "LANYARD_LISTEN=:8400", "LANYARD_TRUSTED_PROXIES=10.0.0.0/8, ::1,",
		`LANYARD_ADMINS=["group:cn=it,dc=corp"]`, "LANYARD_RELAY_OPEN_ROOMS=TRUE", "LANYARD_LOG_LEVEL=debug", "LANYARD_RATE_LIMITS_LOGIN=90",
		"LANYARD_PROVIDERS_EU_STAFF_SAML_METADATA_URL=https://idp.example/metadata", "LANYARD_PROVIDERS_EU_STAFF_DISPLAY_NAME=Europe",
		"LANYARD_PROVIDERS_EU_STAFF_WORKLOADS=[{name: ci, issuer: 'https://ci.example', audience: x, claims: {sub: y}}]",
		// None of these is a setting.
		"LANYARD_HOME=/home", "LANYARD_GATEWAY=x", "LANYARD_CONFIG=x", "LANYARD_PASSWORD_FILE=x", "LANYARD_DATABASE=",
		"LANYARD_PORT=tcp://10.0.0.1:80", "LANYARD_SERVICE_HOST=10.0.0.1", "LANYARD_RELAY_PORT=tcp://10.0.0.2:80",
		"LANYARD_RELAY_PORT_80_TCP_ADDR=10.0.0.2", "LANYARD_RELAY_SERVICE_PORT_HTTP=80", "LANYARD_NAME=Pat",
	})
	if err != nil {
		t.Fatal(err)
	}
	proxies := []Network{Network(netip.MustParsePrefix("10.0.0.0/8")), Network(netip.MustParsePrefix("::1/128"))}
	if p := c.Providers[0]; c.URL != "https://lanyard.example/sso" || !slices.Equal(c.TrustedProxies, proxies) || c.Admins[0] != "group:cn=it,dc=corp" ||
		!c.Relay.OpenRooms || c.Log.Level != slog.LevelDebug || c.RateLimits.Login != 90 ||
		p.Name != "eu_staff" || p.DisplayName != "Europe" || p.SAML.MetadataURL == "" || p.Workloads[0].Claims["sub"] != "y" {
		t.Errorf("got %+v", c)
	}
}

func TestEveryKeyHasItsOwnVariable(t *testing.T) {
	for prefix, keys := range map[string][]string{envPrefix: paths(reflect.TypeFor[Config]()), providerEnvPrefix + "CORP_": paths(reflect.TypeFor[idp.Config]())[1:]} {
		for _, key := range keys {
			if _, found, err := new(Config).locate(prefix + envName(key)); found != key {
				t.Errorf("%s%s sets %q (%v)", prefix, envName(key), found, err)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	replaced := func(old, new string) string { return strings.Replace(smallest, old, new, 1) }
	for _, c := range []struct{ text, variable, want string }{
		{text: replaced("listen:", "lisen:"), want: `line 2: unknown key "lisen": did you mean "listen"?`},
		{text: replaced("url:", "URL:"), want: `did you mean "url"?`},
		{text: replaced("client_id", "clientID"), want: `line 7: unknown key "providers.oidc.clientID": did you mean "client_id"?`},
		{text: replaced("  open_rooms", "open_rooms"), want: `did you mean "open_rooms", indented under "relay"?`},
		{text: smallest + "log.level: debug\n", want: `did you mean "level", indented under "log"?`},
		{text: smallest + "colour: blue\n", want: "the keys here are url, listen"},
		{text: smallest + "listen: :80\n", want: "already defined at line 2"},
		{text: smallest + "---\nlisten: :80\n", want: "more than one YAML document"},
		{text: replaced("  open_rooms", "\topen_rooms"), want: "line 10 starts with a tab"},
		{text: replaced("listen: ", "listen:\u00a0"), want: "line 2 has a no-break space"},
		{text: "```yaml\n" + smallest + "```\n", want: "line 1 is a Markdown fence"},
		{text: replaced("open_rooms: false", "open_rooms:true"), want: "a space after the colon"},
		{text: replaced("false", "maybe"), want: "neither true nor false"},
		{text: replaced(`"group:it"`, "group: it"), want: "put it in quotes"},
		{text: replaced(`"s3cret"`, "“s3cret”"), want: "typographic quote"},
		{text: replaced(`"s3cret"`, "[s3cret]"), want: "takes one value"},
		{text: replaced(`"s3cret"`, "*s3cret"), want: "line 7: a value that starts with `*`"},
		{text: "master_key: &s3cret", want: "line 1: master_key starts with `&` or `!`"},
		{text: "master_key: !s3cret", want: "line 1: master_key starts with `&` or `!`"},
		{text: "admins:\n  - &s3cret", want: "line 2: admins starts with `&` or `!`"},
		{text: replaced("http://127.0.0.1", "http://lanyard.example"), want: "must use https"},
		{text: replaced("listen: 127.0.0.1:8400", "listen: 8400"), want: "an address and a port"},
		{text: replaced("group:it", "group:\xc9quipe"), want: "line 4 is not UTF-8"},
		{text: "u\x00r\x00l\x00", want: "line 1 is not UTF-8"},
		{text: "listen: :8400", want: "url is missing"},
		{text: "url: https://lanyard.example\nlisten: :8400", want: "trusted_proxies"},
		{text: "url: https://lanyard.example\ntls: {cert_file: a}", want: "both tls.cert_file and tls.key_file"},
		{text: "trusted_proxies: [proxy.example]", want: "not an IP address"},
		{text: "trusted_proxies: [0.0.0.0/0]", want: "only your proxies"},
		{text: smallest, variable: "LANYARD_DATABASE_URL=s3cret", want: "did you mean LANYARD_DATABASE?"},
		{text: smallest, variable: "LANYARD_OPEN_ROOMS=true", want: "did you mean LANYARD_RELAY_OPEN_ROOMS?"},
		{text: smallest, variable: "LANYARD_PORT=8400", want: "LANYARD_PORT: unknown variable"},
		{text: "database: postgres://u:s3cret@db.example/x", want: "master_key_file"},
		{text: "database: mysql://u:s3cret@db.example/x", want: "postgres://"},
		{text: "master_key: s3cret", want: "openssl rand"},
		{text: "master_key: s3cret\nmaster_key_file: x", want: "not both"},
		{text: "certificates: {life: 600}", want: "not a duration"},
		{text: "certificates: {life: 1h}", want: "certificates.recheck"},
		{text: "rate_limits: {login: 1.5}", want: "whole number"},
		{text: "rate_limits: {login: -1}", want: "whole number"},
		{text: "log: {level: loud}", want: "log.level"},
		{text: strings.Repeat("#", 4<<20+1), want: "larger than"},
		{text: smallest, variable: "LANYARD_DATABSE=s3cret", want: "did you mean LANYARD_DATABASE?"},
		{text: smallest, variable: "LANYARD_PROVIDERS_CORP_SCIM_TOKN=s3cret", want: "did you mean LANYARD_PROVIDERS_CORP_SCIM_TOKEN?"},
		{text: smallest, variable: "LANYARD_PROVIDERS_CROP_OIDC_CLIENT_SECRET=s3cret", want: `provider "crop"`},
	} {
		_, err := Load(write(t, t.TempDir(), "lanyard.yaml", c.text), []string{c.variable})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q and no secret", err, c.want)
		}
	}
}

func readDoc(t *testing.T, name string) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheReferenceListsEveryKeyAndNoOther(t *testing.T) {
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`[a-z][^|]*) \\|").FindAllStringSubmatch(readDoc(t, "configuration.md"), -1) {
		documented = append(documented, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
	}
	keys := paths(reflect.TypeFor[Config]())
	for _, key := range slices.Concat(keys, documented) {
		if slices.Contains(keys, key) != slices.Contains(documented, key) {
			t.Errorf("%s is in only one of Config and docs/configuration.md", key)
		}
	}

	page := readDoc(t, "providers/README.md")
	for _, key := range slices.Concat(paths(reflect.TypeFor[idp.Config]()), paths(reflect.TypeFor[idp.Workload]())) {
		if name := key[strings.LastIndex(key, ".")+1:]; !regexp.MustCompile("[`. {]" + name + "[`:]").MatchString(page) {
			t.Errorf("docs/providers/README.md lacks %s", key)
		}
	}
}

func TestTheReferencesExamplesLoad(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "client-secret", "s3cret")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDoc(t, "configuration.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	for _, example := range examples {
		load(t, dir, example[1])
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(smallest)
	f.Add("a: &a {<<: *a}\nproviders: [*a]")
	f.Add("providers: &p [{workloads: *p}]")
	f.Fuzz(func(t *testing.T, text string) {
		var c Config
		if decodeText(text, reflect.ValueOf(&c), "") == nil && c.complete("/") == nil && !strings.HasPrefix(c.URL, "http") {
			t.Errorf("accepted the url %q", c.URL)
		}
	})
}
