//go:build !unix

package link

import "net"

// direct takes nothing here, so every write gets a goroutine.
type direct struct{}

func newDirect(net.Conn) *direct { return nil }

func (*direct) read(conn net.Conn, p []byte) (int, error) { return conn.Read(p) }

func (*direct) tryWrite([]byte) int { return 0 }
