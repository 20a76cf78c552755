package replica

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// YjsContent returns the file's content for a Yjs update.
func YjsContent(update []byte) []byte {
	content := []byte(`{"format":"` + yjsFormat + `","version":1,"update":"`)
	return append(base64.StdEncoding.AppendEncode(content, update), `"}`...)
}

// YjsUpdate returns the update in a Yjs file's content, which has no `collab` block.
func YjsUpdate(content []byte) ([]byte, error) {
	file, err := jsonv.Parse(string(content))
	if err != nil {
		return nil, err
	}
	if file.Get("format") != jsonv.Quote(yjsFormat) {
		return nil, fmt.Errorf("not a Yjs file: its `format` is not %q", yjsFormat)
	}
	if version, _ := file.Get("version").Uint(); version != 1 {
		return nil, errors.New("this build reads Yjs files of `version` 1 only")
	}
	for key := range file.Members() {
		if key != "format" && key != "version" && key != "update" {
			return nil, fmt.Errorf("a Yjs room has no place for the file's key %q: remove it", key)
		}
	}
	text, ok := file.Get("update").Unquote()
	if !ok {
		return nil, errors.New("the file's `update` is missing, or is not text")
	}
	update, err := DecodeBase64(text)
	if err != nil {
		return nil, fmt.Errorf("the file's `update`: %w", err)
	}
	return update, nil
}

var toStandardAlphabet = strings.NewReplacer("-", "+", "_", "/")

// DecodeBase64 reads an update as programs print it: standard or URL-safe, padded or not.
func DecodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(toStandardAlphabet.Replace(strings.TrimRight(strings.TrimSpace(text), "=")))
}

func unjudgedYjs(doc Document, bodies [][]byte) []byte {
	return YjsContent(MergeYjs(append(bodies, doc.(*Yjs).doc.Encode())))
}

// MergeYjs returns one update with all that those hold which can be read.
func MergeYjs(updates [][]byte) []byte {
	var decoded []*yjs.Update
	for _, update := range updates {
		if u, err := yjs.Decode(update); err == nil {
			decoded = append(decoded, u)
		}
	}
	return yjs.Merge(decoded...)
}

func checkYjs(content []byte) error {
	_, err := loadYjs(content, Author{Member: new(Member)})
	return err
}

// purgeYjs is for the file of an editor that keeps deleted text, as for its undo.
func purgeYjs(content []byte) []byte {
	doc, err := loadYjs(content, Author{Member: new(Member)})
	if err != nil {
		return content // Its verdict says why.
	}
	return doc.Content()
}

// loadYjs gives every client id of the first content to its author.
func loadYjs(content []byte, by Author) (Document, error) {
	update, err := YjsUpdate(content)
	if err != nil {
		return nil, err
	}
	u, err := yjs.Decode(update)
	if err != nil {
		return nil, err
	}
	doc, claims := yjs.New(0), newClaims()
	overlaps := doc.Compare(u)
	if err := doc.ApplyIf(u, nil, func(*yjs.Report) error { return claims.check(by.Who, overlaps) }); err != nil {
		return nil, err
	}
	claims.take(by.Who, overlaps, false)
	return newYjs(doc, claims, nil), nil
}

// checkpoint is the engine's checkpoint, and then for each person their who, their
// number of client ids, and each id with a byte that is 1 if it is retired.
func (y *Yjs) checkpoint() []byte {
	people := map[string][]yjs.ClientID{}
	for client, claim := range y.claims.ids {
		people[claim.who] = append(people[claim.who], client)
	}
	out := lib0.AppendBytes(nil, y.doc.Checkpoint())
	for _, who := range slices.Sorted(maps.Keys(people)) {
		out = lib0.AppendUint(lib0.AppendBytes(out, who), uint64(len(people[who])))
		slices.Sort(people[who])
		for _, client := range people[who] {
			var retired byte
			if y.claims.ids[client].retired {
				retired = 1
			}
			out = append(lib0.AppendUint(out, uint64(client)), retired)
		}
	}
	return out
}

func restoreYjs(checkpoint []byte) (Document, error) {
	r, claims := lib0.NewReader(checkpoint), newClaims()
	state := r.Bytes()
	for r.Len() > 0 && r.Err() == nil {
		who, count := string(r.Bytes()), r.Count(2)
		claims.counts[who] += count
		for range count {
			client := yjs.ClientID(r.Uint())
			claims.ids[client] = claim{who, r.Byte() == 1}
		}
	}
	if err := r.End(); err != nil {
		return nil, err
	}
	doc, err := yjs.Restore(state, 0)
	if err != nil {
		return nil, err
	}
	return newYjs(doc, claims, nil), nil
}
