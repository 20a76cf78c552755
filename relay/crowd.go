package relay

import (
	"net/netip"
	"slices"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// crowd is sockets that hold no place in a room, and so may be cut off to let
// another in. They are kept by network, oldest first. The relay's are under Relay.mu.
type crowd struct {
	networks map[netip.Prefix][]*socket
	size     int
}

// networkOf is the zero Prefix for an address that is not an IP's.
func networkOf(remote string) netip.Prefix {
	address, err := netip.ParseAddr(remote)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(remote)
		address = withPort.Addr()
	}
	address = address.Unmap()
	network, _ := address.Prefix(min(address.BitLen(), ipv6NetworkBits))
	return network
}

func (c *crowd) add(s *socket) {
	if c.networks == nil {
		c.networks = map[netip.Prefix][]*socket{}
	}
	c.networks[s.network] = append(c.networks[s.network], s)
	c.size++
}

func (c *crowd) remove(s *socket) {
	sockets := c.networks[s.network]
	if i := slices.Index(sockets, s); i >= 0 {
		c.size--
		if c.networks[s.network] = slices.Delete(sockets, i, i+1); len(sockets) == 1 {
			delete(c.networks, s.network)
		}
	}
}

// first returns the oldest socket of the network that has most, or nil. So a stranger's
// sockets push out one another and not a member's.
func (c *crowd) first() *socket {
	var most []*socket
	for _, sockets := range c.networks {
		if len(sockets) > len(most) {
			most = sockets
		}
	}
	if most == nil {
		return nil
	}
	return most[0]
}

// evict hangs up on the first socket.
func (c *crowd) evict() bool {
	s := c.first()
	if s != nil {
		c.remove(s)
		s.conn.Abort()
	}
	return s != nil
}

var errPushedOut = wire.Errorf(wire.CodeUnavailable, "the room is full, and this socket has not proved its key")

// pushOutClaim frees a place in a full Bento room, where a socket joins on its word
// and proves its key later. One that only claims the same key goes. The caller holds mu.
func (room *room) pushOutClaim(key certs.PublicKey) {
	var claims crowd
	for _, s := range room.sockets {
		if s.unproven && s.pass.Load().Grant.Key == key {
			claims.add(s)
		}
	}
	if s := claims.first(); s != nil {
		s.close(errPushedOut)
		room.forget(s)
	}
}

// forget takes a socket out of the room. The caller holds mu.
func (room *room) forget(s *socket) {
	room.sockets = slices.DeleteFunc(slices.Clone(room.sockets), func(other *socket) bool { return other == s })
}

// hasPlaceFor keeps one key, one invite, or all readers and guests from filling a
// room. p is nil for a Bento reader. The caller holds mu.
func (room *room) hasPlaceFor(p *relaycheck.Pass, places int) error {
	if len(room.sockets) >= places {
		return wire.Errorf(wire.CodeUnavailable, "the room has %d sockets, which is the most it may", len(room.sockets))
	}
	if (p == nil || p.Guest() || p.Grant.Access.Role == certs.Reader) && len(room.sockets) >= places-places/10 {
		return wire.Errorf(wire.CodeUnavailable, "the room's last places are kept for its writers")
	}
	if p == nil {
		return nil
	}
	return room.hasShareFor(p, places)
}

// hasShareFor counts only the sockets that have proved their key. The caller holds mu.
func (room *room) hasShareFor(p *relaycheck.Pass, places int) error {
	invite, invited := p.Grant.Invite()
	ofKey, ofInvite := 0, 0
	for _, s := range room.sockets {
		other := s.pass.Load()
		if other == nil || s.unproven {
			continue
		}
		if other.Grant.Key == p.Grant.Key {
			ofKey++
		}
		if invited {
			if theirs, _ := other.Grant.Invite(); theirs.Key == invite.Key {
				ofInvite++
			}
		}
	}
	if ofKey >= maxKeySockets || ofInvite >= (places+1)/2 {
		return wire.Errorf(wire.CodeUnavailable, "this device, or this shared copy, has as many sockets in the room as it may")
	}
	return nil
}
