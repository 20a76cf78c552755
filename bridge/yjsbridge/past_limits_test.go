package yjsbridge

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/crdt/yjs/protocol"
)

// Editors repeat every state that they are shown, and one past the limits would end their connection.
func TestAPeersStateIsShownWithinTheLimits(t *testing.T) {
	for name, value := range map[string]string{
		"deep":               strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"large once escaped": `"` + strings.Repeat("<", 14<<10) + `"`,
	} {
		a, text := newAwareness("mine", "secret"), `{"from":"a","editors":[{"id":7,"state":{"x":`+value+`}}]}`
		present := a.gather([]client.Person{{Presence: []json.RawMessage{[]byte(text)}}})
		if _, err := protocol.DecodeStates(protocol.EncodeStates(a.show(present, nil, true, time.Now())...)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEditorsPastTheirLimits(t *testing.T) {
	b := &Bridge{editors: map[*editor]bool{}}
	for range maxEditors {
		b.editors[new(editor)] = true
	}
	slow, message := outbox{wake: make(signal, 1)}, make([]byte, 1<<20)
	for range maxQueuedBytes/len(message) + 1 {
		slow.push(message)
	}
	for cause, err := range map[string]error{"64 editors": (&editor{Bridge: b}).join(), "too far behind": slow.drain(t.Context(), nil)} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
