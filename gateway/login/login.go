// Package login takes people through their identity provider, and turns the result
// into a login: for a client on the same machine as the browser, for a device
// elsewhere, or for a purpose that another package adds, such as the console.
package login

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Service runs logins.
type Service struct {
	store     *store.Store
	events    *events.Log
	providers *providers.Registry
	directory *directory.Service
	url       string
	logger    *slog.Logger

	finishers                    map[Purpose]Finisher
	pages                        []string
	home                         string
	refusedLogouts, failedLogins *ratelimit.Limiter
}

// New returns the service of the gateway at a public URL.
func New(st *store.Store, log *events.Log, registry *providers.Registry, people *directory.Service, publicURL string, logger *slog.Logger) *Service {
	s := &Service{
		store: st, events: log, providers: registry, directory: people, url: publicURL, logger: logger,
		refusedLogouts: ratelimit.New(refusedLogouts), failedLogins: ratelimit.New(failedLogins),
	}
	s.finishers = map[Purpose]Finisher{forClient: s.finishClient, forDevice: s.finishDevice}
	return s
}

// Purpose names what a trip to the provider is for.
type Purpose string

// Finisher answers the browser when it comes back from the provider.
type Finisher func(w http.ResponseWriter, r *http.Request, result Result)

// Result is the outcome of a trip to the provider. Nobody has been admitted yet:
// directory.Service.SignIn does that.
type Result struct {
	// SignIn lacks only its Kind. Its Login is set unless Err is.
	directory.SignIn
	// Data is Start's.
	Data string
	// Err is for Fail.
	Err error
}

// Handle adds a purpose. Call it before serving.
func (s *Service) Handle(purpose Purpose, finish Finisher) { s.finishers[purpose] = finish }

// AllowPages lets logins come back to exactly these URLs, which are pages that run the
// client. Call it before serving.
func (s *Service) AllowPages(urls ...string) { s.pages = append(s.pages, urls...) }

// SetHome names the URL that starts a fresh login for someone who comes unasked, as
// from a tile in their provider's portal. Call it before serving.
func (s *Service) SetHome(url string) { s.home = url }

// Failure is a failed login, as the person is told of it.
type Failure struct {
	// Reference is the code under which an admin finds the cause. It is empty if the
	// address has had too many failures for another to be recorded.
	Reference string
	// Passing is set if trying again later may be enough.
	Passing bool
}

// Fail records a failed login under a new reference code.
func (s *Service) Fail(provider, address string, cause error) Failure {
	f := Failure{Reference: events.NewReference(), Passing: errors.Is(cause, idp.ErrUnavailable)}
	if _, ok := errors.AsType[*idp.Failure](cause); !ok && wire.CodeOf(cause) == "" {
		f.Passing = true
		s.logger.Error("a login failed", "reference", f.Reference, "error", cause)
	}
	if s.failedLogins.Take(ratelimit.Network(address), s.store.Now()) > 0 {
		return Failure{Passing: f.Passing}
	}
	entry := events.Entry{Kind: events.LoginFailed, Reference: f.Reference, Detail: directory.FailureDetail(provider, cause)}
	if err := s.events.Note(events.Actor{Address: address}, entry); err != nil {
		s.logger.Error("a failed login could not be recorded", "reference", f.Reference, "cause", cause, "error", err)
	}
	return f
}

func (f Failure) advice() string {
	if f.Reference == "" {
		return "The login failed, as have many others from this address. Try again in a minute"
	}
	if f.Passing {
		return "The login could not be completed just now. Try again in a moment. If it keeps failing, give your admin this reference"
	}
	return "The login was refused. Try again, or give your admin this reference"
}

func (f Failure) Error() string { return strings.TrimSuffix(f.advice()+": "+f.Reference, ": ") }

// Show answers a browser with the reference code.
func (f Failure) Show(w http.ResponseWriter) {
	status := http.StatusForbidden
	if f.Passing {
		status = http.StatusServiceUnavailable
	}
	end := ":"
	if f.Reference == "" {
		end = "."
	}
	page.Page{Title: "You are not logged in", Text: []string{f.advice() + end}, Code: f.Reference}.Show(w, status)
}

// ShowError answers a browser with a refusal, or with a fault that it logs.
func (s *Service) ShowError(w http.ResponseWriter, status int, err error) {
	text := err.Error()
	if wire.CodeOf(err) == "" {
		s.logger.Error("a login page failed", "error", err)
		status, text = http.StatusServiceUnavailable, "the gateway has a fault: try again in a moment"
	}
	page.Page{Title: "That did not work", Text: []string{strings.ToUpper(text[:1]) + text[1:] + "."}}.Show(w, status)
}

// send takes a browser to a provider.
func send(w http.ResponseWriter, r *http.Request, to idp.Redirect) {
	if to.Form == nil {
		http.Redirect(w, r, to.URL, http.StatusSeeOther)
		return
	}
	page.Page{
		Title: "On to your identity provider",
		Form:  &page.Form{Method: http.MethodPost, Action: to.URL, Hidden: to.Form, AutoSubmit: true, Buttons: []page.Button{{Label: "Continue"}}},
	}.Show(w, http.StatusOK)
}
