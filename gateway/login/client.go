package login

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

const forClient Purpose = "client"

// pendingLogin is what a login's code stands for.
type pendingLogin struct{ LoginID, Challenge string }

const codes store.Ticket[pendingLogin] = "login code v1"

// BeginClient serves wire.PathLogin.
func (s *Service) BeginClient(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	if err := s.checkClient(query); err != nil {
		s.ShowError(w, http.StatusBadRequest, err)
		return
	}
	if site := r.Header.Get("Sec-Fetch-Site"); (site == "cross-site" || site == "same-site") && !slices.Contains(s.pages, query.Get("redirect_uri")) {
		s.askFirst(w, query)
		return
	}
	data := strings.Join([]string{query.Get("redirect_uri"), query.Get("state"), query.Get("code_challenge")}, "\n")
	s.Begin(w, r, Start{Purpose: forClient, Provider: query.Get("provider"), Data: data})
}

// askFirst answers a login that a web page has started, where a client opens the browser
// itself. The provider's open session would otherwise log in whatever listens on the
// port, such as another user's program (RFC 8252, section 8.6).
func (s *Service) askFirst(w http.ResponseWriter, query url.Values) {
	page.Page{
		Title: "Log in a program on this computer?",
		Text:  []string{"Another site sent you here. The program will be able to act as you. Go on only if you have just started this login yourself."},
		Links: []page.Link{{Label: "Continue", URL: s.url + wire.PathLogin + "?" + query.Encode()}},
	}.Show(w, http.StatusOK)
}

func (s *Service) checkClient(query url.Values) error {
	var challenge certs.Hash
	switch state := query.Get("state"); {
	case !isLoopbackURI(query.Get("redirect_uri")) && !slices.Contains(s.pages, query.Get("redirect_uri")):
		return wire.Errorf(wire.CodeBadRequest, "a login's redirect_uri must be the path /callback on this machine, such as http://127.0.0.1:5000/callback, or a page that this gateway allows")
	case state == "" || !store.IsText(state, maxState):
		return wire.Errorf(wire.CodeBadRequest, "a login needs a state of 1 to %d bytes", maxState)
	case b64.Fill(challenge[:], query.Get("code_challenge")) != nil || cmp.Or(query.Get("code_challenge_method"), "S256") != "S256":
		return wire.Errorf(wire.CodeBadRequest, "a login needs a code_challenge made with S256")
	}
	return nil
}

// isLoopbackURI allows one path and no query: a code must not reach a page of some other
// local program that redirects, or loads from other sites.
func isLoopbackURI(text string) bool {
	u, err := url.Parse(text)
	if err != nil || !store.IsText(text, maxRedirectURI) || u.Scheme != "http" || u.User != nil || text != "http://"+u.Host+"/callback" {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || err == nil && ip.IsLoopback() && ip.Zone() == ""
}

func (s *Service) finishClient(w http.ResponseWriter, r *http.Request, result Result) {
	parts := strings.Split(result.Data, "\n")
	back, _ := url.Parse(parts[0]) // BeginClient checked it
	answer := back.Query()
	answer.Set("state", parts[1])
	code, err := b64.Random(32), result.Err
	// A page gets its token without a click, and any script on its site can read it.
	if result.Kind = store.LoginClient; slices.Contains(s.pages, parts[0]) {
		result.Kind = store.LoginPage
	}
	if err == nil {
		err = s.directory.Admit(r.Context(), result.SignIn, func(tx *store.Tx, loginID string) error {
			return codes.Put(tx, code, pendingLogin{loginID, parts[2]}, tx.Now.Add(codeLife))
		})
	}
	switch {
	case err == nil:
		answer.Set("code", code)
	case wire.CodeOf(err) != "":
		answer.Set("error", wire.OAuthInvalid)
		answer.Set("error_description", err.Error())
	default:
		failure := s.Fail(result.Provider, result.Address, err)
		answer.Set("error", failure.oauthCode())
		answer.Set("error_description", failure.Error())
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusSeeOther)
}

func (f Failure) oauthCode() string {
	if f.Passing {
		return wire.OAuthUnavailable
	}
	return wire.OAuthDenied
}

// Redeem trades a login's code for its token. A code works once, right or wrong.
func (s *Service) Redeem(ctx context.Context, request wire.TokenRequest) (token string, err error) {
	if err := directory.CheckDevice(request.Device); err != nil {
		return "", err
	}
	refused := wire.Errorf(wire.CodeLoginRequired, "the login's code is wrong, used or expired: log in again")
	// A guess is turned away without the write lock.
	if pending, err := codes.Get(s.store.Read(ctx), request.Code); pending == nil {
		return "", cmp.Or[error](err, refused)
	}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		pending, err := codes.Take(tx, request.Code)
		sum := sha256.Sum256([]byte(request.Verifier))
		if pending != nil && err == nil && subtle.ConstantTimeCompare([]byte(b64.Encode(sum[:])), []byte(pending.Challenge)) == 1 {
			token, err = s.directory.Collect(tx, pending.LoginID, request.Device)
		}
		return err
	})
	if err == nil && token == "" {
		return "", refused
	}
	return token, err
}

// Workload trades the ID token of a CI job or a bot for a login token.
func (s *Service) Workload(ctx context.Context, request wire.WorkloadRequest, address string) (token string, err error) {
	if err := directory.CheckDevice(request.Device); err != nil {
		return "", err
	}
	enabled, err := s.providers.Enabled(s.store.Read(ctx))
	if err != nil {
		return "", err
	}
	// Several providers may allow one issuer. The most telling refusal is kept.
	var cause error = idp.Fail(idp.StepWorkload, "a provider with workloads", "none", "Add the workload to a provider.")
	name := ""
	for _, p := range enabled {
		identity, err := p.Workloads.VerifyWorkload(ctx, strings.TrimSpace(request.IDToken))
		if err == nil {
			in := directory.SignIn{Provider: p.Config.Name, Login: idp.Login{Identity: identity}, Kind: store.LoginClient, Address: address}
			if token, err = s.directory.SignIn(ctx, in, request.Device); err == nil {
				return token, nil
			}
			name, cause = p.Config.Name, err
			break
		}
		if !errors.Is(err, idp.ErrUnknownIssuer) {
			name, cause = p.Config.Name, err
		} else if name == "" {
			cause = err
		}
	}
	failure, code := s.Fail(name, address, cause), wire.CodeForbidden
	if failure.Passing {
		code = wire.CodeUnavailable
	}
	return "", wire.Errorf(code, "%v", failure)
}
