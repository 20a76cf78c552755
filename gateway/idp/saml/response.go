package saml

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	crewjam "github.com/crewjam/saml"

	"github.com/lanyard-sso/lanyard/gateway/idp"
)

// Finish implements [idp.Provider].
func (p *Provider) Finish(ctx context.Context, flow idp.Flow, callback url.Values) (idp.Login, error) {
	if err := flow.Check(p.config.Name, callback, p.env.Now()); err != nil {
		return idp.Login{}, err
	}
	message, seen, err := readResponse(callback)
	if err != nil {
		return idp.Login{}, err
	}
	var assertion *crewjam.Assertion
	m, err := p.verify(ctx, idp.StepResponse, func(sp *crewjam.ServiceProvider) (err error) {
		// Not ParseResponse, which would call the IdP for any SAMLart.
		assertion, err = sp.ParseXMLResponse(message, []string{flow.Nonce}, sp.AcsURL)
		return err
	})
	if err != nil {
		return idp.Login{}, p.explain(idp.StepResponse, err, m, seen)
	}

	statement := assertion.AuthnStatements[0] // the library demands one
	if err := flow.CheckAuthTime(idp.StepResponse, statement.AuthnInstant); err != nil {
		return idp.Login{}, err
	}
	login := idp.Login{SignedIn: statement.AuthnInstant}
	for _, statement := range assertion.AuthnStatements { // the earliest end counts
		end := statement.SessionNotOnOrAfter
		if end == nil {
			continue
		}
		if now := p.env.Now(); !end.After(now) {
			return idp.Login{}, idp.FailClock(idp.StepResponse, "a session that has not ended", "SessionNotOnOrAfter", *end, now)
		}
		login = login.EndingBy(*end)
	}
	login.Identity, err = p.identify(assertion)
	return login, err
}

// outline is a response as it looks before verification. It serves to refuse
// and to explain, never to accept.
type outline struct {
	XMLName      xml.Name `xml:"urn:oasis:names:tc:SAML:2.0:protocol Response"`
	Destination  string   `xml:",attr"`
	IssueInstant string   `xml:",attr"`
	Issuer       string
	Status       struct {
		StatusCode    statusCode
		StatusMessage string
	}
	Assertions []struct {
		Issuer    string
		Audiences []string `xml:"Conditions>AudienceRestriction>Audience"`
	} `xml:"Assertion"`
	Encrypted []struct{} `xml:"EncryptedAssertion"`
}

type statusCode struct {
	Value  string `xml:",attr"`
	Detail struct {
		Value string `xml:",attr"`
	} `xml:"StatusCode"`
}

func readResponse(callback url.Values) ([]byte, outline, error) {
	var seen outline
	fail := func(expected, received, fix string) ([]byte, outline, error) {
		return nil, seen, idp.Fail(idp.StepResponse, expected, received, fix)
	}
	const usePost = "Have the IdP answer with the HTTP-POST binding."
	const fewerGroups = "Send only the groups that Lanyard needs."
	values := callback["SAMLResponse"]
	if len(values) != 1 {
		return fail("one SAMLResponse", fmt.Sprint(len(values)), usePost)
	}
	if len(values[0]) > idp.MaxMessageBytes {
		return fail(fmt.Sprintf("at most %d bytes", idp.MaxMessageBytes), fmt.Sprint(len(values[0])), fewerGroups)
	}
	message, err := decodeBase64(values[0])
	if tags := bytes.Count(message, []byte("<")); tags > maxTags {
		return fail(fmt.Sprintf("at most %d XML tags", maxTags), fmt.Sprint(tags), fewerGroups)
	}
	if err == nil {
		err = xml.Unmarshal(message, &seen)
	}
	if err != nil {
		return fail("a SAML 2.0 Response in base64", err.Error(), usePost)
	}
	if code := seen.Status.StatusCode; code.Value != crewjam.StatusSuccess {
		status := strings.ReplaceAll(code.Value+" "+code.Detail.Value, "urn:oasis:names:tc:SAML:2.0:status:", "")
		return fail("the status Success", status+" "+seen.Status.StatusMessage,
			"See the IdP's log. Check that the person is assigned to Lanyard; for InvalidNameIDPolicy, change name_id_format.")
	}
	// The library would take the first valid one of several in a signed response.
	if n := len(seen.Assertions) + len(seen.Encrypted); n != 1 {
		return fail("one assertion", fmt.Sprint(n), "Have the IdP send exactly one assertion.")
	}
	return message, seen, nil
}

// explain turns the library's refusal of a message into a Failure.
func (p *Provider) explain(step idp.Step, err error, m IDPMetadata, seen outline) error {
	if failure, ok := errors.AsType[*idp.Failure](err); ok {
		return failure
	}
	if invalid, ok := errors.AsType[*crewjam.InvalidResponseError](err); ok {
		err = invalid.PrivateErr
	}
	reason := err.Error()
	for _, assertion := range seen.Assertions {
		if seen.Issuer == "" || assertion.Issuer != m.EntityID {
			seen.Issuer = assertion.Issuer
		}
		if errors.Is(err, crewjam.ErrAudienceMismatch) {
			reason = fmt.Sprintf("the audiences %q", assertion.Audiences)
		}
	}

	const newMetadata = "Give Lanyard the IdP's current metadata."
	switch {
	case errors.Is(err, crewjam.ErrUntrustedCertificate), errors.Is(err, crewjam.ErrCertificateNotValidNow):
		return idp.Fail(step, "a signature by a current certificate in the IdP's metadata", reason, newMetadata)
	case errors.Is(err, crewjam.ErrInvalidSignature):
		return idp.Fail(step, "a valid signature, made with SHA-256 or better", reason,
			"Have the IdP sign with SHA-256. If it encrypts with AES-CBC, it must sign the response, not only the assertion.")
	case p.base.RejectCBCEncryption && strings.Contains(reason, "RejectCBCEncryption"): // it has no error of its own
		return idp.Fail(step, "AES-GCM, since another provider has the same SAML key", reason,
			"Have the IdP encrypt with AES-GCM, or not at all. A provider that is deleted in the console and added again gets a key of its own.")
	case errors.Is(err, crewjam.ErrDecryptionFailed):
		return idp.Fail(step, "an assertion encrypted to Lanyard's certificate with RSA-OAEP", reason, "Import Lanyard's metadata at the IdP again.")
	case errors.Is(err, crewjam.ErrIssuerMismatch):
		return idp.Fail(step, "the issuer "+m.EntityID, cmp.Or(seen.Issuer, reason), newMetadata)
	case errors.Is(err, crewjam.ErrAudienceMismatch):
		return idp.Fail(step, "the audience "+p.base.EntityID, reason, "Enter the expected value as the entity ID or audience at the IdP.")
	case errors.Is(err, crewjam.ErrDestinationMismatch):
		return idp.Fail(step, "a message addressed to this gateway", reason, "Check the gateway's url, and the addresses entered at the IdP.")
	case errors.Is(err, crewjam.ErrRequestIDMismatch):
		return idp.Fail(step, "an answer to this login's request", "an answer to another request, or to none", "Start the login from Lanyard.")
	case errors.Is(err, crewjam.ErrExpired), errors.Is(err, crewjam.ErrNotYetValid):
		if issued, bad := time.Parse(time.RFC3339, seen.IssueInstant); bad == nil {
			return idp.FailClock(step, "a message that is valid now", reason+"; issued", issued, p.env.Now())
		}
		return idp.Fail(step, "a message that is valid now", reason, "Set the clocks of the gateway and the IdP by NTP.")
	}
	return idp.Fail(step, "a valid SAML message", reason, "Check the IdP's settings against Lanyard's metadata.")
}
