package device

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/enrol"
	"github.com/lanyard-sso/lanyard/client/review"
	"github.com/lanyard-sso/lanyard/wire"
)

// Rotated is a file's move to fresh keys.
type Rotated struct {
	// Result is that of the last syncs with the old room.
	Result
	// Room is the new room's name, and Anchor its kind.
	Room   string
	Anchor certs.AnchorKind
	// Old is a copy of the file from before: the only key to the old room's history.
	Old string
}

// Rotate moves a file to a new room with fresh keys, which takes an owner. The old
// room is closed first and then read once more, so no edit that it accepted is left
// behind. An organisation's room keeps its grants; shared copies end. If Rotate fails
// part of the way, calling it again finishes the move.
func (d *Device) Rotate(ctx context.Context, path string) (Rotated, error) {
	source := d.source(path)
	file, err := source.read()
	if err != nil {
		return Rotated{}, err
	}
	if _, err := collabOf(file); errors.Is(err, ErrNoRoom) && file.Collab() != nil {
		return d.rotateBento(file, path)
	}
	old, err := source.readOwn()
	if err != nil {
		return Rotated{}, err
	}
	r := &rotation{Device: *d, source: source, old: old}
	r.OpenMoved = true
	err = r.run(ctx)
	return r.Rotated, err
}

type rotation struct {
	Device
	Rotated
	source *source
	old    wire.Collab
	// name is the user's, as their comments show it.
	name string
	// partial is set once the old room could not be read to its end.
	partial bool
}

func (r *rotation) run(ctx context.Context) error {
	closeOld := r.closeOrg
	if isPersonal(r.old) {
		closeOld = r.closePersonal
	}
	if err := r.pull(ctx); err != nil {
		return err
	}
	next, finish, err := closeOld(ctx)
	if err != nil {
		return err
	}
	if err := r.move(ctx, next); err != nil {
		return fmt.Errorf("the old room is closed, but the file is not in the new one yet: run `lanyard room rotate` again (%w)", err)
	}
	return finish()
}

// pull syncs the file with the old room, and checks that it can start a new one.
func (r *rotation) pull(ctx context.Context) error {
	if r.partial {
		return nil
	}
	result, err := r.afterSync(ctx, r.source, func(s *session) error {
		for _, person := range s.room.People() {
			if person.You {
				r.name = person.Name
			}
		}
		if keys := slices.Sorted(maps.Keys(s.missing)); len(keys) > 0 {
			return fmt.Errorf("the new room would lack the asset %.80q: try again or, to do without it, delete it from `blobs` in the file", keys[0])
		}
		file := s.seen()
		return enrol.CheckFirstContent(ctx, r.old.Trust.Document, review.CarryOver(file.Document(), r.name))
	})
	r.add(result)
	if r.partial = errors.Is(err, client.ErrWaitingForKey) || wire.CodeOf(err) == wire.CodeRoomFull; r.partial {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the new room starts from this file alone, without edits that it has not received (%v)", err))
		file, err := r.source.read()
		if err != nil {
			return err
		}
		return enrol.CheckFirstContent(ctx, r.old.Trust.Document, review.CarryOver(file.Document(), r.name))
	}
	return err
}

func (r *Result) add(more Result) {
	r.Sent, r.Updated = r.Sent+more.Sent, r.Updated || more.Updated
	r.Refused, r.Aside = append(r.Refused, more.Refused...), append(r.Aside, more.Aside...)
	r.Warnings, r.Dropped = append(r.Warnings, more.Warnings...), append(r.Dropped, more.Dropped...)
}

// closeOrg keeps the new secret on disk first: the gateway gives the same new room
// to the same secret, and to no other.
func (r *rotation) closeOrg(ctx context.Context) (next wire.Collab, finish func() error, err error) {
	login, err := r.accountFor(r.old)
	if err != nil {
		return next, nil, err
	}
	path := filepath.Join(r.roomDir(r.old), "next")
	var secret wire.Secret
	text, err := readOrCreate(path, wire.NewSecret().MarshalText)
	if err == nil {
		err = secret.UnmarshalText(text)
	}
	if err != nil {
		return next, nil, fmt.Errorf("%s: %w", path, err)
	}
	room, err := login.Rotate(ctx, r.old.Trust.Name(), secret.IdentityKey().Hash())
	if err == nil {
		next, err = enrol.Collab(room, secret, login.URL, r.old.Trust.Document, r.old.Trust.Read)
	}
	return next, func() error { return os.Remove(path) }, err
}

func (r *rotation) closePersonal(ctx context.Context) (next wire.Collab, finish func() error, err error) {
	owner, err := r.ownerOf(r.old)
	if err != nil {
		return next, nil, err
	}
	if moved, ok := owner.moved(); ok {
		return next, nil, movedError(moved)
	}
	invites, err := owner.invites()
	for i := 0; i < len(invites) && err == nil; i++ {
		_, err = owner.end(invites[i], "the room moved to fresh keys")
	}
	if err == nil {
		err = r.look(ctx, r.old, func(room *client.Room) error { return owner.publish(ctx, room) })
	}
	if err != nil {
		return next, nil, err
	}
	r.Name = owner.Name
	_, next, err = r.registerPersonal(ctx, r.old.Trust.Document, CreateOptions{PersonalRelay: strings.TrimSuffix(r.old.Room, r.old.Trust.Name())})
	return next, func() error {
		return writeRecord(filepath.Join(owner.dir, "moved"), wire.Rotation{By: owner.Name, At: time.Now()})
	}, err
}

func (r *rotation) move(ctx context.Context, next wire.Collab) error {
	if err := r.pull(ctx); err != nil {
		return err
	}
	file, err := r.source.read()
	if err != nil {
		return err
	}
	if r.Old, err = SaveAside(r.source.path, file.Bytes()); err != nil {
		return err
	}
	r.Room, r.Anchor = next.Trust.Name(), next.Trust.Anchor.Kind
	return r.start(ctx, r.source, file, review.CarryOver(file.Document(), r.name), next)
}
