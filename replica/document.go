package replica

import (
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/wire"
)

// Document is the state of one kind of document. Everything else in a room is
// the same for all kinds.
type Document interface {
	// Content is the document as a file holds it.
	Content() []byte
	// Diff returns the batch that turns the document into content, or nil if
	// there is no difference. It changes nothing.
	Diff(content []byte, by Author) ([]byte, error)

	// apply judges a batch, and applies what the author may do.
	apply(by Author, body []byte) []Verdict
	clone() Document
	checkpoint() []byte
	// weight is what the document counts for in a budget: its checkpoint, or more.
	weight() int
}

// documentKind is what a kind of document does without a state.
type documentKind struct {
	check   func(content []byte) error
	load    func(content []byte, by Author) (Document, error)
	restore func(checkpoint []byte) (Document, error)
	// keep returns a batch less the edits that verdicts dropped, or nil if none is left.
	keep func(body []byte, verdicts []Verdict) []byte
	// commutes says that batches give the same content in any order and under any
	// name, and that a view which refuses a batch stays as it was.
	commutes bool
	// unjudged, if set, returns the content of doc with batches that it refuses.
	unjudged func(doc Document, bodies [][]byte) []byte
	// purge, if set, returns content without what has been deleted from it.
	purge func(content []byte) []byte
}

var documentKinds = map[wire.DocumentKind]documentKind{
	wire.Deck: {check: checkDeck, load: loadDeck, restore: restoreDeck, keep: keepOps},
	wire.Yjs:  {check: checkYjs, load: loadYjs, restore: restoreYjs, keep: keepNothing, commutes: true, unjudged: unjudgedYjs, purge: purgeYjs},
}

// Author is a member making edits as one actor.
type Author struct {
	*Member
	Actor string
	nonce Nonce
	tags  certs.IdentityKey
	// purse pays for what a batch adds. It is nil where no budget applies.
	purse *purse
}

func (a Author) mayWrite(section string) bool {
	return a.Grant.FullWriter() || a.Grant.MayWrite(a.tags.ScopeTag(section))
}

func (a Author) mayComment(section string) bool {
	return a.Grant.MayComment(a.tags.ScopeTag(section))
}

// yjsFormat is the `format` of a file that holds a Yjs document.
const yjsFormat = "lanyard/yjs"

// KindOf tells the kind of a file's document, which is compact JSON.
func KindOf(content []byte) wire.DocumentKind {
	if document, err := jsonv.Parse(string(content)); err == nil && document.Get("format") == jsonv.Quote(yjsFormat) {
		return wire.Yjs
	}
	return wire.Deck
}

// CheckContent reports whether content can be the first content of a room.
func CheckContent(kind wire.DocumentKind, content []byte) error {
	if len(content) > MaxBodyBytes {
		return &wire.SizeError{Size: len(content), Limit: MaxBodyBytes}
	}
	k, ok := documentKinds[kind]
	if !ok {
		return wire.ErrRules
	}
	return k.check(content)
}
