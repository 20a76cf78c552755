package sqldb

import (
	"errors"
	"runtime"
	"sync"
	"time"
)

// ErrClosed is the result of a write that came after Group.Close.
var ErrClosed = errors.New("the server is shutting down")

// Group gathers the writes that arrive during one commit into the next, so that
// they share a transaction and a sync to disk. A lone write waits for no timer.
type Group[T any] struct {
	limit  int
	commit func([]T) error
	done   chan struct{}

	mu      sync.Mutex
	arrived sync.Cond
	batches []*batch[T]
	closed  bool
	// The next commit waits for this many items, for at most linger after the last.
	expected int
	linger   time.Duration
	patience *time.Timer
}

type batch[T any] struct {
	items []T
	done  sync.WaitGroup
	err   error
}

// NewGroup starts a group. commit gets 1 to limit items, in the order that they
// were added, and one call ends before the next begins. Its error goes to every
// item of the batch, and need not mean that nothing was stored.
func NewGroup[T any](limit int, commit func([]T) error) *Group[T] {
	g := &Group[T]{limit: limit, commit: commit, done: make(chan struct{})}
	g.arrived.L = &g.mu
	go g.run()
	return g
}

// Linger lets a commit that follows a shared one wait this long for as many writers
// as there were then. Otherwise a quick disk gets many small commits.
func (g *Group[T]) Linger(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.linger, g.patience = d, time.AfterFunc(d, g.stopLingering)
}

// Do adds an item and waits for its commit.
func (g *Group[T]) Do(item T) error {
	b := g.add(item)
	if b == nil {
		return ErrClosed
	}
	b.done.Wait()
	return b.err
}

// Add adds an item and returns at once. The caller bounds how many are waiting.
func (g *Group[T]) Add(item T) error {
	if g.add(item) == nil {
		return ErrClosed
	}
	return nil
}

// Close commits what has been added, and stops the group.
func (g *Group[T]) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.arrived.Signal()
	<-g.done
}

func (g *Group[T]) add(item T) *batch[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return nil
	}
	if n := len(g.batches); n == 0 || len(g.batches[n-1].items) >= g.limit {
		g.batches = append(g.batches, new(batch[T]))
		g.batches[n].done.Add(1)
	}
	b := g.batches[len(g.batches)-1]
	if b.items = append(b.items, item); len(b.items) >= g.expected {
		g.arrived.Signal()
	}
	return b
}

func (g *Group[T]) run() {
	defer close(g.done)
	for b := g.next(false); b != nil; b = g.next(len(b.items) > 1) {
		b.err = g.commit(b.items)
		g.expect(len(b.items))
		b.done.Done()
	}
}

// expect counts on the writers of a commit to come back, beside those who are waiting.
func (g *Group[T]) expect(writers int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.batches) > 0 {
		writers += len(g.batches[0].items)
	}
	if g.expected = 0; g.linger == 0 || writers == 1 {
		return
	}
	g.expected = min(writers, g.limit)
	g.patience.Reset(g.linger)
}

func (g *Group[T]) stopLingering() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.expected = 0
	g.arrived.Signal()
}

func (g *Group[T]) next(busy bool) *batch[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.batches) == 0 || len(g.batches[0].items) < g.expected && !g.closed {
		if g.closed {
			return nil
		}
		g.arrived.Wait()
	}
	// The first writer's signal runs this goroutine ahead of all others. Yielding
	// lets those that are ready join the batch. On a quiet server it only wakes a thread.
	if busy || len(g.batches[0].items) > 1 {
		g.mu.Unlock()
		runtime.Gosched()
		g.mu.Lock()
	}
	b := g.batches[0]
	g.batches[0], g.batches = nil, g.batches[1:]
	return b
}
