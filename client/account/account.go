package account

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/wire"
)

// Account is a login to one gateway. Each call reads the token from disk, so a
// long-running program notices a logout or a new login. It is safe for
// concurrent use.
type Account struct {
	// URL is the gateway's.
	URL string
	// Root is the organisation's root key, as it was at login.
	Root certs.PublicKey
	// Relay is the URL of a room's socket, less the room's name, as it was at login.
	// An old login may lack it.
	Relay string

	store *Store
}

func (a *Account) endpoint() (endpoint, error) {
	login, err := a.store.load(a.URL)
	return endpoint{url: a.URL, token: login.Token}, err
}

func call[Answer, Body any](ctx context.Context, a *Account, method, path string, body *Body) (answer Answer, err error) {
	to, err := a.endpoint()
	if err != nil {
		return answer, err
	}
	return exchange[Answer](ctx, to, method, path, body)
}

func get[Answer any](ctx context.Context, a *Account, path string) (Answer, error) {
	return call[Answer, none](ctx, a, http.MethodGet, path, nil)
}

// withHint ends the gateway's reason with the exact command to run, in place of
// the gateway's own general advice.
func withHint(message, gateway string) string {
	reason, _, _ := strings.Cut(message, "run `lanyard login")
	return strings.TrimRight(reason, " .:;,") + ": " + loginHint(gateway)
}

// Me asks the gateway who is logged in.
func (a *Account) Me(ctx context.Context) (wire.Me, error) { return get[wire.Me](ctx, a, wire.PathMe) }

// Logout ends the login at the gateway, which revokes its certificates, and
// forgets it here. It is forgotten even if the gateway cannot be told.
func (a *Account) Logout(ctx context.Context) error {
	_, err := call[none, none](ctx, a, http.MethodPost, wire.PathLogout, nil)
	if wire.CodeOf(err) == wire.CodeLoginRequired {
		err = nil
	}
	if removal := os.Remove(a.store.path(a.URL)); removal != nil && !errors.Is(removal, os.ErrNotExist) {
		return errors.Join(err, removal)
	}
	if err != nil {
		return fmt.Errorf("the login is gone from this machine, but stays valid at the gateway until it expires: %w", err)
	}
	return nil
}

// CreateRoom registers a room, which the person then owns.
func (a *Account) CreateRoom(ctx context.Context, request wire.CreateRoom) (wire.Room, error) {
	return call[wire.Room](ctx, a, http.MethodPost, wire.PathRooms, &request)
}

// Rooms lists the person's rooms.
func (a *Account) Rooms(ctx context.Context) ([]wire.Room, error) {
	return get[[]wire.Room](ctx, a, wire.PathRooms)
}

// Grants lists a room's grants.
func (a *Account) Grants(ctx context.Context, room string) ([]wire.Grant, error) {
	return get[[]wire.Grant](ctx, a, wire.PathGrants(room))
}

// SetGrant replaces one subject's grant on a room. The role `none` removes it.
func (a *Account) SetGrant(ctx context.Context, room string, grant wire.Grant) (wire.GrantResult, error) {
	return call[wire.GrantResult](ctx, a, http.MethodPut, wire.PathGrants(room), &grant)
}

// Certificate asks for a certificate for a member key: the first, or a renewal.
func (a *Account) Certificate(ctx context.Context, room string, identity certs.IdentityKey, key *certs.PrivateKey) (wire.Certificate, error) {
	return a.CertificateAt(ctx, room, identity, key, wire.EpochStatus{})
}
