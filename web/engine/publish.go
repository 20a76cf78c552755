package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/review"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// publisher tells the page what has changed in a room.
type publisher struct {
	*room
	state []byte
	// shown is what the deck was last read at.
	shown  version
	deck   *outline.Deck
	title  string
	head   []byte
	images [2]jsonv.Value
}

type version struct {
	wire.Position
	waiting int
	edits   uint64
}

func (p *publisher) follow(changed <-chan struct{}) {
	for {
		select {
		case <-p.alive.Done():
			return
		case <-changed:
		case <-p.stale:
		}
		runtime.Gosched() // The socket's writer goes first.
		began := time.Now()
		changed = p.publish()
		// A worker has one thread, and a burst of changes must not fill it.
		time.Sleep(time.Since(began))
	}
}

func (p *publisher) publish() <-chan struct{} {
	changed := p.Changed()
	edits, typed := p.edits.Load(), p.typed.Load()
	status := p.Status()
	if now := (version{status.Position, status.Waiting, edits}); now != p.shown && p.collab.Trust.Document == wire.Deck {
		if snapshot, err := p.Snapshot(); err == nil {
			p.shown = now
			p.emit("deck", p.deckChange(snapshot.Content, typed))
		}
	}
	if state := encode(p.stateOf(status)); !bytes.Equal(state, p.state) {
		p.state = state
		p.engine.host.Emit(p.handle, "state", Message{JSON: state})
	}
	return changed
}

func (r *room) emit(kind string, value any) {
	r.engine.host.Emit(r.handle, kind, Message{JSON: encode(value)})
}

// encode gives null for a value with no JSON, such as a comment's year 10000.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		return []byte("null")
	}
	return data
}

type state struct {
	Status struct {
		Online  bool        `json:"online"`
		Waiting int         `json:"waiting"`
		Stopped bool        `json:"stopped"`
		Error   *wire.Error `json:"error"`
		KeyWait *wire.Error `json:"keyWait"`
	} `json:"status"`
	Grant struct {
		Role     certs.Role  `json:"role"`
		Writes   certs.Scope `json:"writes"`
		Comments certs.Scope `json:"comments"`
	} `json:"grant"`
	People []client.Person   `json:"people"`
	Locks  []client.HeldLock `json:"locks"`
}

func (p *publisher) stateOf(status client.Status) (s state) {
	s.Status.Online, s.Status.Waiting, s.Status.Stopped = status.Online, status.Waiting, status.Stopped
	s.Status.Error, s.Status.KeyWait = Describe(status.Err), Describe(status.KeyErr)
	s.Grant.Role, s.Grant.Writes, s.Grant.Comments = status.Access.Role, status.Access.Writes(), status.Access.Comments()
	s.People, s.Locks = append([]client.Person{}, p.People()...), append([]client.HeldLock{}, p.Locks()...)
	return s
}

// deckChange holds the parts of a deck that differ from what the page has.
type deckChange struct {
	// Typed is how many of the page's keystrokes the deck is sure to hold.
	Typed     uint64          `json:"typed"`
	Head      json.RawMessage `json:"head,omitempty"`
	Order     []string        `json:"order,omitzero"`
	Slides    []slideChange   `json:"slides,omitempty"`
	NewImages bool            `json:"newImages,omitempty"`
}

type slideChange struct {
	ID          string          `json:"id"`
	Content     json.RawMessage `json:"content"`
	Threads     json.RawMessage `json:"threads"`
	Suggestions json.RawMessage `json:"suggestions"`
}

func text(of jsonv.Value, key string) string {
	s, _ := of.Get(key).Unquote()
	return s
}

func (p *publisher) deckChange(content []byte, typed uint64) deckChange {
	var before []*outline.Slide
	if p.deck != nil {
		before = p.deck.Slides
	}
	p.deck = outline.Cut(content, p.deck)
	parts, shape := maps.Collect(p.deck.Head.Members()), p.deck.Shape
	change := deckChange{Typed: typed}

	var head jsonv.Object
	for _, key := range []string{"title", "size", "theme"} {
		if parts[key] != "" {
			head.Add(key, parts[key])
		}
	}
	head.Add("childrenKey", jsonv.Quote(shape.Children))
	head.Add("textKey", jsonv.Quote(shape.Text))
	if now := []byte(head.Value()); !bytes.Equal(now, p.head) {
		p.head, change.Head = now, now
	}
	if title, _ := parts["title"].Unquote(); title != p.title {
		p.title = title
		go func() { _ = p.updateRecord(func(rec *record) { rec.Title = title }) }() // It only labels a list.
	}
	if images := [2]jsonv.Value{parts["assets"], parts["blobs"]}; images != p.images {
		p.images, change.NewImages = images, true
	}

	reordered := !slices.EqualFunc(before, p.deck.Slides, func(a, b *outline.Slide) bool { return a.ID == b.ID })
	moved := map[*outline.Slide]bool{}
	if reordered {
		change.Order = make([]string, len(p.deck.Slides))
		for i, slide := range p.deck.Slides {
			change.Order[i] = slide.ID
		}
		for _, slide := range before {
			moved[slide] = true
		}
	}
	for i, slide := range p.deck.Slides {
		if moved[slide] || !reordered && slide == before[i] {
			continue
		}
		changed := slideChange{ID: slide.ID, Content: json.RawMessage(slide.JSON)}
		if slide.JSON.Get("comments") != "" {
			alone := []byte(jsonv.Value("{}").With("format", parts["format"]).With(shape.Parents, "["+slide.JSON+"]"))
			changed.Threads, changed.Suggestions = encode(review.Threads(alone)), encode(review.Suggestions(alone))
		}
		change.Slides = append(change.Slides, changed)
	}
	return change
}

type notice struct {
	// Refused lists the user's own edits that are not in the room.
	Refused []replica.Verdict `json:"refused,omitempty"`
	Aside   string            `json:"aside,omitempty"`
	Warning string            `json:"warning,omitempty"`
	// Dropped lists the edits of another member, By, that every replica has dropped.
	Dropped []replica.Verdict `json:"dropped,omitempty"`
	By      *client.Person    `json:"by,omitempty"`
}

func (r *room) notice(n client.Notice) {
	told := notice{Refused: n.Refused, Aside: n.Aside, Warning: n.Warning}
	if n.Dropped != nil {
		if told.Dropped = replica.Dropped(n.Dropped.Verdicts); n.Dropped.Signer != nil {
			told.By = new(r.Person(n.Dropped.Signer))
		}
	}
	r.emit("notice", told)
}
