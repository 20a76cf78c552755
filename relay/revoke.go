package relay

import (
	"context"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// Revoke takes an organisation's signed revocation list. When it returns, every
// socket that the list names is closed, and no frame of theirs is given a place
// or sent to them any more. It never waits for the database.
func (r *Relay) Revoke(list certs.Chain) error {
	root, added, err := r.gate.Revoke(list, r.now())
	if len(added) > 0 {
		// Another node may be cut off from the gateway.
		r.tell(noRoom, &r.org, news{Revoked: &revokedNews{Root: root, Entries: added}})
	}
	r.revokeInOrg(root, added)
	return err
}

// revokeInOrg acts on the entries that an organisation's set has just gained.
func (r *Relay) revokeInOrg(root certs.PublicKey, added []certs.Revocation) {
	if len(added) == 0 {
		return
	}
	r.mu.Lock()
	r.unsaved[root] = append(r.unsaved[root], added...)
	r.mu.Unlock()
	for _, room := range r.loadedRooms() {
		r.enforce(room)
	}
}

// enforce closes the sockets whose chains no longer hold.
func (r *Relay) enforce(room *room) {
	state := room.current()
	t := timeOf(&state, r.now())
	for _, s := range room.members() {
		s.check(t)
	}
}

// saveRevocations stores what organisations have revoked, so that an old list
// undoes nothing after a restart either.
func (r *Relay) saveRevocations() {
	r.mu.Lock()
	unsaved := r.unsaved
	r.unsaved = map[certs.PublicKey][]certs.Revocation{}
	r.mu.Unlock()
	for root, entries := range unsaved {
		if err := r.storeRevocations(root.String(), entries); err != nil {
			r.fault(err)
			r.mu.Lock()
			r.unsaved[root] = append(r.unsaved[root], entries...)
			r.mu.Unlock()
		}
	}
}

func (r *Relay) storeRevocations(scope string, entries []certs.Revocation) error {
	ctx, cancel := context.WithTimeout(r.ctx, store.Timeout)
	defer cancel()
	return r.store.Revoke(ctx, scope, entries)
}

func (r *Relay) loadRevocations(ctx context.Context, from *store.Store, scope string, into *relaycheck.Revocations) error {
	entries, err := from.Revocations(ctx, scope)
	into.Merge(entries, r.now())
	return err
}

// revokeInRoom records what an open room's owner has revoked. If storing it fails,
// it still holds while the room is in memory.
func (r *Relay) revokeInRoom(room *room, entries []certs.Revocation, bentoKey string) error {
	now, total := r.now(), room.revoked.Len()
	// A name that long is in no chain.
	entries = slices.DeleteFunc(entries, func(e certs.Revocation) bool { return e.Until <= now.Unix() || len(e.Name) > maxRevokedName })
	for _, entry := range entries {
		if !room.revoked.Has([]string{entry.Name}, now) {
			total++
		}
	}
	if total > maxRoomRevocations {
		return wire.Errorf(wire.CodeRoomFull, "a room holds at most %d revocations: rotate it to fresh keys", maxRoomRevocations)
	}
	defer r.tell(room.name, room.class, news{Revoked: &revokedNews{Entries: entries, BentoKey: bentoKey}})
	defer room.revoked.Merge(entries, now)
	return r.storeRevocations(room.name, entries)
}
