package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// presenceFrame is the body of a live frame. It holds no name: that comes from
// the certificate.
type presenceFrame struct {
	// Hello asks everyone to answer with their own.
	Hello bool            `json:"hello,omitempty"`
	State json.RawMessage `json:"state,omitempty"`
	// Wants asks full writers for a checkpoint that covers this entry, and Stored is
	// their answer: the last entry that the relay's newest one covers.
	Wants  uint64 `json:"wants,omitempty"`
	Stored uint64 `json:"stored,omitempty"`
}

type presence struct {
	mine presenceFrame
	due  bool
	// postponed is set while a timer waits out presenceInterval.
	postponed *time.Timer
	sent      time.Time
	peers     map[certs.PublicKey]peer
}

type peer struct {
	*replica.Member
	state json.RawMessage
	heard time.Time
}

func (p *presence) greet() { p.mine.Hello, p.due = true, true }

func (p *presence) hasFullWriter() bool {
	for _, other := range p.peers {
		if other.Grant.FullWriter() {
			return true
		}
	}
	return false
}

// next returns the frame to send now, if any. Changes in quick succession go as one.
func (p *presence) next(wake signal) []byte {
	if !p.due {
		return nil
	}
	if wait := presenceInterval - time.Since(p.sent); wait > 0 {
		wake.sendIn(wait, &p.postponed)
		return nil
	}
	body := mustjson.Encode(p.mine)
	p.mine, p.due, p.sent = presenceFrame{State: p.mine.State}, false, time.Now()
	return body
}

func (r *Room) heartbeat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.presence.peers, func(_ certs.PublicKey, p peer) bool { return time.Since(p.heard) > presenceTimeout })
	r.presence.due = true
	r.wake.send()
}

func (r *Room) handleLive(entry *wire.Entry) {
	member, body, err := r.local.OpenLive(entry)
	var frame presenceFrame
	if err != nil || json.Unmarshal(body, &frame) != nil {
		return
	}
	if r.presence.peers == nil {
		r.presence.peers = map[certs.PublicKey]peer{}
	}
	r.presence.peers[member.Grant.Key] = peer{Member: member, state: frame.State, heard: time.Now()}
	if frame.Hello {
		r.presence.due = true
		r.wake.send()
	}
	r.hearOfCheckpoints(member, frame)
}

// SetPresence shows the others a JSON value, such as the slide and the selection.
func (r *Room) SetPresence(state json.RawMessage) error {
	if state != nil && !json.Valid(state) {
		return errors.New("presence must be JSON")
	}
	if size := len(mustjson.Encode(presenceFrame{Hello: true, State: state})); size > maxPresenceBytes {
		return &wire.SizeError{Size: size, Limit: maxPresenceBytes}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.presence.mine.State, r.presence.due = slices.Clone(state), true
	r.wake.send()
	return nil
}

// Person is someone who is in the room now, or has edited it.
type Person struct {
	// Who is the same on all of a person's devices.
	Who    string   `json:"who"`
	Name   string   `json:"name"`
	Email  string   `json:"email"`
	Groups []string `json:"groups,omitempty"`
	// Verified means that the user's own organisation vouches for the name and the
	// email. Otherwise they are claims.
	Verified bool `json:"verified"`
	// Role is that of their latest certificate, and Scoped says that it holds in a
	// part of the document only.
	Role   certs.Role `json:"role"`
	Scoped bool       `json:"scoped"`
	You    bool       `json:"you"`
	Online bool       `json:"online"`
	// InvitedBy is who made the shared copy that a guest holds.
	InvitedBy *Inviter `json:"invited_by,omitempty"`
	// LastEdit is the time of their latest entry, if they have one.
	LastEdit time.Time `json:"last_edit,omitzero"`
	// Presence is what each of their devices that is online has set.
	Presence []json.RawMessage `json:"presence,omitempty"`
}

// Person describes a member as this user should see them.
func (r *Room) Person(member *replica.Member) Person {
	access := member.Grant.Access
	return Person{
		Who: member.Who, Name: member.Name, Email: member.Email, Groups: member.Groups,
		Verified:  r.config.TrustedAnchor && member.Grant.Origin == trust.Org,
		InvitedBy: r.inviter(member),
		Role:      access.Role, Scoped: access.Scoped(),
	}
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
