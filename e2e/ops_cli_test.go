package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
)

func TestASlipNamesWhatWasMeant(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line, want := range map[string]string{
		"synk":                        `did you mean "sync"?`,
		"admin keys rotat":            `did you mean "rotate"?`,
		"audit verfy a b":             `did you mean "verify"?`,
		"sync a --wach":               `did you mean "--watch"?`,
		"sync a -watch":               `did you mean "--watch"?`,
		"serve --only":                "--only needs a value",
		"doctor --only both":          `one of "gateway","relay" but`,
		"admin recover --expires 3":   "such as 90m, 48h or 30d",
		"admin token a --expires 36h": "whole days",
	} {
		start(t, dir, nil, strings.Fields(line)...).exits(2, want)
	}
	start(t, dir, []string{"LANYARD_GATWAY=x"}, "whoami").exits(2, "did you mean LANYARD_GATEWAY?")
	start(t, dir, []string{"LANYARD_TOKEN=a script's own"}, "whoami").exits(1, "not logged in")
	start(t, dir, nil, "help", "sync").exits(0, "--watch")

	start(t, dir, nil, "yjs", "new", "notes.json").exits(0)
	start(t, dir, nil, "doc", "duplicate", "notes.json", "-o", "notes.json").exits(1, "notes.json exists already")
	start(t, dir, nil, "yjs", "new", "no/notes.json").exits(1, "create no/notes.json: no such")
}

// As in a container, where there is no file to give to --config.
func TestOffboardingWithSettingsFromVariables(t *testing.T) {
	t.Parallel()
	o := newOrg(t, nil)
	o.login(ben)
	elsewhere := t.TempDir()
	start(t, elsewhere, nil, "admin", "offboard", ben.Email).exits(1, "not logged in", "--config")
	start(t, elsewhere, []string{"LANYARD_DATA=" + filepath.Join(o.dir, "data")}, "admin", "offboard", ben.Email).exits(0, "ended 1 login")
}

func TestReadyAsksItsOwnListener(t *testing.T) {
	t.Parallel()
	serve := func(status int) string {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	up, down := serve(http.StatusOK), serve(http.StatusServiceUnavailable)
	for status, node := range [][2]string{{up, down}, {down, up}} {
		start(t, t.TempDir(), []string{"LANYARD_LISTEN=" + node[0], "LANYARD_URL=https://" + node[1], "LANYARD_TLS_CERT_FILE=a", "LANYARD_TLS_KEY_FILE=b"}, "ready").exits(status)
	}
}
