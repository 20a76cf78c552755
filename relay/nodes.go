package relay

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
)

// news is what a relay tells the others of its database about a room. One field
// is set. Any news may be lost: what is stored is found again by Relay.compare.
type news struct {
	Stored   *storedNews     `json:"stored,omitempty"`
	Live     *liveNews       `json:"live,omitempty"`
	Left     certs.PublicKey `json:"left,omitzero"`
	Revoked  *revokedNews    `json:"revoked,omitempty"`
	Question *question       `json:"question,omitempty"`
	Answer   *answer         `json:"answer,omitempty"`
}

// storedNews is a room's part of a commit.
type storedNews struct {
	Room     int64
	From, To store.State
	// Entries is left out if it is large.
	Entries []newsEntry
}

type newsEntry struct {
	ChainID []byte
	Text    string
}

// liveNews brings its chain, which may be in no table.
type liveNews struct {
	T     int64
	Chain certs.Chain
	Text  string
}

type revokedNews struct {
	// Root is the organisation that has revoked, and is zero in an open room.
	Root    certs.PublicKey `json:",omitzero"`
	Entries []certs.Revocation
	// BentoKey is what a Bento room's members are told.
	BentoKey string
}

// noRoom is the topic of news about tickets and organisations.
const noRoom = ""

// joinNodes starts to exchange news with the other relays of a PostgreSQL database.
func (r *Relay) joinNodes(ctx context.Context, db *sqldb.DB) (err error) {
	if r.secret, err = r.store.Secret(ctx); err != nil {
		return err
	}
	r.reserved = db.Reserve(reservedConnections)
	if r.urgent, err = store.On(ctx, r.reserved); err == nil {
		r.bus = r.reserved.NewBus(r.channel(), sqldb.Listener{Receive: r.hear, Missed: r.compareSoon, Failed: r.fault})
		err = r.bus.Start(ctx)
	}
	if err != nil {
		return errors.Join(err, r.reserved.Close())
	}
	return nil
}

func (r *Relay) leaveNodes() error {
	if r.bus == nil {
		return nil
	}
	r.bus.Close()
	return errors.Join(r.urgent.Close(), r.reserved.Close())
}

// channel has a name that keeps out the roles that cannot read the relay's tables.
func (r *Relay) channel() string { return "lanyard_" + hex.EncodeToString(r.tag("channel")) }

func (r *Relay) tag(text string) []byte {
	mac := hmac.New(sha256.New, r.secret)
	mac.Write([]byte(text))
	return mac.Sum(nil)[:tagBytes]
}

// tell never waits. Open rooms lose their news first.
func (r *Relay) tell(room string, class *class, n news) {
	if r.bus == nil {
		return
	}
	backlog := newsBacklog
	if class == &r.open {
		backlog /= 4
	}
	if !r.bus.Send(room, mustjson.Encode(n), backlog) {
		r.counters.lostNews.Add(1)
	}
}

// tellStored is called before the plan is published, while its rooms are as it found them.
func (r *Relay) tellStored(p *plan) {
	if r.bus == nil {
		return
	}
	entries := map[int64][]newsEntry{}
	sizes := map[int64]int{}
	for i := range p.Entries {
		e := &p.Entries[i]
		if sizes[e.Room] += len(e.Body); sizes[e.Room] <= maxNewsEntryBytes {
			entries[e.Room] = append(entries[e.Room], newsEntry{e.Chain, string(e.Body)})
		} else {
			delete(entries, e.Room)
		}
	}
	for room, state := range p.states {
		if from := room.current(); from != *state {
			r.tell(room.name, room.class, news{Stored: &storedNews{room.id, from, *state, entries[room.id]}})
		}
	}
}

// hear does no I/O, so that no room's news waits for another's.
func (r *Relay) hear(name string, body []byte) {
	r.mu.Lock()
	room := r.rooms[name]
	r.mu.Unlock()
	var n news
	if room == nil && name != noRoom || json.Unmarshal(body, &n) != nil {
		return
	}
	switch {
	case n.Question != nil:
		r.answerQuestion(n.Question)
	case n.Answer != nil:
		r.takeAnswer(n.Answer)
	case n.Revoked != nil && r.gate.Revocations(n.Revoked.Root) != nil:
		r.revokeInOrg(n.Revoked.Root, r.gate.Revocations(n.Revoked.Root).Merge(n.Revoked.Entries, r.now()))
	case room == nil || !room.loaded.Load(): // whoever is joining will compare
	case n.Stored != nil:
		r.follow(room, n.Stored)
	case n.Live != nil:
		r.forwardNews(room, n.Live)
	case n.Left != certs.PublicKey{} && room.token == nil:
		room.announceLeft(n.Left)
	case n.Revoked != nil && room.class == &r.open:
		room.revoked.Merge(n.Revoked.Entries, r.now())
		if room.token != nil {
			r.announceRevoked(room, n.Revoked.BentoKey)
		}
		r.enforce(room)
	}
}

// follow has the committer bring a room up to date: by the news, if there is any
// and it fits, or else from the database.
func (r *Relay) follow(room *room, stored *storedNews) {
	if room.following.Add(1) > maxInFlight {
		room.following.Add(-1)
		return
	}
	_ = r.commits.Add(&submission{action: refresh, room: room, news: stored}) // fails only when closing
}

// takeNews belongs to the committer. It reports whether the room now has all that the news tells of.
func (r *Relay) takeNews(room *room, n *storedNews) bool {
	known := room.current()
	if n == nil || n.Room != room.id {
		return false
	}
	if known != n.From || known.Q+uint64(len(n.Entries)) != n.To.Q {
		return known.Checkpoint.Q >= n.To.Checkpoint.Q && (known.Q > n.To.Q || known.Position == n.To.Position)
	}
	ctx, cancel := context.WithTimeout(r.ctx, store.Timeout)
	defer cancel()
	missed := make([]delivery, len(n.Entries))
	for i, entry := range n.Entries {
		signer, err := r.storedSigner(ctx, room, entry.ChainID)
		if err != nil {
			return false
		}
		missed[i] = delivery{text: []byte(entry.Text), signer: signer}
	}
	room.advance(n.To, missed)
	return true
}

func (r *Relay) forwardNews(room *room, live *liveNews) {
	d, now := delivery{text: []byte(live.Text)}, r.now()
	room.mu.Lock()
	if live.Chain != "" {
		d.signer = room.signerOf(live.Chain)
	}
	d.t = max(live.T, timeOf(&room.state, now))
	room.deliver(d)
	sockets := room.sockets
	room.mu.Unlock()
	flush(sockets)
}

func (r *Relay) compareSoon() {
	select {
	case r.missed <- struct{}{}:
	default:
	}
}

// compare loads the revocations of rooms that have new ones, and returns the rooms
// whose stored log is not the one in memory.
func (r *Relay) compare(ctx context.Context, from *store.Store, rooms []*room) (stale []*room, err error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	rooms = slices.DeleteFunc(rooms, func(room *room) bool { return !room.loaded.Load() })
	if len(rooms) == 0 {
		return nil, nil
	}
	ids, before := make([]int64, len(rooms)), make([]store.State, len(rooms))
	for i, room := range rooms {
		ids[i], before[i] = room.id, room.current()
	}
	tips, err := from.Tips(ctx, ids)
	if err != nil {
		return nil, err
	}
	for i, room := range rooms {
		tip, now := tips[i], room.current()
		// The room may have moved on while its tip was read.
		passed := before[i].Q <= tip.Q && tip.Q < now.Q
		if tip.Position != now.Position && !passed || tip.Checkpoint > now.Checkpoint.Q {
			stale = append(stale, room)
		}
		if tip.Revocations != room.revocations.Load() && room.class == &r.open {
			if err := r.loadRevocations(ctx, from, room.name, room.revoked); err != nil {
				return nil, err
			}
			room.revocations.Store(tip.Revocations)
			r.enforce(room)
		}
	}
	return stale, nil
}

// catchUp makes sure that a joiner gets all that any node has acknowledged.
func (s *socket) catchUp() error {
	if s.relay.bus == nil {
		return nil
	}
	stale, err := s.relay.compare(s.conn.Context(), s.relay.store, []*room{s.room})
	if len(stale) == 0 {
		return err
	}
	return s.refresh()
}
