package trust_test

import (
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/trust"
)

func TestChainsPastTheirLimits(t *testing.T) {
	text := certs.Chain(strings.Repeat("a", certs.MaxRevocationsBytes+1))
	_, chain := trust.Verify(anchor(certs.AnchorOrg), room, text[:certs.MaxChainBytes+1], now)
	_, list := trust.VerifyRevocations(anchor(certs.AnchorOrg), room, text, now)
	_, identity := certs.IdentityKey{}.Seal(certs.Identity{Name: string(text[:certs.MaxIdentityBytes])}, room, certs.PublicKey{})
	for cause, err := range map[string]error{"at most 131072 bytes": chain, "at most 67108864 bytes": list, "holds 8192": identity} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
