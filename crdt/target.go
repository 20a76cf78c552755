package crdt

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// TargetKind is the sort of thing that an op changes.
type TargetKind uint8

// The zero kind is the one that takes the widest grant.
const (
	TargetDocument  TargetKind = iota // a property of the document, or an existing asset
	TargetSlideList                   // a slide is inserted, deleted or moved
	TargetNewAsset                    // an entry whose key is in neither assets nor blobs
	TargetSlide                       // a slide's properties, text or elements
	TargetComment                     // a thread or reply
)

// Target is all that an op can change.
type Target struct {
	Kind    TargetKind
	Slide   string
	Element string
	Key     string // the property, or "<map>.<entry>"
	Comment string // the thread
	Reply   string

	// Foreign says that the op edits, deletes or restores another person's comment,
	// or deletes a thread that holds their replies.
	Foreign bool
}

// String names the target: "title", "slide s1", "slide s1/el2 x" or
// "slide s1 comment c1". A part that a terminal could misread is quoted.
func (t Target) String() string {
	var name strings.Builder
	name.Grow(len("slide / ") + len(t.Slide) + len(t.Element) + len(t.Key))
	for _, part := range [...][2]string{
		{"slide ", t.Slide}, {"/", t.Element}, {" ", t.Key}, {" comment ", t.Comment}, {" reply ", t.Reply},
	} {
		prefix, text := part[0], part[1]
		if text == "" {
			continue
		}
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
			text = strconv.Quote(text)
		}
		name.WriteString(prefix)
		name.WriteString(text)
	}
	if name.Len() == 0 {
		return "document"
	}
	return strings.TrimPrefix(name.String(), " ")
}

// target is a property of the node at p, or with an empty key the node itself.
func (p path) target(key string) Target {
	if p.isRoot() {
		return Target{Kind: TargetDocument, Key: key}
	}
	return Target{Kind: TargetSlide, Slide: p.slide, Element: p.element, Key: key}
}
