package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// Shared is a new shared copy.
type Shared struct {
	// Result is that of the sync which came first.
	Result
	Invite wire.Invite
}

// Share syncs a file, and writes a copy whose holders join as guests, with no login.
// The copy has the file's format and password. It replaces no file.
func (d *Device) Share(ctx context.Context, path, copyPath string, terms wire.InviteTerms) (shared Shared, err error) {
	if _, err := terms.Access(); err != nil {
		return shared, err
	}
	source := d.source(path)
	if _, err := source.readOwn(); err != nil {
		return shared, err
	}
	if err := writeNew(copyPath, nil); errors.Is(err, os.ErrExist) {
		return shared, fmt.Errorf("%s exists: give the copy another name", copyPath)
	} else if err != nil {
		return shared, err
	}
	shared.Result, err = d.afterSync(ctx, source, func(s *session) error {
		// A guest starts from it, and so is sent no history.
		if err := s.room.Checkpoint(ctx); err != nil {
			return err
		}
		key, der, err := newKey()
		if err != nil {
			return err
		}
		issued, err := d.issue(ctx, s, terms, key.Key)
		if err != nil {
			return err
		}
		// If this fails, the invite's key is lost with it, so nobody can use the invite.
		shared.Invite = issued.Invite
		return s.writeCopy(ctx, copyPath, &wire.HeldInvite{Chain: issued.Chain, Key: der, Access: issued.Invite.Access})
	})
	if err != nil {
		return shared, errors.Join(err, os.Remove(copyPath))
	}
	return shared, nil
}

// readOwn returns the block of a file that is not a shared copy.
func (s *source) readOwn() (wire.Collab, error) {
	_, collab, err := s.readShared()
	switch {
	case err != nil:
	case collab.Invite != nil:
		err = fmt.Errorf("%s is a shared copy, and a guest cannot do this: ask whoever sent it", s.path)
	case collab.Off():
		err = errOff(s.path)
	}
	return collab, err
}

func (d *Device) issue(ctx context.Context, s *session, terms wire.InviteTerms, key certs.PublicKey) (wire.IssuedInvite, error) {
	if s.owner != nil {
		return s.owner.issue(terms, key)
	}
	login, err := d.accountFor(s.collab)
	if err != nil {
		return wire.IssuedInvite{}, err
	}
	return login.Invite(ctx, s.collab.Trust.Name(), wire.InviteRequest{Terms: terms, IdentityKey: s.collab.Key.IdentityKey(), Key: key})
}

func (s *session) writeCopy(ctx context.Context, path string, held *wire.HeldInvite) error {
	snapshot, err := s.room.Snapshot()
	if err != nil {
		return err
	}
	snapshot.Collab.Invite = held
	file := s.seen()
	document, collab, err := s.fileForm(ctx, snapshot, &file)
	if err != nil {
		return err
	}
	data, err := render(&file, document, collab)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

// Shares lists the shared copies of a file's room that the user may see.
func (d *Device) Shares(ctx context.Context, path string) ([]wire.Invite, error) {
	collab, err := d.source(path).readOwn()
	if err != nil {
		return nil, err
	}
	if isPersonal(collab) {
		owner, err := d.ownerOf(collab)
		if err != nil {
			return nil, err
		}
		return owner.invites()
	}
	login, err := d.accountFor(collab)
	if err != nil {
		return nil, err
	}
	return login.Invites(ctx, collab.Trust.Name())
}

// Revoked is what Revoke ended: one of the two.
type Revoked struct {
	Invite *wire.Invite
	Device *client.Person
}

// Revoke ends a shared copy by its ID or, in a personal room, one guest's device by
// its DeviceID. When it returns nil, the gateway or the relay has stored that.
func (d *Device) Revoke(ctx context.Context, path, id string) (Revoked, error) {
	collab, err := d.source(path).readOwn()
	if err != nil {
		return Revoked{}, err
	}
	if id = strings.ToLower(strings.TrimSpace(id)); id == "" {
		return Revoked{}, errors.New("the id is empty: see `lanyard room shares`")
	}
	if isPersonal(collab) {
		return d.revokePersonal(ctx, collab, id)
	}
	login, err := d.accountFor(collab)
	if err != nil {
		return Revoked{}, err
	}
	ended, err := login.RevokeInvite(ctx, collab.Trust.Name(), id)
	return Revoked{Invite: &ended}, err
}

func (d *Device) revokePersonal(ctx context.Context, collab wire.Collab, id string) (revoked Revoked, err error) {
	owner, err := d.ownerOf(collab)
	if err != nil {
		return revoked, err
	}
	invites, err := owner.invites()
	if i := slices.IndexFunc(invites, func(i wire.Invite) bool { return i.ID == id }); i >= 0 {
		revoked.Invite = &invites[i]
		invites[i], err = owner.end(invites[i], "revoked by the owner")
	}
	if err != nil {
		return revoked, err
	}
	err = d.look(ctx, collab, func(room *client.Room) error {
		if revoked.Invite == nil {
			if err := callRoll(ctx); err != nil {
				return err
			}
			person, err := owner.remove(room, id)
			if err != nil {
				return err
			}
			revoked.Device = &person
		}
		return owner.publish(ctx, room)
	})
	if err != nil && revoked != (Revoked{}) {
		err = fmt.Errorf("the relay has not been told, so the copy still works until your next sync: %w", err)
	}
	return revoked, err
}
