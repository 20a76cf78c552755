package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/demo"
	"github.com/lanyard-sso/lanyard/internal/server"
)

// configFlag is embedded by every command that runs on the server's machine.
type configFlag struct {
	Config string `placeholder:"FILE" env:"LANYARD_CONFIG" help:"The configuration file. LANYARD_* variables override it."`
}

func (f configFlag) load() (config.Config, error) { return config.Load(f.Config, os.Environ()) }

// onlyFlag is embedded by commands that can take the gateway and the relay apart.
type onlyFlag struct {
	Only *server.Part `enum:"gateway,relay" placeholder:"gateway|relay" help:"Only one of the two."`
}

func (f onlyFlag) part() server.Part {
	if f.Only == nil {
		return server.Both
	}
	return *f.Only
}

type serveCmd struct {
	configFlag
	onlyFlag
}

func (c serveCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("%w; stop what holds the port, or change `listen`", err)
	}
	defer listener.Close()
	srv, err := server.Open(ctx, settings, c.part(), settings.Log.Logger(con.err))
	if err != nil {
		return err
	}
	if err := offerSetup(ctx, srv, con); err != nil {
		return errors.Join(err, srv.Close())
	}
	return srv.Serve(ctx, listener)
}

type demoCmd struct {
	Listen string `placeholder:"ADDR" help:"A loopback address and port. The default is 127.0.0.1:8400, or a free port if that is taken."`
	Once   bool   `help:"Exit after the story."`
	Open   bool   `help:"Open the console in a browser after the story."`
}

func (c demoCmd) Run(ctx context.Context, con console) error {
	return demo.Run(ctx, demo.Options{Listen: c.Listen, Once: c.Once, Open: c.Open, Out: con.out, Log: con.err})
}

// offerSetup prints a setup link if the server has no provider or no admin yet. The
// link is a secret, so it is not part of the log.
func offerSetup(ctx context.Context, srv *server.Server, con console) error {
	if srv.Gateway == nil {
		return nil
	}
	link, err := srv.Gateway.Access.SetupLink(ctx)
	if link != "" {
		con.out.Linef("Lanyard is not set up yet. Open this link to connect your identity provider. It works once:")
		con.out.Linef("%s", link)
	}
	return err
}
