package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	formHeader = "Content-Type: application/x-www-form-urlencoded\r\n"
	scimHeader = "Authorization: Bearer " + scimToken + "\r\n"
)

func TestServerPastItsLimits(t *testing.T) {
	t.Parallel()
	o := newCappedOrg(t)
	o.overloadAPI()
	o.overloadPages()
	o.overloadSCIM()
	o.overloadCertifiedRoom()
	o.overloadBentoRoom()
	o.ada.createRoom("after.json").write(visionSlide, "Still serving").sync().exits(0)
}

// refusesBody sends one byte too many, and then far too many.
func (o cappedOrg) refusesBody(request, headers, head string, limit int64, status int, cause string) {
	o.t.Helper()
	for _, size := range []int64{limit + 1, farPast} {
		o.refuses(request, headers, padded(head, 'a', size), status, cause)
	}
}

// overloadAPI tries every route to which the API's description gives a body.
func (o cappedOrg) overloadAPI() {
	var api struct{ Paths map[string]object }
	must(0, yaml.Unmarshal([]byte(readFile("../docs/openapi.yaml")), &api))
	o.ada.createRoom("plan.json")
	room := parse[[]struct{ Name string }](o.ada.run("room", "list", "--json"))[0].Name
	bearer, routes := "Authorization: Bearer "+o.token+"\r\n", 0
	for path, methods := range api.Paths {
		for method, operation := range methods {
			if operation, _ := operation.(object); operation["requestBody"] != nil {
				routes++
				request := strings.ToUpper(method) + " " + strings.NewReplacer("{room}", room, "{provider}", "other").Replace(path)
				o.refusesBody(request, bearer+formHeader, `{"a":"`, 256<<10, 413, "at most 256 KiB")
			}
		}
	}
	if routes < 16 {
		o.t.Errorf("only %d routes were tried", routes)
	}
	o.refuses("POST "+wire.PathRooms, bearer, padded("", '[', farPast), 400, "depth")
	o.refuses("GET "+wire.PathMe, "Cookie: "+strings.Repeat("a", 128<<10)+"\r\n", padded("", 0, 0), 431, "Too Large")
}

func (o cappedOrg) overloadPages() {
	o.refusesBody("POST /auth/corp/callback", formHeader, "state=", 2<<20, 400, "too large")
	o.refusesBody("POST /auth/corp/logout", formHeader, "logout_token=", 2<<20, 400, "logout was refused")
	o.refusesBody("POST "+wire.PathDevicePage, formHeader, "user_code=", 2<<20, 413, "at most 2048 KiB")

	browser, cookies := testidp.NewBrowser(ada.Subject), ""
	must(browser.Visit(o.t.Context(), o.url+"/admin/"))
	for _, cookie := range browser.Client.Jar.Cookies(must(url.Parse(o.url + "/admin/"))) {
		cookies += "Cookie: " + cookie.String() + "\r\n"
	}
	o.refusesBody("POST /admin/inspector", cookies+formHeader, "chain=", 4<<20, 413, "at most 4 MiB")
}

func (o cappedOrg) overloadSCIM() {
	const users, groups = "POST /scim/corp/v2/Users", "POST /scim/corp/v2/Groups"
	o.refusesBody(users, scimHeader, `{"userName":"`, 1<<20, 413, "at most 1 MiB")
	o.refusesBody(users+"/.search", scimHeader, `{"filter":"`, 1<<20, 413, "at most 1 MiB")
	o.refuses(groups, scimHeader, padded(`{"displayName":"`, 'a', farPast), 413, "at most 32 MiB")
	o.refuses(users, scimHeader, padded(`{"a":`, '[', 100_000), 400, "not valid JSON")
	o.refuses(groups, scimHeader, strings.NewReader(`{"displayName":"g","members":[`+strings.Repeat("{},", 10<<20)+"{}]}"), 413, "at most")
	var certificates string
	for _, letter := range "abcde" {
		certificates += `{"value":"` + strings.Repeat(string(letter), 16<<10) + `"},`
	}
	for body, cause := range map[string]string{
		`{"userName":"` + strings.Repeat("a", 1025) + `"}`:                         "1024 bytes",
		`{"userName":"a","title":"` + strings.Repeat("a", 16<<10+1) + `"}`:         "16384 bytes",
		`{"userName":"a","emails":[{"value":"` + strings.Repeat("a", 321) + `"}]}`: "320 bytes",
		`{"userName":"a","x509Certificates":[` + certificates + `{}]}`:             "65536 bytes",
	} {
		o.refuses(users, scimHeader, strings.NewReader(body), 4, cause)
	}
	o.refuses("GET /scim/corp/v2/Users?filter="+strings.Repeat("a", 8<<10+1), scimHeader, padded("", 0, 0), 400, "8192 bytes")
}

// rawSocket sends what no client of ours would.
type rawSocket struct {
	*websocket.Conn
	t testing.TB
}

func dialRaw(t testing.TB, address string) rawSocket {
	conn, _, err := websocket.Dial(t.Context(), address, nil) //nolint:bodyclose // the library does
	must(0, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return rawSocket{conn, t}
}

func (s rawSocket) send(kind websocket.MessageType, message io.Reader) (sent int64) {
	out := must(s.Writer(s.t.Context(), kind))
	sent, _ = io.CopyBuffer(out, message, make([]byte, 256<<10))
	_ = out.Close()
	return sent
}

// awaits skips messages until one holds a text.
func (s rawSocket) awaits(text string) []byte {
	s.t.Helper()
	defer time.AfterFunc(patience, func() { _ = s.CloseNow() }).Stop()
	for {
		if _, data, err := s.Read(s.t.Context()); err != nil {
			s.t.Fatalf("no message held %q: %v", text, err)
		} else if strings.Contains(string(data), text) {
			return data
		}
	}
}

// ends skips messages until the socket is closed.
func (s rawSocket) ends() (err error) {
	defer time.AfterFunc(patience, func() { _ = s.CloseNow() }).Stop()
	for err == nil {
		_, _, err = s.Read(s.t.Context())
	}
	return err
}

func (s rawSocket) refuses(size int64, cause string) {
	s.t.Helper()
	began := time.Now()
	s.send(websocket.MessageText, padded(`{"k":"big","kind":"live","d":"`, 'A', size))
	s.awaits(cause)
	s.t.Logf("%v: a message of %d KiB", time.Since(began), size>>10)
}

func (s rawSocket) hangsUpOnAFlood() {
	s.t.Helper()
	began := time.Now()
	sent := s.send(websocket.MessageText, padded("", 'A', farPast))
	s.t.Logf("%v: a flood, after %d KiB", time.Since(began), sent>>10)
	if sent == farPast {
		s.t.Error("the whole message was read")
	}
}

func (o cappedOrg) socketURL(room string) string {
	return "ws" + strings.TrimPrefix(o.url, "http") + "/d/" + room
}

func (o cappedOrg) overloadCertifiedRoom() {
	owner := must(certs.GenerateKey())
	room := (&testorg.Org{Root: owner, Issuer: owner}).NewRoom(wire.Deck)
	room.Spec.Anchor.Kind = certs.AnchorPersonal
	room.Name = room.Spec.Name()
	stranger := dialRaw(o.t, o.socketURL(room.Name))
	stranger.refuses(wire.MaxJoinBytes+1, string(wire.CodeTooLarge))

	s, member := dialRaw(o.t, o.socketURL(room.Name)), room.Member("bo", testorg.Access(certs.Writer), time.Now(), time.Hour)
	nonce := must(wire.DecodeMessage(s.awaits("challenge"))).Nonce
	proof := must(certs.Sign(member.Key, wire.JoinDigest(nonce, room.Name, o.config["listen"].(string))))
	join := wire.Message{Control: wire.CtlJoin, Join: &wire.Join{Spec: room.Spec, Chain: member.Chain, Proof: proof}}
	must(0, s.Write(o.t.Context(), websocket.MessageText, join.Encode()))
	ticket := "Authorization: Bearer " + must(wire.DecodeMessage(s.awaits("ready"))).Ticket + "\r\n"
	o.refusesBlob("/b/"+room.Name+"/0123456789abcdef", ticket, wire.MaxBlobBytes)
	s.refuses(wire.MaxMessageBytes+1, fmt.Sprint("past the limit of ", wire.MaxMessageBytes))
	s.hangsUpOnAFlood()
}

func (o cappedOrg) overloadBentoRoom() {
	const token = "?tok=0123456789"
	s := dialRaw(o.t, o.socketURL("ropen")+token)
	s.awaits("ready")
	s.refuses(wire.MaxBentoMessageBytes+1, `"max":1900000`)
	o.refusesBlob("/b/ropen/0123456789abcdef"+token, "", wire.MaxBentoBlobBytes)
}

func (o cappedOrg) refusesBlob(path, headers string, limit int64) {
	o.t.Helper()
	cause := fmt.Sprint(limit, " bytes")
	o.refuses("PUT "+path, headers, padded("", 0, farPast), http.StatusRequestEntityTooLarge, cause)
	for _, size := range []int64{limit + 1, farPast} {
		o.refuses("PUT "+path, fmt.Sprintf("%sContent-Length: %d\r\n", headers, size), padded("", 0, size), http.StatusRequestEntityTooLarge, cause)
	}
}
