// Package directory knows people, their groups, devices and logins. Whatever takes
// access away here revokes the certificates concerned in the same transaction.
//
// Refusals are *wire.Error, and a refused sign-in is an *idp.Failure.
package directory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Service is the directory.
type Service struct {
	store       *store.Store
	events      *events.Log
	providers   *providers.Registry
	policy      *policy.Service
	revocations *revocation.Service
	timing      Timing
}

// Timing says how closely logins follow their provider.
type Timing struct {
	// RefreshAfter is how old a confirmation may be before a request asks for another.
	RefreshAfter time.Duration
	// Grace is how long a confirmation holds if no other can be had.
	Grace time.Duration
}

// New returns the directory.
func New(st *store.Store, log *events.Log, registry *providers.Registry, rules *policy.Service, revocations *revocation.Service, timing Timing) *Service {
	s := &Service{st, log, registry, rules, revocations, timing}
	rules.SetAdmission(s.admits)
	return s
}

// PeopleQuery selects people. A zero field selects all.
type PeopleQuery struct {
	// Search is part of a name or an address.
	Search   string
	Provider string
	// Group is one of Provider's.
	Group string
	// Room selects those who have had a certificate for it.
	Room string
	store.Page
}

// People returns people by name, and how many match.
func (s *Service) People(v store.View, q PeopleQuery) ([]store.Person, int, error) {
	if q.Group != "" && q.Room == "" {
		return groupPeople(v, q)
	}
	db := store.Search(v.DB, q.Search, "name", "email")
	if q.Provider != "" {
		db = db.Where("provider = ?", q.Provider)
	}
	if q.Group != "" {
		db = db.Where(store.InGroup(q.Provider, q.Group))
	}
	if q.Room != "" {
		db = db.Where("id IN (SELECT person_id FROM room_members WHERE room = ?)", q.Room)
	}
	return store.Paged[store.Person](db, "name, id", q.Page)
}

// Person returns the person with this ID, and their groups.
func (s *Service) Person(v store.View, id string) (store.Member, error) {
	person, err := find[store.Person](v, "person", id)
	if err != nil {
		return store.Member{}, err
	}
	return v.WithGroups(person)
}

// Resolve finds the one person with an ID, an email address or a SCIM user name.
// provider may be empty.
func (s *Service) Resolve(v store.View, name, provider string) (store.Person, error) {
	if name = strings.TrimSpace(name); name == "" || !store.IsText(name+provider, MaxValue) {
		return store.Person{}, wire.Errorf(wire.CodeBadRequest, "name the person by email address")
	}
	people, err := store.All[store.Person](v.DB.Where(`id IN (SELECT id FROM people WHERE id = ? UNION SELECT id FROM people WHERE email = ?
		UNION SELECT person_id FROM accounts WHERE user_name_key = ?) AND ? IN ('', provider)`,
		name, store.Fold(name), strings.ToLower(name), store.Fold(provider)).Order("created").Limit(10))
	switch {
	case err != nil:
		return store.Person{}, err
	case len(people) == 0:
		return store.Person{}, wire.Errorf(wire.CodeNotFound, "nobody in the directory goes by %.80q", name)
	case len(people) == 1:
		return people[0], nil
	}
	var choices []string
	for _, p := range people {
		choices = append(choices, p.ID+" ("+p.Name+" at "+p.Provider+")")
	}
	return store.Person{}, wire.Errorf(wire.CodeConflict, "several people go by %.80q; name one by id: %s", name, strings.Join(choices, ", "))
}

// GroupSummary is a group that SCIM or any person's claims have named.
type GroupSummary struct {
	Provider, Name string
	Members        int `gorm:"-"`
}

// countMembers counts SCIM's members and then those who only claim the group, which
// is far quicker than counting distinct people in the view `memberships`.
const countMembers = `WITH g AS (SELECT id FROM scim_groups WHERE provider = @provider AND name = @name)
	SELECT (SELECT count(*) FROM scim_members WHERE group_id = (SELECT id FROM g) AND NOT removed) + count(*)
	FROM claimed_groups c WHERE provider = @provider AND name = @name AND NOT EXISTS (SELECT 1 FROM scim_members
		WHERE group_id = (SELECT id FROM g) AND account_id = (SELECT id FROM accounts a WHERE a.person_id = c.person_id))`

// KnownGroups returns the groups whose name holds search, and how many there are.
func (s *Service) KnownGroups(v store.View, search string, page store.Page) ([]GroupSummary, int, error) {
	known := v.DB.Table("(SELECT provider, name FROM scim_groups UNION SELECT DISTINCT provider, name FROM claimed_groups) AS known")
	groups, total, err := store.Paged[GroupSummary](store.Search(known, search, "name"), "name, provider", page)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = v.DB.Raw(countMembers, map[string]any{"provider": groups[i].Provider, "name": groups[i].Name}).Scan(&groups[i].Members).Error
	}
	return groups, total, err
}

// Devices returns a person's devices, the last used first.
func (s *Service) Devices(v store.View, personID string) ([]store.Device, error) {
	return store.All[store.Device](v.DB.Where("person_id = ?", personID).Order("last_login DESC").Limit(store.MaxPage))
}

// Logins returns a person's live and recent logins, newest first, without their secrets.
func (s *Service) Logins(v store.View, personID string) ([]store.Login, error) {
	return store.All[store.Login](v.DB.Omit("token_hash", "sealed").Where("person_id = ? AND token_hash IS NOT NULL", personID).Order("created DESC").Limit(store.MaxPage))
}

// Certificates returns a person's live certificates, newest first.
func (s *Service) Certificates(v store.View, personID string) ([]store.Certificate, error) {
	return store.All[store.Certificate](revocation.Live(v).Where("person_id = ? AND expires > ?", personID, store.At(v.Now)).Order("seq DESC").Limit(store.MaxPage))
}

// find returns the row with an ID, or a wire.CodeNotFound.
func find[Row any](v store.View, noun, id string) (found Row, err error) {
	var row *Row
	if store.IsText(id, MaxValue) {
		row, err = store.First[Row](v.DB.Where("id = ?", id))
	}
	if row == nil {
		return found, cmp.Or(err, notFound(noun, id))
	}
	return *row, nil
}

func notFound(noun, id string) error {
	return wire.Errorf(wire.CodeNotFound, "there is no %s with the id %.40q", noun, id)
}

// recheck follows any change that may have narrowed these people's access: it ends
// the logins that no longer stand, and revokes certificates that give too much.
func (s *Service) recheck(tx *store.Tx, actor events.Actor, reason string, personIDs ...string) error {
	for ids := range slices.Chunk(personIDs, store.MaxIn) {
		logins, err := store.All[store.Login](liveLogins(tx.View).Select("id", "person_id", "provider", "domain").Where("person_id IN ?", ids))
		if err != nil {
			return err
		}
		members, err := tx.Members(ids)
		if err != nil {
			return err
		}
		for _, login := range logins {
			problem, err := s.standing(tx.View, members[login.PersonID], login)
			if problem != nil {
				_, err = s.end(tx, actor, problem.reason, login)
			}
			if err != nil {
				return err
			}
		}
		if err := s.policy.ReviewHolders(tx, actor, reason, tx.DB.Where("person_id IN ?", ids)); err != nil {
			return err
		}
		if err := s.recheckInvites(tx, actor, "maker_id IN ?", ids); err != nil {
			return err
		}
		held, err := store.All[store.Certificate](revocation.Live(tx.View).Where("person_id IN ?", ids))
		if err == nil {
			err = s.policy.Recheck(tx, actor, reason, held)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
