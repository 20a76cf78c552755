package api

import (
	"cmp"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
)

const (
	// maxBody bounds a request to the API. A grant with the largest scope is about 130 KB.
	maxBody = 256 << 10

	// A smallBody holds no more memory than a request's headers may. A larger one waits
	// largeBodyWait for its turn, and then has largeBodyTimeout to arrive.
	smallBody               = 64 << 10
	maxLargeBodies          = 32
	maxLargeBodiesOfNetwork = 8
	largeBodyWait           = 10 * time.Second
	largeBodyTimeout        = time.Minute
)

// RateLimits hold for each gateway process by itself.
type RateLimits struct {
	// Login is for each client address, over all the steps of logging in. A whole
	// office can be behind one address.
	Login ratelimit.Rate
	// Device is for each client address, over starting the device flow and trying codes.
	Device ratelimit.Rate
	// Person is for each person, over certificates and every other call with a login.
	Person ratelimit.Rate
}

func (l RateLimits) withDefaults() RateLimits {
	or := func(r ratelimit.Rate, perSecond float64, burst int) ratelimit.Rate {
		return ratelimit.Rate{PerSecond: cmp.Or(max(r.PerSecond, 0), perSecond), Burst: cmp.Or(max(r.Burst, 0), burst)}
	}
	return RateLimits{Login: or(l.Login, 20, 600), Device: or(l.Device, 0.5, 60), Person: or(l.Person, 50, 2000)}
}

// certificates may use a tenth of Person's rate. Ending a login puts all its live
// certificates on the revocation list, which every relay must load.
func (l RateLimits) certificates() ratelimit.Rate {
	return ratelimit.Rate{PerSecond: l.Person.PerSecond / 10, Burst: l.Person.Burst}
}

// devicePolls lets a device keep to its interval with room to spare.
var devicePolls = ratelimit.Rate{PerSecond: 1, Burst: 3}
