package crdt

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/lanyard-sso/lanyard/crdt/rga"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

var errEntry = errors.New("it is malformed")

// Resume is [Load] for a document that comes with Bento's saved state. Like Bento it
// ignores a state that is empty or whose "v" is not 2.
//
// The two must have been saved together: a change to the document that no stamp in
// the state records does not merge.
func Resume(document, state []byte) (*Doc, error) {
	d, err := Load(document)
	if err != nil || len(state) == 0 {
		return d, err
	}
	raw, err := parseJSON(state)
	if err != nil {
		return nil, fmt.Errorf("saved state: %w", err)
	}
	sections := maps.Collect(raw.Members())
	if sections["v"] != stateVersion {
		return d, nil
	}
	var ok bool
	if d.clock, ok = sections["lamport"].Uint(); !ok {
		return nil, errors.New(`saved state: "lamport" is not a whole number`)
	}
	r := resumer{d, newObject(sections["stash"])}
	// Registers take their values from the nodes, before tombs remove any.
	for _, section := range []struct {
		name string
		read func(key string, v jsonv.Value) error
	}{
		{"vv", r.readSeq}, {"limbo", r.onNode(r.readLimbo)}, {"pos", r.onNode(r.readPosition)},
		{"births", r.onNode(r.readBirth)}, {"regs", r.readRegister}, {"tombs", r.onNode(r.readTomb)},
		{"txt", r.onNode(r.readText)},
	} {
		if v := sections[section.name]; v != "" && !v.IsObject() {
			return nil, fmt.Errorf("saved state: %q is not an object", section.name)
		}
		for key, v := range sections[section.name].Members() {
			if err := section.read(key, v); err != nil {
				return nil, fmt.Errorf("saved state: %.80q in %q: %w", key, section.name, err)
			}
		}
	}
	return d, nil
}

type resumer struct {
	*Doc
	stash object
}

func (r resumer) onNode(read func(path, jsonv.Value) error) func(string, jsonv.Value) error {
	return func(key string, v jsonv.Value) error {
		p, err := r.parseKey(key)
		if err != nil {
			return err
		}
		return read(p, v)
	}
}

// stamp also keeps the clock ahead of every stamp, so that later edits win.
func (r resumer) stamp(v jsonv.Value) (stamp, error) {
	s, _, ok := cutStamp(v) // Later editors add hints, which order nothing.
	if !ok {
		return stamp{}, errEntry
	}
	r.clock = max(r.clock, s.l)
	return s, nil
}

func (r resumer) readSeq(actor string, v jsonv.Value) error {
	s, ok := v.Uint()
	if !ok {
		return errEntry
	}
	r.vv[actor] = s
	return nil
}

func (r resumer) readLimbo(p path, v jsonv.Value) error {
	if id, _ := v.Get(idKey).Unquote(); p.isSlide() || id != p.element {
		return errEntry
	}
	content, err := r.parsePayload(p, v)
	if err == nil {
		r.place(r.edit(p), &content, spread(0, 1), stamp{})
	}
	return err
}

func (r resumer) readPosition(p path, v jsonv.Value) (err error) {
	n := r.edit(p)
	if n.ord, _ = v.Get("o").Unquote(); !r.validOrder(n.ord) {
		return errEntry
	}
	n.moved, err = r.stamp(v.Get("r"))
	return err
}

func (r resumer) readBirth(p path, v jsonv.Value) (err error) {
	r.edit(p).birth, err = r.stamp(v)
	return err
}

func (r resumer) readTomb(p path, v jsonv.Value) error {
	at, err := r.stamp(v)
	r.edit(p).bury(at, r.shape.Text)
	return err
}

func (r resumer) readRegister(name string, v jsonv.Value) error {
	key, property, _ := strings.Cut(name, " ")
	at, err := r.stamp(v)
	var p path
	if err == nil && key != rootKey {
		p, err = r.parseKey(key)
	}
	if err != nil || !r.settable(p, property) {
		return err
	}
	n := r.edit(p)
	value := n.body.get(property)
	if name, entry, ok := r.shape.splitEntry(property); ok && p.isRoot() {
		value = r.entries[name].get(entry)
	}
	if !n.lives() {
		stashed := r.stash.get(key).Get(property)
		if stashedAt, _, _ := cutStamp(stashed.Get("r")); stashedAt != at {
			return nil // Without its value the stamp would pass for a removal.
		}
		value = stashed.Get("v")
	}
	n.set(property, register{at, value}, r.shape.Text)
	return checkDepth(value, r.depthAt(p, property))
}

func (r resumer) readText(p path, v jsonv.Value) error {
	seed, err := r.stamp(v.Get("sd"))
	if err != nil {
		return err
	}
	var tokens []rga.Token
	for item := range v.Get("toks").Items() {
		name, _ := item.Get("id").Unquote()
		id, named := rga.ParseID(name)
		content, ok := item.Get("t").Unquote()
		if !named || !ok {
			return errEntry
		}
		r.clock = max(r.clock, id.L)
		tokens = append(tokens, rga.Token{ID: id, Text: content, Deleted: item.Get("d") == "1"})
	}
	var pending []rga.ID
	for item := range v.Get("pd").Items() {
		name, _ := item.Unquote()
		if id, ok := rga.ParseID(name); ok {
			pending = append(pending, id)
		}
	}
	history, err := rga.Build(rga.Seed{L: seed.l, Hash: seed.a}, tokens, pending)
	if err != nil {
		return err
	}
	n := r.edit(p)
	n.text = newText(r.owner, history)
	n.dropStale(r.shape.Text)
	return nil
}
