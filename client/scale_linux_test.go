package client_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client/report"
	"github.com/lanyard-sso/lanyard/client/review"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/replica/audit"
	"github.com/lanyard-sso/lanyard/wire"
)

// busyRoom is the log of a room with 20 members, 20 slides, 2,000 entries, and 200
// threads of which a quarter are suggestions, each times scale.
type busyRoom struct {
	*testorg.Room
	members  []*testorg.Member
	messages []*wire.Message
	fold     *replica.Replica
}

var scaleTime = time.Unix(1_800_000_000, 0)

func newBusyRoom(b *testing.B, scale int) *busyRoom {
	r := &busyRoom{Room: testorg.New(b).NewRoom(wire.Deck)}
	var slides []string
	for i := range 20 * scale {
		// One in four may write everything; the others have a slide each, and comment anywhere.
		access := testorg.Access(certs.Writer)
		if i%4 > 0 {
			access = testorg.Access(certs.Writer, fmt.Sprint("s", i)).Add(testorg.Access(certs.Commenter))
		}
		r.members = append(r.members, r.Member(fmt.Sprint("Member ", i), access, scaleTime, time.Hour))
		r.messages = append(r.messages, &wire.Message{Control: wire.CtlChain, ChainText: r.members[i].Chain})
		slides = append(slides, slideOf(i))
	}
	r.fold = r.replica()
	r.store(0, wire.KindInit, replica.Payload{Body: []byte(`{"slides":[` + strings.Join(slides, ",") + `]}`)})
	for i := range 2000 * scale {
		who, slide := i%len(r.members), i/10%len(r.members)
		op := fmt.Sprintf(`"op":"set","sl":"s%d","el":"s%[1]d\u001fe","k":"x","v":%d`, who, i)
		if i%10 == 0 {
			thread := fmt.Sprintf(`{"id":"c%d","text":"Is this last year's figure?"}`, i)
			if id := fmt.Sprint("c", i); i%40 > 0 {
				op = fmt.Sprintf(`"op":"cmt","do":"add","sl":"s%d","id":%q,"v":%s`, slide, id, thread)
			} else {
				change := review.Replacement{Slide: fmt.Sprint("s", slide), Element: "e", Old: "eleven", New: id}
				next, id, err := review.Suggest([]byte(`{"slides":[`+slideOf(slide)+`]}`), change, "", scaleTime)
				_, thread, _ = strings.Cut(string(testorg.Must(next, err)), `"comments":[`)
				op = fmt.Sprintf(`"op":"cmt","do":"add","sl":"s%d","id":%q,"v":%s`, slide, id, strings.TrimSuffix(thread, "]}]}"))
			}
		}
		nonce := replica.Nonce{byte(i / len(r.members) / 10)} // ten entries a run
		body := fmt.Sprintf(`[{"a":%q,"s":%d,"l":%[2]d,%s}]`, replica.Actor(r.members[who].Key.Key, nonce), i+1, op)
		r.store(who, wire.KindOps, replica.Payload{Seen: r.fold.Position(), Nonce: nonce, Batch: uint64(i + 1), Body: []byte(body)})
	}
	return r
}

func slideOf(i int) string {
	return fmt.Sprintf(`{"id":"s%d","elements":[{"id":"e","x":0,"html":"%s eleven"}]}`, i, strings.Repeat("some <b>words</b> ", 100))
}

func (r *busyRoom) replica() *replica.Replica {
	fold := testorg.Must(replica.New(r.Spec, r.Secret))
	for _, member := range r.members {
		fold.AddChain(member.Chain)
	}
	return fold
}

func (r *busyRoom) store(who int, kind wire.Kind, payload replica.Payload) {
	message := &wire.Message{Q: r.fold.Position().Q + 1, T: scaleTime.UnixMilli(), Frame: r.members[who].Frame(kind, payload.Encode())}
	if dropped := replica.Dropped(testorg.Must(r.fold.Apply(&message.Entry)).Verdicts); len(dropped) > 0 {
		panic(dropped[0].Dropped)
	}
	r.messages = append(r.messages, message)
}

func (r *busyRoom) local(fold *replica.Replica) *replica.Local {
	local, _ := replica.NewLocal(fold, testorg.Must(fold.Verify(r.members[1].Chain, scaleTime)), nil)
	return local
}

func comment(local *replica.Local) {
	batch, _, err := local.EditWhole(replica.Changing(func(deck []byte) ([]byte, error) {
		return review.Add(deck, review.Place{Slide: "s1"}, review.Comment{ID: review.NewID(), Text: "new"})
	}))
	_ = *testorg.Must(batch, err)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	testorg.Must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScale times what a member waits for, in a usual room and in one ten times its size.
func BenchmarkScale(b *testing.B) {
	for _, scale := range []int{1, 10} {
		r := newBusyRoom(b, scale)
		snap := &wire.Entry{T: scaleTime.UnixMilli(), Frame: r.members[0].Checkpoint(r.fold.Position(), replica.Payload{Body: r.fold.Checkpoint()}.Encode())}
		join := func() *replica.Replica {
			fold := r.replica()
			testorg.Must(0, fold.Adopt(snap))
			fold.Document().Content()
			return fold
		}
		joined, content := join(), r.fold.Document().Content()
		timed := func(name string, times int, work func()) {
			b.Run(fmt.Sprintf("%s/x%d", name, scale), func(b *testing.B) {
				runtime.GC()
				began := cpuTime()
				for b.Loop() {
					for range times {
						work()
					}
				}
				b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N*times), "cpu-ms")
				b.ReportMetric(0, "ns/op")
			})
		}
		timed("join", 10, func() { join() })
		timed("people-first", 1, func() { joined = join(); joined.Contributors() })
		timed("people-again", 10, func() { joined.Contributors() })
		timed("backlog-under-a-waiting-edit", 1, func() {
			local := r.local(r.replica())
			for _, message := range r.messages[len(r.members):] {
				if _, _, _, err := local.Receive(&message.Entry); testorg.Must(message.Q, err) == 1 {
					comment(local)
				}
			}
		})
		local := r.local(joined)
		timed("comment-add", 10, func() { comment(local) })
		timed("comment-list", 10, func() { review.Threads(content) })
		timed("suggest-list", 1, func() { _ = review.Suggestions(content)[50*scale-1] })
		timed("audit-html", 1, func() {
			collab := wire.Collab{Key: r.Secret, Trust: wire.Trust{Spec: r.Spec}}
			page := report.HTML(io.Discard, collab, "")
			testorg.Must(0, page.Finish(testorg.Must(audit.Run(audit.Config{Collab: collab, Record: page.Write}, func(yield func(*wire.Message) error) error {
				for _, message := range r.messages {
					testorg.Must(0, yield(message))
				}
				return nil
			}))))
		})
	}
}
