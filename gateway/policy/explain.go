package policy

import (
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Explain says what a person would be issued for a room now, and why.
func (s *Service) Explain(v store.View, member store.Member, room string) (Decision, error) {
	grants, err := s.Grants(v, room)
	return Decide(member, grants, v.Now), err
}

// History returns the grants that a room has had, newest first.
func (s *Service) History(v store.View, room string, page store.Page) ([]store.Grant, int, error) {
	return store.Paged[store.Grant](v.DB.Where("room = ?", room), "created DESC, id", page)
}

// GrantsAt returns the grants that were in force at some time from `from` to `to`.
// Who was in their groups then is in the events, as is who held a certificate.
func (s *Service) GrantsAt(v store.View, room string, from, to time.Time) ([]store.Grant, error) {
	return store.All[store.Grant](v.DB.Where("room = ? AND created <= ? AND (ended = 0 OR ended > ?) AND (expires = 0 OR expires > ?)",
		room, store.At(to), store.At(from), store.At(from)).Order("created, id"))
}

// Shift is a change of access, and the people it would happen to.
type Shift struct {
	Before, After certs.Access
	Count         int
	// People are some of them, no more than Preview was asked for.
	People []store.Person
}

// Gains reports whether the people would gain anything.
func (s Shift) Gains() bool { return !s.After.Within(s.Before) }

// Loses reports whether the people would lose anything.
func (s Shift) Loses() bool { return !s.Before.Within(s.After) }

// Preview says who among the people in the directory would gain or lose by SetGrant.
// It refuses what SetGrant would, except that it does not ask who is asking.
func (s *Service) Preview(v store.View, room string, request wire.Grant, named int) ([]Shift, error) {
	grants, err := s.Grants(v, room)
	if err != nil {
		return nil, err
	}
	c, err := s.plan(v, room, grants, request)
	if err != nil {
		return nil, err
	}
	cohorts, err := cohortsOf(v, c.grant, grants)
	if err != nil {
		return nil, err
	}
	var shifts []Shift
	for _, cohort := range cohorts {
		member, err := v.Member(cohort.first)
		if err != nil {
			return nil, err
		}
		shift := Shift{Before: Decide(member, grants, v.Now).Access, After: Decide(member, c.after, v.Now).Access}
		if !shift.Gains() && !shift.Loses() {
			continue
		}
		i := slices.IndexFunc(shifts, func(other Shift) bool { return same(other.Before, shift.Before) && same(other.After, shift.After) })
		if i < 0 {
			i, shifts = len(shifts), append(shifts, shift)
		}
		shifts[i].Count += cohort.total
		if missing := named - len(shifts[i].People); missing > 0 {
			more, err := sample(v, cohort.people, min(missing, cohort.total))
			if err != nil {
				return nil, err
			}
			shifts[i].People = append(shifts[i].People, more...)
		}
	}
	return shifts, nil
}

func same(a, b certs.Access) bool { return a.Within(b) && b.Within(a) }
