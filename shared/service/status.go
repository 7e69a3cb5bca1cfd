package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
)

// PhaseUnknown is the phase of a target that could not be read.
const PhaseUnknown state.Phase = "unknown"

// maxTransitionDelay is how long a transition may take to start. Ticks run every minute.
const maxTransitionDelay = 3 * time.Minute

// StatusOptions configures [Service.GetStatus].
type StatusOptions struct {
	// SkipNodeCounts omits the Compute calls of a fleet's status, and with them RunningNodeCount and NodeMismatch.
	SkipNodeCounts bool
}

// StatusReport is the status of the selected targets.
type StatusReport struct {
	Targets  []TargetStatus
	Config   *config.Config // empty unless a valid config is stored
	Released bool
	// FleetErrors are the errors that belong to no single target: those of the config and of unlisted projects.
	FleetErrors []error
	// Err is non-nil if the config or a target has a problem or could not be read.
	Err error
}

// GetStatus returns the status of the selected targets, with a bounded number of calls per
// project. For a selector with a single name, it returns the detailed status of that target.
func (s *Service) GetStatus(ctx context.Context, selector Selector, options StatusOptions) (StatusReport, error) {
	lister, err := s.newProjectLister(ctx, selector.getProject())
	if err != nil {
		return StatusReport{}, err
	}
	fleet, configErr := lister.List(ctx), checkStoredConfig(lister.Config)
	report := StatusReport{Config: lister.Config.Config, Released: lister.Config.Released}
	sizeErr := fleet.CheckSize()
	if sizeErr != nil {
		sizeErr = ProblemError{sizeErr}
	}
	entries, err := selector.selectManaged(fleet)
	switch {
	case err != nil:
		return report, errors.Join(err, configErr)
	case selector.IsSingleName():
		status, err := s.getDetailedStatus(ctx, lister, fleet, entries[0])
		if err != nil {
			return report, err
		}
		report.Targets, fleet.ProjectErrors = []TargetStatus{status}, nil // the status has its own error
	default:
		report.Targets = s.getFleetStatus(ctx, lister, fleet, entries, options)
	}
	report.FleetErrors = slices.DeleteFunc([]error{configErr, sizeErr, joinProjectErrors(fleet)}, func(err error) bool { return err == nil })
	report.Err = errors.Join(errors.Join(report.FleetErrors...), checkStatuses(report.Targets, fleet))
	return report, nil
}

// GetTargetStatus returns the detailed status of one target. It reads only that target's project.
func (s *Service) GetTargetStatus(ctx context.Context, ref resource.Ref) (TargetStatus, error) {
	lister, fleet, entry, err := s.findTarget(ctx, ref)
	if err != nil {
		return TargetStatus{}, err
	}
	return s.getDetailedStatus(ctx, lister, fleet, entry)
}

// findTarget returns the entry of a managed target, and the inventory of its project.
func (s *Service) findTarget(ctx context.Context, ref resource.Ref) (lister inventory.Lister, fleet inventory.Inventory, entry inventory.Entry, err error) {
	if lister, err = s.newProjectLister(ctx, ref.Cluster.Project); err != nil {
		return lister, fleet, entry, err
	}
	fleet = lister.List(ctx)
	index := slices.IndexFunc(fleet.Entries, func(entry inventory.Entry) bool { return entry.Ref == ref && entry.IsManaged() })
	if index < 0 {
		return lister, fleet, entry, cmp.Or(fleet.ProjectErrors[ref.Cluster.Project], newNotFoundErrorf("%s %s is not managed", ref.Noun(), ref))
	}
	return lister, fleet, fleet.Entries[index], nil
}

// checkStatuses returns an error if a status has a problem, or is incomplete although its project was listed.
func checkStatuses(statuses []TargetStatus, fleet inventory.Inventory) error {
	problemCount, unreadableByError := 0, map[string][]string{} // one project's clusters usually share an error
	for _, status := range statuses {
		if status.hasProblem() {
			problemCount++
		}
		if status.Error != "" && fleet.ProjectErrors[status.Cluster.Project] == nil {
			unreadableByError[status.Error] = append(unreadableByError[status.Error], status.Target.String())
		}
	}
	var errs []error
	for _, message := range slices.Sorted(maps.Keys(unreadableByError)) {
		errs = append(errs, fmt.Errorf("cannot read %s: %s", format.FormatList(unreadableByError[message]), message))
	}
	if problemCount > 0 {
		errs = append(errs, NewProblemf("problems in %d of %s", problemCount, format.FormatCount(len(statuses), "target")))
	}
	return errors.Join(errs...)
}

// RequiresAttention reports whether the target has a problem or could not be read.
func (t TargetStatus) RequiresAttention() bool { return t.hasProblem() || t.Error != "" }

func (t TargetStatus) hasProblem() bool {
	return len(t.Problems) > 0 || slices.ContainsFunc(t.Namespaces, TargetStatus.hasProblem)
}

// newTargetStatus derives a status from entry. observed is nil if the node counts are unknown.
func newTargetStatus(entry inventory.Entry, lister inventory.Lister, observed *cluster.Cluster, saved nodepool.State) TargetStatus {
	summary, desiredState := entry.Stored.Summary, entry.Desired
	status := TargetStatus{
		TargetID: newTargetID(entry.Ref), Team: desiredState.Membership.Team, NeededBy: desiredState.NeededBy, InfrastructureOnly: summary.InfrastructureOnly && !summary.Phase.IsDown(),
		Entry: entry,
		Phase: summary.Phase, Since: summary.EndedAt, DesiredPhase: state.Asleep, Reason: desiredState.Reason,
		Schedule: desiredState.Membership.Schedule, DryRun: desiredState.TargetOrEmpty().DryRun && summary.Phase == state.Awake,
		NextTransitionAt: desiredState.Next, LocalNow: toScheduleTime(lister.Now, entry, lister.Config.Config),
		ScheduleDefinition: desiredState.TargetOrEmpty().Schedule, Holds: listCurrentHolds(desiredState.Holds, lister.Now),
	}
	if desiredState.Reason == desired.ByRequest || desiredState.Reason == desired.ByNamespace && desiredState.Hold.Kind == request.KindWake {
		status.Requester = &Requester{desiredState.Hold.Actor, desiredState.Hold.Verified}
	}
	if desiredState.Awake && !desiredState.DryRunAsleep {
		status.DesiredPhase = state.Awake
	}
	if status.DesiredPhase == state.Asleep && desiredState.Reason == desired.BySchedule {
		status.Holiday = findHolidayName(status.ScheduleDefinition, lister.Now, desiredState.Next)
	}
	if summary.Phase.IsTransitioning() {
		status.Since, status.Conditions = summary.DueAt, newConditions(summary.Conditions)
	}
	if desiredState.Reason == desired.Undetermined && !summary.Phase.IsDown() {
		status.NextTransitionAt = time.Time{} // computed for a sleep that is now blocked
	}
	if observed != nil && !observed.Autopilot && !entry.Stored.IsSummaryMissing() {
		status.compareNodes(entry, observed, saved)
		entry.Stored.WakeCheck.RunningPools = nil // this observation is newer than the last wake readiness check
	}
	for _, problem := range entry.ListProblems(lister.Now) {
		status.Problems = append(status.Problems, problem.Message)
	}
	if entry.NamespacesErr != nil {
		status.Error = "listing the namespaces: " + entry.NamespacesErr.Error()
	}
	switch {
	case entry.Absent:
		status.Phase, status.Since, status.NextTransitionAt = state.Gone, time.Time{}, time.Time{}
	case entry.ListErr != nil:
		status.setUnknown(entry.ListErr)
	case entry.Stored.IsSummaryMissing():
		status.setUnknown(errors.New("the state object has no summary metadata; the next tick writes it"))
		status.LastKnownPhase = ""
	case desiredState.NextAction(summary, lister.Now) == desired.ActionStart && !desiredState.Since.IsZero() && lister.Now.Sub(desiredState.Since) >= maxTransitionDelay:
		status.Problems = append(status.Problems, fmt.Sprintf("the transition to %s was due at %s and has not started: run `curfew doctor`",
			status.DesiredPhase, format.FormatLocalTime(desiredState.Since, status.LocalNow)))
	}
	return status
}

// findHolidayName returns the first holiday that cancels an awake window from the date of now until wakeAt, or "".
func findHolidayName(definition *schedule.Schedule, now, wakeAt time.Time) string {
	for day := now; day.Before(wakeAt); day = format.GetStartOfDay(day.In(definition.Location()), 1) {
		if holiday, ok := definition.FindHoliday(day); ok {
			return holiday.Name
		}
	}
	return ""
}

func (t *TargetStatus) setUnknown(cause error) {
	if t.Phase != PhaseUnknown {
		t.Phase, t.LastKnownPhase = PhaseUnknown, t.Phase
	}
	t.Since, t.Error = time.Time{}, cause.Error()
}
