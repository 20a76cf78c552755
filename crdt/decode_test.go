package crdt

import (
	"strings"
	"testing"
)

func TestABatchOfEmptyObjectsIsRefusedWhole(t *testing.T) {
	batch := func(op string, count int) []byte { return []byte("[" + strings.Repeat(op+",", count-1) + op + "]") }
	if _, err := DecodeOps(batch("{}", 1000)); err == nil {
		t.Error("1000 empty objects were read as ops")
	}
	for op, count := range map[string]int{"{}": spareOps, `{"a":"a","s":1,"l":1,"op":"set","k":""}`: 1000} {
		if ops, err := DecodeOps(batch(op, count)); len(ops) != count {
			t.Errorf("%d of %s: %v", count, op, err)
		}
	}
}

func TestOnlyBentosOpsMayHaveUnknownFields(t *testing.T) {
	const plain = `[{"a":"zed","s":1,"l":1,"op":"set","k":"title","v":1}]`
	hinted := []byte(strings.Replace(plain, "}", `,"pr":[0,""]}`, 1))
	if got := EncodeOps(must(DecodeBentoOps(hinted))); string(got) != plain {
		t.Errorf("got %s", got)
	}
	if must(DecodeOps(hinted))[0].Name() != "" || must(DecodeBentoOps([]byte(strings.Replace(plain, `"title"`, "7", 1))))[0].Name() != "" {
		t.Error("a malformed op was read")
	}
}
