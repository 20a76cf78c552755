// Package loopback is the HTTP server through which a bridge meets an editor on the
// same machine. Other users of the machine and every web page can reach its port, so
// a request must hold this launch's secret, name this host and come from no other origin.
package loopback

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Server listens on 127.0.0.1. All that it serves is under /SECRET/.
type Server struct {
	// Origins lists the pages that may call besides the server's own, each as
	// scheme://host[:port]. Set it before Serve.
	Origins []string

	listener net.Listener
	secret   string
	// knowsCallers says that the system tells which user made a connection.
	knowsCallers bool

	mu    sync.Mutex
	links map[string]link // the unused ones, by their token
}

// Listen opens a port, or any free one if port is 0, and makes a new secret.
func Listen(port int) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	return &Server{listener: listener, secret: rand.Text(), knowsCallers: runtime.GOOS == "linux", links: map[string]link{}}, nil
}

// URL returns the address, secret included, of an escaped path that starts with "/".
func (s *Server) URL(path string) string { return s.origin() + "/" + s.secret + path }

func (s *Server) origin() string { return "http://" + s.listener.Addr().String() }

// Serve hands next the requests that pass the checks, without the secret in their
// path. When ctx ends, so do the requests' contexts, and it returns nil.
func (s *Server) Serve(ctx context.Context, next http.Handler) error {
	server := &http.Server{
		Handler:           s.guard(http.StripPrefix("/"+s.secret, next)),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	defer s.dropLinks()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")

		token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		origin := r.Header.Get("Origin")
		switch {
		case r.Host != s.listener.Addr().String(): // A name that an outsider pointed at 127.0.0.1.
			http.Error(w, "This server answers only to its own address.", http.StatusForbidden)
		case origin != "" && origin != s.origin() && !slices.Contains(s.Origins, origin):
			http.Error(w, "Other pages may not call this server.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.secret)) == 1:
			next.ServeHTTP(w, r)
		default:
			s.follow(w, r, token)
		}
	})
}
