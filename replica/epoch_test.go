package replica_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// vault is the log of an `sso` room.
type vault struct {
	*testorg.Room
	t       testing.TB
	log     []*wire.Entry
	chains  map[certs.Hash]certs.Chain
	revoked []string
}

// holder is an honest device.
type holder struct {
	*replica.Local
	v      *vault
	cert   *testorg.Member
	access certs.Access
}

func newVault(t testing.TB) (*vault, *holder) {
	v := &vault{Room: testorg.New(t).NewSSORoom(wire.Deck), t: t, chains: map[certs.Hash]certs.Chain{}}
	owner := v.holder("Olga", certs.Owner)
	owner.send(wire.KindInit, &replica.Batch{Body: owner.FirstBody([]byte(firstDeck))})
	owner.read()
	return v, owner
}

func (v *vault) holder(name string, role certs.Role) *holder {
	h := &holder{v: v, access: testorg.Access(role)}
	h.cert = v.Member(name, h.access, start, time.Hour)
	h.boot(nil)
	h.renew()
	return h
}

// boot starts from saved state, or from nothing.
func (h *holder) boot(state []byte) {
	confirmed := testorg.Must(replica.New(h.v.Spec, h.v.Secret))
	err := confirmed.SetDevice(h.cert.Key)
	if state != nil && err == nil {
		err = confirmed.Load(state)
	}
	h.Local, _ = replica.NewLocal(testorg.Must(confirmed, err), testorg.Must(confirmed.Verify(h.cert.Chain, start)), nil)
}

func (h *holder) renew() {
	h.cert = h.cert.Renew(h.access, start, time.Hour)
	h.SetMe(testorg.Must(h.Verify(h.cert.Chain, start)))
}

func (h *holder) send(kind wire.Kind, batch *replica.Batch) {
	h.v.chains[h.cert.Chain.ID()] = h.cert.Chain
	frame := testorg.Must(h.Seal(kind, batch, h.cert.Key))
	h.v.log = append(h.v.log, &wire.Entry{Q: uint64(len(h.v.log) + 1), T: start.UnixMilli(), Frame: frame})
}

// read folds as far as it can, and reports whether that is the end of the log.
func (h *holder) read() bool {
	for int(h.Position().Q) < len(h.v.log) {
		rest := h.v.log[h.Position().Q:]
		h.AddChain(h.v.chains[rest[0].Chain])
		_, _, setback, err := h.Receive(rest[0])
		if errors.Is(err, replica.ErrNoKey) {
			if !slices.ContainsFunc(rest, func(e *wire.Entry) bool { h.AddChain(h.v.chains[e.Chain]); return h.Scout(e) }) {
				return false
			}
		} else if err != nil || setback != nil {
			h.v.t.Fatalf("entry %d: %v, %+v", rest[0].Q, err, setback)
		}
	}
	return true
}

func (v *vault) isRevoked(grant *trust.Grant) bool {
	return slices.ContainsFunc(grant.Names(), func(name string) bool { return slices.Contains(v.revoked, name) })
}

func (h *holder) perform(duty replica.Duty) {
	kind, body := h.Perform(duty, h.v.isRevoked)
	h.send(kind, &replica.Batch{Body: body})
}

// sync is one visit: read, do each duty, and send what may be sent.
func (h *holder) sync() {
	h.renew()
	if !h.read() {
		h.perform(replica.Ask)
		return
	}
	for duty := h.Duty(h.v.isRevoked); duty != replica.NoDuty; duty = h.Duty(h.v.isRevoked) {
		h.perform(duty)
		h.read()
	}
	if _, ok := h.SendingKey(); ok {
		batches, _ := h.Unsent()
		for _, batch := range batches {
			h.send(wire.KindOps, batch)
		}
		h.read()
	}
}

func (h *holder) comment(text string) {
	_, _, err := h.Edit(change(func(d *deck) { d.Slides[1].Comments = append(d.Slides[1].Comments, &comment{ID: text, Text: text}) }))
	if err != nil {
		h.v.t.Fatal(err)
	}
}

func syncAll(holders ...*holder) {
	for _, h := range holders {
		h.sync()
	}
}

// agree checks that all have caught up with one state, which holds these comments.
func (v *vault) agree(holders []*holder, comments ...string) {
	v.t.Helper()
	for _, h := range holders {
		if !h.read() || len(h.Outbox()) > 0 || !bytes.Equal(h.Checkpoint(), holders[0].Checkpoint()) {
			v.t.Fatalf("%s is at %d of %d, with %d batches waiting", h.cert.Name, h.Position().Q, len(v.log), len(h.Outbox()))
		}
	}
	for _, text := range comments {
		if content := string(holders[0].Document().Content()); !strings.Contains(content, text) {
			v.t.Errorf("%s is lost: %s", text, content)
		}
	}
}

func TestSomeoneWhoHasLeftOpensNothingLater(t *testing.T) {
	v, olga := newVault(t)
	leaver, cleo := v.holder("Lev", certs.Writer), v.holder("Cleo", certs.Commenter)
	if leaver.read() || leaver.Document() != nil {
		t.Fatal("the file alone opens the first content")
	}
	syncAll(leaver, cleo, olga, leaver, cleo)
	v.agree([]*holder{olga, leaver, cleo})

	v.KeysAfter++
	lastSeen := len(v.log)
	cleo.comment("held back")
	cleo.sync()
	if len(cleo.Outbox()) != 1 {
		t.Fatal("an edit went out under the epoch that the leaver holds")
	}
	leaver.perform(replica.Ask) // under a certificate that has not expired, through a relay that lets it in
	olga.comment("after Lev")
	syncAll(olga, cleo, olga)
	v.agree([]*holder{olga, cleo}, "held back", "after Lev")

	if leaver.read() {
		t.Fatal("the leaver read the whole log")
	}
	keys := []wire.ContentKey{v.Secret.ContentKey()}
	for _, held := range leaver.EpochKeys() {
		keys = append(keys, v.Secret.EpochKey(held.Epoch, wire.EpochSecret(held.Secret)))
	}
	for _, entry := range v.log[lastSeen:] {
		for _, key := range keys {
			if _, err := entry.Open(v.Name, key); err == nil && entry.Kind == wire.KindOps {
				t.Errorf("entry %d opens", entry.Q)
			}
		}
	}
}

func TestARevokedChainGetsNoKey(t *testing.T) {
	v, olga := newVault(t)
	thief := v.holder("Thief", certs.Reader)
	thief.sync()
	v.revoked = []string{thief.cert.Link.ID}
	if olga.sync(); thief.read() {
		t.Error("a revoked chain was handed the key")
	}
}

func TestTwoWritersRotateAtOnce(t *testing.T) {
	v, olga := newVault(t)
	wes := v.holder("Wes", certs.Writer)
	syncAll(wes, olga, wes)
	v.KeysAfter++
	for _, h := range []*holder{olga, wes} {
		h.renew()
		h.comment("from " + h.cert.Name)
		h.perform(replica.Rotate)
	}
	syncAll(wes, olga, wes)
	v.agree([]*holder{olga, wes}, "from Olga", "from Wes")
	if epoch, _ := olga.Epoch(); epoch != 2 {
		t.Errorf("the room is in epoch %d", epoch)
	}
}

func TestACrashAtEachStepOfARotation(t *testing.T) {
	steps := []func(*holder){
		func(h *holder) { h.renew() },
		func(h *holder) { h.Perform(replica.Rotate, h.v.isRevoked) }, // made, and never sent
		func(h *holder) { h.perform(replica.Rotate) },
		func(h *holder) { h.read() },
		func(h *holder) { h.comment("sent before the crash"); h.sync() },
	}
	for n := range steps {
		for _, wiped := range []bool{false, true} {
			v, olga := newVault(t)
			cleo := v.holder("Cleo", certs.Commenter)
			syncAll(cleo, olga, cleo)
			saved := olga.Save()
			if v.KeysAfter++; wiped {
				saved = nil // only the member key is left
			}
			for _, step := range steps[:n+1] {
				step(olga)
			}
			olga.boot(saved)
			cleo.comment("from Cleo")
			syncAll(cleo, olga, cleo, olga)
			v.agree([]*holder{olga, cleo}, "from Cleo")
		}
	}
}

func TestAMemberOfflineAcrossThreeEpochs(t *testing.T) {
	v, olga := newVault(t)
	cleo := v.holder("Cleo", certs.Commenter)
	syncAll(cleo, olga, cleo)
	cleo.comment("written offline")
	for i := range 3 {
		v.KeysAfter++
		olga.comment(fmt.Sprint("in epoch ", i+2))
		olga.sync()
	}
	late := v.holder("Late", certs.Reader)
	syncAll(cleo, late, olga, cleo)
	v.agree([]*holder{olga, cleo, late}, "written offline", "in epoch 2", "in epoch 3", "in epoch 4")
}

func TestAWrongSecretSplitsNobody(t *testing.T) {
	v, olga := newVault(t)
	rogue, victim := v.holder("Rogue", certs.Reader), v.holder("Victim", certs.Writer)
	syncAll(rogue, olga, rogue, victim)
	wrong := wire.NewEpochSecret()
	wrapped := testorg.Must(wire.Wrap(testorg.Must(wire.NewRecipient(victim.cert.Key)).Public(), wrong, wrong.Commitment(v.Name, 1)))
	body := fmt.Sprintf(`{"handover":{"epoch":1,"commitment":"%s","wraps":{"%s":"%s"}}}`, wrong.Commitment(v.Name, 1), victim.cert.Key.Key.Fingerprint(), b64.Encode(wrapped))
	rogue.send(wire.KindKeys, &replica.Batch{Body: []byte(body)})
	rogue.send(wire.KindEpoch, &replica.Batch{Body: []byte(strings.Replace(body, `"epoch":1`, `"epoch":2`, 1))})
	if victim.read() || len(victim.EpochKeys()) > 0 {
		t.Fatal("a secret that no full writer declared was kept")
	}
	syncAll(victim, olga, victim)
	v.agree([]*holder{olga, rogue, victim})
}

// BenchmarkRotation is the rotating writer's whole share: judging the asks of 500
// devices, and declaring an epoch with a wrap for each.
func BenchmarkRotation(b *testing.B) {
	v, olga := newVault(b)
	saved := olga.Save()
	v.KeysAfter++
	for i := range 500 {
		v.holder(fmt.Sprint("Device ", i), certs.Commenter).perform(replica.Ask)
	}
	asked := len(v.log)
	for b.Loop() {
		v.log = v.log[:asked]
		olga.boot(saved)
		if olga.sync(); len(v.log) != asked+1 || len(v.log[asked].Ciphertext) < 500*100 {
			b.Fatal("the rotation did not serve every device in one entry")
		}
	}
}

// A gateway sees the identity key in every request, and can certify any key. It
// never sees the room secret.
func TestAGatewayWithAKeyOfItsOwnOpensNothing(t *testing.T) {
	v, olga := newVault(t)
	olga.comment("secret")
	olga.sync()
	spy, guess := v.Member("Spy", testorg.Access(certs.Owner), start, time.Hour), wire.Secret(v.Secret.IdentityKey())
	if _, err := replica.New(v.Spec, guess); err == nil {
		t.Error("the identity key passes for the room secret")
	}

	ask := fmt.Sprintf(`{"ask":{"recipient":"%s"}}`, b64.Encode(testorg.Must(wire.NewRecipient(spy.Key)).Public()))
	frame := wire.Frame{Kind: wire.KindKeys, Chain: spy.Chain.ID()}
	if err := frame.Seal(v.Name, guess.ContentKey(), spy.Key, replica.Payload{Body: []byte(ask)}.Encode()); err != nil {
		t.Fatal(err)
	}
	v.chains[spy.Chain.ID()] = spy.Chain
	v.log = append(v.log, &wire.Entry{Q: uint64(len(v.log) + 1), T: start.UnixMilli(), Frame: frame})
	asked := len(v.log)
	if olga.sync(); len(v.log) != asked {
		t.Error("a member answered an ask from someone without the file")
	}
	// Even an epoch's secret is only half of its key.
	leaked := wire.EpochSecret(olga.EpochKeys()[0].Secret)
	for _, entry := range v.log[:asked-1] {
		for _, key := range []wire.ContentKey{guess.ContentKey(), guess.EpochKey(1, leaked)} {
			if _, err := entry.Open(v.Name, key); err == nil {
				t.Errorf("entry %d opens", entry.Q)
			}
		}
	}
}
