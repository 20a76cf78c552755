package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/internal/baseurl"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// DefaultListen is the address of a server whose settings name none.
const DefaultListen = "127.0.0.1:8400"

// problems gathers all that is wrong, so that one run shows it all.
type problems []error

func (p *problems) require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *problems) cleanURL(key string, value *string, fallback string) {
	if *value == "" {
		*value = fallback
		return
	}
	var err error
	*value, err = baseurl.Clean(*value)
	p.require(err == nil, "%s: %w", key, err)
}

func (c *Config) complete(dir string) error {
	var p problems
	c.completeAddresses(&p)
	c.completeStorage(&p, dir)
	c.Certificates.complete(&p)
	p.require(c.Retention.BentoRoomDays <= maxRetentionDays, "retention.bento_room_days is at most %d", maxRetentionDays)
	for i, origin := range c.Browser.Origins {
		p.require(origin != "" && !strings.Contains(origin, "*"), "browser.origins: name each site in full, as in https://notes.corp.example")
		p.cleanURL("browser.origins", &c.Browser.Origins[i], "")
	}

	c.Log.Format = cmp.Or(strings.ToLower(c.Log.Format), "text")
	p.require(c.Log.Format == "text" || c.Log.Format == "json", "log.format is text or json, not %.32q", c.Log.Format)
	for i, provider := range c.Providers {
		p = append(p, provider.Validate())
		p.require(!slices.ContainsFunc(c.Providers[:i], func(other idp.Config) bool { return other.Name == provider.Name }),
			"two providers are named %q", provider.Name)
	}
	return errors.Join(p...)
}

func (c *Config) completeAddresses(p *problems) {
	p.require(c.URL != "" || c.Listen == "" && c.TLS == TLS{}, "url is missing: it is where people reach Lanyard, such as https://lanyard.corp.example")
	p.cleanURL("url", &c.URL, "http://"+DefaultListen)
	p.cleanURL("relay.url", &c.Relay.URL, c.URL)
	p.cleanURL("relay.gateway_url", &c.Relay.GatewayURL, c.URL)

	public, _ := url.Parse(c.URL) // It is clean, or empty.
	secure, direct := public.Scheme == "https", c.TLS != TLS{}
	switch {
	case c.Listen != "":
	case direct:
		c.Listen = ":" + cmp.Or(public.Port(), "443")
	case public.Scheme == "http":
		c.Listen = net.JoinHostPort(public.Hostname(), cmp.Or(public.Port(), "80"))
	default:
		c.Listen = DefaultListen
	}
	host, _, err := net.SplitHostPort(c.Listen)
	p.require(err == nil, "listen is an address and a port, such as %s or :8400, not %.64q", DefaultListen, c.Listen)
	_, _, metricsErr := net.SplitHostPort(c.Metrics.Listen)
	p.require(metricsErr == nil || c.Metrics.Listen == "", "metrics.listen is an address and a port, such as 127.0.0.1:9400, not %.64q", c.Metrics.Listen)

	p.require((c.TLS.CertFile == "") == (c.TLS.KeyFile == ""), "set both tls.cert_file and tls.key_file, or neither")
	p.require(!direct || secure || c.URL == "", "tls is set, so url must start with https://")
	p.require(err != nil || !secure || direct || len(c.TrustedProxies) > 0 || baseurl.IsLoopback(host),
		"url is https, but %s would take plain HTTP from anyone: set tls.cert_file and tls.key_file, or list the proxy that ends TLS under trusted_proxies", c.Listen)
}

func (c *Config) completeStorage(p *problems, dir string) {
	p.require(c.Database == "" || sqldb.IsPostgres(c.Database), "database must start with postgres://; leave it out to keep SQLite files in the data folder")
	// A key made in some container's own folder would be gone at the next start.
	p.require(c.Database == "" || c.MasterKey != "" || c.Data != "" || c.Relay.Root != certs.PublicKey{},
		"with database, set master_key_file to a file made by `openssl rand -hex 32`, or set data to a lasting folder where Lanyard keeps its own key")
	c.Data = cmp.Or(c.Data, filepath.Join(dir, "data"))

	p.require(c.PreviousMasterKey == "" || c.MasterKey != "", "previous_master_key needs master_key")
	for _, key := range [][2]string{{"master_key", c.MasterKey}, {"previous_master_key", c.PreviousMasterKey}} {
		_, err := ParseMasterKey(key[1])
		p.require(err == nil || key[1] == "", "%s: %w", key[0], err)
	}
}

func (c *Certificates) complete(p *problems) {
	c.Recheck = cmp.Or(c.Recheck, idp.Duration(gateway.DefaultConfirmationGrace))
	c.Life = cmp.Or(c.Life, min(c.Recheck, idp.Duration(gateway.DefaultCertificateLife)))
	c.KeyRotation = cmp.Or(c.KeyRotation, idp.Duration(keys.DefaultRotation))
	p.require(c.Life <= c.Recheck, "certificates.life (%s) cannot be longer than certificates.recheck (%s): raise that too, if people who leave may keep access for so long",
		time.Duration(c.Life), time.Duration(c.Recheck))
}

// Network is one address, or a range such as 10.0.0.0/8.
type Network netip.Prefix

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if address, single := netip.ParseAddr(string(text)); single == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%.64q is not an IP address, or a range such as 10.0.0.0/8", text)
	}
	if prefix.Bits() == 0 {
		return fmt.Errorf("%s would believe every client about its own address: list only your proxies", prefix)
	}
	*n = Network(prefix)
	return nil
}
