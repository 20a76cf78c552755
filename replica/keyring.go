package replica

import (
	"bytes"
	"maps"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

// EpochKey is an epoch's secret as a device keeps it.
type EpochKey struct {
	Epoch  uint32    `json:"epoch"`
	Secret b64.Bytes `json:"secret"`
}

// keyring is the secrets that one device holds. Unlike the rest of a replica it
// differs between members, so no verdict may depend on it: a replica that lacks a
// key stops, and does not judge.
type keyring struct {
	room   string
	secret wire.Secret
	// file is the key of epoch 0, which anyone with the file has.
	file wire.ContentKey
	held map[certs.Hash]heldKey // by commitment
	// declared holds commitments that a full writer has published. No other secret is kept.
	declared map[certs.Hash]bool

	device    certs.PublicKey
	recipient *wire.Recipient
	// cheated is set once a handover to this device has not held what it should.
	cheated bool
}

type heldKey struct {
	wire.ContentKey
	secret wire.EpochSecret
}

func newKeyring(room string, secret wire.Secret) *keyring {
	return &keyring{room: room, secret: secret, file: secret.ContentKey(), held: map[certs.Hash]heldKey{}, declared: map[certs.Hash]bool{}}
}

func (k *keyring) hold(epoch uint32, secret wire.EpochSecret) {
	k.held[secret.Commitment(k.room, epoch)] = heldKey{k.secret.EpochKey(epoch, secret), secret}
}

func (k *keyring) holdIfDeclared(epoch uint32, secret wire.EpochSecret) bool {
	declared := k.declared[secret.Commitment(k.room, epoch)]
	if declared {
		k.hold(epoch, secret)
	}
	return declared
}

// learn takes what a handover holds for this device: one secret, and through it
// all the earlier ones.
func (k *keyring) learn(h *handover) {
	if h == nil || k.recipient == nil {
		return
	}
	if wrapped, ok := h.Wraps[k.device.Fingerprint()]; ok && !k.unwrap(h, wrapped) {
		k.cheated = true
	}
}

// unwrap reports whether a handover was whole.
func (k *keyring) unwrap(h *handover, wrapped []byte) bool {
	secret, err := k.recipient.Unwrap(wrapped, h.Commitment)
	if err != nil {
		return false
	}
	whole, epoch := k.holdIfDeclared(h.Epoch, secret), uint32(1)
	earlier, _ := k.secret.EpochKey(h.Epoch, secret).Disclose(purposeEarlier, h.Earlier)
	for ; len(earlier) >= len(secret); epoch, earlier = epoch+1, earlier[len(secret):] {
		whole = k.holdIfDeclared(epoch, wire.EpochSecret(earlier)) && whole
	}
	return whole && epoch == h.Epoch
}

// Cheated reports whether a member has sent this device a false key. Its next ask
// then stays open until a full writer answers.
func (r *Replica) Cheated() bool { return r.keys.cheated }

// SetDevice lets the replica open the keys that are wrapped to a member key.
func (r *Replica) SetDevice(key *certs.PrivateKey) error {
	if !r.sso {
		return nil
	}
	recipient, err := wire.NewRecipient(key)
	r.keys.device, r.keys.recipient = key.Key, &recipient
	return err
}

// EpochKeys returns the secrets that the replica holds. With the file, they open
// the room's log so far.
func (r *Replica) EpochKeys() []EpochKey {
	var keys []EpochKey
	for _, commitment := range slices.SortedFunc(maps.Keys(r.keys.held), func(a, b certs.Hash) int { return bytes.Compare(a[:], b[:]) }) {
		held := r.keys.held[commitment]
		keys = append(keys, EpochKey{Epoch: held.Epoch, Secret: held.secret[:]})
	}
	return keys
}

// AddEpochKeys takes what EpochKeys returned.
func (r *Replica) AddEpochKeys(keys []EpochKey) {
	for _, key := range keys {
		if len(key.Secret) == len(wire.EpochSecret{}) {
			r.keys.hold(key.Epoch, wire.EpochSecret(key.Secret))
		}
	}
}
