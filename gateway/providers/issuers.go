package providers

import (
	"cmp"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// People, groups and grants belong to a provider's name, but a subject means something
// only at its issuer. So a name stays bound to its issuer, even after the provider has gone.
const issuersByName store.Setting[map[string]string] = "provider issuers v1"

// issuerOf says who speaks for a provider, without contacting it.
func issuerOf(config idp.Config) (string, error) {
	switch s := config.SAML; {
	case s == nil:
		return config.OIDC.Issuer, nil
	case s.MetadataURL != "":
		return cmp.Or(s.IDPEntityID, s.MetadataURL), nil
	default:
		metadata, err := saml.ParseMetadata([]byte(s.Metadata), s.IDPEntityID)
		return metadata.EntityID, err
	}
}

// bindAll binds the names of the file's providers, and of stored ones that are not bound yet.
func (r *Registry) bindAll(tx *store.Tx) error {
	issuers, err := issuersByName.Get(tx.View, nil)
	if err != nil {
		return err
	}
	all, err := r.All(tx.View)
	for i := 0; i < len(all) && err == nil; i++ {
		if p := all[i]; p.FromFile || issuers[p.Config.Name] == "" {
			err = bind(tx, p)
		}
	}
	return err
}

// isDisplaced reports whether a stored provider's name has gone to another issuer, as it
// does while the file has a provider of that name. Saving it again takes it through bind.
func isDisplaced(v store.View, p *Provider) (bool, error) {
	issuers, err := issuersByName.Get(v, nil)
	bound := issuers[p.Config.Name]
	return bound != "" && bound != p.Issuer, err
}

// bind refuses to hand one issuer's people or grants to another, unless the settings
// say that the provider has moved.
func bind(tx *store.Tx, p *Provider) error {
	config, issuer := p.Config, p.Issuer
	issuers, err := issuersByName.Get(tx.View, map[string]string{})
	before := issuers[config.Name]
	if err != nil || before == issuer {
		return err
	}
	if before != "" && before != strings.TrimSpace(config.PreviousIssuer) {
		var inUse bool
		err := tx.DB.Raw(`SELECT EXISTS (SELECT 1 FROM people WHERE provider = ?) OR EXISTS (SELECT 1 FROM grants WHERE provider = ? AND ended = 0)`,
			config.Name, config.Name).Scan(&inUse).Error
		if err != nil {
			return err
		}
		if inUse {
			return wire.Errorf(wire.CodeConflict, "the name %q has the people and grants of another issuer. Give a different provider a different name. "+
				"To hand them over, as when a provider moves, set previous_issuer to %q", config.Name, before)
		}
	}
	issuers[config.Name] = issuer
	return issuersByName.Set(tx, issuers)
}
