package replica_test

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// unordered returns an update in which each of count clients puts a letter in a root, with no origin.
func unordered(root string, first, count int) []byte {
	update := lib0.AppendUint(nil, uint64(count))
	for i := range count {
		update = append(lib0.AppendUint(append(update, 1), uint64(first+i)), 0, 4, 1)
		update = lib0.AppendBytes(lib0.AppendBytes(update, root), "x")
	}
	return append(update, 0)
}

// runs returns an update with count runs of one client in a root, which cannot be joined.
func runs(root string, client yjs.ClientID, count int) []byte {
	return updateOf(yjs.New(client), func(d *yjs.Doc) error {
		for range count {
			done(d.Text(root).Insert(0, "x"))
		}
		return nil
	})
}

// A verdict handles the name once for each struct.
func TestYjsRootNamesAreShort(t *testing.T) {
	r := newYjsRoom(t)
	r.takes(r.owner, runs(strings.Repeat("n", 1024), 7, 2))
	r.drops("a root's name", r.owner, runs(strings.Repeat("n", 1025), 8, 2))
}

func TestYjsRepeatedDeletionsCountOnce(t *testing.T) {
	const count = 20_000
	r := newYjsRoom(t)
	r.takes(r.owner, runs("s1", 7, count))
	update := lib0.AppendUint([]byte{0, 1, 7}, count)
	r.takes(r.owner, append(update, bytes.Repeat(lib0.AppendUint([]byte{0}, count), count)...))
}

func TestYjsWorkFollowsTheUpdatesSize(t *testing.T) {
	r, commenter := newYjsRoom(t), testorg.Access(certs.Commenter)
	r.takes(r.actor("Ann", commenter), runs("comments", 7, 50_000))
	r.takes(r.actor("Bob", commenter), unordered("comments", 100, 2))
	r.drops("steps", r.actor("Cy", commenter), unordered("comments", 200, 200))
}

func TestYjsCommentersSendLittleAtOnce(t *testing.T) {
	r, long := newYjsRoom(t), typing("comments", strings.Repeat("x", 1<<20))
	r.drops("at most 1 MiB", r.actor("Ann", testorg.Access(certs.Commenter)), updateOf(r.editor(7), long))
	r.takes(r.actor("Bob", testorg.Access(certs.Writer, "comments")), updateOf(r.editor(8), long))
}

// nested returns an update with count maps in a root, each of them under a key of the one
// before or of the root. No other part takes as much memory.
func nested(root string, client yjs.ClientID, count int) []byte {
	update := append(lib0.AppendUint(lib0.AppendUint([]byte{1}, uint64(count)), uint64(client)), 0)
	for i := range count {
		if update = append(update, 0x27); i%200 == 0 {
			update = lib0.AppendBytes(append(update, 1), root)
		} else {
			update = lib0.AppendUint(lib0.AppendUint(append(update, 0), uint64(client)), uint64(i-1))
		}
		update = append(lib0.AppendBytes(update, strconv.Itoa(int(client)*1000+i/200)), 1)
	}
	return append(update, 0)
}

// nulls returns an update with one run of count values.
func nulls(root string, client yjs.ClientID, count int) []byte {
	update := lib0.AppendBytes(append(lib0.AppendUint([]byte{1, 1}, uint64(client)), 0, 8, 1), root)
	return append(append(lib0.AppendUint(update, uint64(count)), bytes.Repeat([]byte{126}, count)...), 0)
}

func TestYjsUpdatesHaveFewParts(t *testing.T) {
	r := newYjsRoom(t)
	scoped := r.actor("Bob", testorg.Access(certs.Writer, "s1"))
	r.drops("too many parts", scoped, nested("s1", 7, 1<<17))
	r.drops("too many parts", scoped, nulls("s1", 7, 1<<21))
	r.drops("too many parts", r.owner, nulls("s1", 7, 1<<23))
	r.takes(scoped, nested("s1", 7, 1000))
}

func TestYjsKeepsRoomForWriters(t *testing.T) {
	r := newYjsRoom(t)
	ann := r.actor("Ann", testorg.Access(certs.Commenter))
	r.flood(ann, "at most 4 MiB", func(i int) string { return string(nested("comments", yjs.ClientID(100+i), 10_000)) }, func(int) {})
	if size := len(r.live.Checkpoint()); size > 1<<20 {
		t.Errorf("nested types fill %d bytes, and many times that in memory", size)
	}
	// The refused update has retired no id.
	last := yjs.ClientID(100 + len(r.log) - 2)
	if owner := r.live.Document().(*replica.Yjs).Owner(last); owner != "" || r.live.Document().(*replica.Yjs).Owner(last-1) == "" {
		t.Errorf("the id is %q's", owner)
	}
}

// BenchmarkYjsCostliestUpdate reports all that one update makes a member allocate.
func BenchmarkYjsCostliestUpdate(b *testing.B) {
	for _, c := range []struct {
		name   string
		access certs.Access
		parts  int
	}{{"scoped", testorg.Access(certs.Writer, "s1"), 1<<17 - 2}, {"full", testorg.Access(certs.Writer), 1<<19 - 2}} {
		for shape, update := range map[string]func() []byte{
			"nested":       func() []byte { return nested("s1", 7, c.parts) },
			"clients":      func() []byte { return collected(c.parts / 2) },
			"values":       func() []byte { return nulls("s1", 7, 16*c.parts) },
			"nested-24MiB": func() []byte { return nested("s1", 7, 1_900_000) },
			"values-24MiB": func() []byte { return nulls("s1", 7, 24<<20-1000) },
		} {
			b.Run(c.name+"/"+shape, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					b.StopTimer()
					r := newYjsRoom(b)
					a := r.actor("Bob", c.access)
					frame := a.frame(wire.KindOps, string(update()))
					b.StartTimer()
					r.append(a, frame)
				}
			})
		}
	}
}

// collected returns an update in which each of count clients has one struct with no content.
func collected(count int) []byte {
	update := lib0.AppendUint(nil, uint64(count))
	for i := range count {
		update = append(lib0.AppendUint(append(update, 1), uint64(100+i)), 0, 0, 1)
	}
	return append(update, 0)
}
