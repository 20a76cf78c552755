package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/client/enrol"
	"github.com/lanyard-sso/lanyard/crdt/rebase"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

func readFile(data []byte, password string) (*docfile.File, error) {
	file, err := docfile.Parse(data)
	switch {
	case err != nil || !file.Locked():
		return file, err
	case password == "":
		return nil, docfile.ErrLocked
	}
	return file, file.Unlock(password)
}

var errNoRoom = wire.Errorf(codeNoRoom, "the file is not in a room")

func collabOf(file *docfile.File) (wire.Collab, error) {
	if file.Collab() == nil {
		return wire.Collab{}, errNoRoom
	}
	collab, err := wire.ParseCollab(file.Collab())
	if errors.Is(err, wire.ErrNotCertified) {
		err = errNoRoom
	}
	return collab, err
}

// create starts a room from the file in the call's bytes, or else an empty Yjs room.
func (e *Engine) create(c *call, in struct {
	source
	Read  wire.ReadMode
	Label string
}) (opened, error) {
	l, err := e.login()
	if err != nil {
		return opened{}, err
	}
	if c.Bytes == nil {
		c.Bytes = replica.YjsContent(yjs.New(0).Encode())
	}
	file, err := readFile(c.Bytes, in.Password)
	if err != nil {
		return opened{}, err
	}
	if _, err := collabOf(file); !errors.Is(err, errNoRoom) {
		return opened{}, errors.New("the file is in a room already: open it instead")
	}
	kind, secret := replica.KindOf(file.Document()), wire.NewSecret()
	if err := enrol.CheckFirstContent(c, kind, file.Document()); err != nil {
		return opened{}, err
	}
	var registered wire.Room
	request := wire.CreateRoom{Read: in.Read, Document: kind, Identity: secret.IdentityKey().Hash(), Label: in.Label}
	if err := e.api(c, l.Token, "POST", wire.PathRooms, request, &registered); err != nil {
		return opened{}, err
	}
	collab, err := enrol.Collab(registered, secret, e.gateway, kind, in.Read)
	if err != nil {
		return opened{}, err
	}
	return e.enter(c, l, collab, func(r *room) error {
		content, err := assets.Pack(c, r.Room, file.Document())
		if err == nil {
			err = r.Seed(c, content)
		}
		if err != nil {
			return err
		}
		return r.keepFile(file, in.FileName)
	})
}

func (r *room) keepFile(file *docfile.File, name string) error {
	if err := r.db.Commit(map[string][]byte{fileKey(r.name): file.Bytes()}); err != nil {
		return err
	}
	return r.updateRecord(func(rec *record) { rec.FileName = name })
}

// take sends the edits that were made to a file since it was saved, once. The file
// stays on the user's disk, so what cannot be sent is reported and not lost.
func (r *room) take(ctx context.Context, file *docfile.File, collab wire.Collab) error {
	sum := certs.Hash(sha256.Sum256(file.Document()))
	rec, _, err := load[record](r.db, recordPrefix+r.name)
	if err != nil || sum == collab.Sum || slices.Contains(rec.Taken, sum) {
		return err
	}
	refused, err := r.merge(ctx, file.Document(), collab.Position)
	if err != nil {
		r.notice(client.Notice{Warning: "any edits in the file were not sent: " + err.Error()})
		return nil //nolint:nilerr // the room still opens, and the user has been told
	}
	if len(refused) > 0 {
		r.notice(client.Notice{Refused: refused})
		return nil
	}
	return r.updateRecord(func(rec *record) { rec.Taken = append(rec.Taken, sum) })
}

func (r *room) merge(ctx context.Context, mine []byte, savedAt wire.Position) ([]replica.Verdict, error) {
	if err := r.Sync(ctx); err != nil {
		return nil, err
	}
	if r.collab.Trust.Document == wire.Yjs {
		edited, err := r.Edit(ctx, func([]byte) ([]byte, error) { return mine, nil })
		return edited.Refused, err
	}
	base, err := r.ContentAt(ctx, savedAt)
	if err != nil {
		return nil, err
	}
	earlier, _, err := load[takenFile](r.db, takenKey(r.name))
	if err != nil {
		return nil, err
	}
	if earlier.SavedAt != savedAt {
		earlier.Content = base
	}
	now, err := r.Snapshot()
	if err == nil {
		mine, err = assets.Pack(ctx, r.Room, mine, earlier.Content, base, now.Content)
	}
	if err != nil {
		return nil, err
	}
	// It may as well be another window's save, and nothing but the room holds those edits.
	if rebase.Undoes(base, earlier.Content, mine) {
		r.notice(client.Notice{Warning: "this file lacks some edits of the one that you opened before, and they stay in the room: if you undid them, undo them here too"})
	}
	var conflicts []rebase.Conflict
	edited, err := r.Edit(ctx, func(theirs []byte) (merged []byte, err error) {
		merged, conflicts, err = rebase.MergeAgain(base, earlier.Content, mine, theirs)
		return merged, err
	})
	for _, conflict := range conflicts {
		edited.Refused = append(edited.Refused, replica.Verdict{Target: conflict.Target, Dropped: conflict.Reason})
	}
	if err != nil || len(edited.Refused) > 0 {
		return edited.Refused, err
	}
	return nil, save(r.db, takenKey(r.name), takenFile{savedAt, mine})
}

// takenFile keeps a file that is edited further from making its earlier edits again, over
// whatever colleagues have made of them.
type takenFile struct {
	SavedAt wire.Position `json:"saved_at"`
	Content []byte        `json:"content"`
}

// aside is a document that holds edits which the room lacks.
type aside struct {
	Content json.RawMessage `json:"content"`
	Collab  wire.Collab     `json:"collab"`
}

func (r *room) setAside(content []byte, collab wire.Collab) (string, error) {
	id := fmt.Sprintf("%d-%.4x", time.Now().UnixMilli(), sha256.Sum256(content))
	return id, save(r.db, asidePrefix(r.name)+id, aside{content, collab})
}

func (r *room) asides(*call, none) ([]string, error) {
	ids := []string{}
	err := folder{r.db, asidePrefix(r.name)}.Scan("", func(id string, _ []byte) bool {
		ids = append(ids, id)
		return true
	})
	return ids, err
}

type asideID struct{ Aside string }

func (r *room) dropAside(_ *call, in asideID) (none, error) {
	return none{}, r.db.Commit(map[string][]byte{asidePrefix(r.name) + in.Aside: nil})
}

// download returns a file's name, and the file in the call's bytes: the room, or a copy
// that was set aside, in the form of the file that was last opened.
func (r *room) download(c *call, in struct{ Aside, Password string }) (string, error) {
	rec, _, err := load[record](r.db, recordPrefix+r.name)
	if err != nil {
		return "", err
	}
	shell, err := r.db.Get(fileKey(r.name))
	if err != nil {
		return "", err
	}
	snapshot, err := r.version(in.Aside)
	if err != nil {
		return "", err
	}
	if shell == nil {
		shell = snapshot.Content
	}
	file, err := readFile(shell, in.Password)
	if err != nil {
		return "", err
	}
	document, missing := assets.Unpack(c, r.Room, snapshot.Content, file.Document())
	for _, problem := range missing {
		r.notice(client.Notice{Warning: "the downloaded file lacks an image: " + problem.Error()})
	}
	if snapshot.Confirmed {
		snapshot.Collab.Sum = sha256.Sum256(document)
	}
	block, err := json.Marshal(snapshot.Collab)
	if err == nil {
		c.out, err = file.Render(document, block)
	}
	return cmp.Or(rec.FileName, cmp.Or(rec.Title, "Untitled")+".json"), err
}

func (r *room) version(asideID string) (client.Snapshot, error) {
	if asideID == "" {
		return r.Snapshot()
	}
	kept, found, err := load[aside](r.db, asidePrefix(r.name)+asideID)
	if err == nil && !found {
		err = wire.Errorf(wire.CodeNotFound, "that copy is no longer in this browser")
	}
	if err != nil {
		return client.Snapshot{}, err
	}
	file, err := docfile.Parse(kept.Content)
	if err != nil {
		return client.Snapshot{}, err
	}
	return client.Snapshot{Content: file.Document(), Collab: kept.Collab}, nil
}
