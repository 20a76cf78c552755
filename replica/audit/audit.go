// Package audit replays a room's log, and says who changed what. It checks all
// that can be checked without trusting the relay: every chain and signature, the
// running hash, the witnesses, and each checkpoint against the replay.
//
// The verdicts are the replica's own. Memory depends on the document's size, not
// on the log's length.
package audit

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// Source yields a log from its start: each chain before its first use, the entries
// in order, and each checkpoint after the last entry that it covers. It returns
// yield's error, if there is one.
type Source func(yield func(*wire.Message) error) error

// Config describes an audit.
type Config struct {
	// Collab is from a file of the room. The position that it was saved at is one
	// more witness.
	Collab wire.Collab
	// Keys opens the epochs of an `sso` room.
	Keys []replica.EpochKey
	// TrustedAnchor says that the auditor knows the room's anchor for their
	// organisation's root. Without it every name is a claim.
	TrustedAnchor bool
	// Before, if set, ends the audit at the first entry for which it is false. Later
	// ones are checked only until a witness vouches for the log that far.
	Before func(entry *wire.Entry) bool
	// Record, if set, gets each edit in order. Its error ends the audit.
	Record func(*Record) error
	// Progress, if set, is called now and then with the number of entries so far.
	Progress func(entries uint64)
}

// Summary is what an audit found.
type Summary struct {
	// End is the last entry that was replayed.
	End         wire.Position `json:"end"`
	Accepted    int           `json:"accepted"`
	Dropped     int           `json:"dropped"`
	Checkpoints int           `json:"checkpoints"`
	// Witnessed is the last entry whose running hash a member has signed. The relay
	// alone vouches for the order and the times of later ones.
	Witnessed uint64 `json:"witnessed"`
	// SealedBy exported the bundle, and signed its end at SealedAt.
	SealedBy *replica.Person `json:"sealed_by,omitempty"`
	SealedAt time.Time       `json:"sealed_at,omitzero"`
	// Findings is empty if everything holds.
	Findings []Finding `json:"findings"`
	// Document is the state at End, or nil if the room has none.
	Document replica.Document `json:"-"`
}

// Fault is a kind of finding.
type Fault string

// The faults. The first four end the replay, since nothing after them can be judged.
const (
	Altered         Fault = "altered"
	Removed         Fault = "removed"
	Moved           Fault = "moved"
	CutOff          Fault = "cut-off"
	Rewritten       Fault = "rewritten" // a witness saw another log
	FalseCheckpoint Fault = "false-checkpoint"
	BadCheckpoint   Fault = "bad-checkpoint"
)

// Finding is a place where the log does not hold.
type Finding struct {
	Fault Fault `json:"fault"`
	// Entry is the first entry that is wrong or, for Rewritten, that may be.
	Entry   uint64          `json:"entry"`
	Message string          `json:"message"`
	By      *replica.Person `json:"by,omitempty"`
}

func (f *Finding) Error() string { return f.Message }

func findingf(fault Fault, entry uint64, format string, args ...any) *Finding {
	return &Finding{Fault: fault, Entry: entry, Message: fmt.Sprintf(format, args...)}
}

// maxFindings bounds a list whose length is up to members. A finding that ends the
// replay is listed besides.
const maxFindings = 100

type auditor struct {
	Config
	Summary
	fold *replica.Replica
	// rewritten is set from a witness that disagrees until one agrees again.
	rewritten bool
	// ended is set once End and Document are final.
	ended bool
	// checkpointSum is as in a seal.
	checkpointSum certs.Hash
}

var errEnough = errors.New("the replay has gone as far as it was asked to")

// Run replays a log. Faults of the log are in the summary; an error means that the
// audit could not be made.
func Run(config Config, source Source) (*Summary, error) {
	fold, err := replica.New(config.Collab.Trust.Spec, config.Collab.Key)
	if err != nil {
		return nil, err
	}
	fold.AddEpochKeys(config.Keys)
	a := &auditor{Config: config, fold: fold, Findings: []Finding{}}
	err = checkAhead(fold, source, a.take)
	last := fold.Position()
	if !a.ended {
		a.End, a.Document = last, fold.Document()
	}

	if finding, ok := errors.AsType[*Finding](err); ok {
		a.Findings = append(a.Findings, *finding)
		return &a.Summary, nil
	}
	if err == nil && last.Q < a.Collab.Q {
		a.find(findingf(CutOff, last.Q+1, "the log ends at entry %d, but the file was saved at entry %d", last.Q, a.Collab.Q))
	}
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return &a.Summary, nil
}

func (a *auditor) find(finding *Finding) {
	if len(a.Findings) < maxFindings {
		a.Findings = append(a.Findings, *finding)
	}
}

func (a *auditor) take(next *item) error {
	switch next.Kind {
	case wire.KindSnap:
		a.takeCheckpoint(next)
		return nil
	case wire.KindLive:
		return a.takeSeal(next)
	}
	if !a.ended && a.Before != nil && !a.Before(&next.Entry) {
		a.ended, a.End, a.Document = true, a.fold.Position(), a.fold.CopyDocument()
	}
	if a.ended && a.Witnessed > a.End.Q {
		return errEnough
	}
	q := next.Q
	if next.T < a.fold.Time() {
		return findingf(Altered, q, "entry %d was altered: its time is earlier than that of the one before", q)
	}
	// No relay that works stores an entry whose chain or signature fails.
	nameless := next.checked.Nameless()
	if err := next.checked.Err; err != nil && nameless == nil {
		return findingf(Altered, q, "entry %d was altered or forged: %v", q, err)
	}
	if want := next.At; want != (wire.Position{}) && want != next.checked.After(a.fold.Position()) {
		return findingf(Altered, q, "entry %d was altered: it does not give the running hash that is recorded with it", q)
	}
	outcome, err := a.fold.ApplyChecked(next.checked)
	if err != nil {
		return fmt.Errorf("entry %d: %w", q, err)
	}
	outcome.Signer = cmp.Or(outcome.Signer, nameless)
	if a.witness(outcome); a.ended {
		return nil
	}
	if a.Progress != nil && q%1024 == 0 {
		a.Progress(q)
	}
	return a.record(outcome)
}

func (a *auditor) witness(outcome *replica.Outcome) {
	seen := outcome.Payload.Seen.Q
	if _, compared := a.fold.Head(seen); outcome.Alarm == nil && compared && seen > 0 {
		a.Witnessed, a.rewritten = max(a.Witnessed, seen), false
	}
	// Once a log is rewritten every later witness disagrees, and the first says it all.
	if outcome.Alarm != nil && !a.rewritten {
		a.rewritten = true
		finding := findingf(Rewritten, a.Witnessed+1, "the log was changed after entry %d, or a witness is false: %v", a.Witnessed, outcome.Alarm)
		finding.By = new(outcome.Signer.Person(a.TrustedAnchor))
		a.find(finding)
	}
	if outcome.Q == a.Collab.Q && outcome.Head != a.Collab.Head && !a.rewritten {
		a.find(findingf(Rewritten, a.Witnessed+1, "the log was changed after entry %d: the file was saved at another entry %d", a.Witnessed, outcome.Q))
	}
}

func (a *auditor) takeCheckpoint(snap *item) {
	a.Checkpoints++
	a.checkpointSum = sumCheckpoint(a.checkpointSum, &snap.Entry)
	q := a.fold.Position().Q
	signer, err := a.fold.CompareCheckpoint(snap.checked)
	switch signer = cmp.Or(signer, snap.checked.Nameless()); {
	case signer == nil:
		a.find(findingf(BadCheckpoint, q, "the checkpoint after entry %d was altered or forged: %v", q, err))
	case snap.Covers != a.fold.Position():
		a.find(findingf(BadCheckpoint, q, "the checkpoint after entry %d is out of place, or the log before it was changed", q))
	case err != nil:
		finding := findingf(FalseCheckpoint, q, "the checkpoint after entry %d is false: %v", q, err)
		finding.By = new(signer.Person(a.TrustedAnchor))
		a.find(finding)
	default:
		a.Witnessed = q
	}
}
