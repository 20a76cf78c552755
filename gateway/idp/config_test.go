package idp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/lanyard-sso/lanyard/gateway/idp"
)

const oidcSettings = `oidc: {issuer: "https://idp.example", client_id: lanyard, client_secret: "…", groups_claim: groups}`

func parse(t *testing.T, text string) (c idp.Config) {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil {
		t.Fatal(err)
	}
	return c
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func wantError(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("want an error with %q, got: %v", mention, err)
	}
}

func TestTheSmallestConfiguration(t *testing.T) {
	c := parse(t, "name: corp\n"+oidcSettings+"\nscim_token: long-enough")
	equal(t, c.Validate(), nil)
	equal(t, c.SCIMTokens(), []string{"long-enough"})
	equal(t, []time.Duration{c.LoginAge(false), c.LoginAge(true)}, []time.Duration{8 * time.Hour, 720 * time.Hour})
}

func TestAConfigSurvivesJSON(t *testing.T) {
	c := parse(t, "name: corp\n"+oidcSettings+"\nmax_login_age: 90m\nscim_token: old-token\nscim_token_next: new-token")
	text, err := json.Marshal(c)
	equal(t, err, nil)
	var back idp.Config
	equal(t, json.Unmarshal(text, &back), nil)
	equal(t, back, c)
	equal(t, back.LoginAge(true), 90*time.Minute)

	hidden := c.Redacted()
	equal(t, append(hidden.SCIMTokens(), hidden.OIDC.ClientSecret), []string{"(hidden)", "(hidden)", "(hidden)"})
	equal(t, c, back)
	wantError(t, yaml.Unmarshal([]byte("max_login_age: 8"), &c), "such as 30m")
}

func TestValidationNamesTheCause(t *testing.T) {
	issuer := func(address string) string {
		return "name: corp\n" + strings.Replace(oidcSettings, "https://idp.example", address, 1)
	}
	valid := issuer("https://idp.example") + "\n"
	workload := func(claims string) string {
		return valid + `workloads: [{name: ci, issuer: "https://ci.example", audience: lanyard, claims: {` + claims + `}}]`
	}
	for text, mention := range map[string]string{
		"name: Corp/EU\n" + oidcSettings:       "name must be",
		"name: corp":                           "exactly one of oidc and saml",
		valid + "saml: {metadata: x}":          "exactly one of oidc and saml",
		"name: corp\noidc: {}":                 "oidc.issuer: it is missing; oidc.client_id is missing; oidc.client_secret is missing",
		issuer("idp.example"):                  "must start with https://",
		issuer("http://idp.example"):           "must use https",
		issuer("https://accounts.google.com"):  "any Google account",
		valid + "preset: azure":                "entra, okta",
		valid + "scim_token: abc":              "openssl rand",
		valid + "scim_token_file: token":       "configuration file only",
		valid + "allowed_domains: ['a.b,c.d']": "one domain",
		valid + "allowed_domains: ['*.a.b']":   "one domain",
		valid + "allowed_domains: ['@']":       "one domain",
		valid + "allowed_domains: [' ']":       "allowed_domains has only blank",
		valid + "allowed_groups: ['']":         "allowed_groups has only blank",
		valid + "max_login_age: -1h":           "max_login_age",
		"name: corp\nsaml: {}":                 "exactly one of saml.metadata_url",
		workload(""):                           "whose tokens count",
		workload("aud: lanyard"):               "whose tokens count",
		workload("sub: '*'"):                   "claims.sub",
		workload("sub: 'repo:*/site'"):         "claims.sub",

		issuer("https://idp.example/.well-known/openid-configuration"): "probably https://idp.example",
		"name: corp\nsaml: {metadata: x, name_id_format: transient}":   "subject_attribute",
	} {
		wantError(t, parse(t, text).Validate(), mention)
	}
}

func TestCase01EntraSharedEndpointsAreRefusedAtSetup(t *testing.T) {
	c := parse(t, "name: corp\n"+oidcSettings)
	for _, tenant := range []string{"common", "Organizations", "consumers", "{tenantid}"} {
		for _, host := range []string{"login.microsoftonline.com", "login.microsoftonline.us"} {
			c.OIDC.Issuer = "https://" + host + "/" + tenant + "/v2.0"
			wantError(t, c.Validate(), "(tenant) ID")
		}
	}
}

func TestValuesAsPeoplePasteThem(t *testing.T) {
	typed := parse(t, `{name: corp, preset: " Okta", allowed_domains: ["@Corp.Example ", ""], allowed_groups: [" eng"],
  oidc: {issuer: " https://id.corp.example/ ", client_id: "id\n", client_secret: "secret\r\n", scopes: ["email profile"]}}`)
	equal(t, typed.Validate(), nil)
	c := typed.WithDefaults()
	equal(t, [][]string{c.AllowedDomains, c.AllowedGroups}, [][]string{{"corp.example"}, {"eng"}})
	equal(t, *c.OIDC, idp.OIDCConfig{
		Issuer: "https://id.corp.example/", ClientID: "id", ClientSecret: "secret", Scopes: []string{"email", "profile"},
		OfflineAccess: idp.OfflineScope, GroupsClaim: "groups",
	})
	equal(t, c.WithDefaults(), c)
	equal(t, typed.OIDC.ClientID, "id\n")
}

func TestAnIssuerSelectsItsPreset(t *testing.T) {
	presetOf := func(chosen, issuer string) string {
		return idp.Config{Preset: chosen, OIDC: &idp.OIDCConfig{Issuer: issuer}}.WithDefaults().Preset
	}
	for _, p := range idp.Presets() {
		equal(t, presetOf("", p.IssuerExample), p.ID)
		equal(t, presetOf(idp.PresetGeneric, p.IssuerExample), idp.PresetGeneric)
	}
	equal(t, presetOf("", "https://accounts.google.com.idp.example"), "")
}

func TestSecretsFromFiles(t *testing.T) {
	dir := t.TempDir()
	c := parse(t, "name: corp\noidc: {issuer: 'https://idp.example', client_id: id, client_secret_file: secret}")
	_, err := c.ReadFiles(dir)
	wantError(t, err, "oidc.client_secret_file")

	for _, content := range []string{"s3", "s3\n", "\ufeffs3\r\n", "\xff\xfes\x003\x00\r\x00\n\x00"} {
		equal(t, os.WriteFile(filepath.Join(dir, "secret"), []byte(content), 0o600), nil)
		read, err := c.ReadFiles(dir)
		equal(t, []any{err, read.OIDC.ClientSecret, read.Validate()}, []any{nil, "s3", nil})
	}

	equal(t, os.WriteFile(filepath.Join(dir, "secret"), []byte("\n"), 0o600), nil)
	_, err = c.ReadFiles(dir)
	wantError(t, err, "is empty")
	c.OIDC.ClientSecret = "inline"
	_, err = c.ReadFiles(dir)
	wantError(t, err, "not both")
}
