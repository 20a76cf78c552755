package idp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// The kinds of Failure that callers treat apart. Test for them with errors.Is.
var (
	// ErrLoginEnded means that the IdP no longer honours this login.
	ErrLoginEnded = errors.New("the provider has ended this login")
	// ErrUnavailable means that the IdP is down or that our settings are
	// wrong. It says nothing about the person.
	ErrUnavailable = errors.New("the provider is unavailable")
	// ErrUnknownIssuer means that no workload names an ID token's issuer.
	ErrUnknownIssuer = errors.New("no workload is allowed from this issuer")
)

// Step is the part of a login that failed.
type Step string

// The steps, in the order in which a login meets them.
const (
	StepDiscovery Step = "discovery"
	StepMetadata  Step = "metadata"
	StepCallback  Step = "callback"
	StepToken     Step = "token exchange"
	StepKeys      Step = "signing keys"
	StepIDToken   Step = "ID token"
	StepUserInfo  Step = "userinfo"
	StepResponse  Step = "SAML response"
	StepClaims    Step = "claims"
	StepAdmission Step = "admission"
	StepRefresh   Step = "refresh"
	StepLogout    Step = "logout"
	StepWorkload  Step = "workload token"
)

// Failure tells an admin why a login failed. Each part is one bounded line
// with no token or secret. Received may quote a stranger: show it as text.
type Failure struct {
	Step     Step   `json:"step"`
	Expected string `json:"expected"`
	Received string `json:"received"`
	Fix      string `json:"fix"`

	kind error
}

// Fail returns a Failure whose parts are safe to store and to log. What was
// received may be blank, since a stranger writes it.
func Fail(step Step, expected, received, fix string) *Failure {
	return &Failure{Step: step, Expected: oneLine(expected), Received: cmp.Or(oneLine(received), "nothing"), Fix: oneLine(fix)}
}

// FailClock reports a time that is out of range, with its offset from ours.
func FailClock(step Step, expected, field string, got, now time.Time) *Failure {
	side := "ahead of"
	if got.Before(now) {
		side = "behind"
	}
	return Fail(step, expected,
		fmt.Sprintf("%s %s, which is %s %s our clock", field, got.UTC().Format(time.RFC3339), got.Sub(now).Abs().Round(time.Second), side),
		"Try again. If it repeats, set the clocks of the gateway and the provider by NTP.")
}

// AsFailure returns the Failure in err, or makes one. It is nil for nil.
func AsFailure(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok || err == nil {
		return f
	}
	return Fail(StepCallback, "no error", err.Error(), "See the gateway's log.")
}

// Because returns a copy of the failure that is of the given kind.
func (f *Failure) Because(kind error) *Failure {
	marked := *f
	marked.kind = kind
	return &marked
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%s: expected %s, received %s. %s", f.Step, f.Expected, f.Received, f.Fix)
}

func (f *Failure) Unwrap() error { return f.kind }

func oneLine(s string) string {
	if len(s) > maxFailureBytes {
		s = s[:maxFailureBytes] + "…"
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, ""), isInvisible), " ")
}

// isInvisible is true of what could break a line or reorder its text.
func isInvisible(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// FailUnreachable reports that a request to the IdP got no useful answer.
func FailUnreachable(step Step, expected string, err error) *Failure {
	return Fail(step, expected, err.Error(),
		"Check the address, that the provider is up, and the gateway's proxy and CA settings.").Because(ErrUnavailable)
}
