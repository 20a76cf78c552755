package account

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/baseurl"
	"github.com/lanyard-sso/lanyard/internal/outbound"
	"github.com/lanyard-sso/lanyard/wire"
)

// Options shape a login. The zero value opens the person's browser.
type Options struct {
	// Provider chooses one of several identity providers without asking.
	Provider string
	// Device has the person enter a code in a browser on any machine.
	Device bool
	// IDToken signs in a CI job or a bot, whose issuer the gateway allows.
	IDToken string
	// Out receives the instructions for the person. Nil means standard error.
	Out io.Writer
	// Browser opens the login URL. Nil runs BROWSER, or else the system's opener.
	// It may return before or after the person has signed in.
	Browser func(loginURL string) error
}

func (o Options) out() io.Writer {
	if o.Out == nil {
		return os.Stderr
	}
	return o.Out
}

func loginFailed(reason string) error {
	return wire.Errorf(wire.CodeForbidden, "the login failed: %s", reason)
}

// Login signs in to the gateway at a URL, and replaces any earlier login there.
func (s *Store) Login(ctx context.Context, gatewayURL string, opts Options) (*Account, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errors.New("nobody signed in within ten minutes: run the command again"))
	defer cancel()

	gateway, err := discover(ctx, gatewayURL)
	if err != nil {
		return nil, err
	}
	device, err := s.device(gateway.URL)
	if err != nil {
		return nil, err
	}
	signIn := browserLogin
	if opts.IDToken != "" {
		signIn = workloadLogin
	} else if opts.Device {
		signIn = deviceLogin
	}
	token, err := signIn(ctx, gateway.URL, device, opts)
	if err != nil {
		return nil, err
	}
	login := loginFile{V: fileVersion, URL: gateway.URL, Root: gateway.Root, Relay: gateway.Relay, Token: token}
	if err := write(s.path(login.URL), login); err != nil {
		return nil, fmt.Errorf("save the login: %w", err)
	}
	return s.account(login), nil
}

// discover asks a gateway to describe itself. A URL without a scheme means https.
func discover(ctx context.Context, gatewayURL string) (wire.Discovery, error) {
	if !strings.Contains(gatewayURL, "://") {
		gatewayURL = "https://" + strings.TrimSpace(gatewayURL)
	}
	asked, err := baseurl.Clean(gatewayURL)
	if err != nil {
		return wire.Discovery{}, fmt.Errorf("the gateway's URL: %w", err)
	}
	gateway, err := describe(ctx, asked)
	if err != nil || gateway.URL == asked {
		return gateway, err
	}
	// A gateway reached under another name, such as localhost, is believed only
	// once the URL that it claims answers with the same root key.
	if outbound.CheckLink(asked, gateway.URL) == nil {
		if confirmed, err := describe(ctx, gateway.URL); err == nil && confirmed.URL == gateway.URL && confirmed.Root == gateway.Root {
			return confirmed, nil
		}
	}
	return wire.Discovery{}, fmt.Errorf("the gateway at %s calls itself %s, but does not answer there: ask its admin to check the `url` setting", asked, gateway.URL)
}

func describe(ctx context.Context, at string) (wire.Discovery, error) {
	gateway, err := exchange[wire.Discovery, none](ctx, endpoint{url: at}, http.MethodGet, wire.PathDiscovery, nil)
	if err != nil {
		return wire.Discovery{}, err
	}
	if gateway.URL, err = baseurl.Clean(gateway.URL); err != nil || gateway.Root == (certs.PublicKey{}) {
		return wire.Discovery{}, fmt.Errorf("%s did not answer as a Lanyard gateway does: check the URL", at)
	}
	return gateway, nil
}
