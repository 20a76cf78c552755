package server

import (
	"time"

	"github.com/lanyard-sso/lanyard/certs"
)

const (
	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 64 << 10
	// transferTimeout lets the largest blob through a slow line. Sockets have none.
	transferTimeout = 5 * time.Minute
	idleTimeout     = 2 * time.Minute
	// stopTimeout is how long requests in progress get to finish.
	stopTimeout  = 10 * time.Second
	readyTimeout = 2 * time.Second

	// followInterval bounds how late a relay on its own learns of a revocation.
	followInterval = 200 * time.Millisecond
	followTimeout  = 5 * time.Second
	maxListBytes   = certs.MaxRevocationsBytes + 1<<10
	// followedLists is how many gateways' lists it remembers having checked.
	followedLists = 8
	// reloadInterval bounds how late a renewed TLS certificate is noticed.
	reloadInterval = time.Minute
)
