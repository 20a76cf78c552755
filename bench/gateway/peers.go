//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/internal/b64"
)

// peer is another server on this machine, which whoever runs the benchmark has started.
type peer struct {
	name, url string
	pid       int
	// step does the peer's nearest match to a job, once.
	step func(*person)
}

func peerFlags(name, what string) *peer {
	p := &peer{name: name}
	flag.StringVar(&p.url, name, "", "the loopback `URL` of "+what)
	flag.IntVar(&p.pid, name+"-pid", 0, "the id of that process, whose CPU can be read on Linux")
	return p
}

// check returns what is wrong with the peer's flags.
func (p *peer) check() error {
	if p.url == "" {
		return nil
	}
	if u, err := url.Parse(p.url); err != nil || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) {
		return fmt.Errorf("-%s must be a URL on localhost, 127.0.0.1 or ::1", p.name)
	}
	if p.pid < 1 {
		return fmt.Errorf("-%s needs -%[1]s-pid", p.name)
	}
	return nil
}

func (p *peer) cpuTime() time.Duration {
	if p.step == nil {
		return 0
	}
	return rig.CPUOf(p.pid)
}

// renewAt returns a step that has step-ca renew the certificate of a connection. The
// handshake, which is step-ca's proof of possession, is made once and not measured.
func renewAt(address, rootFile, identityFile string) func(*person) {
	root := x509.NewCertPool()
	if !root.AppendCertsFromPEM(must(os.ReadFile(rootFile))) {
		panic(rootFile + " holds no certificate")
	}
	client := newClient(root, must(tls.LoadX509KeyPair(identityFile, identityFile)))
	return func(*person) {
		if send[struct{ Crt string }](client, must(http.NewRequest(http.MethodPost, address+"/renew", nil))).Crt == "" {
			panic("step-ca returned no certificate")
		}
	}
}

// codeFlowAt returns a step that logs in at Dex with PKCE, and redeems the code.
func codeFlowAt(issuer, clientID string) func(*person) {
	return func(p *person) {
		back := issuer + "/back"
		code, verifier := p.getCode(issuer+"/auth", back, url.Values{
			"client_id": {clientID}, "response_type": {"code"}, "scope": {"openid profile email groups"}, "nonce": {oauth2.GenerateVerifier()},
		})
		form := url.Values{"grant_type": {"authorization_code"}, "client_id": {clientID}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {back}}
		request := must(http.NewRequest(http.MethodPost, issuer+"/token", strings.NewReader(form.Encode())))
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		header, _, _ := strings.Cut(send[struct {
			IDToken string `json:"id_token"`
		}](p.client, request).IDToken, ".")
		if !strings.Contains(string(must(b64.Decode(header))), `"ES256"`) {
			panic("Dex returned no ID token signed with ES256")
		}
	}
}
