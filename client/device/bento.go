package device

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// BentoKey returns this device's key under the invites of one of Bento's own rooms.
// It is kept, as bento/ROOM.key, so that the room's owner can remove the device.
func (d *Device) BentoKey(room string) (*certs.PrivateKey, error) {
	return keyAt(filepath.Join(d.home, "bento", folderName(room)+".key"))
}

// LockBentoFile keeps other processes from syncing a file in one of Bento's own rooms,
// until the result is closed. It returns ErrBusy if one is.
func (d *Device) LockBentoFile(path string) (io.Closer, error) {
	path, err := realPath(path)
	if err != nil {
		return nil, err
	}
	lock, err := openStorage(filepath.Join(d.home, "bento"), folderName(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lock, nil
}

// bentoCollab is the part of Bento's own block that says where its room is.
type bentoCollab struct {
	Room string `json:"room"`
	On   *bool  `json:"on,omitempty"`
}

// rotateBento gives a file a new `w` room on the same relay, which the app fills when
// it next opens the file. The file gets a writer's invite, and never the owner key:
// Bento sends its whole block to the room with each snapshot.
func (d *Device) rotateBento(file *docfile.File, path string) (Rotated, error) {
	var old bentoCollab
	err := json.Unmarshal(file.Collab(), &old)
	last := strings.LastIndex(old.Room, "/d/")
	if err != nil || last < 0 || !strings.HasPrefix(old.Room, "ws") {
		return Rotated{}, fmt.Errorf("%s: %w: make one with `lanyard room create`", path, ErrNoRoom)
	}
	owner, ownerDER, err := newKey()
	if err != nil {
		return Rotated{}, err
	}
	rotated := Rotated{Room: wire.BentoRoomName(owner.Key), Anchor: certs.AnchorBento}
	block, err := bentoBlock(bentoCollab{Room: old.Room[:last] + "/d/" + rotated.Room, On: old.On}, owner)
	if err != nil {
		return Rotated{}, err
	}
	document, absent := withoutBentoBlobs(jsonv.Value(file.Document()))
	if absent != "" {
		return Rotated{}, fmt.Errorf("the new room would lack the asset %.80q: open the file in Bento and save it first", absent)
	}
	data, err := file.Render([]byte(document), block)
	if err == nil {
		err = writeState(filepath.Join(d.StateDir(rotated.Room), ownerKeyFile), ownerDER)
	}
	if err == nil {
		rotated.Old, err = SaveAside(path, file.Bytes())
	}
	if err == nil {
		err = file.Replace(data)
	}
	return rotated, err
}

func bentoBlock(place bentoCollab, owner *certs.PrivateKey) ([]byte, error) {
	key, der, err := newKey()
	if err != nil {
		return nil, err
	}
	type heldInvite struct {
		wire.BentoInvite
		Private b64.Bytes `json:"priv"`
	}
	held := heldInvite{wire.BentoInvite{Key: key.Key, Role: "writer"}, der}
	if held.Signature, err = certs.SignBento(owner, certs.TypeBentoInvite, key.Key.String(), held.Role, "0"); err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		bentoCollab
		V      int             `json:"v"`
		Key    wire.BentoKey   `json:"key"`
		Owner  certs.PublicKey `json:"owner"`
		Invite heldInvite      `json:"invite"`
	}{place, 2, wire.BentoKey(wire.NewSecret()), owner.Key, held})
}

// withoutBentoBlobs drops the entries that name the old room's blobs, so that the app
// uploads each asset again. absent is an asset that the file does not hold itself.
func withoutBentoBlobs(document jsonv.Value) (_ jsonv.Value, absent string) {
	held := map[string]bool{}
	for key := range document.Get("assets").Members() {
		held[key] = true
	}
	for key := range document.Get("blobs").Members() {
		if !held[key] {
			return document, key
		}
	}
	return document.With("blobs", ""), ""
}
