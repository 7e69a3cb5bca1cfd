package desired

import (
	"slices"
	"time"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// Action is what brings a target to its desired state.
type Action int

// The actions, in order of precedence after ActionNone.
const (
	ActionNone         Action = iota
	ActionStart               // start a transition in the desired direction
	ActionContinue            // plan the next changes of the transition in progress
	ActionRecordDryRun        // record the transition of a target that sets dry_run
)

// NextAction returns the action that a target with the given summary needs at
// now. Ticks, the controller, --direct and dry runs all decide by it.
//
// A completed sleep restarts only for a later request or scheduled sleep, so an
// external resize during the sleep is kept until the next transition.
func (d State) NextAction(s state.Summary, now time.Time) Action {
	isSleepRequestNew := d.SleepRequestedAt.After(s.EndedAt) && d.SleepRequestedAt.After(s.DueAt)
	isRecheckDue := !s.RecheckAt.IsZero() && !now.Before(s.RecheckAt)
	switch {
	case s.Phase == state.Gone:
		return ActionNone
	case d.Awake && (s.Phase.IsDown() || d.InfrastructureOnly != s.InfrastructureOnly),
		d.ScaleDownAllowed && (!s.Phase.IsDown() || s.Phase == state.Asleep && isSleepRequestNew):
		return ActionStart
	case d.Awake && s.Phase == state.Waking,
		d.ScaleDownAllowed && (s.Phase == state.Sleeping || isRecheckDue):
		return ActionContinue
	case d.HasDryRunTransition(s.Status):
		return ActionRecordDryRun
	}
	return ActionNone
}

// HasDryRunTransition reports whether the stored DryRunAsleep is known to be out of date.
func (d State) HasDryRunTransition(s state.Status) bool {
	return d.Metadata != nil && d.SelectionErr == nil && d.DryRunAsleep != s.DryRunAsleep
}

// Direction returns the direction of the desired state, which for a target that
// sets dry_run is the direction that is only recorded.
func (d State) Direction() resource.Direction {
	if d.Awake && !d.DryRunAsleep {
		return resource.Wake
	}
	return resource.Sleep
}

// Owner returns the function that is responsible for the target.
func (d State) Owner() deployment.Function {
	if d.Awake {
		return deployment.ScaleUp
	}
	return deployment.ScaleDown
}

// IsWakeCheckDue reports whether the target needs a wake readiness check at now.
func (d State) IsWakeCheckDue(s state.Status, now time.Time) bool {
	return !d.Awake && s.Phase.IsDown() && !now.Before(s.WakeCheck.NextAt)
}

// UpdateStatus copies into s what must outlive the config: the membership, the
// end times of the holds, and the time of the next wake.
func (d State) UpdateStatus(s *state.Status) {
	s.Membership, s.Requests = d.Membership, d.Holds
	if !d.Awake && s.Phase.IsDown() {
		s.WakeAt, s.ReadyBy = d.Next, d.ReadyBy
	}
}

// IsDue reports whether a tick of function has to reconcile the target.
func (d State) IsDue(function deployment.Function, entry state.Entry, now time.Time) bool {
	switch {
	case now.Before(entry.Lease.Until):
		return false
	case !entry.HasSummary:
		return function == d.Owner() && (entry.Exists() || d.Metadata != nil && d.Membership.Managed)
	case function == deployment.ScaleUp && d.IsWakeCheckDue(entry.Status, now):
		return true // the check has to use the permissions of the function that wakes
	case function != d.Owner():
		return false
	}
	isFlushDue := !entry.OldestRecordAt.IsZero() && !now.Before(entry.FlushAt)
	return d.NextAction(entry.Summary, now) != ActionNone || entry.HasPendingChanges || isFlushDue || d.isStatusStale(entry.Summary)
}

// isStatusStale reports whether the stored status differs from what the config and GKE now report.
func (d State) isStatusStale(s state.Summary) bool {
	if d.Metadata != nil && (d.Metadata.ID != s.ClusterID || s.Phase == state.Gone) {
		return s.Managed || d.Membership.Managed || s.NeedsRestore
	}
	if s.Phase == state.Gone {
		return false
	}
	updated := s.Status
	d.UpdateStatus(&updated)
	canResolveHold := d.Target != nil && d.SelectionErr == nil &&
		slices.ContainsFunc(s.Requests.List, request.Hold.IsUnresolved)
	return updated.Managed != s.Managed || updated.Schedule != s.Schedule || !updated.JoinedAt.Equal(s.JoinedAt) ||
		updated.Team != s.Team || updated.HasNamespaces != s.HasNamespaces || !updated.WakeAt.Equal(s.WakeAt) || canResolveHold
}
