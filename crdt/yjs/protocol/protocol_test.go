package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/crdt/yjs"
	"github.com/lanyard-sso/lanyard/internal/testenv"
)

var start = time.Unix(1000, 0)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, got []State, want string) {
	t.Helper()
	var shown []string
	for _, s := range got {
		shown = append(shown, fmt.Sprintf("%d@%d=%s", s.Client, s.Clock, []byte(s.Value)))
	}
	if strings.Join(shown, " ") != want {
		t.Fatalf("got %v, want %s", shown, want)
	}
}

func TestStockClient(t *testing.T) {
	doc, awareness := yjs.New(1), NewAwareness(1)
	if err := doc.Text("body").Insert(0, "Go"); err != nil {
		t.Fatal(err)
	}
	var heard []State
	done := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(done)
		conn := must(websocket.Accept(w, r, nil))
		send := func(data []byte) { _ = conn.Write(t.Context(), websocket.MessageBinary, data) }
		send(Greet(doc))
		send(Message{AwarenessUpdate, EncodeStates(must(awareness.Set([]byte(`{"name":"go"}`), start)))}.Encode())
		for {
			_, data, err := conn.Read(t.Context())
			if err != nil {
				return
			}
			if m := must(Parse(data)); m.Type == AwarenessUpdate {
				heard = append(heard, must(awareness.Apply(must(DecodeStates(m.Payload)), start))...)
			} else if reply := must(Answer(doc, m, nil)); reply != nil {
				send(reply)
			}
		}
	}))
	defer server.Close()
	out := must(testenv.Node(t, "yjs-websocket.mjs", "ws"+strings.TrimPrefix(server.URL, "http")).Output())
	<-done
	if got := strings.TrimSpace(string(out)); got != `["Go and Node",{"name":"go"}]` || doc.Text("body").String() != "Go and Node" {
		t.Fatalf("the client sees %s, the server %q", got, doc.Text("body"))
	}
	expect(t, heard[:1], `2@1={"name":"node"}`)
}

func TestReconnectedUserIsVisibleAgain(t *testing.T) {
	user, server := NewAwareness(1), NewAwareness(2)
	hello := must(user.Set([]byte("7"), start))
	expect(t, must(server.Apply([]State{hello}, start)), "1@1=7")
	expect(t, server.Remove(start, 1), "1@1=")
	expect(t, must(server.Apply([]State{hello}, start)), "")
	expect(t, must(server.Apply([]State{user.Renew(start)}, start)), "1@2=7")
}

func TestOwnStateCannotBeReplaced(t *testing.T) {
	a := NewAwareness(1)
	must(a.Set([]byte("7"), start))
	expect(t, must(a.Apply([]State{{1, 1, nil}, {1, 5, []byte("8")}}, start)), "1@2=7 1@6=7")
}

func TestSilentClientsTimeOut(t *testing.T) {
	a := NewAwareness(1)
	must(a.Set([]byte("7"), start))
	must(a.Apply([]State{{2, 3, []byte("8")}}, start))
	expect(t, a.Tick(start.Add(Timeout/3)), "")
	expect(t, a.Tick(start.Add(Timeout)), "1@2=7 2@3=")
	expect(t, a.States(), "1@2=7")
	if a.Tick(start.Add(2 * Timeout)); len(a.clients) != 1 {
		t.Fatal("a client that left is remembered for ever")
	}
}

func TestBadStates(t *testing.T) {
	crowd := make([]State, MaxClients+1)
	for i := range crowd {
		crowd[i].Client = yjs.ClientID(i)
	}
	for i, c := range []struct {
		payload []byte
		want    error
	}{
		{EncodeStates(State{Value: []byte("{")}), yjs.ErrMalformed},
		{EncodeStates(State{Value: []byte("12")})[:5], yjs.ErrMalformed},
		{EncodeStates(State{Value: must(json.Marshal(make([]byte, MaxStateBytes)))}), yjs.ErrLimit},
		{EncodeStates(crowd...), yjs.ErrLimit},
	} {
		if _, err := DecodeStates(c.payload); !errors.Is(err, c.want) {
			t.Errorf("case %d: got %v, want %v", i, err, c.want)
		}
	}
	a := NewAwareness(1)
	if _, err := a.Apply(crowd, start); !errors.Is(err, yjs.ErrLimit) || len(a.clients) != 1 {
		t.Error("a crowd gave", err)
	}
}

func FuzzMessage(f *testing.F) {
	for kind := range headers {
		f.Add(Message{Type(kind), EncodeStates(State{1, 2, []byte("{}")})}.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(data)
		if err != nil {
			return
		}
		if again := must(Parse(m.Encode())); again.Type != m.Type || !bytes.Equal(again.Payload, m.Payload) {
			t.Fatalf("%+v became %+v", m, again)
		}
		if states, err := DecodeStates(m.Payload); err == nil && !reflect.DeepEqual(must(DecodeStates(EncodeStates(states...))), states) {
			t.Fatalf("%+v changed", states)
		}
	})
}
