package gatewaytest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// Post sends a form from an address, without a socket. It returns the status, and gives up
// waiting for a turn after patience. The length is declared only if body is a *strings.Reader.
func (s *Server) Post(from, path string, body io.Reader, patience time.Duration) int {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, path, body), httptest.NewRecorder()
	r.RemoteAddr = from + ":1"
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	s.Handler().ServeHTTP(w, r)
	return w.Code
}

// Stall leaves a post unfinished once 128 KiB of it have been read, until finish is called or the test ends.
func (s *Server) Stall(from, path string) (finish func()) {
	body, send := io.Pipe()
	var posting sync.WaitGroup
	posting.Go(func() {
		s.Post(from, path, body, time.Hour)
		_ = body.Close()
	})
	finish = func() {
		_ = send.Close()
		posting.Wait()
	}
	s.t.Cleanup(finish)
	_, err := send.Write(make([]byte, 128<<10))
	s.must(err)
	return finish
}
