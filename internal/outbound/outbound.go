// Package outbound is the HTTP client for every call that the server makes.
// It has timeouts and a size limit, speaks https unless the host is loopback,
// and uses the environment's proxy together with any private CA.
package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// ErrTooLarge is the read error of a response that is past the client's limit.
var ErrTooLarge = errors.New("the response is too large")

// Options configure a client. The zero value is ready to use.
type Options struct {
	// CAFile holds PEM certificates that are trusted beside the system's.
	CAFile string
	// Timeout bounds a whole request, body included. The default is 15 s.
	Timeout time.Duration
	// MaxBody bounds a response after decompression. The default is the constant.
	MaxBody int64
}

// New returns a client. It reads HTTPS_PROXY and NO_PROXY once, now.
func New(opts Options) (*http.Client, error) {
	roots, err := trustedRoots(opts.CAFile)
	if err != nil {
		return nil, err
	}
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	return &http.Client{
		Timeout:       cmp.Or(opts.Timeout, defaultTimeout),
		CheckRedirect: checkRedirect,
		Transport: guard{&http.Transport{
			Proxy:                  func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
			DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:    connectTimeout,
			ForceAttemptHTTP2:      true,
			IdleConnTimeout:        idleTimeout,
			MaxIdleConnsPerHost:    maxIdlePerHost,
			MaxResponseHeaderBytes: maxHeaderBytes,
		}, cmp.Or(opts.MaxBody, MaxBody)},
	}, nil
}

// trustedRoots returns nil, which means the system's roots, without a file.
func trustedRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	text, err := textfile.Read(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's CAs: %w", err)
	}
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no PEM certificate: export the CA as Base-64 X.509", caFile)
	}
	return roots, nil
}

// CheckURL reports why the client would refuse a URL.
func CheckURL(raw string) error {
	u, err := url.Parse(raw)
	if err != nil {
		return fmt.Errorf("not a URL: %w", errors.Unwrap(err))
	}
	return checkURL(u)
}

// CheckLink checks a URL that the document at from names. Only a document on
// this machine may point at this machine.
func CheckLink(from, to string) error {
	if err := CheckURL(to); err != nil {
		return err
	}
	if isLoopbackURL(to) && !isLoopbackURL(from) {
		return errors.New("a remote server may not point at a loopback address")
	}
	return nil
}

func checkURL(u *url.URL) error {
	switch {
	case u.Hostname() == "":
		return errors.New("the URL must start with https:// and a host name")
	case u.User != nil:
		return errors.New("the URL must not hold a user name or password")
	case u.Scheme == "https", u.Scheme == "http" && isLoopback(u.Hostname()):
		return nil
	}
	return fmt.Errorf("%s://%s must use https: plain http is for loopback only", u.Scheme, u.Host)
}

func isLoopbackURL(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && isLoopback(u.Hostname())
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first, last := via[0], via[len(via)-1]
	switch {
	case first.Method != http.MethodGet || first.Header.Get("Authorization") != "":
		return errors.New("refusing to redirect a request that carries credentials or a body")
	case len(via) > maxRedirects:
		return fmt.Errorf("more than %d redirects", maxRedirects)
	case last.URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("refusing a redirect from https to plain http")
	}
	return CheckLink(last.URL.String(), next.URL.String())
}

// guard applies the URL rule and the size limit to each round trip.
type guard struct {
	*http.Transport
	maxBody int64
}

func (g guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkURL(r.URL); err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	resp, err := g.Transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	resp.Body = limitedBody{http.MaxBytesReader(nil, resp.Body, g.maxBody)}
	return resp, nil
}

type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("%w: it is larger than %d MiB", ErrTooLarge, over.Limit>>20)
	}
	return n, err
}

// Get returns the body at a URL. Any status but 200 is an error.
func Get(ctx context.Context, client *http.Client, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered HTTP %d", address, resp.StatusCode)
	}
	return io.ReadAll(resp.Body)
}
