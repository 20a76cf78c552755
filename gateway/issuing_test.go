package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/issuing"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestFromLoginToCertificate(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee := s.LogIn("kim"), s.LogIn("lee")
		equal(t, "me", fmt.Sprint(lee.Me.Email, lee.Me.Groups, lee.Me.Admin), "lee@corp.example[design eng] false")
		var discovery wire.Discovery
		ok(t, s.As("").Call(http.MethodGet, wire.PathDiscovery, nil, &discovery))
		room := kim.CreateRoom("Plan")
		equal(t, "anchor", room.Spec.Anchor.Key, discovery.Root)
		equal(t, "name", room.Spec.Name(), room.Name)
		equal(t, "URL", room.URL, "ws"+s.Address[4:]+"/d/"+room.Name)
		equal(t, "the creator", kim.Certify(room).Access.String(), "owner")
		equal(t, "a colleague", lee.Certify(room).Access.String(), "writer")

		kim.Grant(room, everyone, certs.Commenter)
		kim.Grant(room, group("design"), certs.Writer, "s1", "s2")
		certificate, key := lee.Certify(room), room.Secret.IdentityKey()
		if !certificate.MayWrite(key.ScopeTag("s2")) || certificate.MayWrite(key.ScopeTag("s3")) || certificate.MayWrite("s2") || !certificate.MayComment(key.ScopeTag("s3")) {
			t.Errorf("access = %v", certificate.Access)
		}
		equal(t, "start", certificate.NotBefore, s.Clock.Now().Add(-time.Minute))
		equal(t, "end", certificate.Expires, s.Clock.Now().Add(10*time.Minute))
		identity := must(key.Open(certificate.Link))
		equal(t, "identity", fmt.Sprint(identity), fmt.Sprintf("{%s Lee Writer lee@corp.example [design]}", key.WhoTag(lee.ID)))
		equal(t, "who on another device", must(key.Open(s.LogIn("lee").Certify(room).Link)).Who, identity.Who)

		for kind, want := range map[events.Kind]int{events.LoginStarted: 3, events.RoomCreated: 1, events.GrantChanged: 2, events.CertificateIssued: 4} {
			equal(t, string(kind), len(s.Recorded(kind)), want)
		}
	})
}

func TestCertificateRefusals(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, sam := s.LogIn("kim"), s.LogIn("sam")
		room := kim.CreateRoom("")
		ask := func(u *gatewaytest.User, r wire.CertificateRequest) error {
			return u.Call(http.MethodPost, wire.PathCertificates, r, nil)
		}
		wrongFile, unregistered := room, room
		wrongFile.Secret = wire.NewSecret()
		unregistered.Name = testorg.New(t).NewRoom(wire.Deck).Name
		refused(t, ask(sam, sam.Request(wrongFile)), wire.CodeForbidden, "fresh copy")
		refused(t, ask(sam, sam.Request(unregistered)), wire.CodeNotFound, "not registered")
		refused(t, ask(sam, wire.CertificateRequest{Room: "o\x00", Key: s.Keys.Root()}), wire.CodeNotFound, "not registered")
		refused(t, ask(sam, kim.Request(room)), wire.CodeBadRequest, "proof")
		refused(t, ask(s.As("guess"), sam.Request(room)), wire.CodeLoginRequired, "log in")
		kim.Grant(room, everyone, certs.None)
		refused(t, ask(sam, sam.Request(room)), wire.CodeForbidden, "ask its owner")
		equal(t, "refusals", len(s.Recorded(events.CertificateRefused)), 5)
		equal(t, "certificates", len(s.Recorded(events.CertificateIssued)), 0)

		// The same file cannot be registered under the name that it has.
		var again wire.Room
		ok(t, sam.Call(http.MethodPost, wire.PathRooms, wire.CreateRoom{Document: wire.Deck, Identity: room.Spec.Identity}, &again))
		if again.Name == room.Name {
			t.Error("an existing room was claimed")
		}
	})
}

func TestCertificateEndsWithItsGrantAndLogin(t *testing.T) {
	s := onSQLite(t)
	kim, lee, now := s.LogIn("kim"), s.LogIn("lee"), s.Clock.Now()
	room := kim.CreateRoom("")
	until := func(d time.Duration) {
		ok(t, kim.Call(http.MethodPut, wire.PathGrants(room.Name), wire.Grant{Subject: group("design"), Role: certs.Writer, Expires: now.Add(d)}, nil))
	}
	until(3 * time.Minute)
	equal(t, "beside a lasting grant", lee.Certify(room).Expires, now.Add(10*time.Minute))
	kim.Grant(room, everyone, certs.Reader)
	certificate := lee.Certify(room)
	equal(t, "by itself", certificate.Expires, now.Add(3*time.Minute))
	until(4 * time.Minute)
	equal(t, "revoked by a later expiry", s.Revoked(certificate), false)
	until(2 * time.Minute)
	equal(t, "revoked by a sooner expiry", s.Revoked(certificate), true)
	s.Clock.Advance(2 * time.Minute)
	equal(t, "afterwards", lee.Certify(room).Access.String(), "reader")

	s.Clock.Advance(lee.Me.LoginExpires.Sub(s.Clock.Now()) - time.Minute)
	equal(t, "in the login's last minute", lee.Certify(room).Expires, lee.Me.LoginExpires)
	s.Clock.Advance(time.Minute)
	refused(t, errOf(lee.TryCertify(room)), wire.CodeLoginRequired, "expired")
}

func TestOnlyNarrowingRevokes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee, sam := s.LogIn("kim"), s.LogIn("lee"), s.LogIn("sam")
		room, other := kim.CreateRoom(""), kim.CreateRoom("")
		kim.Grant(room, everyone, certs.Reader)
		held := []*trust.Grant{kim.Certify(room), lee.Certify(room), sam.Certify(room), sam.Certify(other)}
		revoked := func() (all string) {
			for _, certificate := range held {
				all += fmt.Sprint(s.Revoked(certificate))[:1]
			}
			return all
		}
		kim.Grant(room, everyone, certs.Commenter)
		kim.Grant(room, group("eng"), certs.Writer)
		equal(t, "after widening", revoked(), "ffff")
		kim.Grant(room, everyone, certs.None)
		equal(t, "after narrowing", revoked(), "fftf")

		var served wire.Revocations
		ok(t, s.As("").Call(http.MethodGet, wire.PathRevocations, nil, &served))
		equal(t, "served", must(trust.VerifyRevocations(s.Keys.Anchor(), "", served.Chain, s.Clock.Now())).Revoked[0].Name, held[2].ID)

		s.Clock.Advance(16 * time.Minute)
		ok(t, s.Maintain(t.Context()))
		list := must(trust.VerifyRevocations(s.Keys.Anchor(), "", must(s.Revocations.Current(t.Context())), s.Clock.Now()))
		equal(t, "entries once all has expired", len(list.Revoked), 0)
	})
}

// The session is read first, and the change commits before the certificate does.
func TestCertificateInFlightSeesTheChange(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee, other := s.LogIn("kim"), s.LogIn("lee"), s.Node()
		room := kim.CreateRoom("")
		request := issuing.Request{CertificateRequest: lee.Request(room), Token: lee.Token, Session: must(s.Directory.Find(s.View(), lee.Token, store.LoginClient))}
		ok(t, other.Keys.Rotate(t.Context(), operator, nil))
		chain := must(s.Issuing.Issue(t.Context(), request)).Chain
		equal(t, "issuer", must(trust.Verify(s.Keys.Anchor(), room.Name, chain, s.Clock.Now())).Links[0].Key, must(s.Keys.List(t.Context()))[1].Public)

		must(other.Directory.Offboard(t.Context(), operator, lee.ID))
		refused(t, errOf(s.Issuing.Issue(t.Context(), request)), wire.CodeLoginRequired, "offboarded")
	})
}

func TestNoCertificateEscapesARevocation(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim, lee, other := s.LogIn("kim"), s.LogIn("lee"), s.Node()
		room := kim.CreateRoom("")
		issued, all := make(chan *trust.Grant, 2000), []*trust.Grant{}
		var askers sync.WaitGroup
		for _, node := range []*server{s, other, s, other} {
			askers.Go(func() {
				for {
					certificate, err := node.As(lee.Token).TryCertify(room)
					if err != nil {
						refused(t, err, wire.CodeForbidden, "no access")
						return
					}
					issued <- certificate
				}
			})
		}
		for range 8 {
			all = append(all, <-issued)
		}
		kim.Grant(room, everyone, certs.None)
		askers.Wait()
		close(issued)
		for certificate := range issued {
			all = append(all, certificate)
		}
		list := must(trust.VerifyRevocations(s.Keys.Anchor(), "", must(other.Revocations.Current(t.Context())), s.Clock.Now()))
		for _, certificate := range all {
			if !strings.Contains(fmt.Sprint(list.Revoked), certificate.ID) {
				t.Errorf("certificate %s escaped", certificate.ID)
			}
		}
	})
}

func TestRevocationReachesOtherNodes(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim := s.LogIn("kim")
		certificate := kim.Certify(kim.CreateRoom(""))
		other, lists := s.Node(func(c *gateway.Config) { c.NoTimers = false }), make(chan certs.Chain, 10)
		defer must(other.Revocations.Subscribe(t.Context(), func(list certs.Chain) { lists <- list }))()
		equal(t, "lists at once", len(lists), 1)
		<-lists
		ok(t, kim.Call(http.MethodPost, wire.PathLogout, nil, nil))
		equal(t, "revoked", must(trust.VerifyRevocations(s.Keys.Anchor(), "", <-lists, s.Clock.Now())).Revoked[0].Name, certificate.ID)
	})
}

func TestSubscribersGetOnlyWhatTheyLack(t *testing.T) {
	s := onSQLite(t)
	other, told := s.Node(), []string{}
	namesIn := func(chain certs.Chain) string {
		var names []string
		for _, entry := range must(trust.VerifyRevocations(s.Keys.Anchor(), "", chain, s.Clock.Now())).Revoked {
			names = append(names, entry.Name)
		}
		slices.Sort(names)
		return strings.Join(names, "")
	}
	defer must(s.Revocations.Subscribe(t.Context(), func(chain certs.Chain) { told = append(told, namesIn(chain)) }))()
	list := func(node *server, failure error, names ...string) {
		equal(t, "error", node.Store.Write(t.Context(), func(tx *store.Tx) error {
			for _, name := range names {
				ok(t, node.Revocations.List(tx, name, tx.Now.Add(time.Hour)))
			}
			return failure
		}), failure)
	}
	list(s, nil, "a", "b")
	list(s, io.EOF, "x")
	list(s, nil, "c")
	ok(t, s.Revocations.Poll(t.Context()))
	list(other, nil, "d")
	list(s, nil, "e")
	list(s, nil, "f")
	equal(t, "lists", strings.Join(told, " "), " ab c abcde f")
	equal(t, "served", namesIn(must(s.Revocations.Current(t.Context()))), "abcdef")
}

func TestNoSecretIsStoredOrLogged(t *testing.T) {
	var logged bytes.Buffer
	path := testdb.SQLite(t)
	s := gatewaytest.Start(t, path, func(c *gateway.Config) {
		c.Logger = slog.New(slog.NewJSONHandler(&logged, nil))
		c.EventLogger = c.Logger
	})
	kim := s.LogIn("kim")
	room := kim.CreateRoom("")
	kim.Certify(room)
	code := must(s.Browser("lee").Visit(t.Context(), s.LoginURL(""))).Form.Get("code")
	login := must(store.First[store.Login](s.View().DB))
	refreshToken := must(s.Store.Vault.Open(store.TableLogins, login.ID, login.Sealed))
	root := must(s.Keys.ExportRoot(t.Context(), operator))
	identityKey := room.Secret.IdentityKey()

	seen := bytes.Join([][]byte{must(os.ReadFile(path)), must(os.ReadFile(path + "-wal")), logged.Bytes()}, nil)
	if !bytes.Contains(seen, []byte(room.Name)) || !strings.Contains(logged.String(), `"msg":"certificate.issued"`) {
		t.Fatal("the test is not reading the database and the log")
	}
	for name, secret := range map[string][]byte{
		"login token": []byte(kim.Token), "code": []byte(code), "refresh token": refreshToken, "identity key": identityKey[:],
		"identity key as text": []byte(b64.Encode(identityKey[:])), "root key": must(must(keys.ParseRoot(root)).PKCS8())[36:68],
	} {
		if bytes.Contains(seen, secret) {
			t.Errorf("found the %s", name)
		}
	}
}
