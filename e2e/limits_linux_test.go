package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lanyard-sso/lanyard/internal/testidp"
)

const (
	// memoryCap is RLIMIT_DATA, of which an idle process takes up to 155 MiB in address space.
	memoryCap = 384 << 20
	// farPast is more than any process here can hold.
	farPast = 1 << 30
	// fewThreads keeps their stacks, which count against the cap, the same on any machine.
	fewThreads = "GOMAXPROCS=2"
)

func (p *process) capMemory() {
	must(0, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
}

// runCapped runs a command to its end, with the cap in force from its start.
func (u *user) runCapped(args ...string) (status int, printed string) {
	script := fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, memoryCap>>10)
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", script, binary}, args...)...)
	cmd.Dir, cmd.Env = u.dir, []string{"LANYARD_HOME=" + u.path("home"), fewThreads}
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

// cappedOrg is a server under the memory cap, with its admin logged in.
type cappedOrg struct {
	*org
	ada   *user
	token string
}

func newCappedOrg(t *testing.T) cappedOrg {
	o := planOrg(t, "")
	o.config["relay"] = object{"open_rooms": true, "max_mib_per_second": 10_000}
	o.connect(testidp.StartDemo(t, nil, ada).Register(o.url, "corp"))
	o.writeConfig()
	o.server = start(t, o.dir, []string{fewThreads}, "serve", "--config", "lanyard.yaml")
	o.server.capMemory()
	o.server.prints("listening")
	ready := func() bool { return status(o.url+"/readyz") == http.StatusOK }
	eventually(t, "the server is ready", ready)
	t.Cleanup(func() {
		if !ready() {
			t.Errorf("the server no longer serves: %.1000s", o.server)
		}
	})
	c := cappedOrg{org: o, ada: o.login(ada)}
	for _, path := range must(filepath.Glob(c.ada.path("home/logins/*"))) {
		var login struct{ Token string }
		if json.Unmarshal([]byte(readFile(path)), &login) == nil && login.Token != "" {
			c.token = login.Token
		}
	}
	return c
}

// repeated is an endless reader of one byte.
type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(r)}, len(p))), nil
}

// padded reads as head, and then as fill up to size bytes in all.
func padded(head string, fill byte, size int64) io.Reader {
	return io.LimitReader(io.MultiReader(strings.NewReader(head), repeated(fill)), size)
}

// stream sends a request while it waits for the answer, which net/http can lose when a
// server stops reading. The body is chunked unless the headers give its length.
func (o cappedOrg) stream(request, headers string, body io.Reader) (answer string, sent int64) {
	address := o.config["listen"].(string)
	conn := must(net.Dial("tcp", address))
	must(0, conn.SetDeadline(time.Now().Add(patience)))
	total := make(chan int64)
	go func() {
		out := httputil.NewChunkedWriter(conn)
		if strings.Contains(headers, "Content-Length") {
			out = conn
		} else {
			headers += "Transfer-Encoding: chunked\r\n"
		}
		_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", request, address, headers)
		n, err := io.Copy(out, body)
		if err == nil && out != conn {
			_, _ = io.WriteString(conn, "0\r\n\r\n")
		}
		total <- n
	}()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if answer = fmt.Sprint(err); err == nil {
		text, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		answer = fmt.Sprintf("%d %s", response.StatusCode, text)
	}
	_ = conn.Close()
	return answer, <-total
}

// refuses checks a refusal's status and cause, and that the server left most of a large body unread.
func (o cappedOrg) refuses(request, headers string, body io.Reader, status int, cause string) {
	o.t.Helper()
	began := time.Now()
	answer, sent := o.stream(request, headers, body)
	o.t.Logf("%v: %.60s, after %d KiB", time.Since(began), request, sent>>10)
	if !strings.HasPrefix(answer, fmt.Sprint(status)) || !strings.Contains(answer, cause) || sent > farPast/8 {
		o.t.Errorf("%.80s: want %d and %q; after %d bytes got %.4s%s", request, status, cause, sent, answer, answer[max(min(4, len(answer)), len(answer)-400):])
	}
}
