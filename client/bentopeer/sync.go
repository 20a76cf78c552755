package bentopeer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/replica"
)

// sumKey is a member that SyncFile adds to the `collab` block: the hash of the
// document as it wrote it, which shows a file that nobody has edited since.
const sumKey = "sum"

// SyncFile sends the edits of an unlocked file, read from path, to its room, and writes
// the room's state back. It returns ErrNoRoom for a file in no room of Bento's.
//
// Bento records its edits in the saved state. Those of any other program are found by
// rebuilding, from the relay's log, the document that goes with that state. If the log
// no longer allows that, only some are found, and the file is saved aside before it
// is replaced.
func SyncFile(ctx context.Context, dev *device.Device, path string, file *docfile.File) (device.Result, error) {
	lock, err := dev.LockBentoFile(path)
	if err != nil {
		return device.Result{}, err
	}
	defer lock.Close()
	s := &session{dev: dev, path: path}
	defer s.leave()
	if file.CheckUnchanged() != nil { // The process that held the lock has written it.
		file, err = s.read()
	}
	if err == nil {
		err = s.take(ctx, file)
	}
	if err == nil {
		err = s.writeBack(ctx, file)
	}
	return s.result, err
}

// session keeps one file in step with its room.
type session struct {
	dev    *device.Device
	path   string
	peer   *Peer
	result device.Result
	// written is the file as it was last written, and edited as it was last saved by another program.
	written, edited lineage
	// kept is the save that was last set aside, so that a retry makes no second copy.
	kept []byte
	// incomplete says that the room may lack some of the file's edits.
	incomplete bool
	// missing is the warnings about assets that the last write gave.
	missing []string
}

// A lineage is the files that share a `collab` block, and so started from one document.
type lineage struct {
	block string
	// base is that document, and taken the latest of the files whose edits were sent.
	base, taken []byte
	// replaced says that the file on disk has been written over since.
	replaced bool
}

// read returns the file, unlocked.
func (s *session) read() (*docfile.File, error) {
	file, err := docfile.Read(s.path)
	switch {
	case err != nil || !file.Locked():
		return file, err
	case s.dev.Password == nil:
		return nil, docfile.ErrLocked
	}
	password, err := s.dev.Password(s.path)
	if err == nil {
		err = file.Unlock(password)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (s *session) leave() {
	if s.peer != nil {
		_ = s.peer.Close()
		s.peer = nil
	}
}

// take gives the room a file's edits. It joins anew for a file that it has not seen
// before, since Bento may have recorded edits in that one's state.
func (s *session) take(ctx context.Context, file *docfile.File) (err error) {
	known, mine := lineage{block: string(file.Collab())}, file.Document()
	switch known.block {
	case "":
		return ErrNoRoom
	case s.edited.block:
		known = s.edited
	case s.written.block:
		known = s.written
	}
	if known.base == nil || s.peer == nil {
		var fork *crdt.Doc
		if fork, known.base, err = s.join(ctx, file, known.base); err != nil {
			return err
		}
		if known.base == nil {
			s.incomplete = true
			return s.sendUnstamped(ctx, fork)
		}
	}
	if !s.peer.collab.Writes() {
		s.refuse(known.base, mine)
		return nil
	}
	before, taken := known.base, known.taken
	switch {
	case taken == nil:
		taken = before
	case !known.replaced:
		before = taken
	case rebase.Undoes(before, taken, mine):
		if err := s.keepEarlierSave(file, taken); err != nil {
			return err
		}
		before = taken
	}
	if err = s.send(ctx, before, taken, mine); err == nil && !bytes.Equal(mine, taken) {
		s.edited, s.kept = lineage{block: known.block, base: known.base, taken: mine}, nil
	}
	return err
}

// keepEarlierSave saves the edits that file is about to take back, since it may come
// from another window, which never had them.
func (s *session) keepEarlierSave(file *docfile.File, taken []byte) error {
	if bytes.Equal(taken, s.kept) {
		return nil
	}
	data, err := file.Render(taken, file.Collab())
	if err != nil {
		return err
	}
	aside, err := device.SaveAside(s.path, data)
	if err != nil {
		return err
	}
	s.kept, s.result.Aside, s.result.Warnings = taken, append(s.result.Aside, aside), append(s.result.Warnings, device.TakenBack)
	return nil
}

// join connects with a file's state. It returns the file as a fork, and the document
// that goes with that state: known, or else rebuilt, or else nil.
func (s *session) join(ctx context.Context, file *docfile.File, known []byte) (fork *crdt.Doc, base []byte, err error) {
	s.leave()
	collab, err := ParseCollab(file.Collab())
	if err != nil {
		return nil, nil, err
	}
	p, err := connect(ctx, Config{Collab: collab, Document: file.Document(), Device: s.dev})
	if err != nil {
		return nil, nil, err
	}
	document := known
	if known == nil {
		document = file.Document()
	}
	if fork, err = p.resume(document, collab.State); err != nil {
		return nil, nil, errors.Join(err, p.Close())
	}
	saved := fork
	if known == nil && jsonv.Value(file.Collab()).Get(sumKey) != sumOf(document) {
		saved = p.rebuild(fork.Vector())
	}
	if err := p.adopt(ctx, cmp.Or(saved, fork)); err != nil {
		return nil, nil, errors.Join(err, p.Close())
	}
	if s.peer, base = p, known; known == nil && saved != nil {
		base, _ = p.inline(ctx, saved.JSON())
	}
	return fork, base, nil
}

func (s *session) send(ctx context.Context, before, taken, mine []byte) error {
	edited, err := s.peer.edit(ctx, before, taken, mine)
	for _, conflict := range edited.Lost {
		s.result.Refused = append(s.result.Refused, replica.Verdict{Target: conflict.Target, Dropped: conflict.Reason})
	}
	for _, problem := range edited.Unshared {
		s.result.Warnings = append(s.result.Warnings, problem.Error())
	}
	s.result.Sent += edited.Sent
	s.incomplete = s.incomplete || len(edited.Lost)+len(edited.Unshared) > 0
	return err
}

// sendUnstamped sends those of a fork's values that no stamp explains: the edits of
// another program that can still be told.
func (s *session) sendUnstamped(ctx context.Context, fork *crdt.Doc) error {
	p := s.peer
	if !p.collab.Writes() {
		return nil
	}
	p.mu.Lock()
	before, err := p.doc.JSON(), fork.Merge(p.doc)
	p.mu.Unlock()
	if err != nil {
		return err
	}
	before, _ = p.inline(ctx, before)
	after, _ := p.inline(ctx, fork.JSON())
	return s.send(ctx, before, before, after)
}

// refuse notes the edits in a copy that may only read, if it has any.
func (s *session) refuse(base, mine []byte) {
	if merged, _, err := rebase.Merge(base, mine, base); err == nil && bytes.Equal(merged, base) {
		return
	}
	if s.incomplete = true; len(s.peer.collab.State) > 0 { // Without a state, it may only be newer than base.
		s.result.Refused = append(s.result.Refused, replica.Verdict{Target: "the document", Dropped: ErrReadOnly.Error()})
	}
}

// writeBack replaces a file whose edits have been taken with the room's state.
func (s *session) writeBack(ctx context.Context, file *docfile.File) error {
	now := s.peer.Document(ctx)
	told := s.missing
	s.missing = nil
	for _, problem := range now.Missing {
		if s.missing = append(s.missing, problem.Error()); !slices.Contains(told, problem.Error()) {
			s.result.Warnings = append(s.result.Warnings, problem.Error())
		}
	}
	updated := !jsonv.Equal(jsonv.Value(now.Document), jsonv.Value(file.Document()))
	if !updated {
		now.Document = file.Document()
	} else if s.incomplete {
		aside, err := device.SaveAside(s.path, file.Bytes())
		if err != nil {
			return err
		}
		s.incomplete = false
		if s.result.Aside = append(s.result.Aside, aside); len(s.result.Refused)+len(s.result.Warnings) == 0 {
			s.result.Warnings = []string{"the room's log does not hold the state that this file was saved at, so edits made outside Bento may not all have been sent"}
		}
	}
	block := jsonv.Value(file.Collab()).With("sync", jsonv.Value(now.State)).With(sumKey, sumOf(now.Document))
	data, err := file.Render(now.Document, []byte(block))
	if err == nil {
		err = file.Replace(data)
	}
	if err != nil {
		return err
	}
	s.result.Updated = s.result.Updated || updated
	s.written, s.incomplete, s.edited.replaced = lineage{block: string(file.Collab()), base: file.Document()}, false, true
	if s.edited.block == s.written.block { // Nothing of that edit reached the room.
		s.edited = lineage{}
	}
	return nil
}

func sumOf(document []byte) jsonv.Value {
	return jsonv.Quote(certs.Hash(sha256.Sum256(document)).String())
}

// rebuild returns the document that has exactly the ops of vector, or nil if the
// relay's snapshot is past that or its log short of it.
func (p *Peer) rebuild(vector map[string]uint64) *crdt.Doc {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.origin == nil {
		return nil
	}
	doc := p.origin.Clone()
	var ops []crdt.Op
	for _, op := range p.log {
		if op.S <= vector[op.A] {
			ops = append(ops, op)
		}
	}
	if doc.Apply(ops); !maps.Equal(doc.Vector(), vector) {
		return nil
	}
	return doc
}
