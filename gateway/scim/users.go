package scim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/store"
)

// attributesVersion is stored in Account.Attributes under "v", beside the user's attributes.
const attributesVersion = 1

type users struct{ *call }

func (u users) get(id string) (object, error) {
	return u.one(u.Directory.Account(u.view(), u.provider, id))
}

func (u users) search(q query) ([]object, int, error) {
	accounts, total, err := findPage(u.call, userTable, q, func(a store.Account) position { return position{a.Created, a.ID} })
	if err != nil {
		return nil, 0, err
	}
	resources, err := u.render(accounts)
	return resources, total, err
}

func (u users) create(cs *changes) (object, error) {
	account := store.Account{Active: true}
	if err := editAccount(&account, object{}, cs); err != nil {
		return nil, err
	}
	return u.one(u.Directory.CreateAccount(u.ctx, u.actor, u.provider, account))
}

func (u users) replace(id string, cs *changes) (object, error) {
	return u.one(u.Directory.UpdateAccount(u.ctx, u.actor, u.provider, id, func(a *store.Account) error {
		// Without its external id, an account that waits for a login could miss it.
		return editAccount(a, object{"externalId": a.ExternalID}, cs)
	}))
}

func (u users) patch(id string, cs *changes) (object, error) {
	return u.one(u.Directory.UpdateAccount(u.ctx, u.actor, u.provider, id, func(a *store.Account) error {
		user, err := userOf(*a)
		if err != nil {
			return err
		}
		if err := editAccount(a, user, cs); err != nil {
			return err
		}
		if !slices.ContainsFunc(cs.list, func(c change) bool { return c.target().name == "active" && c.value == nil }) {
			return nil
		}
		return badRequest(invalidValue, "active cannot be removed or empty: set it to true or false")
	}))
}

func (u users) remove(id string) error {
	return u.Directory.DeleteAccount(u.ctx, u.actor, u.provider, id)
}

// userOf returns all that a provider has said about an account.
func userOf(a store.Account) (object, error) {
	user := object{}
	if a.Attributes != "" {
		if err := json.Unmarshal([]byte(a.Attributes), &user); err != nil || user["v"] != float64(attributesVersion) {
			return nil, fmt.Errorf("the attributes of account %s are damaged, or from a later version", a.ID)
		}
		delete(user, "v")
	}
	user["userName"], user["active"] = a.UserName, a.Active
	assign(user, "externalId", a.ExternalID, a.ExternalID != "")
	return user, nil
}

// editAccount applies changes to user, and stores the result in the account. If the
// result does not say whether the account is active, that stays as it was.
func editAccount(a *store.Account, user object, cs *changes) error {
	for _, c := range cs.list {
		if err := c.apply(user, c.chain); err != nil {
			return err
		}
	}
	if active, given := user["active"].(bool); given {
		a.Active = active
	}
	name, _ := user["name"].(object)
	a.Name = cmp.Or(text(user, "displayName"), text(name, "formatted"), strings.TrimSpace(text(name, "givenName")+" "+text(name, "familyName")))
	a.UserName, a.ExternalID, a.Email = text(user, "userName"), text(user, "externalId"), mainAddress(entriesOf(user, "emails"))
	for _, email := range entriesOf(user, "emails") {
		if len(text(email, "value")) > maxAddress {
			return badRequest(invalidValue, "an email address has at most %d bytes", maxAddress)
		}
	}
	for _, inColumn := range []string{"userName", "externalId", "active"} {
		delete(user, inColumn)
	}
	user["v"] = attributesVersion
	attributes, err := json.Marshal(user)
	a.Attributes = string(attributes)
	return err
}

// mainAddress returns the address that a login may be matched by: the primary one,
// else that for work, else one with no type. People often set their others themselves.
func mainAddress(emails []object) string {
	var primary, work, untyped string
	for _, email := range emails {
		switch address := text(email, "value"); {
		case email["primary"] == true:
			primary = cmp.Or(primary, address)
		case strings.EqualFold(text(email, "type"), "work"):
			work = cmp.Or(work, address)
		case email["type"] == nil:
			untyped = cmp.Or(untyped, address)
		}
	}
	return cmp.Or(primary, work, untyped)
}

func (u users) one(account store.Account, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return only(u.render([]store.Account{account}))
}

func (u users) render(accounts []store.Account) ([]object, error) {
	groups, err := u.groupsOf(accounts)
	if err != nil {
		return nil, err
	}
	resources := make([]object, len(accounts))
	for i, a := range accounts {
		user, err := userOf(a)
		if err != nil {
			return nil, err
		}
		user["id"], user["meta"], user["groups"] = a.ID, u.meta("User", a.ID, a.Created, a.Updated), listOf(groups[a.ID])
		user["schemas"] = []string{urnUser}
		if user[urnEnterprise] != nil {
			user["schemas"] = []string{urnUser, urnEnterprise}
		}
		resources[i] = user
	}
	return resources, nil
}

func (u users) groupsOf(accounts []store.Account) (map[string][]object, error) {
	groups := map[string][]object{}
	if len(accounts) == 0 || !u.shown.includes("groups") {
		return groups, nil
	}
	ids := make([]string, len(accounts))
	for i, a := range accounts {
		ids[i] = a.ID
	}
	var rows []struct{ AccountID, ID, Name string }
	err := u.view().DB.Raw(`SELECT m.account_id, g.id, g.name FROM scim_members m JOIN scim_groups g ON g.id = m.group_id
		WHERE m.account_id IN ? AND NOT m.removed ORDER BY g.name`, ids).Scan(&rows).Error
	for _, row := range rows {
		groups[row.AccountID] = append(groups[row.AccountID], object{"value": row.ID, "display": row.Name})
	}
	return groups, err
}
