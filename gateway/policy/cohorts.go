package policy

import (
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func crowdOf(v store.View, g store.Grant) (store.Crowd, error) {
	switch g.Kind {
	case store.GrantEveryone:
		return store.Everybody(v, g.Provider)
	case store.GrantGroup:
		return store.GroupCrowd(v, g.Provider, g.Name)
	}
	return individuals(g.Kind, g.Provider, g.Name), nil
}

// individuals is whom grants to addresses, or to people, name. With one list in place of
// a condition for each, PostgreSQL does not try each on every row.
func individuals(kind store.GrantKind, provider string, names ...string) store.Crowd {
	if kind == store.GrantEmail {
		return store.Few(gorm.Expr("email IN ? AND email_verified AND provider = ?", names, provider))
	}
	return store.Few(gorm.Expr("id IN ?", names))
}

func sameSubject(a, b store.Grant) bool {
	return a.Kind == b.Kind && a.Provider == b.Provider && a.Name == b.Name
}

// cohort is active people to whom the grants give the same, and who therefore get the
// same decision.
type cohort struct {
	// first is the ID of one of them.
	first  string
	total  int
	people *gorm.DB
}

// cohortsOf sorts the people whom subject names by the other grants that name them.
func cohortsOf(v store.View, subject store.Grant, grants []store.Grant) (cohorts []cohort, err error) {
	named, err := crowdOf(v, subject)
	if err != nil {
		return nil, err
	}
	others, err := otherCrowds(v, subject, grants)
	if err != nil {
		return nil, err
	}
	signature, tests := "''", []any{}
	for _, other := range others {
		signature, tests = signature+" || CASE WHEN ? THEN '1' ELSE '0' END", append(tests, other.Test)
	}
	people := named.Narrow(v.DB.Table("people").Select("id, "+signature+" AS cohort", tests...).Where(store.Active))
	if named.Size > 0 {
		// Most of a large crowd are named by no other grant, and are only counted.
		if cohorts, others, err = counted(v, subject, named, others); err != nil {
			return nil, err
		}
		people = people.Where(store.InAny(others))
	}
	var rows []struct {
		Cohort, First string
		Total         int
	}
	err = v.DB.Table("(?) AS p", people).Select("cohort, min(id) AS first, count(*) AS total").Group("cohort").Order("cohort").Scan(&rows).Error
	for _, row := range rows {
		cohorts = append(cohorts, cohort{row.First, row.Total, v.DB.Table("(?) AS p", people).Where("cohort = ?", row.Cohort)})
	}
	return cohorts, err
}

// maxPreviewCrowds bounds the subqueries of a preview.
const maxPreviewCrowds = 100

// ErrNoPreview refuses to preview a grant that can still be saved.
var ErrNoPreview = wire.Errorf(wire.CodeTooLarge, "there is no preview for a room whose grants give more than %d different scopes and roles", maxPreviewCrowds)

// otherCrowds returns whom the grants of other subjects name. Small subjects that get
// the same access are one crowd, since a subquery for each would swamp the database.
func otherCrowds(v store.View, subject store.Grant, grants []store.Grant) (crowds []store.Crowd, err error) {
	type alike struct {
		access   certs.Access
		provider string
		// names has the groups, addresses and people, by the kind of grant.
		names map[store.GrantKind][]string
	}
	var all []alike
	for _, g := range grants {
		elsewhere := g.Provider != subject.Provider && g.Kind != store.GrantPerson && subject.Kind != store.GrantPerson
		if g.Kind == store.GrantEveryone || elsewhere || sameSubject(g, subject) || expired(g, v.Now) {
			continue
		}
		crowd, err := crowdOf(v, g)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(all, func(a alike) bool { return a.provider == g.Provider && same(a.access, accessOf(g)) })
		if i < 0 && crowd.Size == 0 {
			i, all = len(all), append(all, alike{access: accessOf(g), provider: g.Provider, names: map[store.GrantKind][]string{}})
		}
		switch {
		case len(all)+len(crowds) > maxPreviewCrowds:
			return nil, ErrNoPreview
		case crowd.Size > 0:
			crowds = append(crowds, crowd)
		default:
			all[i].names[g.Kind] = append(all[i].names[g.Kind], g.Name)
		}
	}
	for _, a := range all {
		var parts []store.Crowd
		for _, kind := range slices.Sorted(maps.Keys(a.names)) {
			if kind == store.GrantGroup {
				parts = append(parts, store.SmallGroups(a.provider, a.names[kind]))
			} else {
				parts = append(parts, individuals(kind, a.provider, a.names[kind]...))
			}
		}
		crowds = append(crowds, store.Few(store.InAny(parts)))
	}
	return crowds, nil
}

// counted returns the cohorts of a large crowd that need no listing, and the crowds
// whose members they leave out.
func counted(v store.View, subject store.Grant, named store.Crowd, others []store.Crowd) (cohorts []cohort, listed []store.Crowd, err error) {
	var inside cohort
	// Everyone holds all of a large group, so one such group can be counted too.
	large := slices.IndexFunc(others, func(c store.Crowd) bool { return c.Size > 0 })
	if listed = others; subject.Kind == store.GrantEveryone && large >= 0 {
		listed = slices.Delete(slices.Clone(others), large, large+1)
		if inside.people, inside.total, err = others[large].ActiveExcept(v, listed); err != nil {
			return nil, nil, err
		}
	}
	rest, total, err := named.ActiveExcept(v, listed)
	if inside.people != nil && total > inside.total && err == nil {
		rest, err = someOutside(v, rest, others[large], total-inside.total)
	}
	for _, c := range []cohort{{people: rest, total: total - inside.total}, inside} {
		if c.total > 0 && err == nil {
			err = c.people.Select("id").Limit(1).Scan(&c.first).Error
			cohorts = append(cohorts, c)
		}
	}
	return cohorts, listed, err
}

// someOutside selects enough for a sample of the total people who are not in a large
// crowd. It searches once, since they can be anywhere among its members.
func someOutside(v store.View, people *gorm.DB, crowd store.Crowd, total int) (*gorm.DB, error) {
	if total < crowd.Size/4 {
		people = people.Where(crowd.Outside)
	}
	var ids []string
	err := people.Where("NOT ?", crowd.Test).Limit(min(total, MaxSample)).Pluck("id", &ids).Error
	return v.DB.Table("people").Where("id IN ?", ids).Session(new(gorm.Session)), err
}

// sample returns at most n of the people that a query selects.
func sample(v store.View, people *gorm.DB, n int) ([]store.Person, error) {
	return store.All[store.Person](v.DB.Where("id IN (?)", people.Select("id").Limit(n)).Order("name, id"))
}
