package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	xterm "golang.org/x/term"

	"github.com/lanyard-sso/lanyard/internal/backup"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
	"github.com/lanyard-sso/lanyard/internal/version"
)

type backupCmd struct {
	Out string `arg:"" help:"A new file, or - for standard output."`
	configFlag
}

func (c backupCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	var summary backup.Summary
	write := func(out io.Writer) (err error) {
		summary, err = backup.Write(ctx, settings, version.String(), out)
		return err
	}
	switch {
	case c.Out != "-":
		err = streamOutput(c.Out, write)
	case xterm.IsTerminal(int(os.Stdout.Fd())):
		err = errors.New("a backup is binary: redirect it to a file or a pipe, and allocate no terminal")
	default:
		err, con.out = write(os.Stdout), con.err
	}
	if err != nil {
		return err
	}
	con.out.Linef("Backed up %s.", describeBackup(summary))
	if summary.Holds(server.OnlyGateway) {
		con.out.Linef("It names people, and is not encrypted. A restore also needs these, which it does not hold. Keep them apart from it:")
		con.out.Linef("  - the master key (%s), which opens the root key in the backup", masterKeySource(settings))
		con.out.Linef("  - the exported root key, if you have taken the root offline")
		con.out.Linef("  - the configuration, with its providers' secrets")
	}
	return nil
}

func masterKeySource(c config.Config) string {
	switch {
	case c.MasterKeyFile != "":
		return c.MasterKeyFile
	case c.MasterKey != "":
		return "the setting master_key"
	}
	return filepath.Join(c.Data, "master.key")
}

func describeBackup(s backup.Summary) string {
	var parts []string
	for _, schema := range s.Schemas {
		parts = append(parts, "the "+string(schema.Part))
	}
	return fmt.Sprintf("%s as of %s, in %d rows", strings.Join(parts, " and "), localTime(s.Taken), s.Rows)
}

type restoreCmd struct {
	In string `arg:"" help:"A backup, or - for standard input."`
	rootFlag
	Force bool `help:"Overwrite the installation that is there."`
	Check bool `help:"Only verify that the backup would restore. This can run beside a server."`
	onlyFlag
}

func (c restoreCmd) Run(ctx context.Context, con console) error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	options := backup.Options{Force: c.Force, Check: c.Check, Only: c.part(), Actor: operator()}
	if c.Root != "" {
		if options.Root, err = readRoot(c.Root); err != nil {
			return err
		}
	}
	in, err := openInput(c.In)
	if err != nil {
		return err
	}
	defer in.Close()
	restored, err := backup.Restore(ctx, settings, in, options)
	if err != nil || c.Check {
		return con.done(err, "The backup is sound, and holds %s. Nothing was changed.", describeBackup(restored.Summary))
	}
	if c.Only == nil {
		con.out.Linef("Restored %s.", describeBackup(restored.Summary))
	} else {
		con.out.Linef("Restored the %s as of %s.", c.part(), localTime(restored.Taken))
	}
	if c.part().Has(server.OnlyRelay) && restored.Holds(server.OnlyRelay) {
		con.out.Linef("Members' newer edits come back as each of them syncs.")
	}
	if restored.Ended != nil {
		reportEnded(con, *restored.Ended)
	}
	return nil
}

func reportEnded(con console, ended backup.Ended) {
	con.out.Linef("Every login, certificate, API token and shared copy has ended, whether from before or after the backup (logins: %d, API tokens: %d, shared copies: %d in the backup).",
		ended.Logins, ended.Tokens, ended.Copies)
	for _, person := range ended.Offboarded {
		con.out.Linef("%s was offboarded after the backup, and stays so.", person)
	}
	con.out.Linef("Before people log in again, repeat what has narrowed access since the backup:")
	con.out.Linef("  - offboardings not listed here, revoked devices, and changes to grants and admins")
	con.out.Linef("  - changes to providers in the console, and to their secrets and SCIM tokens")
	con.out.Linef("  - SCIM's changes: have the provider send everyone again")
	if ended.RootOnline {
		con.out.Linef("  - taking the root key offline, if you did: the backup held it")
	}
}
