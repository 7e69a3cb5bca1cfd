package controller

import (
	"context"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// startTransition starts the sleep or wake that d requires, if any.
func (r *batchRunner) startTransition(ctx context.Context, item *workItem, d desired.State, o *Observation) {
	s, now := item.state, o.at
	if o.err == nil && d.HasDryRunTransition(s.Status) {
		item.recordDryRunTransition(ctx, d, o)
	}
	// A wake starts without an observation, so that it is reported as late. A sleep requires one.
	if d.NextAction(s.Summary(), now) != desired.ActionStart || !d.Awake && o.err != nil {
		return
	}
	if s.Phase == state.Asleep && !d.Awake {
		// A repeated sleep that would change nothing is not a transition: EndedAt and the sleep record stay.
		if item.observe(ctx, o, o.listRelevantKinds()); o.Simulate(resource.Sleep)[0].isEmpty() {
			s.DueAt = d.SleepRequestedAt
			return
		}
	}
	if s.Phase.IsTransitioning() {
		item.recordTransitionEnd(audit.Interrupted, o)
	}
	if observed := o.getPools(); observed != nil && observed.GetReadError() == nil {
		// The transition records the sizes of scaled-down pools itself.
		item.recordRunningPools(observed, now, func(pool audit.Pool) bool { return pool.Original != nil })
	}
	s.Origin = d.NewOrigin(now)
	if d.InfrastructureOnly && !s.Phase.IsDown() {
		s.Origin.ReadyBy = time.Time{} // the infrastructure already runs, and workloads may wait an hour for Jobs
	}
	s.DueAt, s.ReadyBy, s.WakeAt, s.NodesRunningAt, s.Conditions = s.Origin.DueAt, s.Origin.ReadyBy, time.Time{}, time.Time{}, nil
	if d.Awake {
		s.WakeCheck = state.WakeCheck{}
		item.enterPhase(state.Waking, d.InfrastructureOnly, now)
	} else {
		s.WakeCheck = state.WakeCheck{NextAt: getNextWakeCheckTime(now)}
		item.enterPhase(state.Sleeping, false, now)
	}
	r.Log.Info(string(s.Phase), "cluster", item.ref, "why", d.Reason)
}

// enterPhase sets the phase, and resets the progress of each kind.
func (item *workItem) enterPhase(phase state.Phase, isInfrastructureOnly bool, now time.Time) {
	s, previous := item.state, item.state.Status
	s.Phase, s.InfrastructureOnly, s.Progress = phase, isInfrastructureOnly, state.Progress{StartedAt: now}
	s.InfrastructureReady = phase == state.Waking && s.HasNamespaces && previous.Phase == state.Awake && !previous.InfrastructureOnly
	for _, k := range item.kinds {
		// When only the infrastructure changes direction, the sleep of the workloads continues, and keeps what users have started.
		direction := getDirection(k.name, s.Status)
		if k.name != resource.Workloads || !previous.InfrastructureOnly && !isInfrastructureOnly || direction != getDirection(k.name, previous) {
			k.StartTransition(direction, now)
		}
	}
}

// getDirection returns the direction of one kind in a target with the given status.
func getDirection(name resource.Kind, status state.Status) resource.Direction {
	if status.Phase.IsDown() || name == resource.Workloads && status.InfrastructureOnly {
		return resource.Sleep
	}
	return resource.Wake
}

func (item *workItem) updateNodesRunningAt(areRunning bool, now time.Time) {
	if s := item.state; !areRunning {
		s.NodesRunningAt = time.Time{}
	} else if s.NodesRunningAt.IsZero() {
		s.NodesRunningAt = now
	}
}

// completeTransition ends the sleep or wake whose plans are done.
func (r *batchRunner) completeTransition(item *workItem, o *Observation) {
	s := item.state
	if !s.Phase.IsTransitioning() {
		return // the recheck of a completed sleep
	}
	item.recordTransitionEnd(audit.Succeeded, o)
	switch {
	case s.Phase == state.Sleeping:
		s.Phase, s.WakeCheck.LastSuccessAt = state.Asleep, o.at
	case o.isNotFound:
		s.Phase, s.ReadyBy = state.Gone, time.Time{}
	default:
		s.Phase, s.ReadyBy = state.Awake, time.Time{}
		s.NodePools.PruneRestoredPools()
	}
	s.EndedAt, s.InfrastructureReady = o.at, false
	r.Log.Info(string(s.Phase), "cluster", item.ref)
}
