package replica

import (
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/trust"
)

// Person is a member as one certificate has them, to be shown to a user.
type Person struct {
	// Who is the same on all of a person's devices, and through a change of name.
	Who   string `json:"who"`
	Name  string `json:"name"`
	Email string `json:"email"`
	// Verified means that the user's own organisation vouches for the name and the
	// email. Otherwise they are claims.
	Verified bool       `json:"verified"`
	Role     certs.Role `json:"role"`
	// Scoped says that the role holds in a part of the document only.
	Scoped bool `json:"scoped"`
	// InvitedBy is who made the shared copy that a guest holds.
	InvitedBy *Inviter `json:"invited_by,omitempty"`
}

// Inviter is whoever made a shared copy.
type Inviter struct {
	// Invite is the ID by which the copy is listed and revoked.
	Invite string `json:"invite"`
	Name   string `json:"name"`
	Email  string `json:"email,omitempty"`
	// Verified is as in Person.
	Verified bool `json:"verified"`
}

// Person describes the member. trustedAnchor says that the user knows the room's
// anchor for their organisation's root.
func (m *Member) Person(trustedAnchor bool) Person {
	person := Person{
		Who: m.Who, Name: m.Name, Email: m.Email, Verified: trustedAnchor && m.Grant.Origin == trust.Org,
		Role: m.Grant.Access.Role, Scoped: m.Grant.Access.Scoped(),
	}
	if invite, invited := m.Grant.Invite(); invited {
		person.InvitedBy = &Inviter{Invite: invite.ID, Name: m.maker.Name, Email: m.maker.Email, Verified: trustedAnchor && m.Grant.Origin == trust.Guest}
	}
	return person
}
