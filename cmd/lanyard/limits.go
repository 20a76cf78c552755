package main

import "github.com/lanyard-sso/lanyard/client/docfile"

const (
	// maxSecretBytes bounds a file that holds a password, an ID token or a root key.
	maxSecretBytes = 1 << 20
	// maxInputBytes bounds a file of ops or of Yjs updates, which must fit in a document file.
	maxInputBytes = docfile.MaxBytes
	// heapFloor is counted as live, so that a small heap is not collected again and again.
	heapFloor = 32 << 20
)
