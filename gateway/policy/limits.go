package policy

const (
	// MaxGrants is the most grants in force on one room.
	MaxGrants = 1000
	// MaxRoomsPerPerson is the most rooms that one person may create.
	MaxRoomsPerPerson = 10_000
	// MaxLiveInvites is the most shared copies of one person's that hold at once, and
	// MaxUnexpiredInvites the most with the revoked ones, which fill the revocation list.
	MaxLiveInvites      = 1000
	MaxUnexpiredInvites = 2000
	// MaxShareDays is the most that Sharing.ShareDays can be.
	MaxShareDays = 365
	// MaxLabel is the longest label of a room, in bytes.
	MaxLabel = 200
	// MaxSample is the most people that a preview can be asked to name for one change.
	MaxSample = 20

	maxSubjectName = 1024
	maxSelectors   = 200
	// maxAdminsTried is how many admins, latest login first, are tried for one who can log in.
	maxAdminsTried = 200
)
