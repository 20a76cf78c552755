package saml

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	crewjam "github.com/crewjam/saml"
	"github.com/crewjam/saml/samlsp"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

const (
	protocolSAML2 = "urn:oasis:names:tc:SAML:2.0:protocol"
	exportAgain   = "Export the IdP's SAML 2.0 metadata again, and give the file as it is."
)

// declaration is dropped, since it may name an encoding that the text no
// longer has.
var declaration = regexp.MustCompile(`^<\?xml\s[^>]*\?>`)

// IDPMetadata is what Lanyard takes from an IdP's metadata.
type IDPMetadata struct {
	EntityID string
	// Login and Logout are where browsers are sent. Logout may be zero.
	Login, Logout Endpoint
	// Certificates are those that may sign.
	Certificates []*x509.Certificate
	// ValidUntil is zero if the metadata does not expire.
	ValidUntil time.Time
}

// Endpoint is an address that takes the redirect binding, or else a POST.
type Endpoint struct {
	URL  string
	Post bool
}

// ParseMetadata reads the metadata of an IdP. entityID may be empty, unless
// the file lists several IdPs. Dates are left to [IDPMetadata.Check].
func ParseMetadata(data []byte, entityID string) (IDPMetadata, error) {
	if len(data) > maxMetadataBytes {
		return IDPMetadata{}, failMetadata(fmt.Sprintf("at most %d MiB", maxMetadataBytes>>20), fmt.Sprint(len(data), " bytes"),
			"Give the metadata of the one IdP, not of its federation.")
	}
	text := textfile.Decode(data)
	if strings.ContainsRune(text, 0) {
		return IDPMetadata{}, failMetadata("UTF-8 or UTF-16 text", "NUL bytes, as in UTF-16 with no byte order mark", "Save the file as UTF-8.")
	}
	entity, err := findEntity([]byte(declaration.ReplaceAllString(text, "")), entityID)
	if err != nil {
		return IDPMetadata{}, err
	}
	at := slices.IndexFunc(entity.IDPSSODescriptors, func(role crewjam.IDPSSODescriptor) bool {
		return slices.Contains(strings.Fields(role.ProtocolSupportEnumeration), protocolSAML2)
	})
	if at < 0 {
		return IDPMetadata{}, failMetadata("an IDPSSODescriptor for SAML 2.0", fmt.Sprintf("none in %q", entity.EntityID),
			"Give the identity provider's metadata, not that of an application.")
	}
	role := entity.IDPSSODescriptors[at]
	m := IDPMetadata{
		EntityID:   strings.TrimSpace(entity.EntityID),
		Login:      pickEndpoint(role.SingleSignOnServices),
		Logout:     pickEndpoint(role.SingleLogoutServices),
		ValidUntil: entity.ValidUntil,
	}
	if until := role.ValidUntil; until != nil && (m.ValidUntil.IsZero() || until.Before(m.ValidUntil)) {
		m.ValidUntil = *until
	}
	if err := m.checkAddresses(); err != nil {
		return IDPMetadata{}, err
	}
	if m.Certificates, err = signingCertificates(role.KeyDescriptors); err != nil {
		return IDPMetadata{}, failMetadata("a signing certificate", err.Error(), "Give the IdP a signing certificate. "+exportAgain)
	}
	return m, nil
}

func findEntity(data []byte, entityID string) (entity *crewjam.EntityDescriptor, err error) {
	if entityID == "" {
		entity, err = samlsp.ParseMetadata(data)
	} else {
		entity, err = samlsp.ParseMetadataByEntityID(data, entityID)
	}
	if err == nil {
		return entity, nil
	}
	if errors.Is(err, io.EOF) {
		return nil, failMetadata("SAML metadata", "text with no XML in it", exportAgain)
	}
	var listed entityList
	if xml.Unmarshal(data, &listed) == nil {
		if ids := listed.idps(); len(ids) > 1 && entityID == "" || len(ids) > 0 && entityID != "" && !slices.Contains(ids, entityID) {
			return nil, failMetadata(strings.TrimSpace("one IdP "+entityID), fmt.Sprintf("%d: %s", len(ids), strings.Join(ids, ", ")),
				"Set idp_entity_id to the one that you mean.")
		}
	}
	return nil, failMetadata("SAML metadata", "text that is not: "+err.Error(), exportAgain)
}

// entityList reads just enough of a file to name its IdPs.
type entityList struct {
	EntityID string       `xml:"entityID,attr"`
	IDP      *struct{}    `xml:"IDPSSODescriptor"`
	Entities []entityList `xml:"EntityDescriptor"`
	Groups   []entityList `xml:"EntitiesDescriptor"`
}

func (l entityList) idps() (ids []string) {
	if l.IDP != nil {
		ids = append(ids, l.EntityID)
	}
	for _, inner := range slices.Concat(l.Entities, l.Groups) {
		ids = append(ids, inner.idps()...)
	}
	return ids
}

// pickEndpoint prefers the redirect binding. All that we send to a logout
// endpoint is responses, and only those endpoints have a ResponseLocation.
func pickEndpoint(endpoints []crewjam.Endpoint) Endpoint {
	for _, binding := range []string{crewjam.HTTPRedirectBinding, crewjam.HTTPPostBinding} {
		for _, e := range endpoints {
			if e.Binding != binding {
				continue
			}
			if e.ResponseLocation != "" {
				e.Location = e.ResponseLocation
			}
			return Endpoint{URL: strings.TrimSpace(e.Location), Post: binding == crewjam.HTTPPostBinding}
		}
	}
	return Endpoint{}
}

func (m IDPMetadata) checkAddresses() error {
	switch {
	case m.EntityID == "":
		return failMetadata("an entityID", "none", exportAgain)
	case m.Login.URL == "":
		return failMetadata("a SingleSignOnService with the HTTP-Redirect or HTTP-POST binding", "none", "Enable one at the IdP.")
	case strings.ContainsRune(m.EntityID+m.Login.URL+m.Logout.URL, utf8.RuneError):
		return failMetadata("UTF-8 or UTF-16 text", "an address in another encoding", "Save the file as UTF-8.")
	}
	for _, e := range []Endpoint{m.Login, m.Logout} {
		if err := outbound.CheckURL(e.URL); e.URL != "" && err != nil {
			return failMetadata("https endpoints", err.Error(), "Correct the IdP's public address. "+exportAgain)
		}
	}
	return nil
}

// signingCertificates skips those that cannot be used, unless none is left.
func signingCertificates(keys []crewjam.KeyDescriptor) ([]*x509.Certificate, error) {
	var certs []*x509.Certificate
	problem := errors.New("none")
	for _, key := range keys {
		if key.Use == "encryption" {
			continue
		}
		for _, listed := range key.KeyInfo.X509Data.X509Certificates {
			cert, err := parseCertificate(listed.Data)
			switch {
			case err != nil:
				problem = fmt.Errorf("one that cannot be used: %w", err)
			case slices.ContainsFunc(certs, cert.Equal):
			case len(certs) == maxSigningCerts:
				return nil, fmt.Errorf("more than %d", maxSigningCerts)
			default:
				certs = append(certs, cert)
			}
		}
	}
	if len(certs) == 0 {
		return nil, problem
	}
	return certs, nil
}

func parseCertificate(text string) (*x509.Certificate, error) {
	der, err := decodeBase64(text)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	if key, ok := cert.PublicKey.(*rsa.PublicKey); ok && key.N.BitLen() < minRSABits {
		return nil, fmt.Errorf("its RSA key has %d bits, fewer than %d", key.N.BitLen(), minRSABits)
	}
	return cert, nil
}

// decodeBase64 allows the line breaks and indentation that XML tools add.
func decodeBase64(text string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
}

// Check reports why the metadata cannot be relied on at this time.
func (m IDPMetadata) Check(now time.Time) error {
	if !m.ValidUntil.IsZero() && now.After(m.ValidUntil) {
		return failMetadata("metadata that is still valid", "metadata that expired on "+m.ValidUntil.UTC().Format(time.DateOnly), exportAgain)
	}
	var spans []string
	for _, cert := range m.Certificates {
		if !now.Before(cert.NotBefore) && !now.After(cert.NotAfter) {
			return nil
		}
		spans = append(spans, "from "+cert.NotBefore.Format(time.DateOnly)+" to "+cert.NotAfter.Format(time.DateOnly))
	}
	return failMetadata("a signing certificate that is valid today", "one valid "+strings.Join(spans, ", and one "),
		"Renew the IdP's signing certificate. "+exportAgain)
}

// descriptor gives crewjam/saml the parts that we checked, and no others.
func (m IDPMetadata) descriptor() *crewjam.EntityDescriptor {
	var role crewjam.IDPSSODescriptor
	for _, cert := range m.Certificates {
		key := crewjam.KeyDescriptor{Use: "signing"}
		key.KeyInfo.X509Data.X509Certificates = []crewjam.X509Certificate{{Data: base64.StdEncoding.EncodeToString(cert.Raw)}}
		role.KeyDescriptors = append(role.KeyDescriptors, key)
	}
	role.SingleLogoutServices = []crewjam.Endpoint{{Binding: m.Logout.binding(), Location: m.Logout.URL}}
	return &crewjam.EntityDescriptor{EntityID: m.EntityID, ValidUntil: m.ValidUntil, IDPSSODescriptors: []crewjam.IDPSSODescriptor{role}}
}

func (e Endpoint) binding() string {
	if e.Post {
		return crewjam.HTTPPostBinding
	}
	return crewjam.HTTPRedirectBinding
}

func failMetadata(expected, received, fix string) error {
	return idp.Fail(idp.StepMetadata, expected, received, fix).Because(idp.ErrUnavailable)
}

func (m IDPMetadata) sameSigners(other IDPMetadata) bool {
	return slices.EqualFunc(m.Certificates, other.Certificates, (*x509.Certificate).Equal)
}
