package device

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrNoRoom means that a file is in no certified room.
var ErrNoRoom = errors.New("the file has no room")

// source reads one document file, and asks for its password at most once.
type source struct {
	path     string
	ask      func(path string) (string, error)
	password string
}

func (d *Device) source(path string) *source { return &source{path: path, ask: d.Password} }

func (s *source) read() (*docfile.File, error) {
	file, err := docfile.Read(s.path)
	if err != nil || !file.Locked() {
		return file, err
	}
	err = docfile.ErrLocked
	if s.password == "" && s.ask != nil {
		s.password, err = s.ask(s.path)
	}
	if s.password != "" {
		err = file.Unlock(s.password)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.path, err)
	}
	return file, nil
}

// readShared reads a file that must be in a room.
func (s *source) readShared() (*docfile.File, wire.Collab, error) {
	file, err := s.read()
	if err != nil {
		return nil, wire.Collab{}, err
	}
	collab, err := collabOf(file)
	if err != nil {
		return nil, wire.Collab{}, fmt.Errorf("%s: %w", s.path, err)
	}
	return file, collab, nil
}

func collabOf(file *docfile.File) (wire.Collab, error) {
	if file.Collab() == nil {
		return wire.Collab{}, fmt.Errorf("%w: make one with `lanyard room create`", ErrNoRoom)
	}
	collab, err := wire.ParseCollab(file.Collab())
	if errors.Is(err, wire.ErrNotCertified) {
		err = fmt.Errorf("%w of Lanyard's, only Bento's own: make one with `lanyard room create`", ErrNoRoom)
	}
	return collab, err
}

// Collab returns the `collab` block of a file, or ErrNoRoom.
func (d *Device) Collab(path string) (wire.Collab, error) {
	_, collab, err := d.source(path).readShared()
	return collab, err
}

func render(file *docfile.File, content []byte, collab wire.Collab) ([]byte, error) {
	block, err := json.Marshal(collab)
	if err != nil {
		return nil, err
	}
	return file.Render(content, block)
}
