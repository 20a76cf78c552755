package client_test

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/account"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/internal/teststack"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// office is a room of Kim's, which everyone may read.
type office struct {
	*teststack.Stack
	t      *testing.T
	kim    string
	collab wire.Collab
}

func newOffice(t *testing.T, read wire.ReadMode) *office {
	t.Parallel()
	o, path := &office{Stack: teststack.Start(t), t: t}, filepath.Join(t.TempDir(), "deck.json")
	o.kim = o.Home("kim")
	must(os.WriteFile(path, []byte(`{"title":"a secret","slides":[]}`), 0o600))
	testorg.Must(device.Open(o.kim).CreateRoom(t.Context(), path, device.CreateOptions{Read: read}))
	o.collab = testorg.Must(device.Open(o.kim).Collab(path))
	o.Grant(o.kim, o.collab, wire.Subject{Kind: wire.Everyone}, certs.Reader)
	return o
}

func (o *office) join(home string) *client.Room {
	room := testorg.Must(device.Open(home).Join(o.collab))
	o.t.Cleanup(func() { _ = room.Close() })
	return room
}

func (o *office) retitle(room *client.Room, from, to string) {
	testorg.Must(room.Edit(o.t.Context(), func(deck []byte) ([]byte, error) { return bytes.Replace(deck, []byte(from), []byte(to), 1), nil }))
	must(room.Sync(o.t.Context()))
}

// rogue is a modified client on a socket of its own. It holds the file's key.
type rogue struct {
	*office
	conn   client.Conn
	key    *certs.PrivateKey
	chain  certs.Chain
	chains map[certs.Hash]certs.Chain
}

func (o *office) rogue(subject string) *rogue {
	ctx, name := o.t.Context(), o.collab.Trust.Name()
	r := &rogue{office: o, conn: testorg.Must(socket.Dial(ctx, o.collab.Room)), key: testorg.Must(certs.GenerateKey()), chains: map[certs.Hash]certs.Chain{}}
	o.t.Cleanup(func() { _ = r.conn.Close() })
	login := testorg.Must(account.Open(o.Home(subject)).Get(o.Address))
	r.chain = testorg.Must(login.CertificateAt(ctx, name, o.collab.Key.IdentityKey(), r.key, wire.EpochStatus{})).Chain
	challenge := r.until(func(m *wire.Message) bool { return m.Control == wire.CtlChallenge })
	proof := testorg.Must(certs.Sign(r.key, wire.JoinDigest(challenge.Nonce, name, testorg.Must(url.Parse(o.collab.Room)).Host)))
	must(r.conn.Write(ctx, (&wire.Message{Control: wire.CtlJoin, Join: &wire.Join{Spec: o.collab.Trust.Spec, Chain: r.chain, Proof: proof}}).Encode()))
	r.until(func(m *wire.Message) bool { return m.Control == wire.CtlReady })
	return r
}

func (r *rogue) until(wanted func(*wire.Message) bool) *wire.Message {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	for {
		data, err := r.conn.Read(ctx)
		if err != nil {
			r.t.Fatal(err)
		}
		message := testorg.Must(wire.DecodeMessage(data))
		if r.chains[message.ChainText.ID()] = message.ChainText; wanted(message) {
			return message
		}
	}
}

// hears waits for a frame with the text in it.
func (r *rogue) hears(text string) string {
	r.t.Helper()
	return r.open(r.until(func(m *wire.Message) bool { return strings.Contains(r.open(m), text) }))
}

func (r *rogue) open(m *wire.Message) string {
	if m.Control != "" {
		return ""
	}
	plaintext, _ := m.Open(r.collab.Trust.Name(), r.collab.Key.ContentKey())
	return string(plaintext)
}

func (r *rogue) send(kind wire.Kind, format string, args ...any) {
	message := wire.Message{Kind: kind, Chain: r.chain.ID()}
	if kind.Logged() {
		message.ID = "1"
	}
	must(message.Seal(r.collab.Trust.Name(), r.collab.Key.ContentKey(), r.key, replica.Payload{Body: fmt.Appendf(nil, format, args...)}.Encode()))
	must(r.conn.Write(r.t.Context(), message.Encode()))
}

// Each checkpoint stays in the room's quota, the part that is kept for full writers included.
func TestAReaderCannotHaveAWriterFillTheRoomWithCheckpoints(t *testing.T) {
	o := newOffice(t, wire.ReadLink)
	owner, lee := o.join(o.kim), o.rogue("lee")
	must(owner.Sync(t.Context()))
	for i := range 8 {
		o.retitle(owner, "a ", "a b")
		q := owner.Status().Position.Q
		lee.send(wire.KindLive, `{"wants":%d,"state":%d}`, q, i)
		if i < 5 {
			lee.hears(fmt.Sprintf(`"stored":%d`, q))
			continue
		}
		teststack.Eventually(t, "the owner has heard", func() bool {
			return slices.ContainsFunc(owner.People(), func(p client.Person) bool { return len(p.Presence) == 1 && string(p.Presence[0]) == fmt.Sprint(i) })
		})
	}
	// Lee has used up nobody else's share, and is sent the answer to Sam.
	o.retitle(owner, "a ", "the ")
	sam := o.join(o.Home("sam"))
	must(sam.Checkpoint(t.Context()))
	if answer := lee.hears(`"stored":`); !strings.Contains(answer, fmt.Sprintf(`"stored":%d`, sam.Status().Position.Q)) {
		t.Errorf("Lee got one more: %q", answer)
	}
}

func TestADeviceThatIsSentFalseKeysAsksAgain(t *testing.T) {
	o := newOffice(t, wire.ReadSSO)
	rogues := []*rogue{o.rogue("lee"), o.rogue("sam"), o.rogue("ada")}
	newcomer, first := o.join(o.Home("lee")), rogues[0]
	ask := first.until(func(m *wire.Message) bool { return strings.Contains(first.open(m), `"ask"`) })
	asker := testorg.Must(trust.Verify(o.collab.Trust.Anchor, o.collab.Trust.Name(), first.chains[ask.Chain], time.Now())).Key
	// Three answers close an ask, unless it insists.
	cheat := func() {
		for _, r := range rogues {
			r.send(wire.KindKeys, `{"handover":{"epoch":1,"wraps":{"%s":""}}}`, asker.Fingerprint())
		}
		for _, r := range rogues {
			r.until(func(m *wire.Message) bool { return m.Control == wire.CtlAck })
		}
	}
	witness := o.rogue("lee")
	cheat()
	witness.hears(`"insists":true`)
	cheat()
	must(o.join(o.kim).Sync(t.Context()))
	teststack.Eventually(t, "the newcomer reads the room", func() bool {
		snapshot, _ := newcomer.Snapshot()
		return bytes.Contains(snapshot.Content, []byte("a secret"))
	})
}
