// Package saml signs people in as a SAML 2.0 service provider. It signs its
// requests, and accepts one signed assertion in answer to one of them. It
// refuses SHA-1, artifacts and logins that the IdP starts.
package saml

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/beevik/etree"
	crewjam "github.com/crewjam/saml"
	dsig "github.com/russellhaering/goxmldsig"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/internal/remote"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

var nameIDFormats = map[string]crewjam.NameIDFormat{
	"persistent": crewjam.PersistentNameIDFormat,
	"email":      crewjam.EmailAddressNameIDFormat,
	"transient":  crewjam.TransientNameIDFormat,
}

// Provider is one SAML identity provider.
type Provider struct {
	config   idp.Config
	env      idp.Env
	metadata *remote.Document[IDPMetadata]
	// base is copied for each message: see serviceProvider.
	base crewjam.ServiceProvider
}

var _ interface {
	idp.Provider
	idp.LogoutReceiver
	idp.MetadataPublisher
	idp.HealthChecker
} = (*Provider)(nil)

// New returns a provider without contacting it. Metadata that is given as
// text must parse; if it has merely expired, Health and each login say so.
func New(config idp.Config, env idp.Env) (*Provider, error) {
	if err := errors.Join(config.Validate(), env.Validate()); err != nil {
		return nil, err
	}
	if config.SAML == nil || env.SAMLKey == nil {
		return nil, fmt.Errorf("provider %q needs saml settings and a SAML key", config.Name)
	}
	config = config.WithDefaults()
	settings := config.SAML
	if settings.Metadata != "" {
		if _, err := ParseMetadata([]byte(settings.Metadata), settings.IDPEntityID); err != nil {
			return nil, fmt.Errorf("provider %q: %w", config.Name, err)
		}
	}

	p := &Provider{config: config, env: env}
	p.metadata = remote.New(idp.StepMetadata, env.Now, p.fetchMetadata)
	urls := idp.URLsFor(env.URL, config.Name)
	p.base = crewjam.ServiceProvider{
		EntityID:    cmp.Or(settings.EntityID, urls.Metadata),
		Key:         env.SAMLKey.Key,
		Certificate: env.SAMLKey.Certificate,
		HTTPClient:  env.HTTP,

		// The library's default, transient, is refused by AD FS.
		AuthnNameIDFormat:                cmp.Or(nameIDFormats[settings.NameIDFormat], crewjam.UnspecifiedNameIDFormat),
		SignatureMethod:                  dsig.RSASHA256SignatureMethod,
		AssertionConsumerServiceBindings: []string{crewjam.HTTPPostBinding},
		LogoutBindings:                   []string{crewjam.HTTPRedirectBinding, crewjam.HTTPPostBinding},
		MetadataOmitValidUntil:           true,

		// By default the library refuses an IdP whose clock is 90 seconds behind.
		MaxIssueDelay: idp.ClockSkew,
		MaxClockSkew:  idp.ClockSkew,

		RejectSHA1Signatures:        true,
		RejectUnknownConditions:     true,
		RejectExpiredIDPMetadata:    true,
		RequireSignedResponseForCBC: true,
		// This IdP could sign another's ciphertext as its own, and read it from our answers.
		RejectCBCEncryption: env.SAMLKey.Shared,
	}
	err := errors.Join(
		p.base.AcsURL.UnmarshalBinary([]byte(urls.Callback)),
		p.base.SloURL.UnmarshalBinary([]byte(urls.Logout)),
		p.base.MetadataURL.UnmarshalBinary([]byte(urls.Metadata)))
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Provider) fetchMetadata(ctx context.Context) (IDPMetadata, error) {
	settings := p.config.SAML
	data := []byte(settings.Metadata)
	var err error
	if settings.MetadataURL != "" {
		if data, err = outbound.Get(ctx, p.env.HTTP, settings.MetadataURL); err != nil {
			return IDPMetadata{}, idp.FailUnreachable(idp.StepMetadata, "the IdP's metadata", err)
		}
	} else if path := settings.MetadataPath(); path != "" {
		text, err := textfile.Read(path)
		if err != nil {
			return IDPMetadata{}, failMetadata("the IdP's metadata", err.Error(), "Put the file back.")
		}
		data = []byte(text)
	}
	return ParseMetadata(data, settings.IDPEntityID)
}

// currentMetadata looks for a newer copy before it gives up on an expired one.
func (p *Provider) currentMetadata(ctx context.Context) (IDPMetadata, error) {
	m, err := p.metadata.Get(ctx)
	if err != nil {
		return m, err
	}
	if m.Check(p.env.Now()) != nil {
		m, _ = p.metadata.Reload(ctx)
	}
	return m, m.Check(p.env.Now())
}

func (p *Provider) serviceProvider(m IDPMetadata) *crewjam.ServiceProvider {
	sp := p.base
	sp.IDPMetadata = m.descriptor()
	sp.Clock = dsig.NewFakeClockAt(p.env.Now())
	return &sp
}

// verify runs the library's check of a message, with the replay cache. After a
// bad signature it tries once more with fresh metadata, since the IdP may have
// a new certificate.
func (p *Provider) verify(ctx context.Context, step idp.Step, check func(*crewjam.ServiceProvider) error) (IDPMetadata, error) {
	attempt := func(m IDPMetadata) error {
		sp := p.serviceProvider(m)
		sp.ReplayCache = replayFunc(func(id string, expires time.Time) error {
			return idp.UseOnce(ctx, p.env.Replay, step, p.config.Name, id, expires)
		})
		return check(sp)
	}
	m, err := p.currentMetadata(ctx)
	if err != nil {
		return m, err
	}
	if err = attempt(m); errors.Is(err, crewjam.ErrInvalidSignature) {
		if fresh, _ := p.metadata.Reload(ctx); !fresh.sameSigners(m) {
			return fresh, attempt(fresh)
		}
	}
	return m, err
}

type replayFunc func(id string, expires time.Time) error

func (f replayFunc) Consume(id string, expires time.Time) error { return f(id, expires) }

// Begin implements [idp.Provider].
func (p *Provider) Begin(ctx context.Context, opts idp.BeginOptions) (idp.Redirect, idp.Flow, error) {
	m, err := p.currentMetadata(ctx)
	if err != nil {
		return idp.Redirect{}, idp.Flow{}, err
	}
	flow := idp.NewFlow(p.config.Name, p.env.Now(), opts)
	redirect, err := p.request(m, flow)
	if err != nil {
		return idp.Redirect{}, idp.Flow{}, failSigning(idp.StepMetadata, err)
	}
	return redirect, flow, nil
}

func (p *Provider) request(m IDPMetadata, flow idp.Flow) (idp.Redirect, error) {
	sp := p.serviceProvider(m)
	// Made as for a redirect, which leaves it unsigned until it is complete.
	request, err := sp.MakeAuthenticationRequest(m.Login.URL, crewjam.HTTPRedirectBinding, crewjam.HTTPPostBinding)
	if err != nil {
		return idp.Redirect{}, err
	}
	request.ID = flow.Nonce
	if flow.Reauthenticate {
		request.ForceAuthn = new(true)
	}
	if sp.AuthnNameIDFormat == crewjam.UnspecifiedNameIDFormat {
		request.NameIDPolicy = nil // some IdPs refuse a policy with no format
	}
	if !m.Login.Post {
		return redirectTo(request.Redirect(flow.State, sp))
	}
	if err := sp.SignAuthnRequest(request); err != nil {
		return idp.Redirect{}, err
	}
	return postTo(m.Login.URL, "SAMLRequest", request.Element(), flow.State)
}

func redirectTo(address *url.URL, err error) (idp.Redirect, error) {
	if err != nil {
		return idp.Redirect{}, err
	}
	return idp.Redirect{URL: address.String()}, nil
}

func postTo(address, field string, message *etree.Element, relayState string) (idp.Redirect, error) {
	text, err := etree.NewDocumentWithRoot(message).WriteToBytes()
	form := url.Values{field: {base64.StdEncoding.EncodeToString(text)}}
	if relayState != "" {
		form.Set("RelayState", relayState)
	}
	return idp.Redirect{URL: address, Form: form}, err
}

func failSigning(step idp.Step, err error) error {
	return idp.Fail(step, "to sign a message for the IdP", err.Error(), "Check the gateway's SAML key.").Because(idp.ErrUnavailable)
}

// Metadata implements [idp.MetadataPublisher].
func (p *Provider) Metadata() ([]byte, error) {
	entity := p.serviceProvider(IDPMetadata{}).Metadata()
	text, err := xml.MarshalIndent(entity, "", "  ")
	return append([]byte(xml.Header), text...), err
}

// Health implements [idp.HealthChecker].
func (p *Provider) Health(ctx context.Context) idp.Health {
	m, err := p.metadata.Reload(ctx)
	if err == nil {
		err = m.Check(p.env.Now())
	}
	health := idp.Health{
		Problem:  idp.AsFailure(err),
		Expiries: []idp.Expiry{{What: "Lanyard's SAML certificate", At: p.base.Certificate.NotAfter}},
	}
	if !m.ValidUntil.IsZero() {
		health.Expiries = append(health.Expiries, idp.Expiry{What: "IdP metadata", At: m.ValidUntil})
	}
	for _, cert := range m.Certificates {
		// A certificate that has been replaced may stay listed for years.
		if err != nil || cert.NotAfter.After(p.env.Now()) {
			health.Expiries = append(health.Expiries, idp.Expiry{What: "IdP signing certificate", At: cert.NotAfter})
		}
	}
	return health
}
