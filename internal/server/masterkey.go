package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// The key file holds one key a line, as the settings take it: the current one
// and, only during a rotation, the one before.
func keyFile(c config.Config) string { return filepath.Join(c.Data, "master.key") }

// masterKeys returns the configured keys, or else the data folder's, current first.
func masterKeys(c config.Config) (keys []store.MasterKey, err error) {
	text := c.MasterKey + " " + c.PreviousMasterKey
	if c.MasterKey == "" {
		if text, err = textfile.Read(keyFile(c)); err != nil {
			return nil, fmt.Errorf("%w; restore it from your backup, or set master_key_file", err)
		}
	}
	for line := range strings.FieldsSeq(text) {
		key, err := config.ParseMasterKey(line)
		if err != nil {
			return nil, fmt.Errorf("%s is damaged: restore it from your backup", keyFile(c))
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s is empty: restore it from your backup", keyFile(c))
	}
	return keys, nil
}

func newMasterKey() (key store.MasterKey) {
	rand.Read(key[:])
	return key
}

func formatKeys(keys ...store.MasterKey) (text []byte) {
	for _, key := range keys {
		text = fmt.Appendf(text, "%x\n", key[:])
	}
	return text
}

// createKeyFile gives a new installation its master key, and reports whether it did.
func createKeyFile(c config.Config) (bool, error) {
	err := atomicfile.Create(keyFile(c), formatKeys(newMasterKey()), 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// RotateMasterKey replaces the key in the data folder and seals every secret again.
// A crash at any point leaves a file that opens the database. It returns the file's path.
func RotateMasterKey(ctx context.Context, c config.Config) (string, error) {
	if c.MasterKey != "" {
		return "", errors.New("the master key comes from your settings: put a new one in master_key and the old one in previous_master_key, " +
			"restart every gateway, and then remove previous_master_key")
	}
	old, err := masterKeys(c)
	if err != nil {
		return "", err
	}
	lock := flock.New(gatewayLock(c))
	if locked, err := lock.TryLock(); !locked {
		return "", errors.Join(errors.New("a running server could not open what the new key seals: stop it, run this again, and start it"), err)
	}
	defer lock.Close()

	// Other machines hold no lock here, and the file must not change for a database that will not open.
	if c.Database != "" {
		if err := refuseConnectedServers(ctx, c.Database); err != nil {
			return "", err
		}
	}
	if err := reseal(ctx, c); err != nil {
		return "", err
	}

	next := newMasterKey()
	if err := atomicfile.Write(keyFile(c), formatKeys(append([]store.MasterKey{next}, old...)...), 0o600); err != nil {
		return "", err
	}
	if err := reseal(ctx, c); err != nil {
		return "", err
	}
	return keyFile(c), atomicfile.Write(keyFile(c), formatKeys(next), 0o600)
}

// reseal moves every secret to the current key, as opening a gateway does.
func reseal(ctx context.Context, c config.Config) error {
	opened, err := OpenGateway(ctx, c)
	if err != nil {
		return err
	}
	return opened.Close()
}
