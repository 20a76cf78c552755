// Package gatewaytest runs a real gateway and the built-in OIDC provider on
// loopback for a test, on a clock that only the test moves.
package gatewaytest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/trust"
)

// Provider is the name of the gateway's provider.
const Provider = "corp"

// People are the provider's accounts. The group `it` holds the admins.
var People = []testidp.Person{
	{Subject: "ada", Name: "Ada Admin", Email: "ada@corp.example", Groups: []string{"it"}},
	{Subject: "kim", Name: "Kim Owner", Email: "kim@corp.example", Groups: []string{"eng"}},
	{Subject: "lee", Name: "Lee Writer", Email: "Lee@Corp.example", Groups: []string{"design", "eng"}},
	{Subject: "sam", Name: "Sam Sales", Email: "sam@corp.example", Groups: []string{"sales"}},
}

// Clock stands still until it is advanced.
type Clock struct{ unixMilli atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return time.UnixMilli(c.unixMilli.Load()).UTC() }

// Advance moves the clock.
func (c *Clock) Advance(d time.Duration) { c.unixMilli.Add(d.Milliseconds()) }

// Server is a gateway behind an HTTP server.
type Server struct {
	*gateway.Gateway
	// Address is where this node listens. It is the public URL on the first node.
	Address string
	Clock   *Clock
	IdP     testidp.Demo

	t      testing.TB
	source string
	// published holds each certs.Revocation that a subscriber has been given.
	published sync.Map
}

// Start runs a gateway on a database from package testdb, until the test ends.
// Its timers are off.
func Start(t testing.TB, source string, options ...func(*gateway.Config)) *Server {
	t.Helper()
	s := &Server{t: t, source: source, Clock: new(Clock)}
	s.Clock.unixMilli.Store(time.Now().Truncate(time.Second).UnixMilli())
	s.IdP = testidp.StartDemo(t, s.Clock.Now, People...)
	s.serve(func(address string) gateway.Config {
		return gateway.Config{
			URL: address, MasterKey: store.MasterKey{1}, Providers: []idp.Config{s.IdP.Register(address, Provider)},
			Admins: []policy.Selector{"group:it"}, Now: s.Clock.Now, NoTimers: true,
		}
	}, options)
	return s
}

// Node runs another gateway with the same settings, database, clock and provider.
func (s *Server) Node(options ...func(*gateway.Config)) *Server {
	s.t.Helper()
	node := &Server{t: s.t, source: s.source, Clock: s.Clock, IdP: s.IdP}
	node.serve(func(string) gateway.Config { return s.Config }, options)
	return node
}

func (s *Server) serve(base func(address string) gateway.Config, options []func(*gateway.Config)) {
	s.t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.Handler().ServeHTTP(w, r) }))
	s.Address = "http://" + server.Listener.Addr().String()
	config := base(s.Address)
	config.DB = testdb.Open(s.t, s.source)
	for _, option := range options {
		option(&config)
	}
	var err error
	s.Gateway, err = gateway.New(s.t.Context(), config)
	s.must(err)
	s.t.Cleanup(s.Close)
	_, err = s.Revocations.Subscribe(s.t.Context(), func(chain certs.Chain) {
		list, err := trust.VerifyRevocations(s.Keys.Anchor(), "", chain, s.Clock.Now())
		if err != nil {
			s.t.Errorf("a published list does not verify: %v", err)
			return
		}
		for _, entry := range list.Revoked {
			s.published.Store(entry, true)
		}
	})
	s.must(err)
	server.Start()
	s.t.Cleanup(server.Close)
}

func (s *Server) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

// View reads the database.
func (s *Server) View() store.View { return s.Store.Read(s.t.Context()) }

// Revoked reports whether this node has published the end of a certificate, and its list still holds it.
func (s *Server) Revoked(certificate *trust.Grant) bool {
	s.t.Helper()
	ends := func(entry certs.Revocation) bool {
		return slices.Contains(certificate.Names(), entry.Name) && entry.Until >= certificate.Expires.Unix()
	}
	published := false
	for entry := range s.published.Range {
		published = published || ends(entry.(certs.Revocation))
	}
	if !published {
		return false
	}
	chain, err := s.Revocations.Current(s.t.Context())
	s.must(err)
	list, err := trust.VerifyRevocations(s.Keys.Anchor(), "", chain, s.Clock.Now())
	s.must(err)
	return slices.ContainsFunc(list.Revoked, ends)
}

// Recorded returns the events of a kind, newest first.
func (s *Server) Recorded(kind events.Kind) []store.Event {
	s.t.Helper()
	list, err := s.Events.List(s.t.Context(), events.Query{Kind: kind})
	s.must(err)
	return list
}
