package scim

import (
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

type groups struct{ *call }

func (g groups) get(id string) (object, error) {
	return g.one(g.Directory.Group(g.view(), g.provider, id))
}

func (g groups) search(q query) ([]object, int, error) {
	rows, total, err := findPage(g.call, groupTable, q, func(row store.Group) position { return position{row.Created, row.ID} })
	if err != nil {
		return nil, 0, err
	}
	resources, err := g.render(rows)
	return resources, total, err
}

func (g groups) create(cs *changes) (object, error) {
	plan, err := planGroup(cs)
	if err != nil {
		return nil, err
	}
	return g.one(g.Directory.CreateGroup(g.ctx, g.actor, g.provider, plan.apply))
}

// replace empties a group that comes without members, as Keycloak's extension expects.
func (g groups) replace(id string, cs *changes) (object, error) {
	plan, err := planGroup(cs)
	if err != nil {
		return nil, err
	}
	if plan.emptied = true; plan.name == nil {
		plan.name = new("")
	}
	return g.one(g.Directory.UpdateGroup(g.ctx, g.actor, g.provider, id, plan.apply))
}

// patch returns no group unless attributes are asked for: listing the members would
// make a small change to a large group slow.
func (g groups) patch(id string, cs *changes) (object, error) {
	plan, err := planGroup(cs)
	if err != nil {
		return nil, err
	}
	group, err := g.Directory.UpdateGroup(g.ctx, g.actor, g.provider, id, plan.apply)
	if g.shown.only == nil {
		return nil, err
	}
	return g.one(group, err)
}

func (g groups) remove(id string) error {
	return g.Directory.DeleteGroup(g.ctx, g.actor, g.provider, id)
}

// groupPlan is the net effect of a request's changes. Working it out first keeps the
// transaction short, and revokes nothing of a member who is removed and added back.
type groupPlan struct {
	// name and externalID are nil if they stay.
	name, externalID *string
	// emptied means that no member stays but those in members.
	emptied bool
	// members says of each account that was named whether it ends up in the group.
	members map[string]bool
}

func planGroup(cs *changes) (*groupPlan, error) {
	p := &groupPlan{members: map[string]bool{}}
	for _, c := range cs.list {
		value, _ := c.value.(string)
		switch c.target().name {
		case "displayName":
			p.name = &value
		case "externalId":
			p.externalID = &value
		case "members":
			if err := p.changeMembers(c); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

func (p *groupPlan) changeMembers(c change) error {
	switch {
	case c.part != nil:
		return badRequest(invalidPath, "a member is added or removed whole: end the path before .%s", c.part.name)
	case c.where != nil:
		if err := p.removeSelected(c); err != nil {
			return err
		}
	case c.op == opReplace || c.op == opRemove && c.entries == nil:
		p.emptied, p.members = true, map[string]bool{}
	}
	for _, member := range c.entries {
		id := text(member, "value")
		if id == "" {
			return badRequest(invalidValue, "each member needs a value, which is a user's id")
		}
		p.members[id] = c.op != opRemove && !strings.EqualFold(text(member, "operation"), "delete")
	}
	if len(p.members) > maxMembers {
		return tooLarge("a request names at most %d members", maxMembers)
	}
	return nil
}

func (p *groupPlan) removeSelected(c change) error {
	errFilter := badRequest(invalidFilter, `select members as in members[value eq "id"], joining several with or`)
	terms := c.where.equalities(opOr)
	if terms == nil {
		return errFilter
	}
	for _, term := range terms {
		id, _ := term.value.(string)
		if term.chain[0].name != "value" {
			return errFilter
		}
		if c.op != opAdd {
			p.members[id] = false
		}
	}
	return nil
}

func (p *groupPlan) apply(edit *directory.GroupEdit) error {
	if p.name != nil {
		edit.Name = *p.name
	}
	if p.externalID != nil {
		edit.ExternalID = *p.externalID
	}
	var in, out []string
	for id, stays := range p.members {
		if stays {
			in = append(in, id)
		} else {
			out = append(out, id)
		}
	}
	if err := edit.Remove(out...); err != nil {
		return err
	}
	if p.emptied {
		return edit.Replace(in...)
	}
	return edit.Add(in...)
}

func (g groups) one(group store.Group, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return only(g.render([]store.Group{group}))
}

func (g groups) render(rows []store.Group) ([]object, error) {
	resources := make([]object, len(rows))
	for i, row := range rows {
		group := object{"schemas": []string{urnGroup}, "id": row.ID, "displayName": row.Name, "meta": g.meta("Group", row.ID, row.Created, row.Updated)}
		assign(group, "externalId", row.ExternalID, row.ExternalID != "")
		if resources[i] = group; !g.shown.includes("members") {
			continue
		}
		ids, err := g.Directory.GroupMembers(g.view(), row.ID)
		if err != nil {
			return nil, err
		}
		// The list is there even if empty: authentik adds nobody to a group without one.
		members := make([]any, len(ids))
		for i, id := range ids {
			members[i] = object{"value": id}
		}
		group["members"] = members
	}
	return resources, nil
}
