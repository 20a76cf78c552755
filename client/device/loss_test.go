package device_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestAnEditorThatTakesBackOneEditWithoutReloading(t *testing.T) {
	o := newOffice(t)
	original := o.kim.read()
	o.kim.edit("beta", "beta one", "Plan", "Plan B", `"x":1`, `"x":5`)
	o.kim.sync()
	o.kim.write(replace(t, original, "beta", "beta one", "Plan", "Plan B"))
	o.kim.shows("beta", "beta one", "Plan", "Plan B")

	// An old copy with an edit of its own takes nothing back.
	o.kim.write(replace(t, original, "delta", "epsilon"))
	o.kim.shows("beta", "beta one", "Plan", "Plan B", "delta", "epsilon")
}

func TestTwoWindowsThatAddTheSameDefaultsLoseNoEdit(t *testing.T) {
	o := newOffice(t)
	defaults := []string{`"x":1,"html":"alpha beta gamma"`, `"x":1,"html":"alpha beta gamma","y":0,"z":0`}
	loaded := replace(t, o.kim.read(), defaults...)
	o.kim.write(replace(t, loaded, "Plan", "First window"))
	o.kim.sync()
	o.kim.write(replace(t, loaded, "delta", "second window"))
	result := o.kim.sync()
	if len(result.Aside) != 1 || len(result.Warnings) != 1 {
		t.Fatalf("%+v, and the file holds %s", result, o.kim.document())
	}
	if _, err := o.kim.Sync(t.Context(), result.Aside[0]); err != nil {
		t.Fatal(err)
	}
	o.kim.shows(append(defaults, "Plan", "First window", "delta", "second window")...)
}

func TestAWatcherThatCannotSendAnUndoKeepsOneCopy(t *testing.T) {
	o := newOffice(t)
	original := o.kim.read()
	o.kim.edit("beta", "beta one", "Plan", "Plan B", `"x":1`, `"x":5`)
	o.kim.sync()
	_, reports := o.kim.watch()
	o.kim.write(replace(t, original, "beta", "beta one", "Plan", "Plan B", "n2", strings.Repeat("x", replica.MaxBodyBytes-20)))
	var copies []string
	for told := ""; !strings.Contains(told, "left as it is"); { // which takes a second try
		report := <-reports
		copies, told = append(copies, report.Aside...), strings.Join(report.Warnings, "")
	}
	if len(copies) != 1 {
		t.Error(copies)
	}
}

func TestASyncThatWaitedItsTurnDoesNotUndoALaterSave(t *testing.T) {
	o := newOffice(t)
	o.kim.write(locked(o.kim.read()))
	o.kim.Password = func(string) (string, error) { return password, nil }
	buffer := unlocked(t, o.kim.path)
	save := func(pairs ...string) {
		o.kim.write(string(testorg.Must(buffer.Render([]byte(replace(t, firstDeck, pairs...)), buffer.Collab()))))
	}

	// The slow sync has read the first save when it is asked for the password.
	save("beta", "beta one")
	slow := device.Open(o.kim.home)
	slow.Password = func(string) (string, error) {
		save("beta", "beta one two")
		o.kim.sync()
		return password, nil
	}
	testorg.Must(slow.Sync(t.Context(), o.kim.path))
	if room := o.kim.join(o.collab); room.Sync(t.Context()) != nil || !strings.Contains(view(room), "beta one two") {
		t.Errorf("the room holds %s", view(room))
	}
}

func TestALinkAndItsFileAreOneFile(t *testing.T) {
	o := newOffice(t)
	link := filepath.Join(t.TempDir(), "link.json")
	if err := os.Symlink(o.kim.path, link); err != nil {
		t.Skip(err)
	}
	o.kim.edit("beta", "beta one")
	buffer := o.kim.read()
	testorg.Must(o.kim.Sync(t.Context(), link))
	if target, err := os.Readlink(link); err != nil || target != o.kim.path || o.kim.read() == buffer {
		t.Fatalf("the link was replaced, or its file was not: %v", err)
	}
	o.kim.write(replace(t, buffer, "beta one", "beta two"))
	o.kim.shows("beta", "beta two")
}

// A crash leaves on disk what is there at that moment.
func TestACrashDuringASyncLosesAndDoublesNothing(t *testing.T) {
	for _, at := range []wire.Control{wire.CtlReady, wire.CtlAck, "the end"} {
		t.Run(string(at), func(t *testing.T) {
			o := newOffice(t)
			o.kim.edit("beta", "beta one")
			edited, home := o.kim.read(), t.TempDir()
			crash := sync.OnceFunc(func() { testorg.Must(0, os.CopyFS(home, os.DirFS(o.kim.home))) })
			if at == "the end" { // The file has been replaced, and nothing records that.
				crash()
			}
			o.kim.Dial = tap(func(m *wire.Message) error {
				if m.Control == at {
					crash()
				}
				return nil
			})
			o.kim.sync()
			if o.kim.Device = device.Open(home); at != "the end" {
				o.kim.write(edited)
			}
			o.kim.edit("gamma", "gamma ray")
			o.kim.shows("beta gamma", "beta one gamma ray")
		})
	}
}
