package replica

import "github.com/lanyard-sso/lanyard/wire"

const (
	// MaxBodyBytes is the largest edit, first content or checkpoint.
	MaxBodyBytes = wire.MaxPlaintextBytes - payloadHeaderSize

	// How much of a room's state one commenter, one scoped writer, and all the guests of
	// one person may have added. The guests of one shared copy count as one person.
	commenterBudget    = 4 << 20
	scopedWriterBudget = 8 << 20
	guestsBudget       = 8 << 20
	// sharedBudget is the size of the state from which only full writers add to it.
	sharedBudget = 20 << 20
	// The state is weighed again for a batch that does not fit, once weighStep bytes
	// have been charged since the last time, or weighInterval milliseconds have passed.
	weighStep     = 256 << 10
	weighInterval = 60_000
	// It is also weighed around a batch of bulkyBytes. Neither is worth it for less than
	// a part of the state: an eighth, and a 128th.
	bulkyBytes = 16 << 10
	// overdraft is how far past a budget its holder can still delete.
	overdraft = 16 << 10
	// actorBytes is the most that the state keeps about one run of a client.
	actorBytes = 128

	// witnessWindow is how many entries back a witness is still compared.
	witnessWindow = 1024
	// maxContributors is how many people a room's state remembers.
	maxContributors = 1000
	// maxGuestChainBytes is how much of it guests take, who can make any number of chains.
	maxGuestChainBytes = 1 << 20
	// maxGuestName is how many characters of a guest's name each of their comments shows.
	maxGuestName = 64
	// An `sso` room has at most maxEpochs, and remembers maxAsks requests for a key.
	// One entry answers maxWraps of them.
	maxEpochs         = 20_000
	maxAsks           = 5000
	maxWraps          = 1000
	maxRecipientBytes = 64
	// maxAsksEach is one person's share of maxAsks.
	maxAsksEach = 100
	// maxAnswers is how many people close an ask, when none of them is a full writer.
	maxAnswers = 3
	// minRoster is how many chains are kept before expired ones are forgotten.
	minRoster = 256
	// maxRosterBytes is how much text of unexpired chains a replica should hold.
	maxRosterBytes = 64 << 20

	// maxYjsClients is how many client ids one person can use in a room. An editor
	// takes a new one each time it is loaded.
	maxYjsClients = 100_000
	// maxYjsCommentBytes is the largest update of someone who may write no root. Each
	// byte can cost every member a hundred in memory, even if the update is dropped.
	maxYjsCommentBytes = 1 << 20
	// maxYjsParts is the most parts of one update, and maxYjsRestrictedParts the most
	// from anyone but a full writer. See yjs.DecodeWithin.
	maxYjsParts           = 1 << 19
	maxYjsRestrictedParts = 1 << 17
	// In a log that has no budget, commenters and scoped writers may fill so many
	// quarters of a Yjs document's limits.
	commentersQuarters    = 1
	scopedWritersQuarters = 2
	// maxTargetBytes is how much of a root's name a verdict shows.
	maxTargetBytes = 200
)
