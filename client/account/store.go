// Package account keeps this machine's logins and calls the gateway's API with them.
//
// A refusal by the gateway is a *wire.Error. A gateway that cannot be reached
// gives one with wire.CodeUnavailable, and a missing or ended login one with
// wire.CodeLoginRequired.
package account

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/baseurl"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	fileVersion = 1
	loginSuffix = ".login.json"
)

// Home returns the client's state folder: LANYARD_HOME, or else `lanyard` in
// the user's configuration folder.
func Home() (string, error) {
	if home := os.Getenv("LANYARD_HOME"); home != "" {
		return filepath.Abs(home)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no folder for Lanyard's state: %w; set LANYARD_HOME", err)
	}
	return filepath.Join(dir, "lanyard"), nil
}

// Store holds one login for each gateway. Several processes can share it.
type Store struct{ dir string }

// Open returns the logins kept under a state folder, which need not exist yet.
func Open(home string) *Store { return &Store{dir: filepath.Join(home, "logins")} }

type loginFile struct {
	V     int             `json:"v"`
	URL   string          `json:"url"`
	Root  certs.PublicKey `json:"root"`
	Relay string          `json:"relay"`
	Token string          `json:"token"`
}

// Get returns the login that was issued by exactly this gateway.
func (s *Store) Get(gatewayURL string) (*Account, error) {
	gateway, err := baseurl.Clean(gatewayURL)
	if err != nil {
		return nil, fmt.Errorf("the gateway's URL: %w", err)
	}
	login, err := s.load(gateway)
	if err != nil {
		return nil, err
	}
	return s.account(login), nil
}

// List returns every login, ordered by URL.
func (s *Store) List() ([]*Account, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var accounts []*Account
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), loginSuffix) {
			continue
		}
		var login loginFile
		if err := read(filepath.Join(s.dir, entry.Name()), &login); err != nil {
			return nil, err
		}
		accounts = append(accounts, s.account(login))
	}
	slices.SortFunc(accounts, func(a, b *Account) int { return strings.Compare(a.URL, b.URL) })
	return accounts, nil
}

// Default returns the login for work that names no gateway: the one at
// LANYARD_GATEWAY, or else the only one.
func (s *Store) Default() (*Account, error) {
	if gateway := os.Getenv("LANYARD_GATEWAY"); gateway != "" {
		return s.Get(gateway)
	}
	accounts, err := s.List()
	switch {
	case err != nil:
		return nil, err
	case len(accounts) == 0:
		return nil, wire.Errorf(wire.CodeLoginRequired, "you are not logged in: run `lanyard login URL` with your gateway's URL")
	case len(accounts) > 1:
		urls := make([]string, len(accounts))
		for i, account := range accounts {
			urls[i] = account.URL
		}
		return nil, fmt.Errorf("you are logged in to several gateways (%s): choose one with --gateway or LANYARD_GATEWAY", strings.Join(urls, ", "))
	}
	return accounts[0], nil
}

func (s *Store) account(login loginFile) *Account {
	return &Account{URL: login.URL, Root: login.Root, Relay: login.Relay, store: s}
}

func (s *Store) path(gateway string) string {
	sum := sha256.Sum256([]byte(gateway))
	return filepath.Join(s.dir, fmt.Sprintf("%x%s", sum[:12], loginSuffix))
}

func (s *Store) load(gateway string) (loginFile, error) {
	var login loginFile
	err := read(s.path(gateway), &login)
	if errors.Is(err, fs.ErrNotExist) || err == nil && login.URL != gateway {
		return loginFile{}, wire.Errorf(wire.CodeLoginRequired, "you are not logged in to %s: %s", gateway, loginHint(gateway))
	}
	return login, err
}

// loginHint spells out the command only for a URL that a shell would leave
// alone, since the URL may come from someone else's file.
func loginHint(gateway string) string {
	if strings.ContainsAny(gateway, "$&'\"`()*;<>!") {
		gateway = "URL"
	}
	return "run `lanyard login " + gateway + "`"
}

// device names this installation. Its id outlives logins, and differs for each
// gateway so that gateways cannot match their users.
func (s *Store) device(gateway string) (wire.Device, error) {
	var file struct {
		V    int    `json:"v"`
		Seed string `json:"seed"`
	}
	path := filepath.Join(s.dir, "device.json")
	err := read(path, &file)
	if errors.Is(err, fs.ErrNotExist) {
		file.V, file.Seed = fileVersion, b64.Random(32)
		err = write(path, file)
	}
	if err != nil {
		return wire.Device{}, err
	}
	id := sha256.Sum256([]byte(file.Seed + " " + gateway))
	name, _ := os.Hostname() // A device may be nameless.
	return wire.Device{ID: b64.Encode(id[:16]), Name: name}, nil
}

func read[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var header struct{ V int }
	if json.Unmarshal(data, &header) == nil && header.V > fileVersion {
		return fmt.Errorf("%s was written by a newer version of Lanyard: upgrade this one", path)
	}
	if header.V != fileVersion || json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%s is damaged: delete it and log in again", path)
	}
	return nil
}

func write[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}
