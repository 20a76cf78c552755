package directory

import (
	"time"

	"github.com/lanyard-sso/lanyard/gateway/store"
)

const (
	// MaxLogins is the most live logins of one person. Past it, the oldest ends.
	MaxLogins = 500
	// MaxValue is the longest name, address or id of an account or group, in bytes.
	MaxValue = 1024
	// MaxAttributes is the longest Account.Attributes.
	MaxAttributes = 64 << 10
	// WorkloadLoginAge ends a workload's login, which nobody can confirm again.
	WorkloadLoginAge = time.Hour

	maxDeviceID   = 128
	maxDeviceName = 200

	// A refresh gives up before its lease runs out, so two never overlap. The lease is
	// short, so that the token of a gateway that died is sent again while a provider's
	// grace period for a spent token still lasts.
	refreshTimeout = 15 * time.Second
	refreshLease   = 20 * time.Second
	// A new refresh token that cannot be stored is tried again each answerRetry, for answerPatience.
	answerRetry    = 250 * time.Millisecond
	answerPatience = time.Minute
	// retryRefresh is the pause after a refresh that met an outage.
	retryRefresh = 10 * time.Second
	// idleRefreshes is how many logins a timer confirms at once.
	idleRefreshes = 8
	// The provider is asked about an idle person with shared copies each confirmSharers.
	// If it cannot be, the copies are paused sharerSilence after its last word.
	confirmSharers = time.Hour
	sharerSilence  = store.KeepLogins
	// leaseWait is how long a request waits for another's refresh, from when that began.
	leaseWait = 10 * time.Second
)
