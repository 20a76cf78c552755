// Package providers is the registry of identity providers: those of the
// configuration file, which are read-only, and those stored by the console.
package providers

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"gorm.io/gorm/clause"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/connect"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Provider is a provider with its settings.
type Provider struct {
	// Config has its defaults filled in, and holds secrets.
	Config idp.Config
	// Issuer is the OIDC issuer, or the SAML entity ID, or else the metadata's URL.
	Issuer string
	// IdP may also be an idp.Refresher, an idp.HealthChecker and so on.
	IdP       idp.Provider
	Workloads idp.WorkloadVerifier
	// A provider that is not Enabled serves only test logins and its metadata.
	Enabled  bool
	FromFile bool

	version string
}

// Registry finds providers by name.
type Registry struct {
	store  *store.Store
	events *events.Log
	env    idp.Env
	file   []*Provider

	mu sync.Mutex
	// built keeps a stored provider's discovery and keys while its row is unchanged.
	built map[string]*Provider
}

// Open returns the registry. It fills in env's SAML key and replay cache.
func Open(ctx context.Context, st *store.Store, log *events.Log, env idp.Env, file []idp.Config) (*Registry, error) {
	env.Replay = st
	r := &Registry{store: st, events: log, env: env, built: map[string]*Provider{}}
	if err := st.Write(ctx, func(tx *store.Tx) error { return r.prepareSAMLKeys(tx, file) }); err != nil {
		return nil, err
	}
	for _, config := range file {
		if r.fromFile(config.Name) != nil {
			return nil, fmt.Errorf("two providers are named %q", config.Name)
		}
		p, err := r.build(st.Read(ctx), config)
		if err != nil {
			return nil, err
		}
		p.Enabled, p.FromFile = true, true
		r.file = append(r.file, p)
	}
	return r, st.Write(ctx, r.bindAll)
}

func (r *Registry) build(v store.View, config idp.Config) (*Provider, error) {
	env := r.env
	var err error
	if config.SAML != nil {
		if env.SAMLKey, err = loadSAMLKey(v, config.Name); err != nil {
			return nil, err
		}
	}
	p := &Provider{Config: config.WithDefaults()}
	if p.IdP, err = connect.New(config, env); err == nil {
		p.Workloads, err = connect.Workloads(config, env)
	}
	if err == nil {
		p.Issuer, err = issuerOf(p.Config)
	}
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadRequest, "%v", err)
	}
	return p, nil
}

func (r *Registry) fromFile(name string) *Provider {
	if i := slices.IndexFunc(r.file, func(p *Provider) bool { return p.Config.Name == name }); i >= 0 {
		return r.file[i]
	}
	return nil
}

// Find returns the provider of this name, enabled or not, or nil.
func (r *Registry) Find(v store.View, name string) (*Provider, error) {
	if p := r.fromFile(name); p != nil || !store.IsText(name, 64) {
		return p, nil
	}
	row, err := store.First[store.Provider](v.DB.Where("id = ?", name))
	if row == nil {
		return nil, err
	}
	return r.stored(v, *row)
}

// Get returns the enabled provider of this name, or a wire.CodeNotFound.
func (r *Registry) Get(ctx context.Context, name string) (*Provider, error) {
	p, err := r.Find(r.store.Read(ctx), name)
	if err == nil && (p == nil || !p.Enabled) {
		return nil, wire.Errorf(wire.CodeNotFound, "there is no identity provider named %.40q", name)
	}
	return p, err
}

// All returns the file's providers in order, then the stored ones, oldest first.
func (r *Registry) All(v store.View) ([]*Provider, error) {
	rows, err := store.All[store.Provider](v.DB.Order("created, id"))
	if err != nil {
		return nil, err
	}
	all := slices.Clone(r.file)
	for _, row := range rows {
		if r.fromFile(row.ID) != nil {
			continue
		}
		p, err := r.stored(v, row)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// Enabled returns the providers that people can log in with.
func (r *Registry) Enabled(v store.View) ([]*Provider, error) {
	all, err := r.All(v)
	return slices.DeleteFunc(all, func(p *Provider) bool { return !p.Enabled }), err
}

// First returns the name of the provider that All lists first, or "".
func (r *Registry) First(v store.View) (string, error) {
	if len(r.file) > 0 {
		return r.file[0].Config.Name, nil
	}
	row, err := store.First[store.Provider](v.DB.Select("id").Order("created, id"))
	if row == nil {
		return "", err
	}
	return row.ID, nil
}

// Outranking returns the providers whose word on an address goes before this one's:
// the enabled ones that All lists earlier, unless this one names its allowed domains.
func (r *Registry) Outranking(v store.View, name string) (names []string, err error) {
	if len(r.file) > 0 && r.file[0].Config.Name == name {
		return nil, nil
	}
	enabled, err := r.Enabled(v)
	for _, p := range enabled {
		if p.Config.Name != name {
			names = append(names, p.Config.Name)
		} else if len(p.Config.AllowedDomains) > 0 {
			return nil, nil
		} else {
			break
		}
	}
	return names, err
}

// URLs returns the addresses that an admin enters at the named provider.
func (r *Registry) URLs(name string) idp.URLs { return idp.URLsFor(r.env.URL, name) }

func (r *Registry) stored(v store.View, row store.Provider) (*Provider, error) {
	r.mu.Lock()
	p := r.built[row.ID]
	r.mu.Unlock()
	if p != nil && p.version == row.Version {
		return p, nil
	}
	config, err := r.configOf(row)
	if err != nil {
		return nil, err
	}
	if p, err = r.build(v, config); err != nil {
		return nil, err
	}
	displaced, err := isDisplaced(v, p)
	if err != nil {
		return nil, err
	}
	p.Enabled, p.version = row.Enabled && !displaced, row.Version
	r.mu.Lock()
	r.built[row.ID] = p
	r.mu.Unlock()
	return p, nil
}

func (r *Registry) configOf(row store.Provider) (config idp.Config, err error) {
	text, err := r.store.Vault.Open(store.TableProviders, row.ID, row.Sealed)
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	return config, err
}

// Put adds or replaces a stored provider. It is a step of
// directory.Service.SaveProvider, which applies the change to logins.
func (r *Registry) Put(tx *store.Tx, actor events.Actor, config idp.Config, enabled bool) error {
	if err := r.checkStored(config.Name); err != nil {
		return err
	}
	var others int64
	if err := tx.DB.Model(&store.Provider{}).Where("id <> ?", config.Name).Count(&others).Error; err != nil {
		return err
	}
	if others >= maxStored {
		return wire.Errorf(wire.CodeTooLarge, "there can be at most %d providers beside those of the configuration file: delete one first", maxStored)
	}
	if err := ensureSAMLKey(tx, config); err != nil {
		return err
	}
	p, err := r.build(tx.View, config)
	if err == nil {
		err = bind(tx, p)
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	row := store.Provider{
		ID: config.Name, Sealed: r.store.Vault.Seal(store.TableProviders, config.Name, text),
		Enabled: enabled, Version: store.NewID(), Created: store.At(tx.Now),
	}
	replace := clause.OnConflict{Columns: []clause.Column{{Name: "id"}}, DoUpdates: clause.AssignmentColumns([]string{"sealed", "enabled", "version"})}
	if err := tx.DB.Clauses(replace).Create(&row).Error; err != nil {
		return err
	}
	return r.events.Record(tx, actor, events.Entry{Kind: events.ProviderSaved, Detail: events.Detail{"provider": config.Name, "enabled": fmt.Sprint(enabled)}})
}

// Remove deletes a stored provider. It is a step of directory.Service.DeleteProvider.
func (r *Registry) Remove(tx *store.Tx, actor events.Actor, name string) error {
	if err := r.checkStored(name); err != nil {
		return err
	}
	result := tx.DB.Exec("DELETE FROM providers WHERE id = ?", name)
	if result.Error != nil {
		return result.Error
	}
	if result.RowsAffected == 0 {
		return wire.Errorf(wire.CodeNotFound, "there is no identity provider named %.40q", name)
	}
	if err := tx.DeleteSecret(samlKeyOf(name)); err != nil {
		return err
	}
	return r.events.Record(tx, actor, events.Entry{Kind: events.ProviderDeleted, Detail: events.Detail{"provider": name}})
}

func (r *Registry) checkStored(name string) error {
	if r.fromFile(name) != nil {
		return wire.Errorf(wire.CodeConflict, "provider %q comes from the configuration file: change it there", name)
	}
	return nil
}
