package crdt

import (
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/crdt/rga"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Splice returns the ops that replace remove tokens of a node's text, from token at
// on, with insert. The node is named by its [NodeKey]; positions count the tokens of
// [Doc.Tokens]. It does not change d.
func (d *Doc) Splice(node string, at, remove int, insert string, by Author) ([]Op, error) {
	p, n, err := d.textNode(node)
	if err != nil {
		return nil, err
	}
	w, err := d.newWriter(by)
	if err != nil {
		return nil, err
	}
	tokens, err := d.tokensOf(n)
	if err != nil {
		return nil, describe(p, err)
	}
	if at < 0 || remove < 0 || at > tokens.Len() || remove > tokens.Len()-at {
		return nil, fmt.Errorf("%s: cannot remove %d tokens at %d from a text of %d", p.target(""), remove, at, tokens.Len())
	}
	change := stretch{at, at + remove, rga.Tokenize(insert)}
	if !w.writeText(p, n, tokens, []stretch{change}) {
		old := tokens.Tokens()
		spliced := jsonv.Concat(jsonv.Concat([]byte(rga.Join(old[:at])), insert), rga.Join(old[at+remove:]))
		w.set(p, d.shape.Text, jsonv.Quote(string(spliced)))
	}
	return w.ops, nil
}

// Tokens returns the tokens of a node's text. After concurrent edits inside a tag or
// entity they can differ from those that [rga.Tokenize] finds in the same text.
func (d *Doc) Tokens(node string) ([]string, error) {
	p, n, err := d.textNode(node)
	if err != nil {
		return nil, err
	}
	tokens, err := d.tokensOf(n)
	if err != nil {
		return nil, describe(p, err)
	}
	return tokens.Tokens(), nil
}

func (d *Doc) textNode(key string) (path, *node, error) {
	p, err := d.parseKey(key)
	if err != nil {
		return p, nil, fmt.Errorf("node key: %w", err)
	}
	n := d.find(p)
	if !n.lives() {
		return p, nil, fmt.Errorf("%s is not in the document", p.target(""))
	}
	return p, n, nil
}

// tokensOf returns n's text history, or the one that its first edit would start.
func (d *Doc) tokensOf(n *node) (*rga.Text, error) {
	if n.text != nil && n.stored(d.shape.Text) != "" {
		return n.text.tokens, nil
	}
	fresh := n.freshText(d.shape.Text)
	return fresh.tokens, fresh.err
}

// A stretch replaces the live tokens from start up to end.
type stretch struct {
	start, end int
	tokens     []string
}

// diffText writes the ops that change n's text to next, if txt ops can.
func (w *writer) diffText(p path, n *node, next jsonv.Value) bool {
	wanted, ok := next.Unquote()
	if !ok {
		return false
	}
	tokens, err := w.tokensOf(n)
	if err != nil || len(wanted) > maxTextGrowth && len(wanted)-len(tokens.String()) > maxTextGrowth {
		return false
	}
	return w.writeText(p, n, tokens, w.stretches(tokens.Tokens(), rga.Tokenize(wanted)))
}

// stretches compares two texts. Each changed stretch gets an op of its own: a single
// one around them all, as Bento's differ makes, would undo concurrent edits between.
func (w *writer) stretches(old, next []string) (changes []stretch) {
	for _, s := range rga.Diff(old, next) {
		was, is := old[s.Start:s.End], next[s.NewStart:s.NewEnd]
		if w.fine && len(was) < len(is) {
			if parts := insertions(was, is, s.Start); parts != nil {
				changes = append(changes, parts...)
				continue
			}
		}
		changes = append(changes, stretch{s.Start, s.End, is})
	}
	return changes
}

// insertions returns the stretches that turn old, which begins at offset, into next
// without deleting, or nil if there are none.
func insertions(old, next []string, offset int) (parts []stretch) {
	for i, token := range old {
		added := slices.Index(next, token)
		if added < 0 {
			return nil
		}
		parts, next = append(parts, stretch{offset + i, offset + i, next[:added]}), next[added+1:]
	}
	return append(parts, stretch{offset + len(old), offset + len(old), next})
}

// writeText writes txt ops, unless receivers would drop them: there is no text to
// edit, the history is full, or the seed ties with a set whose actor sorts above it.
func (w *writer) writeText(p path, n *node, tokens *rga.Text, changes []stretch) bool {
	seed := stamp{tokens.Seed().L, tokens.Seed().Hash}
	stored, inserted := n.stored(w.shape.Text), 0
	for _, change := range changes {
		inserted += len(change.tokens)
	}
	if stored == "" || n.text == nil && !stored.IsString() || n.staleText(seed, w.shape.Text) || !tokens.Fits(inserted, 0) {
		return false
	}
	needsBase := n.text == nil
	for _, change := range changes {
		deleted, anchor := tokens.Locate(change.start, change.end)
		for rest := change.tokens; len(deleted)+len(rest) > 0; {
			op := w.add(Op{typ: opTxt, has: hasEl | hasSd, node: p.key(), extra: &opExtra{seed: seed}})
			if needsBase {
				op.has, op.extra.base, needsBase = op.has|hasBase, stored, false
			}
			count := min(len(deleted), maxOpTokens)
			for _, id := range deleted[:count] {
				op.has, op.extra.del = op.has|hasDel, append(op.extra.del, id.String())
			}
			deleted = deleted[count:]
			if count = min(len(rest), maxOpTokens); count > 0 {
				op.has, op.extra.ins = op.has|hasIns, []insertion{{anchor.String(), rest[:count]}}
				rest, anchor = rest[count:], rga.ID{L: op.L, Actor: op.A, N: uint32(count - 1)}
			}
		}
	}
	return true
}
