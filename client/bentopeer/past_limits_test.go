package bentopeer

import (
	"strings"
	"testing"
)

func TestAnEditPastItsLimitStaysInTheFile(t *testing.T) {
	a, large := newCopy(t, signedRoom(t)), strings.Repeat("a", maxOpsBytes)
	a.sync()
	if _, err := a.edit("Tides", large).trySync(); err == nil || !strings.Contains(err.Error(), "too large for a room of Bento's") {
		t.Error(err)
	}
	a.holds(large)
}
