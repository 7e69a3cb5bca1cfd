package controller

import (
	"cmp"
	"context"
	"slices"
	"time"
	"uuid"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	// maxConfigAge limits the age of the config that a long invocation acts on.
	maxConfigAge = 30 * time.Second
	// batchAlignment aligns the reconciliations of a large batch, so that they share list calls.
	batchAlignment = time.Second
	// relatedRetryDelay limits how often a target is reconciled only because another one waits for it.
	relatedRetryDelay = 30 * time.Second
)

// batchRunner reconciles the clusters of one batch in one invocation.
type batchRunner struct {
	*Reader
	function     deployment.Function
	invocationID string    // identifies the holder of a lease
	deadline     time.Time // no change starts after it
}

// itemOutcome is the result of all reconciliations of one work item.
type itemOutcome struct {
	item      *workItem
	forwardTo deployment.Function
	err       error // of the last reconciliation

	requeue bool
	related []resource.Ref
	dueAt   time.Time
}

// runBatch reconciles each cluster of a batch until it is no longer requeued.
//
// Reconciliations run concurrently and never sleep. This loop does all the waiting,
// so that a slow cluster delays no other, and only one goroutine sleeps on the clock.
func (c *Controller) runBatch(ctx context.Context, function deployment.Function, config state.StoredConfig, b batch) []*itemOutcome {
	configReadAt := c.Clock.Now()
	runner := &batchRunner{c.NewReader(len(b.Clusters)), function, uuid.New().String(), configReadAt.Add(workTimeout)}
	isLarge := len(b.Clusters) >= gke.BatchListThreshold
	var outcomes []*itemOutcome
	activeRefs, addedAt := map[resource.Ref]bool{}, map[resource.Ref]time.Time{}
	addItem := func(ref resource.Ref, req *request.Request) *itemOutcome {
		outcomes, activeRefs[ref] = append(outcomes, &itemOutcome{item: runner.newWorkItem(ref, req)}), true
		return outcomes[len(outcomes)-1]
	}
	for _, ref := range b.Clusters {
		addItem(ref, b.Request)
	}
	queue, activeCount, finished := slices.Clone(outcomes), 0, make(chan *itemOutcome)
	for len(queue)+activeCount > 0 {
		now := c.Clock.Now()
		if now.Sub(configReadAt) >= maxConfigAge {
			// An unreadable config may have changed, and that uncertainty blocks only a sleep.
			if latest := c.LoadConfig(ctx); !latest.Unreachable || function == deployment.ScaleDown {
				config = latest
			}
			configReadAt = now
		}
		var nextDelay time.Duration
		queue = slices.DeleteFunc(queue, func(outcome *itemOutcome) bool {
			if delay := outcome.dueAt.Sub(now); delay > 0 && ctx.Err() == nil {
				nextDelay = min(cmp.Or(nextDelay, delay), delay)
				return false
			}
			activeCount++
			go func(config state.StoredConfig) {
				result, err := runner.Reconcile(ctx, outcome.item, config)
				outcome.forwardTo, outcome.err = cmp.Or(result.ForwardTo, outcome.forwardTo), err
				outcome.requeue, outcome.related, outcome.dueAt = result.Requeue, result.Related, c.Clock.Now().Add(result.RequeueAfter)
				finished <- outcome
			}(config)
			return true
		})
		if activeCount == 0 {
			_ = c.Clock.Sleep(ctx, nextDelay) // after a cancellation, the next Reconcile returns the error
			continue
		}
		var timer <-chan time.Time
		if nextDelay > 0 {
			timer = time.After(nextDelay)
		}
		select {
		case outcome := <-finished:
			activeCount--
			if isLarge {
				outcome.dueAt = outcome.dueAt.Add(batchAlignment - 1).Truncate(batchAlignment)
			}
			if activeRefs[outcome.item.ref] = outcome.requeue; outcome.requeue {
				queue = append(queue, outcome)
			}
			for _, ref := range outcome.related {
				if !activeRefs[ref] && now.Sub(addedAt[ref]) >= relatedRetryDelay {
					queue, addedAt[ref] = append(queue, addItem(ref, nil)), now
				}
			}
		case <-timer:
		}
	}
	return outcomes
}
