package adminui

import (
	"net/http"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/scim"
	"github.com/lanyard-sso/lanyard/internal/b64"
)

const providersPage = adminArea + "/providers"

func listProviders(c *call) error {
	statuses, err := c.g.Report.Providers(c.Request().Context(), healthPatience)
	if err != nil {
		return err
	}
	return render(c, http.StatusOK, "providers", "Providers", statuses)
}

func (c *call) providerNames() (names []string, err error) {
	enabled, err := c.g.Providers.Enabled(c.view())
	for _, p := range enabled {
		names = append(names, p.Config.Name)
	}
	return names, err
}

// provider is the provider that a call is about, and the path of its page.
func (c *call) provider() (providers.Provider, string, error) {
	p, err := c.g.Providers.Known(c.view(), c.Param("name"))
	if err != nil {
		return providers.Provider{}, "", err
	}
	return *p, providersPage + "/" + p.Config.Name, nil
}

type providerView struct {
	report.ProviderStatus
	Path, Issuer string
	MayChange    bool
	URLs         idp.URLs
	Settings     []field
	Workloads    []idp.Workload
	SCIMSteps    []step
	// Rotating is set while two SCIM tokens are valid.
	Rotating bool
	Requests []scim.Request
}

func showProvider(c *call) error {
	p, path, err := c.provider()
	if err != nil {
		return err
	}
	ctx, config := c.Request().Context(), p.Config.Redacted()
	view := providerView{
		Path: path, Issuer: p.Issuer, MayChange: c.visitor.Admin && !p.FromFile, URLs: c.g.Providers.URLs(config.Name),
		Workloads: config.Workloads, Rotating: config.SCIMTokenNext != "",
		Settings: slices.DeleteFunc(providerFields(&config), func(f field) bool { return f.Value == "" }),
	}
	if view.ProviderStatus, err = c.g.Report.Provider(ctx, &p, healthPatience); err != nil {
		return err
	}
	preset, _ := idp.PresetByID(config.Preset)
	view.SCIMSteps = stepsOf(preset.SCIMSteps, view.URLs)
	activity, err := c.g.SCIM.Activity(ctx, config.Name)
	if err != nil {
		return err
	}
	view.Requests = slices.Concat(activity.Requests[:min(len(activity.Requests), maxListed)], activity.Refused[:min(len(activity.Refused), sampleSize)])
	slices.SortStableFunc(view.Requests, func(a, b scim.Request) int { return b.At.Compare(a.At) })
	return render(c, http.StatusOK, "provider", config.DisplayName, view)
}

func (c *call) storeProvider(config idp.Config, enabled bool) error {
	return c.g.Directory.SaveProvider(c.Request().Context(), c.visitor.actor, config, enabled)
}

func enableProvider(c *call) (confirmation, error) {
	p, path, err := c.provider()
	if err != nil {
		return confirmation{}, err
	}
	q := confirmation{
		Title: "Switch " + p.Config.DisplayName + " on?", Button: "Switch on", Harmless: true, Back: path,
		Text: []string{"Everyone whom it signs in and its settings admit can then log in. A room that was made at another provider stays closed to them until its owner adds a grant."},
		do:   func() error { return c.finish(c.storeProvider(p.Config, true), path, p.Config.DisplayName+" is on.") },
	}
	trial, err := c.g.Access.LastTrial(c.view(), c.visitor.tester(), p.Config)
	if trial == nil || trial.Failure != nil {
		q.Text = append(q.Text, "You have not had a successful test login with these settings.")
	}
	return q, err
}

func disableProvider(c *call) (confirmation, error) {
	p, path, err := c.provider()
	return confirmation{
		Title: "Switch " + p.Config.DisplayName + " off?", Button: "Switch off", Back: path,
		Text: []string{"This ends every login through it at once, and revokes their certificates. Its people and their grants stay."},
		do:   func() error { return c.finish(c.storeProvider(p.Config, false), path, p.Config.DisplayName+" is off.") },
	}, err
}

func deleteProvider(c *call) (confirmation, error) {
	p, path, err := c.provider()
	return confirmation{
		Title: "Delete " + p.Config.DisplayName + "?", Button: "Delete provider", Back: path,
		Text: []string{"This ends every login through it, and erases its settings and secrets. Its people and their grants stay, so its name is kept for the same issuer."},
		do: func() error {
			return c.finish(c.g.Directory.DeleteProvider(c.Request().Context(), c.visitor.actor, p.Config.Name), providersPage, p.Config.DisplayName+" is deleted.")
		},
	}, err
}

func newSCIMToken(c *call) (confirmation, error) {
	p, path, err := c.provider()
	slot, text := &p.Config.SCIMToken, "With it, the provider can create and deactivate people and change groups."
	switch {
	case p.Config.SCIMTokenNext != "":
		slot, text = &p.Config.SCIMTokenNext, "It replaces the newer of the two tokens, which stops working at once."
	case p.Config.SCIMToken != "":
		slot, text = &p.Config.SCIMTokenNext, "The present token goes on working until you retire it, so provisioning need not pause."
	}
	return confirmation{
		Title: "Create a SCIM token?", Text: []string{text}, Button: "Create token", Harmless: p.Config.SCIMTokenNext == "", Back: path,
		do: func() error {
			*slot = "lanyard_scim_v1_" + b64.Random(32)
			if err := c.storeProvider(p.Config, p.Enabled); err != nil {
				return err
			}
			return render(c, http.StatusOK, "secret", "Your new SCIM token", secretView{
				Text: "Enter both values in the provider's provisioning settings.", Back: path,
				Values: []copyable{{"Token", *slot}, {"SCIM base URL", c.g.Providers.URLs(p.Config.Name).SCIM}},
			})
		},
	}, err
}

func retireSCIMToken(c *call) (confirmation, error) {
	p, path, err := c.provider()
	text := "The older token stops working. Make sure that the provider has the newer one."
	if p.Config.SCIMTokenNext == "" {
		text = "It is the only token, so provisioning stops: Lanyard will no longer hear at once when someone leaves."
	}
	return confirmation{
		Title: "Retire the SCIM token?", Text: []string{text}, Button: "Retire token", Back: path,
		do: func() error {
			p.Config.SCIMToken, p.Config.SCIMTokenNext = p.Config.SCIMTokenNext, ""
			return c.finish(c.storeProvider(p.Config, p.Enabled), path, "The token is retired.")
		},
	}, err
}
