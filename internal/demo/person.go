package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"

	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/demoidp"
	"github.com/lanyard-sso/lanyard/wire"
)

// person is someone with a machine of their own: a state folder and a copy of the deck.
type person struct {
	demoidp.Person
	first      string
	home, file string
	device     *device.Device
	login      *account.Account
}

func (s *stage) hire(name, group string) *person {
	first, _, _ := strings.Cut(name, " ")
	id := strings.ToLower(first)
	p := &person{
		Subject: id, Name: name, Email: id + "@corp.example", Groups: []string{group},
		first: first, home: filepath.Join(s.dir, id), file: filepath.Join(s.dir, id, "plan.json"),
	}
	p.device = device.Open(p.home)
	s.provider.AddPerson(p.Person)
	return p
}

// signIn is `lanyard login`, with a browser that needs no window.
func (s *stage) signIn(ctx context.Context, p *person) (wire.Me, error) {
	s.provider.SignInAs(p.Subject)
	defer s.provider.SignInAs("")
	login, err := account.Open(p.home).Login(ctx, s.url, account.Options{Out: io.Discard, Browser: browse})
	if err != nil {
		return wire.Me{}, err
	}
	p.login = login
	return login.Me(ctx)
}

func browse(address string) error {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return err
	}
	resp, err := (&http.Client{Jar: jar}).Get(address)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return wire.Errorf(wire.CodeForbidden, "the browser ended on a page with the status %s", resp.Status)
	}
	return nil
}

// edit replaces each old text with its new one, as in an editor, and syncs.
func (p *person) edit(ctx context.Context, oldAndNew ...string) (device.Result, error) {
	data, err := os.ReadFile(p.file)
	if err != nil {
		return device.Result{}, err
	}
	if err := os.WriteFile(p.file, []byte(strings.NewReplacer(oldAndNew...).Replace(string(data))), 0o600); err != nil {
		return device.Result{}, err
	}
	return p.device.Sync(ctx, p.file)
}

// shows reports whether the person's file holds a text.
func (p *person) shows(text string) bool { return fileHolds(p.file, text) }

func fileHolds(path, text string) bool {
	data, err := os.ReadFile(path)
	return err == nil && bytes.Contains(data, []byte(text))
}

// commentAuthor returns the name that the person's file puts on a comment.
func (p *person) commentAuthor(text string) (string, error) {
	var deck struct {
		Slides []struct {
			Comments []struct{ Author, Text string }
		}
	}
	file, err := docfile.Read(p.file)
	if err == nil {
		err = json.Unmarshal(file.Document(), &deck)
	}
	if err != nil {
		return "", err
	}
	for _, slide := range deck.Slides {
		for _, comment := range slide.Comments {
			if comment.Text == text {
				return comment.Author, nil
			}
		}
	}
	return "", fmt.Errorf("the comment did not reach %s", p.first)
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
