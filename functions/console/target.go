package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

const (
	targetHistoryLimit = 12
	// maxListedResources limits each table of a target. The resources that are not ready come first.
	maxListedResources = 50
	// maxProgressAge keeps a page that stays open from reporting the end of a hold as a failure.
	maxProgressAge = 45 * time.Minute
	// maxLinkedExtension limits the duration that a link can propose.
	maxLinkedExtension = 24 * time.Hour
)

// holdRow is the text of one hold.
type holdRow struct {
	service.Hold
	Target       resource.Ref
	Period       string
	IsCancelable bool
}

func newHoldRow(v *viewer, target resource.Ref, hold service.Hold) holdRow {
	return holdRow{Hold: hold, Target: target, Period: formatPeriod(v, hold.From, hold.Until)}
}

// formatPeriod describes a hold's period. Both times can be zero.
func formatPeriod(v *viewer, from, until time.Time) string {
	text := "with no end time"
	if !until.IsZero() {
		text = "until " + v.FormatTime(until)
	}
	if !from.IsZero() {
		text = "from " + v.FormatTime(from) + " " + text
	}
	return text
}

// resourceTable lists the resources of one category.
type resourceTable struct {
	Title        string
	Rows         []service.ResourceStatus
	OmittedCount int
}

type targetPage struct {
	layout
	targetRow
	Status   service.TargetStatus
	Progress *requestProgress // of the request that the viewer has just sent

	WakeDenial     string // why the viewer may not wake the target
	MaySleep       bool
	WakeButtons    []*wakeButton
	ProposedButton *wakeButton // from a warning's link

	Holds      []holdRow
	Namespaces []targetRow
	Resources  []resourceTable

	Timeline    []timelineWeek
	TimelineErr error // why the past is missing
	History     []historyRow
	HistoryErr  error
}

func (h *handler) serveTarget(w http.ResponseWriter, r *http.Request) error {
	ctx, now := r.Context(), h.service.Clock.Now()
	ref, err := parseTargetPath(r)
	if err != nil {
		return err
	}
	var (
		page        targetPage
		reads       sync.WaitGroup
		transitions []auditlog.Header
		history     service.HistoryResult
	)
	reads.Go(func() {
		transitions, page.TimelineErr = h.service.ListTransitions(ctx, ref, now.Add(-timelineLookback))
	})
	reads.Go(func() {
		history, page.HistoryErr = service.QueryHistory(ctx, h.service.Rollups.Archive, service.HistoryQuery{
			Targets: []resource.Ref{ref}, Since: now.AddDate(0, 0, -defaultHistoryDays), Limit: targetHistoryLimit, Summarize: true,
		})
	})
	reads.Go(func() {
		// The progress is read before the status, so that a finished request is never shown beside an older status.
		page.Progress = h.findProgress(ctx, r.URL.Query().Get("request"), ref)
		page.Status, err = h.service.GetTargetStatus(ctx, ref)
	})
	v := h.loadViewer(r)
	if reads.Wait(); err != nil {
		return err
	}
	page.layout = h.newLayout(v, "Fleet", getShortName(ref)+" ("+string(page.Status.Phase)+")")
	page.targetRow, page.History = newTargetRow(v, page.Status), listHistoryRows(v, history)
	var pastSpans []span
	if page.TimelineErr == nil {
		pastSpans = listPastSpans(page.Status, transitions, v.Now)
	}
	page.Timeline = newTimeline(v, page.Status, pastSpans)
	page.addActions(ctx, r.URL.Query().Get("extend"))
	page.addResources()
	page.RefreshSeconds = idleRefreshSeconds
	if page.Phase.IsTransitioning() && len(page.Problems) == 0 || page.Progress != nil && !page.Progress.IsFinished() {
		page.RefreshSeconds = progressRefreshSeconds
	}
	return h.assets.writePage(w, http.StatusOK, "target", page)
}

// findProgress returns nil unless requestID is a recent request for ref.
func (h *handler) findProgress(ctx context.Context, requestID string, ref resource.Ref) *requestProgress {
	envelope, err := h.findRequest(ctx, requestID)
	isRelevant := slices.Contains(envelope.Targets, ref) && h.service.Clock.Now().Sub(envelope.Request.Published) < maxProgressAge
	if errors.Is(err, errUnknownRequest) || err == nil && !isRelevant {
		return nil
	}
	var progress requestProgress
	if err == nil {
		progress, err = h.getProgress(ctx, envelope.Request, ref)
	}
	if err != nil {
		progress.Status, progress.Message = statusInProgress, "cannot read the progress: "+err.Error()
	}
	return &progress
}

// addActions adds the actions that the viewer may take. extension is the duration that a link proposes, if any.
func (p *targetPage) addActions(ctx context.Context, extension string) {
	for _, hold := range p.Status.Holds {
		row := newHoldRow(p.viewer, p.Target, hold)
		row.IsCancelable = p.AuthorizeCancel(ctx, p.Team, hold.Actor, hold.Verified) == nil
		p.Holds = append(p.Holds, row)
	}
	if err := p.Authorize(ctx, request.KindWake, p.Team); err != nil {
		p.WakeDenial = err.Error()
		return
	}
	p.MaySleep = p.Authorize(ctx, request.KindSleep, p.Team) == nil
	for _, duration := range []time.Duration{time.Hour, 2 * time.Hour} {
		if button := newWakeButton(p.viewer, p.Status, duration); button != nil {
			p.WakeButtons = append(p.WakeButtons, button)
		}
	}
	if duration, err := format.ParseDuration(extension); err == nil && duration > 0 && duration <= maxLinkedExtension {
		p.ProposedButton = newWakeButton(p.viewer, p.Status, duration)
	}
}

func (p *targetPage) addResources() {
	for _, namespace := range p.Status.Namespaces {
		p.Namespaces = append(p.Namespaces, newTargetRow(p.viewer, namespace))
	}
	workloads, databases, vms := resourceTable{Title: "Workloads"}, resourceTable{Title: "Databases"}, resourceTable{Title: "VMs"}
	for _, isReady := range []bool{false, true} {
		for _, status := range p.Status.Resources {
			table := &workloads
			switch status.Kind {
			case audit.DatabaseKind:
				table = &databases
			case audit.VMKind:
				table = &vms
			}
			switch {
			case status.Ready != isReady:
			case len(table.Rows) < maxListedResources:
				table.Rows = append(table.Rows, status)
			default:
				table.OmittedCount++
			}
		}
	}
	p.Resources = slices.DeleteFunc([]resourceTable{workloads, databases, vms}, func(table resourceTable) bool { return len(table.Rows) == 0 })
}

// ListConditions returns what the transition is waiting for, except what a problem already quotes.
func (p targetPage) ListConditions() []service.Condition {
	return slices.DeleteFunc(slices.Clone(p.Status.Conditions), func(condition service.Condition) bool {
		return slices.ContainsFunc(p.Problems, func(problem string) bool { return strings.Contains(problem, condition.Message) })
	})
}

// IsAsleep reports whether curfew has stopped a resource, and is not restoring it.
func (p targetPage) IsAsleep(status service.ResourceStatus) bool {
	isWorkload := status.Namespace != ""
	return status.Saved != "" && !status.IsModifiedExternally && (p.Status.DesiredPhase == state.Asleep || isWorkload && p.Status.InfrastructureOnly)
}

// GetWakeVerb returns the label for a wake request.
func (p targetPage) GetWakeVerb() string {
	if needsWake(p.Status) {
		return "Wake"
	}
	return "Keep awake"
}

// IsUp reports whether the target is awake or should be, so that a sleep would change something.
func (p targetPage) IsUp() bool {
	return p.Phase != state.Asleep || p.Status.DesiredPhase == state.Awake
}

// GetMinTime returns the earliest value of a datetime-local input.
func (p targetPage) GetMinTime() string { return p.Now.Format("2006-01-02T15:04") }

// FormatCompletion describes the completed request of Progress.
func (p targetPage) FormatCompletion() string {
	isBooking := slices.ContainsFunc(p.Status.Holds, func(hold service.Hold) bool { return hold.ID == p.Progress.ID && hold.From.After(p.Now) })
	switch {
	case isBooking:
		return "The wake is booked"
	case p.Progress.Action == request.KindWake:
		return "Ready"
	case p.Progress.Action == request.KindCancel:
		return "The hold is cancelled"
	case p.Progress.Action == request.KindResume:
		return "Returned to the schedule"
	}
	return "The sleep is complete"
}
