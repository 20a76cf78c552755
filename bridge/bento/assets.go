package bento

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// A mirror holds a large asset as the room does, by its entry in `blobs`. The editor
// has the entry too, which tells it that the asset is published, and gets the asset
// itself past the mirror. An asset of its own it uploads to the bridge, and then
// writes an entry of Bento's kind, which the room's replaces.

// isRoomEntry tells the room's entries from Bento's.
func isRoomEntry(entry jsonv.Value) bool { return entry.Get("sum") != "" }

// table is a document's `assets` or `blobs`.
type table map[string]jsonv.Value

func tableOf(document jsonv.Value, name string) table {
	return maps.Collect(document.Get(name).Members())
}

// amend returns a document with changes to one of its tables. An absent value removes.
func amend(document jsonv.Value, name string, changes table) jsonv.Value {
	if len(changes) == 0 {
		return document
	}
	rest := maps.Clone(changes)
	var members jsonv.Object
	for key, value := range document.Get(name).Members() {
		if change, found := rest[key]; found {
			value = change
			delete(rest, key)
		}
		members.Add(key, value)
	}
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		members.Add(key, rest[key])
	}
	return document.With(name, members.Value())
}

// withoutOwnEntries removes the entries that the editor made.
func withoutOwnEntries(deck *outline.Deck) *outline.Deck {
	removed := table{}
	for key, entry := range tableOf(deck.Head, "blobs") {
		if !isRoomEntry(entry) {
			removed[key] = ""
		}
	}
	return deck.WithHead(amend(deck.Head, "blobs", removed))
}

// keepOwnEntries adds to content the editor's entries for assets that the room holds
// inline. Without them the editor would upload those again and again.
func keepOwnEntries(content, shown jsonv.Value) jsonv.Value {
	kept, inline := tableOf(shown, "blobs"), tableOf(content, "assets")
	maps.DeleteFunc(kept, func(key string, entry jsonv.Value) bool { return isRoomEntry(entry) || inline[key] == "" })
	return amend(content, "blobs", kept)
}

// takeUploads returns the assets that a step has published.
func (t *tab) takeUploads(s step) table {
	published, known := table{}, tableOf(s.before.Head, "blobs")
	for key, entry := range tableOf(s.after.Head, "blobs") {
		name, _ := entry.Get("key").Unquote()
		if data, found := t.uploads[name]; found && known[key] != entry {
			published[key] = bentopeer.Asset(entry, data)
			t.large[key] = ""
		}
	}
	return published
}

func (t *tab) serveBlob(w http.ResponseWriter, r *http.Request) {
	switch name := r.PathValue("name"); {
	case r.Method == http.MethodGet:
		t.wanted(name)
		http.NotFound(w, r)
	case !t.room.Status().Online: // Bento tries again at the next edit.
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodPut:
		w.WriteHeader(t.store(name, http.MaxBytesReader(w, r.Body, wire.MaxBentoBlobBytes)))
	default:
		http.NotFound(w, r)
	}
}

func (t *tab) store(name string, body io.Reader) (status int) {
	sealed, err := io.ReadAll(body)
	if err != nil {
		return http.StatusRequestEntityTooLarge
	}
	data, err := t.key.OpenBlob(name, sealed)
	if err != nil {
		return http.StatusBadRequest
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	size := len(data)
	for _, upload := range t.uploads {
		size += len(upload)
	}
	if size > maxUploadBytes {
		return http.StatusInsufficientStorage
	}
	t.uploads[name] = data
	return http.StatusOK
}

// wanted notes that the editor lacks a blob, as it does after undoing to before it came.
func (t *tab) wanted(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.content == nil {
		return
	}
	for key, entry := range t.content.Head.Get("blobs").Members() {
		if entry.Get("key") == jsonv.Quote(name) {
			delete(t.large, key)
			t.assetsChanged()
		}
	}
}

func (t *tab) assetsChanged() {
	select {
	case t.assetsDue <- struct{}{}:
	default:
	}
}

// followAssets delivers large assets until ctx ends, without holding up other edits.
func (t *tab) followAssets(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if head := t.settleAssets(nil); head != "" && t.settleAssets(t.unpack(ctx, head)) != "" {
			retry = time.After(heartbeat)
		}
		select {
		case <-ctx.Done():
			return
		case <-t.assetsDue:
		case <-retry:
		}
	}
}

// unpacked is a state of the room with the assets that could be had.
type unpacked struct{ entries, assets table }

func (b *Bridge) unpack(ctx context.Context, head jsonv.Value) *unpacked {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	var store assets.Store
	if b.room.Status().Online {
		store = b.room
	}
	document, _ := assets.Unpack(ctx, store, []byte(head), *b.held.Load())
	b.held.Store(&document)
	return &unpacked{tableOf(head, "blobs"), tableOf(jsonv.Value(document), "assets")}
}

// settleAssets removes from the editor the large assets that the room lacks, and gives it
// those of have. If some are still to come, it returns the head of the room's deck.
func (t *tab) settleAssets(have *unpacked) (lacking jsonv.Value) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.content == nil || t.failed != nil {
		return ""
	}
	entries, inline := tableOf(t.content.Head, "blobs"), tableOf(t.content.Head, "assets")
	for key := range t.large {
		if entries[key] == "" {
			if delete(t.large, key); inline[key] == "" {
				t.sendOps(t.mirror.carry(key, ""))
			}
		}
	}
	for key, entry := range entries {
		switch held, holds := t.large[key]; {
		case held == entry || !isRoomEntry(entry) || inline[key] != "":
		case holds && held == "": // The editor's own, now in the room.
			t.large[key] = entry
		case have != nil && have.entries[key] == entry && have.assets[key] != "":
			t.large[key] = entry
			t.sendOps(t.mirror.carry(key, have.assets[key]))
		default:
			lacking = t.content.Head
		}
	}
	return lacking
}

// firstDocument is what the page holds: the mirror's document with its large assets.
func (t *tab) firstDocument(ctx context.Context) []byte {
	have, large := t.unpack(ctx, t.content.Head), table{}
	for key, entry := range have.entries {
		if asset := have.assets[key]; asset != "" {
			t.large[key], large[key] = entry, asset
		}
	}
	return []byte(amend(jsonv.Value(t.mirror.shown.JSON()), "assets", large))
}
