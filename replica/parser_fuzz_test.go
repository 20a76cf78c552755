package replica_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// FuzzSealed takes text as what a member can put under the room's keys: an entry about
// keys, a whole plaintext, or a guest's name. It also takes it as a batch in an outbox
// on disk. Each process has its own keys, so seeds name them as $variables.
func FuzzSealed(f *testing.F) {
	v, olga := newVault(f)
	state, keys := olga.Save(), olga.EpochKeys()
	writer, secret := v.Member("Wim", testorg.Access(certs.Writer), start, time.Hour), wire.NewEpochSecret()
	recipient, commitment := testorg.Must(wire.NewRecipient(olga.cert.Key)).Public(), secret.Commitment(v.Name, 2)
	variables := strings.NewReplacer(
		"$device", olga.cert.Key.Key.Fingerprint().String(), "$recipient", b64.Encode(recipient), "$commitment", commitment.String(),
		"$wrap", b64.Encode(testorg.Must(wire.Wrap(recipient, secret, commitment))),
		"$earlier", b64.Encode(v.Secret.EpochKey(2, secret).Enclose("earlier secrets", keys[0].Secret)),
		"$actor", replica.Actor(olga.cert.Key.Key, replica.Nonce{}),
	)
	restored := func() *replica.Replica {
		r := testorg.Must(replica.New(v.Spec, v.Secret))
		return testorg.Must(r, r.Load(state))
	}
	// Olga's device can open a wrap and the other cannot, and yet both must judge alike.
	judge := func(t testing.TB, kind wire.Kind, plaintext []byte) bool {
		entry := &wire.Entry{Q: 2, T: start.UnixMilli(), Frame: writer.Frame(kind, plaintext)}
		hers, other := restored(), restored()
		testorg.Must(0, hers.SetDevice(olga.cert.Key))
		hers.AddChain(writer.Chain)
		other.AddChain(writer.Chain)
		a, b := testorg.Must(hers.Apply(entry)), testorg.Must(other.Apply(entry))
		if !reflect.DeepEqual(a.Verdicts, b.Verdicts) || !bytes.Equal(hers.Checkpoint(), other.Checkpoint()) {
			t.Fatalf("replicas split: %+v and %+v", a.Verdicts, b.Verdicts)
		}
		if err := testorg.Must(replica.New(v.Spec, v.Secret)).Load(hers.Save()); err != nil {
			t.Fatalf("the state no longer loads: %v", err)
		}
		// Whatever was asked for, answering it must be safe.
		local, _ := replica.NewLocal(hers, olga.Me(), nil)
		if duty := local.Duty(v.isRevoked); duty != replica.NoDuty {
			local.Perform(duty, v.isRevoked)
		}
		return len(a.Verdicts) > 0 && len(replica.Dropped(a.Verdicts)) == 0
	}
	linkRoom := newRoom(f)
	inviteKey := testorg.Must(certs.GenerateKey())
	invite := certs.Link{Type: certs.TypeInvite, ID: "i", Room: linkRoom.Name, Key: inviteKey.Key, Access: testorg.Access(certs.Commenter), NotBefore: start, Expires: certs.Forever}
	invited := linkRoom.Org.Chain.Append(testorg.Must(invite.Sign(linkRoom.Org.Issuer)))

	// Each parser reports whether it accepted the text.
	parsers := map[byte]func(t testing.TB, text []byte) bool{
		'k': func(t testing.TB, text []byte) bool {
			return judge(t, wire.KindKeys, replica.Payload{Body: text}.Encode())
		},
		'e': func(t testing.TB, text []byte) bool {
			return judge(t, wire.KindEpoch, replica.Payload{Body: text}.Encode())
		},
		'p': func(t testing.TB, text []byte) bool { return judge(t, wire.KindKeys, text) },
		'o': func(t testing.TB, text []byte) bool {
			confirmed := restored()
			local, setback := replica.NewLocal(confirmed, olga.Me(), []*replica.Batch{{Number: 1, Body: text}})
			if view := local.View().Content(); !json.Valid(view) {
				t.Fatalf("the view is damaged: %s", view)
			}
			if !bytes.Equal(confirmed.Checkpoint(), olga.Checkpoint()) {
				t.Fatal("the outbox changed confirmed state")
			}
			return setback == nil
		},
		'n': func(t testing.TB, text []byte) bool {
			link, identity := invite, certs.Identity{Who: olga.Me().Who, Name: string(text), Email: "olga@corp.example", Groups: []string{"board"}}
			link.Type, link.Key = certs.TypeMember, writer.Key.Key
			var err error
			if link.Payload, err = linkRoom.Secret.IdentityKey().Seal(identity, link.Room, link.Key); err != nil {
				return false
			}
			guest, err := linkRoom.live.Verify(invited.Append(testorg.Must(link.Sign(inviteKey))), start)
			if err != nil || guest.Who == identity.Who || guest.Email != "" || guest.Groups != nil || strings.ContainsFunc(guest.Name, unicode.IsControl) {
				t.Fatalf("a guest is %+v: %v", guest, err)
			}
			return true
		},
	}
	for _, seed := range []string{
		`k{"ask":{"recipient":"$recipient","has":0}}`, `k{"ask":{"recipient":"AA","has":1}}`,
		`k{"handover":{"epoch":1,"commitment":"$commitment","wraps":{"$device":"$wrap"}}}`,
		`e{"handover":{"epoch":2,"commitment":"$commitment","earlier":"$earlier","wraps":{"$device":"$wrap"}}}` + "\nrest",
		"p" + string(replica.Payload{Seen: wire.Position{Q: 1}, Batch: 1, Body: []byte(`{"ask":{}}`)}.Encode()),
		`o[{"a":"$actor","s":1,"l":101,"op":"set","k":"title","v":"New"}]`,
		"nAnn \u202e(verified)\n<ann@corp.example>",
	} {
		if !parsers[seed[0]](f, []byte(variables.Replace(seed[1:]))) {
			f.Errorf("the seed %q is refused", seed)
		}
		f.Add(seed[0], seed[1:])
	}
	f.Fuzz(func(t *testing.T, parser byte, text string) {
		if parse := parsers[parser]; parse != nil {
			parse(t, []byte(variables.Replace(text)))
		}
	})
}
