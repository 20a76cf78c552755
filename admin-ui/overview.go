package adminui

import (
	"net/http"
	"slices"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/report"
)

// period is a stretch of time that the charts can show.
type period struct {
	ID, Label        string
	steps, stepHours int
}

var periods = []period{{"day", "24 hours", 24, 1}, {"week", "7 days", 28, 6}, {"month", "30 days", 30, 24}}

type overview struct {
	report.Totals
	Setup bool
	// Sockets is negative if the relay runs elsewhere.
	Sockets   int
	Period    period
	Periods   []period
	Charts    []chart
	Providers []report.ProviderStatus
	Expiring  []idp.Expiry
}

func showOverview(c *call) (err error) {
	ctx, v := c.Request().Context(), c.view()
	o := overview{Sockets: -1, Periods: periods}
	o.Period = periods[max(0, slices.IndexFunc(periods, func(p period) bool { return p.ID == c.QueryParam("period") }))]
	if c.options.Sockets != nil {
		o.Sockets = c.options.Sockets()
	}
	if o.Providers, err = c.g.Report.Providers(ctx, healthPatience); err != nil {
		return err
	}
	if o.Setup, err = c.g.Access.NeedsSetup(v); err != nil {
		return err
	}
	if o.Setup && c.visitor.Link != nil && c.visitor.Link.Setup {
		return render(c, http.StatusOK, "setup", "Set up Lanyard", o)
	}
	if o.Totals, err = c.g.Report.Totals(v); err != nil {
		return err
	}
	if o.Expiring, err = c.g.Report.Expiring(ctx, o.Providers); err != nil {
		return err
	}
	activity, err := c.g.Report.Activity(v, o.Period.steps, o.Period.stepHours)
	if err != nil {
		return err
	}
	o.Charts = []chart{
		newChart("Logins", activity, activity.Logins, eventsOf("See the logins", events.LoginStarted)),
		newChart("Certificates", activity, activity.Certificates, eventsOf("See the certificates", events.CertificateIssued)),
		newChart("Refusals", activity, activity.Refusals,
			link{"Of logins", adminArea + "/failures"}, eventsOf("Certificates", events.CertificateRefused), eventsOf("Requests", events.RequestRefused)),
	}
	o.Charts[2].Warning = true
	return render(c, http.StatusOK, "overview", "Overview", o)
}

func eventsOf(label string, kind events.Kind) link {
	return link{label, eventsPage + "?kind=" + string(kind)}
}

// chart is a bar chart in a box of Width by chartHeight.
type chart struct {
	Title, From        string
	Links              []link
	Total, Peak, Width int
	Warning            bool
	Bars               []bar
}

type bar struct {
	X, Y, Height int
	Label        string
}

const chartHeight, barPitch = 100, 10

func newChart(title string, activity report.Activity, counts []int, links ...link) chart {
	layout := "2 Jan 15:04 UTC"
	if activity.StepHours%24 == 0 {
		layout = "2 Jan"
	}
	c := chart{Title: title, Links: links, From: activity.From.Format(layout), Peak: slices.Max(counts), Width: len(counts) * barPitch}
	for i, n := range counts {
		height := 0
		if c.Total += n; n > 0 {
			height = max(3, n*chartHeight/c.Peak)
		}
		at := activity.From.Add(time.Duration(i*activity.StepHours) * time.Hour)
		c.Bars = append(c.Bars, bar{i*barPitch + 1, chartHeight - height, height, at.Format(layout) + ": " + number(n)})
	}
	return c
}
