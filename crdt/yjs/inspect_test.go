package yjs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"testing"
)

// room returns a document with the text "a😀b" by client 1 (clocks 0-3) and, in
// "comments", a thread by client 2 (0) with a title by 2 (1) and a reply by 3 (0).
func room(t testing.TB) *Doc {
	d, _ := typed(t, 1, "a😀b")
	d = d.Clone(2)
	ok(t, d.Map("comments").Set("t", Nested{Kind: KindMap}))
	ok(t, nestedAt(d.Map("comments").Get("t")).Map().Set("title", "Typo"))
	d = d.Clone(3)
	ok(t, nestedAt(d.Map("comments").Get("t")).Map().Set("reply", "Fixed"))
	return d
}

func TestInspect(t *testing.T) {
	null := []byte{1, 126}
	comments, text := []string{"comments"}, []string{"body"}
	one := Range{9, 0, 1}
	for name, c := range map[string]struct {
		update []byte
		want   Report
	}{
		"an origin names the root": {
			forge(ID{9, 0}, forged{origin: &ID{1, 1}, right: &ID{1, 2}}.text("x")),
			Report{true, []Range{one}, text, []Insert{{Range: one, Root: "body"}}, nil, Size{}},
		},
		"a new root, with origins inside the update": {
			forge(ID{9, 0}, forged{root: "new"}.with(contentType, byte(KindText)), forged{parent: &ID{9, 0}}.text("x"), forged{right: &ID{9, 1}}.with(contentDeleted, 4)),
			Report{true, []Range{{9, 0, 6}}, []string{"new"}, []Insert{
				{Range: one, Root: "new"}, {Range{9, 1, 1}, "new", InNew, 9, false, ""}, {Range{9, 2, 4}, "new", InNew, 9, false, ""},
			}, nil, Size{}},
		},
		"a key is overwritten without a delete set": {
			forge(ID{9, 0}, forged{origin: &ID{3, 0}}.with(contentAny, null...)),
			Report{true, []Range{one}, comments, []Insert{{one, "comments", InExisting, 2, true, "reply"}}, []Delete{{Range{3, 0, 1}, "comments", false, false}}, Size{}},
		},
		"a tombstone overwrites too": {
			forge(ID{9, 0}, forged{parent: &ID{2, 0}, key: new("reply")}.with(contentDeleted, 1)),
			Report{true, []Range{one}, comments, []Insert{{one, "comments", InExisting, 2, true, "reply"}}, []Delete{{Range{3, 0, 1}, "comments", false, false}}, Size{}},
		},
		"a concurrent value that loses deletes nothing": {
			forge(ID{0, 0}, forged{root: "comments", key: new("t")}.with(contentAny, null...)),
			Report{true, []Range{{0, 0, 1}}, comments, []Insert{{Range{0, 0, 1}, "comments", InRoot, 0, true, "t"}}, nil, Size{}},
		},
		"a deleted type takes its children": {
			deletion(Range{2, 0, 1}),
			Report{true, nil, comments, nil, []Delete{{Range{3, 0, 1}, "comments", false, false}, {Range{2, 0, 1}, "comments", false, false}, {Range{2, 1, 1}, "comments", false, false}}, Size{}},
		},
		"half an emoji is deleted": {
			deletion(Range{1, 2, 2}),
			Report{true, nil, text, nil, []Delete{{Range{1, 2, 2}, "body", false, false}}, Size{}},
		},
		"collected structs are in no root": {
			forge(ID{9, 0}, forged{}.with(contentGC, 5), forged{origin: &ID{9, 4}}.text("x"), forged{parent: &ID{1, 0}}.text("y")),
			Report{Complete: true, Added: []Range{{9, 0, 7}}},
		},
		"a collected right origin hides no root": {
			forge(ID{9, 0}, forged{}.with(contentGC, 1), forged{origin: &ID{1, 0}, right: &ID{9, 0}}.text("x")),
			Report{true, []Range{{9, 0, 2}}, text, []Insert{{Range: Range{9, 1, 1}, Root: "body"}}, nil, Size{}},
		},
		"a partly known struct goes on where its known part is": {
			forge(ID{1, 0}, forged{root: "comments"}.text("1234x")),
			Report{true, []Range{{1, 4, 1}}, text, []Insert{{Range: Range{1, 4, 1}, Root: "body"}}, nil, Size{}},
		},
		"all is known":            {room(t).Encode(), Report{Complete: true}},
		"a clock gap":             {forge(ID{9, 1}, forged{root: "body"}.text("x")), Report{}},
		"an unknown origin":       {forge(ID{9, 0}, forged{root: "body"}.text("x"), forged{origin: &ID{8, 0}}.text("y")), Report{}},
		"an unknown parent":       {forge(ID{9, 0}, forged{parent: &ID{1, 4}}.text("x")), Report{}},
		"a delete past the state": {deletion(Range{1, 3, 2}), Report{}},
	} {
		t.Run(name, func(t *testing.T) {
			d, u, refusal := room(t), must(Decode(c.update)), errors.New("refused")
			d.OnUpdate(func([]byte, any) { t.Error("an update was emitted") })
			unchangedBy(t, d, func() {
				got := *must(d.Inspect(u))
				got.Growth = Size{} // has a test of its own
				equal(t, "report", got, c.want)
				want := map[bool]error{true: refusal, false: ErrIncomplete}[c.want.Complete]
				equal(t, "error", d.ApplyIf(u, nil, func(*Report) error { return refusal }), want)
			})
			equal(t, "roots", d.Roots(), []string{"body", "comments"})
		})
	}
}

func TestInspectRefusesWhileChangesAreHeld(t *testing.T) {
	d := receive(t, room(t), deletion(Range{1, 0, 1}, Range{1, 4, 1}))
	_, err := d.Inspect(must(Decode(deletion())))
	equal(t, "error", err, ErrHolding)
}

func TestCleanupOfAReadingEditorIsRecognised(t *testing.T) {
	got := run[struct{ Edits, Cleanup [][]byte }](startJS(t), `const [a, b, reader] = [open(1), open(2), open(3)]
		a.getText('body').insert(0, 'both bold this')
		Y.applyUpdate(b, a.sent[0], 'remote')
		for (const doc of [a, b]) doc.getText('body').format(0, 4, {bold: true})
		const edits = [...a.sent, ...b.sent]
		for (const update of edits) Y.applyUpdate(reader, update, 'remote')
		return {edits, cleanup: reader.sent}`)
	d := receive(t, New(4), got.Edits...)
	report := must(d.Inspect(must(Decode(got.Cleanup[0]))))
	equal(t, "deletes", report.Deletes, []Delete{{Range{1, 14, 1}, "body", true, true}})
}

func TestCleanupIsOnlyWhatChangesNothingVisible(t *testing.T) {
	after := func(clock uint32) forged { return forged{origin: &ID{1, clock}} }
	d := receive(t, New(2), forge(ID{1, 0}, forged{root: "body"}.format("bold", "true"), after(0).format("bold", "true"),
		after(1).format("link", `"a"`), after(2).text("x"), after(3).format("bold", "null"), after(4).text("y"), after(5).format("link", "null")))
	for name, c := range map[string]struct {
		clocks []uint32
		want   []bool
	}{
		"one of two equal marks":      {[]uint32{1}, []bool{true}},
		"both of them":                {[]uint32{0, 1}, []bool{false, false}},
		"an end mark":                 {[]uint32{4}, []bool{false}},
		"a mark after all text":       {[]uint32{6}, []bool{true}},
		"a spare mark and a link":     {[]uint32{0, 2}, []bool{true, false}},
		"marks along with their text": {[]uint32{0, 1, 3, 4}, []bool{true, true, false, true}},
	} {
		var ranges []Range
		for _, clock := range c.clocks {
			ranges = append(ranges, Range{1, clock, 1})
		}
		var got []bool
		for _, del := range must(d.Inspect(must(Decode(deletion(ranges...))))).Deletes {
			got = append(got, del.Cleanup)
		}
		equal(t, name, got, c.want)
	}
}

// forgeAtRandom returns a well-formed update whose ids point anywhere.
func forgeAtRandom(d *Doc, random *rand.Rand) []byte {
	sv := d.StateVector()
	anywhere := func() *ID {
		client := ClientID(random.IntN(5))
		if sv[client] == 0 || random.IntN(4) == 0 {
			return nil
		}
		return &ID{client, random.Uint32N(sv[client])}
	}
	if at := anywhere(); at != nil && random.IntN(5) == 0 {
		return deletion(Range{at.Client, at.Clock, 1 + random.Uint32N(3)})
	}
	structs := make([]forged, 1+random.IntN(2))
	for i := range structs {
		f := forged{origin: anywhere(), right: pick(random, nil, anywhere()), parent: anywhere(), root: pick(random, "body", "body", "list"), key: pick(random, nil, nil, new("k"))}
		structs[i] = pick(random, f.text("ab😀"), f.text("😀😀"), f.format("bold", pick(random, "true", "null")), f.with(contentAny, 2, 120, 121),
			f.with(contentType, byte(KindText)), f.with(contentDeleted, 2), pick(random, f.text("c"), forged{}.with(contentGC, 2)))
	}
	client := ClientID(random.IntN(5))
	return forge(ID{client, sv[client] - min(sv[client], random.Uint32N(8)/6)}, structs...)
}

// Whatever a member writes, a root that the report leaves out stays as it was,
// replicas agree, and an editor that loads the result is not led to delete content.
func TestForgedUpdates(t *testing.T) {
	js := startJS(t)
	for seed := range uint64(*caseCount / 4) {
		random, d := rand.New(rand.NewPCG(seed, uint64(*caseSeed))), New(9)
		var log [][]byte
		shown := func(root string) any {
			return []any{describeAs(d.Root(root), KindText), describeAs(d.Root(root), KindXMLElement)}
		}
		for range 120 {
			log = append(log, forgeAtRandom(d, random))
			u, err := Decode(log[len(log)-1])
			if errors.Is(err, errOwnFuture) {
				continue
			}
			ok(t, err)
			before := map[string]any{"body": shown("body"), "list": shown("list")}
			err = d.ApplyIf(u, nil, func(r *Report) error {
				for _, root := range r.Roots {
					delete(before, root)
				}
				return nil
			})
			if err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrIncomplete) {
				t.Fatal(err)
			}
			for root, want := range before {
				equal(t, "unreported root", shown(root), want)
			}
		}
		foldsAlike(t, log, random.IntN(len(log)))
		echo := run[[]byte](js, `return Y.encodeStateAsUpdate(receive(open(99), args))`, d.Encode())
		equal(t, "state in Yjs", receive(t, New(9), echo).StateVector(), d.StateVector())
		for _, del := range must(d.Inspect(must(Decode(echo)))).Deletes {
			equal(t, "what Yjs deleted", d.items.at[d.find(id{d.number(del.Client), del.Clock})].content, contentFormat)
		}
	}
}

func TestAReportSaysWhatAnUpdateAdds(t *testing.T) {
	author, d := New(7), New(1)
	ok(t, author.Text("t").Insert(0, "abc"))
	ok(t, author.Map("m").Set("key", Nested{Kind: KindMap}))
	u, err := Decode(author.Encode())
	ok(t, err)
	d.Root("only read")
	report, err := d.Inspect(u)
	ok(t, err)
	if want := (Size{Bytes: 9, Runs: 2, Lists: 2, Clients: 1}); report.Growth != want || author.Size() != want || d.Size() != (Size{}) {
		t.Errorf("%+v, %+v, %+v", report.Growth, author.Size(), d.Size())
	}
}

func TestDecodeWithinCountsEveryKindOfPart(t *testing.T) {
	for name, update := range map[string][]byte{
		"structs": append(append([]byte{1, 9, 7, 0}, bytes.Repeat([]byte{0, 1}, 9)...), 0),
		"clients": append(append([]byte{10}, bytes.Repeat([]byte{0, 7, 0}, 10)...), 0),
		"ranges":  append([]byte{0, 1, 7, 10}, bytes.Repeat([]byte{0, 1}, 10)...),
		"values":  append(append(binary.AppendUvarint([]byte{1, 1, 7, 0, 8, 1, 1, 'a'}, 128), bytes.Repeat([]byte{126}, 128)...), 0),
	} {
		_, within := DecodeWithin(update, 10)
		if _, past := DecodeWithin(update, 9); within != nil || !errors.Is(past, ErrLimit) {
			t.Errorf("%s: %v and %v", name, within, past)
		}
	}
}
