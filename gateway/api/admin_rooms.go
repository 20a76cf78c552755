package api

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

func (a adminAPI) listRooms(c *echo.Context, _ caller) error {
	type room struct {
		Name    string    `json:"name"`
		Label   string    `json:"label"`
		Creator string    `json:"creator"`
		Created time.Time `json:"created"`
	}
	return listed(c, func(page store.Page) ([]store.Room, int, error) {
		return a.c.Policy.Rooms(a.view(c), c.QueryParam("search"), page)
	}, func(r store.Room) room { return room{r.Name, r.Label, r.CreatorID, r.Created.Time()} })
}

// grantRecord is a grant with its history and, in an explanation, its outcome.
type grantRecord struct {
	Grant     wire.Grant     `json:"grant"`
	Created   time.Time      `json:"created"`
	CreatedBy string         `json:"created_by"`
	Ended     time.Time      `json:"ended,omitzero"`
	EndedBy   string         `json:"ended_by,omitempty"`
	Outcome   policy.Outcome `json:"outcome,omitempty"`
}

func (a adminAPI) records(c *echo.Context, grants []store.Grant) ([]grantRecord, error) {
	described, err := a.c.Policy.Describe(a.view(c), grants)
	records := make([]grantRecord, len(described))
	for i, d := range described {
		g := grants[i]
		records[i] = grantRecord{Grant: d, Created: g.Created.Time(), CreatedBy: g.CreatedBy, Ended: g.Ended.Time(), EndedBy: g.EndedBy}
	}
	return records, err
}

func (a adminAPI) listGrants(c *echo.Context, _ caller) error {
	grants, err := a.c.Policy.Grants(a.view(c), c.Param("room"))
	if err != nil {
		return err
	}
	described, err := a.c.Policy.Describe(a.view(c), grants)
	return reply(c, described, err)
}

func (a adminAPI) previewGrant(c *echo.Context, _ caller) error {
	type shift struct {
		Before certs.Access  `json:"before"`
		After  certs.Access  `json:"after"`
		Count  int           `json:"count"`
		People []wire.Person `json:"people"`
	}
	grant, err := read[wire.Grant](c)
	if err != nil {
		return err
	}
	shifts, err := a.c.Policy.Preview(a.view(c), c.Param("room"), grant, policy.MaxSample)
	return reply(c, each(shifts, func(s policy.Shift) shift {
		return shift{s.Before, s.After, s.Count, each(s.People, directory.Describe)}
	}), err)
}

func (a adminAPI) explain(c *echo.Context, _ caller) error {
	v := a.view(c)
	person, err := a.c.Directory.Resolve(v, c.QueryParam("person"), c.QueryParam("provider"))
	if err != nil {
		return err
	}
	member, err := v.WithGroups(person)
	if err != nil {
		return err
	}
	decision, err := a.c.Policy.Explain(v, member, c.Param("room"))
	if err != nil {
		return err
	}
	records, err := a.records(c, each(decision.Reasons, func(r policy.Reason) store.Grant { return r.Grant }))
	for i := range records {
		records[i].Outcome = decision.Reasons[i].Outcome
	}
	return reply(c, struct {
		Access certs.Access  `json:"access"`
		Until  time.Time     `json:"until,omitzero"`
		Grants []grantRecord `json:"grants"`
	}{decision.Access, decision.Until, records}, err)
}

func (a adminAPI) history(c *echo.Context, _ caller) error {
	room, err := a.c.Policy.Room(a.view(c), c.Param("room"))
	if err != nil {
		return err
	}
	return listed(c, func(page store.Page) ([]grantRecord, int, error) {
		grants, total, err := a.c.Policy.History(a.view(c), room.Name, page)
		if err != nil {
			return nil, 0, err
		}
		records, err := a.records(c, grants)
		return records, total, err
	}, func(r grantRecord) grantRecord { return r })
}

func (a adminAPI) writers(c *echo.Context, _ caller) error {
	room, err := a.c.Policy.Room(a.view(c), c.Param("room"))
	if err != nil {
		return err
	}
	from, to, err := report.Span(c.QueryParam("date"))
	if err != nil {
		return err
	} else if from.IsZero() {
		return wire.Errorf(wire.CodeBadRequest, "date is missing: give a day such as 2027-03-31, or a time")
	}
	grants, writers, err := a.Report.Writers(a.view(c), room.Name, from, to)
	if err != nil {
		return err
	}
	records, err := a.records(c, grants)
	return reply(c, struct {
		Grants  []grantRecord   `json:"grants"`
		Holders []report.Writer `json:"certificate_holders"`
	}{records, writers}, err)
}

func (a adminAPI) listInvites(c *echo.Context, _ caller) error {
	room, err := a.c.Policy.Room(a.view(c), c.Param("room"))
	if err != nil {
		return err
	}
	return listed(c, func(page store.Page) ([]wire.Invite, int, error) {
		return a.c.Policy.Invites(a.view(c), policy.InviteQuery{Room: room.Name, Page: page})
	}, func(i wire.Invite) wire.Invite { return i })
}

func (a adminAPI) showSettings(c *echo.Context, _ caller) error {
	settings, err := a.c.Policy.Settings(a.view(c))
	return reply(c, settings, err)
}

// changeSettings replaces the settings that the request names, and keeps the others.
func (a adminAPI) changeSettings(c *echo.Context, who caller) error {
	patch, err := read[settingsPatch](c)
	if err == nil {
		err = a.c.Policy.UpdateSettings(c.Request().Context(), who.actor, func(s *policy.Settings) {
			_ = json.Unmarshal(patch, s) // reading it has shown that it fits
		})
	}
	if err != nil {
		return err
	}
	return a.showSettings(c, who)
}

// settingsPatch is the JSON of some of the fields of policy.Settings.
type settingsPatch []byte

func (p *settingsPatch) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	*p = bytes.Clone(text)
	return decoder.Decode(new(policy.Settings))
}
