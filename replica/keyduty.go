package replica

import (
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// RotationDue reports whether someone has lost access since the current epoch
// began. The gateway says so in every certificate. The two must name the very same
// loss: a stolen issuing key could otherwise name one that no real loss ever follows.
func (l *Local) RotationDue() bool {
	_, keysAfter := l.Epoch()
	return l.sso && l.doc != nil && l.me != nil && l.me.Grant.KeysAfter != keysAfter
}

// SendingKey returns the key for new content. There is none while a rotation is
// due, since someone who has left holds the current one.
func (l *Local) SendingKey() (wire.ContentKey, bool) {
	current, _ := l.Epoch()
	key, ok := l.Key(current)
	return key, ok && !l.RotationDue()
}

// MayCheckpoint reports whether others would use a checkpoint that the user signed now.
func (l *Local) MayCheckpoint() bool {
	return l.doc != nil && l.me.Grant.FullWriter() && l.me.Grant.KeysAfter >= l.epochs.keysAfter()
}

// Duty is what a member who has caught up should do about keys.
type Duty int

// The duties.
const (
	NoDuty   Duty = iota
	Ask           // ask for the current key, or for the one that is due
	Rotate        // start a new epoch
	HandOver      // answer the devices that have asked
)

// Duty returns the member's next duty.
func (l *Local) Duty(revoked trust.Revoked) Duty {
	if !l.sso || l.doc == nil {
		return NoDuty
	}
	current, _ := l.Epoch()
	holds := l.has() > 0
	mine, asked := l.epochs.Asks[l.keys.device.Fingerprint()]
	asked = asked && mine.KeysAfter == l.me.Grant.KeysAfter && mine.Has == l.has() && (mine.Insists || !l.keys.cheated)
	switch due := l.RotationDue(); {
	case revoked(l.me.Grant):
		// The certificate may be from before a loss of access, and so vouch for a leaver's ask.
	case holds && due && l.me.Grant.FullWriter():
		return Rotate
	case (!holds || due) && !asked:
		return Ask
	case holds && len(l.entitled(current, revoked)) > 0:
		return HandOver
	}
	return NoDuty
}

// has returns the current epoch if the device holds its key and all earlier ones,
// and otherwise 0. An entry may be under any of them.
func (l *Local) has() uint32 {
	for _, epoch := range l.epochs.Epochs {
		if _, ok := l.keys.held[epoch.Commitment]; !ok {
			return 0
		}
	}
	current, _ := l.Epoch()
	return current
}

// entitled returns the recipient keys of the devices that should get an epoch.
//
// An ask counts however old its certificate is, provided that the gateway issued
// that after the last loss of access. If its holder had left since, the gateway
// would have named a later loss in this member's own certificate.
func (l *Local) entitled(epoch uint32, revoked trust.Revoked) map[certs.Hash][]byte {
	current, _ := l.Epoch()
	own := l.keys.device.Fingerprint()
	recipients := map[certs.Hash][]byte{}
	for device, open := range l.epochs.Asks {
		answered := device == own || epoch == current && slices.Contains(open.AnsweredBy, l.me.Who)
		if answered || open.Has >= epoch || open.KeysAfter != l.me.Grant.KeysAfter || len(recipients) == maxWraps {
			continue
		}
		if member := open.verified(l.members); member != nil && !revoked(member.Grant) {
			recipients[device] = open.Recipient
		}
		l.epochs.Asks[device] = open
	}
	return recipients
}

// Perform returns the kind and the body of the entry that does a duty.
func (l *Local) Perform(duty Duty, revoked trust.Revoked) (wire.Kind, []byte) {
	current, _ := l.Epoch()
	switch duty {
	case Rotate:
		return wire.KindEpoch, mustjson.Encode(keysBody{Handover: l.declare(current+1, wire.NewEpochSecret(), l.entitled(current+1, revoked))})
	case HandOver:
		secret := l.keys.held[l.epochs.Epochs[current-1].Commitment].secret
		return wire.KindKeys, mustjson.Encode(keysBody{Handover: l.handover(current, secret, l.entitled(current, revoked))})
	default:
		return wire.KindKeys, mustjson.Encode(keysBody{Ask: &ask{Recipient: l.keys.recipient.Public(), Has: l.has(), Insists: l.keys.cheated}})
	}
}

// FirstBody returns the body of an init, which guests are sent until there is a checkpoint.
func (l *Local) FirstBody(content []byte) []byte {
	if l.kind.purge != nil {
		content = l.kind.purge(content)
	}
	if !l.sso {
		return content
	}
	secret := l.firstSecret()
	keys := mustjson.Encode(keysBody{Handover: l.declare(1, secret, map[certs.Hash][]byte{})})
	return slices.Concat(keys, []byte{'\n'}, l.keys.secret.EpochKey(1, secret).Enclose(purposeContent, content))
}

// BlobKey is SendingKey, but has a key for an empty log too: the first content's
// blobs are stored before it, under the epoch that it is going to declare.
func (l *Local) BlobKey() (wire.ContentKey, bool) {
	if l.sso && l.at.Q == 0 {
		return l.keys.secret.EpochKey(1, l.firstSecret()), true
	}
	return l.SendingKey()
}

func (l *Local) firstSecret() wire.EpochSecret {
	if l.first == nil {
		l.first = new(wire.NewEpochSecret())
	}
	return *l.first
}

// declare keeps nothing in memory: this device learns the secret from the log like
// any other, so a crash at any moment leaves either no epoch or one that it can open.
func (l *Local) declare(epoch uint32, secret wire.EpochSecret, recipients map[certs.Hash][]byte) *handover {
	recipients[l.keys.device.Fingerprint()] = l.keys.recipient.Public()
	return l.handover(epoch, secret, recipients)
}

func (l *Local) handover(epoch uint32, secret wire.EpochSecret, recipients map[certs.Hash][]byte) *handover {
	var earlier []byte
	for _, past := range l.epochs.Epochs[:epoch-1] {
		held := l.keys.held[past.Commitment]
		earlier = append(earlier, held.secret[:]...)
	}
	h := &handover{
		Epoch: epoch, Commitment: secret.Commitment(l.room, epoch), Wraps: make(map[certs.Hash]b64.Bytes, len(recipients)),
		Earlier: l.keys.secret.EpochKey(epoch, secret).Enclose(purposeEarlier, earlier),
	}
	for device, recipient := range recipients {
		// A key that is no key gets an empty wrap, which still closes its ask.
		h.Wraps[device], _ = wire.Wrap(recipient, secret, h.Commitment)
	}
	return h
}
