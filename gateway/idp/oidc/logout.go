package oidc

import (
	"context"
	"fmt"
	"net/http"

	"github.com/lanyard-sso/lanyard/gateway/idp"
)

// ReceiveLogout implements [idp.LogoutReceiver] for back-channel logout.
func (p *Provider) ReceiveLogout(ctx context.Context, r *http.Request) (idp.Logout, error) {
	r.Body = http.MaxBytesReader(nil, r.Body, idp.MaxMessageBytes)
	if err := r.ParseForm(); err != nil {
		return idp.Logout{}, idp.Fail(idp.StepLogout, fmt.Sprintf("a form of at most %d MiB", idp.MaxMessageBytes>>20), err.Error(), "Send fewer claims.")
	}
	raw := r.PostForm.Get("logout_token")
	if raw == "" {
		return idp.Logout{}, idp.Fail(idp.StepLogout, "a POST with a logout_token", "a "+r.Method+" without one",
			"Enter this address as the back-channel logout URL, not the front-channel one.")
	}
	clientID := p.config.OIDC.ClientID
	_, verifier, err := p.issuer.open(ctx, idp.StepLogout, raw, clientID)
	if err != nil {
		return idp.Logout{}, err
	}
	token, err := verifier.VerifyLogout(ctx, raw)
	if err != nil {
		return idp.Logout{}, p.issuer.failMisaddressed(idp.StepLogout, "a logout token", clientID, err)
	}
	if err := idp.UseOnce(ctx, p.env.Replay, idp.StepLogout, p.config.Name, token.TokenID, token.Expiry.Add(idp.ClockSkew)); err != nil {
		return idp.Logout{}, err
	}
	logout := idp.Logout{Owner: token.Subject}
	if token.SessionID != "" {
		logout.SessionIDs = []string{token.SessionID}
	}
	return logout, nil
}
