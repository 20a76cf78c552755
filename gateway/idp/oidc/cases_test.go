package oidc

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/internal/remote"
)

func TestCase01TemplatedIssuerIsRefused(t *testing.T) {
	f := newFake(t)
	f.discovery = obj{"issuer": f.server.URL + "/{tenantid}/v2.0"}
	_, err := f.login()
	wantFailure(t, err, idp.StepDiscovery, "{tenantid}", "tenant ID")
}

func TestCase02IssuerKeepsItsFinalSlash(t *testing.T) {
	f := newFake(t)
	f.discovery = obj{"issuer": f.server.URL + "/"}
	_, err := f.login()
	wantFailure(t, err, idp.StepDiscovery, `"`+f.server.URL+`"`, `"`+f.server.URL+`/"`)

	f.config.OIDC.Issuer, f.built = f.server.URL+"/", nil
	f.mustLogin()
}

func TestCase03And04And26GroupShapes(t *testing.T) {
	for name, c := range map[string]struct {
		claim, separator string
		claims           obj
		want             []string
	}{
		"one string":           {"groups", "", obj{"groups": "eng"}, []string{"eng"}},
		"untidy list":          {"groups", "", obj{"groups": []any{"ops", " eng ", "", nil, "ops"}}, []string{"eng", "ops"}},
		"large numbers":        {"groups", "", obj{"groups": []any{json.Number("9007199254740993")}}, []string{"9007199254740993"}},
		"absent":               {"groups", "", nil, nil},
		"null":                 {"groups", "", obj{"groups": json.RawMessage("null")}, nil},
		"other letter case":    {"groups", "", obj{"Groups": "eng"}, nil},
		"nested":               {"realm_access.roles", "", obj{"realm_access": obj{"roles": []string{"eng"}}}, []string{"eng"}},
		"dots in a level":      {"resource_access.a.b.roles", "", obj{"resource_access": obj{"a.b": obj{"roles": "eng"}}}, []string{"eng"}},
		"a URL as its name":    {"https://corp.example/groups", "", obj{"https://corp.example/groups": "eng"}, []string{"eng"}},
		"commas stay":          {"groups", "", obj{"groups": "CN=eng,OU=x"}, []string{"CN=eng,OU=x"}},
		"split on a separator": {"groups", ",", obj{"groups": []string{"eng, ops", "it"}}, []string{"eng", "it", "ops"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			f.config.OIDC.GroupsClaim, f.config.OIDC.GroupsSeparator, f.idToken = c.claim, c.separator, c.claims
			id := f.mustLogin().Identity
			equal(t, id.Groups, c.want)
			equal(t, id.GroupsKnown, true)
		})
	}
	t.Run("an object is no list", func(t *testing.T) {
		f := newFake(t)
		f.idToken = obj{"groups": obj{"roles": "eng"}}
		_, err := f.login()
		wantFailure(t, err, idp.StepClaims, "groups_claim")
	})
	t.Run("not configured", func(t *testing.T) {
		f := newFake(t)
		f.config.OIDC.GroupsClaim, f.idToken = "", obj{"groups": "eng", "": "eng"}
		id := f.mustLogin().Identity
		equal(t, []any{len(id.Groups), id.GroupsKnown, id.StableID}, []any{0, false, ""})
	})
}

func TestCase05UserInfoIsMerged(t *testing.T) {
	f := newFake(t)
	f.idToken = obj{"name": "From Token"}
	f.userInfo = obj{"groups": []string{"eng"}, "name": "From UserInfo", "email": "kim@corp.example", "email_verified": true}
	id := f.mustLogin().Identity
	equal(t, []any{id.Groups, id.Name, id.EmailVerified}, []any{[]string{"eng"}, "From Token", true})

	f.override["/userinfo"] = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/jwt")
		fmt.Fprint(w, f.sign(obj{"groups": "signed"}))
	}
	equal(t, f.mustLogin().Identity.Groups, []string{"signed"})

	delete(f.override, "/userinfo")
	for _, sub := range []any{"lee", nil} {
		f.userInfo["sub"] = sub
		_, err := f.login()
		wantFailure(t, err, idp.StepUserInfo, `"kim"`)
	}
}

func TestCase06UserInfoMayFailWhenTheTokenIsComplete(t *testing.T) {
	f := newFake(t)
	f.override["/userinfo"] = reply(http.StatusUnauthorized, "bad token the-access-token")
	f.idToken = obj{"groups": "eng"}
	equal(t, f.mustLogin().Identity.Groups, []string{"eng"})

	for _, incomplete := range []obj{{}, {"groups": "eng", "email": nil}} {
		f.idToken = incomplete
		_, err := f.login()
		wantFailure(t, err, idp.StepUserInfo, "401", "skip_userinfo")
	}

	f.config.OIDC.SkipUserInfo, f.built, f.hits["/userinfo"] = true, nil, 0
	f.mustLogin()
	equal(t, f.hits["/userinfo"], 0)
}

func TestCase07WithheldGroupsAreUnknown(t *testing.T) {
	for _, claims := range []obj{
		{"_claim_names": obj{"groups": "src1"}, "_claim_sources": obj{"src1": obj{"endpoint": "https://graph.test", "access_token": "the-access-token"}}},
		{"hasgroups": true},
	} {
		f := newFake(t)
		f.idToken = obj{"groups": "admins"}
		before := f.mustLogin()
		f.idToken = claims
		for _, id := range []idp.Identity{f.mustLogin().Identity, must(f.refresh(before)).Identity} {
			equal(t, []any{len(id.Groups), id.GroupsKnown, id.GroupsWithheld}, []any{0, false, true})
			equal(t, strings.Contains(string(id.Claims), "the-access-token"), false)
			wantFailure(t, f.config.Admit(id), idp.StepAdmission, "SCIM")
			id.Groups, id.GroupsKnown = []string{"from-scim"}, true
			equal(t, f.config.Admit(id), nil)
		}
	}
}

func TestCase08EmailVerified(t *testing.T) {
	for _, c := range []struct {
		flag           any
		want, optingIn bool
	}{
		{true, true, true}, {"true", true, true}, {"True", true, true}, {1, true, true},
		{false, false, false}, {"false", false, false}, {"perhaps", false, false}, {nil, false, true},
	} {
		f := newFake(t)
		f.idToken = obj{"email_verified": c.flag}
		got := f.mustLogin().Identity.EmailVerified
		f.config.TrustUnverifiedEmail, f.built = true, nil
		if trusting := f.mustLogin().Identity.EmailVerified; got != c.want || trusting != c.optingIn {
			t.Errorf("%#v: %v, and %v when opting in", c.flag, got, trusting)
		}
	}
	t.Run("a flag for another address", func(t *testing.T) {
		f := newFake(t)
		f.userInfo = obj{"email": "other@corp.example", "email_verified": true}
		equal(t, f.mustLogin().Identity.EmailVerified, false)
		f.config.OIDC.EmailClaim, f.built = "upn", nil
		f.idToken = obj{"upn": "boss@corp.example", "email_verified": true}
		equal(t, f.mustLogin().Identity.EmailVerified, false)
	})
	t.Run("a changed address starts unverified", func(t *testing.T) {
		f := newFake(t)
		f.idToken = obj{"email_verified": true}
		login := f.mustLogin()
		f.tokens, f.userInfo = obj{"id_token": nil}, obj{"email": "boss@corp.example"}
		id := must(f.refresh(login)).Identity
		equal(t, []any{id.Email, id.EmailVerified, id.Domain}, []any{"boss@corp.example", false, ""})
	})
}

func TestCase35EntraPreset(t *testing.T) {
	f := newFake(t)
	f.config.Preset, f.idToken = idp.PresetEntra, obj{"oid": "A", "xms_edov": true}
	login := f.mustLogin()
	equal(t, []any{login.Identity.Subject, login.Identity.StableID, login.Identity.EmailVerified}, []any{"kim", "A", true})
	must(f.refresh(login))
	equal(t, f.sent.Get("scope"), "email offline_access openid profile")
}

func TestCase09GroupsAreReplaced(t *testing.T) {
	for _, source := range []string{"ID token", "userinfo"} {
		f := newFake(t)
		set := func(groups any) {
			if source == "userinfo" {
				f.userInfo = obj{"groups": groups}
			} else {
				f.idToken = obj{"groups": groups}
			}
		}
		set([]string{"admins"})
		login := f.mustLogin()
		set([]string{"staff"})
		equal(t, f.mustLogin().Identity.Groups, []string{"staff"})
		equal(t, must(f.refresh(login)).Identity.Groups, []string{"staff"})
		set(nil) // the last group is gone, and the claim with it
		equal(t, must(f.refresh(login)).Identity.Groups, []string(nil))
	}
}

func TestCase10RefreshWithoutAnIDToken(t *testing.T) {
	f := newFake(t)
	f.idToken = obj{"groups": "eng", "name": "Kim", "email_verified": true}
	fromToken := f.mustLogin()
	f.idToken, f.userInfo = nil, obj{"groups": "eng"}
	fromUserInfo := f.mustLogin()

	f.tokens, f.userInfo, f.hits["/token"] = obj{"id_token": nil}, nil, 0
	equal(t, stored(must(f.refresh(fromToken))), stored(fromToken))
	equal(t, f.hits["/token"], 1)
	equal(t, must(f.refresh(fromUserInfo)).Identity.Groups, []string(nil))

	f.userInfo = obj{"groups": "ops"}
	equal(t, must(f.refresh(fromToken)).Identity.Groups, []string{"ops"})

	f.override["/userinfo"] = reply(http.StatusBadGateway, nil)
	equal(t, must(f.refresh(fromToken)).Identity.Groups, []string{"eng"})
	_, err := f.refresh(fromUserInfo)
	equal(t, errors.Is(err, idp.ErrUnavailable), true)
}

// The gateway runs one refresh at a time. Our part is to send a token once and
// never to lose its successor.
func TestCase11ARotatedTokenSurvivesALaterError(t *testing.T) {
	f := newFake(t)
	f.userInfo = obj{"groups": "eng"}
	login := f.mustLogin()
	f.tokens = obj{"refresh_token": "rotated"}
	for _, spoil := range []func(){
		func() { f.override["/userinfo"] = reply(http.StatusServiceUnavailable, nil) },
		func() { f.signer = newKey("unpublished") },
	} {
		spoil()
		next, err := f.refresh(login)
		equal(t, []any{errors.Is(err, idp.ErrUnavailable), next.RefreshToken, next.Identity.Groups}, []any{true, "rotated", []string{"eng"}})
	}
}

func TestCase12OfflineAccess(t *testing.T) {
	offering := obj{"scopes_supported": []string{"openid", "offline_access", "groups"}}
	for name, c := range map[string]struct {
		preset    string
		discovery obj
		want      []string // scope, prompt, access_type
	}{
		"standard":  {"", offering, []string{"email groups offline_access openid profile", "consent", ""}},
		"unoffered": {"", nil, []string{"email openid profile", "", ""}},
		"google":    {idp.PresetGoogle, nil, []string{"email openid profile", "consent", "offline"}},
		"okta":      {idp.PresetOkta, offering, []string{"email groups offline_access openid profile", "", ""}},
		"entra":     {idp.PresetEntra, nil, []string{"email offline_access openid profile", "", ""}},
		"keycloak":  {idp.PresetKeycloak, offering, []string{"email offline_access openid profile", "", ""}},
		"adfs":      {idp.PresetADFS, nil, []string{"allatclaims email openid profile", "", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			f.config.Preset, f.config.AllowedDomains, f.discovery = c.preset, []string{"corp.example"}, c.discovery
			login := f.mustLogin()
			equal(t, []string{f.asked.Get("scope"), f.asked.Get("prompt"), f.asked.Get("access_type")}, c.want)
			equal(t, f.asked.Get("resource")+" "+f.asked.Get("response_mode") == "lanyard form_post", c.preset == idp.PresetADFS)

			f.tokens = obj{"refresh_token": nil}
			equal(t, must(f.refresh(login)).RefreshToken, "the-refresh-token")
			equal(t, f.mustLogin().RefreshToken, "")
		})
	}
}

func TestCase13GoogleDomainComesFromHD(t *testing.T) {
	f := newFake(t)
	f.config.Preset, f.config.AllowedDomains = idp.PresetGoogle, []string{"corp.example"}
	f.idToken = obj{"email_verified": true}
	wantFailure(t, f.config.Admit(f.mustLogin().Identity), idp.StepAdmission, "personal account")
	f.idToken["hd"] = "other.example"
	wantFailure(t, f.config.Admit(f.mustLogin().Identity), idp.StepAdmission, "other.example")
	f.idToken["hd"] = "Corp.example"
	login := f.mustLogin()
	equal(t, f.config.Admit(login.Identity), nil)
	f.tokens = obj{"id_token": nil}
	equal(t, f.config.Admit(must(f.refresh(login)).Identity), nil)
}

func TestCase14ClockSkew(t *testing.T) {
	f := newFake(t)
	for claim, direction := range map[string]time.Duration{"iat": 1, "nbf": 1, "exp": -1} {
		f.idToken = obj{claim: f.in(direction * 20 * time.Second)}
		f.mustLogin()
		f.idToken = obj{claim: f.in(direction * 4 * time.Minute)}
		_, err := f.login()
		wantFailure(t, err, idp.StepIDToken, claim, "4m0s", "NTP")
	}
}

func TestCase15KeyRollover(t *testing.T) {
	f := newFake(t)
	f.mustLogin()
	old := f.signer

	f.signer = newKey("two")
	f.clock.Advance(remote.MinInterval)
	for range 20 {
		_, err := f.login()
		wantFailure(t, err, idp.StepIDToken, `unknown key "two"`)
	}
	equal(t, f.hits["/keys"], 2)

	f.published = append(f.published, f.signer.Public())
	f.clock.Advance(remote.MinInterval)
	f.mustLogin()

	f.override["/keys"] = reply(http.StatusOK, obj{"keys": []any{}})
	f.clock.Advance(remote.MaxAge)
	f.mustLogin() // the last good set
	wantFailure(t, f.provider().Health(t.Context()).Problem, idp.StepKeys, "no public signing key")

	delete(f.override, "/keys")
	f.published, f.signer = []jose.JSONWebKey{f.signer.Public()}, old
	f.clock.Advance(remote.MinInterval)
	_, err := f.login()
	wantFailure(t, err, idp.StepIDToken, `unknown key "one"`)
}

func TestCase16And17EndedOrUnavailable(t *testing.T) {
	oauthError := func(status int, code, text string) http.HandlerFunc {
		return reply(status, obj{"error": code, "error_description": text})
	}
	for name, c := range map[string]struct {
		answer  http.HandlerFunc
		kind    error
		mention string
	}{
		"disabled":       {oauthError(400, "invalid_grant", "AADSTS50057: disabled\r\nTrace"), idp.ErrLoginEnded, "AADSTS50057: disabled Trace"},
		"idle":           {oauthError(400, "invalid_grant", "AADSTS700082 the-refresh-token"), idp.ErrLoginEnded, "AADSTS700082"},
		"MFA wanted":     {oauthError(400, "interaction_required", ""), idp.ErrLoginEnded, "interaction_required"},
		"as a 403":       {oauthError(403, "invalid_grant", ""), idp.ErrLoginEnded, "403"},
		"busy":           {oauthError(400, "temporarily_unavailable", ""), idp.ErrUnavailable, "temporarily_unavailable"},
		"secret expired": {oauthError(401, "invalid_client", "bad "+secret), idp.ErrUnavailable, "client_secret"},
		"throttled":      {oauthError(429, "access_denied", ""), idp.ErrUnavailable, "429"},
		"database down":  {oauthError(500, "invalid_grant", ""), idp.ErrUnavailable, "500"},
		"a proxy's page": {reply(503, "<h1>the-refresh-token</h1>"), idp.ErrUnavailable, "503"},
		"no JSON":        {reply(200, "hello"), idp.ErrUnavailable, "parse"},
		"hung up":        {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") }, idp.ErrUnavailable, "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			login := f.mustLogin()
			f.override["/token"] = c.answer
			next, err := f.refresh(login)
			wantFailure(t, err, idp.StepRefresh, c.mention)
			equal(t, errors.Unwrap(err), c.kind)
			equal(t, stored(next), stored(login))
			equal(t, f.provider().Health(t.Context()).Problem != nil, errors.Is(c.kind, idp.ErrUnavailable))
			equal(t, f.hits["/token"], 2)

			delete(f.override, "/token")
			must(f.refresh(login))
			equal(t, f.provider().Health(t.Context()).Problem, (*idp.Failure)(nil))
		})
	}
	t.Run("another subject", func(t *testing.T) {
		f := newFake(t)
		login := f.mustLogin()
		f.idToken = obj{"sub": "lee"}
		_, err := f.refresh(login)
		equal(t, errors.Is(err, idp.ErrLoginEnded), true)
	})
}

var logoutEvent = obj{"http://schemas.openid.net/event/backchannel-logout": obj{}}

func TestCase18BackChannelLogout(t *testing.T) {
	f := newFake(t)
	valid := obj{"events": logoutEvent, "jti": "j1", "sid": "s1"}
	equal(t, must(f.logout(f.sign(valid))), idp.Logout{Owner: "kim", SessionIDs: []string{"s1"}})
	equal(t, must(f.logout(f.sign(valid, obj{"jti": "j2", "sid": nil}))), idp.Logout{Owner: "kim"})
	equal(t, must(f.logout(f.sign(valid, obj{"jti": "j3", "sub": nil}))), idp.Logout{SessionIDs: []string{"s1"}})

	// Signed afresh, and in the last second that its exp allows.
	replay := f.sign(valid)
	f.clock.Advance(5*time.Minute + idp.ClockSkew)
	_, err := f.logout(replay)
	wantFailure(t, err, idp.StepLogout, "already used")

	for mention, change := range map[string]obj{
		"event": {"events": nil}, "nonce": {"nonce": "n"}, "jti": {"jti": nil}, "'sid'": {"sub": nil, "sid": nil},
		"audience": {"aud": "other"}, "different provider": {"iss": "https://other.test"}, "expired": {"exp": f.in(-time.Hour)},
	} {
		_, err := f.logout(f.sign(valid, obj{"jti": "new"}, change))
		wantFailure(t, err, idp.StepLogout, mention)
	}
	f.signer = newKey("one")
	_, err = f.logout(f.sign(valid, obj{"jti": "new"}))
	wantFailure(t, err, idp.StepLogout, "does not verify")
}
