// Package desired computes whether a target should be awake. The result is a pure
// function of the config, the requests and the time, so a late, lost or duplicate
// message cannot change it.
//
// In order of precedence:
//
//	released, protected or Autopilot   awake
//	a wake request                     awake
//	not selected, or undetermined      unchanged until the stored wake time, then awake
//	a sleep request                    asleep; after the grace period unless it names the cluster
//	the schedule                       as scheduled, after the grace period
//	no schedule                        awake
//
// A sleep request that names a cluster also applies to its namespaces. A cluster that
// should be asleep keeps its infrastructure awake while one of its namespaces is awake.
package desired

import (
	"cmp"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/state"
)

// Reason is the cause of a desired state.
type Reason string

// The reasons. The values appear in `curfew status --json` and in audit records.
const (
	BySchedule    Reason = "schedule"
	ByRequest     Reason = "request"
	ByNamespace   Reason = "namespace"
	NoSchedule    Reason = "no schedule"
	InGracePeriod Reason = "grace"
	Protected     Reason = "protected"
	Autopilot     Reason = "autopilot"
	Released      Reason = "released"
	Deselected    Reason = "not in the config"
	Undetermined  Reason = "in doubt"
)

const (
	// defaultWakeTimeout is the time allowed for a wake that has no scheduled deadline.
	defaultWakeTimeout = 15 * time.Minute
	// minWakeTimeout keeps a short lead from making every wake late.
	minWakeTimeout = 10 * time.Minute
)

// State is the desired state of a target at one time.
type State struct {
	Rule
	Awake  bool
	Reason Reason
	Hold   request.Hold // set if Reason is ByRequest, or ByNamespace for a held namespace
	// NeededBy is the namespace that keeps the cluster awake, if Reason is ByNamespace.
	NeededBy string
	// InfrastructureOnly means that the cluster is awake only for its namespace targets, and its other workloads sleep.
	InfrastructureOnly bool
	// Holds are the target's holds, with default end times resolved if the schedule is known.
	Holds      request.Holds
	Membership state.Membership

	Since time.Time // when this state became the desired one; zero if unknown
	// SleepRequestedAt is the time of the latest sleep request or scheduled sleep. A config update does not count.
	SleepRequestedAt time.Time
	// ScaleDownAllowed is true if the target should be asleep, and no guard forbids changes.
	ScaleDownAllowed bool
	// DryRunAsleep means that the target would be asleep if its target did not set dry_run.
	DryRunAsleep bool

	Next    time.Time // when the desired state changes next; zero if never
	ReadyBy time.Time // the deadline of the current or next wake

	changedAt time.Time // when the holds of a namespace's cluster last changed
}

// Compute returns the desired state at now of a target with the given rule and summary.
func Compute(rule Rule, s state.Summary, now time.Time) State {
	d := State{Rule: rule, Holds: s.Requests, Membership: s.Membership}
	if rule.SelectionErr == nil {
		d.Membership = computeMembership(rule.Target, s.Membership, now)
		if rule.Target != nil {
			d.Holds = d.Holds.ResolveEndTimes(rule.Target.Schedule)
		}
	}
	ownHolds := d.Holds
	if rule.Parent != nil {
		d.applyClusterSleep(now)
	}
	switch wakeHolds := d.Holds.ListActive(request.KindWake, now); {
	case rule.Exemption != "":
		d.setAwake(rule.Exemption, rule.ConfigWrittenAt)
	case len(wakeHolds) > 0:
		d.Hold = wakeHolds[0]
		d.setAwake(ByRequest, d.Hold.GetStart())
		if !d.Hold.From.IsZero() {
			d.ReadyBy = getHoldDeadline(d.Hold)
		}
		d.Next = d.findNextSleep(now)
	case rule.Target == nil:
		d.applyStoredWakeTime(s, now)
	default:
		d.applySchedule(now)
	}
	if hold, isFuture := d.Holds.FindNextFuture(now); isFuture && !d.Awake && (d.Next.IsZero() || hold.GetStart().Before(d.Next)) {
		d.Next, d.ReadyBy = hold.GetStart(), getHoldDeadline(hold)
	}
	d.applySleepGuards(s)
	d.applyNamespaceNeeds(s, now)
	d.Holds = ownHolds
	return d
}

// getHoldDeadline returns the deadline of the wake for a hold that has a From.
func getHoldDeadline(hold request.Hold) time.Time {
	return schedule.MaxTime(hold.From, hold.GetStart().Add(minWakeTimeout))
}

func computeMembership(target *config.Target, previous state.Membership, now time.Time) state.Membership {
	if target == nil {
		return state.Membership{}
	}
	membership := state.Membership{Managed: true, Team: target.Team, HasNamespaces: len(target.Namespaces) > 0}
	if target.Schedule != nil {
		if membership.Schedule = target.Schedule.Name; target.Schedule.IsSleepOnly() {
			membership.JoinedAt = cmp.Or(previous.JoinedAt, now)
		}
	}
	return membership
}

func (d *State) setAwake(reason Reason, since time.Time) {
	d.Awake, d.Reason, d.Since = true, reason, since
	if !since.IsZero() {
		d.ReadyBy = since.Add(defaultWakeTimeout)
	}
}

// applyStoredWakeTime handles a target that the config does not, or may not, select.
func (d *State) applyStoredWakeTime(s state.Summary, now time.Time) {
	d.Reason = Deselected
	if d.SelectionErr != nil {
		d.Reason = Undetermined
	}
	switch {
	case !s.Phase.IsDown(), s.WakeAt.IsZero() && d.SelectionErr == nil:
		d.Awake = true
	case !s.WakeAt.IsZero() && !now.Before(s.WakeAt):
		d.Awake, d.Since, d.ReadyBy = true, s.WakeAt, s.ReadyBy
	default:
		d.Next, d.ReadyBy = s.WakeAt, s.ReadyBy
	}
}

// applySchedule handles a selected cluster without an active wake hold.
func (d *State) applySchedule(now time.Time) {
	span := d.getSpan(now)
	since := schedule.MaxTime(span.Since, d.Holds.GetLastChangeTime(now), d.ConfigWrittenAt, d.changedAt)
	switch sleepHolds := d.Holds.ListActive(request.KindSleep, now); {
	case len(sleepHolds) == 0 && span.Phase == schedule.Awake:
		d.setAwake(BySchedule, since)
		d.ReadyBy, d.Next = schedule.MaxTime(span.ReadyBy, since.Add(minWakeTimeout)), d.findNextSleep(now)
		if d.Target.Schedule == nil {
			d.Reason = NoSchedule
		}
		return
	case now.Before(d.getGraceEnd(now)):
		d.setAwake(InGracePeriod, time.Time{})
		d.Next = d.findNextSleep(now)
		return
	case len(sleepHolds) > 0:
		d.Hold = sleepHolds[len(sleepHolds)-1]
		d.Reason, d.SleepRequestedAt = ByRequest, d.Hold.Published
		d.Since = schedule.MaxTime(d.Hold.Published, d.Holds.GetLastChangeTime(now))
	default:
		d.Reason, d.Since = BySchedule, schedule.MaxTime(since, d.getGraceEnd(now))
	}
	if span.Phase == schedule.Asleep && span.Since.After(d.ConfigWrittenAt) {
		d.SleepRequestedAt = schedule.MaxTime(d.SleepRequestedAt, span.Since)
	}
	d.ScaleDownAllowed = true
	d.Next, d.ReadyBy = d.findNextWake(now)
}

// applySleepGuards forbids a scale-down under dry_run or uncertainty. A target that is asleep stays asleep.
func (d *State) applySleepGuards(s state.Summary) {
	isDryRun := d.Target != nil && d.Target.DryRun
	if d.Awake || !isDryRun && d.SelectionErr == nil && s.Corruption == nil && d.Metadata != nil {
		return
	}
	d.ScaleDownAllowed, d.DryRunAsleep = false, isDryRun && s.Phase == state.Awake
	if !s.Phase.IsDown() {
		d.Awake = true
		if !isDryRun {
			d.Reason = Undetermined
		}
	}
}

func (d *State) getSpan(t time.Time) schedule.Span {
	if d.Target.Schedule == nil {
		return schedule.Span{Phase: schedule.Awake}
	}
	return d.Target.Schedule.GetSpan(t, d.Membership.JoinedAt)
}

// getGraceEnd returns the end of a new cluster's grace period. It is zero if a
// sleep request that names the target is active at t.
func (d *State) getGraceEnd(t time.Time) time.Time {
	if d.Metadata == nil || slices.ContainsFunc(d.Holds.ListActive(request.KindSleep, t), func(hold request.Hold) bool { return hold.NamesTarget }) {
		return time.Time{}
	}
	return d.Metadata.Created.Add(d.Target.Grace)
}

// findNextWake returns the start and the deadline of the next wake of a target that should be asleep at now.
func (d *State) findNextWake(now time.Time) (start, readyBy time.Time) {
	start, hasEnd := d.getHoldsEnd(request.KindSleep, now)
	if hasEnd && d.getSpan(start).Phase == schedule.Asleep {
		start = d.Target.Schedule.NextWake(start)
	}
	if start.IsZero() {
		return start, start
	}
	return start, schedule.MaxTime(d.getSpan(start).ReadyBy, start.Add(minWakeTimeout))
}

// findNextSleep returns the start of the next sleep of a target that should be awake at now.
func (d *State) findNextSleep(now time.Time) time.Time {
	start := d.findSleepAfterHolds(now)
	// A hold that has not started yet can postpone that sleep.
	for !start.IsZero() && len(d.Holds.ListActive(request.KindWake, start)) > 0 {
		start = d.findSleepAfterHolds(start)
	}
	return start
}

// findSleepAfterHolds returns the first sleep after the wake holds that are active at now.
func (d *State) findSleepAfterHolds(now time.Time) time.Time {
	start, hasEnd := d.getHoldsEnd(request.KindWake, now)
	if !hasEnd || d.Target == nil {
		return time.Time{}
	}
	switch start = schedule.MaxTime(start, d.getGraceEnd(start)); {
	case len(d.Holds.ListActive(request.KindSleep, start)) > 0 || d.getSpan(start).Phase == schedule.Asleep:
		return start
	case d.Target.Schedule == nil:
		return time.Time{}
	}
	return d.Target.Schedule.NextSleep(start)
}

// getHoldsEnd returns when the last active hold of a kind ends, or now if there is none.
func (d *State) getHoldsEnd(kind request.Kind, now time.Time) (end time.Time, hasEnd bool) {
	end = now
	for _, hold := range d.Holds.ListActive(kind, now) {
		if hold.Until.IsZero() {
			return time.Time{}, false
		}
		end = schedule.MaxTime(end, hold.Until)
	}
	return end, true
}

// NewOrigin returns the audit origin of a transition to d that starts at now.
func (d State) NewOrigin(now time.Time) audit.Origin {
	origin := audit.Origin{Cause: audit.BySchedule, Schedule: d.Membership.Schedule, Team: d.Membership.Team, DueAt: cmp.Or(d.Since, now)}
	if d.Direction() == resource.Wake {
		origin.ReadyBy = cmp.Or(d.ReadyBy, now.Add(defaultWakeTimeout))
	}
	switch hold := d.Hold; {
	case d.Reason == ByRequest, d.Reason == ByNamespace && hold.Kind == request.KindWake:
		origin.Cause, origin.RequestID, origin.Actor, origin.Verified, origin.Reason = audit.ByRequest, hold.ID, hold.Actor, hold.Verified, hold.Reason
	case d.Reason == ByNamespace:
		origin.Reason = "namespace " + d.NeededBy
	case d.Reason != BySchedule:
		origin.Reason = string(d.Reason)
	}
	return origin
}
