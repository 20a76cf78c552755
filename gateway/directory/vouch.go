package directory

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// ErrUnvouched means that nothing would tell the gateway if a person had left.
var ErrUnvouched = errors.New("the person has no live login, and SCIM does not manage them")

// Reconfirm asks the provider about a person through one of their logins, if that is due.
func (s *Service) Reconfirm(ctx context.Context, personID string) error {
	logins, err := store.All[store.Login](liveLogins(s.store.Read(ctx)).Select("token_hash").
		Where("person_id = ? AND token_hash IS NOT NULL", personID).Order("confirmed DESC"))
	if err != nil {
		return err
	}
	for _, login := range logins {
		session, err := s.store.Read(ctx).Session(login.TokenHash)
		if session != nil && err == nil {
			_, err = s.Confirm(ctx, session)
		} else if err == nil {
			continue // it has just been pruned
		}
		if wire.CodeOf(err) != wire.CodeLoginRequired {
			return err
		}
	}
	return nil
}

// Vouched returns a person for whom something acts while they are away, with as much
// as their provider still stands behind. It asks no provider: Reconfirm does.
func (s *Service) Vouched(v store.View, personID string) (store.Member, error) {
	member, err := v.Member(personID)
	if err != nil || !member.Active() {
		return member, err
	}
	login, err := store.First[store.Login](liveLogins(v).Select("id").Where("person_id = ? AND token_hash IS NOT NULL", personID))
	if login == nil && err == nil {
		member, err = s.asProvisioned(v, member)
	}
	if err != nil {
		return member, err
	}
	admitted, err := s.admits(v, member)
	member.Unprivileged = !admitted
	return member, err
}

// asProvisioned drops a member's claimed groups, which only a login keeps up to date.
func (s *Service) asProvisioned(v store.View, member store.Member) (store.Member, error) {
	provider, err := s.providers.Find(v, member.Provider)
	if provider == nil || len(provider.Config.SCIMTokens()) == 0 || !member.Provisioned {
		return member, cmp.Or(err, ErrUnvouched)
	}
	return v.WithPushedGroups(member.Person)
}

// admits reports whether a person could log in, by what is stored of them.
func (s *Service) admits(v store.View, member store.Member) (bool, error) {
	login, err := store.First[store.Login](v.DB.Select("provider", "domain").Where("person_id = ?", member.ID).Order("confirmed DESC"))
	if err != nil {
		return false, err
	}
	if login == nil {
		_, domain, _ := strings.Cut(member.Email, "@")
		login = &store.Login{Provider: member.Provider, Domain: domain}
	}
	problem, err := s.standing(v, member, *login)
	return problem == nil && err == nil, err
}
