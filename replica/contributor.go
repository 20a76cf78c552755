package replica

import (
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
)

// contribution keeps the chain itself, so that a checkpoint's author cannot make
// up a verified name.
type contribution struct {
	Chain certs.Chain `json:"chain"`
	T     int64       `json:"t"`
	Guest bool        `json:"guest,omitempty"`

	// member is nil in state that was loaded, until checked is set.
	member  *Member
	checked bool
}

// verified returns the member, or nil if the chain fails. The caller keeps c, so that
// the chain is verified once.
func (c *contribution) verified(members *roster) *Member {
	if c.member == nil && !c.checked {
		c.member, _ = members.verify(c.Chain, time.UnixMilli(c.T))
		c.checked = true
	}
	return c.member
}

// Contributor is a person with an entry in the log.
type Contributor struct {
	*Member
	// Last is the time of their latest entry.
	Last time.Time
}

func (r *Replica) noteContribution(member *Member, t int64) {
	before, known := r.contributors[member.Who]
	_, guest := member.Grant.Invite()
	growth := len(member.Chain) - len(before.Chain)
	if !known && len(r.contributors) >= maxContributors || guest && growth > 0 && r.guestChainBytes()+growth > maxGuestChainBytes {
		return
	}
	r.contributors[member.Who] = contribution{Chain: member.Chain, T: t, Guest: guest, member: member}
}

func (r *Replica) guestChainBytes() (size int) {
	for _, c := range r.contributors {
		if c.Guest {
			size += len(c.Chain)
		}
	}
	return size
}

// Contributors lists the people with entries in the log, the latest first.
func (r *Replica) Contributors() []Contributor {
	var people []Contributor
	for who, c := range r.contributors {
		if member := c.verified(r.members); member != nil {
			people = append(people, Contributor{Member: member, Last: time.UnixMilli(c.T)})
		}
		r.contributors[who] = c
	}
	slices.SortFunc(people, func(a, b Contributor) int { return b.Last.Compare(a.Last) })
	return people
}
