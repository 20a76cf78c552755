package device

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// take queues the file's edits. When it returns nil, everything in the file is in
// the room, in the outbox or in a saved copy, so the file may be replaced.
func (s *session) take(ctx context.Context, file *docfile.File, collab wire.Collab) error {
	s.see(file)
	unedited := sha256.Sum256(file.Document()) == collab.Sum
	known := s.edited
	var err error
	switch {
	case known.holds(collab.Position):
		if unedited && known.Replaced {
			return nil
		}
	case s.written.holds(collab.Position):
		if known = s.written; unedited {
			return nil
		}
	case unedited:
		if err = s.room.CheckPosition(ctx, collab.Position); err == nil {
			return nil
		}
	default:
		known = lineage{At: collab.Position}
		known.base, err = s.baseOf(ctx, file, collab)
	}
	if errors.Is(err, client.ErrNotInLog) {
		return s.keepOrphan(ctx, file, collab, unedited)
	}
	if err != nil {
		return err
	}
	return s.queue(ctx, file, known)
}

// queue sends what a file changes in its lineage, less what the room has already.
func (s *session) queue(ctx context.Context, file *docfile.File, known lineage) error {
	now, err := s.room.Snapshot()
	if err != nil {
		return err
	}
	mine, err := assets.Pack(ctx, s.room, file.Document(), known.taken, known.base, now.Content)
	if err != nil {
		return fmt.Errorf("%s: %w", s.source.path, err)
	}
	if bytes.Equal(mine, known.taken) {
		return nil
	}
	// Finding the ops of such an edit would take many times its size in memory.
	if growth := len(mine) - max(len(known.base), len(known.taken), len(now.Content)); growth > replica.MaxBodyBytes && s.collab.Trust.Document != wire.Yjs {
		return fmt.Errorf("%s: %w", s.source.path, &wire.SizeError{Size: growth, Limit: replica.MaxBodyBytes})
	}
	undoes := known.Replaced && s.collab.Trust.Document != wire.Yjs && rebase.Undoes(known.base, known.taken, mine)
	if undoes && !bytes.Equal(known.taken, s.kept) {
		if err := s.keepEarlierSave(ctx, file, known.taken); err != nil {
			return err
		}
	}
	var conflicts []rebase.Conflict
	edited, err := s.room.Edit(ctx, func(theirs []byte) (merged []byte, err error) {
		switch {
		case s.collab.Trust.Document == wire.Yjs:
			merged = mine // an update says by itself what is new in it
		case len(known.taken) == 0 && bytes.Equal(theirs, known.base):
			merged = mine // nobody else has changed anything
		case len(known.taken) == 0:
			merged, conflicts, err = rebase.Merge(known.base, mine, theirs)
		case known.Replaced && !undoes:
			// Either an editor saved its old buffer again or an old copy was put back.
			merged, conflicts, err = rebase.MergeAgain(known.base, known.taken, mine, theirs)
		default:
			merged, conflicts, err = rebase.Merge(known.taken, mine, theirs)
		}
		return merged, err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.source.path, err)
	}
	s.record(func(result *Result) { result.Sent += edited.Queued })
	refused := edited.Refused
	for _, conflict := range conflicts {
		refused = append(refused, replica.Verdict{Target: conflict.Target, Dropped: conflict.Reason})
	}
	if len(refused) > 0 {
		if err := s.keep(file, refused); err != nil {
			return err
		}
	}
	return s.noteTaken(known, mine)
}

func (s *session) noteTaken(known lineage, mine []byte) error {
	s.edited, s.kept = lineage{At: known.At, base: known.base, taken: mine}, nil
	return s.storage.Commit(map[string][]byte{keyEdited: s.edited.encode()})
}

// keep saves a copy of the file as it is.
func (s *session) keep(file *docfile.File, refused []replica.Verdict) error {
	aside, err := SaveAside(s.source.path, file.Bytes())
	if err != nil {
		return err
	}
	s.record(func(result *Result) {
		result.Refused, result.Aside = append(result.Refused, refused...), append(result.Aside, aside)
	})
	return nil
}

// TakenBack is the warning that comes with a copy of the earlier save.
const TakenBack = "this save lacks some edits of the one before, so they were taken back: if you did not undo them, sync the saved copy"

// keepEarlierSave saves the edits that file is about to take back, since it may come
// from another window, which never had them. Syncing the copy makes them again.
func (s *session) keepEarlierSave(ctx context.Context, file *docfile.File, taken []byte) error {
	document, _ := assets.Unpack(ctx, s.room, taken, file.Document())
	data, err := file.Render(document, file.Collab())
	if err != nil {
		return err
	}
	aside, err := SaveAside(s.source.path, data)
	if err != nil {
		return err
	}
	s.record(func(result *Result) { result.Aside = append(result.Aside, aside) })
	s.warn(TakenBack)
	s.kept = taken
	return nil
}

// keepOrphan deals with a file that was saved at a state which the log does not
// hold. Its edits cannot be told from what the relay has lost, so none is sent.
func (s *session) keepOrphan(ctx context.Context, file *docfile.File, collab wire.Collab, unedited bool) error {
	snapshot, err := s.room.Snapshot()
	if err != nil {
		return err
	}
	if shown, _ := assets.Unpack(ctx, nil, snapshot.Content, file.Document()); bytes.Equal(shown, file.Document()) {
		return nil
	}
	var refused []replica.Verdict
	if !unedited {
		refused = []replica.Verdict{{Target: "the file's edits", Dropped: "the state that they were made to is not in the relay's log"}}
	}
	if err := s.keep(file, refused); err != nil {
		return err
	}
	s.warn("the file was saved at a state that the relay's log does not hold; the relay may have been restored from a backup")
	return s.noteTaken(lineage{At: collab.Position, base: file.Document()}, file.Document())
}

// writeBack replaces the file with the room's state, unless edits are waiting: a
// file only ever names a position whose state it started from.
func (s *session) writeBack(ctx context.Context, file *docfile.File, was wire.Collab) error {
	snapshot, err := s.room.Snapshot()
	if err != nil || !snapshot.Confirmed {
		return err
	}
	document, collab, err := s.fileForm(ctx, snapshot, file)
	if err != nil {
		return err
	}
	same := bytes.Equal(document, file.Document())
	if !same || was.Position != collab.Position || was.Sum != collab.Sum {
		data, err := render(file, document, collab)
		if err == nil {
			err = file.Replace(data)
		}
		if err != nil {
			return err
		}
		s.see(file)
		s.record(func(result *Result) { result.Updated = result.Updated || !same })
	} else if s.written.holds(was.Position) {
		return nil
	}
	// A lineage is trusted without asking the relay, so storage must first hold a
	// state that is as new. That state then notices a log that has changed.
	if err := s.room.Save(); err != nil {
		return err
	}
	s.written = lineage{At: snapshot.Collab.Position, base: snapshot.Content}
	changes := map[string][]byte{keyWritten: s.written.encode()}
	switch {
	case s.edited.At == s.written.At:
		// Nothing of that edit reached the room, and the file no longer holds it.
		s.edited, changes[keyEdited] = lineage{}, nil
	case len(s.edited.base) > 0 && !s.edited.Replaced:
		s.edited.Replaced = true
		changes[keyEdited] = s.edited.encode()
	}
	return s.storage.Commit(changes)
}
