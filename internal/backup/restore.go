package backup

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
)

// Options adjust a restore.
type Options struct {
	// Force allows an installation to be overwritten.
	Force bool
	// Check does all but the last step, and so may run beside a server.
	Check bool
	// Only, if set, is the one part to restore.
	Only server.Part
	// Root is needed if the root key was offline when the backup was taken.
	Root  crypto.Signer
	Actor events.Actor
}

// Restored describes a restore.
type Restored struct {
	Summary
	Parts []server.Part
	// Ended is nil unless the gateway was restored.
	Ended *Ended
}

// Restore replaces an installation with a backup. It first builds the result apart,
// with all access ended, so no failure leaves a database that would let a leaver in.
func Restore(ctx context.Context, c config.Config, in io.Reader, options Options) (r Restored, err error) {
	d, header, err := readHeader(in)
	if err != nil {
		return r, err
	}
	r.Header = header
	for _, schema := range header.Schemas {
		if options.Only.Has(schema.Part) {
			r.Parts = append(r.Parts, schema.Part)
		}
	}
	if len(r.Parts) == 0 {
		return r, fmt.Errorf("this backup holds no %s", options.Only)
	}
	dir, err := stagingFolder(c, options)
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(dir)
	if !options.Check {
		release, err := claim(ctx, c, r.Parts, options.Force)
		if err != nil {
			return r, err
		}
		defer release()
		removeAbandoned(c, dir)
	}

	r.Rows, err = stage(ctx, d, header, options.Only, dir)
	if err == nil && slices.Contains(r.Parts, server.OnlyRelay) {
		err = keepRevocations(ctx, server.RelayStorage(c), stagedAt(dir, server.OnlyRelay))
	}
	if err == nil && slices.Contains(r.Parts, server.OnlyGateway) {
		r.Ended, err = endAccess(ctx, c, stagedAt(dir, server.OnlyGateway), header, options)
	}
	if err != nil {
		return r, fmt.Errorf("%w\nNothing was changed", err)
	}
	if options.Check {
		return r, nil
	}
	return r, publish(ctx, c, dir, r.Parts)
}

// stagingFolder is inside the data folder if its files are to be renamed into place.
func stagingFolder(c config.Config, options Options) (string, error) {
	if c.Database != "" || options.Check {
		return os.MkdirTemp("", stagingPattern)
	}
	if err := os.MkdirAll(c.Data, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(c.Data, stagingPattern)
}

const stagingPattern = ".lanyard-restore-*"

// removeAbandoned erases the copy that a killed restore has left in the data folder.
// The caller holds that folder's locks.
func removeAbandoned(c config.Config, own string) {
	if c.Database != "" {
		return
	}
	left, _ := fs.Glob(os.DirFS(c.Data), stagingPattern)
	for _, name := range left {
		if name != filepath.Base(own) {
			_ = os.RemoveAll(filepath.Join(c.Data, name)) // At worst it stays.
		}
	}
}

func claim(ctx context.Context, c config.Config, parts []server.Part, force bool) (release func(), err error) {
	if release, err = server.Exclude(ctx, c); err != nil {
		return nil, err
	}
	for i := 0; i < len(parts) && !force; i++ {
		version, err := storageOf(c, parts[i]).Installed(ctx)
		if version > 0 || err != nil {
			release()
			return nil, errors.Join(fmt.Errorf("there is a %s's database here already: back it up, then add --force to overwrite it", parts[i]), err)
		}
	}
	return release, nil
}
