package bento

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestTabsPastTheirLimit(t *testing.T) {
	var b Bridge
	for i := range maxTabs + 1 {
		open := new(tab)
		open.socket.Store(new(websocket.Conn))
		if err := b.add(open); (i == maxTabs) != (err != nil && strings.Contains(err.Error(), "32 tabs are open")) {
			t.Errorf("tab %d: %v", i+1, err)
		}
	}
}

func TestUploadsPastTheirLimit(t *testing.T) {
	full, image := &tab{uploads: map[string][]byte{}}, make([]byte, 1<<20)
	for i := range maxUploadBytes / len(image) {
		full.uploads[fmt.Sprint(i)] = image
	}
	name, sealed, _ := full.key.SealBlob([]byte("one more"))
	if status := full.store(name, bytes.NewReader(sealed)); status != http.StatusInsufficientStorage {
		t.Error(status)
	}
}
