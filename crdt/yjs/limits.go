package yjs

// Past any of these limits an update or edit is refused with ErrLimit, and the
// document stays as it was. They are chosen so that a document within them
// always encodes to an update within them.
const (
	// MaxClock bounds the elements that one client id can ever create.
	MaxClock = 1<<31 - 1
	// MaxDepth bounds how deeply shared types nest below a root.
	MaxDepth = 256
	// MaxItems bounds the runs of a document, tombstones included. A run takes 64 bytes.
	MaxItems = 1 << 22
	// MaxContentBytes bounds a document's text, values, keys and names.
	MaxContentBytes = 256 << 20
	// MaxRootBytes bounds a root's name in an update. A Report repeats it for each struct.
	MaxRootBytes = 1024
	// MaxUpdateBytes bounds one encoded update.
	MaxUpdateBytes = 1 << 30
	// MaxHeldBytes bounds the memory of changes that wait for a missing update.
	MaxHeldBytes = 64 << 20
	// MaxXMLBytes bounds the XML that one call renders.
	MaxXMLBytes = MaxContentBytes

	// maxRecords bounds the structs, and the delete ranges, of one update.
	maxRecords = 2 * MaxItems
	// maxParts is above what any document's encoding has. See DecodeWithin.
	maxParts      = 8 * MaxItems
	valuesPerPart = 16
	// maxSteps bounds the runs that one update may walk over. Ordering
	// concurrent inserts at one position is quadratic in any Yjs.
	maxSteps = 1 << 27
	// An inspected update, which may be hostile, gets fewer unless it is large: spareSteps,
	// spareWalks over the whole document, and stepsPerByte.
	spareSteps   = 1 << 20
	spareWalks   = 4
	stepsPerByte = 1024
)
