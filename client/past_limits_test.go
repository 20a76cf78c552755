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

// It is valid JSON alone, and too deep to encode inside a frame.
func TestPresenceNestedAsDeeplyAsJSONAllows(t *testing.T) {
	if err := new(Room).SetPresence([]byte(strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000))); err == nil {
		t.Error("it was taken")
	}
}
