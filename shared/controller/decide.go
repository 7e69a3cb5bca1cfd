package controller

import (
	"context"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	// maxOperationPollDelay limits how late the end of an operation is noticed.
	maxOperationPollDelay = 5 * time.Second
	// maxObservationAge is how long an invocation polls only operations before it observes the target again.
	maxObservationAge = time.Minute
	// bootDiagnosisDelay is how long a wake runs before it asks Compute why VMs do not start.
	bootDiagnosisDelay = 3 * time.Minute
)

var observeBackoff = resource.Backoff{Initial: driver.MinPollDelay, Max: 8 * time.Second}

// lastObservation describes the last attempt to observe a target.
type lastObservation struct {
	at           time.Time // zero if the state has been reloaded since
	err          error
	failureCount int
	metadata     *cluster.Metadata // of the last successful attempt
	progressAt   time.Time         // of the plan that followed
}

// decision is what [batchRunner.Reconcile] does after it has stored the state.
type decision struct {
	Result
	changeIDs         map[*kind][]string
	isLeasedElsewhere bool  // another invocation is reconciling the target
	isIdle            bool  // operations still run, so the state is unchanged
	isUnmanaged       bool  // the target has no state and needs none
	rejection         error // why the item's request cannot apply to the target, if that is certain
}

// decide updates the item's copy of the state from an observation, and plans the next changes.
func (r *batchRunner) decide(ctx context.Context, item *workItem, config state.StoredConfig) decision {
	s := item.state
	// A new request takes over the lease, so that it never waits for a tick.
	if s.Lease.Holder != r.invocationID && r.Clock.Now().Before(s.Lease.Until) && !item.hasUnpersistedRequest() {
		return decision{isLeasedElsewhere: true}
	}
	if isIdle, now := item.lookUpOperations(ctx), r.Clock.Now(); isIdle && now.Sub(item.observation.at) < maxObservationAge && now.Before(r.deadline) {
		return decision{isIdle: true, Result: requeueAfter(driver.GetPollDelay(now.Sub(item.observation.progressAt), maxOperationPollDelay))}
	}
	o := r.observeTarget(ctx, item, config)
	if !s.Exists && (!o.Rule.IsSelected() || o.isNotFound) {
		switch {
		case o.isNotFound:
			return decision{isUnmanaged: true, rejection: o.err}
		case o.Rule.SelectionErr == nil:
			return decision{isUnmanaged: true, rejection: errNotSelected}
		}
		return decision{isUnmanaged: true}
	}
	item.handleDeletion(o)
	item.syncIdentity(o)
	item.observe(ctx, o, o.kinds.filter(func(k *kind) bool { return k.saved == nil || k.saved.HasPendingChanges() }))
	hasNewRequest, rejection := item.acceptRequest(o.Rule, o.at)
	if rejection != nil {
		return decision{rejection: rejection}
	}

	d := desired.Compute(o.Rule, s.Summary(), o.at)
	isOwner := d.Owner() == r.function
	if isOwner {
		r.startTransition(ctx, item, d, o)
	}
	d.UpdateStatus(&s.Status)
	if r.function == deployment.ScaleUp && d.IsWakeCheckDue(s.Status, o.at) {
		item.checkWakeReadiness(ctx, o)
	}
	switch action := d.NextAction(s.Summary(), o.at); {
	case !isOwner && action != desired.ActionNone && (hasNewRequest || s.Lease.Holder == r.invocationID):
		return decision{ForwardTo: d.Owner()}
	case isOwner && action == desired.ActionContinue:
		return r.continueTransition(ctx, item, config, d, o)
	case isOwner && o.err != nil:
		if s.Phase.IsTransitioning() {
			s.Conditions = resource.Conditions{newReadCondition("the "+item.ref.Noun(), o.err)}
		}
		return decision{Result: r.retryObservation(item, o.err)}
	}
	return decision{}
}

// lookUpOperations reads the operations of the pending changes. It reports whether
// polling them is enough, because an observation costs many more calls.
func (item *workItem) lookUpOperations(ctx context.Context) (isIdle bool) {
	isBusy := make([]bool, len(item.kinds))
	parallel.ForEach(item.kinds, len(item.kinds), func(i int, k *kind) { isBusy[i] = !k.LookUpOperations(ctx) && k.isAwaited })
	return !slices.Contains(isBusy, true) && slices.ContainsFunc(item.kinds, func(k *kind) bool { return k.isAwaited })
}

func (r *batchRunner) observeTarget(ctx context.Context, item *workItem, config state.StoredConfig) *Observation {
	o := r.readTarget(ctx, config, item.state.State, item.kinds, item.observation.metadata)
	if observed := o.getPools(); observed != nil && item.state.Phase == state.Waking && o.at.Sub(item.state.Progress.StartedAt) >= bootDiagnosisDelay {
		r.GKE.AddBootErrors(ctx, observed)
		o.at = r.Clock.Now()
	}
	item.observation.at, item.observation.err, item.observation.metadata = o.at, o.err, o.Rule.Metadata
	for _, k := range item.kinds {
		k.isAwaited = false
	}
	return o
}

// observe reads the kinds that o has not read yet, and records their changes that have ended.
func (item *workItem) observe(ctx context.Context, o *Observation, requested kinds) {
	for _, k := range o.observe(ctx, requested) {
		item.addRecords(k.ResolveChanges(item.clock.Now()))
	}
}

func newReadCondition(subject string, err error) resource.Condition {
	return resource.NewCondition("", resource.ReasonReadFailed, "cannot read %s: %v", subject, err)
}

// retryObservation returns whether and when to repeat an observation that failed with err.
func (r *batchRunner) retryObservation(item *workItem, err error) Result {
	item.observation.err = err
	item.observation.failureCount++
	if item.observation.failureCount >= maxConsecutiveFailures || resource.IsPermanent(err) || !r.Clock.Now().Before(r.deadline) {
		return Result{}
	}
	return requeueAfter(observeBackoff.GetDelay(item.observation.failureCount))
}
