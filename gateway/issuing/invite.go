package issuing

import (
	"context"
	"crypto/subtle"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// InviteRequest is a request for the invite of a shared copy, with who made it.
type InviteRequest struct {
	wire.InviteRequest
	Room, Token string
	Actor       events.Actor
}

// Invite signs and records an invite that carries its maker's sealed identity. It is
// decided in the transaction that records it, so no revocation can miss it.
func (s *Service) Invite(ctx context.Context, rules *policy.Service, r InviteRequest) (issued wire.IssuedInvite, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		session, err := s.directory.Find(tx.View, r.Token, store.LoginClient)
		if err == nil {
			err = s.directory.Check(tx.View, session)
		}
		if err != nil {
			return err
		}
		room, err := rules.Room(tx.View, r.Room)
		switch identity := r.IdentityKey.Hash(); {
		case err != nil:
			return err
		case subtle.ConstantTimeCompare(room.Identity, identity[:]) != 1:
			return wire.Errorf(wire.CodeForbidden, "this file's key is not the room's: get a fresh copy of the file")
		case r.Key == certs.PublicKey{}:
			return wire.Errorf(wire.CodeBadRequest, "pub is missing: it is the invite's public key")
		}
		invite, err := rules.PlanInvite(tx.View, session.Member, room, r.Terms)
		if err != nil {
			return err
		}
		invite.DeviceID, invite.Domain = session.Login.DeviceID, session.Login.Domain
		if issued.Chain, err = s.signInvite(tx, &invite, session, r); err != nil {
			return err
		}
		issued.Invite, err = rules.AddInvite(tx, r.Actor, invite)
		return err
	})
	if err != nil {
		return wire.IssuedInvite{}, rules.NoteRefusedInvite(r.Actor, r.Room, err)
	}
	return issued, nil
}

// signInvite also fits the invite to the key that signs it.
func (s *Service) signInvite(tx *store.Tx, invite *store.Invite, session *store.Session, r InviteRequest) (certs.Chain, error) {
	issuer, err := s.keys.Issuer(tx.View, tx.State.Issuer)
	if err != nil {
		return "", err
	}
	link := issuer.Fit(certs.Link{
		Type: certs.TypeInvite, ID: invite.ID, Room: r.Room, Key: r.Key, Access: invite.Access.Tagged(r.IdentityKey),
		NotBefore: tx.Now.Add(-backdate), Expires: invite.Expires.Time(),
	})
	switch {
	case !issuer.Expires.After(tx.Now):
		return "", tooLate(tx.Now, issuer, session.Login)
	case !link.Expires.After(tx.Now):
		return "", wire.Errorf(wire.CodeForbidden, "your own grant on this room is about to expire")
	}
	invite.Issuer, invite.Expires = issuer.ID, store.At(link.Expires)
	holder := Request{Room: r.Room, IdentityKey: r.IdentityKey, Key: r.Key}
	if link.Payload, err = s.sealIdentity(tx.View, holder, session.Member, nil); err != nil {
		return "", err
	}
	return issuer.Sign(link)
}
