//go:build unix

package adminui_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/wire"
)

// BenchmarkPages renders pages over HTTP with 5,000 and 50,000 people, a fifth as many rooms
// and twenty times as many events, or four on PostgreSQL. The group g0 holds everybody. On
// PostgreSQL, go by the wall time: the CPU figure leaves out the database's.
func BenchmarkPages(b *testing.B) {
	for _, people := range []int{5000, 50_000} {
		b.Run(fmt.Sprint("sqlite/", people), func(b *testing.B) { benchmarkPages(b, testdb.SQLite(b), people, 20*people) })
		b.Run(fmt.Sprint("postgres/", people), func(b *testing.B) { benchmarkPages(b, testdb.Postgres(b), people, 4*people) })
	}
}

func benchmarkPages(b *testing.B, source string, people, events int) {
	s := open(b, source)
	routes := s.populate()
	kim := s.LogIn("kim")
	room := kim.CreateRoom("Large")
	s.FillTo(people, events)
	kim.Grant(room, wire.Subject{Kind: wire.Everyone}, certs.Reader)
	kim.Grant(room, wire.Subject{Kind: wire.Group, Name: "team7"}, certs.Writer)
	allStaff := kim.CreateRoom("All staff")
	kim.Grant(allStaff, wire.Subject{Kind: wire.Group, Name: "g0"}, certs.Commenter)
	admin, eve := s.signIn("ada"), s.signIn("eve")

	grant := "/admin/rooms/" + room.Name + "/grant?preview=1"
	for name, path := range map[string]string{
		"month": "/admin/?period=month", "last page of people": fmt.Sprint("/admin/people?page=", people/50),
		"rare name": "/admin/people?q=son+4999", "common name": "/admin/people?q=person", "no such name": "/admin/people?q=nobody",
		"members of the largest group": "/admin/people?idp=corp&group=g0", "group search": "/admin/groups?q=team", "room search": "/admin/rooms?q=999",
		"events of a kind": "/admin/events?kind=certificate.issued", "events of a person": "/admin/events?person=p7@corp.example&kind=certificate.issued",
		"old events": "/admin/events?before=1000", "events of a room and kind": "/admin/events?kind=certificate.issued&room=" + room.Name,
		"preview for a team": grant + "&kind=group&name=team8", "preview for everyone": grant + "&kind=everyone", "preview for the largest group": grant + "&kind=group&name=g0",
		"preview for a team beside the largest group":   "/admin/rooms/" + allStaff.Name + "/grant?preview=1&kind=group&name=team8&role=owner",
		"preview for everyone beside the largest group": "/admin/rooms/" + allStaff.Name + "/grant?preview=1&kind=everyone&role=none",
		"preview for all as auditors":                   "/admin/lists/auditors/add?kind=group&name=g0",
	} {
		routes = append(routes, route{http.MethodGet, name, path})
	}
	for _, r := range routes {
		if r.method != http.MethodGet || r.open() || r.pattern == "/" || r.pattern == "/admin/events/export" {
			continue
		}
		visitor := admin
		if strings.HasPrefix(r.pattern, "/me/") {
			visitor = eve
		}
		b.Run(strings.TrimPrefix(r.pattern, "/"), func(b *testing.B) {
			before, best := cpuTime(), time.Hour
			for b.Loop() {
				began := time.Now()
				if page, _ := visitor.send(r.method, r.path, ""); page.Status != http.StatusOK {
					b.Fatalf("status %d: %s", page.Status, page.text())
				}
				best = min(best, time.Since(began))
			}
			b.ReportMetric(best.Seconds()*1000, "best-ms")
			b.ReportMetric((cpuTime()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

// cpuTime is the whole process's, so it includes the client.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
