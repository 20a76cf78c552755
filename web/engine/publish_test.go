package engine

import (
	"fmt"
	"strings"
	"testing"
)

func TestThePageIsSentOnlyTheSlidesThatDiffer(t *testing.T) {
	var p publisher
	for _, c := range [][2]string{
		{"a1 b1", "[a b] [a b]"}, {"a1 b2", "[] [b]"}, {"b2 a1", "[b a] []"}, {"c1 b2 a2", "[c b a] [c a]"}, {"c1 b2 a2", "[] []"}, {"a2", "[a] []"},
	} {
		var slides, sent []string
		for slide := range strings.FieldsSeq(c[0]) {
			slides = append(slides, fmt.Sprintf(`{"id":%q,"version":%s}`, slide[:1], slide[1:]))
		}
		change := p.deckChange([]byte(`{"slides":[`+strings.Join(slides, ",")+`]}`), 0)
		for _, slide := range change.Slides {
			sent = append(sent, slide.ID)
		}
		if got := fmt.Sprint(change.Order, sent); got != c[1] {
			t.Errorf("for %s: got %s, want %s", c[0], got, c[1])
		}
	}
}
