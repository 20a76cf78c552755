package directory

import (
	"encoding/json"

	"github.com/lanyard-sso/lanyard/gateway/store"
)

// indexEmails copies the addresses in an account's attributes to a table, so that a
// SCIM filter finds any of them by an index.
func indexEmails(tx *store.Tx, a store.Account) error {
	var user struct {
		Emails []struct {
			Value, Type string
			Primary     bool
		}
	}
	if a.Attributes != "" {
		if err := json.Unmarshal([]byte(a.Attributes), &user); err != nil {
			return err
		}
	}
	if err := tx.DB.Exec("DELETE FROM account_emails WHERE account_id = ?", a.ID).Error; err != nil {
		return err
	}
	for _, email := range user.Emails {
		err := tx.DB.Exec("INSERT INTO account_emails VALUES (?, ?, ?, ?)", a.ID, store.Fold(email.Value), store.Fold(email.Type), email.Primary).Error
		if err != nil {
			return err
		}
	}
	return nil
}
