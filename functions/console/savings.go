package console

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"

	"example.com/curfew/shared/report"
)

const (
	savingsPageSize = 25
	// reportSecurityPolicy is for the report page, which has inline styles and no script.
	reportSecurityPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
)

// listPeriodDays returns the lengths of the selectable periods. The first is the default.
func listPeriodDays() []int { return []int{7, 30, 90} }

func getPeriodDays(r *http.Request) int {
	if days, _ := strconv.Atoi(r.URL.Query().Get("days")); slices.Contains(listPeriodDays(), days) {
		return days
	}
	return listPeriodDays()[0]
}

type savingsPage struct {
	layout
	Report      report.Formatter
	Days        int
	PeriodLinks []link
	Holds       report.TruncatedRows[report.Hold]
	Targets     []report.Cluster
	Pagination  pagination
}

func (h *handler) buildReport(r *http.Request, v *viewer) (*report.Report, error) {
	return h.service.BuildReport(r.Context(), report.Options{From: v.Now.AddDate(0, 0, -getPeriodDays(r)), To: v.Now, Location: v.Now.Location(), GroupBy: report.GroupByTeam})
}

func (h *handler) serveSavings(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	result, err := h.buildReport(r, v)
	if err != nil {
		return err
	}
	page := savingsPage{layout: h.newLayout(v, "Savings", "Savings"), Report: report.Formatter{Report: result}, Days: getPeriodDays(r), Holds: report.TruncateRows(result.Holds)}
	for _, days := range listPeriodDays() {
		page.PeriodLinks = append(page.PeriodLinks, link{strconv.Itoa(days) + " days", replaceParameter(r, "days", strconv.Itoa(days)), days == page.Days})
	}
	page.Targets, page.Pagination = paginate(r, result.Clusters, savingsPageSize)
	return h.assets.writePage(w, http.StatusOK, "savings", page)
}

// serveReport serves the page that `curfew report --html` writes.
func (h *handler) serveReport(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	result, err := h.buildReport(r, v)
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := result.WriteHTML(&page); err != nil {
		return err
	}
	w.Header().Set("Content-Security-Policy", reportSecurityPolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = page.WriteTo(w) // fails only if the client has disconnected
	return nil
}
