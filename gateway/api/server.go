// Package api is the gateway's HTTP edge: routes, limits, and the translation of
// requests into calls of the services. docs/openapi.yaml describes it.
package api

import (
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/issuing"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/login"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// PathJWKS serves the root and the issuing keys as a JSON Web Key Set.
const PathJWKS = "/.well-known/jwks.json"

// Config is what the edge needs. Package gateway has checked it.
type Config struct {
	URL, RelayURL  string
	TrustedProxies []netip.Prefix
	RateLimits     RateLimits
	Logger         *slog.Logger

	Store       *store.Store
	Keys        *keys.Service
	Revocations *revocation.Service
	Providers   *providers.Registry
	Policy      *policy.Service
	Directory   *directory.Service
	Issuing     *issuing.Service
	Login       *login.Service
	Admin       Admin
}

// Server is the gateway's http.Handler.
type Server struct {
	c             Config
	echo          *echo.Echo
	subPath       string
	clientAddress echo.IPExtractor
	mounts        []mount

	logins, devices, polls, people, certificates *ratelimit.Limiter
}

type mount struct {
	path    string
	handler http.Handler
}

// New returns the server.
func New(c Config) *Server {
	limits := c.RateLimits.withDefaults()
	public, _ := url.Parse(c.URL)
	s := &Server{
		c: c, echo: echo.NewWithConfig(echo.Config{Logger: c.Logger}), subPath: public.Path, clientAddress: AddressBehind(c.TrustedProxies),
		logins: ratelimit.New(limits.Login), devices: ratelimit.New(limits.Device),
		polls: ratelimit.New(devicePolls), people: ratelimit.New(limits.Person), certificates: ratelimit.New(limits.certificates()),
	}
	s.echo.HTTPErrorHandler = s.answerError
	s.echo.Use(LimitLargeBodies())
	s.route()
	return s
}

func (s *Server) route() {
	e, logins, devices := s.echo, s.limitAddress(s.logins), s.limitAddress(s.devices)
	e.GET(wire.PathDiscovery, s.discovery)
	e.GET(PathJWKS, s.jwks)
	e.GET(wire.PathRevocations, s.revocations)

	e.GET(wire.PathLogin, browser(s.c.Login.BeginClient), logins)
	e.GET(wire.PathDevicePage, browser(s.c.Login.ShowDevice), devices)
	e.POST(wire.PathDevicePage, browser(s.c.Login.AnswerDevice), devices, parseForm)
	getAndPost := []string{http.MethodGet, http.MethodPost}
	e.Match(getAndPost, "/auth/:provider/callback", s.callback, logins)
	e.Match(getAndPost, "/auth/:provider/logout", s.providerLogout)
	e.GET("/auth/:provider/metadata", s.metadata)

	e.POST(wire.PathToken, s.token, logins)
	e.POST(wire.PathWorkloadToken, s.workloadToken, logins)
	e.POST(wire.PathDeviceCode, s.deviceCode, s.oauthErrors, devices, parseForm)
	e.POST(wire.PathDeviceToken, s.deviceToken, s.oauthErrors, logins, parseForm)
	e.POST(wire.PathLogout, s.logout)

	e.POST(wire.PathCertificates, s.certificate)
	e.GET(wire.PathMe, s.loggedIn(s.me))
	e.GET(wire.PathRooms, s.loggedIn(s.rooms))
	e.POST(wire.PathRooms, s.loggedIn(s.createRoom))
	e.GET(wire.PathGrants(":room"), s.loggedIn(s.grants))
	e.PUT(wire.PathGrants(":room"), s.loggedIn(s.setGrant))
	s.routeSharing()
	s.routeAdmin(s.c.Admin)
}

// Mount is gateway.Gateway.Mount.
func (s *Server) Mount(path string, handler http.Handler) {
	s.mounts = append(s.mounts, mount{path, handler})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, outer *http.Request) {
	r := new(*outer)
	if len(s.c.TrustedProxies) > 0 {
		r.RemoteAddr = net.JoinHostPort(s.clientAddress(outer), "0")
	}
	if rest, ok := strings.CutPrefix(r.URL.Path, s.subPath); ok && s.subPath != "" && (rest == "" || rest[0] == '/') {
		r.URL = new(*r.URL)
		r.URL.Path, r.URL.RawPath = "/"+strings.TrimPrefix(rest, "/"), strings.TrimPrefix(r.URL.RawPath, s.subPath)
	}
	if handler := s.mounted(r.URL.Path); handler != nil {
		handler.ServeHTTP(w, r)
		return
	}
	limit := int64(maxBody)
	if isPage(r) {
		limit = idp.MaxMessageBytes
	}
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.echo.ServeHTTP(w, r)
}

// mounted returns the handler with the longest path that matches. "/" means the
// front page alone, so that it hides none of the gateway's routes.
func (s *Server) mounted(path string) (handler http.Handler) {
	longest := 0
	for _, m := range s.mounts {
		switch {
		case len(m.path) <= longest:
		case path == m.path || m.path != "/" && strings.HasSuffix(m.path, "/") && strings.HasPrefix(path, m.path):
			handler, longest = m.handler, len(m.path)
		case len(m.path) == len(path)+1 && m.path == path+"/":
			handler = http.RedirectHandler(s.c.URL+m.path, http.StatusTemporaryRedirect)
		}
	}
	return handler
}

func isPage(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/auth/") }

// AddressBehind finds a client's address. It trusts the given proxies and, unlike Echo's default, no others.
func AddressBehind(proxies []netip.Prefix) echo.IPExtractor {
	options := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, p := range proxies {
		options = append(options, echo.TrustIPRange(&net.IPNet{IP: p.Masked().Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(options...)
}
