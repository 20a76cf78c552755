package saml_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"
	"github.com/crewjam/saml/xmlenc"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/internal/remote"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

func TestRequestsAreSignedInBothBindings(t *testing.T) {
	for _, endpoints := range []string{redirectEndpoints, postEndpoints} {
		f := newFake(t)
		f.metadata = metadataXML(keyXML("signing", idpKey()), endpoints)
		redirect, flow := f.begin(idp.BeginOptions{Reauthenticate: true})
		equal(t, redirect.Form != nil, endpoints == postEndpoints)
		equal(t, strings.HasPrefix(redirect.URL, "https://idp.test/sso?tenant=a&b=c"), true)
		equal(t, strings.Contains(redirect.URL+redirect.Form.Encode(), "RelayState="+flow.State), true)
		request := f.openSigned(redirect, "SAMLRequest")
		for name, want := range map[string]string{"ID": flow.Nonce, "AssertionConsumerServiceURL": acsURL, "ForceAuthn": "true"} {
			equal(t, request.SelectAttrValue(name, ""), want)
		}
	}
}

func TestCase20AnyListedCertificateMaySign(t *testing.T) {
	f := newFake(t)
	lapsed := expiring(idpKey(), start.Add(-time.Hour))
	f.metadata = metadataXML(keyXML("signing", lapsed), keyXML("signing", idpKey()), keyXML("", nextKey()), redirectEndpoints)
	for _, f.signer = range []*idp.KeyPair{idpKey(), nextKey()} {
		f.arrange = nil
		f.identity()
		f.arrange = func(_, assertion *etree.Element) { // KeyInfo is optional
			keyInfo := assertion.FindElement("Signature/KeyInfo")
			keyInfo.Parent().RemoveChild(keyInfo)
		}
		f.identity()
	}
	f.signer, f.arrange = lapsed, nil
	_, err := f.login()
	testidp.WantFailure(t, err, idp.StepResponse, "current certificate")
}

func TestCase20MetadataIsPolledAgain(t *testing.T) {
	f := newFake(t)
	f.identity()
	f.signer = expiring(nextKey(), start.AddDate(0, 0, 9))
	f.clock.Advance(remote.MinInterval)
	for range 3 {
		_, err := f.login()
		testidp.WantFailure(t, err, idp.StepResponse, "current metadata")
	}
	equal(t, f.fetches, 2)

	f.metadata = metadataXML(keyXML("signing", f.signer), redirectEndpoints)
	f.clock.Advance(remote.MinInterval)
	f.identity()
	equal(t, f.provider().Health(t.Context()).Expiries[1:], []idp.Expiry{{What: "IdP signing certificate", At: start.AddDate(0, 0, 9)}})

	f.metadata = ""
	f.clock.Advance(time.Hour)
	f.identity() // the last good copy
	testidp.WantFailure(t, f.provider().Health(t.Context()).Problem, idp.StepMetadata, "503")

	f.metadata = metadataXML(keyXML("signing", idpKey()), redirectEndpoints)
	f.clock.Advance(remote.MinInterval)
	_, err := f.login() // by a certificate that is now withdrawn
	testidp.WantFailure(t, err, idp.StepResponse, "current metadata")
}

func TestCase20AMetadataFileIsReadAgain(t *testing.T) {
	f, dir := newFake(t), t.TempDir()
	save := func() {
		equal(t, os.WriteFile(filepath.Join(dir, "idp.xml"), []byte(metadataXML(keyXML("", f.signer), redirectEndpoints)), 0o600), nil)
	}
	save()
	f.config = must(idp.Config{Name: "corp", SAML: &idp.SAMLConfig{MetadataFile: "idp.xml"}}.ReadFiles(dir))
	f.identity()
	f.signer = nextKey()
	save()
	f.clock.Advance(remote.MaxAge)
	f.identity()
}

func TestCase21EitherSignatureWillDo(t *testing.T) {
	f := newFake(t)
	for _, signed := range [][2]bool{{true, false}, {false, true}, {true, true}} {
		f.signAssertion, f.signResponse = signed[0], signed[1]
		id := f.identity()
		equal(t, []string{id.Subject, id.SessionOwner, id.SessionID}, []string{"kim", "kim", "s1"})
	}
}

func TestCase22EncryptedAssertions(t *testing.T) {
	f := newFake(t)
	with := func(transport xmlenc.RSA, cipher xmlenc.BlockCipher) xmlenc.Encrypter {
		transport.BlockCipher = cipher
		return transport
	}
	for _, cipher := range []xmlenc.BlockCipher{xmlenc.AES128GCM, xmlenc.AES256GCM} {
		f.encrypt = with(xmlenc.OAEP(), cipher)
		equal(t, f.identity().Groups, []string{"eng"})
	}

	f.signAssertion = false // anyone can encrypt to us
	_, err := f.login()
	testidp.WantFailure(t, err, idp.StepResponse, "signature")

	f.signAssertion, f.encrypt = true, with(xmlenc.OAEP(), xmlenc.AES256CBC)
	_, err = f.login()
	testidp.WantFailure(t, err, idp.StepResponse, "must sign the response")
	f.signResponse = true
	f.identity()

	f.encrypt = with(xmlenc.PKCS1v15(), xmlenc.AES256GCM)
	_, err = f.login()
	testidp.WantFailure(t, err, idp.StepResponse, "RSA-OAEP")

	f.built, f.env.SAMLKey = nil, new(*f.env.SAMLKey)
	f.env.SAMLKey.Shared, f.encrypt = true, with(xmlenc.OAEP(), xmlenc.AES256CBC)
	_, err = f.login()
	testidp.WantFailure(t, err, idp.StepResponse, "the same SAML key")
	f.encrypt = with(xmlenc.OAEP(), xmlenc.AES256GCM)
	f.identity()
}

func TestCase22OurMetadataNeedsNoIdP(t *testing.T) {
	f := newFake(t)
	entity := parseXML(string(must(f.provider().Metadata())))
	equal(t, f.fetches, 0)
	equal(t, []string{entity.SelectAttrValue("entityID", ""), entity.SelectAttrValue("validUntil", "never")}, []string{spEntity, "never"})
	for _, use := range []string{"signing", "encryption"} {
		cert := entity.FindElement("//KeyDescriptor[@use='" + use + "']//X509Certificate")
		equal(t, must(base64.StdEncoding.DecodeString(cert.Text())), ourKey().Certificate.Raw)
	}
	equal(t, len(entity.FindElements("//AssertionConsumerService")), 1)
	equal(t, len(entity.FindElements("//AssertionConsumerService[@Location='"+acsURL+"']")), 1)
	equal(t, len(entity.FindElements("//SingleLogoutService[@Location='"+sloURL+"']")), 2)
}

func TestCase23NameIDFormat(t *testing.T) {
	f := newFake(t)
	redirect, _ := f.begin(idp.BeginOptions{})
	equal(t, f.openSigned(redirect, "SAMLRequest").FindElement("NameIDPolicy") == nil, true)

	f.config.SAML.NameIDFormat, f.built = "persistent", nil
	redirect, _ = f.begin(idp.BeginOptions{})
	equal(t, f.openSigned(redirect, "SAMLRequest").FindElement("NameIDPolicy").SelectAttrValue("Format", ""), "urn:oasis:names:tc:SAML:2.0:nameid-format:persistent")

	f.edits = []string{"persistent", "transient"}
	_, err := f.login()
	testidp.WantFailure(t, err, idp.StepClaims, "transient", "subject_attribute")

	f.config.SAML.SubjectAttribute, f.built = "uid", nil
	for _, f.attributes = range []string{attributeXML("other", "x"), attributeXML("uid", "u1", "u2")} {
		_, err = f.login()
		testidp.WantFailure(t, err, idp.StepClaims, "one value of the attribute uid")
	}
	for _, f.attributes = range []string{attributeXML("uid", "\n u1\n"), attributeXML("uid", "<a:NameID>u1</a:NameID>")} {
		id := f.identity()
		equal(t, []string{id.Subject, id.SessionOwner}, []string{"u1", "kim"})
	}
}

func TestCase24EntraAttributes(t *testing.T) {
	const wsClaims, entraClaims = "http://schemas.xmlsoap.org/ws/2005/05/identity/claims/", "http://schemas.microsoft.com/identity/claims/"
	f := newFake(t)
	f.config.Preset, f.config.SAML.GroupsAttribute = idp.PresetEntra, ""
	person := attributeXML(entraClaims+"objectidentifier", "oid-1") + attributeXML(entraClaims+"displayname", "Kim Ødegård") +
		attributeXML(wsClaims+"name", "upn@corp.example") + attributeXML(wsClaims+"emailaddress", "Kim@corp.example")
	f.attributes = person + attributeXML("http://schemas.microsoft.com/ws/2008/06/identity/claims/groups", "guid-2", "guid-1")
	id := f.identity()
	equal(t, strings.Contains(string(id.Claims), `"guid-2","guid-1"`), true)
	id.Claims = nil
	equal(t, id, idp.Identity{
		Subject: "oid-1", StableID: "oid-1", Name: "Kim Ødegård", Email: "kim@corp.example",
		Groups: []string{"guid-1", "guid-2"}, GroupsKnown: true, SessionOwner: "kim", SessionID: "s1",
	})

	f.attributes = person + attributeXML("http://schemas.microsoft.com/claims/groups.link", "https://graph.test/groups")
	id = f.identity()
	equal(t, []bool{id.GroupsKnown, id.GroupsWithheld}, []bool{false, true})
	testidp.WantFailure(t, f.config.Admit(id), idp.StepAdmission, "SCIM")

	f.attributes = person
	equal(t, f.identity().GroupsKnown, true)
}

func TestCase25And26RepeatedAndJoinedValues(t *testing.T) {
	f := newFake(t)
	f.attributes = attributeXML("groups", "a") + attributeXML("groups", "CN=b,OU=x", "") +
		"</a:AttributeStatement><a:AttributeStatement>" + attributeXML("groups", "c;d")
	equal(t, f.identity().Groups, []string{"CN=b,OU=x", "a", "c;d"})
	f.config.SAML.GroupsSeparator, f.built = ";", nil
	equal(t, f.identity().Groups, []string{"CN=b,OU=x", "a", "c", "d"})

	f.attributes = attributeXML(`urn:oid:1.3.6.1.4.1.5923.1.5.1.1" FriendlyName="groups`, "friendly")
	equal(t, f.identity().Groups, []string{"friendly"})
}

func TestEmailFromTheNameID(t *testing.T) {
	f := newFake(t)
	f.edits = []string{`2.0:nameid-format:persistent">kim`, `1.1:nameid-format:emailAddress">kim@corp.example`}
	f.attributes = attributeXML("firstName", "Kim") + attributeXML("lastName", "Lee")
	id := f.identity()
	equal(t, []any{id.Name, id.Email, id.EmailVerified}, []any{"Kim Lee", "kim@corp.example", false})
	f.config.TrustUnverifiedEmail, f.built = true, nil
	equal(t, f.identity().Domain, "corp.example")
}

func TestCase27IdPInitiatedAndReplay(t *testing.T) {
	f := newFake(t)
	_, flow := f.begin(idp.BeginOptions{})
	f.edits = []string{`InResponseTo="` + flow.Nonce + `"`, ""}
	_, err := f.provider().Finish(t.Context(), flow, f.respond(flow))
	testidp.WantFailure(t, err, idp.StepResponse, "Start the login from Lanyard")
	_, err = f.provider().Finish(t.Context(), idp.Flow{}, f.respond(idp.Flow{}))
	testidp.WantFailure(t, err, idp.StepCallback, "no known login")

	f.edits = nil
	callback := f.respond(flow)
	must(f.provider().Finish(t.Context(), flow, callback))
	replica := must(saml.New(f.config, f.env))
	_, err = replica.Finish(t.Context(), flow, callback)
	testidp.WantFailure(t, err, idp.StepResponse, "already used")
	for range 60 { // the cache must remember until the assertion has expired
		f.clock.Advance(10 * time.Second)
		if _, err := replica.Finish(t.Context(), flow, callback); err == nil {
			t.Fatalf("replayed after %s", f.clock.Since(start))
		}
	}

	f.env.Replay, f.built = brokenCache{}, nil
	_, err = f.login()
	equal(t, errors.Is(err, idp.ErrUnavailable), true)
}

type brokenCache struct{}

func (brokenCache) Use(context.Context, string, time.Time) (bool, error) {
	return true, errors.New("disk full")
}

func groupsXML(n int) string {
	groups := make([]string, n)
	for i := range groups {
		groups[i] = fmt.Sprintf("CN=group %d,OU=groups,DC=corp,DC=example", i)
	}
	return attributeXML("groups", groups...)
}

func TestManyGroups(t *testing.T) {
	f := newFake(t)
	f.attributes = groupsXML(1500)
	equal(t, len(f.identity().Groups), 1500)
}

func BenchmarkFinish(b *testing.B) {
	for _, n := range []int{15, 150, 1500} {
		b.Run(fmt.Sprint(n, " groups"), func(b *testing.B) {
			f := newFake(b)
			f.attributes, f.env.Replay = groupsXML(n), forgetfulCache{}
			_, flow := f.begin(idp.BeginOptions{})
			callback := f.respond(flow)
			for b.Loop() {
				must(f.provider().Finish(b.Context(), flow, callback))
			}
		})
	}
}

type forgetfulCache struct{}

func (forgetfulCache) Use(context.Context, string, time.Time) (bool, error) { return true, nil }
