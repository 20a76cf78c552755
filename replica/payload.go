package replica

import (
	"crypto/rand"
	"encoding/binary"
	"errors"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/transcript"
	"github.com/lanyard-sso/lanyard/wire"
)

// Payload is the plaintext of every frame:
//
//	version (1) ‖ seen q (8) ‖ seen head (32) ‖ nonce (16) ‖ batch (8) ‖ body
type Payload struct {
	// Seen is the newest position that the author had seen. Through it members
	// witness the log for one another.
	Seen  wire.Position
	Nonce Nonce
	// Batch rises with each batch of one actor, from 1. It is 0 in other kinds.
	Batch uint64
	// Body is the first content, a batch of edits, a checkpoint or presence.
	Body []byte

	// unbudgeted marks version 1, which differs only in that it starts no budget.
	unbudgeted bool
}

const (
	payloadVersion    = 2
	payloadHeaderSize = 1 + 8 + 32 + 16 + 8
)

// Encode returns the plaintext to seal.
func (p Payload) Encode() []byte {
	b := append(make([]byte, 0, payloadHeaderSize+len(p.Body)), payloadVersion)
	b = binary.BigEndian.AppendUint64(b, p.Seen.Q)
	b = append(b, p.Seen.Head[:]...)
	b = append(b, p.Nonce[:]...)
	b = binary.BigEndian.AppendUint64(b, p.Batch)
	return append(b, p.Body...)
}

func decodePayload(b []byte) (Payload, error) {
	if len(b) < payloadHeaderSize || b[0] == 0 || b[0] > payloadVersion {
		return Payload{}, errors.New("the frame's plaintext is not a payload")
	}
	return Payload{
		Seen:  wire.Position{Q: binary.BigEndian.Uint64(b[1:]), Head: certs.Hash(b[9:41])},
		Nonce: Nonce(b[41:57]),
		Batch: binary.BigEndian.Uint64(b[57:]),
		Body:  b[payloadHeaderSize:],

		unbudgeted: b[0] == 1,
	}, nil
}

// Nonce tells apart the replicas that share a member key. Each run takes a new
// one, so restoring a device from a backup cannot reuse a sequence number.
type Nonce [16]byte

func newNonce() (nonce Nonce) {
	rand.Read(nonce[:])
	return nonce
}

// Actor is the name under which a member key makes ops. It starts with a digit,
// so that its stamps sort below the seeds of texts, which start with "h".
func Actor(key certs.PublicKey, nonce Nonce) string {
	sum := transcript.Sum("lanyard actor v1", key[:], nonce[:])
	return "0" + b64.Encode(sum[:15])
}
