package relaycheck_test

import (
	"crypto/sha256"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/testorg"
	"github.com/lanyard-sso/lanyard/relaycheck"
	"github.com/lanyard-sso/lanyard/wire"
)

// FuzzSocket takes text as a socket's message, as the query of a Bento socket, and as the
// claims of a link, which it signs so that they get past the signature. Each process
// has its own keys, so seeds name them as $variables.
func FuzzSocket(f *testing.F) {
	org := testorg.New(f)
	member := org.NewRoom(wire.Deck).Member("ana", testorg.Access(certs.Commenter), now, time.Minute)
	challenge := relaycheck.Challenge{Room: member.Room.Name, Nonce: []byte("nonce"), Hosts: []string{"relay.example"}}
	proof := testorg.Must(certs.Sign(member.Key, wire.JoinDigest(challenge.Nonce, challenge.Room, challenge.Hosts[0])))
	join := wire.Join{Spec: member.Room.Spec, Chain: member.Chain, Proof: proof}
	gate := relaycheck.NewGate([]certs.PublicKey{org.Root.Key}, true)
	if _, _, err := gate.Revoke(org.Revoke(), now); err != nil {
		f.Fatal(err)
	}
	pass, frame := testorg.Must(gate.Admit(challenge, &join, now)), member.Frame(wire.KindOps, []byte("edit"))
	owner, key := org.Root, member.Key.Key
	bentoRoom := wire.BentoRoomName(owner.Key)
	variables := strings.NewReplacer(
		"$room", member.Room.Name, "$key", key.String(), "$owner", owner.Key.String(), "$issuer", org.Issuer.Key.String(),
		"$chain", string(member.Chain), "$id", member.Chain.ID().String(), "$proof", b64.Encode(proof),
		"$join", string((&wire.Message{Join: &join}).Encode()[1:]), "$frame", string((&wire.Message{Frame: frame}).Encode()[1:]),
		"$hash", certs.Hash(sha256.Sum256(member.Link.Payload)).String(),
		"$inv", testorg.Must(certs.SignBento(owner, certs.TypeBentoInvite, org.Issuer.Key.String(), "writer", "0")),
		"$dlg", testorg.Must(certs.SignBento(org.Issuer, certs.TypeBentoDelegation, key.String())),
		"$rev", testorg.Must(certs.SignBento(owner, certs.TypeBentoRevocation, key.String())),
	)
	signed := func(kind certs.Type, claims string) certs.Chain {
		text := b64.Encode([]byte(`{"alg":"ES256","typ":"`+kind+`"}`)) + "." + b64.Encode([]byte(claims))
		return org.Chain.Append(text + "." + b64.Encode(testorg.Must(certs.Sign(org.Issuer, sha256.Sum256([]byte(text))))))
	}

	// Each parser reports whether it accepted the text.
	parsers := map[byte]func(t testing.TB, text string) bool{
		'm': func(t testing.TB, text string) bool {
			message, err := wire.DecodeMessage([]byte(text))
			if err != nil {
				return false
			}
			admitted, _ := gate.Admit(challenge, message.Join, now)
			if message.Join != nil && message.Join.Spec.Anchor.Key == (certs.PublicKey{}) {
				if message.Join = nil; admitted != nil { // A missing key has no encoding.
					t.Fatal("a join with no anchor got a pass")
				}
			}
			if again, err := wire.DecodeMessage(message.Encode()); err != nil || string(again.Encode()) != string(message.Encode()) {
				t.Fatalf("%s does not come back: %v", message.Encode(), err)
			}
			renewed, err := pass.Renew(message.ChainText, now)
			if admitted != nil && admitted.Chain != member.Chain || err == nil && renewed.Chain != member.Chain {
				t.Fatal("a chain that was never signed got a pass")
			}
			digest, frameErr := pass.Frame(&message.Frame)
			if frameErr == nil && digest != frame.Digest(member.Room.Name) || frameErr != nil && wire.CodeOf(frameErr) == "" {
				t.Fatalf("a frame that was never signed gave %v", frameErr)
			}
			return admitted != nil || err == nil || frameErr == nil
		},
		'q': func(t testing.TB, text string) bool {
			query, _ := url.ParseQuery(text)
			join, err := wire.ParseBentoJoin(query)
			if err != nil {
				return false
			}
			if again, err := wire.ParseBentoJoin(testorg.Must(url.Parse(join.URL("ws://relay.example"))).Query()); err != nil || again != join {
				t.Fatalf("%+v came back as %+v: %v", join, again, err)
			}
			pass, _ := relaycheck.AdmitBento(bentoRoom, join, now)
			if pass != nil && pass.Grant.Key != key && pass.Grant.Key != owner.Key {
				t.Fatal("a key that was never invited got a pass")
			}
			return pass != nil
		},
		'b': func(t testing.TB, text string) bool {
			message, err := wire.DecodeBentoMessage([]byte(text))
			if err != nil {
				return false
			}
			revoked, err := relaycheck.BentoRevokes(bentoRoom, message, now)
			if err == nil && (len(revoked) != 1 || revoked[0].Name != key.String()) {
				t.Fatalf("the owner never revoked %v", revoked)
			}
			return err == nil
		},
		'c': func(t testing.TB, text string) bool {
			renewed, err := pass.Renew(signed(certs.TypeMember, text)+certs.Chain("."+b64.Encode(member.Link.Payload)), now)
			if err != nil {
				return false
			}
			grant, link := renewed.Grant, renewed.Grant.Link
			if link.Room != member.Room.Name || !now.Before(link.Expires) || now.Before(link.NotBefore) || !grant.Access.Within(link.Access) {
				t.Fatalf("%+v holds here and now", grant)
			}
			again, err := certs.ParseJWT(testorg.Must(link.Sign(org.Issuer)), org.Issuer.Key)
			if err != nil || !again.Access.Within(link.Access) || !link.Access.Within(again.Access) {
				t.Fatalf("%+v came back as %+v: %v", link, again, err)
			}
			return true
		},
		'r': func(t testing.TB, text string) bool {
			gate, list := relaycheck.NewGate([]certs.PublicKey{org.Root.Key}, false), signed(certs.TypeRevocations, text)
			_, added, err := gate.Revoke(list, now)
			if gate.Ready() != (err == nil) {
				t.Fatalf("ready is %v after %v", gate.Ready(), err)
			}
			for _, entry := range added {
				if !gate.Revocations(org.Root.Key).Has([]string{entry.Name}, now) || entry.IssuersBefore() > 0 {
					t.Fatalf("%+v is not in force, or ends a later key", entry)
				}
			}
			return len(added) > 0
		},
	}
	for _, seed := range []string{
		`m{"ctl":"join",$join`, `m{"k":"1","q":2,"t":3,$frame`, `m{"k":"r","ctl":"renew","chain":"$chain"}`,
		`m{"ctl":"join","join":{"chain":"$chain","proof":"$proof","since":{"q":1,"head":"$id"},"full":true,"until":2},"error":{"code":"slow"},"pub":"$key",$join`,
		`qtok=0123456789&since=3&w=$owner&bt=1`, `qtok=0123456789&w=$key&o=$owner&ivp=$issuer&ivr=writer&ive=0&ivs=$inv&dg=$dlg`,
		`b{"ctl":"revoke","p":"$key","o":"$owner","g":"$rev"}`,
		`c{"jti":"a","nbf":1,"exp":2000000001.5,"room":"$room","pub":"$key","role":"writer","scope":["x"],"comment_scope":["y"],"keys_after":3,"payload_hash":"$hash"}`,
		`r{"jti":"a","nbf":1,"exp":3e9,"revoked":[{"name":"$key","until":2000000001},{"name":"issuers<5","until":3000000000},{"name":"$room@1","until":0}]}`,
	} {
		if !parsers[seed[0]](f, variables.Replace(seed[1:])) {
			f.Errorf("the seed %s is refused", seed)
		}
		f.Add(seed[0], seed[1:])
	}
	f.Add(byte('m'), `{"join":{"chain":"$chain","proof":"$proof"}}`)
	f.Fuzz(func(t *testing.T, parser byte, text string) {
		if parse := parsers[parser]; parse != nil {
			parse(t, variables.Replace(text))
		}
	})
}
