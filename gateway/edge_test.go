package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestSubPath(t *testing.T) {
	s := onSQLite(t, func(c *gateway.Config) { c.URL += "/sso/" })
	s.IdP.Register(s.Config.URL, "corp")
	s.Mount("/extra/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }))
	// The login goes through /sso, and the API calls come as a proxy that strips it would send them.
	room := s.LogIn("kim").CreateRoom("")
	equal(t, "relay", room.URL, "ws"+s.Address[4:]+"/sso/d/"+room.Name)
	equal(t, "mounted", serve(s, httptest.NewRequest(http.MethodGet, "/sso/extra/a/b", nil)).Body.String(), "/extra/a/b")
	equal(t, "redirect", serve(s, httptest.NewRequest(http.MethodGet, "/sso/extra", nil)).Header().Get("Location"), s.Address+"/sso/extra/")
	equal(t, "a longer name", serve(s, httptest.NewRequest(http.MethodGet, "/ssoextra/x", nil)).Code, http.StatusNotFound)

	forged := httptest.NewRequest(http.MethodGet, s.LoginURL(""), nil)
	forged.Host = "other.example"
	forged.Header.Set("X-Forwarded-Host", "other.example")
	equal(t, "callback", must(url.Parse(serve(s, forged).Header().Get("Location"))).Query().Get("redirect_uri"), s.Address+"/sso/auth/corp/callback")
}

func TestClientAddress(t *testing.T) {
	direct := onSQLite(t)
	behind := direct.Node(func(c *gateway.Config) { c.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")} })
	for _, c := range []struct {
		s                     *server
		peer, forwarded, want string
	}{
		{direct, "10.1.0.1", "192.0.2.7", "10.1.0.1"},
		{behind, "10.1.0.1", "192.0.2.9, 192.0.2.7, 10.1.0.2", "192.0.2.7"},
		{behind, "10.1.0.1", "2001:db8::1", "2001:db8::1"},
		{behind, "10.2.0.1", "192.0.2.7", "10.2.0.1"},
		{behind, "127.0.0.1", "192.0.2.7", "127.0.0.1"},
	} {
		c.s.Mount("/who", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, page.ClientAddress(r)) }))
		r := httptest.NewRequest(http.MethodGet, "/who", nil)
		r.RemoteAddr = c.peer + ":1234"
		r.Header.Set("X-Forwarded-For", c.forwarded)
		equal(t, c.forwarded+" by "+c.peer, serve(c.s, r).Body.String(), c.want)
	}
}

func TestRateLimits(t *testing.T) {
	few := func(burst int) ratelimit.Rate { return ratelimit.Rate{PerSecond: 1, Burst: burst} }
	s := onSQLite(t, func(c *gateway.Config) { c.RateLimits = api.RateLimits{Login: few(6), Device: few(1), Person: few(2)} })
	kim, lee := s.LogIn("kim"), s.LogIn("lee")
	if err := logIn(s, "sam"); err == nil || !strings.Contains(err.Error(), "too many requests") {
		t.Errorf("a third login got %v", err)
	}
	room := kim.CreateRoom("")
	kim.Certify(room)
	refused(t, errOf(kim.TryCertify(room)), wire.CodeRateLimited, "too many")
	lee.Certify(room)
	s.Clock.Advance(time.Second)
	kim.Certify(room)
	s.Clock.Advance(2 * time.Second)
	refused(t, errOf(kim.TryCertify(room)), wire.CodeRateLimited, "too many")
	must(whoami(kim))
	s.Clock.Advance(10 * time.Second)
	kim.Certify(room)

	guess := func(from string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodGet, wire.PathDevicePage+"?user_code=BBBB-BBBB", nil)
		r.RemoteAddr = from
		return serve(s, r)
	}
	equal(t, "a guess", guess("[2001:db8::1]:1").Code, http.StatusNotFound)
	equal(t, "another from its network", guess("[2001:db8::2]:1").Header().Get("Retry-After"), "1")
	equal(t, "one from elsewhere", guess("192.0.2.1:1").Code, http.StatusNotFound)
}

func TestLargeBodiesTakeTurns(t *testing.T) {
	s := onSQLite(t)
	const path, brief = "/auth/corp/callback", 50 * time.Millisecond
	large := "a=" + strings.Repeat("b", 64<<10)
	var finish func()
	for i := range 32 {
		if i == 8 {
			equal(t, "a ninth from one address", s.Post("192.0.2.0", path, strings.NewReader(large), brief), http.StatusServiceUnavailable)
			equal(t, "one from elsewhere", s.Post("192.0.2.9", path, strings.NewReader(large), time.Minute), http.StatusOK)
		}
		finish = s.Stall(fmt.Sprint("192.0.2.", i/8), path)
	}
	equal(t, "a 33rd", s.Post("192.0.2.9", wire.PathToken, strings.NewReader(large), brief), http.StatusServiceUnavailable)
	equal(t, "a 33rd of unknown length", s.Post("192.0.2.9", path, io.MultiReader(strings.NewReader(large)), brief), http.StatusServiceUnavailable)
	equal(t, "a small one of unknown length", s.Post("192.0.2.0", path, io.MultiReader(strings.NewReader("a=b")), brief), http.StatusOK)
	s.LogIn("kim").CreateRoom("")

	time.AfterFunc(brief, finish)
	equal(t, "one that waits", s.Post("192.0.2.9", path, strings.NewReader(large), time.Minute), http.StatusOK)
}

func TestBadConfiguration(t *testing.T) {
	s := onSQLite(t)
	for mention, change := range map[string]func(*gateway.Config){
		"https":         func(c *gateway.Config) { c.URL = "http://corp.example" },
		"plain path":    func(c *gateway.Config) { c.URL = "https://corp.example/a;b" },
		"master key":    func(c *gateway.Config) { c.MasterKey = store.MasterKey{} },
		"raise that":    func(c *gateway.Config) { c.CertificateLife = time.Hour },
		"at least 2s":   func(c *gateway.Config) { c.CertificateLife = -1 },
		"group:NAME":    func(c *gateway.Config) { c.Admins = []policy.Selector{"kim@corp.example"} },
		"two providers": func(c *gateway.Config) { c.Providers = append(c.Providers, c.Providers[0]) },
	} {
		config := s.Config
		change(&config)
		if _, err := gateway.New(t.Context(), config); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
}
