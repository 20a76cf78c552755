package link

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/gobwas/ws"
	"github.com/gobwas/ws/wsutil"
	"golang.org/x/time/rate"
)

// Message is what a peer sent.
type Message struct {
	// Text is the message or, if it is TooLarge, its first bytes.
	Text             []byte
	Size             int64
	Binary, TooLarge bool
	// Lease is the caller's to release.
	Lease *Lease
}

// Read returns the next message. One past limit is skipped and reported. A large
// one waits for budget, unless that is nil.
func (c *Conn) Read(limit int64, budget *Budget) (Message, error) {
	defer c.waiting.Store(0)
	for {
		c.waitFrom(0)
		header, err := c.reader.NextFrame()
		if err != nil {
			return Message{}, err
		}
		if header.OpCode.IsControl() {
			if err := c.control(header, &c.reader); err != nil {
				return Message{}, err
			}
			continue
		}
		if err := c.Charge(1); err != nil {
			return Message{}, err
		}
		message := Message{Binary: header.OpCode == ws.OpBinary, Size: header.Length}
		if header.Fin && header.Length <= min(limit, SmallMessage) {
			message.Text = make([]byte, header.Length)
			_, err = io.ReadFull(&c.reader, message.Text)
		} else if err = c.readLarge(&message, header.Fin, limit, budget); err != nil || message.TooLarge {
			message.Lease.Release()
			message.Lease = nil
		}
		return message, err
	}
}

// readLarge also takes messages in fragments, whose size shows only at the end.
func (c *Conn) readLarge(message *Message, sized bool, limit int64, budget *Budget) (err error) {
	var text bytes.Buffer
	readUpTo := func(n int64) error {
		_, err := text.ReadFrom(io.LimitReader(&c.reader, n-int64(text.Len())))
		return atEnd(err)
	}
	if err := readUpTo(SmallMessage + 1); err != nil {
		return err
	}
	most := limit
	if sized {
		most = message.Size
	}
	if text.Len() > SmallMessage && most <= limit {
		if budget != nil {
			c.waiting.Store(0)
			if message.Lease, err = budget.Take(c.ctx, most); err != nil {
				return err
			}
			c.waitFrom(TransferTime(most))
			if sized {
				text.Grow(int(most) - text.Len() + bytes.MinRead)
			}
		}
		if err := readUpTo(limit + 1); err != nil {
			return err
		}
	}
	skipped, err := io.Copy(io.Discard, &c.reader)
	message.Text, message.Size = text.Bytes(), int64(text.Len())+skipped
	if message.TooLarge = message.Size > limit; message.TooLarge {
		message.Text = bytes.Clone(message.Text[:min(headBytes, text.Len())])
	}
	message.Lease.shrink(message.Size)
	return atEnd(err)
}

// atEnd forgives a read of a message that had just ended.
func atEnd(err error) error {
	if errors.Is(err, wsutil.ErrNoFrameAdvance) {
		return nil
	}
	return err
}

func (c *Conn) waitFrom(delay time.Duration) { c.waiting.Store(int64(time.Since(start) + delay)) }

func (c *Conn) control(header ws.Header, payload io.Reader) error {
	data := make([]byte, header.Length) // the reader has checked that it is short
	if _, err := io.ReadFull(payload, data); err != nil {
		return err
	}
	switch header.OpCode {
	case ws.OpClose:
		return io.EOF
	case ws.OpPing:
		if !c.enqueue(packet{op: ws.OpPong, data: data}) {
			return io.ErrShortWrite
		}
		c.Flush()
	default:
	}
	return c.Charge(1)
}

// Charge counts costly work as n more messages, and waits if the peer is ahead of its rate.
func (c *Conn) Charge(n int) error { return c.pace(c.messages, min(n, c.messages.Burst())) }

func (c *Conn) pace(limiter *rate.Limiter, n int) error {
	if now := time.Now(); limiter.AllowN(now, n) {
		return c.ctx.Err()
	}
	return limiter.WaitN(c.ctx, n)
}

type pacedReader struct{ c *Conn }

func (r pacedReader) Read(p []byte) (int, error) {
	n, err := r.c.direct.read(r.c.net, p[:min(len(p), maxRead)])
	if err == nil {
		err = r.c.pace(r.c.bytes, n)
	}
	return n, err
}
