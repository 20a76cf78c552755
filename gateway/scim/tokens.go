package scim

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
)

// tokenUsed returns the name of the setting that holds the request's token, or "".
// It compares hashes, so that its time tells nothing of a token or its length.
func tokenUsed(r *http.Request, config idp.Config) (setting string) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	given := sha256.Sum256([]byte(token))
	for _, valid := range []struct{ setting, token string }{{"scim_token_next", config.SCIMTokenNext}, {"scim_token", config.SCIMToken}} {
		want := sha256.Sum256([]byte(strings.TrimSpace(valid.token)))
		if subtle.ConstantTimeCompare(given[:], want[:]) == 1 {
			setting = valid.setting
		}
	}
	return setting
}

// turnAway answers alike whether or not the provider exists. The limit never holds up
// a long valid token: providers share addresses among their customers, and one of those
// must not be able to delay another's deactivations.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, provider *providers.Provider, record Request) {
	network := ratelimit.Network(record.Address)
	if wait := s.badTokens.Take(network, record.At); wait > 0 {
		s.lockouts.add(network, record.At.Add(wait))
		w.Header().Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		s.answerError(w, r, refuse(http.StatusTooManyRequests, "too many requests came without a valid token: check the token, then try again"))
		return
	}
	if provider != nil {
		record.Status, record.Problem = http.StatusUnauthorized, whyRefused(r, provider)
		s.journal.add(provider.Config.Name, record)
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	s.answerError(w, r, refuse(http.StatusUnauthorized, "send this provider's SCIM token as a bearer token, and check the provider's name in the URL"))
}

func whyRefused(r *http.Request, provider *providers.Provider) string {
	switch {
	case !provider.Enabled:
		return "the provider is switched off"
	case len(provider.Config.SCIMTokens()) == 0:
		return "the provider has no SCIM token"
	case r.Header.Get("Authorization") == "":
		return "the request had no Authorization header"
	}
	return "the Authorization header was not Bearer followed by a valid token"
}

// lockouts are the networks that have used up their bad tokens, and until when.
type lockouts struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (l *lockouts) add(network string, until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.until == nil || len(l.until) >= maxLockouts {
		l.until = map[string]time.Time{}
	}
	l.until[network] = until
}

// bars reports whether a request's token is to be left unread. A short one could
// otherwise be guessed at full speed, since a right guess is not limited.
func (l *lockouts) bars(config idp.Config, record Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return record.At.Before(l.until[ratelimit.Network(record.Address)]) &&
		slices.ContainsFunc(config.SCIMTokens(), func(token string) bool { return len(token) < unguessableToken })
}
