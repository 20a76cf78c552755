package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/wire"
)

// A person's database holds:
//
//	room/ROOM         a record
//	file/ROOM         the file that was last opened, to download the room in its form
//	taken/ROOM        the edited file whose edits were last sent
//	aside/ROOM/TIME   a document with edits that the room refused
//	slot/ROOM/N/…     a member key, and a client.Storage
const recordPrefix = "room/"

func fileKey(room string) string     { return "file/" + room }
func takenKey(room string) string    { return "taken/" + room }
func asidePrefix(room string) string { return "aside/" + room + "/" }

// record is a room that this browser can open again.
type record struct {
	Collab   wire.Collab `json:"collab"`
	Title    string      `json:"title"`
	FileName string      `json:"file_name,omitempty"`
	Opened   time.Time   `json:"opened"`
	// Taken holds the hashes of edited files whose edits have been sent.
	Taken []certs.Hash `json:"taken,omitempty"`
}

func records(db client.Storage) (all []record, err error) {
	scanErr := db.Scan(recordPrefix, func(_ string, value []byte) bool {
		var rec record
		err = json.Unmarshal(value, &rec)
		all = append(all, rec)
		return err == nil
	})
	return all, errors.Join(err, scanErr)
}

func (r *room) updateRecord(change func(*record)) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	rec, _, err := load[record](r.db, recordPrefix+r.name)
	if err != nil {
		return err
	}
	rec.Collab = r.collab
	change(&rec)
	return save(r.db, recordPrefix+r.name, rec)
}

type listedRoom struct {
	Name   string            `json:"name"`
	Title  string            `json:"title"`
	Kind   wire.DocumentKind `json:"kind"`
	Opened time.Time         `json:"opened"`
	Unsent bool              `json:"unsent"`
}

func (e *Engine) listRooms(*call, none) ([]listedRoom, error) {
	l, err := e.login()
	if err != nil {
		return nil, err
	}
	db := e.host.Database(l.person())
	all, err := records(db)
	if err != nil {
		return nil, err
	}
	listed := []listedRoom{}
	for _, rec := range all {
		name := rec.Collab.Trust.Name()
		unsent, _, err := surveySlots(db, name)
		if err != nil {
			return nil, err
		}
		listed = append(listed, listedRoom{name, cmp.Or(rec.Title, rec.FileName, "Untitled"), rec.Collab.Trust.Document, rec.Opened, len(unsent) > 0})
	}
	return listed, nil
}

// linkPrefix starts a fragment that holds a room's secret. One that holds a room's
// name alone opens it only in a browser that has had it open before.
const linkPrefix = "join="

// address is what a collab block says of the room, without what it says of one file.
func address(c wire.Collab) wire.Collab {
	return wire.Collab{V: c.V, Room: c.Room, Key: c.Key, Trust: c.Trust}
}

func fragmentOf(collab wire.Collab) string {
	return linkPrefix + b64.Encode(mustjson.Encode(address(collab)))
}

// resolve takes a link, or its fragment.
func resolve(db client.Storage, link string) (wire.Collab, error) {
	fragment := strings.TrimSpace(link[strings.IndexByte(link, '#')+1:])
	if len(fragment) > maxLinkBytes {
		return wire.Collab{}, wire.Errorf(wire.CodeTooLarge, "that is too long to be a room's link")
	}
	text, hasSecret := strings.CutPrefix(fragment, linkPrefix)
	if !hasSecret {
		rec, found, err := load[record](db, recordPrefix+fragment)
		if err == nil && !found {
			err = wire.Errorf(wire.CodeNotFound, "this address does not hold the room's key: ask someone in the room for its link or its file")
		}
		return rec.Collab, err
	}
	var data b64.Bytes
	if data.UnmarshalText([]byte(text)) != nil || !json.Valid(data) {
		return wire.Collab{}, wire.Errorf(wire.CodeBadRequest, "the link is damaged or cut short: copy it again, whole")
	}
	return wire.ParseCollab(data)
}
