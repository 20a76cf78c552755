package policy

import (
	"cmp"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// placeEveryone gives a grant to everyone that names no provider that of the room's
// creator. So adding a partner's provider opens no room to it, and nor does a partner's
// moving the room to fresh keys.
func (s *Service) placeEveryone(v store.View, g *store.Grant, grants []store.Grant) error {
	err := v.DB.Raw(`WITH RECURSIVE earlier (room, moves) AS (
			SELECT name, 0 FROM rooms WHERE name = ?
			UNION ALL SELECT r.room, e.moves + 1 FROM earlier e JOIN rotations r ON r.successor = e.room)
		SELECT p.provider FROM rooms r JOIN people p ON p.id = r.creator_id
		WHERE r.name = (SELECT room FROM earlier ORDER BY moves DESC LIMIT 1)`, g.Room).Scan(&g.Provider).Error
	if g.Provider == "" || err != nil {
		return cmp.Or[error](err, ErrNoRoom)
	}
	if i := slices.IndexFunc(grants, func(old store.Grant) bool { return old.Kind == g.Kind && old.Provider != g.Provider }); i >= 0 {
		return wire.Errorf(wire.CodeBadRequest, "this room is open to everyone at %s: say whether you mean that provider or %s", grants[i].Provider, g.Provider)
	}
	return nil
}
