// Package policy holds rooms, their grants and the organisation's settings, and
// decides what they give to a person.
package policy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Outcome is what one grant means for one person.
type Outcome string

// The outcomes.
const (
	Applies    Outcome = "applies"
	Other      Outcome = "is for someone else"
	Unverified Outcome = "needs a verified email address"
	Expired    Outcome = "has expired"
	Inactive   Outcome = "does not hold for a person who is deactivated or offboarded"
)

// Reason is a grant with its outcome.
type Reason struct {
	Grant   store.Grant
	Outcome Outcome
}

// Decision is a person's access to a room, and why.
type Decision struct {
	// Access holds ids, not tags.
	Access certs.Access
	// Until is when an expiring grant next narrows Access, or zero.
	Until time.Time
	// Groups are the person's groups that a grant names.
	Groups []string
	// Reasons has an entry for each grant, in order.
	Reasons []Reason
}

// Decide adds up the grants that apply to a member at a time. Issuing, revoking,
// Explain and Preview all go by it.
func Decide(member store.Member, grants []store.Grant, at time.Time) Decision {
	d := Decision{Reasons: make([]Reason, len(grants))}
	var applying []store.Grant
	for i, g := range grants {
		d.Reasons[i] = Reason{g, outcome(member, g, at)}
		if d.Reasons[i].Outcome != Applies {
			continue
		}
		if applying = append(applying, g); g.Kind == store.GrantGroup {
			d.Groups = append(d.Groups, g.Name)
		}
	}
	// With the longest-lived first, the last grant that adds anything sets Until.
	slices.SortFunc(applying, func(a, b store.Grant) int {
		return cmp.Compare(cmp.Or(b.Expires, math.MaxInt64), cmp.Or(a.Expires, math.MaxInt64))
	})
	for _, g := range applying {
		if access := accessOf(g); !access.Within(d.Access) {
			d.Access, d.Until = d.Access.Add(access), g.Expires.Time()
		}
	}
	slices.Sort(d.Groups)
	return d
}

func outcome(member store.Member, g store.Grant, at time.Time) Outcome {
	switch {
	case !names(g, member):
		return Other
	case g.Kind == store.GrantEmail && !member.EmailVerified:
		return Unverified
	case expired(g, at):
		return Expired
	case !member.Active():
		return Inactive
	}
	return Applies
}

func names(g store.Grant, member store.Member) bool {
	switch g.Kind {
	case store.GrantEveryone:
		return g.Provider == member.Provider
	case store.GrantGroup:
		return g.Provider == member.Provider && member.InGroup(g.Name)
	case store.GrantEmail:
		return g.Name == member.Email && g.Provider == member.Provider
	case store.GrantPerson:
		return g.Name == member.ID
	}
	return false
}

func expired(g store.Grant, at time.Time) bool { return g.Expires != 0 && g.Expires <= store.At(at) }

func accessOf(g store.Grant) certs.Access { return certs.Access{Role: g.Role, Scope: g.Scope} }
