// Package config reads the server's settings from a YAML file and the environment.
// docs/configuration.md is the reference, and a test holds it to Config.
package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// Config is the server's settings. A new field with a `yaml` tag is a new key,
// with its environment variable and its place among the spelling suggestions.
type Config struct {
	URL    string `yaml:"url"`
	Listen string `yaml:"listen"`
	TLS    TLS    `yaml:"tls"`
	// DrainDelay is how long a server that is told to stop goes on serving, as not ready.
	DrainDelay idp.Duration `yaml:"drain_delay"`
	// TrustedProxies are believed about a client's address.
	TrustedProxies []Network `yaml:"trusted_proxies"`
	// CAFile is trusted, beside the system's CAs, in the calls that the server makes.
	CAFile string `yaml:"ca_file"`

	// Data holds the SQLite files, and the master key unless one is configured.
	Data string `yaml:"data"`
	// Database is a PostgreSQL URL, which replaces SQLite.
	Database     string `yaml:"database"`
	DatabaseFile string `yaml:"database_file"`

	// See ParseMasterKey. Whatever the previous key has sealed moves to the current one.
	MasterKey             string `yaml:"master_key"`
	MasterKeyFile         string `yaml:"master_key_file"`
	PreviousMasterKey     string `yaml:"previous_master_key"`
	PreviousMasterKeyFile string `yaml:"previous_master_key_file"`

	Admins    []policy.Selector `yaml:"admins"`
	Auditors  []policy.Selector `yaml:"auditors"`
	Providers []idp.Config      `yaml:"providers"`

	Certificates Certificates `yaml:"certificates"`
	RateLimits   RateLimits   `yaml:"rate_limits"`
	Browser      Browser      `yaml:"browser"`
	Relay        Relay        `yaml:"relay"`
	Retention    Retention    `yaml:"retention"`
	Metrics      Metrics      `yaml:"metrics"`
	Log          Log          `yaml:"log"`
}

// TLS has the server speak https itself.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Load reads the certificate chain and its key.
func (t TLS) Load() (tls.Certificate, error) {
	chain, chainErr := textfile.Read(t.CertFile)
	key, keyErr := textfile.Read(t.KeyFile)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(chain), []byte(key))
}

// Certificates times what the gateway signs.
type Certificates struct {
	Life idp.Duration `yaml:"life"`
	// Recheck is the time within which the provider must confirm a login again.
	Recheck     idp.Duration `yaml:"recheck"`
	KeyRotation idp.Duration `yaml:"key_rotation"`
}

// RateLimits are requests a minute. Zero keeps the gateway's default.
type RateLimits struct {
	Login  uint32 `yaml:"login"`
	Device uint32 `yaml:"device"`
	Person uint32 `yaml:"person"`
}

// Browser configures the client in web pages.
type Browser struct {
	// Origins are the other sites that may log in, each with the path of its login page if that is not "/".
	Origins []string `yaml:"origins"`
}

// Relay configures the relay, and tells the gateway where it is.
type Relay struct {
	// URL is where people reach the relay.
	URL string `yaml:"url"`
	// OpenRooms also serves the rooms that need no login.
	OpenRooms bool `yaml:"open_rooms"`
	// A relay that runs alone fetches revocations from GatewayURL, and checks them,
	// and every certificate, against Root.
	Root       certs.PublicKey `yaml:"root"`
	GatewayURL string          `yaml:"gateway_url"`

	// Zero keeps the relay's default.
	MaxSockets           uint32 `yaml:"max_sockets"`
	MaxRoomSockets       uint32 `yaml:"max_room_sockets"`
	MaxRoomMiB           uint32 `yaml:"max_room_mib"`
	MaxMessagesPerSecond uint32 `yaml:"max_messages_per_second"`
	MaxMiBPerSecond      uint32 `yaml:"max_mib_per_second"`
	MaxTransferMiB       uint32 `yaml:"max_transfer_mib"`
	MaxOpenRooms         uint32 `yaml:"max_open_rooms"`
	MaxOpenRoomMiB       uint32 `yaml:"max_open_room_mib"`
	MaxOpenBlobMiB       uint32 `yaml:"max_open_blob_mib"`
}

// Retention says how long things are kept.
type Retention struct {
	// EventDays replaces the console's setting unless it is nil. Zero is for ever.
	EventDays *uint32 `yaml:"event_days"`
	// BentoRoomDays counts from a room's last use. Zero keeps the relay's default.
	BentoRoomDays uint32 `yaml:"bento_room_days"`
}

// Metrics are served on a listener of their own, if Listen is set.
type Metrics struct {
	Listen string `yaml:"listen"`
}

// Log shapes what the server writes to standard error.
type Log struct {
	Format string     `yaml:"format"`
	Level  slog.Level `yaml:"level"`
	// Events also writes each of the gateway's events.
	Events bool `yaml:"events"`
}

// Logger returns a logger that writes to w.
func (l Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.Level}
	if l.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Load reads a file, or none if path is empty, lays environ over it and calls Finish.
func Load(path string, environ []string) (Config, error) {
	var c Config
	if path != "" {
		text, err := textfile.ReadExact(path)
		if err != nil {
			return Config{}, fmt.Errorf("read the configuration: %w", err)
		}
		if i := strings.IndexAny(text, "\x00\ufffd"); i >= 0 {
			return Config{}, fmt.Errorf("%s: line %d is not UTF-8: save the file as UTF-8", path, 1+strings.Count(text[:i], "\n"))
		}
		if err := decodeText(text, reflect.ValueOf(&c), ""); err != nil {
			return Config{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := c.applyEnv(environ); err != nil {
		return Config{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		err = c.Finish(dir)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", cmp.Or(path, "the configuration"), err)
	}
	return c, nil
}

// Finish reads the files that hold secrets, fills in the defaults, and names each
// setting that is wrong. Relative paths start at dir.
func (c *Config) Finish(dir string) error {
	if err := c.readFiles(dir); err != nil {
		return err
	}
	return c.complete(dir)
}

func (c *Config) readFiles(dir string) (err error) {
	for _, path := range []*string{&c.Data, &c.CAFile, &c.TLS.CertFile, &c.TLS.KeyFile, &c.DatabaseFile, &c.MasterKeyFile, &c.PreviousMasterKeyFile} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	for _, secret := range []struct {
		key   string
		value *string
		file  string
	}{
		{"database", &c.Database, c.DatabaseFile},
		{"master_key", &c.MasterKey, c.MasterKeyFile},
		{"previous_master_key", &c.PreviousMasterKey, c.PreviousMasterKeyFile},
	} {
		if secret.file == "" {
			continue
		}
		if *secret.value != "" {
			return fmt.Errorf("set %s or %[1]s_file, not both", secret.key)
		}
		text, err := textfile.Read(secret.file)
		if err != nil {
			return fmt.Errorf("%s_file: %w", secret.key, err)
		}
		if *secret.value = text; *secret.value == "" {
			return fmt.Errorf("%s_file: %s is empty", secret.key, secret.file)
		}
	}
	for i := range c.Providers {
		if c.Providers[i], err = c.Providers[i].ReadFiles(dir); err != nil {
			return err
		}
	}
	return nil
}
