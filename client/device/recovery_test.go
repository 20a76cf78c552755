package device_test

import (
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestTextThatAWriterRestoredIsNotSentAgain(t *testing.T) {
	o := newOffice(t)
	lee := o.colleague("lee")
	restore := o.BackUpRelay()
	lee.edit("beta", "beta from Lee")
	lee.sync()
	o.kim.sync()
	lee.edit("delta", "delta, which Kim never saw")
	lee.sync()
	restore()

	testorg.Must(o.kim.Restore(t.Context(), o.kim.sync().Aside[0]))
	all := []string{"beta", "beta from Lee", "delta", "delta, which Kim never saw"}
	if result := lee.shows(all...); len(result.Refused) > 0 {
		t.Errorf("%+v", result)
	}
	o.kim.shows(all...)
}

func TestRestoredTextIsNotDoubledByEditsThatBuildOnLostOnes(t *testing.T) {
	for _, returning := range []string{"kim lee sam", "sam kim lee", "lee kim sam"} {
		t.Run(returning, func(t *testing.T) {
			o := newOffice(t)
			lee, sam := o.colleague("lee"), o.colleague("sam")
			restore := o.BackUpRelay()
			sam.edit("delta", "delta from Sam")
			sam.sync()
			lee.sync()
			lee.edit("beta", "beta from Lee", "from Sam", "from Sam and Lee")
			lee.sync()
			o.kim.sync()
			lee.edit("gamma", "gamma, which Kim never saw")
			lee.sync()
			restore()

			for name := range strings.FieldsSeq(returning) {
				result := map[string]*desk{"kim": o.kim, "lee": lee, "sam": sam}[name].sync()
				if name == "kim" {
					testorg.Must(o.kim.Restore(t.Context(), result.Aside[0]))
				}
			}
			o.kim.shows("beta gamma", "beta from Lee gamma, which Kim never saw", "delta", "delta from Sam and Lee")
		})
	}
}
