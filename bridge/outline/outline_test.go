package outline

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/crdt/rebase"
)

func deck(title string, slides []string) []byte {
	return fmt.Appendf(nil, `{"a":{"slides":[{}]},"slides":[%s],"title":%q}`, strings.Join(slides, ","), title)
}

// edited adds, removes, moves and changes a few slides.
func edited(rng *rand.Rand, by string, slides []string) []string {
	slides = slices.Clone(slides)
	for n := range rng.IntN(4) {
		i := rng.IntN(len(slides) + 1)
		switch move := rng.IntN(4); {
		case move == 0 || i == len(slides):
			slides = slices.Insert(slides, i, fmt.Sprintf(`{"id":"%s%d","elements":[]}`, by, n))
		case move == 1:
			slides = slices.Delete(slides, i, i+1)
		case move == 2:
			slides[0], slides[i] = slides[i], slides[0]
		default:
			slides[i] = strings.Replace(slides[i], "ebb", by+" ebb", 1)
		}
	}
	return slides
}

func TestOutlinesMergeAsWholeDocumentsDo(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var slides []string
		for i := range rng.IntN(6) {
			slides = append(slides, fmt.Sprintf(`{"id":"s%d","elements":[{"id":"e","html":"]} ebb"}]}`, i))
		}
		documents := [][]byte{deck("a", slides), deck("ab"[:1+rng.IntN(2)], edited(rng, "mine", slides)), deck("a", edited(rng, "theirs", slides))}
		var decks [3]*Deck
		for i, document := range documents {
			if decks[i] = Cut(document, decks[max(0, i-1)]); string(decks[i].JSON()) != string(document) {
				t.Fatalf("seed %d: %s came back as %s", seed, document, decks[i].JSON())
			}
		}
		for _, slide := range decks[1].Slides {
			if slices.Contains(slides, string(slide.JSON)) && !slices.Contains(decks[0].Slides, slide) {
				t.Fatalf("seed %d: %s is not shared", seed, slide.ID)
			}
		}
		want, wantLost, _ := rebase.Merge(documents[0], documents[1], documents[2])
		got, lost, err := Merge(decks[0], decks[1], decks[2])
		if err != nil || string(got.JSON()) != string(want) || !reflect.DeepEqual(lost, wantLost) || got.Equal(decks[2]) != (string(want) == string(documents[2])) {
			t.Fatalf("seed %d: %s\ngot  %s %v %v\nwant %s %v", seed, documents, got.JSON(), lost, err, want, wantLost)
		}
	}
}
