// Package gateway signs people in through their identity provider and certifies
// their keys for rooms. New wires its services together; each has a package below.
//
// Any number of gateways can share a database. All authority is in the database,
// and none in a process's memory.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/issuing"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/login"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/scim"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Gateway is a running gateway. Methods that only read take a store.View, from
// Store.Read.
type Gateway struct {
	// Config has its defaults filled in.
	Config Config

	Store       *store.Store
	Events      *events.Log
	Keys        *keys.Service
	Revocations *revocation.Service
	Providers   *providers.Registry
	Policy      *policy.Service
	Directory   *directory.Service
	Issuing     *issuing.Service
	Login       *login.Service
	SCIM        *scim.Server
	Access      *access.Service
	Report      *report.Service

	server  *api.Server
	stop    context.CancelFunc
	timers  sync.WaitGroup
	ballast []byte
}

// New opens the gateway and starts its timers, which run until Close. It contacts
// no identity provider.
func New(ctx context.Context, config Config) (*Gateway, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	vault, err := store.NewVault(config.MasterKey, config.PreviousMasterKeys...)
	if err != nil {
		return nil, err
	}
	g := &Gateway{Config: config}
	if g.Store, err = store.Open(ctx, config.DB, vault, config.Now); err != nil {
		return nil, err
	}
	if err := g.wire(ctx); err != nil {
		g.Store.Close()
		return nil, err
	}
	ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	if !config.NoTimers {
		g.ballast = make([]byte, heapFloor)
		g.every(ctx, maintainEvery, "maintenance", g.Maintain)
		g.every(ctx, reviewHolders, "reviewing key holders", g.Policy.ReviewDueHolders)
		g.every(ctx, min(maintainEvery, config.ConfirmationGrace/6), "confirming key holders", g.Directory.ConfirmHolders)
		g.every(ctx, maintainEvery, "confirming people with shared copies", g.Directory.ConfirmSharers)
		g.every(ctx, resumeRefreshes, "resuming refreshes", g.Directory.ResumeRefreshes)
		g.every(ctx, pollRevocations, "publishing revocations", g.Revocations.Poll)
	}
	return g, nil
}

func (g *Gateway) wire(ctx context.Context) (err error) {
	c := g.Config
	if g.Events, err = events.Open(ctx, g.Store, c.EventLogger); err != nil {
		return err
	}
	if g.Keys, err = keys.Open(ctx, g.Store, g.Events); err != nil {
		return err
	}
	g.Revocations = revocation.New(g.Store, g.Events, g.Keys, c.Logger)
	if g.Providers, err = providers.Open(ctx, g.Store, g.Events, idp.Env{URL: c.URL, HTTP: c.HTTP, Now: c.Now}, c.Providers); err != nil {
		return err
	}
	staff := policy.Staff{Admins: c.Admins, Auditors: c.Auditors}
	if g.Policy, err = policy.New(g.Store, g.Events, g.Providers, g.Revocations, g.Keys.Anchor(), staff); err != nil {
		return err
	}
	// With the defaults, a confirmation is renewed just as it would start to shorten certificates.
	timing := directory.Timing{RefreshAfter: min(c.CertificateLife/2, c.ConfirmationGrace/3), Grace: c.ConfirmationGrace}
	g.Directory = directory.New(g.Store, g.Events, g.Providers, g.Policy, g.Revocations, timing)
	if !c.NoTimers {
		if err := g.Directory.ApplyProviders(ctx); err != nil {
			return err
		}
	}
	g.Issuing = issuing.New(g.Store, g.Events, g.Keys, g.Directory, c.CertificateLife)
	g.Login = login.New(g.Store, g.Events, g.Providers, g.Directory, c.URL, c.Logger)
	g.SCIM = scim.New(scim.Config{URL: c.URL, Store: g.Store, Providers: g.Providers, Directory: g.Directory, Logger: c.Logger})
	g.Access = access.New(g.Store, g.Events, g.Providers, g.Policy, g.Directory, c.URL)
	g.Report = report.New(report.Config{
		Store: g.Store, Keys: g.Keys, Providers: g.Providers, Policy: g.Policy, Access: g.Access, SCIM: g.SCIM,
		CertificateLife: c.CertificateLife, Grace: c.ConfirmationGrace,
	})
	g.server = api.New(api.Config{
		URL: c.URL, RelayURL: c.RelayURL, TrustedProxies: c.TrustedProxies, RateLimits: c.RateLimits, Logger: c.Logger,
		Store: g.Store, Keys: g.Keys, Revocations: g.Revocations, Providers: g.Providers,
		Policy: g.Policy, Directory: g.Directory, Issuing: g.Issuing, Login: g.Login,
		Admin: api.Admin{Events: g.Events, Access: g.Access, Report: g.Report, SCIM: g.SCIM},
	})
	g.Mount(scim.Path, g.SCIM)
	return nil
}

// Handler serves the gateway and whatever is mounted on it. Requests may come with
// the public URL's sub-path, or with a proxy having taken it off.
func (g *Gateway) Handler() http.Handler { return g.server }

// Mount serves a path, or all below one that ends in a slash, such as "/admin/". Call
// it before serving. The handler sees paths without the public URL's sub-path, and
// the client's address as the request's RemoteAddr (see page.ClientAddress). It
// sets its own body limit.
func (g *Gateway) Mount(path string, handler http.Handler) { g.server.Mount(path, handler) }

// Close stops the timers and finishes pending writes. Stop serving first.
func (g *Gateway) Close() {
	g.stop()
	g.timers.Wait()
	g.SCIM.Close()
	g.Store.Close()
}

// Maintain rotates the issuing key if that is due, and removes what has expired.
// The timer calls it, on every gateway; a second call finds nothing to do.
func (g *Gateway) Maintain(ctx context.Context) error {
	settings, err := g.Policy.Settings(g.Store.Read(ctx))
	if err == nil && settings.EventDays > 0 {
		// Whole days, so that pruning adds one event a day.
		err = g.Events.Prune(ctx, events.System, g.Config.Now().Truncate(24*time.Hour).AddDate(0, 0, -settings.EventDays))
	}
	return errors.Join(err, g.Access.EndSetupIfDone(ctx), g.Keys.RotateIfDue(ctx, g.Config.KeyRotation), g.Store.Prune(ctx))
}

func (g *Gateway) every(ctx context.Context, interval time.Duration, name string, work func(context.Context) error) {
	g.timers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		var warned time.Time
		for {
			if err := work(ctx); err == nil {
				warned = time.Time{}
			} else if ctx.Err() == nil && time.Since(warned) > warnEvery {
				warned = time.Now()
				g.Config.Logger.Warn(name+" failed", "error", err)
			}
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	})
}
