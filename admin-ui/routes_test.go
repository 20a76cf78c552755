package adminui_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/gatewaytest"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/wire"
)

const markup = `<i x="'>m</i>`

type route struct{ method, pattern, path string }

// populate gives each page something to show, with markup in every name, and returns
// the routes with real values. Eve owns the room and the devices.
func (s *site) populate() (routes []route) {
	ctx := s.t.Context()
	s.IdP.AddPerson(testidp.Person{Subject: "eve", Name: markup, Email: "eve@corp.example", Groups: []string{markup}})
	eve := s.LogIn("eve")
	room := eve.CreateRoom(markup)
	eve.Grant(room, wire.Subject{Kind: wire.Group, Name: markup}, certs.Writer, markup)
	eve.Certify(room)
	invite := s.shareCopy(eve, room, markup)
	stored := s.IdP.Register(s.Config.URL, gatewaytest.Provider)
	stored.Name, stored.DisplayName, stored.AllowedGroups = "spare", markup, []string{markup}
	must(0, s.Directory.SaveProvider(ctx, operator, stored, false))
	must(s.Access.CreateToken(ctx, operator, markup, true, 1))
	_ = s.Login.Fail(markup, "127.0.0.1", wire.Errorf(wire.CodeBadRequest, "%s", markup))

	values := strings.NewReplacer(
		":person", eve.ID, ":room", room.Name, ":name", "spare", ":file", "base.css", ":list", "admins", ":copy", invite, ":change", "add",
		":device", must(s.Directory.Devices(s.View(), eve.ID))[0].ID, ":login", must(s.Directory.Logins(s.View(), eve.ID))[0].ID,
		":key", must(s.Keys.List(ctx))[1].ID, ":token", must(s.Access.Tokens(s.View()))[0].ID,
	)
	queries := map[string]string{
		"grant": "kind=group&role=owner&preview=1&name=" + url.QueryEscape(markup), ":change": "kind=group&name=" + url.QueryEscape(markup),
		"explain": "person=eve@corp.example", "export": "format=jsonl", "retention": "days=30", "sharing": "role=reader&days=7", "settings": "name=new&preset=entra",
	}
	for _, line := range s.console.Routes() {
		method, pattern, _ := strings.Cut(line, " ")
		routes = append(routes, route{method, pattern, values.Replace(pattern) + "?" + queries[pattern[strings.LastIndex(pattern, "/")+1:]]})
	}
	return routes
}

// shareCopy returns the ID of a new shared copy.
func (s *site) shareCopy(maker *gatewaytest.User, room gatewaytest.Room, label string) string {
	terms := wire.InviteTerms{Role: certs.Writer, Label: label}
	must(0, maker.Call(http.MethodPost, wire.PathInvites(room.Name), wire.InviteRequest{Terms: terms, IdentityKey: room.Secret.IdentityKey(), Key: must(certs.GenerateKey()).Key}, nil))
	all, _, err := s.Policy.Invites(s.View(), policy.InviteQuery{Room: room.Name, MakerID: maker.ID, Limit: 1})
	return must(all, err)[0].ID
}

func (r route) open() bool { return r.pattern == "/admin/enter" || r.pattern == "/admin/static/:file" }

func TestEveryRouteIsGuarded(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	routes := s.populate()
	admin, auditor, staff, stranger := s.signIn("ada"), s.signIn("sam"), s.signIn("kim"), s.tab("")
	before := must(s.View().CurrentState())

	for _, r := range routes {
		if r.method == http.MethodPost {
			for _, headers := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
				refused, _ := admin.send(r.method, r.path, admin.formToken, headers...)
				refused.is(http.StatusForbidden, "another site")
			}
		}
		if r.open() {
			continue
		}
		got, header := stranger.send(r.method, r.path, "")
		if r.method == http.MethodPost {
			got.is(http.StatusUnauthorized)
			for _, token := range []string{"", staff.formToken} {
				refused, _ := admin.send(r.method, r.path, token)
				refused.is(http.StatusForbidden, "another site")
			}
		} else if !strings.HasPrefix(header.Get("Location"), s.IdP.Issuer()) {
			t.Errorf("%s sends a stranger to %q", r.pattern, header.Get("Location"))
		}

		switch inConsole := strings.HasPrefix(r.pattern, "/admin/"); {
		case inConsole, strings.HasPrefix(r.pattern, "/me/rooms/"):
			got, _ = staff.send(r.method, r.path, staff.formToken)
			got.is(http.StatusForbidden, "Not allowed")
		case strings.HasPrefix(r.pattern, "/me/devices/"), strings.HasPrefix(r.pattern, "/me/logins/") && r.method == http.MethodPost:
			got, _ = staff.send(r.method, r.path, staff.formToken) // they are Eve's
			got.is(http.StatusNotFound)
		}
		readOnly := slices.Contains([]string{"/admin/inspector", "/admin/events/verify"}, r.pattern)
		if strings.HasPrefix(r.pattern, "/admin/") && r.method == http.MethodPost && !readOnly {
			got, _ = auditor.send(r.method, r.path, auditor.formToken)
			got.is(http.StatusForbidden, "change nothing")
		}
	}

	for _, e := range must(s.Events.List(t.Context(), events.Query{})) {
		if e.Seq > before.EventSeq && e.Kind != string(events.RequestRefused) {
			t.Errorf("a refused request caused %s", e.Kind)
		}
	}
	if len(routes) < 60 || len(s.Recorded(events.RequestRefused)) < len(routes) {
		t.Errorf("%d routes left %d refusals in the log", len(routes), len(s.Recorded(events.RequestRefused)))
	}
}

func TestEveryPageShowsMarkupAsText(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		routes := s.populate()
		admin, eve := s.signIn("ada"), s.signIn("eve")
		before, showing := must(s.View().CurrentState()), 0
		for _, r := range routes {
			if r.method != http.MethodGet || r.open() || r.pattern == "/" {
				continue
			}
			visitor := admin
			if strings.HasPrefix(r.pattern, "/me/") {
				visitor = eve
			}
			page, header := visitor.send(r.method, r.path, "")
			page.is(http.StatusOK).lacks("<i x", "ZgotmplZ", testidp.ClientSecret, html5(testidp.ClientSecret), " style=")
			if strings.Contains(page.text(), markup) {
				showing++
			}
			if policy := header.Get("Content-Security-Policy"); strings.Contains(policy, "unsafe-") || !strings.Contains(policy, "frame-ancestors 'none'") {
				t.Errorf("%s has the policy %q", r.pattern, policy)
			}
		}
		if showing < 25 {
			t.Errorf("only %d pages show the name", showing)
		}
		if after := must(s.View().CurrentState()); after.Revision != before.Revision {
			t.Error("a GET changed something")
		}
	})
}

// html5 is text as html/template writes it.
func html5(text string) string { return strings.ReplaceAll(text, "+", "&#43;") }

func TestOddParametersAreNoFault(t *testing.T) {
	testdb.EachSource(t, func(t *testing.T, source string) {
		s := open(t, source)
		routes := s.populate()
		admin, query := s.signIn("ada"), "preview=1"
		for name := range strings.FieldsSeq("q idp group page person room kind name code date entry preset period") {
			query += "&" + name + "=%00%FF"
		}
		for _, r := range routes {
			if r.method != http.MethodGet {
				continue
			}
			path, _, _ := strings.Cut(r.path, "?")
			for _, path := range []string{path + "?" + query, strings.ReplaceAll(r.pattern, ":", "%00%FF")} {
				if page, _ := admin.send(r.method, path, ""); page.Status >= http.StatusInternalServerError {
					t.Errorf("%s: status %d", path, page.Status)
				}
			}
		}
	})
}

func TestLinksStayBelowTheSubPath(t *testing.T) {
	s := open(t, testdb.SQLite(t), func(c *gateway.Config) { c.URL += "/sso" })
	s.IdP.Register(s.Config.URL, gatewaytest.Provider)
	routes := s.populate()
	admin := s.signIn("ada")
	if home := admin.get("/").is(http.StatusOK, "Overview"); home.URL.Path != "/sso/admin/" {
		t.Errorf("the start is %s", home.URL)
	}
	for _, r := range routes {
		if r.method == http.MethodGet {
			admin.get(r.path).lacks(`="/admin`, `="/me`, `="/"`, "/sso/sso")
		}
	}
}
