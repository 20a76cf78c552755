package rebase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// quoted lets tests write JSON with single quotes.
func quoted(text string) []byte { return []byte(strings.ReplaceAll(text, "'", `"`)) }

type mergeCase struct {
	name                      string
	base, taken, mine, theirs string
	want, lost                string
}

// run puts each side into a document with wrap.
func run(t *testing.T, wrap func(string) string, cases []mergeCase) {
	t.Helper()
	for _, c := range cases {
		doc := func(part string) []byte { return quoted(wrap(part)) }
		merged, lost, err := Merge(doc(c.base), doc(c.mine), doc(c.theirs))
		if c.taken != "" {
			merged, lost, err = MergeAgain(doc(c.base), doc(c.taken), doc(c.mine), doc(c.theirs))
		}
		var reported []string
		for _, conflict := range lost {
			reported = append(reported, conflict.Target+": "+conflict.Reason)
		}
		if err != nil || string(merged) != string(doc(c.want)) || strings.Join(reported, "; ") != c.lost {
			t.Errorf("%s:\n got %s, %q, %v\nwant %s, %q", c.name, merged, reported, err, doc(c.want), c.lost)
		}
	}
}

func TestProperties(t *testing.T) {
	run(t, func(s string) string { return "{" + s + "}" }, []mergeCase{
		{name: "each side's", base: `'a':1,'b':1,'c':1`, mine: `'n':1,'a':2,'b':1`, theirs: `'a':1,'b':3,'c':1`, want: `'a':2,'b':3,'n':1`},
		{name: "mine wins, whole", base: `'t':{'a':1}`, mine: `'t':{'a':2}`, theirs: `'t':{'a':1,'b':3}`, want: `'t':{'a':2}`},
		{name: "respelling", base: `'t':{'a':1,'b':2}`, mine: ` 't':{'b':2.0,'a':1e0}`, theirs: `'t': 5.0 `, want: `'t': 5.0 `},
		{
			name: "never synced", base: `'version':1`, mine: `'version':2,'modified':1,'collab':{},'format':'x'`,
			theirs: `'version':1,'modified':7`, want: `'version':1,'modified':7`,
		},
		{name: "maps", base: `'assets':{'a':1}`, mine: `'assets':{'m':1}`, theirs: `'assets':{'a':1,'t':1}`, want: `'assets':{'t':1,'m':1}`},
		{name: "map removed", base: `'assets':{'a':1}`, theirs: `'assets':{'a':1,'t':1}`, want: `'assets':{'t':1}`},
		{name: "map made twice", mine: `'blobs':{'m':1}`, theirs: `'blobs':{'t':1}`, want: `'blobs':{'t':1,'m':1}`},
		{
			name:   "another shape",
			base:   `'format':'bento/type','body':[{'id':'p','text':'b'}]`,
			mine:   `'format':'bento/type','body':[{'id':'p','text':'a b'}],'footnotes':{'m':1}`,
			theirs: `'format':'bento/type','body':[{'id':'p','text':'b c'}],'footnotes':{'t':1}`,
			want:   `'format':'bento/type','body':[{'id':'p','text':'a b c'}],'footnotes':{'t':1,'m':1}`,
		},
		{name: "two editors add the same defaults", base: `'a':1,'b':1`, taken: `'a':2,'b':1,'x':0,'y':0`, mine: `'a':1,'b':2,'x':0,'y':0`, theirs: `'a':2,'b':1,'x':0,'y':0`, want: `'a':2,'b':2,'x':0,'y':0`},
		{name: "old copy redoes one of three", base: `'a':1,'b':1,'c':1`, taken: `'a':2,'b':2,'c':2`, mine: `'a':2,'b':1,'c':1`, theirs: `'a':2,'b':2,'c':2`, want: `'a':2,'b':2,'c':2`},
		{name: "stale save", base: `'a':1,'b':1,'c':1`, taken: `'a':2,'b':2,'c':1`, mine: `'a':2,'b':1,'c':2`, theirs: `'a':3,'b':2,'c':1`, want: `'a':3,'b':2,'c':2`},
	})
}

// slides makes a slide of each word: its first letter is the id, and the rest a property.
func slides(words string) string {
	var list []string
	for word := range strings.FieldsSeq(words) {
		list = append(list, fmt.Sprintf(`{'id':'%s','v':'%s'}`, word[:1], word[1:]))
	}
	return `{'slides':[` + strings.Join(list, ",") + `]}`
}

func TestLists(t *testing.T) {
	run(t, slides, []mergeCase{
		{name: "both append", base: "a", mine: "a m", theirs: "a t", want: "a t m"},
		{name: "both move", base: "a b c d e f", mine: "b c a d e f", theirs: "a b c f d e", want: "b c f a d e"},
		{name: "append after their move", base: "a b c", mine: "a b c m", theirs: "c a b", want: "c a b m"},
		{name: "neighbours deleted", base: "a b c d", mine: "a b m c d", theirs: "a d", want: "a m d"},
		{name: "they have it already", base: "a b c", mine: "c m a b", theirs: "c t m a b", want: "c t m a b"},
		{name: "before what they have already", base: "a", mine: "m n a", theirs: "n a", want: "m n a"},
		{name: "my delete wins", base: "a b", mine: "b", theirs: "a1 b", want: "b"},
		{name: "their delete wins", base: "a b c", mine: "a1 c b", theirs: "c", want: "c", lost: "slide a: someone else deleted it"},
		{name: "stale: their delete stays", base: "a", taken: "a1 m", mine: "a1 m n", theirs: "", want: "n"},
		{name: "stale: edit of what they deleted", base: "a", taken: "a m", mine: "a m1", theirs: "a", want: "a", lost: "slide m: someone else deleted it"},
		{name: "stale: their undo stays", base: "a b c", taken: "c a", mine: "c a m", theirs: "a b c", want: "a b c m"},
		{name: "stale: lacks the first edit", base: "a b c", taken: "c m a", mine: "a1 b c", theirs: "c m a", want: "c m a1"},
		{name: "stale: moves what it added", base: "a b", taken: "a b m", mine: "m a b", theirs: "a b m t", want: "m a b t"},
	})
}

func TestCommentsAndElements(t *testing.T) {
	const thread = `'comments':[{'id':'c','author':'Ann','text':'hi'}]`
	run(t, func(s string) string { return `{'slides':[{'id':'s',` + s + `}]}` }, []mergeCase{
		{
			name: "both comment", base: `'x':0`, mine: `'x':0,'comments':[{'id':'m'}]`, theirs: `'x':0,'comments':[{'id':'t'}]`,
			want: `'x':0,'comments':[{'id':'t'},{'id':'m'}]`,
		},
		{
			name: "both reply", base: thread,
			mine:   `'comments':[{'id':'c','author':'me','text':'hi','resolved':true,'replies':[{'id':'m'}]}]`,
			theirs: `'comments':[{'id':'c','author':'Ann','text':'hi!','replies':[{'id':'t'}]}]`,
			want:   `'comments':[{'id':'c','author':'Ann','text':'hi!','replies':[{'id':'t'},{'id':'m'}],'resolved':true}]`,
		},
		{name: "an author is no edit", base: thread, mine: strings.Replace(thread, "Ann", "me", 1), theirs: `'x':0`, want: `'x':0`},
		{
			name: "reply to a deleted thread", base: thread, mine: strings.Replace(thread, "'hi'", "'hi','replies':[{'id':'m'}]", 1),
			theirs: `'x':0`, want: `'x':0`, lost: "slide s comment c: someone else deleted it",
		},
		{
			name: "clearing a list spares what is new", base: `'elements':[{'id':'e'}],` + thread, mine: `'elements':[]`,
			theirs: `'elements':[{'id':'e'},{'id':'t'}],'comments':[{'id':'c'},{'id':'t'}]`, want: `'elements':[{'id':'t'}],'comments':[{'id':'t'}]`,
		},
		{
			name: "edit of a deleted element", base: `'elements':[{'id':'e'}]`, mine: `'elements':[{'id':'e','x':1}]`,
			theirs: `'elements':[]`, want: `'elements':[]`, lost: "slide s/e: someone else deleted it",
		},
	})
}

func withText(text string) string {
	return `{'slides':[{'id':'s','html':` + string(jsonv.Quote(text)) + `}]}`
}

func TestText(t *testing.T) {
	var cases []mergeCase
	for _, c := range [][4]string{ // base, mine, theirs, merged
		{"the fox", "the quick fox", "the fox jumps", "the quick fox jumps"},
		{"a b c d e", "A b c d E", "a b C d e", "A b C d E"},
		{"Hello", "Hello from Ann", "Hello from Bob", "Hello from Bob from Ann"},
		{"", "mine", "theirs", "theirs mine"},
		{"Start.", "Start. Done.", "Start. Done.", "Start. Done."},
		{"Start.", "Start. Almo", "Start. Almost done.", "Start. Almost done."},
		{"Start.", "Start. Almost done.", "Start. Almo", "Start. Almost done."},
		{"Start.", "Start. It is done", "Now start. It is nearly done now", "Now start. It is nearly done now"},
		{"the cat", "the dog and the cat", "the dog and the big cat", "the dog and the big cat"},
		{"x old y", "x new y", "x new and better y z", "x new and better y z"},
		{"a brown fox", "a green fox", "a black fox", "a black green fox"},
		{"a cat sat", "a category sat", "a dog sat", "a dog category sat"},
		{"a cat sat", "a cats sat", "a sat", "a cats sat"},
		{"one two three four", "one two and a half three four", "one four", "one and a half four"},
		{"a b c d", "a c d", "a b d", "a d"},
		{"go on", "go", "go on and on", "go and on"},
		{"abc", "abcd", "abce", "abced"},
		{"abc", "abcd", "ab", "abd"},
		{"abcdef", "XabcdefY", "abcZdef", "XabcZdefY"},
		{"abc", "aXbc", "ZaXYbc", "ZaXYbc"},
		{"slide1", "slide2", "slide3", "slide3 slide2"},
		{"up 10%", "up 100%", "up 105%", "up 105 100%"},
		{"😀 x", "😁 x", "😂 x", "😂😁 x"},
		{"big deal", "<b>big</b> deal", "a big deal", "a <b>big</b> deal"},
		{"<p>a</p><p>b</p>", "<p>a</p><p>m</p><p>b</p>", "<p>a</p>", "<p>a</p><p>m</p>"},
	} {
		cases = append(cases, mergeCase{name: c[1], base: c[0], mine: c[1], theirs: c[2], want: c[3]})
	}
	run(t, withText, append(cases,
		mergeCase{name: "stale", base: "a", taken: "a b", mine: "a b c", theirs: "z a b", want: "z a b c"},
		mergeCase{name: "stale, deleted since", base: "a z", taken: "a b z", mine: "a b z c", theirs: "a z", want: "a z c"},
	))
}

// withTable reads rows between slashes, with _ for a blank cell.
func withTable(text string) string {
	var rows, columns []string
	for row := range strings.SplitSeq(text, "/") {
		var cells []string
		columns = nil
		for cell := range strings.FieldsSeq(row) {
			cell, bold := strings.CutSuffix(strings.Trim(cell, "_"), "*")
			cells = append(cells, `{'html':'`+cell+`'`+map[bool]string{true: `,'bold':true`}[bold]+`}`)
			columns = append(columns, `{'w':1}`)
		}
		rows = append(rows, `{'cells':[`+strings.Join(cells, ",")+`]}`)
	}
	return `{'slides':[{'id':'s','elements':[{'id':'t','columns':[` + strings.Join(columns, ",") + `],'rows':[` + strings.Join(rows, ",") + `]}]}]}`
}

func TestTables(t *testing.T) {
	const base = "a b / c d"
	run(t, withTable, []mergeCase{
		{name: "cells", base: base, mine: "A b / c* M", theirs: "a B / C T", want: "A B / C* M"},
		{name: "new row", base: base, mine: "m n / a b / C d", theirs: "a B / c D", want: "m n / a B / C D"},
		{name: "new column", base: base, mine: "a b / c D", theirs: "t A b / u c d", want: "t A b / u c D"},
		{name: "row and column", base: base, mine: "a b / m n / c d", theirs: "a t b / c u d", want: "a t b / m _ n / c u d"},
		{name: "both add rows", base: base, mine: base + " / m y", theirs: base + " / t y", want: base + " / t y / m y"},
		{name: "row they have already", base: base, mine: base + " / m _", theirs: base + " / m t / u v", want: base + " / m t / u v"},
		{name: "both have both", base: base, mine: "a m b / c n d / o p q", theirs: "A m b / c n d / o p q", want: "A m b / c n d / o p q"},
		{name: "removed lines", base: "a b c / d e f / g h i", mine: "d E f / g h i", theirs: "b c / e f / h I", want: "E f / h I"},
		{name: "sorted rows", base: "a b / c d / e f", mine: "e f / c d / a b", theirs: "a B / c d / e f", want: "e f / c d / a B"},
		{name: "blank table", base: "_ _ / _ _ / _ _", mine: "m _ / _ _ / _ n", theirs: "_ _ / t _ / _ _", want: "m _ / t _ / _ n"},
		{name: "their row is gone", base: base, mine: "A b / C d", theirs: "a b", want: "A b", lost: "slide s/t rows: someone else deleted row 2"},
		{name: "their column is gone", base: base, mine: "a B / c d", theirs: "a / c", want: "a / c", lost: "slide s/t rows: someone else deleted column 2"},
		{name: "ragged", base: base, mine: "a / c d", theirs: "A b / c d", want: "a / c d"},
		{name: "stale", base: base, taken: "A b / c d / m n", mine: "A b / c D / m n", theirs: "T b / c d", want: "T b / c D"},
		{name: "stale, lacks the first edit", base: base, taken: "c d", mine: "a b / c D", theirs: "C d", want: "C D"},
	})
}

func TestBadInputNamesItsCause(t *testing.T) {
	base := quoted(`{'slides':[{'id':'s'}]}`)
	for mine, want := range map[string]string{
		``:                                   "the edited document: invalid JSON at line 1",
		`[]`:                                 "the edited document: not a JSON object",
		`{'title':'another file'}`:           `the edited document: it has no list "slides"`,
		`{'slides':[{'id':'s'},{'id':'s'}]}`: `the edited document: items 1 and 2 of "slides" have the same id "s"`,
		`{'slides':[{'id':'s','elements':[{}]}]}`: `the edited document: slide s: item 1 of "elements" is not an object with a string id`,
		`{'slides':[{'id':'s','comments':3}]}`:    `slide s: "comments" is not a list`,
	} {
		if _, _, err := Merge(base, quoted(mine), base); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", mine, err, want)
		}
	}
}

func FuzzMergeText(f *testing.F) {
	f.Add("a <b>cat</b> sat", "a a <b>cats</b> sat", "a <b>bobcat</b> 😀")
	f.Fuzz(func(t *testing.T, base, mine, theirs string) {
		v := values{jsonv.Quote(base), jsonv.Quote(base), jsonv.Quote(mine), jsonv.Quote(theirs)}
		merged, _ := mergeText(v).Unquote()
		if !strings.ContainsRune(base, 'x') && strings.ContainsRune(mine+theirs, 'x') && !strings.ContainsRune(merged, 'x') {
			t.Fatalf("a new letter is missing from %q", merged)
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	for _, count := range []int{100, 1000} {
		deck := func(edited int) []byte {
			var list []string
			for i := range count {
				var elements []string
				for j := range 20 {
					elements = append(elements, fmt.Sprintf(`{'id':'e%d','type':'text','x':10.5,'y':120,'w':640,'h':80,'color':'#223344',`+
						`'fontSize':32,'html':'<b>Tide</b> tables for the outer harbour %v'}`, j, i%10 == edited))
				}
				list = append(list, fmt.Sprintf(`{'id':'s%d','elements':[%s]}`, i, strings.Join(elements, ",")))
			}
			return quoted(`{'slides':[` + strings.Join(list, ",") + `]}`)
		}
		base, mine, theirs := deck(-1), deck(1), deck(2)
		b.Run(fmt.Sprint(count, "-slides"), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := Merge(base, mine, theirs); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
