package replica_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

const firstDeck = `{"format":"bento/slides","title":"Plan","assets":{"logo":"data:old"},"slides":[` +
	`{"id":"s1","notes":"","elements":[{"id":"e1","x":1,"html":"one"}],"comments":[{"id":"c1","author":"The Board","text":"first"}]},` +
	`{"id":"s2","notes":"","elements":[{"id":"e2","x":2,"html":"two"}]}]}`

var start = time.Unix(1_800_000_000, 0)

// room is a log kept by a relay that checks nothing, so that replicas must.
type room struct {
	*testorg.Room
	t      testing.TB
	now    time.Time
	owner  *actor
	log    []*wire.Entry
	chains map[certs.Hash]certs.Chain
	// live has followed the log from its start.
	live *replica.Replica
}

// actor is a modified client: it sends whatever it is told to.
type actor struct {
	*testorg.Member
	nonce replica.Nonce
	batch uint64
	seq   int
}

func emptyRoom(t testing.TB) *room {
	r := &room{Room: testorg.New(t).NewRoom(wire.Deck), t: t, now: start, chains: map[certs.Hash]certs.Chain{}}
	r.live, r.owner = r.replica(), r.actor("Olga", testorg.Access(certs.Owner))
	return r
}

func newRoom(t testing.TB) *room {
	r := emptyRoom(t)
	r.store(r.owner, r.owner.frame(wire.KindInit, firstDeck))
	return r
}

func (r *room) replica() *replica.Replica { return testorg.Must(replica.New(r.Spec, r.Secret)) }

func (r *room) actor(name string, access certs.Access) *actor {
	return &actor{Member: r.Member(name, access, r.now, 10*time.Minute)}
}

func (a *actor) name() string { return replica.Actor(a.Key.Key, a.nonce) }

// ops numbers and stamps ops that are given without braces, `a`, `s` and `l`.
func (a *actor) ops(ops ...string) string {
	for i, op := range ops {
		a.seq++
		ops[i] = fmt.Sprintf(`{"a":%q,"s":%d,"l":%d,%s}`, a.name(), a.seq, 100+a.seq, op)
	}
	return "[" + strings.Join(ops, ",") + "]"
}

func (a *actor) frame(kind wire.Kind, body string) wire.Frame {
	a.batch++
	return a.Frame(kind, replica.Payload{Nonce: a.nonce, Batch: a.batch, Body: []byte(body)}.Encode())
}

func (r *room) send(a *actor, ops ...string) *replica.Outcome {
	return r.store(a, a.frame(wire.KindOps, a.ops(ops...)))
}

// store appends a frame, and checks that every replica judges it alike: one that
// followed the log, one that reads it years later, and one from a checkpoint.
func (r *room) store(a *actor, frame wire.Frame) *replica.Outcome {
	r.t.Helper()
	r.chains[a.Chain.ID()] = a.Chain
	others := []*replica.Replica{r.replica()}
	for _, entry := range r.log {
		r.apply(others[0], entry)
	}
	if r.live.Document() != nil {
		others = append(others, r.replica())
		if err := others[1].Adopt(r.checkpoint(others[1], r.actor("Keeper", testorg.Access(certs.Writer)), r.live.Checkpoint())); err != nil {
			r.t.Fatal(err)
		}
	}
	entry := &wire.Entry{Q: uint64(len(r.log) + 1), T: r.now.UnixMilli(), Frame: frame}
	r.log = append(r.log, entry)
	outcome := r.apply(r.live, entry)
	for _, other := range others {
		if got := r.apply(other, entry); !reflect.DeepEqual(got.Verdicts, outcome.Verdicts) || !bytes.Equal(other.Checkpoint(), r.live.Checkpoint()) {
			r.t.Fatalf("replicas split at entry %d: %+v and %+v", entry.Q, got.Verdicts, outcome.Verdicts)
		}
	}
	return outcome
}

// append is store for the live replica alone, where repeating the log would take too long.
func (r *room) append(a *actor, frame wire.Frame) *replica.Outcome {
	r.chains[a.Chain.ID()] = a.Chain
	r.log = append(r.log, &wire.Entry{Q: uint64(len(r.log) + 1), T: r.now.UnixMilli(), Frame: frame})
	return r.apply(r.live, r.log[len(r.log)-1])
}

func (r *room) apply(to *replica.Replica, entry *wire.Entry) *replica.Outcome {
	r.t.Helper()
	to.AddChain(r.chains[entry.Chain])
	outcome, err := to.Apply(entry)
	if err != nil {
		r.t.Fatal(err)
	}
	return outcome
}

// checkpoint returns a snap by a, whose chain `to` is given.
func (r *room) checkpoint(to *replica.Replica, a *actor, state []byte) *wire.Entry {
	to.AddChain(a.Chain)
	return &wire.Entry{T: r.now.UnixMilli(), Frame: a.Checkpoint(r.live.Position(), replica.Payload{Body: state}.Encode())}
}

func (r *room) content() string { return string(r.live.Document().Content()) }

// refuses checks that what do sends is dropped for the reason, and changes nothing.
func (r *room) refuses(reason string, do func() *replica.Outcome) {
	r.t.Helper()
	before := r.content()
	outcome := do()
	dropped := replica.Dropped(outcome.Verdicts)
	if len(dropped) == 0 || len(dropped) < len(outcome.Verdicts) || !strings.Contains(dropped[0].Dropped, reason) {
		r.t.Errorf("want a drop for %q, got %+v", reason, outcome.Verdicts)
	}
	if after := r.content(); after != before {
		r.t.Errorf("the document changed:\n%s\n%s", before, after)
	}
}

func (r *room) accepts(a *actor, ops ...string) {
	r.t.Helper()
	before := r.content()
	if outcome := r.send(a, ops...); len(replica.Dropped(outcome.Verdicts)) > 0 || r.content() == before {
		r.t.Errorf("%s changed nothing: %+v", ops, outcome.Verdicts)
	}
}

type deck struct {
	Format string            `json:"format"`
	Title  string            `json:"title"`
	Assets map[string]string `json:"assets"`
	Slides []*slide          `json:"slides"`
}

type slide struct {
	ID       string     `json:"id"`
	Notes    string     `json:"notes"`
	Elements []*element `json:"elements"`
	Comments []*comment `json:"comments,omitempty"`
}

type element struct {
	ID   string `json:"id"`
	X    int    `json:"x"`
	HTML string `json:"html"`
}

type comment struct {
	ID       string     `json:"id"`
	Author   string     `json:"author"`
	Text     string     `json:"text"`
	Resolved bool       `json:"resolved,omitempty"`
	Replies  []*comment `json:"replies,omitempty"`
}

func parseDeck(content []byte) *deck {
	d := new(deck)
	return testorg.Must(d, json.Unmarshal(content, d))
}

// change is an editor that works on the parsed deck.
func change(f func(*deck)) replica.Editor {
	return func(view replica.Document, by replica.Author) ([]byte, error) {
		d := parseDeck(view.Content())
		f(d)
		return view.Diff(testorg.Must(json.Marshal(d)), by)
	}
}
