package bentopeer

import (
	"encoding/json"

	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/wire"
)

const frameVersion = 2

// FrameType says what a Frame holds.
type FrameType string

// The types of frame, each with the fields that it uses.
const (
	Hello    FrameType = "hello" // Vector, Presence
	Need     FrameType = "need"  // Vector
	Ops      FrameType = "ops"   // Ops
	Here     FrameType = "p"     // Presence
	Bye      FrameType = "bye"
	Snapshot FrameType = "snap" // Document, State
)

// Frame is the plaintext that Bento's editors exchange. Content stays raw, because
// encoding/json would damage its lone surrogates.
type Frame struct {
	Version  int               `json:"pv,omitempty"`
	Type     FrameType         `json:"t,omitempty"`
	Actor    string            `json:"a,omitempty"`
	Vector   map[string]uint64 `json:"vv,omitzero"`
	Ops      json.RawMessage   `json:"ops,omitempty"`
	Presence *Presence         `json:"p,omitempty"`
	Document json.RawMessage   `json:"doc,omitempty"`
	State    json.RawMessage   `json:"state,omitempty"`
}

// Presence is who an editor says it is, and where.
type Presence struct {
	Name  string `json:"name"`
	Color string `json:"color"`
	Role  string `json:"role,omitempty"` // owner, editor or viewer
	Place
}

// Place is where in the document someone is.
type Place struct {
	Slide     string   `json:"slide"`
	Selection []string `json:"sel"`
	Editing   string   `json:"editing,omitempty"`
}

// Seal encrypts the frame into a message.
func (f Frame) Seal(key wire.BentoKey) *wire.BentoMessage {
	f.Version = frameVersion
	message := new(wire.BentoMessage)
	message.Seal(key, mustjson.Encode(f))
	return message
}

// OpenFrame decrypts a message. It reports false for all that Bento ignores too:
// another key, another version, or no frame at all.
func OpenFrame(message *wire.BentoMessage, key wire.BentoKey) (Frame, bool) {
	var frame Frame
	plaintext, err := message.Open(key)
	if err != nil || json.Unmarshal(plaintext, &frame) != nil {
		return Frame{}, false
	}
	if message.Snapshot { // A stored one has neither type nor version.
		frame.Type, frame.Version = Snapshot, frameVersion
	}
	return frame, frame.Version == frameVersion
}
