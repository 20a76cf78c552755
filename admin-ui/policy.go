package adminui

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// choice is one value of a setting, in words.
type choice[Value any] struct {
	Value       Value
	Title, Text string
}

var defaultRoles = []choice[certs.Role]{
	{certs.Writer, "Writer", "Those who have the file may edit."},
	{certs.Commenter, "Commenter", "They may read and comment. The owner names the writers."},
	{certs.Reader, "Reader", "They may follow the room, and change nothing."},
	{certs.None, "No access", "A new room is closed until its owner adds grants."},
}

var readRules = []choice[policy.SSORule]{
	{policy.SSOOptional, "Link, unless asked", "The content key is in the file, and guests can be invited."},
	{policy.SSODefault, "SSO, unless asked", "Keys change when someone loses access. There are no guests."},
	{policy.SSORequired, "Always SSO", "Nobody can create a link room."},
}

type policyView struct {
	Settings policy.Settings
	Roles    []choice[certs.Role]
	Rules    []choice[policy.SSORule]
	Creators listView
	// The rest come from the configuration.
	CertificateLife, Grace string
}

func showPolicy(c *call) error {
	settings, err := c.g.Policy.Settings(c.view())
	if err != nil {
		return err
	}
	creators, err := c.listView("creators")
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, "policy", "Policy", policyView{settings, defaultRoles, readRules, creators, span(c.g.Config.CertificateLife), span(c.g.Config.ConfirmationGrace)})
}

func savePolicy(c *call) error {
	role, err := certs.ParseRole(c.FormValue("everyone_role"))
	if err != nil {
		return wire.Errorf(wire.CodeBadRequest, "%v", err)
	}
	err = c.g.Policy.UpdateSettings(c.Request().Context(), c.visitor.actor, func(s *policy.Settings) {
		s.EveryoneRole, s.SSORooms = role, policy.SSORule(c.FormValue("sso_rooms"))
	})
	return c.finish(err, adminArea+"/policy", "The defaults are saved. They hold for rooms that are created from now on.")
}

// peopleList is a setting that names people.
type peopleList struct {
	Title, Text, Empty string
	// right is what those on the list are, and page is where the list is shown.
	right, page string
	in          func(*policy.Settings) *[]policy.Selector
	fromFile    func(policy.Staff) []policy.Selector
}

var peopleLists = map[string]peopleList{
	"admins": {
		"Admins", "They can see and change everything here.", "There is no admin yet.", "Admin", adminArea + "/admins",
		func(s *policy.Settings) *[]policy.Selector { return &s.Admins }, func(s policy.Staff) []policy.Selector { return s.Admins },
	},
	"auditors": {
		"Auditors", "They can see everything that admins see, and change nothing.", "There are no auditors.", "Auditor", adminArea + "/admins",
		func(s *policy.Settings) *[]policy.Selector { return &s.Auditors }, func(s policy.Staff) []policy.Selector { return s.Auditors },
	},
	"creators": {
		"Who may create rooms", "Once this list has an entry, only those on it and admins can.", "Everyone who can log in may create rooms.", "Room creator", adminArea + "/policy",
		func(s *policy.Settings) *[]policy.Selector { return &s.RoomCreators }, func(policy.Staff) []policy.Selector { return nil },
	},
}

type listView struct {
	peopleList
	ID        string
	Entries   []listEntry
	Providers []string
	MayChange bool
}

type listEntry struct {
	Selector policy.Selector
	Subject  wire.Subject
	FromFile bool
	// People is how many active people the entry names, and Person the only one.
	People int
	Person *store.Person
}

func (c *call) listView(id string) (listView, error) {
	l, v := listView{peopleList: peopleLists[id], ID: id, MayChange: c.visitor.Admin}, c.view()
	settings, err := c.g.Policy.Settings(v)
	if err != nil {
		return l, err
	}
	file := l.fromFile(c.g.Policy.FileStaff())
	for i, selector := range slices.Concat(file, *l.in(&settings)) {
		people, total, err := c.g.Policy.Selected(v, selector, nil, 1)
		if err != nil {
			return l, err
		}
		entry := listEntry{Selector: selector, FromFile: i < len(file), People: total}
		if entry.Subject, err = c.subjectOf(selector); err != nil {
			return l, err
		}
		if total == 1 {
			entry.Person = &people[0]
		}
		l.Entries = append(l.Entries, entry)
	}
	l.Providers, err = c.providerNames()
	return l, err
}

// subjectOf words a selector, with a person's address in place of their ID.
func (c *call) subjectOf(selector policy.Selector) (wire.Subject, error) {
	subject, err := selector.Subject()
	if err != nil || subject.Kind != wire.SubjectKind(store.GrantPerson) {
		return subject, err
	}
	names, err := c.g.Report.Names(c.view(), []string{subject.Name}, nil)
	subject.Name = cmp.Or(names.People[subject.Name].Label(), subject.Name)
	return subject, err
}

func listAdmins(c *call) (err error) {
	var lists [2]listView
	for i, id := range []string{"admins", "auditors"} {
		if lists[i], err = c.listView(id); err != nil {
			return err
		}
	}
	return render(c, http.StatusOK, "admins", "Admins", lists)
}

// changeList adds an entry to a list of people or removes one, after a preview.
func changeList(c *call) (confirmation, error) {
	l, known := peopleLists[c.Param("list")]
	adding := c.Param("change") == "add"
	if !known || !adding && c.Param("change") != "remove" {
		return confirmation{}, wire.Errorf(wire.CodeNotFound, "there is no such page")
	}
	entry, verb := policy.Selector(c.QueryParam("entry")), "Remove"
	if adding {
		entry, verb = policy.Selector(strings.TrimPrefix(c.QueryParam("idp")+":"+c.QueryParam("kind")+":"+strings.TrimSpace(c.QueryParam("name")), ":")), "Add"
	}
	change := func(s *policy.Settings) {
		list := l.in(s)
		if *list = slices.DeleteFunc(slices.Clone(*list), func(other policy.Selector) bool { return other == entry }); adding {
			*list = append(*list, entry)
		}
	}
	subject, err := c.subjectOf(entry)
	if subject.Kind == wire.Group {
		subject.Name = "the group " + subject.Name
	}
	if err != nil {
		return confirmation{}, err
	}
	q := confirmation{
		Title: verb + " " + subject.Name + "?", Button: verb, Harmless: adding, Back: l.page, Text: []string{l.Title + ": " + strings.ToLower(l.Text[:1]) + l.Text[1:]},
		do: func() error {
			return c.finish(c.g.Policy.UpdateSettings(c.Request().Context(), c.visitor.actor, change), l.page, "The list is saved.")
		},
	}
	settings, err := c.g.Policy.Settings(c.view())
	if err != nil {
		return q, err
	}
	// Those whom the rest of the list names neither gain nor lose.
	s := shift{Gains: true, Before: "Not listed", After: l.right}
	if !adding {
		change(&settings)
		s = shift{Loses: true, Before: s.After, After: s.Before}
	}
	rest := slices.Concat(l.fromFile(c.g.Policy.FileStaff()), *l.in(&settings))
	if s.People, s.Count, err = c.g.Policy.Selected(c.view(), entry, rest, sampleSize); s.Count > 0 {
		q.Shifts = []shift{s}
	} else {
		q.Text = append(q.Text, "Nobody who is in the directory now joins or leaves the list by this.")
	}
	return q, err
}
