package yjsbridge

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
	"github.com/lanyard-sso/lanyard/crdt/yjs/protocol"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/internal/transcript"
	"github.com/lanyard-sso/lanyard/replica"
)

// presence is what a bridge tells the room of its editors.
//
// A client id belongs to whoever edits under it first, so it must stay secret until
// then. An editor that has not edited yet goes by a stand-in, and a peer is shown
// under the id that it gives only if the log says that the id is that person's.
type presence struct {
	From    string          `json:"from"`
	Editors []presentEditor `json:"editors"`
}

type presentEditor struct {
	ID    yjs.ClientID    `json:"id"`
	State json.RawMessage `json:"state"`
}

// firstStandIn is above every id that Yjs 13 draws, and below 2⁵³.
const firstStandIn = 1 << 52

func standIn(scope, from string, id yjs.ClientID) yjs.ClientID {
	sum := transcript.Sum("lanyard yjs stand-in v1", []byte(scope), []byte(from), binary.BigEndian.AppendUint64(nil, uint64(id)))
	return firstStandIn | yjs.ClientID(binary.BigEndian.Uint64(sum[:])%firstStandIn)
}

type awareness struct {
	// name tells this bridge from the user's others, and secret hides its editors' ids.
	name, secret string
	me           client.Person
	// local holds the states of this bridge's editors, and speakers who last sent each.
	local    *protocol.Awareness
	speakers map[yjs.ClientID]*editor
	// public holds the ids in local that the log gives to the user.
	public    map[yjs.ClientID]bool
	published []byte
	// peers holds the states that editors have been shown, and left when each of the
	// latest to go did so: editors repeat all that they hear.
	peers map[yjs.ClientID]protocol.State
	left  map[yjs.ClientID]time.Time
	clock uint64
}

func newAwareness(name, secret string) awareness {
	return awareness{
		name: name, secret: secret, local: protocol.NewAwareness(firstStandIn),
		speakers: map[yjs.ClientID]*editor{}, left: map[yjs.ClientID]time.Time{},
	}
}

// hear takes in an editor's awareness update.
func (e *editor) hear(payload []byte) error {
	states, err := protocol.DecodeStates(payload)
	if errors.Is(err, yjs.ErrLimit) || errors.Is(err, lib0.ErrDepth) {
		return nil // It may only be repeating a peer's state, in its own longer spelling.
	} else if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	a := &e.awareness
	// Before it has heard of anyone, an editor can only speak of itself.
	introduction := !e.named && !e.synced && len(states) == 1
	if introduction {
		e.id, e.named = states[0].Client, true
	}
	states = slices.DeleteFunc(states, func(s protocol.State) bool {
		_, isPeer := a.peers[s.Client]
		_, wasPeer := a.left[s.Client]
		return isPeer || wasPeer || s.Client >= firstStandIn || a.speakers[s.Client] == nil && len(a.speakers) >= maxEditors
	})
	news, err := a.local.Apply(states, time.Now())
	if err != nil {
		return err
	}
	for _, s := range news {
		if s.Value == nil {
			delete(a.speakers, s.Client)
		} else if a.speakers[s.Client] == nil || e.named && e.id == s.Client {
			a.speakers[s.Client] = e
		}
	}
	if introduction && len(states) == 1 && len(news) == 0 && states[0].Value != nil {
		// It is back with the clock at which it left. Told that it has left, it raises that.
		e.send(protocol.AwarenessUpdate, protocol.EncodeStates(protocol.State{Client: e.id, Clock: states[0].Clock}))
	}
	e.announce(news, e)
	return nil
}

func (b *Bridge) leave(e *editor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.editors, e)
	var gone []yjs.ClientID
	for id, speaker := range b.awareness.speakers {
		if speaker == e {
			gone = append(gone, id)
			delete(b.awareness.speakers, id)
		}
	}
	b.announce(b.awareness.local.Remove(time.Now(), gone...), e)
}

// announce passes news of one local editor to the others and to the room.
func (b *Bridge) announce(news []protocol.State, from *editor) {
	if len(news) > 0 {
		b.broadcast(protocol.Message{Type: protocol.AwarenessUpdate, Payload: protocol.EncodeStates(b.asUser(news)...)}, from)
		b.publish()
	}
}

func (b *Bridge) asUser(states []protocol.State) []protocol.State {
	for i, s := range states {
		if s.Value != nil {
			states[i].Value = withName(s.Value, b.awareness.me)
		}
	}
	return states
}

func (e *editor) sendEveryone() {
	a := &e.awareness
	states := e.asUser(a.local.States())
	// An editor that reconnects has forgotten its peers, but not their clocks.
	a.clock++
	for _, s := range a.peers {
		s.Clock = a.clock
		states = append(states, s)
	}
	e.send(protocol.AwarenessUpdate, protocol.EncodeStates(states...))
}

// publish sets the user's presence in the room.
func (b *Bridge) publish() {
	a := &b.awareness
	mine := presence{From: a.name}
	for _, s := range a.local.States() {
		if speaker := a.speakers[s.Client]; speaker == nil || !speaker.synced {
			continue
		}
		id := s.Client
		if !a.public[id] {
			id = standIn(a.secret, a.name, id)
		}
		mine.Editors = append(mine.Editors, presentEditor{id, s.Value})
	}
	// While it does not fit into a live frame, the largest state is cut to the name.
	for range len(mine.Editors) + 1 {
		data := mustjson.Encode(mine)
		if bytes.Equal(data, a.published) || b.config.Room.SetPresence(data) == nil {
			a.published = data
			return
		}
		largest := 0
		for i, editor := range mine.Editors {
			if len(editor.State) > len(mine.Editors[largest].State) {
				largest = i
			}
		}
		mine.Editors[largest].State = json.RawMessage("{}")
	}
}

// showPeers sends the editors what has changed among the room's people, or with renew all of it.
func (b *Bridge) showPeers(ctx context.Context, renew bool) {
	people := b.config.Room.People()
	b.mu.Lock()
	defer b.mu.Unlock()
	a, now := &b.awareness, time.Now()
	if i := slices.IndexFunc(people, func(p client.Person) bool { return p.You }); i >= 0 {
		a.me = people[i]
	}
	present, owners := a.gather(people), map[yjs.ClientID]string{}
	err := b.read(ctx, func(view *replica.Yjs, who string) {
		for _, p := range present {
			owners[p.ID] = view.Owner(p.ID)
		}
		a.public = map[yjs.ClientID]bool{}
		for id := range a.speakers {
			a.public[id] = view.Confirmed().Owner(id) == who
		}
	})
	if err != nil {
		present = nil
	}
	if renew {
		gone := a.local.Tick(now)
		for _, s := range gone {
			delete(a.speakers, s.Client)
		}
		b.announce(gone, nil)
		maps.DeleteFunc(a.left, func(_ yjs.ClientID, at time.Time) bool { return now.Sub(at) > protocol.Timeout })
	}
	b.publish()
	if news := a.show(present, owners, renew, now); renew || len(news) > 0 {
		b.broadcast(protocol.Message{Type: protocol.AwarenessUpdate, Payload: protocol.EncodeStates(news...)}, nil)
	}
}

// A peer is an editor behind another bridge.
type peer struct {
	presentEditor
	from   string
	person client.Person
}

func (a *awareness) gather(people []client.Person) (peers []peer) {
	for _, person := range people {
		var theirs []peer
		for _, state := range person.Presence {
			var p presence
			if json.Unmarshal(state, &p) != nil || person.You && p.From == a.name {
				continue
			}
			for _, editor := range p.Editors {
				theirs = append(theirs, peer{editor, p.From, person})
			}
		}
		peers = append(peers, theirs[:min(len(theirs), maxEditors)]...)
	}
	return peers[:min(len(peers), maxPeers)]
}

// show makes present the peers, and returns the states that say so.
func (a *awareness) show(present []peer, owners map[yjs.ClientID]string, renew bool, now time.Time) (news []protocol.State) {
	// Editors remember clocks across a restart of the bridge, so these follow the time.
	a.clock = max(a.clock+1, uint64(now.UnixMilli()))
	peers := make(map[yjs.ClientID]protocol.State, len(present))
	for _, p := range present {
		id := p.ID
		if owners[id] != p.person.Who || id > math.MaxUint32 || a.speakers[id] != nil {
			id = standIn(p.person.Who, p.from, id)
		}
		if _, twice := peers[id]; twice {
			continue
		}
		state, value := a.peers[id], withName(p.State, p.person)
		if renew || !bytes.Equal(state.Value, value) {
			state = protocol.State{Client: id, Clock: a.clock, Value: value}
			news = append(news, state)
		}
		peers[id] = state
	}
	for id := range a.peers {
		if _, stays := peers[id]; !stays {
			news = append(news, protocol.State{Client: id, Clock: a.clock})
			if id < firstStandIn {
				a.left[id] = now
			}
		}
	}
	a.peers = peers
	return news
}

// withName puts a person's name where editors look for one, over whatever they gave.
func withName(state json.RawMessage, person client.Person) json.RawMessage {
	name, email := person.Name, person.Email
	if !person.Verified {
		name, email = "Unverified: "+name, ""
	}
	set := func(fields map[string]json.RawMessage) {
		for key, value := range map[string]string{"name": name, "email": email} {
			if _, given := fields[key]; given {
				fields[key] = mustjson.Encode(value)
			}
		}
	}
	fields := objectIn(bytes.ToValidUTF8(state, []byte("\uFFFD"))) // Editors throw on anything else.
	user := objectIn(fields["user"])
	user["name"] = nil
	set(fields)
	set(user)
	fields["user"] = mustjson.Encode(user)
	fields["lanyard"] = mustjson.Encode(identity{person.Who, person.Name, person.Email, person.Verified, person.Role.String()})
	shown := mustjson.Encode(fields)
	if state != nil && (len(shown) > protocol.MaxStateBytes || lib0.CheckJSON(shown) != nil) {
		return withName(nil, person)
	}
	return shown
}

// identity is the `lanyard` field of every state that editors get.
type identity struct {
	Who      string `json:"who"`
	Name     string `json:"name"`
	Email    string `json:"email"`
	Verified bool   `json:"verified"`
	Role     string `json:"role"`
}

// objectIn returns the fields of a JSON object, and none for any other value.
func objectIn(value json.RawMessage) (fields map[string]json.RawMessage) {
	if json.Unmarshal(value, &fields) != nil || fields == nil {
		return map[string]json.RawMessage{}
	}
	return fields
}
