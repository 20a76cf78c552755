package engine

import (
	"slices"

	"github.com/lanyard-sso/lanyard/replica/audit"
)

// change is the last of a run of one person's edits to one target, with one verdict.
type change struct {
	audit.Record
	Count int `json:"count"`
}

type history struct {
	Changes []*change `json:"changes"`
	// Older is how many are left out.
	Older    int             `json:"older"`
	Findings []audit.Finding `json:"findings"`
}

func (r *room) history(c *call, _ none) (history, error) {
	return historyOf(func(config audit.Config) (*audit.Summary, error) { return r.Audit(c, config) })
}

func historyOf(replay func(audit.Config) (*audit.Summary, error)) (history, error) {
	changes, latest := []*change{}, map[string]*change{}
	summary, err := replay(audit.Config{Record: func(record *audit.Record) error {
		run := record.Who + "\n" + record.Target + "\n" + record.Reason
		row := latest[run]
		if row == nil || record.Time.Sub(row.Time) > historyGap {
			row = new(change)
			latest[run], changes = row, append(changes, row)
		}
		row.Record, row.Count = *record, row.Count+1
		return nil
	}})
	if err != nil {
		return history{}, err
	}
	slices.Reverse(changes)
	shown := min(len(changes), maxHistoryRows)
	return history{changes[:shown], len(changes) - shown, summary.Findings}, nil
}
