// Package issuing certifies a member's key for a room.
//
// A certificate is decided and signed outside any transaction, and then recorded in
// one that many requests share. If anything that could change access was committed
// in between, it is decided again inside that transaction. So every certificate is
// either seen by a revocation or decided after it.
package issuing

import (
	"cmp"
	"context"
	"crypto/subtle"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/keys"
	"github.com/lanyard-sso/lanyard/gateway/policy"
	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// backdate is how long before its issue a certificate is valid, for a relay whose
// clock is behind.
const backdate = time.Minute

// Service issues certificates.
type Service struct {
	store     *store.Store
	events    *events.Log
	keys      *keys.Service
	directory *directory.Service
	life      time.Duration
	refusals  *ratelimit.Limiter
}

// New returns a service whose certificates last at most life.
func New(st *store.Store, log *events.Log, signing *keys.Service, people *directory.Service, life time.Duration) *Service {
	return &Service{st, log, signing, people, life, ratelimit.New(recordedRefusals)}
}

// Request is a request for a certificate, with who made it.
type Request struct {
	wire.CertificateRequest
	Token, Address string
	// Session is what directory.Service.Find returned for Token.
	Session *store.Session
}

// draft is a signed certificate that nobody may see until it is recorded.
type draft struct {
	certificate wire.Certificate
	record      store.Certificate
	revision    int64
	firstInRoom bool
	// holder is set in an `sso` room, and epoch if a full writer has reported it.
	holder *store.KeyHolder
	epoch  wire.EpochStatus
}

// Issue returns a certificate once it is durably recorded, or records why not.
func (s *Service) Issue(ctx context.Context, r Request) (wire.Certificate, error) {
	certificate, err := s.issue(ctx, r)
	// Clients retry through an outage, which has an event of its own.
	if code := wire.CodeOf(err); code == "" || code == wire.CodeUnavailable {
		return certificate, err
	}
	person := r.Session.Member.Person
	if s.refusals.Take(person.ID, s.store.Now()) > 0 {
		return wire.Certificate{}, err
	}
	entry := events.Entry{Kind: events.CertificateRefused, PersonID: person.ID, Detail: events.Detail{"reason": err.Error()}}
	if wire.IsCertifiedRoom(r.Room) {
		entry.Room = r.Room
	}
	return wire.Certificate{}, cmp.Or(s.events.Note(events.By(person, r.Address), entry), err)
}

func (s *Service) issue(ctx context.Context, r Request) (wire.Certificate, error) {
	session, err := s.directory.Confirm(ctx, r.Session)
	switch {
	case err != nil:
		return wire.Certificate{}, err
	case !wire.IsCertifiedRoom(r.Room):
		return wire.Certificate{}, policy.ErrNoRoom
	case !r.Key.Verify(wire.PossessionDigest(r.Room, r.Key, r.Token), r.Proof):
		return wire.Certificate{}, wire.Errorf(wire.CodeBadRequest, "the proof is not this key's signature for this room and login")
	}
	d, err := s.decide(s.store.Read(ctx), session, r)
	if err != nil {
		return wire.Certificate{}, err
	}
	var refused error
	err = s.store.Append(func(tx *store.Tx) error {
		if tx.State.Revision != d.revision {
			// An error of this request alone must not fail those that share the transaction.
			if d, refused = s.decideAgain(tx.View, r); refused != nil {
				return nil //nolint:nilerr // it is returned below
			}
		}
		return s.record(tx, d, events.By(session.Member.Person, r.Address))
	})
	if err = cmp.Or(err, refused); err != nil {
		return wire.Certificate{}, err
	}
	return d.certificate, nil
}

func (s *Service) decideAgain(v store.View, r Request) (*draft, error) {
	session, err := s.directory.Find(v, r.Token, r.Session.Login.Kind)
	if err == nil {
		err = s.directory.Check(v, session)
	}
	if err != nil {
		return nil, err
	}
	return s.decide(v, session, r)
}

func (s *Service) decide(v store.View, session *store.Session, r Request) (*draft, error) {
	member, identityHash := session.Member, r.IdentityKey.Hash()
	rules, err := v.Policy(r.Room, member.Person)
	switch {
	case err != nil:
		return nil, err
	case rules == nil:
		return nil, policy.ErrNoRoom
	case subtle.ConstantTimeCompare(rules.Identity, identityHash[:]) != 1:
		return nil, wire.Errorf(wire.CodeForbidden, "this file's key is not the room's: get a fresh copy of the file")
	}
	// Certificates count in whole seconds, so a grant in its last second is over.
	decision := policy.Decide(member, rules.Grants, v.Now.Add(time.Second))
	if decision.Access.Role == certs.None {
		return nil, noAccess(member, decision)
	}
	issuer, err := s.keys.Issuer(v, session.Issuer)
	if err != nil {
		return nil, err
	}
	expires := min(store.At(v.Now.Add(s.life)), store.At(s.directory.VouchedUntil(session.Login)))
	if !decision.Until.IsZero() {
		expires = min(expires, store.At(decision.Until))
	}
	link := issuer.Fit(certs.Link{
		Type: certs.TypeMember, ID: certs.NewLinkID(), Room: r.Room, Key: r.Key, Access: decision.Access.Tagged(r.IdentityKey),
		NotBefore: v.Now.Add(-backdate), Expires: expires.Time().Truncate(time.Second), KeysAfter: int64(rules.KeysAfter),
	})
	if !link.Expires.After(v.Now) {
		return nil, tooLate(v.Now, issuer, session.Login)
	}
	if link.Payload, err = s.sealIdentity(v, r, member, decision.Groups); err != nil {
		return nil, err
	}
	chain, err := issuer.Sign(link)
	if err != nil {
		return nil, err
	}
	d := &draft{
		certificate: wire.Certificate{Chain: chain, Access: decision.Access, Issued: v.Now.UTC()},
		record: store.Certificate{
			ID: link.ID, PersonID: member.ID, LoginID: session.Login.ID, Room: r.Room, Issuer: issuer.ID,
			Access: decision.Access, Issued: store.At(v.Now), Expires: store.At(link.Expires),
		},
		revision: session.Revision, firstInRoom: !rules.Joined,
	}
	if login := session.Login; rules.KeysAfter != 0 {
		d.holder = &store.KeyHolder{
			Room: r.Room, DeviceID: login.DeviceID, PersonID: member.ID, Domain: login.Domain, Review: store.Earliest(login.Expires, store.At(decision.Until)),
		}
		if decision.Access.Writes().IsWhole() {
			d.epoch = r.Epoch
		}
	}
	return d, nil
}

func (s *Service) record(tx *store.Tx, d *draft, actor events.Actor) error {
	c := &d.record
	err := s.events.Record(tx, actor, events.Entry{
		Kind: events.CertificateIssued, PersonID: c.PersonID, Room: c.Room,
		Detail: events.Detail{"certificate": c.ID, "login": c.LoginID, "access": c.Access.String(), "expires": c.Expires.Time().Format(time.RFC3339)},
	})
	if err == nil && d.firstInRoom {
		err = tx.Join(c.PersonID, c.Room)
	}
	if err == nil && d.holder != nil {
		err = tx.AddHolder(d.holder)
	}
	if err == nil && d.epoch.Number != 0 {
		err = tx.ReportEpoch(c.Room, d.epoch.Number, store.Time(d.epoch.KeysAfter))
	}
	if err != nil {
		return err
	}
	c.Seq = tx.State.EventSeq
	return tx.AddCertificate(c)
}

func (s *Service) sealIdentity(v store.View, r Request, member store.Member, groups []string) ([]byte, error) {
	email, err := s.directory.VouchedEmail(v, member.Person)
	if err != nil {
		return nil, err
	}
	identity := certs.Identity{Who: r.IdentityKey.WhoTag(member.ID), Name: member.Name, Email: email, Groups: groups}
	for {
		payload, err := r.IdentityKey.Seal(identity, r.Room, r.Key)
		if err == nil || len(identity.Groups) == 0 {
			return payload, err
		}
		// Groups are only on show: too many for the payload are no reason to refuse.
		identity.Groups = identity.Groups[:len(identity.Groups)/2]
	}
}

func noAccess(member store.Member, decision policy.Decision) error {
	for _, reason := range decision.Reasons {
		if reason.Outcome != policy.Other {
			return wire.Errorf(wire.CodeForbidden, "%s has no access to this room: their grant %s. Ask the room's owner", member.Label(), reason.Outcome)
		}
	}
	return wire.Errorf(wire.CodeForbidden, "%s has no access to this room: ask its owner for a grant", member.Label())
}

// tooLate says why not one second of a certificate could be issued.
func tooLate(now time.Time, issuer *keys.Issuer, login store.Login) error {
	switch {
	case !issuer.Expires.After(now):
		return keys.ErrExpired
	case !login.Live(now.Add(time.Second)):
		return wire.Errorf(wire.CodeLoginRequired, "the login has expired: log in again")
	}
	return directory.ErrProviderDown
}
