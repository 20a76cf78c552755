//go:build unix

package gateway_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/wire"
)

// BenchmarkRoutes times the API and the timers at a usual size, and at ten times that.
// The usual size is 5,000 people with 20,000 events, and a caller with 20 rooms, one of
// which has 20 grants, shared copies and certificates. Run it with -benchtime 10x.
// The CPU includes the client's and, on Linux, PostgreSQL's.
func BenchmarkRoutes(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprintf("sqlite/%dx", scale), func(b *testing.B) { timeRoutes(b, testdb.SQLite(b), scale) })
		b.Run(fmt.Sprintf("postgres/%dx", scale), func(b *testing.B) { timeRoutes(b, testdb.Postgres(b), scale) })
	}
}

// postgresCPU returns the time that each of the database's connections has run for.
func postgresCPU(s *server) map[int]time.Duration {
	var pids []int
	if s.Config.DB.Dialect == sqldb.Postgres {
		must(0, s.View().DB.Raw("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'").Scan(&pids).Error)
	}
	used := map[int]time.Duration{}
	for _, pid := range pids {
		var ran time.Duration
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/schedstat", pid))
		_, _ = fmt.Sscan(string(stat), &ran)
		used[pid] = ran
	}
	return used
}

func timeRoutes(b *testing.B, source string, scale int) {
	s := gatewaytest.Start(b, source, func(c *gateway.Config) {
		plenty := ratelimit.Rate{Burst: 1 << 30}
		c.RateLimits = api.RateLimits{Login: plenty, Device: plenty, Person: plenty}
	})
	ada, kim, ctx := s.LogIn("ada"), s.LogIn("kim"), b.Context()
	room, reader := kim.CreateRoom(""), wire.InviteTerms{Role: certs.Reader}
	for i := range 20 * scale {
		kim.CreateRoom("")
		kim.Grant(room, user(fmt.Sprintf("p%d@corp.example", i)), certs.Reader)
		kim.Certify(room)
		must(shareCopy(kim, room, reader))
	}
	s.FillTo(5000*scale, 20_000*scale)
	script := s.As(must(s.Access.CreateToken(ctx, events.Actor{ID: ada.ID}, "script", false, 1)))

	n := 0
	id := func(prefix string) string { return fmt.Sprint(prefix, n) }
	send := func(u *gatewaytest.User, method, path string, body func() any) func() error {
		return func() error { return u.Call(method, strings.ReplaceAll(path, "#", id("")), body(), nil) }
	}
	none := func() any { return nil }
	get := func(u *gatewaytest.User, path string) func() error { return send(u, http.MethodGet, path, none) }
	const admin = "/api/v1/admin"
	adminRoom := admin + "/rooms/" + room.Name
	grant := func() any { return wire.Grant{Subject: group("g1"), Role: certs.Reader + certs.Role(n%2)} }
	var made []string
	for _, c := range []struct {
		name string
		call func() error
	}{
		{"discovery", get(kim, wire.PathDiscovery)},
		{"jwks", get(kim, api.PathJWKS)},
		{"revocations", get(kim, wire.PathRevocations)},
		{"me", get(kim, wire.PathMe)},
		{"rooms", get(kim, wire.PathRooms)},
		{"grants", get(kim, wire.PathGrants(room.Name))},
		{"invites", get(kim, wire.PathInvites(room.Name))},
		{"certificate", func() error { return errOf(kim.TryCertify(room)) }},
		{"create room", func() error { return errOf(kim.TryCreateRoom("", "")) }},
		{"set grant", send(kim, http.MethodPut, wire.PathGrants(room.Name), grant)},
		{"share", func() error {
			invite, err := shareCopy(kim, room, reader)
			made = append(made, invite.ID)
			return err
		}},
		{"unshare", func() error {
			return kim.Call(http.MethodDelete, wire.PathInvite(room.Name, made[n%len(made)]), nil, nil)
		}},
		{"create and rotate room", func() error {
			return kim.Call(http.MethodPost, wire.PathRotation(kim.CreateRoom("").Name), wire.RotationRequest{Identity: wire.NewSalt()}, nil)
		}},
		{"first login and logout", func() error {
			s.IdP.AddPerson(testidp.Person{Subject: id("new"), Email: id("new") + "@corp.example", Groups: []string{"eng"}})
			return s.LogIn(id("new")).Call(http.MethodPost, wire.PathLogout, nil, nil)
		}},
		{"device code and poll", func() error {
			_, err := s.Login.PollDevice(ctx, must(s.Login.StartDevice(wire.Device{ID: "d"}, "")).DeviceCode)
			if oauthCode(err) == wire.OAuthPending {
				return nil
			}
			return err
		}},
		{"provider logout", func() error {
			return s.Directory.ProviderLogout(ctx, operator, s.Config.Providers[0], idp.Logout{Owner: id("s")})
		}},
		{"overview", get(ada, admin+"/overview")},
		{"people", get(ada, admin+"/people")},
		{"people by search", get(ada, admin+"/people?search=n+4999")},
		{"people of a small group", get(ada, admin+"/people?provider=corp&group=g7")},
		{"people of the largest group", get(ada, admin+"/people?provider=corp&group=g0")},
		{"person", get(ada, admin+"/people/"+kim.ID)},
		{"end login", send(ada, http.MethodDelete, admin+"/people/p#/logins/l#", none)},
		{"offboard and reinstate", func() error {
			person := wire.PersonRequest{Person: id("u")}
			must(0, ada.Call(http.MethodPost, wire.PathOffboard, person, nil))
			return ada.Call(http.MethodPost, wire.PathReinstate, person, nil)
		}},
		{"log in and revoke device", func() error {
			s.Clock.Advance(2 * time.Second)
			sam := s.LogIn("sam")
			return ada.Call(http.MethodDelete, admin+"/people/"+sam.ID+"/devices/"+must(s.Directory.Devices(s.View(), sam.ID))[0].ID, nil, nil)
		}},
		{"groups", get(ada, admin+"/groups")},
		{"all rooms", get(ada, admin+"/rooms")},
		{"rooms by search", get(ada, admin+"/rooms?search=m+999")},
		{"preview", send(ada, http.MethodPost, adminRoom+"/preview", func() any { return wire.Grant{Subject: everyone, Role: certs.Reader} })},
		{"explain", get(ada, adminRoom+"/explain?person=u7")},
		{"history", get(ada, adminRoom+"/history")},
		{"writers", get(ada, adminRoom+"/writers?date="+url.QueryEscape(s.Clock.Now().Format(time.DateOnly)))},
		{"change settings", send(ada, http.MethodPatch, admin+"/settings", func() any { return map[string]int{"share_days": 90} })},
		{"provider", get(ada, admin+"/providers/"+gatewaytest.Provider)},
		{"tokens by a token", get(script, admin+"/tokens")},
		{"events", get(ada, admin+"/events")},
		{"events of a person", get(ada, admin+"/events?kind=certificate.issued&person=u7")},
		{"events far back", get(ada, admin+"/events?before=10000")},
		{"rotate key", send(ada, http.MethodPost, admin+"/keys", none)},
		{"timer for maintenance", func() error { return s.Maintain(ctx) }},
		{"timer for holders", func() error { return s.Directory.ConfirmHolders(ctx) }},
		{"timer for sharers", func() error { return s.Directory.ConfirmSharers(ctx) }},
		{"timer for refreshes", func() error { return s.Directory.ResumeRefreshes(ctx) }},
		{"deactivate", func() error {
			return errOf(s.Directory.UpdateAccount(ctx, operator, "corp", id("a"), func(a *store.Account) error { a.Active = false; return nil }))
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			database, before := postgresCPU(s), cpuTime()
			for b.Loop() {
				n++
				ok(b, c.call())
			}
			for pid, used := range postgresCPU(s) {
				before -= used - database[pid]
			}
			reportCPU(b, before)
		})
	}
}
