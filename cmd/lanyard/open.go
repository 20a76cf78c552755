package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lanyard-sso/lanyard/bridge/bento"
	"github.com/lanyard-sso/lanyard/bridge/loopback"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	// joinTimeout is how long open waits for the room before it starts offline.
	joinTimeout = 10 * time.Second
	// leaveTimeout is how long it waits, after Ctrl-C, for the last edits to go out.
	leaveTimeout = 3 * time.Second
	// lastWrite lets the file's watcher see those edits.
	lastWrite = 200 * time.Millisecond
)

type openCmd struct {
	fileArg
	Port      int      `placeholder:"N" help:"Listen on this port of 127.0.0.1, instead of a free one."`
	NoBrowser bool     `help:"Only print the address."`
	Origin    []string `placeholder:"URL" help:"Let a Yjs editor in this web page connect, such as http://localhost:5173."`
}

// editor is a bridge, as open runs it.
type editor struct {
	http.Handler
	// greet tells the user how to reach it.
	greet func()
	// tell passes on what the file's watcher reports.
	tell func(device.Result)
	// run, if set, runs for as long as it is served.
	run func(context.Context) error
}

// serve returns once the editor can make no more edits.
func (e editor) serve(ctx context.Context, server *loopback.Server) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(ctx, e) })
	if e.run != nil {
		group.Go(func() error { return e.run(ctx) })
	}
	return group.Wait()
}

func (c openCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	page, err := readUnlocked(dev, c.File)
	if err != nil {
		return err
	}
	collab, err := dev.Collab(c.File)
	if err != nil {
		return err
	}
	server, err := loopback.Listen(c.Port)
	if err != nil {
		return err
	}
	file, err := c.join(ctx, con, dev, collab)
	if err != nil {
		return err
	}
	var bridge editor
	switch collab.Trust.Document {
	case wire.Deck:
		bridge, err = c.deckEditor(con, server, file, page)
	case wire.Yjs:
		bridge, err = c.yjsEditor(con, server, file)
	default:
		err = fmt.Errorf("there is no editor for a %s document", collab.Trust.Document)
	}
	if err != nil {
		leave(file)
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return c.serve(ctx, con, server, file, bridge)
}

func (c openCmd) deckEditor(con console, server *loopback.Server, file *device.File, page *docfile.File) (editor, error) {
	bridge, err := bento.New(file, page, func(result device.Result) { printTrouble(con, result) })
	if err != nil {
		return editor{}, err
	}
	path := "/" + url.PathEscape(filepath.Base(c.File))
	return editor{Handler: bridge, tell: bridge.Tell, greet: func() {
		con.out.Linef("Edit at %s", server.URL(path))
		if c.NoBrowser {
			return
		}
		if err := server.Launch(path, account.StartBrowser); err != nil {
			con.err.Linef("No browser started (%v): open that address yourself.", err)
		}
	}}, nil
}

// join opens the file's room, after a login if the room wants one.
func (c openCmd) join(ctx context.Context, con console, dev *device.Device, collab wire.Collab) (*device.File, error) {
	file, err := c.enter(ctx, dev)
	if wire.CodeOf(err) != wire.CodeLoginRequired {
		return file, err
	}
	store, err := logins()
	if err != nil {
		return nil, err
	}
	// A file can name any gateway, and a login makes its names count as verified.
	gateway := collab.Trust.Gateway
	if _, unknown := store.Get(gateway); unknown != nil {
		if known, err := store.List(); err != nil || len(known) > 0 {
			return nil, errors.Join(err, fmt.Errorf("%s belongs to %s, which is not a gateway that you use: if you trust it, run `lanyard login` with that address", c.File, gateway))
		}
	}
	con.err.Linef("%s needs a login at %s.", c.File, gateway)
	if err := (loginCmd{URL: gateway}).Run(ctx, con); err != nil {
		return nil, err
	}
	return c.enter(ctx, dev)
}

// enter returns once there is a document to edit, if only the one that this device last had.
func (c openCmd) enter(ctx context.Context, dev *device.Device) (*device.File, error) {
	file, err := dev.OpenFile(c.File)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	err = file.Room().Sync(ctx)
	_, lacking := file.Room().Snapshot()
	stillLoading := errors.Is(err, client.ErrEmpty) || errors.Is(err, context.DeadlineExceeded)
	if err != nil && (file.Room().Status().Stopped || lacking != nil && !stillLoading) {
		leave(file)
		return nil, err
	}
	return file, nil
}

// leave closes a file that will not be watched after all.
func leave(file *device.File) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = file.Watch(ctx, func(device.Report) {}) // the caller has an error of its own
}

// serve keeps the file and the editor in step with the room until ctx or access ends.
func (c openCmd) serve(ctx context.Context, con console, server *loopback.Server, file *device.File, bridge editor) error {
	serving, stopServing := context.WithCancel(ctx)
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var served sync.WaitGroup
	var serveErr error
	served.Go(func() {
		defer stopWatching()
		serveErr = bridge.serve(serving, server)
		leaving, cancel := context.WithTimeout(watching, leaveTimeout)
		defer cancel()
		if file.Room().Sync(leaving) == nil {
			time.Sleep(lastWrite)
		} else if file.Room().Status().Waiting > 0 {
			con.err.Linef("Some edits have not reached the room. They are kept, and go out with the next `lanyard open` or `lanyard sync` of this file.")
		}
	})
	bridge.greet()

	var last string
	err := file.Watch(watching, func(report device.Report) {
		if now := (syncCmd{fileArg: c.fileArg}).standing(report.Status); now != last && now != "" {
			last = now
			con.out.Linef("%s %s", clock(), now)
		}
		printTrouble(con, report.Result)
		bridge.tell(report.Result)
	})
	stopServing()
	served.Wait()
	return errors.Join(err, serveErr)
}
