package scim_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/wire"
)

// BenchmarkDirectory measures requests over HTTP with 5,000 and 50,000 people, and a tenth
// as many groups, one of which holds everybody.
func BenchmarkDirectory(b *testing.B) {
	for _, people := range []int{5000, 50_000} {
		b.Run(fmt.Sprint("sqlite/", people), func(b *testing.B) { benchmarkDirectory(b, start(b, testdb.SQLite(b)), people) })
		b.Run(fmt.Sprint("postgres/", people), func(b *testing.B) { benchmarkDirectory(b, start(b, testdb.Postgres(b)), people) })
	}
}

// BenchmarkDeactivation deactivates someone who holds a certificate, while the revocation
// list is long. It lasts until a subscriber has verified the revocation.
func BenchmarkDeactivation(b *testing.B) {
	for _, entries := range []int{500, 5000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			c := onSQLite(b)
			must(b, c.Store.Write(b.Context(), func(tx *store.Tx) (err error) {
				for i := 0; i < entries && err == nil; i++ {
					err = c.Revocations.List(tx, certs.NewLinkID(), tx.Now.Add(time.Hour))
				}
				return err
			}))
			room := c.mustLogIn("kim").CreateRoom("plan")
			path := "/Users/" + c.user("sam")
			var took []time.Duration
			for b.Loop() {
				c.Clock.Advance(100 * time.Millisecond) // so that the rate limits refill
				c.want(200, "PATCH", path, operations(`{"op":"replace","path":"active","value":true}`))
				c.mustLogIn("sam").Certify(room)
				began := time.Now()
				c.want(200, "PATCH", path, operations(`{"op":"replace","path":"active","value":false}`))
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[0].Seconds()*1000, "best-ms")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
		})
	}
}

func benchmarkDirectory(b *testing.B, c client, people int) {
	const everybody = "/Groups/g0"
	groups := people / 10
	c.FillTo(people, 0)
	for _, statement := range []string{
		`UPDATE accounts SET attributes = '{"v":1,"displayName":"' || user_name || '","nickName":"' || user_name || '","` + enterprise + `":{"employeeNumber":"' || id || '"},"emails":[{"type":"work","primary":true,"value":"' || email || '"}]}'`,
		`INSERT INTO account_emails SELECT id, email, 'work', TRUE FROM accounts`,
	} {
		must(b, c.Config.DB.Gorm.Exec(statement).Error)
	}
	if c.Config.DB.Dialect == sqldb.Postgres {
		must(b, c.Config.DB.Gorm.Exec("ANALYZE").Error) // as autovacuum would
	}
	sam := c.user("sam")
	kim, samLogin := c.mustLogIn("kim"), c.mustLogIn("sam")
	room := kim.CreateRoom("plan")
	kim.Grant(room, wire.Subject{Kind: wire.Group, Name: "g0", Provider: "corp"}, certs.Writer)

	// measure times request alone. Its argument is a different user's number each time.
	measure := func(name string, prepare func(c client), request func(c client, n int)) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				if prepare != nil {
					b.StopTimer()
					prepare(c.in(b))
					b.StartTimer()
				}
				began := time.Now()
				request(c.in(b), len(took)*7919%people)
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(took[0].Seconds()*1000, "best-ms")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
		})
	}
	for _, lookup := range []struct {
		name, endpoint, filter string
		among                  int
	}{
		{"userName", "/Users", `userName eq "U%d"`, people},
		{"externalId", "/Users", `externalId eq "s%d"`, people},
		{"email", "/Users", `emails[type eq "work"].value eq "p%d@corp.example"`, people},
		{"either", "/Users", `userName eq "nobody" or externalId eq "s%d"`, people},
		{"displayName", "/Groups", `displayName eq "G%d"`, groups},
		{"groupExternalId", "/Groups", `externalId eq "x%d"`, groups},
		{"membership", "/Groups", `displayName eq "g0" and members eq "a%d"`, people},
		{"userDisplayName", "/Users", `displayName eq "u%d"`, people},
		{"employeeNumber", "/Users", enterprise + `:employeeNumber eq "a%d"`, people},
		{"unindexed", "/Users", `nickName eq "u%d"`, people},
	} {
		measure("find/"+lookup.name, nil, func(c client, n int) {
			c.get(lookup.endpoint+"?excludedAttributes=members&filter="+url.QueryEscape(fmt.Sprintf(lookup.filter, n%lookup.among))).has(c.t, `{"totalResults":1}`)
		})
	}
	// Each request is the next page of a listing that starts near its middle.
	for name, list := range map[string]string{"users": "/Users?", "filtered": "/Users?filter=nickName+pr+and+emails+pr&", "groups": "/Groups?excludedAttributes=members&"} {
		size, count := people, 100
		if name == "groups" {
			size, count = groups, 10
		}
		next := size
		page := func(c client, _ int) {
			c.get(fmt.Sprintf("%sstartIndex=%d&count=%d", list, next, count)).has(c.t, fmt.Sprintf(`{"itemsPerPage":%d}`, count))
			next += count
		}
		measure("nextPage/"+name, func(c client) {
			if next+count > size {
				next = size / 2
				page(c, 0)
			}
		}, page)
	}
	measure("firstPage", nil, func(c client, _ int) { c.get("/Users") })
	user := func(n int) string { return fmt.Sprint("/Users/a", n) }
	measure("getUser", nil, func(c client, n int) { c.get(user(n)) })
	measure("patchUser", nil, func(c client, n int) {
		c.want(200, "PATCH", user(n), operations(`{"op":"replace","path":"active","value":false}`))
	})
	measure("putUser", nil, func(c client, n int) { c.want(200, "PUT", user(n), fmt.Sprintf(`{"userName":"renamed%d"}`, n)) })
	var doomed string
	measure("deleteUser", func(c client) { doomed = c.user("doomed") }, func(c client, _ int) { c.want(204, "DELETE", "/Users/"+doomed, "") })
	measure("groupLife", nil, func(c client, n int) {
		group := "/Groups/" + c.group("brief", fmt.Sprint("a", n))
		c.want(200, "PUT", group, `{"displayName":"renamed","members":`+memberList(sam)+`}`)
		c.want(204, "DELETE", group, "")
	})
	change := func(c client, op, id string) {
		c.want(204, "PATCH", everybody, operations(`{"op":"`+op+`","path":"members","value":`+memberList(id)+`}`))
	}
	measure("addMember", func(c client) { change(c, "remove", sam) }, func(c client, _ int) { change(c, "add", sam) })
	measure("removeMemberAndRevoke", func(c client) {
		c.Clock.Advance(time.Second) // so that the person's rate limit refills
		change(c, "add", sam)
		samLogin.Certify(room)
	}, func(c client, _ int) { change(c, "remove", sam) })
	created := 0
	measure("createUser", nil, func(c client, _ int) { created++; c.user(fmt.Sprint("new", created)) })
	measure("readEverybody", nil, func(c client, _ int) { c.get(everybody) })
}
