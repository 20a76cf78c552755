// Package rga is Bento's replicated text: a sequence of tokens in which each
// insert follows its anchor, greater ids first, and deleted tokens stay as anchors.
//
// Strings hold WTF-8, since a token may be half of a surrogate pair. A method
// that returns an error has changed nothing. A [Text] may be read by several
// goroutines at once, but not while one changes it.
package rga

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Reasons for which a change or a saved state is refused.
var (
	ErrUnknownAnchor = errors.New("the anchor of a text insert is unknown")
	ErrDuplicateID   = errors.New("a token id is in use already")
	ErrInvalidID     = errors.New("a token id is malformed")
	ErrTooLarge      = fmt.Errorf("a text may hold %d tokens and %d early deletions", MaxTokens, MaxPending)
)

// Text is the state of one replicated text.
type Text struct {
	seed    Seed
	content content
	tree    tree
	pending map[ID]struct{} // deleted before they arrived
}

func newText(seed Seed, capacity int) *Text {
	t := &Text{seed: Seed{seed.L, strings.Clone(seed.Hash)}}
	t.content.cells = make([]rune, 0, capacity)
	t.tree.leafOf = make([]int32, 0, capacity)
	t.tree.leaves = []leaf{{parent: none, next: none}}
	return t
}

// New returns a text that holds the tokens of base, with the seed's ids.
func New(seed Seed, base string) (*Text, error) {
	tokens := Tokenize(base)
	t := newText(seed, len(tokens))
	if err := t.Insert(ID{}, ID{L: seed.L, Actor: t.seed.Hash, Seed: true}, tokens); err != nil {
		return nil, err
	}
	return t, nil
}

// Seed returns the seed that t started from.
func (t *Text) Seed() Seed { return t.seed }

// Len returns the number of live tokens.
func (t *Text) Len() int { return int(t.tree.live) }

// Clock returns the greatest Lamport value in the id of a token, live or deleted.
func (t *Text) Clock() (l uint64) {
	for i, s := range t.tree.spans {
		l = max(l, t.tree.id(uint32(i), s.serial+s.length-1).L)
	}
	return l
}

// Has reports whether id is the head or a token of t, live or deleted.
func (t *Text) Has(id ID) bool {
	_, ok := t.tree.serial(id)
	return ok || id == ID{}
}

// Fits reports whether t stays within its limits after so many more inserted
// tokens and deletions of unknown ids.
func (t *Text) Fits(inserted, pending int) bool {
	return len(t.content.cells)+inserted <= MaxTokens && len(t.pending)+pending <= MaxPending
}

// CheckInsert returns the error that [Text.Insert] of count tokens would.
func (t *Text) CheckInsert(anchor, first ID, count int) error {
	if !t.Has(anchor) {
		return ErrUnknownAnchor
	}
	return t.checkNew(first, count)
}

func (t *Text) checkNew(first ID, count int) error {
	if !t.Fits(count, 0) {
		return ErrTooLarge
	}
	if !first.valid() {
		return ErrInvalidID
	}
	for id := first; id.N-first.N < uint32(count); id.N++ {
		if !id.valid() {
			return ErrInvalidID
		}
		if t.Has(id) {
			return ErrDuplicateID
		}
	}
	return nil
}

// Insert adds tokens after anchor, past any that follow it with ids above first.
// They get the ids first, first with N+1, and so on.
func (t *Text) Insert(anchor, first ID, tokens []string) error {
	var at cursor
	if anchor != (ID{}) {
		serial, ok := t.tree.serial(anchor)
		if !ok {
			return ErrUnknownAnchor
		}
		at = t.tree.behind(serial)
	}
	if err := t.checkNew(first, len(tokens)); err != nil || len(tokens) == 0 {
		return err
	}
	at = t.tree.skipGreater(at, first)
	serial, count := uint32(len(t.content.cells)), uint32(len(tokens))
	for _, token := range tokens {
		t.content.add(token)
	}
	if first.N > 0 || count == 1 {
		t.tree.place(at, t.tree.add(first, serial, count, true), count, false)
	} else { // The first token counts in L and the rest in N.
		second := first
		second.N++
		t.tree.place(at, t.tree.add(first, serial, 1, true), 1, false)
		t.tree.place(t.tree.behind(serial), t.tree.add(second, serial+1, count-1, true), count-1, false)
	}
	for i := uint32(0); i < count && len(t.pending) > 0; i++ {
		if _, ok := t.pending[first]; ok {
			delete(t.pending, first)
			t.tree.erase(t.tree.before(serial+i), 1)
		}
		first.N++
	}
	return nil
}

// Delete marks tokens as deleted. An unknown id is kept until its token arrives.
func (t *Text) Delete(ids ...ID) error {
	if !t.Fits(0, len(ids)) && !t.Fits(0, t.countUnknown(ids)) {
		return ErrTooLarge
	}
	for len(ids) > 0 {
		count := uint16(1)
		if serial, ok := t.tree.serial(ids[0]); ok {
			at := t.tree.before(serial)
			left := min(int(t.tree.run(at).length-at.offset), len(ids))
			for int(count) < left && ids[count] == ids[0].step(uint32(count)) {
				count++
			}
			t.tree.erase(at, count)
		} else if ids[0].valid() {
			t.await(ids[0])
		}
		ids = ids[count:]
	}
	return nil
}

func (t *Text) countUnknown(ids []ID) (count int) {
	for _, id := range ids {
		if _, waiting := t.pending[id]; !waiting && !t.Has(id) {
			count++
		}
	}
	return count
}

func (t *Text) await(id ID) {
	if t.pending == nil {
		t.pending = map[ID]struct{}{}
	}
	id.Actor = strings.Clone(id.Actor)
	t.pending[id] = struct{}{}
}

// Locate turns a local edit, which replaces the live tokens from position start
// up to end, into the ids to delete and the anchor to insert after. It changes
// nothing, and panics unless 0 <= start <= end <= t.Len().
func (t *Text) Locate(start, end int) (deleted []ID, anchor ID) {
	if start < 0 || start > end || end > t.Len() {
		panic(fmt.Sprintf("rga: range [%d:%d] of %d tokens", start, end, t.Len()))
	}
	if start > 0 {
		at := t.tree.seek(int32(start - 1))
		r := t.tree.run(at)
		anchor = t.tree.id(r.span, r.serial+uint32(at.offset))
	}
	if start == end {
		return nil, anchor
	}
	deleted = make([]ID, 0, end-start)
	for start < end {
		at := t.tree.seek(int32(start))
		r := t.tree.run(at)
		for serial := r.serial + uint32(at.offset); serial < r.end() && start < end; serial++ {
			deleted = append(deleted, t.tree.id(r.span, serial))
			start++
		}
	}
	return deleted, anchor
}

// Tokens returns the live tokens. After concurrent edits they may differ from
// Tokenize(t.String()), so positions for [Text.Locate] must come from here.
func (t *Text) Tokens() []string {
	tokens := make([]string, 0, t.Len())
	for r := range t.tree.allRuns() {
		for _, cell := range t.content.of(r)[:r.live()] {
			tokens = append(tokens, t.content.text(cell))
		}
	}
	return tokens
}

// String returns the live tokens, joined. It walks the whole text, so call it
// when the text is read rather than after each change.
func (t *Text) String() string {
	text := make([]byte, 0, t.Len())
	for r := range t.tree.allRuns() {
		for _, cell := range t.content.of(r)[:r.live()] {
			switch {
			case cell < 0:
				text = jsonv.Concat(text, t.content.text(cell))
			case cell < utf8.RuneSelf:
				text = append(text, byte(cell))
			default:
				text = jsonv.AppendRune(text, cell)
			}
		}
	}
	return string(text)
}

// Clone returns a copy that changes independently of t.
func (t *Text) Clone() *Text {
	c := &Text{seed: t.seed, tree: t.tree.clone()}
	c.content = content{slices.Clip(t.content.cells), slices.Clip(t.content.long)}
	for id := range t.pending {
		c.await(id)
	}
	return c
}
