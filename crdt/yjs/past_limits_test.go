package yjs

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
)

func TestAnUpdatePastItsLimitOfParts(t *testing.T) {
	update := slices.Concat(lib0.AppendUint([]byte{1}, maxRecords+1), []byte{7, 0}, bytes.Repeat([]byte{0, 1}, maxRecords+1), []byte{0})
	if _, err := Decode(update); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), "parts") {
		t.Error(err)
	}
}

func TestADocumentPastItsLimitOfRuns(t *testing.T) {
	d := New(1)
	d.items.at = make([]item, MaxItems+1, MaxItems+8) // as if other roots were full
	if err := d.Text("body").Insert(0, "x"); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), "runs") {
		t.Error(err)
	}
}
