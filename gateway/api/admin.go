package api

import (
	"strconv"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/scim"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Admin is the services that only the routes for admins need.
type Admin struct {
	Events *events.Log
	Access *access.Service
	Report *report.Service
	SCIM   *scim.Server
}

// adminAPI lets a script do what the console does.
type adminAPI struct {
	*Server
	Admin
}

// StatusOf returns the HTTP status of a refusal.
func StatusOf(code wire.Code) int { return statuses[code] }

func (s *Server) routeAdmin(services Admin) {
	const root = "/api/v1/admin"
	a, e := adminAPI{s, services}, s.echo
	read := func(next callerHandler) echo.HandlerFunc { return a.guard(false, next) }
	change := func(next callerHandler) echo.HandlerFunc { return a.guard(true, next) }

	e.GET(root+"/overview", read(a.overview))
	e.GET(root+"/people", read(a.listPeople))
	e.GET(root+"/people/:person", read(a.showPerson))
	e.DELETE(root+"/people/:person/logins/:login", change(a.endLogin))
	e.DELETE(root+"/people/:person/devices/:device", change(a.revokeDevice))
	e.POST(root+"/people/:person/devices/:device/restore", change(a.restoreDevice))
	e.POST(wire.PathOffboard, change(s.offboard))
	e.POST(wire.PathReinstate, change(s.reinstate))
	e.GET(root+"/groups", read(a.listGroups))

	e.GET(root+"/rooms", read(a.listRooms))
	e.GET(root+"/rooms/:room/grants", read(a.listGrants))
	e.PUT(root+"/rooms/:room/grants", change(s.setGrant))
	e.POST(root+"/rooms/:room/preview", read(a.previewGrant))
	e.GET(root+"/rooms/:room/explain", read(a.explain))
	e.GET(root+"/rooms/:room/history", read(a.history))
	e.GET(root+"/rooms/:room/writers", read(a.writers))
	e.GET(root+"/rooms/:room/invites", read(a.listInvites))
	e.DELETE(root+"/rooms/:room/invites/:invite", change(s.revokeInvite))
	e.GET(root+"/settings", read(a.showSettings))
	e.PATCH(root+"/settings", change(a.changeSettings))

	e.GET(root+"/providers/:provider", read(a.showProvider))
	e.PUT(root+"/providers/:provider", change(a.saveProvider))
	e.DELETE(root+"/providers/:provider", change(a.deleteProvider))
	e.GET(root+"/keys", read(a.listKeys))
	e.POST(root+"/keys", change(a.rotateKey))
	e.DELETE(root+"/keys/:key", change(a.revokeKey))
	e.GET(root+"/tokens", read(a.listTokens))
	e.DELETE(root+"/tokens/:token", change(a.revokeToken))

	e.GET(root+"/events", read(a.listEvents))
	e.GET(root+"/events/export", read(a.exportEvents))
	e.POST(root+"/events/verify", read(a.verifyEvents))
	e.GET(root+"/failures/:code", read(a.showFailure))
	e.POST(root+"/inspect", read(a.inspect))
}

// guard admits auditors or, for a route that changes something, admins alone. A caller
// who came with an API token has no Session.
func (a adminAPI) guard(changes bool, next callerHandler) echo.HandlerFunc {
	admit := func(c *echo.Context, who caller, rights policy.Rights) error {
		refusal := "only an admin or an auditor can see this"
		switch {
		case rights.Admin, rights.Auditor && !changes:
			return next(c, who)
		case changes:
			refusal = "only an admin can do this"
		}
		entry := events.Entry{Kind: events.RequestRefused, PersonID: who.actor.ID, Detail: events.Detail{"request": c.Path(), "reason": refusal}}
		if err := a.Events.Note(who.actor, entry); err != nil {
			return err
		}
		return wire.Errorf(wire.CodeForbidden, "%s", refusal)
	}
	byLogin := a.loggedIn(func(c *echo.Context, who caller) error {
		rights, err := a.c.Policy.Rights(a.view(c), who.Member)
		if err != nil {
			return err
		}
		return admit(c, who, rights)
	})
	return func(c *echo.Context) error {
		token, _ := bearer(c) // byLogin refuses a request that has none
		if !access.IsToken(token) {
			return byLogin(c)
		}
		actor, rights, err := a.Access.Authenticate(c.Request().Context(), token, address(c))
		if err == nil {
			err = a.take(a.people, "token "+actor.ID+actor.Name)
		}
		if err != nil {
			return err
		}
		return admit(c, caller{actor: actor}, rights)
	}
}

// list is one page of a list.
type list[Item any] struct {
	Items []Item `json:"items"`
	Total int    `json:"total"`
}

// listed answers with a page that the parameters offset and limit select.
func listed[Row, Item any](c *echo.Context, find func(store.Page) ([]Row, int, error), describe func(Row) Item) error {
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	rows, total, err := find(page)
	return reply(c, list[Item]{each(rows, describe), total}, err)
}

func pageOf(c *echo.Context) (page store.Page, err error) {
	const defaultLimit = 100
	page.Limit = defaultLimit
	for name, into := range map[string]*int{"offset": &page.Offset, "limit": &page.Limit} {
		if text := c.QueryParam(name); text != "" {
			if *into, err = strconv.Atoi(text); err != nil || *into < 0 || page.Limit < 1 || page.Limit > store.MaxPage {
				return page, wire.Errorf(wire.CodeBadRequest, "offset is a number from 0, and limit one from 1 to %d", store.MaxPage)
			}
		}
	}
	return page, nil
}

// each converts rows. The result is never nil, which JSON would write as null.
func each[Row, Item any](rows []Row, describe func(Row) Item) []Item {
	items := make([]Item, len(rows))
	for i, row := range rows {
		items[i] = describe(row)
	}
	return items
}
