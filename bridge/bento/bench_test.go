package bento

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/crdt"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/teststack"
	"github.com/lanyard-sso/lanyard/wire"
)

func largeDeck(slides int) jsonv.Value {
	var list jsonv.Array
	for i := range slides {
		var elements jsonv.Array
		for j := range 10 {
			elements.Add(jsonv.Value(fmt.Sprintf(`{"id":"e%d","x":0,"y":0,"html":%q}`, j, strings.Repeat("tide ", 40))))
		}
		list.Add(jsonv.Value(fmt.Sprintf(`{"id":"s%d","elements":%s}`, i, elements.Value())))
	}
	return `{"format":"bento/slides","docId":"d","slides":` + list.Value() + `}`
}

// benchTab is a tab that keeps no document.
type benchTab struct {
	b      *testing.B
	tab    *tab
	socket *websocket.Conn
	sent   int
}

func load(url string) {
	response := must(http.Get(url + "/deck"))
	defer response.Body.Close()
	must(io.Copy(io.Discard, response.Body))
}

func openBenchTab(b *testing.B, stack *teststack.Stack, person string, page []byte) (_ *benchTab, url string) {
	path := filepath.Join(b.TempDir(), "deck.bento.html")
	must(0, os.WriteFile(path, page, 0o600))
	file := must(device.Open(stack.Home(person)).OpenFile(path))
	b.Cleanup(func() { _ = file.Room().Close() })
	must(0, file.Room().Sync(b.Context()))
	bridge := must(New(file, must(docfile.Read(path)), func(result device.Result) { b.Errorf("%+v", result) }))
	server := httptest.NewServer(bridge)
	b.Cleanup(server.Close)
	load(server.URL)
	t := &benchTab{b: b, tab: bridge.tabs[0]}
	t.socket, _, _ = websocket.Dial(b.Context(), server.URL+"/tabs/"+t.tab.id+"/socket", nil) //nolint:bodyclose // the library closes it
	b.Cleanup(func() { _ = t.socket.CloseNow() })
	return t, server.URL
}

func (t *benchTab) await(is func(*wire.BentoMessage) bool) {
	for {
		_, data, err := t.socket.Read(t.b.Context())
		must(0, err)
		if message, err := wire.DecodeBentoMessage(data); err == nil && is(message) {
			return
		}
	}
}

// edit returns once the bridge has stored one more edit.
func (t *benchTab) edit() {
	t.sent++
	ops := fmt.Appendf(nil, `[{"a":"zed","s":%d,"l":%[1]d,"op":"set","sl":"s1","el":%s,"k":"html","v":"tide %[1]d"}]`, t.sent, jsonv.Quote(crdt.NodeKey("s1", "e1")))
	message := bentopeer.Frame{Type: bentopeer.Ops, Actor: "zed", Ops: ops}.Seal(t.tab.key)
	message.Persist = true
	must(0, t.socket.Write(t.b.Context(), websocket.MessageText, message.Encode()))
	t.await(func(m *wire.BentoMessage) bool { return m.Control == wire.CtlAck })
}

// BenchmarkBridge loads the page, and takes an edit from one person's tab to another's,
// through real servers.
func BenchmarkBridge(b *testing.B) {
	for _, slides := range []int{30, 300} {
		b.Run(fmt.Sprint(slides, " slides"), func(b *testing.B) {
			stack, path := teststack.Start(b), filepath.Join(b.TempDir(), "deck.bento.html")
			must(0, os.WriteFile(path, []byte(`<script type="application/bento+json" id="bento-doc">`+largeDeck(slides)+`</script>`), 0o600))
			must(device.Open(stack.Home("kim")).CreateRoom(b.Context(), path, device.CreateOptions{}))
			writer, url := openBenchTab(b, stack, "kim", must(os.ReadFile(path)))
			reader, _ := openBenchTab(b, stack, "lee", must(os.ReadFile(path)))
			b.Run("edit", func(b *testing.B) {
				for b.Loop() {
					writer.edit()
					reader.await(func(m *wire.BentoMessage) bool {
						frame, _ := bentopeer.OpenFrame(m, reader.tab.key)
						return frame.Type == bentopeer.Ops
					})
				}
			})
			b.Run("open", func(b *testing.B) {
				for b.Loop() {
					load(url)
				}
			})
		})
	}
}
