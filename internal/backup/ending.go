package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/internal/server"
)

const eventRestored events.Kind = "backup.restored"

const reason = "the server was restored from a backup"

// Ended counts what the backup held and the restore has ended.
type Ended struct {
	Logins, Tokens, Copies int64
	// Offboarded names those whom the backup knew as active, or not at all, and whom the
	// overwritten database had as offboarded. They stay so.
	Offboarded []string
	// RootOnline is whether the database holds the root's private key.
	RootOnline bool
}

// endAccess ends whatever lets someone in without a new login at their provider.
func endAccess(ctx context.Context, c config.Config, staged server.Storage, header Header, options Options) (*Ended, error) {
	g, err := server.OpenGatewayAt(ctx, c, staged.Source)
	if errors.Is(err, store.ErrMasterKey) {
		return nil, errors.New("the backup was sealed with another master key: put that key in the data folder's master.key, or set it as master_key or previous_master_key")
	} else if err != nil {
		return nil, err
	}
	defer g.Close()
	leavers := offboardedIn(ctx, server.GatewayStorage(c), g.Keys.Root())
	// Keys are dated in whole seconds, and the new one must be later than every other.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))

	ended := new(Ended)
	err = g.Store.Write(ctx, func(tx *store.Tx) error {
		if err := ended.endRecorded(tx); err != nil {
			return err
		}
		if err := ended.keepOut(tx, g, options.Actor, leavers); err != nil {
			return err
		}
		if err := ended.replaceIssuers(tx, g, options); err != nil {
			return err
		}
		if err := g.Revocations.RequireNewEpochs(tx, options.Actor, reason); err != nil {
			return err
		}
		return g.Events.Record(tx, options.Actor, events.Entry{Kind: eventRestored, Detail: events.Detail{
			"taken": header.Taken.Format(time.RFC3339), "logins": fmt.Sprint(ended.Logins), "api_tokens": fmt.Sprint(ended.Tokens), "shared_copies": fmt.Sprint(ended.Copies),
		}})
	})
	if errors.Is(err, keys.ErrRootOffline) {
		err = fmt.Errorf("a restore needs a new issuing key, but %w with --root FILE", err)
	}
	return ended, err
}

func (e *Ended) endRecorded(tx *store.Tx) (err error) {
	now := store.At(tx.Now)
	exec := func(query string, args ...any) int64 {
		result := tx.DB.Exec(query, args...)
		err = errors.Join(err, result.Error)
		return result.RowsAffected
	}
	e.Logins = exec("UPDATE logins SET ended = ?, end_reason = ?, sealed = NULL WHERE ended = 0", now, reason)
	e.Copies = exec("UPDATE invites SET revoked = ?, reason = ? WHERE revoked = 0 AND expires > ?", now, reason, now)
	e.Tokens = exec("DELETE FROM api_tokens")
	exec("UPDATE certificates SET revoked = ? WHERE revoked = 0", now)
	exec("DELETE FROM tickets")
	exec("DELETE FROM key_holders")
	return err
}

// replaceIssuers ends every certificate and shared copy through the keys that signed
// them. Keys made after the backup are unknown here, so relays are given a date too.
func (e *Ended) replaceIssuers(tx *store.Tx, g server.Gateway, options Options) error {
	known, err := store.All[store.SigningKey](tx.DB.Where("root OR revoked = 0 AND (expires > ? OR id = ?)", store.At(tx.Now), tx.State.Issuer))
	if err != nil {
		return err
	}
	for _, key := range known {
		if key.Root {
			e.RootOnline = len(key.Sealed) > 0
			continue
		}
		if _, err := g.Keys.MarkRevoked(tx, options.Actor, key.ID, options.Root); err != nil {
			return err
		}
		if err := g.Revocations.List(tx, key.Public, key.Expires.Time()); err != nil {
			return err
		}
	}
	issuer, err := g.Keys.Issuer(tx.View, tx.State.Issuer)
	if err != nil {
		return err
	}
	return g.Revocations.List(tx, certs.IssuersBeforeName(issuer.NotBefore), issuer.Expires)
}
