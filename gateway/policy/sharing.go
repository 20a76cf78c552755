package policy

import (
	"cmp"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Sharing is the part of Settings that bounds shared copies. Copies that a change
// no longer allows end with it.
type Sharing struct {
	// ShareRole is the widest role of a shared copy, or None to forbid sharing.
	ShareRole certs.Role `json:"share_role"`
	// ShareDays is the longest that a shared copy lasts.
	ShareDays int `json:"share_days"`
}

var defaultSharing = Sharing{ShareRole: certs.Writer, ShareDays: 90}

func (s *Service) sharing(v store.View) (Sharing, error) {
	settings, err := s.Settings(v)
	return settings.Sharing, err
}

func (s Sharing) checkSharing() error {
	switch {
	case s.ShareRole >= certs.Owner:
		return wire.Errorf(wire.CodeBadRequest, "the widest role of a shared copy is none, reader, commenter or writer")
	case s.ShareDays < 1 || s.ShareDays > MaxShareDays:
		return wire.Errorf(wire.CodeBadRequest, "a shared copy may last 1 to %d days", MaxShareDays)
	}
	return nil
}

func (s Sharing) longest() time.Duration { return time.Duration(s.ShareDays) * 24 * time.Hour }

func (s Sharing) allows(role certs.Role, life time.Duration) error {
	switch {
	case s.ShareRole == certs.None:
		return wire.Errorf(wire.CodeForbidden, "your organisation does not allow shared copies")
	case role > s.ShareRole:
		return wire.Errorf(wire.CodeForbidden, "your organisation allows a shared copy the role %s at most", s.ShareRole)
	case life > s.longest():
		return wire.Errorf(wire.CodeForbidden, "your organisation lets a shared copy last %d days at most", s.ShareDays)
	}
	return nil
}

// PlanInvite decides whether a member may share a room on these terms, and returns
// the invite less what its signer adds. It ends no later than the maker's own grant.
func (s *Service) PlanInvite(v store.View, maker store.Member, room store.Room, terms wire.InviteTerms) (store.Invite, error) {
	invite := store.Invite{ID: wire.NewInviteID(), Room: room.Name, MakerID: maker.ID, Label: store.OneLine(terms.Label), Created: store.At(v.Now)}
	sharing, err := s.sharing(v)
	if err != nil {
		return invite, err
	}
	if invite.Access, err = terms.Access(); err != nil {
		return invite, err
	}
	spec, err := SpecOf(room)
	life := cmp.Or(time.Duration(terms.Seconds)*time.Second, min(wire.DefaultInviteLife, sharing.longest()))
	switch {
	case err != nil:
	case !store.IsText(invite.Label, MaxLabel):
		err = wire.Errorf(wire.CodeBadRequest, "a label has at most %d bytes", MaxLabel)
	case spec.Read == wire.ReadSSO:
		err = wire.Errorf(wire.CodeForbidden, "an sso room has no guests: everyone who reads it must log in")
	default:
		err = cmp.Or(s.checkNotMoved(v, maker, room.Name), sharing.allows(terms.Role, life), checkInviteCount(v, maker.ID))
	}
	if err != nil {
		return invite, err
	}
	grants, err := s.Grants(v, room.Name)
	if err != nil {
		return invite, err
	}
	end := v.Now.Add(life)
	for at := v.Now; !at.IsZero() && at.Before(end); {
		own := Decide(maker, grants, at)
		switch {
		case invite.Access.Within(own.Access):
			at = own.Until
		case at.Equal(v.Now):
			return invite, wire.Errorf(wire.CodeForbidden, "a shared copy cannot give more than you have, and you are %s", own.Access)
		default:
			end = at
		}
	}
	invite.Expires = store.At(end.Truncate(time.Second))
	return invite, nil
}

func checkInviteCount(v store.View, makerID string) error {
	var count struct{ Live, Unexpired int }
	err := v.DB.Raw("SELECT count(*) FILTER (WHERE revoked = 0) AS live, count(*) AS unexpired FROM invites WHERE maker_id = ? AND expires > ?",
		makerID, store.At(v.Now.Add(-store.ClockSkew))).Scan(&count).Error
	switch {
	case count.Live >= MaxLiveInvites:
		return wire.Errorf(wire.CodeForbidden, "one person can have %d shared copies at once: revoke some", MaxLiveInvites)
	case count.Unexpired >= MaxUnexpiredInvites:
		return wire.Errorf(wire.CodeForbidden, "one person can have %d shared copies that have not expired, revoked ones included: wait for some to expire", MaxUnexpiredInvites)
	}
	return err
}

// NoteRefusedInvite records that a request to share was refused, and returns err.
func (s *Service) NoteRefusedInvite(actor events.Actor, room string, err error) error {
	return s.noteRefusal(actor, room, "share a copy", err)
}
