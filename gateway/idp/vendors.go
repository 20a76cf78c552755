package idp

import "regexp"

// None of these steps was run against the live service. docs/providers repeats
// them, and a test keeps the two alike.
var presets = []Preset{
	{
		ID: PresetEntra, Title: "Microsoft Entra ID",
		issuers:         regexp.MustCompile(`^https://login\.(microsoftonline\.(com|us)|partner\.microsoftonline\.cn)/`),
		IssuerExample:   "https://login.microsoftonline.com/TENANT-ID/v2.0",
		MetadataExample: "https://login.microsoftonline.com/TENANT-ID/federationmetadata/2007-06/federationmetadata.xml?appid=APP-ID",
		// Entra's userinfo adds nothing to the ID token, and prompt=consent
		// stops people who may not consent for themselves.
		OIDC: OIDCConfig{ClientAuth: "post", OfflineAccess: OfflineScope, GroupsClaim: "groups", StableIDClaim: "oid", SkipUserInfo: true},
		SAML: SAMLConfig{
			SubjectAttribute: "http://schemas.microsoft.com/identity/claims/objectidentifier",
			GroupsAttribute:  "http://schemas.microsoft.com/ws/2008/06/identity/claims/groups",
		},
		OIDCSteps: []SetupStep{
			{"Under App registrations, register a single-tenant application with this Web redirect URI.", CallbackURL},
			{"Under Certificates & secrets, add a client secret. Copy its Value, not its ID, and note when it expires.", ""},
			{"Under Token configuration, add a groups claim. Groups arrive as object IDs, 200 at most.", ""},
			{"Add the optional ID token claims email, auth_time and xms_edov. The last tells Lanyard that the address is verified.", ""},
			{"From Overview, take the Application (client) ID, and the Directory (tenant) ID for the issuer.", ""},
			{"Under Enterprise applications, turn on Assignment required, or the tenant's guests can log in too. Assign people or groups, and grant admin consent.", ""},
		},
		SAMLSteps: []SetupStep{
			{"Under Enterprise applications, create your own application and choose SAML. Enter this Identifier (Entity ID).", MetadataURL},
			{"Enter this Reply URL.", CallbackURL},
			{"Enter this Logout URL.", LogoutURL},
			{"Under Attributes & Claims, add a group claim. Groups arrive as object IDs, 150 at most.", ""},
			{"Assign users and groups, and give Lanyard the App Federation Metadata Url.", ""},
		},
		SCIMSteps: []SetupStep{
			{"In a non-gallery enterprise application, open Provisioning. Enter this Tenant URL, and the SCIM token as Secret Token.", SCIMURL},
			{"In the user mapping, map objectId to externalId, so that each user is matched to their login.", ""},
			{"Assign groups directly, since nested groups are not provisioned, and start provisioning.", ""},
		},
	},
	{
		ID: PresetOkta, Title: "Okta",
		issuers:         regexp.MustCompile(`^https://[^/]+\.(okta|oktapreview|okta-emea)\.com(/|$)`),
		IssuerExample:   "https://YOUR-ORG.okta.com",
		MetadataExample: "https://YOUR-ORG.okta.com/app/APP-ID/sso/saml/metadata",
		OIDC:            OIDCConfig{OfflineAccess: OfflineScope, GroupsClaim: "groups"},
		// The default NameID is the user name, which a newcomer can be given again.
		SAML: SAMLConfig{SubjectAttribute: "id", GroupsAttribute: "groups"},
		OIDCSteps: []SetupStep{
			{"Under Applications, create an OIDC Web Application with this sign-in redirect URI.", CallbackURL},
			{"Allow the Refresh Token grant type, and assign people or groups.", ""},
			{"Under Sign On, add a groups claim named groups, with a filter that matches the groups Lanyard should see.", ""},
			{"Copy the client ID and secret. The issuer is your Okta address, without -admin.", ""},
		},
		SAMLSteps: []SetupStep{
			{"Under Applications, create a SAML 2.0 integration with this single sign-on URL.", CallbackURL},
			{"Enter this Audience URI.", MetadataURL},
			{"Add the attributes id (user.id), email (user.email), firstName and lastName, and a group attribute named groups.", ""},
			{"Assign people or groups, and give Lanyard the Metadata URL from the Sign On tab.", ""},
		},
		SCIMSteps: []SetupStep{
			{"Enable SCIM provisioning on the SAML application, or add a SCIM application beside the OIDC one. Enter this base URL.", SCIMURL},
			{"Use userName as the unique identifier and HTTP Header authentication with the SCIM token.", ""},
			{"Turn on creating, updating and deactivating users, and push groups. Okta sends nothing when a user is only suspended.", ""},
		},
	},
	{
		ID: PresetGoogle, Title: "Google Workspace",
		issuers:       regexp.MustCompile(`^https://accounts\.google\.com(/|$)`),
		IssuerExample: "https://accounts.google.com",
		OIDC:          OIDCConfig{OfflineAccess: OfflineGoogle},
		SAML:          SAMLConfig{GroupsAttribute: "groups"},
		OIDCSteps: []SetupStep{
			{"In the Google Cloud console, set the OAuth audience to Internal.", ""},
			{"Create an OAuth client of type Web application with this redirect URI, and copy its ID and secret.", CallbackURL},
			{"List your Workspace domains in allowed_domains. Google sends no groups over OIDC: use SAML if you need them.", ""},
		},
		SAMLSteps: []SetupStep{
			{"In the Admin console, under Web and mobile apps, add a custom SAML app. Download the IdP metadata and give it to Lanyard.", ""},
			{"Enter this ACS URL.", CallbackURL},
			{"Enter this Entity ID.", MetadataURL},
			{"Map the attributes email, firstName and lastName, and map group membership to groups. Only the groups that you list there are sent, 75 at most.", ""},
			{"Turn the app on for the people who need it.", ""},
		},
	},
	{
		ID: PresetADFS, Title: "AD FS",
		issuers:         regexp.MustCompile(`^https://[^/]+/adfs/?$`),
		IssuerExample:   "https://adfs.corp.example/adfs",
		MetadataExample: "https://adfs.corp.example/FederationMetadata/2007-06/FederationMetadata.xml",
		// AD FS sends a refresh token unasked, and its userinfo holds only sub.
		OIDC: OIDCConfig{
			ClientAuth: "post", OfflineAccess: OfflineNone, GroupsClaim: "groups", SkipUserInfo: true,
			Scopes: []string{"profile", "email", "allatclaims"},
		},
		SAML: SAMLConfig{GroupsAttribute: "http://schemas.xmlsoap.org/claims/Group"},
		OIDCSteps: []SetupStep{
			{"Add an application group from the template Server application accessing a web API, with this redirect URI.", CallbackURL},
			{"Generate a shared secret. Use the client identifier as the web API's identifier.", ""},
			{"Permit the scopes openid, profile, email and allatclaims.", ""},
			{"On the web API, add a rule that sends E-Mail-Addresses as email, Display-Name as name and Token-Groups - Unqualified Names as groups.", ""},
		},
		SAMLSteps: []SetupStep{
			{"Add a claims-aware relying party trust from this federation metadata address.", MetadataURL},
			{"Add a rule that sends objectGUID as Name ID, E-Mail-Addresses as E-Mail Address, Given-Name as Given Name, Surname as Surname and Token-Groups - Unqualified Names as Group.", ""},
			{"In PowerShell, run Set-AdfsRelyingPartyTrust with -SamlResponseSignature MessageAndAssertion, so that the encrypted assertion is covered by a signature.", ""},
		},
	},
	{
		ID: PresetKeycloak, Title: "Keycloak",
		issuers:         regexp.MustCompile(`/realms/[^/]+/?$`),
		IssuerExample:   "https://keycloak.corp.example/realms/REALM",
		MetadataExample: "https://keycloak.corp.example/realms/REALM/protocol/saml/descriptor",
		// A realm lists scopes that a client may lack, and then refuses them.
		OIDC: OIDCConfig{OfflineAccess: OfflineScope, GroupsClaim: "groups", Scopes: []string{"profile", "email"}},
		SAML: SAMLConfig{NameIDFormat: "persistent", GroupsAttribute: "groups"},
		OIDCSteps: []SetupStep{
			{"Create an OpenID Connect client with client authentication, the standard flow and this valid redirect URI.", CallbackURL},
			{"Turn front channel logout off, and enter this backchannel logout URL.", LogoutURL},
			{"In the client's dedicated scope, add a Group Membership mapper named groups, with full group path off. For realm roles, add them to the ID token and set groups_claim to realm_access.roles.", ""},
			{"Copy the secret from Credentials.", ""},
		},
		SAMLSteps: []SetupStep{
			{"Save the file at this address, and import it under Clients.", MetadataURL},
			{"In the client's dedicated scope, add User Property mappers for email, firstName and lastName, and a Group list mapper named groups, with full group path off.", ""},
		},
	},
	{
		ID: PresetAuthentik, Title: "authentik",
		issuers:         regexp.MustCompile(`/application/o/[^/]+/?$`),
		IssuerExample:   "https://authentik.corp.example/application/o/SLUG/",
		MetadataExample: "https://authentik.corp.example/application/saml/SLUG/metadata/",
		OIDC:            OIDCConfig{OfflineAccess: OfflineScope, GroupsClaim: "groups"},
		SAML:            SAMLConfig{NameIDFormat: "persistent", GroupsAttribute: "http://schemas.xmlsoap.org/claims/Group"},
		OIDCSteps: []SetupStep{
			{"Create an application with a confidential OAuth2/OpenID provider and this redirect URI.", CallbackURL},
			{"Choose a signing key, leave the encryption key empty, and add offline_access to the selected scopes.", ""},
			{"If your version offers back-channel logout, enter this logout URI.", LogoutURL},
			{"Since 2025.10 the email scope reports addresses as unverified. To grant by email, replace it with a scope mapping that sets email_verified.", ""},
			{"Copy the client ID, the secret and the issuer, with its final slash.", ""},
		},
		SAMLSteps: []SetupStep{
			{"Create an application with a SAML provider and this ACS URL. Set the service provider binding to Post.", CallbackURL},
			{"Enter this Audience.", MetadataURL},
			{"Choose a signing certificate, and sign both assertions and responses.", ""},
		},
		SCIMSteps: []SetupStep{
			{"Create a SCIM provider with this URL and the SCIM token.", SCIMURL},
			{"Add it to the application as a backchannel provider.", ""},
		},
	},
}
