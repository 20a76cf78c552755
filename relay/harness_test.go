package relay_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
	"github.com/lanyard-sso/lanyard/internal/testdb"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relay"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestMain(m *testing.M) { testdb.Main(m) }

const (
	patience = 30 * time.Second
	life     = 10 * time.Minute
)

var (
	writer    = testorg.Access(certs.Writer)
	commenter = testorg.Access(certs.Commenter)
	reader    = testorg.Access(certs.Reader)
)

func must[T any](value T, err error) T { return testorg.Must(value, err) }

// world is a relay on a real socket, with a clock that only the test moves.
type world struct {
	*testing.T
	db    *sqldb.DB
	org   *testorg.Org
	room  *testorg.Room
	clock *atomic.Int64
	// skew is how far the relay's own clock is off.
	skew time.Duration
	log  *lockedBuffer

	config relay.Config
	tls    bool
	// noList leaves the relay without a revocation list.
	noList bool
	// remote, if set, holds the address that requests seem to come from.
	remote *atomic.Value
	fault  func(commit func() error) error

	relay  *relay.Relay
	server *httptest.Server
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

type option = func(*world)

func limits(l relay.Limits) option { return func(w *world) { w.config.Limits = l } }

func openRooms(w *world) { w.config.OpenRooms = true }

func onBoth(t *testing.T, test func(*world), options ...option) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, db *sqldb.DB) { test(newWorldOn(t, db, options...)) })
}

func newWorld(t *testing.T, options ...option) *world {
	t.Parallel()
	return newWorldOn(t, testdb.Open(t, testdb.SQLite(t)), options...)
}

func newWorldOn(t *testing.T, db *sqldb.DB, options ...option) *world {
	w := &world{T: t, db: db, org: testorg.New(t), clock: new(atomic.Int64), log: new(lockedBuffer)}
	w.room = w.org.NewRoom(wire.Deck)
	w.clock.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	for _, option := range options {
		option(w)
	}
	w.start()
	return w
}

func (w *world) start() {
	server := httptest.NewUnstartedServer(nil)
	config := w.config
	config.Now = func() time.Time { return w.now().Add(w.skew) }
	config.DB, config.Logger = w.db, slog.New(slog.NewTextHandler(w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config.URL, config.Roots = "http://"+server.Listener.Addr().String(), []certs.PublicKey{w.org.Root.Key}
	r := must(relay.New(w.Context(), config))
	if w.fault != nil {
		r.InterceptCommits(w.fault)
	}
	w.relay, w.server, server.Config.Handler = r, server, r
	if w.remote != nil {
		server.Config.Handler = http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
			request.RemoteAddr = w.remote.Load().(string)
			r.ServeHTTP(out, request)
		})
	}
	if !w.noList {
		w.revoke()
	}
	if w.tls {
		server.TLS = &tls.Config{MinVersion: tls.VersionTLS13}
		server.StartTLS()
	} else {
		server.Start()
	}
	w.Cleanup(func() {
		_ = r.Close(context.Background())
		server.Close()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if held := r.Held(); held != 0 || !r.BudgetsAreFree(ctx) {
			w.Errorf("the closed relay still holds %d things, or part of a budget", held)
		}
	})
}

// another starts a second relay on the same database.
func (w *world) another() *world {
	other := *w
	other.start()
	return &other
}

func (w *world) restart() {
	if err := w.relay.Close(w.Context()); err != nil {
		w.Fatal(err)
	}
	w.start()
}

func (w *world) now() time.Time          { return time.UnixMilli(w.clock.Load()) }
func (w *world) advance(d time.Duration) { w.clock.Add(d.Milliseconds()) }

func (w *world) revoke(names ...string) {
	w.Helper()
	if err := w.relay.Revoke(w.org.Revoke(names...)); err != nil {
		w.Fatal(err)
	}
}

func (w *world) member(access certs.Access) *testorg.Member {
	return w.room.Member("ana", access, w.now(), life)
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("never: %s", what)
		}
	}
}

func (w *world) count(table string) (n int) {
	w.Helper()
	if err := w.db.Read.QueryRow("SELECT count(*) FROM " + table).Scan(&n); err != nil {
		w.Fatal(err)
	}
	return n
}

func (w *world) url(room string) string {
	return "ws" + strings.TrimPrefix(w.server.URL, "http") + "/d/" + room
}

// request makes an HTTP request that must get the status, and returns its body.
func (w *world) request(method, url, ticket string, body []byte, status int) []byte {
	w.Helper()
	request := must(http.NewRequestWithContext(w.Context(), method, url, bytes.NewReader(body)))
	if ticket != "" {
		request.Header.Set("Authorization", "Bearer "+ticket)
	}
	response, err := w.server.Client().Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	w.equal(method+" status", response.StatusCode, status)
	return must(io.ReadAll(response.Body))
}

// socket is a client's end, through another WebSocket library than the relay's.
type socket struct {
	*world
	conn *websocket.Conn
}

func (w *world) dial(url string) (socket, int) {
	w.Helper()
	conn, response, err := websocket.Dial(w.Context(), url, &websocket.DialOptions{HTTPClient: w.server.Client()}) //nolint:bodyclose // the library does
	if response == nil {
		w.Fatal(err)
	}
	if err == nil {
		conn.SetReadLimit(-1)
		w.Cleanup(func() { _ = conn.CloseNow() })
	}
	return socket{w, conn}, response.StatusCode
}

func (s socket) write(text []byte) {
	s.Helper()
	if err := s.conn.Write(s.Context(), websocket.MessageText, text); err != nil {
		s.Fatal(err)
	}
}

func (s socket) tryRead() ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	_, text, err := s.conn.Read(ctx)
	return text, err
}

func (s socket) read() []byte {
	s.Helper()
	text, err := s.tryRead()
	if err != nil {
		s.Fatal(err)
	}
	return text
}

// quiet shows that the relay has read all that was written, and had nothing to send.
func (s socket) quiet() {
	s.Helper()
	s.write([]byte(wire.Ping))
	s.equal("answer to ping", string(s.read()), wire.Pong)
}

func (s socket) closedWith(status websocket.StatusCode) {
	s.Helper()
	text, err := s.tryRead()
	if websocket.CloseStatus(err) != status {
		s.Fatalf("got %.200q, %v; want close status %d", text, err, status)
	}
	_ = s.conn.CloseNow()
}

// peer is a member's socket. It checks what every replica relies on: each frame
// follows its chain and holds under it, and entries form one gapless log.
type peer struct {
	socket
	*testorg.Member
	chains map[certs.Hash]certs.Link
	at     wire.Position
	t      int64
	ready  *wire.Message
	// replayed is the frames before ready.
	replayed []*wire.Message
}

func (w *world) challenged(m *testorg.Member) (*peer, wire.Join) {
	w.Helper()
	s, status := w.dial(w.url(m.Room.Name))
	w.equal("status", status, http.StatusSwitchingProtocols)
	p := &peer{socket: s, Member: m, chains: map[certs.Hash]certs.Link{}}
	digest := wire.JoinDigest(p.expect(wire.CtlChallenge).Nonce, m.Room.Name, w.server.Listener.Addr().String())
	return p, wire.Join{Spec: m.Room.Spec, Chain: m.Chain, Proof: must(certs.Sign(m.Key, digest))}
}

func (w *world) knock(m *testorg.Member, changes ...func(*wire.Join)) *peer {
	w.Helper()
	p, join := w.challenged(m)
	for _, change := range changes {
		change(&join)
	}
	p.at = join.Since
	p.send(wire.Message{Control: wire.CtlJoin, Join: &join})
	return p
}

func (w *world) join(m *testorg.Member, changes ...func(*wire.Join)) *peer {
	w.Helper()
	p := w.knock(m, changes...)
	for p.ready = p.next(); p.ready.Control == ""; p.ready = p.next() {
		p.replayed = append(p.replayed, p.ready)
	}
	if p.ready.Control != wire.CtlReady || p.ready.At != p.at {
		w.Fatalf("got %s, want ready at %v", p.ready.Encode(), p.at)
	}
	return p
}

// started returns a writer in a room that has n entries.
func (w *world) started(n int) *peer {
	w.Helper()
	p := w.join(w.member(writer))
	p.store(wire.KindInit, []byte("first"))
	for range n - 1 {
		p.store(wire.KindOps, []byte("edit"))
	}
	return p
}

func since(at wire.Position) func(*wire.Join) { return func(j *wire.Join) { j.Since = at } }
func until(q uint64) func(*wire.Join)         { return func(j *wire.Join) { j.Until = q } }
func full(j *wire.Join)                       { j.Full = true }

func (p *peer) send(m wire.Message) { p.Helper(); p.write(m.Encode()) }

func (p *peer) sendFrame(id string, f wire.Frame) {
	p.Helper()
	p.send(wire.Message{ID: id, Frame: f})
}

func (p *peer) sendOps(id string) { p.Helper(); p.sendFrame(id, p.Frame(wire.KindOps, []byte(id))) }

// next returns the next message that is neither a chain nor a CtlLeft.
func (p *peer) next() *wire.Message {
	p.Helper()
	for {
		m := must(wire.DecodeMessage(p.read()))
		switch m.Control {
		case wire.CtlChain:
			links := m.ChainText.Split(9)
			p.chains[m.ChainText.ID()] = must(certs.ParseUnverified(links[len(links)-1]))
		case wire.CtlLeft:
		case "":
			p.follow(m)
			return m
		default:
			return m
		}
	}
}

func (p *peer) follow(m *wire.Message) {
	p.Helper()
	link, digest := p.chains[m.Chain], m.Digest(p.Room.Name)
	// Signatures are slow to check, and a long log's are in its head.
	if m.T >= link.Expires.UnixMilli() || m.ID != "" || m.Q < 10 && !link.Key.Verify(digest, m.Signature) {
		p.Fatalf("a frame that does not hold under a chain sent before it: %.200s", m.Encode())
	}
	switch {
	case m.Kind == wire.KindSnap:
		p.at = m.Covers
	case !m.Kind.Logged():
		p.equal("a live frame's q", m.Q, uint64(0))
	case m.Q != p.at.Q+1 || m.T < p.t:
		p.Fatalf("entry %d at %d follows entry %d at %d", m.Q, m.T, p.at.Q, p.t)
	default:
		p.at, p.t = p.at.Next(m.T, digest, m.Signature), m.T
	}
}

func (p *peer) expect(control wire.Control) *wire.Message {
	p.Helper()
	m := p.next()
	if m.Control != control {
		p.Fatalf("got %.300s, want %q", m.Encode(), control)
	}
	return m
}

func (p *peer) entry() *wire.Message { p.Helper(); return p.expect("") }

func (p *peer) acked(id string, q uint64) *wire.Message {
	p.Helper()
	ack := p.expect(wire.CtlAck)
	p.equal("acked id", ack.ID, id)
	p.equal("acked q", ack.Q, q)
	return ack
}

func (p *peer) store(kind wire.Kind, plaintext []byte) (ack *wire.Message) {
	p.Helper()
	p.sendFrame("s", p.Frame(kind, plaintext))
	ack = p.acked("s", p.at.Q+1)
	if got := must(p.entry().Open(p.Room.Name, p.Room.Secret.ContentKey())); !bytes.Equal(got, plaintext) {
		p.Fatal("the entry is not the frame that was sent")
	}
	return ack
}

func (p *peer) checkpoint(covers wire.Position) *wire.Message {
	p.Helper()
	p.sendFrame("c", p.Checkpoint(covers, []byte("state")))
	return p.acked("c", covers.Q)
}

func (p *peer) refused(id string, code wire.Code) {
	p.Helper()
	m := p.expect(wire.CtlRefused)
	p.equal("refusal", m.Error.Code, code)
	p.equal("refused id", m.ID, id)
}

func (p *peer) resume(id string) { p.Helper(); p.send(wire.Message{Control: wire.CtlResume, ID: id}) }

func (p *peer) renew(m *testorg.Member) (ticket string) {
	p.Helper()
	p.Member = m
	p.send(wire.Message{Control: wire.CtlRenew, ChainText: m.Chain})
	return p.expect(wire.CtlTicket).Ticket
}

func (p *peer) closed(code wire.Code) {
	p.Helper()
	p.equal("reason for closing", p.expect(wire.CtlClosing).Error.Code, code)
	if code == wire.CodeSlow || code == wire.CodeUnavailable {
		p.closedWith(websocket.StatusTryAgainLater)
	} else {
		p.closedWith(websocket.StatusPolicyViolation)
	}
}

func (p *peer) hangUp() { _ = p.conn.CloseNow() }

// guest returns a member under a new invite, and the invite.
func (w *world) guest(room *testorg.Room) (*testorg.Member, certs.Link) {
	key := must(certs.GenerateKey())
	invite := certs.Link{
		Type: certs.TypeInvite, ID: certs.NewLinkID(), Room: room.Name, Key: key.Key, Access: writer,
		NotBefore: time.Unix(0, 0), Expires: certs.Forever,
	}
	under := *room
	under.Org = &testorg.Org{Issuer: key, Chain: room.Org.Chain.Append(must(invite.Sign(room.Org.Issuer)))}
	return under.Member("guest", writer, w.now(), life), invite
}

// personalRoom returns a room whose Org signs with the owner's own key.
func personalRoom() *testorg.Room {
	owner := must(certs.GenerateKey())
	room := (&testorg.Org{Root: owner, Issuer: owner}).NewRoom(wire.Deck)
	room.Spec.Anchor.Kind = certs.AnchorPersonal
	room.Name = room.Spec.Name()
	return room
}
