package device_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/socket"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestAnOldCopySendsOnlyItsOwnEdits(t *testing.T) {
	o := newOffice(t)
	lee := o.colleague("lee")
	o.kim.edit("Plan", "Plan B", "alpha", "Alpha!")
	o.kim.sync()

	lee.edit("gamma", "gamma ray", `"x":2`, `"x":20`)
	all := []string{"Plan", "Plan B", "alpha beta gamma", "Alpha! beta gamma ray", `"x":2`, `"x":20`}
	if result := lee.shows(all...); result.Sent != 2 || !result.Updated || len(result.Aside) > 0 {
		t.Errorf("%+v", result)
	}
	o.kim.shows(all...)
	before := testorg.Must(os.Stat(lee.path))
	if result := lee.shows(all...); result.Sent > 0 || result.Updated || !os.SameFile(before, testorg.Must(os.Stat(lee.path))) {
		t.Errorf("a sync with nothing to do did something: %+v", result)
	}
}

func TestEditsThatTheRoomHasAreNotSentAgain(t *testing.T) {
	o := newOffice(t)
	o.kim.edit("beta", "beta and more")
	lee := o.colleague("lee")
	o.kim.sync()
	if result := lee.shows("beta", "beta and more"); result.Sent != 0 {
		t.Errorf("%d ops were sent again", result.Sent)
	}
}

func TestALostAcknowledgementDoublesNothing(t *testing.T) {
	o := newOffice(t)
	o.kim.Dial = loseAck()
	o.kim.edit("beta", "beta and more")
	edited := o.kim.read()
	if _, err := o.kim.Sync(t.Context(), o.kim.path); err == nil || o.kim.read() != edited {
		t.Fatalf("a failed sync returned %v, or touched the file", err)
	}
	o.kim.Dial = socket.Dial
	o.kim.edit("gamma", "gamma ray")
	o.kim.shows("beta gamma", "beta and more gamma ray")
}

func TestAnEditorThatSavesItsOldBuffer(t *testing.T) {
	o := newOffice(t)
	lee := o.colleague("lee")
	original := o.kim.read()
	buffer := replace(t, original, "beta", "beta one", `"x":1`, `"x":5`)
	o.kim.write(buffer)
	o.kim.sync()
	lee.sync()
	lee.edit(`"x":5`, `"x":7`)
	lee.sync()

	o.kim.write(replace(t, buffer, "beta one", "beta one two"))
	o.kim.shows("beta", "beta one two", `"x":1`, `"x":7`)
	o.kim.write(original) // the attachment, downloaded again
	o.kim.shows("beta", "beta one two", `"x":1`, `"x":7`)
}

func TestAFileThatChangesDuringASyncIsNotOverwritten(t *testing.T) {
	o := newOffice(t)
	var once sync.Once
	o.kim.Dial = tap(func(m *wire.Message) error {
		if m.Control == wire.CtlAck {
			once.Do(func() { o.kim.edit("beta one", "beta one two", "Plan B", "Plan") })
		}
		return nil
	})
	o.kim.edit("beta", "beta one", "Plan", "Plan B")
	o.kim.shows("beta", "beta one two")
}

func TestRefusedEditsAreNamedSavedAndNeverSent(t *testing.T) {
	o := newOffice(t)
	o.grantEveryone(certs.Writer, "s1")
	lee := o.colleague("lee")
	lee.edit("n1", "allowed", "n2", "outside", "Plan", "Mine")
	edited := lee.read()
	result := lee.shows("n1", "allowed")
	if len(result.Refused) != 2 || result.Sent != 1 || len(result.Aside) != 1 || readFile(result.Aside[0]) != edited {
		t.Fatalf("%+v", result)
	}
	if theirs := o.kim.shows("n1", "allowed"); len(theirs.Dropped) > 0 {
		t.Errorf("an honest client sent %+v", theirs.Dropped)
	}

	o.grantEveryone(certs.Writer)
	lee.path = result.Aside[0]
	lee.shows("n1", "allowed", "n2", "outside", "Plan", "Mine")
}

func TestAnEditToSomethingDeletedIsSavedAside(t *testing.T) {
	o := newOffice(t)
	lee := o.colleague("lee")
	const e2 = `{"id":"e2","x":2,"html":"delta"}`
	o.kim.edit(e2, "")
	o.kim.sync()
	lee.edit("delta", "an hour's work")
	if result := lee.shows(e2, ""); len(result.Refused) != 1 || !strings.Contains(readFile(result.Aside[0]), "an hour's work") {
		t.Errorf("%+v", result)
	}
}

func TestSimultaneousCommentsSurviveUnderTheirSignersNames(t *testing.T) {
	o := newOffice(t)
	o.grantEveryone(certs.Commenter)
	lee, sam := o.colleague("lee"), o.colleague("sam")
	lee.edit(`"comments":[]`, `"comments":[{"id":"a","author":"The CEO","text":"yes"}]`)
	sam.edit(`"comments":[]`, `"comments":[{"id":"b","text":"no"}]`)
	lee.sync()
	sam.sync()
	o.kim.shows(`"comments":[]`, `"comments":[{"id":"a","author":"Lee Writer","text":"yes"},{"id":"b","author":"Sam Sales","text":"no"}]`)
}

func TestARestoredRelayGetsItsEditsBack(t *testing.T) {
	o := newOffice(t)
	lee, sam := o.colleague("lee"), o.colleague("sam")
	o.kim.edit("Plan", "Plan B")
	o.kim.sync()
	restore := o.BackUpRelay()
	lee.edit("n2", "from Lee")
	lee.sync()
	o.kim.edit("beta", "beta from Kim")
	o.kim.sync()
	stranger := o.colleague("ada")
	restore()
	sam.edit("n1", "since the restore")
	sam.sync()

	result := o.kim.shows("Plan", "Plan B", "beta", "beta from Kim", "n1", "since the restore")
	if len(result.Warnings) != 1 || len(result.Aside) != 1 || !strings.Contains(readFile(result.Aside[0]), "from Lee") {
		t.Fatalf("%+v", result)
	}

	// A device that never saw the lost log cannot tell edits from losses.
	stranger.edit("delta", "epsilon")
	edited := stranger.read()
	if orphan := stranger.sync(); orphan.Sent > 0 || len(orphan.Refused) != 1 || readFile(orphan.Aside[0]) != edited {
		t.Errorf("%+v", orphan)
	}

	testorg.Must(o.kim.Restore(t.Context(), result.Aside[0]))
	all := []string{"Plan", "Plan B", "beta", "beta from Kim", "n1", "since the restore", "n2", "from Lee"}
	o.kim.shows(all...)
	lee.shows(all...)
}

func TestAFullWriterSeedsALostLog(t *testing.T) {
	o := newOffice(t)
	o.grantEveryone(certs.Commenter)
	o.kim.edit("beta", "beta from Kim")
	o.kim.sync()
	lee := o.colleague("lee")
	lee.sync()
	o.StopRelay()
	o.RelayDir = t.TempDir()
	o.StartRelay()

	held := lee.read()
	if _, err := lee.Sync(t.Context(), lee.path); !errors.Is(err, client.ErrEmpty) || lee.read() != held {
		t.Fatalf("a commenter got %v, or lost the file", err)
	}
	o.kim.edit("Plan", "Plan B")
	if result := o.kim.shows("beta", "beta from Kim", "Plan", "Plan B"); len(result.Warnings) == 0 {
		t.Error("nothing was said of the lost log")
	}
	if result := lee.shows("beta", "beta from Kim", "Plan", "Plan B"); len(result.Aside) != 1 {
		t.Errorf("%+v", result)
	}
}

func TestFilesThatMustNotConnect(t *testing.T) {
	o := newOffice(t)
	for want, file := range map[string]string{
		"has no room":        firstDeck,
		"collab.on":          replace(t, o.kim.read(), `"v":3`, `"v":3,"on":false`),
		"lanyard login":      replace(t, o.kim.read(), `"gateway":"http://127.0.0.1`, `"gateway":"http://127.0.0.2`),
		"is not this room's": replace(t, o.kim.read(), string(testorg.Must(o.collab.Key.MarshalText())), strings.Repeat("A", 43)),
	} {
		lee := o.desk("lee", file)
		lee.Dial = tap(func(*wire.Message) error { t.Errorf("%s: it connected", want); return nil })
		if _, err := lee.Sync(t.Context(), lee.path); err == nil || !strings.Contains(err.Error(), want) || lee.read() != file {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := o.kim.CreateRoom(t.Context(), o.kim.path, device.CreateOptions{}); err == nil {
		t.Error("a second room replaced the first")
	}
}

func TestAFileCannotChooseTheRelayOfAnOrganisationsRoom(t *testing.T) {
	o := newOffice(t)
	lee := o.colleague("lee")
	genuine := testorg.Must(lee.Collab(lee.path))
	lee.edit(genuine.Room, "wss://elsewhere.invalid/d/"+genuine.Trust.Name(), "beta", "beta and more")
	lee.Dial = func(ctx context.Context, url string) (client.Conn, error) {
		if !strings.HasPrefix(url, genuine.Room) {
			t.Fatalf("connected to %s", url)
		}
		return socket.Dial(ctx, url)
	}
	lee.sync()
	o.kim.shows("beta", "beta and more")
	if room := testorg.Must(lee.Collab(lee.path)).Room; room != genuine.Room {
		t.Errorf("the file still names %s", room)
	}
}
