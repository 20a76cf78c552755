// Package rebase merges the edits made to a document file into a document that
// has changed since the file was saved.
//
// Slides, elements, comments and replies merge by id, declared maps by key, tables
// by cell and the text property by stretches of words. Any other property is one
// value, and mine wins if both sides changed it. My deletion of a node wins over
// their edit to it; my edit to a node that they deleted is reported as a [Conflict].
package rebase

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Conflict is an edit of mine that the merged document lacks.
type Conflict struct {
	Target string // as [crdt.Target] prints it
	Reason string
}

// Merge returns theirs with the changes that turned base into mine, less those that
// it has already. If that leaves none, the result is theirs itself; otherwise it is
// canonical JSON. The order of keys, the spelling of numbers, comments' authors and
// the properties "modified", "collab", "format" and "version" are never changes.
func Merge(base, mine, theirs []byte) (merged []byte, lost []Conflict, err error) {
	return MergeAgain(base, base, mine, theirs)
}

// MergeAgain is [Merge] for a second edit of the same base, as when an editor saves
// twice without reloading. The changes of the first, taken, have been sent already.
// A part of mine counts as changed only if it differs from both base and taken, and
// is then merged with taken as its base. So it takes nothing back: see [Undoes].
func MergeAgain(base, taken, mine, theirs []byte) (merged []byte, lost []Conflict, err error) {
	documents, shape, err := parseSides([sides][]byte{base, taken, mine, theirs})
	if err != nil {
		return nil, nil, err
	}
	m := merger{shape: shape}
	if list := m.shape.Parents; documents[sent].Get(list).IsArray() && !documents[my].Get(list).IsArray() {
		return nil, nil, fmt.Errorf("%s: it has no list %q", my, list) // More likely the wrong file than an edit.
	}
	result := m.object(place{}, documents)
	switch {
	case m.err != nil:
		return nil, nil, m.err
	case result == documents[their]:
		return theirs, m.lost, nil
	}
	return []byte(result), m.lost, nil
}

// Undoes reports whether mine lacks some of the changes that turned base into taken, and
// keeps more. It is then most likely an edit of taken. But two editors that make the same
// changes when they save look no different, so whoever acts on this must keep taken.
func Undoes(base, taken, mine []byte) bool {
	v, shape, err := parseSides([sides][]byte{base, taken, mine, taken})
	if err != nil || v[old] == v[sent] {
		return false
	}
	// differences counts how mine differs from a side once that has my new changes.
	differences := func(from side) int {
		v[their] = v[from]
		return distance((&merger{shape: shape}).object(place{}, v), v[my])
	}
	undone := differences(sent)
	return undone > 0 && differences(old) > undone
}

// distance counts the ops that lead from one document to another. It is 0 if the
// engine refuses either.
func distance(from, to jsonv.Value) int {
	if from == to {
		return 0
	}
	by := crdt.Author{Actor: "0"}
	doc, err := crdt.LoadOrdered([]byte(from), by)
	if err != nil {
		return 0
	}
	ops, _ := doc.Diff([]byte(to), by)
	return len(ops)
}

func parseSides(texts [sides][]byte) (documents values, shape crdt.Shape, err error) {
	for s, data := range texts {
		if same := slices.IndexFunc(documents[:s], func(v jsonv.Value) bool { return string(v) == string(data) }); same >= 0 {
			documents[s] = documents[same]
		} else if documents[s], err = parse(data); err != nil {
			return documents, shape, fmt.Errorf("%s: %w", side(s), err)
		}
	}
	format, _ := documents[their].Get("format").Unquote()
	return documents, crdt.ShapeOf(format), nil
}

func parse(data []byte) (jsonv.Value, error) {
	if len(data) > maxDocumentBytes {
		return "", fmt.Errorf("larger than %d MiB", maxDocumentBytes>>20)
	}
	document, err := jsonv.Parse(string(data))
	if err == nil && !document.IsObject() {
		err = errors.New("not a JSON object")
	}
	return document, err
}

// A side is one of the four versions that a merge compares.
type side int

const (
	old  side = iota // base
	sent             // taken, which in a plain merge is base
	my
	their
	sides
)

func (s side) String() string {
	return [...]string{"the base document", "the earlier edit", "the edited document", "the current document"}[s]
}

// values holds one part of the document as each side has it, or lacks it.
type values [sides]jsonv.Value

// untouched is the quick test that the part is no change of mine.
func (v values) untouched() bool { return v[my] == v[old] || v[my] == v[sent] }

func (v values) changed() bool { return !jsonv.Equal(v[my], v[old]) && !jsonv.Equal(v[my], v[sent]) }

// whole merges a part that has no parts of its own.
func (v values) whole() jsonv.Value {
	if v.changed() && !jsonv.Equal(v[my], v[their]) {
		return v[my]
	}
	return v[their]
}

// orEmpty returns merged, unless it is empty and a side has its own way to say so.
func (v values) orEmpty(merged jsonv.Value) jsonv.Value {
	switch {
	case !empty(merged):
		return merged
	case empty(v[their]):
		return v[their]
	case empty(v[my]):
		return v[my]
	}
	return merged
}

func empty(v jsonv.Value) bool { return absent(v) || v == "[]" || v == "{}" }

func absent(v jsonv.Value) bool { return v == "" || v == jsonv.Null }

// kind is a sort of object, whose properties merge by rules of their own.
type kind int

const (
	document kind = iota
	slide
	element
	thread
	reply
	record // a declared map, or a table's row, column or cell
)

// place is an object's kind and where in the document it is.
type place struct {
	kind kind
	crdt.Target
}

func (p place) child(k kind, id string) place {
	p.kind = k
	switch k {
	case slide:
		p.Slide = id
	case element:
		p.Element = id
	case thread:
		p.Comment = id
	case reply:
		p.Reply = id
	case document, record:
	}
	return p
}

type merger struct {
	shape crdt.Shape
	lost  []Conflict
	err   error // the first fault in a list of ids
}

// object merges property by property. Keys keep their order, with my new ones last.
func (m *merger) object(p place, v values) jsonv.Value {
	if v.untouched() {
		return v[their]
	}
	var members parts
	for _, s := range [...]side{their, my, sent, old} {
		for key, value := range v[s].Members() {
			members.of(key)[s] = value
		}
	}
	var rows, columns jsonv.Value
	isTable := p.kind == slide || p.kind == element
	if isTable {
		rows, columns = m.table(p, *members.of(rowsKey), *members.of(columnsKey))
	}
	var merged jsonv.Object
	for i, key := range members.keys {
		switch {
		case isTable && key == rowsKey:
			merged.Add(key, rows)
		case isTable && key == columnsKey:
			merged.Add(key, columns)
		default:
			merged.Add(key, m.property(p, key, members.values[i]))
		}
	}
	return merged.Value()
}

// parts gathers the sides' values by key or id, in order of first mention.
type parts struct {
	keys   []string
	values []values
	index  map[string]int
}

// of returns a pointer that is good until the next call.
func (p *parts) of(key string) *values {
	i, ok := p.index[key]
	if !ok {
		if p.index == nil {
			p.index = map[string]int{}
		}
		i, p.index[key] = len(p.keys), len(p.keys)
		p.keys, p.values = append(p.keys, key), append(p.values, values{})
	}
	return &p.values[i]
}

func (m *merger) property(p place, key string, v values) jsonv.Value {
	isNode, isComment := p.kind == slide || p.kind == element, p.kind == thread || p.kind == reply
	switch {
	case v.untouched(),
		p.kind == document && slices.Contains([]string{"modified", "collab", "format", "version"}, key),
		isComment && key == "author":
		return v[their]
	case p.kind == document && key == m.shape.Parents:
		return m.list(p, key, slide, v)
	case p.kind == document && slices.Contains(m.shape.Maps, key):
		return m.entries(v)
	case p.kind == slide && key == m.shape.Children && key != "":
		return m.list(p, key, element, v)
	case p.kind == slide && key == "comments":
		return m.list(p, key, thread, v)
	case p.kind == thread && key == "replies":
		return m.list(p, key, reply, v)
	case isNode && key == m.shape.Text:
		return mergeText(v)
	}
	return v.whole()
}

// entries merges a declared map.
func (m *merger) entries(v values) jsonv.Value {
	if slices.ContainsFunc(v[:], func(side jsonv.Value) bool { return !absent(side) && !side.IsObject() }) {
		return v.whole()
	}
	return v.orEmpty(m.object(place{kind: record}, v))
}

// edited reports whether mine holds a change to an object, whatever theirs is.
func (m *merger) edited(p place, v values) bool {
	if v[their] = v[sent]; v[their] == "" {
		v[their] = v[old]
	}
	trial := merger{shape: m.shape}
	return trial.object(p, v) != v[their] || trial.lost != nil || trial.err != nil
}
