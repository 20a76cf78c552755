package policy

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// A device that was certified in an `sso` room keeps the key after its certificate
// has expired. So a loss of access is judged on key holders, not on certificates.

// DropHolders takes access from the key holders that a query selects, and makes a
// rotation due in their rooms.
func (s *Service) DropHolders(tx *store.Tx, actor events.Actor, reason string, which *gorm.DB) error {
	lost, err := store.All[store.KeyHolder](which)
	if err != nil {
		return err
	}
	return s.drop(tx, actor, reason, lost)
}

func (s *Service) drop(tx *store.Tx, actor events.Actor, reason string, lost []store.KeyHolder) error {
	raised := map[string]bool{}
	for _, h := range lost {
		if err := tx.DB.Exec("DELETE FROM key_holders WHERE room = ? AND device_id = ?", h.Room, h.DeviceID).Error; err != nil {
			return err
		}
		if raised[h.Room] {
			continue
		}
		raised[h.Room] = true
		if err := s.revocations.RequireNewEpoch(tx, actor, reason, h.Room, h.PersonID); err != nil {
			return err
		}
	}
	return nil
}

// ReviewHolders is DropHolders for those of the selected who no longer have access.
func (s *Service) ReviewHolders(tx *store.Tx, actor events.Actor, reason string, which *gorm.DB) error {
	holders, err := store.All[store.KeyHolder](which.Order("device_id"))
	if err != nil {
		return err
	}
	var lost []store.KeyHolder
	var device voucher
	grants := map[string][]store.Grant{}
	for i, h := range holders {
		if i == 0 || h.DeviceID != holders[i-1].DeviceID {
			if device, err = s.voucherFor(tx.View, h); err != nil {
				return err
			}
		}
		if _, ok := grants[h.Room]; !ok {
			if grants[h.Room], err = s.Grants(tx.View, h.Room); err != nil {
				return err
			}
		}
		decision := Decide(device.member, grants[h.Room], tx.Now)
		if !device.stands || decision.Access.Role == certs.None {
			lost = append(lost, h)
		} else if review := store.Earliest(device.until, store.At(decision.Until)); review != h.Review {
			h.Review = review
			if err := tx.AddHolder(&h); err != nil {
				return err
			}
		}
	}
	return s.drop(tx, actor, reason, lost)
}

// ReviewDueHolders reviews the key holders whose login or grant has run out.
func (s *Service) ReviewDueHolders(ctx context.Context) error {
	due := func(db *gorm.DB, now time.Time) *gorm.DB {
		return db.Where("review <> 0 AND review <= ?", store.At(now))
	}
	for {
		view := s.store.Read(ctx)
		if first, err := store.First[store.KeyHolder](due(view.DB, view.Now)); first == nil {
			return err
		}
		err := s.store.Write(ctx, func(tx *store.Tx) error {
			return s.ReviewHolders(tx, events.System, "a login or a grant expired", due(tx.DB, tx.Now).Limit(store.MaxIn))
		})
		if err != nil {
			return err
		}
	}
}

// voucher is what a live login, or else SCIM, says of a device's person.
type voucher struct {
	stands bool
	member store.Member
	until  store.Time
}

func (s *Service) voucherFor(v store.View, h store.KeyHolder) (voucher, error) {
	member, err := v.Member(h.PersonID)
	if err != nil {
		return voucher{}, err
	}
	login, err := store.First[store.Login](v.DB.Select("expires").
		Where("person_id = ? AND device_id = ? AND ended = 0 AND expires > ?", h.PersonID, h.DeviceID, store.At(v.Now)).Order("expires DESC"))
	if err != nil {
		return voucher{}, err
	}
	if login != nil {
		return voucher{true, member, login.Expires}, nil
	}
	provider, err := s.providers.Find(v, member.Provider)
	if provider == nil || !provider.Enabled || !member.Provisioned || len(provider.Config.SCIMTokens()) == 0 {
		return voucher{}, err
	}
	// With no login, nothing would tell us that a group which was only claimed has been left.
	member, err = v.WithPushedGroups(member.Person)
	refusal := provider.Config.Admit(idp.Identity{
		Subject: member.Subject, Email: member.Email, EmailVerified: member.EmailVerified, Domain: h.Domain, Groups: slices.Concat(member.Groups, member.GroupIDs),
	})
	return voucher{stands: refusal == nil, member: member}, err
}
