package providers

import (
	"bytes"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// sharedSAMLKey is where a database may hold one key for all its SAML providers.
const sharedSAMLKey = "SAML key v1"

// Each provider has a key of its own. With a shared one, an IdP could sign another's
// AES-CBC ciphertext as its own, and read it from how the gateway answers.
func samlKeyOf(provider string) string { return sharedSAMLKey + " for " + provider }

// prepareSAMLKeys sees that each of the file's SAML providers has a key.
func (r *Registry) prepareSAMLKeys(tx *store.Tx, file []idp.Config) error {
	if err := r.handOverSharedSAMLKey(tx, file); err != nil {
		return err
	}
	for _, config := range file {
		if err := ensureSAMLKey(tx, config); err != nil {
			return err
		}
	}
	return nil
}

// ensureSAMLKey makes a key only for a SAML provider, as RSA keys are slow to make.
func ensureSAMLKey(tx *store.Tx, config idp.Config) error {
	if config.SAML == nil {
		return nil
	}
	_, err := tx.EnsureSecret(samlKeyOf(config.Name), func() ([]byte, error) { return saml.GenerateKey(tx.Now) })
	return err
}

func loadSAMLKey(v store.View, provider string) (*idp.KeyPair, error) {
	keys, err := v.Secrets(samlKeyOf(""))
	if err != nil {
		return nil, err
	}
	own := samlKeyOf(provider)
	pair, err := saml.ParseKey(keys[own])
	if err != nil {
		return nil, err
	}
	for name, key := range keys {
		pair.Shared = pair.Shared || name != own && bytes.Equal(key, keys[own])
	}
	return pair, nil
}

// handOverSharedSAMLKey gives a shared key to the providers that there are, whose IdPs
// know its certificate, and to no later one.
func (r *Registry) handOverSharedSAMLKey(tx *store.Tx, file []idp.Config) error {
	key, err := tx.Secret(sharedSAMLKey)
	if key == nil {
		return err
	}
	rows, err := store.All[store.Provider](tx.DB)
	if err != nil {
		return err
	}
	configs := slices.Clone(file)
	for _, row := range rows {
		config, err := r.configOf(row)
		if err != nil {
			return err
		}
		configs = append(configs, config)
	}
	configs = slices.DeleteFunc(configs, func(config idp.Config) bool { return config.SAML == nil })
	if len(configs) == 0 {
		return nil // A restore or a command may run with a file that lacks the server's providers.
	}
	for _, config := range configs {
		if _, err := tx.EnsureSecret(samlKeyOf(config.Name), func() ([]byte, error) { return key, nil }); err != nil {
			return err
		}
	}
	return tx.DeleteSecret(sharedSAMLKey)
}
