package crdt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/crdt/rga"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Restore returns the ordered document that [Doc.Checkpoint] saved. It does not trust
// data: whatever it accepts renders valid JSON and yields to later edits.
func Restore(data []byte) (*Doc, error) {
	if len(data) > maxInputBytes {
		return nil, fmt.Errorf("checkpoint: larger than %d MiB", maxInputBytes>>20)
	}
	rest, ok := strings.CutPrefix(string(data), checkpointMagic)
	if !ok {
		return nil, errors.New("checkpoint: not a deck's")
	}
	r := restorer{rest: rest}
	if version := r.number(math.MaxUint64); version != checkpointVersion {
		return nil, fmt.Errorf("checkpoint: it has version %d; this program reads version %d", version, checkpointVersion)
	}
	clock := r.number(maxRestoredClock)
	vv := map[string]uint64{}
	r.keys(func(actor string) {
		r.require(validActor(actor), "an actor")
		r.actors, vv[actor] = append(r.actors, actor), r.number(maxCounter)
	})
	body := r.value(maxDepth + 1)
	r.Doc = newDoc(body, true)
	r.clock, r.vv = clock, vv
	r.root = r.node(path{}, body)
	r.require(r.rest == "", "its end")
	if r.err != nil {
		return nil, r.err
	}
	r.setBody(r.root.body)
	return r.Doc, nil
}

// After its first fault a restorer has no input left, and reads zero values.
type restorer struct {
	*Doc
	rest   string
	actors []string
	err    error
}

func (r *restorer) require(ok bool, what string) {
	if !ok && r.err == nil {
		r.rest, r.err = "", fmt.Errorf("checkpoint: damaged at %s", what)
	}
}

func (r *restorer) number(limit uint64) uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if r.require(size > 0 && n <= limit, "a number"); r.err != nil {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the length of a list, whose items take at least a byte each.
func (r *restorer) count() int { return int(r.number(uint64(max(0, len(r.rest)-1)))) }

func (r *restorer) bytes() string {
	size := r.count()
	if r.require(size <= len(r.rest), "a string"); r.err != nil {
		return ""
	}
	s := r.rest[:size]
	r.rest = r.rest[size:]
	return s
}

// name reads a string that JSON can spell.
func (r *restorer) name() string {
	s := r.bytes()
	if !utf8.ValidString(s) {
		spelled, _ := jsonv.Quote(s).Unquote()
		r.require(spelled == s, "a name")
	}
	return s
}

// value reads canonical JSON, or nothing.
func (r *restorer) value(depth int) jsonv.Value {
	text := r.bytes()
	if text == "" {
		return ""
	}
	v, err := jsonv.Parse(text)
	r.require(err == nil && string(v) == text && checkDepth(v, depth) == nil, "a value")
	return v
}

// keys reads a sorted list, and calls read for what follows each key.
func (r *restorer) keys(read func(key string)) {
	previous := ""
	for i, count := 0, r.count(); i < count && r.err == nil; i++ {
		key := r.name()
		r.require(i == 0 || key > previous, "the order of a list")
		read(key)
		previous = key
	}
}

func (r *restorer) stamp() stamp {
	l := r.number(r.clock)
	if l == 0 {
		return stamp{}
	}
	index := r.number(math.MaxUint64)
	if r.require(index < uint64(len(r.actors)), "a stamp"); r.err != nil {
		return stamp{}
	}
	return stamp{l, r.actors[index]}
}

func (r *restorer) register(depth int) register { return register{r.stamp(), r.value(depth)} }

func (r *restorer) node(p path, body jsonv.Value) *node {
	n := &node{owner: r.owner}
	n.birth, n.tomb, n.ord, n.moved = r.stamp(), r.stamp(), r.bytes(), r.stamp()
	r.require(p.isRoot() && n.floor().isZero() || !p.isRoot() && r.validOrder(n.ord), "a position")
	r.require(n.birth.buriedBy(n.tomb) == (body == ""), "a deleted node")
	if body != "" {
		content, _, err := r.parseBody(p, body)
		id, _ := body.Get(idKey).Unquote()
		r.require(err == nil && content.body.raw == body && (p.isRoot() || p.parent().child(id) == p), "a node")
		n.body = content.body
	}
	r.keys(func(key string) {
		r.require(r.settable(p, key), "a property")
		n.regs.put(key, r.register(r.depthAt(p, key)))
	})
	n.text, n.table = r.text(n), r.table(n)
	r.require(!p.isRoot() || n.text == nil && n.table == nil, "the document")
	n.threads = r.comments(p.isSlide(), true)
	_, hasList := r.listKey(p)
	r.keys(func(id string) {
		if r.require(hasList && r.checkID(id) == nil, "an id"); r.err == nil {
			put(&n.children, id, r.node(p.child(id), r.value(maxDepth+1)))
		}
	})
	return n
}

func (r *restorer) text(n *node) *text {
	saved := r.bytes()
	if saved == "" {
		return nil
	}
	tokens, err := rga.Decode([]byte(saved))
	if r.require(err == nil, "a text"); r.err != nil {
		return nil
	}
	t := newText(r.owner, tokens)
	r.require(t.seed.l <= n.textEpoch(r.shape.Text) && !n.staleText(t.seed, r.shape.Text) && len(tokens.Pending()) == 0, "a text's seed")
	r.require(tokens.Clock() <= r.clock, "a token")
	t.saved = saved
	return t
}

func (r *restorer) table(n *node) *table {
	hash := r.name()
	if hash == "" {
		return nil
	}
	t := &table{owner: r.owner, seed: stamp{r.number(r.clock), hash}}
	var previous slot
	for count := r.count(); count > 0 && r.err == nil; count-- {
		at, saved := slot{r.name(), r.name(), r.number(1) == 1}, r.register(maxPartDepth)
		r.require(at.compare(previous) > 0 && r.validWrite(slotWrite{at, saved.value}), "a table's cell")
		if cell, ok := seedCellAt(at, saved.value); ok && saved.at.isZero() {
			t.seeded = append(t.seeded, cell)
		} else {
			t.write(at, saved)
		}
		previous = at
	}
	slices.SortFunc(t.seeded, seedCell.compare)
	r.require(t.seed.l == n.tableEpoch() && tableFits(t.rows, t.columns), "a table")
	return t
}

func (r *restorer) comments(allowed, threads bool) (comments map[string]*comment) {
	r.keys(func(id string) {
		if r.require(allowed && checkCommentID(id) == nil, "a comment's id"); r.err == nil {
			put(&comments, id, r.comment(threads))
		}
	})
	return comments
}

func (r *restorer) comment(thread bool) *comment {
	c := &comment{owner: r.owner, added: r.stamp(), rank: int(r.number(math.MaxInt32))}
	for i := range r.number(keptVersions) {
		v, sum := version{at: r.stamp()}, r.bytes()
		v.who, v.name = r.bytes(), r.bytes()
		r.require(copy(v.digest[:], sum) == len(sum) && (i == 0 || c.versions[i-1].at.after(v.at)), "a comment's history")
		c.versions = append(c.versions, v)
	}
	c.content, c.tomb, c.resolved = r.value(maxPartDepth), r.stamp(), r.register(0)
	if c.content != "" {
		content, err := commentContent(c.content, thread)
		r.require(err == nil && content == c.content, "a comment's content")
	}
	r.require(len(c.versions) > 0 && validResolved(c.resolved.value) && (thread || c.resolved.value == ""), "a comment")
	c.replies = r.comments(thread, false)
	return c
}
