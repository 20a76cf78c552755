package review_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/client/review"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

var (
	now = time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	box = review.Place{Slide: "s", Element: "e"}
)

func deck(html string) []byte {
	return []byte(`{"slides":[{"id":"s","elements":[{"id":"e","html":` + string(jsonv.Quote(html)) + `}]}]}`)
}

func suggested(t *testing.T, html, old, next string) ([]byte, string) {
	content, id, err := review.Suggest(deck(html), review.Replacement{Place: box, Old: old, New: next}, "why", now)
	if err != nil {
		t.Fatal(err)
	}
	return content, id
}

func swap(content []byte, old, next string) []byte {
	return []byte(strings.Replace(string(content), old, next, 1))
}

func TestAcceptingChangesOnlyTheSuggestedWords(t *testing.T) {
	for _, c := range [][4]string{
		{"one two three", "two", "2", "one 2 three"},
		{"one two", " two", "", "one"},
		{`<b class="b">b</b>`, "b", "<img src=x>", `<b class="b">&lt;img src=x&gt;</b>`},
		{`<a title="a > amp">R&amp;D</a> amp`, "amp", "&", `<a title="a > amp">R&amp;D</a> &amp;`},
		{"R&amp;D&nbsp;team 😀", "R&D team", "lab", "lab 😀"},
	} {
		content, id := suggested(t, c[0], c[1], c[2])
		content = testorg.Must(review.Accept(content, id, now))
		if want := deck(c[3]); !strings.HasPrefix(string(content), string(want[:len(want)-len("}]}")])) {
			t.Errorf("%q gave %s", c, content)
		}
		if s := review.Suggestions(content); len(s) != 1 || s[0].State != review.Accepted || s[0].Note != "why" {
			t.Errorf("%+v", s)
		}
		if _, err := review.Accept(content, id, now); err == nil {
			t.Error("a suggestion was accepted twice")
		}
	}
}

func TestTextThatCannotBeSuggestedOn(t *testing.T) {
	for _, c := range [][4]string{
		{"aaa", "aa", "b", "more than once"},
		{"a <b>b</b>", "a b", "c", "formatting"},
		{"<span>a</span>", "span", "c", "does not occur"},
		{"a", "", "c", "text to replace"},
		{"a", "a", "\u202eb", "control"},
	} {
		if _, _, err := review.Suggest(deck(c[0]), review.Replacement{Place: box, Old: c[1], New: c[2]}, "", now); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q gave %v", c, err)
		}
	}
}

func TestASuggestionNoticesThatItsTextMovedOn(t *testing.T) {
	const text = "we will spend ten million in May"
	content, id := suggested(t, text, "ten", "two")
	for next, moved := range map[string]bool{
		"we will spend ten million in June":    false,
		"we will spend nine million in May":    true,
		"spend ten million and ten more":       true,
		"we hire ten people, and spend nought": true,
	} {
		edited := swap(content, text, next)
		_, err := review.Accept(edited, id, now)
		if errors.Is(err, review.ErrMovedOn) != moved || (review.Suggestions(edited)[0].State == review.Outdated) != moved {
			t.Errorf("%q gave %v", next, err)
		}
	}
}

func TestAnEditedSuggestionIsNoLongerOne(t *testing.T) {
	content, id := suggested(t, "ten", "ten", "two")
	data, wording := swap(content, `"new":"two"`, `"new":"six"`), swap(content, `\"two\"`, `\"six\"`)
	for _, edited := range [][]byte{data, wording, swap(data, `\"two\"`, `\"six\"`)} {
		if _, err := review.Accept(edited, id, now); err == nil || len(review.Suggestions(edited)) > 0 {
			t.Errorf("%s was accepted", edited)
		}
	}
	carried := review.CarryOver(swap(content, `"text"`, `"author":"Lee","text"`), "Kim")
	if s := review.Suggestions(carried); len(s) != 1 || !strings.HasPrefix(s[0].Note, "Lee wrote:") {
		t.Errorf("after a rotation: %+v", s)
	}
}

func TestAnAmbiguousIDChangesNothing(t *testing.T) {
	content := []byte(`{"slides":[{"id":"a","comments":[{"id":"c","text":"1"}]},{"id":"b","comments":[{"id":"c","text":"2"}]}]}`)
	if _, err := review.Delete(content, "c"); err == nil || !strings.Contains(err.Error(), `"b/c"`) {
		t.Error(err)
	}
	if left := review.Threads(testorg.Must(review.Delete(content, "a/c"))); len(left) != 1 || left[0].Text != "2" {
		t.Errorf("%+v", left)
	}
}

// Go quotes a character as itself or as an escape, by the Unicode tables of its release.
func TestASuggestionIsReadWhicheverReleaseQuotedIt(t *testing.T) {
	for _, c := range []struct {
		character, escape string
		hidden            bool
	}{
		{"\U0001fae9", `\\U0001fae9`, false}, // new in Unicode 16
		{"\U0003fffd", `\\U0003fffd`, false}, // not assigned yet
		{"\u200b", `\\u200b`, true},
	} {
		content, _ := suggested(t, "ten", "ten", "two"+c.character)
		escaped := swap(content, c.character+`\"`, c.escape+`\"`)
		if s := review.Suggestions(escaped); len(s) != 1 || s[0].Note != "why" {
			t.Errorf("%s: %+v", escaped, s)
		}
		if plain := swap(escaped, c.escape, c.character); len(review.Suggestions(plain)) == 0 != c.hidden {
			t.Errorf("%s: %+v", plain, review.Suggestions(plain))
		}
	}
}
