package directory

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Account returns one of a provider's accounts, or a wire.CodeNotFound.
func (s *Service) Account(v store.View, provider, id string) (store.Account, error) {
	account, err := find[store.Account](v, "user", id)
	if err == nil && (account.Provider != provider || account.Deleted) {
		return store.Account{}, notFound("user", id)
	}
	return account, err
}

// CreateAccount provisions a person, who may have logged in already. Of account it
// reads UserName, ExternalID, Name, Email, Active and Attributes. A user name or
// external id that is taken is a wire.CodeConflict.
func (s *Service) CreateAccount(ctx context.Context, actor events.Actor, provider string, account store.Account) (store.Account, error) {
	err := s.store.Write(ctx, func(tx *store.Tx) error {
		account.ID, account.Provider, account.Deleted = store.NewID(), provider, false
		account.Created, account.Updated = store.At(tx.Now), store.At(tx.Now)
		if err := tidyAccount(tx, &account); err != nil {
			return err
		}
		err := s.freeOwnerOf(tx, actor, &account)
		if err != nil {
			return err
		}
		if account.PersonID, err = matchPerson(tx, account); err != nil {
			return err
		}
		if account.PersonID == "" {
			account.PersonID = store.NewID()
			err = tx.DB.Create(&store.Person{ID: account.PersonID, Provider: provider, Created: account.Created}).Error
		} else {
			err = tx.DB.Exec("DELETE FROM accounts WHERE person_id = ?", account.PersonID).Error
		}
		if err != nil {
			return err
		}
		if err := tx.DB.Create(&account).Error; err != nil {
			return err
		}
		return s.applyAccount(tx, actor, events.AccountCreated, account)
	})
	return account, err
}

// UpdateAccount lets change edit the fields that CreateAccount reads. It runs once,
// inside the transaction, so parallel updates lose nothing. Deactivation ends the
// person's logins and certificates before this returns.
func (s *Service) UpdateAccount(ctx context.Context, actor events.Actor, provider, id string, change func(*store.Account) error) (account store.Account, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		before, err := s.Account(tx.View, provider, id)
		if err != nil {
			return err
		}
		edited := before
		if err := change(&edited); err != nil {
			return err
		}
		account = before
		account.UserName, account.ExternalID, account.Name = edited.UserName, edited.ExternalID, edited.Name
		account.Email, account.Active, account.Attributes = edited.Email, edited.Active, edited.Attributes
		if err := tidyAccount(tx, &account); err != nil || account == before {
			return err
		}
		account.Updated = store.At(tx.Now)
		if err := tx.DB.Select("*").Updates(&account).Error; err != nil {
			return err
		}
		if err := s.rematch(tx, actor, &account); err != nil {
			return err
		}
		return s.applyAccount(tx, actor, events.AccountChanged, account)
	})
	return account, err
}

// DeleteAccount removes an account. Its person stays out until provisioned again.
func (s *Service) DeleteAccount(ctx context.Context, actor events.Actor, provider, id string) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		account, err := s.Account(tx.View, provider, id)
		if err != nil {
			return err
		}
		account.Active, account.Deleted, account.Attributes, account.Updated = false, true, "", store.At(tx.Now)
		if err := tx.DB.Select("*").Updates(&account).Error; err != nil {
			return err
		}
		if err := tx.DB.Exec("DELETE FROM scim_members WHERE account_id = ?", id).Error; err != nil {
			return err
		}
		return s.applyAccount(tx, actor, events.AccountDeleted, account)
	})
}

// NameKey is the form in which user names and group names are unique.
func NameKey(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkValues(values ...string) error {
	for _, value := range values {
		if !store.IsText(value, MaxValue) {
			return wire.Errorf(wire.CodeBadRequest, "%.40q is longer than %d bytes or holds control characters", value, MaxValue)
		}
	}
	return nil
}

func tidyAccount(tx *store.Tx, a *store.Account) error {
	a.UserNameKey, a.Email, a.Name = NameKey(a.UserName), store.Fold(a.Email), store.OneLine(a.Name)
	switch err := checkValues(a.UserName, a.ExternalID, a.Name, a.Email); {
	case err != nil:
		return err
	case a.UserNameKey == "":
		return wire.Errorf(wire.CodeBadRequest, "userName is missing")
	case len(a.Attributes) > MaxAttributes:
		return wire.Errorf(wire.CodeTooLarge, "a user's attributes take at most %d bytes", MaxAttributes)
	}
	for _, unique := range []struct{ name, column, value string }{{"userName", "user_name_key", a.UserNameKey}, {"externalId", "external_id", a.ExternalID}} {
		if unique.value == "" {
			continue
		}
		other, err := store.First[store.Account](tx.DB.Where(unique.column+" = ? AND provider = ? AND deleted = ? AND id <> ?", unique.value, a.Provider, false, a.ID))
		if other != nil || err != nil {
			return cmp.Or[error](err, wire.Errorf(wire.CodeConflict, "another user has the %s %.80q", unique.name, unique.value))
		}
	}
	return nil
}

// applyAccount makes a person follow their account.
func (s *Service) applyAccount(tx *store.Tx, actor events.Actor, kind events.Kind, a store.Account) error {
	if err := indexEmails(tx, a); err != nil {
		return err
	}
	// Once someone has logged in, their provider's claims give name and address.
	err := tx.DB.Exec(`UPDATE people SET provisioned = ?, deactivated = ?,
		name = CASE WHEN subject = '' THEN ? ELSE name END, email = CASE WHEN subject = '' THEN ? ELSE email END WHERE id = ?`,
		!a.Deleted, !a.Active, cmp.Or(a.Name, a.UserName), a.Email, a.PersonID).Error
	if err != nil {
		return err
	}
	entry := events.Entry{Kind: kind, PersonID: a.PersonID, Detail: events.Detail{"user": a.UserName, "active": strconv.FormatBool(a.Active)}}
	if err := s.events.Record(tx, actor, entry); err != nil || a.Active {
		return err
	}
	return s.recheck(tx, actor, "the account was deactivated", a.PersonID)
}
