package saml_test

import (
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/idp/saml"
	"github.com/lanyard-sso/lanyard/internal/testidp"
)

func TestSigningCertificatesPastTheirLimit(t *testing.T) {
	var keys string
	for day := range 21 {
		keys += keyXML("signing", expiring(idpKey(), time.Date(2040, 1, 1+day, 0, 0, 0, 0, time.UTC)))
	}
	_, err := saml.ParseMetadata([]byte(metadataXML(keys, redirectEndpoints)), "")
	testidp.WantFailure(t, err, idp.StepMetadata, "more than 20")
}
