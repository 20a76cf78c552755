package loopback

import (
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// isOwnUser reports whether this user made the connection between two addresses.
// It works on Linux alone.
func isOwnUser(from, to string) bool {
	caller, _ := netip.ParseAddrPort(from) // An address or a table that cannot be read matches nothing.
	server, _ := netip.ParseAddrPort(to)
	v4, _ := os.ReadFile("/proc/net/tcp")
	v6, _ := os.ReadFile("/proc/net/tcp6")
	return ownsSockets(os.Geteuid(), string(v4)+string(v6), caller.Port(), server.Port())
}

// ownsSockets reports whether the kernel's table has sockets from one port to another,
// and all are the user's. Root's count too: WSL passes on a Windows browser's as root.
func ownsSockets(user int, table string, from, to uint16) (found bool) {
	const local, remote, owner = 1, 2, 7
	fromPort, toPort := fmt.Sprintf(":%04X", from), fmt.Sprintf(":%04X", to)
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= owner || !strings.HasSuffix(columns[local], fromPort) || !strings.HasSuffix(columns[remote], toPort) {
			continue
		}
		if columns[owner] != strconv.Itoa(user) && columns[owner] != "0" {
			return false
		}
		found = true
	}
	return found
}
