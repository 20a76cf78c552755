package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Service changes and explains policy.
type Service struct {
	store       *store.Store
	events      *events.Log
	providers   *providers.Registry
	revocations *revocation.Service
	anchor      certs.Anchor
	staff       Staff
	admits      func(store.View, store.Member) (bool, error)
}

// New returns the service. staff comes from the configuration file.
func New(st *store.Store, log *events.Log, registry *providers.Registry, revocations *revocation.Service, anchor certs.Anchor, staff Staff) (*Service, error) {
	return &Service{st, log, registry, revocations, anchor, staff, nil}, checkSelectors(staff.Admins, staff.Auditors)
}

// ErrNoRoom refuses a room that was not created here.
var ErrNoRoom = wire.Errorf(wire.CodeNotFound, "this room is not registered at this gateway")

// Room is a room as one person sees it.
type Room struct {
	store.Room
	Access certs.Access
}

// SpecOf returns what a room's name commits to.
func SpecOf(room store.Room) (spec wire.Spec, err error) {
	err = json.Unmarshal([]byte(room.Spec), &spec)
	return spec, err
}

// CreateRoom registers a room that the actor, who is a person, then owns.
func (s *Service) CreateRoom(ctx context.Context, actor events.Actor, request wire.CreateRoom) (Room, error) {
	settings, err := s.Settings(s.store.Read(ctx))
	if err != nil {
		return Room{}, err
	}
	spec := wire.Spec{
		Rules: wire.Rules, Anchor: s.anchor, Read: cmp.Or(request.Read, settings.SSORooms.defaultMode()),
		Document: request.Document, Identity: request.Identity, Salt: wire.NewSalt(),
	}
	label := store.OneLine(request.Label)
	switch err := spec.Check(); {
	case err != nil:
		return Room{}, wire.Errorf(wire.CodeBadRequest, "%v", err)
	case spec.Identity == certs.Hash{}:
		return Room{}, wire.Errorf(wire.CodeBadRequest, "identity is missing: it is the hash of the room's identity key")
	case !store.IsText(label, MaxLabel):
		return Room{}, wire.Errorf(wire.CodeBadRequest, "a room's label has at most %d bytes", MaxLabel)
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return Room{}, err
	}
	room := store.Room{Name: spec.Name(), Spec: string(text), Identity: spec.Identity[:], Label: label, CreatorID: actor.ID}
	owner := store.Grant{Room: room.Name, Kind: store.GrantPerson, Name: actor.ID, Role: certs.Owner, Scope: certs.Whole()}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		settings, err := s.Settings(tx.View)
		if err != nil {
			return err
		}
		creator, err := tx.Member(actor.ID)
		if err != nil {
			return err
		}
		if err := s.mayCreate(tx.View, creator, settings); err != nil {
			return err
		}
		room.Created = store.At(tx.Now)
		if err := tx.DB.Create(&room).Error; err != nil {
			return err
		}
		if err := setReadMode(tx, room, spec.Read, settings.SSORooms); err != nil {
			return err
		}
		if err := tx.Join(actor.ID, room.Name); err != nil {
			return err
		}
		everyone := store.Grant{Room: room.Name, Kind: store.GrantEveryone, Provider: creator.Provider, Role: settings.EveryoneRole, Scope: certs.Whole()}
		for _, g := range []store.Grant{owner, everyone} {
			if err := addGrant(tx, actor, g); err != nil {
				return err
			}
		}
		return s.events.Record(tx, actor, events.Entry{
			Kind: events.RoomCreated, PersonID: actor.ID, Room: room.Name,
			Detail: events.Detail{"label": label, "document": string(spec.Document), "read": string(spec.Read), "everyone": everyone.Role.String()},
		})
	})
	return Room{room, accessOf(owner)}, s.noteRefusal(actor, "", "create a room", err)
}

func (s *Service) mayCreate(v store.View, member store.Member, settings Settings) (err error) {
	allowed := member.Active()
	if len(settings.RoomCreators) > 0 {
		if allowed, err = s.selects(v, slices.Concat(settings.RoomCreators, settings.Admins, s.staff.Admins), member); err != nil {
			return err
		}
	}
	if !allowed {
		return wire.Errorf(wire.CodeForbidden, "your organisation does not let you create rooms: ask an admin")
	}
	var created int64
	if err := v.DB.Table("rooms").Where("creator_id = ?", member.ID).Count(&created).Error; err != nil || created < MaxRoomsPerPerson {
		return err
	}
	return wire.Errorf(wire.CodeForbidden, "one person can create at most %d rooms", MaxRoomsPerPerson)
}

// noteRefusal records a request that policy refused, and returns err.
func (s *Service) noteRefusal(actor events.Actor, room, request string, err error) error {
	if code := wire.CodeOf(err); code != wire.CodeForbidden && code != wire.CodeConflict {
		return err
	}
	entry := events.Entry{Kind: events.RequestRefused, PersonID: actor.ID, Room: room, Detail: events.Detail{"request": request, "reason": err.Error()}}
	return cmp.Or(s.events.Note(actor, entry), err)
}

// Room returns a registered room, or ErrNoRoom.
func (s *Service) Room(v store.View, name string) (store.Room, error) {
	if !wire.IsCertifiedRoom(name) {
		return store.Room{}, ErrNoRoom
	}
	room, err := store.First[store.Room](v.DB.Where("name = ?", name))
	if room == nil {
		return store.Room{}, cmp.Or[error](err, ErrNoRoom)
	}
	return *room, nil
}

// Rooms returns the rooms whose label or name holds search, newest first.
func (s *Service) Rooms(v store.View, search string, page store.Page) ([]store.Room, int, error) {
	return store.Paged[store.Room](store.Search(v.DB, search, "label", "name"), "created DESC, name DESC", page)
}

// RoomsOf returns the rooms that a member has access to, newest first. One that is
// open to them only as it is to everyone shows once they have been in it: its
// label is no business of those who were never given the file.
func (s *Service) RoomsOf(v store.View, member store.Member) ([]Room, error) {
	const theirs = `SELECT room FROM room_members WHERE person_id = @id
		UNION SELECT room FROM grants WHERE kind = 'person' AND name = @id AND ended = 0
		UNION SELECT room FROM grants WHERE kind = 'user' AND name = @email AND @verified AND ended = 0 AND provider = @provider
		UNION SELECT room FROM grants WHERE kind = 'group' AND ended = 0 AND provider = @provider AND name IN (
			SELECT name FROM memberships WHERE person_id = @id UNION SELECT external_id FROM memberships WHERE person_id = @id)`
	named := v.DB.Raw(theirs+" ", map[string]any{"id": member.ID, "email": member.Email, "verified": member.EmailVerified, "provider": member.Provider})
	rows, err := store.All[store.Room](v.DB.Where("name IN (?)", named).Order("created DESC, name"))
	if err != nil {
		return nil, err
	}
	grants, err := store.All[store.Grant](v.DB.Where("ended = 0 AND room IN (?)", named))
	if err != nil {
		return nil, err
	}
	byRoom := map[string][]store.Grant{}
	for _, g := range grants {
		byRoom[g.Room] = append(byRoom[g.Room], g)
	}
	var rooms []Room
	for _, row := range rows {
		if access := Decide(member, byRoom[row.Name], v.Now).Access; access.Role != certs.None {
			rooms = append(rooms, Room{row, access})
		}
	}
	return rooms, nil
}
