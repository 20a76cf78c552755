package policy

import (
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// SSORule says when a new room has the read mode `sso`. Existing rooms keep theirs.
type SSORule string

// The rules.
const (
	SSOOptional SSORule = "optional" // if its creator asks
	SSODefault  SSORule = "default"  // unless its creator asks for `link`
	SSORequired SSORule = "required"
)

// ssoRules lists the rules, the loosest first.
var ssoRules = []SSORule{SSOOptional, SSODefault, SSORequired}

func (r SSORule) defaultMode() wire.ReadMode {
	if r == SSOOptional {
		return wire.ReadLink
	}
	return wire.ReadSSO
}

func setReadMode(tx *store.Tx, room store.Room, mode wire.ReadMode, rule SSORule) error {
	switch {
	case mode == wire.ReadSSO:
		return tx.DB.Create(&store.SSORoom{Room: room.Name, KeysAfter: room.Created, EpochKeysAfter: room.Created}).Error
	case rule == SSORequired:
		return wire.Errorf(wire.CodeForbidden, "your organisation requires the read mode sso for new rooms")
	}
	return nil
}

// KeyStatus is where an `sso` room's keys stand.
type KeyStatus struct {
	// Epoch is the newest that a full writer has reported, or 0 before the first report.
	Epoch uint32
	// DueSince is when someone lost access, if no reported epoch has followed that.
	DueSince store.Time
	// Holders counts the devices that have access and may have the key.
	Holders int64
}

// KeyStatus returns nil for a room whose read mode is `link`.
func (s *Service) KeyStatus(v store.View, room string) (*KeyStatus, error) {
	row, err := store.First[store.SSORoom](v.DB.Where("room = ?", room))
	if row == nil {
		return nil, err
	}
	status := &KeyStatus{Epoch: row.Epoch}
	if row.EpochKeysAfter < row.KeysAfter {
		status.DueSince = row.KeysAfter
	}
	return status, v.DB.Model(&store.KeyHolder{}).Where("room = ?", room).Count(&status.Holders).Error
}
