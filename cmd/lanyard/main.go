// Lanyard is a single sign-on gateway for end-to-end-encrypted collaboration: the
// server and the client, in one program.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/term"
)

// commands lists the command line. Each group's file holds its flags and its Run.
type commands struct {
	Login  loginCmd  `cmd:"" group:"account" help:"Sign in to a gateway."`
	Logout logoutCmd `cmd:"" group:"account" help:"End the login and revoke its certificates."`
	Whoami whoamiCmd `cmd:"" group:"account" help:"Show who is logged in."`

	Room    roomCmd    `cmd:"" group:"documents" help:"Create rooms and say who may do what in them."`
	Sync    syncCmd    `cmd:"" group:"documents" help:"Send a file's edits and write the room's state back to it."`
	Open    openCmd    `cmd:"" group:"documents" help:"Edit a file's room live in the browser, with the app in the file."`
	Doc     docCmd     `cmd:"" group:"documents" help:"Apply ops to, merge or duplicate document files, offline."`
	Comment commentCmd `cmd:"" group:"documents" help:"Read and write comments."`
	Suggest suggestCmd `cmd:"" group:"documents" help:"Suggest changes to a text, and accept or reject them."`
	Yjs     yjsCmd     `cmd:"" group:"documents" help:"Make a file for Yjs editors, or print what is in one."`
	People  peopleCmd  `cmd:"" group:"documents" help:"List the people of a file's room."`
	Audit   auditCmd   `cmd:"" group:"documents" help:"Show and prove who changed what in a file's room."`
	Blame   blameCmd   `cmd:"" group:"documents" help:"Show who last changed each slide and element."`

	Keeper keeperCmd `cmd:"" group:"server" help:"Stay in rooms to hand over keys, rotate them and write checkpoints."`
	Serve  serveCmd  `cmd:"" group:"server" help:"Run the gateway and the relay."`
	Demo   demoCmd   `cmd:"" group:"server" help:"See Lanyard at work, with a built-in identity provider."`
	Admin  adminCmd  `cmd:"" group:"server" help:"Offboard people, explain failed logins and manage keys."`

	Doctor  doctorCmd  `cmd:"" group:"server" help:"Check the URL, clock, database, keys and providers."`
	Ready   readyCmd   `cmd:"" group:"server" help:"Exit 0 if the server on this machine is ready."`
	Backup  backupCmd  `cmd:"" group:"server" help:"Write a backup, beside a running server."`
	Restore restoreCmd `cmd:"" group:"server" help:"Verify and restore a backup, ending every login."`

	Completion completionCmd `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCmd   `cmd:"" hidden:""`

	Version kong.VersionFlag `help:"Print the version."`
}

// Exit statuses, besides 0.
const (
	exitFailed     = 1
	exitUsage      = 2
	exitRefused    = 3
	exitWaiting    = 4
	exitUnverified = 5
)

// exitError ends the program with a status other than exitFailed.
type exitError struct {
	status int
	error
}

// console is where a command prints: results go to out, and all else to err.
type console struct{ out, err term.Printer }

// done prints a line if the work that returned err has succeeded.
func (c console) done(err error, format string, args ...any) error {
	if err == nil {
		c.out.Linef(format, args...)
	}
	return err
}

// jsonFlag is embedded by every command that lists.
type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	if len(args) > 0 && args[0] != "serve" {
		// Untouched, this takes no memory, and lets a short command end before the collector runs again.
		defer runtime.KeepAlive(make([]byte, heapFloor))
	}
	err := execute(ctx, args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "lanyard:", term.Block(err.Error()))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if errors.Is(err, client.ErrWaitingForKey) {
		return exitWaiting
	}
	return exitFailed
}

func execute(ctx context.Context, args []string) error {
	command, err := parse(args)
	if err == nil {
		err = config.CheckVariables(os.Environ())
	}
	if err != nil {
		return exitError{exitUsage, err}
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(console{out: term.Printer{Writer: os.Stdout}, err: term.Printer{Writer: os.Stderr}})
}
