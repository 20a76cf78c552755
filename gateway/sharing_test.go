package gateway_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

func shareCopy(u *gatewaytest.User, room gatewaytest.Room, terms wire.InviteTerms) (wire.Invite, error) {
	var issued wire.IssuedInvite
	request := wire.InviteRequest{Terms: terms, IdentityKey: room.Secret.IdentityKey(), Key: testorg.Must(certs.GenerateKey()).Key}
	err := u.Call(http.MethodPost, wire.PathInvites(room.Name), request, &issued)
	return issued.Invite, err
}

func TestAnInviteStaysWithinItsMakersAccessAndPolicy(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := gatewaytest.Start(t, source)
		kim, sam := s.LogIn("kim"), s.LogIn("sam")
		room := kim.CreateRoom("Plan")
		kim.Grant(room, wire.Subject{Kind: wire.Everyone}, certs.Commenter)
		until := s.Clock.Now().Add(time.Hour).Truncate(time.Second)
		grant := wire.Grant{Subject: wire.Subject{Kind: wire.Group, Name: "sales"}, Role: certs.Writer, Scope: new(certs.Only("s1")), Expires: until}
		if err := kim.Call(http.MethodPut, wire.PathGrants(room.Name), grant, nil); err != nil {
			t.Fatal(err)
		}
		for reason, terms := range map[string]wire.InviteTerms{
			"more than you have":  {Role: certs.Writer},
			"you are writer on":   {Role: certs.Writer, Scope: new(certs.Only("s1", "s2"))},
			"commenter or writer": {Role: certs.Owner},
			"90 days":             {Role: certs.Reader, Seconds: 91 * 24 * 3600},
		} {
			if _, err := shareCopy(sam, room, terms); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%+v gave %v", terms, err)
			}
		}
		if _, err := shareCopy(sam, gatewaytest.Room{Room: room.Room, Secret: wire.NewSecret()}, wire.InviteTerms{Role: certs.Reader}); wire.CodeOf(err) != wire.CodeForbidden {
			t.Errorf("without the file: %v", err)
		}
		sams := testorg.Must(shareCopy(sam, room, wire.InviteTerms{Role: certs.Writer, Scope: grant.Scope}))
		kims := testorg.Must(shareCopy(kim, room, wire.InviteTerms{Role: certs.Reader}))
		if !sams.Expires.Equal(until) {
			t.Errorf("the invite lasts until %v, and its maker's grant until %v", sams.Expires, until)
		}
		for user, want := range map[*gatewaytest.User]int{sam: 1, kim: 2} {
			var listed []wire.Invite
			if err := user.Call(http.MethodGet, wire.PathInvites(room.Name), nil, &listed); err != nil || len(listed) != want {
				t.Errorf("%s sees %+v, %v", user.Me.Name, listed, err)
			}
		}
		if err := sam.Call(http.MethodDelete, wire.PathInvite(room.Name, kims.ID), nil, nil); wire.CodeOf(err) != wire.CodeForbidden {
			t.Errorf("a member revoked another's copy: %v", err)
		}
		if len(s.Recorded(policy.InviteCreated)) != 2 || len(s.Recorded(events.RequestRefused)) == 0 {
			t.Error("the events are incomplete")
		}
	})
}

func TestWhatEndsAnInvite(t *testing.T) {
	type scene struct {
		*gatewaytest.Server
		kim, sam *gatewaytest.User
		room     gatewaytest.Room
		invite   wire.Invite
	}
	ctx := t.Context()
	causes := map[string]func(scene) error{
		"": func(s scene) error { return s.sam.Call(http.MethodPost, wire.PathLogout, nil, nil) },
		"revoked by kim": func(s scene) error {
			return s.kim.Call(http.MethodDelete, wire.PathInvite(s.room.Name, s.invite.ID), nil, nil)
		},
		"offboarded": func(s scene) error { _, err := s.Directory.Offboard(ctx, events.System, s.sam.ID); return err },
		"no longer has": func(s scene) error {
			s.kim.Grant(s.room, wire.Subject{Kind: wire.Group, Name: "sales"}, certs.Commenter)
			return nil
		},
		"the access that it gave": func(s scene) error {
			s.IdP.SetGroups("sam")
			s.LogIn("sam")
			return nil
		},
		"settings": func(s scene) error {
			return s.Policy.UpdateSettings(ctx, events.System, func(settings *policy.Settings) { settings.ShareRole = certs.None })
		},
		"device": func(s scene) error {
			_, err := s.Directory.RevokeDevice(ctx, events.System, s.sam.ID, testorg.Must(s.Directory.Devices(s.View(), s.sam.ID))[0].ID)
			return err
		},
		"fresh keys": func(s scene) error {
			return s.kim.Call(http.MethodPost, wire.PathRotation(s.room.Name), wire.RotationRequest{Identity: wire.NewSalt()}, nil)
		},
	}
	for reason, cause := range causes {
		testdb.EachSource(t, func(t *testing.T, source string) {
			s := scene{Server: gatewaytest.Start(t, source)}
			s.kim, s.sam = s.LogIn("kim"), s.LogIn("sam")
			s.room = s.kim.CreateRoom("Plan")
			s.kim.Grant(s.room, wire.Subject{Kind: wire.Everyone}, certs.None)
			s.kim.Grant(s.room, wire.Subject{Kind: wire.Group, Name: "sales"}, certs.Writer)
			s.invite = testorg.Must(shareCopy(s.sam, s.room, wire.InviteTerms{Role: certs.Writer}))
			if err := cause(s); err != nil {
				t.Fatal(err)
			}
			listed, _, err := s.Policy.Invites(s.View(), policy.InviteQuery{Room: s.room.Name, Limit: 1})
			published := s.Revoked(&trust.Grant{Links: []certs.Link{{ID: s.invite.ID}}})
			if ends := reason != ""; err != nil || published != ends || !strings.Contains(listed[0].Reason, reason) || (len(s.Recorded(policy.InviteRevoked)) == 1) != ends {
				t.Errorf("%q: published %v, %+v, %v", reason, published, listed, err)
			}
		})
	}
}

func TestAnInviteIsPausedWhileTheProviderDoubtsItsMaker(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := gatewaytest.Start(t, source)
		kim := s.LogIn("kim")
		room := kim.CreateRoom("Plan")
		invite := testorg.Must(shareCopy(kim, room, wire.InviteTerms{Role: certs.Reader}))
		expect := func(after time.Duration, paused bool) {
			t.Helper()
			s.Clock.Advance(after)
			testorg.Must(s.Revocations.Current(t.Context()))
			listed, _, err := s.Policy.Invites(s.View(), policy.InviteQuery{Room: room.Name, Limit: 1})
			published := s.Revoked(&trust.Grant{Links: []certs.Link{{ID: invite.ID}}})
			if err != nil || published != paused || listed[0].Paused != paused || !listed[0].Live(s.Clock.Now()) {
				t.Fatalf("published %v, %+v, %v", published, listed, err)
			}
		}
		expect(time.Hour, false)
		s.IdP.Disable("kim")
		if _, err := kim.TryCertify(room); wire.CodeOf(err) != wire.CodeLoginRequired {
			t.Fatal(err)
		}
		expect(time.Minute, false)
		expect(store.PauseAfter, true)
		expect(48*time.Hour, true)
		s.IdP.Enable("kim")
		s.LogIn("kim")
		expect(time.Minute, false)

		login := testorg.Must(store.First[store.Login](s.View().DB.Where("ended = 0")))
		for _, sessions := range [][]string{{login.SessionID}, nil} {
			logout := idp.Logout{Owner: login.SessionOwner, SessionIDs: sessions}
			testorg.Must(0, s.Directory.ProviderLogout(t.Context(), events.System, idp.Config{Name: login.Provider}, logout))
			expect(store.PauseAfter, sessions == nil)
		}
	})
}

func TestCopiesOfAnIdleLeaverArePaused(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.LogIn("sam")
		s.IdP.Disable("sam") // This ends his first login alone.
		s.IdP.Enable("sam")
		var copies []wire.Invite
		for _, subject := range []string{"kim", "lee", "sam"} {
			u := s.LogIn(subject)
			copies = append(copies, must(shareCopy(u, u.CreateRoom(""), wire.InviteTerms{Role: certs.Reader})))
			if subject == "lee" {
				ok(t, u.Call(http.MethodPost, wire.PathLogout, nil, nil))
			}
		}
		expect := func(after time.Duration, want [3]bool) {
			t.Helper()
			for _, wait := range []time.Duration{after, 6 * time.Minute, store.PauseAfter} {
				s.Clock.Advance(wait)
				ok(t, s.Directory.ConfirmSharers(t.Context()))
			}
			must(s.Revocations.Current(t.Context()))
			var paused [3]bool
			for i, invite := range copies {
				paused[i] = s.Revoked(&trust.Grant{Links: []certs.Link{{ID: invite.ID}}})
			}
			equal(t, "paused", paused, want)
		}
		s.IdP.Disable("kim")
		expect(time.Hour, [3]bool{true, false, false})
		expect(6*24*time.Hour, [3]bool{true, false, false})
		expect(24*time.Hour, [3]bool{true, true, false})
		s.LogIn("lee")
		expect(0, [3]bool{true, false, false})
	})
}

func TestRevokedCopiesCannotFloodTheRevocationList(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		kim := s.LogIn("kim")
		room := kim.CreateRoom("")
		revoked := make([]store.Invite, policy.MaxUnexpiredInvites-1)
		for i := range revoked {
			revoked[i] = store.Invite{ID: store.NewID(), Room: room.Name, MakerID: kim.ID, Revoked: 1, Expires: store.At(s.Clock.Now().Add(time.Minute))}
		}
		ok(t, s.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.DB.CreateInBatches(revoked, 50).Error }))
		terms := wire.InviteTerms{Role: certs.Reader}
		must(shareCopy(kim, room, terms))
		refused(t, errOf(shareCopy(kim, room, terms)), wire.CodeForbidden, "revoked ones included")
		s.Clock.Advance(10 * time.Minute)
		must(shareCopy(kim, room, terms))
	})
}

// A relay knows a room's name and its successor's identity hash.
func TestAMoveTellsAStrangerNoNameOrLabel(t *testing.T) {
	s := onSQLite(t)
	kim, lee, sam := s.LogIn("kim"), s.LogIn("lee"), s.LogIn("sam")
	room, request := kim.CreateRoom("Layoffs"), wire.RotationRequest{Identity: wire.NewSalt()}
	kim.Grant(room, everyone, certs.None)
	kim.Grant(room, group("eng"), certs.Reader)
	for range 2 {
		ok(t, kim.Call(http.MethodPost, wire.PathRotation(room.Name), request, nil))
	}
	refused(t, sam.Call(http.MethodPost, wire.PathRotation(room.Name), request, nil), wire.CodeConflict, "an owner has already")
	for u, want := range map[*gatewaytest.User]string{lee: "kim@corp.example", sam: "an owner"} {
		var moved wire.Rotation
		ok(t, u.Call(http.MethodGet, wire.PathRotation(room.Name), nil, &moved))
		equal(t, "moved by", moved.By, want)
	}
}
