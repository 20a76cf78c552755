package adminui_test

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	adminui "github.com/lanyard-sso/lanyard/admin-ui"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestGrantExplainAndHistory(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		kim, lee := s.LogIn("kim"), s.LogIn("lee")
		room := kim.CreateRoom("Plan")
		held, firstDay := lee.Certify(room), s.Clock.Now().Format(time.DateOnly)
		admin, path := s.signIn("ada"), "/admin/rooms/"+room.Name

		const readers = "/grant?kind=everyone&name=left+over&role=reader&preview=1"
		admin.get(path+readers).is(http.StatusOK, "2 people lose Writer becomes Reader", "Lee Writer")
		if s.Revoked(held) {
			t.Fatal("the preview revoked a certificate")
		}
		admin.post(path+readers).is(http.StatusOK, "The grant is saved")
		if !s.Revoked(held) {
			t.Error("the change left a writer's certificate")
		}
		admin.get(path+"/grant?kind=user&name=kim@corp.example&role=none&preview=1").is(http.StatusConflict, "last owner")
		admin.post(path+"/grant?kind=group&name=design&role=writer&scope=+,").is(http.StatusBadRequest, "scope is empty")

		s.Clock.Advance(48 * time.Hour)
		admin = s.signIn("ada")
		expires := s.Clock.Now().Add(5 * time.Hour).Format("2006-01-02T15:04")
		saved := admin.post(path+"/grant?kind=group&name=+design&role=writer&scope=s2,+s1,&expires="+expires).is(http.StatusOK, "s1, s2")
		admin.get(saved.find(path+`/grant\?kind=group[^"]+`)+"&preview=1").is(http.StatusOK, "s1, s2", "Nobody gains or loses").find(expires)
		admin.get(path+"/explain?person=LEE@corp.example").
			is(http.StatusOK, "Lee Writer is "+lee.Certify(room).Access.Role.String()+" on s1, s2", "It narrows in 5 hours", "Is for someone else")
		admin.get(path+"/explain?person=nobody@corp.example").is(http.StatusNotFound, "Nobody in the directory")

		writersOn := func(date string) string {
			_, text, _ := strings.Cut(admin.get(path+"/history?date="+date).is(http.StatusOK).text(), "Who could write")
			text, _, _ = strings.Cut(text, "Every grant that")
			return text
		}
		if then := writersOn(firstDay); !strings.Contains(then, "Everyone at corp Writer") || !strings.Contains(then, "by ada@corp.example") ||
			!strings.Contains(then, "that day lee@corp.example") || strings.Contains(then, "design") {
			t.Errorf("on the first day: %s", then)
		}
		if now := writersOn(""); strings.Contains(now, "Everyone") || !strings.Contains(now, "design") {
			t.Errorf("today: %s", now)
		}
	})
}

func TestOwnersManageTheirRooms(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	room := s.LogIn("kim").CreateRoom("Plan")
	s.LogIn("lee").Certify(room)
	owner, writer, path := s.signIn("kim"), s.signIn("lee"), "/me/rooms/"+room.Name
	const promote = "/grant?kind=group&name=design&role=owner&preview=1"

	owner.get("/").is(http.StatusOK, "Plan", "Manage access").lacks("/admin/people")
	writer.get(path).is(http.StatusOK).lacks("Add a grant")
	writer.post(path + promote).is(http.StatusForbidden)
	owner.get(path+promote).is(http.StatusOK, "1 person gains").lacks("Lee Writer", "lee@")
	owner.post(path+promote).is(http.StatusOK, "saved")
	writer.post(path+"/grant?kind=group&name=design&role=reader").is(http.StatusOK, "The grant to everyone still makes them writer")
}

func TestSharedCopies(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	kim, lee := s.LogIn("kim"), s.LogIn("lee")
	room := kim.CreateRoom("Plan")
	kim.Grant(room, wire.Subject{Kind: wire.Group, Name: "design"}, certs.Writer)
	kims, lees := s.shareCopy(kim, room, "For the bank"), s.shareCopy(lee, room, "For the agency")
	writer, admin, path := s.signIn("lee"), s.signIn("ada"), "/rooms/"+room.Name

	writer.get("/me"+path).is(http.StatusOK, "For the agency").lacks("For the bank")
	writer.post("/me" + path + "/copies/" + kims + "/revoke").is(http.StatusNotFound)
	writer.post("/me"+path+"/copies/"+lees+"/revoke").is(http.StatusOK, "The copy is revoked", "Writer Revoked")
	admin.get("/admin/people/"+kim.ID).is(http.StatusOK, "For the bank", "Writer Live")
	admin.post("/admin/policy/sharing?role=reader&days=30").is(http.StatusOK, "saved")
	admin.get("/admin"+path).is(http.StatusOK, "For the bank").lacks(">Live<")
}

func TestCuttingAccess(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	room, admin := s.LogIn("kim").CreateRoom("Plan"), s.signIn("ada")
	for _, action := range []string{`/devices/[\w-]+/revoke`, `/logins/[\w-]+/end`, `/offboard`} {
		s.Clock.Advance(time.Second)
		lee := s.LogIn("lee")
		held, person := lee.Certify(room), "/admin/people/"+lee.ID
		path := admin.get(person).is(http.StatusOK, "Plan", held.ID).find(person + action)
		if admin.get(path).is(http.StatusOK, "Cancel"); s.Revoked(held) {
			t.Fatalf("%s did not ask first", action)
		}
		done := admin.post(path).is(http.StatusOK, "Ended 1 login", "evoked 1 certificate")
		if _, err := lee.TryCertify(room); err == nil || !s.Revoked(held) {
			t.Errorf("%s left access", action)
		}
		if action == "/offboard" {
			done.is(http.StatusOK, "already hold stay readable")
			admin.post(person+"/reinstate").is(http.StatusOK, "Active")
			s.LogIn("lee")
		}
	}
}

func (s *site) firstIssuer() certs.Chain {
	return must(store.First[store.SigningKey](s.View().DB.Where("NOT root"))).Chain
}

func TestInspector(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	kim, auditor := s.LogIn("kim"), s.signIn("sam")
	var certificate wire.Certificate
	must(0, kim.Call(http.MethodPost, wire.PathCertificates, kim.Request(kim.CreateRoom("Plan")), &certificate))
	chain := string(certificate.Chain)
	inspect := func(fields ...string) answer {
		return auditor.post("/admin/inspector", append([]string{"chain"}, fields...)...)
	}

	for _, pasted := range []string{chain, "\ufeff \"" + chain[:70] + "\r\n" + chain[70:] + "\"\n", string(must(json.MarshalIndent(certificate, "", " "))), "```json\n{\"chain\": \"" + chain + "\",}\n```"} {
		inspect(pasted).is(http.StatusOK, "Valid on", "Issuing key", "Member certificate", "Plan", "kim@corp.example")
	}
	_, member, _ := strings.Cut(chain, "~")
	inspect(member).is(http.StatusOK, "Not valid", "may not sign")
	foreign := string(open(t, testdb.SQLite(t)).firstIssuer())
	inspect(foreign+"~"+member).is(http.StatusOK, "Link 1: the signature does not hold", "not to be trusted")
	inspect(chain, "at", s.Clock.Now().Add(time.Hour).Format("2006-01-02T15:04")).is(http.StatusOK, "has expired")
	inspect("hello").is(http.StatusOK, "Not valid", "Cannot be read")
	inspect(`{"error": "no"}`).is(http.StatusBadRequest, "Paste one chain")
	inspect(" ").is(http.StatusBadRequest, "Paste one chain")
	s.signIn("ada").post("/admin/keys/"+must(s.Keys.List(t.Context()))[1].ID+"/revoke").is(http.StatusOK, "Revoked")
	inspect(chain).is(http.StatusOK, "Not valid", "Issuing key Revoked")
}

func TestEvents(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		names := []string{"=cmd|' /C calc'!A0", "+1", "-1", "@SUM(A1)", "\t=1", "Zoë, \"Z\""}
		const total = store.MaxPage + 20
		must(0, s.Store.Write(t.Context(), func(tx *store.Tx) (err error) {
			for i := 0; i < total && err == nil; i++ {
				err = s.Events.Record(tx, events.Actor{Name: names[i%len(names)]}, events.Entry{Kind: events.LoginFailed})
			}
			return err
		}))
		auditor := s.signIn("sam")

		rows := must(csv.NewReader(strings.NewReader(auditor.get("/admin/events/export?format=csv&kind=login.failed").Body)).ReadAll())
		var actors []string
		for _, row := range rows[1:] {
			actors = append(actors, row[3])
		}
		want := []string{"'\t=1", "'+1", "'-1", "'=cmd|' /C calc'!A0", "'@SUM(A1)", "Zoë, \"Z\""}
		if got := slices.Compact(slices.Sorted(slices.Values(actors))); len(actors) != total || !slices.Equal(got, want) {
			t.Errorf("%d rows with the actors %q", len(actors), got)
		}
		lines := slices.Collect(strings.Lines(auditor.get("/admin/events/export?format=jsonl&kind=login.failed").Body))
		var oldest events.Record
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &oldest); err != nil || len(lines) != total || oldest.Actor != names[0] {
			t.Errorf("%d lines, ending in %+v: %v", len(lines), oldest, err)
		}

		today := s.Clock.Now().Format(time.DateOnly)
		auditor.get("/admin/events?person=sam@corp.example&from="+today+"&to="+today).is(http.StatusOK, "Login started").lacks("SUM")
		s.LogIn("kim").CreateRoom("Budget plan")
		auditor.get("/admin/events?room=budget+PLAN").is(http.StatusOK, "Room created").lacks("SUM")
		auditor.get("/admin/events?room=budget%00%ff").is(http.StatusNotFound, "No room has")
		auditor.get("/admin/events?to=2020-01-01").is(http.StatusOK, "No events match")
		auditor.get("/admin/events?from=yesterday").is(http.StatusBadRequest, "not a date")
		auditor.get("/admin/events"+auditor.get("/admin/events").find(`\?before=\d+`)).is(http.StatusOK, "Newest Older")
		auditor.get("/admin/").is(http.StatusOK, "Refusals 1,020", "Logins 2 ", "Open sockets 7")

		auditor.post("/admin/events/verify").is(http.StatusOK, "hash chain holds")
		must(0, s.Store.Write(t.Context(), func(tx *store.Tx) error {
			return tx.DB.Exec("UPDATE events SET actor = 'x' WHERE seq = ?", oldest.Seq).Error
		}))
		auditor.post("/admin/events/verify").is(http.StatusConflict, "broken at event "+strconv.FormatInt(oldest.Seq, 10))
	})
}

func TestOrganisationSettings(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	admin := s.signIn("ada")
	admin.post("/admin/policy", "everyone_role", "none", "sso_rooms", "required").is(http.StatusOK, "saved")
	admin.post("/admin/policy", "everyone_role", "owner", "sso_rooms", "required").is(http.StatusBadRequest)
	admin.post("/admin/events/retention?days=30").is(http.StatusOK, "kept for 30 days")
	admin.post("/admin/events/retention?days=-1").is(http.StatusBadRequest)
	admin.post("/admin/lists/creators/add?idp=corp&kind=group&name=eng").is(http.StatusOK, "group eng at corp")
	admin.get("/admin/rooms/"+s.LogIn("kim").CreateRoom("Plan").Name).is(http.StatusOK, "SSO.", "Up to date").lacks(">Everyone<")
	if got := must(s.Policy.Settings(s.View())); got.EveryoneRole != certs.None || got.EventDays != 30 || len(got.RoomCreators) != 1 {
		t.Errorf("the settings are %+v", got)
	}
}

// A large group is counted rather than listed, which must not change any answer.
func TestLargeGroups(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		kim := s.LogIn("kim")
		room := kim.CreateRoom("Plan")
		// Of 3,000 people, SCIM has 0 to 1999 in `all`, and has removed 2900 and up. Claims
		// have 1500 to 2499 in it. Every tenth is in `tens`, and every hundredth deactivated.
		must(0, s.Store.Write(t.Context(), func(tx *store.Tx) error {
			for _, insert := range []string{
				`people SELECT 'p' || i, 'corp', '', '', '', 'P' || i, '', FALSE, TRUE, i % 100 = 0, 0, 1, 0 FROM n`,
				`accounts SELECT 'a' || i, 'corp', 'p' || i, '', '', '', '', '', TRUE, FALSE, '', 1, 1 FROM n`,
				`scim_groups SELECT 'g', 'corp', 'all', 'all', 'external', 1, 1`,
				`scim_members SELECT 'g', 'a' || i, i >= 2900 FROM n WHERE i < 2000 OR i >= 2900`,
				`claimed_groups SELECT 'p' || i, 'corp', 'all' FROM n WHERE i BETWEEN 1500 AND 2499`,
				`claimed_groups SELECT 'p' || i, 'corp', 'tens' FROM n WHERE i % 10 = 0`,
			} {
				if err := tx.DB.Exec("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2999) INSERT INTO " + insert).Error; err != nil {
					return err
				}
			}
			return nil
		}))
		kim.Grant(room, wire.Subject{Kind: wire.Group, Name: "tens"}, certs.Commenter)
		kim.Grant(room, wire.Subject{Kind: wire.Everyone}, certs.None)
		admin, preview := s.signIn("ada"), "/admin/rooms/"+room.Name+"/grant?preview=1&role=writer&kind="

		admin.get("/admin/people?idp=corp&group=all&page=50").is(http.StatusOK, "2,451–2,500 of 2,500", "P999")
		admin.get("/admin/people?idp=corp&group=external").is(http.StatusOK, "2,000 people")
		admin.get("/admin/people?idp=corp&group=all&q=P2").is(http.StatusOK, "611 people")
		admin.get(preview+"group&name=all").is(http.StatusOK, "2,250 people gain No access", "225 people gain Commenter")
		admin.get(preview+"group&name=tens&scope=s1").is(http.StatusOK, "270 people gain and lose Commenter becomes Writer on s1")
		admin.get("/admin/lists/auditors/add?kind=group&name=all").is(http.StatusOK, "2,475 people gain")
		kim.Grant(room, wire.Subject{Kind: wire.Group, Name: "all"}, certs.Reader)
		admin.get(preview+"everyone").is(http.StatusOK, "451 people gain No access", "2,250 people gain Reader", "270 people gain Commenter")
	})
}

func TestPreviewInARoomWithTheMostGrants(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		room := s.LogIn("kim").CreateRoom("Plan")
		grants := make([]store.Grant, policy.MaxGrants-2)
		for i := range grants {
			name := "g" + strconv.Itoa(i)
			grants[i] = store.Grant{ID: name, Room: room.Name, Kind: store.GrantGroup, Provider: "corp", Name: name, Role: certs.Reader, Scope: certs.Whole()}
		}
		grants[0].Name = "it"
		for i := len(grants) / 2; i < len(grants); i++ {
			grants[i].Kind, grants[i].Name = store.GrantEmail, grants[i].Name+"@corp.example"
		}
		must(0, s.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.DB.CreateInBatches(grants, store.MaxIn).Error }))
		admin, preview := s.signIn("ada"), "/admin/rooms/"+room.Name+"/grant?preview=1&kind=everyone&role=none"
		admin.get(preview).is(http.StatusOK, "1 person loses Writer becomes Reader")

		scoped := func(n int) {
			must(0, s.Store.Write(t.Context(), func(tx *store.Tx) error {
				return tx.DB.Exec(`UPDATE grants SET role = 3, scope = '["' || id || '"]' WHERE id IN (SELECT id FROM grants WHERE kind = 'group' ORDER BY id LIMIT ?)`, n).Error
			}))
		}
		scoped(98)
		admin.get(preview).is(http.StatusOK, "1 person loses Writer becomes Writer on g0")
		scoped(99)
		admin.get(preview).is(http.StatusOK, "There is no preview", "Remove this grant")
	})
}

func TestAdminAllowsARevokedDeviceAgain(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	lee, admin := s.LogIn("lee"), s.signIn("ada")
	person := "/admin/people/" + lee.ID
	device := person + "/devices/" + must(s.Directory.Devices(s.View(), lee.ID))[0].ID
	admin.post(device+"/revoke").is(http.StatusOK, "Allow again").find(`href="[^"]*(` + device + `/restore)"`)
	admin.post(device+"/restore").is(http.StatusOK, "can log in again").lacks("Allow again")
	must(s.TryLogInOn(lee.Device, s.Browser("lee"), ""))
}

func TestOwnPageLinksToTheRoomPage(t *testing.T) {
	open(t, testdb.SQLite(t)).signIn("kim").get("/me/").lacks("room page")
	s := &site{Server: gatewaytest.Start(t, testdb.SQLite(t)), t: t}
	must(adminui.Mount(s.Gateway, adminui.Options{RoomPage: "/app/"}))
	s.signIn("kim").get("/me/").find(`href="/app/">Open the room page`)
}
