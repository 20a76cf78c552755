package directory

import (
	"context"
	"slices"
	"strconv"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func liveLogins(v store.View) *gorm.DB {
	return v.DB.Model(&store.Login{}).Where("ended = 0 AND expires > ?", store.At(v.Now))
}

// Cut counts what a change has ended.
type Cut struct{ Logins, Certificates int }

// end ends logins that are no longer trusted. Their devices lose the keys of `sso`
// rooms, and so do those devices of the same people that only SCIM was vouching for.
func (s *Service) end(tx *store.Tx, actor events.Actor, reason string, logins ...store.Login) (Cut, error) {
	cut, err := s.release(tx, actor, reason, logins...)
	for i := 0; i < len(logins) && err == nil; i++ {
		err = s.policy.DropHolders(tx, actor, "a login ended, because "+reason, tx.DB.Where(
			"person_id = ? AND (device_id = (SELECT device_id FROM logins WHERE id = ?) OR device_id NOT IN (?))", logins[i].PersonID, logins[i].ID,
			liveLogins(tx.View).Select("device_id").Where("person_id = ?", logins[i].PersonID)))
	}
	return cut, err
}

// release ends logins and revokes their certificates. reason completes the sentence
// "the login has ended, because".
func (s *Service) release(tx *store.Tx, actor events.Actor, reason string, logins ...store.Login) (cut Cut, err error) {
	for _, login := range logins {
		result := liveLogins(tx.View).Where("id = ?", login.ID).Updates(map[string]any{"ended": store.At(tx.Now), "end_reason": reason, "sealed": nil})
		if result.Error != nil {
			return cut, result.Error
		}
		if result.RowsAffected == 0 {
			continue
		}
		entry := events.Entry{Kind: events.LoginEnded, PersonID: login.PersonID, Detail: events.Detail{"login": login.ID, "reason": reason}}
		if err := s.events.Record(tx, actor, entry); err != nil {
			return cut, err
		}
		held, err := store.All[store.Certificate](revocation.Live(tx.View).Where("person_id = ? AND login_id = ?", login.PersonID, login.ID))
		if err == nil {
			err = s.revocations.Revoke(tx, actor, "its login ended", held)
		}
		if err != nil {
			return cut, err
		}
		cut.Logins++
		for _, c := range held {
			if c.Expires > store.At(tx.Now) {
				cut.Certificates++
			}
		}
	}
	return cut, nil
}

func (s *Service) endWhere(tx *store.Tx, actor events.Actor, reason, condition string, args ...any) (Cut, error) {
	logins, err := store.All[store.Login](liveLogins(tx.View).Select("id", "person_id").Where(condition, args...))
	if err != nil {
		return Cut{}, err
	}
	return s.end(tx, actor, reason, logins...)
}

// Logout ends the login behind a token, and the earlier ones of its device. It
// works while the provider is down, and a token that is already dead is no error.
func (s *Service) Logout(ctx context.Context, token, address string) error {
	session, err := s.store.Read(ctx).Session(hashToken(token))
	if session == nil || err != nil || !session.Login.Live(s.store.Now()) {
		return err
	}
	return s.store.Write(ctx, func(tx *store.Tx) error {
		const onDevice = "person_id = ? AND device_id = ?"
		actor, device := events.By(session.Member.Person, address), session.Login.DeviceID
		logins, err := store.All[store.Login](liveLogins(tx.View).Select("id", "person_id").Where(onDevice, session.Member.ID, device))
		if err == nil {
			_, err = s.release(tx, actor, "you logged out", logins...)
		}
		if err != nil {
			return err
		}
		return s.policy.ReviewHolders(tx, actor, "a device logged out", tx.DB.Where(onDevice, session.Member.ID, device))
	})
}

// EndLogin ends one login of a person.
func (s *Service) EndLogin(ctx context.Context, actor events.Actor, personID, loginID string) (cut Cut, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		login, err := find[store.Login](tx.View, "login", loginID)
		if err == nil && login.PersonID != personID {
			err = notFound("login", loginID)
		}
		if err == nil {
			cut, err = s.end(tx, actor, "it was ended in the console", login)
		}
		return err
	})
	return cut, err
}

// ProviderLogout ends the logins that a provider says have ended.
func (s *Service) ProviderLogout(ctx context.Context, actor events.Actor, config idp.Config, logout idp.Logout) error {
	// The provider's message is spent, so it cannot be sent again.
	return s.store.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		// A login that has ended still says whose session it was.
		named := tx.DB.Where("session_id IN ?", logout.SessionIDs)
		if logout.Owner != "" {
			named = tx.DB.Where("session_owner = ?", logout.Owner)
		}
		logins, err := store.All[store.Login](named.Where("provider = ?", config.Name))
		if err != nil {
			return err
		}
		if config.LogoutEndsAll || len(logout.SessionIDs) == 0 {
			if err := doubt(tx, logins...); err != nil {
				return err
			}
		}
		const reason = "you logged out at the identity provider"
		if !config.LogoutEndsAll {
			_, err := s.end(tx, actor, reason, slices.DeleteFunc(logins, func(login store.Login) bool {
				return !logout.Ends(idp.Identity{SessionOwner: login.SessionOwner, SessionID: login.SessionID})
			})...)
			return err
		}
		var people []string
		for _, login := range logins {
			if logout.Owner != "" || login.SessionID != "" {
				people = append(people, login.PersonID)
			}
		}
		_, err = s.endWhere(tx, actor, reason, "person_id IN ?", without(people, nil))
		return err
	})
}

// Offboard ends a person's logins and certificates, and keeps them out whatever
// their provider or SCIM says, until Reinstate.
func (s *Service) Offboard(ctx context.Context, actor events.Actor, personID string) (done wire.Offboarded, err error) {
	if personID == actor.ID {
		return done, wire.Errorf(wire.CodeConflict, "you cannot offboard yourself: ask another admin")
	}
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		person, err := find[store.Person](tx.View, "person", personID)
		if err == nil && person.Offboarded == 0 {
			err = s.keepingAdmin(tx, actor, func() error { return tx.DB.Model(&person).Update("offboarded", store.At(tx.Now)).Error })
		}
		if err != nil {
			return err
		}
		cut, err := s.endWhere(tx, actor, "an admin has offboarded you", "person_id = ?", personID)
		if err != nil {
			return err
		}
		if err := s.policy.DropHolders(tx, actor, "a person was offboarded", tx.DB.Where("person_id = ?", personID)); err != nil {
			return err
		}
		if err := s.recheckInvites(tx, actor, "maker_id = ?", personID); err != nil {
			return err
		}
		done = wire.Offboarded{Person: Describe(person), Logins: cut.Logins, Certificates: cut.Certificates}
		return s.events.Record(tx, actor, events.Entry{Kind: events.Offboarded, PersonID: personID, Detail: events.Detail{
			"person": person.Label(), "logins": strconv.Itoa(cut.Logins), "certificates": strconv.Itoa(cut.Certificates),
		}})
	})
	return done, err
}

// Reinstate lets an offboarded person log in again, unless SCIM keeps them out.
func (s *Service) Reinstate(ctx context.Context, actor events.Actor, personID string) (done wire.Person, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		person, err := find[store.Person](tx.View, "person", personID)
		if err != nil {
			return err
		}
		if person.Offboarded == 0 {
			return wire.Errorf(wire.CodeConflict, "%s was not offboarded by an admin", person.Label())
		}
		if err := tx.DB.Model(&person).Update("offboarded", 0).Error; err != nil {
			return err
		}
		done = Describe(person)
		return s.events.Record(tx, actor, events.Entry{Kind: events.Reinstated, PersonID: personID, Detail: events.Detail{"person": person.Label()}})
	})
	return done, err
}

// Describe returns a person as the API shows them.
func Describe(p store.Person) wire.Person {
	return wire.Person{ID: p.ID, Provider: p.Provider, Name: p.Name, Email: p.Email, Active: p.Active()}
}
