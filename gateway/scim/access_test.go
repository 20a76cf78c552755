package scim_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestLeavingAGroupRevokes(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		kim, sam, samID := c.mustLogIn("kim"), c.mustLogIn("sam"), c.user("sam")
		for i, r := range []struct {
			method, body string
			revokes      bool
		}{
			{"PATCH", operations(`{"op":"remove","path":"members[value eq \"` + samID + `\"]"}`), true},
			{"PATCH", operations(`{"op":"replace","path":"displayName","value":"renamed"}`), true},
			{"PATCH", operations(`{"op":"replace","path":"members","value":[]}`), true},
			{"DELETE", "", true},
			{"PATCH", operations(`{"op":"remove","path":"members"},{"op":"add","path":"members","value":` + memberList(samID) + `}`), false},
		} {
			name, room := fmt.Sprint("writers", i), kim.CreateRoom("plan")
			group := c.group(name, samID)
			kim.Grant(room, wire.Subject{Kind: wire.Everyone}, certs.Reader)
			kim.Grant(room, wire.Subject{Kind: wire.Group, Name: name, Provider: "corp"}, certs.Writer)
			writer, owner := sam.Certify(room), kim.Certify(room)
			c.want(204, r.method, "/Groups/"+group, r.body)
			narrowed := sam.Certify(room).Access.Role == certs.Reader
			if writer.Access.Role != certs.Writer || c.Revoked(writer) != r.revokes || narrowed != r.revokes || c.Revoked(owner) {
				t.Errorf("%s %s: role %v, revoked %t, narrowed %t, owner revoked %t", r.method, r.body, writer.Access.Role, c.Revoked(writer), narrowed, c.Revoked(owner))
			}
		}
	})
}

func TestDeletingAUserRevokes(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		id, kim := c.user("kim"), c.mustLogIn("kim")
		group, certificate := c.group("team", id), kim.Certify(kim.CreateRoom("plan"))
		c.want(204, "DELETE", "/Users/"+id, "")
		if _, err := c.logIn("kim"); err == nil || !c.Revoked(certificate) {
			t.Errorf("logging in gives %v, and revoked is %t", err, c.Revoked(certificate))
		}
		c.want(404, "DELETE", "/Users/"+id, "")
		c.want(404, "PATCH", "/Users/"+id, operations(`{"op":"replace","path":"active","value":true}`))
		sameSet(t, c.members(group))
		c.find("/Users", `userName pr or not (title pr)`).has(t, `{"totalResults":0}`)
		c.user("kim")
		if c.mustLogIn("kim").ID != kim.ID {
			t.Error("provisioned again, they are another person")
		}
	})
}

func TestSCIMCannotUndoOffboarding(t *testing.T) {
	c := onSQLite(t)
	path := "/Users/" + c.user("kim")
	_, err := c.Directory.Offboard(t.Context(), events.System, c.mustLogIn("kim").ID)
	must(t, err)
	staysOut := func(after string) {
		if _, err := c.logIn("kim"); err == nil {
			t.Errorf("they log in after %s", after)
		}
	}
	c.want(200, "PATCH", path, operations(`{"op":"replace","path":"active","value":false}`))
	c.want(200, "PATCH", path, operations(`{"op":"replace","path":"active","value":true}`))
	staysOut("reactivation")
	for _, user := range []string{`{"userName":"kim@corp.example","externalId":"kim"}`, `{"userName":"kim@corp.example","externalId":"new"}`} {
		c.want(204, "DELETE", path, "")
		path = "/Users/" + c.create("/Users", user)
		staysOut(user)
	}
}

func TestRequiredProvisioning(t *testing.T) {
	c := onSQLite(t, func(config *gateway.Config) { config.Providers[0].RequireProvisioning = true })
	if _, err := c.logIn("kim"); err == nil {
		t.Error("someone whom SCIM never mentioned logged in")
	}
	c.user("kim")
	c.mustLogIn("kim")
}

func TestProvidersAreApart(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		user := c.user("kim")
		group, other := c.group("eng", user), c.as("other", otherToken)
		c.as("corp", otherToken).want(401, "GET", "/Users", "")
		for _, path := range []string{"/Users/" + user, "/Groups/" + group} {
			for _, method := range []string{"GET", "PUT", "PATCH", "DELETE"} {
				other.want(404, method, path, `{"userName":"x","displayName":"x"}`)
			}
		}
		for _, endpoint := range []string{"/Users", "/Groups"} {
			other.get(endpoint).has(t, `{"totalResults":0}`)
			other.find(endpoint, `id eq "x" or id pr or not (id eq "x")`).has(t, `{"totalResults":0}`)
		}
		sameSet(t, other.members(other.group("eng", user)))
		other.create("/Users", `{"userName":"kim@corp.example","externalId":"kim","active":false}`)
		c.mustLogIn("kim")
	})
}

func TestTokens(t *testing.T) {
	c := onSQLite(t)
	c.get("/Users")
	c.as("corp", nextToken).get("/Groups")
	refusal := c.as("nobody", token).want(401, "GET", "/Users", "")
	for _, wrong := range []string{token[1:], token + "x", strings.ToUpper(token), ""} {
		if r := c.as("corp", wrong).want(401, "GET", "/Users", ""); r.text != refusal.text || r.header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("token %q: %s", wrong, r.text)
		}
	}
	c.as("other", "").want(401, "GET", "/Users", "") // whose second token is unset
	for range 14 {
		c.as("corp", "wrong").want(401, "GET", "/Schemas", "")
	}
	if r := c.as("corp", "wrong").want(429, "GET", "/Users", ""); r.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	c.get("/Schemas")

	activity, err := c.SCIM.Activity(t.Context(), "corp")
	must(t, err)
	if r := activity.Requests; len(r) != 3 || r[1].Token != "scim_token_next" || r[2].Token != "scim_token" || len(activity.Refused) != 18 {
		t.Errorf("the activity is %+v", activity)
	}
}

func TestAShortTokenCannotBeGuessedPastTheLimit(t *testing.T) {
	c := onSQLite(t)
	config := c.Config.Providers[1]
	config.Name, config.SCIMToken = "short", "password"
	must(t, c.Directory.SaveProvider(t.Context(), events.System, config, true))
	short := c.as("short", "password")
	short.get("/Users")
	for c.as("short", "guess").send("GET", "/Users", "").status == 401 {
	}
	short.want(429, "GET", "/Users", "")
	c.Clock.Advance(time.Minute)
	short.get("/Users")
}

func TestAProviderThatIsSwitchedOff(t *testing.T) {
	c := onSQLite(t)
	config := c.Config.Providers[1]
	config.Name = "stored"
	for _, r := range []struct {
		enabled bool
		token   string
		status  int
	}{{true, otherToken, 200}, {false, otherToken, 401}, {true, nextToken, 401}} {
		config.SCIMToken = r.token
		must(t, c.Directory.SaveProvider(t.Context(), events.System, config, r.enabled))
		c.as("stored", otherToken).want(r.status, "GET", "/Users", "")
	}
}

func TestActivityIsBoundedAndShared(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		path := "/Users/" + c.user("kim")
		for range 100 {
			c.get("/ResourceTypes")
		}
		c.Clock.Advance(time.Minute)
		c.find("/Users", `userName eq "kim@corp.example"`)
		c.want(200, "PATCH", path, operations(`{"op":"Replace","value":{"title":"Chief","active":"False"}}`))
		c.want(404, "GET", "/a%0Ab"+strings.Repeat("c", 1000), "")
		c.SCIM.Close()

		activity, err := c.Node().SCIM.Activity(t.Context(), "corp")
		must(t, err)
		r := activity.Requests
		if len(r) != 100 || !activity.LastContact().Equal(c.Clock.Now()) || r[0].Status != 404 || r[0].Problem == "" || len(r[0].Path) > 300 ||
			!strings.HasPrefix(r[0].Path, "/a b") || r[1].Summary != "active = false, replace title" || r[2].Summary != `userName eq "…": 1 found` {
			t.Errorf("%d requests, the last of them %+v", len(r), r[:3])
		}
	})
}

func TestParallelRequests(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		const n = 8
		nodes := []client{c, c}
		nodes[1].base = c.Node().Address + "/scim/corp/v2"
		users, group := c.users(n), c.group("team")
		created := make(chan string, 2*n)
		var all sync.WaitGroup
		for i := range n {
			all.Go(func() {
				c := nodes[i%2]
				created <- fmt.Sprint("user ", c.send("POST", "/Users", `{"userName":"twin"}`).status)
				created <- fmt.Sprint("group ", c.send("POST", "/Groups", `{"displayName":"twin"}`).status)
				for range 2 {
					c.send("PATCH", "/Groups/"+group, operations(`{"op":"add","path":"members","value":`+memberList(users[i])+`}`))
					c.send("PATCH", "/Users/"+users[0], operations(`{"op":"add","path":"roles","value":`+memberList(users[i])+`}`))
				}
			})
		}
		all.Wait()
		counts := map[string]int{}
		for range 2 * n {
			counts[<-created]++
		}
		if fmt.Sprint(counts) != "map[group 201:1 group 409:7 user 201:1 user 409:7]" {
			t.Errorf("creating the same user and group at once: %v", counts)
		}
		sameSet(t, c.members(group), users...)
		sameSet(t, c.get("/Users/"+users[0]).each("roles", "value"), users...)
	})
}
