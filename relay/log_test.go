package relay_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestOneOrderAcrossRestarts(t *testing.T) {
	onBoth(t, func(w *world) {
		watcher := w.join(w.member(reader))
		ana := w.started(1)
		w.advance(30 * time.Second)
		ana.store(wire.KindOps, []byte("two"))
		w.advance(-20 * time.Second)
		ana.store(wire.KindOps, []byte("three"))
		for range 3 {
			watcher.entry()
		}
		w.equal("position", watcher.at, ana.at)

		go func() { _ = w.relay.Close(w.Context()) }()
		ana.closed(wire.CodeUnavailable)
		watcher.closed(wire.CodeUnavailable)
		w.restart()
		again := w.join(ana.Member, since(ana.at))
		again.store(wire.KindOps, []byte("four"))
		w.equal("time after a restart with the clock behind", again.t, ana.t)
		w.equal("a late joiner's position", w.join(w.member(reader)).at, again.at)
	})
}

func TestRefusalHaltsUntilResume(t *testing.T) {
	w := newWorld(t)
	p := w.join(w.member(writer))
	p.sendOps("a")
	p.refused("a", wire.CodeSequence)
	p.resume("a")
	p.store(wire.KindInit, nil)

	forged := p.Frame(wire.KindOps, nil)
	forged.Ciphertext[0]++
	p.sendOps("b")
	p.sendFrame("c", forged)
	p.sendOps("d")
	p.resume("d")
	p.sendOps("e")
	p.acked("b", 2)
	p.entry()
	p.refused("c", wire.CodeForbidden)
	p.refused("d", wire.CodeHalted)
	p.refused("e", wire.CodeHalted)
	p.checkpoint(p.at)
	p.resume("c")

	p.sendFrame("f", p.Frame(wire.KindInit, nil))
	p.refused("f", wire.CodeSequence)
	p.resume("f")
	forged.Kind = wire.KindLive
	p.sendFrame("g", forged)
	p.refused("g", wire.CodeForbidden)
	p.send(wire.Message{ID: "h", Control: wire.CtlAck})
	p.refused("h", wire.CodeBadRequest)
	p.store(wire.KindOps, nil)
	p.write([]byte("{"))
	p.closed(wire.CodeBadRequest)
}

func TestLiveFramesAndLeaving(t *testing.T) {
	w := newWorld(t)
	ana, bo := w.join(w.member(reader)), w.join(w.member(reader))
	ana.send(wire.Message{ID: "x", Q: 7, T: 7, Frame: ana.Frame(wire.KindLive, nil)})
	w.equal("a live frame's time", bo.entry().T, w.now().UnixMilli())
	late := w.join(ana.Member)
	ana.sendFrame("", ana.Frame(wire.KindLive, nil))
	late.entry()
	w.equal("sent again without its chain", must(wire.DecodeMessage(bo.read())).Kind, wire.KindLive)
	w.equal("entries", w.count("relay_entries"), 0)

	ana.hangUp()
	w.eventually("one socket has left", func() bool { return w.relay.Stats().Sockets == 2 })
	bo.quiet()
	late.hangUp()
	left := must(wire.DecodeMessage(bo.read()))
	w.equal("control", left.Control, wire.CtlLeft)
	w.equal("key", left.Key, ana.Key.Key)
}

func TestCheckpointsAndReplay(t *testing.T) {
	onBoth(t, func(w *world) {
		const ciphertext = int64(len("edit") + 16)
		ana := w.started(1)
		at := []wire.Position{{}, ana.at}
		for q := 2; q <= 6; q++ {
			w.equal("tail", ana.store(wire.KindOps, []byte("edit")).Tail, int64(q-1)*ciphertext)
			at = append(at, ana.at)
		}
		ana.renew(ana.Renew(writer, w.now(), life))
		w.equal("tail", ana.checkpoint(at[2]).Tail, 4*ciphertext)
		ana.checkpoint(at[4])
		w.equal("tail after an older checkpoint", ana.checkpoint(at[3]).Tail, 2*ciphertext)
		for _, covers := range []wire.Position{{Q: 5, Head: at[4].Head}, {Q: 7, Head: at[6].Head}, {Q: 1 << 63}, {Head: at[1].Head}} {
			ana.sendFrame("c", ana.Checkpoint(covers, nil))
			ana.refused("c", wire.CodeSequence)
			w.knock(ana.Member, since(covers)).closed(wire.CodeDiverged)
		}
		w.equal("checkpoints", w.count("relay_checkpoints"), 2)
		ana.hangUp()
		w.restart()

		guest, _ := w.guest(w.room)
		type changes = []func(*wire.Join)
		for _, c := range []struct {
			member *testorg.Member
			join   changes
			want   string
		}{
			{ana.Member, nil, "c4 5 6"},
			{ana.Member, changes{full}, "1 2 3 4 5 6"},
			{ana.Member, changes{since(at[3])}, "c4 5 6"},
			{ana.Member, changes{since(at[3]), full}, "4 5 6"},
			{ana.Member, changes{since(at[4])}, "5 6"},
			{ana.Member, changes{since(at[6])}, ""},
			{ana.Member, changes{until(1)}, "1"},
			{ana.Member, changes{until(3)}, "c2 3"},
			{ana.Member, changes{until(3), full}, "1 2 3"},
			{ana.Member, changes{until(1 << 63)}, "c4 5 6"},
			{ana.Member, changes{since(at[5]), until(2)}, ""},
			{guest, changes{full}, "c4 5 6"},
			{guest, changes{since(at[1]), full, until(5)}, "c4 5"},
			{guest, changes{since(at[5])}, "6"},
		} {
			p := w.join(c.member, c.join...)
			var got []string
			for _, m := range p.replayed {
				got = append(got, map[bool]string{true: fmt.Sprint("c", m.Covers.Q), false: fmt.Sprint(m.Q)}[m.Kind == wire.KindSnap])
			}
			w.equal("replay", strings.Join(got, " "), c.want)
			w.equal("tail", p.ready.Tail, 2*ciphertext)
			if p.ready.Ticket == "" { // a look at the past
				p.closedWith(websocket.StatusNormalClosure)
			}
			p.hangUp()
		}
		w.knock(guest, until(3)).closed(wire.CodeForbidden)
	})
}

func TestJoinersMissNothingWhileOthersWrite(t *testing.T) {
	onBoth(t, func(w *world) {
		const writers, each = 2, 200
		w.started(1).hangUp()
		var all sync.WaitGroup
		positions := make(chan wire.Position, 99)
		follow := func(p *peer) {
			all.Go(func() {
				for p.at.Q < 1+writers*each {
					p.next()
				}
				positions <- p.at
			})
		}
		for range writers {
			p := w.join(w.member(writer))
			follow(p)
			all.Go(func() {
				for range each {
					p.sendOps("k")
				}
			})
		}
		for range 6 {
			follow(w.join(w.member(reader)))
		}
		all.Wait()
		close(positions)
		want := w.join(w.member(reader)).at
		for at := range positions {
			w.equal("position", at, want)
		}
	})
}

func TestSlowReaderIsClosedAndResumes(t *testing.T) {
	w := newWorld(t, limits(relay.Limits{QueueBytes: 256 << 10}))
	ana := w.started(1)
	slow := w.join(w.member(reader))
	for w.relay.Stats().SlowSockets == 0 {
		ana.store(wire.KindOps, make([]byte, 20_000))
	}
	last := slow.next()
	for last.Control == "" {
		last = slow.next()
	}
	w.equal("reason", last.Error.Code, wire.CodeSlow)
	w.equal("position after resuming", w.join(slow.Member, since(slow.at)).at, ana.at)
	w.equal("position after a replay far larger than the queue", w.join(slow.Member).at, ana.at)
}

func TestLargeFrames(t *testing.T) {
	large := bytes.Repeat([]byte("x"), 300<<10)
	onBoth(t, func(w *world) {
		watcher, ana := w.join(w.member(reader)), w.join(w.member(writer))
		ana.store(wire.KindInit, large)
		watcher.entry()
		watcher.hangUp()

		// Browsers send a large message in fragments.
		fragments := must(ana.conn.Writer(w.Context(), websocket.MessageText))
		text := (&wire.Message{ID: "f", Frame: ana.Frame(wire.KindOps, large)}).Encode()
		must(fragments.Write(text[:100]))
		must(fragments.Write(text[100:]))
		_ = fragments.Close()
		ana.acked("f", 2)
		ana.entry()
		ana.store(wire.KindOps, large[:30<<10]) // too short to fill the queue, too long to share the budget
		ana.store(wire.KindOps, large)
		w.equal("position", w.join(w.member(reader)).at, ana.at)
	}, limits(relay.Limits{QueueBytes: 300 << 10, LargeBytes: 100 << 10}), func(w *world) { w.tls = true })
}

func TestOversizeMessageIsNamed(t *testing.T) {
	w := newWorld(t)
	p := w.started(1)
	p.write(fmt.Appendf(nil, `{"k":"big","kind":"ops","d":"%s"}`, bytes.Repeat([]byte("A"), wire.MaxMessageBytes)))
	p.sendOps("next")
	p.refused("big", wire.CodeTooLarge)
	p.refused("next", wire.CodeHalted)
	p.resume("big")
	p.store(wire.KindOps, nil)

	r := w.join(w.member(testorg.Access(certs.Reader)))
	r.write(fmt.Appendf(nil, `{"k":"live","kind":"live","d":"%s"}`, bytes.Repeat([]byte("A"), wire.MaxJoinBytes)))
	r.refused("live", wire.CodeTooLarge)
	r.sendOps("ops")
	r.refused("ops", wire.CodeForbidden)
}

func TestRoomQuota(t *testing.T) {
	w := newWorld(t, limits(relay.Limits{RoomBytes: 10_000}))
	p := w.started(1)
	p.store(wire.KindOps, make([]byte, 3000))
	p.hangUp()
	w.restart()
	p = w.join(p.Member)
	p.sendFrame("snap", p.Checkpoint(p.at, make([]byte, 3000)))
	p.refused("snap", wire.CodeRoomFull)
	p.sendFrame("ops", p.Frame(wire.KindOps, make([]byte, 3000)))
	p.refused("ops", wire.CodeRoomFull)
}

func TestOnlyFullWritersFillARoom(t *testing.T) {
	w := newWorld(t, limits(relay.Limits{RoomBytes: 100_000}))
	ana, bo := w.started(1), w.join(w.member(commenter))
	bo.store(wire.KindOps, make([]byte, 45_000))
	ana.entry()
	bo.sendFrame("more", bo.Frame(wire.KindOps, make([]byte, 15_000)))
	bo.refused("more", wire.CodeRoomFull)
	ana.store(wire.KindOps, make([]byte, 15_000))
}

func TestFastSenderIsSlowedNotRefused(t *testing.T) {
	w := newWorld(t, limits(relay.Limits{MessagesPerSecond: 5}))
	start := time.Now()
	p := w.started(52)
	if elapsed := time.Since(start); elapsed < 300*time.Millisecond {
		t.Errorf("two messages past the burst passed in %v", elapsed)
	}
	w.equal("entries", p.at.Q, uint64(52))
}
