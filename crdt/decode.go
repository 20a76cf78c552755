package crdt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// DecodeOps reads a JSON array of ops. It fails only if data is not an array of
// objects or passes a limit. An op with a missing, unknown or ill-typed field is
// returned too: [Doc.Judge] refuses it and [Doc.Apply] skips it, alone.
func DecodeOps(data []byte) ([]Op, error) {
	if len(data) <= maxInputBytes {
		if ops, err := decodeCompact(string(data)); err == nil {
			return ops, nil
		}
	}
	list, err := parseJSON(data) // It drops white space, and says where the syntax is wrong.
	if err != nil {
		return nil, fmt.Errorf("ops: %w", err)
	}
	return decodeCompact(string(list))
}

// DecodeBentoOps is [DecodeOps] for ops that a Bento editor made. Like Bento it passes
// over the fields that it does not know, which later editors add as hints.
func DecodeBentoOps(data []byte) ([]Op, error) {
	ops, err := DecodeOps(data)
	for i := range ops {
		if ops[i].typ != opMalformed {
			continue
		}
		var known jsonv.Object
		for key, value := range jsonv.Value(ops[i].extra.raw).Members() {
			if isField(key) {
				known.Add(key, value)
			}
		}
		ops[i].decode(known.Value())
	}
	return ops, err
}

func isField(key string) bool {
	var op Op
	op.decodeField(key, jsonv.Null)
	return op.has != 0 || key == "a" || key == "s" || key == "l" || key == "op"
}

var errNotOps = errors.New("ops: not a JSON array of objects")

// decodeCompact reads an unchecked array that has no white space between its items.
func decodeCompact(text string) ([]Op, error) {
	if text == string(emptyList) {
		return nil, nil
	}
	const usualOpBytes = 80
	ops := make([]Op, 0, min(strings.Count(text, "{"), len(text)/usualOpBytes+1, maxBatchOps))
	var names sharedNames
	size := len(text)
	for before := "[{"; text != "]" || len(ops) == 0; before = ",{" {
		if !strings.HasPrefix(text, before) {
			return nil, errNotOps
		}
		if len(ops) == maxBatchOps {
			return nil, fmt.Errorf("ops: more than %d in one batch", maxBatchOps)
		}
		if len(ops) > spareOps+(size-len(text))/minOpBytes {
			return nil, errors.New("ops: the batch holds objects that are too short to be ops")
		}
		ops = append(ops, Op{})
		op := &ops[len(ops)-1]
		rest, ok := op.decodePlainSet(text[1:])
		if !ok {
			var item jsonv.Value
			item, rest = jsonv.Cut(text[1:])
			checked, err := jsonv.Parse(string(item))
			if err != nil {
				return nil, err
			}
			op.decode(checked)
		}
		op.A, op.k, text = names.share(op.A), names.share(op.k), rest
	}
	return ops, nil
}

// sharedNames gives the actors and keys of a batch one address each, most of the time.
// Registers compare them at every op, which is slow when they lie all over the batch.
type sharedNames [32]string

func (n *sharedNames) share(name string) string {
	if name == "" {
		return ""
	}
	known := &n[(int(name[0])+len(name)*7)%len(n)]
	if *known != name {
		*known = name
	}
	return *known
}

func (op *Op) decode(object jsonv.Value) {
	*op = Op{}
	wellTyped := true
	for key, value := range object.Members() {
		wellTyped = op.decodeField(key, value) && wellTyped
	}
	form := &opForms[op.typ]
	if !wellTyped || op.typ == opMalformed || op.has&^form.optional != form.required {
		*op = Op{A: op.A, S: op.S, L: op.L, extra: &opExtra{raw: string(object)}}
	}
}

func (op *Op) decodeField(key string, v jsonv.Value) (ok bool) {
	var field fieldSet
	switch key {
	case "a":
		op.A, ok = v.Unquote()
	case "s":
		op.S, ok = v.Uint()
	case "l":
		op.L, ok = v.Uint()
	case "op":
		for typ := opSet; !ok && int(typ) < len(opForms); typ++ {
			if ok = opForms[typ].name == v; ok {
				op.typ = typ
			}
		}
	case "sl":
		field = hasSl
		op.sl, ok = v.Unquote()
	case "el":
		field = hasEl
		op.node, ok = v.Unquote()
	case "id":
		field = hasID
		op.node, ok = v.Unquote()
	case "k":
		field = hasK
		op.k, ok = v.Unquote()
	case "v":
		field, op.v, ok = hasV, v, true
	case "node":
		field, op.v, ok = hasNode, v, v.IsObject()
	default:
		if op.extra == nil {
			op.extra = new(opExtra)
		}
		field, ok = op.extra.decodeField(key, v)
	}
	op.has |= field
	return ok
}

func (x *opExtra) decodeField(key string, v jsonv.Value) (field fieldSet, ok bool) {
	switch key {
	case "kind":
		field = hasKind
		x.kind, ok = v.Unquote()
	case "ord":
		field = hasOrd
		x.ord, ok = v.Unquote()
	case "cas":
		field = hasCas
		x.cas, ok = decodeStrings(v)
	case "sd":
		field = hasSd
		x.seed, ok = parseStamp(v)
	case "base":
		field, x.base, ok = hasBase, v, true
	case "del":
		field = hasDel
		x.del, ok = decodeStrings(v)
	case "ins":
		field = hasIns
		x.ins, ok = decodeInsertions(v)
	case "do":
		field = hasDo
		x.do, ok = v.Unquote()
	case "re":
		field = hasRe
		x.reply, ok = v.Unquote()
	}
	return field, ok
}

func decodeStrings(v jsonv.Value) (items []string, ok bool) {
	for item := range v.Items() {
		s, ok := item.Unquote()
		if !ok {
			return nil, false
		}
		items = append(items, s)
	}
	return items, v.IsArray()
}

func decodeInsertions(v jsonv.Value) (groups []insertion, ok bool) {
	for item := range v.Items() {
		var group insertion
		var anchored, filled bool
		for key, member := range item.Members() {
			switch key {
			case "at":
				group.anchor, anchored = member.Unquote()
			case "toks":
				group.tokens, filled = decodeStrings(member)
			default:
				return nil, false
			}
		}
		if !anchored || !filled {
			return nil, false
		}
		groups = append(groups, group)
	}
	return groups, v.IsArray()
}
