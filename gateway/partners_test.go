package gateway_test

import (
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/migrations"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestEveryoneCountsAtOneProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee := s.LogIn("kim"), s.LogIn("lee")
		room := kim.CreateRoom("")
		addPartner(t, s)
		pat := logInAt(s, "partner", "pat")
		kim.Grant(room, everyone, certs.Commenter)
		refused(t, errOf(pat.TryCertify(room)), wire.CodeForbidden, "no access")
		refused(t, errOf(lee.TryCertify(pat.CreateRoom(""))), wire.CodeForbidden, "no access")

		partners := wire.Subject{Kind: wire.Everyone, Provider: "partner"}
		shifts := must(s.Policy.Preview(s.View(), room.Name, wire.Grant{Subject: partners, Role: certs.Writer}, 5))
		equal(t, "preview", len(shifts) == 1 && shifts[0].Count == 1 && shifts[0].People[0].ID == pat.ID, true)
		kim.Grant(room, partners, certs.Reader)
		theirs, ours := pat.Certify(room), lee.Certify(room)
		equal(t, "roles", theirs.Access.String()+" "+ours.Access.String(), "reader commenter")

		err := kim.Call(http.MethodPut, wire.PathGrants(room.Name), wire.Grant{Subject: everyone, Role: certs.None}, nil)
		refused(t, err, wire.CodeBadRequest, "open to everyone at partner")
		kim.Grant(room, partners, certs.None)
		equal(t, "revoked", [2]bool{s.Revoked(theirs), s.Revoked(ours)}, [2]bool{true, false})
	})
}

// movedByAPartner returns the room that one of kim's has become, after a partner moved it twice.
func movedByAPartner(t *testing.T, s *server, kim *gatewaytest.User, role certs.Role) (room string) {
	first := kim.CreateRoom("")
	addPartner(t, s)
	pat := must(s.View().Member(logInAt(s, "partner", "pat").ID))
	kim.Grant(first, everyone, role)
	kim.Grant(first, wire.Subject{Kind: wire.User, Name: pat.Email, Provider: "partner"}, certs.Owner)
	room = first.Name
	for i := range byte(2) {
		room = must(s.Policy.Rotate(t.Context(), events.By(pat.Person, ""), room, certs.Hash{i + 1})).Name
	}
	return room
}

func openTo(s *server, room string) (providers string) {
	for _, g := range must(s.Policy.Grants(s.View(), room)) {
		if g.Kind == store.GrantEveryone {
			providers += g.Provider
		}
	}
	return providers
}

func TestMovingARoomDoesNotChangeWhoEveryoneIs(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim := s.LogIn("kim")
		room := movedByAPartner(t, s, kim, certs.None)
		ok(t, kim.Call(http.MethodPut, wire.PathGrants(room), wire.Grant{Subject: everyone, Role: certs.Reader}, nil))
		equal(t, "open to everyone at", openTo(s, room), "corp")
	})
}

func TestAnOldGrantToEveryoneIsGivenItsCreatorsProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee := s.LogIn("kim"), s.LogIn("lee")
		room, moved := kim.CreateRoom(""), movedByAPartner(t, s, kim, certs.Writer)
		migration := must(fs.ReadFile(migrations.Gateway(), string(s.Config.DB.Dialect)+"/00004_identity.sql"))
		update, _, _ := strings.Cut(string(migration), ";")
		ok(t, s.Store.Write(t.Context(), func(tx *store.Tx) error {
			return errors.Join(tx.DB.Exec("UPDATE grants SET provider = ''").Error, tx.DB.Exec(update).Error)
		}))
		equal(t, "role", lee.Certify(room).Access.Role, certs.Writer)
		equal(t, "a moved room is open to everyone at", openTo(s, moved), "corp")
	})
}

func TestANameIsKeptForItsIssuer(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		other := s.IdP.Register(s.Address, "partner")
		save := func(config idp.Config) error { return s.Directory.SaveProvider(t.Context(), operator, config, true) }
		addPartner(t, s)
		first := must(s.Providers.Find(s.View(), "partner")).Config
		ok(t, save(other)) // the name has nobody yet
		ok(t, save(first))
		pat := logInAt(s, "partner", "pat")

		refused(t, save(other), wire.CodeConflict, first.OIDC.Issuer)
		ok(t, s.Directory.DeleteProvider(t.Context(), operator, "partner"))
		refused(t, save(other), wire.CodeConflict, "previous_issuer")
		config := s.Config
		config.Providers = append(slices.Clone(config.Providers), other)
		refused(t, errOf(gateway.New(t.Context(), config)), wire.CodeConflict, "previous_issuer")

		ok(t, save(first))
		equal(t, "the same issuer has its people back", logInAt(s, "partner", "pat").ID, pat.ID)
		other.PreviousIssuer = first.OIDC.Issuer
		ok(t, save(other))
	})
}

func TestAHiddenProviderDoesNotInheritTheFilesPeople(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		addPartner(t, s)
		stored := must(s.Providers.Find(s.View(), "partner")).Config
		hiding := s.Node(func(c *gateway.Config) {
			c.Providers = append(slices.Clone(c.Providers), s.IdP.Register(s.Address, "partner"))
		})
		in := directory.SignIn{Provider: "partner", Login: idp.Login{Identity: idp.Identity{Subject: "pat"}}, Kind: store.LoginClient}
		must(hiding.Directory.SignIn(t.Context(), in, laptop))

		after := s.Node()
		refused(t, errOf(after.Providers.Get(t.Context(), "partner")), wire.CodeNotFound, "partner")
		refused(t, after.Directory.SaveProvider(t.Context(), operator, stored, true), wire.CodeConflict, "previous_issuer")
		stored.PreviousIssuer = s.Config.Providers[0].OIDC.Issuer
		ok(t, after.Directory.SaveProvider(t.Context(), operator, stored, true))
		must(after.Providers.Get(t.Context(), "partner"))
	})
}
