package adminui

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/wire"
)

// field is one setting in a form, bound to where its value goes. Its Key is the
// setting's name in the configuration file.
type field struct {
	Key, Label, Help, Example string
	// Input is text, date, secret, lines, select or checkbox.
	Input   string
	Value   string
	Options []string

	rare bool
	set  func(string) error
}

func text(key, label, help string, value *string) field {
	return field{Key: key, Label: label, Help: help, Input: "text", Value: *value, set: func(typed string) error {
		*value = typed
		return nil
	}}
}

func (f field) as(input string, options ...string) field {
	f.Input, f.Options = input, options
	return f
}

// secret keeps the value that it has unless a new one is typed.
func secret(key, label string, value *string) field {
	f := text(key, label, "It is stored encrypted, and never shown again.", value).as("secret")
	if *value != "" {
		f.Help = "Leave this empty to keep the stored secret."
	}
	f.set = func(typed string) error {
		*value = cmp.Or(strings.TrimSpace(typed), *value)
		return nil
	}
	return f
}

// list takes one item a line, or several between the separators.
func list(key, label, help, separators string, values *[]string) field {
	return field{Key: key, Label: label, Help: help, Input: "lines", Value: strings.Join(*values, "\n"), set: func(typed string) error {
		*values = splitList(typed, separators)
		return nil
	}}
}

func checkbox(key, label, help string, value *bool) field {
	f := field{Key: key, Label: label, Help: help, Input: "checkbox", set: func(typed string) error {
		*value = typed != ""
		return nil
	}}
	if *value {
		f.Value = "Yes"
	}
	return f
}

func duration(key, label, help string, value *idp.Duration) field {
	f := field{Key: key, Label: label, Help: help, Input: "text", Example: "8h", set: func(typed string) error {
		return value.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(typed), "0")))
	}}
	if *value != 0 {
		f.Value = time.Duration(*value).String()
	}
	return f
}

func rarely(fields ...field) []field {
	for i := range fields {
		fields[i].rare = true
	}
	return fields
}

// fill takes the typed values. It keeps them in the fields too, to show the form again.
func fill(fields []field, form url.Values) (refusal error) {
	for i, f := range fields {
		if fields[i].Value = form.Get(f.Key); f.Input == "secret" && fields[i].Value != "" {
			fields[i].Value, fields[i].Help = "", "Enter it again: nothing was saved."
		}
		if err := f.set(form.Get(f.Key)); err != nil {
			refusal = wire.Errorf(wire.CodeBadRequest, "%s: %v", f.Label, err)
		}
	}
	return refusal
}

// inFormWords names each setting in a refusal by its label, in place of its key.
func inFormWords(problem string, fields []field) string {
	pairs := []string{", saml.metadata_file and", " and"}
	for _, f := range fields { // metadata_url comes before metadata, which it starts with
		label := "“" + f.Label + "”"
		if pairs = append(pairs, "oidc."+f.Key, label, "saml."+f.Key, label); strings.Contains(f.Key, "_") {
			pairs = append(pairs, " "+f.Key, " "+label)
		}
	}
	return strings.NewReplacer(pairs...).Replace(problem)
}

// providerFields binds a form to a provider. Settings that it leaves out, such as
// workloads, keep their values.
func providerFields(c *idp.Config) []field {
	trust := checkbox("trust_unverified_email", "Trust addresses that are not marked as verified",
		"Allowed domains and grants by address need this if the provider marks none, as with SAML. Tick it only if people cannot edit their own address there.", &c.TrustUnverifiedEmail)
	trust.rare = c.SAML == nil && c.Preset != idp.PresetADFS
	return slices.Concat(
		[]field{text("display_name", "Display name", "People see it when there are several providers.", &c.DisplayName)},
		oidcFields(c.OIDC), samlFields(c.SAML),
		[]field{
			list("allowed_domains", "Allowed domains", "One a line. Empty allows any.", ",; \t", &c.AllowedDomains),
			list("allowed_groups", "Allowed groups", "One a line. Empty allows everyone whom the provider signs in.", "", &c.AllowedGroups),
			trust,
		},
		rarely(
			duration("max_login_age", "Longest login", "The default is 30 days if the provider gives refresh tokens, and 8 hours if not.", &c.MaxLoginAge),
			text("previous_issuer", "Previous issuer", "Only if the provider has moved. Its people and their grants then pass to the new issuer.", &c.PreviousIssuer),
			checkbox("require_provisioning", "Require SCIM provisioning", "Refuse people whom SCIM has not created.", &c.RequireProvisioning),
			checkbox("logout_ends_all", "A logout ends all of a person's logins", "Otherwise it ends only the session that the provider names.", &c.LogoutEndsAll),
		),
	)
}

func oidcFields(o *idp.OIDCConfig) []field {
	if o == nil {
		return nil
	}
	return append([]field{
		text("issuer", "Issuer", "Exactly as the provider writes it, with any final slash.", &o.Issuer),
		text("client_id", "Client ID", "", &o.ClientID),
		secret("client_secret", "Client secret", &o.ClientSecret),
		text("client_secret_expires", "Secret expires", "Optional. The overview warns you 30 days before.", &o.ClientSecretExpires).as("date"),
		text("groups_claim", "Groups claim", "A claim's name, or a path such as realm_access.roles.", &o.GroupsClaim),
	}, rarely(
		list("scopes", "Scopes", "One a line, beside openid. Empty asks for profile, email and groups.", ", ", &o.Scopes),
		text("offline_access", "How to ask for a refresh token", "", &o.OfflineAccess).as("select", idp.OfflineScope, idp.OfflineConsent, idp.OfflineGoogle, idp.OfflineNone),
		text("client_auth", "Client authentication", "", &o.ClientAuth).as("select", "basic", "post"),
		text("email_claim", "Email claim", "", &o.EmailClaim),
		text("name_claim", "Name claim", "", &o.NameClaim),
		text("stable_id_claim", "Stable ID claim", "What SCIM's externalId matches, if that is not the subject.", &o.StableIDClaim),
		text("groups_separator", "Groups separator", "If all groups come in one string.", &o.GroupsSeparator),
		checkbox("skip_userinfo", "Skip userinfo", "Take all claims from the ID token.", &o.SkipUserInfo),
	)...)
}

func samlFields(s *idp.SAMLConfig) []field {
	if s == nil {
		return nil
	}
	return append([]field{
		text("metadata_url", "Metadata URL", "Lanyard follows it when the provider's certificate changes.", &s.MetadataURL),
		text("metadata", "Metadata XML", "If there is no URL, paste the XML or choose its file.", &s.Metadata).as("lines"),
		text("groups_attribute", "Groups attribute", "", &s.GroupsAttribute),
	}, rarely(
		text("name_id_format", "NameID format", "", &s.NameIDFormat).as("select", "persistent", "email", "transient", "unspecified"),
		text("subject_attribute", "Subject attribute", "Names the person instead of the NameID.", &s.SubjectAttribute),
		text("email_attribute", "Email attribute", "Empty tries the usual names.", &s.EmailAttribute),
		text("name_attribute", "Name attribute", "Empty tries the usual names.", &s.NameAttribute),
		text("stable_id_attribute", "Stable ID attribute", "What SCIM's externalId matches, if that is not the subject.", &s.StableIDAttribute),
		text("groups_separator", "Groups separator", "If all groups come in one value.", &s.GroupsSeparator),
		text("idp_entity_id", "The provider's entity ID", "If the metadata lists several.", &s.IDPEntityID),
		text("entity_id", "Lanyard's entity ID", "Empty uses Lanyard's metadata URL.", &s.EntityID),
	)...)
}
