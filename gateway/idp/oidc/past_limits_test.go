package oidc

import (
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/gateway/idp"
)

func TestTokensAndKeySetsPastTheirLimits(t *testing.T) {
	_, _, token := new(issuer).open(t.Context(), idp.StepIDToken, strings.Repeat("a", maxTokenBytes+1), "")
	_, keys := parseKeys([]byte(`{"keys":[` + strings.Repeat("{},", maxKeys) + "{}]}"))
	for cause, err := range map[string]error{"at most 1048576 bytes": token, "the limit is 100": keys} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
