package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/config"
	"github.com/lanyard-sso/lanyard/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var quiet = slog.New(slog.DiscardHandler)

// serve runs a part until the test ends, and returns it with its own URL.
func serve(t *testing.T, part Part, settings func(c *config.Config, address string)) (*Server, string) {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	c := config.Config{URL: "http://" + listener.Addr().String()}
	settings(&c, listener.Addr().String())
	if err := c.Finish(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	s := must(Open(t.Context(), c, part, quiet))
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return s, c.Relay.URL
}

func defaults(*config.Config, string) {}

func status(url string) int {
	resp, err := http.Get(url)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestReadinessReflectsTheDatabase(t *testing.T) {
	s, url := serve(t, Both, defaults)
	if got := status(url + "/readyz"); got != http.StatusOK {
		t.Fatalf("/readyz answers %d", got)
	}
	_ = s.Gateway.Config.DB.Read.Close()
	if health, ready := status(url+"/healthz"), status(url+"/readyz"); health != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("without a database, /healthz answers %d and /readyz %d", health, ready)
	}
}

func TestTwoRelaysCannotShareADataFolder(t *testing.T) {
	s, _ := serve(t, Both, defaults)
	if _, err := Open(t.Context(), s.config, Both, quiet); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("got %v", err)
	}
}

func TestARelayAloneTrustsOnlyItsPinnedRoot(t *testing.T) {
	gateway, gatewayURL := serve(t, OnlyGateway, defaults)
	if _, err := Open(t.Context(), gateway.config, OnlyRelay, quiet); err == nil || !strings.Contains(err.Error(), "relay.root") {
		t.Errorf("without a root: %v", err)
	}
	pinned := func(root certs.PublicKey) string {
		_, url := serve(t, OnlyRelay, func(c *config.Config, address string) {
			c.URL, c.Relay.URL, c.Relay.Root = gatewayURL, "http://"+address+"/relay", root
		})
		return url
	}
	wrong, right := pinned(must(certs.GenerateKey()).Key), pinned(gateway.Gateway.Keys.Root())
	for deadline := time.Now().Add(time.Minute); status(right+"/readyz") != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the relay never became ready")
		}
	}
	time.Sleep(2 * followInterval)
	if got := status(wrong + "/readyz"); got != http.StatusServiceUnavailable {
		t.Errorf("pinned to another root, /readyz answers %d", got)
	}
	if got := status(right + "/d/" + wire.Spec{}.Name()); got != http.StatusUpgradeRequired {
		t.Errorf("a room below the sub-path answers %d", got)
	}
}

func TestSocketsOverTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // Its certificate is for 127.0.0.1.
	donor.Close()
	dir, pair := t.TempDir(), donor.TLS.Certificates[0]
	files := config.TLS{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	for path, block := range map[string]*pem.Block{
		files.CertFile: {Type: "CERTIFICATE", Bytes: pair.Certificate[0]},
		files.KeyFile:  {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))},
	} {
		// As Notepad saves it.
		if err := os.WriteFile(path, append([]byte("\ufeff"), pem.EncodeToMemory(block)...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, url := serve(t, Both, func(c *config.Config, address string) { c.URL, c.TLS = "https://"+address, files })
	scraped := httptest.NewRecorder()
	s.metrics.Handler(quiet).ServeHTTP(scraped, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if want := fmt.Sprintf("\nlanyard_tls_certificate_expiry_timestamp_seconds %g\n", float64(donor.Certificate().NotAfter.Unix())); !strings.Contains(scraped.Body.String(), want) {
		t.Errorf("the metrics lack %q", want)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, url+"/d/"+wire.Spec{}.Name(), &websocket.DialOptions{HTTPClient: donor.Client()}) //nolint:bodyclose // Dial closes it.
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	if _, data, err := conn.Read(ctx); err != nil || must(wire.DecodeMessage(data)).Control != wire.CtlChallenge {
		t.Errorf("read %s, %v", data, err)
	}

	// Files are read again after a while, and half a renewal breaks nothing.
	renewing := &keyPair{files: files, logger: quiet}
	first := must(renewing.get(new(tls.ClientHelloInfo)))
	renewing.loaded = time.Time{}
	second := must(renewing.get(nil))
	renewing.loaded, renewing.files.KeyFile = time.Time{}, files.CertFile
	if first == second || must(renewing.get(nil)) != second {
		t.Error("the files were not read again, or a bad pair replaced a good one")
	}
}
