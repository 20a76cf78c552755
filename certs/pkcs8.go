package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"encoding/asn1"
	"errors"
)

// The containers of RFC 5208 and RFC 5915, for P-256 alone. Package x509 would do, but
// it brings RSA, Ed25519 and ML-DSA into the browser's download. Also, wire.NewRecipient
// derives a key from these bytes, so they may never change.
type (
	pkcs8 struct {
		Version   int
		Algorithm struct{ Kind, Curve asn1.ObjectIdentifier }
		Key       []byte
	}
	ecPrivateKey struct {
		Version int
		Secret  []byte
		Public  asn1.BitString `asn1:"optional,explicit,tag:1"`
	}
)

var (
	oidEC   = asn1.ObjectIdentifier{1, 2, 840, 10045, 2, 1}
	oidP256 = asn1.ObjectIdentifier{1, 2, 840, 10045, 3, 1, 7}

	errPKCS8 = errors.New("not a P-256 private key in PKCS #8 form")
)

// ParsePrivateKey reads PKCS #8 DER. It works out the public half, whatever der says of it.
func ParsePrivateKey(der []byte) (*PrivateKey, error) {
	var outer pkcs8
	if _, err := asn1.Unmarshal(der, &outer); err != nil || !outer.Algorithm.Kind.Equal(oidEC) || !outer.Algorithm.Curve.Equal(oidP256) {
		return nil, errPKCS8
	}
	var inner ecPrivateKey
	if _, err := asn1.Unmarshal(outer.Key, &inner); err != nil || inner.Version != 1 {
		return nil, errPKCS8
	}
	key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), inner.Secret)
	if err != nil {
		return nil, errPKCS8
	}
	return newPrivateKey(key)
}

// PKCS8 returns the secret in the form that ParsePrivateKey reads.
func (k *PrivateKey) PKCS8() ([]byte, error) {
	key, ok := k.Signer.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.New("this key cannot be exported")
	}
	secret, err := key.Bytes()
	if err != nil {
		return nil, err
	}
	var outer pkcs8
	outer.Algorithm.Kind, outer.Algorithm.Curve = oidEC, oidP256
	if outer.Key, err = asn1.Marshal(ecPrivateKey{1, secret, asn1.BitString{Bytes: k.Key[:], BitLength: 8 * len(k.Key)}}); err != nil {
		return nil, err
	}
	return asn1.Marshal(outer)
}
