package bentopeer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

var noOps = []byte("[]")

func (p *Peer) read() {
	defer p.conn.Close()
	for p.Err() == nil {
		data, err := p.conn.Read(p.life)
		if err != nil {
			p.end(fmt.Errorf("the connection to the relay has ended: %w", err))
		} else if message, err := wire.DecodeBentoMessage(data); err == nil {
			p.receive(message)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
}

func (p *Peer) receive(message *wire.BentoMessage) {
	if message.Ticket != "" {
		p.mu.Lock()
		p.blobToken = message.Ticket
		p.mu.Unlock()
	}
	switch message.Control {
	case "":
		if frame, ok := OpenFrame(message, p.collab.Key); ok && frame.Actor != p.actor {
			p.handle(frame, message)
		}
	case wire.CtlReady:
		p.prove(message.Challenge)
	case wire.BentoTicket:
		p.markReady()
	case wire.CtlAck, wire.CtlRefused:
		select {
		case p.answers <- message:
		default:
		}
	case wire.BentoRevoked:
		if p.key != nil && message.Key == p.key.Key.String() {
			p.end(errRemoved)
		}
	}
}

// prove answers a relay that gives its ticket for blobs only to the key's holder.
func (p *Peer) prove(challenge string) {
	if challenge == "" || p.key == nil {
		p.markReady()
		return
	}
	signature, err := certs.Sign(p.key, wire.BentoProofDigest(challenge, path.Base(p.collab.Room)))
	if err == nil {
		err = p.write(&wire.BentoMessage{Control: wire.BentoProve, Signature: b64.Encode(signature)})
	}
	if err != nil {
		p.end(err)
	}
}

func (p *Peer) markReady() {
	select {
	case <-p.ready:
	default:
		close(p.ready)
	}
}

func (p *Peer) handle(frame Frame, message *wire.BentoMessage) {
	// A relay passes on whatever a reader sends, but numbers or signs only a writer's frames.
	byWriter := !p.collab.signed() || message.Snapshot || message.Q > 0 || message.Signature != ""
	var answers []Frame
	p.mu.Lock()
	switch {
	case frame.Type == Ops && byWriter:
		answers = p.takeOps(frame)
	case frame.Type == Snapshot && byWriter:
		p.takeSnapshot(frame, message.Snapshot)
	case frame.Type == Snapshot:
		p.skipped = true
	case frame.Type == Hello && p.doc != nil:
		answers = []Frame{{Type: Here, Presence: p.presence()}, {Type: Need, Vector: p.doc.Vector()}}
	}
	p.mu.Unlock()
	// A hello or a need is owed no ops: all that this peer has are in the relay's log.
	for _, answer := range answers {
		_ = p.send(answer) // a failure ends the peer
	}
}

func (p *Peer) takeOps(frame Frame) []Frame {
	ops, err := crdt.DecodeBentoOps(frame.Ops)
	if err != nil {
		return nil
	}
	if p.doc == nil {
		p.log = append(p.log, ops...)
		return nil
	}
	p.doc.Apply(ops)
	p.announce()
	if p.doc.HasGap() {
		return []Frame{{Type: Need, Vector: p.doc.Vector()}}
	}
	return nil
}

func (p *Peer) takeSnapshot(frame Frame, stored bool) {
	document, err := jsonv.Parse(string(frame.Document))
	var theirs *crdt.Doc
	if err == nil {
		theirs, err = crdt.Resume(p.setApart([]byte(complete(document, p.own))), frame.State)
	}
	switch {
	case err != nil:
	case p.doc != nil:
		err = p.doc.Merge(theirs)
		p.announce()
	case p.origin != nil:
		err = p.origin.Merge(theirs)
	default:
		p.origin = theirs
	}
	if err != nil && stored { // Going on without it could prune what it holds.
		p.end(fmt.Errorf("the room's snapshot cannot be read: %w", err))
	}
}

func (p *Peer) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// seal returns a frame's message, signed if it changes the document.
func (p *Peer) seal(frame Frame) (*wire.BentoMessage, error) {
	frame.Actor = p.actor
	message := frame.Seal(p.collab.Key)
	if p.key != nil && (frame.Type == Ops || frame.Type == Snapshot) {
		return message, message.Sign(p.key)
	}
	return message, nil
}

func (p *Peer) send(frame Frame) error {
	message, err := p.seal(frame)
	if err != nil {
		return err
	}
	return p.write(message)
}

func (p *Peer) write(message *wire.BentoMessage) error {
	data := message.Encode()
	if len(data) > wire.MaxBentoMessageBytes {
		return fmt.Errorf("the document is too large for a room of Bento's: %w", &wire.SizeError{Size: len(data), Limit: wire.MaxBentoMessageBytes})
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	ctx, cancel := context.WithTimeout(p.life, patience)
	defer cancel()
	if err := p.conn.Write(ctx, data); err != nil {
		p.end(fmt.Errorf("the connection to the relay has ended: %w", err))
	}
	return p.Err()
}

// store returns the place in the log of a frame of ops. It is called with storing held.
func (p *Peer) store(ctx context.Context, ops []byte) (q uint64, err error) {
	message, err := p.seal(Frame{Type: Ops, Ops: ops})
	if err != nil {
		return 0, err
	}
	message.Persist = true
	for tries := 0; ; tries++ {
		if err := p.write(message); err != nil {
			return 0, err
		}
		answer, err := await(ctx, p, p.answers, patience)
		switch {
		case err != nil:
			return 0, err
		case answer.Control == wire.CtlAck:
			return answer.Q, nil
		case answer.Code != wire.CodeRateLimited || tries == maxRetries || slices.Equal(ops, noOps):
			return 0, fmt.Errorf("the relay refused to store the edits: %.40q", answer.Code)
		}
		pause := min(time.Duration(answer.RetryInMs)*time.Millisecond, maxPause)
		if _, err := await(ctx, p, time.After(pause), pause+patience); err != nil {
			return 0, err
		}
	}
}

func await[T any](ctx context.Context, p *Peer, from <-chan T, limit time.Duration) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.life.Done():
		err = p.Err()
	case <-time.After(limit):
		err = errors.New("the relay did not confirm the edits; the room's owner may have removed this copy's key")
	}
	return value, err
}

// storeSnapshot gives the whole state to the relay, and to the peers that are online.
func (p *Peer) storeSnapshot(ctx context.Context) error {
	p.storing.Lock()
	defer p.storing.Unlock()
	// A relay keeps a snapshot only if the log has grown since the last one.
	q, err := p.store(ctx, noOps)
	if err != nil {
		return err
	}
	p.mu.Lock()
	frame, waiting := Frame{Type: Snapshot, Document: p.doc.JSON(), State: p.doc.State()}, p.doc.HasGap()
	p.mu.Unlock()
	if waiting { // A snapshot does not hold waiting ops, and would prune them.
		return errors.New("the room's log lacks some of a member's edits; try again when they have been online")
	}
	message, err := p.seal(frame)
	if err == nil {
		err = p.write(message)
	}
	if err == nil {
		message.Snapshot, message.Q = true, q
		err = p.write(message)
	}
	if err == nil { // A snapshot has no acknowledgement, but its refusal comes before this one.
		_, err = p.store(ctx, noOps)
	}
	return err
}
