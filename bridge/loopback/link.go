package loopback

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// A link leads to a path once. If a file names it, folder holds that file.
type link struct{ path, folder string }

// Launch has start open URL(path) in a browser. start may put its argument on a command
// line, since that is of no use to the other users who can read it there.
//
// On Linux it is a link that works once and only for this user, as a browser in a snap
// or under WSL cannot read our files. Elsewhere it is a private file that holds the link.
func (s *Server) Launch(path string, start func(url string) error) error {
	token, l := rand.Text(), link{path: path}
	address := s.origin() + "/" + token
	if !s.knowsCallers {
		var err error
		if l.folder, address, err = writeRedirect(address); err != nil {
			return err
		}
	}
	s.mu.Lock()
	s.links[token] = l
	s.mu.Unlock()
	return start(address)
}

func writeRedirect(to string) (folder, fileURL string, err error) {
	if folder, err = os.MkdirTemp("", "lanyard-"); err != nil {
		return "", "", err
	}
	path := filepath.Join(folder, "open.html")
	page := `<!doctype html><title>Lanyard</title><meta http-equiv="refresh" content="0;url=` + to + `">`
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		return "", "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String(), nil
}

func (s *Server) follow(w http.ResponseWriter, r *http.Request, token string) {
	s.mu.Lock()
	l, found := s.links[token]
	if found = found && (!s.knowsCallers || isOwnUser(r.RemoteAddr, r.Host)); found {
		s.drop(token)
	}
	s.mu.Unlock()
	if !found {
		http.Error(w, "This link is used up, wrong or another user's. Use the address that `lanyard open` printed.", http.StatusForbidden)
		return
	}
	http.Redirect(w, r, s.URL(l.path), http.StatusSeeOther)
}

func (s *Server) drop(token string) {
	_ = os.RemoveAll(s.links[token].folder) // What it holds is of no more use.
	delete(s.links, token)
}

func (s *Server) dropLinks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for token := range s.links {
		s.drop(token)
	}
}
