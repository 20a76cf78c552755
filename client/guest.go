package client

import (
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// Inviter is whoever made a shared copy.
type Inviter struct {
	// Invite is the ID by which the copy is listed and revoked.
	Invite string `json:"invite"`
	Name   string `json:"name"`
	Email  string `json:"email,omitempty"`
	// Verified is as in Person.
	Verified bool `json:"verified"`
}

func (r *Room) inviter(member *replica.Member) *Inviter {
	link, invited := member.Grant.Invite()
	if !invited {
		return nil
	}
	maker, _ := r.config.Collab.Key.IdentityKey().Open(link) // An invite that names nobody is still an invite.
	return &Inviter{Invite: link.ID, Name: maker.Name, Email: maker.Email, Verified: r.config.TrustedAnchor && member.Grant.Origin == trust.Guest}
}

// finalForGuest makes a guest's revocation permanent: no gateway can be asked for more.
func (r *Room) finalForGuest(err error) error {
	if r.config.Collab.Invite == nil || wire.CodeOf(err) != wire.CodeRevoked {
		return err
	}
	return permanent{wire.Errorf(wire.CodeRevoked, "access through this shared copy has been revoked or paused, or its room has moved to fresh keys: "+
		"ask whoever sent it. The file still opens, with your edits")}
}

// Members returns the latest certificate of each device that is online, and of each
// person who has edited.
func (r *Room) Members() (members []*replica.Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.presence.peers {
		members = append(members, p.Member)
	}
	for _, contributor := range r.local.Contributors() {
		members = append(members, contributor.Member)
	}
	return members
}
