package providers

import (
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

// ensureSAMLKey makes a key only for a SAML provider, as RSA keys are slow to make.
func ensureSAMLKey(tx *store.Tx, config idp.Config) error {
	if config.SAML == nil {
		return nil
	}
	_, err := tx.EnsureSecret(samlKeyOf(config.Name), func() ([]byte, error) { return saml.GenerateKey(tx.Now) })
	return err
}

func loadSAMLKey(v store.View, provider string) (*idp.KeyPair, error) {
	text, err := v.Secret(samlKeyOf(provider))
	if err != nil {
		return nil, err
	}
	return saml.ParseKey(text)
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
	for _, config := range configs {
		if config.SAML == nil {
			continue
		}
		if _, err := tx.EnsureSecret(samlKeyOf(config.Name), func() ([]byte, error) { return key, nil }); err != nil {
			return err
		}
	}
	return tx.DeleteSecret(sharedSAMLKey)
}
