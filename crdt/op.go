package crdt

import (
	"strconv"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Op is one edit: Bento's set, ins, del, ord or txt, or in ordered documents also
// cmt (a comment) or tbl (table cells). Ops come from [DecodeOps], [Doc.Diff] and
// [Doc.Splice], and are not changed by being applied.
type Op struct {
	A string // the actor
	S uint64 // the actor's sequence number, from 1
	L uint64 // the Lamport clock

	typ   opType
	has   fieldSet // the fields present besides the four above
	sl    string
	node  string // "el" or "id"
	k     string
	v     jsonv.Value // "v" or "node"
	extra *opExtra    // nil in a set
}

// opExtra holds the fields that set, by far the commonest op, does without.
type opExtra struct {
	kind, ord string
	cas       []string
	seed      stamp
	base      jsonv.Value
	del       []string
	ins       []insertion
	do, reply string
	raw       string // the whole of a malformed op
}

// An insertion is a run of tokens and the id of the token that it follows.
type insertion struct {
	anchor string
	tokens []string
}

// Name returns the op's type: "set", "ins", "del", "ord", "txt", "cmt" or "tbl". A
// malformed op has none.
func (op *Op) Name() string {
	name, _ := opForms[op.typ].name.Unquote()
	return name
}

// Deletes reports whether the op deletes a slide, an element or a comment.
func (op *Op) Deletes() bool { return op.typ == opDel || op.typ == opCmt && op.extra.do == doDelete }

// SetsColumns reports whether the op writes a table's columns whole, which spells out
// its blank cells.
func (op *Op) SetsColumns() bool { return op.typ == opSet && op.k == columnsKey }

func (op *Op) stamp() stamp { return stamp{op.L, op.A} }

type opType uint8

const (
	opMalformed opType = iota
	opSet
	opIns
	opDel
	opOrd
	opTxt
	opCmt
	opTbl
)

const (
	kindSlide   = "slide"
	kindElement = "element"
)

type fieldSet uint16

const (
	hasKind fieldSet = 1 << iota
	hasSl
	hasEl
	hasID
	hasK
	hasV
	hasOrd
	hasNode
	hasCas
	hasSd
	hasBase
	hasDel
	hasIns
	hasDo
	hasRe
)

// opForms gives the name and the fields of each type of op.
var opForms = [...]struct {
	name               jsonv.Value
	required, optional fieldSet
}{
	opSet: {`"set"`, hasK, hasSl | hasEl | hasV},
	opIns: {`"ins"`, hasKind | hasID | hasOrd | hasNode, hasSl},
	opDel: {`"del"`, hasKind | hasID, hasSl | hasCas},
	opOrd: {`"ord"`, hasKind | hasID | hasOrd, hasSl},
	opTxt: {`"txt"`, hasEl | hasSd, hasSl | hasBase | hasDel | hasIns},
	opCmt: {`"cmt"`, hasSl | hasID | hasDo, hasRe | hasV},
	opTbl: {`"tbl"`, hasEl | hasSd | hasV, hasBase},
}

// EncodeOps returns ops as a JSON array. A malformed op is written as it was read.
func EncodeOps(ops []Op) []byte {
	out := append(make([]byte, 0, 2+128*len(ops)), '[')
	for i := range ops {
		if i > 0 {
			out = append(out, ',')
		}
		out = ops[i].appendJSON(out)
	}
	return append(out, ']')
}

func (op *Op) appendJSON(out []byte) []byte {
	x := op.extra
	if x == nil {
		x = new(opExtra)
	}
	if x.raw != "" {
		return append(out, x.raw...)
	}
	out = jsonv.AppendQuote(append(out, `{"a":`...), op.A)
	out = strconv.AppendUint(append(out, `,"s":`...), op.S, 10)
	out = strconv.AppendUint(append(out, `,"l":`...), op.L, 10)
	if op.typ != opMalformed {
		out = append(append(out, `,"op":`...), opForms[op.typ].name...)
	}
	text := func(field fieldSet, prefix, s string) {
		if op.has&field != 0 {
			out = jsonv.AppendQuote(append(out, prefix...), s)
		}
	}
	value := func(field fieldSet, prefix string, v jsonv.Value) {
		if op.has&field != 0 {
			out = append(append(out, prefix...), v...)
		}
	}
	list := func(field fieldSet, prefix string, items []string) {
		if op.has&field != 0 {
			out = appendStrings(append(out, prefix...), items)
		}
	}
	text(hasKind, `,"kind":`, x.kind)
	text(hasDo, `,"do":`, x.do)
	text(hasSl, `,"sl":`, op.sl)
	text(hasEl, `,"el":`, op.node)
	text(hasID, `,"id":`, op.node)
	text(hasRe, `,"re":`, x.reply)
	text(hasK, `,"k":`, op.k)
	text(hasOrd, `,"ord":`, x.ord)
	if op.has&hasSd != 0 {
		value(hasSd, `,"sd":`, x.seed.value())
	}
	value(hasBase, `,"base":`, x.base)
	value(hasV, `,"v":`, op.v)
	value(hasNode, `,"node":`, op.v)
	list(hasCas, `,"cas":`, x.cas)
	list(hasDel, `,"del":`, x.del)
	if op.has&hasIns != 0 {
		out = appendInsertions(append(out, `,"ins":`...), x.ins)
	}
	return append(out, '}')
}

func appendStrings(out []byte, items []string) []byte {
	out = append(out, '[')
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = jsonv.AppendQuote(out, item)
	}
	return append(out, ']')
}

func appendInsertions(out []byte, groups []insertion) []byte {
	out = append(out, '[')
	for i, group := range groups {
		if i > 0 {
			out = append(out, ',')
		}
		out = jsonv.AppendQuote(append(out, `{"at":`...), group.anchor)
		out = append(appendStrings(append(out, `,"toks":`...), group.tokens), '}')
	}
	return append(out, ']')
}
