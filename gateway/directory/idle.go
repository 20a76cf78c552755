package directory

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Someone who is disabled at the provider alone, and asks for no certificate, would keep
// what outlasts certificates: a room's key, and shared copies. Timers ask on their behalf.

// ConfirmHolders asks providers about the logins of devices that hold the key of an
// `sso` room and have gone quiet.
func (s *Service) ConfirmHolders(ctx context.Context) error {
	v := s.store.Read(ctx)
	return s.refreshAll(ctx, dueLogins(v).Where("confirmed <= ?", store.At(v.Now.Add(-s.timing.Grace*2/3))).
		Where("(person_id, device_id) IN (SELECT person_id, device_id FROM key_holders)"))
}

// ConfirmSharers asks providers about people who have shared copies and have gone quiet,
// and pauses the copies of those about whom nobody can be asked.
func (s *Service) ConfirmSharers(ctx context.Context) error {
	v := s.store.Read(ctx)
	silent := func(v store.View, since time.Duration) *gorm.DB {
		return policy.LiveInvites(v).Select("maker_id").
			Where("NOT EXISTS (SELECT 1 FROM logins l WHERE l.person_id = maker_id AND l.confirmed > ?)", store.At(v.Now.Add(-since)))
	}
	// One login that the provider still accepts lifts the doubt that another has cast.
	doubted := policy.LiveInvites(v).Select("maker_id").Where("maker_id IN (SELECT person_id FROM doubts)")
	asking := s.refreshAll(ctx, dueLogins(v).Where("person_id IN (? UNION ?)", silent(v, confirmSharers), doubted))

	all, err := s.providers.All(v)
	withSCIM := []string{""}
	for _, p := range all {
		if len(p.Config.SCIMTokens()) > 0 {
			withSCIM = append(withSCIM, p.Config.Name)
		}
	}
	// A workload stands for as long as its rule does.
	unvouched := func(v store.View) *gorm.DB {
		return v.DB.Table("people").Where("id IN (?) AND id NOT IN (SELECT person_id FROM doubts)", silent(v, sharerSilence)).
			Where("NOT (provisioned AND provider IN ?) AND subject NOT LIKE ?", withSCIM, idp.WorkloadPrefix+"%")
	}
	if some, listErr := store.First[store.Person](unvouched(v)); some == nil || err != nil {
		return errors.Join(asking, err, listErr)
	}
	return errors.Join(asking, s.store.Write(ctx, func(tx *store.Tx) error {
		return tx.DB.Exec("INSERT INTO doubts ?", unvouched(tx.View).Select("id, CAST(? AS BIGINT)", store.At(tx.Now))).Error
	}))
}

// ResumeRefreshes repeats the refreshes that a gateway began and never finished. The
// provider may have replaced the token, and takes the old one only for a short while.
func (s *Service) ResumeRefreshes(ctx context.Context) error {
	return s.refreshAll(ctx, dueLogins(s.store.Read(ctx)).Where("leased <> 0"))
}

// dueLogins selects the logins that can be confirmed now.
func dueLogins(v store.View) *gorm.DB {
	now := store.At(v.Now)
	return liveLogins(v).Where("next_refresh <> 0 AND next_refresh <= ? AND leased <= ?", now, now)
}

func (s *Service) refreshAll(ctx context.Context, logins *gorm.DB) error {
	due, err := store.All[store.Login](logins.Select("id", "next_refresh").Order("next_refresh"))
	if err != nil {
		return err
	}
	var asking errgroup.Group
	asking.SetLimit(idleRefreshes)
	for i := 0; i < len(due) && ctx.Err() == nil; i++ {
		asking.Go(func() error {
			_, err := s.refresh(ctx, due[i])
			return err
		})
	}
	return asking.Wait()
}

// withAccess returns those of the selected people who have a live login or hold a room's key.
func withAccess(v store.View, people *gorm.DB) (ids []string, err error) {
	// Given a join or an EXISTS, PostgreSQL may read all logins even for a small group.
	err = v.DB.Raw(`WITH selected (id) AS (?) SELECT DISTINCT id FROM selected
		WHERE (SELECT count(*) FROM logins WHERE person_id = selected.id AND ended = 0 AND expires > ?) > 0
		OR (SELECT count(*) FROM key_holders WHERE person_id = selected.id) > 0`, people, store.At(v.Now)).Scan(&ids).Error
	return ids, err
}
