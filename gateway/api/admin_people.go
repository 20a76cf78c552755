package api

import (
	"errors"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func (a adminAPI) listPeople(c *echo.Context, _ caller) error {
	return listed(c, func(page store.Page) ([]store.Person, int, error) {
		return a.c.Directory.People(a.view(c), directory.PeopleQuery{
			Search: c.QueryParam("search"), Provider: c.QueryParam("provider"), Group: c.QueryParam("group"), Room: c.QueryParam("room"), Page: page,
		})
	}, directory.Describe)
}

func (a adminAPI) listGroups(c *echo.Context, _ caller) error {
	type group struct {
		Provider string `json:"provider"`
		Name     string `json:"name"`
		Members  int    `json:"members"`
	}
	return listed(c, func(page store.Page) ([]directory.GroupSummary, int, error) {
		return a.c.Directory.KnownGroups(a.view(c), c.QueryParam("search"), page)
	}, func(g directory.GroupSummary) group { return group(g) })
}

type personDetail struct {
	Person       wire.Person   `json:"person"`
	Groups       []string      `json:"groups"`
	Devices      []deviceState `json:"devices"`
	Logins       []loginState  `json:"logins"`
	Certificates []heldAccess  `json:"certificates"`
	Rooms        []heldAccess  `json:"rooms"`
}

type deviceState struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	LastLogin time.Time `json:"last_login"`
	Revoked   time.Time `json:"revoked,omitzero"`
}

type loginState struct {
	ID      string    `json:"id"`
	Device  string    `json:"device"`
	Address string    `json:"address"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	Ended   time.Time `json:"ended,omitzero"`
}

type heldAccess struct {
	Room    string       `json:"room"`
	Access  certs.Access `json:"access"`
	Expires time.Time    `json:"expires,omitzero"`
}

func (a adminAPI) showPerson(c *echo.Context, _ caller) error {
	v := a.view(c)
	member, err := a.c.Directory.Person(v, c.Param("person"))
	if err != nil {
		return err
	}
	devices, devicesErr := a.c.Directory.Devices(v, member.ID)
	logins, loginsErr := a.c.Directory.Logins(v, member.ID)
	certificates, certificatesErr := a.c.Directory.Certificates(v, member.ID)
	rooms, roomsErr := a.c.Policy.RoomsOf(v, member)
	return reply(c, personDetail{
		Person: directory.Describe(member.Person), Groups: append([]string{}, member.Groups...),
		Devices: each(devices, func(d store.Device) deviceState {
			return deviceState{d.ID, d.Name, d.LastLogin.Time(), d.Revoked.Time()}
		}),
		Logins: each(logins, func(l store.Login) loginState {
			return loginState{l.ID, l.DeviceID, l.Address, l.Created.Time(), l.Expires.Time(), l.Ended.Time()}
		}),
		Certificates: each(certificates, func(c store.Certificate) heldAccess { return heldAccess{c.Room, c.Access, c.Expires.Time()} }),
		Rooms:        each(rooms, func(r policy.Room) heldAccess { return heldAccess{Room: r.Name, Access: r.Access} }),
	}, errors.Join(devicesErr, loginsErr, certificatesErr, roomsErr))
}

type cutOff struct {
	Logins       int `json:"logins"`
	Certificates int `json:"certificates"`
}

func (a adminAPI) endLogin(c *echo.Context, who caller) error {
	cut, err := a.c.Directory.EndLogin(c.Request().Context(), who.actor, c.Param("person"), c.Param("login"))
	return reply(c, cutOff{cut.Logins, cut.Certificates}, err)
}

func (a adminAPI) restoreDevice(c *echo.Context, who caller) error {
	return noContent(c, a.c.Directory.RestoreDevice(c.Request().Context(), who.actor, c.Param("person"), c.Param("device")))
}

func (a adminAPI) revokeDevice(c *echo.Context, who caller) error {
	cut, err := a.c.Directory.RevokeDevice(c.Request().Context(), who.actor, c.Param("person"), c.Param("device"))
	return reply(c, cutOff{cut.Logins, cut.Certificates}, err)
}
