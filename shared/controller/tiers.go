package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	// progressTimeout is how long an invocation waits for progress before it leaves a
	// target to the ticks. Waiting is billed, and a drain can take an hour.
	progressTimeout = 5 * time.Minute
	// InfrastructureTimeout is how long a wake delays workloads for nodes, databases and VMs.
	// A database takes about ten minutes to start.
	InfrastructureTimeout = 15 * time.Minute
)

// transitionStep plans one step of a transition, tier by tier.
type transitionStep struct {
	runner      *batchRunner
	item        *workItem
	observation *Observation
	config      state.StoredConfig
	input       driver.PlanInput

	decision
	conditions   resource.Conditions
	isIncomplete bool
	progressAt   time.Time
	readErr      error
}

// continueTransition plans the next changes of the sleep or wake in progress.
func (r *batchRunner) continueTransition(ctx context.Context, item *workItem, config state.StoredConfig, d desired.State, o *Observation) decision {
	s := item.state
	step := transitionStep{
		runner: r, item: item, observation: o, config: config, changeIDs: map[*kind][]string{},
		input: driver.PlanInput{Origin: s.Origin, KeepsInfrastructure: s.InfrastructureOnly, IsFinal: !o.at.Before(r.deadline)},
	}
	if d.Awake {
		step.planWake(ctx)
	} else {
		step.planSleep(ctx)
	}
	if step.readErr == nil || s.Phase.IsTransitioning() {
		s.Conditions = step.conditions
	}
	if !step.isIncomplete {
		r.completeTransition(item, o)
		return decision{}
	}
	return step.finish()
}

// planSleep starts each tier only when the previous one is done. There is no timeout,
// so that a database never stops under running workloads.
func (t *transitionStep) planSleep(ctx context.Context) {
	s := t.item.state
	if recheckAt := s.NodePools.RecheckAt; !recheckAt.IsZero() && !t.observation.at.Before(recheckAt) {
		s.Progress.SetDone(resource.NodePools, false)
	}
	// The namespace targets need the webhook backends and operators in order to sleep.
	t.awaitNamespaces(ctx)
	t.input.KeepsInfrastructure = t.isIncomplete
	for _, names := range tiers[resource.Sleep] {
		remaining := t.listRemainingKinds(names)
		if len(remaining) > 0 && s.Progress.IsDone(resource.NodePools) && !s.NodePools.RecheckAt.IsZero() {
			t.await(t.observation.at, resource.NewCondition("", resource.ReasonNodesStopping, "confirming that no autoscaler restarts a node"))
			return
		}
		if t.planKinds(ctx, remaining); t.input.KeepsInfrastructure {
			s.Progress.SetDone(resource.Workloads, false)
		}
		if t.isIncomplete {
			return
		}
	}
}

// planWake starts the workloads when their infrastructure is ready, or after InfrastructureTimeout.
func (t *transitionStep) planWake(ctx context.Context) {
	s, wakeTiers := t.item.state, tiers[resource.Wake]
	isReady := t.planKinds(ctx, t.listRemainingKinds(wakeTiers[0]))
	workloads := t.listRemainingKinds(wakeTiers[1])
	if len(workloads) == 0 && !s.HasNamespaces {
		return
	}
	if s.Target.IsNamespace() && !s.Progress.HasTimedOut {
		isReady = t.awaitCluster()
	}
	isLate := t.observation.at.Sub(s.Progress.StartedAt) >= InfrastructureTimeout
	if !isReady && isLate && !s.Progress.HasTimedOut {
		s.Progress.HasTimedOut = true
		t.item.recordDifferences(t.observation.at, resource.NewCondition("", resource.ReasonTimedOut,
			"starting the workloads after %d minutes, although their infrastructure is not ready: %s", int(InfrastructureTimeout.Minutes()), t.conditions))
	}
	if isReady || isLate || s.InfrastructureReady {
		s.InfrastructureReady = t.planKinds(ctx, workloads) || isLate || s.InfrastructureReady
	}
}

// listRemainingKinds returns the kinds with the given names for which the transition may have work.
func (t *transitionStep) listRemainingKinds(names []resource.Kind) kinds {
	s, o := t.item.state, t.observation
	return o.kinds.filterByName(names...).filter(func(k *kind) bool {
		if s.Progress.IsDone(k.name) {
			return false
		}
		return o.hasStoredWork(k) || getDirection(k.name, s.Status) == resource.Sleep && o.isRelevant(k)
	})
}

// planKinds observes and plans the kinds of one tier, and reports whether all are ready.
func (t *transitionStep) planKinds(ctx context.Context, tier kinds) (isReady bool) {
	s, o := t.item.state, t.observation
	t.item.observe(ctx, o, tier)
	t.input.Now, isReady = t.runner.Clock.Now(), true
	for _, k := range tier {
		if err := o.GetError(k.name); err != nil {
			subject := "the " + strings.ReplaceAll(string(k.name), "vms", "VMs")
			if isInCluster(k.name) && o.err != nil {
				subject = "the " + s.Target.Noun()
			}
			t.fail(subject, err)
			isReady = false
			continue
		}
		plan := k.Plan(t.input)
		t.item.addRecords(plan.Records)
		s.Progress.SetDone(k.name, plan.Done)
		if k.name == resource.NodePools {
			t.item.updateNodesRunningAt(plan.Ready, o.at)
		}
		if len(plan.ChangeIDs) > 0 {
			t.changeIDs[k] = plan.ChangeIDs
		}
		if k.isAwaited = !plan.Done; k.isAwaited {
			isReady = isReady && plan.Ready
			t.await(plan.ProgressAt, plan.Conditions...)
			delay := cmp.Or(plan.RequeueAfter, driver.MinPollDelay)
			t.RequeueAfter = min(cmp.Or(t.RequeueAfter, delay), delay)
		}
	}
	return isReady
}

// await marks the transition as incomplete. progressAt is the time of the last progress.
func (t *transitionStep) await(progressAt time.Time, conditions ...resource.Condition) {
	t.isIncomplete, t.conditions = true, append(t.conditions, conditions...)
	if progressAt.After(t.progressAt) {
		t.progressAt = progressAt
	}
}

func (t *transitionStep) fail(subject string, err error) {
	t.readErr = cmp.Or(t.readErr, err)
	if condition := newReadCondition(subject, err); !slices.Contains(t.conditions, condition) {
		t.await(time.Time{}, condition)
	}
}

// finish returns how to continue with the incomplete transition.
func (t *transitionStep) finish() decision {
	isProgressing := t.observation.at.Sub(t.progressAt) < progressTimeout
	if t.input.IsFinal {
		if isProgressing {
			return decision{ForwardTo: t.runner.function}
		}
		return decision{}
	}
	t.item.observation.progressAt = t.progressAt
	t.Requeue, t.RequeueAfter = len(t.changeIDs) > 0 || isProgressing, cmp.Or(t.RequeueAfter, driver.MinPollDelay)
	if t.readErr == nil {
		t.item.observation.failureCount = 0
	} else if retry := t.runner.retryObservation(t.item, t.readErr); !t.Requeue {
		t.Result = retry
	}
	return t.decision
}
