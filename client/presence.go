package client

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// presenceFrame is the body of a live frame. It holds no name: that comes from
// the certificate.
type presenceFrame struct {
	// Hello asks everyone to answer with their own.
	Hello bool            `json:"hello,omitempty"`
	State json.RawMessage `json:"state,omitempty"`
	// Wants asks full writers for a checkpoint that covers this entry, and Stored is
	// their answer: the last entry that the relay's newest one covers.
	Wants  uint64 `json:"wants,omitempty"`
	Stored uint64 `json:"stored,omitempty"`
}

type presence struct {
	mine presenceFrame
	due  bool
	// postponed is set while a timer waits out presenceInterval.
	postponed *time.Timer
	sent      time.Time
	peers     map[certs.PublicKey]peer
}

type peer struct {
	*replica.Member
	state json.RawMessage
	heard time.Time
}

func (p *presence) greet() { p.mine.Hello, p.due = true, true }

func (p *presence) hasFullWriter() bool {
	for _, other := range p.peers {
		if other.Grant.FullWriter() {
			return true
		}
	}
	return false
}

// next returns the frame to send now, if any. Changes in quick succession go as one.
func (p *presence) next(wake signal) []byte {
	if !p.due {
		return nil
	}
	if wait := presenceInterval - time.Since(p.sent); wait > 0 {
		wake.sendIn(wait, &p.postponed)
		return nil
	}
	body := mustjson.Encode(p.mine)
	p.mine, p.due, p.sent = presenceFrame{State: p.mine.State}, false, time.Now()
	return body
}

func (r *Room) heartbeat() {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.presence.peers, func(_ certs.PublicKey, p peer) bool { return time.Since(p.heard) > presenceTimeout })
	r.presence.due = true
	r.wake.send()
}

func (r *Room) handleLive(entry *wire.Entry) {
	member, body, err := r.local.OpenLive(entry)
	var frame presenceFrame
	if err != nil || json.Unmarshal(body, &frame) != nil {
		return
	}
	if r.presence.peers == nil {
		r.presence.peers = map[certs.PublicKey]peer{}
	}
	r.presence.peers[member.Grant.Key] = peer{Member: member, state: frame.State, heard: time.Now()}
	if frame.Hello {
		r.presence.due = true
		r.wake.send()
	}
	r.hearOfCheckpoints(member, frame)
}

// SetPresence shows the others a JSON value, such as the slide and the selection.
func (r *Room) SetPresence(state json.RawMessage) error {
	frame, err := json.Marshal(presenceFrame{Hello: true, State: state})
	if err != nil || state != nil && len(state) == 0 {
		return errors.New("presence must be JSON")
	}
	if len(frame) > maxPresenceBytes {
		return &wire.SizeError{Size: len(frame), Limit: maxPresenceBytes}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.presence.mine.State, r.presence.due = slices.Clone(state), true
	r.wake.send()
	return nil
}
