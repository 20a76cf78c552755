package gateway_test

import (
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/login"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/wire"
)

var laptop = wire.Device{ID: "one", Name: "<b>laptop</b>"}

func serve(s *server, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.Handler().ServeHTTP(w, r)
	return w
}

func TestLoginRedirectsOnlyToLoopback(t *testing.T) {
	s := onSQLite(t)
	for uri, want := range map[string]int{
		"http://127.0.0.1:5000/callback": 303, "http://[::1]:5000/callback": 303, "http://localhost:5000/callback": 303,
		"http://127.0.0.1:5000/go": 400, "http://127.0.0.1:5000/callback?next=x": 400, "http://127.0.0.1:5000/callback/../go": 400,
		"https://corp.example/callback": 400, "http://127.0.0.1.corp.example/callback": 400, "http://127.0.0.1@corp.example/callback": 400,
		`http://corp.example\@127.0.0.1/callback`: 400, "//127.0.0.1/callback": 400, "javascript://127.0.0.1/callback": 400, "http://127.0.0.1/callback#x": 400, "": 400,
	} {
		address := must(url.Parse(s.LoginURL("")))
		query := address.Query()
		query.Set("redirect_uri", uri)
		address.RawQuery = query.Encode()
		equal(t, uri, serve(s, httptest.NewRequest(http.MethodGet, address.String(), nil)).Code, want)
	}
	for _, missing := range []string{"state", "code_challenge"} {
		equal(t, missing, serve(s, httptest.NewRequest(http.MethodGet, strings.Replace(s.LoginURL(""), missing, "x", 1), nil)).Code, 400)
	}
}

func TestLoginIsBoundToItsBrowser(t *testing.T) {
	s := onSQLite(t)
	browser := s.Browser("kim")
	browser.StopAt = s.Address + "/auth/corp/callback"
	callback := must(browser.Visit(t.Context(), s.LoginURL(""))).URL
	failedLogin(t, s, errors.New(must(s.Browser("lee").Visit(t.Context(), callback.String())).Body), "callback", "cookie")

	again := httptest.NewRequest(http.MethodGet, callback.String(), nil)
	again.AddCookie(browser.Client.Jar.Cookies(callback)[0])
	if to := serve(s.Node(), again).Header().Get("Location"); !strings.Contains(to, "code=") {
		t.Errorf("another node sent the right browser to %q", to)
	}
	to := must(url.Parse(serve(s, again).Header().Get("Location")))
	failedLogin(t, s, errors.New(to.Query().Get("error_description")), "callback", "already used")
}

func TestCodeWorksOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		newCode := func() string { return must(s.Browser("kim").Visit(t.Context(), s.LoginURL(""))).Form.Get("code") }
		redeem := func(code, verifier string) error {
			return s.As("").Call(http.MethodPost, wire.PathToken, wire.TokenRequest{Code: code, Verifier: verifier, Device: laptop}, nil)
		}
		used, guessed, overtaken := newCode(), newCode(), newCode()
		ok(t, redeem(used, gatewaytest.Verifier))
		refused(t, redeem(used, gatewaytest.Verifier), wire.CodeLoginRequired, "used")
		refused(t, redeem(guessed, "wrong"), wire.CodeLoginRequired, "wrong")
		refused(t, redeem(guessed, gatewaytest.Verifier), wire.CodeLoginRequired, "used")
		ok(t, s.IdP.Logout(t.Context(), "kim"))
		refused(t, redeem(overtaken, gatewaytest.Verifier), wire.CodeLoginRequired, "ended")
		late := newCode()
		s.Clock.Advance(3 * time.Minute)
		refused(t, redeem(late, gatewaytest.Verifier), wire.CodeLoginRequired, "expired")
	})
}

func TestFailedLoginHasAReference(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		failedLogin(t, s, logIn(s, "sam"), "admission", `"sales"`)
		refused(t, errOf(s.Directory.Resolve(s.View(), "sam@corp.example", "")), wire.CodeNotFound, "nobody")
		s.IdP.Disable("lee")
		failedLogin(t, s, logIn(s, "lee"), "callback", "access_denied")

		// What a refused login reveals applies to the person's other logins.
		kim := s.LogIn("kim")
		certificate := kim.Certify(kim.CreateRoom(""))
		s.IdP.SetGroups("kim")
		equal(t, "code", oauthCode(logIn(s, "kim")), wire.OAuthDenied)
		equal(t, "revoked", s.Revoked(certificate), true)
	}, func(c *gateway.Config) { c.Providers[0].AllowedGroups = []string{"eng"} })
}

func TestProvidersFromTheDatabase(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		other, config := s.Node(), testidp.StartDemo(t, s.Clock.Now, gatewaytest.People...).Register(s.Address, "partner")
		refused(t, s.Directory.SaveProvider(t.Context(), operator, s.Config.Providers[0], true), wire.CodeConflict, "configuration file")
		refused(t, s.Directory.SaveProvider(t.Context(), operator, idp.Config{Name: "x"}, true), wire.CodeBadRequest, "oidc")
		ok(t, other.Directory.SaveProvider(t.Context(), operator, config, false))
		equal(t, "while off", oauthCode(errOf(s.TryLogIn(s.Browser("ada"), "partner"))), wire.OAuthInvalid)

		s.Login.Handle("test", func(w http.ResponseWriter, _ *http.Request, result login.Result) {
			_, _ = w.Write([]byte(result.Data + result.Login.Identity.Name))
		})
		s.Mount("/try", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			s.Login.Begin(w, r, login.Start{Purpose: "test", Provider: "partner", Data: "hello ", Test: true})
		}))
		equal(t, "a test login", must(s.Browser("ada").Visit(t.Context(), s.Address+"/try")).Body, "hello Ada Admin")

		ok(t, other.Directory.SaveProvider(t.Context(), operator, config, true))
		choice := must(s.Browser("ada").Visit(t.Context(), s.LoginURL(""))).Body
		links := regexp.MustCompile(`class="button" href="([^"]+)"`).FindAllStringSubmatch(choice, -1)
		if len(links) != 2 || html.UnescapeString(links[1][1]) != s.LoginURL("partner") {
			t.Fatalf("links = %q", links)
		}
		ada, partner := must(s.TryLogIn(s.Browser("ada"), "corp")), must(s.TryLogIn(s.Browser("ada"), "partner"))
		if !ada.Me.Admin || partner.Me.Admin || ada.ID == partner.ID {
			t.Errorf("the partner's ada is %+v", partner.Me)
		}
		room := ada.CreateRoom("")
		ada.Grant(room, wire.Subject{Kind: wire.Everyone, Provider: "partner"}, certs.Reader)
		refused(t, ada.Call(http.MethodPut, wire.PathGrants(room.Name), wire.Grant{Subject: group("it"), Role: certs.Writer}, nil), wire.CodeBadRequest, "corp, partner")
		ada.Grant(room, wire.Subject{Kind: wire.Group, Name: "it", Provider: "corp"}, certs.Writer)
		certificate := partner.Certify(room)
		equal(t, "the partner's it", certificate.Access.String(), "reader")
		refused(t, errOf(s.Directory.Resolve(s.View(), "ada@corp.example", "")), wire.CodeConflict, partner.ID)

		ok(t, other.Directory.DeleteProvider(t.Context(), operator, "partner"))
		equal(t, "revoked", other.Revoked(certificate), true)
		refused(t, errOf(whoami(partner)), wire.CodeLoginRequired, "switched off")
	})
}

func TestBrowserTokenIsNoBearerToken(t *testing.T) {
	s := onSQLite(t)
	s.Login.Handle("console", func(w http.ResponseWriter, r *http.Request, result login.Result) {
		result.Kind = store.LoginBrowser
		_, _ = w.Write([]byte(must(s.Directory.SignIn(r.Context(), result.SignIn, laptop))))
	})
	s.Mount("/admin/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.Login.Begin(w, r, login.Start{Purpose: "console"}) }))
	token := must(s.Browser("ada").Visit(t.Context(), s.Address+"/admin")).Body
	equal(t, "name", must(s.Directory.Authenticate(t.Context(), token, store.LoginBrowser)).Member.Name, "Ada Admin")
	refused(t, errOf(whoami(s.As(token))), wire.CodeLoginRequired, "no such login")
}

func TestDeviceFlow(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		client := oauth2.Config{Endpoint: oauth2.Endpoint{
			DeviceAuthURL: s.Address + wire.PathDeviceCode, TokenURL: s.Address + wire.PathDeviceToken, AuthStyle: oauth2.AuthStyleInParams,
		}}
		start := func() *oauth2.DeviceAuthResponse {
			return must(client.DeviceAuth(t.Context(), oauth2.SetAuthURLParam("device_id", laptop.ID), oauth2.SetAuthURLParam("device_name", laptop.Name)))
		}
		poll := func(code *oauth2.DeviceAuthResponse) string {
			token, err := client.Exchange(t.Context(), "", oauth2.SetAuthURLParam("grant_type", wire.DeviceGrantType), oauth2.SetAuthURLParam("device_code", code.DeviceCode))
			if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
				return refusal.ErrorCode
			}
			return must(whoami(s.As(must(token, err).AccessToken))).Name
		}
		answer := func(subject string, code *oauth2.DeviceAuthResponse, name, value string) string {
			return must(s.Browser(subject).Follow(t.Context(), idp.Redirect{URL: code.VerificationURI, Form: url.Values{"user_code": {code.UserCode}, name: {value}}})).Body
		}

		code := start()
		typed := url.QueryEscape(" " + strings.ToLower(strings.Replace(code.UserCode, "-", " ", 1)))
		question := serve(s, httptest.NewRequest(http.MethodGet, code.VerificationURI+"?user_code="+typed, nil))
		if body := question.Body.String(); !strings.Contains(body, code.UserCode) || !strings.Contains(body, "&lt;b&gt;laptop") {
			t.Errorf("the question is %s", body)
		}
		crossSite := httptest.NewRequest(http.MethodPost, code.VerificationURI, strings.NewReader("provider=corp&user_code="+code.UserCode))
		crossSite.Header = http.Header{"Sec-Fetch-Site": {"cross-site"}, "Content-Type": {"application/x-www-form-urlencoded"}}
		equal(t, "from another site", serve(s, crossSite).Code, http.StatusForbidden)
		for _, want := range []string{wire.OAuthPending, wire.OAuthPending, wire.OAuthPending, wire.OAuthSlowDown} {
			equal(t, "poll", poll(code), want)
		}
		s.Clock.Advance(5 * time.Second)
		answer("kim", code, "provider", "corp")
		if body := answer("lee", code, "provider", "corp"); !strings.Contains(body, "used") {
			t.Errorf("a second approval got %s", body)
		}
		equal(t, "approved", poll(code), "Kim Owner")
		equal(t, "collected", poll(code), wire.OAuthExpired)

		declined, failed, forgotten := start(), start(), start()
		answer("kim", declined, "deny", "yes")
		equal(t, "declined", poll(declined), wire.OAuthDenied)
		s.IdP.Disable("sam")
		failedLogin(t, s, errors.New(answer("sam", failed, "provider", "corp")), "callback", "access_denied")
		equal(t, "failed", poll(failed), wire.OAuthDenied)
		s.Clock.Advance(login.DeviceCodeLife)
		equal(t, "forgotten", poll(forgotten), wire.OAuthExpired)
	})
}

func TestWorkloadLogin(t *testing.T) {
	first := onSQLite(t)
	s := first.Node(func(c *gateway.Config) {
		config := c.Providers[0]
		config.Workloads = []idp.Workload{{Name: "docs", Issuer: first.IdP.Issuer(), Audience: "gateway", Claims: map[string]string{"sub": "repo:corp/*"}, Groups: []string{"bots"}}}
		c.Providers = []idp.Config{config}
	})
	logIn := func(subject string) (*gatewaytest.User, error) {
		bot, token := s.As(""), must(s.IdP.SignToken(map[string]any{"aud": "gateway", "sub": subject}))
		return bot, bot.Call(http.MethodPost, wire.PathWorkloadToken, wire.WorkloadRequest{IDToken: token + "\r\n", Device: laptop}, &bot.TokenResponse)
	}
	failedLogin(t, s, errOf(logIn("repo:other/docs")), "workload token", "repo:other/docs")
	bot, kim := must(logIn("repo:corp/docs")), first.LogIn("kim")
	room := kim.CreateRoom("")
	kim.Grant(room, everyone, certs.None)
	kim.Grant(room, group("bots"), certs.Commenter)
	equal(t, "access", bot.Certify(room).Access.String(), "commenter")
	equal(t, "end", bot.Me.LoginExpires, s.Clock.Now().Add(time.Hour))
	refused(t, errOf(whoami(first.As(bot.Token))), wire.CodeLoginRequired, "no longer allowed")
	equal(t, "logins", len(s.Recorded(events.LoginStarted)), 2)
}

func TestLoginThatAnotherSiteStartsAsksFirst(t *testing.T) {
	s := onSQLite(t)
	for site, want := range map[string]int{"cross-site": http.StatusOK, "same-site": http.StatusOK, "same-origin": http.StatusSeeOther, "none": http.StatusSeeOther} {
		request := must(http.NewRequest(http.MethodGet, s.LoginURL(""), nil))
		request.Header.Set("Sec-Fetch-Site", site)
		response, err := s.Browser("kim").Client.Do(request)
		ok(t, err)
		ok(t, response.Body.Close())
		equal(t, "status from "+site, response.StatusCode, want)
		equal(t, "a login has begun", len(response.Cookies()) > 0, want == http.StatusSeeOther)
	}
}

func TestGroupNamedLikeADateKeepsItsName(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.IdP.SetGroups("kim", "2027-03-31")
		equal(t, "groups", strings.Join(s.LogIn("kim").Me.Groups, " "), "2027-03-31")
	})
}
