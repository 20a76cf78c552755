package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/replica"
)

// Blame works out who last changed each slide and element. Comments are no change
// to a deck. Give Note to Config.Record; the zero value is ready for use.
type Blame struct {
	created *Record
	slides  map[string]*slideBlame
}

type slideBlame struct {
	// inserted brought the slide, with whatever elements it had then.
	inserted, last *Record
	elements       map[string]*Record
}

// Line is the last change to a slide, or to one of its elements.
type Line struct {
	Slide   string  `json:"slide"`
	Element string  `json:"element,omitempty"`
	Last    *Record `json:"last"`
}

// Note takes the next record of the log.
func (b *Blame) Note(r *Record) error {
	if r.Entry == 1 {
		b.created, b.slides = r, map[string]*slideBlame{}
	}
	if r.Verdict != Accepted || r.Slide == "" || r.Change == changeComment {
		return nil
	}
	slide := b.slides[r.Slide]
	if slide == nil {
		slide = &slideBlame{elements: map[string]*Record{}}
		b.slides[r.Slide] = slide
	}
	slide.last = r
	if r.Element != "" {
		slide.elements[r.Element] = r
	} else if r.Change == deckChanges["ins"] {
		slide.inserted = r
		clear(slide.elements)
	}
	return nil
}

// Lines returns a line for each slide and element of a deck, in its order, or for
// each Yjs root that has been edited.
func (b *Blame) Lines(document replica.Document) (lines []Line) {
	if _, isDeck := document.(*replica.Deck); !isDeck {
		for _, root := range slices.Sorted(maps.Keys(b.slides)) {
			lines = append(lines, Line{Slide: root, Last: b.slides[root].last})
		}
		return lines
	}
	deck := jsonv.Value(document.Content())
	format, _ := deck.Get("format").Unquote()
	shape := crdt.ShapeOf(format)
	for slide := range deck.Get(shape.Parents).Items() {
		id, _ := slide.Get("id").Unquote()
		known := cmp.Or(b.slides[id], new(slideBlame))
		lines = append(lines, Line{Slide: id, Last: cmp.Or(known.last, b.created)})
		if shape.Children == "" {
			continue
		}
		for element := range slide.Get(shape.Children).Items() {
			name, _ := element.Get("id").Unquote()
			lines = append(lines, Line{Slide: id, Element: name, Last: cmp.Or(known.elements[name], known.inserted, b.created)})
		}
	}
	return lines
}
