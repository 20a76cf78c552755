package policy

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/revocation"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Grants returns a room's grants that nobody has ended, oldest first.
func (s *Service) Grants(v store.View, room string) ([]store.Grant, error) {
	if _, err := s.Room(v, room); err != nil {
		return nil, err
	}
	return store.All[store.Grant](v.DB.Where("room = ? AND ended = 0", room).Order("created, role DESC, id"))
}

// GrantsFor returns a room's grants to a member of the room or an auditor. Relays know
// a room's name, so the grant to everyone counts only for those who have shown its file.
func (s *Service) GrantsFor(v store.View, member store.Member, room string) ([]wire.Grant, error) {
	grants, err := s.Grants(v, room)
	if err != nil {
		return nil, err
	}
	rights, err := s.Rights(v, member)
	if err != nil {
		return nil, err
	}
	rules, err := v.Policy(room, member.Person)
	named := slices.DeleteFunc(slices.Clone(grants), func(g store.Grant) bool { return g.Kind == store.GrantEveryone })
	switch {
	case rules == nil || err != nil:
		return nil, cmp.Or[error](err, ErrNoRoom)
	case rights.Auditor:
	case Decide(member, grants, v.Now).Access.Role == certs.None:
		return nil, wire.Errorf(wire.CodeForbidden, "you have no access to this room: ask its owner for a grant")
	case !rules.Joined && Decide(member, named, v.Now).Access.Role == certs.None:
		return nil, wire.Errorf(wire.CodeForbidden, "you have not been in this room yet: sync its file first")
	}
	return s.Describe(v, grants)
}

// Describe returns grants as the API shows them. One that is bound to a person
// goes by their present address.
func (s *Service) Describe(v store.View, grants []store.Grant) ([]wire.Grant, error) {
	var bound []string
	for _, g := range grants {
		if g.Kind == store.GrantPerson {
			bound = append(bound, g.Name)
		}
	}
	people, err := v.Members(bound)
	if err != nil {
		return nil, err
	}
	described := make([]wire.Grant, len(grants))
	for i, g := range grants {
		d := wire.Grant{Subject: wire.Subject{Kind: wire.SubjectKind(g.Kind), Name: g.Name, Provider: g.Provider}, Role: g.Role, Expires: g.Expires.Time()}
		if !g.Scope.IsWhole() {
			d.Scope = &g.Scope
		}
		if g.Kind == store.GrantPerson {
			member := people[g.Name]
			d.Subject = wire.Subject{Kind: wire.User, Name: handle(member.Person), Provider: member.Provider}
		}
		described[i] = d
	}
	return described, nil
}

// SetGrant replaces a subject's grant, and revokes the certificates that the room's
// grants no longer cover. The actor must be an owner of the room or an admin. An
// actor that is no person, such as the server's own command line, counts as an admin.
func (s *Service) SetGrant(ctx context.Context, actor events.Actor, room string, request wire.Grant) (result wire.GrantResult, err error) {
	err = s.store.Write(ctx, func(tx *store.Tx) error {
		grants, err := s.Grants(tx.View, room)
		if err != nil {
			return err
		}
		if err := s.mayGrant(tx.View, actor, grants); err != nil {
			return err
		}
		c, err := s.plan(tx.View, room, grants, request)
		if err != nil {
			return err
		}
		if err := s.apply(tx, actor, c); err != nil {
			return err
		}
		if result.Grants, err = s.Describe(tx.View, c.after); err != nil {
			return err
		}
		wider, err := s.wider(tx.View, c)
		if err != nil {
			return err
		}
		result.Wider, err = s.Describe(tx.View, wider)
		return err
	})
	return result, s.noteRefusal(actor, room, "change a grant", err)
}

func (s *Service) mayGrant(v store.View, actor events.Actor, grants []store.Grant) error {
	if actor.ID == "" {
		return nil
	}
	member, err := v.Member(actor.ID)
	if err != nil || Decide(member, grants, v.Now).Access.Role == certs.Owner {
		return err
	}
	member.Unprivileged = actor.Unprivileged
	if rights, err := s.Rights(v, member); err != nil || rights.Admin {
		return err
	}
	return wire.Errorf(wire.CodeForbidden, "only an owner of this room or an admin can change its grants")
}

func (s *Service) apply(tx *store.Tx, actor events.Actor, c change) error {
	detail := events.Detail{"subject": c.subject, "access": accessOf(c.grant).String(), "before": certs.None.String()}
	if c.grant.Expires != 0 {
		detail["expires"] = c.grant.Expires.Time().Format(time.RFC3339)
	}
	for _, old := range c.replaced {
		detail["before"] = accessOf(old).String()
		if err := tx.DB.Exec("UPDATE grants SET ended = ?, ended_by = ? WHERE id = ?", store.At(tx.Now), actor.Name, old.ID).Error; err != nil {
			return err
		}
	}
	if err := addGrant(tx, actor, c.grant); err != nil {
		return err
	}
	if err := s.events.Record(tx, actor, events.Entry{Kind: events.GrantChanged, Room: c.grant.Room, Detail: detail}); err != nil || c.replaced == nil {
		return err
	}
	if err := s.ReviewHolders(tx, actor, "the room's grants changed", tx.DB.Where("room = ?", c.grant.Room)); err != nil {
		return err
	}
	if err := s.RecheckInvites(tx, actor, LiveInvites(tx.View).Where("room = ?", c.grant.Room)); err != nil {
		return err
	}
	held, err := store.All[store.Certificate](revocation.Live(tx.View).Where("room = ?", c.grant.Room))
	if err != nil {
		return err
	}
	return s.Recheck(tx, actor, "the room's grants changed", held)
}

func addGrant(tx *store.Tx, actor events.Actor, g store.Grant) error {
	if g.Role == certs.None {
		return nil
	}
	g.ID, g.Created, g.CreatedBy = store.NewID(), store.At(tx.Now), actor.Name
	return tx.DB.Create(&g).Error
}

// Recheck revokes those of the certificates that give more, or last longer, than
// policy and the directory now allow.
func (s *Service) Recheck(tx *store.Tx, actor events.Actor, reason string, held []store.Certificate) error {
	people, rooms := make([]string, len(held)), make([]string, len(held))
	for i, c := range held {
		people[i], rooms[i] = c.PersonID, c.Room
	}
	decide, err := deciderFor(tx.View, people, rooms)
	if err != nil {
		return err
	}
	return s.revocations.Revoke(tx, actor, reason, slices.DeleteFunc(slices.Clone(held), func(c store.Certificate) bool {
		return c.Access.Within(decide(c.PersonID, c.Room, c.Expires))
	}))
}

// deciderFor reads what decides these people's access to these rooms. Its result gives
// the access that holds until a time: grants only run out, so that of the last moment.
func deciderFor(v store.View, people, rooms []string) (func(personID, room string, until store.Time) certs.Access, error) {
	members, err := v.Members(people)
	if err != nil {
		return nil, err
	}
	grants, err := v.GrantsOf(rooms)
	return func(personID, room string, until store.Time) certs.Access {
		member := members[personID]
		var theirs []store.Grant // Decide would give a reason for each of the others
		for _, g := range grants[room] {
			if names(g, member) {
				theirs = append(theirs, g)
			}
		}
		return Decide(member, theirs, (until - 1).Time()).Access
	}, err
}

// wider returns the other grants that still give the subject more than the new one.
func (s *Service) wider(v store.View, c change) ([]store.Grant, error) {
	// Someone in the subject and in nothing else gets what all of the subject gets.
	members := []store.Member{{Provider: c.grant.Provider}}
	switch c.grant.Kind {
	case store.GrantGroup:
		members[0].Groups = []string{c.grant.Name}
	case store.GrantEmail, store.GrantPerson:
		people, err := store.All[store.Person](v.DB.Where("id = ? OR email = ? AND email_verified", c.grant.Name, c.grant.Name))
		if err != nil {
			return nil, err
		}
		for _, person := range people {
			member, err := v.WithGroups(person)
			if err != nil {
				return nil, err
			}
			if names(c.grant, member) {
				members = append(members, member)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(c.after), func(g store.Grant) bool {
		return accessOf(g).Within(accessOf(c.grant)) ||
			!slices.ContainsFunc(members, func(m store.Member) bool { return outcome(m, g, v.Now) == Applies })
	}), nil
}

// handle is what a grant that is bound to a person is shown and changed by.
func handle(person store.Person) string {
	if person.Email == "" {
		return person.ID
	}
	return person.Email
}

func isEmail(text string) bool {
	local, domain, _ := strings.Cut(text, "@")
	return local != "" && domain != "" && !strings.ContainsAny(domain, "@,;") && !strings.ContainsAny(text, " <>")
}
