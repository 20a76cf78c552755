package audit_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/replica/audit"
	"github.com/lanyard-sso/lanyard/wire"
)

const firstDeck = `{"title":"Plan","slides":[{"id":"s1","elements":[{"id":"e1","x":1,"html":"one"},{"id":"e2","x":2}]},{"id":"s2","elements":[]}]}`

// history writes a room's log, as its members and an honest relay would.
type history struct {
	*testorg.Room
	now      time.Time
	fold     *replica.Replica
	messages []*wire.Message
	lamport  int
	olga     *author
}

type author struct {
	*testorg.Member
	seq  uint64
	sent bool
}

func newHistory(t testing.TB) *history {
	h := &history{Room: testorg.New(t).NewRoom(wire.Deck), now: time.Unix(1_800_000_000, 0)}
	h.fold = testorg.Must(replica.New(h.Spec, h.Secret))
	h.olga = h.author("Olga", testorg.Access(certs.Owner))
	h.store(h.olga, h.olga.Frame(wire.KindInit, replica.Payload{Body: []byte(firstDeck)}.Encode()))
	return h
}

func (h *history) author(name string, access certs.Access) *author {
	return &author{Member: h.Member(name, access, h.now, 1000*time.Hour)}
}

// namelessGuest has certified themselves with another key's identity payload.
func (h *history) namelessGuest() *author {
	guest, key := h.author("Pat", testorg.Access(certs.Commenter)), testorg.Must(certs.GenerateKey())
	invite := guest.Link
	invite.Type, invite.Key, invite.Payload, guest.Link.Payload = certs.TypeInvite, key.Key, nil, h.olga.Link.Payload
	guest.Chain = h.Org.Chain.Append(testorg.Must(invite.Sign(h.Org.Issuer))).Append(testorg.Must(guest.Link.Sign(key)))
	return guest
}

func (h *history) store(by *author, frame wire.Frame) {
	if !by.sent {
		by.sent = true
		h.fold.AddChain(by.Chain)
		h.messages = append(h.messages, &wire.Message{Control: wire.CtlChain, ChainText: by.Chain})
	}
	h.now = h.now.Add(time.Second)
	message := &wire.Message{T: h.now.UnixMilli(), Frame: frame}
	if h.messages = append(h.messages, message); frame.Kind.Logged() {
		message.Q = h.fold.Position().Q + 1
		testorg.Must(h.fold.Apply(&message.Entry))
	}
}

func (h *history) edit(by *author, op string) {
	by.seq++
	h.lamport++
	body := fmt.Sprintf(`[{"a":%q,"s":%d,"l":%d,%s}]`, replica.Actor(by.Key.Key, replica.Nonce{}), by.seq, h.lamport, op)
	h.store(by, by.Frame(wire.KindOps, replica.Payload{Seen: h.fold.Position(), Batch: by.seq, Body: []byte(body)}.Encode()))
}

func move(x int) string {
	return fmt.Sprintf(`"op":"set","sl":"s1","el":"s1\u001fe1","k":"x","v":%d`, x)
}

func (h *history) checkpoint(by *author, state []byte) {
	h.store(by, by.Checkpoint(h.fold.Position(), replica.Payload{Body: state}.Encode()))
}

func (h *history) collab() wire.Collab {
	return wire.Collab{V: wire.CollabVersion, Room: "wss://relay.example/d/" + h.Name, Key: h.Secret, Trust: wire.Trust{Spec: h.Spec}}
}

func sourceOf(messages []*wire.Message) audit.Source {
	return func(yield func(*wire.Message) error) error {
		for _, message := range messages {
			if err := yield(message); err != nil {
				return err
			}
		}
		return nil
	}
}

// export returns the lines of a bundle of these messages, which Olga seals.
func (h *history) export(messages []*wire.Message) []string {
	var out bytes.Buffer
	testorg.Must(audit.Export(&out, h.collab(), nil, sourceOf(messages), func(end wire.Position, body []byte) (wire.Entry, certs.Chain, error) {
		return wire.Entry{T: h.now.UnixMilli(), Frame: h.olga.Frame(wire.KindLive, replica.Payload{Seen: end, Body: body}.Encode())}, h.olga.Chain, nil
	}))
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func (h *history) verify(lines []string) *audit.Summary {
	source, _, err := audit.OpenBundle(strings.NewReader(strings.Join(lines, "\r\n")), h.collab())
	return testorg.Must(audit.Run(audit.Config{Collab: h.collab(), TrustedAnchor: true}, testorg.Must(source, err)))
}
