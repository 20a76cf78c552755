package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// rollCall is how long People waits for members to answer its greeting.
const rollCall = 300 * time.Millisecond

// Sync sends a file's edits to its room, and writes the room's state back. Edits
// that are refused are in Result, and in a copy beside the file. If it fails, the
// file is as it was.
func (d *Device) Sync(ctx context.Context, path string) (Result, error) {
	return d.afterSync(ctx, d.source(path), func(*session) error { return nil })
}

// Restore is Sync for a copy that was saved when the relay lost part of its log.
// It sends, as the user's own edits, all that the copy holds and the room lost.
func (d *Device) Restore(ctx context.Context, path string) (Result, error) {
	return d.withSession(ctx, d.source(path), func(s *session, file *docfile.File, collab wire.Collab) error {
		if !s.room.Status().Access.Writes().IsWhole() {
			return errors.New("only someone who may write the whole document can restore it")
		}
		// The relay's clock never goes back, so the entries up to the copy's time
		// are the ones that both histories share.
		base, err := s.room.ContentBefore(ctx, collab.T)
		if err != nil {
			return err
		}
		if err := s.queue(ctx, file, lineage{At: collab.Position, base: base}); err != nil {
			return err
		}
		s.record(func(*Result) { s.shaken = true })
		return s.sync(ctx, file, collab)
	})
}

// Edit syncs a file, lets edit change its room, and syncs again. If edit fails, the
// file is still brought up to date.
func (d *Device) Edit(ctx context.Context, path string, edit func(*client.Room) error) (Result, error) {
	return d.afterSync(ctx, d.source(path), func(s *session) error {
		if err := edit(s.room); err != nil {
			return err
		}
		file, collab, err := s.read()
		if err != nil {
			return err
		}
		return s.sync(ctx, file, collab)
	})
}

func (d *Device) afterSync(ctx context.Context, source *source, then func(*session) error) (Result, error) {
	return d.withSession(ctx, source, func(s *session, file *docfile.File, collab wire.Collab) error {
		if err := s.sync(ctx, file, collab); err != nil {
			return err
		}
		return then(s)
	})
}

// withSession runs work once a file's room has caught up.
func (d *Device) withSession(ctx context.Context, source *source, work func(*session, *docfile.File, wire.Collab) error) (Result, error) {
	file, collab, err := source.readShared()
	if err != nil {
		return Result{}, err
	}
	s, err := d.openSession(source, file, collab)
	if err != nil {
		return Result{}, err
	}
	// While this process waited for its turn, another may have sent a later save. The
	// earlier one would pass for an edit that takes it back.
	if err = file.CheckUnchanged(); errors.Is(err, docfile.ErrChanged) {
		file, collab, err = s.read()
	}
	if err == nil {
		err = s.catchUp(ctx, file)
	}
	if err == nil {
		err = work(s, file, collab)
	}
	return s.close(err)
}

// catchUp waits for the room's state, and seeds a log that the relay has lost.
func (s *session) catchUp(ctx context.Context, file *docfile.File) error {
	err := s.room.Sync(ctx)
	if errors.Is(err, client.ErrEmpty) {
		if err := s.seed(ctx, file.Document()); err != nil {
			return err
		}
		s.warn("the relay held nothing for this room, so its log was started again from %s", s.source.path)
		err = s.room.Sync(ctx)
	}
	if err != nil || s.owner == nil {
		return err
	}
	// A relay that has been restored, or has erased an idle room, knows of no removal.
	return s.owner.publish(ctx, s.room)
}

func (s *session) sync(ctx context.Context, file *docfile.File, collab wire.Collab) error {
	for range maxAttempts {
		err := s.take(ctx, file, collab)
		if err == nil {
			err = s.room.Sync(ctx)
		}
		if err == nil {
			err = s.mend(ctx, file)
		}
		if err == nil {
			err = s.writeBack(ctx, file, collab)
		}
		if !errors.Is(err, docfile.ErrChanged) {
			return err
		}
		if file, collab, err = s.read(); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s keeps changing, so it was not rewritten: use `lanyard sync --watch`", s.source.path)
}

// Look runs look on a file's room as it is now, and leaves the file alone.
func (d *Device) Look(ctx context.Context, path string, look func(*client.Room) error) error {
	collab, err := d.Collab(path)
	if err != nil {
		return err
	}
	return d.look(ctx, collab, look)
}

func (d *Device) look(ctx context.Context, collab wire.Collab, look func(*client.Room) error) error {
	room, err := d.openRoom(collab, new(client.Memory), nil, nil)
	if err != nil {
		return err
	}
	defer room.Close()
	if err := room.Sync(ctx); err != nil {
		return err
	}
	return look(room)
}

// People lists who is in a file's room now, and who has edited it.
func (d *Device) People(ctx context.Context, path string) (people []client.Person, err error) {
	err = d.Look(ctx, path, func(room *client.Room) error {
		err := callRoll(ctx)
		people = room.People()
		return err
	})
	return people, err
}

func callRoll(ctx context.Context) error {
	select {
	case <-time.After(rollCall):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
