package rga

import (
	"errors"
	"iter"
	"maps"
	"slices"
)

// Token is one entry of a text's saved state.
type Token struct {
	ID      ID
	Text    string
	Deleted bool
}

// All yields every token in document order, deleted ones included.
func (t *Text) All() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for r := range t.tree.allRuns() {
			first := t.tree.id(r.span, r.serial)
			for i, cell := range t.content.of(r) {
				if !yield(Token{first.step(uint32(i)), t.content.text(cell), r.deleted}) {
					return
				}
			}
		}
	}
}

// Pending returns, in order, the ids that were deleted and have not arrived.
func (t *Text) Pending() []ID {
	if len(t.pending) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(t.pending), ID.Compare)
}

// Build returns the text whose [Text.All] and [Text.Pending] are as given.
func Build(seed Seed, tokens []Token, pending []ID) (*Text, error) {
	t := newText(seed, len(tokens))
	for _, token := range tokens {
		t.content.add(token.Text)
		if err := t.loadRun(token.ID, 1, token.Deleted); err != nil {
			return nil, err
		}
	}
	return t.loaded(pending)
}

// loadRun puts the newest count tokens of the content at the end of the text.
func (t *Text) loadRun(first ID, count uint32, deleted bool) error {
	if !t.Fits(0, 0) {
		return ErrTooLarge
	}
	if !first.valid() || !first.step(count-1).valid() {
		return ErrInvalidID
	}
	span := t.tree.add(first, uint32(len(t.content.cells))-count, count, false)
	t.tree.place(t.tree.endCursor(), span, count, deleted)
	return nil
}

// loaded makes t usable after the last loadRun.
func (t *Text) loaded(pending []ID) (*Text, error) {
	if t.seed.L > maxLamport {
		return nil, ErrInvalidID
	}
	if !t.tree.sort() {
		return nil, ErrDuplicateID
	}
	if err := t.Delete(pending...); err != nil {
		return nil, err
	}
	return t, nil
}

// Unite adds to t the tokens and deletions of other, which must have the same
// seed. A token that t lacks goes after its predecessor in other, past greater ids.
func (t *Text) Unite(other *Text) error {
	if t.seed != other.seed {
		return errors.New("texts with different seeds cannot be united")
	}
	type arrival struct {
		previous, id ID
		text         string
	}
	var (
		missing  []arrival
		deleted  []ID
		previous ID
	)
	for token := range other.All() {
		if !t.Has(token.ID) {
			missing = append(missing, arrival{previous, token.ID, token.Text})
		}
		if token.Deleted {
			deleted = append(deleted, token.ID)
		}
		previous = token.ID
	}
	pending := other.Pending()
	if !t.Fits(len(missing), t.countUnknown(pending)) {
		return ErrTooLarge
	}
	for _, token := range missing {
		if err := t.Insert(token.previous, token.id, []string{token.text}); err != nil {
			return err
		}
	}
	return t.Delete(append(deleted, pending...)...)
}
