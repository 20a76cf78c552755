package main

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/term"
)

type keysCmd struct {
	List         keysListCmd     `cmd:"" default:"withargs" help:"List the root and the issuing keys."`
	Rotate       keysRotateCmd   `cmd:"" help:"Start a new issuing key. Certificates from the old one stay valid."`
	Revoke       keysRevokeCmd   `cmd:"" help:"Revoke an issuing key that has leaked, with all its live certificates."`
	ExportRoot   exportRootCmd   `cmd:"" help:"Write the root's private key to a new file."`
	TakeOffline  takeOfflineCmd  `cmd:"" help:"Erase the root's private key from the database."`
	ImportRoot   importRootCmd   `cmd:"" help:"Put the root's private key back in the database."`
	RotateMaster rotateMasterCmd `cmd:"" help:"Replace the master key in the data folder. Stop the server first."`
}

type keysListCmd struct {
	configFlag
	jsonFlag
}

type listedKey struct {
	ID      string          `json:"id"`
	Use     string          `json:"use"`
	State   string          `json:"state"`
	Public  certs.PublicKey `json:"public"`
	Created time.Time       `json:"created"`
	Expires time.Time       `json:"expires,omitzero"`
}

func listKey(key keys.Key) listedKey {
	listed := listedKey{ID: key.ID, Use: "issuing", State: "active", Public: key.Public, Created: key.Created, Expires: key.Expires}
	switch {
	case key.Root && key.Held:
		listed.Use, listed.State = "root", "online"
	case key.Root:
		listed.Use, listed.State = "root", "offline"
	case !key.Revoked.IsZero():
		listed.State = "revoked"
	case !key.Retired.IsZero():
		listed.State = "retired"
	}
	return listed
}

func (c keysListCmd) Run(ctx context.Context, con console) error {
	return c.withGateway(ctx, func(g server.Gateway) error {
		all, err := g.Keys.List(ctx)
		if err != nil {
			return err
		}
		var list []listedKey
		rows := [][]string{{"ID", "USE", "STATE", "CREATED", "EXPIRES"}}
		for _, key := range all {
			listed := listKey(key)
			list = append(list, listed)
			rows = append(rows, []string{listed.ID, listed.Use, listed.State, localTime(listed.Created), localTime(listed.Expires)})
		}
		if c.JSON {
			return term.JSON(con.out, list)
		}
		con.out.Table(rows)
		con.out.Linef("")
		con.out.Linef("The root's public key, for relay.root: %s", g.Keys.Root())
		return nil
	})
}

// rootFlag is embedded by commands that may have the root certify a new key.
type rootFlag struct {
	configFlag
	Root string `placeholder:"FILE" help:"The exported root key, if the root is offline."`
}

func (f rootFlag) withRoot(ctx context.Context, work func(server.Gateway, crypto.Signer) error) (err error) {
	var root crypto.Signer
	if f.Root != "" {
		if root, err = readRoot(f.Root); err != nil {
			return err
		}
	}
	err = f.withGateway(ctx, func(g server.Gateway) error { return work(g, root) })
	if errors.Is(err, keys.ErrRootOffline) {
		err = fmt.Errorf("%w with --root FILE", err)
	}
	return err
}

func readRoot(path string) (*certs.PrivateKey, error) {
	data, err := readInput(path, maxSecretBytes)
	if err != nil {
		return nil, err
	}
	root, err := keys.ParseRoot(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", inputName(path), err)
	}
	return root, nil
}

type keysRotateCmd struct{ rootFlag }

func (c keysRotateCmd) Run(ctx context.Context, con console) error {
	err := c.withRoot(ctx, func(g server.Gateway, root crypto.Signer) error { return g.Keys.Rotate(ctx, operator(), root) })
	return con.done(err, "A new issuing key is in use. Nobody needs to log in again.")
}

type keysRevokeCmd struct {
	ID string `arg:"" help:"The key's id, from the list."`
	rootFlag
}

func (c keysRevokeCmd) Run(ctx context.Context, con console) error {
	err := c.withRoot(ctx, func(g server.Gateway, root crypto.Signer) error {
		return g.Revocations.RevokeIssuer(ctx, operator(), c.ID, root)
	})
	return con.done(err, "The key is revoked. Clients get new certificates by themselves, and earlier edits stay valid.")
}

type exportRootCmd struct {
	File string `arg:"" help:"Where to write the key. The file must not exist."`
	configFlag
}

func (c exportRootCmd) Run(ctx context.Context, con console) error {
	err := c.withGateway(ctx, func(g server.Gateway) error {
		pem, err := g.Keys.ExportRoot(ctx, operator())
		if err != nil {
			return err
		}
		return writeOutput(c.File, pem)
	})
	return con.done(err, "Wrote the root key to %s. It is not encrypted, and whoever holds it can certify anyone in every room.", c.File)
}

type takeOfflineCmd struct {
	File string `arg:"" help:"The exported root key, as proof that it will not be lost."`
	configFlag
}

func (c takeOfflineCmd) Run(ctx context.Context, con console) error {
	root, err := readRoot(c.File)
	if err == nil {
		err = c.withGateway(ctx, func(g server.Gateway) error { return g.Keys.TakeRootOffline(ctx, operator(), root) })
	}
	return con.done(err, "The root is offline, so keep %s safe. Run `lanyard admin keys rotate --root FILE` before the issuing key expires.", c.File)
}

type importRootCmd struct {
	File string `arg:"" help:"The exported root key."`
	configFlag
}

func (c importRootCmd) Run(ctx context.Context, con console) error {
	root, err := readRoot(c.File)
	if err == nil {
		err = c.withGateway(ctx, func(g server.Gateway) error { return g.Keys.ImportRoot(ctx, operator(), root) })
	}
	return con.done(err, "The root is online, and issuing keys rotate by themselves again.")
}

type rotateMasterCmd struct{ configFlag }

func (c rotateMasterCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	path, err := server.RotateMasterKey(ctx, settings)
	return con.done(err, "The new master key is in %s: back it up. Earlier backups of the database still need the old key.", path)
}
