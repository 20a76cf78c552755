package store

import (
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// largeCrowd is the size from which it is quicker to test people one by one than to
// list a group's members.
const largeCrowd = 2000

// Crowd is some of the people, as conditions on `people`. Questions about a crowd
// that holds most of an organisation are answered from its size and the exceptions.
type Crowd struct {
	// List finds the members by an index, and Test is quick for one row.
	List, Test clause.Expr
	// Size is set if the crowd is large.
	Size int
	// Outside, for a large group, holds for all who are not in it and perhaps for some
	// who are. It compares two indexes in step, where Test would search for each person.
	Outside clause.Expr
}

// Few is a crowd that is known to be small.
func Few(condition clause.Expr) Crowd { return Crowd{List: condition, Test: condition} }

// SmallGroups is the people who are InGroup for any of the names.
func SmallGroups(provider string, names []string) Crowd {
	return Few(gorm.Expr(`id IN (SELECT person_id FROM memberships WHERE provider = ? AND name IN ?
		UNION ALL SELECT person_id FROM memberships WHERE provider = ? AND external_id IN ?)`, provider, names, provider, names))
}

// Everybody is all of a provider's people.
func Everybody(v View, provider string) (Crowd, error) {
	c := Few(gorm.Expr("provider = ?", provider))
	err := v.DB.Raw("SELECT count(*) FROM people WHERE provider = ?", provider).Scan(&c.Size).Error
	return c, err
}

// GroupCrowd is the people who are InGroup.
func GroupCrowd(v View, provider, name string) (Crowd, error) {
	c := Few(InGroup(provider, name))
	var ids []string
	if err := v.DB.Raw(`SELECT id FROM scim_groups WHERE name = ? AND provider = ?
		UNION SELECT id FROM scim_groups WHERE external_id = ? AND provider = ?`, name, provider, name, provider).Scan(&ids).Error; err != nil || len(ids) > 1 {
		return c, err // one group's name is another's external id, so their sizes do not add up
	}
	id := strings.Join(ids, "")
	inSCIM := func(person string) clause.Expr {
		return gorm.Expr(`EXISTS (SELECT 1 FROM scim_members m WHERE m.group_id = ? AND NOT m.removed
			AND m.account_id = (SELECT a.id FROM accounts a WHERE a.person_id = `+person+`))`, id)
	}
	var size int
	err := v.DB.Raw(`SELECT (SELECT count(*) FROM scim_members WHERE group_id = ? AND NOT removed) + count(*)
		FROM claimed_groups c WHERE provider = ? AND name = ? AND (? = '' OR NOT ?)`, id, provider, name, id, inSCIM("c.person_id")).Scan(&size).Error
	if size >= largeCrowd {
		c.Size = size
		c.Test = gorm.Expr("(? OR EXISTS (SELECT 1 FROM claimed_groups c WHERE c.person_id = people.id AND c.name = ? AND c.provider = ?))", inSCIM("people.id"), name, provider)
		c.Outside = gorm.Expr(`id IN (SELECT id FROM people WHERE NOT provisioned UNION ALL SELECT person_id FROM accounts WHERE id IN (
			SELECT id FROM accounts EXCEPT SELECT account_id FROM scim_members WHERE group_id = ? AND NOT removed ORDER BY 1))`, id)
		if id == "" {
			c.Outside = gorm.Expr("id IN (SELECT id FROM people EXCEPT SELECT person_id FROM claimed_groups WHERE provider = ? AND name = ? ORDER BY 1)", provider, name)
		}
	}
	return c, err
}

// Narrow limits a query on `people` to the crowd.
func (c Crowd) Narrow(query *gorm.DB) *gorm.DB {
	if c.Size > 0 {
		return query.Where(c.Test)
	}
	return query.Where(c.List)
}

// InAny is the condition for the members of any of the crowds.
func InAny(crowds []Crowd) clause.Expr {
	if len(crowds) == 0 {
		return gorm.Expr("FALSE")
	}
	return gorm.Expr("id IN (SELECT id FROM people WHERE ?)", anyOf(crowds, func(c Crowd) clause.Expr { return c.List }))
}

// anyOf nests by halves, since SQLite bounds the depth of an expression.
func anyOf(crowds []Crowd, form func(Crowd) clause.Expr) clause.Expr {
	switch half := len(crowds) / 2; len(crowds) {
	case 0:
		return gorm.Expr("FALSE")
	case 1:
		return gorm.Expr("(?)", form(crowds[0]))
	default:
		return gorm.Expr("(? OR ?)", anyOf(crowds[:half], form), anyOf(crowds[half:], form))
	}
}

// Active is the condition on `people` for Person.Active.
const Active = "(NOT deactivated AND offboarded = 0)"

// ActiveExcept selects the crowd's active members who are in none of the others, and
// counts them.
func (c Crowd) ActiveExcept(v View, others []Crowd) (*gorm.DB, int, error) {
	people := c.Narrow(v.DB.Table("people").Where(Active).Where("NOT ?", anyOf(others, func(c Crowd) clause.Expr { return c.Test }))).Session(new(gorm.Session))
	var count int64
	if c.Size == 0 {
		err := people.Count(&count).Error
		return people, int(count), err
	}
	// The CASE keeps the costly test for the few rows that need it.
	err := v.DB.Table("people").Where("CASE WHEN NOT "+Active+" OR ? THEN ? ELSE FALSE END", InAny(others), c.Test).Count(&count).Error
	return people, c.Size - int(count), err
}
