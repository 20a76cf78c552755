// Package certs signs and parses the links of a chain, and seals and opens the
// identity payload of a split certificate.
//
// Parsing checks a link's shape and its signature. Whether the signer had the
// authority to sign it is for package trust to say.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"

	"github.com/lanyard-sso/lanyard/internal/b64"
)

// SignatureSize is the length of a signature: r‖s, as in ES256 and WebCrypto.
const SignatureSize = 64

// Hash is a SHA-256 value.
type Hash [sha256.Size]byte

func (h Hash) String() string { return b64.Encode(h[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return b64.Append(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error { return b64.Fill(h[:], text) }

// PublicKey is an uncompressed P-256 point. The zero value verifies nothing.
type PublicKey [65]byte

// ParsePublicKey reads the form that String writes.
func ParsePublicKey(text string) (key PublicKey, err error) {
	err = key.UnmarshalText([]byte(text))
	return key, err
}

// PublicKeyOf returns the public half of a P-256 signer.
func PublicKeyOf(signer crypto.Signer) (PublicKey, error) {
	key, ok := signer.Public().(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() {
		return PublicKey{}, errors.New("the signing key is not a P-256 key")
	}
	point, err := key.Bytes()
	if err != nil {
		return PublicKey{}, err
	}
	return PublicKey(point), nil
}

func (k PublicKey) String() string { return b64.Encode(k[:]) }

// Fingerprint is the SHA-256 of the point.
func (k PublicKey) Fingerprint() Hash { return sha256.Sum256(k[:]) }

// ECDSA returns the key in the standard library's form.
func (k PublicKey) ECDSA() (*ecdsa.PublicKey, error) {
	return ecdsa.ParseUncompressedPublicKey(elliptic.P256(), k[:])
}

// MarshalText implements encoding.TextMarshaler.
func (k PublicKey) MarshalText() ([]byte, error) { return b64.Append(nil, k[:]), nil }

// UnmarshalText refuses a point that is not on the curve.
func (k *PublicKey) UnmarshalText(text []byte) error {
	var key PublicKey
	if err := b64.Fill(key[:], text); err != nil {
		return fmt.Errorf("public key: %w", err)
	}
	if _, err := key.ECDSA(); err != nil {
		return errors.New("public key: not a P-256 point")
	}
	*k = key
	return nil
}

// Verify reports whether signature is this key's signature of digest. As in any
// ECDSA, anyone can turn one valid signature into a second: never name a signed
// thing by its signature.
func (k PublicKey) Verify(digest Hash, signature []byte) bool {
	key, err := k.ECDSA()
	if err != nil || len(signature) != SignatureSize {
		return false
	}
	var r, s big.Int
	return ecdsa.Verify(key, digest[:], r.SetBytes(signature[:32]), s.SetBytes(signature[32:]))
}

// Sign signs a digest with a P-256 key, which may live in hardware.
func Sign(signer crypto.Signer, digest Hash) ([]byte, error) {
	der, err := signer.Sign(rand.Reader, digest[:], crypto.SHA256)
	if err != nil {
		return nil, fmt.Errorf("sign: %w", err)
	}
	var pair struct{ R, S *big.Int }
	if _, err := asn1.Unmarshal(der, &pair); err != nil || pair.R.BitLen() > 256 || pair.S.BitLen() > 256 {
		return nil, errors.New("sign: the signer did not return a P-256 signature")
	}
	signature := make([]byte, SignatureSize)
	pair.R.FillBytes(signature[:32])
	pair.S.FillBytes(signature[32:])
	return signature, nil
}

// PrivateKey is a P-256 key held in memory. It is a crypto.Signer.
type PrivateKey struct {
	crypto.Signer
	// Key is the public half.
	Key PublicKey
}

// GenerateKey returns a new random key.
func GenerateKey() (*PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	return newPrivateKey(key)
}

func newPrivateKey(key *ecdsa.PrivateKey) (*PrivateKey, error) {
	public, err := PublicKeyOf(key)
	if err != nil {
		return nil, err
	}
	return &PrivateKey{Signer: key, Key: public}, nil
}

// AnchorKind says what sort of key a room's chains start from.
type AnchorKind string

// The kinds of anchor.
const (
	AnchorOrg      AnchorKind = "org"      // an organisation's root key
	AnchorPersonal AnchorKind = "personal" // one person's key
	AnchorBento    AnchorKind = "bento"    // the owner key of a Bento `w` room
)

// Anchor is the key that every chain of a room leads to.
type Anchor struct {
	Kind AnchorKind `json:"kind"`
	Key  PublicKey  `json:"key"`
}
