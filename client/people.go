package client

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
)

// Inviter is whoever made a shared copy.
type Inviter = replica.Inviter

// Person is someone who is in the room now, or has edited it.
type Person struct {
	// Person is as in their latest certificate.
	replica.Person
	Groups []string `json:"groups,omitempty"`
	You    bool     `json:"you"`
	Online bool     `json:"online"`
	// LastEdit is the time of their latest entry, if they have one.
	LastEdit time.Time `json:"last_edit,omitzero"`
	// Presence is what each of their devices that is online has set.
	Presence []json.RawMessage `json:"presence,omitempty"`
}

// Person describes a member as this user should see them.
func (r *Room) Person(member *replica.Member) Person {
	return Person{Person: member.Person(r.config.TrustedAnchor), Groups: member.Groups}
}

// People lists who is online, the user included, and then who else has edited.
func (r *Room) People() []Person {
	r.mu.Lock()
	defer r.mu.Unlock()
	people := map[string]Person{}
	for _, contributor := range r.local.Contributors() {
		person := r.Person(contributor.Member)
		person.LastEdit = contributor.Last
		people[person.Who] = person
	}
	present := func(member *replica.Member, state json.RawMessage, online, you bool) {
		person, before := r.Person(member), people[member.Who]
		person.Online, person.You, person.LastEdit, person.Presence = online, you, before.LastEdit, before.Presence
		if state != nil {
			person.Presence = append(person.Presence, state)
		}
		people[member.Who] = person
	}
	for _, p := range r.presence.peers {
		present(p.Member, p.state, true, false)
	}
	if me := r.local.Me(); me != nil {
		present(me, r.presence.mine.State, r.link.caughtUp(), true)
	}
	return slices.SortedFunc(maps.Values(people), func(a, b Person) int {
		switch {
		case a.Online && !b.Online:
			return -1
		case b.Online && !a.Online:
			return 1
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Who, b.Who))
	})
}

// Members returns the latest certificate of each device that is online, and of each
// person who has edited.
func (r *Room) Members() (members []*replica.Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.presence.peers {
		members = append(members, p.Member)
	}
	for _, contributor := range r.local.Contributors() {
		members = append(members, contributor.Member)
	}
	return members
}
