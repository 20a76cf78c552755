// Package device is Lanyard on one computer: it keeps keys and rooms in the user's
// state folder, gets certificates with their logins, and syncs document files.
//
// To sync a file, call Device.Sync or Device.Watch. To edit a room from a program:
//
//	dev := device.Open(home)
//	collab, err := dev.Collab("deck.json")
//	room, err := dev.Join(collab)
//	defer room.Close()
//	err = room.Sync(ctx)
//	edited, err := room.Edit(ctx, func(content []byte) ([]byte, error) { ... })
//	err = room.Sync(ctx)
package device

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// Device is a state folder:
//
//	rooms/ROOM/key       this device's key in the room, as PKCS #8
//	rooms/ROOM/NAME.db   state and outbox, one for each file and one for Join
//	rooms/ROOM/NAME.path the file that NAME.db belongs to
//	rooms/ROOM/aside/    edits that were refused in a room opened with Join
//	rooms/ROOM/name      what the user calls themselves as a guest or a personal owner
//	rooms/ROOM/next      the secret of a rotation that has not finished
//
// and, for the owner of a personal room:
//
//	rooms/ROOM/owner-key the room's anchor, as PKCS #8
//	rooms/ROOM/invites/  a record of each shared copy
//	rooms/ROOM/removed/  a record of each removed device
//	rooms/ROOM/moved     when the room was moved to fresh keys
type Device struct {
	home     string
	accounts *account.Store
	// Dial opens sockets. Set it to nil to work offline.
	Dial client.Dialer
	// Notify, if set, gets the notices of rooms opened with Join.
	Notify func(client.Notice)
	// Password, if set, is asked for the password of a protected file.
	Password func(path string) (string, error)
	// Name is what the user claims to be called where no gateway vouches for them.
	// Each room remembers it. The default is the name of the OS user.
	Name string
	// OpenMoved lets an owner read a room that has moved to fresh keys, for its history.
	OpenMoved bool
}

// Open returns the device whose state is in home. It touches nothing yet.
func Open(home string) *Device {
	return &Device{home: home, accounts: account.Open(home), Dial: socket.Dial}
}

// Join opens a room for a program to read and edit. One process at a time can
// join a given room on a device.
func (d *Device) Join(collab wire.Collab) (*client.Room, error) {
	storage, err := openStorage(d.roomDir(collab), "joined")
	if err != nil {
		return nil, err
	}
	aside := filepath.Join(d.roomDir(collab), "aside", "document.json")
	return d.openRoom(collab, storage, d.Notify, func(content []byte, collab wire.Collab) (string, error) {
		return saveContentAside(aside, content, collab)
	})
}

// openRoom closes storage with the room, or at once if it fails.
func (d *Device) openRoom(collab wire.Collab, storage client.Storage, notify func(client.Notice), setAside func([]byte, wire.Collab) (string, error)) (*client.Room, error) {
	collab.Base = "" // It goes with one position only.
	config := client.Config{Collab: collab, Dial: d.Dial, Blobs: socket.Blobs, Storage: storage, SetAside: setAside, Notify: notify}
	if err := d.identify(&config); err != nil {
		return nil, errors.Join(err, storage.Close())
	}
	return client.Open(config)
}

// roomDir names the folder in hex, since some file systems ignore letter case. Each
// shared copy has its own, so that a guest's key is tied to no other access.
func (d *Device) roomDir(collab wire.Collab) string {
	name := collab.Trust.Name()
	if collab.Invite != nil {
		name += " " + string(collab.Invite.Chain)
	}
	return d.StateDir(name)
}

// StateDir is the folder with this device's keys in a file's room. For the owner of a
// personal room it is the one to back up.
func (d *Device) StateDir(room string) string {
	return filepath.Join(d.home, "rooms", folderName(room))
}

// readOrCreate returns what is in a file of the state folder, and the first time what create gives.
func readOrCreate(path string, create func() ([]byte, error)) ([]byte, error) {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	data, err = create()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = atomicfile.Create(path, data, 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return os.ReadFile(path) // another process was first
	}
	return data, err
}

func writeState(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}
