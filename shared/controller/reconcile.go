package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

const (
	// minWriteInterval is Cloud Storage's minimum time between two writes to one object.
	minWriteInterval = time.Second
	// A lease is renewed after half of leaseDuration, so a write to GKE always ends within it.
	leaseDuration = 3 * resource.WriteTimeout
	// After maxConsecutiveFailures of one dependency, the next tick takes over.
	maxConsecutiveFailures = 5
)

var storeBackoff = resource.Backoff{Initial: minWriteInterval, Max: 8 * time.Second}

// Result tells the batch runner how to continue with a cluster. The zero value ends the work on it.
type Result struct {
	Requeue      bool
	RequeueAfter time.Duration
	// ForwardTo is the function that should continue with the cluster without waiting for a tick.
	ForwardTo deployment.Function
	// Related are the targets that this one waits for. The runner adds them to the batch.
	Related []resource.Ref
}

func requeueAfter(delay time.Duration) Result { return Result{Requeue: true, RequeueAfter: delay} }

// workItem is one invocation's work on one cluster.
type workItem struct {
	ref   resource.Ref
	clock clock.Clock

	state *store.VersionedState // nil before the first read, and after a failed write
	// content is the State of every version that is loaded, because the drivers point into it.
	content           state.State
	kinds             kinds
	writtenAt         time.Time
	storeFailureCount int
	request           *request.Request // kept until a write that includes it succeeds

	observation lastObservation
	isFlushing  bool // only the outbox remains
	outbox      outboxProgress
}

func (r *batchRunner) newWorkItem(ref resource.Ref, req *request.Request) *workItem {
	item := &workItem{ref: ref, clock: r.Clock, content: state.State{Target: ref}, request: req}
	item.kinds = r.newKinds(&item.content)
	return item
}

// Reconcile observes one cluster, plans, stores the intent, and applies the changes.
// It writes the state at most once. An error with Requeue set is retried.
func (r *batchRunner) Reconcile(ctx context.Context, item *workItem, config state.StoredConfig) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if item.request != nil && item.request.DryRun {
		return Result{}, r.recordDryRunRequest(ctx, item, config)
	}
	if item.state == nil {
		if err := r.loadState(ctx, item); err != nil {
			return item.retryAfterStoreError(err, "")
		}
	}
	if delay := r.getWriteDelay(item); delay > 0 {
		return requeueAfter(delay), nil
	}
	if item.isFlushing {
		return r.confirmOutbox(ctx, item)
	}

	item.recordResults()
	decision := r.decide(ctx, item, config)
	if decision.rejection != nil && item.request != nil {
		return Result{}, cmp.Or(r.rejectItemRequest(ctx, item, decision.rejection), item.observation.err)
	}
	if decision.isUnmanaged {
		return Result{}, item.observation.err
	}
	lease := item.state.Lease
	if !decision.isLeasedElsewhere {
		r.updateLease(&item.state.Lease, decision.Requeue)
	}
	if decision.isIdle && item.state.Lease == lease {
		return decision.Result, item.observation.err // encoding the state only to compare it would dominate a poll's CPU time
	}
	if err := r.saveState(ctx, item); err != nil {
		markUnsent(decision.changeIDs) // the write may have succeeded despite the error
		return item.retryAfterStoreError(err, decision.ForwardTo)
	}
	item.request = nil
	item.clearResults()

	switch {
	case len(decision.changeIDs) > 0:
		r.applyChanges(ctx, item, decision.changeIDs)
		decision.RequeueAfter = r.getWriteDelay(item)
	case !decision.Requeue && !decision.isLeasedElsewhere:
		decision.Requeue, decision.RequeueAfter = r.flushOutbox(ctx, item)
	}
	if decision.Requeue && !item.isFlushing {
		r.spillOutbox(ctx, item)
	}
	return decision.Result, item.observation.err
}

// updateLease takes or renews the lease while the work continues, and releases it at the end.
func (r *batchRunner) updateLease(lease *state.Lease, continues bool) {
	switch now := r.Clock.Now(); {
	case !continues:
		*lease = state.Lease{}
	case lease.Holder != r.invocationID || lease.Until.Sub(now) < leaseDuration/2:
		*lease = state.Lease{Holder: r.invocationID, Until: now.Add(leaseDuration)}
	}
}

func (r *batchRunner) getWriteDelay(item *workItem) time.Duration {
	return item.writtenAt.Add(minWriteInterval).Sub(r.Clock.Now())
}

func (r *batchRunner) loadState(ctx context.Context, item *workItem) (err error) {
	if item.state, err = r.store.Load(ctx, item.ref); err != nil {
		return err
	}
	item.content = *item.state.State
	item.state.State = &item.content
	item.writtenAt, item.observation.at, item.observation.err = item.state.WrittenAt(), time.Time{}, nil
	item.outbox.loadedCount = len(item.state.Outbox.Records)
	if now := r.Clock.Now(); item.writtenAt.After(now) {
		item.writtenAt = now // clock skew
	}
	return nil
}

func (r *batchRunner) saveState(ctx context.Context, item *workItem) error {
	wasWritten, err := r.store.Save(ctx, item.state)
	if err != nil {
		item.state = nil
	} else if wasWritten {
		item.writtenAt, item.storeFailureCount = r.Clock.Now(), 0
	}
	return err
}

func (item *workItem) retryAfterStoreError(err error, forwardTo deployment.Function) (Result, error) {
	item.storeFailureCount++
	result := Result{Requeue: item.storeFailureCount < maxConsecutiveFailures, ForwardTo: forwardTo}
	// After a generation conflict, reload the state and retry immediately.
	if !errors.Is(err, gcs.ErrConflict) {
		result.RequeueAfter = storeBackoff.GetDelay(item.storeFailureCount)
	}
	return result, err
}
