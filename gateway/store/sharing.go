package store

import (
	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/certs"
)

// Invite records a shared copy.
type Invite struct {
	ID, Room, MakerID string
	// DeviceID and Domain are those of the login that made it.
	DeviceID, Domain string
	Issuer, Label    string
	// Access holds ids, not tags.
	Access                    certs.Access `gorm:"serializer:json"`
	Created, Expires, Revoked Time
	// Reason is why it was revoked.
	Reason string
}

// PausedInvites selects the shared copies that wait for their maker to log in again.
func (v View) PausedInvites() *gorm.DB {
	return v.DB.Model(&Invite{}).Where("revoked = 0 AND expires > ? AND maker_id IN (SELECT person_id FROM doubts WHERE since <= ?)",
		At(v.Now.Add(-ClockSkew)), At(v.Now.Add(-PauseAfter)))
}

// Rotation records that a room was moved to fresh keys.
type Rotation struct {
	Room      string `gorm:"primaryKey"`
	Successor string
	Actor     string
	At        Time
}
