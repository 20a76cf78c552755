package policy

import (
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// change is a request for a grant, checked against the room's present grants.
type change struct {
	// grant has the role None if the subject's grant is removed.
	grant           store.Grant
	subject         string
	replaced, after []store.Grant
}

func (s *Service) plan(v store.View, room string, grants []store.Grant, request wire.Grant) (change, error) {
	g, err := parseGrant(room, request, store.At(v.Now))
	if err != nil {
		return change{}, err
	}
	if err := s.placeProvider(v, &g, grants, request.Subject.Name); err != nil {
		return change{}, err
	}
	c := change{grant: g, subject: strings.Trim(g.Provider+":"+string(g.Kind)+":"+g.Name, ":")}
	for _, old := range grants {
		same := old.Kind == g.Kind && old.Name == g.Name && old.Provider == g.Provider
		if old.Kind == store.GrantPerson && g.Kind == store.GrantEmail {
			if same, err = isBoundTo(v, old.Name, request.Subject.Name, g.Provider); err != nil {
				return change{}, err
			} else if same {
				c.grant.Kind, c.grant.Name, c.grant.Provider = store.GrantPerson, old.Name, ""
			}
		}
		if same {
			c.replaced = append(c.replaced, old)
		} else {
			c.after = append(c.after, old)
		}
	}
	if g.Role != certs.None {
		c.after = append(c.after, c.grant)
	}
	switch {
	case c.grant.Kind == store.GrantEmail && !isEmail(g.Name):
		return change{}, wire.Errorf(wire.CodeBadRequest, "%.80q is not one email address, such as kim@corp.example", request.Subject.Name)
	case !slices.ContainsFunc(c.after, func(g store.Grant) bool { return g.Role == certs.Owner && g.Expires == 0 }):
		return change{}, wire.Errorf(wire.CodeConflict, "the last owner cannot be removed or given an expiry: make someone else an owner first")
	case len(c.after) > MaxGrants:
		return change{}, wire.Errorf(wire.CodeTooLarge, "a room has at most %d grants: use groups", MaxGrants)
	}
	return c, checkTotalScope(c.after)
}

func parseGrant(room string, request wire.Grant, now store.Time) (store.Grant, error) {
	g := store.Grant{
		Room: room, Kind: store.GrantKind(request.Subject.Kind), Provider: store.Fold(request.Subject.Provider),
		Name: strings.TrimSpace(request.Subject.Name), Role: request.Role, Scope: certs.Whole(),
	}
	if g.Kind == store.GrantEmail {
		g.Name = store.Fold(g.Name)
	}
	if g.Role != certs.None {
		if g.Expires = store.At(request.Expires); request.Scope != nil {
			g.Scope = *request.Scope
		}
	}
	var problem string
	switch err := g.Scope.Check(); {
	case err != nil:
		problem = err.Error()
	case g.Kind != store.GrantEveryone && g.Kind != store.GrantGroup && g.Kind != store.GrantEmail:
		problem = "a grant's subject is of the kind everyone, group or user"
	case g.Kind == store.GrantEveryone && g.Name != "":
		problem = "a grant to everyone has no name"
	case g.Kind != store.GrantEveryone && (g.Name == "" || !store.IsText(g.Name, maxSubjectName)):
		problem = "a grant to a group or a user needs a name, on one line"
	case g.Role > certs.Owner:
		problem = "the role is none, reader, commenter, writer or owner"
	case g.Scope.IsZero():
		problem = "the scope is empty: name at least one id, or leave it out for the whole document"
	case !g.Scope.IsWhole() && g.Role != certs.Commenter && g.Role != certs.Writer:
		problem = "only a commenter or a writer can have a scope: readers and owners always have the whole document"
	case g.Role != certs.None && !request.Expires.IsZero() && g.Expires <= now:
		problem = "the expiry is in the past"
	default:
		return g, nil
	}
	return g, wire.Errorf(wire.CodeBadRequest, "%s", problem)
}

// placeProvider checks a grant's provider, or finds the only one that can be meant.
// No grant spans providers, since any of them can assert any group or address.
func (s *Service) placeProvider(v store.View, g *store.Grant, grants []store.Grant, typed string) error {
	if g.Kind == store.GrantEveryone && g.Provider == "" {
		return s.placeEveryone(v, g, grants)
	}
	enabled, err := s.providers.Enabled(v)
	if err != nil {
		return err
	}
	var known []string
	for _, p := range enabled {
		known = append(known, p.Config.Name)
	}
	if g.Provider != "" {
		// A grant can be removed after its provider has gone.
		if slices.Contains(known, g.Provider) || slices.ContainsFunc(grants, func(old store.Grant) bool { return old.Provider == g.Provider }) {
			return nil
		}
		return wire.Errorf(wire.CodeBadRequest, "there is no provider named %.40q: use one of %s", g.Provider, strings.Join(known, ", "))
	}
	meant := known
	if g.Kind == store.GrantEmail {
		if meant, err = granted(v, grants, typed); err != nil {
			return err
		}
		if meant == nil {
			meant = servingDomain(enabled, g.Name)
		}
	}
	if len(meant) != 1 && len(known) == 1 {
		meant = known
	}
	if len(meant) != 1 {
		return wire.Errorf(wire.CodeBadRequest, "say which provider the %s belongs to: %s", g.Kind, strings.Join(known, ", "))
	}
	g.Provider = meant[0]
	return nil
}

// granted returns the providers at which a user has one of these grants.
func granted(v store.View, grants []store.Grant, user string) (at []string, err error) {
	for _, g := range grants {
		same := g.Kind == store.GrantEmail && g.Name == store.Fold(user)
		if g.Kind == store.GrantPerson {
			member, err := v.Member(g.Name)
			if err != nil {
				return nil, err
			}
			same, g.Provider = member.ID == strings.TrimSpace(user) || member.Email == store.Fold(user), member.Provider
		}
		if same && !slices.Contains(at, g.Provider) {
			at = append(at, g.Provider)
		}
	}
	return at, nil
}

// servingDomain returns the providers that list an address's domain, or else those that list none.
func servingDomain(enabled []*providers.Provider, address string) []string {
	_, domain, _ := strings.Cut(address, "@")
	var listing, open []string
	for _, p := range enabled {
		if slices.Contains(p.Config.AllowedDomains, domain) {
			listing = append(listing, p.Config.Name)
		} else if len(p.Config.AllowedDomains) == 0 {
			open = append(open, p.Config.Name)
		}
	}
	if listing != nil {
		return listing
	}
	return open
}

// isBoundTo reports whether a request for a user means the person that a grant is
// bound to. An unverified address does, unless someone else holds it verified.
func isBoundTo(v store.View, personID, name, provider string) (bool, error) {
	member, err := v.Member(personID)
	if err != nil || provider != member.Provider {
		return false, err
	}
	if strings.TrimSpace(name) == member.ID {
		return true, nil
	}
	if same := store.Fold(name) == member.Email; !same || member.EmailVerified {
		return same, nil
	}
	other, err := store.First[store.Person](v.DB.Where("email = ? AND email_verified AND provider = ?", member.Email, provider))
	return other == nil, err
}

// checkTotalScope makes sure that whichever grants add up for one person, the
// result fits in a certificate.
func checkTotalScope(grants []store.Grant) error {
	ids := map[string]bool{}
	for _, g := range grants {
		for _, id := range g.Scope.Names() {
			ids[id] = true
		}
	}
	if len(ids) > certs.MaxScope {
		return wire.Errorf(wire.CodeTooLarge, "a room's grants can name at most %d different ids, not %d", certs.MaxScope, len(ids))
	}
	return nil
}
