// Package yjssocket serves a Yjs bridge on WebSockets.
package yjssocket

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/bridge/yjsbridge"
)

const (
	// closeOtherDocument is a code after which y-websocket does not reconnect.
	closeOtherDocument = 4409
	// maxReasonBytes is what fits into a close frame.
	maxReasonBytes = 123
)

// Handler serves one bridge at /NAME. It checks no caller and no origin, so it
// belongs behind package loopback.
//
// NAME is the first editor's choice, and holds from then on. An app with several
// documents would otherwise pour each one that it opens into this room.
type Handler struct {
	bridge *yjsbridge.Bridge

	mu        sync.Mutex
	name      string
	connected int
	idle      sync.Cond
}

// New returns the handler for a bridge.
func New(bridge *yjsbridge.Bridge) *Handler {
	h := &Handler{bridge: bridge}
	h.idle.L = &h.mu
	return h
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	socket.SetReadLimit(yjsbridge.MaxMessageBytes)
	if open, ok := h.enter("/" + strings.TrimPrefix(r.URL.Path, "/")); !ok {
		conn{socket}.Close(closeOtherDocument, fmt.Sprintf("this address serves one document, which was first opened as %q", strings.TrimPrefix(open, "/")))
		return
	}
	defer h.leave()
	h.bridge.Serve(r.Context(), conn{socket})
}

func (h *Handler) enter(name string) (open string, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.name != "" && h.name != name {
		return h.name, false
	}
	h.name = name
	h.connected++
	return name, true
}

func (h *Handler) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.connected--
	h.idle.Broadcast()
}

// Wait returns once no editor is connected, and so nothing is being saved aside.
func (h *Handler) Wait() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.connected > 0 {
		h.idle.Wait()
	}
}

type conn struct{ socket *websocket.Conn }

func (c conn) Receive(ctx context.Context) ([]byte, error) {
	_, message, err := c.socket.Read(ctx)
	return message, err
}

func (c conn) Send(ctx context.Context, message []byte) error {
	return c.socket.Write(ctx, websocket.MessageBinary, message)
}

func (c conn) Close(code int, reason string) {
	reason, _, _ = strings.Cut(reason, "\n")
	_ = c.socket.Close(websocket.StatusCode(code), strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""))
}
