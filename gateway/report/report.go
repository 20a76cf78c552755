// Package report answers an admin's questions about a gateway, for the console and
// the API alike. It changes nothing.
package report

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/scim"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Config is what reports are made from.
type Config struct {
	Store     *store.Store
	Keys      *keys.Service
	Providers *providers.Registry
	Policy    *policy.Service
	Access    *access.Service
	SCIM      *scim.Server
	// CertificateLife and Grace are the gateway's settings.
	CertificateLife, Grace time.Duration
}

// Service makes reports.
type Service struct {
	c Config

	mu     sync.Mutex
	checks map[string]*healthCheck
}

// New returns the service.
func New(c Config) *Service { return &Service{c: c, checks: map[string]*healthCheck{}} }

// Activity is how often things happened in each of some equal steps of time.
type Activity struct {
	From         time.Time `json:"from"`
	StepHours    int       `json:"step_hours"`
	Logins       []int     `json:"logins"`
	Certificates []int     `json:"certificates"`
	Refusals     []int     `json:"refusals"`
}

// Activity counts events in steps of whole hours. The last step is under way.
func (s *Service) Activity(v store.View, steps, stepHours int) (Activity, error) {
	step := time.Duration(stepHours) * time.Hour
	a := Activity{
		From: v.Now.UTC().Truncate(step).Add(-time.Duration(steps-1) * step), StepHours: stepHours,
		Logins: make([]int, steps), Certificates: make([]int, steps), Refusals: make([]int, steps),
	}
	series := map[events.Kind][]int{
		events.LoginStarted: a.Logins, events.CertificateIssued: a.Certificates,
		events.LoginFailed: a.Refusals, events.CertificateRefused: a.Refusals, events.RequestRefused: a.Refusals,
	}
	var counts []struct {
		Step, Total int
		Kind        events.Kind
	}
	err := v.DB.Raw(`SELECT (hour - ?) / ? AS step, kind, CAST(sum(total) AS BIGINT) AS total FROM event_counts WHERE hour >= ? GROUP BY 1, 2`,
		store.At(a.From), step.Milliseconds(), store.At(a.From)).Scan(&counts).Error
	for _, count := range counts {
		if totals := series[count.Kind]; count.Step < len(totals) {
			totals[count.Step] += count.Total
		}
	}
	return a, err
}

// Totals are the sizes of things now.
type Totals struct {
	People       int `json:"people"`
	Rooms        int `json:"rooms"`
	Certificates int `json:"live_certificates"`
}

// Totals counts people, rooms and live certificates.
func (s *Service) Totals(v store.View) (t Totals, err error) {
	err = v.DB.Raw(`SELECT (SELECT count(*) FROM people) AS people, (SELECT count(*) FROM rooms) AS rooms,
		(SELECT count(*) FROM certificates WHERE revoked = 0 AND expires > ?) AS certificates`, store.At(v.Now)).Scan(&t).Error
	return t, err
}

// Expiring returns the providers' secrets and certificates, the issuing key and the
// API tokens that end within warnBefore or have ended, soonest first.
func (s *Service) Expiring(ctx context.Context, statuses []ProviderStatus) ([]idp.Expiry, error) {
	all := []idp.Expiry{}
	for _, status := range statuses {
		for _, e := range status.Expiries {
			all = append(all, idp.Expiry{What: status.DisplayName + ": " + e.What, At: e.At})
		}
	}
	signing, err := s.c.Keys.List(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range signing {
		if !key.Root && key.Held {
			all = append(all, idp.Expiry{What: "The issuing key", At: key.Expires})
		}
	}
	v := s.c.Store.Read(ctx)
	tokens, err := s.c.Access.Tokens(v)
	for _, token := range tokens {
		all = append(all, idp.Expiry{What: "API token " + token.Name, At: token.Expires.Time()})
	}
	all = slices.DeleteFunc(all, func(e idp.Expiry) bool { return e.At.Sub(v.Now) > warnBefore })
	slices.SortStableFunc(all, func(a, b idp.Expiry) int { return a.At.Compare(b.At) })
	return all, err
}

// Writer is someone who held a certificate to write.
type Writer struct {
	PersonID string `json:"person"`
	Name     string `json:"name"`
}

// Writers returns the grants that let anyone write in a room at some time between from
// and to, and the people who held a certificate to, as far as the event log reaches.
func (s *Service) Writers(v store.View, room string, from, to time.Time) (grants []store.Grant, writers []Writer, err error) {
	if grants, err = s.c.Policy.GrantsAt(v, room, from, to); err != nil {
		return nil, nil, err
	}
	grants, writers = slices.DeleteFunc(grants, func(g store.Grant) bool { return g.Role < certs.Writer }), []Writer{}
	err = v.DB.Raw(`SELECT person_id, max(actor) AS name FROM events
		WHERE room = ? AND at > ? AND at <= ? AND kind || '' = ? AND (detail LIKE '{"access":"writer%' OR detail LIKE '{"access":"owner%')
		GROUP BY person_id ORDER BY name`, // kind || '' keeps the planner on the room's index
		room, store.At(from.Add(-s.c.CertificateLife)), store.At(to), events.CertificateIssued).Scan(&writers).Error
	return grants, writers, err
}
