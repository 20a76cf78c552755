// Package idp is what the gateway knows about identity providers: one
// [Identity], one [Provider] interface with a few optional ones, and their
// [Config]. Package connect builds a Provider from a Config.
//
// A Provider holds no database, route or timer and is safe for concurrent
// use. It contacts its IdP when first needed, never when it is built.
package idp

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Provider signs a person in through their browser. Its errors are *[Failure].
type Provider interface {
	// Begin starts a login.
	Begin(ctx context.Context, opts BeginOptions) (Redirect, Flow, error)
	// Finish checks the callback's query or form against the flow that Begin
	// returned. The caller binds a flow to one browser, uses it once, and
	// then applies [Config.Admit].
	Finish(ctx context.Context, flow Flow, callback url.Values) (Login, error)
}

// BeginOptions adjust one login.
type BeginOptions struct {
	// Reauthenticate demands a fresh sign-in, even if the IdP has a session.
	Reauthenticate bool
}

// Redirect sends a browser to the IdP: with a GET of URL when Form is nil, and
// otherwise by posting Form to URL.
type Redirect struct {
	URL  string
	Form url.Values
}

// Login is a person's standing with a provider.
type Login struct {
	Identity Identity
	// RefreshToken is a secret. It is empty when the provider cannot confirm
	// this login again.
	RefreshToken string
	// SignedIn is when the person last proved themselves to the IdP, or zero if it
	// does not say. Only Finish sets it.
	SignedIn time.Time
	// NotAfter, unless zero, is when the IdP wants the login to end.
	NotAfter time.Time
}

// EndingBy returns the login with a NotAfter that is no later than end.
func (l Login) EndingBy(end time.Time) Login {
	if l.NotAfter.IsZero() || l.NotAfter.After(end) {
		l.NotAfter = end
	}
	return l
}

// Refresher is a Provider that can confirm a login again.
type Refresher interface {
	// Refresh returns the login as it now stands. An error that is
	// [ErrLoginEnded] ends this login, not the person. Any other error is
	// [ErrUnavailable]: keep the login and try later.
	//
	// Refresh tokens may be single-use. Call Refresh once at a time for a
	// login, with a context that outlives the client's request, and store the
	// returned RefreshToken even when there is an error. It is never blank.
	Refresh(ctx context.Context, login Login) (Login, error)
}

// LogoutReceiver is a Provider whose IdP announces logouts, by OIDC
// back-channel logout or SAML single logout.
type LogoutReceiver interface {
	// ReceiveLogout verifies a request to the logout route. It reads the body.
	ReceiveLogout(ctx context.Context, r *http.Request) (Logout, error)
}

// Logout names the logins that an IdP has ended. Owner or SessionIDs is set.
type Logout struct {
	// Owner, unless empty, must equal a login's Identity.SessionOwner.
	Owner string
	// SessionIDs, unless empty, must hold a login's Identity.SessionID.
	SessionIDs []string
	// Reply is where to send the browser once the logins have ended. When it
	// is nil, answer 200.
	Reply *Redirect
}

// Ends reports whether the logout names a login with this identity.
func (l Logout) Ends(id Identity) bool {
	if l.Owner != "" && l.Owner != id.SessionOwner {
		return false
	}
	// A login whose IdP gave no session id is known by its owner alone.
	if len(l.SessionIDs) == 0 || id.SessionID == "" {
		return l.Owner != ""
	}
	return slices.Contains(l.SessionIDs, id.SessionID)
}

// WorkloadVerifier signs in CI jobs and bots by an ID token.
type WorkloadVerifier interface {
	// VerifyWorkload returns an error that is [ErrUnknownIssuer] when none of
	// this provider's workloads names the token's issuer. [Config.Admit] lets
	// the identity through: the workload's own conditions have admitted it.
	VerifyWorkload(ctx context.Context, idToken string) (Identity, error)
}

// MetadataPublisher is a Provider that describes itself to its IdP.
type MetadataPublisher interface {
	// Metadata returns our SAML metadata. It works while the IdP is down.
	Metadata() ([]byte, error)
}

// HealthChecker is a Provider that can report on its IdP.
type HealthChecker interface {
	// Health may contact the IdP, at a limited rate.
	Health(ctx context.Context) Health
}

// Health is the state of the link to an IdP.
type Health struct {
	// Problem is nil when all is well.
	Problem *Failure
	// Expiries are the dates that an admin must act before.
	Expiries []Expiry
}

// Expiry is the end of a certificate, a secret or a metadata document.
type Expiry struct {
	What string    `json:"what"`
	At   time.Time `json:"at"`
}

// ReplayCache remembers one-time messages, for every gateway of a deployment.
type ReplayCache interface {
	// Use records id until expires and reports whether it was new. Of any
	// number of concurrent calls with one id, exactly one gets true. An id is
	// 64 hex digits and already includes the provider's name.
	Use(ctx context.Context, id string, expires time.Time) (fresh bool, err error)
}

// KeyPair is our SAML key, which signs requests and decrypts assertions.
type KeyPair struct {
	Key         *rsa.PrivateKey
	Certificate *x509.Certificate
	// Shared is set if another provider has the same key.
	Shared bool
}

// Env is what the gateway lends to a provider.
type Env struct {
	// URL is the gateway's public URL, with any sub-path.
	URL string
	// HTTP comes from package outbound.
	HTTP   *http.Client
	Now    func() time.Time
	Replay ReplayCache
	// SAMLKey is needed by SAML providers only.
	SAMLKey *KeyPair
}

// Validate reports a part that is missing.
func (e Env) Validate() error {
	if e.HTTP == nil || e.Now == nil || e.Replay == nil {
		return errors.New("idp.Env needs HTTP, Now and Replay")
	}
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" {
		return fmt.Errorf("the public URL %q is not a URL", e.URL)
	}
	return nil
}

// URLs are the addresses that an admin enters at the IdP.
type URLs struct {
	// Callback is the OIDC redirect URI and the SAML assertion consumer.
	Callback string `json:"callback"`
	// Metadata serves our SAML metadata, and is our default entity ID.
	Metadata string `json:"metadata"`
	// Logout takes OIDC back-channel logout and SAML single logout.
	Logout string `json:"logout"`
	SCIM   string `json:"scim"`
}

// URLsFor returns the addresses of the named provider under a public URL.
func URLsFor(publicURL, name string) URLs {
	base := strings.TrimRight(publicURL, "/")
	auth := base + "/auth/" + name
	return URLs{
		Callback: auth + "/callback",
		Metadata: auth + "/metadata",
		Logout:   auth + "/logout",
		SCIM:     base + "/scim/" + name + "/v2",
	}
}
