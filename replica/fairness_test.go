package replica_test

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// retypes is charged about 15 KiB, and adds next to nothing.
func (r *room) retypes(a *actor) {
	r.t.Helper()
	r.lets(a, fmt.Sprintf(`"op":"set","sl":"s1","k":"notes","v":"%d%s"`, a.seq, longText[:15<<10]))
}

func TestNobodyPaysForWhatOthersPaste(t *testing.T) {
	r := newRoom(t)
	bob := r.actor("Bob", testorg.Access(certs.Writer, "s1"))
	for i := range 60 {
		for range 8 {
			r.retypes(bob)
		}
		r.lets(r.owner, fmt.Sprintf(`"op":"set","sl":"s2","k":"picture%d","v":%q`, i, longText))
	}
	r.lets(bob, fmt.Sprintf(`"op":"set","sl":"s1","k":"picture","v":%q`, strings.Repeat("x", 7<<20)))
}

func TestOthersRewritingWidensNoBudget(t *testing.T) {
	r := newRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	r.lets(ann, addComment("first", ""))
	for range 100 {
		r.retypes(r.owner)
	}
	r.floodComments(ann, "at most 4 MiB", func(int) {})
	r.holdsAbout(4)
}

func TestNeitherANewCertificateNorANewDeviceBringsANewBudget(t *testing.T) {
	r := newRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	r.floodComments(ann, "at most 4 MiB", func(i int) {
		if ann.Member = ann.Renew(testorg.Access(certs.Commenter), r.now, time.Hour); i%2 == 0 {
			*ann = *r.actor("Ann", testorg.Access(certs.Commenter))
		}
	})
	r.holdsAbout(4)

	resumed := r.replica()
	done(resumed.Load(r.live.Save()))
	r.append(ann, ann.frame(wire.KindOps, ann.ops(addComment("last", longText))))
	if r.apply(resumed, r.log[len(r.log)-1]); !bytes.Equal(resumed.Checkpoint(), r.live.Checkpoint()) {
		t.Error("a replica that was resumed from disk has another state")
	}
}

// fill sends ever smaller batches, until not even the smallest fits. It returns the first entry that did.
func (r *room) fill(a *actor, batch func(text string) string) (first int) {
	for size := 900 << 10; size > 0; {
		if len(replica.Dropped(r.append(a, a.frame(wire.KindOps, batch(strings.Repeat("x", size)))).Verdicts)) > 0 {
			size /= 2
		} else if first == 0 {
			first = len(r.log)
		}
	}
	return first
}

func TestAFullBudgetStillLetsItsHolderDelete(t *testing.T) {
	r := newRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	first := r.fill(ann, func(text string) string { return ann.ops(addComment(fmt.Sprint("c", len(r.log)+1), text)) })
	ann.nonce[0]++
	const deletion = `"op":"cmt","do":"delete","sl":"s1","id":"c%d"`
	r.lets(ann, fmt.Sprintf(deletion, first), fmt.Sprintf(deletion, first+1))
	r.now = r.now.Add(time.Minute)
	r.lets(ann, addComment("again", longText))

	r = newYjsRoom(t)
	ann = r.actor("Ann", testorg.Access(certs.Commenter))
	r.fill(ann, func(text string) string {
		return string(updateOf(yjs.New(yjs.ClientID(100+len(r.log))), typing("comments", text)))
	})
	ann.nonce[0]++
	r.takes(ann, []byte{0, 1, 101, 1, 0, 100}) // deletes the start of her first
}

func TestAYjsLogOfPlaintextVersion1KeepsItsBound(t *testing.T) {
	r := emptyYjsRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	old := func(a *actor, kind wire.Kind, body []byte) []replica.Verdict {
		a.batch++
		plaintext := replica.Payload{Batch: a.batch, Body: body}.Encode()
		plaintext[0] = 1
		return replica.Dropped(r.append(a, a.Frame(kind, plaintext)).Verdicts)
	}
	old(r.owner, wire.KindInit, []byte(firstYjs()))
	const holes = yjs.MaxItems/8 - 50
	old(r.owner, wire.KindOps, updateOf(yjs.New(7), typing("s1", strings.Repeat("x", 2*holes))))
	deletion := lib0.AppendUint([]byte{0, 1, 7}, holes)
	for i := range uint64(holes) {
		deletion = append(lib0.AppendUint(deletion, 2*i), 1)
	}
	old(r.owner, wire.KindOps, deletion)
	if dropped := old(ann, wire.KindOps, runs("comments", 8, 10)); dropped != nil {
		t.Error(dropped)
	}
	if dropped := old(ann, wire.KindOps, runs("comments", 9, 100)); dropped == nil || !strings.Contains(dropped[0].Dropped, "wider grant") {
		t.Error(dropped)
	}
}

func TestAYjsEditOfTooManyPartsIsRefusedBeforeItIsMade(t *testing.T) {
	r := newYjsRoom(t)
	local := r.localFor(r.actor("Bob", testorg.Access(certs.Writer, "s1")))
	batch, verdicts, err := local.Edit(func(view replica.Document, by replica.Author) ([]byte, error) {
		return view.Diff(replica.YjsContent(nulls("s1", 7, 1<<21)), by)
	})
	if batch != nil || err != nil || !strings.Contains(verdicts[0].Dropped, "smaller steps") || string(local.View().Content()) != r.content() {
		t.Errorf("%v, %+v", err, verdicts)
	}
}

// A guest of a room with no edits is sent entry 1, and no checkpoint.
func TestTheFirstContentOfAYjsRoomHoldsNothingDeleted(t *testing.T) {
	doc := yjs.New(7)
	typed := updateOf(doc, typing("s1", "a secret plan"))
	deleted := updateOf(doc, func(d *yjs.Doc) error { return d.Text("s1").Delete(2, 7) })
	file := replica.YjsContent(replica.MergeYjs([][]byte{typed, deleted}))
	r := emptyYjsRoom(t)
	first := testorg.Must(replica.YjsUpdate(r.localFor(r.owner).FirstBody(file)))
	if bytes.Contains(first, []byte("secret")) || !bytes.Contains(first, []byte("plan")) {
		t.Errorf("%q", first)
	}
}

// Each weighing costs every member as much as writing a checkpoint.
func TestSmallOpsCannotHaveTheStateWeighedAgainAndAgain(t *testing.T) {
	weighed := regexp.MustCompile(`"weighed":\d+`)
	for _, access := range []certs.Access{testorg.Access(certs.Commenter), testorg.Access(certs.Writer, "s1")} {
		r := newRoom(t)
		rogue := r.actor("Rogue", access)
		r.lets(rogue, addComment("first", ""))
		before := weighed.Find(r.live.Checkpoint())
		for range 50 {
			r.now = r.now.Add(time.Millisecond)
			r.append(rogue, rogue.frame(wire.KindOps, rogue.ops(`"op":"set","sl":"s1","k":"columns","v":[]`)))
		}
		if after := weighed.Find(r.live.Checkpoint()); before == nil || !bytes.Equal(before, after) {
			t.Errorf("%s: %s, then %s", access.Role, before, after)
		}
	}
}

// These decide a guest's name and which keys of a comment count. If a release of Go
// changes one, the old set must be spelled out, or members would judge differently.
func TestTheUnicodePropertiesInVerdictsAreUnchanged(t *testing.T) {
	var separators, folded []rune
	for r := rune(utf8.RuneSelf); r <= unicode.MaxRune; r++ {
		if r > 0x9f && (unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			separators = append(separators, r)
		}
		if unicode.SimpleFold(r) < utf8.RuneSelf {
			folded = append(folded, r)
		}
	}
	const want = "[a0 61c 1680 2000 2001 2002 2003 2004 2005 2006 2007 2008 2009 200a 200e 200f 2028 2029 202a 202b 202c 202d 202e 202f 205f 2066 2067 2068 2069 3000] [17f 212a]"
	if got := fmt.Sprintf("%x %x", separators, folded); got != want {
		t.Error(got)
	}
}
