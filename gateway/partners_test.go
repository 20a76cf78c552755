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

func TestAnOldGrantToEveryoneIsGivenItsCreatorsProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		room := s.LogIn("kim").CreateRoom("")
		migration := must(fs.ReadFile(migrations.Gateway(), string(s.Config.DB.Dialect)+"/00004_identity.sql"))
		update, _, _ := strings.Cut(string(migration), ";")
		ok(t, s.Store.Write(t.Context(), func(tx *store.Tx) error {
			return errors.Join(tx.DB.Exec("UPDATE grants SET provider = ''").Error, tx.DB.Exec(update).Error)
		}))
		equal(t, "role", s.LogIn("lee").Certify(room).Access.Role, certs.Writer)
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
