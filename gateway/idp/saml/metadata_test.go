package saml_test

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	crewjam "github.com/crewjam/saml"
	"golang.org/x/text/encoding/unicode"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

func federation(entities ...string) string {
	return `<EntitiesDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata">` + strings.Join(entities, "") + `</EntitiesDescriptor>`
}

func TestCase19MetadataShapes(t *testing.T) {
	key := keyXML("signing", idpKey())
	plain := metadataXML(key, redirectEndpoints)
	declared := func(encoding string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\n" + plain
	}
	utf16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
	}
	otherRoles := `<RoleDescriptor xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:fed="http://docs.oasis-open.org/wsfed/federation/200706"
 xsi:type="fed:SecurityTokenServiceType" protocolSupportEnumeration="http://docs.oasis-open.org/wsfed/federation/200706">` + keyXML("signing", nextKey()) +
		`</RoleDescriptor><SPSSODescriptor protocolSupportEnumeration="` + protocolSAML2 + `">` + keyXML("signing", nextKey()) + `</SPSSODescriptor>`

	for name, text := range map[string]string{
		"plain":                 plain,
		"byte order mark":       "\ufeff" + declared("utf-8"),
		"CRLF and blank lines":  strings.ReplaceAll("\n\n"+declared("UTF-8")+"\n\n", "\n", "\r\n"),
		"UTF-16":                utf16(unicode.LittleEndian, declared("utf-16")),
		"UTF-16 saying UTF-8":   utf16(unicode.BigEndian, declared("utf-8")),
		"pasted from UTF-16":    declared("utf-16"),
		"Windows-1252":          declared("windows-1252") + "<!-- \xe9 -->",
		"WS-Federation roles":   strings.Replace(plain, "<IDPSSODescriptor", otherRoles+"<IDPSSODescriptor", 1),
		"encryption key first":  metadataXML(keyXML("encryption", nextKey()), key, redirectEndpoints),
		"one key listed twice":  metadataXML(key, keyXML("", idpKey()), redirectEndpoints),
		"indented certificate":  strings.Replace(plain, "<X509Certificate>MII", "<X509Certificate>\n\t MI\n\t I", 1),
		"other bindings first":  metadataXML(key, endpointXML("SingleSignOnService", "urn:mace:shibboleth:1.0:profiles:AuthnRequest", "https://idp.test/old"), postEndpoints, redirectEndpoints),
		"alone in a federation": federation(federation(plain)),
	} {
		t.Run(name, func(t *testing.T) {
			m, err := saml.ParseMetadata([]byte(text), "")
			equal(t, err, nil)
			equal(t, m, saml.IDPMetadata{
				EntityID: idpEntity, Certificates: []*x509.Certificate{idpKey().Certificate},
				Login: saml.Endpoint{URL: "https://idp.test/sso?tenant=a&b=c"}, Logout: saml.Endpoint{URL: "https://idp.test/slo"},
			})
			f := newFake(t)
			f.config.SAML = &idp.SAMLConfig{Metadata: text}
			f.identity()
		})
	}
}

func TestCase19SeveralIdPs(t *testing.T) {
	first := metadataXML(keyXML("", idpKey()), redirectEndpoints)
	text := []byte(federation(first, federation(strings.Replace(first, idpEntity, "urn:second", 1))))
	for _, choice := range []string{"", "urn:third"} {
		_, err := saml.ParseMetadata(text, choice)
		testidp.WantFailure(t, err, idp.StepMetadata, idpEntity+", urn:second", "idp_entity_id")
	}
	equal(t, must(saml.ParseMetadata(text, "urn:second")).EntityID, "urn:second")
}

func TestBadMetadataIsRefusedWithItsReason(t *testing.T) {
	key := keyXML("signing", idpKey())
	plain := metadataXML(key, redirectEndpoints)
	for mention, text := range map[string]string{
		"no XML":                     " \n",
		"no byte order mark":         must(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(plain)),
		"<html>":                     "<html><body>Sign in</body></html>",
		"unexpected EOF":             plain[:len(plain)/2],
		"not that of an application": string(must(newFake(t).provider().Metadata())),
		"for SAML 2.0":               strings.Replace(plain, "2.0:protocol", "1.1:protocol", 1),
		"an entityID":                strings.Replace(plain, idpEntity, "", 1),
		"Save the file as UTF-8":     strings.Replace(plain, "/entity", "/\xe9", 1),
		"certificate, received none": metadataXML(keyXML("encryption", idpKey()), redirectEndpoints),
		"cannot be used":             strings.Replace(plain, "MII", "AAA", 1),
		"SingleSignOnService":        metadataXML(key, endpointXML("SingleSignOnService", crewjam.SOAPBinding, "https://idp.test/soap")),
		"must use https":             strings.Replace(plain, "https://idp.test/sso", "http://idp.test/sso", 1),
		"javascript":                 strings.Replace(plain, "https://idp.test/slo", "javascript:alert(1)", 1),
		"4 MiB":                      plain + strings.Repeat(" ", 4<<20),
	} {
		t.Run(mention, func(t *testing.T) {
			_, err := saml.ParseMetadata([]byte(text), "")
			testidp.WantFailure(t, err, idp.StepMetadata, mention)
		})
	}
}

func TestExpiredMetadataStopsLoginsButNotTheServer(t *testing.T) {
	plain := metadataXML(keyXML("", idpKey()), redirectEndpoints)
	const until = ` validUntil="2026-05-06T00:00:00Z" `
	for _, text := range []string{
		strings.Replace(plain, " entityID", until+"entityID", 1),
		strings.Replace(plain, " protocolSupport", until+"protocolSupport", 1),
		strings.Replace(federation(plain), " xmlns", until+"xmlns", 1),
		metadataXML(keyXML("", expiring(idpKey(), time.Date(2026, 5, 6, 0, 0, 0, 0, time.UTC))), redirectEndpoints),
	} {
		f := newFake(t)
		f.config.SAML = &idp.SAMLConfig{Metadata: text}
		_, err := f.login()
		testidp.WantFailure(t, err, idp.StepMetadata, "2026-05-06")
		testidp.WantFailure(t, f.provider().Health(t.Context()).Problem, idp.StepMetadata, "2026-05-06")
	}
}

func FuzzMetadata(f *testing.F) {
	plain := metadataXML(keyXML("", idpKey()), postEndpoints)
	f.Add([]byte(plain), "")
	f.Add([]byte("\ufeff<?xml version=\"1.0\"?>"+federation(plain, plain)), idpEntity)
	f.Fuzz(func(t *testing.T, data []byte, entityID string) {
		m, err := saml.ParseMetadata(data, entityID)
		if err != nil {
			testidp.WantFailure(t, err, idp.StepMetadata)
		} else if m.EntityID == "" || len(m.Certificates) == 0 || !strings.HasPrefix(strings.ToLower(m.Login.URL), "http") {
			t.Fatalf("%+v", m)
		}
	})
}
