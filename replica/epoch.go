package replica

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/wire"
)

// In an `sso` room keys travel in the log, in entries under the file's key:
//
//	init   declares epoch 1, and encloses the first content under it
//	epoch  declares the next epoch
//	keys   asks for the current epoch's secret, or hands it over
//
// A declaration carries its own handover, so no epoch exists without its wraps.

// ErrNoKey means that the next entry is under an epoch whose secret this device
// lacks. The replica has not moved. Later entries may bring it: see Scout.
var ErrNoKey = errors.New("this device does not have the room's key")

const (
	purposeEarlier = "earlier secrets"
	purposeContent = "first content"
)

// keysBody is the body of those entries. In an init the content follows, after a line break.
type keysBody struct {
	Ask      *ask      `json:"ask,omitempty"`
	Handover *handover `json:"handover,omitempty"`
}

// fits reports whether the body is one that this kind of entry can have.
func (k keysBody) fits(kind wire.Kind) bool {
	if k.Ask != nil {
		return kind == wire.KindKeys && k.Handover == nil && len(k.Ask.Recipient) <= maxRecipientBytes
	}
	return k.Handover != nil
}

type ask struct {
	Recipient recipientKey `json:"recipient"`
	// Has is the epoch that the device holds already, or 0.
	Has uint32 `json:"has"`
	// Insists says that the device has been sent a false wrap, so every member should answer.
	Insists bool `json:"insists,omitempty"`
}

// recipientKey is bytes that null clears. If an ask names its recipient twice, releases
// of encoding/json would otherwise disagree about it.
type recipientKey []byte

func (k recipientKey) MarshalText() ([]byte, error) { return b64.Append(nil, k), nil }

func (k *recipientKey) UnmarshalJSON(data []byte) error {
	*k = nil
	return json.Unmarshal(data, (*b64.Bytes)(k))
}

type handover struct {
	Epoch      uint32     `json:"epoch"`
	Commitment certs.Hash `json:"commitment"`
	// Earlier is the secrets of all earlier epochs, enclosed under this one.
	Earlier b64.Bytes `json:"earlier"`
	// Wraps holds the secret for each device, by its member key's fingerprint.
	Wraps map[certs.Hash]b64.Bytes `json:"wraps"`
}

// epochState is the part of confirmed state that is about keys.
type epochState struct {
	// Epochs holds epoch n at n-1.
	Epochs []epoch `json:"epochs,omitempty"`
	// Asks holds the requests that are still open.
	Asks map[certs.Hash]openAsk `json:"asks,omitempty"`
}

type epoch struct {
	Commitment certs.Hash `json:"commitment"`
	// KeysAfter is that of the certificate under which the epoch was declared.
	KeysAfter int64 `json:"keys_after"`
}

type openAsk struct {
	ask
	contribution
	Who       string `json:"who"`
	KeysAfter int64  `json:"keys_after"`
	// AnsweredBy lists who has sent a wrap of the current epoch.
	AnsweredBy []string `json:"answered_by,omitempty"`
}

// keysAfter is the latest loss of access that the current epoch or an ask claims to follow.
func (s epochState) keysAfter() (latest int64) {
	if n := len(s.Epochs); n > 0 {
		latest = s.Epochs[n-1].KeysAfter
	}
	for _, open := range s.Asks {
		latest = max(latest, open.KeysAfter)
	}
	return latest
}

// Epoch returns the current epoch, and the certs.Link.KeysAfter that it satisfies.
// Both are 0 in a `link` room.
func (r *Replica) Epoch() (number uint32, keysAfter int64) {
	if n := len(r.epochs.Epochs); n > 0 {
		return uint32(n), r.epochs.Epochs[n-1].KeysAfter
	}
	return 0, 0
}

// Key returns the content key of an epoch that the log has reached, if the
// replica holds it.
func (r *Replica) Key(epoch uint32) (wire.ContentKey, bool) {
	if !r.sso || epoch == 0 || int64(epoch) > int64(len(r.epochs.Epochs)) {
		return r.keys.file, !r.sso && epoch == 0
	}
	held, ok := r.keys.held[r.epochs.Epochs[epoch-1].Commitment]
	return held.ContentKey, ok
}

// decrypt opens a frame with the one key that its kind and epoch allow.
func (r *Replica) decrypt(frame *wire.Frame) ([]byte, error) {
	current, _ := r.Epoch()
	switch {
	case !r.sso || frame.Kind == wire.KindInit || frame.Kind == wire.KindEpoch || frame.Kind == wire.KindKeys:
		if frame.Epoch == 0 {
			return frame.Open(r.room, r.keys.file)
		}
	case frame.Kind == wire.KindSnap:
		// Which secret is that epoch's, only the checkpoint itself can say.
		for _, held := range r.keys.held {
			if held.Epoch != frame.Epoch {
				continue
			}
			if plaintext, err := frame.Open(r.room, held.ContentKey); err == nil {
				return plaintext, nil
			}
		}
		return nil, ErrNoKey
	case frame.Epoch >= 1 && frame.Epoch <= current:
		if key, ok := r.Key(frame.Epoch); ok {
			return frame.Open(r.room, key)
		}
		return nil, ErrNoKey
	}
	return nil, fmt.Errorf("a %s frame cannot be under epoch %d", frame.Kind, frame.Epoch)
}

// readKeys parses an entry about keys, and learns what is in it for this device.
func (r *Replica) readKeys(kind wire.Kind, body []byte) (keys keysBody, rest []byte, err error) {
	line, rest, _ := bytes.Cut(body, []byte{'\n'})
	if len(line) > wire.MaxKeysBytes || json.Unmarshal(line, &keys) != nil || !keys.fits(kind) {
		return keys, nil, errors.New("the entry's keys do not parse")
	}
	if kind != wire.KindKeys {
		r.keys.declared[keys.Handover.Commitment] = true
	}
	r.keys.learn(keys.Handover)
	return keys, rest, nil
}

// openFirstContent returns epoch 1 and the content of an `sso` room's init.
func (r *Replica) openFirstContent(outcome *Outcome) (epoch, []byte, error) {
	keys, enclosed, err := r.readKeys(wire.KindInit, outcome.Payload.Body)
	if err != nil {
		return epoch{}, nil, err
	}
	held, ok := r.keys.held[keys.Handover.Commitment]
	if !ok {
		return epoch{}, nil, ErrNoKey
	}
	content, err := held.Disclose(purposeContent, enclosed)
	if err != nil || held.Epoch != 1 {
		return epoch{}, nil, errors.New("the first content does not open with the key of epoch 1")
	}
	return epoch{keys.Handover.Commitment, outcome.Signer.Grant.KeysAfter}, content, nil
}

// judgeKeys applies an `epoch` or `keys` entry, which takes no secret.
func (r *Replica) judgeKeys(outcome *Outcome) error {
	keys, _, err := r.readKeys(outcome.Kind, outcome.Payload.Body)
	if err != nil {
		return err
	}
	signer, given := outcome.Signer, keys.Handover
	current, _ := r.Epoch()
	note := func(change string) {
		current, _ := r.Epoch()
		outcome.Verdicts = append(outcome.Verdicts, Verdict{Target: fmt.Sprint("epoch ", current), Change: change})
	}
	switch {
	case outcome.Kind == wire.KindKeys:
	case given.Epoch <= current:
		outcome.Repeat = true // another writer was first
		return nil
	case given.Epoch > current+1 || current >= maxEpochs:
		return fmt.Errorf("epoch %d cannot follow epoch %d", given.Epoch, current)
	default:
		current++
		r.epochs.Epochs = append(r.epochs.Epochs, epoch{given.Commitment, signer.Grant.KeysAfter})
		r.carryAsksOver(signer.Grant.KeysAfter)
		note("start")
	}
	if given != nil && given.Epoch == current {
		for device := range given.Wraps {
			r.noteAnswer(device, signer, current)
		}
		note("hand over")
	}
	if keys.Ask != nil {
		if err := r.noteAsk(signer, *keys.Ask, outcome.T); err != nil {
			return err
		}
		note("ask")
	}
	return nil
}

// carryAsksOver keeps for a new epoch the asks that follow the same loss of access.
func (r *Replica) carryAsksOver(keysAfter int64) {
	for device, open := range r.epochs.Asks {
		open.AnsweredBy = nil
		r.epochs.Asks[device] = open
		if open.KeysAfter != keysAfter {
			delete(r.epochs.Asks, device)
		}
	}
}

// noteAnswer records a wrap. Only its recipient can tell whether it holds the key,
// so nobody but a full writer closes an ask alone.
func (r *Replica) noteAnswer(device certs.Hash, by *Member, current uint32) {
	open, asked := r.epochs.Asks[device]
	if !asked || open.Has >= current {
		return
	}
	if !slices.Contains(open.AnsweredBy, by.Who) {
		open.AnsweredBy = append(open.AnsweredBy, by.Who)
		r.epochs.Asks[device] = open
	}
	if by.Grant.FullWriter() || len(open.AnsweredBy) >= maxAnswers && !open.Insists {
		delete(r.epochs.Asks, device)
	}
}

func (r *Replica) noteAsk(signer *Member, request ask, t int64) error {
	if r.epochs.Asks == nil {
		r.epochs.Asks = map[certs.Hash]openAsk{}
	}
	device := signer.Grant.Key.Fingerprint()
	theirs := 0
	for _, open := range r.epochs.Asks {
		if open.Who == signer.Who {
			theirs++
		}
	}
	if _, known := r.epochs.Asks[device]; !known && (len(r.epochs.Asks) >= maxAsks || theirs >= maxAsksEach) {
		return fmt.Errorf("at most %d devices can wait for a key, and %d of one person's", maxAsks, maxAsksEach)
	}
	r.epochs.Asks[device] = openAsk{ask: request, Chain: signer.Chain, T: t, member: signer, Who: signer.Who, KeysAfter: signer.Grant.KeysAfter}
	return nil
}

// Scout looks for keys in an entry beyond the one that gave ErrNoKey, without
// judging it. It reports whether the replica has gained a key, and so may get further.
func (r *Replica) Scout(entry *wire.Entry) (gained bool) {
	if entry.Kind != wire.KindInit && entry.Kind != wire.KindEpoch && entry.Kind != wire.KindKeys {
		return false
	}
	before := len(r.keys.held)
	if _, payload, err := r.Open(r.check(entry)); err == nil {
		_, _, _ = r.readKeys(entry.Kind, payload.Body)
	}
	return len(r.keys.held) > before
}
