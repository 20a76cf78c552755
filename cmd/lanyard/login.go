package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/wire"
)

func logins() (*account.Store, error) {
	home, err := account.Home()
	return account.Open(home), err
}

// gatewayFlag is embedded by commands that have no file to name their gateway.
type gatewayFlag struct {
	Gateway string `placeholder:"URL" help:"The gateway, if you are logged in to several (or set LANYARD_GATEWAY)."`
}

func (f gatewayFlag) account() (*account.Account, error) {
	store, err := logins()
	switch {
	case err != nil:
		return nil, err
	case f.Gateway != "":
		return store.Get(f.Gateway)
	}
	return store.Default()
}

type loginCmd struct {
	URL         string `arg:"" help:"The gateway's URL."`
	Provider    string `placeholder:"NAME" help:"The identity provider, if the gateway has several."`
	Device      bool   `xor:"way" help:"Sign in with a code, in a browser on another machine."`
	IDTokenFile string `name:"id-token-file" xor:"way" placeholder:"FILE" help:"Sign in as a CI job or a bot, with the ID token in this file (- for standard input)."`
}

func (c loginCmd) Run(ctx context.Context, con console) error {
	store, err := logins()
	if err != nil {
		return err
	}
	opts := account.Options{Provider: c.Provider, Device: c.Device, Out: con.err}
	if c.IDTokenFile != "" {
		if opts.IDToken, err = readIDToken(c.IDTokenFile); err != nil {
			return err
		}
	}
	login, err := store.Login(ctx, c.URL, opts)
	if err != nil {
		return err
	}
	me, err := login.Me(ctx)
	if err != nil {
		return err
	}
	con.out.Linef("Logged in to %s as %s.", login.URL, nameAndEmail(me.Name, me.Email))
	return nil
}

func readIDToken(path string) (string, error) {
	token, err := readText(path, maxSecretBytes)
	if err != nil {
		return "", fmt.Errorf("read the ID token: %w", err)
	}
	if strings.Count(token, ".") != 2 || strings.ContainsAny(token, "{\" \n") {
		return "", fmt.Errorf("%s must hold an ID token and nothing else: three parts joined by dots", inputName(path))
	}
	return token, nil
}

type logoutCmd struct{ gatewayFlag }

func (c logoutCmd) Run(ctx context.Context, con console) error {
	login, err := c.account()
	if wire.CodeOf(err) == wire.CodeLoginRequired {
		con.out.Linef("You were not logged in.")
		return nil
	}
	if err == nil {
		err = login.Logout(ctx)
	}
	if err == nil {
		con.out.Linef("Logged out of %s.", login.URL)
	}
	return err
}

type whoamiCmd struct {
	gatewayFlag
	jsonFlag
}

func (c whoamiCmd) Run(ctx context.Context, con console) error {
	login, err := c.account()
	if err != nil {
		return err
	}
	me, err := login.Me(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		me.Groups = orEmpty(me.Groups)
		return term.JSON(con.out, struct {
			wire.Me
			Gateway string `json:"gateway"`
		}{me, login.URL})
	}
	if me.Email != "" && !me.EmailVerified {
		me.Email += " (not verified, so grants to this address do not apply)"
	}
	con.out.Table([][]string{
		{"Name", me.Name},
		{"Email", me.Email},
		{"Groups", strings.Join(me.Groups, ", ")},
		{"Admin", yesNo(me.Admin)},
		{"Gateway", login.URL},
		{"Provider", me.Provider},
		{"Login ends", localTime(me.LoginExpires)},
	})
	return nil
}
