package crdt

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// tableDeck spells a table as "A B/C D", with _ for an empty cell.
func tableDeck(picture string) []byte {
	var rows jsonv.Array
	width := 0
	for row := range strings.SplitSeq(picture, "/") {
		var cells jsonv.Array
		width = 0
		for cell := range strings.FieldsSeq(row) {
			cells.Add(`{"html":` + jsonv.Quote(strings.Trim(cell, "_")) + `}`)
			width++
		}
		rows.Add(`{"cells":` + cells.Value() + `}`)
	}
	columns := strings.TrimSuffix(strings.Repeat(`{"w":1},`, width), ",")
	return fmt.Appendf(nil, `{"slides":[{"id":"s","elements":[{"id":"t","columns":[%s],"rows":%s}]}]}`, columns, rows.Value())
}

func TestTableEditsMerge(t *testing.T) {
	for name, c := range map[string][4]string{
		"different cells":        {"A B/C D", "a B/C D", "A B/C d", "a B/C d"},
		"the same cell":          {"A B/C D", "a B/C D", "x B/c D", "x B/c D"},
		"beside a new row":       {"A B/C D", "1 2/A B/C D", "A B/C d", "1 2/A B/C d"},
		"beside a new column":    {"A B/C D", "A 1 B/C 2 D", "A b/C D", "A 1 b/C 2 D"},
		"beside a removed row":   {"A B/C D/E F", "A B/E F", "A B/C D/e F", "A B/e F"},
		"in a removed row":       {"A B/C D/E F", "A B/E F", "A B/c D/E F", "A B/E F"},
		"beside a removed one":   {"A B C/D E F", "B C/E F", "A B c/D E F", "B c/E F"},
		"new row, new column":    {"A B/C D", "A B/C D/1 2", "A B 3/C D 4", "A B 3/C D 4/1 2 _"},
		"two new rows":           {"A B", "A B/1 2", "A B/3 4", "A B/1 2/3 4"},
		"new row and an edit":    {"A B/C D", "1 2/a B/C D", "A b/C D", "1 2/a b/C D"},
		"new row and column":     {"A B/C D", "1 2 3/4 A B/5 C D", "A B/C d", "1 2 3/4 A B/5 C d"},
		"scrolled":               {"A B/C D/E F", "C D/E F/G H", "A B/C d/E F", "C d/E F/G H"},
		"an empty table, filled": {"_ _/_ _", "a _/_ _", "_ _/_ d", "a _/_ d"},
	} {
		t.Run(name, func(t *testing.T) {
			d := must(LoadOrdered(tableDeck(c[0]), ann))
			d = concurrently(t, d, overWire(must(d.Diff(tableDeck(c[1]), ann))), overWire(must(d.Diff(tableDeck(c[2]), bob))))
			sameBytes(t, "merged", d.JSON(), tableDeck(c[3]))
		})
	}
}

func TestTableWithoutColumnsMerges(t *testing.T) {
	d := orderedDeck()
	accept(t, d, edit(d, ann, `"columns":[{"w":1},{"w":2}],`, ""))
	d = concurrently(t, d, edit(d, ann, `"A"`, `"a"`), edit(d, bob, `"D"`, `"d"`))
	wantText(t, d, `{"id":"t","rows":[{"cells":[{"html":"a"},{"html":"B"}]},{"cells":[{"html":"C"},{"html":"d"}]}]}`)
}

func TestTableWritesAreChecked(t *testing.T) {
	d := orderedDeck()
	accept(t, d, edit(d, ann, `"A"`, `"a"`))
	var many []string
	for i := range 150 {
		many = append(many, fmt.Sprintf(`{"row":"n%d","ord":"V"},{"col":"n%d","ord":"V"}`, i, i))
	}
	for writes, want := range map[string]error{
		strings.Join(many, ","):                                   ErrMalformed,
		`{"row":"0","v":{"cells":[1,2,3]}}`:                       ErrMalformed,
		`{"row":"0","col":"0","v":1,"x":1}`:                       ErrMalformed,
		`{"row":"0","col":"0","ord":"V"}`:                         ErrMalformed,
		`{"row":"0","col":"0","v":1},{"row":"7","col":"0","v":1}`: ErrUnknown,
	} {
		fields := fmt.Sprintf(`"op":"tbl","el":"s2|t","sd":%s,"v":[%s]`, d.find(path{"s2", "t"}).table.seed.value(), writes)
		if _, err := judgeChecked(t, d, craft(d, bob, fields), bob, nil); !errors.Is(err, want) {
			t.Errorf("%.80s: %v", writes, err)
		}
	}
}

func TestATableTakesMemoryInProportionToItsOps(t *testing.T) {
	blank := strings.Repeat("/"+strings.Repeat("_ ", 140), 139)
	d := must(LoadOrdered(tableDeck(strings.Repeat("_ ", 140)+blank), ann))
	first := EncodeOps(must(d.Diff(tableDeck("a "+strings.Repeat("_ ", 139)+blank), ann)))
	held := func(work func()) int {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		work()
		runtime.GC()
		runtime.ReadMemStats(&after)
		return int(after.HeapAlloc) - int(before.HeapAlloc)
	}
	if size := held(func() { accept(t, d, must(DecodeOps(first))) }); size > 4*len(first) {
		t.Errorf("an op of %d bytes holds %d", len(first), size)
	}

	// Undo keeps a clone for every step.
	for _, d := range []*Doc{d, must(Restore(d.Checkpoint()))} {
		ops, clone := edit(d, ann, `"a"`, `"b"`), d.Clone()
		if size := held(func() { accept(t, clone, ops) }); size > len(first)/2 {
			t.Errorf("one cell's edit holds %d bytes", size)
		}
		wantText(t, clone, `[{"cells":[{"html":"b"},{"html":""},`)
		wantText(t, d, `[{"cells":[{"html":"a"},{"html":""},`)
	}
}
