// Package yjs is a Yjs document: it reads and writes the v1 update format and
// converges with Yjs 13 peers. It does no I/O and reads no clock and no
// randomness; callers supply client ids and times.
//
// Edit a [Doc] through [Text], [Array] and [Map], send what [Doc.OnUpdate]
// reports, and feed what peers send to [Doc.Apply]. To enforce write rules, use
// [Doc.Inspect] or [Doc.ApplyIf], and store the document with [Doc.Checkpoint].
//
// A Doc is not safe for concurrent use, even by readers.
//
// # Design
//
// A run of elements is one pointer-free item in a slab (item.go). Each item is
// in a linked list with a counted tree over it, for positions (list.go), and in
// its client's index, for ids (index.go). Content lives apart, by client and in
// clock order, so splitting and joining runs copies nothing (content.go). Every
// change goes into a journal (transaction.go), which can undo it: that is how a
// refused update leaves no trace, and why Inspect cannot disagree with Apply.
package yjs

import (
	"errors"
	"maps"
	"slices"
)

// Errors are wrapped with their cause; test for them with errors.Is.
var (
	ErrMalformed     = errors.New("malformed Yjs data")
	ErrLimit         = errors.New("over a limit of Yjs documents")
	ErrIncomplete    = errors.New("the update depends on changes that the document lacks")
	ErrHolding       = errors.New("the document holds changes that wait for a missing update")
	ErrHeldDropped   = errors.New("the update was applied, but changes that waited for it were dropped")
	ErrInTransaction = errors.New("not possible inside a transaction")
	ErrIndex         = errors.New("the position is out of range")
	ErrDeleted       = errors.New("the shared type has been deleted")
)

// A ClientID names one author of changes. It has at most 53 bits, and no two
// documents may edit under the same one.
type ClientID uint64

// An ID names one element for ever.
type ID struct {
	Client ClientID
	Clock  uint32
}

// A Range is Len consecutive elements of one client, from Clock on.
type Range struct {
	Client     ClientID
	Clock, Len uint32
}

// A Doc is one replica of a Yjs document.
type Doc struct {
	self        ClientID
	keepDeleted bool

	items    slab[item]
	blocks   slab[block]
	lists    slab[*list]
	clients  []client // clients[0] is unused, so that the zero id means none
	numbers  map[ClientID]uint32
	recent   uint32 // the client last looked up
	roots    map[string]*Shared
	size     int // counts towards MaxContentBytes
	progress uint64
	revived  map[ref]id // where undo has put a copy of a deleted item

	finger  finger
	visits  visits
	tx      transaction
	held    waitlist
	decoded Update // reused by Apply
	hooks   hooks
}

// An Option configures a new document.
type Option func(*Doc)

// KeepDeleted turns garbage collection off, so deleted content stays in the
// document and in its encodings.
func KeepDeleted() Option { return func(d *Doc) { d.keepDeleted = true } }

// New returns an empty document whose own edits are made under the given client id.
func New(self ClientID, options ...Option) *Doc {
	d := &Doc{
		self:    self,
		items:   newSlab[item](),
		blocks:  newSlab[block](),
		lists:   newSlab[*list](),
		clients: make([]client, 1),
		numbers: map[ClientID]uint32{},
		roots:   map[string]*Shared{},
		revived: map[ref]id{},
	}
	for _, option := range options {
		option(d)
	}
	return d
}

// ClientID returns the id under which the document's own edits are made.
func (d *Doc) ClientID() ClientID { return d.self }

// Progress counts the elements ever created, plus those of them that are deleted.
// A document that has all of another equals it exactly if their counts are equal.
func (d *Doc) Progress() uint64 { return d.progress }

// A Size is what a document holds. Equal documents have equal sizes.
type Size struct {
	Bytes   int // of text, values, keys and names
	Runs    int // deleted ones included
	Lists   int // nested types and keys
	Clients int
}

// Size takes constant time.
func (d *Doc) Size() Size {
	return Size{d.size, d.items.used(), d.lists.used() - len(d.roots), len(d.clients) - 1}
}

// Roots returns the sorted names of the roots that have ever held anything.
func (d *Doc) Roots() []string {
	var names []string
	for name, root := range d.roots {
		if root.seq.head != 0 || len(root.keys) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Root returns the root with the given name. Updates do not say what kind of
// type a root is: each peer chooses how to read it.
func (d *Doc) Root(name string) *Shared {
	root := d.roots[name]
	if root == nil {
		root = d.newShared(KindRoot, name)
		root.root = root
		d.roots[name] = root
	}
	return root
}

// Text returns a root as text.
func (d *Doc) Text(name string) Text { return Text{d.Root(name)} }

// Array returns a root as an array.
func (d *Doc) Array(name string) Array { return Array{d.Root(name)} }

// Map returns a root as a map.
func (d *Doc) Map(name string) Map { return Map{d.Root(name)} }

// Clone returns an independent copy that edits under the given client id.
// Observers and undo managers stay with the original. It must not be called
// inside a transaction.
func (d *Doc) Clone(self ClientID) *Doc {
	c := New(self)
	c.keepDeleted, c.size, c.progress = d.keepDeleted, d.size, d.progress
	c.items, c.blocks, c.lists = d.items.clone(), d.blocks.clone(), d.lists.clone()
	c.numbers, c.revived, c.held = maps.Clone(d.numbers), maps.Clone(d.revived), d.held.clone()
	c.clients = slices.Clone(d.clients)
	for i := range c.clients {
		cl := &c.clients[i]
		cl.bytes, cl.values, cl.index = slices.Clone(cl.bytes), slices.Clone(cl.values), cl.index.clone()
	}
	for _, l := range d.lists.at {
		if l != nil && !l.keyed {
			s := *l.owner
			s.doc, s.observers, s.keys = c, nil, maps.Clone(s.keys)
			s.seq.owner = &s
			c.lists.at[l.number] = &s.seq
		}
	}
	copyOf := func(s *Shared) *Shared { return c.lists.at[s.seq.number].owner }
	for _, l := range d.lists.at {
		switch {
		case l == nil:
		case l.keyed:
			entry := *l
			entry.owner = copyOf(l.owner)
			entry.owner.keys[l.key], c.lists.at[l.number] = &entry, &entry
		default:
			copyOf(l.owner).root = copyOf(l.owner.root)
		}
	}
	for name, root := range d.roots {
		c.roots[name] = copyOf(root)
	}
	return c
}

// A slab hands out numbered slots. Slot 0 is never used and stands for none.
// Adding to a slab invalidates pointers into it.
type slab[T any] struct {
	at   []T
	free []uint32
}

func newSlab[T any]() slab[T] { return slab[T]{at: make([]T, 1)} }

// add returns a zeroed slot.
func (s *slab[T]) add() uint32 {
	if last := len(s.free) - 1; last >= 0 {
		n := s.free[last]
		s.free = s.free[:last]
		return n
	}
	var zero T
	s.at = append(s.at, zero)
	return uint32(len(s.at) - 1)
}

func (s *slab[T]) release(n uint32) {
	var zero T
	s.at[n] = zero
	s.free = append(s.free, n)
}

func (s *slab[T]) used() int { return len(s.at) - 1 - len(s.free) }

func (s *slab[T]) clone() slab[T] { return slab[T]{slices.Clone(s.at), slices.Clone(s.free)} }
