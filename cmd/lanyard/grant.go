package main

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/wire"
)

type roomGrantCmd struct {
	fileArg
	Group    *string    `xor:"subject" placeholder:"G" help:"A group of the identity provider."`
	User     *string    `xor:"subject" placeholder:"EMAIL" help:"A person's verified address."`
	Everyone bool       `xor:"subject" help:"Everyone who holds the file and has a login at one provider."`
	Role     certs.Role `required:"" placeholder:"ROLE" help:"reader, commenter, writer or owner; none removes the grant."`
	// Scope is text, so that an empty one can be told from none at all.
	Scope    []string `sep:"none" placeholder:"ID,ID" help:"The slides where the role holds. The default is the whole document."`
	Expires  span     `placeholder:"30d" help:"How long the grant lasts. The default is for ever."`
	Provider string   `placeholder:"NAME" help:"The identity provider that the grant counts at, if the gateway has several. For --everyone, the default is that of the room's creator."`
}

func (c roomGrantCmd) grant() (wire.Grant, error) {
	grant := wire.Grant{Subject: wire.Subject{Provider: c.Provider}, Role: c.Role}
	switch {
	case c.Group != nil:
		grant.Subject.Kind, grant.Subject.Name = wire.Group, strings.TrimSpace(*c.Group)
	case c.User != nil:
		grant.Subject.Kind, grant.Subject.Name = wire.User, strings.TrimSpace(*c.User)
	case c.Everyone:
		grant.Subject.Kind = wire.Everyone
	default:
		return grant, errors.New("say whom the grant is for: --group, --user or --everyone")
	}
	if c.Expires.Duration != 0 {
		grant.Expires = time.Now().Add(c.Expires.Duration)
	}
	var err error
	grant.Scope, err = parseScope(c.Scope)
	return grant, err
}

// parseScope returns nil if --scope was not given.
func parseScope(flags []string) (*certs.Scope, error) {
	if flags == nil {
		return nil, nil
	}
	// Ids hold no spaces. An empty list is what a script's unset variable gives,
	// and must not become the whole document.
	ids := strings.Fields(strings.ReplaceAll(strings.Join(flags, " "), ",", " "))
	if len(ids) == 0 {
		return nil, errors.New("--scope lists no id: leave it out to grant the whole document")
	}
	scope := certs.Only(ids...)
	return &scope, scope.Check()
}

func warnOfUnknownSlides(con console, path string, scope *certs.Scope) {
	slides, known := slideIDs(path)
	if !known || scope == nil {
		return
	}
	for _, id := range scope.Names() {
		if !slices.Contains(slides, id) {
			con.err.Linef("Warning: %s has no slide %q. Its slides are %s.", path, id, firstFew(slides))
		}
	}
}

func (c roomGrantCmd) Run(ctx context.Context, con console) error {
	grant, err := c.grant()
	if err != nil {
		return exitError{exitUsage, err}
	}
	room, login, err := c.room()
	if err != nil {
		return err
	}
	result, err := login.SetGrant(ctx, room, grant)
	if err != nil {
		return err
	}
	printGrants(con, result.Grants)
	warnOfUnknownSlides(con, c.File, grant.Scope)
	for _, wider := range result.Wider {
		con.err.Linef("A wider grant still applies: %s is %s. Grants add up, so narrow that one too.", subjectText(wider.Subject), accessText(wider))
	}
	return nil
}

// slideIDs lists a deck's slides, unless the file is locked or is no deck.
func slideIDs(path string) (ids []string, known bool) {
	var deck struct{ Slides []struct{ ID string } }
	file, err := docfile.Read(path)
	if err != nil || json.Unmarshal(file.Document(), &deck) != nil {
		return nil, false
	}
	for _, slide := range deck.Slides {
		ids = append(ids, slide.ID)
	}
	return ids, len(ids) > 0
}

func firstFew(ids []string) string {
	const few = 12
	if len(ids) > few {
		ids = append(ids[:few:few], "…")
	}
	return strings.Join(ids, ", ")
}

type roomGrantsCmd struct {
	fileArg
	jsonFlag
}

func (c roomGrantsCmd) Run(ctx context.Context, con console) error {
	room, login, err := c.room()
	if err != nil {
		return err
	}
	grants, err := login.Grants(ctx, room)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.JSON(con.out, orEmpty(grants))
	}
	printGrants(con, grants)
	return nil
}

func printGrants(con console, grants []wire.Grant) {
	rows := [][]string{{"WHO", "ACCESS"}}
	for _, grant := range grants {
		rows = append(rows, []string{subjectText(grant.Subject), accessText(grant)})
	}
	con.out.Table(rows)
}

func subjectText(subject wire.Subject) string {
	text := strings.TrimSpace(string(subject.Kind) + " " + subject.Name)
	if subject.Provider != "" {
		text += " (" + subject.Provider + ")"
	}
	return text
}

func accessText(grant wire.Grant) string {
	text := grant.Role.String()
	if grant.Scope != nil {
		text += " on " + grant.Scope.String()
	}
	if !grant.Expires.IsZero() {
		text += " until " + localTime(grant.Expires)
	}
	return text
}
