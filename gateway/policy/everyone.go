package policy

import (
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// placeEveryone gives a grant to everyone that names no provider that of the room's
// creator. So adding a partner's provider opens no room to it.
func (s *Service) placeEveryone(v store.View, g *store.Grant, grants []store.Grant) error {
	room, err := s.Room(v, g.Room)
	if err != nil {
		return err
	}
	creator, err := v.Member(room.CreatorID)
	if err != nil {
		return err
	}
	g.Provider = creator.Provider
	if i := slices.IndexFunc(grants, func(old store.Grant) bool { return old.Kind == g.Kind && old.Provider != g.Provider }); i >= 0 {
		return wire.Errorf(wire.CodeBadRequest, "this room is open to everyone at %s: say whether you mean that provider or %s", grants[i].Provider, g.Provider)
	}
	return nil
}
