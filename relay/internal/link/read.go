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

// readLarge also takes messages in fragments, whose size shows only at the end. Those are
// read in parts: a buffer that doubled would take several times what the message has leased.
func (c *Conn) readLarge(message *Message, sized bool, limit int64, budget *Budget) error {
	var text bytes.Buffer
	size, err := c.readInto(&text, SmallMessage+1)
	if err != nil {
		return err
	}
	most := limit
	if sized {
		most = message.Size
	}
	parts, more := [][]byte{text.Bytes()}, size > SmallMessage && most <= limit
	if more && budget != nil {
		c.waiting.Store(0)
		if message.Lease, err = budget.Take(c.ctx, most); err != nil {
			return err
		}
		c.waitFrom(TransferTime(most))
	}
	if more && sized {
		text.Grow(int(most-size) + bytes.MinRead)
		_, err = c.readInto(&text, most-size)
		parts[0], size, more = text.Bytes(), int64(text.Len()), false
	}
	for more && size <= limit && err == nil {
		part := bytes.NewBuffer(make([]byte, 0, partBytes))
		_, err = c.readInto(part, partBytes-bytes.MinRead)
		parts, size, more = append(parts, part.Bytes()), size+int64(part.Len()), part.Len() == partBytes-bytes.MinRead
	}
	if err != nil {
		return err
	}
	skipped, err := io.Copy(io.Discard, &c.reader)
	message.Text, message.Size = parts[0], size+skipped
	if message.TooLarge = message.Size > limit; message.TooLarge {
		message.Text = bytes.Clone(message.Text[:min(headBytes, len(message.Text))])
	} else if len(parts) > 1 {
		message.Text = bytes.Join(parts, nil)
	}
	message.Lease.shrink(message.Size)
	return atEnd(err)
}

// readInto adds at most n bytes of the message. It grows a buffer that has less than
// bytes.MinRead to spare after them.
func (c *Conn) readInto(text *bytes.Buffer, n int64) (int64, error) {
	n, err := text.ReadFrom(io.LimitReader(&c.reader, n))
	return n, atEnd(err)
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
