package link

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"testing"

	"github.com/gobwas/ws"
)

const testLimit = 8 << 20

// readFragments sends text as a browser does, and hangs up. It also returns what Read has allocated.
func readFragments(t *testing.T, text []byte, finish bool) (message Message, allocated uint64, err error) {
	accepted := make(chan *Conn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := Accept(w, r, Limits{MessagesPerSecond: 1000, BytesPerSecond: testLimit})
		accepted <- conn
	}))
	defer server.Close()
	peer, _, _, err := ws.Dial(t.Context(), "ws://"+server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn := <-accepted
	defer conn.Abort()

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	go func() {
		defer peer.Close()
		op, left := ws.OpText, len(text)
		for fragment := range slices.Chunk(text, 128<<10) {
			left -= len(fragment)
			header := ws.Header{OpCode: op, Fin: finish && left == 0, Masked: true, Length: int64(len(fragment))}
			_ = ws.WriteFrame(peer, ws.Frame{Header: header, Payload: fragment})
			op = ws.OpContinuation
		}
	}()
	message, err = conn.Read(testLimit, NewBudget(testLimit))
	runtime.ReadMemStats(&after)
	return message, after.TotalAlloc - before.TotalAlloc, err
}

func TestAFragmentedMessageHoldsWhatItLeases(t *testing.T) {
	text := make([]byte, 2*testLimit)
	rand.Read(text)
	for _, size := range []int{128<<10 + 1, 1 << 20, testLimit - 1, testLimit, testLimit + 1, 2 * testLimit} {
		message, allocated, err := readFragments(t, text[:size], true)
		want := text[:size]
		if size > testLimit {
			want = text[:headBytes]
		}
		if err != nil || !bytes.Equal(message.Text, want) || message.Size != int64(size) || message.TooLarge != (size > testLimit) {
			t.Fatalf("%d bytes came as %d of %d: %v", size, len(message.Text), message.Size, err)
		}
		if most := min(size, testLimit) + len(want) + 1<<20; cap(message.Text) > 5*len(want)/4 || allocated > uint64(most) {
			t.Errorf("%d bytes are kept in %d, and took %d to read", size, cap(message.Text), allocated)
		}
	}
	if _, _, err := readFragments(t, text[:1<<20], false); err == nil {
		t.Error("a message that was cut off was taken as whole")
	}
}
