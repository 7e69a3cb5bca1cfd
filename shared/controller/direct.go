package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

const (
	// directTickInterval replaces the minute between ticks.
	directTickInterval         = 5 * time.Second
	maxConcurrentDirectBatches = 20
)

// RunDirect does the work of the functions in this process, without Cloud Scheduler or
// a trigger. It returns when the clusters, which must be sorted, are in their desired
// state, or when ctx ends. req is optional.
func (c *Controller) RunDirect(ctx context.Context, req *request.Request, refs []resource.Ref) error {
	batches := batch{refs, req}.split()
	errs := make([]error, len(batches))
	parallel.ForEach(batches, maxConcurrentDirectBatches, func(i int, b batch) { errs[i] = c.runBatchToCompletion(ctx, b) })
	return errors.Join(errs...)
}

// runBatchToCompletion runs a batch repeatedly, as the ticks would.
func (c *Controller) runBatchToCompletion(ctx context.Context, first batch) error {
	function := deployment.ScaleUp
	if first.Request != nil {
		function = GetFunction(first.Request.Kind)
	}
	var errs []error
	for batches := map[deployment.Function]batch{function: first}; ; {
		config, remaining, delay := c.LoadConfig(ctx), map[deployment.Function]batch{}, directTickInterval
		for function, b := range batches {
			for _, outcome := range c.runBatch(ctx, function, config, b) {
				if owner, err := c.findOwnerOfRemainingWork(ctx, outcome, config); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", outcome.item.ref, err))
				} else if owner != "" && !slices.Contains(remaining[owner].Clusters, outcome.item.ref) {
					remaining[owner] = batch{Clusters: append(remaining[owner].Clusters, outcome.item.ref)}
				}
				if outcome.forwardTo != "" {
					delay = 0
				}
			}
		}
		if batches = remaining; len(batches) == 0 {
			return errors.Join(errs...)
		}
		if err := cmp.Or(ctx.Err(), c.Clock.Sleep(ctx, delay)); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
}

// findOwnerOfRemainingWork returns the function that has work left on a cluster,
// "" if there is none, or an error if a retry cannot help.
func (c *Controller) findOwnerOfRemainingWork(ctx context.Context, outcome *itemOutcome, config state.StoredConfig) (deployment.Function, error) {
	item := outcome.item
	switch {
	case item.request != nil || item.state == nil || resource.IsPermanent(outcome.err):
		return "", outcome.err
	case item.state.NodePools.SnapshotMissing && item.state.Phase == state.Waking:
		return "", nodepool.ErrSnapshotMissing
	}
	rule := c.NewReader(1).readTarget(ctx, config, item.state.State, nil, item.observation.metadata).Rule
	summary := item.state.Summary()
	d := desired.Compute(rule, summary, c.Clock.Now())
	// No tick follows a direct run, so a future recheck counts as remaining work.
	if rule.Metadata == nil || d.NextAction(summary, summary.RecheckAt) != desired.ActionNone {
		return d.Owner(), nil
	}
	return "", nil
}
