package wire

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/internal/transcript"
)

// SocketVersion is the version of the messages on a certified room's socket.
const SocketVersion = 1

// Ping and Pong are the only messages that are not JSON. A browser cannot send
// a WebSocket ping, so the client sends Ping and the relay answers.
const (
	Ping = "ping"
	Pong = "pong"
)

// Control names a message that is not a frame.
type Control string

// From the client.
const (
	CtlJoin   Control = "join"   // Join: the answer to the challenge
	CtlRenew  Control = "renew"  // ChainText: a newer chain for the same key, used by all later frames
	CtlResume Control = "resume" // ID: the refused frame; the relay takes entries again
	CtlRevoke Control = "revoke" // ID, ChainText: the revocation list of a personal room's owner
)

// From the relay.
const (
	CtlChallenge Control = "challenge" // Version, Nonce: the first message
	CtlChain     Control = "chain"     // ChainText: sent before the first frame that names it
	CtlReady     Control = "ready"     // At, Tail, T, Ticket: the replay is over
	CtlTicket    Control = "ticket"    // Ticket: the answer to a renewal
	CtlAck       Control = "ack"       // ID, Q, Tail: the frame is durable
	CtlRefused   Control = "refused"   // ID, Error
	CtlLeft      Control = "left"      // Key: this member's last socket has closed
	CtlClosing   Control = "closing"   // Error: why the relay closes this socket
)

// Message is one text message on the socket: a frame if Control is empty. Each
// Control constant lists the fields that go with it.
type Message struct {
	// ID is the sender's name for a stored frame. It comes first, so that the
	// relay can name a message that is too large to read.
	ID      string  `json:"k,omitempty"`
	Control Control `json:"ctl,omitempty"`
	Entry

	Version   int             `json:"v,omitempty"`
	Nonce     b64.Bytes       `json:"nonce,omitempty"`
	Join      *Join           `json:"join,omitempty"`
	ChainText certs.Chain     `json:"chain,omitempty"`
	Key       certs.PublicKey `json:"pub,omitzero"`
	At        Position        `json:"at,omitzero"`
	// Tail is the bytes of ciphertext in the log after the newest checkpoint, or
	// after entry 1 if there is none.
	Tail  int64  `json:"tail,omitempty"`
	Error *Error `json:"error,omitempty"`
	// Ticket is the bearer token of blob requests. It ends with the chain that it
	// was given for, and with the socket.
	Ticket string `json:"ticket,omitempty"`
}

// Join asks to enter a room, and says which part of its log to send.
type Join struct {
	Spec  Spec        `json:"spec"`
	Chain certs.Chain `json:"chain"`
	// Proof is the member key's signature of JoinDigest.
	Proof b64.Bytes `json:"proof"`
	// Since is what the client holds. If the log does not pass through it, the
	// relay closes with CodeDiverged.
	Since Position `json:"since,omitzero"`
	// Full asks for every entry after Since. Otherwise the relay starts with the
	// newest checkpoint, if that is after Since. A guest's Full is ignored.
	Full bool `json:"full,omitempty"`
	// Until, if set, makes this a look at the past: the relay replays up to that
	// entry or the end of the log, from a checkpoint that is no later, sends
	// CtlReady and closes.
	Until uint64 `json:"until,omitempty"`
	// Checkpoints, with Full and Until, also asks for every checkpoint, each after
	// the last entry that it covers. An audit compares them with its replay.
	Checkpoints bool `json:"checkpoints,omitempty"`
}

// JoinDigest is what a member signs to enter a room. host is the host and port
// in the URL that it dialled, so one relay cannot pass the answer to another.
func JoinDigest(nonce []byte, room, host string) certs.Hash {
	return transcript.Sum("lanyard join v1", nonce, []byte(room), []byte(strings.ToLower(host)))
}

// Encode returns the message's text.
func (m *Message) Encode() []byte {
	if m.isFlat() {
		return m.encodeFlat()
	}
	return mustjson.Encode(m)
}

// DecodeMessage reads a message. Its error never quotes the input.
func DecodeMessage(data []byte) (*Message, error) {
	m := new(Message)
	var err error
	if !m.decodeFlat(data) {
		*m = Message{}
		err = json.Unmarshal(data, m)
	}
	if err != nil || len(m.ID) > MaxFrameID {
		return nil, errors.New("not a message of this protocol")
	}
	return m, nil
}
