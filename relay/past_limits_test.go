package relay_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestBlobsPastTheirLimits(t *testing.T) {
	w := newWorld(t, openRooms, limits(relay.Limits{OpenBlobBytes: 100}))
	full := func(size int, cause string) {
		url, sealed := w.blob(size)
		ticket := w.join(w.member(writer)).ready.Ticket
		if answer := string(w.request("PUT", url, ticket, sealed, http.StatusInsufficientStorage)); !strings.Contains(answer, cause) {
			t.Errorf("got %s, want %q", answer, cause)
		}
	}
	w.started(1).hangUp()
	must(w.db.Write.Exec(`UPDATE relay_rooms SET blobs = 20000`))
	full(1, "at most 20000 blobs")
	w.room = personalRoom()
	full(100, "100 bytes")
}

func TestRevocationsAndKeysPastTheirLimits(t *testing.T) {
	w := newWorld(t, openRooms, limits(relay.Limits{MessagesPerSecond: 100_000}))
	room, names := personalRoom(), make([]string, 10_001)
	for i := range names {
		names[i] = fmt.Sprint(i)
	}
	owner := w.join(room.Member("ana", writer, w.now(), life))
	owner.send(wire.Message{ID: "r", Control: wire.CtlRevoke, ChainText: room.Org.Revoke(names...)})
	owner.refused("r", wire.CodeRoomFull)

	w.room = w.org.NewSSORoom(wire.Deck)
	p := w.started(1)
	frame := p.Frame(wire.KindKeys, make([]byte, wire.MaxKeysBytes))
	frame.Ciphertext = append(frame.Ciphertext, 0)
	p.sendFrame("k", frame)
	p.refused("k", wire.CodeTooLarge)
}
