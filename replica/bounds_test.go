package replica_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// selfNamed returns a commenter under an invite, who has written their own name.
func (r *room) selfNamed(name string) *actor { return r.holderOf(name, certs.NewLinkID()) }

func (r *room) holderOf(name, invite string) *actor {
	inviteKey, key := testorg.Must(certs.GenerateKey()), testorg.Must(certs.GenerateKey())
	link := certs.Link{
		Type: certs.TypeInvite, ID: invite, Room: r.Name, Key: inviteKey.Key,
		Access: testorg.Access(certs.Commenter), NotBefore: start, Expires: start.Add(time.Hour),
	}
	chain := r.Org.Chain.Append(testorg.Must(link.Sign(r.Org.Issuer)))
	link.Type, link.Key = certs.TypeMember, key.Key
	link.Payload = testorg.Must(r.Secret.IdentityKey().Seal(certs.Identity{Name: name}, r.Name, key.Key))
	return &actor{Member: &testorg.Member{Room: r.Room, Key: key, Chain: chain.Append(testorg.Must(link.Sign(inviteKey)))}}
}

func TestAGuestsNameCannotHideItsMarkOrSwellTheDeck(t *testing.T) {
	r := newRoom(t)
	for name, want := range map[string]string{
		"Zoë  O'Neil":                           "Zoë O'Neil (guest)",
		"Olga\u202e\x1b[8m":                     "Olga [8m (guest)",
		"Olga\n" + strings.Repeat("\u2003", 99): "Olga (guest)",
		strings.Repeat("é", 4000):               strings.Repeat("é", 64) + " (guest)",
	} {
		if got := testorg.Must(r.live.Verify(r.selfNamed(name).Chain, start)).Byline(); got != want {
			t.Errorf("got %.80q, want %q", got, want)
		}
	}
}

func TestGuestsCannotSwellTheListOfContributors(t *testing.T) {
	r := newRoom(t)
	add := func(a *actor) {
		r.chains[a.Chain.ID()] = a.Chain
		r.apply(r.live, &wire.Entry{Q: r.live.Position().Q + 1, T: start.UnixMilli(), Frame: a.frame(wire.KindOps, "[]")})
	}
	for range 120 {
		add(r.selfNamed(strings.Repeat("x", 8000)))
	}
	add(r.actor("Late", testorg.Access(certs.Commenter)))
	state := string(r.live.Checkpoint())
	if len(state) > 1100<<10 || !strings.Contains(state, r.Secret.IdentityKey().WhoTag("Late")) {
		t.Errorf("the checkpoint has %d bytes, or lacks an employee", len(state))
	}
}

func TestACheckpointOfAnotherHistoryIsNotUsed(t *testing.T) {
	r := newRoom(t)
	const edit = `"op":"set","k":"title","v":"changed"`
	forked := r.replica()
	r.apply(forked, r.log[0])
	wes := r.actor("Wes", testorg.Access(certs.Writer))
	r.chains[wes.Chain.ID()] = wes.Chain
	r.apply(forked, &wire.Entry{Q: 2, T: start.UnixMilli(), Frame: wes.frame(wire.KindOps, wes.ops(edit))})
	r.send(r.owner, edit)
	r.send(r.owner, edit)
	if err := forked.Adopt(r.checkpoint(forked, r.owner, r.live.Checkpoint())); !errors.Is(err, replica.ErrCheckpoint) {
		t.Errorf("a confirmed edit vanished: %v", err)
	}
}

func TestABatchThatTheRelaySkipsIsSavedAside(t *testing.T) {
	v, olga := newVault(t)
	olga.comment("skipped")
	olga.comment("stored")
	batches, _ := olga.Unsent()
	olga.send(wire.KindOps, batches[1])
	_, _, setback, err := olga.Receive(v.log[1])
	// Left in the outbox, it would count as held by the log after a restart.
	if err != nil || len(olga.Outbox()) > 0 || setback == nil || !strings.Contains(string(setback.Wanted), "skipped") {
		t.Errorf("%v, %d waiting, %+v", err, len(olga.Outbox()), setback)
	}
}

func TestChainsThatPileUpAreShed(t *testing.T) {
	r := newRoom(t)
	filler, added := certs.Chain(strings.Repeat("x", certs.MaxChainBytes-1)), 0
	for ; added < 1000 && !r.live.ShedChains(); added++ {
		r.live.AddChain(filler + certs.Chain(rune('0'+added)))
	}
	if added != 512 || r.live.ShedChains() {
		t.Errorf("%d chains were held", added)
	}
	r.accepts(r.owner, `"op":"set","k":"title","v":"changed"`)
}
