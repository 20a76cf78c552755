package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// What a Room keeps in Storage. The outbox always holds every batch that `state`
// does not, because the two change in one commit. Writing `state` costs as much as
// the document, so between two saves an edit takes only the new entries with it.
const (
	keyMeta       = "meta"     // meta, as JSON
	keyState      = "state"    // replica.Replica.Save
	prefixTail    = "tail/"    // a tailEntry for each entry after `state` that an edit may depend on
	prefixOutbox  = "outbox/"  // a record for each batch with no verdict in `state`
	prefixJournal = "journal/" // a record for each accepted batch

	storageVersion = 1
)

type meta struct {
	V int `json:"v"`
	// Certificate is the latest one, by which edits are checked offline.
	Certificate wire.Certificate `json:"certificate"`
	// Serial is the highest that a record has had.
	Serial uint64 `json:"serial"`
}

// record is a stored batch.
type record struct {
	*replica.Batch
	// Serial orders batches across runs.
	Serial uint64 `json:"serial"`
	// Accepted is when the batch entered the journal, in Unix seconds.
	Accepted int64 `json:"accepted,omitempty"`
}

func (r record) key(prefix string) string { return fmt.Sprintf("%s%016x", prefix, r.Serial) }

type tailEntry struct {
	Chain certs.Chain `json:"chain"`
	Entry *wire.Entry `json:"entry"`
}

// disk tracks how Storage differs from the room in memory.
type disk struct {
	storage Storage
	serial  uint64
	// outbox holds what each batch's record was when it was last written.
	outbox      map[*replica.Batch]storedBatch
	outboxBytes int
	// accepted holds batches that enter the journal at the next save.
	accepted []*replica.Batch
	// stale holds keys that the next save deletes.
	stale []string
	// tail holds the entries that Storage lacks, unless it is too far behind for that.
	tail          []tailEntry
	tailBytes     int
	behind, dirty bool
	// documentBytes is the size of the document in `state` when it was read. A
	// checkpoint would be about that large, which spares making one to find out.
	documentBytes int64
	// failed, once set, keeps Storage as it is.
	failed error
}

type storedBatch struct {
	serial uint64
	size   int
}

func (r *Room) load() error {
	if err := r.config.Collab.Check(); err != nil {
		return err
	}
	confirmed, err := replica.New(r.config.Collab.Trust.Spec, r.config.Collab.Key)
	if err == nil {
		err = confirmed.SetDevice(r.config.Key)
	}
	if err != nil {
		return err
	}
	r.disk = &disk{storage: r.config.Storage, outbox: map[*replica.Batch]storedBatch{}, behind: true}
	saved, outbox, err := r.disk.read(confirmed)
	var me *replica.Member
	if err == nil && saved.V != 0 {
		r.lease.Certificate = saved.Certificate
		me, err = r.memberOf(confirmed, saved.Certificate)
	}
	if err != nil {
		return fmt.Errorf("this device's state of the room: %w", err)
	}
	var setback *replica.Setback
	r.local, setback = replica.NewLocal(confirmed, me, outbox)
	for _, batch := range outbox {
		if r.local.Holds(batch) {
			r.disk.accepted = append(r.disk.accepted, batch)
		}
	}
	return r.absorb(setback)
}

func (d *disk) read(confirmed *replica.Replica) (saved meta, outbox []*replica.Batch, err error) {
	data, err := d.storage.Get(keyMeta)
	if err != nil || data == nil {
		return saved, nil, err
	}
	if err := json.Unmarshal(data, &saved); err != nil || saved.V != storageVersion {
		return saved, nil, errors.New("it is damaged, or from a newer version of Lanyard")
	}
	if data, err = d.storage.Get(keyState); err == nil {
		_, document, _ := bytes.Cut(data, []byte{'\n'})
		d.documentBytes, err = int64(len(document)), confirmed.Load(data)
	}
	if err != nil {
		return saved, nil, err
	}
	if err := d.replayTail(confirmed); err != nil {
		return saved, nil, err
	}
	d.serial, d.behind = saved.Serial, false
	err = d.scan(prefixOutbox, func(rec record) bool {
		outbox = append(outbox, rec.Batch)
		d.track(rec)
		return true
	})
	return saved, outbox, err
}

func (d *disk) replayTail(confirmed *replica.Replica) error {
	var damage error
	err := d.storage.Scan(prefixTail, func(key string, value []byte) bool {
		stored := tailEntry{Entry: new(wire.Entry)}
		if damage = json.Unmarshal(value, &stored); damage == nil {
			confirmed.AddChain(stored.Chain)
			_, damage = confirmed.Apply(stored.Entry)
		}
		d.stale, d.dirty = append(d.stale, key), true
		return damage == nil
	})
	return errors.Join(err, damage)
}

// note records that confirmed state has taken an entry.
func (d *disk) note(entry *wire.Entry, signer *replica.Member) {
	d.dirty = true
	if d.tailBytes += len(entry.Ciphertext); d.behind || signer == nil || d.tailBytes > maxTailBytes {
		d.fallBehind()
		return
	}
	d.tail = append(d.tail, tailEntry{Chain: signer.Chain, Entry: entry})
}

func (d *disk) fallBehind() { d.tail, d.behind, d.dirty = nil, true, true }

func (d *disk) scan(prefix string, visit func(record) bool) error {
	var damage error
	err := d.storage.Scan(prefix, func(key string, value []byte) bool {
		rec := record{Batch: new(replica.Batch)}
		if json.Unmarshal(value, &rec) != nil {
			damage = fmt.Errorf("the record %s is damaged", key)
		}
		return damage == nil && visit(rec)
	})
	return errors.Join(err, damage)
}

func (d *disk) track(rec record) {
	d.outboxBytes += len(rec.Body) - d.outbox[rec.Batch].size
	d.outbox[rec.Batch] = storedBatch{serial: rec.Serial, size: len(rec.Body)}
	d.serial = max(d.serial, rec.Serial)
}

// store writes a new batch with the entries that it was made after. Without them
// a restart would find edits to something unknown.
func (r *Room) store(batch *replica.Batch) error {
	d := r.disk
	d.serial++
	if d.behind {
		d.outbox[batch] = storedBatch{serial: d.serial}
		return r.save()
	}
	rec := record{Batch: batch, Serial: d.serial}
	d.track(rec)
	changes := map[string][]byte{rec.key(prefixOutbox): mustjson.Encode(rec)}
	for _, stored := range d.tail {
		key := fmt.Sprintf("%s%016x", prefixTail, stored.Entry.Q)
		changes[key], d.stale = mustjson.Encode(stored), append(d.stale, key)
	}
	d.tail = nil
	return r.commit(changes)
}

func (r *Room) commit(changes map[string][]byte) error {
	if err := r.disk.storage.Commit(changes); err != nil {
		r.disk.failed = fmt.Errorf("cannot write this device's state of the room: %w", err)
		return r.halt(r.disk.failed)
	}
	return nil
}

// Save writes the room's state to Storage now. The room does that by itself every
// few seconds and on Close; edits never wait for it.
func (r *Room) Save() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.save()
}

// save writes confirmed state, and the outbox as it stands against it.
func (r *Room) save() error {
	d := r.disk
	// During a recovery Storage keeps the old log's state, so a crash starts it again.
	if d.failed != nil || !d.dirty || r.recovery != nil || r.local.Document() == nil {
		return d.failed
	}
	changes := map[string][]byte{
		keyMeta:  mustjson.Encode(meta{V: storageVersion, Certificate: r.lease.Certificate, Serial: d.serial}),
		keyState: r.local.Save(),
	}
	for _, key := range d.stale {
		changes[key] = nil
	}
	if err := d.updateJournal(changes); err != nil {
		return r.halt(err)
	}
	d.updateOutbox(changes, r.local.Outbox())
	d.stale, d.tail, d.tailBytes, d.behind, d.dirty = nil, nil, 0, false, false
	return r.commit(changes)
}

func (d *disk) updateJournal(changes map[string][]byte) error {
	now := time.Now()
	err := d.scan(prefixJournal, func(rec record) bool {
		old := now.Sub(time.Unix(rec.Accepted, 0)) > journalLife
		if old {
			changes[rec.key(prefixJournal)] = nil
		}
		return old
	})
	for _, batch := range d.accepted {
		rec := record{Batch: batch, Serial: d.outbox[batch].serial, Accepted: now.Unix()}
		changes[rec.key(prefixJournal)] = mustjson.Encode(rec)
	}
	d.accepted = nil
	return err
}

func (d *disk) updateOutbox(changes map[string][]byte, waiting []*replica.Batch) {
	before := d.outbox
	d.outbox, d.outboxBytes = make(map[*replica.Batch]storedBatch, len(waiting)), 0
	for _, batch := range waiting {
		rec := record{Batch: batch, Serial: before[batch].serial}
		// A body only ever changes by losing ops, so its size tells.
		if before[batch].size != len(batch.Body) {
			changes[rec.key(prefixOutbox)] = mustjson.Encode(rec)
		}
		d.track(rec)
		delete(before, batch)
	}
	for _, gone := range before {
		changes[record{Serial: gone.serial}.key(prefixOutbox)] = nil
	}
}
