//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/bench/yjs/trace"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

const elementsPerSlide = 20

var ann = crdt.Author{Actor: "1ann", Who: "ann", Name: "Ann"}

// A job is the same bytes for every engine.
type job struct {
	name string
	// want is the document to end in, worked out without an engine.
	want string

	Kind string `json:"kind"` // apply, diff or merge
	Runs int    `json:"runs"`
	// Document and State are loaded before the clock starts.
	Document string `json:"document"`
	State    string `json:"state"`
	// Input is ops to apply, the edited document, or a fork with InputState.
	Input      string `json:"input"`
	InputState string `json:"inputState"`
}

// outcome returns the document that a result stands for.
func (j job) outcome(result string) string {
	if j.Kind != "diff" {
		return result
	}
	return string(applied(j.Document, result).JSON())
}

func applied(document, ops string) *crdt.Doc {
	doc := testorg.Must(crdt.Load([]byte(document)))
	doc.Apply(testorg.Must(crdt.DecodeOps([]byte(ops))))
	return doc
}

// A deck holds the x, y, w and h of each element.
type deck [][4]int

func newDeck(slides int) deck {
	d := make(deck, slides*elementsPerSlide)
	for i := range d {
		d[i] = [4]int{i % elementsPerSlide * 40, 432, 326, 25}
	}
	return d
}

func (d deck) String() string {
	var slides, elements jsonv.Array
	for i, box := range d {
		slide, element := i/elementsPerSlide, i%elementsPerSlide
		elements.Add(jsonv.Value(fmt.Sprintf(`{"id":"e%d","x":%d,"y":%d,"w":%d,"h":%d,"rotation":0,"opacity":1,"type":"text",`+
			`"html":"Point <b>%[1]d</b> of slide %[6]d","fontSize":27,"color":"#824df9"}`, element, box[0], box[1], box[2], box[3], slide)))
		if element == elementsPerSlide-1 {
			slides.Add(jsonv.Value(fmt.Sprintf(`{"id":"s%d","background":"#0e7949","notes":"","elements":%s}`, slide, elements.Value())))
		}
	}
	return `{"format":"bento/slides","version":1,"title":"Plan","slides":` + string(slides.Value()) + `}`
}

// move changes d at random, and returns the set ops of each actor. They take turns.
func (d deck) move(count int, actors ...string) []string {
	rng, batches := rand.New(rand.NewPCG(1, 1)), make([]jsonv.Array, len(actors))
	for n := range count {
		i, key, value, by := rng.IntN(len(d)), rng.IntN(4), rng.IntN(1000), n%len(actors)
		d[i][key] = value
		batches[by].Add(jsonv.Value(fmt.Sprintf(`{"a":%q,"s":%d,"l":%[2]d,"op":"set","sl":"s%d","el":"s%[3]d\u001fe%d","k":"%c","v":%d}`,
			actors[by], 1+n/len(actors), i/elementsPerSlide, i%elementsPerSlide, "xywh"[key], value)))
	}
	ops := make([]string, len(actors))
	for i := range batches {
		ops[i] = string(batches[i].Value())
	}
	return ops
}

func setsJob(slides int) job {
	d := newDeck(slides)
	j := job{name: "100,000 set ops", Kind: "apply", Runs: 3, Document: d.String()}
	j.Input = d.move(100_000, ann.Actor)[0]
	j.want = d.String()
	return j
}

func diffJob(slides int) job {
	d := newDeck(slides)
	j := job{name: "diff of a one-property edit", Kind: "diff", Runs: 20, Document: d.String()}
	d[len(d)/2][0]++
	j.Input, j.want = d.String(), d.String()
	return j
}

func mergeJob(slides int) job {
	d := newDeck(slides)
	base := d.String()
	ops := d.move(20*slides, ann.Actor, "2bob")
	ours, theirs := applied(base, ops[0]), applied(base, ops[1])
	return job{
		name: "merge of two forks", want: d.String(), Kind: "merge", Runs: 10,
		Document: string(ours.JSON()), State: string(ours.State()), Input: string(theirs.JSON()), InputState: string(theirs.State()),
	}
}

// traceJob has the txt ops that a peer would send for each transaction of a trace.
func traceJob(folder string) job {
	t := testorg.Must(trace.Read(filepath.Join(folder, "sveltecomponent.json.gz")))
	document := func(text string) string {
		return `{"slides":[{"id":"s","elements":[{"id":"e","html":` + string(jsonv.Quote(text)) + `}]}]}`
	}
	typist := testorg.Must(crdt.Load([]byte(document(""))))
	var log []crdt.Op
	var text string
	for _, txn := range t.Txns {
		for _, p := range txn.Patches {
			text = text[:p.Pos] + p.Insert + text[p.Pos+p.Delete:] // The trace is ASCII.
		}
		ops := testorg.Must(typist.Diff([]byte(document(text)), ann))
		typist.Apply(ops)
		log = append(log, ops...)
	}
	return job{
		name: fmt.Sprintf("sveltecomponent as %d txt ops", len(log)), want: document(t.EndContent),
		Kind: "apply", Runs: 1, Document: document(""), Input: string(crdt.EncodeOps(log)),
	}
}
