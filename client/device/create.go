package device

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/client/enrol"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// CreateOptions are the choices for a new room.
type CreateOptions struct {
	// Gateway is the URL of a login on this device, or empty for the default one.
	Gateway string
	// Read is empty for the organisation's default.
	Read wire.ReadMode
	// Label names the room in lists. The gateway can read it.
	Label string
	// PersonalRelay, if set, is the URL of the relay of a personal room. That needs no
	// gateway: this device makes an owner key, and keeps it outside the file.
	PersonalRelay string
}

// Created is a new room.
type Created struct {
	wire.Room
	// Aside is a copy of the file from before, if it was live in a room of Bento's.
	Aside string
}

// CreateRoom registers a room, stores the file's document as entry 1, and then
// writes the room into the file.
func (d *Device) CreateRoom(ctx context.Context, path string, options CreateOptions) (Created, error) {
	source := d.source(path)
	file, err := source.read()
	if err != nil {
		return Created{}, err
	}
	if _, err := collabOf(file); !errors.Is(err, ErrNoRoom) {
		return Created{}, fmt.Errorf("%s is in a room already: run `lanyard sync` on it, or remove its collab block to start another", path)
	}
	kind := replica.KindOf(file.Document())
	if err := enrol.CheckFirstContent(ctx, kind, file.Document()); err != nil {
		return Created{}, fmt.Errorf("%s: %w", path, err)
	}
	register := d.register
	if options.PersonalRelay != "" {
		register = d.registerPersonal
	}
	room, collab, err := register(ctx, kind, options)
	if err != nil {
		return Created{}, err
	}
	created := Created{Room: room}
	if liveInBento(file) {
		// The block about to be replaced may hold the only key to that room.
		if created.Aside, err = SaveAside(path, file.Bytes()); err != nil {
			return Created{}, err
		}
	}
	return created, d.start(ctx, source, file, file.Document(), collab)
}

// start stores document as entry 1 of a new room, and then puts the file in that room.
func (d *Device) start(ctx context.Context, source *source, file *docfile.File, document []byte, collab wire.Collab) error {
	s, err := d.openSession(source, file, collab)
	if err != nil {
		return err
	}
	if err = s.seed(ctx, document); err == nil {
		err = s.adopt(ctx, file)
	}
	_, err = s.close(err)
	return err
}

func (d *Device) register(ctx context.Context, kind wire.DocumentKind, options CreateOptions) (wire.Room, wire.Collab, error) {
	login, err := d.login(options.Gateway)
	if err != nil {
		return wire.Room{}, wire.Collab{}, err
	}
	secret := wire.NewSecret()
	room, err := login.CreateRoom(ctx, wire.CreateRoom{Read: options.Read, Document: kind, Identity: secret.IdentityKey().Hash(), Label: options.Label})
	if err != nil {
		return wire.Room{}, wire.Collab{}, err
	}
	collab, err := enrol.Collab(room, secret, login.URL, kind, options.Read)
	return room, collab, err
}

func (d *Device) login(gateway string) (*account.Account, error) {
	if gateway == "" {
		return d.accounts.Default()
	}
	return d.accounts.Get(gateway)
}

func liveInBento(file *docfile.File) bool {
	var block bentoCollab
	return json.Unmarshal(file.Collab(), &block) == nil && block.Room != "" && (block.On == nil || *block.On)
}

// adopt writes the new room into the file. What was typed in the meantime stays,
// as edits for the next sync.
func (s *session) adopt(ctx context.Context, file *docfile.File) error {
	err := s.writeBack(ctx, file, wire.Collab{})
	for attempt := 0; errors.Is(err, docfile.ErrChanged) && attempt < maxAttempts; attempt++ {
		err = s.stamp()
	}
	return err
}

func (s *session) stamp() error {
	snapshot, err := s.room.Snapshot()
	if err != nil {
		return err
	}
	file, err := s.source.read()
	if err != nil {
		return err
	}
	snapshot.Collab.Sum = sha256.Sum256(snapshot.Content)
	data, err := render(file, file.Document(), snapshot.Collab)
	if err != nil {
		return err
	}
	return file.Replace(data)
}
