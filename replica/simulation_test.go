package replica_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

var (
	seeds     = flag.Int("seeds", 50, "number of simulations")
	firstSeed = flag.Uint64("first-seed", 1, "seed of the first simulation")
)

var simulatedGrants = []certs.Access{
	testorg.Access(certs.Writer), testorg.Access(certs.Writer), testorg.Access(certs.Writer, "s1"),
	testorg.Access(certs.Writer, "s2").Add(testorg.Access(certs.Commenter)),
	testorg.Access(certs.Commenter), testorg.Access(certs.Commenter, "s1"), testorg.Access(certs.Reader),
}

// TestSimulation runs honest and misbehaving members through offline spells, lost
// acknowledgements, expiry, changing grants and late joins. A seed decides
// everything, keys included.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { simulate(t, seed, seen) }) {
			return
		}
	}
	t.Log(seen)
	for _, event := range []string{"accepted", "dropped", "repeat", "expired", "setback", "refused at once", "lost ack", "from checkpoint", "restart"} {
		if *seeds >= 50 && seen[event] == 0 {
			t.Errorf("no simulation had the event %q", event)
		}
	}
}

type simulation struct {
	*room
	*rand.Rand
	gate    *relaycheck.Gate
	members []*member
	rogue   *actor
	// outcomes holds the verdicts of the replica that follows the log directly.
	outcomes []*replica.Outcome
	snap     *wire.Entry
	serial   int
	seen     map[string]int
	// made holds each marker that an honest member's view took, and kept what
	// setbacks saved aside.
	made []string
	kept bytes.Buffer
}

// member is an honest client. pass is nil while it is offline.
type member struct {
	*replica.Local
	cert   *testorg.Member
	access certs.Access
	pass   *relaycheck.Pass
	// wire holds frames on their way to the relay.
	wire []wire.Frame
}

func simulate(t *testing.T, seed uint64, seen map[string]int) {
	cryptotest.SetGlobalRandom(t, seed)
	s := &simulation{room: emptyRoom(t), Rand: rand.New(rand.NewPCG(seed, 0)), seen: seen}
	s.gate = relaycheck.NewGate([]certs.PublicKey{s.Org.Root.Key}, false)
	if _, _, err := s.gate.Revoke(s.Org.Revoke(), s.now); err != nil {
		t.Fatal(err)
	}
	s.append(s.owner.Chain, s.owner.frame(wire.KindInit, firstDeck))
	s.rogue = s.actor("Rogue", testorg.Access(certs.Writer, "s1"))
	for range 3 {
		s.addMember()
	}
	for range 90 {
		s.now = s.now.Add(time.Duration(s.IntN(20)) * time.Second)
		s.stepWith(pick(s, s.members), s.edit, s.misbehave)
	}
	s.addMember()
	s.quiesce()
	s.check()
}

func pick[T any](s *simulation, from []T) T { return from[s.IntN(len(from))] }

func (s *simulation) stepWith(m *member, edit func(*member), misbehave func()) {
	switch n := s.IntN(100); {
	case n < 34:
		edit(m)
	case n < 54:
		s.send(m)
		s.deliver(m, 1+s.IntN(3))
	case n < 68:
		s.receive(m, 1+s.IntN(5))
	case n < 75:
		s.connect(m)
	case n < 80:
		s.send(m)
		if s.deliver(m, s.IntN(3)) > 0 {
			s.seen["lost ack"]++
		}
		m.pass = nil
	case n < 84:
		m.access = pick(s, simulatedGrants)
		if m.pass != nil {
			s.send(m)
			s.deliver(m, len(m.wire))
		}
		if m.pass != nil {
			s.renew(m)
			m.pass = s.admit(m)
		}
	case n < 86:
		s.restart(m)
	case n < 89 && m.Me().Grant.FullWriter() && m.Me().Grant.ValidAt(s.now) == nil:
		s.chains[m.cert.Chain.ID()] = m.cert.Chain
		s.snap = &wire.Entry{T: s.now.UnixMilli(), Frame: testorg.Must(m.Seal(wire.KindSnap, &replica.Batch{Body: m.Checkpoint()}, m.cert.Key))}
	case n < 91 && len(s.members) < 5:
		s.addMember()
	case n < 93:
		// The relay stores an old frame again.
		old := pick(s, s.log)
		s.append(s.chains[old.Chain], old.Frame)
	default:
		misbehave()
	}
}

// append stores a frame with no check, and judges it on the reference replica.
func (s *simulation) append(chain certs.Chain, frame wire.Frame) {
	s.chains[chain.ID()] = chain
	entry := &wire.Entry{Q: uint64(len(s.log) + 1), T: s.now.UnixMilli(), Frame: frame}
	slack := s.live.Slack()
	outcome := s.apply(s.live, entry)
	if by := outcome.Signer; by != nil && !by.Grant.FullWriter() && slack != nil && *s.live.Slack() < *slack {
		s.t.Fatalf("entry %d added %d bytes more than it was charged", entry.Q, *slack-*s.live.Slack())
	}
	s.log, s.outcomes = append(s.log, entry), append(s.outcomes, outcome)
	dropped := len(replica.Dropped(outcome.Verdicts))
	s.seen["dropped"] += dropped
	s.seen["accepted"] += len(outcome.Verdicts) - dropped
	if outcome.Repeat {
		s.seen["repeat"]++
	}
}

func (s *simulation) addMember() {
	m := &member{access: pick(s, simulatedGrants)}
	m.cert = s.Member(fmt.Sprint("Member ", len(s.members)), m.access, s.now, time.Minute)
	m.Local, _ = replica.NewLocal(s.replica(), nil, nil)
	if s.snap != nil {
		m.AddChain(s.chains[s.snap.Chain])
		testorg.Must(m.Adopt(s.snap))
		s.seen["from checkpoint"]++
	}
	s.members = append(s.members, m)
	s.connect(m)
}

func (s *simulation) renew(m *member) {
	m.cert = m.cert.Renew(m.access, s.now, 5*time.Minute)
	m.SetMe(testorg.Must(m.Verify(m.cert.Chain, s.now)))
}

func (s *simulation) admit(m *member) *relaycheck.Pass {
	challenge := relaycheck.Challenge{Room: s.Name, Nonce: []byte("nonce"), Hosts: []string{"relay"}}
	proof := testorg.Must(certs.Sign(m.cert.Key, wire.JoinDigest(challenge.Nonce, s.Name, "relay")))
	return testorg.Must(s.gate.Admit(challenge, &wire.Join{Spec: s.Spec, Chain: m.cert.Chain, Proof: proof}, s.now))
}

func (s *simulation) connect(m *member) {
	s.renew(m)
	m.pass, m.wire = s.admit(m), nil
	m.Rewind()
	s.receive(m, len(s.log))
}

// restart is a crash after a save: only what is on disk is left.
func (s *simulation) restart(m *member) {
	confirmed := s.replica()
	if err := confirmed.Load(m.Save()); err != nil {
		s.t.Fatal(err)
	}
	var outbox []*replica.Batch
	for _, batch := range m.Outbox() {
		outbox = append(outbox, &replica.Batch{Nonce: batch.Nonce, Number: batch.Number, Body: batch.Body})
	}
	var setback *replica.Setback
	if m.Local, setback = replica.NewLocal(confirmed, m.Me(), outbox); setback != nil && setback.Wanted == nil {
		s.t.Errorf("a restart refused %+v, and saved nothing", setback.Refused)
	}
	s.absorb(setback)
	m.pass = nil
	s.seen["restart"]++
}

func (s *simulation) absorb(setback *replica.Setback) {
	if setback != nil {
		s.kept.Write(setback.Wanted)
		s.seen["setback"]++
	}
}

func (s *simulation) send(m *member) {
	if m.pass == nil {
		return
	}
	batches, setback := m.Unsent()
	s.absorb(setback)
	for _, batch := range batches {
		m.wire = append(m.wire, testorg.Must(m.Seal(wire.KindOps, batch, m.cert.Key)))
	}
}

func (s *simulation) deliver(m *member, n int) (stored int) {
	for ; m.pass != nil && stored < n && len(m.wire) > 0; stored++ {
		if m.pass.Check(s.gate.Revocations(s.Org.Root.Key), s.now) != nil {
			s.seen["expired"]++
			m.pass = nil
			break
		}
		if _, err := m.pass.Frame(&m.wire[0]); err != nil {
			s.t.Fatalf("the relay refuses an honest frame: %v", err)
		}
		s.append(m.cert.Chain, m.wire[0])
		m.wire = m.wire[1:]
	}
	return stored
}

func (s *simulation) receive(m *member, n int) {
	for ; m.pass != nil && n > 0 && int(m.Position().Q) < len(s.log); n-- {
		entry := s.log[m.Position().Q]
		m.AddChain(s.chains[entry.Chain])
		got, _, setback, err := m.Receive(entry)
		want := s.outcomes[entry.Q-1]
		if err != nil || got.Alarm != nil || got.Position != want.Position || got.Repeat != want.Repeat || !reflect.DeepEqual(got.Verdicts, want.Verdicts) {
			s.t.Fatalf("entry %d: got %+v, %v; want %+v", entry.Q, got, err, want)
		}
		s.absorb(setback)
	}
}

// edit makes one edit, whether or not the grant allows it. Those that only add
// carry a marker, and nobody removes what holds one.
func (s *simulation) edit(m *member) {
	s.serial++
	marker, adds := fmt.Sprintf("M%dM", s.serial), false
	batch, verdicts, err := m.Edit(change(func(d *deck) {
		lasting := d.Slides[slices.IndexFunc(d.Slides, func(sl *slide) bool { return sl.ID == "s1" || sl.ID == "s2" && s.IntN(2) == 0 })]
		some := pick(s, d.Slides)
		switch n := s.IntN(13); {
		case n == 0:
			d.Title = marker
		case n == 1:
			d.Assets[pick(s, []string{"logo", "a", "b"})] = marker
		case n == 2:
			lasting.Comments, adds = append(lasting.Comments, &comment{ID: marker, Author: "Somebody Else", Text: "note"}), true
		case n == 3:
			lasting.Elements, adds = slices.Insert(lasting.Elements, s.IntN(len(lasting.Elements)+1), &element{ID: marker, HTML: "new"}), true
		case n == 4:
			id := pick(s, []string{"s3", "s4"})
			if i := slices.IndexFunc(d.Slides, func(sl *slide) bool { return sl.ID == id }); i >= 0 {
				d.Slides = slices.Delete(d.Slides, i, i+1)
			} else {
				d.Slides = append(d.Slides, &slide{ID: id, Elements: []*element{{ID: "e1", HTML: "fresh"}}})
			}
		case n == 5:
			s.Shuffle(len(d.Slides), func(i, j int) { d.Slides[i], d.Slides[j] = d.Slides[j], d.Slides[i] })
		case n == 6:
			// Two members may pick one id, and then the later comment is dropped.
			if !slices.ContainsFunc(some.Comments, func(c *comment) bool { return c.ID == "shared" }) {
				some.Comments = append(some.Comments, &comment{ID: "shared", Text: "mine"})
			} else if s.IntN(2) == 0 {
				some.Comments = slices.DeleteFunc(some.Comments, func(c *comment) bool { return c.ID == "shared" })
			}
		case n == 7 && len(some.Comments) > 0:
			c := pick(s, some.Comments)
			c.Replies, c.Resolved = append(c.Replies, &comment{ID: fmt.Sprint("r", s.serial), Text: "reply"}), s.IntN(2) == 0
		case n == 8 && len(some.Comments) > 0:
			pick(s, some.Comments).Text += "!"
		case n == 9:
			pick(s, some.Elements).X = s.IntN(100)
		default:
			e := pick(s, some.Elements)
			at := s.IntN(len(e.HTML) + 1)
			e.HTML = e.HTML[:at] + pick(s, []string{"a", "bc ", ""}) + e.HTML[min(at+s.IntN(2), len(e.HTML)):]
		}
	}))
	switch {
	case err != nil:
		s.t.Fatal(err)
	case len(replica.Dropped(verdicts)) > 0:
		s.seen["refused at once"]++
	case batch != nil && adds:
		s.made = append(s.made, marker)
	}
}

// misbehave sends what a writer on s1 may not, through a relay that lets it in.
func (s *simulation) misbehave() {
	a := s.rogue
	if s.IntN(3) > 0 {
		a.Member = a.Renew(testorg.Access(certs.Writer, "s1"), s.now, time.Minute)
	}
	forbidden := pick(s, []string{
		`"op":"set","k":"title","v":"FORBIDDEN"`,
		`"op":"set","k":"assets.logo","v":"FORBIDDEN"`,
		`"op":"set","sl":"s1","el":"s2\u001fe2","k":"html","v":"FORBIDDEN"`,
		`"op":"cmt","do":"add","sl":"s2","id":"x","v":{"id":"x","text":"FORBIDDEN"}`,
		`"op":"ins","kind":"slide","id":"s3","ord":"z","node":{"id":"s3","notes":"FORBIDDEN"}`,
		`"op":"del","kind":"slide","id":"s2"`,
		`"op":"FORBIDDEN"`,
	})
	switch s.IntN(6) {
	case 0:
		s.append(a.Chain, a.frame(wire.KindInit, strings.Replace(firstDeck, "Plan", "FORBIDDEN", 1)))
	case 1:
		s.append(a.Chain, a.frame(wire.KindOps, s.owner.ops(forbidden)))
	default:
		s.append(a.Chain, a.frame(wire.KindOps, a.ops(moveE1, forbidden)))
	}
}

func (s *simulation) quiesce() {
	for _, m := range s.members {
		s.connect(m)
		s.send(m)
		s.deliver(m, len(m.wire))
	}
	for _, m := range s.members {
		s.receive(m, len(s.log))
	}
}

func (s *simulation) checkMembersAgree() {
	content, state := s.live.Document().Content(), s.live.Checkpoint()
	for i, m := range s.members {
		if len(m.Outbox()) > 0 || !bytes.Equal(m.View().Content(), content) || !bytes.Equal(m.Checkpoint(), state) {
			s.t.Fatalf("member %d, with %d batches waiting, has\n%s\nand the log gives\n%s", i, len(m.Outbox()), m.View().Content(), content)
		}
	}
}

func (s *simulation) check() {
	s.checkMembersAgree()
	content := s.live.Document().Content()
	if bytes.Contains(content, []byte("FORBIDDEN")) || bytes.Contains(content, []byte("Somebody Else")) || !bytes.Contains(content, []byte(`"id":"s2"`)) {
		s.t.Fatalf("a forbidden edit got through: %s", content)
	}
	for _, marker := range s.made {
		if !bytes.Contains(content, []byte(marker)) && !bytes.Contains(s.kept.Bytes(), []byte(marker)) {
			s.t.Fatalf("%s is neither in the room nor saved aside", marker)
		}
	}
}
