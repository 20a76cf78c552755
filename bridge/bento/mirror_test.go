package bento

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func must[T any](value T, err error) T { return testorg.Must(value, err) }

func deckWith(ids []string) []byte {
	var comments jsonv.Array
	for _, id := range ids {
		comments.Add(jsonv.Value(`{"id":"` + id + `"}`))
	}
	return []byte(`{"docId":"d","slides":[{"id":"s","comments":` + comments.Value() + `}]}`)
}

func commentsOf(document []byte) (ids []string) {
	for slide := range jsonv.Value(document).Get("slides").Items() {
		for comment := range slide.Get("comments").Items() {
			id, _ := comment.Get("id").Unquote()
			ids = append(ids, id)
		}
	}
	return ids
}

func merge(steps []step, room []byte) []byte {
	for _, s := range steps {
		room, _, _ = rebase.Merge(s.before.JSON(), s.after.JSON(), room)
	}
	return room
}

// However frames are delayed and overtake each other, a comment is gone exactly if
// the editor deleted it.
func TestWholeListsLoseNothingUnseen(t *testing.T) {
	for seed := range uint64(200) {
		rng, room := rand.New(rand.NewPCG(seed, 1)), deckWith(nil)
		m, editor := must(newMirror(room)), must(crdt.Load(room))
		m.editor = "zed"
		var toEditor, toBridge [][]crdt.Op
		var want []string
		take := func(queue *[][]crdt.Op) []crdt.Op {
			i := rng.IntN(min(len(*queue), 3))
			ops := (*queue)[i]
			*queue = slices.Delete(*queue, i, i+1)
			return ops
		}
		for turn := 0; turn < 40 || len(toEditor)+len(toBridge) > 0; turn++ {
			id, seen := fmt.Sprint("c", turn), commentsOf(editor.JSON())
			switch move := rng.IntN(5); {
			case move == 0 && turn < 40:
				room, want = deckWith(append(commentsOf(room), id)), append(want, id)
			case move <= 2 && turn < 40:
				if move == 1 || seen == nil {
					seen, want = append(seen, id), append(want, id)
				} else {
					seen, want = seen[1:], slices.DeleteFunc(want, func(id string) bool { return id == seen[0] })
				}
				ops := must(editor.Diff(deckWith(seen), crdt.Author{Actor: "zed"}))
				editor.Apply(ops)
				toBridge = append(toBridge, ops)
			case move == 3 && len(toEditor) > 0:
				editor.Apply(take(&toEditor))
			case len(toBridge) > 0:
				room = merge(must(m.receive(take(&toBridge))), room)
			}
			if b := must(m.show(m.cut(room))); b != nil {
				toEditor = append(toEditor, must(crdt.DecodeOps(b.encoded)))
			}
		}
		got := commentsOf(room)
		if !slices.Equal(got, commentsOf(editor.JSON())) || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: the room has %v, the editor %v, want %v", seed, got, commentsOf(editor.JSON()), want)
		}
	}
}

func TestUndoAndRedoTouchOnlyOwnEdits(t *testing.T) {
	var h history
	room := deckWith(nil)
	for _, c := range []struct{ what, colleague, editorGoesTo, want string }{
		{"an edit", "", "a", "a"},
		{"a second", "x", "a x b", "a x b"},
		{"undo", "y", "a x", "a x y"},
		{"undo again", "", "", "x y"},
		{"redo", "z", "a x y", "a x y z"},
		{"redo again", "", "a x b y", "a x b y z"},
		{"a true deletion", "", "a b y z", "a b y z"},
		{"undoing that", "w", "a x b y z", "a x b y z w"},
	} {
		room = deckWith(append(commentsOf(room), strings.Fields(c.colleague)...))
		after := deckWith(strings.Fields(c.editorGoesTo))
		room = merge(h.meaning(step{before: outline.Cut(room, nil), after: outline.Cut(after, nil)}), room)
		got, want := commentsOf(room), strings.Fields(c.want)
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("after %s the room has %v, want %v", c.what, got, want)
		}
		room = deckWith(want)
	}
}

func TestAMemberChoosesOnlyTheirPlace(t *testing.T) {
	var person client.Person
	person.Name = "Kim ✓"
	person.Presence = append(person.Presence, []byte(`{"slide":"s","name":"Boss","color":"url(x)","role":"owner"}`), []byte(`{"slide":"t","sel":7}`))
	if got := presenceOf(person); got.Name != "Unverified: Kim ✓" || got.Role != "viewer" || got.Color[0] != '#' || got.Slide != "s" || got.Selection == nil {
		t.Errorf("%+v", got)
	}
}

func TestAnEditOfAnUnknownKindIsNotPassedOver(t *testing.T) {
	editor := tab{mirror: must(newMirror(deckWith(nil)))}
	err := editor.takeOps(t.Context(), []byte(`[{"a":"zed","s":1,"l":1,"op":"paint"}]`))
	if err == nil || !strings.Contains(err.Error(), "kind of edit") {
		t.Error(err)
	}
}
