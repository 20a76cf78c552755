package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// The events of shared copies and of rotation.
const (
	InviteCreated events.Kind = "invite.created"
	InviteRevoked events.Kind = "invite.revoked"
	RoomRotated   events.Kind = "room.rotated"
)

// LiveInvites selects the invites that a relay may still accept.
func LiveInvites(v store.View) *gorm.DB {
	return v.DB.Model(&store.Invite{}).Where("revoked = 0 AND expires > ?", store.At(v.Now.Add(-store.ClockSkew)))
}

// InviteQuery selects shared copies. A zero field selects all.
type InviteQuery struct {
	Room, MakerID string
	// Live leaves out those that have expired or been revoked.
	Live bool
	store.Page
}

// Invites returns shared copies, those that hold first and then the newest, and how many match.
func (s *Service) Invites(v store.View, q InviteQuery) ([]wire.Invite, int, error) {
	now := store.At(v.Now)
	db := store.Matching(v.DB, map[string]string{"room": q.Room, "maker_id": q.MakerID})
	if q.Live {
		db = db.Where("revoked = 0 AND expires > ?", now)
	}
	order := fmt.Sprintf("(revoked = 0 AND expires > %d) DESC, created DESC, id", now)
	rows, total, err := store.Paged[store.Invite](db, order, q.Page)
	if err != nil {
		return nil, 0, err
	}
	invites, err := describeInvites(v, rows)
	return invites, total, err
}

func describeInvites(v store.View, rows []store.Invite) ([]wire.Invite, error) {
	ids, makerIDs := make([]string, len(rows)), make([]string, len(rows))
	for n, i := range rows {
		ids[n], makerIDs[n] = i.ID, i.MakerID
	}
	var paused []string
	makers, err := v.Members(makerIDs)
	if err == nil {
		err = v.PausedInvites().Where("id IN ?", ids).Pluck("id", &paused).Error
	}
	invites := make([]wire.Invite, len(rows))
	for n, i := range rows {
		invites[n] = wire.Invite{
			ID: i.ID, Room: i.Room, Label: i.Label, Maker: makers[i.MakerID].Label(), Access: i.Access,
			Created: i.Created.Time(), Expires: i.Expires.Time(), Revoked: i.Revoked.Time(), Reason: i.Reason, Paused: slices.Contains(paused, i.ID),
		}
	}
	return invites, err
}

func describeInvite(v store.View, row store.Invite) (wire.Invite, error) {
	invites, err := describeInvites(v, []store.Invite{row})
	return invites[0], err
}

// InvitesFor returns a room's shared copies to its owners and to auditors, and to
// anyone else their own.
func (s *Service) InvitesFor(v store.View, member store.Member, room string) ([]wire.Invite, error) {
	grants, err := s.Grants(v, room)
	if err != nil {
		return nil, err
	}
	rights, err := s.Rights(v, member)
	if err != nil {
		return nil, err
	}
	query := InviteQuery{Room: room, Limit: store.MaxPage}
	if !rights.Auditor && Decide(member, grants, v.Now).Access.Role != certs.Owner {
		query.MakerID = member.ID
	}
	all := []wire.Invite{}
	for {
		invites, total, err := s.Invites(v, query)
		all = append(all, invites...)
		// Every copy that holds is listed, and of the rest what fits on the last page.
		if query.Offset = len(all); err != nil || len(invites) == 0 || len(all) >= total || !all[len(all)-1].Live(v.Now) {
			return all, err
		}
	}
}

// AddInvite records an invite that PlanInvite allowed in the same transaction.
func (s *Service) AddInvite(tx *store.Tx, actor events.Actor, invite store.Invite) (wire.Invite, error) {
	if err := tx.DB.Create(&invite).Error; err != nil {
		return wire.Invite{}, err
	}
	err := s.events.Record(tx, actor, events.Entry{Kind: InviteCreated, PersonID: invite.MakerID, Room: invite.Room, Detail: events.Detail{
		"invite": invite.ID, "label": invite.Label, "access": invite.Access.String(), "expires": invite.Expires.Time().Format(time.RFC3339),
	}})
	if err != nil {
		return wire.Invite{}, err
	}
	return describeInvite(tx.View, invite)
}

// RevokeInvite ends a shared copy on every device that holds it. The actor must be
// its maker, an owner of the room or an admin. One that has ended stays as it is.
func (s *Service) RevokeInvite(ctx context.Context, actor events.Actor, room, id string) (revoked wire.Invite, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		grants, err := s.Grants(tx.View, room)
		if err != nil {
			return err
		}
		named := func(db *gorm.DB) *gorm.DB { return store.Matching(db, map[string]string{"room": room, "id": id}) }
		invite, err := store.First[store.Invite](named(tx.DB))
		if invite == nil || id == "" {
			return cmp.Or[error](err, wire.Errorf(wire.CodeNotFound, "this room has no shared copy with the id %.40q", id))
		}
		if invite.MakerID != actor.ID {
			if err = s.mayGrant(tx.View, actor, grants); wire.CodeOf(err) == wire.CodeForbidden {
				err = wire.Errorf(wire.CodeForbidden, "only its maker, an owner of the room or an admin can revoke a shared copy")
			}
		}
		if err == nil {
			err = s.EndInvites(tx, actor, "revoked by "+actor.Name, named(LiveInvites(tx.View)))
		}
		if err == nil {
			invite, err = store.First[store.Invite](named(tx.DB))
		}
		if err == nil {
			revoked, err = describeInvite(tx.View, *invite)
		}
		return err
	})
	return revoked, s.noteRefusal(actor, room, "revoke a shared copy", err)
}

// EndInvites revokes the invites that a query from LiveInvites selects.
func (s *Service) EndInvites(tx *store.Tx, actor events.Actor, reason string, query *gorm.DB) error {
	invites, err := store.All[store.Invite](query)
	for i := 0; i < len(invites) && err == nil; i++ {
		err = s.EndInvite(tx, actor, reason, invites[i])
	}
	return err
}

// EndInvite revokes one live invite.
func (s *Service) EndInvite(tx *store.Tx, actor events.Actor, reason string, invite store.Invite) error {
	if err := tx.DB.Exec("UPDATE invites SET revoked = ?, reason = ? WHERE id = ?", store.At(tx.Now), reason, invite.ID).Error; err != nil {
		return err
	}
	if err := s.revocations.List(tx, invite.ID, invite.Expires.Time()); err != nil {
		return err
	}
	return s.events.Record(tx, actor, events.Entry{
		Kind: InviteRevoked, PersonID: invite.MakerID, Room: invite.Room, Detail: events.Detail{"invite": invite.ID, "label": invite.Label, "reason": reason},
	})
}

// RecheckInvites revokes those of the invites, from LiveInvites, that give more or
// last longer than their makers' grants and the organisation's settings now allow.
func (s *Service) RecheckInvites(tx *store.Tx, actor events.Actor, query *gorm.DB) error {
	invites, err := store.All[store.Invite](query)
	if err != nil || len(invites) == 0 {
		return err
	}
	sharing, err := s.sharing(tx.View)
	if err != nil {
		return err
	}
	makerIDs, rooms := make([]string, len(invites)), make([]string, len(invites))
	for n, invite := range invites {
		makerIDs[n], rooms[n] = invite.MakerID, invite.Room
	}
	decide, err := deciderFor(tx.View, makerIDs, rooms)
	if err != nil {
		return err
	}
	for _, invite := range invites {
		switch {
		case sharing.allows(invite.Access.Role, invite.Expires.Time().Sub(tx.Now)) != nil:
			err = s.EndInvite(tx, actor, "the organisation's settings no longer allow it", invite)
		case !invite.Access.Within(decide(invite.MakerID, invite.Room, invite.Expires)):
			err = s.EndInvite(tx, actor, "its maker no longer has the access that it gave", invite)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
