package crdt

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A table lets a node's "rows" and "columns" merge cell by cell. Like a text it
// begins from a seed, in which lines are named by their index, and lasts until
// either property is written whole.
//
// Its op is {op:"tbl", el, sd, base?, v:[write…]}, where base, in the first
// op, is {rows, columns?}.
// A write is {row, col, v} for a cell; {row, v} or {col, v} for a line's own value;
// and {row, ord} or {col, ord} for its order key, with null to remove the line for good.
type table struct {
	owner         *owner
	seed          stamp
	seeded        []seedCell // sorted, and shared with clones
	slots         map[slot]register
	rows, columns int // living ones
}

// A slot is one register of a table.
type slot struct {
	row, column string
	ord         bool
}

// A seedCell is a cell as the table began. Most are never written, and as slots they
// would take many times their size, again in every clone that edits the table.
type seedCell struct {
	row, column int32
	value       jsonv.Value
}

func (c seedCell) compare(d seedCell) int {
	return cmp.Or(cmp.Compare(c.row, d.row), cmp.Compare(c.column, d.column))
}

// seedCellAt reports false unless at is where two of a seed's lines cross.
func seedCellAt(at slot, value jsonv.Value) (seedCell, bool) {
	row, column := seedIndex(at.row), seedIndex(at.column)
	return seedCell{row, column, value}, row >= 0 && column >= 0 && !at.ord
}

// seedIndex returns the index that a line's id spells, or -1.
func seedIndex(id string) int32 {
	if id == "" || id[0] == '0' && id != "0" || strings.TrimLeft(id, "0123456789") != "" {
		return -1
	}
	index, err := strconv.ParseInt(id, 10, 32)
	if err != nil {
		return -1
	}
	return int32(index)
}

// get returns a slot's register, which is zero if it has none.
func (t *table) get(at slot) register {
	if r, ok := t.slots[at]; ok {
		return r
	}
	if cell, ok := seedCellAt(at, ""); ok {
		if i, found := slices.BinarySearchFunc(t.seeded, cell, seedCell.compare); found {
			return register{value: t.seeded[i].value}
		}
	}
	return register{}
}

func (t *table) allSlots() []slot {
	slots := slices.Collect(maps.Keys(t.slots))
	for _, cell := range t.seeded {
		at := slot{row: strconv.Itoa(int(cell.row)), column: strconv.Itoa(int(cell.column))}
		if _, written := t.slots[at]; !written {
			slots = append(slots, at)
		}
	}
	return slots
}

type slotWrite struct {
	slot
	value jsonv.Value
}

// tableEpoch is the clock at which the table was last written whole, or deleted.
func (n *node) tableEpoch() uint64 {
	return max(n.floor().l, n.regs.get(rowsKey).at.l, n.regs.get(columnsKey).at.l)
}

// tableBase returns what a table on n would begin from.
func (n *node) tableBase() jsonv.Value {
	var base jsonv.Object
	base.Add(rowsKey, n.stored(rowsKey))
	base.Add(columnsKey, n.stored(columnsKey))
	return base.Value()
}

// seedTable starts a table, or returns nil if base is no grid.
func seedTable(o *owner, epoch uint64, base jsonv.Value) *table {
	g, ok := parseGrid(base.Get(rowsKey), base.Get(columnsKey))
	if !ok {
		return nil
	}
	sum := digestOf(base)
	t := &table{owner: o, seed: stamp{epoch, hex.EncodeToString(sum[:])}, seeded: make([]seedCell, 0, len(g.rows)*len(g.columns))}
	add := func(at slot, i int, lines []line) {
		t.write(at, register{value: lines[i].value})
		at.ord = true
		t.write(at, register{value: jsonv.Quote(spread(i, len(lines)))})
	}
	for j := range g.columns {
		add(slot{column: strconv.Itoa(j)}, j, g.columns)
	}
	for i, cells := range g.cells {
		add(slot{row: strconv.Itoa(i)}, i, g.rows)
		for j, cell := range cells {
			t.seeded = append(t.seeded, seedCell{int32(i), int32(j), cell})
		}
	}
	return t
}

func (t *table) write(at slot, r register) {
	old, exists := t.slots[at]
	wins := r.at.after(old.at)
	if at.ord && (old.value == "") != (r.value == "") {
		wins = r.value == "" // No move brings a line back, so its cells can be forgotten.
	}
	if exists && !wins {
		return
	}
	put(&t.slots, at, r)
	count := &t.rows
	if at.row == "" {
		count = &t.columns
	}
	switch {
	case at.ord && old.value == "" && r.value != "":
		*count++
	case at.ord && old.value != "" && r.value == "":
		*count--
	}
}

// hides reports whether at is a value in a line that has been removed.
func (t *table) hides(at slot) bool {
	return !at.ord && (at.row != "" && t.slots[slot{row: at.row, ord: true}].value == "" ||
		at.column != "" && t.slots[slot{column: at.column, ord: true}].value == "")
}

func isTableKey(key string) bool { return key == rowsKey || key == columnsKey }

func (t *table) grid() grid {
	var g grid
	for at, r := range t.slots {
		ord, placed := r.value.Unquote()
		switch {
		case !at.ord || !placed:
		case at.row != "":
			g.rows = append(g.rows, line{position{ord, at.row}, cmp.Or(t.slots[slot{row: at.row}].value, blankRow)})
		default:
			g.columns = append(g.columns, line{position{ord, at.column}, cmp.Or(t.slots[slot{column: at.column}].value, blankColumn)})
		}
	}
	for _, lines := range [][]line{g.rows, g.columns} {
		slices.SortFunc(lines, func(a, b line) int { return a.compare(b.position) })
	}
	for _, row := range g.rows {
		cells := make([]jsonv.Value, len(g.columns))
		for j, column := range g.columns {
			cells[j] = cmp.Or(t.get(slot{row: row.id, column: column.id}).value, blankCell)
		}
		g.cells = append(g.cells, cells)
	}
	return g
}

// TableCells returns the size of the table on the node that op names, or 0 if none there
// merges by cell.
func (d *Doc) TableCells(op *Op) int {
	p, err := (&step{Doc: d, op: op}).locate()
	if n := d.find(p); err == nil && n != nil && n.table != nil {
		return n.table.rows * n.table.columns
	}
	return 0
}

// editTable applies a tbl op.
func (s *step) editTable() error {
	op, seed := s.op, s.op.extra.seed
	p, err := s.locate()
	if err != nil {
		return err
	}
	if err := s.admit(p.target(rowsKey), p); err != nil {
		return err
	}
	writes, ok := s.parseWrites(op.v)
	n := s.node
	t := n.table
	switch epoch := n.tableEpoch(); {
	case !ok:
		return malformed("bad write to a table")
	case seed.l > epoch:
		return unknown("table seed")
	case seed.l < epoch || t != nil && t.seed.after(seed):
		return nil
	case t == nil || t.seed != seed:
		if t = seedTable(s.owner, epoch, op.extra.base); t == nil || t.seed != seed {
			return unknown("table seed")
		}
	}
	if err := t.check(writes); err != nil {
		return err
	}
	if t.owner != s.owner {
		t = &table{s.owner, t.seed, t.seeded, maps.Clone(t.slots), t.rows, t.columns}
	}
	s.edit(p).table = t
	for _, w := range writes {
		t.write(w.slot, register{op.stamp(), w.value})
	}
	return nil
}

// check refuses writes to lines that neither t nor an earlier write has placed, and
// a table that could grow too large.
func (t *table) check(writes []slotWrite) error {
	rows, columns := t.rows, t.columns
	placed := map[slot]bool{}
	for _, w := range writes {
		if w.ord && w.value != "" && t.slots[w.slot].value == "" {
			placed[w.slot] = true
			if w.row != "" {
				rows++
			} else {
				columns++
			}
		}
		for _, at := range [...]slot{{row: w.row, ord: true}, {column: w.column, ord: true}} {
			if _, known := t.slots[at]; at != (slot{ord: true}) && !known && !placed[at] {
				return unknown("row or column")
			}
		}
	}
	if !tableFits(rows, columns) {
		return malformed("the table would have more than " + strconv.Itoa(maxTableCells) + " cells")
	}
	return nil
}

func (d *Doc) parseWrites(list jsonv.Value) (writes []slotWrite, ok bool) {
	for item := range list.Items() {
		var w slotWrite
		w.row, _ = item.Get("row").Unquote()
		w.column, _ = item.Get("col").Unquote()
		if w.value = item.Get("ord"); w.value == "" {
			w.value = item.Get("v")
		} else if w.ord = true; w.value == jsonv.Null {
			w.value = ""
		}
		if !d.validWrite(w) || len(w.json()) != len(item) { // Anything more is an unknown field.
			return nil, false
		}
		writes = append(writes, w)
	}
	return writes, list.IsArray()
}

func (d *Doc) validWrite(w slotWrite) bool {
	switch {
	case w.row == "" && w.column == "" || max(len(w.row), len(w.column)) > maxIDBytes:
		return false
	case w.ord:
		ord, _ := w.value.Unquote()
		return (w.row == "" || w.column == "") && (w.value == "" || d.validOrder(ord))
	case w.column == "" && w.value.Get(cellsKey) != emptyList:
		return false
	}
	return w.value != "" && checkDepth(w.value, maxPartDepth) == nil
}

func (w slotWrite) json() jsonv.Value {
	var members jsonv.Object
	if w.row != "" {
		members.Add("row", jsonv.Quote(w.row))
	}
	if w.column != "" {
		members.Add("col", jsonv.Quote(w.column))
	}
	if w.ord {
		members.Add("ord", cmp.Or(w.value, jsonv.Null))
	} else {
		members.Add("v", w.value)
	}
	return members.Value()
}

func writesJSON(writes []slotWrite) jsonv.Value {
	var list jsonv.Array
	for _, w := range writes {
		list.Add(w.json())
	}
	return list.Value()
}
