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
