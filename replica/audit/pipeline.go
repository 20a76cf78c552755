package audit

import (
	"errors"
	"runtime"
	"strings"
	"sync"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

const (
	// A batch is handed to a core when it has this many frames, or this many bytes.
	batchFrames = 128
	batchBytes  = 1 << 20
)

// item is a frame on its way to the fold.
type item struct {
	wire.Entry
	// At is the running hash that a bundle records with the entry.
	At      wire.Position
	signer  *replica.Signer
	checked replica.Checked
}

type batch struct {
	items []item
	bytes int
	done  chan struct{}
}

var errAbandoned = errors.New("the audit has ended")

// checkAhead reads a source on one goroutine and verifies signatures on all cores,
// while take gets the frames in order on this one.
func checkAhead(fold *replica.Replica, source Source, take func(*item) error) error {
	cores := runtime.GOMAXPROCS(0)
	work, ordered, abandoned := make(chan *batch, 2*cores), make(chan *batch, 2*cores), make(chan struct{})
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer close(abandoned)

	for range cores {
		tasks.Go(func() {
			for b := range work {
				for i := range b.items {
					b.items[i].checked = b.items[i].signer.Check(&b.items[i].Entry)
				}
				close(b.done)
			}
		})
	}
	var sourceErr error
	tasks.Go(func() {
		defer close(ordered)
		defer close(work)
		r := &reader{fold: fold, hand: func(b *batch) error {
			select {
			case ordered <- b:
				work <- b
				return nil
			case <-abandoned:
				return errAbandoned
			}
		}}
		sourceErr = r.read(source)
	})

	for b := range ordered {
		<-b.done
		for i := range b.items {
			if err := take(&b.items[i]); err != nil {
				return err
			}
		}
	}
	return sourceErr
}

// reader pairs frames with their chains, and sees that the entries come in order.
type reader struct {
	fold *replica.Replica
	hand func(*batch) error
	// Chains move from older to newer when they are used, and older is dropped when newer is full.
	newer, older map[certs.Hash]*replica.Signer
	pending      *batch
	last         uint64
	// missing is set once entry last+1 has failed to come in its turn.
	missing bool
}

func (r *reader) read(source Source) error {
	err := source(r.next)
	q := r.last + 1
	switch _, isFinding := errors.AsType[*Finding](err); {
	case isFinding:
	case r.missing && (err == nil || errors.Is(err, errUnsealed) || errors.Is(err, errUnreadable)):
		err = findingf(Removed, q, "entry %d was removed", q)
	case errors.Is(err, errUnsealed):
		err = findingf(CutOff, q, "the bundle is cut off after entry %d", r.last)
	case errors.Is(err, errUnreadable):
		err = findingf(Altered, q, "entry %d, or a line just before it, was altered: %v", q, err)
	}
	// What came before the fault is judged first, since it may hold an earlier one.
	_ = r.flush()
	return err
}

func (r *reader) next(message *wire.Message) error {
	q := r.last + 1
	isEntry := message.Control == "" && message.Kind != wire.KindSnap && message.Kind != wire.KindLive
	switch {
	case r.missing && isEntry && message.Q == q:
		return findingf(Moved, q, "entry %d was moved to later in the log", q)
	case r.missing:
		return nil
	case message.Control == wire.CtlChain && len(message.ChainText) <= certs.MaxChainBytes:
		r.remember(message.ChainText.ID(), r.fold.Signer(certs.Chain(strings.Clone(string(message.ChainText)))))
		return nil
	case message.Control != "":
		return findingf(Altered, q, "entry %d, or a line just before it, was altered", q)
	case isEntry && message.Q < q:
		return findingf(Moved, q, "an earlier entry stands in the place of entry %d", q)
	case isEntry && message.Q > q:
		r.missing = true
		return nil
	case isEntry:
		r.last = q
	}

	signer := r.newer[message.Chain]
	if signer == nil {
		if signer = r.older[message.Chain]; signer == nil {
			signer = r.fold.Signer("")
		}
		r.remember(message.Chain, signer)
	}
	if r.pending == nil {
		r.pending = &batch{items: make([]item, 0, batchFrames), done: make(chan struct{})}
	}
	b, size := r.pending, len(message.Kind)+len(message.IV)+len(message.Ciphertext)+len(message.Signature)
	b.items, b.bytes = append(b.items, item{Entry: message.Entry, At: message.At, signer: signer}), b.bytes+size
	if len(b.items) < batchFrames && b.bytes < batchBytes {
		return nil
	}
	return r.flush()
}

func (r *reader) remember(id certs.Hash, signer *replica.Signer) {
	if r.newer == nil || len(r.newer) >= wire.RememberedChains {
		r.older, r.newer = r.newer, map[certs.Hash]*replica.Signer{}
	}
	r.newer[id] = signer
}

func (r *reader) flush() error {
	b := r.pending
	if b == nil {
		return nil
	}
	r.pending = nil
	return r.hand(b)
}
