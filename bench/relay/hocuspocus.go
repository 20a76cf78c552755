//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/crdt/yjs"
)

//go:embed hocuspocus.mjs
var hocuspocusScript string

// A Hocuspocus message is a document's name, one of these, and the rest.
const (
	hocusSync   = 0
	hocusAuth   = 2
	hocusStatus = 8
	// syncUpdate follows hocusSync, and authToken follows hocusAuth.
	syncUpdate, authToken = 2, 0

	// hocusSaves is how often, by default, it saves a document under steady editing.
	hocusSaves = 10 * time.Second
	// Each inserted text has idMark and its id, to be found in an update that merges several.
	idMark, idDigits = "frame#", 8
)

// startHocuspocus runs the packages in a folder, as one of n subjects that take
// turns. It saves n times less often, and so as often for each frame as it would alone.
func startHocuspocus(folder, database string, n int) (s subject, stop func()) {
	node := exec.Command("node", "--input-type=module", "--eval", hocuspocusScript, database, fmt.Sprint(int64(n)*hocusSaves.Milliseconds()))
	node.Dir, node.Stderr = folder, os.Stderr
	in, out := must(node.StdinPipe()), must(node.StdoutPipe())
	check(node.Start())
	var port int
	if _, err := fmt.Fscanln(out, &port); err != nil {
		panic("Hocuspocus did not start: it needs Node.js 26, and @hocuspocus/server and @hocuspocus/extension-sqlite in " + folder)
	}
	s = subject{name: "Hocuspocus", cpu: func() time.Duration { return rig.CPUOf(node.Process.Pid) }}
	s.newRoom = func(size int) (clients []client) {
		name := rand.Text()
		for i := range size {
			clients = append(clients, joinHocuspocus(fmt.Sprint("ws://127.0.0.1:", port), name, yjs.ClientID(i+1)))
		}
		return clients
	}
	return s, func() { _ = in.Close(); _ = node.Wait() }
}

func joinHocuspocus(url, name string, self yjs.ClientID) client {
	sized := func(to, data []byte) []byte { return append(binary.AppendUvarint(to, uint64(len(data))), data...) }
	encode := func(kind, step byte, data []byte) []byte {
		return sized(append(sized(nil, []byte(name)), kind, step), data)
	}
	kindOf := func(message []byte) byte { return message[1+len(name)] }

	conn := must(dial(url))
	check(conn.Write(context.Background(), websocket.MessageBinary, encode(hocusAuth, authToken, nil)))
	for admitted := false; !admitted; {
		_, message, err := conn.Read(context.Background())
		check(err)
		admitted = kindOf(message) == hocusAuth
	}
	doc, update := yjs.New(self), []byte(nil)
	doc.OnUpdate(func(made []byte, _ any) { update = made })
	const envelope = 45
	return client{conn: conn, kind: websocket.MessageBinary,
		frame: func(id int) []byte {
			text := doc.Text("text")
			check(text.Insert(text.Len(), fmt.Sprintf("%s%0*d%*s", idMark, idDigits, id, frameBytes-envelope-len(idMark)-idDigits, "")))
			return encode(hocusSync, syncUpdate, update)
		},
		read: func(message []byte, delivered func(id int)) bool {
			for _, rest := range bytes.Split(message, []byte(idMark))[1:] {
				delivered(must(strconv.Atoi(string(rest[:idDigits]))))
			}
			return kindOf(message) == hocusStatus
		},
	}
}
