package crdt

import (
	"fmt"
	"strings"
	"testing"
)

func TestUndoPastItsLimitForgetsTheOldest(t *testing.T) {
	d, h := must(LoadOrdered([]byte(`{"x":0,"slides":[]}`), ann)), History{}
	for i := range maxUndoSteps + 1 {
		ops := must(d.Diff(fmt.Appendf(nil, `{"x":%d,"slides":[]}`, i+1), ann))
		h.Record(d, ops)
		accept(t, d, ops)
	}
	for range maxUndoSteps + 1 {
		accept(t, d, must(h.Undo(d, ann)))
	}
	wantText(t, d, `"x":1,`)
}

func TestInputPastItsLimits(t *testing.T) {
	const op = `{"a":"a","s":1,"l":1,"op":"set","k":""}`
	_, id := Load([]byte(`{"slides":[{"id":"` + strings.Repeat("a", maxIDBytes+1) + `"}]}`))
	_, batch := DecodeOps([]byte("[" + strings.Repeat(op+",", maxBatchOps) + op + "]"))
	for cause, err := range map[string]error{"longer than 256 bytes": id, "more than 1048576 in one batch": batch} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
