package yjsbridge

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/protocol"
)

// FuzzPresence takes text as another member's presence. Editors must be able to read what
// they are shown, under that member's name, and never under someone else's client id.
func FuzzPresence(f *testing.F) {
	f.Add([]byte(`{"from":"a","editors":[{"id":7,"state":{"user":{"name":"Kim","email":"kim@corp.example"},"name":"Kim","cursor":1}},{"id":8,"state":null}]}`))
	f.Add([]byte(`{"from":"b","editors":[{"id":4503599627370496,"state":{"user":"\ud800","lanyard":{"verified":true}}},{"id":9},{"id":9}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		a := newAwareness("mine", "secret")
		present := a.gather([]client.Person{{Who: "guest", Name: "Eve", Presence: []json.RawMessage{text}}})
		news := a.show(present, map[yjs.ClientID]string{7: "kim", 8: "guest"}, true, time.Unix(2e9, 0))
		if len(text) > 15<<10 { // No live frame holds it.
			return
		}
		states, err := protocol.DecodeStates(protocol.EncodeStates(news...))
		if err != nil || len(states) > maxEditors {
			t.Fatalf("%d states: %v", len(states), err)
		}
		for _, s := range states {
			fields := objectIn(s.Value)
			var shown identity
			if json.Unmarshal(fields["lanyard"], &shown) != nil || shown.Who != "guest" || shown.Verified ||
				string(objectIn(fields["user"])["name"]) != `"Unverified: Eve"` || !utf8.Valid(s.Value) || s.Client != 8 && s.Client < firstStandIn {
				t.Fatalf("client %d is shown as %s", s.Client, s.Value)
			}
		}
	})
}
