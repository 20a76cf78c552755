package adminui_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

const newProvider = "/admin/add-provider/settings?preset=generic&protocol=oidc&name=corp"

// setUp goes from the setup link to Ada as the admin, by herself or by a group.
func (s *site) setUp(group string) *tab {
	s.t.Helper()
	b := s.enter("ada", must(s.Access.SetupLink(s.t.Context())))
	b.post(newProvider, "issuer", " "+s.IdP.Issuer()+"\n", "client_id", testidp.ClientID, "client_secret", testidp.ClientSecret, "groups_claim", "groups").
		is(http.StatusOK, "Nobody can log in through it yet")
	b.post("/admin/providers/corp/hand-over").is(http.StatusConflict, "test login")
	b.post("/admin/providers/corp/test").is(http.StatusOK, "The login works", `"email": "ada@corp.example"`, "Refresh token Received")
	b.post("/admin/providers/corp/hand-over", "group", "eng").is(http.StatusBadRequest)
	b.post("/admin/providers/corp/hand-over", "group", group).is(http.StatusOK, "Lanyard is ready", "Ada Admin")
	return b
}

func TestSetupEndsWithTheFirstAdmin(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source, unconfigured)
		s.tab("ada").get("/admin/").is(http.StatusForbidden, "not set up yet")
		unopened, other := must(s.Access.SetupLink(t.Context())), s.enter("kim", must(s.Access.SetupLink(t.Context())))
		s.setUp("")

		s.tab("kim").get(strings.TrimPrefix(unopened, s.Config.URL)).is(http.StatusForbidden, "has expired")
		other.get("/admin/").is(http.StatusForbidden, "Kim Owner", "for admins and auditors")
		if link := must(s.Access.SetupLink(t.Context())); link != "" {
			t.Error("a gateway that is set up offers a setup link")
		}
	})
}

func TestRecoveryLink(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	s.IdP.SetDown(true)
	link, late := must(s.Access.RecoveryLink(t.Context(), operator, time.Minute)), must(s.Access.RecoveryLink(t.Context(), operator, time.Minute))
	b := s.enter("", link)
	b.get("/admin/").is(http.StatusOK, "Recovery link")
	b.post("/admin/keys/rotate").is(http.StatusOK, "A new issuing key")
	b.post("/admin/tokens", "name", "ci", "days", "7").is(http.StatusForbidden, "outlast")
	b.get("/admin/events").is(http.StatusOK, "Link created", "Link opened", "recovery link")

	code := func(link string) string { return must(url.Parse(link)).Query().Get("code") }
	b.get("/admin/events/export?format=jsonl").lacks(code(link))
	s.tab("").post("/admin/enter", "code", code(link)).is(http.StatusForbidden, "has been used")
	s.Clock.Advance(time.Minute)
	s.tab("").post("/admin/enter", "code", code(late)).is(http.StatusForbidden)
	s.Clock.Advance(access.VisitLife)
	b.post("/admin/keys/rotate").is(http.StatusUnauthorized)
}

func TestRightsFollowTheDirectory(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	admin := s.signIn("ada")
	token := s.As(admin.post("/admin/tokens", "name", "ci", "rights", "admin", "days", "7").find(`lanyard_api_v1_[\w-]+`))
	must(0, token.Call(http.MethodPost, "/api/v1/admin/keys", nil, nil))

	s.IdP.SetGroups("ada", "sales")
	s.LogIn("ada")
	admin.get("/admin/").is(http.StatusOK, "Auditor").lacks("Offboard<")
	admin.post("/admin/keys/rotate").is(http.StatusForbidden)
	refused(t, token.Call(http.MethodPost, "/api/v1/admin/keys", nil, nil), "only an admin")

	s.IdP.SetGroups("ada")
	s.Clock.Advance(6 * time.Minute) // the login's own refresh brings the news
	admin.get("/admin/").is(http.StatusForbidden)
	refused(t, token.Call(http.MethodGet, "/api/v1/admin/keys", nil, nil), "only an admin or an auditor")
}

func TestSessionsEnd(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	admin := s.signIn("ada")
	address := must(url.Parse(s.Config.URL))
	cookies := admin.browser.Client.Jar.Cookies(address)
	admin.post("/me/sign-out").is(http.StatusOK, "logged out")
	admin.browser.Client.Jar.SetCookies(address, cookies)
	admin.post("/admin/keys/rotate").is(http.StatusUnauthorized)

	if back := admin.get("/admin/people?q=ada").is(http.StatusOK); back.URL.RequestURI() != "/admin/people?q=ada" {
		t.Errorf("the login came back to %s", back.URL)
	}
	s.Clock.Advance(11 * time.Hour)
	admin.get("/admin/keys").is(http.StatusOK)
	s.Clock.Advance(time.Hour)
	admin.post("/admin/keys/rotate").is(http.StatusUnauthorized)
}

func TestTheLastAdminStays(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source, unconfigured)
		admin := s.setUp("it")
		const remove, last = "/admin/lists/admins/remove?entry=corp:group:it", "last admin cannot be removed"
		admin.get(remove).is(http.StatusOK, "1 person loses", "Ada Admin")
		admin.post(remove).is(http.StatusConflict, last)
		admin.post("/admin/lists/admins/add?idp=corp&kind=group&name=misspelt").is(http.StatusOK, "Nobody who is active")
		admin.post(remove).is(http.StatusConflict, last)
		admin.post("/admin/providers/corp/disable").is(http.StatusConflict, last)
		admin.post("/admin/providers/corp/delete").is(http.StatusConflict, last)
		admin.post("/admin/people/"+s.LogIn("ada").ID+"/offboard").is(http.StatusConflict, "yourself")

		s.LogIn("kim")
		const add = "/admin/lists/admins/add?idp=corp&kind=user&name=+KIM@corp.example"
		admin.get(add).is(http.StatusOK, "1 person gains", "Kim Owner")
		admin.post(add).is(http.StatusOK)
		admin.post(remove).is(http.StatusForbidden)
		s.signIn("kim").get("/admin/admins").is(http.StatusOK)
	})
}

func TestProviderSettings(t *testing.T) {
	s := open(t, testdb.SQLite(t), unconfigured)
	admin := s.setUp("it")
	edit := func(issuer string, more ...string) answer {
		return admin.post("/admin/providers/corp/edit", append([]string{"issuer", issuer, "client_id", testidp.ClientID, "groups_claim", "groups"}, more...)...)
	}
	admin.get(newProvider).is(http.StatusConflict, "choose another name")
	admin.get(newProvider+"%2F").is(http.StatusBadRequest, "lower-case letters")
	edit(s.IdP.Issuer()+"/other").is(http.StatusBadRequest, "secret again")
	admin.post("/admin/add-provider/settings?name=other&protocol=saml").is(http.StatusBadRequest, "one of “Metadata URL” and “Metadata XML”")
	edit(s.IdP.Issuer(), "allowed_domains", "*.example").is(http.StatusBadRequest, "“Allowed domains”: ")
	again := edit(s.IdP.Issuer(), "client_secret", "typed-secret", "max_login_age", "soon").is(http.StatusBadRequest, "not a duration")
	again.find(`value="soon"`)
	again.lacks("typed-secret")

	expires := s.Clock.Now().AddDate(0, 0, 10).Format(time.DateOnly)
	edit(s.IdP.Issuer(), "allowed_groups", "it").is(http.StatusConflict, "nothing was saved").find(`name="confirm"`)
	edit(s.IdP.Issuer(), "confirm", "on", "client_secret_expires", expires, "allowed_groups", "\ufeffit\r\n\r\n eng ").is(http.StatusOK, "it eng")
	admin.get("/admin/providers/corp/test").is(http.StatusOK, "No recent test")
	admin.post("/admin/providers/corp/test").is(http.StatusOK, "The login works")
	must(s.Report.Providers(t.Context(), time.Minute)) // a page does not wait long for the health check
	admin.get("/admin/").is(http.StatusOK, "corp: client secret Expires in", "15 minutes", "Healthy")

	s.IdP.SignInAs("sam")
	admin.post("/admin/providers/corp/test").is(http.StatusOK, "would be refused", "a member of it, eng", `"email": "sam@corp.example"`)
	code := s.tab("sam").get("/me/").is(http.StatusForbidden).find(`[A-Z2-7]{4}-[A-Z2-7]{4}`)
	admin.get("/admin/failures?code="+strings.ToLower(code)).is(http.StatusOK, "a member of it, eng", "sales")

	scim := func(token string) int {
		page, _ := s.tab("").send(http.MethodGet, "/scim/corp/v2/Users", "", "Authorization", "Bearer "+token)
		return page.Status
	}
	const token = `lanyard_scim_v1_[\w-]+`
	first, second := admin.post("/admin/providers/corp/scim-token").find(token), admin.post("/admin/providers/corp/scim-token").find(token)
	edit(s.IdP.Issuer()).is(http.StatusOK)
	if scim(first) != http.StatusOK || scim(second) != http.StatusOK {
		t.Error("both tokens must work during a rotation")
	}
	admin.post("/admin/providers/corp/retire-scim-token").is(http.StatusOK, "GET /Users", "Last contact just now").lacks(first, second)
	if scim(first) != http.StatusUnauthorized || scim(second) != http.StatusOK {
		t.Error("only the newer token must work now")
	}
}

func TestAProviderFromTheFileIsReadOnly(t *testing.T) {
	admin := open(t, testdb.SQLite(t)).signIn("ada")
	const path = "/admin/providers/" + gatewaytest.Provider
	admin.get(path).is(http.StatusOK, "read-only").lacks("/edit", "/delete")
	for _, change := range []string{"/edit", "/disable", "/delete", "/scim-token"} {
		admin.post(path+change).is(http.StatusConflict, "configuration file")
	}
}

func TestSAMLSetup(t *testing.T) {
	s := open(t, testdb.SQLite(t), unconfigured)
	saml := testidp.StartSimpleSAML(t, gatewaytest.People...)
	b := s.enter("ada", must(s.Access.SetupLink(t.Context())))
	b.post("/admin/add-provider/settings?protocol=saml&name=corp", "metadata_url", saml.MetadataURL, "groups_attribute", saml.Config("corp").SAML.GroupsAttribute).is(http.StatusOK)
	saml.Trust(t, []byte(b.get("/auth/corp/metadata").Body))
	b.post("/admin/providers/corp/test").is(http.StatusOK, "The login works", "Not verified")
	b.post("/admin/providers/corp/hand-over").is(http.StatusOK, "Lanyard is ready", "8 hours")
	s.signIn("ada").get("/admin/").is(http.StatusOK)
}

func refused(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}
