package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

const (
	fleetPageSize        = 100
	maxConcurrentLookups = 16
)

// targetRow is the text of one target in a list.
type targetRow struct {
	Target                  resource.Ref
	Phase                   state.Phase
	State, StateDetail      string
	Reason, Next, NextDelay string
	Team                    string
	Problems                []string
	WakeButton              *wakeButton // nil if the viewer may not wake the target
}

func newTargetRow(v *viewer, status service.TargetStatus) targetRow {
	row := targetRow{
		Target: status.Target, Phase: status.Phase, State: capitalize(string(status.Phase)), Reason: capitalize(status.FormatReason()),
		StateDetail: strings.TrimLeft(strings.TrimPrefix(status.FormatCurrent(), string(status.Phase)), ", "),
		Team:        getTeam(status.Entry), Problems: status.Problems,
	}
	if status.Error != "" {
		row.Problems = append(slices.Clip(row.Problems), status.Error)
	}
	verb := "sleep"
	if status.DesiredPhase == state.Asleep {
		verb = "wake"
	}
	switch at := status.NextTransitionAt; {
	case status.Phase == state.Gone:
	case at.IsZero() && status.DesiredPhase == state.Asleep:
		row.Next = "Wakes on request"
	case at.IsZero():
		row.Next = "No sleep scheduled"
	case status.DryRun:
		row.Next = "Would " + verb + " " + v.FormatTime(at) + " (dry run)"
	default:
		row.Next, row.NextDelay = capitalize(verb)+"s "+v.FormatTime(at), v.FormatDelay(at)
	}
	return row
}

// stateFilter is one of the counters above the fleet, each of which is also a filter.
type stateFilter struct {
	link
	Value, Class string
	Count        int
	matches      func(service.TargetStatus) bool
}

func listStateFilters() []stateFilter {
	return []stateFilter{
		{Label: "Awake", Value: "awake", Class: "awake", matches: func(s service.TargetStatus) bool { return s.Phase == state.Awake }},
		{Label: "Asleep", Value: "asleep", Class: "asleep", matches: func(s service.TargetStatus) bool { return s.Phase == state.Asleep }},
		{Label: "In transition", Value: "transition", Class: "waking", matches: func(s service.TargetStatus) bool { return s.Phase.IsTransitioning() }},
		{Label: "With problems", Value: "problem", Class: "attention", matches: service.TargetStatus.RequiresAttention},
	}
}

// fleetGroup is a section of the fleet page, in display order.
type fleetGroup int

const (
	groupProblems fleetGroup = iota
	groupOwnTeams
	groupOthers
	groupCount
)

type fleetSection struct {
	Title       string
	TargetCount int // on all pages
	Rows        []targetRow
}

type fleetPage struct {
	layout
	TargetCount  int
	OwnTeams     []string
	IsAdmin      bool
	Notices      []string
	Query        url.Values
	StateFilters []stateFilter
	Filters      []selectField
	Sections     []fleetSection
	Pagination   pagination
}

func (h *handler) serveFleet(w http.ResponseWriter, r *http.Request) error {
	v := h.loadViewer(r)
	ctx, query := r.Context(), r.URL.Query()
	report, err := h.service.GetStatus(ctx, service.Selector{}, service.StatusOptions{SkipNodeCounts: true})
	if err != nil {
		return err
	}
	page := fleetPage{
		layout: h.newLayout(v, "Fleet", "Fleet"), TargetCount: len(report.Targets), Query: query, OwnTeams: listOwnTeams(ctx, v), Notices: listNotices(report),
		Filters: []selectField{
			newSelectField(query, "team", slices.Sorted(maps.Keys(v.Config.Teams))),
			newSelectField(query, "schedule", slices.Sorted(maps.Keys(v.Config.Schedules))),
		},
	}
	page.RefreshSeconds = idleRefreshSeconds
	page.IsAdmin, _ = v.IsAdmin(ctx) // the target's page explains a failed lookup
	matching := slices.DeleteFunc(report.Targets, func(status service.TargetStatus) bool { return !matchesFilters(status, query) })
	page.StateFilters, matching = applyStateFilter(r, matching)
	page.addSections(r, matching)
	return h.assets.writePage(w, http.StatusOK, "fleet", page)
}

// listNotices returns the problems that belong to no single target.
func listNotices(report service.StatusReport) []string {
	var notices []string
	if report.Released {
		notices = append(notices, "the deployment is released and manages no targets; curfew apply manages them again")
	}
	for _, err := range report.FleetErrors {
		notices = append(notices, err.Error())
	}
	return notices
}

// listOwnTeams returns the sorted teams of v. It omits a team whose group lookup fails.
func listOwnTeams(ctx context.Context, v *viewer) []string {
	teams := slices.Sorted(maps.Keys(v.Config.Teams))
	ownTeams := make([]string, len(teams))
	parallel.ForEach(teams, maxConcurrentLookups, func(index int, team string) {
		if isMember, _ := v.IsMember(ctx, team); isMember {
			ownTeams[index] = team
		}
	})
	return slices.DeleteFunc(ownTeams, func(team string) bool { return team == "" })
}

// matchesFilters applies the team, the schedule, and the search terms, all of which must occur.
func matchesFilters(status service.TargetStatus, query url.Values) bool {
	team := getTeam(status.Entry)
	if cmp.Or(query.Get("team"), team) != team || cmp.Or(query.Get("schedule"), status.Schedule) != status.Schedule {
		return false
	}
	for term := range strings.FieldsSeq(strings.ToLower(query.Get("q"))) {
		if !strings.Contains(strings.ToLower(status.Target.String()+" "+team+" "+status.Schedule), term) {
			return false
		}
	}
	return true
}

// applyStateFilter counts statuses by state, and returns those in the state that r selects.
func applyStateFilter(r *http.Request, statuses []service.TargetStatus) ([]stateFilter, []service.TargetStatus) {
	filters, selected := listStateFilters(), statuses
	for i := range filters {
		filter := &filters[i]
		var matching []service.TargetStatus
		filter.IsCurrent, filter.URL = r.URL.Query().Get("state") == filter.Value, replaceParameter(r, "state", filter.Value)
		for _, status := range statuses {
			if filter.matches(status) {
				if filter.Count++; filter.IsCurrent {
					matching = append(matching, status)
				}
			}
		}
		if filter.IsCurrent {
			selected, filter.URL = matching, replaceParameter(r, "state", "")
		}
	}
	return filters, selected
}

// addSections orders statuses by group, with the viewer's teams first in each, and adds the rows of the requested page.
func (p *fleetPage) addSections(r *http.Request, statuses []service.TargetStatus) {
	var own, others [groupCount][]*service.TargetStatus
	for i := range statuses {
		status := &statuses[i]
		if group := p.getGroup(status); slices.Contains(p.OwnTeams, getTeam(status.Entry)) {
			own[group] = append(own[group], status)
		} else {
			others[group] = append(others[group], status)
		}
	}
	sections := [groupCount]fleetSection{groupProblems: {Title: "Problems"}, groupOwnTeams: {Title: "Your teams"}, groupOthers: {Title: "Other targets"}}
	var ordered []*service.TargetStatus
	for group := range groupCount {
		sections[group].TargetCount = len(own[group]) + len(others[group])
		ordered = slices.Concat(ordered, own[group], others[group])
	}
	if sections[groupOthers].TargetCount == len(statuses) {
		sections[groupOthers].Title = "Targets"
	}
	ordered, p.Pagination = paginate(r, ordered, fleetPageSize)
	for _, status := range ordered {
		row, section := newTargetRow(p.viewer, *status), &sections[p.getGroup(status)]
		if p.Authorize(r.Context(), request.KindWake, row.Team) == nil {
			row.WakeButton = newWakeButton(p.viewer, *status, time.Hour)
		}
		section.Rows = append(section.Rows, row)
	}
	p.Sections = slices.DeleteFunc(sections[:], func(section fleetSection) bool { return len(section.Rows) == 0 })
}

func (p *fleetPage) getGroup(status *service.TargetStatus) fleetGroup {
	switch {
	case status.RequiresAttention():
		return groupProblems
	case slices.Contains(p.OwnTeams, getTeam(status.Entry)):
		return groupOwnTeams
	}
	return groupOthers
}
