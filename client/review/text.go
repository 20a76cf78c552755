package review

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// text is the text of a slide or element, as stored and as read.
type text struct {
	source string
	markup bool
	// visible has the entities decoded, and a line break for each tag, so that no
	// replacement can span one.
	visible string
	// offsets gives the place in source of each byte of visible, and of its end. It
	// is -1 inside a decoded entity.
	offsets []int
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// texts finds the texts of a deck, and reads each once however many suggestions it has.
type texts struct {
	shape crdt.Shape
	nodes map[Place]jsonv.Value
	read  map[Place]text
}

func textsOf(content []byte) texts {
	deck := jsonv.Value(content)
	all := texts{shapeOf(deck), map[Place]jsonv.Value{}, map[Place]text{}}
	for slide := range deck.Get(all.shape.Parents).Items() {
		id := textOf(slide, "id")
		for element := range slide.Get(all.shape.Children).Items() {
			all.nodes[Place{id, textOf(element, "id")}] = element
		}
		all.nodes[Place{Slide: id}] = slide
	}
	return all
}

func (all texts) at(place Place) (text, error) {
	t, known := all.read[place]
	if known {
		return t, nil
	}
	source, ok := all.nodes[place].Get(all.shape.Text).Unquote()
	switch {
	case all.nodes[Place{Slide: place.Slide}] == "":
		return t, fmt.Errorf("there is no slide %.60q", place.Slide)
	case all.nodes[place] == "":
		return t, fmt.Errorf("there is no element %.60q", place.Element)
	case !ok:
		return t, fmt.Errorf("%.120q has no text: name an element that has", place)
	}
	all.read[place] = readText(source, all.shape.Text == "html")
	return all.read[place], nil
}

func readText(source string, markup bool) text {
	t := text{source: source, markup: markup}
	var visible []byte
	done := 0
	copyTo := func(end int) {
		for visible = append(visible, source[done:end]...); done < end; done++ {
			t.offsets = append(t.offsets, done)
		}
	}
	if markup {
		for _, span := range tagsAndEntities(source) {
			copyTo(span[0])
			shown := "\n"
			if source[span[0]] == '&' {
				// Editors store typed spaces as non-breaking ones.
				shown = strings.ReplaceAll(html.UnescapeString(source[span[0]:span[1]]), "\u00a0", " ")
			}
			visible, t.offsets, done = append(visible, shown...), append(t.offsets, span[0]), span[1]
			for len(t.offsets) < len(visible) {
				t.offsets = append(t.offsets, -1)
			}
		}
	}
	copyTo(len(source))
	t.visible, t.offsets = string(visible), append(t.offsets, len(source))
	return t
}

// surroundings is the text on each side of a stretch.
type surroundings struct{ before, after string }

// resemble reports whether one side is as it was. An edge of the text is no evidence,
// unless the stretch was all of it.
func (s surroundings) resemble(was surroundings) bool {
	return s == was || was.before != "" && s.before == was.before || was.after != "" && s.after == was.after
}

// stretch is a part of a text's source.
type stretch struct {
	start, end int
	surroundings
}

func (t text) locate(old string) (stretch, error) {
	i := strings.Index(t.visible, old)
	switch {
	case i < 0 && strings.Contains(strings.ReplaceAll(t.visible, "\n", ""), old):
		return stretch{}, errors.New("the text to replace crosses a change of formatting: take one part at a time")
	case i < 0 || t.offsets[i] < 0 || t.offsets[i+len(old)] < 0:
		return stretch{}, fmt.Errorf("%.60q does not occur", old)
	case strings.LastIndex(t.visible, old) != i:
		return stretch{}, fmt.Errorf("%.60q occurs more than once: take in more words", old)
	}
	const reach = contextRunes * utf8.UTFMax
	end := i + len(old)
	before, after := []rune(t.visible[max(0, i-reach):i]), []rune(t.visible[end:min(end+reach, len(t.visible))])
	around := surroundings{string(before[max(0, len(before)-contextRunes):]), string(after[:min(len(after), contextRunes)])}
	return stretch{t.offsets[i], t.offsets[end], around}, nil
}

func (t text) replace(s stretch, with string) jsonv.Value {
	if t.markup {
		with = escaper.Replace(with)
	}
	return jsonv.Quote(t.source[:s.start] + with + t.source[s.end:])
}
