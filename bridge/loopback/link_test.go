package loopback

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestWhereCallersAreUnknownALinkIsInAPrivateFile(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	server := testorg.Must(Listen(0))
	server.knowsCallers = false
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})) }()

	var argument string
	for range 2 { // The first is never followed.
		testorg.Must(0, server.Launch("/page", func(url string) error { argument = url; return nil }))
	}
	file := testorg.Must(url.Parse(argument))
	link := regexp.MustCompile(`http://[^"]+`).FindString(string(testorg.Must(os.ReadFile(file.Path))))
	token := strings.TrimPrefix(link, server.origin()+"/")
	if mode := testorg.Must(os.Stat(file.Path)).Mode(); file.Scheme != "file" || strings.Contains(argument, token) || mode != 0o600 {
		t.Errorf("the browser was given %s, of mode %v", argument, mode)
	}
	for _, want := range []int{http.StatusOK, http.StatusForbidden} {
		response, err := http.Get(link)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	stop()
	if err := <-served; err != nil || len(testorg.Must(os.ReadDir(temporary))) > 0 {
		t.Errorf("a file is left behind, or: %v", err)
	}
}
