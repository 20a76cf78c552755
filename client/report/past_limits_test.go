package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lanyard-sso/lanyard/client/report"
	"github.com/lanyard-sso/lanyard/replica/audit"
	"github.com/lanyard-sso/lanyard/wire"
)

func TestAPagePastItsLimitListsTheLatestRows(t *testing.T) {
	var page strings.Builder
	w := report.HTML(&page, wire.Collab{}, "")
	for i := range 10_002 {
		if err := w.Write(&audit.Record{Time: time.Unix(int64(i), 0), Target: fmt.Sprintf("(target %d)", i), Verdict: audit.Accepted}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(new(audit.Summary)); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"The latest 10000 of 10002": true, "(target 1)": false, "(target 2)": true, "(target 10001)": true} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
