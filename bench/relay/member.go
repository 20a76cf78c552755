//go:build unix

package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/wire"
)

func dial(url string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(context.Background(), url, nil) //nolint:bodyclose // the library does
	if err == nil {
		conn.SetReadLimit(-1)
	}
	return conn, err
}

// member is a socket in a certified room.
type member struct {
	*testorg.Member
	conn   *websocket.Conn
	ticket string
}

func (m member) write(text []byte) {
	check(m.conn.Write(context.Background(), websocket.MessageText, text))
}

// tryNext returns the next message that is not a chain.
func (m member) tryNext() (*wire.Message, error) {
	for {
		_, text, err := m.conn.Read(context.Background())
		if err != nil {
			return nil, err
		}
		switch message := must(wire.DecodeMessage(text)); {
		case message.Error != nil:
			return nil, message.Error
		case message.Control != wire.CtlChain:
			return message, nil
		}
	}
}

// store returns once the member's frame is back as an entry.
func (m member) store(kind wire.Kind) {
	m.write(m.message(kind).Encode())
	for must(m.tryNext()).Control != wire.CtlAck {
	}
	must(m.tryNext())
}

// message returns one of frameBytes, give or take one.
func (m member) message(kind wire.Kind) *wire.Message {
	return &wire.Message{ID: "1", Frame: m.Frame(kind, make([]byte, plaintextBytes()))}
}

var plaintextBytes = sync.OnceValue(func() int {
	empty := wire.Frame{Kind: wire.KindOps, Chain: certs.Hash{1}, IV: make([]byte, 12), Ciphertext: make([]byte, 16), Signature: make([]byte, certs.SignatureSize)}
	return (frameBytes - len((&wire.Message{ID: "1", Frame: empty}).Encode())) * 3 / 4
})

func newWriter(room *testorg.Room) *testorg.Member {
	return room.Member("member", testorg.Access(certs.Writer), time.Now(), time.Hour)
}

func (s *server) enter(m *testorg.Member) member { return must(s.tryEnter(m, wire.Join{})) }

// tryEnter reads the part of the log that join asks for.
func (s *server) tryEnter(holder *testorg.Member, join wire.Join) (m member, err error) {
	m.Member = holder
	if m.conn, err = dial("ws://" + s.host + "/d/" + m.Room.Name); err != nil {
		return m, err
	}
	message, err := m.tryNext()
	if err == nil {
		join.Spec, join.Chain = m.Room.Spec, m.Chain
		join.Proof = must(certs.Sign(m.Key, wire.JoinDigest(message.Nonce, m.Room.Name, s.host)))
		err = m.conn.Write(context.Background(), websocket.MessageText, (&wire.Message{Control: wire.CtlJoin, Join: &join}).Encode())
	}
	for err == nil && message.Control != wire.CtlReady {
		message, err = m.tryNext()
	}
	if err != nil {
		_ = m.conn.CloseNow()
		return m, err
	}
	m.ticket = message.Ticket
	return m, nil
}

// newRoom returns the members of a certified room that has its first entry.
func (c cluster) newRoom(size int) []member {
	room, members := c[0].org.NewRoom(wire.Deck), make([]member, size)
	for i := range members {
		if members[i] = c[i%len(c)].enter(newWriter(room)); i == 0 {
			members[i].store(wire.KindInit)
		}
	}
	return members
}

// certifiedRoom is a subject's newRoom.
func (c cluster) certifiedRoom(size int) (clients []client) {
	var ids sync.Map // by IV
	for _, m := range c.newRoom(size) {
		q := uint64(1)
		clients = append(clients, client{conn: m.conn, kind: websocket.MessageText,
			frame: func(id int) []byte {
				message := m.message(wire.KindOps)
				ids.Store(string(message.IV), id)
				return message.Encode()
			},
			read: func(text []byte, delivered func(id int)) bool {
				message := must(wire.DecodeMessage(text))
				if message.Error != nil {
					panic(message.Error)
				}
				if message.Control == "" {
					if q++; message.Q != q {
						panic(fmt.Sprintf("got entry %d in place of %d", message.Q, q))
					}
					id, _ := ids.Load(string(message.IV))
					delivered(id.(int))
				}
				return message.Control == wire.CtlAck
			},
		})
	}
	return clients
}

// bentoRoom returns the newRoom of relays that speak Bento's wire. Each member has
// a key of their own, under the owner's invite.
func bentoRoom(urls ...string) func(size int) []client {
	return func(size int) (clients []client) {
		owner, inviteKey := must(certs.GenerateKey()), must(certs.GenerateKey())
		invite := wire.BentoInvite{Key: inviteKey.Key, Role: "writer"}
		invite.Signature = must(certs.SignBento(owner, certs.TypeBentoInvite, invite.Key.String(), invite.Role, "0"))
		for i := range size {
			key, join := must(certs.GenerateKey()), wire.BentoJoin{Token: wire.BentoKey{}.Token()}
			check(join.Delegate(owner.Key, invite, inviteKey, key.Key))
			conn := must(dial(join.URL(urls[i%len(urls)] + "/d/" + wire.BentoRoomName(owner.Key))))
			for ready := false; !ready; {
				_, text, err := conn.Read(context.Background())
				check(err)
				ready = must(wire.DecodeBentoMessage(text)).Control == wire.CtlReady
			}
			clients = append(clients, client{conn: conn, kind: websocket.MessageText, frame: func(id int) []byte { return bentoFrame(key, id) }, read: readBento})
		}
		return clients
	}
}

// bentoFrame has its id for an IV.
func bentoFrame(key *certs.PrivateKey, id int) []byte {
	const envelope = len(`{"i":"","d":"","g":"","p":1}`) + 16 + 86
	message := wire.BentoMessage{Persist: true, IV: fmt.Sprintf("%016d", id), Ciphertext: fmt.Sprintf("%0*d", frameBytes-envelope, id)}
	check(message.Sign(key))
	return message.Encode()
}

func readBento(text []byte, delivered func(id int)) bool {
	message := must(wire.DecodeBentoMessage(text))
	switch message.Control {
	case "":
		delivered(must(strconv.Atoi(message.IV)))
	case wire.CtlRefused:
		panic(fmt.Sprint("a frame was refused: ", message.Code))
	default:
	}
	return message.Control == wire.CtlAck
}
