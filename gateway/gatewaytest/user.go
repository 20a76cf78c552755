package gatewaytest

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// Verifier is the PKCE verifier of LoginURL.
const Verifier = "a-verifier-that-is-long-enough-for-RFC-7636"

// User calls one node's API with a login token, or with none.
type User struct {
	wire.TokenResponse
	// ID is the person's.
	ID     string
	Device wire.Device

	server *Server
}

// Room is a room with its secret, as a file would hold them.
type Room struct {
	wire.Room
	Secret wire.Secret
}

// As returns a user with any token.
func (s *Server) As(token string) *User {
	return &User{Token: token, server: s}
}

// LoginURL starts a client's login. Nothing listens at its redirect_uri: see Browser.
func (s *Server) LoginURL(provider string) string {
	return s.Config.URL + wire.PathLogin + "?" + url.Values{
		"redirect_uri": {s.Address + "/callback"}, "state": {"the state"}, "code_challenge": {oauth2.S256ChallengeFromVerifier(Verifier)}, "provider": {provider},
	}.Encode()
}

// Browser returns a person's browser, which stops at the client's redirect_uri.
func (s *Server) Browser(subject string) *testidp.Browser {
	browser := testidp.NewBrowser(subject)
	browser.StopAt = s.Address + "/callback"
	return browser
}

// LogIn logs a person in on a new device.
func (s *Server) LogIn(subject string) *User {
	s.t.Helper()
	user, err := s.TryLogIn(s.Browser(subject), "")
	s.must(err)
	return user
}

// TryLogIn is LogIn for a login that may be refused. provider may be empty.
func (s *Server) TryLogIn(browser *testidp.Browser, provider string) (*User, error) {
	return s.TryLogInOn(wire.Device{ID: b64.Random(8), Name: "laptop"}, browser, provider)
}

// TryLogInOn is TryLogIn on a device of the caller's choice.
func (s *Server) TryLogInOn(device wire.Device, browser *testidp.Browser, provider string) (*User, error) {
	page, err := browser.Visit(s.t.Context(), s.LoginURL(provider))
	switch {
	case err != nil:
		return nil, err
	case page.Form.Get("state") != "the state" || page.Status != 0:
		return nil, errors.New(page.Body)
	case page.Form.Has("error"):
		return nil, &wire.OAuthError{Code: page.Form.Get("error"), Description: page.Form.Get("error_description")}
	}
	user := s.As("")
	request := wire.TokenRequest{Code: page.Form.Get("code"), Verifier: Verifier, Device: device}
	user.Device = device
	if err := user.Call(http.MethodPost, wire.PathToken, request, &user.TokenResponse); err != nil {
		return nil, err
	}
	session, err := s.Directory.Find(s.View(), user.Token, store.LoginClient)
	if err != nil {
		return nil, err
	}
	user.ID = session.Member.ID
	return user, nil
}

// Call sends in as JSON and decodes the answer into out. A refusal is a *wire.Error.
func (u *User) Call(method, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(u.server.t.Context(), method, u.server.Address+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+u.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refusal := new(wire.Error)
		return errors.Join(json.NewDecoder(response.Body).Decode(refusal), refusal)
	}
	if out == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(out)
}

// CreateRoom creates a room for a deck.
func (u *User) CreateRoom(label string) Room {
	u.server.t.Helper()
	room, err := u.TryCreateRoom(label, "")
	u.server.must(err)
	return room
}

// TryCreateRoom is CreateRoom with a read mode, which may be empty.
func (u *User) TryCreateRoom(label string, read wire.ReadMode) (Room, error) {
	room := Room{Secret: wire.NewSecret()}
	request := wire.CreateRoom{Document: wire.Deck, Read: read, Identity: room.Secret.IdentityKey().Hash(), Label: label}
	err := u.Call(http.MethodPost, wire.PathRooms, request, &room.Room)
	return room, err
}

// Grant gives a subject a role, on the given slides or the whole document.
func (u *User) Grant(room Room, subject wire.Subject, role certs.Role, slides ...string) (result wire.GrantResult) {
	u.server.t.Helper()
	grant := wire.Grant{Subject: subject, Role: role}
	if slides != nil {
		grant.Scope = new(certs.Only(slides...))
	}
	u.server.must(u.Call(http.MethodPut, wire.PathGrants(room.Name), grant, &result))
	return result
}

// Request returns a request to certify a new key.
func (u *User) Request(room Room) wire.CertificateRequest {
	key, err := certs.GenerateKey()
	u.server.must(err)
	proof, err := certs.Sign(key, wire.PossessionDigest(room.Name, key.Key, u.Token))
	u.server.must(err)
	return wire.CertificateRequest{Room: room.Name, IdentityKey: room.Secret.IdentityKey(), Key: key.Key, Proof: proof}
}

// Certify gets a certificate, as the verifier of relays and replicas sees it.
func (u *User) Certify(room Room) *trust.Grant {
	u.server.t.Helper()
	grant, err := u.TryCertify(room)
	u.server.must(err)
	return grant
}

// TryCertify is Certify for a request that may be refused.
func (u *User) TryCertify(room Room) (*trust.Grant, error) {
	var certificate wire.Certificate
	if err := u.Call(http.MethodPost, wire.PathCertificates, u.Request(room), &certificate); err != nil {
		return nil, err
	}
	return trust.Verify(room.Spec.Anchor, room.Name, certificate.Chain, u.server.Clock.Now())
}
