// Package server wires a gateway and a relay to their storage and to one listener.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/metrics"
	"github.com/lanyard-sso/lanyard/relay"
)

// Part says what a process runs.
type Part string

// The parts.
const (
	Both        Part = ""
	OnlyGateway Part = "gateway"
	OnlyRelay   Part = "relay"
)

// Has reports whether p is, or includes, the gateway or the relay.
func (p Part) Has(one Part) bool { return p == Both || p == one }

// Server is an open installation.
type Server struct {
	// Each of these is nil if the process does not run it.
	Gateway *gateway.Gateway
	Relay   *relay.Relay
	// Handler serves all paths. It can be wrapped before Serve.
	Handler http.Handler

	config    config.Config
	part      Part
	logger    *slog.Logger
	tls       *tls.Config
	readiness readiness
	closers   []func() error
	metrics   *metrics.Registry
}

// Open opens the storage, making it if it is new, and starts the parts. The caller
// must call Serve or Close.
func Open(ctx context.Context, c config.Config, part Part, logger *slog.Logger) (*Server, error) {
	c.Database = withApplicationName(c.Database)
	s := &Server{config: c, part: part, logger: logger, metrics: metrics.New()}
	err := s.start(ctx)
	if err == nil {
		err = s.startMetrics()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	c := s.config
	if err := s.prepareTLS(); err != nil {
		return err
	}
	if c.Database == "" || c.MasterKey == "" && s.part != OnlyRelay {
		if err := os.MkdirAll(c.Data, 0o700); err != nil {
			return fmt.Errorf("the data folder: %w", err)
		}
	}
	if s.part == OnlyRelay {
		return s.startRelayAlone(ctx)
	}
	if err := s.startGateway(ctx); err != nil {
		return err
	}
	handler, err := s.startRoomPage()
	if err != nil {
		return err
	}
	s.Handler = s.withHealth(c.URL, handler)
	if s.part == OnlyGateway {
		return nil
	}
	return s.startRelayBesideGateway(ctx)
}

func (s *Server) prepareTLS() error {
	c := s.config
	if c.TLS == (config.TLS{}) {
		if strings.HasPrefix(c.URL, "https:") && len(c.TrustedProxies) == 0 {
			s.logger.Warn("all clients will seem to come from your proxy, and share its rate limits: list it under `trusted_proxies`")
		}
		return nil
	}
	pair := &keyPair{files: c.TLS, logger: s.logger}
	s.tls = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: pair.get}
	watchCertificate(s.metrics, pair)
	return pair.load()
}

func (s *Server) onClose(closer func() error) { s.closers = append(s.closers, closer) }

// Close stops the parts, the last started first.
func (s *Server) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}

// httpErrors logs what net/http reports. Anyone can fail a handshake, as often as they like.
type httpErrors struct{ logger *slog.Logger }

func (h httpErrors) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: TLS handshake error") {
		h.logger.Debug(text)
	} else {
		h.logger.Warn(text)
	}
	return len(line), nil
}

// Serve answers on the listener until ctx ends. It then lets requests finish,
// commits the frames that it has read, tells sockets to come back, and closes.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler: s.Handler, TLSConfig: s.tls, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: transferTimeout, WriteTimeout: transferTimeout, IdleTimeout: idleTimeout,
		ErrorLog: log.New(httpErrors{s.logger}, "", 0),
	}
	failed := make(chan error, 1)
	go func() {
		if s.tls != nil {
			failed <- web.ServeTLS(listener, "", "")
		} else {
			failed <- web.Serve(listener)
		}
	}()
	s.logger.Info("listening", "address", listener.Addr().String(), "url", s.config.URL, "runs", cmp.Or(string(s.part), "gateway and relay"))

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.logger.Info("stopping")
		// A load balancer goes on sending requests until it has seen that we are not ready.
		s.readiness.draining.Store(true)
		web.SetKeepAlivesEnabled(false)
		time.Sleep(time.Duration(s.config.DrainDelay))
	}
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if web.Shutdown(deadline) != nil {
		s.logger.Warn("cut off requests that were still running", "after", stopTimeout)
		_ = web.Close()
	}
	return errors.Join(err, s.Close())
}
