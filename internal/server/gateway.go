package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// Gateway is a gateway with the database under it.
type Gateway struct{ *gateway.Gateway }

// Close closes both.
func (g Gateway) Close() error {
	g.Gateway.Close()
	return g.Config.DB.Close()
}

// ErrNoInstallation means that the settings lead to no database that a server has made.
var ErrNoInstallation = errors.New("there is no installation here: give --config the file that `lanyard serve` runs with")

// OpenGateway opens an installation for a command, beside any running server. It makes
// and migrates no table, since that server may be of an older release.
func OpenGateway(ctx context.Context, c config.Config) (Gateway, error) {
	storage := GatewayStorage(c)
	switch version, err := storage.Installed(ctx); {
	case err != nil:
		return Gateway{}, fmt.Errorf("the gateway's database: %w", err)
	case version == 0:
		return Gateway{}, ErrNoInstallation
	case version < storage.Latest():
		return Gateway{}, errors.New("the database is an older release's: use that release, or take a backup and start `lanyard serve` of this one, which migrates it")
	}
	return OpenGatewayAt(ctx, c, storage.Source)
}

// OpenGatewayAt is OpenGateway on another database, such as one that is being restored.
func OpenGatewayAt(ctx context.Context, c config.Config, source string) (Gateway, error) {
	return openGateway(ctx, c, source, gateway.Config{NoTimers: true})
}

// OpenScratchGateway opens a gateway with these settings on an empty, temporary
// database. remove closes and erases it.
func OpenScratchGateway(ctx context.Context, c config.Config) (g Gateway, remove func(), err error) {
	dir, err := os.MkdirTemp("", "lanyard-")
	if err != nil {
		return g, nil, err
	}
	c.MasterKey, c.PreviousMasterKey = string(formatKeys(newMasterKey())), ""
	if g, err = OpenGatewayAt(ctx, c, filepath.Join(dir, "gateway.db")); err != nil {
		return g, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return g, func() { _, _ = g.Close(), os.RemoveAll(dir) }, nil
}

func gatewaySource(c config.Config) string {
	return cmp.Or(c.Database, filepath.Join(c.Data, "gateway.db"))
}

// gatewayLock is shared by the servers that use the data folder's database or master key.
func gatewayLock(c config.Config) string { return filepath.Join(c.Data, "gateway.lock") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}

func (s *Server) startGateway(ctx context.Context) error {
	c, base := s.config, gateway.Config{Logger: s.logger, EventLogger: s.eventLogger()}
	if c.MasterKey == "" || c.Database == "" {
		if err := s.prepareDataFolder(); err != nil {
			return err
		}
	}
	opened, err := openGateway(ctx, c, gatewaySource(c), base)
	if err != nil {
		return err
	}
	s.Gateway = opened.Gateway
	s.onClose(opened.Close)
	s.watchDatabase(OnlyGateway, opened.Config.DB)
	if err := s.applyRetention(ctx); err != nil {
		return err
	}
	s.logger.Info("gateway started", "root", opened.Keys.Root())
	return s.mountConsole()
}

func (s *Server) prepareDataFolder() error {
	c := s.config
	lock := flock.New(gatewayLock(c))
	if locked, err := lock.TryRLock(); !locked {
		return cmp.Or(err, errors.New("a restore or a rotation of the master key is under way: start the server when that is done"))
	}
	s.onClose(lock.Close)
	if c.MasterKey != "" || exists(gatewaySource(c)) && c.Database == "" {
		return nil // A new key is not needed, or would open nothing in this database.
	}
	created, err := createKeyFile(c)
	if created {
		s.logger.Info("made a master key: back it up, apart from the database", "file", keyFile(c))
	}
	return err
}

func openGateway(ctx context.Context, c config.Config, source string, g gateway.Config) (Gateway, error) {
	keys, err := masterKeys(c)
	if err != nil {
		return Gateway{}, fmt.Errorf("the master key: %w", err)
	}
	if g.HTTP, err = outbound.New(outbound.Options{CAFile: c.CAFile}); err != nil {
		return Gateway{}, fmt.Errorf("ca_file: %w", err)
	}
	g.URL, g.RelayURL = c.URL, "ws"+strings.TrimPrefix(c.Relay.URL, "http")+"/d/"
	g.MasterKey, g.PreviousMasterKeys = keys[0], keys[1:]
	g.Providers, g.Admins, g.Auditors = c.Providers, c.Admins, c.Auditors
	g.CertificateLife, g.ConfirmationGrace = time.Duration(c.Certificates.Life), time.Duration(c.Certificates.Recheck)
	g.KeyRotation = time.Duration(c.Certificates.KeyRotation)
	g.TrustedProxies = trustedProxies(c)
	g.RateLimits = api.RateLimits{Login: perMinute(c.RateLimits.Login), Device: perMinute(c.RateLimits.Device), Person: perMinute(c.RateLimits.Person)}

	if g.DB, err = sqldb.Open(ctx, source); err != nil {
		return Gateway{}, fmt.Errorf("the gateway's database: %w", err)
	}
	opened, err := gateway.New(ctx, g)
	if err != nil {
		return Gateway{}, errors.Join(err, g.DB.Close())
	}
	return Gateway{opened}, nil
}

// perMinute lets a whole minute's requests come at once.
func perMinute(n uint32) ratelimit.Rate {
	return ratelimit.Rate{PerSecond: float64(n) / 60, Burst: int(n)}
}

func trustedProxies(c config.Config) (proxies []netip.Prefix) {
	for _, network := range c.TrustedProxies {
		proxies = append(proxies, netip.Prefix(network))
	}
	return proxies
}
