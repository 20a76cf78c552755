package crdt

import (
	"strings"
	"testing"
)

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
