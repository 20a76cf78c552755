package client_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/internal/teststack"
	"github.com/lanyard-sso/lanyard/wire"
)

func must(err error) { testorg.Must(0, err) }

// withHistory returns the open rooms of an owner, who has just deleted a word, and of a reader.
func withHistory(t *testing.T) (owner *client.Room, reader func() *client.Room) {
	t.Parallel()
	stack, path := teststack.Start(t), filepath.Join(t.TempDir(), "deck.json")
	home := stack.Home("kim")
	kim, lee := device.Open(home), device.Open(stack.Home("lee"))
	must(os.WriteFile(path, []byte(`{"title":"a secret","slides":[]}`), 0o600))
	testorg.Must(kim.CreateRoom(t.Context(), path, device.CreateOptions{}))
	collab := testorg.Must(kim.Collab(path))
	stack.Grant(home, collab, wire.Subject{Kind: wire.Everyone}, certs.Reader)
	join := func(d *device.Device) *client.Room {
		room := testorg.Must(d.Join(collab))
		t.Cleanup(func() { _ = room.Close() })
		must(room.Sync(t.Context()))
		return room
	}
	owner = join(kim)
	testorg.Must(owner.Edit(t.Context(), func(deck []byte) ([]byte, error) { return bytes.Replace(deck, []byte("secret"), nil, 1), nil }))
	must(owner.Sync(t.Context()))
	return owner, func() *client.Room { return join(lee) }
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
