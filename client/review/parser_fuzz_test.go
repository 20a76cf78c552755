package review_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/review"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

type oneBlob struct{ data []byte }

func (b *oneBlob) PutBlob(_ context.Context, data []byte) (client.Blob, error) {
	b.data = data
	return client.Blob{Name: "blob"}, nil
}

func (b *oneBlob) GetBlob(context.Context, client.Blob) ([]byte, error) { return b.data, nil }

// FuzzDeck takes text as markup, as a deck that others have written, and as the start of a
// data URI; and word as the text to replace, and as the name of a comment.
func FuzzDeck(f *testing.F) {
	f.Add(`<a title="a > amp">R&amp;D</a>&nbsp;&#x1F600; amp <b`, "R&D")
	suggestion, id, _ := review.Suggest(deck("one two"), review.Replacement{Place: box, Old: "two", New: "2"}, "why", now)
	f.Add(string(suggestion), id)
	f.Add(`{"slides":[{"id":"a","comments":[{"id":"c","author":"Lee","resolved":true,"replies":[{"id":"r","decision":"accepted"}]}]}]}`, "a/c/r")
	f.Add(`{"assets":{"a":"data:x"},"blobs":{"b":{"key":"blob","epoch":1,"mime":"a/b","size":0,"sum":"s","standIn":"t"}}}`, "")
	f.Add("data:image/png;base64,QUJD", "")
	f.Fuzz(func(t *testing.T, text, word string) {
		if content, id, err := review.Suggest(deck(text), review.Replacement{Place: box, Old: word, New: "<&>"}, "", now); err == nil {
			accepted, err := review.Accept(content, id, now)
			if s := review.Suggestions(accepted); err != nil || len(s) != 1 || s[0].State != review.Accepted || !strings.Contains(string(accepted), `&lt;&amp;&gt;`) {
				t.Fatalf("a fresh suggestion gave %s: %v", accepted, err)
			}
		}

		if strings.HasPrefix(text, "data:") && utf8.ValidString(text) {
			store, file := new(oneBlob), `{"assets":{"a":`+string(jsonv.Quote(text+strings.Repeat("QUJD", assets.MaxInline/4)))+`}}`
			back, missing := assets.Unpack(t.Context(), store, testorg.Must(assets.Pack(t.Context(), store, []byte(file))), nil)
			if string(back) != file {
				t.Fatalf("the asset came back as %.200s: %v", back, missing)
			}
		}

		parsed, err := jsonv.Parse(text)
		if err != nil || !parsed.IsObject() {
			return
		}
		content := []byte(parsed)
		stillJSON := func(next []byte, err error) {
			if err == nil && !json.Valid(next) {
				t.Fatalf("an edit gave %s", next)
			}
		}
		review.Suggestions(content)
		stillJSON(review.Accept(content, word, now))
		stillJSON(review.Reject(content, word, now))
		stillJSON(review.Reply(content, word, review.Comment{ID: "n", Text: "yes"}))
		stillJSON(review.Resolve(content, word, true))
		stillJSON(review.Delete(content, word))
		if carried := review.CarryOver(content, word); len(review.Threads(carried)) != len(review.Threads(content)) || !json.Valid(carried) {
			t.Fatalf("threads are lost in %s", carried)
		}
		file, _ := assets.Unpack(t.Context(), new(oneBlob), content, content)
		stillJSON(file, nil)
		stillJSON(assets.Pack(t.Context(), new(oneBlob), file, content))
	})
}
