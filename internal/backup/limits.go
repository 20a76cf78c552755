package backup

const (
	// maxHeaderBytes bounds the description of the tables, which takes about 8 KiB.
	maxHeaderBytes = 1 << 20
	// maxValueBytes is well above the largest stored value, a frame or blob of 24 MiB.
	maxValueBytes = 64 << 20
	bufferBytes   = 256 << 10
	// A restore inserts batchRows at once, unless they would take more than batchBytes.
	batchRows, batchBytes = 64, 1 << 20
	// stagingCacheKiB is SQLite's memory for a restore's pages, and again for sorting an index.
	stagingCacheKiB = 16 << 10
)
