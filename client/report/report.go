// Package report writes an audit for people and for programs.
package report

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/internal/spreadsheet"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/replica/audit"
)

// Writer takes an audit's records as they come, so none holds a whole log.
type Writer interface {
	Write(*audit.Record) error
	// Finish ends the report, and writes what is buffered.
	Finish(*audit.Summary) error
}

// JSONLines writes one object for each record.
func JSONLines(w io.Writer) Writer { return jsonLines{bufio.NewWriter(w)} }

type jsonLines struct{ out *bufio.Writer }

func (j jsonLines) Write(r *audit.Record) error { return term.JSON(j.out, r) }
func (j jsonLines) Finish(*audit.Summary) error { return j.out.Flush() }

// CSV writes a row for each record.
func CSV(w io.Writer) Writer {
	table := spreadsheet.NewWriter(w)
	// A failure shows again in Flush.
	_ = table.Write("entry", "time", "name", "email", "verified", "invited_by", "role", "target", "slide", "element", "change", "detail", "verdict", "reason")
	return csvRows{table}
}

type csvRows struct{ table *spreadsheet.Writer }

func (c csvRows) Write(r *audit.Record) error {
	var inviter string
	if r.InvitedBy != nil {
		inviter = r.InvitedBy.Name
	}
	return c.table.Write(strconv.FormatUint(r.Entry, 10), r.Time.Format(time.RFC3339Nano), r.Name, r.Email, strconv.FormatBool(r.Verified),
		inviter, Role(r.Person), r.Target, r.Slide, r.Element, r.Change, r.Detail, r.Verdict, r.Reason)
}

func (c csvRows) Finish(*audit.Summary) error { return c.table.Flush() }

// Table writes columns for a terminal, aligned a page at a time.
func Table(w io.Writer) Writer {
	// What Lanyard vouches for comes first, where no name can imitate it.
	return &table{out: bufio.NewWriter(w), rows: [][]string{{"ENTRY", "TIME", "VERDICT", "IDENTITY", "ROLE", "PERSON", "TARGET", "CHANGE"}}}
}

const tablePage = 1000

type table struct {
	out  *bufio.Writer
	rows [][]string
}

func (t *table) Write(r *audit.Record) error {
	verdict := r.Verdict
	if r.Verdict == audit.Dropped {
		verdict = "DROPPED"
	}
	t.rows = append(t.rows, []string{
		strconv.FormatUint(r.Entry, 10), r.Time.Local().Format(time.DateTime), verdict,
		Identity(r.Person), Role(r.Person), Name(r.Person), r.Target, Change(r),
	})
	if len(t.rows) < tablePage {
		return nil
	}
	return t.Finish(nil)
}

func (t *table) Finish(*audit.Summary) error {
	term.Printer{Writer: t.out}.Table(t.rows)
	t.rows = t.rows[:0]
	return t.out.Flush()
}

// Identity says whether a name can be believed.
func Identity(p replica.Person) string {
	if p.Verified {
		return "verified"
	}
	return "claimed"
}

// Role is a person's role, in words.
func Role(p replica.Person) string {
	if p.Scoped {
		return "scoped " + p.Role.String()
	}
	return p.Role.String()
}

// Name is a person's name, with their address or whoever invited them.
func Name(p replica.Person) string {
	switch {
	case p.InvitedBy != nil:
		return fmt.Sprintf("%q, invited by %s", p.Name, p.InvitedBy.Name)
	case p.Email == "" || p.Email == p.Name:
		return p.Name
	}
	return p.Name + " <" + p.Email + ">"
}

// Change is what an edit did and, if it was dropped, why.
func Change(r *audit.Record) string {
	text := strings.TrimSpace(r.Change + " " + r.Detail)
	if r.Reason != "" {
		text = strings.TrimSpace(text + " (" + r.Reason + ")")
	}
	return text
}

// Conclusion says in sentences what an audit has shown.
func Conclusion(s *audit.Summary) []string {
	lines := []string{fmt.Sprintf("Entries: %d. Edits accepted: %d, dropped: %d. Checkpoints compared with the replay: %d.", s.End.Q, s.Accepted, s.Dropped, s.Checkpoints)}
	if len(s.Findings) == 0 {
		lines = append(lines, "Every chain and signature holds, and so does the running hash.")
	}
	if s.Witnessed > 0 {
		lines = append(lines, fmt.Sprintf("Members have witnessed the log up to entry %d.", s.Witnessed))
	}
	if s.Witnessed < s.End.Q {
		lines = append(lines, fmt.Sprintf("From entry %d on, order and times rest on the relay's word.", s.Witnessed+1))
	}
	if by := s.SealedBy; by != nil {
		lines = append(lines, fmt.Sprintf("The bundle was sealed on %s by %s (%s).", s.SealedAt.Format("2006-01-02 15:04 MST"), Name(*by), Identity(*by)))
	}
	return lines
}

// Finding is a finding in a sentence.
func Finding(f audit.Finding) string {
	if f.By == nil {
		return f.Message
	}
	return fmt.Sprintf("%s. Signed by %s (%s)", f.Message, Name(*f.By), Identity(*f.By))
}
