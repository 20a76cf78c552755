package policy

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Selector names people: "group:NAME", "user:EMAIL" (a verified address) or
// "person:ID", each with an optional "PROVIDER:" in front. A group or user with no
// provider belongs to the first one, so adding a provider makes nobody an admin.
type Selector string

func (s Selector) grant() (store.Grant, error) {
	isKind := func(text string) bool {
		return slices.Contains([]store.GrantKind{store.GrantGroup, store.GrantEmail, store.GrantPerson}, store.GrantKind(store.Fold(text)))
	}
	var g store.Grant
	kind, name, _ := strings.Cut(string(s), ":")
	if !isKind(kind) {
		g.Provider = store.Fold(kind)
		kind, name, _ = strings.Cut(name, ":")
	}
	g.Kind, g.Name = store.GrantKind(store.Fold(kind)), strings.TrimSpace(name)
	if g.Kind == store.GrantEmail {
		g.Name = store.Fold(g.Name)
	}
	if !isKind(kind) || g.Name == "" || !store.IsText(string(s), maxSubjectName) || g.Kind == store.GrantEmail && !isEmail(g.Name) {
		return g, wire.Errorf(wire.CodeBadRequest, "%.80q names nobody: write group:NAME or user:EMAIL, with PROVIDER: in front if there are several providers", s)
	}
	return g, nil
}

func checkSelectors(lists ...[]Selector) error {
	for _, list := range lists {
		if len(list) > maxSelectors {
			return wire.Errorf(wire.CodeTooLarge, "a list has at most %d entries: use a group", maxSelectors)
		}
		for _, selector := range list {
			if _, err := selector.grant(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) selects(v store.View, selectors []Selector, member store.Member) (bool, error) {
	for _, selector := range selectors {
		g, err := selector.grant()
		if err != nil {
			return false, err
		}
		if g.Provider == "" && g.Kind != store.GrantPerson {
			if g.Provider, err = s.providers.First(v); err != nil {
				return false, err
			}
		}
		if g.Provider == "" && g.Kind != store.GrantPerson {
			continue
		}
		if outcome(member, g, v.Now) == Applies {
			return true, nil
		}
	}
	return false, nil
}

// CheckProviderCanGo refuses to delete the first provider while a selector belongs to it
// by default, since that selector would pass to the next.
func (s *Service) CheckProviderCanGo(v store.View, name string) error {
	all, err := s.providers.All(v)
	if err != nil || len(all) < 2 || all[0].Config.Name != name || all[0].FromFile {
		return err
	}
	settings, err := s.Settings(v)
	for _, selector := range slices.Concat(s.staff.Admins, s.staff.Auditors, settings.Admins, settings.Auditors, settings.RoomCreators) {
		if g, _ := selector.grant(); g.Provider == "" && g.Kind != store.GrantPerson {
			return wire.Errorf(wire.CodeConflict, "%q would then name people at %s: first put a provider's name in front of it, or remove it", selector, all[1].Config.Name)
		}
	}
	return err
}

// Staff says who runs the gateway.
type Staff struct {
	Admins []Selector `json:"admins"`
	// Auditors may see all that admins see, and change nothing.
	Auditors []Selector `json:"auditors"`
}

// Settings are the organisation's, as changed in the console.
type Settings struct {
	// Staff adds to that of the configuration file.
	Staff
	// EveryoneRole is a new room's `everyone` grant, or None for no such grant.
	EveryoneRole certs.Role `json:"everyone_role"`
	// RoomCreators, unless empty, are the only people beside admins who may create rooms.
	RoomCreators []Selector `json:"room_creators"`
	// SSORooms says when a new room has the read mode `sso`.
	SSORooms SSORule `json:"sso_rooms"`
	// EventDays is how long events are kept, or 0 for ever.
	EventDays int `json:"event_days"`
	Sharing
}

const settingsName store.Setting[Settings] = "organisation v1"

// Settings returns the organisation's settings.
func (s *Service) Settings(v store.View) (Settings, error) {
	return settingsName.Get(v, Settings{SSORooms: SSOOptional, EveryoneRole: certs.Writer, Sharing: defaultSharing})
}

// FileStaff returns the staff that the configuration file names.
func (s *Service) FileStaff() Staff { return s.staff }

// UpdateSettings changes the settings. It refuses to remove the last admin.
func (s *Service) UpdateSettings(ctx context.Context, actor events.Actor, change func(*Settings)) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		settings, err := s.Settings(tx.View)
		if err != nil {
			return err
		}
		hadAdmins := len(settings.Admins) > 0
		change(&settings)
		switch {
		case settings.EveryoneRole >= certs.Owner:
			return wire.Errorf(wire.CodeBadRequest, "the default role is none, reader, commenter or writer")
		case !slices.Contains(ssoRules, settings.SSORooms):
			return wire.Errorf(wire.CodeBadRequest, "sso rooms are optional, default or required")
		case settings.EventDays < 0 || settings.EventDays > 36500:
			return wire.Errorf(wire.CodeBadRequest, "keep events for 1 to 36500 days, or 0 for ever")
		case hadAdmins && len(settings.Admins)+len(s.staff.Admins) == 0:
			return wire.Errorf(wire.CodeConflict, "the last admin cannot be removed: add another first")
		}
		if err := checkSelectors(settings.Admins, settings.Auditors, settings.RoomCreators); err != nil {
			return err
		}
		if err := settings.checkSharing(); err != nil {
			return err
		}
		text, err := json.Marshal(settings)
		if err != nil {
			return err
		}
		if err := s.KeepingAdmin(tx, func() error { return settingsName.Set(tx, settings) }); err != nil {
			return err
		}
		if err := s.RecheckInvites(tx, actor, LiveInvites(tx.View)); err != nil {
			return err
		}
		return s.events.Record(tx, actor, events.Entry{Kind: events.SettingsChanged, Detail: events.Detail{"settings": string(text)}})
	})
}

// Rights are what a person may do to the gateway itself. An admin is also an auditor.
type Rights struct{ Admin, Auditor bool }

// Rights decides a member's rights now. Ask again for each request.
func (s *Service) Rights(v store.View, member store.Member) (r Rights, err error) {
	settings, err := s.Settings(v)
	if err != nil || member.Unprivileged {
		return r, err
	}
	if r.Admin, err = s.selects(v, slices.Concat(s.staff.Admins, settings.Admins), member); r.Admin || err != nil {
		return Rights{r.Admin, r.Admin}, err
	}
	r.Auditor, err = s.selects(v, slices.Concat(s.staff.Auditors, settings.Auditors), member)
	return r, err
}
