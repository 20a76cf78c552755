package report

import (
	"context"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// ProviderStatus is how a provider is doing.
type ProviderStatus struct {
	Name        string `json:"name"`
	DisplayName string `json:"display_name"`
	Protocol    string `json:"protocol"`
	Enabled     bool   `json:"enabled"`
	FromFile    bool   `json:"from_file"`
	// Checked is false until the first health check has had its answer.
	Checked  bool         `json:"checked"`
	Problem  *idp.Failure `json:"problem,omitempty"`
	Expiries []idp.Expiry `json:"expiries,omitempty"`
	// SCIM is whether the provider has a SCIM token.
	SCIM     bool      `json:"scim"`
	LastSCIM time.Time `json:"last_scim,omitzero"`
	// Delay is the longest that someone keeps access once the provider has disabled
	// them, if neither SCIM nor a logout says so. Why explains it.
	Delay idp.Duration `json:"offboarding_delay"`
	Why   string       `json:"offboarding_reason"`
}

// Providers reports on every provider. It waits for fresh health checks for no
// longer than patience, and then goes by the ones before.
func (s *Service) Providers(ctx context.Context, patience time.Duration) ([]ProviderStatus, error) {
	all, err := s.c.Providers.All(s.c.Store.Read(ctx))
	if err != nil {
		return nil, err
	}
	for _, p := range all {
		s.check(p)
	}
	deadline := time.Now().Add(patience)
	statuses := make([]ProviderStatus, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		statuses[i], err = s.Provider(ctx, all[i], time.Until(deadline))
	}
	return statuses, err
}

// Provider is Providers for one.
func (s *Service) Provider(ctx context.Context, p *providers.Provider, patience time.Duration) (ProviderStatus, error) {
	status := ProviderStatus{
		Name: p.Config.Name, DisplayName: p.Config.DisplayName, Protocol: "OIDC",
		Enabled: p.Enabled, FromFile: p.FromFile, SCIM: len(p.Config.SCIMTokens()) > 0,
	}
	if p.Config.SAML != nil {
		status.Protocol = "SAML"
	}
	if health := s.check(p).result(patience); health != nil {
		status.Checked, status.Problem, status.Expiries = true, health.Problem, health.Expiries
	}
	activity, err := s.c.SCIM.Activity(ctx, status.Name)
	if err != nil {
		return status, err
	}
	status.LastSCIM = activity.LastContact()
	delay, why, err := s.offboardingDelay(s.c.Store.Read(ctx), p)
	status.Delay, status.Why = idp.Duration(delay), why
	return status, err
}

// offboardingDelay goes by the logins that there are: whether a provider gives
// refresh tokens shows in no setting.
func (s *Service) offboardingDelay(v store.View, p *providers.Provider) (time.Duration, string, error) {
	age := p.Config.LoginAge(false)
	people := "EXISTS (SELECT 1 FROM people WHERE people.id = logins.person_id AND subject NOT LIKE '" + idp.WorkloadPrefix + "%')"
	logins := v.DB.Select("expires").Where("provider = ? AND ended = 0 AND expires > ?", p.Config.Name, store.At(v.Now))
	longest, err := store.First[store.Login](logins.Where("next_refresh = 0 AND " + people).Order("expires DESC"))
	if err != nil {
		return 0, "", err
	}
	if longest != nil {
		age = max(age, longest.Expires.Time().Sub(v.Now)) // it may be from before the setting was lowered
	}
	if _, refreshes := p.IdP.(idp.Refresher); !refreshes {
		return age, "SAML cannot confirm a login again, so each runs to its end.", nil
	}
	if longest != nil {
		return age, "The provider gave no refresh token for some logins, so those run to their end.", nil
	}
	confirmed, err := store.First[store.Login](v.DB.Select("id").Where("provider = ? AND next_refresh <> 0", p.Config.Name))
	if confirmed == nil {
		return age, "No login has brought a refresh token yet. Without one, a login runs to its end.", err
	}
	return min(s.c.Grace, p.Config.LoginAge(true)), "Access stops unless the provider confirms each login this often.", nil
}

// healthCheck is one call of a provider's Health, which runs apart from any request.
type healthCheck struct {
	provider *providers.Provider
	started  time.Time
	earlier  *idp.Health
	// health is set when done is closed.
	health idp.Health
	done   chan struct{}
}

func (s *Service) check(p *providers.Provider) *healthCheck {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := &healthCheck{provider: p, started: s.c.Store.Now(), done: make(chan struct{})}
	if last := s.checks[p.Config.Name]; last != nil && last.provider == p {
		if next.started.Sub(last.started) < healthLife {
			return last
		}
		next.earlier = last.result(0)
	}
	s.checks[p.Config.Name] = next
	go func() {
		defer close(next.done)
		ctx, cancel := context.WithTimeout(context.Background(), healthTimeout)
		defer cancel()
		if checker, ok := p.IdP.(idp.HealthChecker); ok {
			next.health = checker.Health(ctx)
		}
	}()
	return next
}

func (c *healthCheck) result(patience time.Duration) *idp.Health {
	select {
	case <-c.done:
	case <-time.After(patience):
	}
	select {
	case <-c.done:
		return new(c.health)
	default:
		return c.earlier
	}
}
