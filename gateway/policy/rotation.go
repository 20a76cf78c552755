package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// RotationFor is Rotation as a person may see it. Relays know a room's name, so who moved
// it shows only to those who were in it, or who may ask for its successor's file.
func (s *Service) RotationFor(v store.View, member store.Member, room string) (*store.Rotation, error) {
	moved, err := s.Rotation(v, room)
	if moved == nil {
		return nil, err
	}
	rules, err := v.Policy(room, member.Person)
	if rules == nil || err != nil {
		return nil, cmp.Or[error](err, ErrNoRoom)
	}
	next, err := s.Explain(v, member, moved.Successor)
	if !rules.Joined && next.Access.Role == certs.None {
		moved.Actor = "an owner"
	}
	return moved, err
}

// Rotation returns a room's move to fresh keys, or nil if it has not moved.
func (s *Service) Rotation(v store.View, room string) (*store.Rotation, error) {
	if !wire.IsCertifiedRoom(room) {
		return nil, ErrNoRoom
	}
	return store.First[store.Rotation](v.DB.Where("room = ?", room))
}

func (s *Service) checkNotMoved(v store.View, member store.Member, room string) error {
	moved, err := s.RotationFor(v, member, room)
	if moved == nil {
		return err
	}
	return wire.Errorf(wire.CodeConflict, "%s has already moved this room to fresh keys: ask for a copy of the new file", moved.Actor)
}

// Rotate registers a room with another's grants, and closes that one: its shared
// copies end, its owners become readers, so that its history can still be audited,
// and nobody else keeps any access. The actor must be an owner. With the identity of
// a rotation that the actor has done, it returns that rotation's room.
func (s *Service) Rotate(ctx context.Context, actor events.Actor, name string, identity certs.Hash) (next Room, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		old, err := s.Room(tx.View, name)
		if err != nil {
			return err
		}
		member, err := tx.Member(actor.ID)
		if err != nil {
			return err
		}
		moved, err := s.Rotation(tx.View, name)
		switch {
		case err != nil:
		case moved == nil:
			next.Room, err = s.rotate(tx, actor, member, old, identity)
		default:
			if next.Room, err = s.Room(tx.View, moved.Successor); err == nil && (next.CreatorID != actor.ID || !bytes.Equal(next.Identity, identity[:])) {
				err = s.checkNotMoved(tx.View, member, name)
			}
		}
		if err != nil {
			return err
		}
		decision, err := s.Explain(tx.View, member, next.Name)
		next.Access = decision.Access
		return err
	})
	return next, s.noteRefusal(actor, name, "rotate a room", err)
}

func (s *Service) rotate(tx *store.Tx, actor events.Actor, member store.Member, old store.Room, identity certs.Hash) (store.Room, error) {
	grants, err := s.Grants(tx.View, old.Name)
	if err != nil {
		return store.Room{}, err
	}
	var created int64
	err = tx.DB.Table("rooms").Where("creator_id = ?", actor.ID).Count(&created).Error
	switch access := Decide(member, grants, tx.Now).Access; {
	case err != nil:
	case access.Role != certs.Owner || !access.Writes().IsWhole():
		err = wire.Errorf(wire.CodeForbidden, "only an owner of this room can move it to fresh keys")
	case identity == certs.Hash{} || bytes.Equal(identity[:], old.Identity):
		err = wire.Errorf(wire.CodeBadRequest, "identity must be the hash of a new identity key")
	case created >= MaxRoomsPerPerson:
		err = wire.Errorf(wire.CodeForbidden, "one person can create at most %d rooms", MaxRoomsPerPerson)
	}
	if err != nil {
		return store.Room{}, err
	}
	next, err := addSuccessor(tx, actor, old, identity)
	if err == nil {
		err = moveGrants(tx, actor, grants, old.Name, next.Name)
	}
	if err == nil {
		err = s.events.Record(tx, actor, events.Entry{
			Kind: RoomRotated, PersonID: actor.ID, Room: old.Name, Detail: events.Detail{"label": old.Label, "successor": next.Name},
		})
	}
	if err == nil {
		err = s.events.Record(tx, actor, events.Entry{
			Kind: events.RoomCreated, PersonID: actor.ID, Room: next.Name, Detail: events.Detail{"label": old.Label, "replaces": old.Name},
		})
	}
	if err != nil {
		return store.Room{}, err
	}
	const reason = "the room moved to fresh keys"
	held, err := store.All[store.Certificate](revocation.Live(tx.View).Where("room = ?", old.Name))
	if err == nil {
		err = s.revocations.Revoke(tx, actor, reason, held)
	}
	return next, cmp.Or(err, s.EndInvites(tx, actor, reason, LiveInvites(tx.View).Where("room = ?", old.Name)))
}

func addSuccessor(tx *store.Tx, actor events.Actor, old store.Room, identity certs.Hash) (store.Room, error) {
	spec, err := SpecOf(old)
	if err != nil {
		return store.Room{}, err
	}
	spec.Rules, spec.Identity, spec.Salt = wire.Rules, identity, wire.NewSalt()
	text, err := json.Marshal(spec)
	if err != nil {
		return store.Room{}, err
	}
	next := old
	next.Name, next.Spec, next.Identity, next.CreatorID, next.Created = spec.Name(), string(text), identity[:], actor.ID, store.At(tx.Now)
	if err := tx.DB.Create(&next).Error; err != nil {
		return next, err
	}
	// A room keeps its read mode: no rule may stand in the way of replacing leaked keys.
	if err := setReadMode(tx, next, spec.Read, SSOOptional); err != nil {
		return next, err
	}
	if err := tx.Join(actor.ID, next.Name); err != nil {
		return next, err
	}
	return next, tx.DB.Create(&store.Rotation{Room: old.Name, Successor: next.Name, Actor: actor.Name, At: next.Created}).Error
}

func moveGrants(tx *store.Tx, actor events.Actor, grants []store.Grant, from, to string) error {
	err := tx.DB.Exec("UPDATE grants SET ended = ?, ended_by = ? WHERE room = ? AND ended = 0", store.At(tx.Now), actor.Name, from).Error
	for _, g := range grants {
		if expired(g, tx.Now) {
			continue
		}
		if g.Room = to; err == nil {
			err = addGrant(tx, actor, g)
		}
		if err == nil && g.Role == certs.Owner {
			g.Room, g.Role, g.Scope = from, certs.Reader, certs.Whole()
			err = addGrant(tx, actor, g)
		}
	}
	return err
}
