// Package revocation ends certificates before they expire, and publishes the
// signed list that tells relays so.
package revocation

import (
	"context"
	"crypto"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Service revokes and publishes.
type Service struct {
	store  *store.Store
	events *events.Log
	keys   *keys.Service
	logger *slog.Logger

	mu          sync.Mutex
	list        signedList
	subscribers map[*func(certs.Chain)]bool
	// told is the version up to which subscribers have every entry. The list may be older.
	told int64
}

// signedList is the list as of one state of the database.
type signedList struct {
	chain   certs.Chain
	version int64
	issuer  string
	signed  time.Time
}

// New returns the service.
func New(st *store.Store, log *events.Log, signing *keys.Service, logger *slog.Logger) *Service {
	return &Service{store: st, events: log, keys: signing, logger: logger, subscribers: map[*func(certs.Chain)]bool{}}
}

// Live selects the certificates that a relay may still accept.
func Live(v store.View) *gorm.DB {
	return v.DB.Model(&store.Certificate{}).Where("revoked = 0 AND expires > ?", store.At(v.Now.Add(-store.ClockSkew)))
}

// Revoke revokes certificates. Subscribers have the new entries when the
// transaction's Write returns.
func (s *Service) Revoke(tx *store.Tx, actor events.Actor, reason string, certificates []store.Certificate) error {
	for chunk := range slices.Chunk(certificates, store.MaxIn) {
		seqs, entries := make([]int64, len(chunk)), make([]store.Revocation, len(chunk))
		for i, c := range chunk {
			seqs[i], entries[i] = c.Seq, entryFor(c.ID, c.Expires.Time())
		}
		if err := tx.DB.Exec("UPDATE certificates SET revoked = ? WHERE seq IN ?", store.At(tx.Now), seqs).Error; err != nil {
			return err
		}
		if err := s.add(tx, entries...); err != nil {
			return err
		}
	}
	for _, c := range certificates {
		err := s.events.Record(tx, actor, events.Entry{
			Kind: events.CertificateRevoked, PersonID: c.PersonID, Room: c.Room, Detail: events.Detail{"certificate": c.ID, "reason": reason},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RevokeIssuer revokes an issuing key and all that it signed. The key in use is
// replaced first, for which root must be given if the root is offline.
func (s *Service) RevokeIssuer(ctx context.Context, actor events.Actor, id string, root crypto.Signer) error {
	return s.store.Write(ctx, func(tx *store.Tx) error {
		key, err := s.keys.MarkRevoked(tx, actor, id, root)
		if err != nil {
			return err
		}
		if err := Live(tx.View).Where("issuer = ?", id).Update("revoked", store.At(tx.Now)).Error; err != nil {
			return err
		}
		if err := s.RequireNewEpochs(tx, actor, "an issuing key was revoked"); err != nil {
			return err
		}
		const endInvites = "UPDATE invites SET revoked = ?, reason = 'its issuing key was revoked' WHERE issuer = ? AND revoked = 0 AND expires > ?"
		if err := tx.DB.Exec(endInvites, store.At(tx.Now), id, store.At(tx.Now)).Error; err != nil {
			return err
		}
		return s.List(tx, key.Public, key.Expires.Time())
	})
}

// List puts a link's ID or a public key on the list, until all that it names has expired.
func (s *Service) List(tx *store.Tx, name string, expires time.Time) error {
	return s.add(tx, entryFor(name, expires))
}

func entryFor(name string, expires time.Time) store.Revocation {
	return store.Revocation{Name: name, Expires: store.At(expires.Add(store.ClockSkew))}
}

func (s *Service) add(tx *store.Tx, entries ...store.Revocation) error {
	if tx.Listed == nil {
		tx.State.Revocations++
		version, listed := tx.State.Revocations, new([]store.Revocation)
		tx.Listed = listed
		tx.AfterCommit(func() { s.publish(version, *listed) })
	}
	*tx.Listed = append(*tx.Listed, entries...)
	return tx.DB.Clauses(clause.OnConflict{DoNothing: true}).Create(&entries).Error
}

// publish follows the write that added these entries.
func (s *Service) publish(version int64, entries []store.Revocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if version <= s.told {
		return
	}
	if err := s.tellAdded(context.Background(), version, entries); err != nil {
		s.logger.Error("a revocation is stored but not yet published", "error", err)
	}
}

// tellAdded signs only the new entries, if subscribers lack nothing else. Otherwise each
// of many revocations would cost as much as all before it.
func (s *Service) tellAdded(ctx context.Context, version int64, entries []store.Revocation) error {
	view := s.store.Read(ctx)
	state, err := view.CurrentState()
	if err != nil {
		return err
	}
	if version != s.told+1 || !s.fresh(view, state) {
		return s.signAll(view, state)
	}
	chain, err := s.sign(view, state, entries)
	if err == nil {
		s.tell(chain, version)
	}
	return err
}

// Poll gives subscribers what they lack, such as another gateway's revocations.
func (s *Service) Poll(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.update(ctx, s.told)
}

// Current returns the signed list as the database now has it. If it has changed,
// as it may have through another gateway, subscribers get it first.
func (s *Service) Current(ctx context.Context) (certs.Chain, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.update(ctx, s.list.version); err != nil {
		return "", err
	}
	return s.list.chain, nil
}

// Subscribe calls receive with the current list before it returns, and then with
// later ones. Those may hold only what is new, so they must be merged.
// receive must be quick and must not call the gateway.
// While the issuing key is expired there is no list, and the first comes with a new key.
func (s *Service) Subscribe(ctx context.Context, receive func(certs.Chain)) (cancel func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := s.update(ctx, s.list.version); {
	case errors.Is(err, keys.ErrExpired):
		s.logger.Error("no revocation list can be signed", "error", err)
	case err != nil:
		return nil, err
	default:
		receive(s.list.chain)
	}
	s.subscribers[&receive] = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscribers, &receive)
	}, nil
}

// update signs the whole list, unless it is fresh and the database is at this version.
func (s *Service) update(ctx context.Context, version int64) error {
	view := s.store.Read(ctx)
	state, err := view.CurrentState()
	if err != nil || state.Revocations == version && s.fresh(view, state) {
		return err
	}
	return s.signAll(view, state)
}

// fresh reports whether the present key has lately signed the whole list.
func (s *Service) fresh(view store.View, state store.State) bool {
	return state.Issuer == s.list.issuer && view.Now.Sub(s.list.signed).Abs() < resignAfter
}

func (s *Service) signAll(view store.View, state store.State) error {
	entries, err := store.All[store.Revocation](view.DB.Where("expires > ?", store.At(view.Now)))
	if err != nil {
		return err
	}
	var paused []string
	if err := view.PausedInvites().Pluck("id", &paused).Error; err != nil {
		return err
	}
	for _, id := range paused {
		entries = append(entries, store.Revocation{Name: id, Expires: store.At(view.Now.Add(pauseLife))})
	}
	chain, err := s.sign(view, state, entries)
	if err != nil {
		return err
	}
	s.list = signedList{chain: chain, version: state.Revocations, issuer: state.Issuer, signed: view.Now}
	s.tell(chain, state.Revocations)
	return nil
}

func (s *Service) sign(view store.View, state store.State, entries []store.Revocation) (certs.Chain, error) {
	issuer, err := s.keys.Issuer(view, state.Issuer)
	if err != nil {
		return "", err
	}
	if !issuer.Expires.After(view.Now) {
		return "", keys.ErrExpired
	}
	link := certs.Link{Type: certs.TypeRevocations, ID: certs.NewLinkID(), NotBefore: view.Now.Add(-store.ClockSkew), Expires: view.Now.Add(listLife)}
	for _, entry := range entries {
		link.Revoked = append(link.Revoked, certs.Revocation{Name: entry.Name, Until: entry.Expires.Time().Unix()})
	}
	return issuer.Sign(issuer.Fit(link))
}

func (s *Service) tell(chain certs.Chain, version int64) {
	s.told = version
	for receive := range s.subscribers {
		(*receive)(chain)
	}
}
