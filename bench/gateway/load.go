//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/lanyard-sso/lanyard/bench/internal/rig"
	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testidp"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// people take turns, each in a room of their own, so that a commit's rows lie far
// apart in every index.
const people = 200

// rounds is how many turns the gateway and a peer each take in a run.
const rounds = 10

type org struct {
	gateway *rig.Child
	people  []*person
	turn    atomic.Int64
}

type person struct {
	subject, token string
	urls           urls
	client         *http.Client
	request        wire.CertificateRequest
}

// job is a step, and how often a run takes it.
type job struct {
	name  string
	count int
	step  func(*person)
	peer  *peer
}

// cost is a step's CPU in µs, and its latency in ms.
type cost struct{ cpu, p50, p99 float64 }

type result struct {
	ours, peer  cost
	allocations uint64
}

func startOrg(source string) *org {
	o := &org{gateway: rig.StartChild("-serve")}
	address, provider := rig.Ask[urls](o.gateway, source), testidp.StartDemo(new(testing.B), nil)
	rig.Ask[bool](o.gateway, provider.Register(address.Plain, "corp"))
	root := x509.NewCertPool()
	root.AddCert(must(x509.ParseCertificate(address.Certificate)))
	client := newClient(root)
	for i := range people {
		p := &person{subject: fmt.Sprint("person", i), urls: address, client: client}
		provider.AddPerson(testidp.Person{Subject: p.subject, Name: p.subject, Email: p.subject + "@corp.example", Groups: []string{"design", "eng", "staff"}})
		o.people = append(o.people, p)
	}
	o.run((*person).setUp, people, 32)
	return o
}

// run returns how long each step took.
func (o *org) run(step func(*person), count, workers int) []time.Duration {
	latencies := make([]time.Duration, count)
	var taken atomic.Int64
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for i := taken.Add(1) - 1; i < int64(count); i = taken.Add(1) - 1 {
				start := time.Now()
				step(o.people[o.turn.Add(1)%people])
				latencies[i] = time.Since(start)
			}
		})
	}
	running.Wait()
	return latencies
}

// measure takes turns with the job's peer, so that whatever else the machine is doing
// slows both.
func (o *org) measure(work job, workers int, profile string) (r result) {
	steps := []func(*person){work.step}
	if work.peer.step != nil {
		steps = append(steps, work.peer.step)
	}
	for _, step := range steps {
		o.run(step, 2*workers, workers) // opens the connections
	}
	var latencies [2][]time.Duration
	peerBefore, before := work.peer.cpuTime(), rig.Ask[sample](o.gateway, profile)
	for round := range rounds {
		for i, step := range steps {
			latencies[i] = append(latencies[i], o.run(step, (work.count+round)/rounds, workers)...)
		}
	}
	peerAfter, after := work.peer.cpuTime(), rig.Ask[sample](o.gateway, "")
	if stored := after.Events - before.Events; stored < int64(work.count) {
		panic(fmt.Sprintf("%d requests stored %d events", work.count, stored))
	}
	r.ours, r.allocations = costOf(after.CPU-before.CPU, latencies[0]), (after.Allocations-before.Allocations)/uint64(work.count)
	if work.peer.step != nil {
		r.peer = costOf(peerAfter-peerBefore, latencies[1])
	}
	return r
}

func costOf(cpu time.Duration, latencies []time.Duration) cost {
	slices.Sort(latencies)
	n := len(latencies)
	return cost{rig.Micros(cpu, n), latencies[n/2].Seconds() * 1e3, latencies[n*99/100].Seconds() * 1e3}
}

// setUp logs in, creates a room, and checks a first certificate for it.
func (p *person) setUp() {
	p.token = p.newToken()
	identity, key := wire.NewSecret().IdentityKey(), must(certs.GenerateKey())
	room := post[wire.Room](p, p.urls.TLS+wire.PathRooms, wire.CreateRoom{Document: wire.Deck, Identity: identity.Hash()})
	proof := must(certs.Sign(key, wire.PossessionDigest(room.Name, key.Key, p.token)))
	p.request = wire.CertificateRequest{Room: room.Name, IdentityKey: identity, Key: key.Key, Proof: proof}
	must(trust.Verify(room.Spec.Anchor, room.Name, p.certificate().Chain, time.Now()))
}

func (p *person) certificate() wire.Certificate {
	return post[wire.Certificate](p, p.urls.TLS+wire.PathCertificates, p.request)
}

func (p *person) certify() { p.certificate() }

func (p *person) logIn() { p.newToken() }

// newToken goes to the provider and back, and redeems the code.
func (p *person) newToken() string {
	code, verifier := p.getCode(p.urls.Plain+wire.PathLogin, p.urls.Plain+"/callback", url.Values{})
	request := wire.TokenRequest{Code: code, Verifier: verifier, Device: wire.Device{ID: p.subject, Name: "laptop"}}
	return post[wire.TokenResponse](p, p.urls.Plain+wire.PathToken, request).Token
}

// getCode follows a login in a new browser, until it is sent back with a code.
func (p *person) getCode(start, back string, query url.Values) (code, verifier string) {
	browser, verifier := testidp.NewBrowser(p.subject), oauth2.GenerateVerifier()
	browser.Client.Transport, browser.StopAt = p.client.Transport, back
	maps.Copy(query, url.Values{
		"redirect_uri": {back}, "state": {"state"}, "code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	})
	page := must(browser.Visit(context.Background(), start+"?"+query.Encode()))
	if !page.Form.Has("code") {
		panic("a login failed: " + page.Form.Get("error_description") + page.Body)
	}
	return page.Form.Get("code"), verifier
}

// newClient speaks HTTP/1.1, and keeps its connections.
func newClient(roots *x509.CertPool, identity ...tls.Certificate) *http.Client {
	config := &tls.Config{RootCAs: roots, Certificates: identity, MinVersion: tls.VersionTLS13}
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: people, TLSClientConfig: config}, Timeout: time.Minute}
}

func post[Answer, Body any](p *person, address string, body Body) Answer {
	request := must(http.NewRequest(http.MethodPost, address, bytes.NewReader(must(json.Marshal(body)))))
	request.Header.Set("Authorization", "Bearer "+p.token)
	return send[Answer](p.client, request)
}

func send[Answer any](client *http.Client, request *http.Request) (answer Answer) {
	response, err := client.Do(request)
	rig.Check(err)
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	if response.StatusCode/100 != 2 {
		panic(fmt.Sprintf("%s answered %s: %s", request.URL, response.Status, text))
	}
	rig.Check(json.Unmarshal(text, &answer))
	return answer
}
