package main

import (
	"context"
	"errors"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/internal/server"
)

type recoverCmd struct {
	Expires span `default:"15m" help:"How long the link can wait to be opened."`
	configFlag
}

func (c recoverCmd) Run(ctx context.Context, con console) error {
	return c.withGateway(ctx, func(g server.Gateway) error {
		link, err := g.Access.RecoveryLink(ctx, operator(), c.Expires.Duration)
		if err == nil {
			con.err.Linef("Whoever opens this link within %s is an admin. It works once, and is in the event log:", c.Expires)
		}
		return con.done(err, "%s", link)
	})
}

type eventsCmd struct {
	Verify verifyEventsCmd `cmd:"" help:"Check that no event was altered, removed or added."`
}

type verifyEventsCmd struct{ configFlag }

func (c verifyEventsCmd) Run(ctx context.Context, con console) error {
	return c.withGateway(ctx, func(g server.Gateway) error {
		verified, err := g.Events.Verify(ctx)
		if _, broken := errors.AsType[*events.BrokenError](err); broken {
			return exitError{exitUnverified, err}
		}
		return con.done(err, "The hash chain holds for %s, up to number %d.", count(int(verified.Last-verified.First+1), "event"), verified.Last)
	})
}

type tokenCmd struct {
	Name     string `arg:"" help:"What the token is for."`
	ReadOnly bool   `help:"Give it an auditor's rights instead of an admin's."`
	Expires  span   `default:"90d" help:"How long it lasts, in whole days."`
	configFlag
}

func (c tokenCmd) Run(ctx context.Context, con console) error {
	if c.Expires.Duration%day != 0 {
		return exitError{exitUsage, errors.New("--expires takes whole days here, such as 30d")}
	}
	return c.withGateway(ctx, func(g server.Gateway) error {
		secret, err := g.Access.CreateToken(ctx, operator(), c.Name, c.ReadOnly, int(c.Expires.Duration/day))
		return con.done(err, "%s", secret)
	})
}
