package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	xterm "golang.org/x/term"

	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/report"
	"github.com/lanyard-sso/lanyard/internal/term"
	"github.com/lanyard-sso/lanyard/replica/audit"
	"github.com/lanyard-sso/lanyard/wire"
)

type auditCmd struct {
	List    auditListCmd    `cmd:"" default:"withargs" help:"List who changed what, with dropped attempts. This is the default."`
	Export  auditExportCmd  `cmd:"" help:"Write the room's log as a bundle that verifies offline."`
	Verify  auditVerifyCmd  `cmd:"" help:"Verify a bundle, with no connection."`
	Version auditVersionCmd `cmd:"" help:"Write out an earlier version of the document."`
}

// logArg is embedded by every command that replays a room's log.
type logArg struct {
	fileArg
	Bundle string `placeholder:"FILE" help:"Read this exported bundle, and connect to nothing."`
	Root   string `placeholder:"FINGERPRINT" help:"The organisation's root key, which makes names verified with no login."`
}

func (a logArg) bundle() device.Bundle { return device.Bundle{Path: a.Bundle, Root: a.Root} }

func (a logArg) replay(ctx context.Context, dev *device.Device, config audit.Config) (*audit.Summary, error) {
	meter := newMeter()
	defer meter.clear()
	config.Progress = meter.show
	return dev.Audit(ctx, a.File, a.bundle(), config)
}

// findingsError prints an audit's findings, and fails if there are any.
func findingsError(con console, summary *audit.Summary) error {
	for _, finding := range summary.Findings {
		con.err.Linef("Finding: %s.", report.Finding(finding))
	}
	if len(summary.Findings) == 0 {
		return nil
	}
	return exitError{exitUnverified, errors.New("the log does not verify")}
}

type auditListCmd struct {
	logArg
	Person  string `placeholder:"WHO" help:"Only this email address, or names that hold this text."`
	Slide   string `placeholder:"ID" help:"Only this slide, or this Yjs root."`
	Since   moment `placeholder:"TIME" help:"Only from this time: 2027-01-31, \"2027-01-31 14:00\", RFC 3339, or 2d for two days ago."`
	Until   moment `placeholder:"TIME" help:"Only up to this time. A date includes that day."`
	Dropped bool   `help:"Only the attempts that were dropped."`
	JSON    bool   `xor:"format" help:"Print one JSON object a line."`
	CSV     bool   `xor:"format" help:"Print CSV."`
	HTML    bool   `xor:"format" help:"Print a self-contained page with a timeline."`
}

func (c auditListCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	out, err := c.writer(dev, con.out)
	if err != nil {
		return err
	}
	filter := audit.Filter{Person: strings.TrimSpace(c.Person), Slide: c.Slide, Since: c.Since.start, Until: c.Until.end, Dropped: c.Dropped}
	summary, err := c.replay(ctx, dev, audit.Config{Record: func(record *audit.Record) error {
		if !filter.Selects(record) {
			return nil
		}
		return out.Write(record)
	}})
	if err == nil {
		err = out.Finish(summary)
	}
	if err != nil {
		return err
	}
	if !c.JSON {
		printConclusion(con.err, summary)
	}
	return findingsError(con, summary)
}

func (c auditListCmd) writer(dev *device.Device, w io.Writer) (report.Writer, error) {
	switch {
	case c.JSON:
		return report.JSONLines(w), nil
	case c.CSV:
		return report.CSV(w), nil
	case c.HTML:
		collab, err := dev.Collab(c.File)
		return report.HTML(w, collab, c.selection()), err
	}
	return report.Table(w), nil
}

func (c auditListCmd) selection() string {
	var parts []string
	for _, part := range [][2]string{{"by", c.Person}, {"on", c.Slide}, {"since", localTime(c.Since.start)}, {"before", localTime(c.Until.end)}} {
		if part[1] != "" {
			parts = append(parts, "edits "+part[0]+" "+part[1])
		}
	}
	if c.Dropped {
		parts = append(parts, "dropped attempts")
	}
	return strings.Join(parts, "; ")
}

func printConclusion(out term.Printer, summary *audit.Summary) {
	for _, line := range report.Conclusion(summary) {
		out.Linef("%s", line)
	}
}

type auditExportCmd struct {
	fileArg
	Output string `short:"o" required:"" placeholder:"BUNDLE" help:"Where to write the bundle. It must not exist."`
}

func (c auditExportCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	var end wire.Position
	meter := newMeter()
	err = streamOutput(c.Output, func(w io.Writer) (err error) {
		end, err = dev.ExportBundle(ctx, c.File, w, meter.show)
		return err
	})
	meter.clear()
	return con.done(err, "Wrote the log up to entry %d to %s. It is encrypted: whoever also has the room's file can read all of it.", end.Q, c.Output)
}

type auditVerifyCmd struct {
	fileArg
	Bundle string `arg:"" help:"A bundle from lanyard audit export."`
	Root   string `required:"" placeholder:"FINGERPRINT" help:"The organisation's root key, as the console and lanyard admin keys show it."`
	jsonFlag
}

func (c auditVerifyCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	if strings.TrimSpace(c.Root) == "" {
		return exitError{exitUsage, errors.New("--root is empty: a bundle proves nothing without the organisation's fingerprint")}
	}
	summary, err := logArg{c.fileArg, c.Bundle, c.Root}.replay(ctx, dev, audit.Config{})
	if err != nil {
		return err
	}
	if c.JSON {
		err = term.JSON(con.out, summary)
	} else {
		printConclusion(con.out, summary)
	}
	return errors.Join(err, findingsError(con, summary))
}

type auditVersionCmd struct {
	logArg
	Entry  uint64 `xor:"when" required:"" placeholder:"N" help:"The version after this entry."`
	Time   moment `xor:"when" required:"" placeholder:"TIME" help:"The version at this time. A date means the end of that day."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"Where to write it. It must not exist."`
}

func (c auditVersionCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	summary, err := c.replay(ctx, dev, audit.Config{Before: func(entry *wire.Entry) bool {
		return entry.Q <= c.Entry || time.UnixMilli(entry.T).Before(c.Time.end)
	}})
	if err == nil {
		err = findingsError(con, summary)
	}
	if err != nil {
		return err
	}
	if summary.End.Q < c.Entry {
		return fmt.Errorf("the log ends at entry %d", summary.End.Q)
	}
	version, err := dev.VersionOf(ctx, c.File, c.bundle(), summary)
	if err != nil {
		return err
	}
	for _, problem := range version.Missing {
		con.err.Linef("Warning: this version lacks %v", problem)
	}
	err = writeOutput(c.Output, version.Data)
	return con.done(err, "Wrote the version after entry %d to %s. It is in no room.", summary.End.Q, c.Output)
}

type blameCmd struct {
	logArg
	jsonFlag
}

func (c blameCmd) Run(ctx context.Context, con console) error {
	dev, err := c.device()
	if err != nil {
		return err
	}
	var blame audit.Blame
	summary, err := c.replay(ctx, dev, audit.Config{Record: blame.Note})
	if err != nil {
		return err
	}
	lines := blame.Lines(summary.Document)
	if c.JSON {
		return errors.Join(term.JSON(con.out, orEmpty(lines)), findingsError(con, summary))
	}
	rows := [][]string{{"ENTRY", "TIME", "IDENTITY", "SLIDE", "ELEMENT", "LAST CHANGED BY"}}
	for _, line := range lines {
		last := line.Last
		rows = append(rows, []string{strconv.FormatUint(last.Entry, 10), localTime(last.Time), report.Identity(last.Person), line.Slide, line.Element, report.Name(last.Person)})
	}
	con.out.Table(rows)
	return findingsError(con, summary)
}

// meter shows the progress of a long replay: in place on a terminal, else now and then.
type meter struct {
	terminal, shown bool
	next            time.Time
}

func newMeter() *meter {
	return &meter{terminal: xterm.IsTerminal(int(os.Stderr.Fd())), next: time.Now().Add(time.Second)}
}

func (m *meter) show(entries uint64) {
	if time.Now().Before(m.next) {
		return
	}
	end, pause := "\n", 5*time.Second
	if m.terminal {
		end, pause = "\r", 200*time.Millisecond
	}
	m.shown, m.next = true, time.Now().Add(pause)
	fmt.Fprintf(os.Stderr, "Read %d entries…%s", entries, end)
}

func (m *meter) clear() {
	if m.shown && m.terminal {
		fmt.Fprint(os.Stderr, "\x1b[K")
	}
}
