package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	xterm "golang.org/x/term"

	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/term"
)

// fileArg is embedded by every command that works on a document file.
type fileArg struct {
	File         string `arg:"" help:"A .json document or a .bento.html."`
	PasswordFile string `placeholder:"FILE" env:"LANYARD_PASSWORD_FILE" help:"Read the password of a protected document from this file."`
	Name         string `placeholder:"TEXT" env:"LANYARD_NAME" help:"Your name as a guest or in a personal room. The room remembers it. The default is your user's on this machine."`
}

func (f fileArg) device() (*device.Device, error) {
	home, err := account.Home()
	dev := device.Open(home)
	dev.Password, dev.Name = f.password, f.Name
	return dev, err
}

func (f fileArg) password(path string) (string, error) {
	if f.PasswordFile != "" {
		return readText(f.PasswordFile, maxSecretBytes)
	}
	stdin := int(os.Stdin.Fd())
	if !xterm.IsTerminal(stdin) {
		return "", fmt.Errorf("%w: give it with --password-file", docfile.ErrLocked)
	}
	fmt.Fprintf(os.Stderr, "Password of %s: ", term.Line(path))
	defer fmt.Fprintln(os.Stderr)
	return readHidden(stdin)
}

// readHidden reads a line without echo, and turns echo on again even after Ctrl-C.
func readHidden(terminal int) (string, error) {
	before, err := xterm.GetState(terminal)
	if err != nil {
		return "", err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var line []byte
	read := make(chan error, 1)
	go func() {
		var err error
		line, err = xterm.ReadPassword(terminal)
		read <- err
	}()
	select {
	case err := <-read:
		return string(line), err
	case <-ctx.Done():
		return "", errors.Join(context.Cause(ctx), xterm.Restore(terminal, before))
	}
}

// readUnlocked reads a file. If it has a password, dev will not ask for that again.
func readUnlocked(dev *device.Device, path string) (*docfile.File, error) {
	file, err := docfile.Read(path)
	if err != nil || !file.Locked() {
		return file, err
	}
	password, err := dev.Password(path)
	if err == nil {
		err = file.Unlock(password)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dev.Password = func(string) (string, error) { return password, nil }
	return file, nil
}
