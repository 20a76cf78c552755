package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
)

type syncCmd struct {
	fileArg
	Watch   bool `xor:"mode" help:"Keep the file in step with the room until interrupted."`
	Restore bool `xor:"mode" help:"Send all that this saved copy holds and the relay has lost. Takes a full writer."`
}

func (c syncCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	if c.Watch {
		return c.watch(ctx, con, dev)
	}
	var result device.Result
	if c.Restore {
		result, err = dev.Restore(ctx, c.File)
	} else {
		result, err = syncAnyRoom(ctx, dev, c.File)
	}
	printTrouble(con, result)
	if err != nil {
		return err
	}
	con.out.Linef("%s: %s.", c.File, summary(result))
	return refusalError(len(result.Refused))
}

func (c syncCmd) watch(ctx context.Context, con console, dev *device.Device) error {
	var last string
	refused := 0
	err := watchAnyRoom(ctx, dev, c.File, func(report device.Report) {
		if now := c.standing(report.Status); now != last && now != "" {
			last = now
			con.out.Linef("%s %s", clock(), now)
		}
		refused += len(report.Refused)
		printTrouble(con, report.Result)
		if report.Sent > 0 || report.Updated {
			con.out.Linef("%s %s: %s.", clock(), c.File, summary(report.Result))
		}
	})
	if err != nil {
		return err
	}
	return refusalError(refused)
}

// inBentosRoom returns a file if it is live in one of Bento's own rooms, and otherwise nil.
func inBentosRoom(dev *device.Device, path string) (*docfile.File, error) {
	file, err := readUnlocked(dev, path)
	if err != nil {
		return nil, err
	}
	if collab, err := bentopeer.ParseCollab(file.Collab()); errors.Is(err, bentopeer.ErrNoRoom) || collab.Off() {
		return nil, nil
	}
	return file, nil
}

func syncAnyRoom(ctx context.Context, dev *device.Device, path string) (device.Result, error) {
	switch file, err := inBentosRoom(dev, path); {
	case err != nil:
		return device.Result{}, err
	case file != nil:
		return bentopeer.SyncFile(ctx, dev, path, file)
	}
	return dev.Sync(ctx, path)
}

func watchAnyRoom(ctx context.Context, dev *device.Device, path string, report func(device.Report)) error {
	switch file, err := inBentosRoom(dev, path); {
	case err != nil:
		return err
	case file != nil:
		return bentopeer.WatchFile(ctx, dev, path, report)
	}
	return dev.Watch(ctx, path, report)
}

func (c syncCmd) standing(status client.Status) string {
	switch {
	case status.KeyErr != nil:
		return fmt.Sprintf("Paused, %v. Your edits are kept.", status.KeyErr)
	case status.Online:
		return fmt.Sprintf("Watching %s as %s. Ctrl-C stops.", c.File, status.Access)
	case status.Err != nil && !status.Stopped:
		return fmt.Sprintf("Offline: %v. Your edits are kept, and go out when the connection is back.", status.Err)
	}
	return ""
}

func summary(result device.Result) string {
	var done []string
	if result.Sent > 0 {
		done = append(done, "sent "+count(result.Sent, "edit"))
	}
	if result.Updated {
		done = append(done, "updated from the room")
	}
	if done == nil {
		return "up to date"
	}
	return strings.Join(done, ", ")
}

func printTrouble(con console, result device.Result) {
	for _, warning := range result.Warnings {
		con.err.Linef("Warning: %s", warning)
	}
	for _, edit := range result.Dropped {
		con.err.Linef("Dropped an edit by %s to %s: %s", signer(edit.By), edit.Target, edit.Dropped)
	}
	for _, edit := range result.Refused {
		con.err.Linef("Refused your edit to %s: %s", edit.Target, edit.Dropped)
	}
	for _, path := range result.Aside {
		con.err.Linef("Saved a copy with your edits as %s", path)
	}
}

func signer(person client.Person) string {
	switch {
	case person.Who == "":
		return "an unknown signer"
	case person.Verified:
		return nameAndEmail(person.Name, person.Email)
	}
	return fmt.Sprintf("someone who claims to be %q", person.Name)
}

func refusalError(refused int) error {
	if refused == 0 {
		return nil
	}
	return exitError{exitRefused, errors.New("the room refused " + count(refused, "edit") + ": ask its owner for a wider grant, then sync the saved copy")}
}
