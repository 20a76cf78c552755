package report

import "time"

const (
	// warnBefore is how long before its end a secret or certificate counts as expiring.
	warnBefore = 30 * 24 * time.Hour

	// healthLife is how long a provider's health is believed, and healthTimeout how
	// long the provider has to answer.
	healthLife    = 30 * time.Second
	healthTimeout = 15 * time.Second
	// maxShownLinks is more than any valid chain has.
	maxShownLinks = 8
)
