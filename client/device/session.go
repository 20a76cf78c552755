package device

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// Result is what syncing a file did.
type Result struct {
	// Sent is the number of the file's ops that went to the room.
	Sent int
	// Updated means that the file got changes from the room.
	Updated bool
	// Refused lists the file's edits that are not in the room, each with its reason.
	Refused []replica.Verdict
	// Aside lists the copies that were saved so that nothing is lost.
	Aside []string
	// Warnings are about the relay's log, a missing asset or a file that could not be read.
	Warnings []string
	// Dropped lists other members' edits that every replica has dropped.
	Dropped []DroppedEdit
}

// DroppedEdit is an edit in the log that was not applied.
type DroppedEdit struct {
	// By is zero if the entry's chain or signature failed.
	By client.Person
	replica.Verdict
}

// session is one file kept in step with its room.
type session struct {
	source  *source
	room    *client.Room
	collab  wire.Collab
	storage client.Storage
	// opened holds notices back until room is set.
	opened chan struct{}

	written, edited lineage
	// kept is the earlier save that has been set aside, so that a retry makes no second copy.
	kept []byte
	// owner is nil unless the user owns this personal room.
	owner *personalOwner
	// missing holds the assets that the last rendering lacked.
	missing map[string]bool

	// mu guards what the room's goroutines use.
	mu sync.Mutex
	// shell is the file as it was last seen, to render copies from.
	shell  docfile.File
	result Result
	// shaken is set when the relay may have lost something, so perhaps blobs too.
	shaken bool
}

func (d *Device) openSession(source *source, file *docfile.File, collab wire.Collab) (*session, error) {
	if collab.Off() {
		return nil, errOff(source.path)
	}
	storage, err := d.openFileStorage(collab, source.path)
	if err != nil {
		return nil, err
	}
	s := &session{source: source, collab: collab, storage: storage, shell: *file, opened: make(chan struct{})}
	defer close(s.opened)
	if s.written, err = loadLineage(storage, keyWritten); err == nil {
		s.edited, err = loadLineage(storage, keyEdited)
	}
	if err != nil {
		return nil, errors.Join(err, storage.Close())
	}
	s.owner, _ = d.ownerOf(collab) // If that matters, openRoom says why.
	s.room, err = d.openRoom(collab, storage, s.notice, s.setAside)
	return s, err
}

func errOff(path string) error {
	return fmt.Errorf("%s has collab.on set to false, so nothing connects: set it to true to sync", path)
}

// read reads the file again, which must still be in the same room.
func (s *session) read() (*docfile.File, wire.Collab, error) {
	file, collab, err := s.source.readShared()
	if collab.Invite == nil && collab.Sum == (certs.Hash{}) {
		// An editor's tab gets no private key. What it saves over a guest's copy is still that copy.
		collab.Invite = s.collab.Invite
	}
	if err == nil && (!sameAccess(collab, s.collab) || collab.Off()) {
		err = fmt.Errorf("%s: %w", s.source.path, errLeftRoom)
	}
	return file, collab, err
}

func sameAccess(a, b wire.Collab) bool {
	return a.Trust.Name() == b.Trust.Name() && (a.Invite == nil) == (b.Invite == nil) && (a.Invite == nil || a.Invite.Chain == b.Invite.Chain)
}

var errLeftRoom = errors.New("the file is now in another room, is another shared copy, or has collab.on set to false")

func (s *session) setAside(content []byte, collab wire.Collab) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shaken = true // A recovery starts here, and its notice may come too late.
	// The room may be locked, so nothing can be downloaded.
	content, _ = assets.Unpack(context.Background(), nil, content, s.shell.Document())
	data, err := render(&s.shell, content, collab)
	if err != nil {
		return "", err
	}
	return SaveAside(s.source.path, data)
}

func (s *session) notice(notice client.Notice) {
	<-s.opened
	s.record(func(result *Result) {
		result.Sent = max(0, result.Sent-len(notice.Refused))
		result.Refused = append(result.Refused, notice.Refused...)
		if notice.Aside != "" && (len(result.Aside) == 0 || result.Aside[len(result.Aside)-1] != notice.Aside) {
			result.Aside = append(result.Aside, notice.Aside)
		}
		if notice.Warning != "" {
			result.Warnings = append(result.Warnings, notice.Warning)
		}
		if notice.Dropped == nil {
			return
		}
		var by client.Person
		if notice.Dropped.Signer != nil {
			by = s.room.Person(notice.Dropped.Signer)
		}
		for _, verdict := range replica.Dropped(notice.Dropped.Verdicts) {
			if len(result.Dropped) < maxDropped {
				result.Dropped = append(result.Dropped, DroppedEdit{By: by, Verdict: verdict})
			}
		}
	})
}

// see makes file the one that copies are rendered from.
func (s *session) see(file *docfile.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shell = *file
}

func (s *session) seen() docfile.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shell
}

func (s *session) record(change func(*Result)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.result)
}

func (s *session) warn(format string, args ...any) {
	s.record(func(result *Result) { result.Warnings = append(result.Warnings, fmt.Sprintf(format, args...)) })
}

// takeResult returns what has happened since it was last called.
func (s *session) takeResult() (result Result) {
	s.record(func(r *Result) { result, *r = *r, Result{} })
	return result
}

// close returns the result with every notice in it.
func (s *session) close(err error) (Result, error) {
	if closeErr := s.room.Close(); err == nil {
		err = closeErr
	}
	return s.takeResult(), err
}
