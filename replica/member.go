package replica

import (
	"errors"
	"maps"
	"strings"
	"time"
	"unicode"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/trust"
)

// Member is a verified chain with its identity payload opened.
type Member struct {
	certs.Identity
	Grant *trust.Grant
	Chain certs.Chain
	// maker is whoever made the invite of a guest, as far as the invite says.
	maker certs.Identity
}

// Byline is the name on the member's comments. Under an invite anyone can claim
// any name, so such a name is marked.
func (m *Member) Byline() string {
	if _, invited := m.Grant.Invite(); invited {
		return m.Name + " (guest)"
	}
	return m.Name
}

// plainName makes a guest's name one short line, which can neither hide the mark
// after it nor swell each comment. It is part of verdicts, so it goes only by
// Unicode properties that do not grow from one version of Go to the next.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	characters := []rune(strings.Join(words, " "))
	return string(characters[:min(len(characters), maxGuestName)])
}

// title names the member's role in the reason for a verdict.
func (m *Member) title() string {
	switch role := m.Grant.Access.Role; {
	case role >= certs.Writer && !m.Grant.FullWriter():
		return "a scoped writer"
	case role == certs.Owner:
		return "an owner"
	default:
		return "a " + role.String()
	}
}

func (m *Member) unrestricted() *Member {
	member, grant := *m, *m.Grant
	grant.Access = certs.Access{Role: certs.Owner, Scope: certs.Whole()}
	member.Grant = &grant
	return &member
}

var errNoChain = errors.New("the frame came without its chain")

// namelessError is the fault of a chain that holds but gives no identity. A relay cannot tell.
type namelessError struct {
	error
	grant *trust.Grant
}

func (e namelessError) Unwrap() error { return e.error }

// roster verifies each chain once, however many frames name it.
type roster struct {
	anchor   certs.Anchor
	room     string
	identity certs.IdentityKey
	chains   map[certs.Hash]*Member // Grant is nil until the chain has verified
	pruneAt  int
	bytes    int
}

func newRoster(anchor certs.Anchor, room string, identity certs.IdentityKey) *roster {
	return &roster{anchor: anchor, room: room, identity: identity, chains: map[certs.Hash]*Member{}, pruneAt: minRoster}
}

// add keeps a chain. t is the log's time: what has expired by then can sign
// nothing later, and is forgotten.
func (r *roster) add(chain certs.Chain, t int64) {
	if len(r.chains) >= r.pruneAt {
		maps.DeleteFunc(r.chains, func(_ certs.Hash, m *Member) bool {
			expired := m.Grant != nil && m.Grant.Expires.UnixMilli() <= t
			if expired {
				r.bytes -= len(m.Chain)
			}
			return expired
		})
		r.pruneAt = max(minRoster, 2*len(r.chains))
	}
	if id := chain.ID(); !r.knows(id) {
		r.chains[id] = &Member{Chain: chain}
		r.bytes += len(chain)
	}
}

// ShedChains forgets every chain if there are too many, as when a guest keeps
// certifying themselves anew. If it reports true, the caller needs a new socket, on
// which the relay sends each chain again before its first use.
func (r *Replica) ShedChains() bool {
	if r.members.bytes <= maxRosterBytes {
		return false
	}
	r.members = newRoster(r.members.anchor, r.room, r.members.identity)
	return true
}

func (r *roster) knows(id certs.Hash) bool { return r.chains[id] != nil }

// at returns the member that a chain makes at time t. Its result, error included,
// is the same whether or not the chain was verified before.
func (r *roster) at(id certs.Hash, t int64) (*Member, error) {
	member, when := r.chains[id], time.UnixMilli(t)
	if member == nil {
		return nil, errNoChain
	}
	if member.Grant == nil {
		verified, err := r.verify(member.Chain, when)
		if err != nil {
			return nil, err
		}
		r.chains[id] = verified
		return verified, nil
	}
	if err := member.Grant.ValidAt(when); err != nil {
		return nil, err
	}
	return member, nil
}

func (r *roster) verify(chain certs.Chain, at time.Time) (*Member, error) {
	grant, err := trust.Verify(r.anchor, r.room, chain, at)
	if err != nil {
		return nil, err
	}
	identity, err := r.identity.Open(grant.Link)
	if err != nil {
		return nil, namelessError{err, grant}
	}
	var maker certs.Identity
	if invite, invited := grant.Invite(); invited {
		maker, _ = r.identity.Open(invite) // An invite that names nobody is still an invite.
		// The holder of an invite wrote this payload, and could name anyone's tag or address.
		identity = certs.Identity{Who: grant.Key.Fingerprint().String(), Name: plainName(identity.Name)}
	}
	if identity.Who == "" {
		return nil, namelessError{errors.New("the identity payload names nobody"), grant}
	}
	return &Member{Identity: identity, Grant: grant, Chain: chain, maker: maker}, nil
}

// Verify returns the member that a chain makes in this room at the given time.
func (r *Replica) Verify(chain certs.Chain, at time.Time) (*Member, error) {
	return r.members.verify(chain, at)
}
