package gateway_test

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestSAML(t *testing.T) {
	peer := testidp.StartSimpleSAML(t, gatewaytest.People...)
	s := onSQLite(t, func(c *gateway.Config) { c.Providers = append(c.Providers, peer.Config("saml")) })
	other, urls := s.Node(), s.Providers.URLs("saml")
	metadata := func(node *server) string {
		return serve(node, httptest.NewRequest(http.MethodGet, urls.Metadata, nil)).Body.String()
	}
	peer.Trust(t, []byte(metadata(other)))

	browser := s.Browser("kim")
	kim := must(s.TryLogIn(browser, "saml"))
	if kim.Me.Email != "kim@corp.example" || kim.Me.LoginExpires.After(s.Clock.Now().Add(8*time.Hour)) {
		t.Errorf("me = %+v", kim.Me)
	}
	certificate := kim.Certify(kim.CreateRoom(""))

	t.Run("a response works once, on any node", func(t *testing.T) {
		browser := s.Browser("lee")
		browser.StopAt = urls.Callback
		response := must(browser.Visit(t.Context(), s.LoginURL("saml")))
		post := func(node *server) string {
			r := httptest.NewRequest(http.MethodPost, urls.Callback, strings.NewReader(response.Form.Encode()))
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			r.AddCookie(browser.Client.Jar.Cookies(response.URL)[0])
			return serve(node, r).Header().Get("Location")
		}
		if to := post(s); !strings.Contains(to, "code=") {
			t.Fatalf("the first use went to %q", to)
		}
		failedLogin(t, s, errors.New(strings.ReplaceAll(post(other), "+", " ")), "callback", "already used")

		// Sent unasked, as by a tile in a portal, it starts a fresh login and nothing else.
		response.Form.Set("RelayState", "/welcome")
		s.Login.SetHome(s.Address + "/admin/")
		equal(t, "unasked", post(s), s.Address+"/admin/?provider=saml")
	})

	t.Run("only the SAML cookie crosses sites", func(t *testing.T) {
		public := s.Node(func(c *gateway.Config) { c.URL = "https://corp.example/sso" })
		for provider, want := range map[string]http.SameSite{"saml": http.SameSiteNoneMode, "corp": http.SameSiteLaxMode} {
			cookie := must(http.ParseSetCookie(serve(public, httptest.NewRequest(http.MethodGet, public.LoginURL(provider), nil)).Header().Get("Set-Cookie")))
			if cookie.SameSite != want || !cookie.Secure || !cookie.HttpOnly || cookie.Path != "/" || !strings.HasPrefix(cookie.Name, "__Host-") {
				t.Errorf("%s: %+v", provider, cookie)
			}
		}
		if acs := idp.URLsFor(public.Config.URL, "saml").Callback; !strings.Contains(metadata(public), acs) {
			t.Errorf("the metadata lacks %s", acs)
		}
	})

	must(browser.Visit(t.Context(), peer.LogoutURL))
	equal(t, "revoked by single logout", s.Revoked(certificate), true)
	refused(t, errOf(whoami(kim)), wire.CodeLoginRequired, "logged out at the identity provider")
}

// withSAML starts a node whose file also has these SAML providers.
func withSAML(s *server, names ...string) *server {
	return s.Node(func(c *gateway.Config) {
		c.Providers = slices.Clone(c.Providers)
		for _, name := range names {
			c.Providers = append(c.Providers, idp.Config{Name: name, SAML: &idp.SAMLConfig{MetadataURL: s.Address + "/" + name}})
		}
	})
}

func samlMetadata(s *server, name string) string {
	return serve(s, httptest.NewRequest(http.MethodGet, s.Providers.URLs(name).Metadata, nil)).Body.String()
}

func samlCertificate(s *server, name string) string {
	return regexp.MustCompile(`X509Certificate[^>]*>([^<]+)<`).FindStringSubmatch(samlMetadata(s, name))[1]
}

// storeSharedSAMLKey makes the database one that holds one key for all, and returns its certificate.
func storeSharedSAMLKey(t *testing.T, s *server) string {
	shared := must(saml.GenerateKey(s.Clock.Now()))
	ok(t, s.Store.Write(t.Context(), func(tx *store.Tx) error {
		return errOf(tx.EnsureSecret("SAML key v1", func() ([]byte, error) { return shared, nil }))
	}))
	return base64.StdEncoding.EncodeToString(must(saml.ParseKey(shared)).Certificate.Raw)
}

func TestEachSAMLProviderHasItsOwnKey(t *testing.T) {
	s := onSQLite(t)
	want := storeSharedSAMLKey(t, s)
	withSAML(s) // as a restore does, if its configuration has no providers
	equal(t, "the first provider has the shared key", samlCertificate(withSAML(s, "first"), "first") == want, true)

	later := withSAML(s, "first", "second", "third")
	equal(t, "the first provider keeps it", samlCertificate(later, "first") == want, true)
	if second, third := samlCertificate(later, "second"), samlCertificate(later, "third"); second == want || third == want || second == third {
		t.Error("two providers share a key")
	}
}

func TestProvidersThatShareASAMLKeyTakeNoCBC(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		want := storeSharedSAMLKey(t, s)
		withSAML(s, "first", "second")
		later := withSAML(s, "first", "second", "third")
		for name, shares := range map[string]bool{"first": true, "second": true, "third": false} {
			equal(t, name+" has the shared key", samlCertificate(later, name) == want, shares)
			equal(t, name+" offers CBC", strings.Contains(samlMetadata(later, name), "-cbc"), !shares)
		}
	})
}
