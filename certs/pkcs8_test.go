package certs_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestPKCS8IsWhatX509Writes(t *testing.T) {
	for range 1000 { // Some secrets start with a zero byte.
		key := testorg.Must(certs.GenerateKey())
		der := testorg.Must(x509.MarshalPKCS8PrivateKey(key.Signer))
		if !bytes.Equal(testorg.Must(key.PKCS8()), der) || testorg.Must(certs.ParsePrivateKey(der)).Key != key.Key {
			t.Fatalf("%x", der)
		}
	}
}

func TestParsePrivateKey(t *testing.T) {
	const algorithm = "020100301306072a8648ce3d020106082a8648ce3d030107"
	secret := "0420" + hex.EncodeToString(bytes.Repeat([]byte{7}, 32))
	for name, text := range map[string]string{
		"no public half":    "3041" + algorithm + "04273025020101" + secret,
		"the curve, inside": "304d" + algorithm + "04333031020101" + secret + "a00a06082a8648ce3d030107",
	} {
		der := testorg.Must(hex.DecodeString(text))
		key, err := certs.ParsePrivateKey(der)
		if err != nil || !key.Signer.(*ecdsa.PrivateKey).Equal(testorg.Must(x509.ParsePKCS8PrivateKey(der))) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, der := range map[string][]byte{
		"nothing":     nil,
		"P-384":       testorg.Must(x509.MarshalPKCS8PrivateKey(testorg.Must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)))),
		"X25519":      testorg.Must(x509.MarshalPKCS8PrivateKey(testorg.Must(ecdh.X25519().GenerateKey(rand.Reader)))),
		"zero secret": append(testorg.Must(hex.DecodeString("3041"+algorithm+"042730250201010420")), make([]byte, 32)...),
	} {
		if _, err := certs.ParsePrivateKey(der); err == nil {
			t.Errorf("%s was read", name)
		}
	}
}

func FuzzParsePrivateKey(f *testing.F) {
	f.Add(testorg.Must(testorg.Must(certs.GenerateKey()).PKCS8()))
	f.Fuzz(func(t *testing.T, der []byte) {
		key, err := certs.ParsePrivateKey(der)
		if err != nil {
			return
		}
		// Package x509 is stricter about parts that are not read here.
		if want, err := x509.ParsePKCS8PrivateKey(der); err == nil && !key.Signer.(*ecdsa.PrivateKey).Equal(want) {
			t.Error("another key than x509 reads")
		}
	})
}
