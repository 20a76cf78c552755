package crdt

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestLoadErrorsNameTheCause(t *testing.T) {
	for document, want := range map[string]string{
		`[]`:                                     "not a JSON object",
		`{"slides":[}`:                           "line 1, column 12",
		`{"slides":{}}`:                          `"slides" is not a list`,
		`{"slides":[{"id":"a"},{"id":7}]}`:       `item 2 of "slides" is not an object with a string id`,
		`{"slides":[{"id":"a"},{"id":"a"}]}`:     `items 1 and 2 of "slides" have the same id "a"`,
		`{"slides":[{"id":"a\u001fb"}]}`:         "separator",
		`{"slides":[{"id":"@doc"}]}`:             "reserved",
		`{"slides":[{"id":"a","elements":[3]}]}`: `slide a: item 1 of "elements"`,
		`{"slides":[{"id":"a","Comments":[]}]}`:  `must be spelled "comments"`,
		`{"slides":[],"assets":[]}`:              `"assets" is not an object`,
		`{"slides":[],"x":` + nested(129) + `}`:  "nested more than 128 deep",

		`{"slides":[{"id":"a","comments":[{"id":"c","resolved":1}]}]}`: `slide a: comment "c": "resolved"`,
	} {
		_, loadErr := LoadOrdered([]byte(document), ann)
		_, diffErr := orderedDeck().Diff([]byte(document), ann)
		if loadErr == nil || !strings.Contains(loadErr.Error(), want) || diffErr == nil {
			t.Errorf("%.60s: got %v and %v, want %s", document, loadErr, diffErr, want)
		}
	}
	if _, err := Load([]byte(`{"slides":[{"id":"a b"}]}`)); err == nil {
		t.Error("Bento cannot save an id with a space")
	}
	if _, err := orderedDeck().Diff([]byte(`{"name":"package"}`), ann); err == nil {
		t.Error("a file that is no deck would delete every slide")
	}
}

func TestJSONKeepsWhatWasLoaded(t *testing.T) {
	sameBytes(t, "deck", orderedDeck().JSON(), []byte(deck))
	d := must(Load([]byte(`{ "z": 1.0, "collab": {"key": "k"}, "version": 3, "modified": "now", "slides": [{"n": "\ud83d\u003c", "id": "s"}] }`)))
	sameBytes(t, "loaded", d.JSON(), []byte(`{"z":1,"version":3,"slides":[{"n":"\ud83d<","id":"s"}]}`))
	if ops := edit(d, ann, `"version":3`, `"version":4,"collab":{},"modified":1,"format":"x"`); len(ops) > 0 {
		t.Errorf("%s", EncodeOps(ops))
	}
	d = concurrently(t, d, edit(d, ann, `"z":1`, `"y":1,"assets":{"q":1}`), edit(d, bob, `"z":1`, `"b":1,"z":1,"assets":{"p":1}`))
	wantText(t, d, `],"assets":{"p":1,"q":1},"b":1,"y":1}`)
}

func TestDecodeOps(t *testing.T) {
	for _, data := range []string{``, `{}`, `[1]`, `[{}`, `[{},[]]`} {
		if _, err := DecodeOps([]byte(data)); err == nil {
			t.Errorf("%q decodes", data)
		}
	}
	d := must(Load([]byte(deck)))
	d.Apply(must(DecodeOps([]byte(`[{}, {"a":"x","s":1,"l":1,"op":"set","k":5}, {"a":"x","s":2,"l":2,"op":"set","k":"title","v":null}]`))))
	wantText(t, d, `"title":null`)
}

func TestGap(t *testing.T) {
	d := must(Load([]byte(deck)))
	ops := edit(d, ann, "Plan", "Draft", `"x":1`, `"x":9`)
	if d.Apply(ops[1:]); !d.HasGap() || d.Seq(ann.Actor) != 0 || string(d.JSON()) != deck {
		t.Fatal("an op did not wait for its turn")
	}
	if d.Apply(ops[:1]); d.HasGap() || d.Vector()[ann.Actor] != 2 {
		t.Fatalf("vector %v", d.Vector())
	}
}

func TestEditsToDifferentPartsOfATextMerge(t *testing.T) {
	d := orderedDeck()
	d = concurrently(t, d, edit(d, ann, "one two three", "ONE two THREE"), edit(d, bob, "two", "2"))
	wantText(t, d, `"ONE 2 THREE"`)
}

func TestDiffSetsWhenTheSeedWouldLose(t *testing.T) {
	zed := Author{Actor: "zed"}
	d := must(Load([]byte(deck)))
	d.Apply(edit(d, zed, `"x":2`, `"x":2,"html":"b"`))
	for _, ops := range [][]Op{edit(d, zed, `"html":"b"`, `"html":"bc"`), must(d.Splice(NodeKey("s1", "b"), 1, 0, "c", zed))} {
		if len(ops) != 1 || ops[0].typ != opSet || ops[0].v != `"bc"` {
			t.Errorf("%s", EncodeOps(ops))
		}
	}
}

func TestSplice(t *testing.T) {
	d, node := orderedDeck(), NodeKey("s1", "a")
	d = concurrently(t, d, must(d.Splice(node, 0, 3, "<b>1</b>", ann)), must(d.Splice(node, 13, 0, "😀", bob)))
	accept(t, d, must(d.Splice(node, 2, 0, "!", cat)))
	accept(t, d, must(d.Splice(NodeKey("s1", "b"), 0, 0, "new", cat)))
	wantText(t, d, `"<b>1!</b> two three😀"`, `"x":2,"html":"new"`)
	if tokens := must(d.Tokens(node)); len(tokens) != 16 {
		t.Errorf("%q", tokens)
	}
	for _, bad := range [][2]int{{-1, 0}, {17, 0}, {16, 1}, {0, -1}} {
		if _, err := d.Splice(node, bad[0], bad[1], "", ann); err == nil {
			t.Errorf("%v is in range", bad)
		}
	}
	if _, err := d.Splice(NodeKey("s1", "z"), 0, 0, "x", ann); err == nil {
		t.Error("typed into nothing")
	}
}

func TestLongPasteIsSplit(t *testing.T) {
	d, paste := orderedDeck(), strings.Repeat("0123456789", 2000)
	for _, pair := range [][2]string{{"two", paste}, {paste, "2"}} {
		ops := edit(d, ann, pair[0], pair[1])
		if accept(t, d, ops); len(ops) != 3 {
			t.Errorf("%d ops", len(ops))
		}
		wantText(t, d, `"one `+pair[1]+` three"`)
	}
}

func TestClonesWorkInParallel(t *testing.T) {
	d := withReply(t)
	accept(t, d, edit(d, ann, "two", "2", `"A"`, `"a"`))
	want := d.Checkpoint()
	var group sync.WaitGroup
	for i := range 4 {
		clone, mark := d.Clone(), fmt.Sprint("mark", i)
		group.Go(func() {
			clone.Apply(edit(clone, bob, "three", mark, `"D"`, `"`+mark+`"`, "yes", mark, "Plan", mark))
			if got := clone.JSON(); bytes.Count(got, []byte(mark)) != 4 {
				t.Errorf("%s", got)
			}
		})
	}
	group.Wait()
	sameBytes(t, "the original", d.Checkpoint(), want)
}

func TestMergeRefusesOtherKinds(t *testing.T) {
	d := must(Load([]byte(deck)))
	if d.Merge(orderedDeck()) == nil || d.Merge(must(Load([]byte(`{"format":"bento/type"}`)))) == nil {
		t.Fatal("merged")
	}
}

func TestResume(t *testing.T) {
	for state, ok := range map[string]bool{
		``: true, `null`: true, `{"v":1,"regs":7}`: true, `{"v":2,"lamport":0}`: true,
		`{`: false, `{"v":2}`: false, `{"v":2,"lamport":1,"regs":[]}`: false, `{"v":2,"lamport":1,"tombs":{"s1":[1]}}`: false,
	} {
		if d, err := Resume([]byte(deck), []byte(state)); (err == nil) != ok || ok && string(d.JSON()) != deck {
			t.Errorf("%s: %v", state, err)
		}
	}
}

func TestRestoreRefusesDamage(t *testing.T) {
	data := busyDeck(t).Checkpoint()
	for size := range data {
		if _, err := Restore(data[:size]); err == nil {
			t.Fatalf("%d of %d bytes restore", size, len(data))
		}
		damaged := bytes.Clone(data)
		damaged[size] ^= 1 << (size % 7)
		checkRestored(t, damaged)
	}
	data[len(checkpointMagic)]++
	if _, err := Restore(data); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Error(err)
	}
}

func TestAHugePasteIsOneSet(t *testing.T) {
	d := orderedDeck()
	ops := edit(d, ann, "one two", "one"+strings.Repeat(" x", maxTextGrowth/2+1)+" two")
	if len(ops) != 1 || ops[0].Name() != "set" {
		t.Fatalf("%d ops, the first a %s", len(ops), ops[0].Name())
	}
	accept(t, d, ops)
	wantText(t, d, "x x two three")
}
