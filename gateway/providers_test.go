package gateway_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/wire"
)

// addPartner adds a provider that says of its people whatever its own admin likes.
func addPartner(t *testing.T, s *server, domains ...string) {
	partner := testidp.StartDemo(t, s.Clock.Now,
		testidp.Person{Subject: "eve", Email: "lee@corp.example", Groups: []string{"it"}}, testidp.Person{Subject: "pat", Email: "pat@partner.example"})
	config := partner.Register(s.Address, "partner")
	config.AllowedDomains = domains
	if before := must(s.Providers.Find(s.View(), "partner")); before != nil {
		config.PreviousIssuer = before.Config.OIDC.Issuer
	}
	ok(t, s.Directory.SaveProvider(t.Context(), operator, config, true))
}

func logInAt(s *server, provider, subject string) *gatewaytest.User {
	return must(s.TryLogIn(s.Browser(subject), provider))
}

func TestAnAddressCountsAtOneProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee := s.LogIn("kim"), s.LogIn("lee")
		room := kim.CreateRoom("")
		kim.Grant(room, everyone, certs.None)
		kim.Grant(room, user("lee@corp.example"), certs.Writer)
		addPartner(t, s)
		eve := logInAt(s, "partner", "eve")
		refused(t, errOf(eve.TryCertify(room)), wire.CodeForbidden, "no access")

		put := func(email string) error {
			return kim.Call(http.MethodPut, wire.PathGrants(room.Name), wire.Grant{Subject: user(email), Role: certs.Reader}, nil)
		}
		refused(t, put("sam@corp.example"), wire.CodeBadRequest, "corp, partner")
		ok(t, put("lee@corp.example"))
		equal(t, "the grant that was there", lee.Certify(room).Access.String(), "reader")
		refused(t, put("kim@corp.example"), wire.CodeConflict, "last owner")

		addPartner(t, s, "partner.example")
		ok(t, put("sam@corp.example"))
		ok(t, put("pat@partner.example"))
		logInAt(s, "corp", "sam").Certify(room)
		logInAt(s, "partner", "pat").Certify(room)
	})
}

func TestPartnerCannotSignUnderAStaffAddress(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		lee := s.LogIn("lee")
		room := lee.CreateRoom("")
		shown := func(u *gatewaytest.User) string {
			return must(room.Secret.IdentityKey().Open(u.Certify(room).Link)).Email
		}
		addPartner(t, s)
		lee.Grant(room, wire.Subject{Kind: wire.Everyone, Provider: "partner"}, certs.Reader)
		eve := logInAt(s, "partner", "eve")
		equal(t, "addresses", [3]string{shown(lee), shown(eve), shown(logInAt(s, "partner", "pat"))}, [3]string{"lee@corp.example", "", "pat@partner.example"})
		addPartner(t, s, "corp.example")
		equal(t, "once an admin has listed the domain", shown(logInAt(s, "partner", "eve")), "lee@corp.example")
	})
}

func TestDeletingAProviderMakesNobodyAnAdmin(t *testing.T) {
	s := onSQLite(t, func(c *gateway.Config) { c.Providers = nil })
	ok(t, s.Directory.SaveProvider(t.Context(), operator, s.IdP.Register(s.Address, "corp"), true))
	addPartner(t, s)
	eve := logInAt(s, "partner", "eve")
	refused(t, s.Directory.DeleteProvider(t.Context(), operator, "corp"), wire.CodeConflict, "group:it")
	equal(t, "admin", must(whoami(eve)).Admin, false)
	ok(t, s.Directory.DeleteProvider(t.Context(), operator, "partner"))
}

// restart starts a server on the same database, with the file's provider edited.
func restart(s *server, edit func(*idp.Config)) *server {
	return s.Node(func(c *gateway.Config) {
		c.NoTimers, c.Providers = false, slices.Clone(c.Providers)
		c.Providers[0].OIDC, c.Providers[0].Workloads = new(*c.Providers[0].OIDC), slices.Clone(c.Providers[0].Workloads)
		edit(&c.Providers[0])
	})
}

func TestNarrowingTheFileRevokesAtStart(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*idp.Config)
		// want is for Kim, Sam and the workload.
		want [3]bool
	}{
		"nothing that narrows": {func(p *idp.Config) { p.DisplayName, p.OIDC.ClientSecret = "Corp", "a new secret" }, [3]bool{}},
		"groups":               {func(p *idp.Config) { p.AllowedGroups = []string{"eng"} }, [3]bool{false, true, false}},
		"removed":              {func(p *idp.Config) { p.Name = "other" }, [3]bool{true, true, true}},
		"another issuer":       {func(p *idp.Config) { p.PreviousIssuer, p.OIDC.Issuer = p.OIDC.Issuer, p.OIDC.Issuer+"/other" }, [3]bool{true, true, false}},
		"less trust":           {func(p *idp.Config) { p.TrustUnverifiedEmail = false }, [3]bool{true, true, false}},
		"workload's rule":      {func(p *idp.Config) { p.Workloads[0].Claims = map[string]string{"sub": "release"} }, [3]bool{false, false, true}},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, s *server) {
				kim, job := s.LogIn("kim"), s.As("")
				token := must(s.IdP.SignToken(map[string]any{"aud": "lanyard", "sub": "job"}))
				ok(t, job.Call(http.MethodPost, wire.PathWorkloadToken, wire.WorkloadRequest{IDToken: token, Device: laptop}, &job.TokenResponse))
				room := kim.CreateRoom("")
				first, second, third := kim.Certify(room), s.LogIn("sam").Certify(room), job.Certify(room)
				after := restart(s, c.edit)
				equal(t, "revoked", [3]bool{after.Revoked(first), after.Revoked(second), after.Revoked(third)}, c.want)
			}, func(c *gateway.Config) {
				p := &c.Providers[0]
				c.NoTimers, p.TrustUnverifiedEmail = false, true
				p.Workloads = []idp.Workload{{Name: "ci", Issuer: p.OIDC.Issuer, Audience: "lanyard", Claims: map[string]string{"sub": "job"}}}
			})
		})
	}
}

// Otherwise the next refresh would hand the old issuer's tokens to the new one.
func TestAnotherIssuerEndsAStoredProvidersLogins(t *testing.T) {
	s := onSQLite(t)
	addPartner(t, s)
	pat := logInAt(s, "partner", "pat")
	addPartner(t, s)
	refused(t, errOf(whoami(pat)), wire.CodeLoginRequired, "settings changed")
}
