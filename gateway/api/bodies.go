package api

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/wire"
)

// LimitLargeBodies makes requests with large bodies take turns, which bounds the memory
// that they hold. Small ones take no turn, so that nobody can keep them waiting.
// Each body must be an http.MaxBytesReader already.
func LimitLargeBodies() echo.MiddlewareFunc {
	turns := &turns{all: make(chan struct{}, maxLargeBodies), networks: map[string]*queue{}}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c *echo.Context) error {
			if !isLarge(c.Request()) {
				return next(c)
			}
			return turns.run(c.Request().Context(), ratelimit.Network(address(c)), func() error {
				// It fails only where there is no connection to time.
				_ = http.NewResponseController(c.Response()).SetReadDeadline(time.Now().Add(largeBodyTimeout))
				return next(c)
			})
		}
	}
}

// isLarge reads ahead in a body whose length is not declared.
func isLarge(r *http.Request) bool {
	if r.ContentLength >= 0 {
		return r.ContentLength > smallBody
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, smallBody+1)) // A MaxBytesReader repeats its error.
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}
	return len(start) > smallBody
}

type turns struct {
	all chan struct{}

	mu       sync.Mutex
	networks map[string]*queue
}

// queue is one network's turns. It is kept while a request has one or waits for one.
type queue struct {
	taken    chan struct{}
	requests int
}

func (t *turns) run(ctx context.Context, network string, serve func() error) error {
	own := t.count(network, 1)
	defer t.count(network, -1)
	ctx, cancel := context.WithTimeout(ctx, largeBodyWait)
	defer cancel()
	for _, taken := range []chan struct{}{own, t.all} {
		select {
		case taken <- struct{}{}:
			defer func() { <-taken }()
		case <-ctx.Done():
			return &wire.Error{Code: wire.CodeUnavailable, Message: "too many large requests are under way: try again in a moment", RetryInMs: largeBodyWait.Milliseconds()}
		}
	}
	return serve()
}

// count notes that a network's request has come or gone, and returns that network's turns.
func (t *turns) count(network string, change int) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.networks[network]
	if q == nil {
		q = &queue{taken: make(chan struct{}, maxLargeBodiesOfNetwork)}
		t.networks[network] = q
	}
	if q.requests += change; q.requests == 0 {
		delete(t.networks, network)
	}
	return q.taken
}
