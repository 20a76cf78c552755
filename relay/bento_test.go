package relay_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

type message = wire.BentoMessage

type bentoRoom struct {
	*world
	name  string
	owner *certs.PrivateKey
}

const token = "0123456789abcdef"

func newKey() *certs.PrivateKey { return must(certs.GenerateKey()) }

func (w *world) bentoRoom() bentoRoom {
	owner := newKey()
	return bentoRoom{w, wire.BentoRoomName(owner.Key), owner}
}

// visitor is a join, and the key that signs for it.
type visitor struct {
	wire.BentoJoin
	key *certs.PrivateKey
}

func asReader(since uint64) visitor {
	return visitor{Token: token, Since: since}
}

func (r bentoRoom) asOwner() visitor {
	return visitor{wire.BentoJoin{Token: token, Writer: r.owner.Key.String()}, r.owner}
}

func (r bentoRoom) invited(inviteKey *certs.PrivateKey, role string, expires int64) visitor {
	signature := must(certs.SignBento(r.owner, certs.TypeBentoInvite, inviteKey.Key.String(), role, strconv.FormatInt(expires, 10)))
	v := visitor{wire.BentoJoin{Token: token}, newKey()}
	invite := wire.BentoInvite{Key: inviteKey.Key, Role: role, Expires: expires, Signature: signature}
	return must(v, v.Delegate(r.owner.Key, invite, inviteKey, v.key.Key))
}

func (r bentoRoom) turnsAway(v visitor, want int) {
	r.Helper()
	_, status := r.dial(v.URL(r.url(r.name)))
	r.equal("status", status, want)
}

type bentoPeer struct {
	socket
	key   *certs.PrivateKey
	ready *message
}

// enter joins, and requires the replay and ready that want describes.
func (r bentoRoom) enter(v visitor, want string) bentoPeer {
	r.Helper()
	s, status := r.dial(v.URL(r.url(r.name)))
	r.equal("status", status, http.StatusSwitchingProtocols)
	p, got := bentoPeer{socket: s, key: v.key}, ""
	for p.ready = p.next(); p.ready.Control == ""; p.ready = p.next() {
		got += fmt.Sprintf("%s%d ", p.ready.Ciphertext, p.ready.Q)
	}
	r.equal("replay", fmt.Sprintf("%s%s%d", got, p.ready.Control, p.ready.Q), want)
	return p
}

func (p bentoPeer) next() *message { p.Helper(); return must(wire.DecodeBentoMessage(p.read())) }

func (p bentoPeer) send(m message) message {
	p.Helper()
	if m.IV = "iv"; p.key != nil && m.Signature == "" {
		must(0, m.Sign(p.key))
	}
	p.write(m.Encode())
	return m
}

func (p bentoPeer) gets(format string, args ...any) {
	p.Helper()
	p.equal("message", string(p.read()), fmt.Sprintf(format, args...))
}

func (p bentoPeer) store(ciphertext string, q int) message {
	p.Helper()
	sent := p.send(message{Persist: true, Ciphertext: ciphertext})
	p.gets(`{"ctl":"ack","q":%d}`, q)
	return sent
}

func (p bentoPeer) prove(room string, key *certs.PrivateKey) {
	p.write((&message{Control: wire.BentoProve, Signature: b64.Encode(must(certs.Sign(key, wire.BentoProofDigest(p.ready.Challenge, room))))}).Encode())
}

func TestBentoAdmission(t *testing.T) {
	r := newWorld(t, openRooms).bentoRoom()
	changed := func(v visitor, change func(*visitor)) visitor { change(&v); return v }
	good, past := r.invited(newKey(), "writer", 0), r.now().UnixMilli()

	r.turnsAway(changed(good, func(v *visitor) { v.Token = "short" }), http.StatusBadRequest)
	r.turnsAway(changed(good, func(v *visitor) { v.Writer = "short" }), http.StatusBadRequest)
	for _, v := range []visitor{
		r.bentoRoom().asOwner(),
		r.bentoRoom().invited(newKey(), "writer", 0),
		r.invited(newKey(), "commenter", 0),
		r.invited(newKey(), "writer", past),
		changed(r.invited(newKey(), "writer", past), func(v *visitor) { v.InviteExpires = "0" }),
		changed(good, func(v *visitor) { v.Writer = newKey().Key.String() }),
	} {
		v.Token = "would-fix-the-token"
		r.turnsAway(v, http.StatusForbidden)
	}
	r.enter(good, "ready0").store("a", 1)
	r.turnsAway(changed(r.asOwner(), func(v *visitor) { v.Token = "another-token" }), http.StatusForbidden)
	r.enter(r.asOwner(), "a1 ready1")
}

func TestBentoFrames(t *testing.T) {
	r := newWorld(t, openRooms).bentoRoom()
	owner, viewer := r.enter(r.asOwner(), "ready0"), r.enter(asReader(0), "ready0")
	stranger := bentoPeer{socket: owner.socket, key: newKey()}

	stranger.send(message{Persist: true, Ciphertext: "a"})
	stranger.send(message{Snapshot: true, Ciphertext: "a"})
	owner.send(message{Ciphertext: `a","q":9,"x":"`})
	owner.write([]byte("not JSON"))
	must(0, owner.conn.Write(t.Context(), websocket.MessageBinary, []byte(`{"i":"a","d":"b"}`)))
	bentoPeer{socket: viewer.socket, key: r.owner}.send(message{Persist: true, Ciphertext: "a"})
	owner.quiet()
	viewer.quiet()

	stranger.send(message{Q: 5, Ciphertext: "unverified"})
	viewer.gets(`{"i":"iv","d":"unverified"}`)
	viewer.gets(`{"i":"iv","d":"signed","g":%q}`, owner.send(message{Ciphertext: "signed"}).Signature)
	viewer.gets(`{"q":1,"i":"iv","d":"op","g":%q}`, owner.store("op", 1).Signature)
	viewer.send(message{Ciphertext: "presence"})
	owner.gets(`{"i":"iv","d":"presence"}`)

	owner.write(fmt.Appendf(nil, `{"k":"big","d":"%s"}`, strings.Repeat("A", wire.MaxBentoMessageBytes)))
	owner.gets(`{"k":"big","ctl":"refused","code":"too-large","max":1900000,"got":1900018}`)
	owner.store("op", 2)

	r.name = "r" + r.name[1:]
	anyone, other := r.enter(r.bentoRoom().asOwner(), "ready0"), r.enter(asReader(0), "ready0")
	anyone.store("op", 1)
	other.gets(`{"q":1,"i":"iv","d":"op"}`)
}

func TestBentoSnapshots(t *testing.T) {
	onBoth(t, func(w *world) {
		r := w.bentoRoom()
		p := r.enter(r.asOwner(), "ready0")
		p.send(message{Snapshot: true, Ciphertext: "first"})
		for q := 1; q <= 4; q++ {
			p.store("op", q)
		}
		r.enter(asReader(0), "first0 op1 op2 op3 op4 ready4")
		p.send(message{ID: "k", Persist: true, Ciphertext: "too-much"})
		p.gets(`{"k":"k","ctl":"refused","code":"room-full","cap":30,"used":23}`)
		p.send(message{ID: "k", Snapshot: true, Q: 5, Ciphertext: "s"})
		p.gets(`{"k":"k","ctl":"refused","code":"snap-ahead"}`)
		p.send(message{Snapshot: true, Q: 3, Ciphertext: "s"})
		p.send(message{Snapshot: true, Q: 2, Ciphertext: "older"})
		p.send(message{Snapshot: true, Q: 3, Ciphertext: "same"})
		p.store("too-much", 5)

		r.enter(asReader(1), "s3 op4 too-much5 ready5")
		r.enter(asReader(3), "s3 op4 too-much5 ready5")
		r.enter(asReader(4), "too-much5 ready5")
		r.enter(asReader(99), "ready5")
		p.send(message{Snapshot: true, Q: 5, Ciphertext: "all"})
		p.quiet()
		w.equal("rows", w.count("relay_entries")+w.count("relay_checkpoints"), 2)
		r.world = w.another()
		r.enter(r.asOwner(), "all5 ready5").store("op", 6)
	}, openRooms, limits(relay.Limits{OpenRoomBytes: 30}))
}

func TestBentoSnapshotOvertakesAReplay(t *testing.T) {
	r := newWorld(t, openRooms).bentoRoom()
	const entries = 12 // more than the kernel buffers
	p := r.enter(r.asOwner(), "ready0")
	for q := 1; q <= entries; q++ {
		p.store(strings.Repeat("A", 1<<20), q)
	}
	s, _ := r.dial(asReader(0).URL(r.url(r.name)))
	late := bentoPeer{socket: s}
	at := late.next().Q
	p.send(message{Snapshot: true, Q: entries - 1, Ciphertext: "s"})
	p.quiet()
	for m := late.next(); m.Control == ""; m = late.next() {
		if !m.Snapshot {
			r.equal("q", m.Q, at+1)
		}
		at = m.Q
	}
	r.equal("position", at, uint64(entries))
}

func TestBentoStorageFailure(t *testing.T) {
	var failing atomic.Bool
	r := newWorld(t, openRooms, func(w *world) {
		w.fault = func(commit func() error) error {
			if failing.Load() {
				return errDisk
			}
			return commit()
		}
	}).bentoRoom()
	p := r.enter(r.asOwner(), "ready0")
	failing.Store(true)
	p.send(message{ID: "k", Persist: true, Ciphertext: "op"})
	r.equal("code", p.next().Code, wire.BentoStorageFailed)
	failing.Store(false)
	p.store("op", 1)
}

func TestBentoRevocationAndExpiryCloseOpenSockets(t *testing.T) {
	onBoth(t, func(w *world) {
		r, invite, leaked := w.bentoRoom(), newKey(), newKey()
		device := r.invited(invite, "writer", 0)
		owner, member := r.enter(r.asOwner(), "ready0"), r.enter(device, "ready0")
		revoked := func(key certs.PublicKey, closed bentoPeer) {
			w.Helper()
			owner.write(must(wire.BentoRevoke(r.owner, key)).Encode())
			for _, p := range []bentoPeer{owner, closed} {
				p.gets(`{"ctl":"revoked","p":"%s"}`, key)
			}
			closed.closedWith(websocket.StatusPolicyViolation)
		}
		forged := must(wire.BentoRevoke(device.key, r.owner.Key))
		member.write(forged.Encode())
		forged.Owner = r.owner.Key.String()
		member.write(forged.Encode())
		member.quiet()

		revoked(device.key.Key, member)
		revoked(leaked.Key, r.enter(r.invited(leaked, "writer", 0), "ready0"))
		expiring := r.enter(r.invited(invite, "writer", w.now().Add(time.Hour).UnixMilli()), "ready0")
		w.advance(time.Hour)
		expiring.closedWith(websocket.StatusPolicyViolation)

		r.world = w.another()
		r.turnsAway(device, http.StatusForbidden)
		r.turnsAway(r.invited(leaked, "writer", 0), http.StatusForbidden)
	}, openRooms)
}

func TestBentoBlobsAndTickets(t *testing.T) {
	onBoth(t, func(w *world) {
		r, body := w.bentoRoom(), []byte("sealed")
		url := must(wire.BlobURL(w.url(r.name), "0123456789abcdef")) + "?tok="
		w.request("PUT", url+token, "", body, http.StatusForbidden)
		v := r.asOwner()
		v.Tickets = true
		pretender := r.enter(v, "ready0")
		pretender.prove(r.name, newKey())
		pretender.prove(r.name, r.owner) // one try
		pretender.quiet()

		w.request("HEAD", url+token, "", nil, http.StatusNotFound)
		w.request("PUT", url+token, "", body, http.StatusOK)
		w.request("PUT", url+token, "", []byte("other"), http.StatusOK)
		w.request("GET", url+"another-token", "", nil, http.StatusForbidden)

		owner := r.enter(v, "ready0")
		owner.prove(r.name, r.owner)
		ticket := owner.next().Ticket
		w.request("PUT", url+token, "", body, http.StatusForbidden)
		w.request("PUT", url+ticket, "", body, http.StatusOK)
		w.equal("same bytes", bytes.Equal(w.request("GET", url+token, "", nil, http.StatusOK), body), true)

		owner.write(must(wire.BentoRevoke(r.owner, newKey().Key)).Encode())
		w.equal("the proven socket's ticket", owner.next().Ticket, ticket)
		w.equal("the other's ticket", pretender.next().Ticket, "")
		other := w.another()
		w.request("PUT", strings.Replace(url, w.server.URL, other.server.URL, 1)+token, "", body, http.StatusForbidden)
	}, openRooms)
}

func TestIdleBentoRoomsAreErased(t *testing.T) {
	onBoth(t, func(w *world) {
		idle, busy, leaked := w.bentoRoom(), w.bentoRoom(), newKey()
		w.started(1).hangUp()
		busy.enter(busy.asOwner(), "ready0").store("op", 1)
		p := idle.enter(idle.asOwner(), "ready0")
		p.store("op", 1)
		w.request("PUT", must(wire.BlobURL(w.url(idle.name), token))+"?tok="+token, "", []byte("x"), http.StatusOK)
		p.write(must(wire.BentoRevoke(idle.owner, leaked.Key)).Encode())
		p.next()
		_ = p.conn.CloseNow()
		w.eventually("one socket is left", func() bool { return w.relay.Stats().Sockets == 1 })

		for _, c := range []struct{ days, rooms int }{{29, 3}, {2, 2}} {
			w.advance(time.Duration(c.days) * 24 * time.Hour)
			must(0, w.relay.Expire(w.Context()))
			w.equal("rooms", w.count("relay_rooms"), c.rooms)
		}
		w.equal("entries and blobs", w.count("relay_entries")+w.count("relay_blobs"), 2)
		idle.enter(idle.asOwner(), "ready0")
		idle.turnsAway(idle.invited(leaked, "writer", 0), http.StatusForbidden)
	}, openRooms)
}

func TestUnprovenClaimsDoNotKeepTheOwnerOut(t *testing.T) {
	const places = 40
	var from atomic.Value
	r := newWorld(t, openRooms, limits(relay.Limits{RoomSockets: places}), func(w *world) { w.remote = &from }).bentoRoom()
	proving := func(p bentoPeer) bentoPeer { p.prove(r.name, r.owner); return p }
	from.Store("192.0.2.1:1")
	silent := r.enter(r.asOwner(), "ready0") // an older client, which proves nothing
	from.Store("192.0.2.2:1")
	viewer := r.enter(asReader(0), "ready0")
	var claims []bentoPeer
	for range places - 2 {
		claims = append(claims, r.enter(r.asOwner(), "ready0"))
	}

	owner := proving(r.enter(r.asOwner(), "ready0"))
	r.equal("answer to the proof", owner.next().Control, wire.BentoTicket)
	claims[0].closedWith(websocket.StatusTryAgainLater)
	for _, p := range claims[1:32] {
		r.equal("answer to the proof", proving(p).next().Control, wire.BentoTicket)
	}
	proving(claims[32]).closedWith(websocket.StatusTryAgainLater)
	for _, p := range []bentoPeer{silent, viewer, owner} {
		p.quiet()
	}
}
