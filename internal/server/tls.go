package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/internal/config"
)

// keyPair serves a certificate from its files, and notices when they are renewed.
type keyPair struct {
	files  config.TLS
	logger *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	loaded  time.Time
}

func (k *keyPair) load() error {
	k.loaded = time.Now()
	pair, err := k.files.Load()
	if err != nil {
		return fmt.Errorf("tls.cert_file and tls.key_file must be a certificate and its key, in PEM: %w", err)
	}
	k.current = &pair
	return nil
}

func (k *keyPair) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.loaded) > reloadInterval {
		if err := k.load(); err != nil {
			k.logger.Warn("keeping the TLS certificate that was loaded before", "error", err)
		}
	}
	return k.current, nil
}
