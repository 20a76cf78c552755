package directory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Group returns one of a provider's SCIM groups, or a wire.CodeNotFound.
func (s *Service) Group(v store.View, provider, id string) (store.Group, error) {
	group, err := find[store.Group](v, "group", id)
	if err == nil && group.Provider != provider {
		return store.Group{}, notFound("group", id)
	}
	return group, err
}

// GroupMembers returns the IDs of the accounts in a SCIM group, in order.
func (s *Service) GroupMembers(v store.View, groupID string) (ids []string, err error) {
	err = v.DB.Table("scim_members").Where("group_id = ? AND NOT removed", groupID).Order("account_id").Pluck("account_id", &ids).Error
	return ids, err
}

// GroupEdit changes a SCIM group inside a transaction. Its methods take account
// IDs, and pass over those that the provider does not have, such as nested groups.
// Add and Remove take no longer in a large group than in a small one.
type GroupEdit struct {
	// Name and ExternalID may be assigned to.
	Name, ExternalID string

	service        *Service
	tx             *store.Tx
	group          store.Group
	added, removed []string // person IDs
}

// CreateGroup adds a SCIM group, whose name and members edit sets. A name that is
// taken is a wire.CodeConflict.
func (s *Service) CreateGroup(ctx context.Context, actor events.Actor, provider string, edit func(*GroupEdit) error) (group store.Group, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		group = store.Group{ID: store.NewID(), Provider: provider, Created: store.At(tx.Now)}
		if err := tx.DB.Create(&group).Error; err != nil {
			return err
		}
		return s.editGroup(tx, actor, events.GroupCreated, &group, edit)
	})
	return group, err
}

// UpdateGroup runs edit once, inside the transaction. Those who lose access by it
// have lost their certificates when this returns.
func (s *Service) UpdateGroup(ctx context.Context, actor events.Actor, provider, id string, edit func(*GroupEdit) error) (group store.Group, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		if group, err = s.Group(tx.View, provider, id); err != nil {
			return err
		}
		return s.editGroup(tx, actor, events.GroupChanged, &group, edit)
	})
	return group, err
}

// DeleteGroup removes a SCIM group, and the claims to it.
func (s *Service) DeleteGroup(ctx context.Context, actor events.Actor, provider, id string) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		group, err := s.Group(tx.View, provider, id)
		if err != nil {
			return err
		}
		people, err := membersWithAccess(tx, group)
		if err != nil {
			return err
		}
		if err := tx.DB.Exec("DELETE FROM claimed_groups WHERE provider = ? AND name IN ?", provider, []string{group.Name, group.ExternalID}).Error; err != nil {
			return err
		}
		if err := tx.DB.Delete(&group).Error; err != nil {
			return err
		}
		if err := s.events.Record(tx, actor, events.Entry{Kind: events.GroupDeleted, Detail: events.Detail{"provider": provider, "group": group.Name}}); err != nil {
			return err
		}
		return s.recheck(tx, actor, "a group was deleted", people...)
	})
}

// membersWithAccess returns the people who are in a group by any source and have something to lose.
func membersWithAccess(tx *store.Tx, group store.Group) ([]string, error) {
	members := tx.DB.Table("memberships").Select("person_id").Where("provider = ? AND name IN ?", group.Provider, []string{group.Name, group.ExternalID})
	return withAccess(tx.View, members)
}

func (s *Service) editGroup(tx *store.Tx, actor events.Actor, kind events.Kind, group *store.Group, edit func(*GroupEdit) error) error {
	before := *group
	e := &GroupEdit{Name: group.Name, ExternalID: group.ExternalID, service: s, tx: tx, group: before}
	if err := edit(e); err != nil {
		return err
	}
	group.Name, group.NameKey, group.ExternalID = strings.TrimSpace(e.Name), NameKey(e.Name), e.ExternalID
	if err := checkGroup(tx, *group); err != nil {
		return err
	}
	renamed := *group != before
	if !renamed && e.added == nil && e.removed == nil {
		return nil
	}
	narrowed := e.removed
	if renamed && kind == events.GroupChanged {
		members, err := membersWithAccess(tx, before)
		if err != nil {
			return err
		}
		narrowed = without(slices.Concat(narrowed, members), nil)
	}
	group.Updated = store.At(tx.Now)
	if err := tx.DB.Select("*").Updates(group).Error; err != nil {
		return err
	}
	detail := events.Detail{"provider": group.Provider, "group": group.Name, "added": strings.Join(e.added, " "), "removed": strings.Join(e.removed, " ")}
	if before.Name != group.Name && before.Name != "" {
		detail["before"] = before.Name
	}
	entry := events.Entry{Kind: kind, Detail: detail}
	if changed := slices.Concat(e.added, e.removed); len(changed) == 1 {
		entry.PersonID = changed[0]
	}
	if err := s.events.Record(tx, actor, entry); err != nil {
		return err
	}
	return s.recheck(tx, actor, "the person's groups changed", narrowed...)
}

func checkGroup(tx *store.Tx, group store.Group) error {
	if group.Name == "" {
		return wire.Errorf(wire.CodeBadRequest, "displayName is missing")
	}
	if err := checkValues(group.Name, group.ExternalID); err != nil {
		return err
	}
	other, err := store.First[store.Group](tx.DB.Where("provider = ? AND name_key = ? AND id <> ?", group.Provider, group.NameKey, group.ID))
	if other != nil || err != nil {
		return cmp.Or[error](err, wire.Errorf(wire.CodeConflict, "another group has the displayName %.80q", group.Name))
	}
	// A group answers to both, so whoever may name a group could join another by its id.
	other, err = store.First[store.Group](tx.DB.Where("external_id = ? AND provider = ? AND id <> ?", group.Name, group.Provider, group.ID))
	if other != nil || err != nil {
		return cmp.Or[error](err, wire.Errorf(wire.CodeConflict, "the displayName %.80q is another group's externalId", group.Name))
	}
	return nil
}

// Members returns the group's accounts as they stand in this edit.
func (e *GroupEdit) Members() ([]string, error) { return e.service.GroupMembers(e.tx.View, e.group.ID) }

// Add puts accounts in the group.
func (e *GroupEdit) Add(accountIDs ...string) error { return e.set(accountIDs, false) }

// Remove takes accounts out of the group. Their people's claims to it no longer
// count, until Add.
func (e *GroupEdit) Remove(accountIDs ...string) error { return e.set(accountIDs, true) }

// Replace makes these accounts the group's only members.
func (e *GroupEdit) Replace(accountIDs ...string) error {
	members, err := e.Members()
	if err != nil {
		return err
	}
	if err := e.Remove(without(members, accountIDs)...); err != nil {
		return err
	}
	return e.Add(without(accountIDs, members)...)
}

func (e *GroupEdit) set(accountIDs []string, removed bool) error {
	accountIDs = slices.DeleteFunc(without(accountIDs, nil), func(id string) bool { return !store.IsText(id, MaxValue) })
	for chunk := range slices.Chunk(accountIDs, store.MaxIn) {
		accounts, err := store.All[store.Account](e.tx.DB.Select("id", "person_id", "provider", "deleted").Where("id IN ?", chunk).
			Where("NOT EXISTS (SELECT 1 FROM scim_members m WHERE m.group_id = ? AND m.account_id = accounts.id AND m.removed = ?)", e.group.ID, removed))
		if err != nil {
			return err
		}
		var ids, people []string
		for _, a := range accounts {
			if a.Provider == e.group.Provider && !a.Deleted {
				ids, people = append(ids, a.ID), append(people, a.PersonID)
			}
		}
		if ids == nil {
			continue
		}
		err = e.tx.DB.Exec(`INSERT INTO scim_members SELECT ?, id, ? FROM accounts WHERE id IN ?
			ON CONFLICT (group_id, account_id) DO UPDATE SET removed = excluded.removed`, e.group.ID, removed, ids).Error
		if err != nil {
			return err
		}
		if !removed {
			e.added = append(e.added, people...)
			continue
		}
		e.removed = append(e.removed, people...)
		names := []string{e.group.Name, e.group.ExternalID, e.Name}
		if err := e.tx.DB.Exec("DELETE FROM claimed_groups WHERE person_id IN ? AND name IN ?", people, names).Error; err != nil {
			return err
		}
	}
	return nil
}
