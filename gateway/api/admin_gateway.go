package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/scim"
	"github.com/lanyard-sso/lanyard/wire"
)

// healthPatience is how long a call waits for the providers' health checks.
const healthPatience = 5 * time.Second

func noContent(c *echo.Context, err error) error {
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (a adminAPI) overview(c *echo.Context, _ caller) error {
	ctx := c.Request().Context()
	totals, totalsErr := a.Report.Totals(a.view(c))
	activity, activityErr := a.Report.Activity(a.view(c), 24, 1)
	statuses, statusesErr := a.Report.Providers(ctx, healthPatience)
	expiring, expiringErr := a.Report.Expiring(ctx, statuses)
	return reply(c, struct {
		report.Totals
		Activity  report.Activity         `json:"activity"`
		Providers []report.ProviderStatus `json:"providers"`
		Expiring  []idp.Expiry            `json:"expiring"`
	}{totals, activity, statuses, expiring}, errors.Join(totalsErr, activityErr, statusesErr, expiringErr))
}

func (a adminAPI) showProvider(c *echo.Context, _ caller) error {
	p, err := a.c.Providers.Known(a.view(c), c.Param("provider"))
	if err != nil {
		return err
	}
	status, statusErr := a.Report.Provider(c.Request().Context(), p, healthPatience)
	activity, activityErr := a.SCIM.Activity(c.Request().Context(), status.Name)
	return reply(c, struct {
		Config idp.Config            `json:"config"`
		Status report.ProviderStatus `json:"status"`
		URLs   idp.URLs              `json:"urls"`
		SCIM   scim.Activity         `json:"scim"`
	}{p.Config.Redacted(), status, a.c.Providers.URLs(status.Name), activity}, errors.Join(statusErr, activityErr))
}

func (a adminAPI) saveProvider(c *echo.Context, who caller) error {
	request, err := read[struct {
		Config  idp.Config `json:"config"`
		Enabled *bool      `json:"enabled"`
	}](c)
	request.Config.Name = cmp.Or(request.Config.Name, c.Param("provider"))
	switch {
	case err != nil:
		return err
	case request.Enabled == nil:
		return wire.Errorf(wire.CodeBadRequest, "enabled is missing: say whether people may log in through this provider")
	case request.Config.Name != c.Param("provider"):
		return wire.Errorf(wire.CodeBadRequest, "the provider's name differs from the one in the path: a provider cannot be renamed")
	}
	if err := a.c.Providers.CheckNewName(a.view(c), request.Config.Name); err != nil && wire.CodeOf(err) != wire.CodeConflict {
		return err
	}
	config, err := a.c.Providers.Unredact(a.view(c), request.Config)
	if err != nil {
		return err
	}
	return noContent(c, a.c.Directory.SaveProvider(c.Request().Context(), who.actor, config, *request.Enabled))
}

func (a adminAPI) deleteProvider(c *echo.Context, who caller) error {
	p, err := a.c.Providers.Known(a.view(c), c.Param("provider"))
	if err != nil {
		return err
	}
	return noContent(c, a.c.Directory.DeleteProvider(c.Request().Context(), who.actor, p.Config.Name))
}

func (a adminAPI) listKeys(c *echo.Context, _ caller) error {
	type key struct {
		ID      string    `json:"id"`
		Root    bool      `json:"root"`
		Held    bool      `json:"held"`
		Created time.Time `json:"created"`
		Expires time.Time `json:"expires,omitzero"`
		Revoked time.Time `json:"revoked,omitzero"`
	}
	all, err := a.c.Keys.List(c.Request().Context())
	return reply(c, each(all, func(k keys.Key) key { return key{k.ID, k.Root, k.Held, k.Created, k.Expires, k.Revoked} }), err)
}

func (a adminAPI) rotateKey(c *echo.Context, who caller) error {
	return noContent(c, a.c.Keys.Rotate(c.Request().Context(), who.actor, nil))
}

func (a adminAPI) revokeKey(c *echo.Context, who caller) error {
	return noContent(c, a.c.Revocations.RevokeIssuer(c.Request().Context(), who.actor, c.Param("key"), nil))
}

func (a adminAPI) listTokens(c *echo.Context, _ caller) error {
	type token struct {
		ID       string    `json:"id"`
		Name     string    `json:"name"`
		ReadOnly bool      `json:"read_only"`
		Creator  string    `json:"creator"`
		Expires  time.Time `json:"expires"`
		LastUsed time.Time `json:"last_used,omitzero"`
	}
	tokens, err := a.Access.Tokens(a.view(c))
	return reply(c, each(tokens, func(t access.Token) token {
		return token{t.ID, t.Name, t.ReadOnly, t.Creator, t.Expires.Time(), t.LastUsed.Time()}
	}), err)
}

func (a adminAPI) revokeToken(c *echo.Context, who caller) error {
	return noContent(c, a.Access.RevokeToken(c.Request().Context(), who.actor, c.Param("token")))
}

func (a adminAPI) listEvents(c *echo.Context, _ caller) error {
	q, err := report.EventQuery(a.view(c), a.c.Directory, c.QueryParams())
	if err != nil {
		return err
	}
	page, err := pageOf(c)
	if err != nil {
		return err
	}
	q.Limit = page.Limit
	found, err := a.Events.List(c.Request().Context(), q)
	return reply(c, each(found, events.RecordOf), err)
}

func (a adminAPI) exportEvents(c *echo.Context, who caller) error {
	q, err := report.EventQuery(a.view(c), a.c.Directory, c.QueryParams())
	if err != nil {
		return err
	}
	return a.Events.Download(c.Response(), c.Request(), who.actor, q, events.Format(c.QueryParam("format")))
}

func (a adminAPI) verifyEvents(c *echo.Context, _ caller) error {
	verified, err := a.Events.Verify(c.Request().Context())
	if broken, ok := errors.AsType[*events.BrokenError](err); ok {
		return wire.Errorf(wire.CodeConflict, "%v", broken)
	}
	return reply(c, struct {
		First int64 `json:"first"`
		Last  int64 `json:"last"`
	}{verified.First, verified.Last}, err)
}

func (a adminAPI) showFailure(c *echo.Context, _ caller) error {
	event, err := a.Events.ByReference(c.Request().Context(), c.Param("code"))
	if event == nil {
		return cmp.Or[error](err, wire.Errorf(wire.CodeNotFound, "no failed login has this reference code"))
	}
	return reply(c, events.RecordOf(*event), nil)
}

func (a adminAPI) inspect(c *echo.Context, _ caller) error {
	request, err := read[struct {
		Chain string    `json:"chain"`
		At    time.Time `json:"at"`
	}](c)
	if err != nil {
		return err
	}
	inspection, err := a.Report.Inspect(a.view(c), request.Chain, request.At)
	return reply(c, inspection, err)
}
