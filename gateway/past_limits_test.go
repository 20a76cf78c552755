package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// multiply copies the one row that matches until there are count. unique gives SQL for the
// columns that must differ, in which i numbers the copy.
func multiply(t *testing.T, s *server, table, where string, count int, unique map[string]string) {
	t.Helper()
	var columns []string
	ok(t, s.View().DB.Raw("SELECT name FROM pragma_table_info(?)", table).Scan(&columns).Error)
	for i, name := range columns {
		if value := unique[name]; value != "" {
			columns[i] = value
		}
	}
	const copies = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO %s SELECT %s FROM n, %[2]s WHERE %[4]s"
	ok(t, s.Store.Write(t.Context(), func(tx *store.Tx) error {
		return tx.DB.Exec(fmt.Sprintf(copies, count, table, strings.Join(columns, ", "), where)).Error
	}))
}

func TestCountsPastTheirLimits(t *testing.T) {
	s := onSQLite(t)
	kim := s.LogIn("kim")
	room, newID := kim.CreateRoom(""), map[string]string{"id": "id || i"}

	kim.Grant(room, group("eng"), certs.Reader)
	multiply(t, s, "grants", "kind = 'group'", 998, map[string]string{"id": "id || i", "name": "name || i"})
	oneMore := wire.Grant{Subject: group("design"), Role: certs.Reader}
	refused(t, kim.Call(http.MethodPut, wire.PathGrants(room.Name), oneMore, nil), wire.CodeTooLarge, "at most 1000 grants")

	terms := wire.InviteTerms{Role: certs.Reader}
	must(shareCopy(kim, room, terms))
	multiply(t, s, "invites", "TRUE", 1000, newID)
	refused(t, errOf(shareCopy(kim, room, terms)), wire.CodeForbidden, "1000 shared copies")

	multiply(t, s, "rooms", "TRUE", 10_000, map[string]string{"name": "name || i"})
	refused(t, errOf(kim.TryCreateRoom("", "")), wire.CodeForbidden, "at most 10000 rooms")
	page, total, err := store.Paged[store.Room](s.View().DB, "name", store.Page{Limit: 5000})
	if len(page) != 1000 || total != 10_000 {
		t.Errorf("a page has %d of %d rooms: %v", len(page), total, err)
	}

	for i := range 200 {
		must(s.Access.CreateToken(t.Context(), operator, fmt.Sprint(i), true, 1))
	}
	refused(t, errOf(s.Access.CreateToken(t.Context(), operator, "one more", true, 1)), wire.CodeTooLarge, "at most 200 tokens")

	save := func(name string) error {
		config := s.Config.Providers[0]
		config.Name = name
		return s.Directory.SaveProvider(t.Context(), operator, config, false)
	}
	for i := range 100 {
		ok(t, save(fmt.Sprint("p", i)))
	}
	refused(t, save("one-more"), wire.CodeTooLarge, "at most 100 providers")
	ok(t, save("p0"))

	err = s.Policy.UpdateSettings(t.Context(), operator, func(next *policy.Settings) {
		next.Auditors = slices.Repeat([]policy.Selector{"group:eng"}, 201)
	})
	refused(t, err, wire.CodeTooLarge, "at most 200 entries")

	multiply(t, s, "logins", "TRUE", 500, map[string]string{"id": "id || i", "token_hash": "NULL", "created": "created + i"})
	s.Clock.Advance(time.Second)
	must(whoami(s.LogIn("kim")))
	refused(t, errOf(whoami(kim)), wire.CodeLoginRequired, "too many newer logins")
}

func TestGroupsPastTheRoomInACertificate(t *testing.T) {
	s := onSQLite(t)
	room := s.LogIn("kim").CreateRoom("")
	var groups []string
	for i := range 20 {
		groups = append(groups, fmt.Sprintf("%01000d", i))
	}
	in := directory.SignIn{Provider: "corp", Login: idp.Login{Identity: idp.Identity{Subject: "max", Name: "Max", Groups: groups}}, Kind: store.LoginClient}
	member, owner := s.As(must(s.Directory.SignIn(t.Context(), in, laptop))), s.LogIn("kim")
	owner.Grant(room, everyone, certs.None)
	for i, name := range groups {
		owner.Grant(room, group(name), certs.Writer, fmt.Sprint("s", i))
	}

	certificate, key := member.Certify(room), room.Secret.IdentityKey()
	shown := must(key.Open(certificate.Link))
	if n := len(shown.Groups); n == 0 || n > 8 || shown.Name != "Max" {
		t.Errorf("the certificate shows %q with %d groups", shown.Name, n)
	}
	for i := range groups {
		equal(t, fmt.Sprint("the access from group ", i), certificate.MayWrite(key.ScopeTag(fmt.Sprint("s", i))), true)
	}
}

func TestCertificatesPastTheirRate(t *testing.T) {
	s := onSQLite(t, func(c *gateway.Config) { c.RateLimits.Person = ratelimit.Rate{PerSecond: 10, Burst: 3} })
	kim := s.LogIn("kim")
	room := kim.CreateRoom("")
	for range 3 {
		s.Clock.Advance(200 * time.Millisecond)
		kim.Certify(room)
	}
	s.Clock.Advance(200 * time.Millisecond)
	refused(t, errOf(kim.TryCertify(room)), wire.CodeRateLimited, "too many")
	must(whoami(kim))
}

func TestTextsPastTheirLimits(t *testing.T) {
	s := onSQLite(t)
	kim, long := s.LogIn("kim"), func(n int) string { return strings.Repeat("a", n) }
	room := kim.CreateRoom(long(200))
	grant := func(subject wire.Subject, scope certs.Scope) error {
		return kim.Call(http.MethodPut, wire.PathGrants(room.Name), wire.Grant{Subject: subject, Role: certs.Writer, Scope: &scope}, nil)
	}
	logInOn := func(device wire.Device) error { return errOf(s.TryLogInOn(device, s.Browser("kim"), "")) }
	for cause, err := range map[string]error{
		"room's label has at most 200": errOf(kim.TryCreateRoom(long(201), "")),
		"a label has at most 200":      errOf(shareCopy(kim, room, wire.InviteTerms{Role: certs.Reader, Label: long(201)})),
		"1 to 256 bytes":               grant(everyone, certs.Only(long(257))),
		"needs a name":                 grant(group(long(1025)), certs.Only("s1")),
		"id of at most 128":            logInOn(wire.Device{ID: long(129)}),
		"name of at most 200":          logInOn(wire.Device{ID: "a", Name: long(201)}),
		"name of at most 100":          errOf(s.Access.CreateToken(t.Context(), operator, long(101), true, 1)),
		"1 to 366 days":                errOf(s.Access.CreateToken(t.Context(), operator, "a", true, 367)),
	} {
		refused(t, err, wire.CodeBadRequest, cause)
	}

	address := must(url.Parse(s.LoginURL("")))
	query := address.Query()
	query.Set("state", long(301))
	address.RawQuery = query.Encode()
	if page := serve(s, httptest.NewRequest(http.MethodGet, address.String(), nil)).Body.String(); !strings.Contains(page, "1 to 300 bytes") {
		t.Errorf("a long state got %s", page)
	}
}
