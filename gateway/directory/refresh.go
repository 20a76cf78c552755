package directory

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// refresh asks the provider about a login, unless someone else has taken that turn.
// Refresh tokens may be single-use, so the turn is a lease in the database.
func (s *Service) refresh(ctx context.Context, due store.Login) (asked bool, err error) {
	// The answer may hold the only copy of the next token, so it outlives the client.
	ctx = context.WithoutCancel(ctx)
	var leased *store.Login
	err = s.store.Append(func(tx *store.Tx) (err error) {
		now := store.At(tx.Now)
		leased, err = store.First[store.Login](liveLogins(tx.View).Where("id = ? AND next_refresh = ? AND leased <= ?", due.ID, due.NextRefresh, now))
		if leased == nil {
			return err
		}
		leased.Leased = now.Add(refreshLease)
		return tx.DB.Exec("UPDATE logins SET leased = ? WHERE id = ?", leased.Leased, due.ID).Error
	})
	if leased == nil || err != nil {
		return false, err
	}
	view := s.store.Read(ctx)
	sent, err := s.held(view, *leased)
	if err != nil {
		return false, err
	}
	provider, err := s.providers.Find(view, leased.Provider)
	if err != nil {
		return false, err
	}
	a := answer{sent: sent, login: sent, asked: store.At(view.Now), lease: leased.Leased}
	a.err = idp.Fail(idp.StepRefresh, "the provider of this login", "none that can confirm it", "Log in again.").Because(idp.ErrLoginEnded)
	if provider != nil {
		if refresher, ok := provider.IdP.(idp.Refresher); ok {
			limited, cancel := context.WithTimeout(ctx, refreshTimeout)
			defer cancel()
			a.login, a.err = refresher.Refresh(limited, sent)
		}
	}
	// Losing that copy would end the login, so it waits out a restart of the database.
	for giveUp := time.Now().Add(answerPatience); ; time.Sleep(answerRetry) {
		err := s.store.Write(ctx, func(tx *store.Tx) error { return s.keepAnswer(tx, leased.ID, a) })
		if err == nil || !a.rotated() || time.Now().After(giveUp) {
			return true, err
		}
	}
}

// held returns a login as its provider wants it back.
func (s *Service) held(v store.View, login store.Login) (held idp.Login, err error) {
	token, err := s.store.Vault.Open(store.TableLogins, login.ID, login.Sealed)
	if err != nil {
		return held, err
	}
	held.RefreshToken = string(token)
	if err := json.Unmarshal([]byte(login.Identity), &held.Identity); err != nil {
		return held, err
	}
	// A provider that says nothing new hands this back. It must be the newest that
	// is known of the person, or an old login would undo what a later one learnt.
	member, err := v.Member(login.PersonID)
	if err != nil {
		return held, err
	}
	id := &held.Identity
	id.Name, id.Email, id.EmailVerified = member.Name, member.Email, member.EmailVerified
	id.Groups, err = claimedGroups(v, login.PersonID)
	return held, err
}

// answer is the outcome of asking a provider about a login.
type answer struct {
	sent, login  idp.Login
	err          error
	asked, lease store.Time
}

func (a answer) rotated() bool { return a.login.RefreshToken != a.sent.RefreshToken }

// keepAnswer stores an answer, as far as no other gateway's has overtaken it.
func (s *Service) keepAnswer(tx *store.Tx, loginID string, a answer) error {
	login, err := store.First[store.Login](liveLogins(tx.View).Where("id = ?", loginID))
	if login == nil {
		return err
	}
	stored, err := s.store.Vault.Open(store.TableLogins, login.ID, login.Sealed)
	switch late, replaced := login.Leased != a.lease, string(stored) != a.sent.RefreshToken; {
	case err != nil, late && replaced:
		return err
	case late:
		// Whoever took the turn is sending a token that may be spent. This is its successor.
		return tx.DB.Model(login).Update("sealed", s.store.Vault.Seal(store.TableLogins, login.ID, []byte(a.login.RefreshToken))).Error
	case replaced && !a.rotated():
		// A refusal of the spent token says nothing about the person.
		return tx.DB.Model(login).Update("leased", 0).Error
	}
	return s.applyAnswer(tx, login, a)
}

func (s *Service) applyAnswer(tx *store.Tx, login *store.Login, a answer) error {
	if errors.Is(a.err, idp.ErrLoginEnded) {
		if err := s.noteRefreshFailure(tx, *login, a.err); err != nil {
			return err
		}
		if err := doubt(tx, *login); err != nil {
			return err
		}
		_, err := s.end(tx, events.System, "the identity provider no longer accepts it", *login)
		return err
	}
	update := map[string]any{"leased": 0, "sealed": s.store.Vault.Seal(store.TableLogins, login.ID, []byte(a.login.RefreshToken))}
	if a.err != nil {
		// One event for each outage, not for each retry.
		if login.NextRefresh <= login.Confirmed.Add(s.timing.RefreshAfter) {
			if err := s.noteRefreshFailure(tx, *login, a.err); err != nil {
				return err
			}
		}
		update["next_refresh"] = store.At(tx.Now).Add(min(retryRefresh, s.timing.RefreshAfter))
		return tx.DB.Model(login).Updates(update).Error
	}

	identity := a.login.Identity
	text, err := json.Marshal(identity)
	if err != nil {
		return err
	}
	update["identity"], update["domain"] = string(text), identity.Domain
	update["confirmed"], update["next_refresh"] = a.asked, a.asked.Add(s.timing.RefreshAfter)
	if err := tx.DB.Model(login).Updates(update).Error; err != nil {
		return err
	}
	if err := clearDoubt(tx, login.PersonID, a.asked); err != nil {
		return err
	}
	member, err := tx.Member(login.PersonID)
	if err == nil {
		identity.Subject = member.Subject // a later login may have come under a new one
		member, err = s.learn(tx, events.System, member.Person, identity, !slices.Equal(identity.Groups, a.sent.Identity.Groups))
	}
	if err != nil {
		return err
	}
	problem, err := s.admission(tx.View, member, *login, identity)
	if problem != nil {
		_, err = s.end(tx, events.System, problem.reason, *login)
	}
	return err
}

func (s *Service) noteRefreshFailure(tx *store.Tx, login store.Login, cause error) error {
	detail := FailureDetail(login.Provider, cause)
	detail["login"] = login.ID
	return s.events.Record(tx, events.System, events.Entry{Kind: events.RefreshFailed, PersonID: login.PersonID, Detail: detail})
}

// FailureDetail is an event's account of why a provider's message was refused.
func FailureDetail(provider string, cause error) events.Detail {
	f := idp.AsFailure(cause)
	return events.Detail{"provider": provider, "step": string(f.Step), "expected": f.Expected, "received": f.Received, "fix": f.Fix}
}
