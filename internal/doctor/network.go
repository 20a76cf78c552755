package doctor

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/wire"
)

func (e *exam) checkTLS() {
	c := e.config
	own := c.URL
	if e.part == server.OnlyRelay {
		own = c.Relay.URL
	}
	public, _ := url.Parse(own) // The configuration has checked it.
	if c.TLS.CertFile == "" {
		if public.Scheme == "https" && len(c.TrustedProxies) == 0 {
			e.warn("tls", "all clients will seem to come from your proxy, and share its rate limits", "List the proxy under `trusted_proxies`.")
		}
		return
	}
	pair, err := c.TLS.Load()
	if err == nil {
		err = pair.Leaf.VerifyHostname(public.Hostname())
	}
	if err != nil {
		e.fail("tls", err.Error(), "Set tls.cert_file and tls.key_file to a PEM certificate for "+public.Hostname()+" and its key.")
		return
	}
	e.checkExpiry("tls", "the certificate", pair.Leaf.NotAfter, renewalNotice, "Renew it. The server reads the new files within a minute.")
}

// checkURLs goes the way that clients do, through any proxy.
func (e *exam) checkURLs(ctx context.Context) {
	c := e.config
	const unreachable = "Start `lanyard serve`. If it runs, check the name in DNS, the proxy in front of it, and ca_file if its certificate is from a private CA."
	check, gateway, peer := "url", c.URL, ""
	if e.part == server.OnlyRelay {
		check, gateway, peer = "relay.gateway_url", c.Relay.GatewayURL, "the gateway"
	}
	// A relay with no root serves only open rooms, and has no gateway.
	if e.part != server.OnlyRelay || e.root != (certs.PublicKey{}) {
		var found wire.Discovery
		switch status, body, err := e.ask(ctx, gateway+wire.PathDiscovery, nil, peer); {
		case err != nil:
			e.fail(check, err.Error(), unreachable)
		case status != http.StatusOK || json.Unmarshal(body, &found) != nil || found.URL == "":
			e.fail(check, fmt.Sprintf("%s answers %d, and not as a gateway", gateway+wire.PathDiscovery, status), "Have the proxy send every path below the URL to Lanyard, with no login of its own.")
		case e.root != certs.PublicKey{} && found.Root != e.root:
			e.fail(check, fmt.Sprintf("%s is another installation, whose root is %s", gateway, found.Root), "Correct the URL or the proxy's route. On a relay, check relay.root too.")
		case found.URL != c.URL:
			e.fail(check, "the gateway there has the url "+found.URL, "Give every process the same `url`, and restart those that were started with another.")
		default:
			e.pass(check, "%s is this installation's gateway", gateway)
		}
	}

	upgrade := http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
		"Sec-Websocket-Key": {base64.StdEncoding.EncodeToString([]byte(rand.Text()[:16]))},
	}
	switch status, _, err := e.ask(ctx, c.Relay.URL+"/d/"+wire.Spec{}.Name(), upgrade, ""); {
	case err != nil:
		e.fail("sockets", err.Error(), unreachable)
	case status != http.StatusSwitchingProtocols:
		e.fail("sockets", fmt.Sprintf("%s/d/ answers %d to a WebSocket", c.Relay.URL, status),
			"Have the proxy send /d/ and /b/ to the relay, over HTTP/1.1 and with the Upgrade and Connection headers.")
	default:
		e.pass("sockets", "%s/d/ takes WebSockets", c.Relay.URL)
	}
}

// ask makes one request. If whose is set, it compares the answer's date with our clock.
func (e *exam) ask(ctx context.Context, address string, header http.Header, whose string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	if header != nil {
		request.Header = header
	}
	asked := time.Now()
	answer, err := e.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer answer.Body.Close()
	// An answer from a cache has an Age, and an old date.
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil && whose != "" && answer.Header.Get("Age") == "" {
		e.compareClock(whose, date, asked, time.Second)
	}
	if answer.StatusCode == http.StatusOK {
		body, err = io.ReadAll(io.LimitReader(answer.Body, maxAnswerBytes))
	}
	return answer.StatusCode, body, err
}

// clock is how far another clock is ahead of ours, at the least.
type clock struct {
	whose string
	ahead time.Duration
}

// compareClock takes a time that was read between asked and now, and rounded down to precision.
func (e *exam) compareClock(whose string, theirs, asked time.Time, precision time.Duration) {
	if !slices.ContainsFunc(e.clocks, func(c clock) bool { return c.whose == whose }) {
		e.clocks = append(e.clocks, clock{whose, max(time.Until(theirs), 0) + min(theirs.Add(precision).Sub(asked), 0)})
	}
}

func (e *exam) checkClock() {
	const fix = "Set the clocks of both machines by NTP."
	var agreeing []string
	for _, c := range e.clocks {
		side := "behind"
		if c.ahead < 0 {
			side = "ahead of"
		}
		switch detail := fmt.Sprintf("this machine is %s %s %s", c.ahead.Abs().Round(time.Second), side, c.whose); {
		case c.ahead.Abs() >= skewFailure:
			e.fail("clock", detail, fix)
		case c.ahead.Abs() >= skewWarning:
			e.warn("clock", detail, fix)
		default:
			agreeing = append(agreeing, c.whose)
		}
	}
	if len(agreeing) > 0 {
		e.pass("clock", "it agrees with %s", strings.Join(agreeing, ", "))
	} else if len(e.clocks) == 0 {
		e.warn("clock", "no other machine gave its time", "Make sure that this machine's clock is set by NTP.")
	}
}
