package login

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/page"
	"github.com/lanyard-sso/lanyard/gateway/providers"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

// Start is a trip to a provider.
type Start struct {
	Purpose Purpose
	// Provider may be empty. If there are several, the person is then shown links
	// to the page that they asked for, each with ?provider=NAME added.
	Provider string
	// Data comes back in the Result. The browser can neither read nor change it.
	Data string
	// Test allows a provider that is not switched on.
	Test           bool
	Reauthenticate bool
}

// flow is a trip under way. It lives in a sealed cookie, which binds it to the
// browser that began it and costs the database nothing until it comes back.
type flow struct {
	Start
	IdP idp.Flow
}

const cookieSeal = "login flow v1"

var errNoProvider = wire.Errorf(wire.CodeNotFound, "this gateway has no identity provider yet: an admin must add one")

// Begin sends a browser to a provider. Whatever goes wrong from here on reaches
// the purpose's Finisher.
func (s *Service) Begin(w http.ResponseWriter, r *http.Request, start Start) {
	fail := func(err error) { s.finish(w, r, start, idp.Login{}, err) }
	if start.Provider == "" {
		enabled, err := s.providers.Enabled(s.store.Read(r.Context()))
		switch {
		case err != nil:
			fail(err)
			return
		case len(enabled) == 0:
			fail(errNoProvider)
			return
		case len(enabled) > 1:
			s.showChoice(w, r, enabled)
			return
		}
		start.Provider = enabled[0].Config.Name
	}
	provider, err := s.providerFor(r, start)
	if err != nil {
		start.Provider = ""
		fail(err)
		return
	}
	redirect, begun, err := provider.IdP.Begin(r.Context(), idp.BeginOptions{Reauthenticate: start.Reauthenticate})
	if err == nil {
		err = s.setFlow(w, r, provider, flow{start, begun})
	}
	if err != nil {
		fail(err)
		return
	}
	send(w, r, redirect)
}

func (s *Service) providerFor(r *http.Request, start Start) (*providers.Provider, error) {
	if start.Test {
		if p, err := s.providers.Find(s.store.Read(r.Context()), start.Provider); p != nil || err != nil {
			return p, err
		}
	}
	return s.providers.Get(r.Context(), start.Provider)
}

func (s *Service) showChoice(w http.ResponseWriter, r *http.Request, enabled []*providers.Provider) {
	choice := page.Page{Title: "Log in", Text: []string{"Choose where your account is."}}
	query := r.URL.Query()
	for _, p := range enabled {
		query.Set("provider", p.Config.Name)
		choice.Links = append(choice.Links, page.Link{Label: p.Config.DisplayName, URL: s.url + r.URL.EscapedPath() + "?" + query.Encode()})
	}
	choice.Show(w, http.StatusOK)
}

// ourState matches what idp.NewFlow makes, and no RelayState that an admin would set.
var ourState = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// Callback takes a browser back from the named provider.
func (s *Service) Callback(w http.ResponseWriter, r *http.Request, name string) {
	if err := r.ParseForm(); err != nil {
		s.ShowError(w, http.StatusBadRequest, wire.Errorf(wire.CodeBadRequest, "the provider's answer is too large or damaged: log in again"))
		return
	}
	state := idp.StateOf(r.Form)
	if !ourState.MatchString(state) {
		s.startAfresh(w, r, name)
		return
	}
	f, ok := s.takeFlow(w, r, state)
	if !ok {
		s.Fail("", page.ClientAddress(r), idp.Fail(idp.StepCallback, "the cookie that was set when this login began", "none",
			"Begin and finish the login in one browser that accepts cookies, within "+idp.FlowLifetime.String()+", at "+s.url+".")).Show(w)
		return
	}
	var login idp.Login
	provider, err := s.providerFor(r, f.Start)
	if err == nil {
		err = f.IdP.Check(name, r.Form, s.store.Now())
	}
	if err == nil {
		err = idp.UseOnce(r.Context(), s.store, idp.StepCallback, name, state, f.IdP.Started.Add(idp.FlowLifetime))
	}
	if err == nil {
		login, err = provider.IdP.Finish(r.Context(), f.IdP, r.Form)
	}
	if err == nil && !f.Reauthenticate {
		if f.Reauthenticate, err = s.directory.PredatesRevocation(s.store.Read(r.Context()), name, login); f.Reauthenticate {
			s.Begin(w, r, f.Start)
			return
		}
	}
	s.finish(w, r, f.Start, login, err)
}

func (s *Service) finish(w http.ResponseWriter, r *http.Request, start Start, login idp.Login, err error) {
	finisher, ok := s.finishers[start.Purpose]
	if !ok {
		s.ShowError(w, http.StatusServiceUnavailable, errors.New("no finisher for the purpose "+string(start.Purpose)))
		return
	}
	finisher(w, r, Result{directory.SignIn{Provider: start.Provider, Login: login, Address: page.ClientAddress(r)}, start.Data, err})
}

// startAfresh answers a callback that no login of ours asked for. What it carries is not read.
func (s *Service) startAfresh(w http.ResponseWriter, r *http.Request, provider string) {
	if s.home != "" {
		http.Redirect(w, r, s.home+"?"+url.Values{"provider": {provider}}.Encode(), http.StatusSeeOther)
		return
	}
	page.Page{Title: "Start from Lanyard", Text: []string{"A login begins in the Lanyard client. In a terminal, run:", "lanyard login " + s.url}}.Show(w, http.StatusOK)
}

func (s *Service) setFlow(w http.ResponseWriter, r *http.Request, provider *providers.Provider, f flow) error {
	text, err := json.Marshal(f)
	if err != nil {
		return err
	}
	if len(f.Data) > MaxData {
		return wire.Errorf(wire.CodeTooLarge, "the login request is too long")
	}
	// Browsers list the oldest cookie first. Too many would pass a proxy's header limit.
	open := slices.DeleteFunc(r.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, s.cookie("").Name) })
	for _, old := range open[:max(0, len(open)-maxFlows+1)] {
		s.clearCookie(w, old.Name)
	}
	cookie := s.cookie(f.IdP.State)
	cookie.Value, cookie.MaxAge = b64.Encode(s.store.Vault.Seal(cookieSeal, f.IdP.State, text)), int(idp.FlowLifetime.Seconds())
	if provider.Config.AnswersByPost() {
		// The answer is a cross-site POST. Browsers take None only with Secure, so
		// on loopback the attribute is left out.
		if cookie.SameSite = http.SameSiteDefaultMode; cookie.Secure {
			cookie.SameSite = http.SameSiteNoneMode
		}
	}
	http.SetCookie(w, cookie)
	return nil
}

func (s *Service) takeFlow(w http.ResponseWriter, r *http.Request, state string) (f flow, ok bool) {
	cookie, err := r.Cookie(s.cookie(state).Name)
	if err != nil {
		return f, false
	}
	s.clearCookie(w, cookie.Name)
	text, err := b64.Decode(cookie.Value)
	if err == nil {
		text, err = s.store.Vault.Open(cookieSeal, state, text)
	}
	return f, err == nil && json.Unmarshal(text, &f) == nil
}

// cookie returns a flow's cookie. Its prefix keeps a neighbouring host from planting a
// flow in a browser, which would let the provider's open session approve a stranger's device.
func (s *Service) cookie(state string) *http.Cookie {
	cookie := &http.Cookie{Name: "lanyard_flow_" + state, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(s.url, "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (s *Service) clearCookie(w http.ResponseWriter, name string) {
	cookie := s.cookie("")
	cookie.Name, cookie.MaxAge = name, -1
	http.SetCookie(w, cookie)
}
