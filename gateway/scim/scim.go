// Package scim serves SCIM 2.0 (RFC 7643 and 7644) for each identity provider that has
// a SCIM token. It reads the many spellings that providers use into a few plain
// changes, and has package directory make them, which revokes what they take away.
package scim

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Path is where to mount a Server. A provider's base is Path + NAME + "/v2".
const Path = "/scim/"

// Config is what a Server needs. Every field is required.
type Config struct {
	// URL is the gateway's public URL, which all locations follow.
	URL       string
	Store     *store.Store
	Providers *providers.Registry
	Directory *directory.Service
	Logger    *slog.Logger
}

// Server is the http.Handler for all providers.
type Server struct {
	c         Config
	badTokens *ratelimit.Limiter
	lockouts  lockouts
	bookmarks bookmarks
	journal   *journal
}

// New returns a server.
func New(c Config) *Server {
	return &Server{c: c, badTokens: ratelimit.New(badTokens), journal: &journal{store: c.Store, logger: c.Logger}}
}

// Close stores the record of the last requests. Stop serving first.
func (s *Server) Close() { s.journal.saveOrWarn() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Empty segments come of a base URL that was entered with a final slash.
	segments := strings.FieldsFunc(strings.TrimPrefix(r.URL.Path, Path), func(r rune) bool { return r == '/' })
	if len(segments) < 2 || segments[1] != "v2" {
		s.answerError(w, r, refuse(http.StatusNotFound, "a SCIM base URL ends in /scim/NAME/v2, where NAME is the provider's"))
		return
	}
	name, route := segments[0], segments[2:]
	record := Request{At: s.c.Store.Now(), Address: page.ClientAddress(r), Method: r.Method}
	provider, err := s.c.Providers.Find(s.c.Store.Read(r.Context()), name)
	if err != nil {
		s.answerError(w, r, err)
		return
	}
	if provider != nil && provider.Enabled && !s.lockouts.bars(provider.Config, record) {
		record.Token = tokenUsed(r, provider.Config)
	}
	if record.Token == "" {
		s.turnAway(w, r, provider, record)
		return
	}
	record.Path = "/" + strings.Join(route, "/")
	c := &call{
		Config: s.c, bookmarks: &s.bookmarks, ctx: r.Context(), w: w, r: r, record: &record, provider: name, base: idp.URLsFor(s.c.URL, name).SCIM,
		actor: events.Actor{Name: "SCIM (" + name + ")", Address: record.Address},
	}
	status, body, err := c.route(route)
	if err != nil {
		p := s.refusal(r, err)
		record.Status, record.Problem = p.Status, p.Detail
		s.journal.add(name, record)
		answer(w, p.Status, p)
		return
	}
	record.Status = status
	s.journal.add(name, record)
	answer(w, status, body)
}

// refusal returns what the client is told of an error. The cause of a fault goes to
// the log alone.
func (s *Server) refusal(r *http.Request, err error) *problem {
	if p := problemOf(err); p != nil {
		return p
	}
	if r.Context().Err() == nil {
		s.c.Logger.Error("a SCIM request failed", "error", err)
	}
	return refuse(http.StatusServiceUnavailable, "the gateway has a fault: try again in a moment")
}

func (s *Server) answerError(w http.ResponseWriter, r *http.Request, err error) {
	p := s.refusal(r, err)
	answer(w, p.Status, p)
}

func answer[T object | *problem](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/scim+json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	if status != http.StatusNoContent {
		_ = json.NewEncoder(w).Encode(body) // it fails only when the client has gone
	}
}
