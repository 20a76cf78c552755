package directory

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/transcript"
	"github.com/lanyard-sso/lanyard/wire"
)

// SignIn is a provider's word that someone has signed in.
type SignIn struct {
	Provider string
	Login    idp.Login
	Kind     store.LoginKind
	Address  string
}

// SignIn admits a person and returns the token of their new login on a device.
func (s *Service) SignIn(ctx context.Context, in SignIn, device wire.Device) (token string, err error) {
	err = s.Admit(ctx, in, func(tx *store.Tx, loginID string) (err error) {
		token, err = s.Collect(tx, loginID, device)
		return err
	})
	return token, err
}

// Admit is the first half of SignIn. It hands the new login to keep, in the same
// transaction. The login has no token yet, but whatever ends logins ends it too.
func (s *Service) Admit(ctx context.Context, in SignIn, keep func(tx *store.Tx, loginID string) error) error {
	var refused error
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		identity := in.Login.Identity
		person, err := s.personFor(tx, in.Provider, identity)
		if err != nil {
			return err
		}
		actor := events.Actor{ID: person.ID, Name: cmp.Or(identity.Email, identity.Name), Address: in.Address}
		member, err := s.learn(tx, actor, person, identity, true)
		if err != nil {
			return err
		}
		now := store.At(tx.Now)
		login := store.Login{
			ID: store.NewID(), PersonID: person.ID, Provider: in.Provider, Kind: in.Kind, Address: in.Address, Domain: identity.Domain,
			SessionOwner: identity.SessionOwner, SessionID: identity.SessionID, Created: now, Confirmed: now,
		}
		switch problem, err := s.admission(tx.View, member, login, identity); {
		case err != nil:
			return err
		case problem != nil && person.Subject == "":
			return problem.failure // a stranger leaves no trace in the directory
		case problem != nil:
			refused = problem.failure // what was learnt still applies to their other logins
			return nil
		}
		if err := s.begin(tx, actor, login, in); err != nil {
			return err
		}
		return keep(tx, login.ID)
	})
	return cmp.Or(err, refused)
}

// begin gives an admitted login its term, and stores it.
func (s *Service) begin(tx *store.Tx, actor events.Actor, login store.Login, in SignIn) error {
	identity, now := in.Login.Identity, login.Created
	provider, err := s.providers.Find(tx.View, in.Provider)
	if err != nil {
		return err
	}
	_, refreshable := provider.IdP.(idp.Refresher)
	if refreshable = refreshable && in.Login.RefreshToken != ""; refreshable {
		login.NextRefresh = now.Add(s.timing.RefreshAfter)
		login.Sealed = s.store.Vault.Seal(store.TableLogins, login.ID, []byte(in.Login.RefreshToken))
	}
	login.Expires = now.Add(provider.Config.LoginAge(refreshable))
	if identity.IsWorkload() {
		login.Expires = min(login.Expires, now.Add(WorkloadLoginAge))
	}
	if !in.Login.NotAfter.IsZero() {
		login.Expires = min(login.Expires, store.At(in.Login.NotAfter))
	}
	text, err := json.Marshal(identity)
	if err != nil {
		return err
	}
	login.Identity = string(text)

	oldest, err := store.All[store.Login](liveLogins(tx.View).Select("id", "person_id").Where("person_id = ?", login.PersonID).
		Order("created DESC").Offset(MaxLogins - 1).Limit(MaxLogins))
	if err == nil {
		_, err = s.end(tx, actor, "there were too many newer logins", oldest...)
	}
	if err != nil {
		return err
	}
	if err := tx.DB.Exec("UPDATE people SET last_login = ? WHERE id = ?", now, login.PersonID).Error; err != nil {
		return err
	}
	if err := clearDoubt(tx, login.PersonID, now); err != nil {
		return err
	}
	return tx.DB.Create(&login).Error
}

// CheckDevice refuses a device that Collect would.
func CheckDevice(device wire.Device) error {
	if device.ID == "" || !store.IsText(device.ID, maxDeviceID) || !store.IsText(device.Name, maxDeviceName) {
		return wire.Errorf(wire.CodeBadRequest, "a device needs an id of at most %d bytes and a name of at most %d, each on one line", maxDeviceID, maxDeviceName)
	}
	return nil
}

// Collect is the second half of SignIn. It works once for a login.
func (s *Service) Collect(tx *store.Tx, loginID string, from wire.Device) (token string, err error) {
	if err := CheckDevice(from); err != nil {
		return "", err
	}
	login, err := store.First[store.Login](liveLogins(tx.View).Select("id", "person_id", "provider", "kind", "address").Where("id = ? AND token_hash IS NULL", loginID))
	if login == nil {
		return "", cmp.Or(err, loginRequired("this login ended before it was completed"))
	}
	person, err := find[store.Person](tx.View, "person", login.PersonID)
	if err != nil {
		return "", err
	}
	now := store.At(tx.Now)
	var deviceID string
	err = tx.DB.Raw(`INSERT INTO devices VALUES (?, ?, ?, ?, ?, ?, 0) ON CONFLICT (person_id, client_id)
		DO UPDATE SET name = excluded.name, last_login = excluded.last_login WHERE devices.revoked = 0 RETURNING id`,
		store.NewID(), person.ID, from.ID, from.Name, now, now).Scan(&deviceID).Error
	if err != nil {
		return "", err
	}
	if deviceID == "" {
		return "", wire.Errorf(wire.CodeForbidden, "this device was revoked: ask an admin to allow it again")
	}
	token = tokenPrefix + b64.Random(32)
	if err := tx.DB.Exec("UPDATE logins SET token_hash = ?, device_id = ? WHERE id = ?", hashToken(token), deviceID, login.ID).Error; err != nil {
		return "", err
	}
	return token, s.events.Record(tx, events.By(person, login.Address), events.Entry{
		Kind: events.LoginStarted, PersonID: person.ID,
		Detail: events.Detail{"login": login.ID, "provider": login.Provider, "kind": string(login.Kind), "device": from.Name},
	})
}

// tokenPrefix lets secret scanners recognise a login token.
const tokenPrefix = "lanyard_v1_"

func hashToken(token string) []byte {
	sum := transcript.Sum("lanyard login token v1", []byte(token))
	return sum[:]
}
