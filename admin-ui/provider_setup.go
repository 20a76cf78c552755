package adminui

import (
	"cmp"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// generic guides the setup of a provider that has no preset.
var generic = idp.Preset{
	ID: idp.PresetGeneric, Title: "Another provider", IssuerExample: "https://idp.corp.example", MetadataExample: "https://idp.corp.example/metadata",
	OIDCSteps: []idp.SetupStep{
		{Text: "Create a confidential client for the authorization code flow, with this redirect URI.", Copy: idp.CallbackURL},
		{Text: "If the provider offers back-channel logout, enter this logout URI.", Copy: idp.LogoutURL},
		{Text: "Allow refresh tokens, and put the person's groups in a claim."},
		{Text: "Copy the issuer, the client ID and the secret into the form."},
	},
	SAMLSteps: []idp.SetupStep{
		{Text: "Create an application with this entity ID. Once you have saved the form, it also serves Lanyard's metadata.", Copy: idp.MetadataURL},
		{Text: "Enter this assertion consumer URL.", Copy: idp.CallbackURL},
		{Text: "Enter this single logout URL.", Copy: idp.LogoutURL},
		{Text: "Send a lasting NameID, and attributes for the name, the email address and the groups."},
	},
}

// step is a setup step with its address filled in.
type step struct{ Text, Value string }

func stepsOf(guide []idp.SetupStep, urls idp.URLs) (steps []step) {
	for _, s := range guide {
		steps = append(steps, step{s.Text, urls.Get(s.Copy)})
	}
	return steps
}

type chooseView struct {
	Presets                         []idp.Preset
	Preset, Protocol, Name, Problem string
}

func (c *call) choice() chooseView {
	return chooseView{
		Presets: append(idp.Presets(), generic), Preset: c.QueryParam("preset"), Protocol: cmp.Or(c.QueryParam("protocol"), "oidc"),
		Name: cmp.Or(store.Fold(c.QueryParam("name")), "corp"),
	}
}

func chooseProvider(c *call) error { return c.showChoice(nil) }

func (c *call) showChoice(refusal error) (err error) {
	choice := c.choice()
	var status int
	if choice.Problem, status, err = problemOf(refusal); err != nil {
		return err
	}
	return render(c, status, "provider_choose", "Add a provider", choice)
}

// draft is the provider that the form is for, with its secrets hidden: a stored one,
// or a new one from the choice in the query.
func (c *call) draft() (providers.Provider, error) {
	if c.Param("name") != "" {
		p, _, err := c.provider()
		if p.Config = p.Config.Redacted(); p.FromFile {
			return p, wire.Errorf(wire.CodeConflict, "this provider comes from the configuration file: change it there")
		}
		return p, err
	}
	choice := c.choice()
	config := idp.Config{Name: choice.Name, Preset: cmp.Or(choice.Preset, idp.PresetGeneric), OIDC: &idp.OIDCConfig{GroupsClaim: "groups"}}
	if choice.Protocol == "saml" {
		config.OIDC, config.SAML = nil, new(idp.SAMLConfig)
	}
	if preset, ok := idp.PresetByID(config.Preset); ok {
		if config.DisplayName = preset.Title; config.OIDC != nil {
			config.OIDC.GroupsClaim = ""
		}
	}
	return providers.Provider{Config: config.WithDefaults()}, c.g.Providers.CheckNewName(c.view(), config.Name)
}

type providerForm struct {
	Vendor, Back, Problem string
	New                   bool
	Steps                 []step
	Main, More            []field
}

func showProviderForm(c *call) error {
	p, err := c.draft()
	if err != nil {
		return c.refuseDraft(err)
	}
	return c.showProviderForm(p.Config, providerFields(&p.Config), nil)
}

func (c *call) refuseDraft(err error) error {
	if c.Param("name") == "" {
		return c.showChoice(err)
	}
	return err
}

func (c *call) showProviderForm(config idp.Config, fields []field, refusal error) (err error) {
	preset, ok := idp.PresetByID(config.Preset)
	if !ok {
		preset = generic
	}
	guide := [][]idp.SetupStep{preset.OIDCSteps, generic.OIDCSteps}
	if config.SAML != nil {
		guide = [][]idp.SetupStep{preset.SAMLSteps, generic.SAMLSteps}
	}
	guide = slices.DeleteFunc(guide, func(steps []idp.SetupStep) bool { return len(steps) == 0 })
	f := providerForm{Vendor: "your provider", New: c.Param("name") == "", Steps: stepsOf(guide[0], c.g.Providers.URLs(config.Name))}
	if ok {
		f.Vendor = preset.Title
	}
	title := "Edit " + cmp.Or(config.DisplayName, config.Name)
	if f.Back = providersPage + "/" + config.Name; f.New {
		f.Back, title = adminArea+"/add-provider", "Connect "+f.Vendor
	}
	examples := map[string]string{"issuer": preset.IssuerExample, "metadata_url": preset.MetadataExample}
	for _, field := range fields {
		if field.Example = cmp.Or(examples[field.Key], field.Example); field.rare {
			f.More = append(f.More, field)
		} else {
			f.Main = append(f.Main, field)
		}
	}
	var status int
	if f.Problem, status, err = problemOf(refusal); err != nil {
		return err
	}
	f.Problem = inFormWords(f.Problem, fields)
	return render(c, status, "provider_form", title, f)
}

// endsLogins reports whether an edit can take anyone's access away.
func endsLogins(before, after idp.Config) bool {
	narrows := func(before, after []string) bool {
		dropped := func(entry string) bool { return !slices.Contains(after, entry) }
		return len(after) > 0 && (len(before) == 0 || slices.ContainsFunc(before, dropped))
	}
	return narrows(before.AllowedGroups, after.AllowedGroups) || narrows(before.AllowedDomains, after.AllowedDomains) ||
		after.RequireProvisioning && !before.RequireProvisioning || before.TrustUnverifiedEmail && !after.TrustUnverifiedEmail ||
		before.OIDC != nil && before.OIDC.Issuer != after.OIDC.Issuer
}

func saveProvider(c *call) error {
	p, err := c.draft()
	if err != nil {
		return c.refuseDraft(err)
	}
	before, fields := p.Config.Redacted(), providerFields(&p.Config)
	config := p.Config
	if err = fill(fields, c.Request().PostForm); err == nil {
		config, err = c.g.Providers.Unredact(c.view(), p.Config)
	}
	if invalid := config.Validate(); err == nil && invalid != nil { // before any question
		err = wire.Errorf(wire.CodeBadRequest, "%v", invalid)
	}
	if p.Enabled && endsLogins(before, p.Config.WithDefaults()) {
		confirm := checkbox("confirm", "End the logins that these settings no longer allow", "Their certificates are revoked at once. A new issuer, or no longer trusting addresses, ends every login.", new(bool))
		if fields = append(fields, confirm); err == nil && c.Request().PostForm.Get(confirm.Key) == "" {
			err = wire.Errorf(wire.CodeConflict, "these settings can end people's logins, so nothing was saved: tick the box below to confirm, and save again")
		}
	}
	if err == nil {
		err = c.storeProvider(config, p.Enabled)
	}
	if err != nil {
		return c.showProviderForm(p.Config, fields, err)
	}
	return c.done(providersPage+"/"+config.Name, "The settings are saved.")
}
