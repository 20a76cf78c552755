package replica_test

import (
	"bytes"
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

var longText = strings.Repeat("x", 60<<10)

func addComment(id, text string) string {
	return fmt.Sprintf(`"op":"cmt","do":"add","sl":"s1","id":%q,"v":{"text":%q}`, id, text)
}

// flood sends batches until one is dropped, which must be for the reason. A replica that
// starts from a checkpoint of the second must judge the rest alike.
func (r *room) flood(a *actor, reason string, batch func(i int) string, before func(i int)) {
	r.t.Helper()
	var other *replica.Replica
	for i := range 100 {
		if before(i); i == 2 {
			other = r.replica()
			done(other.Adopt(r.checkpoint(other, r.owner, r.live.Checkpoint())))
		}
		outcome := r.append(a, a.frame(wire.KindOps, batch(i)))
		if other != nil && !reflect.DeepEqual(r.apply(other, r.log[len(r.log)-1]).Verdicts, outcome.Verdicts) {
			r.t.Fatalf("replicas split at batch %d", i)
		}
		if dropped := replica.Dropped(outcome.Verdicts); len(dropped) > 0 {
			if !strings.Contains(dropped[0].Dropped, reason) || other != nil && !bytes.Equal(other.Checkpoint(), r.live.Checkpoint()) {
				r.t.Fatalf("batch %d was dropped for %q, or the states differ", i, dropped[0].Dropped)
			}
			return
		}
	}
	r.t.Fatal("nothing was dropped")
}

func (r *room) floodComments(a *actor, reason string, before func(i int)) {
	r.t.Helper()
	r.flood(a, reason, func(int) string { return a.ops(addComment(fmt.Sprint("c", len(r.log)+1), longText)) }, before)
}

func (r *room) lets(a *actor, ops ...string) {
	r.t.Helper()
	if dropped := replica.Dropped(r.append(a, a.frame(wire.KindOps, a.ops(ops...))).Verdicts); len(dropped) > 0 {
		r.t.Fatalf("entry %d: %s", len(r.log), dropped[0].Dropped)
	}
}

func (r *room) holdsAbout(mib float64) {
	r.t.Helper()
	if got := float64(len(r.live.Checkpoint())) / (1 << 20); got > mib+0.05 || got < mib-0.4 {
		r.t.Errorf("a checkpoint has %.2f MiB, want about %v", got, mib)
	}
}

func TestACommenterFillsOnlyTheirOwnBudget(t *testing.T) {
	r := newRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	r.floodComments(ann, "a commenter may add at most 4 MiB", func(int) {})
	r.holdsAbout(4)
	r.lets(r.actor("Bob", testorg.Access(certs.Commenter)), addComment("bob", longText))

	// Her own client refuses the edit before it is made.
	batch, verdicts, err := r.localFor(ann).Edit(change(func(d *deck) {
		d.Slides[1].Comments = []*comment{{ID: "a", Text: longText}, {ID: "b", Text: longText}}
	}))
	if batch != nil || err != nil || !strings.Contains(verdicts[0].Dropped, "at most 4 MiB") {
		t.Errorf("%v, %+v", err, verdicts)
	}

	// What a writer deletes is hers to use again.
	r.owner.seq = 1000
	r.lets(r.owner, `"op":"cmt","do":"delete","sl":"s1","id":"c2"`, `"op":"cmt","do":"delete","sl":"s1","id":"c3"`)
	r.now = r.now.Add(time.Minute)
	r.lets(ann, addComment("again", longText))
}

func TestNewActorsCannotSwellTheState(t *testing.T) {
	r := newRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	r.floodComments(ann, "at most 4 MiB", func(int) {})
	var sizes []int
	for i := range 1200 {
		ann.nonce[0], ann.nonce[1] = byte(i), byte(1+i>>8)
		if r.append(ann, ann.frame(wire.KindOps, "not ops")); i == 1000 || i == 1199 {
			sizes = append(sizes, len(r.live.Checkpoint()))
		}
	}
	if sizes[1] > sizes[0]+8 {
		t.Errorf("the state grows on: %v", sizes)
	}

	// Once there is room again, a checkpoint still tells her last actor of its dropped batch.
	r.owner.seq = 1000
	r.lets(r.owner, `"op":"cmt","do":"delete","sl":"s1","id":"c2"`)
	r.now = r.now.Add(time.Minute)
	r.lets(ann, addComment("again", ""))
	if !bytes.Contains(r.live.Checkpoint(), fmt.Appendf(nil, `%q:%d`, ann.name(), ann.batch-1)) {
		t.Error("the drop is forgotten")
	}
}

func TestGuestsShareTheBudgetOfTheirCopyAndOfItsMaker(t *testing.T) {
	r := newRoom(t)
	guest := r.holderOf("Pat", "one")
	r.floodComments(guest, "this shared copy may add at most 4 MiB", func(int) { *guest = *r.holderOf("Pat", "one") })
	r.floodComments(guest, "the guests of one person may add at most 8 MiB", func(i int) { *guest = *r.holderOf("Pat", fmt.Sprint(i)) })
	if size := len(r.live.Checkpoint()); size > 8<<20+300<<10 { // and their chains
		t.Errorf("%d bytes", size)
	}
}

func TestTheLastOfACheckpointIsKeptForFullWriters(t *testing.T) {
	r := newRoom(t)
	r.lets(r.owner, fmt.Sprintf(`"op":"set","k":"notes","v":%q`, strings.Repeat("x", 19<<20)))
	r.floodComments(r.actor("Bob", testorg.Access(certs.Writer, "s1")), "more than 20 MiB", func(int) {})
	r.holdsAbout(20)
	r.lets(r.owner, addComment("more", longText))
}

func TestRewritingCostsNoBudget(t *testing.T) {
	r := newRoom(t)
	bob := r.actor("Bob", testorg.Access(certs.Writer, "s1"))
	for i := range 450 { // more than three times his budget
		r.lets(bob, fmt.Sprintf(`"op":"set","sl":"s1","k":"notes","v":"%d%s"`, i, longText))
	}
}

// These edits take many times their size in a checkpoint, at once or later.
func TestNoEditAddsMoreThanItIsCharged(t *testing.T) {
	r := newRoom(t)
	bob := r.actor("Bob"+strings.Repeat("b", 3000), testorg.Access(certs.Writer, "s1"))
	r.lets(bob, addComment("first", ""))
	local := r.localFor(bob)
	rows := func(rows, cells int) string {
		row := `{"cells":[` + strings.Repeat("0,", cells-1) + `0]}`
		return `"rows":[` + strings.Repeat(row+",", rows-1) + row + `]`
	}
	check := func(step, body string) {
		slack := r.live.Overcharge(local.Me(), bob.nonce, []byte(body))
		outcome := r.append(bob, bob.frame(wire.KindOps, body))
		testorg.Must(local.Apply(r.log[len(r.log)-1]))
		if len(replica.Dropped(outcome.Verdicts)) > 0 || slack < 0 {
			t.Errorf("%.60s: %d bytes more than charged, %+v", step, -slack, replica.Dropped(outcome.Verdicts))
		}
	}
	for _, op := range []string{
		addComment("named", ""),
		`"op":"set","sl":"s1","k":"numbers","v":[` + strings.Repeat("1e20,", 1000) + `0]`,
	} {
		check(op, bob.ops(op))
	}
	for _, pair := range [][2]string{
		{`"html":"one"`, `"html":"` + strings.Repeat("<a>&a;\x7f", 1000) + `one"`},
		{`one"`, `once"`},
		{`once"`, `onces"`},
		{`"x":1`, rows(1, 5000)},
		{`[0,0,`, `[1,0,`},
		{`"notes":""`, `"notes":"",` + rows(1, 1)},
		{rows(1, 1), strings.ReplaceAll(rows(140, 140), "0", `{"html":""}`)},
	} {
		bob.nonce[0]++
		var body []byte
		_, _, err := local.Edit(func(view replica.Document, by replica.Author) (_ []byte, err error) {
			by.Actor = bob.name()
			body, err = view.Diff(bytes.Replace(view.Content(), []byte(pair[0]), []byte(pair[1]), 1), by)
			return nil, err
		})
		check(pair[1], string(testorg.Must(body, err)))
	}
	bob.nonce[0]++
	bob.seq = 1000
	check("blank cells", bob.ops(`"op":"set","sl":"s1","k":"columns","v":[]`))
}

func TestALogOfPlaintextVersion1KeepsItsVerdictsAndItsCheckpoints(t *testing.T) {
	r := emptyRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	old := func(a *actor, kind wire.Kind, body string) {
		a.batch++
		plaintext := replica.Payload{Batch: a.batch, Body: []byte(body)}.Encode()
		plaintext[0] = 1
		r.append(a, a.Frame(kind, plaintext))
	}
	old(r.owner, wire.KindInit, firstDeck)
	for i := range 80 {
		old(ann, wire.KindOps, ann.ops(addComment(fmt.Sprint(i), longText)))
	}
	r.holdsAbout(4.7)
	if header, _, _ := strings.Cut(string(r.live.Checkpoint()), "\n"); !strings.HasPrefix(header, `{"v":1,`) || strings.Contains(header, `"budget"`) {
		t.Error(header)
	}
	// The first newer plaintext starts the budget for everyone.
	r.lets(r.owner, addComment("new", ""))
	for i := range 80 {
		old(ann, wire.KindOps, ann.ops(addComment(fmt.Sprint("more", i), longText)))
	}
	r.holdsAbout(8.7)
}
