package relay_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/wire"
)

func twoNodes(t *testing.T, options ...option) (a, b *world) {
	t.Parallel()
	a = newWorldOn(t, testdb.Open(t, testdb.Postgres(t)), options...)
	return a, a.another()
}

// unheard starts a relay that shares the database, but has no news from the others or for them.
func (w *world) unheard() *world {
	must(w.db.Write.Exec("DELETE FROM relay_nodes"))
	return w.another()
}

func (w *world) skewed(by time.Duration) *world {
	other := *w
	other.skew = by
	other.start()
	return &other
}

func TestNodesPassOnEntriesOfAnySize(t *testing.T) {
	a, b := twoNodes(t)
	ana := a.started(1)
	bo := b.join(a.member(reader))
	for _, size := range []int{1, 9_000, 40_000, 200_000} {
		ana.store(wire.KindOps, make([]byte, size))
		bo.entry()
		a.equal("position", bo.at, ana.at)
	}
	ana.renew(ana.Renew(writer, a.now(), life))
	ana.store(wire.KindOps, nil)
	bo.entry()
	ana.checkpoint(ana.at)
	a.equal("replay", len(b.join(a.member(reader)).replayed), 1)

	ana.store(wire.KindOps, make([]byte, 4<<20))
	bo.closed(wire.CodeSlow)
	a.equal("position", b.join(bo.Member, since(bo.at)).at, ana.at)
}

func TestNodesPassOnLiveFramesAndLeaving(t *testing.T) {
	a, b := twoNodes(t)
	watcher, ana := b.started(1), a.join(a.member(reader))
	overhead := len(ana.Frame(wire.KindLive, nil).Ciphertext)
	for _, size := range []int{1, wire.MaxLiveBytes - overhead, 1} {
		frame := ana.Frame(wire.KindLive, make([]byte, size))
		ana.sendFrame("", frame)
		a.equal("same frame", bytes.Equal(watcher.entry().Ciphertext, frame.Ciphertext), true)
	}
	late := b.join(a.member(reader))
	ana.sendFrame("", ana.Frame(wire.KindLive, nil))
	late.entry()
	ana.hangUp()
	a.equal("who left", must(wire.DecodeMessage(late.read())).Key, ana.Key.Key)
}

func TestBusyNodesWithSkewedClocksKeepOneOrder(t *testing.T) {
	const each = 60
	a, _ := twoNodes(t)
	peers := []*peer{a.started(1)}
	for _, skew := range []time.Duration{-40 * time.Second, 40 * time.Second} {
		peers = append(peers, a.skewed(skew).join(a.member(writer)))
	}
	var writers sync.WaitGroup
	for _, p := range peers {
		writers.Go(func() {
			for i := range each {
				p.sendOps(fmt.Sprint(i))
				for m := p.next(); m.Control != wire.CtlAck; m = p.next() {
					p.equal("control", m.Control, wire.Control(""))
				}
			}
			for p.at.Q < uint64(1+each*len(peers)) {
				p.entry()
			}
		})
	}
	writers.Wait()
	for _, p := range peers {
		a.equal("position", p.at, a.join(a.member(reader)).at)
	}
}

func TestLostNewsIsHealed(t *testing.T) {
	a, _ := twoNodes(t, openRooms)
	deaf := a.unheard()
	a.room = personalRoom()
	ana := a.started(1)
	bo := deaf.join(a.member(writer))

	ana.store(wire.KindOps, nil)
	bo.entry()
	ana.store(wire.KindOps, nil)
	a.equal("a joiner's position, with no wait", deaf.join(a.member(reader)).at, ana.at)
	bo.entry()

	ana.send(wire.Message{ID: "r", Control: wire.CtlRevoke, ChainText: a.room.Org.Revoke(bo.Link.ID)})
	ana.expect(wire.CtlAck)
	bo.closed(wire.CodeRevoked)
}

func TestNodesPassOnAnOrganisationsRevocations(t *testing.T) {
	a, cutOff := twoNodes(t)
	leaver := cutOff.started(1)
	a.revoke(leaver.Link.ID)
	leaver.closed(wire.CodeRevoked)
	cutOff.knock(leaver.Member).closed(wire.CodeRevoked)
}

func TestAFrameSentToTwoNodesLosesNoOtherEntry(t *testing.T) {
	g := newGate()
	a, b := twoNodes(t)
	a = a.unheard()
	g.option(a)
	a.restart()
	first := a.started(1)
	a.room = a.org.NewRoom(wire.Deck)
	ana := a.started(1)
	a.room = a.org.NewRoom(wire.Deck)
	twice := a.started(1)
	elsewhere, frame := b.join(twice.Member), twice.Frame(wire.KindOps, nil)

	g.hold(first)
	ana.sendOps("ana")
	ana.quiet()
	twice.sendFrame("twice", frame)
	twice.quiet()
	elsewhere.sendFrame("twice", frame)
	elsewhere.acked("twice", 2)
	close(g.opened)

	ana.acked("ana", 2)
	ana.entry()
	a.equal("the stored log", b.join(ana.Member).at, ana.at)
}

func TestNodesListenAgainAfterABreak(t *testing.T) {
	a, b := twoNodes(t)
	watcher, ana := b.started(1), a.join(a.member(writer))
	listeners := "FROM pg_stat_activity WHERE query = 'LISTEN \"" + b.relay.Channel() + "\"'"
	var cut string
	must(0, a.db.Read.QueryRow("SELECT string_agg(pid::text, ',') FILTER (WHERE pg_terminate_backend(pid)) "+listeners).Scan(&cut))
	ana.store(wire.KindOps, nil)
	watcher.entry()
	a.eventually("both listen", func() bool {
		return a.count(strings.TrimPrefix(listeners, "FROM ")+" AND state = 'idle' AND pid NOT IN ("+cut+")") == 2
	})
	ana.sendFrame("", ana.Frame(wire.KindLive, nil))
	a.equal("kind", watcher.entry().Kind, wire.KindLive)
}

func TestTicketsHoldOnEveryNode(t *testing.T) {
	a, b := twoNodes(t)
	url, sealed := b.blob(10)
	ana, bo := a.join(a.member(writer)), a.join(a.member(reader))
	elsewhere := a.join(a.org.NewRoom(wire.Deck).Member("cy", writer, a.now(), life))

	b.request("PUT", url, bo.ready.Ticket, sealed, http.StatusForbidden)
	b.request("PUT", url, ana.ready.Ticket, sealed, http.StatusOK)
	b.request("GET", url, bo.ready.Ticket, nil, http.StatusOK)
	for _, wrong := range []string{"", "short", elsewhere.ready.Ticket, "x" + bo.ready.Ticket} {
		b.request("GET", url, wrong, nil, http.StatusForbidden)
	}
	a.revoke(bo.Link.ID)
	b.request("GET", url, bo.ready.Ticket, nil, http.StatusForbidden)
	ana.hangUp()
	a.eventually("one socket is left", func() bool { return a.relay.Stats().Sockets == 1 })
	b.request("GET", url, ana.ready.Ticket, nil, http.StatusForbidden)

	orphan := a.join(a.member(writer)).ready.Ticket
	a.restart()
	b.request("GET", url, orphan, nil, http.StatusServiceUnavailable)
}

func (r bentoRoom) on(node *world) bentoRoom {
	r.world = node
	return r
}

func TestBentoRoomAcrossNodes(t *testing.T) {
	a, b := twoNodes(t, openRooms)
	r, invite := a.bentoRoom(), newKey()
	owner, member := r.enter(r.asOwner(), "ready0"), r.on(b).enter(r.invited(invite, "writer", 0), "ready0")
	owner.store("op", 1)
	a.equal("entry", member.next().Q, uint64(1))
	large := strings.Repeat("x", 1<<20)
	member.send(message{Ciphertext: large})
	a.equal("a large live frame", owner.next().Ciphertext == large, true)

	owner.write(must(wire.BentoRevoke(r.owner, invite.Key)).Encode())
	member.gets(`{"ctl":"revoked","p":"%s"}`, invite.Key)
	member.closedWith(websocket.StatusPolicyViolation)
}

func TestBentoNodeThatIsBehindTakesNoPrunedPlace(t *testing.T) {
	a, _ := twoNodes(t, openRooms)
	r := a.bentoRoom()
	ahead, behind := r.enter(r.asOwner(), "ready0"), r.on(a.unheard()).enter(r.asOwner(), "ready0")
	for q := range 3 {
		ahead.store("op", q+1)
	}
	ahead.send(message{Snapshot: true, Q: 3, Ciphertext: "state"})
	ahead.quiet()
	behind.send(message{Persist: true, Ciphertext: "late"})
	ack := behind.next()
	for ack.Control != wire.CtlAck {
		ack = behind.next()
	}
	a.equal("place", ack.Q, uint64(4))
}
