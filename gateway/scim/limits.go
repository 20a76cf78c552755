package scim

import (
	"time"

	"github.com/lanyard-sso/lanyard/gateway/ratelimit"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

const (
	maxBody = 1 << 20
	// maxGroupBody holds maxMembers members, each with a display name and a $ref.
	maxGroupBody = 32 << 20
	// maxMembers is the most members that one request names. A group may have more.
	maxMembers = 200_000
	// maxChanges is the most operations in a request, where each attribute of an
	// operation without a path counts as one.
	maxChanges = 10_000
	// maxContainers and maxCommas bound what a body can grow to, before it is decoded.
	maxContainers = maxMembers + 4*maxChanges
	maxCommas     = 8 * maxMembers
	// advisedOperations is the size that authentik cuts its PATCH requests to.
	advisedOperations = 1000
	// maxValues is the longest list in a user, such as their addresses.
	maxValues = 100
	// maxText is the longest string in a user, which may be a certificate.
	maxText    = 16 << 10
	maxAddress = 320

	// maxFilter bounds a filter, a path and a list of attributes, in bytes.
	maxFilter = 8 << 10
	// maxFilterTerms bounds a filter's comparisons, and maxFilterDepth its brackets.
	maxFilterTerms = 200
	maxFilterDepth = 16

	defaultPage = 100
	maxPage     = store.MaxPage
	// A listing goes on from its last row if the next page is asked for within bookmarkLife.
	bookmarkLife = time.Minute
	maxBookmarks = 256

	// A token shorter than unguessableToken is refused from an address that is past badTokens.
	unguessableToken = 24
	maxLockouts      = 10_000

	// keptRequests and keptRefusals are for each provider. Refusals are kept apart,
	// so that strangers cannot push the provider's own requests off the list.
	keptRequests = 100
	keptRefusals = 20
	maxNote      = 300
	saveDelay    = time.Second
)

// badTokens is the rate for each client address.
var badTokens = ratelimit.Rate{PerSecond: 0.2, Burst: 20}
