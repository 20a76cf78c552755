package account

import (
	"time"

	"github.com/lanyard-sso/lanyard/certs"
)

const (
	// maxAnswerBytes is the longest answer of a gateway, which is a revocation list.
	maxAnswerBytes = certs.MaxRevocationsBytes + 1<<10
	// requestTimeout covers a renewal for which the gateway waits on a slow IdP.
	requestTimeout = 30 * time.Second
	// loginTimeout is how long a person has to sign in.
	loginTimeout = 10 * time.Minute
	// pollStep is the device flow's default interval, and what slowing down adds to it.
	pollStep = 5 * time.Second
	// callbackTimeout bounds each request of the browser to the loopback listener.
	callbackTimeout = 5 * time.Second
)
