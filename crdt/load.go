package crdt

import (
	"errors"
	"fmt"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// Load starts a document with Bento's semantics. All of its replicas must start
// from the same JSON.
func Load(document []byte) (*Doc, error) { return load(document, false, Author{}) }

// LoadOrdered starts a document for a room whose log gives all ops one order. The
// comments in it become by's.
func LoadOrdered(document []byte, by Author) (*Doc, error) { return load(document, true, by) }

func load(document []byte, ordered bool, by Author) (*Doc, error) {
	raw, err := parseDocument(document)
	if err != nil {
		return nil, err
	}
	d := newDoc(raw, ordered)
	root, err := d.parsePayload(path{}, raw)
	if err != nil {
		return nil, err
	}
	d.setBody(root.body)
	for i := range root.children {
		slide := &root.children[i]
		d.place(d.edit(path{slide: slide.id}), slide, spread(i, len(root.children)), stamp{})
		d.placeThreads(slide, stamp{}, by, nil)
	}
	return d, nil
}

func parseDocument(document []byte) (jsonv.Value, error) {
	raw, err := parseJSON(document)
	if err != nil {
		return "", fmt.Errorf("document: %w", err)
	}
	if !raw.IsObject() {
		return "", errors.New("document: not a JSON object")
	}
	return raw, nil
}

func newDoc(document jsonv.Value, ordered bool) *Doc {
	format, _ := document.Get("format").Unquote()
	return &Doc{shape: ShapeOf(format), ordered: ordered, owner: new(owner), vv: map[string]uint64{}}
}

func (d *Doc) setBody(body object) {
	d.edit(path{}).body = body
	for _, name := range d.shape.Maps {
		put(&d.entries, name, newObject(body.get(name)))
	}
}

// place inserts a slide with its elements, or an element, all under one stamp.
func (d *Doc) place(n *node, content *payload, ord string, at stamp) {
	n.move(at, ord)
	n.insert(at, content.body, d.shape.Text)
	if d.ordered && !n.regs.get(d.shape.Text).at.after(n.birth) {
		n.regs.remove(d.shape.Text) // As if it had come later: see setOrdered.
	}
	if n.children == nil && len(content.children) > 0 {
		n.children = make(map[string]*node, len(content.children))
	}
	for i := range content.children {
		child := &content.children[i]
		d.place(d.editChild(n, child.id), child, spread(i, len(content.children)), at)
	}
}

// A payload is a node's JSON, checked and taken apart.
type payload struct {
	id       string
	body     object // with a placeholder for each list, which keeps its place among the keys
	children []payload
	threads  []remark // only in an ordered document
}

// listKey returns the key of the list of children at p, if such a node has one.
func (d *Doc) listKey(p path) (key string, ok bool) {
	if p.isRoot() {
		return d.shape.Parents, true
	}
	return d.shape.Children, p.isSlide() && d.shape.Children != ""
}

// parsePayload takes apart the node at p and everything in it.
func (d *Doc) parsePayload(p path, raw jsonv.Value) (payload, error) {
	content, list, err := d.parseBody(p, raw)
	if err != nil || list == "" {
		return content, err
	}
	items, err := d.parseList(p, list)
	if err != nil {
		return content, err
	}
	content.children = make([]payload, len(items))
	for i, item := range items {
		if content.children[i], err = d.parsePayload(p.child(item.id), item.raw); err != nil {
			return content, err
		}
		content.children[i].id = item.id
	}
	return content, nil
}

// parseBody takes apart the node at p, but leaves its list of children as it is.
func (d *Doc) parseBody(p path, raw jsonv.Value) (content payload, list jsonv.Value, err error) {
	if p.element != "" {
		return payload{body: newObject(raw)}, "", describe(p, checkDepth(raw, maxDepth+1))
	}
	listKey, hasList := d.listKey(p)
	var body jsonv.Object
	for key, value := range raw.Members() {
		switch {
		case hasList && key == listKey:
			list, value = value, emptyList
		case p.isRoot() && (key == "collab" || key == "modified"):
			continue
		case d.ordered && p.isSlide() && key == commentsKey:
			if content.threads, err = parseRemarks(value, true); value != emptyList {
				value = jsonv.Null // Shown only while there are comments.
			}
		case d.mimicsComments(p, key):
			err = fmt.Errorf("%q must be spelled %q", key, commentsKey)
		default:
			err = checkDepth(value, maxDepth)
		}
		if err != nil {
			return content, "", describe(p, err)
		}
		body.Add(key, value)
	}
	content.body = newObject(body.Value())
	if p.isRoot() {
		err = d.checkMaps(content.body)
	}
	return content, list, err
}

func (d *Doc) checkMaps(body object) error {
	for _, name := range d.shape.Maps {
		if !validMap(body.get(name)) {
			return fmt.Errorf("document: %q is not an object", name)
		}
	}
	return nil
}

func validMap(v jsonv.Value) bool { return v == "" || v == jsonv.Null || v.IsObject() }

// An item is an object of a list, with its id.
type item struct {
	id  string
	raw jsonv.Value
}

// parseList checks the list of children of the node at p.
func (d *Doc) parseList(p path, list jsonv.Value) ([]item, error) {
	key, _ := d.listKey(p)
	items, err := parseItems(key, list, d.checkID)
	return items, describe(p, err)
}

// parseItems reads a list of objects with distinct ids. Absent and null are empty.
func parseItems(key string, list jsonv.Value, checkID func(string) error) ([]item, error) {
	if list == "" || list == jsonv.Null {
		return nil, nil
	}
	if !list.IsArray() {
		return nil, fmt.Errorf("%q is not a list", key)
	}
	const usualItems = 32
	items := make([]item, 0, min(usualItems, len(list)/len(`{"id":""}`)))
	for raw := range list.Items() {
		items = append(items, item{raw: raw})
	}
	seen := make(map[string]int, len(items))
	for i := range items {
		n := i + 1
		id, ok := items[i].raw.Get(idKey).Unquote()
		if !ok {
			return nil, fmt.Errorf("item %d of %q is not an object with a string id", n, key)
		}
		if err := checkID(id); err != nil {
			return nil, fmt.Errorf("item %d of %q: %w", n, key, err)
		}
		if first := seen[id]; first != 0 {
			return nil, fmt.Errorf("items %d and %d of %q have the same id %q", first, n, key, id)
		}
		seen[id], items[i].id = n, id
	}
	return items, nil
}

// describe says in which node an error was found.
func describe(p path, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p.target(""), err)
}
