package crdt

import (
	"maps"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

const stateVersion jsonv.Value = "2"

// State returns Bento's saved state, which goes with [Doc.JSON] in a snapshot or in a
// file's "collab.sync". It returns nil for an ordered document; see [Doc.Checkpoint].
func (d *Doc) State() []byte {
	if d.ordered {
		return nil
	}
	var vv, regs, pos, births, tombs, txt, stash, limbo jsonv.Object
	saved := d.savedVector()
	for _, actor := range sortedKeys(saved) {
		vv.Add(actor, number(saved[actor]))
	}
	d.walk(func(p path, n *node) {
		key := p.key()
		for _, r := range n.regs.sorted() {
			regs.Add(key+" "+r.key, r.at.value())
		}
		if n.ord != "" {
			pos.Add(key, `{"p":`+jsonv.Quote(p.parent().key())+`,"o":`+jsonv.Quote(n.ord)+`,"r":`+n.moved.value()+`}`)
		}
		if !n.birth.isZero() {
			births.Add(key, n.birth.value())
		}
		if !n.tomb.isZero() {
			tombs.Add(key, n.tomb.value())
		}
		if n.text != nil {
			txt.Add(key, n.text.stateJSON())
		}
		if !n.lives() {
			stash.Add(key, n.stashJSON())
		} else if !d.find(p.parent()).lives() {
			limbo.Add(key, d.nodeJSON(p, n))
		}
	})
	return []byte(`{"v":` + stateVersion + `,"lamport":` + number(d.clock) + `,"vv":` + vv.Value() +
		`,"regs":` + regs.Value() + `,"pos":` + pos.Value() + `,"births":` + births.Value() + `,"tombs":` + tombs.Value() +
		`,"txt":` + txt.Value() + `,"stash":` + stash.Value() + `,"limbo":` + limbo.Value() + `}`)
}

// savedVector stops short of the ops that still wait. They are not saved, so whoever
// resumes must ask for them again.
func (d *Doc) savedVector() map[string]uint64 {
	vv := maps.Clone(d.vv)
	for _, ops := range d.backlog.blocked {
		for _, op := range ops {
			vv[op.A] = min(vv[op.A], op.S-1)
		}
	}
	return vv
}

// stashJSON returns the writes to an absent node that could show after an insertion.
func (n *node) stashJSON() jsonv.Value {
	var stash jsonv.Object
	var found bool
	for _, r := range n.regs.sorted() {
		if r.at.after(n.floor()) {
			var entry jsonv.Object
			entry.Add("v", r.value)
			entry.Add("r", r.at.value())
			stash.Add(r.key, entry.Value())
			found = true
		}
	}
	if !found {
		return ""
	}
	return stash.Value()
}

func (t *text) stateJSON() jsonv.Value {
	out := append([]byte(`{"sd":`+t.seed.value()), `,"toks":[`...)
	start := len(out)
	for token := range t.tokens.All() {
		if len(out) > start {
			out = append(out, ',')
		}
		out = jsonv.AppendQuote(append(out, `{"id":`...), token.ID.String())
		out = jsonv.AppendQuote(append(out, `,"t":`...), token.Text)
		if token.Deleted {
			out = append(out, `,"d":1`...)
		}
		out = append(out, '}')
	}
	out = append(out, ']')
	var pending []string
	for _, id := range t.tokens.Pending() {
		pending = append(pending, id.String())
	}
	if pending != nil {
		out = appendStrings(append(out, `,"pd":`...), pending)
	}
	return jsonv.Value(append(out, '}'))
}
