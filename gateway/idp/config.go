package idp

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Config is one provider, from the configuration file or the console. Its
// JSON holds secrets: encrypt it at rest, and show only [Config.Redacted].
type Config struct {
	// Name is part of the provider's URLs and of each person's key.
	Name string `yaml:"name" json:"name"`
	// DisplayName labels the login button.
	DisplayName string `yaml:"display_name,omitempty" json:"display_name,omitempty"`
	// Preset is the ID of a [Preset]. Without it, a well-known OIDC issuer
	// selects one; "generic" selects none.
	Preset string `yaml:"preset,omitempty" json:"preset,omitempty"`

	// PreviousIssuer hands the people and grants that Name had at that issuer to this one.
	PreviousIssuer string `yaml:"previous_issuer,omitempty" json:"previous_issuer,omitempty"`

	// Exactly one of OIDC and SAML is set.
	OIDC *OIDCConfig `yaml:"oidc,omitempty" json:"oidc,omitempty"`
	SAML *SAMLConfig `yaml:"saml,omitempty" json:"saml,omitempty"`

	SCIMToken     string `yaml:"scim_token,omitempty" json:"scim_token,omitempty"`
	SCIMTokenFile string `yaml:"scim_token_file,omitempty" json:"scim_token_file,omitempty"`
	// SCIMTokenNext is valid beside SCIMToken, during a rotation.
	SCIMTokenNext     string `yaml:"scim_token_next,omitempty" json:"scim_token_next,omitempty"`
	SCIMTokenNextFile string `yaml:"scim_token_next_file,omitempty" json:"scim_token_next_file,omitempty"`
	// RequireProvisioning refuses people whom SCIM never mentioned.
	RequireProvisioning bool `yaml:"require_provisioning,omitempty" json:"require_provisioning,omitempty"`

	// A person must match one entry of each list that is not empty.
	AllowedGroups  []string `yaml:"allowed_groups,omitempty" json:"allowed_groups,omitempty"`
	AllowedDomains []string `yaml:"allowed_domains,omitempty" json:"allowed_domains,omitempty"`
	// TrustUnverifiedEmail counts an email as verified when the provider does
	// not say either way, as Entra ID and SAML do not.
	TrustUnverifiedEmail bool `yaml:"trust_unverified_email,omitempty" json:"trust_unverified_email,omitempty"`
	// MaxLoginAge ends every login: see [Config.LoginAge].
	MaxLoginAge Duration `yaml:"max_login_age,omitempty" json:"max_login_age,omitempty"`
	// LogoutEndsAll makes a [Logout] of one session end all logins of the
	// person it belongs to. The gateway applies it.
	LogoutEndsAll bool `yaml:"logout_ends_all,omitempty" json:"logout_ends_all,omitempty"`

	// Workloads may sign in with an ID token, and hold this provider's groups.
	Workloads []Workload `yaml:"workloads,omitempty" json:"workloads,omitempty"`
}

// OIDCConfig connects an OpenID Connect provider.
type OIDCConfig struct {
	// Issuer is compared exactly, with any final slash.
	Issuer           string `yaml:"issuer" json:"issuer"`
	ClientID         string `yaml:"client_id" json:"client_id"`
	ClientSecret     string `yaml:"client_secret,omitempty" json:"client_secret,omitempty"`
	ClientSecretFile string `yaml:"client_secret_file,omitempty" json:"client_secret_file,omitempty"`
	// ClientSecretExpires is a date such as 2028-01-31, for a warning.
	ClientSecretExpires string `yaml:"client_secret_expires,omitempty" json:"client_secret_expires,omitempty"`
	// ClientAuth is "basic" or "post". The default follows discovery.
	ClientAuth string `yaml:"client_auth,omitempty" json:"client_auth,omitempty"`
	// Scopes are asked for beside openid. The default is profile and email,
	// and groups if GroupsClaim is set and the provider offers that scope.
	Scopes []string `yaml:"scopes,omitempty" json:"scopes,omitempty"`
	// OfflineAccess is how to ask for a refresh token: an Offline constant.
	OfflineAccess string `yaml:"offline_access,omitempty" json:"offline_access,omitempty"`
	// SkipUserInfo takes all claims from the ID token.
	SkipUserInfo bool `yaml:"skip_userinfo,omitempty" json:"skip_userinfo,omitempty"`

	// Each claim setting is a claim's name, or a path such as realm_access.roles.
	GroupsClaim     string `yaml:"groups_claim,omitempty" json:"groups_claim,omitempty"`
	GroupsSeparator string `yaml:"groups_separator,omitempty" json:"groups_separator,omitempty"`
	EmailClaim      string `yaml:"email_claim,omitempty" json:"email_claim,omitempty"`
	NameClaim       string `yaml:"name_claim,omitempty" json:"name_claim,omitempty"`
	StableIDClaim   string `yaml:"stable_id_claim,omitempty" json:"stable_id_claim,omitempty"`
}

// The ways to ask for a refresh token. The default is OfflineConsent if
// discovery lists the scope offline_access, and OfflineNone if not.
const (
	OfflineScope   = "scope"   // the scope offline_access
	OfflineConsent = "consent" // the scope and prompt=consent, as the standard says
	OfflineGoogle  = "google"  // access_type=offline and prompt=consent
	OfflineNone    = "none"    // do not ask, but use one that comes
)

// SAMLConfig connects a SAML 2.0 provider.
type SAMLConfig struct {
	// Exactly one of these gives the IdP's metadata. Metadata is the XML itself.
	MetadataURL  string `yaml:"metadata_url,omitempty" json:"metadata_url,omitempty"`
	MetadataFile string `yaml:"metadata_file,omitempty" json:"metadata_file,omitempty"`
	Metadata     string `yaml:"metadata,omitempty" json:"metadata,omitempty"`
	// IDPEntityID picks one IdP from metadata that lists several.
	IDPEntityID string `yaml:"idp_entity_id,omitempty" json:"idp_entity_id,omitempty"`
	// EntityID is our own. The default is our metadata URL.
	EntityID string `yaml:"entity_id,omitempty" json:"entity_id,omitempty"`
	// NameIDFormat is what to ask for: persistent, email, transient or, by
	// default, unspecified, which leaves it to the IdP.
	NameIDFormat string `yaml:"name_id_format,omitempty" json:"name_id_format,omitempty"`

	// SubjectAttribute names the person instead of the NameID.
	SubjectAttribute  string `yaml:"subject_attribute,omitempty" json:"subject_attribute,omitempty"`
	StableIDAttribute string `yaml:"stable_id_attribute,omitempty" json:"stable_id_attribute,omitempty"`
	// Without these two, the usual attribute names are tried.
	EmailAttribute  string `yaml:"email_attribute,omitempty" json:"email_attribute,omitempty"`
	NameAttribute   string `yaml:"name_attribute,omitempty" json:"name_attribute,omitempty"`
	GroupsAttribute string `yaml:"groups_attribute,omitempty" json:"groups_attribute,omitempty"`
	GroupsSeparator string `yaml:"groups_separator,omitempty" json:"groups_separator,omitempty"`

	metadataPath string
}

// MetadataPath is the metadata file to watch, once [Config.ReadFiles] has run.
func (s SAMLConfig) MetadataPath() string { return s.metadataPath }

// Workload lets a CI job or bot sign in with an ID token from its platform.
type Workload struct {
	// Name is shown beside its edits. Its subject is WorkloadPrefix + Name.
	Name     string `yaml:"name" json:"name"`
	Issuer   string `yaml:"issuer" json:"issuer"`
	Audience string `yaml:"audience" json:"audience"`
	// Claims must all match. A value that ends in * matches by prefix.
	Claims map[string]string `yaml:"claims" json:"claims"`
	// Groups and Email are what grants can name it by.
	Groups []string `yaml:"groups,omitempty" json:"groups,omitempty"`
	Email  string   `yaml:"email,omitempty" json:"email,omitempty"`
}

// Duration is written as text, such as "8h", in YAML and JSON.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 30m, 8h or 720h", text)
	}
	*d = Duration(parsed)
	return nil
}

// LoginAge is how long a login may last, given whether it has a refresh token.
func (c Config) LoginAge(refreshable bool) time.Duration {
	switch {
	case c.MaxLoginAge != 0:
		return time.Duration(c.MaxLoginAge)
	case refreshable:
		return DefaultRefreshedLoginAge
	}
	return DefaultLoginAge
}

// AnswersByPost reports whether the provider's callback is a POST from another site.
func (c Config) AnswersByPost() bool { return c.SAML != nil || c.Preset == PresetADFS }

// SCIMTokens returns the tokens that are valid now: none, one or two.
func (c Config) SCIMTokens() []string { return trimAll([]string{c.SCIMToken, c.SCIMTokenNext}) }

// Redacted returns a copy in which each secret that is set reads "(hidden)".
func (c Config) Redacted() Config {
	c = c.clone()
	for _, s := range c.secrets() {
		if *s.value != "" {
			*s.value = "(hidden)"
		}
	}
	return c
}

// fileSetting is a setting whose value can also come from a file.
type fileSetting struct {
	key         string
	value, file *string
}

func (c *Config) secrets() []fileSetting {
	secrets := []fileSetting{
		{"scim_token", &c.SCIMToken, &c.SCIMTokenFile},
		{"scim_token_next", &c.SCIMTokenNext, &c.SCIMTokenNextFile},
	}
	if c.OIDC != nil {
		secrets = append(secrets, fileSetting{"oidc.client_secret", &c.OIDC.ClientSecret, &c.OIDC.ClientSecretFile})
	}
	return secrets
}

func (c *Config) fileSettings() []fileSetting {
	if c.SAML == nil {
		return c.secrets()
	}
	return append(c.secrets(), fileSetting{"saml.metadata", &c.SAML.Metadata, &c.SAML.MetadataFile})
}

func (c Config) clone() Config {
	if c.OIDC != nil {
		c.OIDC = new(*c.OIDC)
	}
	if c.SAML != nil {
		c.SAML = new(*c.SAML)
	}
	c.Workloads = slices.Clone(c.Workloads)
	return c
}
