// Package link is the relay's end of a WebSocket. It slows a peer that sends too
// fast, never blocks on a peer that reads too slowly, and sends what has queued
// in one write. An idle link holds no goroutine or write buffer.
package link

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"golang.org/x/time/rate"
)

// Limits bounds one link.
type Limits struct {
	MessagesPerSecond, BytesPerSecond int
	// QueueBytes is how much may wait to be sent.
	QueueBytes int
}

// Conn is an accepted WebSocket. Read and Finish belong to one goroutine; the
// other methods are safe for concurrent use.
type Conn struct {
	net    net.Conn
	direct *direct
	ctx    context.Context
	cancel context.CancelFunc

	reader          wsutil.Reader
	messages, bytes *rate.Limiter
	// waiting is since when Read has waited for the peer, counted from start. It
	// is 0 outside Read, and in the future while a large message has time left.
	waiting atomic.Int64

	mu                      sync.Mutex
	idle                    sync.Cond // no write is under way
	queue                   []packet
	queued, queueLimit      int
	writing, closed, broken bool
}

var start = time.Now()

// Accept upgrades a request. On failure it has answered it.
func Accept(w http.ResponseWriter, r *http.Request, limits Limits) (*Conn, error) {
	conn, buffered, _, err := ws.HTTPUpgrader{Timeout: linger}.Upgrade(r, w)
	if err != nil {
		if conn != nil {
			_ = conn.Close()
		}
		return nil, err
	}
	c := &Conn{
		net: conn, direct: newDirect(conn), queueLimit: limits.QueueBytes,
		messages: rate.NewLimiter(rate.Limit(limits.MessagesPerSecond), burstSeconds*limits.MessagesPerSecond),
		bytes:    rate.NewLimiter(rate.Limit(limits.BytesPerSecond), max(maxRead, burstSeconds*limits.BytesPerSecond)),
	}
	c.idle.L = &c.mu
	c.ctx, c.cancel = context.WithCancel(context.Background())
	var source io.Reader = pacedReader{c}
	if early, _ := buffered.Peek(buffered.Reader.Buffered()); len(early) > 0 {
		source = io.MultiReader(bytes.NewReader(bytes.Clone(early)), source)
	}
	c.reader = wsutil.Reader{
		Source: bufio.NewReaderSize(source, readBuffer), State: ws.StateServerSide,
		MaxMessageSize: maxMessage, OnIntermediate: c.control,
	}
	return c, nil
}

// Context ends when the link stops reading.
func (c *Conn) Context() context.Context { return c.ctx }

// Silence returns how long Read has waited for a message at the time now.
func (c *Conn) Silence(now time.Time) time.Duration {
	if since := c.waiting.Load(); since != 0 {
		return now.Sub(start) - time.Duration(since)
	}
	return 0
}

// StopReading ends Read and Context. What is sent afterwards still goes out.
func (c *Conn) StopReading() {
	c.cancel()
	_ = c.net.SetReadDeadline(start)
}

// Finish waits for the last write, and hangs up. Call it after Close.
func (c *Conn) Finish() {
	c.Drain()
	// Hanging up on unread input would reset the connection, and the peer could
	// lose the reason that it was closed for.
	if half, ok := c.net.(interface{ CloseWrite() error }); ok && !c.broken && half.CloseWrite() == nil {
		_ = c.net.SetReadDeadline(time.Now().Add(linger))
		_, _ = io.CopyN(io.Discard, c.net, maxMessage)
	}
	c.Abort()
}

// Abort hangs up at once.
func (c *Conn) Abort() {
	c.cancel()
	_ = c.net.Close()
}
