package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/internal/aead"
	"github.com/lanyard-sso/lanyard/internal/transcript"
)

// ErrMasterKey means that a secret was sealed by a key that the vault lacks.
var ErrMasterKey = errors.New("the master key is not the one that this database's secrets were sealed with: " +
	"give the gateway its original master key, or list that key as a previous one to change to the new key")

// The tables with a column `sealed`, which is bound to its table and `id`.
const (
	TableSecrets     = "secrets"
	TableSigningKeys = "signing_keys"
	TableProviders   = "providers"
	TableLogins      = "logins"
	TableTickets     = "tickets"
)

// A sealed value starts with its format and the id of its master key.
const (
	sealedVersion = 1
	headerSize    = 9
)

// MasterKey seals every secret in the database, and is kept outside it.
type MasterKey [32]byte

// Vault seals with one master key, and opens with any of several.
type Vault struct {
	current [headerSize]byte
	ciphers map[[headerSize]byte]aead.Cipher
}

// NewVault returns a vault that seals with current.
func NewVault(current MasterKey, previous ...MasterKey) (*Vault, error) {
	v := &Vault{current: current.header(), ciphers: map[[headerSize]byte]aead.Cipher{}}
	for _, key := range append([]MasterKey{current}, previous...) {
		if key == (MasterKey{}) {
			return nil, errors.New("a master key is missing: it must be 32 random bytes")
		}
		v.ciphers[key.header()] = aead.New(transcript.Sum("lanyard master key v1", key[:]))
	}
	return v, nil
}

func (k MasterKey) header() [headerSize]byte {
	id := transcript.Sum("lanyard master key id v1", k[:])
	return [headerSize]byte(append([]byte{sealedVersion}, id[:]...))
}

// Seal encrypts a secret for one row of one table.
func (v *Vault) Seal(table, id string, secret []byte) []byte {
	return append(bytes.Clone(v.current[:]), v.ciphers[v.current].Seal(secret, []byte(table+"\x00"+id))...)
}

// Open reverses Seal.
func (v *Vault) Open(table, id string, sealed []byte) ([]byte, error) {
	if len(sealed) >= headerSize {
		cipher, ok := v.ciphers[[headerSize]byte(sealed)]
		if !ok {
			return nil, ErrMasterKey
		}
		if secret, err := cipher.Open(sealed[headerSize:], []byte(table+"\x00"+id)); err == nil {
			return secret, nil
		}
	}
	return nil, fmt.Errorf("a secret in %s is damaged", table)
}

// sealedRow is a row of any table with a sealed column.
type sealedRow struct {
	ID     string
	Sealed []byte
}

// reseal moves every secret to the current master key, in batches that let other
// gateways go on working.
func (s *Store) reseal(ctx context.Context) error {
	for _, table := range []string{TableSecrets, TableSigningKeys, TableProviders, TableLogins, TableTickets} {
		for more := true; more; {
			err := s.Write(ctx, func(tx *Tx) error {
				rows, err := All[sealedRow](tx.DB.Table(table).Select("id", "sealed").
					Where("substr(sealed, 1, 9) <> ?", s.Vault.current[:]).Limit(MaxIn))
				if err != nil {
					return err
				}
				more = len(rows) == MaxIn
				for _, row := range rows {
					secret, err := s.Vault.Open(table, row.ID, row.Sealed)
					if err == nil {
						err = tx.DB.Table(table).Where("id = ?", row.ID).Update("sealed", s.Vault.Seal(table, row.ID, secret)).Error
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Secret returns the deployment's secret of this name, or nil.
func (v View) Secret(name string) ([]byte, error) {
	row, err := First[sealedRow](v.DB.Table(TableSecrets).Where("id = ?", name))
	if row == nil {
		return nil, err
	}
	return v.store.Vault.Open(TableSecrets, name, row.Sealed)
}

// Secrets returns the secrets whose names start with prefix.
func (v View) Secrets(prefix string) (map[string][]byte, error) {
	rows, err := All[sealedRow](v.DB.Table(TableSecrets).Where("substr(id, 1, ?) = ?", len(prefix), prefix))
	secrets := map[string][]byte{}
	for i := 0; i < len(rows) && err == nil; i++ {
		secrets[rows[i].ID], err = v.store.Vault.Open(TableSecrets, rows[i].ID, rows[i].Sealed)
	}
	return secrets, err
}

// EnsureSecret is Secret, but has generate make a missing one, once for all gateways.
func (tx *Tx) EnsureSecret(name string, generate func() ([]byte, error)) ([]byte, error) {
	secret, err := tx.Secret(name)
	if secret != nil || err != nil {
		return secret, err
	}
	if secret, err = generate(); err != nil {
		return nil, err
	}
	return secret, tx.DB.Table(TableSecrets).Create(&sealedRow{name, tx.store.Vault.Seal(TableSecrets, name, secret)}).Error
}

// DeleteSecret forgets the secret of this name, if there is one.
func (tx *Tx) DeleteSecret(name string) error {
	return tx.DB.Table(TableSecrets).Where("id = ?", name).Delete(&sealedRow{}).Error
}
