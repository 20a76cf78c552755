package config

const (
	// maxRetentionDays is a hundred years, which a time.Duration still holds.
	maxRetentionDays = 36500
)
