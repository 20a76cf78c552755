package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/transcript"
	"github.com/lanyard-sso/lanyard/wire"
)

// login is this browser's, at one gateway. All tabs share it.
type login struct {
	Token string          `json:"token"`
	Root  certs.PublicKey `json:"root"`
	Me    wire.Me         `json:"me"`
}

// person names the database that holds a person's rooms. Whoever signs in next in the
// same browser has another, and so never sends the first one's edits as their own.
func (l login) person() string {
	sum := transcript.Sum("lanyard browser person v1", l.Root[:], []byte(l.Me.ID))
	return "lanyard v1 " + b64.Encode(sum[:16])
}

var errSignedOut = wire.Errorf(wire.CodeLoginRequired, "you are not signed in")

func (e *Engine) loginKey() string { return "login/" + e.gateway }

// login reads storage each time, so as to follow a login in another tab.
func (e *Engine) login() (login, error) {
	l, found, err := load[login](e.logins, e.loginKey())
	if err == nil && !found {
		err = errSignedOut
	}
	return l, err
}

func (e *Engine) loginOf(person string) (login, error) {
	l, err := e.login()
	if err == nil && l.person() != person {
		return login{}, wire.Errorf(wire.CodeLoginRequired, "someone else has signed in in this browser")
	}
	return l, err
}

// me needs no network, so that a page opens offline.
func (e *Engine) me(*call, none) (*wire.Me, error) {
	l, err := e.login()
	if errors.Is(err, errSignedOut) {
		return nil, nil
	}
	e.startSweeping()
	return &l.Me, err
}

// trip is a visit to the identity provider. The tab keeps it until it is back.
type trip struct {
	URL      string `json:"url"`
	State    string `json:"state"`
	Verifier string `json:"verifier"`
}

func (e *Engine) beginLogin(c *call, in struct{ Redirect, Provider string }) (trip, error) {
	if _, err := e.discover(c); err != nil {
		return trip{}, err
	}
	t := trip{State: b64.Random(24), Verifier: b64.Random(32)}
	challenge := sha256.Sum256([]byte(t.Verifier))
	query := url.Values{
		"redirect_uri": {in.Redirect}, "state": {t.State},
		"code_challenge": {b64.Encode(challenge[:])}, "code_challenge_method": {"S256"},
	}
	if in.Provider != "" {
		query.Set("provider", in.Provider)
	}
	t.URL = e.gateway + wire.PathLogin + "?" + query.Encode()
	return t, nil
}

func (e *Engine) discover(ctx context.Context) (gateway wire.Discovery, err error) {
	if err = e.api(ctx, "", "GET", wire.PathDiscovery, nil, &gateway); err == nil && gateway.URL != e.gateway {
		err = fmt.Errorf("the gateway at %s calls itself %.200q: use that URL", e.gateway, gateway.URL)
	}
	if err != nil {
		return gateway, err
	}
	return gateway, save(e.logins, e.relayKey(), gateway.Relay)
}

func (e *Engine) relayKey() string { return "relay/" + e.gateway }

// relay returns where the gateway last said that its rooms are.
func (e *Engine) relay(ctx context.Context) (string, error) {
	if relay, found, err := load[string](e.logins, e.relayKey()); found || err != nil {
		return relay, err
	}
	gateway, err := e.discover(ctx)
	return gateway.Relay, err
}

func (e *Engine) finishLogin(c *call, in struct{ Code, Verifier, DeviceName string }) (wire.Me, error) {
	gateway, err := e.discover(c)
	if err != nil {
		return wire.Me{}, err
	}
	deviceKey := "device/" + e.gateway
	id, found, err := load[string](e.logins, deviceKey)
	if err == nil && !found {
		id = b64.Random(16)
		err = save(e.logins, deviceKey, id)
	}
	if err != nil {
		return wire.Me{}, err
	}
	var granted wire.TokenResponse
	request := wire.TokenRequest{Code: in.Code, Verifier: in.Verifier, Device: wire.Device{ID: id, Name: in.DeviceName}}
	if err := e.api(c, "", "POST", wire.PathToken, request, &granted); err != nil {
		return wire.Me{}, err
	}
	e.startSweeping()
	return granted.Me, save(e.logins, e.loginKey(), login{Token: granted.Token, Root: gateway.Root, Me: granted.Me})
}

// logout ends the login, and deletes the person's rooms from this browser.
func (e *Engine) logout(c *call, in struct{ Discard bool }) (none, error) {
	l, err := e.login()
	if err != nil {
		return none{}, err
	}
	db := e.host.Database(l.person())
	if !in.Discard {
		if err := e.checkNothingUnsent(c, l); err != nil {
			return none{}, err
		}
	}
	ended := e.api(c, l.Token, "POST", wire.PathLogout, nil, nil)
	for _, r := range e.openRooms() {
		_, _ = r.close(c, none{}) // What it would save is about to be deleted.
	}
	if err := errors.Join(e.logins.Commit(map[string][]byte{e.loginKey(): nil}), db.Drop()); err != nil {
		return none{}, err
	}
	if ended != nil && wire.CodeOf(ended) != wire.CodeLoginRequired {
		return none{}, fmt.Errorf("the login is gone from this browser, but stays valid at the gateway until it expires: %w", ended)
	}
	return none{}, nil
}

func (e *Engine) checkNothingUnsent(c *call, l login) error {
	for _, r := range e.openRooms() {
		if err := r.Save(); err != nil {
			return err
		}
	}
	rooms, err := e.listRooms(c, none{})
	for _, listed := range rooms {
		aside, scanErr := hasAny(e.host.Database(l.person()), asidePrefix(listed.Name))
		if err = errors.Join(err, scanErr); listed.Unsent || aside {
			return wire.Errorf(codeUnsent, "%q holds edits that are only in this browser", listed.Title)
		}
	}
	return err
}
