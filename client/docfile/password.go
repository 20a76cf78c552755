package docfile

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Errors about password files.
var (
	ErrLocked   = errors.New("the file is locked with a password")
	ErrPassword = errors.New("the password is wrong, or the file is damaged")
)

const (
	envelopeFormat jsonv.Value = `"bento/enc"`

	keyBytes  = 32
	saltBytes = 16
	ivBytes   = 12
)

// An envelope is Bento's password format: AES-256-GCM over the whole JSON, under
// a key from PBKDF2-HMAC-SHA-256.
type envelope struct {
	fields jsonv.Value
	rounds int
	salt   []byte
	sealed []byte      // the IV, then the ciphertext
	aead   cipher.AEAD // nil until the password is known
}

func parseEnvelope(fields jsonv.Value) (*envelope, error) {
	if fields.Get("v") != "1" {
		return nil, errors.New(`"v" is not 1`)
	}
	rounds, _ := fields.Get("it").Uint()
	if rounds < 1 || rounds > maxRounds {
		return nil, fmt.Errorf(`"it" is not a whole number from 1 to %d`, maxRounds)
	}
	salt, saltErr := decodeField(fields, "salt", saltBytes)
	iv, ivErr := decodeField(fields, "iv", ivBytes)
	data, dataErr := decodeField(fields, "data", 0)
	if err := cmp.Or(saltErr, ivErr, dataErr); err != nil {
		return nil, err
	}
	return &envelope{fields: fields, rounds: int(rounds), salt: salt, sealed: append(iv, data...)}, nil
}

// decodeField reads a field of a size, or with 0 of any size.
func decodeField(fields jsonv.Value, key string, size int) ([]byte, error) {
	text, ok := fields.Get(key).Unquote()
	data, err := base64.StdEncoding.DecodeString(text)
	switch {
	case !ok || err != nil:
		return nil, fmt.Errorf("%q is not base64", key)
	case size != 0 && len(data) != size:
		return nil, fmt.Errorf("%q does not hold %d bytes", key, size)
	}
	return data, nil
}

// seal returns the envelope with new content, under the same key and a fresh IV.
func (e *envelope) seal(content jsonv.Value) jsonv.Value {
	sealed := e.aead.Seal(nil, nil, []byte(content), nil)
	encode := func(data []byte) jsonv.Value { return jsonv.Quote(base64.StdEncoding.EncodeToString(data)) }
	return e.fields.With("data", encode(sealed[ivBytes:])).With("iv", encode(sealed[:ivBytes]))
}

// Encrypted reports whether f is a password file, unlocked or not. Copies of its
// document belong on disk only as [File.Render] gives them.
func (f *File) Encrypted() bool { return f.envelope != nil }

// Locked reports whether f needs [File.Unlock] before it can be used.
func (f *File) Locked() bool { return f.content == "" }

// Unlock decrypts a locked file, or returns [ErrPassword]. On any other file it does nothing.
func (f *File) Unlock(password string) error {
	if !f.Locked() {
		return nil
	}
	key, err := pbkdf2.Key(sha256.New, password, f.envelope.salt, f.envelope.rounds, keyBytes)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return err
	}
	return f.open(aead)
}

func (f *File) open(aead cipher.AEAD) error {
	plain, err := aead.Open(nil, nil, f.envelope.sealed, nil)
	if err != nil {
		return ErrPassword
	}
	content, err := parseObject(string(plain))
	if err != nil {
		return fmt.Errorf("the decrypted document: %w", err)
	}
	f.setContent(content)
	f.envelope.aead = aead
	return nil
}
