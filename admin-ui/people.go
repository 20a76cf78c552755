package adminui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// listing is one page of a list that can be searched.
type listing[Row any] struct {
	Search string
	Rows   []Row
	Pager  pager
}

func listingOf[Row any](c *call, rows []Row, total int) listing[Row] {
	return listing[Row]{c.QueryParam("q"), rows, c.pager(total)}
}

type peopleView struct {
	listing[store.Person]
	Provider, Group string
}

func listPeople(c *call) error {
	q := directory.PeopleQuery{Search: c.QueryParam("q"), Provider: c.QueryParam("idp"), Group: c.QueryParam("group"), Page: c.page()}
	if !store.IsText(q.Provider+q.Group, 2*directory.MaxValue) {
		return wire.Errorf(wire.CodeNotFound, "there is no such group")
	}
	people, total, err := c.g.Directory.People(c.view(), q)
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, "people", cmp.Or(q.Group, "People"), peopleView{listingOf(c, people, total), q.Provider, q.Group})
}

func listGroups(c *call) error {
	groups, total, err := c.g.Directory.KnownGroups(c.view(), c.QueryParam("q"), c.page())
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, "groups", "Groups", listingOf(c, groups, total))
}

type personView struct {
	store.Member
	Rights policy.Rights
	// Path starts the links that act on the person, and Own is set on their own page.
	Path string
	Own  bool
	// RoomPage is Options.RoomPage.
	RoomPage string
	// MayEnd is whether the visitor may end the person's logins.
	MayEnd       bool
	Devices      []store.Device
	DeviceNames  map[string]string
	Logins       []store.Login
	Certificates []store.Certificate
	Rooms        listing[policy.Room]
	Copies       copyList
	Names        report.Names
}

// subject is the person whom a call is about, and the path of their page.
func (c *call) subject() (member store.Member, path string, err error) {
	if c.area == ownArea {
		member, err = c.g.Directory.Person(c.view(), c.visitor.Session.Member.ID)
		return member, ownArea + "/", err
	}
	member, err = c.g.Directory.Person(c.view(), c.Param("person"))
	return member, adminArea + "/people/" + member.ID, err
}

func showPerson(c *call) error {
	member, path, err := c.subject()
	if err != nil {
		return err
	}
	v, own := c.view(), c.area == ownArea
	p := personView{Member: member, Path: path, Own: own, MayEnd: own || c.visitor.Admin, DeviceNames: map[string]string{}}
	title := personName(member.Person)
	if own {
		p.Path, p.RoomPage, title = ownArea, c.options.RoomPage, "Your devices and rooms"
	}
	if p.Rights, err = c.g.Policy.Rights(v, member); err != nil {
		return err
	}
	if p.Devices, err = c.g.Directory.Devices(v, member.ID); err != nil {
		return err
	}
	for _, device := range p.Devices {
		p.DeviceNames[device.ID] = device.Name
	}
	if p.Logins, err = c.g.Directory.Logins(v, member.ID); err != nil {
		return err
	}
	// Every live login is shown, since each may need ending, and the latest few others.
	ended := 0
	p.Logins = slices.DeleteFunc(p.Logins, func(l store.Login) bool {
		if !l.Live(v.Now) {
			ended++
		}
		return !l.Live(v.Now) && ended > sampleSize
	})
	if p.Certificates, err = c.g.Directory.Certificates(v, member.ID); err != nil {
		return err
	}
	var certified []string
	for _, certificate := range p.Certificates {
		certified = append(certified, certificate.Room)
	}
	if p.Names, err = c.g.Report.Names(v, nil, certified); err != nil {
		return err
	}
	if p.Copies, err = c.copyList(policy.InviteQuery{MakerID: member.ID}); err != nil {
		return err
	}
	rooms, err := c.g.Policy.RoomsOf(v, member)
	if err != nil {
		return err
	}
	first := min(c.page().Offset, len(rooms))
	p.Rooms = listingOf(c, rooms[first:min(first+pageSize, len(rooms))], len(rooms))
	return render(c, http.StatusOK, "person", title, p)
}

const filesStayReadable = "Files that they already hold stay readable, like an emailed attachment."

func offboard(c *call) (confirmation, error) {
	member, path, err := c.subject()
	return confirmation{
		Title: "Offboard " + personName(member.Person) + "?", Button: "Offboard", Back: path,
		Text: []string{
			"This ends all their logins, revokes their certificates and the copies that they shared, and closes their connections to every room. They stay out whatever their identity provider says, until an admin reinstates them.",
			filesStayReadable,
		},
		do: func() error {
			done, err := c.g.Directory.Offboard(c.Request().Context(), c.visitor.actor, member.ID)
			if err != nil {
				return err
			}
			return render(c, http.StatusOK, "offboarded", personName(member.Person)+" is offboarded", done)
		},
	}, err
}

func reinstate(c *call) (confirmation, error) {
	member, path, err := c.subject()
	return confirmation{
		Title: "Reinstate " + personName(member.Person) + "?", Button: "Reinstate", Harmless: true, Back: path,
		Text: []string{"They can log in again if their identity provider lets them, and every grant that names them holds again."},
		do: func() error {
			_, err := c.g.Directory.Reinstate(c.Request().Context(), c.visitor.actor, member.ID)
			return c.finish(err, path, personName(member.Person)+" is reinstated.")
		},
	}, err
}

func cutOff(cut directory.Cut) string {
	return fmt.Sprintf("Ended %s and revoked %s.", count(cut.Logins, "login"), count(cut.Certificates, "certificate"))
}

// device is subject, with the device of theirs that the path names.
func (c *call) device() (member store.Member, device store.Device, path string, err error) {
	if member, path, err = c.subject(); err != nil {
		return member, device, path, err
	}
	devices, err := c.g.Directory.Devices(c.view(), member.ID)
	i := slices.IndexFunc(devices, func(d store.Device) bool { return d.ID == c.Param("device") })
	if i < 0 {
		return member, device, path, cmp.Or[error](err, wire.Errorf(wire.CodeNotFound, "there is no such device"))
	}
	return member, devices[i], path, nil
}

func restoreDevice(c *call) (confirmation, error) {
	member, device, path, err := c.device()
	return confirmation{
		Title: "Allow " + cmp.Or(device.Name, "this device") + " again?", Button: "Allow device", Harmless: true, Back: path,
		Text: []string{personName(member.Person) + " can then log in on it. Do this only if the device is back in their hands."},
		do: func() error {
			return c.finish(c.g.Directory.RestoreDevice(c.Request().Context(), c.visitor.actor, member.ID, device.ID), path, "The device can log in again.")
		},
	}, err
}

func revokeDevice(c *call) (confirmation, error) {
	member, device, path, err := c.device()
	return confirmation{
		Title: "Revoke " + cmp.Or(device.Name, "this device") + "?", Button: "Revoke device", Back: path,
		Text: []string{
			"This ends the logins of " + personName(member.Person) + " on that device, and revokes their certificates. It stays out until an admin allows it again.",
			"Files that are already on the device stay readable.",
		},
		do: func() error {
			cut, err := c.g.Directory.RevokeDevice(c.Request().Context(), c.visitor.actor, member.ID, device.ID)
			return c.finish(err, path, cutOff(cut))
		},
	}, err
}

func endLogin(c *call) (confirmation, error) {
	member, path, err := c.subject()
	return confirmation{
		Title: "End this login?", Button: "End login", Back: path,
		Text: []string{"Its certificates are revoked at once. The other logins of " + personName(member.Person) + " go on, and they can log in again."},
		do: func() error {
			cut, err := c.g.Directory.EndLogin(c.Request().Context(), c.visitor.actor, member.ID, c.Param("login"))
			return c.finish(err, path, cutOff(cut))
		},
	}, err
}
