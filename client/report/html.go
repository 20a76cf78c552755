package report

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/replica/audit"
	"github.com/lanyard-sso/lanyard/wire"
)

var (
	//go:embed report.html
	pageText string
	//go:embed report.css
	style string
)

const (
	// maxRows is what a browser still shows quickly. The counts and the timeline cover all.
	maxRows = 10_000
	// maxLanes is how many people the timeline draws, the busiest first.
	maxLanes = 30
	// columns is the number of periods in the timeline.
	columns = 96
)

// HTML writes one page that needs no script and loads nothing. selection says
// which filters the records have passed, if any.
func HTML(w io.Writer, collab wire.Collab, selection string) Writer {
	return &page{out: w, Room: collab.Trust.Name(), Root: collab.Trust.Anchor.Key.Fingerprint().String(), Selection: selection, lanes: map[string]*lane{}, step: time.Second}
}

type page struct {
	out                   io.Writer
	Room, Root, Selection string
	Summary               *audit.Summary
	// Rows is the latest records, and Total counts all.
	Rows        []*audit.Record
	Total       int
	First, Last time.Time
	Lanes       []*lane

	lanes map[string]*lane
	// step is the length of a period. It doubles whenever the log outgrows the timeline.
	step time.Duration
}

// lane is one person's part of the timeline.
type lane struct {
	replica.Person
	tally
	periods [columns]tally
	Bars    []bar
}

type tally struct{ Accepted, Dropped int }

func (t *tally) add(other tally) {
	t.Accepted, t.Dropped = t.Accepted+other.Accepted, t.Dropped+other.Dropped
}
func (t tally) total() int { return t.Accepted + t.Dropped }

// bar is a period with edits, placed in percent of its lane.
type bar struct {
	tally
	X, Width, Y, Height float64
	From                time.Time
}

func (p *page) Write(r *audit.Record) error {
	if p.Total++; p.Total == 1 {
		p.First = r.Time
	}
	if p.Last, p.Rows = r.Time, append(p.Rows, r); len(p.Rows) > maxRows {
		p.Rows = p.Rows[1:]
	}
	for r.Time.Sub(p.First)/p.step >= columns {
		p.widenPeriods()
	}
	l := cmp.Or(p.lanes[r.Who], new(lane))
	p.lanes[r.Who], l.Person = l, r.Person
	one := tally{Accepted: 1}
	if r.Verdict == audit.Dropped {
		one = tally{Dropped: 1}
	}
	l.add(one)
	l.periods[r.Time.Sub(p.First)/p.step].add(one)
	return nil
}

func (p *page) widenPeriods() {
	p.step *= 2
	for _, l := range p.lanes {
		var merged [columns]tally
		for i, period := range l.periods {
			merged[i/2].add(period)
		}
		l.periods = merged
	}
}

func (p *page) drawLanes() {
	p.Lanes = slices.SortedFunc(maps.Values(p.lanes), func(a, b *lane) int { return cmp.Or(b.total()-a.total(), cmp.Compare(a.Name, b.Name)) })
	p.Lanes = p.Lanes[:min(len(p.Lanes), maxLanes)]
	busiest, used := 1, float64(p.Last.Sub(p.First)/p.step+1)
	for _, l := range p.Lanes {
		for _, period := range l.periods {
			busiest = max(busiest, period.total())
		}
	}
	for _, l := range p.Lanes {
		for i, period := range l.periods {
			if period.total() > 0 {
				height := 25 + 75*float64(period.total())/float64(busiest)
				l.Bars = append(l.Bars, bar{period, 100 * float64(i) / used, 85 / used, 100 - height, height, p.First.Add(time.Duration(i) * p.step)})
			}
		}
	}
}

func (p *page) Finish(summary *audit.Summary) error {
	p.Summary = summary
	p.drawLanes()
	sum := sha256.Sum256([]byte(style))
	layout, err := template.New("").Funcs(template.FuncMap{
		"name": Name, "role": Role, "identity": Identity, "conclusion": Conclusion, "finding": Finding,
		"when":      func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"style":     func() template.CSS { return template.CSS(style) },
		"styleHash": func() string { return base64.StdEncoding.EncodeToString(sum[:]) },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(p.out)
	if err := layout.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}
