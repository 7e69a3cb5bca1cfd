package console

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
)

const (
	historyPageSize = 50
	// defaultHistoryDays bounds the search for a filter with few matches.
	defaultHistoryDays = 30
)

// historyRow is the text of one record. Its actor and reason are separate from curfew's own
// text, so that a reason cannot imitate the verification of an actor.
type historyRow struct {
	service.HistoryRow
	When, Summary string
	Ref           resource.Ref // zero unless the record has exactly one target
	Requester     service.Requester
	Reason        string
}

// listHistoryRows returns the records of result, newest first.
func listHistoryRows(v *viewer, result service.HistoryResult) []historyRow {
	var rows []historyRow
	for _, row := range slices.Backward(result.ListRows(func(resource.Ref) *time.Location { return v.Now.Location() })) {
		rows = append(rows, newHistoryRow(v, row))
	}
	return rows
}

func newHistoryRow(v *viewer, text service.HistoryRow) historyRow {
	record := text.Record
	row := historyRow{HistoryRow: text, When: v.FormatTime(record.Time), Ref: record.GetTarget(), Summary: text.Details}
	if len(record.Clusters) == 1 {
		row.Ref = record.Clusters[0]
	}
	if record.Cause == audit.ByRequest && slices.Contains([]audit.Action{audit.Request, audit.Sleep, audit.Wake}, record.Action) {
		row.Requester, row.Reason = service.Requester{Actor: record.Actor, Verified: record.Verified}, record.Reason
		record.Actor, record.Reason = "", ""
		row.Summary = record.FormatSummary(v.Now.Location())
	}
	switch reason := record.ClusterReasons[row.Ref]; {
	case record.Action == audit.Alert && reason != "":
		row.Resource, row.Summary = record.Alert, reason
	case record.Is(audit.Request, audit.Accepted) && record.Hold.PlacesHold():
		row.Summary = string(record.Hold) + " " + formatPeriod(v, record.From, record.Until)
	}
	return row
}

type historyPage struct {
	layout
	Query      url.Values
	Filters    []selectField
	Since      time.Time
	IsFiltered bool
	Rows       []historyRow
	Problem    string // why the filters are invalid
	Pagination pagination
}

func (h *handler) serveHistory(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	parameters := r.URL.Query()
	page := historyPage{layout: h.newLayout(v, "History", "History"), Query: parameters, IsFiltered: len(parameters) > 0, Filters: []selectField{
		newSelectField(parameters, "team", slices.Sorted(maps.Keys(v.Config.Teams))),
		newSelectField(parameters, "action", audit.ListActions()),
		newSelectField(parameters, "outcome", audit.ListOutcomes()),
		newSelectField(parameters, "cause", audit.ListCauses()),
	}}
	query, err := h.parseHistoryQuery(r.Context(), v, parameters)
	if err != nil && getStatusCode(err) < http.StatusInternalServerError {
		page.Problem = err.Error()
		return h.assets.writePage(w, getStatusCode(err), "history", page)
	} else if err != nil {
		return err
	}
	page.Since = query.Since
	if page.Rows, page.Pagination.NextURL, err = h.loadHistoryPage(r, v, query); err != nil {
		return err
	}
	if parameters.Has("before") {
		page.Pagination.PreviousURL = replaceParameter(r, "before", "")
	}
	return h.assets.writePage(w, http.StatusOK, "history", page)
}

func (h *handler) parseHistoryQuery(ctx context.Context, v *viewer, parameters url.Values) (service.HistoryQuery, error) {
	query := service.HistoryQuery{
		Team: parameters.Get("team"), Actor: strings.TrimSpace(parameters.Get("actor")), Action: audit.Action(parameters.Get("action")),
		Outcome: audit.Outcome(parameters.Get("outcome")), Cause: audit.Cause(parameters.Get("cause")),
	}
	lastDay, err := parseDate(parameters.Get("to"), v.Now)
	if err != nil {
		return query, err
	}
	query.Until = format.GetStartOfDay(lastDay, 1)
	if query.Since, err = parseDate(parameters.Get("from"), format.GetStartOfDay(lastDay, -defaultHistoryDays)); err != nil {
		return query, err
	}
	selector, err := service.ParseSelector(strings.Fields(parameters.Get("target")), "", "")
	if err != nil {
		return query, err
	}
	query.Targets, err = h.service.ResolveTargets(ctx, selector)
	return query, err
}

// parseDate returns the start of a date in the time zone of fallback, or fallback if text is empty.
func parseDate(text string, fallback time.Time) (time.Time, error) {
	if text == "" {
		return fallback, nil
	}
	date, err := time.ParseInLocation(time.DateOnly, text, fallback.Location())
	if err != nil {
		return date, newInputError(fmt.Errorf("%.40q is not a date such as 2027-03-26", text))
	}
	return date, nil
}

// loadHistoryPage returns the page after the cursor in the parameter "before", and the URL of the next page.
//
// A cursor is a second, and the number of that second's records that earlier pages have shown.
// A time alone would not do, because one sleep of the fleet has hundreds of records with the same time.
func (h *handler) loadHistoryPage(r *http.Request, v *viewer, query service.HistoryQuery) (rows []historyRow, nextURL string, err error) {
	const maxShownCount = 20 * historyPageSize
	var second int64
	var shownCount int
	if _, err := fmt.Sscanf(r.URL.Query().Get("before"), "%d-%d", &second, &shownCount); err == nil {
		query.Until = time.Unix(second+1, 0)
	}
	if shownCount < 0 || shownCount > maxShownCount {
		return nil, "", newStatusErrorf(http.StatusBadRequest, "more than %d records have the same time; select a target or a team", maxShownCount)
	}
	query.Limit, query.Summarize = shownCount+historyPageSize, true
	result, err := service.QueryHistory(r.Context(), h.service.Rollups.Archive, query)
	if rows = listHistoryRows(v, result); result.Truncated {
		lastSecond := rows[len(rows)-1].Time.Unix()
		firstIndex := slices.IndexFunc(rows, func(row historyRow) bool { return row.Time.Unix() == lastSecond })
		nextURL = replaceParameter(r, "before", fmt.Sprintf("%d-%d", lastSecond, len(rows)-firstIndex))
	}
	return rows[min(shownCount, len(rows)):], nextURL, err
}
