package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/wire"
)

type adminCmd struct {
	Offboard  offboardCmd  `cmd:"" help:"End a person's access now, whatever their identity provider says."`
	Reinstate reinstateCmd `cmd:"" help:"Let an offboarded person log in again."`
	Failure   failureCmd   `cmd:"" help:"Explain a failed login, by the reference code that the person was shown."`
	Recover   recoverCmd   `cmd:"" help:"Print a one-time link to the console that needs no identity provider."`
	Token     tokenCmd     `cmd:"" help:"Print a new API token."`
	Events    eventsCmd    `cmd:"" help:"Check the event log."`
	Keys      keysCmd      `cmd:"" help:"Manage the root, issuing and master keys."`
}

// withGateway opens the installation's database, beside any running server.
func (f configFlag) withGateway(ctx context.Context, work func(server.Gateway) error) error {
	settings, err := f.load()
	if err != nil {
		return err
	}
	gateway, err := server.OpenGateway(ctx, settings)
	if err != nil {
		return err
	}
	return errors.Join(work(gateway), gateway.Close())
}

// operator is who the event log names for a command on the server's machine.
func operator() events.Actor {
	if current, err := user.Current(); err == nil {
		return events.Actor{Name: "command line (" + current.Username + ")"}
	}
	return events.Actor{Name: "command line"}
}

// personArg names a person to an admin's login or, on the server's machine, to the database,
// which works while the identity provider is down.
type personArg struct {
	Person   string `arg:"" help:"An email address, a SCIM user name or a person's id."`
	Provider string `placeholder:"NAME" help:"The person's identity provider, if several know the address."`
	configFlag
	gatewayFlag
	jsonFlag
}

func changePerson[Result any](ctx context.Context, p personArg,
	remote func(*account.Account, context.Context, wire.PersonRequest) (Result, error),
	local func(*directory.Service, context.Context, events.Actor, string) (Result, error),
) (result Result, err error) {
	// With no login, this may be a server whose settings are all variables.
	var noLogin error
	if p.Config == "" || p.Gateway != "" {
		var login *account.Account
		if login, noLogin = p.account(); noLogin == nil {
			return remote(login, ctx, wire.PersonRequest{Person: p.Person, Provider: p.Provider})
		}
		if p.Gateway != "" || os.Getenv("LANYARD_GATEWAY") != "" || wire.CodeOf(noLogin) != wire.CodeLoginRequired {
			return result, noLogin
		}
	}
	err = p.withGateway(ctx, func(g server.Gateway) error {
		person, err := g.Directory.Resolve(g.Store.Read(ctx), p.Person, p.Provider)
		if err == nil {
			result, err = local(g.Directory, ctx, operator(), person.ID)
		}
		return err
	})
	if noLogin != nil && errors.Is(err, server.ErrNoInstallation) {
		err = fmt.Errorf("%w; on the server's machine, --config FILE works without a login", noLogin)
	}
	return result, err
}

type offboardCmd struct{ personArg }

func (c offboardCmd) Run(ctx context.Context, con console) error {
	done, err := changePerson(ctx, c.personArg, (*account.Account).Offboard, (*directory.Service).Offboard)
	if err != nil {
		return err
	}
	if c.JSON {
		return term.JSON(con.out, done)
	}
	con.out.Linef("Offboarded %s: ended %s and revoked %s.", nameAndEmail(done.Person.Name, done.Person.Email),
		count(done.Logins, "login"), count(done.Certificates, "certificate"))
	con.out.Linef("Files that they already hold stay readable. `lanyard admin reinstate` lets them back in.")
	return nil
}

type reinstateCmd struct{ personArg }

func (c reinstateCmd) Run(ctx context.Context, con console) error {
	person, err := changePerson(ctx, c.personArg, (*account.Account).Reinstate, (*directory.Service).Reinstate)
	switch {
	case err != nil:
		return err
	case c.JSON:
		return term.JSON(con.out, person)
	case person.Active:
		con.out.Linef("%s may log in again.", nameAndEmail(person.Name, person.Email))
	default:
		con.out.Linef("%s is no longer offboarded, but stays out until the directory activates them.", nameAndEmail(person.Name, person.Email))
	}
	return nil
}

type failureCmd struct {
	Code string `arg:"" help:"The reference code, such as K7QD-2MXA."`
	configFlag
	jsonFlag
}

func (c failureCmd) Run(ctx context.Context, con console) error {
	return c.withGateway(ctx, func(g server.Gateway) error {
		event, err := g.Events.ByReference(ctx, c.Code)
		if err != nil {
			return err
		}
		if event == nil {
			return fmt.Errorf("no failed login has the code %q: check it with the person", c.Code)
		}
		facts := events.Detail{"reference": event.Reference, "time": event.At.Time().UTC().Format(time.RFC3339), "address": event.Address}
		maps.Copy(facts, events.DetailOf(*event))
		if c.JSON {
			return term.JSON(con.out, facts)
		}
		order := []string{"reference", "time", "address", "provider", "step", "expected", "received", "fix"}
		var rows [][]string
		for _, name := range slices.Concat(order, slices.Sorted(maps.Keys(facts))) {
			if facts[name] != "" {
				rows = append(rows, []string{name, facts[name]})
			}
			delete(facts, name)
		}
		con.out.Table(rows)
		return nil
	})
}
