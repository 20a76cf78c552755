package saml_test

import (
	"bytes"
	"compress/flate"
	"crypto"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"
	crewjam "github.com/crewjam/saml"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

func TestBadResponsesAreRefused(t *testing.T) {
	edit := func(pairs ...string) func(*fake) { return func(f *fake) { f.edits = pairs } }
	tamper := func(old, replacement string) func(*fake) {
		return func(f *fake) { f.tamper = func(s string) string { return strings.Replace(s, old, replacement, 1) } }
	}
	shift := func(d time.Duration) func(*fake) {
		return func(f *fake) { f.edits = []string{f.in(0), f.in(d), f.in(5 * time.Minute), f.in(d + 5*time.Minute)} }
	}
	for name, c := range map[string]struct {
		spoil   func(*fake)
		mention string
	}{
		"unsigned":             {func(f *fake) { f.signAssertion, f.signResponse = false, false }, "signature"},
		"signed by a stranger": {func(f *fake) { f.signer = nextKey() }, "current certificate"},
		"by an encryption key": {func(f *fake) {
			f.metadata, f.signer = metadataXML(keyXML("encryption", nextKey()), keyXML("signing", idpKey()), redirectEndpoints), nextKey()
		}, "current certificate"},
		"SHA-1":             {func(f *fake) { f.hash = crypto.SHA1 }, "SHA-256"},
		"altered subject":   {tamper(">kim<", ">lee<"), "signature"},
		"altered group":     {tamper(">eng<", ">admins<"), "signature"},
		"expired":           {shift(-time.Hour), "1h0m0s behind"},
		"from the future":   {shift(time.Hour), "1h0m0s ahead"},
		"expired condition": {func(f *fake) { f.edits = []string{f.in(5*time.Minute) + `">`, f.in(-time.Hour) + `">`} }, "expired"},
		"ended session": {func(f *fake) {
			f.edits = []string{"SessionIndex", `SessionNotOnOrAfter="` + f.in(0) + `" SessionIndex`}
		}, "SessionNotOnOrAfter"},
		"another audience":    {edit(spEntity, "https://other.test"), `["https://other.test"]`},
		"no audience":         {edit("<a:AudienceRestriction><a:Audience>"+spEntity+"</a:Audience></a:AudienceRestriction>", ""), spEntity},
		"another address":     {edit(`Destination="`+acsURL, `Destination="https://other.test`), "other.test"},
		"another recipient":   {edit(`Recipient="`+acsURL, `Recipient="https://other.test`), "Recipient"},
		"another issuer":      {edit(idpEntity, "https://other.test"), "other.test"},
		"a foreign assertion": {edit("<a:Issuer>"+idpEntity, "<a:Issuer>https://other.test"), "other.test"},
		"another request":     {edit(`Data InResponseTo="`, `Data InResponseTo="x`), "another request"},
		"not a bearer":        {edit("cm:bearer", "cm:holder-of-key"), "bearer"},
		"unknown condition":   {edit("</a:Conditions>", "<a:Condition/></a:Conditions>"), "ondition"},
		"no status":           {edit(`<p:StatusCode Value="`+crewjam.StatusSuccess+`"/>`, ""), "Success, received nothing"},
		"refused by the IdP": {edit(`Success"/>`,
			`Requester"><p:StatusCode Value="urn:oasis:names:tc:SAML:2.0:status:InvalidNameIDPolicy"/></p:StatusCode><p:StatusMessage>MSIS7070</p:StatusMessage>`,
		), "Requester InvalidNameIDPolicy MSIS7070"},
		"doubly asserted": {func(f *fake) {
			f.arrange = func(response, assertion *etree.Element) { response.AddChild(assertion.Copy()) }
		}, "one assertion"},
		"asserted and encrypted": {func(f *fake) {
			f.arrange = func(response, _ *etree.Element) {
				response.AddChild(parseXML(`<EncryptedAssertion xmlns="urn:oasis:names:tc:SAML:2.0:assertion"/>`))
			}
		}, "one assertion"},
		"wrapped in a forgery": {func(f *fake) {
			f.tamper = func(text string) string {
				response := parseXML(text)
				forged := response.FindElement("Assertion")
				genuine := forged.Copy()
				forged.FindElement("Subject/NameID").SetText("lee")
				forged.CreateElement("a:Advice").AddChild(genuine)
				return writeXML(response)
			}
		}, "signature"},
		"an entity": {func(f *fake) {
			f.tamper = func(s string) string {
				return `<!DOCTYPE r [<!ENTITY e "kim">]>` + strings.Replace(s, ">kim<", ">&e;<", 1)
			}
		}, "entity"},
		"deeply nested": {tamper("<p:Status>", strings.Repeat("<x>", 200)+strings.Repeat("</x>", 200)+"<p:Status>"), "valid SAML message"},
		"too many tags": {tamper("<p:Status>", strings.Repeat("<x/>", 25_000)+"<p:Status>"), "XML tags"},
		"oversized":     {tamper("<p:Status>", strings.Repeat(" ", idp.MaxMessageBytes)+"<p:Status>"), "at most"},
	} {
		for _, signed := range []string{"assertion", "response"} {
			t.Run(name+", signed "+signed, func(t *testing.T) {
				f := newFake(t)
				f.signAssertion, f.signResponse = signed == "assertion", signed == "response"
				c.spoil(f)
				login, err := f.login()
				testidp.WantFailure(t, err, idp.StepResponse, c.mention)
				equal(t, login, idp.Login{})
			})
		}
	}
}

func TestAClockMayBeOffEitherWay(t *testing.T) {
	for _, off := range []time.Duration{time.Second - idp.ClockSkew, idp.ClockSkew - time.Second} {
		f := newFake(t)
		f.edits = []string{f.in(0), f.in(off)}
		f.identity()
	}
}

func TestTheEarliestSessionEndCounts(t *testing.T) {
	f := newFake(t)
	statement := func(end time.Duration) string {
		return `<a:AuthnStatement AuthnInstant="` + f.in(0) + `" SessionNotOnOrAfter="` + f.in(end) + `"><a:AuthnContext/></a:AuthnStatement>`
	}
	f.edits = []string{"<a:AttributeStatement>", statement(time.Hour) + statement(2*time.Hour) + "<a:AttributeStatement>"}
	equal(t, must(f.login()).NotAfter.Sub(start), time.Hour)
}

// Canonical XML drops comments, so one can be added without breaking a signature.
func TestACommentDoesNotShortenAValue(t *testing.T) {
	f := newFake(t)
	f.edits = []string{">kim<", ">kim.other<", ">eng<", ">eng.other<"}
	f.tamper = func(s string) string { return strings.ReplaceAll(s, ".other<", "<!---->.other<") }
	id := f.identity()
	equal(t, []any{id.Subject, id.Groups}, []any{"kim.other", []string{"eng.other"}})
}

func TestAnArtifactIsNeverResolved(t *testing.T) {
	f := newFake(t)
	_, flow := f.begin(idp.BeginOptions{})
	_, err := f.provider().Finish(t.Context(), flow, url.Values{"RelayState": {flow.State}, "SAMLart": {"AAQAAA=="}})
	testidp.WantFailure(t, err, idp.StepResponse, "HTTP-POST")
}

func TestForceAuthnIsVerified(t *testing.T) {
	f := newFake(t)
	_, flow := f.begin(idp.BeginOptions{Reauthenticate: true})
	f.edits = []string{`AuthnInstant="` + f.in(0), `AuthnInstant="` + f.in(-time.Hour)}
	_, err := f.provider().Finish(t.Context(), flow, f.respond(flow))
	testidp.WantFailure(t, err, idp.StepResponse, "a sign-in after")
	f.identity()
}

func (f *fake) logoutRequest(post bool) *http.Request {
	message := f.element(`<p:LogoutRequest xmlns:p="` + protocolSAML2 + `" xmlns:a="urn:oasis:names:tc:SAML:2.0:assertion" ID="l1" Version="2.0" IssueInstant="` +
		f.in(0) + `" Destination="` + sloURL + `"><a:Issuer>` + idpEntity +
		`</a:Issuer><a:NameID>kim</a:NameID><p:SessionIndex>s1</p:SessionIndex><p:SessionIndex>s2</p:SessionIndex></p:LogoutRequest>`)
	if post {
		if f.signer != nil {
			message = f.sign(message)
		}
		form := url.Values{"SAMLRequest": {base64.StdEncoding.EncodeToString([]byte(writeXML(message)))}, "RelayState": {"relay"}}
		r := httptest.NewRequest(http.MethodPost, "/logout", strings.NewReader(form.Encode()))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return r
	}
	var packed bytes.Buffer
	w := must(flate.NewWriter(&packed, flate.BestSpeed))
	must(w.Write([]byte(writeXML(message))))
	_ = w.Close()
	query := "SAMLRequest=" + url.QueryEscape(base64.StdEncoding.EncodeToString(packed.Bytes())) + "&RelayState=relay"
	if f.signer != nil {
		// Escaped in lower case, as AD FS does: the signature covers the query as sent.
		query += "&SigAlg=" + strings.ToLower(url.QueryEscape(f.signing().GetSignatureMethodIdentifier()))
		query += "&Signature=" + url.QueryEscape(base64.StdEncoding.EncodeToString(must(f.signing().SignString(query))))
	}
	return httptest.NewRequest(http.MethodGet, "/logout?"+query, nil)
}

func TestSingleLogout(t *testing.T) {
	for post, endpoints := range map[bool]string{false: redirectEndpoints, true: postEndpoints} {
		f := newFake(t)
		f.metadata = metadataXML(keyXML("", idpKey()), strings.Replace(endpoints, `/slo"`, `/slo" ResponseLocation="https://idp.test/done"`, 1))
		logout := must(f.provider().ReceiveLogout(t.Context(), f.logoutRequest(post)))
		equal(t, []any{logout.Owner, logout.SessionIDs}, []any{"kim", []string{"s1", "s2"}})
		reply := f.openSigned(*logout.Reply, "SAMLResponse")
		equal(t, []string{reply.SelectAttrValue("InResponseTo", ""), reply.SelectAttrValue("Destination", "")}, []string{"l1", "https://idp.test/done"})
		equal(t, reply.FindElement("Status/StatusCode").SelectAttrValue("Value", ""), crewjam.StatusSuccess)

		_, err := f.provider().ReceiveLogout(t.Context(), f.logoutRequest(post))
		testidp.WantFailure(t, err, idp.StepLogout, "already used")

		for name, spoil := range map[string]func(*fake){
			"unsigned":       func(f *fake) { f.signer = nil },
			"a stranger":     func(f *fake) { f.signer = nextKey() },
			"SHA-1":          func(f *fake) { f.hash = crypto.SHA1 },
			"expired":        func(f *fake) { f.edits = []string{f.in(0), f.in(-time.Hour)} },
			"misaddressed":   func(f *fake) { f.edits = []string{sloURL, "https://other.test"} },
			"another issuer": func(f *fake) { f.edits = []string{idpEntity, "https://other.test"} },
			"oversized":      func(f *fake) { f.edits = []string{"<a:NameID>", strings.Repeat(" ", 64<<10) + "<a:NameID>"} },
			"nobody":         func(f *fake) { f.edits = []string{">kim<", "> <"} },
			"no NameID":      func(f *fake) { f.edits = []string{"<a:NameID>kim</a:NameID>", ""} },
		} {
			t.Run(name, func(t *testing.T) {
				f := newFake(t)
				spoil(f)
				_, err := f.provider().ReceiveLogout(t.Context(), f.logoutRequest(post))
				testidp.WantFailure(t, err, idp.StepLogout)
			})
		}
	}
}

// Whatever is done to a signed response, it signs in nobody else.
func FuzzResponse(f *testing.F) {
	peer := newFake(f)
	peer.env.Replay = forgetfulCache{}
	flow := idp.NewFlow("corp", start, idp.BeginOptions{})
	flow.Nonce = "id1"
	seed := must(base64.StdEncoding.DecodeString(peer.respond(flow).Get("SAMLResponse")))
	// Each worker has keys of its own, so the input is a splice into its seed.
	f.Add(uint16(0), uint8(0), "")
	f.Add(uint16(bytes.Index(seed, []byte("kim"))+1), uint8(0), "<!---->")
	f.Fuzz(func(t *testing.T, offset uint16, cut uint8, insert string) {
		at := int(offset) % len(seed)
		text := string(seed[:at]) + insert + string(seed[min(at+int(cut), len(seed)):])
		callback := url.Values{"RelayState": {flow.State}, "SAMLResponse": {base64.StdEncoding.EncodeToString([]byte(text))}}
		if login, err := peer.provider().Finish(t.Context(), flow, callback); err == nil {
			equal(t, []any{login.Identity.Subject, login.Identity.Groups}, []any{"kim", []string{"eng"}})
		} else {
			testidp.WantFailure(t, err, idp.StepResponse)
		}
	})
}
