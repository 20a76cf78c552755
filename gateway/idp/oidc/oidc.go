// Package oidc signs people in by OpenID Connect's code flow, with PKCE, state
// and nonce, and signs workloads in by their ID tokens.
package oidc

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/lanyard-sso/lanyard/gateway/idp"
)

// Provider is one OpenID Connect provider.
type Provider struct {
	config idp.Config
	env    idp.Env
	issuer *issuer
	// tokenProblem is why the last token request failed, if that concerns
	// everyone. It is the only way to learn that our secret has expired.
	tokenProblem atomic.Pointer[idp.Failure]
}

var _ interface {
	idp.Provider
	idp.Refresher
	idp.LogoutReceiver
	idp.HealthChecker
} = (*Provider)(nil)

// New returns a provider without contacting it.
func New(config idp.Config, env idp.Env) (*Provider, error) {
	if err := errors.Join(config.Validate(), env.Validate()); err != nil {
		return nil, err
	}
	if config.OIDC == nil {
		return nil, fmt.Errorf("provider %q has no oidc settings", config.Name)
	}
	config = config.WithDefaults()
	return &Provider{config: config, env: env, issuer: newIssuer(config.OIDC.Issuer, env, true)}, nil
}

// Begin implements [idp.Provider].
func (p *Provider) Begin(ctx context.Context, opts idp.BeginOptions) (idp.Redirect, idp.Flow, error) {
	d, err := p.issuer.discovery.Get(ctx)
	if err != nil {
		return idp.Redirect{}, idp.Flow{}, err
	}
	flow := idp.NewFlow(p.config.Name, p.env.Now(), opts)
	flow.PKCEVerifier = oauth2.GenerateVerifier()
	params := []oauth2.AuthCodeOption{gooidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.PKCEVerifier)}
	if p.config.Preset == idp.PresetADFS {
		// Without a resource, AD FS applies neither the web API's claim rules nor its access
		// policy. It puts those claims in the ID token only for form_post.
		params = append(params, oauth2.SetAuthURLParam("resource", p.config.OIDC.ClientID), oauth2.SetAuthURLParam("response_mode", "form_post"))
	}

	var prompts []string
	offline := p.offlineAccess(d)
	if opts.Reauthenticate {
		params = append(params, oauth2.SetAuthURLParam("max_age", "0"))
		if offline != idp.OfflineGoogle { // Google has no such prompt
			prompts = append(prompts, "login")
		}
	}
	if offline == idp.OfflineGoogle {
		params = append(params, oauth2.AccessTypeOffline)
	}
	// Each login holds a refresh token of its own, so each must ask for one.
	if offline == idp.OfflineGoogle || offline == idp.OfflineConsent {
		prompts = append(prompts, "consent")
	}
	if len(prompts) > 0 {
		params = append(params, oauth2.SetAuthURLParam("prompt", strings.Join(prompts, " ")))
	}
	return idp.Redirect{URL: p.client(d).AuthCodeURL(flow.State, params...)}, flow, nil
}

func (p *Provider) offlineAccess(d discovery) string {
	switch {
	case p.config.OIDC.OfflineAccess != "":
		return p.config.OIDC.OfflineAccess
	case slices.Contains(d.Scopes, gooidc.ScopeOfflineAccess):
		return idp.OfflineConsent
	}
	return idp.OfflineNone
}

func (p *Provider) scopes(d discovery) []string {
	scopes := append([]string{gooidc.ScopeOpenID}, p.config.OIDC.Scopes...)
	if len(p.config.OIDC.Scopes) == 0 {
		scopes = append(scopes, gooidc.ScopeProfile, gooidc.ScopeEmail)
		if p.config.OIDC.GroupsClaim != "" && slices.Contains(d.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	switch p.offlineAccess(d) {
	case idp.OfflineScope, idp.OfflineConsent:
		scopes = append(scopes, gooidc.ScopeOfflineAccess)
	case idp.OfflineGoogle:
		scopes = slices.DeleteFunc(scopes, func(s string) bool { return s == gooidc.ScopeOfflineAccess })
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

func (p *Provider) client(d discovery) *oauth2.Config {
	o := p.config.OIDC
	// Never AuthStyleAutoDetect: it would send a single-use token twice.
	style := oauth2.AuthStyleInHeader
	onlyPost := slices.Contains(d.ClientAuth, "client_secret_post") && !slices.Contains(d.ClientAuth, "client_secret_basic")
	if o.ClientAuth == "post" || o.ClientAuth == "" && onlyPost {
		style = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{
		ClientID:     o.ClientID,
		ClientSecret: o.ClientSecret,
		RedirectURL:  idp.URLsFor(p.env.URL, p.config.Name).Callback,
		Scopes:       p.scopes(d),
		Endpoint:     oauth2.Endpoint{AuthURL: d.AuthURL, TokenURL: d.TokenURL, AuthStyle: style},
	}
}

// Finish implements [idp.Provider].
func (p *Provider) Finish(ctx context.Context, flow idp.Flow, callback url.Values) (idp.Login, error) {
	if err := p.checkCallback(flow, callback); err != nil {
		return idp.Login{}, err
	}
	d, err := p.issuer.discovery.Get(ctx)
	if err != nil {
		return idp.Login{}, err
	}
	code := callback.Get("code")
	token, err := p.client(d).Exchange(gooidc.ClientContext(ctx, p.env.HTTP), code, oauth2.VerifierOption(flow.PKCEVerifier))
	if err := p.explainTokenError(ctx, idp.StepToken, err, code); err != nil {
		return idp.Login{}, err
	}

	idToken, err := p.readIDToken(ctx, token)
	switch {
	case err != nil:
		return idp.Login{}, err
	case idToken == nil:
		return idp.Login{}, idp.Fail(idp.StepToken, "an ID token", "none", "Allow the openid scope for this client.")
	case subtle.ConstantTimeCompare([]byte(idToken.text("nonce")), []byte(flow.Nonce)) != 1:
		return idp.Login{}, idp.Fail(idp.StepIDToken, "the nonce that this login sent", "another nonce, or none", "Start the login again.")
	}
	if err := flow.CheckAuthTime(idp.StepIDToken, idToken.time("auth_time")); err != nil {
		return idp.Login{}, err
	}
	id, err := p.gather(ctx, d, idp.Identity{Subject: idToken.text("sub")}, idToken, token)
	if err != nil {
		return idp.Login{}, err
	}
	return idp.Login{Identity: id, RefreshToken: token.RefreshToken, SignedIn: idToken.time("auth_time")}, nil
}

func (p *Provider) checkCallback(flow idp.Flow, callback url.Values) error {
	if err := flow.Check(p.config.Name, callback, p.env.Now()); err != nil {
		return err
	}
	switch {
	case callback.Has("iss") && callback.Get("iss") != p.issuer.url: // RFC 9207
		return idp.Fail(idp.StepCallback, fmt.Sprintf("an answer from %q", p.issuer.url), fmt.Sprintf("one from %q", callback.Get("iss")),
			"Give each provider its own redirect URI.")
	case callback.Has("error"):
		return idp.Fail(idp.StepCallback, "a code", callback.Get("error")+" "+callback.Get("error_description"),
			"Check at the provider that the person is enabled and assigned to Lanyard, and that the client may use its scopes.")
	case len(callback["code"]) != 1:
		return idp.Fail(idp.StepCallback, "one code", fmt.Sprint(len(callback["code"])), "Allow the authorization code flow for this client.")
	}
	return nil
}

// readIDToken returns nil if the token response holds no ID token.
func (p *Provider) readIDToken(ctx context.Context, token *oauth2.Token) (claims, error) {
	raw, _ := token.Extra("id_token").(string)
	if raw == "" {
		return nil, nil
	}
	c, err := p.issuer.verifyIDToken(ctx, idp.StepIDToken, raw, p.config.OIDC.ClientID)
	if err != nil {
		return nil, err
	}
	return c, checkParty(idp.StepIDToken, c, p.config.OIDC.ClientID)
}

// Health implements [idp.HealthChecker].
func (p *Provider) Health(ctx context.Context) idp.Health {
	_, err := p.issuer.discovery.Reload(ctx)
	if err == nil {
		_, err = p.issuer.keys.Reload(ctx)
	}
	health := idp.Health{Problem: idp.AsFailure(err)}
	if err == nil {
		health.Problem = p.tokenProblem.Load()
	}
	if at, err := time.Parse(time.DateOnly, p.config.OIDC.ClientSecretExpires); err == nil {
		health.Expiries = []idp.Expiry{{What: "client secret", At: at}}
	}
	return health
}
