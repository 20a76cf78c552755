package client

import (
	"strings"
	"testing"
)

func TestPresenceAndOutboxPastTheirLimits(t *testing.T) {
	r := &Room{disk: &disk{outboxBytes: maxOutboxBytes + 1}}
	_, outbox := r.queue(nil, nil)
	presence := r.SetPresence([]byte(`"` + strings.Repeat("a", maxPresenceBytes) + `"`))
	for cause, err := range map[string]error{"more than 256 MiB": outbox, "15360": presence} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
