package replica

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/wire"
)

// Signatures are most of the cost of a replay, and depend on no state. A Signer
// checks them ahead of the fold, on other cores.

// Signer is a chain that is verified when the first frame needs it. It is safe for
// concurrent use.
type Signer struct {
	members *roster
	chain   certs.Chain
	id      certs.Hash
	once    sync.Once
	member  *Member
}

// Signer returns the checker of the frames that name a chain.
func (r *Replica) Signer(chain certs.Chain) *Signer { return &Signer{members: r.members, chain: chain} }

// Checked is a frame whose shape, chain and signature have been checked.
type Checked struct {
	entry  *wire.Entry
	digest certs.Hash
	signer *Member
	// Err says which of those failed.
	Err error
}

// After returns the position that the frame gives as the entry after at.
func (c Checked) After(at wire.Position) wire.Position {
	return at.Next(c.entry.T, c.digest, c.entry.Signature)
}

// Nameless returns the signer of a frame whose only fault is in their identity
// payload, with their key in place of a name. Otherwise it returns nil.
func (c Checked) Nameless() *Member {
	fault, ok := errors.AsType[namelessError](c.Err)
	if !ok || !fault.grant.Key.Verify(c.digest, c.entry.Signature) {
		return nil
	}
	who := fault.grant.Key.Fingerprint().String()
	return &Member{Who: who, Name: "key " + who, Grant: fault.grant}
}

// check verifies a frame against the member that its chain makes at its time.
func check(room string, entry *wire.Entry, member func() (*Member, error)) Checked {
	c := Checked{entry: entry, digest: entry.Digest(room), Err: entry.Check()}
	if c.Err == nil {
		c.signer, c.Err = member()
	}
	if c.Err == nil && !entry.SignedBy(c.signer.Grant.Key, room, c.digest) {
		c.signer, c.Err = nil, errors.New("the frame's signature does not hold")
	}
	return c
}

func (r *Replica) check(entry *wire.Entry) Checked {
	return check(r.room, entry, func() (*Member, error) { return r.members.at(entry.Chain, entry.T) })
}

// Check verifies a frame that names the signer's chain.
func (s *Signer) Check(entry *wire.Entry) Checked {
	return check(s.members.room, entry, func() (*Member, error) {
		at := time.UnixMilli(entry.T)
		s.once.Do(func() {
			s.id = s.chain.ID()
			s.member, _ = s.members.verify(s.chain, at)
		})
		switch {
		case s.id != entry.Chain:
			return nil, errNoChain
		case s.member == nil || s.member.Grant.ValidAt(at) != nil:
			return s.members.verify(s.chain, at) // the first frame's time may have been the wrong one
		}
		return s.member, nil
	})
}

// errFalseCheckpoint means that a full writer signed a state that the log does not give.
var errFalseCheckpoint = errors.New("it is not the state that the log gives")

// CompareCheckpoint checks a checkpoint that claims to cover exactly Position. The
// signer is nil if the chain or the signature fails.
func (r *Replica) CompareCheckpoint(snap Checked) (*Member, error) {
	signer, payload, err := r.Open(snap)
	switch {
	case err != nil:
		return signer, err
	case snap.entry.Kind != wire.KindSnap || snap.entry.Covers != r.at:
		return signer, errors.New("it covers another log than this one")
	case !bytes.Equal(payload.Body, r.Checkpoint()):
		return signer, errFalseCheckpoint
	}
	return signer, nil
}
