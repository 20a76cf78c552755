package client_test

import (
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

func must(err error) { testorg.Must(0, err) }

// withHistory returns the open rooms of an owner, who has just deleted a word, and of a reader.
func withHistory(t *testing.T) (owner *client.Room, reader func() *client.Room) {
	o := newOffice(t, wire.ReadLink)
	owner, lee := o.join(o.kim), o.Home("lee")
	must(owner.Sync(t.Context()))
	o.retitle(owner, "secret", "")
	return owner, func() *client.Room { return o.join(lee) }
}

func TestAReaderGetsACheckpointFromAWriterWhoIsOnline(t *testing.T) {
	owner, reader := withHistory(t)
	lee := reader()
	must(lee.Checkpoint(t.Context()))
	must(owner.Close())
	must(lee.Close())
	// Now it is the relay that says so.
	if err := reader().Checkpoint(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAReaderAloneCannotPromiseThatHistoryIsHidden(t *testing.T) {
	owner, reader := withHistory(t)
	must(owner.Close())
	if err := reader().Checkpoint(t.Context()); err == nil || !strings.Contains(err.Error(), "deleted text included") {
		t.Errorf("got %v", err)
	}
}

func TestARoomPastTheLimitOfACheckpoint(t *testing.T) {
	o := newOffice(t, wire.ReadLink)
	owner := o.join(o.kim)
	must(owner.Sync(t.Context()))
	for _, key := range []string{"a", "b"} {
		o.retitle(owner, `"slides"`, `"`+key+`":"`+strings.Repeat("x", 12<<20)+`","slides"`)
	}
	if err := owner.Checkpoint(t.Context()); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
	o.retitle(owner, "secret", "plan")
	reader := o.join(o.Home("lee"))
	must(reader.Sync(t.Context()))
	if got, want := reader.Status().Position, owner.Status().Position; got != want {
		t.Errorf("a joiner is at entry %d of %d", got.Q, want.Q)
	}
}
