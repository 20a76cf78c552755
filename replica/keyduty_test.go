package replica_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// spoiledHandover sends the handover that is due, changed by a pattern.
func (h *holder) spoiledHandover(pattern, with string) {
	h.read()
	kind, body := h.Perform(replica.HandOver, h.v.isRevoked)
	h.send(kind, &replica.Batch{Body: regexp.MustCompile(pattern).ReplaceAll(body, []byte(with))})
}

// adopt offers h a checkpoint of by's, with this state.
func (h *holder) adopt(by *holder, state []byte) error {
	h.AddChain(by.cert.Chain)
	frame := testorg.Must(by.Seal(wire.KindSnap, &replica.Batch{Body: state}, by.cert.Key))
	_, err := h.Adopt(&wire.Entry{T: start.UnixMilli(), Frame: frame})
	return err
}

func TestAReaderCannotCloseAnAskWithNothing(t *testing.T) {
	for _, role := range []certs.Role{certs.Commenter, certs.Writer} {
		v, olga := newVault(t)
		rogue, honest, newcomer := v.holder("Rogue", certs.Reader), v.holder("Honest", role), v.holder("New", certs.Writer)
		syncAll(rogue, honest, olga, rogue, honest, newcomer)
		for range 5 {
			rogue.spoiledHandover(`"wraps":.*`, fmt.Sprintf(`"wraps":{"%s":""}}}`, newcomer.cert.Key.Key.Fingerprint()))
		}
		honest.sync()
		v.agree([]*holder{olga, honest, newcomer})
	}
}

func TestAnAskGetsFewAnswers(t *testing.T) {
	v, olga := newVault(t)
	var readers []*holder
	for i := range 6 {
		readers = append(readers, v.holder(fmt.Sprint("Reader ", i), certs.Reader))
	}
	syncAll(append(readers, olga)...)
	v.holder("New", certs.Reader).sync()
	asked := len(v.log)
	syncAll(readers...)
	syncAll(append(readers, olga)...)
	if answers := len(v.log) - asked; answers != 3 {
		t.Errorf("%d answers", answers)
	}
}

func TestADeviceThatLacksAnEarlierKeyAsksForIt(t *testing.T) {
	v, olga := newVault(t)
	v.KeysAfter++
	olga.sync()
	rogue, victim := v.holder("Rogue", certs.Commenter), v.holder("Victim", certs.Writer)
	syncAll(rogue, olga, rogue, victim)
	rogue.spoiledHandover(`"earlier":"[^"]*"`, `"earlier":""`)
	victim.read()
	olga.read()
	if err := victim.adopt(olga, olga.Checkpoint()); err != nil {
		t.Fatal(err)
	}
	if _, ok := victim.Key(1); ok || victim.Duty(v.isRevoked) == replica.HandOver {
		t.Fatal("the device has the first key, or would pass on a set with a gap")
	}
	syncAll(victim, olga, victim)
	if _, ok := victim.Key(1); !ok {
		t.Error("one entry under epoch 1 would stop this device for good")
	}
}

func TestOnePersonCannotUseUpTheAsks(t *testing.T) {
	v, olga := newVault(t)
	for range 150 {
		v.holder("Rogue", certs.Reader).perform(replica.Ask)
	}
	newcomer := v.holder("New", certs.Reader)
	newcomer.perform(replica.Ask)
	olga.read()
	if open := bytes.Count(olga.Checkpoint(), []byte(`"recipient"`)); open != 101 {
		t.Errorf("%d asks are open", open)
	}
	olga.sync()
	v.agree([]*holder{olga, newcomer})
}

// Otherwise a writer could arrange, before leaving, that those who join from their
// checkpoint never rotate, or wrap each new key to them.
func TestACheckpointCannotOutlastItsAuthorsAccess(t *testing.T) {
	for _, part := range []string{"epochs", "asks"} {
		v, olga := newVault(t)
		leaver, joiner := v.holder("Lev", certs.Writer), v.holder("Joiner", certs.Writer)
		syncAll(leaver, olga, leaver)
		v.holder("Lev", certs.Writer).sync()
		leaver.read()
		joiner.AddEpochKeys(olga.EpochKeys())

		line, doc, _ := bytes.Cut(leaver.Checkpoint(), []byte{'\n'})
		var header map[string]json.RawMessage
		testorg.Must(0, json.Unmarshal(line, &header))
		header[part] = bytes.ReplaceAll(header[part], []byte(`"keys_after":1`), []byte(`"keys_after":999`))
		planted := append(append(testorg.Must(json.Marshal(header)), '\n'), doc...)
		if err := joiner.adopt(leaver, planted); !errors.Is(err, replica.ErrCheckpoint) {
			t.Errorf("%s: got %v", part, err)
		} else if err := joiner.adopt(leaver, leaver.Checkpoint()); err != nil {
			t.Errorf("the true checkpoint: %v", err)
		}
	}
}

func TestARevokedMemberHandsOverNothing(t *testing.T) {
	v, olga := newVault(t)
	v.holder("Lev", certs.Reader).sync()
	olga.read()
	// Lev's certificate has expired by the time he leaves, so no list names it.
	v.revoked = []string{olga.cert.Link.ID}
	if duty := olga.Duty(v.isRevoked); duty != replica.NoDuty {
		t.Errorf("duty %d, under a certificate from before the loss", duty)
	}
}

func TestAStolenIssuingKeyCannotEndRotations(t *testing.T) {
	v, olga := newVault(t)
	honest := v.KeysAfter
	thief := v.holder("Thief", certs.Writer)
	syncAll(thief, olga, thief, olga)
	olga.perform(replica.Ask)
	v.KeysAfter = math.MaxInt64
	thief.renew()
	thief.perform(replica.Rotate)
	thief.read()
	// As any full writer could, the thief lets Olga follow.
	olga.AddEpochKeys(thief.EpochKeys())
	thief.perform(replica.Ask)

	v.KeysAfter = honest + 1
	olga.comment("after the theft")
	olga.sync()
	if v.agree([]*holder{olga}, "after the theft"); thief.read() || !olga.MayCheckpoint() {
		t.Error("the thief reads on, or has put an end to checkpoints")
	}
}

func TestOneNameRevokesAllCertificatesFromBeforeALoss(t *testing.T) {
	v, olga := newVault(t)
	v.revoked = []string{certs.KeysAfterName(v.Name, v.KeysAfter)}
	v.KeysAfter++
	before := olga.Me()
	if olga.renew(); !v.isRevoked(before.Grant) || v.isRevoked(olga.Me().Grant) {
		t.Errorf("%v against %v and %v", v.revoked, before.Grant.Names(), olga.Me().Grant.Names())
	}
}

func TestThreeMembersCannotKeepADeviceFromItsKey(t *testing.T) {
	v, olga := newVault(t)
	rogues := []*holder{v.holder("A", certs.Reader), v.holder("B", certs.Reader), v.holder("C", certs.Reader)}
	honest, newcomer := v.holder("Honest", certs.Reader), v.holder("New", certs.Writer)
	syncAll(append(rogues, honest, olga)...)
	for range 2 { // The second ask insists.
		newcomer.sync()
		for _, rogue := range rogues {
			rogue.spoiledHandover(`"wraps":.*`, fmt.Sprintf(`"wraps":{"%s":""}}}`, newcomer.cert.Key.Key.Fingerprint()))
		}
	}
	honest.sync()
	if v.agree([]*holder{olga, honest, newcomer}); honest.Cheated() || olga.Cheated() {
		t.Error("an honest handover counts as a false one")
	}
}

func TestNoKeyGoesToAChainWhoseIssuingKeyIsRevokedByItsDate(t *testing.T) {
	v, olga := newVault(t)
	v.holder("Thief", certs.Reader).sync()
	olga.read()
	issued := olga.Me().Grant.Links[0].NotBefore
	for before, want := range map[time.Time]replica.Duty{issued: replica.HandOver, issued.Add(time.Second): replica.NoDuty} {
		list := testorg.Must(trust.VerifyRevocations(v.Org.Anchor(), "", v.Org.Revoke(certs.IssuersBeforeName(before)), start))
		if got := olga.Duty(list.Revokes()); got != want {
			t.Errorf("duty %d, want %d", got, want)
		}
	}
}

// Whether null clears a field that has been set depends on the release of encoding/json.
func TestAnAskIsReadAlikeByEveryReleaseOfGo(t *testing.T) {
	v, olga := newVault(t)
	rogue := v.holder("Rogue", certs.Reader)
	syncAll(rogue, olga, rogue)
	rogue.send(wire.KindKeys, &replica.Batch{Body: fmt.Appendf(nil, `{"ask":{"recipient":"%0100d","Recipient":null}}`, 0)})
	olga.read()
	if header, _, _ := bytes.Cut(olga.Checkpoint(), []byte("\n")); !bytes.Contains(header, []byte(`{"recipient":"",`)) {
		t.Errorf("%s", header)
	}
}
