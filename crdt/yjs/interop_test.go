package yjs

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/testenv"
)

var (
	caseCount = flag.Int("cases", 200, "how many cases real Yjs generates")
	caseSeed  = flag.Int("seed", 1, "the seed of the generated cases")
)

type generatedCase struct {
	Name    string
	Updates [][]byte
	Roots   map[string]string
	Want    map[string]any
}

func (c generatedCase) check(t *testing.T, what string, d *Doc) {
	t.Helper()
	equal(t, what+" is holding", d.Holding(), false)
	for root, kind := range c.Roots {
		as := map[string]Kind{"text": KindText, "array": KindArray, "map": KindMap}[kind]
		equal(t, what+", root "+root, parsed(must(d.JSON(root, as))), c.Want[root])
	}
}

func TestGeneratedCases(t *testing.T) {
	js := startJS(t)
	const batch = 1000
	for done := 0; done < *caseCount; done += batch {
		count := min(batch, *caseCount-done)
		var generated struct{ Cases []generatedCase }
		ok(t, json.Unmarshal(must(testenv.Node(t, "yjs-cases.mjs", fmt.Sprint(*caseSeed+done/batch), fmt.Sprint(count)).Output()), &generated))
		equal(t, "number of cases", len(generated.Cases), count)
		for i, c := range generated.Cases {
			t.Run(c.Name, func(t *testing.T) {
				js.t = t
				d := New(1)
				var relayed [][]byte
				d.OnUpdate(func(update []byte, _ any) { relayed = append(relayed, update) })
				c.check(t, "collecting", receive(t, d, c.Updates...))
				keeping := receive(t, New(1, KeepDeleted()), c.Updates...)
				c.check(t, "keeping", keeping)
				c.check(t, "reloaded", receive(t, New(1), d.Encode()))
				var decoded []*Update
				for _, update := range c.Updates {
					decoded = append(decoded, must(Decode(update)))
				}
				merged := Merge(decoded...)
				c.check(t, "merged", receive(t, New(1), merged))
				foldsAlike(t, relayed, len(relayed)/2)

				switch i % 4 {
				case 0:
					js.reads("the encoding", d, d.Encode())
				case 1:
					js.reads("the encoding with deleted content", d, keeping.Encode())
				case 2:
					js.reads("the emitted updates", d, relayed...)
				case 3:
					js.reads("the merged update", d, merged)
				}
			})
		}
	}
}

// foldsAlike applies a log as a room does, on two replicas, one of which goes
// through a checkpoint and a clone on the way. They must never differ.
func foldsAlike(t testing.TB, log [][]byte, reloadAt int) {
	t.Helper()
	steady, reloaded := New(1), New(1)
	for i, data := range log {
		if i == reloadAt {
			reloaded = must(Restore(reloaded.Checkpoint(), 2))
			verify(t, reloaded)
			reloaded = reloaded.Clone(3)
		}
		u, err := Decode(data)
		if err != nil {
			continue
		}
		inspected, wantErr := reloaded.Inspect(u)
		for _, d := range []*Doc{steady, reloaded} {
			report := &Report{}
			err := d.ApplyIf(u, nil, func(r *Report) error { report = r; return nil })
			switch {
			case wantErr != nil:
				equal(t, "error", err, wantErr)
			case !inspected.Complete:
				equal(t, "error", err, ErrIncomplete)
			default:
				ok(t, err)
				equal(t, "report", report, inspected)
			}
		}
	}
	verify(t, steady)
	verify(t, reloaded)
	equal(t, "encoding", reloaded.Encode(), steady.Encode())
	equal(t, "checkpoint", reloaded.Checkpoint(), steady.Checkpoint())
	equal(t, "size, on which budgets depend", reloaded.Size(), steady.Size())
}

// Two Go and two JavaScript peers edit, undo and hear of each other late and out of order.
func TestMixedPeersConverge(t *testing.T) {
	js := startJS(t)
	for seed := range uint64(max(*caseCount/20, 1)) {
		random := rand.New(rand.NewPCG(seed, uint64(*caseSeed)))
		ids := random.Perm(4)
		docs := []*Doc{New(ClientID(ids[0]) << 51), New(ClientID(ids[1])<<51+1, KeepDeleted())}
		sent := []*[][]byte{outbox(docs[0]), outbox(docs[1])}
		undo := docs[0].NewUndoManager(UndoOptions{}, docs[0].Root("body"), docs[0].Root("list"), docs[0].Root("meta"), docs[0].Root("xml"))
		run[any](js, `docs[2] = open(args[0]); docs[3] = open(args[1], false); docs.random = prng.create(args[2])`, ids[2]<<51+2, ids[3]<<51+3, seed+1)
		var inboxes [4][][]byte
		step := func(peer, edits int, updates [][]byte) {
			var out [][]byte
			if peer < 2 {
				receive(t, docs[peer], updates...)
				for range edits {
					editAtRandom(t, docs[peer], random)
					if peer == 0 && random.IntN(3) == 0 {
						must(pick(random, undo.Undo, undo.Undo, undo.Redo)())
					}
				}
				out, *sent[peer] = *sent[peer], nil
			} else {
				out = run[[][]byte](js, `const doc = receive(docs[args[0]], args[2])
					for (let i = 0; i < args[1]; i++) doc.transact(() => edit(prng.oneOf(docs.random, doc.types), docs.random))
					return doc.sent.splice(0)`, peer, edits, updates)
			}
			for other := range inboxes {
				if other != peer {
					inboxes[other] = append(inboxes[other], out...)
				}
			}
		}
		for range 60 {
			peer := random.IntN(4)
			inbox := inboxes[peer]
			if peer < 2 { // Yjs can leave shuffled updates pending for good
				random.Shuffle(len(inbox), func(i, j int) { inbox[i], inbox[j] = inbox[j], inbox[i] })
			}
			n := random.IntN(len(inbox) + 1)
			inboxes[peer] = inbox[n:]
			step(peer, 4, inbox[:n])
		}
		for slices.ContainsFunc(inboxes[:], func(inbox [][]byte) bool { return len(inbox) > 0 }) {
			for peer, inbox := range &inboxes {
				inboxes[peer] = nil
				step(peer, 0, inbox)
			}
		}
		want := view(docs[0])
		equal(t, fmt.Sprint("seed ", seed, ": Go peers"), view(docs[1]), want)
		equal(t, fmt.Sprint("seed ", seed, ": JavaScript peers"), run[[]any](js, `return [view(docs[2]), view(docs[3])]`), []any{want, want})
		equal(t, "XML", parsed(must(docs[0].JSON("xml", KindXMLFragment))), run[any](js, `return docs[2].types[3].toJSON()`))
		js.reads("the encoding", docs[0], docs[0].Encode())
	}
}
