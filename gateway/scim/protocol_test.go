package scim_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/events"
)

const kim = `{"userName":"kim","externalId":"A","title":"Engineer","name":{"givenName":"Kim","familyName":"Owner"},
	"emails":[{"type":"work","value":"kim@corp.example","primary":true}],"` + enterprise + `":{"department":"Eng"}}`

var userPatches = []struct{ operations, want string }{
	{`{"op":"Replace","path":"name.familyName","value":"Other"}`, `{"name":{"givenName":"Kim","familyName":"Other"}}`},
	{`{"op":"replace","path":"name","value":{"FamilyName":"Other"}}`, `{"name":{"givenName":"Kim","familyName":"Other"}}`},
	{`{"op":"replace","value":{"name.givenName":"K","ENT:employeeNumber":12345678901234567890,"emails[type eq \"work\"].value":"k@corp.example"}}`,
		`{"name":{"givenName":"K","familyName":"Owner"},"ENT":{"department":"Eng","employeeNumber":"12345678901234567890"},"emails":[{"type":"work","value":"k@corp.example","primary":true}]}`},
	{`{"op":"Add","path":"phoneNumbers[type eq \"mobile\"].value","value":"555"}`, `{"phoneNumbers":[{"type":"mobile","value":"555"}]}`},
	{`{"op":"Replace","path":"addresses[type eq \"work\"].locality","value":"Oslo"},{"op":"Add","path":"addresses[type eq \"Work\"].country","value":"NO"}`,
		`{"addresses":[{"type":"work","locality":"Oslo","country":"NO"}]}`},
	{`{"op":"add","path":"addresses","value":[{"locality":"Oslo"},{"locality":"Lund"}]}`, `{"addresses":[{"locality":"Oslo"},{"locality":"Lund"}]}`},
	{`{"op":"Add","path":"roles[primary eq \"True\"].value","value":"Admin"}`, `{"roles":[{"primary":true,"value":"Admin"}]}`},
	{`{"op":"Add","path":"ENT:manager","value":"M"}`, `{"ENT":{"department":"Eng","manager":{"value":"M"}}}`},
	{`{"op":"Add","path":"manager","value":[{"$ref":null,"value":"M"}]}`, `{"ENT":{"department":"Eng","manager":{"value":"M"}}}`},
	{`{"op":"Add","path":"ENT:manager.value","value":"M"},{"op":"Replace","path":"ENT:manager","value":""}`, `{"ENT":{"department":"Eng"}}`},
	{`{"op":"replace","value":{"ENT":{"division":"R&D"}}}`, `{"ENT":{"department":"Eng","division":"R&D"}}`},
	{`{"op":"Remove","path":"ENT.department"}`, `{"ENT":null,"schemas":["urn:ietf:params:scim:schemas:core:2.0:User"]}`},
	{`{"op":"Remove","path":"title","value":"Engineer"},{"op":"replace","path":"name","value":null}`, `{"title":null,"name":null}`},
	{`{"op":"Remove","path":"emails[type eq \"work\"].value"}`, `{"emails":null}`},
	{`{"op":"remove","path":"emails[type eq \"home\"]"}`, `{"emails":[{"type":"work","value":"kim@corp.example","primary":true}]}`},
	{`{"op":"remove","path":"emails[value ew \".EXAMPLE\" and not (primary eq false)]"}`, `{"emails":null}`},
	{`{"op":"remove","path":"emails","value":[{"value":"KIM@corp.example"}]}`, `{"emails":null}`},
	{`{"op":"add","path":"emails","value":[{"value":"k@x.example","primary":"true"}]}`,
		`{"emails":[{"type":"work","value":"kim@corp.example","primary":false},{"value":"k@x.example","primary":true}]}`},
	{`{"op":"replace","path":"emails","value":{"value":"k@x.example"}}`, `{"emails":[{"value":"k@x.example"}]}`},
	{`{"op":"replace","path":"emails.value","value":"k@x.example"}`, `{"emails":[{"type":"work","value":"k@x.example","primary":true}]}`},
	{`{"op":"replace","path":"userName","value":"CORP\\kim"},{"op":"remove","path":"externalId"}`, `{"userName":"CORP\\kim","externalId":null}`},
	{`{"op":"add","path":"groups","value":[{"value":"x"}]},{"op":"add","path":"v","value":2}`, `{"groups":[],"v":null}`},
}

var withURN = strings.NewReplacer("ENT", enterprise).Replace

func TestPatchingAUser(t *testing.T) {
	c := onSQLite(t)
	path := "/Users/" + c.create("/Users", kim)
	for _, r := range userPatches {
		c.want(200, "PUT", path, kim)
		c.want(200, "PATCH", path, operations(withURN(r.operations))).has(t, withURN(r.want))
		changes := c.Recorded(events.AccountChanged)[0].Seq
		c.want(200, "PATCH", path, operations(withURN(r.operations)))
		c.get(path).has(t, withURN(r.want))
		if c.Recorded(events.AccountChanged)[0].Seq != changes {
			t.Errorf("repeating %s made a change", r.operations)
		}
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	c := onSQLite(t)
	id := c.create("/Users", kim)
	user, group := "/Users/"+id, "/Groups/"+c.group("team", id)
	before := c.get(user).text + c.get(group).text
	patch := func(operation string) string {
		return operations(`{"op":"replace","path":"displayName","value":"new"},` + operation)
	}
	for _, r := range []struct {
		method, path, body string
		status             int
		kind               any
	}{
		{"POST", "/Users", `{"displayName":"x"}`, 400, "invalidValue"},
		{"POST", "/Users", `{"userName":"a\nb"}`, 400, "invalidValue"},
		{"POST", "/Users", `{"userName":"x","title":"\u0000"}`, 400, "invalidValue"},
		{"POST", "/Users", `{"userName":"x","externalId":"A"}`, 409, "uniqueness"},
		{"POST", "/Users", `{"userName":"x"}{}`, 400, "invalidSyntax"},
		{"POST", "/Users", "{\"userName\":\"\xe9\"}", 400, "invalidSyntax"},
		{"POST", "/Users", `null`, 400, "invalidSyntax"},
		{"POST", "/Users", strings.Repeat(`{"a":`, 20_000), 400, "invalidSyntax"},
		{"POST", "/Users", strings.Repeat(" ", 1<<20+1), 413, nil},
		{"POST", "/Groups", `{"members":[` + strings.Repeat(`{},`, 300_000), 413, nil},
		{"PUT", user, `{}`, 400, "invalidValue"},
		{"PUT", group, `{}`, 400, "invalidValue"},
		{"PATCH", user, `{}`, 400, "invalidSyntax"},
		{"PATCH", user, patch(`{"op":"move","path":"title"}`), 400, "invalidSyntax"},
		{"PATCH", user, patch(`{"op":"remove"}`), 400, "noTarget"},
		{"PATCH", user, patch(`{"op":"remove","path":"active"}`), 400, "invalidValue"},
		{"PATCH", user, patch(`{"op":"remove","path":"userName"}`), 400, "invalidValue"},
		{"PATCH", user, patch(`{"op":"replace","path":"active","value":"nope"}`), 400, "invalidValue"},
		{"PATCH", user, patch(`{"op":"replace","path":"emails[type eq \"work\"","value":"x"}`), 400, "invalidPath"},
		{"PATCH", user, patch(`{"op":"replace","path":"emails[type sw \"h\"].value","value":"x"}`), 400, "noTarget"},
		{"PATCH", user, patch(`{"op":"add","path":"roles","value":[` + strings.Repeat(`"r",`, 100) + `"r"]}`), 413, nil},
		{"PATCH", user, operations(strings.Repeat(`{"op":"remove","path":"emails[value pr]"},`, 1025) + `{}`), 413, nil},
		{"PATCH", user, operations(strings.Repeat(`{},`, 10_000) + `{}`), 413, nil},
		{"PATCH", group, patch(`{"op":"add","path":"members","value":[` + strings.Repeat(`0,`, 200_000) + `0]}`), 413, nil},
		{"PATCH", group, patch(`{"op":"replace","path":"members"}`), 400, "invalidValue"},
		{"PATCH", group, patch(`{"op":"remove","path":"members","value":[{"display":"kim"}]}`), 400, "invalidValue"},
		{"PATCH", group, patch(`{"op":"remove","path":"members","value":""}`), 400, "invalidValue"},
		{"PATCH", group, patch(`{"op":"remove","path":"members[display eq \"kim\"]"}`), 400, "invalidFilter"},
		{"PATCH", group, patch(`{"op":"remove","path":"members[]"}`), 400, "invalidPath"},
		{"PATCH", group, operations(`{"op":"remove","path":"members"},{"op":"remove","path":"displayName"}`), 400, "invalidValue"},
		{"GET", "/Users?filter=userName+eq+%22100%%22", "", 400, "invalidSyntax"},
		{"GET", "/Users/%00", "", 404, nil},
		{"GET", user + "/x", "", 404, nil},
		{"DELETE", "/Users/", "", 405, nil},
		{"POST", "/Schemas", "{}", 405, nil},
		{"POST", "/Bulk", "{}", 501, nil},
	} {
		if got := c.want(r.status, r.method, r.path, r.body); got.body["scimType"] != r.kind || got.body["detail"] == "" {
			t.Errorf("%.200s: got %s, want %v", r.body, got.text, r.kind)
		}
	}
	if after := c.get(user).text + c.get(group).text; after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}

var filters = map[string]string{
	`emails[type eq "x" or (type eq "home" and not (value ew "😀"))]`: "Z",
	`emails[type[value pr]]`:                 "invalid",
	`userName eq "corp\\Zoë \"Z\""`:          "Z",
	`userName eq "CORP\u005czo\u00eb \"z\""`: "Z",
	`userName eq "o'neil+1%_;@corp.example"`: "O",
	`userName eq "' OR 1=1 --"`:              "",
	`userName eq "x].value eq y"`:            "",
	`userName eq ""`:                         "",
	`externalId eq "a"`:                      "",
	`externalId sw "a"`:                      "",
	`userName ne "kim"`:                      "O Z",
	`userName co "%"`:                        "O",
	`userName co "?"`:                        "",
	`userName sw "K"`:                        "A",
	`userName ew "Ë \"z\""`:                  "Z",
	`userName ew "a long way past kim"`:      "",
	`userName gt "kim"`:                      "O",
	`userName le "kim"`:                      "A Z",
	`active eq false`:                        "O",
	`active ne "False"`:                      "A Z",
	`title pr`:                               "A",
	`title eq null`:                          "O Z",
	`not (title eq "engineer")`:              "O Z",
	`title eq " ENGINEER"`:                   "A",
	`name.familyName co "WN"`:                "A",
	`ENT:department eq "eng"`:                "A",
	`urn:ietf:params:scim:schemas:core:2.0:User:userName pr`: "A O Z",
	`emails pr`:                                                 "A Z",
	`emails co "@corp"`:                                         "A Z",
	`emails.value eq "Z2@corp.example"`:                         "Z",
	`emails[type eq "work" and primary eq true]`:                "A",
	`emails[type eq "home" or type eq "other"].value pr`:        "Z",
	`emails[type eq "home" or type eq "x"].value sw "z1"`:       "",
	`emails[type eq "work"].value sw "z2"`:                      "",
	`active eq false or userName eq "kim" and title eq "no"`:    "O",
	`(active eq false OR userName eq "kim") AND title pr`:       "A",
	`  userName   eq   "kim"  `:                                 "A",
	`meta.created lt "2001-01-01T00:00:00+02:00"`:               "",
	`meta.lastModified ge "2001-01-01T00:00:00.5Z" and name pr`: "invalid",
	`userName eq kim`:                                           "invalid",
	`userName eq "a\u0000"`:                                     "invalid",
	`userName zz "kim"`:                                         "invalid",
	`shoeSize eq 9`:                                             "invalid",
	`active gt true`:                                            "invalid",
	`phoneNumbers.value pr`:                                     "invalid",
	`title[value pr]`:                                           "invalid",
	`meta.created gt "today"`:                                   "invalid",
	strings.Repeat("(", 17) + "id pr" + strings.Repeat(")", 17): "invalid",
	strings.Repeat("(", 16) + "id pr" + strings.Repeat(")", 16): "A O Z",
	strings.Repeat("id pr or ", 200) + "id pr":                  "invalid",
	strings.Repeat("id pr or ", 199) + "id pr":                  "A O Z",
}

func TestFilters(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		c.create("/Users", kim)
		c.create("/Users", `{"userName":"O'Neil+1%_;@corp.example","externalId":"O","active":false}`)
		since := c.Clock.Now()
		c.Clock.Advance(time.Second)
		c.create("/Users", `{"userName":"CORP\\Zoë \"Z\"","externalId":"Z","emails":[{"type":"work","value":"z1@corp.example"},{"type":"home","value":"z2@corp.example"}]}`)
		sameSet(t, c.find("/Users", `meta.lastModified gt "`+since.Format(time.RFC3339)+`"`).each("Resources", "externalId"), "Z")
		for filter, want := range filters {
			r := c.send("GET", "/Users?filter="+url.QueryEscape(withURN(filter)), "")
			got := r.text
			if r.status == 200 {
				got = strings.Join(sorted(r.each("Resources", "externalId")), " ")
			} else if r.body["scimType"] == "invalidFilter" {
				got = "invalid"
			}
			if got != want {
				t.Errorf("%.100s: got %q, want %q", filter, got, want)
			}
		}
	})
}

func TestAttributes(t *testing.T) {
	c := onSQLite(t)
	id := c.create("/Users", kim)
	group := c.group("team", id)
	for query, want := range map[string]string{
		"":                                       `{"groups":[{"value":"` + group + `","display":"team"}]}`,
		"attributes=userName":                    `{"id":"` + id + `","userName":"kim","title":null,"meta":null,"groups":null}`,
		"attributes=NAME.givenName,+emails.type": `{"name":{"givenName":"Kim"},"emails":[{"type":"work"}],"userName":null}`,
		"attributes=name.givenName,name,nothing": `{"name":{"givenName":"Kim","familyName":"Owner"}}`,
		"attributes=ENT:department":              `{"ENT":{"department":"Eng"},"name":null}`,
		"excludedAttributes=id,name.givenName&excludedAttributes=ENT": `{"id":"` + id + `","name":{"familyName":"Owner"},"ENT":null,"title":"Engineer"}`,
	} {
		c.get("/Users/"+id+"?"+withURN(query)).has(t, withURN(want))
	}
	c.want(200, "PATCH", "/Groups/"+group+"?attributes=displayName", operations(`{"op":"replace","path":"displayName","value":"crew"}`)).
		has(t, `{"displayName":"crew","members":null}`)
	c.want(200, "POST", "/Groups/.search", `{"filter":"displayName sw \"cr\"","attributes":["displayName"],"count":1,"startIndex":null}`).
		has(t, `{"Resources":[{"schemas":["urn:ietf:params:scim:schemas:core:2.0:Group"],"id":"`+group+`","displayName":"crew"}]}`)
}

func TestDiscovery(t *testing.T) {
	c := onSQLite(t)
	c.get("/ServiceProviderConfig").has(t, `{"patch":{"supported":true},"filter":{"supported":true,"maxResults":1000},"changePassword":{"supported":false}}`)
	types := c.get("/ResourceTypes")
	sameSet(t, types.each("Resources", "endpoint"), "/Users", "/Groups")
	schemas := c.get("/Schemas")
	sameSet(t, schemas.each("Resources", "id"), append(types.each("Resources", "schema"), enterprise)...)
	if strings.Contains(schemas.text, `"name":"password"`) || !strings.Contains(schemas.text, `"name":"userName"`) {
		t.Error("the user schema must have userName and no password")
	}
	c.want(404, "GET", "/Schemas/urn:other", "")
	c.want(403, "GET", "/ResourceTypes?filter=name+pr", "")
}
