package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/wire"
)

//go:embed plan.json
var plan []byte

// storyTimeout turns something that never happens into a failure.
const storyTimeout = 2 * time.Minute

type story struct {
	*stage
	ada, ben, cleo, dev *person
}

func (s *story) everyone() []*person { return []*person{s.ada, s.ben, s.cleo, s.dev} }

func (s *story) play(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storyTimeout)
	defer cancel()
	s.out.Linef("Lanyard is running at %s: a gateway, a relay and a built-in identity provider.", s.url)
	for i, scene := range []struct {
		title string
		play  func(context.Context) error
	}{
		{"Four people sign in through the identity provider", s.signInAll},
		{"Ada makes a room for a deck, and gives roles to groups", s.makeRoom},
		{"Each edits their own copy of the file", s.editWithinRoles},
		{"Dev modifies his client, so that it skips the check of his role", s.editBeyondRole},
		{"Ben leaves, and IT disables him at the identity provider", s.leave},
		{"What the relay saw, beside what members saw", s.compareViews},
	} {
		s.out.Linef("")
		s.out.Linef("%d. %s", i+1, scene.title)
		if err := scene.play(ctx); err != nil {
			return fmt.Errorf("the demo failed in step %d: %w", i+1, err)
		}
	}
	return nil
}

// claim prints a statement if it holds, and is an error if it does not.
func (s *story) claim(holds bool, format string, args ...any) error {
	statement := fmt.Sprintf(format, args...)
	if !holds {
		return fmt.Errorf("this should be true, and is not: %s", statement)
	}
	s.out.Linef("   ✓ %s", statement)
	return nil
}

func (s *story) signInAll(ctx context.Context) error {
	s.ada, s.ben = s.hire("Ada Okafor", "it"), s.hire("Ben Larsen", "product")
	s.cleo, s.dev = s.hire("Cleo Marchetti", "finance"), s.hire("Dev Raman", "lawyers")
	for _, p := range s.everyone() {
		me, err := s.signIn(ctx, p)
		if err == nil {
			err = s.claim(me.Name == p.Name && me.Email == p.Email && slices.Equal(me.Groups, p.Groups),
				"%-15s %-18s in the group %s", p.Name, p.Email, p.Groups[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *story) makeRoom(ctx context.Context) error {
	if err := os.WriteFile(s.ada.file, plan, 0o600); err != nil {
		return err
	}
	room, err := s.ada.device.CreateRoom(ctx, s.ada.file, device.CreateOptions{Gateway: s.url, Label: "Demo deck"})
	if err != nil {
		return err
	}
	if _, err := s.ada.login.SetGrant(ctx, room.Name, wire.Grant{Subject: wire.Subject{Kind: wire.Everyone}, Role: certs.None}); err != nil {
		return err
	}
	for _, role := range []struct {
		*person
		certs.Access
	}{
		{s.ben, certs.Access{Role: certs.Writer, Scope: certs.Whole()}},
		{s.cleo, certs.Access{Role: certs.Writer, Scope: certs.Only("budget")}},
		{s.dev, certs.Access{Role: certs.Commenter, Scope: certs.Whole()}},
	} {
		grant := wire.Grant{Subject: wire.Subject{Kind: wire.Group, Name: role.Groups[0]}, Role: role.Role, Scope: &role.Scope}
		if _, err := s.ada.login.SetGrant(ctx, room.Name, grant); err != nil {
			return err
		}
		rooms, err := role.login.Rooms(ctx)
		if err != nil {
			return err
		}
		granted := len(rooms) == 1 && rooms[0].Access.String() == role.String()
		if err := errors.Join(s.claim(granted, "%-8s %s", role.Groups[0], role.Access), copyFile(s.ada.file, role.file)); err != nil {
			return err
		}
	}
	return nil
}

// editAndShare makes an edit, and then has Ada sync, as the witness of what arrived.
func (s *story) editAndShare(ctx context.Context, p *person, oldAndNew ...string) (device.Result, error) {
	result, err := p.edit(ctx, oldAndNew...)
	if err == nil {
		_, err = s.ada.edit(ctx)
	}
	return result, err
}

const remark = "Has the board agreed?"

func (s *story) editWithinRoles(ctx context.Context) error {
	if _, err := s.editAndShare(ctx, s.ben, "in Lisbon", "in Lisbon by May"); err != nil {
		return err
	}
	if err := s.claim(s.ada.shows("Lisbon by May"), `Ben, a writer, adds "by May" to the strategy slide. It reaches Ada.`); err != nil {
		return err
	}

	result, err := s.editAndShare(ctx, s.cleo, "2 million", "3 million", "Lisbon", "Oslo")
	if err != nil {
		return err
	}
	keptAside := len(result.Refused) == 1 && len(result.Aside) == 1 && fileHolds(result.Aside[0], "Oslo") && !s.ada.shows("Oslo")
	if err := errors.Join(
		s.claim(s.ada.shows("3 million"), "Cleo, a scoped writer, raises the budget to 3 million. It reaches Ada."),
		s.claim(keptAside, "She also changes Lisbon to Oslo, outside her scope. Her client refuses that, and saves it aside."),
	); err != nil {
		return err
	}

	comment := fmt.Sprintf(`"comments": [{"id": "c1", "author": "The CEO", "text": %q, "at": %q}],`, remark, time.Now().UTC().Format(time.RFC3339))
	if _, err := s.editAndShare(ctx, s.dev, `"budget",`, `"budget", `+comment); err != nil {
		return err
	}
	author, err := s.ada.commentAuthor(remark)
	if err != nil {
		return err
	}
	return s.claim(author == s.dev.Name, `Dev, a commenter, asks %q as "The CEO". Ada sees it from %s.`, remark, s.dev.Name)
}

func (s *story) editBeyondRole(ctx context.Context) error {
	collab, err := s.dev.device.Collab(s.dev.file)
	if err != nil {
		return err
	}
	q, err := SetTextUnchecked(ctx, s.dev.login, collab, "budget", "headline", "We can spend 90 million")
	if err != nil {
		return err
	}
	if err := s.claim(q > collab.Q, "It sets the budget to 90 million. The relay cannot tell this from a comment, and stores it as entry %d.", q); err != nil {
		return err
	}
	for _, p := range s.everyone() {
		result, err := p.edit(ctx)
		if err != nil {
			return err
		}
		if len(result.Dropped) != 1 {
			return s.claim(false, "%s's replica drops it", p.first)
		}
		dropped := result.Dropped[0]
		holds := dropped.By.Email == s.dev.Email && strings.Contains(dropped.Dropped, "commenter") && p.shows("3 million") && !p.shows("90 million")
		if err := s.claim(holds, "%-6s replica drops it: %s.", p.first+"'s", dropped.Dropped); err != nil {
			return err
		}
	}
	return nil
}

func (s *story) leave(ctx context.Context) error {
	collab, err := s.ben.device.Collab(s.ben.file)
	if err != nil {
		return err
	}
	room, err := s.ben.device.Join(collab)
	if err != nil {
		return err
	}
	defer room.Close()
	if err := room.Sync(ctx); err != nil {
		return err
	}

	began := time.Now()
	s.provider.Disable(s.ben.Subject)
	if err := s.provider.Logout(ctx, s.ben.Subject); err != nil {
		return err
	}
	for changed := room.Changed(); !room.Status().Stopped && ctx.Err() == nil; changed = room.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if err := s.claim(wire.CodeOf(room.Status().Err) == wire.CodeLoginRequired,
		"The provider tells the gateway. %d ms later, Ben's open socket is closed and his renewal refused.", time.Since(began).Milliseconds()); err != nil {
		return err
	}

	if _, err := s.ada.edit(ctx, "by May", "by June"); err != nil {
		return err
	}
	_, syncErr := s.ben.edit(ctx, "Open an office", "Close the office")
	_, loginErr := s.signIn(ctx, s.ben)
	if _, err := s.cleo.edit(ctx); err != nil {
		return err
	}
	return errors.Join(
		s.claim(s.cleo.shows("by June") && !s.ben.shows("by June"), "Ada moves the date to June. That reaches Cleo, and not Ben."),
		s.claim(wire.CodeOf(syncErr) == wire.CodeLoginRequired && !s.cleo.shows("Close the office") && wire.CodeOf(loginErr) == wire.CodeForbidden,
			"He still has the file, but can neither send an edit nor sign in again."),
	)
}
