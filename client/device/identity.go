package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/enrol"
	"github.com/lanyard-sso/lanyard/client/invite"
	"github.com/lanyard-sso/lanyard/wire"
)

// identify gives a room this device's key, and the source of its certificates: the
// invite in a shared copy, a personal room's owner key, or a login.
func (d *Device) identify(config *client.Config) (err error) {
	collab := config.Collab
	if config.Key, err = keyAt(filepath.Join(d.roomDir(collab), "key")); err != nil {
		return err
	}
	key := config.Key
	if login, err := d.accountFor(collab); err == nil {
		config.TrustedAnchor = true
		// Anyone can edit a file. A relay of their own could keep the user's edits from the room.
		if login.Relay != "" {
			config.Collab.Room = login.Relay + collab.Trust.Name()
		}
	}
	switch {
	case collab.Invite != nil:
		name, err := d.claimedName(collab)
		config.Certify = func(context.Context, wire.EpochStatus) (wire.Certificate, error) {
			return invite.Certify(collab, key.Key, name, time.Now())
		}
		return err
	case isPersonal(collab):
		owner, err := d.ownerOf(collab)
		config.Certify = func(context.Context, wire.EpochStatus) (wire.Certificate, error) {
			if moved, ok := owner.moved(); ok && !d.OpenMoved {
				return wire.Certificate{}, movedError(moved)
			}
			return owner.Certify(key.Key, time.Now())
		}
		return err
	}
	// The login is read each time, so a room that is open follows a new one.
	config.Certify = func(ctx context.Context, seen wire.EpochStatus) (wire.Certificate, error) {
		return d.certify(ctx, collab, key, seen)
	}
	config.Revocations = func(ctx context.Context) (certs.Chain, error) {
		login, err := d.accountFor(collab)
		if err != nil {
			return "", err
		}
		return login.Revocations(ctx)
	}
	return nil
}

func (d *Device) certify(ctx context.Context, collab wire.Collab, key *certs.PrivateKey, seen wire.EpochStatus) (wire.Certificate, error) {
	login, err := d.accountFor(collab)
	if err != nil {
		return wire.Certificate{}, err
	}
	certificate, err := login.CertificateAt(ctx, collab.Trust.Name(), collab.Key.IdentityKey(), key, seen)
	// A room that has moved refuses everyone but its owners, who only read it.
	if wire.CodeOf(err) == wire.CodeForbidden || certificate.Access.Role == certs.Reader && !d.OpenMoved {
		if moved, err := login.Rotation(ctx, collab.Trust.Name()); err == nil {
			return wire.Certificate{}, movedError(moved)
		}
	}
	return certificate, err
}

func movedError(moved wire.Rotation) error {
	return wire.Errorf(wire.CodeConflict, "%s moved this room to fresh keys on %s, so this file no longer syncs: get a copy of the new file. "+
		"This one still opens, with any edits that you have not sent", moved.By, moved.At.Format(time.DateOnly))
}

// accountFor returns the login that can get certificates for a room. A file can
// name any gateway, so the room's anchor must be the root seen at that login.
func (d *Device) accountFor(collab wire.Collab) (*account.Account, error) {
	if isPersonal(collab) {
		return nil, errors.New("a personal room has no gateway")
	}
	login, err := d.accounts.Get(collab.Trust.Gateway)
	if err != nil {
		return nil, err
	}
	if err := enrol.CheckAnchor(collab, login.URL, login.Root); err != nil {
		return nil, err
	}
	return login, nil
}

// keyAt returns this device's key in a room, and makes one the first time.
func keyAt(path string) (*certs.PrivateKey, error) {
	der, err := readOrCreate(path, func() ([]byte, error) {
		_, der, err := newKey()
		return der, err
	})
	if err != nil {
		return nil, fmt.Errorf("this device's key in the room: %w", err)
	}
	key, err := certs.ParsePrivateKey(der)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

func newKey() (key *certs.PrivateKey, der []byte, err error) {
	if key, err = certs.GenerateKey(); err == nil {
		der, err = key.PKCS8()
	}
	return key, der, err
}

func (d *Device) claimedName(collab wire.Collab) (string, error) {
	path, name := filepath.Join(d.roomDir(collab), "name"), strings.Join(strings.Fields(d.Name), " ")
	remembered, _ := os.ReadFile(path) // With none, the default will do.
	switch {
	case len(name) > maxNameBytes:
		return "", fmt.Errorf("a name has at most %d bytes", maxNameBytes)
	case name != "" && name != string(remembered):
		return name, writeState(path, []byte(name))
	case len(remembered) > 0:
		return string(remembered), nil
	}
	var me user.User
	if current, err := user.Current(); err == nil {
		me = *current
	}
	return cmp.Or(me.Name, me.Username, "Unnamed"), nil
}
