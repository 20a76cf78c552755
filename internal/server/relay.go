package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/api"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

func (s *Server) startRelay(ctx context.Context, roots ...certs.PublicKey) error {
	c := s.config
	if c.Database == "" {
		// Members of one room on two relays would not see each other's edits.
		lock := flock.New(relayLock(c))
		if locked, err := lock.TryLock(); !locked {
			return cmp.Or(err, fmt.Errorf("another server is using %s: stop it, or give this one its own `data`", c.Data))
		}
		s.onClose(lock.Close)
	}
	db, err := sqldb.Open(ctx, RelayStorage(c).Source)
	if err != nil {
		return fmt.Errorf("the relay's database: %w", err)
	}
	s.onClose(db.Close)
	s.Relay, err = relay.New(ctx, relay.Config{
		DB: db, URL: c.Relay.URL, Roots: roots, OpenRooms: c.Relay.OpenRooms, Logger: s.logger,
		Limits: relayLimits(c),
	})
	if err != nil {
		return err
	}
	s.onClose(func() error {
		deadline, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		return s.Relay.Close(deadline)
	})
	s.watchDatabase(OnlyRelay, db)
	s.readiness.probes = append(s.readiness.probes, probe{"the revocation list", func(context.Context) error {
		if !s.Relay.Stats().Ready {
			return errors.New("the relay has not loaded it")
		}
		return nil
	}})
	return nil
}

// startRelayBesideGateway hands the relay each revocation before the request that
// caused it is answered.
func (s *Server) startRelayBesideGateway(ctx context.Context) error {
	if err := s.startRelay(ctx, s.Gateway.Keys.Root()); err != nil {
		return err
	}
	unsubscribe, err := s.Gateway.Revocations.Subscribe(ctx, func(list certs.Chain) {
		if err := s.Relay.Revoke(list); err != nil {
			s.logger.Error("the relay refused the gateway's revocation list", "error", err)
		}
	})
	if err != nil {
		return err
	}
	s.onClose(func() error { unsubscribe(); return nil })
	s.Gateway.Mount("/d/", s.Relay)
	s.Gateway.Mount("/b/", s.Relay)
	return nil
}

func (s *Server) startRelayAlone(ctx context.Context) error {
	c := s.config
	var roots []certs.PublicKey
	if c.Relay.Root != (certs.PublicKey{}) {
		roots = append(roots, c.Relay.Root)
	} else if !c.Relay.OpenRooms {
		return errors.New("a relay on its own needs relay.root: `lanyard admin keys list` prints it on the gateway's machine")
	}
	if err := s.startRelay(ctx, roots...); err != nil {
		return err
	}
	s.Handler = s.withHealth(c.Relay.URL, withoutSubPath(c.Relay.URL, withClientAddress(trustedProxies(c), s.Relay)))
	if roots == nil {
		return nil
	}
	client, err := outbound.New(outbound.Options{CAFile: c.CAFile, Timeout: followTimeout, MaxBody: maxListBytes})
	if err != nil {
		return fmt.Errorf("ca_file: %w", err)
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var following sync.WaitGroup
	following.Go(func() { s.followRevocations(ctx, client) })
	s.onClose(func() error { stop(); following.Wait(); return nil })
	return nil
}

// withClientAddress lets the relay tell networks apart behind a proxy.
func withClientAddress(proxies []netip.Prefix, next http.Handler) http.Handler {
	address := api.AddressBehind(proxies)
	return http.HandlerFunc(func(w http.ResponseWriter, outer *http.Request) {
		r := new(*outer)
		r.RemoteAddr = net.JoinHostPort(address(outer), "0")
		next.ServeHTTP(w, r)
	})
}

// withoutSubPath takes requests with the URL's path, and those of a proxy that removed it.
func withoutSubPath(publicURL string, next http.Handler) http.Handler {
	public, _ := url.Parse(publicURL) // The configuration has checked it.
	stripping := http.StripPrefix(public.Path, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, public.Path+"/") {
			stripping.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// followRevocations keeps the last list while the gateway is away: no certificate
// can be renewed then, so access still ends with the certificates.
func (s *Server) followRevocations(ctx context.Context, client *http.Client) {
	// Each gateway signs a list of its own, and checking one again would add nothing.
	var loaded []certs.Chain
	var fetched atomic.Int64
	s.metrics.Gauge("lanyard_relay_revocations_fetched_timestamp_seconds", "When this relay last had the gateway's current revocation list.",
		func() float64 { return float64(fetched.Load()) })
	for failing := false; ; {
		var list wire.Revocations
		body, err := outbound.Get(ctx, client, s.config.Relay.GatewayURL+wire.PathRevocations)
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		first := len(loaded) == 0
		if err == nil && !slices.Contains(loaded, list.Chain) {
			if err = s.Relay.Revoke(list.Chain); err == nil {
				loaded = append(slices.Delete(loaded, 0, max(0, len(loaded)+1-followedLists)), list.Chain)
			}
		}
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			s.logger.Error("cannot follow the revocation list: check relay.gateway_url and relay.root", "error", err)
		case err == nil && (failing || first):
			s.logger.Info("following the revocation list", "gateway", s.config.Relay.GatewayURL)
		}
		if failing = err != nil; !failing {
			fetched.Store(time.Now().Unix())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(followInterval):
		}
	}
}
