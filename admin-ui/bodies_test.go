package adminui_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/access"
	"github.com/lanyard-sso/lanyard/internal/testdb"
)

func TestLargeFormsTakeTurns(t *testing.T) {
	s := open(t, testdb.SQLite(t))
	for range 8 {
		s.Stall("192.0.2.1", access.PathEnter)
	}
	large := strings.NewReader("code=" + strings.Repeat("a", 64<<10))
	if status := s.Post("192.0.2.1", access.PathEnter, large, 50*time.Millisecond); status != http.StatusServiceUnavailable {
		t.Errorf("a ninth form from one address got %d", status)
	}
}
