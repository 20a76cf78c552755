package adminui_test

import (
	"net/http"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/testdb"
)

func TestPostsPastTheirRate(t *testing.T) {
	ada := open(t, testdb.SQLite(t)).signIn("ada")
	for range 200 {
		ada.send(http.MethodPost, "/admin/inspector", "stale")
	}
	ada.post("/admin/inspector").is(http.StatusTooManyRequests, "too many requests")
}
