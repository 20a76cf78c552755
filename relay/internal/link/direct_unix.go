//go:build unix

package link

import (
	"io"
	"net"
	"syscall"
)

// direct reads and writes a plain TCP connection by its descriptor. It is nil under TLS.
type direct struct {
	raw     syscall.RawConn
	in, out transfer
}

// transfer is one direction. Its attempt is made once, so that a call allocates nothing.
type transfer struct {
	attempt func(fd uintptr) (done bool)
	data    []byte
	n       int
	err     error
}

func newDirect(conn net.Conn) *direct {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	d := &direct{raw: raw}
	d.in.attempt = func(fd uintptr) bool {
		for d.in.err = syscall.EINTR; d.in.err == syscall.EINTR; { //nolint:errorlint // an Errno, as it came
			d.in.n, d.in.err = readNow(int(fd), d.in.data)
		}
		return d.in.err != syscall.EAGAIN //nolint:errorlint // the same
	}
	d.out.attempt = func(fd uintptr) bool {
		d.out.n, _ = writeNow(int(fd), d.out.data)
		return true
	}
	return d
}

// read is conn.Read.
func (d *direct) read(conn net.Conn, p []byte) (int, error) {
	if d == nil || len(p) == 0 {
		return conn.Read(p)
	}
	d.in.data = p
	err := d.raw.Read(d.in.attempt)
	switch d.in.data = nil; {
	case err != nil:
		return 0, err
	case d.in.err != nil:
		return 0, d.in.err
	case d.in.n == 0:
		return 0, io.EOF
	}
	return d.in.n, nil
}

// tryWrite never waits, and returns how much the kernel took. An error is left for
// the ordinary write of the rest to find.
func (d *direct) tryWrite(data []byte) int {
	if d == nil {
		return 0
	}
	d.out.data, d.out.n = data, 0
	_ = d.raw.Write(d.out.attempt)
	d.out.data = nil
	return max(0, d.out.n)
}
