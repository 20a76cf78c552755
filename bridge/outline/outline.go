// Package outline cuts a deck's JSON into slides, so that an edit costs about as much as
// the slides that it touches. The others are only compared with the state before.
package outline

import (
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Deck is one state of a deck. It is never changed.
type Deck struct {
	// Head is the document with its list of slides emptied.
	Head   jsonv.Value
	Slides []*Slide
	Shape  crdt.Shape
}

// Slide is shared by the states in which it is the same.
type Slide struct {
	ID   string
	JSON jsonv.Value
}

// Cut cuts a document as the engine writes it: compact, and with an id on each slide.
// like is another state of the same deck, or nil.
func Cut(document []byte, like *Deck) *Deck {
	rest := string(document)
	if like == nil {
		format, _ := jsonv.Value(rest).Get("format").Unquote()
		like = &Deck{Shape: crdt.ShapeOf(format)}
	}
	d, list := &Deck{Shape: like.Shape}, jsonv.Quote(like.Shape.Parents)
	var head jsonv.Object
	for len(rest) > len("{}") { // Each turn starts at a brace or a comma.
		var key, value jsonv.Value
		if key, rest = jsonv.Cut(rest[1:]); key == list && strings.HasPrefix(rest, ":[{") {
			value, rest = "[]", d.cutSlides(rest[1:], like.Slides)
		} else {
			value, rest = jsonv.Cut(rest[1:])
		}
		name, _ := key.Unquote()
		head.Add(name, value)
	}
	if d.Head = head.Value(); d.Head == like.Head {
		d.Head = like.Head
	}
	return d
}

// cutSlides reads a list that is not empty, and returns what follows it.
func (d *Deck) cutSlides(rest string, like []*Slide) string {
	d.Slides = make([]*Slide, 0, len(like))
	var places map[string]int
	for next := 0; rest[0] != ']'; next++ {
		rest = rest[1:]
		if next < len(like) && strings.HasPrefix(rest, string(like[next].JSON)) {
			d.Slides, rest = append(d.Slides, like[next]), rest[len(like[next].JSON):]
			continue
		}
		slide := new(Slide)
		slide.JSON, rest = jsonv.Cut(rest)
		slide.JSON = jsonv.Value(strings.Clone(string(slide.JSON))) // so as not to keep the whole document
		slide.ID, _ = slide.JSON.Get("id").Unquote()
		if next >= len(like) || like[next].ID != slide.ID {
			if places == nil {
				places = placesOf(like)
			}
			if place, found := places[slide.ID]; !found {
				next--
			} else if next = place; like[place].JSON == slide.JSON {
				slide = like[place]
			}
		}
		d.Slides = append(d.Slides, slide)
	}
	return rest[1:]
}

func placesOf(slides []*Slide) map[string]int {
	places := make(map[string]int, len(slides))
	for i, slide := range slides {
		places[slide.ID] = i
	}
	return places
}

// WithHead returns the deck with another head.
func (d *Deck) WithHead(head jsonv.Value) *Deck { return &Deck{head, d.Slides, d.Shape} }

// Equal reports whether two states are the same. other may be nil.
func (d *Deck) Equal(other *Deck) bool {
	return other != nil && jsonv.Equal(d.Head, other.Head) &&
		slices.EqualFunc(d.Slides, other.Slides, func(a, b *Slide) bool { return a == b || a.JSON == b.JSON })
}

// JSON returns the whole document.
func (d *Deck) JSON() []byte { return d.join(func(s *Slide) jsonv.Value { return s.JSON }) }

func (d *Deck) join(render func(*Slide) jsonv.Value) []byte {
	if len(d.Slides) == 0 {
		return []byte(d.Head)
	}
	items := make([]string, len(d.Slides))
	for i, slide := range d.Slides {
		items[i] = string(render(slide))
	}
	return []byte(d.Head.With(d.Shape.Parents, jsonv.Value("["+strings.Join(items, ",")+"]")))
}

// Merge is rebase.Merge, which is shown only the ids of the slides that mine has left alone.
func Merge(base, mine, theirs *Deck) (*Deck, []rebase.Conflict, error) {
	touched, inBase := map[string]bool{}, placesOf(base.Slides)
	for _, slide := range mine.Slides {
		if place, found := inBase[slide.ID]; !found || base.Slides[place].JSON != slide.JSON {
			touched[slide.ID] = true
		}
	}
	hollow := func(s *Slide) jsonv.Value {
		if touched[s.ID] {
			return s.JSON
		}
		return `{"id":` + jsonv.Quote(s.ID) + `}`
	}
	document, lost, err := rebase.Merge(base.join(hollow), mine.join(hollow), theirs.join(hollow))
	if err != nil {
		return nil, nil, err
	}
	merged, inTheirs := Cut(document, &Deck{Shape: theirs.Shape}), placesOf(theirs.Slides)
	for i, slide := range merged.Slides {
		if !touched[slide.ID] { // A merge brings back no slide that they have deleted.
			merged.Slides[i] = theirs.Slides[inTheirs[slide.ID]]
		}
	}
	return merged, lost, nil
}
