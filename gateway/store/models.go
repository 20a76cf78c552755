package store

import (
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
)

// Time is Unix milliseconds. Zero means "never" or "not yet".
type Time int64

// At converts a time; the zero time becomes zero.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// Time reverses At.
func (t Time) Time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// NewID returns a random id for a row.
func NewID() string { return b64.Random(12) }

// Fold is the form in which email addresses are stored and compared. It lowers
// ASCII only: Unicode lowers the Kelvin sign to k, which would turn one person's
// address into another's.
func Fold(address string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, strings.TrimSpace(address))
}

// IsText reports whether s is one line of at most limit bytes, safe to store and show.
func IsText(s string, limit int) bool {
	return len(s) <= limit && utf8.ValidString(s) && !strings.ContainsFunc(s, isControl)
}

// OneLine turns each run of spaces and control characters in a name into one space.
func OneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return isControl(r) || unicode.IsSpace(r) }), " ")
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// State is the row that every write locks.
type State struct {
	// Revision counts the writes that may have changed someone's access.
	Revision int64
	// Revocations counts the changes to the revocation list.
	Revocations int64
	// Issuer is the ID of the issuing key in use.
	Issuer string
	// EventSeq is the newest event, and EventLink what the next one chains to.
	EventSeq  int64
	EventLink []byte
}

// SigningKey is the root key or an issuing key.
type SigningKey struct {
	// ID is the key's fingerprint.
	ID     string
	Root   bool
	Public string
	// Sealed is nil once an issuing key is retired, and while the root is offline.
	Sealed []byte
	// Chain certifies an issuing key.
	Chain                              certs.Chain
	Created, Expires, Retired, Revoked Time
}

// Provider is an identity provider that was added in the console.
type Provider struct {
	// ID is the provider's name.
	ID      string
	Sealed  []byte
	Enabled bool
	// Version changes with the configuration.
	Version string
	Created Time
}

// Person is a human or a workload, at one provider.
type Person struct {
	ID, Provider string
	// Subject is empty until someone whom SCIM created first logs in.
	Subject, SubjectKey, StableID string
	Name, Email                   string
	EmailVerified                 bool
	// Provisioned and Deactivated follow the person's Account.
	Provisioned, Deactivated bool
	// Offboarded is set by an admin, and only an admin clears it.
	Offboarded         Time
	Created, LastLogin Time
}

// Active reports whether neither SCIM nor an admin keeps the person out.
func (p Person) Active() bool { return !p.Deactivated && p.Offboarded == 0 }

// Label names the person in events and lists.
func (p Person) Label() string {
	if p.Email == "" {
		return p.Name
	}
	return p.Email
}

// Member is a person with their groups: all that a grant can name.
type Member struct {
	Person
	// Groups are sorted names, and GroupIDs the external ids of SCIM's groups.
	Groups, GroupIDs []string
	// Unprivileged withholds the rights of an admin or an auditor.
	Unprivileged bool
}

// Account is a SCIM user.
type Account struct {
	ID, Provider, PersonID string
	UserName, UserNameKey  string
	ExternalID             string
	// Email is stored folded.
	Name, Email string
	// A Deleted account stays, to keep its person out.
	Active, Deleted bool
	// Attributes is whatever else the SCIM server keeps: a JSON object, or empty.
	Attributes       string
	Created, Updated Time
}

// Group is a SCIM group.
type Group struct {
	ID, Provider, Name, NameKey, ExternalID string
	Created, Updated                        Time
}

// TableName tells gorm the table.
func (Group) TableName() string { return "scim_groups" }

// ClaimedGroup is a group that a provider named at a person's login or refresh.
type ClaimedGroup struct{ PersonID, Provider, Name string }

// Device is one installation of a client, used by one person.
type Device struct {
	ID, PersonID, ClientID, Name string
	Created, LastLogin, Revoked  Time
}

// LoginKind says what holds a login's token, and so where it is accepted.
type LoginKind string

// The kinds of login.
const (
	LoginClient  LoginKind = "client"  // a bearer token for the API
	LoginBrowser LoginKind = "browser" // a cookie for the console
	LoginPage    LoginKind = "page"    // a bearer token that a web page holds, for rooms alone
)

// Login is one sign-in.
type Login struct {
	ID string
	// TokenHash is nil, and DeviceID empty, until the client has collected its token.
	TokenHash                    []byte
	PersonID, Provider, DeviceID string
	Kind                         LoginKind
	Address                      string
	// Domain, SessionOwner and SessionID are copied from Identity.
	Domain, SessionOwner, SessionID string
	Created, Expires                Time
	// Confirmed is when the provider last vouched for the login. NextRefresh is
	// when to ask again, or zero if it cannot be asked. Leased is when the turn
	// of the gateway that is asking runs out.
	Confirmed, NextRefresh, Leased Time
	Ended                          Time
	EndReason                      string
	// Sealed is the refresh token.
	Sealed []byte
	// Identity is the JSON of an idp.Identity.
	Identity string
}

// Live reports whether the login holds at a time.
func (l Login) Live(now time.Time) bool { return l.Ended == 0 && At(now) < l.Expires }

// Room is a registered room.
type Room struct {
	Name string `gorm:"primaryKey"`
	// Spec is the JSON of a wire.Spec, and Identity a copy of its Identity.
	Spec             string
	Identity         []byte
	Label, CreatorID string
	Created          Time
}

// GrantKind says what a grant's Name is.
type GrantKind string

// The kinds of grant.
const (
	GrantEveryone GrantKind = "everyone" // all people of Provider
	GrantGroup    GrantKind = "group"    // a group of Provider
	GrantEmail    GrantKind = "user"     // a verified address at Provider
	GrantPerson   GrantKind = "person"   // a Person.ID
)

// Grant is a rule of a room's policy, in force from Created until Ended or Expires.
type Grant struct {
	ID, Room           string
	Kind               GrantKind
	Provider, Name     string
	Role               certs.Role
	Scope              certs.Scope `gorm:"serializer:json"`
	Expires            Time
	Created, Ended     Time
	CreatedBy, EndedBy string
}

// Certificate records a certificate, for as long as it may need revoking.
type Certificate struct {
	// Seq is its event's.
	Seq                                 int64 `gorm:"primaryKey"`
	ID, PersonID, LoginID, Room, Issuer string
	// Access holds ids, not tags.
	Access                   certs.Access `gorm:"serializer:json"`
	Issued, Expires, Revoked Time
}

// Revocation is an entry of the revocation list.
type Revocation struct {
	Name    string `gorm:"primaryKey"`
	Expires Time
}

// Event is a row of the event log.
type Event struct {
	Seq  int64 `gorm:"primaryKey"`
	At   Time
	Kind string
	// ActorID, Actor and Address say who did it, and from where.
	ActorID, Actor, Address string
	// PersonID and Room say whom and what it concerns.
	PersonID, Room string
	// Reference is the code that a person whose login failed was shown.
	Reference string
	// Detail is a JSON object of strings.
	Detail string
	Hash   []byte
}
