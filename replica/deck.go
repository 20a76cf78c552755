package replica

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Deck is the Document of a deck room. A batch is a JSON array of ops.
type Deck struct{ doc *crdt.Doc }

// allowDeck is the table of roles: what each grant may change in a deck.
func (a Author) allowDeck(target crdt.Target) error {
	if a.Grant.FullWriter() {
		return nil
	}
	isWriter := a.Grant.Access.Role >= certs.Writer
	switch target.Kind {
	case crdt.TargetComment:
		switch {
		case a.mayWrite(target.Slide):
			return nil
		case !a.mayComment(target.Slide):
			return fmt.Errorf("%s may not comment on this slide", a.title())
		case target.Foreign:
			return errors.New("only a writer of this slide may change another person's comment")
		}
		return nil
	case crdt.TargetSlide:
		if a.mayWrite(target.Slide) {
			return nil
		}
		if isWriter {
			return errors.New("this slide is outside the writer's scope")
		}
	case crdt.TargetNewAsset:
		if !a.Grant.Access.Writes().IsZero() {
			return nil
		}
	case crdt.TargetSlideList:
		return fmt.Errorf("%s may not add, remove or move slides", a.title())
	}
	return fmt.Errorf("%s may not change this", a.title())
}

func (d *Deck) apply(by Author, body []byte) []Verdict {
	ops, err := crdt.DecodeOps(body)
	if err != nil {
		return dropWhole(fmt.Errorf("not a batch of ops: %w", err))
	}
	if by.limited() && !by.purse.pay(deckGrowth(ops, by), !slices.ContainsFunc(ops, func(op crdt.Op) bool { return !op.Deletes() })) {
		return dropWhole(by.purse.refusal)
	}
	verdicts := make([]Verdict, len(ops))
	author, allow := by.deckAuthor(), by.allowDeck
	for i := range ops {
		// What an op cannot have added is given back. Charges bring on a weighing, which
		// small ops must not be able to force.
		refund := 0
		if by.limited() && ops[i].SetsColumns() {
			refund = max(0, blankCellsBytes-blankCellBytes*d.doc.TableCells(&ops[i]))
		}
		target, err := d.doc.Judge(&ops[i], author, allow)
		verdicts[i] = Verdict{Target: target.String(), Section: target.Slide, Change: ops[i].Name()}
		if err != nil {
			verdicts[i].Dropped = err.Error()
		}
		if by.limited() {
			if err != nil {
				refund = deckGrowth(ops[i:i+1], by)
			}
			if err != nil && i == 0 {
				refund -= opBytes // The actor's sequence number is still recorded.
			}
			by.purse.paid -= int64(refund)
		}
	}
	return verdicts
}

const (
	opBytes = 64 // stamps, a digest and lengths
	// A table has a slot for each cell and two for each line.
	tableFactor, tableBytes = 24, 1 << 20
	// Setting a table's columns spells out its blank cells: one, and those of the largest table.
	blankCellBytes, blankCellsBytes = 13, 256 << 10
)

// deckGrowth is at least the weight that ops add to a deck, if they neither insert
// nor delete a slide.
func deckGrowth(ops []crdt.Op, by Author) (growth int) {
	for i := range ops {
		text := crdt.EncodeOps(ops[i : i+1]) // A number can be longer than it was sent.
		growth += opBytes + deckWeight(text)
		switch name := ops[i].Name(); {
		case name == "cmt":
			growth += deckWeight([]byte(by.Who + by.Byline()))
		case name == "tbl":
			growth += min(tableFactor*len(text), tableBytes)
		case ops[i].SetsColumns():
			growth += blankCellsBytes
		}
	}
	return growth
}

// deckWeight counts the bytes that will take more space once their text is edited.
func deckWeight(data []byte) int {
	return len(data) + 2*(bytes.Count(data, []byte("<"))+bytes.Count(data, []byte("&"))) + bytes.Count(data, []byte("\x7f"))
}

func (a Author) deckAuthor() crdt.Author {
	return crdt.Author{Actor: a.Actor, Who: a.Who, Name: a.Byline()}
}

// Content returns the deck's JSON.
func (d *Deck) Content() []byte { return d.doc.JSON() }

// Diff implements Document.
func (d *Deck) Diff(content []byte, by Author) ([]byte, error) {
	return encodeBatch(d.doc.Diff(content, by.deckAuthor()))
}

// Splice returns the batch for typing in the text of a node, without a look at
// the rest of the deck. at and remove count tokens: characters, tags and entities.
func (d *Deck) Splice(node string, at, remove int, insert string, by Author) ([]byte, error) {
	return encodeBatch(d.doc.Splice(node, at, remove, insert, by.deckAuthor()))
}

// Tokens returns the text of a node, as Splice counts it.
func (d *Deck) Tokens(node string) ([]string, error) { return d.doc.Tokens(node) }

func encodeBatch(ops []crdt.Op, err error) ([]byte, error) {
	if err != nil || len(ops) == 0 {
		return nil, err
	}
	return crdt.EncodeOps(ops), nil
}

func (d *Deck) clone() Document    { return &Deck{d.doc.Clone()} }
func (d *Deck) checkpoint() []byte { return d.doc.Checkpoint() }
func (d *Deck) weight() int        { return deckWeight(d.checkpoint()) }

func checkDeck(content []byte) error {
	doc, err := crdt.LoadOrdered(content, crdt.Author{Actor: "0", Who: "0"})
	if err != nil {
		return err
	}
	if list := doc.Shape().Parents; !jsonv.Value(doc.JSON()).Get(list).IsArray() {
		return fmt.Errorf("not a deck: it has no list %q", list)
	}
	return nil
}

func loadDeck(content []byte, by Author) (Document, error) {
	return asDeck(crdt.LoadOrdered(content, by.deckAuthor()))
}

func restoreDeck(checkpoint []byte) (Document, error) { return asDeck(crdt.Restore(checkpoint)) }

func asDeck(doc *crdt.Doc, err error) (Document, error) {
	if err != nil {
		return nil, err
	}
	return &Deck{doc}, nil
}

func keepOps(body []byte, verdicts []Verdict) []byte {
	ops, err := crdt.DecodeOps(body)
	if err != nil || len(ops) != len(verdicts) { // It was dropped whole.
		return nil
	}
	kept := ops[:0]
	for i, op := range ops {
		if verdicts[i].Dropped == "" {
			kept = append(kept, op)
		}
	}
	body, _ = encodeBatch(kept, nil)
	return body
}
