package loopback_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/bridge/loopback"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestGuard(t *testing.T) {
	server := testorg.Must(loopback.Listen(0))
	server.Origins = []string{"http://editor.example"}
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "served "+r.URL.Path) })
	go func() { _ = server.Serve(t.Context(), echo) }()
	page, link := server.URL("/page"), ""
	testorg.Must(0, server.Launch("/page", func(url string) error { link = url; return nil }))
	address := testorg.Must(url.Parse(page))
	own := "http://" + address.Host
	if strings.Contains(page, strings.TrimPrefix(link, own)) {
		t.Fatal("the link holds the secret")
	}

	for _, c := range []struct {
		name, url, host, origin string
		served                  bool
	}{
		{name: "the secret", url: page, served: true},
		{name: "its own page", url: page, origin: own, served: true},
		{name: "a listed origin", url: page, origin: "http://editor.example", served: true},
		{name: "no secret", url: own + "/page"},
		{name: "the root", url: own + "/"},
		{name: "a longer secret", url: strings.Replace(page, "/page", "A/page", 1)},
		{name: "another host", url: page, host: "rebound.example:" + address.Port()},
		{name: "another port's page", url: page, origin: "http://127.0.0.1:1"},
		{name: "a file page", url: page, origin: "null"},
		{name: "a link", url: link, served: true},
		{name: "the link again", url: link},
	} {
		if strings.HasPrefix(c.url, "file:") {
			continue // It is not Linux, and link_test.go follows the file.
		}
		request := testorg.Must(http.NewRequest(http.MethodGet, c.url, nil))
		request.Host = c.host
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body := string(testorg.Must(io.ReadAll(response.Body)))
		response.Body.Close()
		if c.served && body != "served /page" || !c.served && response.StatusCode != http.StatusForbidden {
			t.Errorf("%s: %s: %s", c.name, response.Status, body)
		}
	}
}
