package wire

import (
	"crypto"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/aead"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
)

// MaxBentoMessageBytes is the longest message on a Bento socket.
const MaxBentoMessageBytes = 1_900_000

// Controls that only Bento's wire has. It shares CtlReady, CtlAck, CtlRefused
// and CtlRevoke by name.
const (
	BentoRevoked Control = "revoked" // Key, Ticket
	BentoProve   Control = "prove"   // Signature of BentoProofDigest
	BentoTicket  Control = "wt"      // Ticket
)

// Codes that only Bento's wire has.
const (
	BentoStorageFailed Code = "storage-failed"
	BentoSnapAhead     Code = "snap-ahead"
)

// BentoMessage is one text message on a Bento socket: a frame if Control is
// empty. A frame's parts stay text, because Bento signs their text.
type BentoMessage struct {
	ID      string  `json:"k,omitempty"`
	Control Control `json:"ctl,omitempty"`
	// Persist asks the relay to store the frame. Key is what is revoked. Both are `p`.
	Persist bool   `json:"-"`
	Key     string `json:"-"`
	// Snapshot marks a frame that stands for the log up to Q.
	Snapshot   bool   `json:"-"`
	Q          uint64 `json:"-"`
	IV         string `json:"i,omitempty"`
	Ciphertext string `json:"d,omitempty"`
	Owner      string `json:"o,omitempty"`
	Signature  string `json:"g,omitempty"`

	Version   int    `json:"v,omitempty"`
	Challenge string `json:"c,omitempty"`
	Ticket    string `json:"wt,omitempty"`
	BentoRefusal
}

// BentoRefusal is the reason in a CtlRefused, with the figures that go with it.
type BentoRefusal struct {
	Code      Code   `json:"code,omitempty"`
	Max       int64  `json:"max,omitempty"`
	Got       int64  `json:"got,omitempty"`
	Cap       int64  `json:"cap,omitempty"`
	Used      int64  `json:"used,omitempty"`
	Bytes     int64  `json:"bytes,omitempty"`
	RetryInMs int64  `json:"retryInMs,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

// bentoJSON adds the fields whose JSON differs from their Go type.
type bentoJSON struct {
	*BentoMessage
	P    json.RawMessage `json:"p,omitempty"`
	Snap int             `json:"snap,omitempty"`
	Seq  *uint64         `json:"q,omitempty"`
}

// Encode returns the message's text.
func (m *BentoMessage) Encode() []byte {
	if m.isFlat() {
		return m.encodeFlat()
	}
	return m.encodeJSON()
}

func (m *BentoMessage) encodeJSON() []byte {
	out := bentoJSON{BentoMessage: m}
	if m.Persist {
		out.P = json.RawMessage("1")
	} else if m.Key != "" {
		out.P = mustjson.Encode(m.Key)
	}
	if m.Snapshot {
		out.Snap = 1
	}
	if m.Q > 0 || m.Snapshot || m.Control == CtlReady {
		out.Seq = &m.Q
	}
	return mustjson.Encode(out)
}

var errNotBento = errors.New("not a message of Bento's wire")

// DecodeBentoMessage reads a message. A frame's IV and Ciphertext are in
// base64url's alphabet, so the text that is signed splits in one way only.
func DecodeBentoMessage(data []byte) (*BentoMessage, error) {
	m := new(BentoMessage)
	if !m.decodeFlat(data) && !m.decodeJSON(data) || m.Control == "" && (!isBase64(m.IV) || !isBase64(m.Ciphertext)) {
		return nil, errNotBento
	}
	if !isBase64Of(m.ID, 1, MaxFrameID) {
		m.ID = ""
	}
	return m, nil
}

func (m *BentoMessage) decodeJSON(data []byte) bool {
	*m = BentoMessage{}
	in := bentoJSON{BentoMessage: m, Seq: &m.Q}
	if json.Unmarshal(data, &in) != nil {
		return false
	}
	m.Persist, m.Snapshot = string(in.P) == "1", in.Snap == 1
	if m.Control != "" {
		_ = json.Unmarshal(in.P, &m.Key) // any other p names no key
	}
	return true
}

// Digest is what a frame's writer signs.
func (m *BentoMessage) Digest() certs.Hash {
	text := make([]byte, 0, len(m.IV)+1+len(m.Ciphertext))
	return sha256.Sum256(append(append(append(text, m.IV...), '.'), m.Ciphertext...))
}

// Seal encrypts plaintext into the frame.
func (m *BentoMessage) Seal(key BentoKey, plaintext []byte) {
	sealed := aead.New(key).Seal(plaintext, nil)
	m.IV, m.Ciphertext = b64.Encode(sealed[:aead.NonceSize]), b64.Encode(sealed[aead.NonceSize:])
}

// Sign signs a sealed frame.
func (m *BentoMessage) Sign(signer crypto.Signer) error {
	signature, err := certs.Sign(signer, m.Digest())
	m.Signature = b64.Encode(signature)
	return err
}

// Signs reports whether the message's Signature is key's signature of digest.
func (m *BentoMessage) Signs(key certs.PublicKey, digest certs.Hash) bool {
	var signature [certs.SignatureSize]byte
	return b64.Fill(signature[:], m.Signature) == nil && key.Verify(digest, signature[:])
}

// Open decrypts the frame. It does not check the signature.
func (m *BentoMessage) Open(key BentoKey) ([]byte, error) {
	iv, ivErr := b64.Decode(m.IV)
	ciphertext, err := b64.Decode(m.Ciphertext)
	if ivErr == nil && err == nil && len(iv) == aead.NonceSize {
		if plaintext, err := aead.New(key).Open(slices.Concat(iv, ciphertext), nil); err == nil {
			return plaintext, nil
		}
	}
	return nil, errors.New("the frame does not open with this room's key")
}

// BentoRevoke returns the message by which an owner revokes a device or an invite.
func BentoRevoke(owner *certs.PrivateKey, key certs.PublicKey) (*BentoMessage, error) {
	signature, err := certs.SignBento(owner, certs.TypeBentoRevocation, key.String())
	return &BentoMessage{Control: CtlRevoke, Key: key.String(), Owner: owner.Key.String(), Signature: signature}, err
}
