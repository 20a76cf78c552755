package audit

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// The values of Record.Verdict.
const (
	Accepted = "accepted"
	Dropped  = "dropped"
)

// Record is one edit, or an attempt at one.
type Record struct {
	Entry uint64    `json:"entry"`
	Time  time.Time `json:"time"`
	// Person is the signer, as their certificate had them then.
	replica.Person
	Target string `json:"target"`
	// Slide is the slide or Yjs root that holds the target, and Element its element.
	Slide   string `json:"slide,omitempty"`
	Element string `json:"element,omitempty"`
	// Change is the sort of edit, and Detail the start of what it wrote.
	Change  string `json:"change"`
	Detail  string `json:"detail,omitempty"`
	Verdict string `json:"verdict"`
	// Reason says why the edit was dropped.
	Reason string `json:"reason,omitempty"`
}

func (a *auditor) record(outcome *replica.Outcome) error {
	dropped := len(replica.Dropped(outcome.Verdicts))
	a.Accepted, a.Dropped = a.Accepted+len(outcome.Verdicts)-dropped, a.Dropped+dropped
	if a.Record == nil {
		return nil
	}
	person, ops := outcome.Signer.Person(a.TrustedAnchor), a.ops(outcome)
	for i, verdict := range outcome.Verdicts {
		record := Record{
			Entry: outcome.Q, Time: time.UnixMilli(outcome.T).UTC(), Person: person,
			Target: verdict.Target, Slide: verdict.Section, Change: verdict.Change, Verdict: Accepted, Reason: verdict.Dropped,
		}
		if verdict.Dropped != "" {
			record.Verdict = Dropped
		}
		if len(ops) == len(outcome.Verdicts) {
			record.describe(ops[i])
		}
		// A report keeps records, and a part of a batch would keep all of it.
		record.Slide, record.Element, record.Detail = strings.Clone(record.Slide), strings.Clone(record.Element), strings.Clone(record.Detail)
		if err := a.Record(&record); err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) ops(outcome *replica.Outcome) (ops []jsonv.Value) {
	if outcome.Kind != wire.KindOps || a.Collab.Trust.Document != wire.Deck {
		return nil
	}
	if batch, err := jsonv.Parse(string(outcome.Payload.Body)); err == nil {
		for op := range batch.Items() {
			ops = append(ops, op)
		}
	}
	return ops
}

// The changes of a deck, by the name of their op.
var deckChanges = map[string]string{"set": "set", "ins": "insert", "del": "delete", "ord": "move", "txt": "text", "tbl": "table", "cmt": changeComment}

// changeComment is the Record.Change of everything that is done to a deck's comments.
const changeComment = "comment"

// describe says in words what an op does. The target stays the engine's.
func (r *Record) describe(op jsonv.Value) {
	var node, action string
	var value, inserted, deleted jsonv.Value
	for key, field := range op.Members() {
		switch key {
		case "el", "id":
			node, _ = field.Unquote()
		case "do":
			action, _ = field.Unquote()
		case "v":
			value = field
		case "ins":
			inserted = field
		case "del":
			deleted = field
		}
	}
	if slide, element, _ := strings.Cut(node, "\x1f"); slide == r.Slide && r.Change != "cmt" {
		r.Element = element[:min(len(element), maxElementBytes)]
	}
	switch r.Change {
	case "set":
		if r.Detail = string(value); value == "" {
			r.Detail = "removed"
		}
	case "txt":
		r.Detail = typed(inserted, deleted)
	case "cmt":
		if text := value.Get("text"); text != "" {
			value = text
		}
		r.Detail = strings.TrimSpace(action + " " + string(value))
	}
	r.Change, r.Detail = deckChanges[r.Change], shorten(r.Detail)
}

func typed(inserted, deleted jsonv.Value) string {
	var text []byte
	for group := range inserted.Items() {
		for token := range group.Get("toks").Items() {
			if len(text) <= maxDetailBytes {
				piece, _ := token.Unquote()
				text = jsonv.Concat(text, piece)
			}
		}
	}
	var parts []string
	removed := 0
	for range deleted.Items() {
		removed++
	}
	if removed > 0 {
		parts = append(parts, fmt.Sprintf("removed %d", removed))
	}
	if len(text) > 0 {
		parts = append(parts, "added "+string(jsonv.Quote(string(text))))
	}
	return strings.Join(parts, ", ")
}

// maxDetailBytes keeps an image out of a table. The whole of an edit shows in the
// version that it made.
const maxDetailBytes = 200

// maxElementBytes is above any id that a deck accepts. A dropped op can name anything.
const maxElementBytes = 1024

func shorten(text string) string {
	if len(text) <= maxDetailBytes {
		return text
	}
	end := maxDetailBytes
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// Filter selects records. Its zero value selects all.
type Filter struct {
	// Person is an email address or a part of a name, in any case.
	Person string
	Slide  string
	// Since is included, and Until is not.
	Since, Until time.Time
	// Dropped selects only the attempts that failed.
	Dropped bool
}

// Selects reports whether a record passes the filter.
func (f Filter) Selects(r *Record) bool {
	return (f.Person == "" || strings.EqualFold(r.Email, f.Person) || strings.Contains(strings.ToLower(r.Name), strings.ToLower(f.Person))) &&
		(f.Slide == "" || r.Slide == f.Slide) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		(!f.Dropped || r.Verdict == Dropped)
}
