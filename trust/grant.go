package trust

import (
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
)

// Grant is what a verified chain gives to the key at its end.
type Grant struct {
	// Link is the last link, which no link before it is narrower than.
	certs.Link
	Origin Origin
	// Links is the whole chain, the last link included.
	Links []certs.Link
}

// ValidAt reports whether the grant holds at another time than it was verified for.
func (g *Grant) ValidAt(at time.Time) error {
	switch {
	case at.Before(g.NotBefore):
		return ErrNotYetValid
	case !at.Before(g.Expires):
		return ErrExpired
	}
	return nil
}

// FullWriter reports whether the holder may change everything.
func (g *Grant) FullWriter() bool { return g.Access.Writes().IsWhole() }

// MayWrite reports whether the holder may change the slide or root with this tag.
func (g *Grant) MayWrite(tag string) bool { return g.Access.Writes().Has(tag) }

// MayComment reports whether the holder may comment on the slide with this tag.
func (g *Grant) MayComment(tag string) bool {
	return g.Access.Role >= certs.Commenter && (g.Access.Scope.Has(tag) || g.Access.CommentScope.Has(tag))
}

// Invite returns the invite that the member stands under, if there is one.
func (g *Grant) Invite() (certs.Link, bool) {
	for _, link := range g.Links {
		if link.Type == certs.TypeInvite || link.Type == certs.TypeBentoInvite {
			return link, true
		}
	}
	return certs.Link{}, false
}

// Names lists every certs.Revocation name that would end this grant.
func (g *Grant) Names() []string {
	names := make([]string, 0, 2*len(g.Links))
	for _, link := range g.Links {
		if link.ID != "" {
			names = append(names, link.ID)
		}
		if link.Key != (certs.PublicKey{}) {
			names = append(names, link.Key.String())
		}
	}
	if g.KeysAfter != 0 {
		names = append(names, certs.KeysAfterName(g.Room, g.KeysAfter))
	}
	return names
}

// Revoked reports whether a revocation list ends a grant.
type Revoked func(*Grant) bool

// Revokes returns the test of a list that VerifyRevocations has returned.
func (g *Grant) Revokes() Revoked {
	names, issuersBefore := make(map[string]bool, len(g.Revoked)), int64(0)
	for _, entry := range g.Revoked {
		names[entry.Name], issuersBefore = true, max(issuersBefore, entry.IssuersBefore())
	}
	return func(other *Grant) bool {
		first := other.Links[0]
		return first.Type == certs.TypeIssuer && first.NotBefore.Unix() < issuersBefore ||
			slices.ContainsFunc(other.Names(), func(name string) bool { return names[name] })
	}
}
