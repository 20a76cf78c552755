package bento

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// takeOps makes an editor's ops in the room. Each step is compared with exactly the
// document that the editor had, so a whole list of comments or rows takes nothing
// away that the user has not seen.
func (t *tab) takeOps(ctx context.Context, encoded []byte) error {
	ops, err := crdt.DecodeBentoOps(encoded)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(ops, func(op crdt.Op) bool { return op.Name() == "" }) {
		return errors.New("this version of Bento made a kind of edit that Lanyard does not know")
	}
	steps, err := t.mirror.receive(ops)
	for _, s := range steps {
		err = errors.Join(err, t.takeStep(ctx, s))
	}
	if len(steps) > 0 {
		t.content, t.told.Collab = nil, nil
	}
	return err
}

func (t *tab) takeStep(ctx context.Context, s step) error {
	published := t.takeUploads(s)
	refused, err := t.edit(ctx, t.history.meaning(s), published)
	if err != nil {
		refused = []replica.Verdict{{Target: "the document", Dropped: err.Error()}}
	}
	if len(refused) == 0 {
		return nil
	}
	after := withoutOwnEntries(s.after)
	after = after.WithHead(amend(after.Head, "assets", published))
	return t.refuse(withoutOwnEntries(s.before).JSON(), after.JSON(), t.collabAt(s.round), refused)
}

// edit merges steps into the room, with the assets that came with them.
func (t *tab) edit(ctx context.Context, steps []step, published table) ([]replica.Verdict, error) {
	var changes []step
	for _, s := range steps {
		changes = append(changes, step{before: withoutOwnEntries(s.before), after: withoutOwnEntries(s.after)})
	}
	if len(published) > 0 {
		snapshot, err := t.room.Snapshot()
		if err != nil {
			return nil, err
		}
		packed, err := assets.Pack(ctx, t.room, []byte(amend(jsonv.Value(snapshot.Content), "assets", published)), snapshot.Content)
		if err != nil {
			return nil, err
		}
		changes = append(changes, step{before: t.mirror.cut(snapshot.Content), after: t.mirror.cut(packed)})
	}
	var conflicts []replica.Verdict
	edited, err := t.room.Edit(ctx, func(content []byte) (_ []byte, err error) {
		conflicts = nil
		deck := t.mirror.cut(content)
		for _, change := range changes {
			var lost []rebase.Conflict
			if deck, lost, err = outline.Merge(change.before, change.after, deck); err != nil {
				return nil, err
			}
			for _, conflict := range lost {
				conflicts = append(conflicts, replica.Verdict{Target: conflict.Target, Dropped: conflict.Reason})
			}
		}
		return deck.JSON(), nil
	})
	return append(edited.Refused, conflicts...), err
}

// refuse saves an edit that is about to be put back, and says why. If it cannot be
// saved, the error keeps it on screen.
func (t *tab) refuse(before, after []byte, base wire.Collab, refused []replica.Verdict) error {
	path, err := t.aside.save(t.file, before, after, base)
	if err != nil {
		return err
	}
	result := device.Result{Refused: refused, Aside: []string{path}}
	t.report(result)
	t.tell(noticeOf(result))
	return nil
}

// aside gathers refused edits into copies, one for each burst: a drag or a typed
// sentence is refused many times over.
type aside struct {
	mu      sync.Mutex
	path    string
	written os.FileInfo
	at      time.Time
	content []byte
	base    wire.Collab
}

func (a *aside) save(file *device.File, before, after []byte, base wire.Collab) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	content, replaces := after, false
	if time.Since(a.at) < burst && a.untouched() {
		if both, lost, err := rebase.Merge(before, after, a.content); err == nil && lost == nil {
			content, base, replaces = both, a.base, true
		}
	}
	path, err := file.SetAside(content, base)
	if err != nil {
		return "", err
	}
	if replaces && os.Rename(path, a.path) == nil {
		path = a.path
	}
	a.path, a.at, a.content, a.base = path, time.Now(), content, base
	a.written, _ = os.Stat(path) // without it, the next edit starts a new copy
	return path, nil
}

func (a *aside) untouched() bool {
	now, err := os.Stat(a.path)
	return err == nil && a.written != nil && os.SameFile(now, a.written) && now.ModTime().Equal(a.written.ModTime())
}
