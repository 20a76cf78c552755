package bentopeer

import (
	"strings"
	"testing"
)

func TestARoomOfBento14(t *testing.T) {
	collab := signedRoom(t)
	editor := must(connect(t.Context(), Config{Collab: collab}))
	defer editor.Close()
	q := must(editor.store(t.Context(), []byte(`[{"a":"zed","s":1,"l":1,"op":"set","k":"title","v":"Currents","pr":[0,""]}]`)))
	snapshot := must(editor.seal(Frame{
		Type:     Snapshot,
		Document: []byte(strings.NewReplacer(`"format":"bento/slides","docId":"d",`, "", "Tides", "Currents").Replace(deck)),
		State:    []byte(`{"v":2,"lamport":1,"vv":{"zed":1},"regs":{"@doc title":[1,"zed",[0,""],["0 1"]]},"lack":{}}`),
	}))
	snapshot.Snapshot, snapshot.Q = true, q
	must(0, editor.write(snapshot))
	must(editor.store(t.Context(), []byte(`[{"a":"zed","s":2,"l":2,"op":"set","sl":"s","k":"notes","v":"some","pr":[0,""],"nm":["0 1"]}]`)))

	c := newCopy(t, collab)
	if result := c.sync(); result.Sent != 0 {
		t.Errorf("%+v", result)
	}
	if got, want := c.document(), strings.NewReplacer("Tides", "Currents", "none", "some").Replace(deck); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
