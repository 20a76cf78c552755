package relay

import (
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relay/internal/link"
	"github.com/lanyard-sso/lanyard/relay/internal/store"
	"github.com/lanyard-sso/lanyard/wire"
)

type action int

const (
	addEntry action = iota
	addCheckpoint
	resume  // a CtlResume
	refresh // a look at the database, for what this process has not seen stored
)

// submission is a socket's turn with the committer. Refusals queue too, so that a
// socket's frames are answered in the order that it sent them.
type submission struct {
	action action
	room   *room
	socket *socket // nil for a refresh of the relay's own
	id     string
	// invalid is why a frame was refused before it came to be placed, or a refresh failed.
	invalid error
	// news may spare a refresh its look.
	news *storedNews

	pass       *pass
	kind       wire.Kind
	digest     certs.Hash
	signature  []byte
	ciphertext int64
	covers     store.Mark
	// frame is the message, without the relay's q and t.
	frame []byte
	lease *link.Lease

	outcome
}

// outcome is what a plan makes of a submission.
type outcome struct {
	refusal *wire.Error
	q       uint64
	t, tail int64
	// text is the entry as members get it.
	text []byte
}

// halt says that a socket's entries are refused until it resumes from one.
type halt struct {
	on   bool
	from string
}

// plan is what a commit will do. Making one changes no room and no socket, so a
// plan that cannot be stored is thrown away and made again.
type plan struct {
	store.Batch
	states map[*room]*store.State
	halts  map[*socket]halt
	chains map[*pass]bool
}

func (p *plan) empty() bool { return len(p.Entries)+len(p.Checkpoints) == 0 }

// plan gives each frame its place and time. With a failure, it refuses them all.
func (r *Relay) plan(submissions []*submission, failure *wire.Error) *plan {
	p := &plan{states: map[*room]*store.State{}, halts: map[*socket]halt{}, chains: map[*pass]bool{}}
	now := r.now()
	for _, sub := range submissions {
		state := p.states[sub.room]
		if state == nil {
			state = new(sub.room.current())
			p.states[sub.room] = state
		}
		if sub.outcome = (outcome{t: timeOf(state, now)}); sub.action == refresh {
			continue
		}
		halted, changed := p.halts[sub.socket]
		if !changed {
			halted = sub.socket.halt
		}
		var err error
		switch {
		case sub.action == resume:
			if halted.from == sub.id {
				p.halts[sub.socket] = halt{}
			}
		case sub.action == addEntry && halted.on:
			err = wire.Errorf(wire.CodeHalted, "an earlier entry was refused; resume from %q", halted.from)
		case sub.invalid != nil:
			err = sub.invalid
		case sub.room.retired.Load():
			err = errStorage
		case failure != nil:
			err = failure
		default:
			err = p.add(sub, state)
		}
		if sub.tail = state.Tail(); err == nil {
			continue
		}
		sub.refusal = r.refusal(err)
		if sub.action == addEntry && !halted.on && sub.certified() {
			p.halts[sub.socket] = halt{on: true, from: sub.id}
		}
	}
	return p
}

// certified is false in a Bento room, which halts nobody, keeps no chains, sends
// nobody their own entries and prunes its log.
func (sub *submission) certified() bool { return sub.room.token == nil }

func (p *plan) add(sub *submission, state *store.State) error {
	if sub.pass != nil {
		if err := sub.pass.Check(sub.socket.revoked, time.UnixMilli(sub.t)); err != nil {
			return err
		}
	}
	if sub.q = state.Q + 1; sub.action == addCheckpoint {
		if sub.q = sub.covers.Q; state.CheckpointBytes > 0 && sub.q <= state.Checkpoint.Q {
			return nil
		}
	}
	text, err := sub.socket.dialect.place(sub, state)
	if err != nil {
		return err
	}
	size, chain := int64(len(text)), []byte(nil)
	if sub.certified() {
		if chain = sub.pass.ChainID[:]; !sub.pass.stored && !p.chains[sub.pass] {
			p.chains[sub.pass] = true
			p.Chains = append(p.Chains, store.NewChain{Room: sub.room.id, ID: chain, Chain: sub.pass.Chain})
			size += int64(len(sub.pass.Chain))
		}
	}
	state.T = sub.t
	if sub.action == addCheckpoint {
		if !sub.certified() {
			size, state.CheckpointBytes = sub.ciphertext, 0
		}
		state.Checkpoint = store.Checkpoint{Q: sub.q, Ciphertext: sub.covers.Ciphertext}
		state.CheckpointBytes += size
		p.Checkpoints = append(p.Checkpoints, store.NewCheckpoint{
			Room: sub.room.id, Checkpoint: state.Checkpoint, Head: sub.covers.Head,
			T: sub.t, Stored: state.CheckpointBytes, Chain: chain, Body: text, Prune: !sub.certified(),
		})
		return nil
	}
	if sub.q == 1 {
		state.First = sub.ciphertext
	}
	follows := state.Head
	state.Position = state.Next(sub.t, sub.digest, sub.signature)
	state.Ciphertext += sub.ciphertext
	state.Stored += size
	sub.text = text
	p.Entries = append(p.Entries, store.NewEntry{Room: sub.room.id, Mark: state.Mark, Follows: follows, Chain: chain, Body: text})
	return nil
}
