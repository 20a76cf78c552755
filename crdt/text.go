package crdt

import (
	"cmp"
	"errors"

	"github.com/lanyard-sso/lanyard/crdt/rga"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A text is the token history of a node's text property. It begins, with the first
// txt op, from a seed: the value at that time, named by its epoch and hash.
type text struct {
	owner  *owner
	seed   stamp
	tokens *rga.Text
	// saved is the binary form of restored tokens, until they change. Most never do.
	saved string
}

func newText(o *owner, tokens *rga.Text) *text {
	seed := tokens.Seed()
	return &text{owner: o, seed: stamp{seed.L, seed.Hash}, tokens: tokens}
}

// textEpoch is the clock at which the text was last written whole.
func (n *node) textEpoch(textKey string) uint64 { return max(n.birth.l, n.regs.get(textKey).at.l) }

// staleText reports whether a set, ins or del has replaced what seed names.
func (n *node) staleText(seed stamp, textKey string) bool {
	return seed.l < n.floor().l || n.regs.get(textKey).at.after(seed)
}

// ownText returns n's tokens for changing.
func (d *Doc) ownText(n *node) *rga.Text {
	if n.text.owner != d.owner {
		n.text = newText(d.owner, n.text.tokens.Clone())
	}
	n.text.saved = ""
	return n.text.tokens
}

// A textEdit is a txt op with its ids parsed.
type textEdit struct {
	deleted []rga.ID
	anchor  rga.ID
	tokens  []string
}

func parseTextEdit(op *Op) (e textEdit, err error) {
	x := op.extra
	if len(x.ins) > 1 || op.has&hasBase != 0 && !x.base.IsString() {
		return e, malformed("a text op has at most one insertion, and a string as its base")
	}
	e.deleted = make([]rga.ID, len(x.del))
	ok := true
	for i := 0; ok && i < len(x.del); i++ {
		e.deleted[i], ok = rga.ParseID(x.del[i])
		ok = ok && e.deleted[i] != rga.ID{}
	}
	if ok && len(x.ins) == 1 {
		e.tokens = x.ins[0].tokens
		e.anchor, ok = rga.ParseID(x.ins[0].anchor)
	}
	if !ok {
		return e, malformed("bad token id")
	}
	return e, nil
}

// editText applies a txt op.
func (s *step) editText() error {
	op, seed, textKey := s.op, s.op.extra.seed, s.shape.Text
	p, err := s.locate()
	if err != nil {
		return err
	}
	if err := s.admit(p.target(textKey), p); err != nil {
		return err
	}
	edit, err := parseTextEdit(op)
	if err != nil {
		return err
	}
	n := s.node
	if n == nil {
		n = new(node)
	}
	if s.ordered {
		// A seed from the future would outrank later sets. Tokens that are not later
		// than their anchor would land in another place in each order of arrival.
		if seed.l > n.textEpoch(textKey) {
			return unknown("text seed")
		}
		if op.L <= max(seed.l, edit.anchor.L) {
			return ErrClock
		}
	}
	if n.staleText(seed, textKey) || n.text != nil && n.text.seed.after(seed) {
		return nil
	}
	current := n.text
	if current == nil || current.seed != seed {
		if current, err = s.seedText(p, n); err != nil {
			return err
		}
	}
	first := rga.ID{L: op.L, Actor: op.A}
	if err := s.checkTextEdit(p, current.tokens, edit, first); err != nil {
		return err
	}
	if n = s.editAdmitted(p); n.text != current {
		n.text = current
		n.fresh.Store(nil)
		s.backlog.wake(need{node: p})
	}
	s.backlog.wake(need{p, op.stamp()})
	tokens := s.ownText(n)
	return errors.Join(tokens.Delete(edit.deleted...), tokens.Insert(edit.anchor, first, edit.tokens))
}

// seedText starts a history from the op's base, or from the node's text if that is
// what the seed names.
func (s *step) seedText(p path, n *node) (*text, error) {
	seed, given := s.op.extra.seed, s.op.extra.base
	fresh := new(freshText)
	if !s.ordered || n.text == nil { // A checkpoint lacks what a history began from.
		fresh = n.freshText(s.shape.Text)
	}
	named := fresh.err == nil && fresh.from.IsString() && fresh.tokens.Seed().Hash == seed.a
	if given == "" && !named {
		return nil, s.await(need{node: p}, "text seed")
	}
	given = cmp.Or(given, fresh.from)
	if named && given == fresh.from && seed.l == fresh.epoch {
		return newText(nil, fresh.tokens), nil
	}
	base, _ := given.Unquote()
	if s.ordered && (named || rga.Hash(base) != seed.a) {
		return nil, malformed("its base is not the text that its seed names")
	}
	tokens, err := rga.New(rga.Seed{L: seed.l, Hash: seed.a}, base)
	if err != nil {
		return nil, malformed(err.Error())
	}
	return newText(s.owner, tokens), nil
}

// A freshText is the history that the first edit of a text starts from. It is kept
// so that a run of small, refused ops cannot each cost a pass over a long text.
type freshText struct {
	from   jsonv.Value
	epoch  uint64
	tokens *rga.Text // never changed
	err    error
}

func (n *node) freshText(textKey string) *freshText {
	from, epoch := n.stored(textKey), n.textEpoch(textKey)
	fresh := n.fresh.Load()
	if fresh == nil || fresh.epoch != epoch || fresh.from != from {
		base, _ := from.Unquote()
		fresh = &freshText{from: from, epoch: epoch}
		fresh.tokens, fresh.err = rga.New(rga.Seed{L: epoch, Hash: rga.Hash(base)}, base)
		n.fresh.Store(fresh)
	}
	return fresh
}

func (s *step) checkTextEdit(p path, tokens *rga.Text, edit textEdit, first rga.ID) error {
	if !tokens.Has(edit.anchor) {
		return s.await(need{p, stamp{edit.anchor.L, edit.anchor.Actor}}, "token")
	}
	early := 0
	for _, id := range edit.deleted {
		if !tokens.Has(id) {
			early++
		}
	}
	if early > 0 && s.ordered {
		return unknown("token")
	}
	if !tokens.Fits(0, early) {
		return malformed(rga.ErrTooLarge.Error())
	}
	if err := tokens.CheckInsert(edit.anchor, first, len(edit.tokens)); err != nil {
		return malformed(err.Error())
	}
	return nil
}

// await keeps the op for later, unless the document is ordered.
func (s *step) await(missing need, what string) error {
	if !s.ordered {
		s.backlog.block(s.op, missing)
	}
	return unknown(what)
}
