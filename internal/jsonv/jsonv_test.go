package jsonv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/internal/testenv"
)

func TestParseGivesCanonicalText(t *testing.T) {
	for text, want := range map[string]Value{
		" {\r\n\t\"b\" : [ 1 , { } , [ ] ] , \"a\" : null } ": `{"b":[1,{},[]],"a":null}`,
		`{"2":0,"1":0}`:                                      `{"2":0,"1":0}`,
		`"\u0041\/\u003c\u000A\u001F\u007f"`:                 "\"A/<\\n\\u001f\x7f\"",
		`"\uD83D\uDE00 \uD83D \uDE00\uD83D"`:                 `"😀 \ud83d \ude00\ud83d"`,
		`[-0,-0.0,1.0,1.50,1E2,0.000001,1e-7]`:               `[0,0,1,1.5,100,0.000001,1e-7]`,
		`[0.0000001,1e21,1e20,1e-400,1.5e-10]`:               `[1e-7,1e+21,100000000000000000000,0,1.5e-10]`,
		`[0.10000000000000001,9007199254740992]`:             `[0.1,9007199254740992]`,
		`1000000000000000000000`:                             `1e+21`,
		`[9007199254740993,-123456789012345678901234567890]`: `[9007199254740993,-123456789012345678901234567890]`,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("Parse(%s) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseNamesCauseAndPlace(t *testing.T) {
	var manyKeys strings.Builder
	for i := range 40 {
		fmt.Fprintf(&manyKeys, `"k%d":0,`, i)
	}
	for text, want := range map[string]string{
		"":                                   "line 1, column 1: unexpected end",
		"{\n\"é\": 1,\n\"é\": 2}":            "line 3, column 1: duplicate key",
		`{"a":1,"\u0061":2}`:                 "column 8: duplicate key",
		`{"\u0061":1, "a":2}`:                "duplicate key",
		"[\"é\xff\"]":                        "column 4: invalid UTF-8",
		"\"\xed\xa0\xbd\"":                   "invalid UTF-8",
		"\"a\nb\"":                           "control character",
		`"\x"`:                               "malformed escape",
		`"\u+123"`:                           "malformed escape",
		`[1,]`:                               "column 4: a comma is not allowed after the last",
		`[1,,]`:                              "expected a value",
		`{a:1}`:                              "expected a key",
		`[1 // x]`:                           "comments",
		`{“a”:1}`:                            "straight double quotes",
		"{\u00A0}":                           "no-break",
		"{\n<<<<<<< HEAD":                    "merge conflict",
		`[NaN]`:                              "NaN",
		"```json":                            "Markdown",
		`{"a":1,}`:                           "a comma is not allowed",
		`{"a" 1}`:                            "expected a colon",
		`[01]`:                               "malformed number",
		`[1.]`:                               "malformed number",
		`1e999`:                              "number too large",
		`{} {}`:                              "after the end",
		strings.Repeat("[", 1<<20):           "nested more than 256 deep",
		"{" + manyKeys.String() + `"k3":0}`:  "duplicate key",
		"{" + manyKeys.String() + `"k33":0}`: "duplicate key",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.40q) = %v; want %q", text, err, want)
		}
	}
}

func TestReadingCanonicalTextDoesNotAllocate(t *testing.T) {
	text, elements := deck(3), 0
	allocations := testing.AllocsPerRun(1, func() {
		v, _ := Parse(text)
		elements = 0
		for slide := range v.Get("slides").Items() {
			for range slide.Get("elements").Items() {
				elements++
			}
		}
	})
	if allocations != 0 || elements != 60 {
		t.Errorf("%v allocations for %d elements", allocations, elements)
	}
}

func TestEqualIgnoresOnlyKeyOrder(t *testing.T) {
	const a Value = `{"a":[1,{"x":1,"y":2}],"b":null}`
	for b, want := range map[Value]bool{
		`{"b":null,"a":[1,{"y":2,"x":1}]}`: true,
		`{"a":[{"x":1,"y":2},1],"b":null}`: false,
		`{"a":[1,{"x":2,"y":1}],"b":null}`: false,
		`{"a":[1,{"x":1,"y":2}],"c":null}`: false,
		`{"a":[1,{"x":1,"y":2}]}`:          false,
	} {
		if Equal(a, b) != want || Equal(b, a) != want {
			t.Errorf("Equal(%s, %s) is not %v", a, b, want)
		}
	}
}

func TestWith(t *testing.T) {
	const v Value = `{"a":1,"b\"":2}`
	got := []Value{v.With("a", "3"), v.With("c", "3"), v.With(`b"`, ""), Value("{}").With("a", "")}
	if want := []Value{`{"a":3,"b\"":2}`, `{"a":1,"b\"":2,"c":3}`, `{"a":1}`, `{}`}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAppendIndentStopsAtItsLimit(t *testing.T) {
	deep := Value(strings.Repeat("[", 200) + strings.Repeat("0,", 10_000) + "0" + strings.Repeat("]", 200))
	if out, fits := AppendIndent(nil, deep, "  ", "\n", 50_000); fits || len(out) > 51_000 {
		t.Errorf("wrote %d bytes, fits = %v", len(out), fits)
	}
}

func randomUnits(r *rand.Rand) []uint16 {
	alphabet := []uint16{0, '\n', '"', '\\', '/', 'a', 0x7F, 0xE9, 0x2028, 0xD83D, 0xD83E, 0xDE00, 0xDE01, 0xFF5E, 0xFFFD}
	units := make([]uint16, r.IntN(1+r.IntN(30)))
	for i := range units {
		units[i] = alphabet[r.IntN(len(alphabet))]
	}
	return units
}

func fromUnits(units []uint16) string {
	var text []byte
	for _, unit := range units {
		text = Concat(text, string(AppendRune(nil, rune(unit))))
	}
	return string(text)
}

func TestStringsBehaveAsUTF16(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		a := randomUnits(r)
		b := append(slices.Clone(a[:r.IntN(len(a)+1)]), randomUnits(r)...)
		text := fromUnits(a)
		if got, want := Compare(text, fromUnits(b)), slices.Compare(a, b); got != want {
			t.Fatalf("Compare(%x, %x) = %d", a, b, got)
		}
		if utf8.ValidString(text) && text != string(utf16.Decode(a)) {
			t.Fatalf("%x became %q", a, text)
		}
		parsed, err := Parse(string(Quote(text)))
		if back, _ := parsed.Unquote(); err != nil || parsed != Quote(text) || back != text {
			t.Fatalf("%x came back as %q, %v", a, back, err)
		}
	}
}

func TestAgreesWithJavaScript(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var items []string
	for range 3000 {
		var escaped strings.Builder
		for _, unit := range randomUnits(r) {
			fmt.Fprintf(&escaped, `\u%04X`, unit)
		}
		items = append(items, fmt.Sprintf(`{"k%s": ["%[1]s", %.20e, %.*f, {}, []]}`, escaped.String(),
			math.Float64frombits(r.Uint64()&^(1<<52)), r.IntN(18), r.NormFloat64()*math.Pow10(r.IntN(22)-9)))
	}
	text := "[" + strings.Join(items, ", ") + "]"
	node := exec.CommandContext(t.Context(), testenv.Program(t, "node"), "-e",
		`process.stdout.write(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")), null, "\t"))`)
	node.Stdin = strings.NewReader(text)
	want, err := node.Output()
	if err != nil {
		t.Fatal(err)
	}
	v, err := Parse(text)
	if got, _ := AppendIndent(nil, v, "\t", "\n", math.MaxInt); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the output differs from JSON.stringify's (%v)", err)
	}
}

// rebuild takes a value apart and puts it together again.
func rebuild(v Value) Value {
	var object Object
	var array Array
	for key, member := range v.Members() {
		object.Add(key, rebuild(member))
	}
	for item := range v.Items() {
		array.Add(rebuild(item))
	}
	text, isString := v.Unquote()
	switch {
	case v.IsObject():
		return object.Value()
	case v.IsArray():
		return array.Value()
	case isString:
		return Quote(text)
	}
	return v
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{deck(1)[:300], `{"a\\":["\\\"]",1.0e3, -0],"\ud83d":{}}`, `"a long string that ends in \\"`, `[true,false,null]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if err != nil {
			syntax, _ := errors.AsType[*SyntaxError](err)
			stricter := []string{"duplicate key", "invalid UTF-8", "number too large", "nested more than 256 deep"}
			if json.Valid([]byte(text)) && !slices.Contains(stricter, syntax.Reason) {
				t.Fatalf("refused valid JSON: %v", err)
			}
			rebuild(Value(text[:min(len(text), 200)])) // It must not panic.
			return
		}
		indented, _ := AppendIndent(nil, v, " ", "\r\n", math.MaxInt)
		again, err := Parse(string(indented))
		if !json.Valid([]byte(text)) || err != nil || again != v || rebuild(v) != v {
			t.Fatalf("%q gave %q, then %q, %v", text, v, again, err)
		}
	})
}

func deck(slides int) string {
	var list Array
	for i := range slides {
		var elements Array
		for j := range 20 {
			elements.Add(Value(fmt.Sprintf(`{"id":"e%d","type":"text","x":%d.5,"y":120,"w":640,"h":80,"color":"#223344","fontSize":32,`+
				`"html":"<b>Tide</b> tables for the \"outer\" harbour"}`, j, i)))
		}
		list.Add(Value(fmt.Sprintf(`{"id":"s%d","elements":%s}`, i, elements.Value())))
	}
	return `{"format":"bento/slides","slides":` + string(list.Value()) + "}"
}

func BenchmarkParseDeck(b *testing.B) {
	text := deck(100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSkipDeck(b *testing.B) {
	v := Value(deck(100))
	b.SetBytes(int64(len(v)))
	for b.Loop() {
		v.Get("absent")
	}
}

func BenchmarkParseAndReadOp(b *testing.B) {
	for b.Loop() {
		v, _ := Parse(`{"op":"set","a":"1k3x9q2z","s":4182,"l":90211,"sl":"s17","el":"s17\u001fe4","k":"x","v":120.5}`)
		for range v.Members() {
		}
	}
}

func TestCutFindsTheEndAtEveryAlignment(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `\`, "]", "}", "{", "[", "|", "é", "\u06fb\u06dd", "a", strings.Repeat("b", 33)}
	for range 5000 {
		var items Array
		for range r.IntN(4) {
			var text string
			for range r.IntN(12) {
				text += pieces[r.IntN(len(pieces))]
			}
			items.Add([]Value{Quote(text), "{" + Quote(text) + ":[1]}", "123456789012"}[r.IntN(3)])
		}
		want, after := items.Value(), `,"]}`[:r.IntN(5)]+strings.Repeat("]", r.IntN(9))
		if got, rest := Cut(string(want) + after); got != want || rest != after {
			t.Fatalf("%s was cut as %s", want, got)
		}
	}
}
