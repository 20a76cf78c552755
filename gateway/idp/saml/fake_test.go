package saml_test

import (
	"bytes"
	"compress/flate"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/beevik/etree"
	crewjam "github.com/crewjam/saml"
	"github.com/crewjam/saml/xmlenc"
	"github.com/jonboulle/clockwork"
	dsig "github.com/russellhaering/goxmldsig"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

const (
	protocolSAML2 = "urn:oasis:names:tc:SAML:2.0:protocol"

	idpEntity = "https://idp.test/entity"
	spEntity  = "https://lanyard.test/sso/auth/corp/metadata"
	acsURL    = "https://lanyard.test/sso/auth/corp/callback"
	sloURL    = "https://lanyard.test/sso/auth/corp/logout"
)

var (
	start                   = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	ourKey, idpKey, nextKey = lazyKey(), lazyKey(), lazyKey()
)

func lazyKey() func() *idp.KeyPair {
	return sync.OnceValue(func() *idp.KeyPair { return must(saml.ParseKey(must(saml.GenerateKey(start)))) })
}

// expiring returns the key with a certificate that ends at another time.
func expiring(pair *idp.KeyPair, at time.Time) *idp.KeyPair {
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: start.AddDate(-1, 0, 0), NotAfter: at}
	der := must(x509.CreateCertificate(rand.Reader, template, template, pair.Key.Public(), pair.Key))
	return &idp.KeyPair{Key: pair.Key, Certificate: must(x509.ParseCertificate(der))}
}

func keyXML(use string, pair *idp.KeyPair) string {
	if use != "" {
		use = ` use="` + use + `"`
	}
	return `<KeyDescriptor` + use + `><KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>` +
		base64.StdEncoding.EncodeToString(pair.Certificate.Raw) + `</X509Certificate></X509Data></KeyInfo></KeyDescriptor>`
}

func endpointXML(kind, binding, location string) string {
	return fmt.Sprintf(`<%s Binding="%s" Location="%s"/>`, kind, binding, html.EscapeString(location))
}

var (
	redirectEndpoints = endpointXML("SingleLogoutService", crewjam.HTTPRedirectBinding, "https://idp.test/slo") +
		endpointXML("SingleSignOnService", crewjam.HTTPRedirectBinding, "https://idp.test/sso?tenant=a&b=c")
	postEndpoints = strings.ReplaceAll(redirectEndpoints, "HTTP-Redirect", "HTTP-POST")
)

func metadataXML(parts ...string) string {
	return `<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="` + idpEntity + `">
  <IDPSSODescriptor protocolSupportEnumeration="` + protocolSAML2 + `">
    ` + strings.Join(parts, "\n    ") + `
  </IDPSSODescriptor>
</EntityDescriptor>`
}

func attributeXML(name string, values ...string) string {
	return `<a:Attribute Name="` + name + `"><a:AttributeValue>` +
		strings.Join(values, `</a:AttributeValue><a:AttributeValue>`) + `</a:AttributeValue></a:Attribute>`
}

// fake is an IdP that says whatever a test tells it to.
type fake struct {
	t      testing.TB
	clock  *clockwork.FakeClock
	config idp.Config
	env    idp.Env
	built  *saml.Provider

	metadata string // "" is an outage
	fetches  int

	signer                      *idp.KeyPair
	hash                        crypto.Hash
	signAssertion, signResponse bool
	encrypt                     xmlenc.Encrypter
	attributes                  string
	edits                       []string                                 // old, new pairs, applied before signing
	arrange                     func(response, assertion *etree.Element) // before the response is signed
	tamper                      func(string) string                      // after it
}

func newFake(t testing.TB) *fake {
	f := &fake{
		t: t, clock: clockwork.NewFakeClockAt(start), signer: idpKey(), hash: crypto.SHA256, signAssertion: true,
		metadata:   metadataXML(keyXML("signing", idpKey()), redirectEndpoints),
		attributes: attributeXML("groups", "eng"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if f.fetches++; f.metadata == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, f.metadata)
	}))
	t.Cleanup(server.Close)
	f.config = idp.Config{Name: "corp", SAML: &idp.SAMLConfig{MetadataURL: server.URL, GroupsAttribute: "groups"}}
	f.env = testidp.Env(t, "https://lanyard.test/sso/", f.clock.Now)
	f.env.SAMLKey = ourKey()
	return f
}

func (f *fake) provider() *saml.Provider {
	if f.built == nil {
		f.built = must(saml.New(f.config, f.env))
	}
	return f.built
}

func (f *fake) in(d time.Duration) string { return f.clock.Now().Add(d).Format(time.RFC3339) }

func (f *fake) element(text string) *etree.Element {
	return parseXML(strings.NewReplacer(f.edits...).Replace(text))
}

func (f *fake) signing() *dsig.SigningContext {
	ctx := must(dsig.NewSigningContext(f.signer.Key, [][]byte{f.signer.Certificate.Raw}))
	ctx.Canonicalizer, ctx.Hash = dsig.MakeC14N10ExclusiveCanonicalizerWithPrefixList(""), f.hash
	return ctx
}

func (f *fake) sign(el *etree.Element) *etree.Element {
	signed := parseXML(writeXML(must(f.signing().SignEnveloped(el))))
	at := 0 // the schema puts the signature first, or after the issuer
	if issuer := signed.FindElement("Issuer"); issuer != nil {
		at = issuer.Index() + 1
	}
	signed.InsertChildAt(at, signed.FindElement("Signature"))
	return signed
}

func (f *fake) assertion(requestID string) *etree.Element {
	return f.element(`<a:Assertion xmlns:a="urn:oasis:names:tc:SAML:2.0:assertion" ID="a-` + requestID + `" Version="2.0" IssueInstant="` + f.in(0) + `">
<a:Issuer>` + idpEntity + `</a:Issuer>
<a:Subject><a:NameID Format="urn:oasis:names:tc:SAML:2.0:nameid-format:persistent">kim</a:NameID>
<a:SubjectConfirmation Method="urn:oasis:names:tc:SAML:2.0:cm:bearer">
<a:SubjectConfirmationData InResponseTo="` + requestID + `" Recipient="` + acsURL + `" NotOnOrAfter="` + f.in(5*time.Minute) + `"/>
</a:SubjectConfirmation></a:Subject>
<a:Conditions NotBefore="` + f.in(0) + `" NotOnOrAfter="` + f.in(5*time.Minute) + `">
<a:AudienceRestriction><a:Audience>` + spEntity + `</a:Audience></a:AudienceRestriction></a:Conditions>
<a:AuthnStatement AuthnInstant="` + f.in(0) + `" SessionIndex="s1"><a:AuthnContext/></a:AuthnStatement>
<a:AttributeStatement>` + f.attributes + `</a:AttributeStatement>
</a:Assertion>`)
}

func (f *fake) respond(flow idp.Flow) url.Values {
	assertion := f.assertion(flow.Nonce)
	if f.signAssertion {
		assertion = f.sign(assertion)
	}
	if f.encrypt != nil {
		data := must(f.encrypt.Encrypt(ourKey().Certificate, []byte(writeXML(assertion)), nil))
		assertion = parseXML(`<a:EncryptedAssertion xmlns:a="urn:oasis:names:tc:SAML:2.0:assertion"/>`)
		assertion.AddChild(data)
	}
	response := f.element(`<p:Response xmlns:p="` + protocolSAML2 + `" ID="r1" Version="2.0" IssueInstant="` + f.in(0) +
		`" Destination="` + acsURL + `" InResponseTo="` + flow.Nonce + `">
<Issuer xmlns="urn:oasis:names:tc:SAML:2.0:assertion">` + idpEntity + `</Issuer>
<p:Status><p:StatusCode Value="` + crewjam.StatusSuccess + `"/></p:Status></p:Response>`)
	response.AddChild(assertion)
	if f.arrange != nil {
		f.arrange(response, assertion)
	}
	if f.signResponse {
		response = f.sign(response)
	}
	text := writeXML(response)
	if f.tamper != nil {
		text = f.tamper(text)
	}
	return url.Values{"RelayState": {flow.State}, "SAMLResponse": {base64.StdEncoding.EncodeToString([]byte(text))}}
}

func (f *fake) begin(opts idp.BeginOptions) (idp.Redirect, idp.Flow) {
	f.t.Helper()
	redirect, flow, err := f.provider().Begin(f.t.Context(), opts)
	if err != nil {
		f.t.Fatal(err)
	}
	return redirect, flow
}

func (f *fake) login() (idp.Login, error) {
	_, flow, err := f.provider().Begin(f.t.Context(), idp.BeginOptions{})
	if err != nil {
		return idp.Login{}, err
	}
	return f.provider().Finish(f.t.Context(), flow, f.respond(flow))
}

func (f *fake) identity() idp.Identity {
	f.t.Helper()
	login, err := f.login()
	if err != nil {
		f.t.Fatal(err)
	}
	return login.Identity
}

// openSigned returns the message that we sent, once its signature has verified.
func (f *fake) openSigned(r idp.Redirect, field string) *etree.Element {
	f.t.Helper()
	cert := ourKey().Certificate
	if r.Form != nil {
		validator := dsig.NewDefaultValidationContext(&dsig.MemoryX509CertificateStore{Roots: []*x509.Certificate{cert}})
		validator.Clock = dsig.NewFakeClockAt(start)
		return must(validator.Validate(parseXML(string(must(base64.StdEncoding.DecodeString(r.Form.Get(field)))))))
	}
	query := must(url.Parse(r.URL)).Query()
	var signed []string
	for _, name := range []string{field, "RelayState", "SigAlg"} {
		signed = append(signed, name+"="+url.QueryEscape(query.Get(name)))
	}
	if err := cert.CheckSignature(x509.SHA256WithRSA, []byte(strings.Join(signed, "&")), must(base64.StdEncoding.DecodeString(query.Get("Signature")))); err != nil {
		f.t.Fatal(err)
	}
	return parseXML(string(must(io.ReadAll(flate.NewReader(bytes.NewReader(must(base64.StdEncoding.DecodeString(query.Get(field)))))))))
}

func parseXML(text string) *etree.Element {
	doc := etree.NewDocument()
	if err := doc.ReadFromString(text); err != nil {
		panic(err)
	}
	return doc.Root()
}

func writeXML(el *etree.Element) string {
	return must(etree.NewDocumentWithRoot(el.Copy()).WriteToString())
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
