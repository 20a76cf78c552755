package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/wire"
)

type roomShareCmd struct {
	fileArg
	Role    certs.Role `required:"" placeholder:"ROLE" help:"reader, commenter or writer."`
	Scope   []string   `sep:"none" placeholder:"ID,ID" help:"The slides where the role holds. The holder reads the whole document."`
	Expires span       `placeholder:"30d" help:"How long the copy can join the room. The default is 30 days."`
	Label   string     `placeholder:"TEXT" help:"Whom the copy is for, in lists. A gateway can read it."`
	Output  string     `short:"o" required:"" placeholder:"COPY" help:"The file to write."`
}

func (c roomShareCmd) terms() (terms wire.InviteTerms, err error) {
	terms = wire.InviteTerms{Role: c.Role, Label: c.Label, Seconds: int64(c.Expires.Seconds())}
	if terms.Scope, err = parseScope(c.Scope); err == nil {
		_, err = terms.Access()
	}
	return terms, err
}

func (c roomShareCmd) Run(ctx context.Context, con console) error {
	terms, err := c.terms()
	if err != nil {
		return exitError{exitUsage, err}
	}
	dev, err := c.device()
	if err != nil {
		return err
	}
	shared, err := dev.Share(ctx, c.File, c.Output, terms)
	printTrouble(con, shared.Result)
	if err != nil {
		return err
	}
	warnOfUnknownSlides(con, c.File, terms.Scope)
	con.out.Linef("Wrote %s. Whoever holds it reads the whole document, and is %s until %s.", c.Output, shared.Invite.Access, localTime(shared.Invite.Expires))
	con.out.Linef("They join with `lanyard sync`, and need no login. To end it early, use `lanyard room revoke` with the id %s.", shared.Invite.ID)
	return refusalError(len(shared.Refused))
}

type roomSharesCmd struct {
	fileArg
	jsonFlag
}

func (c roomSharesCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	invites, err := dev.Shares(ctx, c.File)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return term.JSON(con.out, orEmpty(invites))
	case len(invites) == 0:
		con.out.Linef("There are no shared copies. Make one with `lanyard room share`.")
		return nil
	}
	rows := [][]string{{"ID", "STATE", "ACCESS", "SHARED BY", "LABEL"}}
	for _, invite := range invites {
		rows = append(rows, []string{invite.ID, inviteState(invite), invite.Access.String(), invite.Maker, invite.Label})
	}
	con.out.Table(rows)
	return nil
}

func inviteState(invite wire.Invite) string {
	switch {
	case invite.Live(time.Now()) && invite.Paused:
		return "paused until its maker logs in again"
	case invite.Live(time.Now()):
		return "until " + localTime(invite.Expires)
	case invite.Revoked.IsZero():
		return "expired " + localTime(invite.Expires)
	}
	return "ended: " + invite.Reason
}

func inviterText(inviter *client.Inviter) string {
	switch {
	case inviter == nil:
		return ""
	case inviter.Verified:
		return nameAndEmail(inviter.Name, inviter.Email)
	}
	return fmt.Sprintf("%q (claimed)", inviter.Name)
}

type roomRevokeCmd struct {
	fileArg
	ID string `arg:"" help:"A shared copy, from 'room shares', or a device, from 'people'."`
}

func (c roomRevokeCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	revoked, err := dev.Revoke(ctx, c.File, c.ID)
	switch {
	case err != nil:
		return err
	case revoked.Invite != nil:
		con.out.Linef("The shared copy %s no longer joins the room. What it already holds stays readable.", revoked.Invite.ID)
	default:
		con.out.Linef("Removed the device of %q. Its copy still admits other devices: to stop that, revoke %s.", revoked.Device.Name, revoked.Device.InvitedBy.Invite)
	}
	return nil
}

type roomRotateCmd struct{ fileArg }

func (c roomRotateCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	rotated, err := dev.Rotate(ctx, c.File)
	printTrouble(con, rotated.Result)
	if err != nil {
		return err
	}
	con.out.Linef("Moved %s to the room %s.", c.File, rotated.Room)
	con.out.Linef("The file as it was, with the keys of the old room and its history, is saved as %s", rotated.Old)
	switch rotated.Anchor {
	case certs.AnchorOrg:
		con.out.Linef("The grants are kept, and shared copies have ended. Send colleagues the new file: theirs now says that the room has moved.")
	case certs.AnchorPersonal:
		con.out.Linef("Shared copies have ended: make new ones. The new owner key is in %s", dev.StateDir(rotated.Room))
	case certs.AnchorBento:
		con.out.Linef("Open the file in Bento, then send it to those who should stay. Old copies go on editing the old room, and are not told.")
	}
	return refusalError(len(rotated.Refused))
}
