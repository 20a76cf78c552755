package adminui

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/report"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// grantForm is a grant as it was typed. It travels in the query, so that what is saved
// is what was previewed.
type grantForm struct{ Kind, Name, Provider, Role, Scope, Expires string }

func (c *call) grantForm() grantForm {
	return grantForm{
		Kind: cmp.Or(c.QueryParam("kind"), string(wire.Group)), Name: c.QueryParam("name"), Provider: c.QueryParam("idp"),
		Role: cmp.Or(c.QueryParam("role"), certs.Writer.String()), Scope: c.QueryParam("scope"), Expires: c.QueryParam("expires"),
	}
}

func (f grantForm) parse() (g wire.Grant, err error) {
	if g.Subject = (wire.Subject{Kind: wire.SubjectKind(f.Kind), Provider: f.Provider}); g.Subject.Kind != wire.Everyone {
		g.Subject.Name = f.Name
	}
	if g.Role, err = certs.ParseRole(f.Role); err != nil {
		return g, wire.Errorf(wire.CodeBadRequest, "%v", err)
	}
	if f.Scope != "" {
		g.Scope = new(certs.Only(splitList(f.Scope, ",")...))
	}
	g.Expires, _, err = report.Span(f.Expires)
	return g, err
}

// ExpiryField is the grant's expiry as the form's field holds it.
func (g grantRow) ExpiryField() string {
	if g.Expires == 0 {
		return ""
	}
	return g.Expires.Time().Truncate(time.Minute).Format("2006-01-02T15:04")
}

// shift is some people, and what a change would do to them.
type shift struct {
	Gains, Loses  bool
	Before, After string
	Count         int
	People        []store.Person
}

// Headline is as in "3 people gain". A change of scope can both give and take.
func (s shift) Headline() string {
	var verbs []string
	if s.Gains {
		verbs = append(verbs, english.PluralWord(s.Count, "gains", "gain"))
	}
	if s.Loses {
		verbs = append(verbs, english.PluralWord(s.Count, "loses", "lose"))
	}
	return count(s.Count, "person") + " " + strings.Join(verbs, " and ")
}

// Unnamed is how many of the people are counted only.
func (s shift) Unnamed() int { return s.Count - len(s.People) }

type grantView struct {
	Head              roomHead
	Form              grantForm
	Providers, Groups []string
	Problem           string
	// Grant is set once the form has been previewed.
	Grant  *wire.Grant
	Shifts []shift
	// NoPreview says why Shifts is unknown, if it is.
	NoPreview string
}

func previewGrant(c *call) error { return c.showGrant(nil) }

func (c *call) showGrant(refusal error) error {
	head, err := c.room()
	if err != nil {
		return err
	}
	g := grantView{Head: head, Form: c.grantForm()}
	if refusal == nil && c.QueryParams().Has("preview") {
		refusal = c.preview(&g)
	}
	var status int
	if g.Problem, status, err = problemOf(refusal); err != nil {
		return err
	}
	if g.Providers, err = c.providerNames(); err != nil {
		return err
	}
	// A grant can be changed after its provider has gone.
	if g.Form.Provider != "" && !slices.Contains(g.Providers, g.Form.Provider) {
		g.Providers = append(g.Providers, g.Form.Provider)
	}
	if c.visitor.Session != nil {
		g.Groups = c.visitor.Session.Member.Groups
	}
	return render(c, status, "room_grant", "Change access", g)
}

func (c *call) preview(g *grantView) error {
	grant, err := g.Form.parse()
	if err != nil {
		return err
	}
	// Anyone can own a room, and so could list any group by previewing a grant to it.
	sample := 0
	if c.visitor.Auditor {
		sample = sampleSize
	}
	shifts, err := c.g.Policy.Preview(c.view(), g.Head.Name, grant, sample)
	if errors.Is(err, policy.ErrNoPreview) {
		g.NoPreview = sentence(err.Error())
	} else if err != nil {
		return err
	}
	for _, s := range shifts {
		g.Shifts = append(g.Shifts, shift{s.Gains(), s.Loses(), accessText(s.Before), accessText(s.After), s.Count, s.People})
	}
	g.Grant = &grant
	return nil
}

func accessText(access certs.Access) string {
	if access.Role == certs.None {
		return "No access"
	}
	return capital(access.String())
}

func saveGrant(c *call) error {
	grant, err := c.grantForm().parse()
	if err != nil {
		return c.showGrant(err)
	}
	result, err := c.g.Policy.SetGrant(c.Request().Context(), c.visitor.actor, c.Param("room"), grant)
	if err != nil {
		return c.showGrant(err)
	}
	message, back := "The grant is saved.", c.area+"/rooms/"+c.Param("room")
	if grant.Role == certs.None {
		message = "The grant is removed."
	}
	for _, wider := range result.Wider[:min(len(result.Wider), 3)] {
		message += " The grant to " + cmp.Or(wider.Subject.Name, "everyone") + " still makes them " + wider.Role.String() + "."
	}
	if c.area == ownArea {
		if role, err := c.ownRole(); err != nil || role == certs.None {
			back = ownArea + "/"
		}
	}
	return c.done(back, message)
}
