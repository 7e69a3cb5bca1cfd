package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// wakeCheckRetryDelay is the delay after an inconclusive check. The second inconclusive check counts as a failure.
const wakeCheckRetryDelay = 10 * time.Minute

// getNextWakeCheckTime returns a full hour, so that a project's clusters are checked in one batch.
func getNextWakeCheckTime(now time.Time) time.Time {
	return now.Add(time.Hour + wakeCheckRetryDelay).Truncate(time.Hour)
}

// checkWakeReadiness verifies that a sleeping target could be woken and is still
// asleep, so that a failure raises an alert long before the wake.
func (item *workItem) checkWakeReadiness(ctx context.Context, o *Observation) {
	err, now := item.findWakeError(ctx, o), o.at
	isConclusive := errors.Is(err, driver.ErrMissingPermission) || resource.GetErrorCode(err) == resource.PermissionDenied
	switch check := &item.state.WakeCheck; {
	case err == nil:
		var runningPools []string
		if input, hasPools := o.GetPoolInput(); hasPools {
			// GKE may no longer list an upgrade's operation at the time of the wake.
			input.Target = config.Target{}
			plan := nodepool.SyncPoolIdentities(input)
			item.state.NodePools = plan.State
			item.recordDifferences(now, plan.Differences...)
			runningPools = item.recordRunningPools(o.Cluster, now, nil)
		}
		*check = state.WakeCheck{LastSuccessAt: now, NextAt: getNextWakeCheckTime(now), RunningPools: runningPools}
	case isConclusive || check.Inconclusive:
		check.Failure, check.NextAt = err.Error(), getNextWakeCheckTime(now)
	default:
		check.Inconclusive, check.NextAt = true, now.Add(wakeCheckRetryDelay)
	}
}

// findWakeError returns why a wake would fail. A missing permission is the most specific cause.
func (item *workItem) findWakeError(ctx context.Context, o *Observation) error {
	stored, err := o.kinds.filter(o.hasStoredWork), o.err
	item.observe(ctx, o, stored)
	for _, k := range stored {
		if o.kindErrs[k.name] != nil {
			err = cmp.Or(err, o.kindErrs[k.name])
		} else if permissionsErr := k.CheckPermissions(ctx); errors.Is(permissionsErr, driver.ErrMissingPermission) {
			return permissionsErr
		}
	}
	return cmp.Or(err, o.getPools().GetReadError())
}

// recordRunningPools returns the pools that have more nodes than the sleep left them with. It records
// the sizes of each pool that changed since the last check, unless shouldSkip is set and returns true.
// The savings report depends on these records, because autoscalers leave no entry in the audit log.
func (item *workItem) recordRunningPools(observed *cluster.Cluster, now time.Time, shouldSkip func(audit.Pool) bool) (names []string) {
	s := item.state
	if s.Phase != state.Asleep {
		return nil
	}
	// While the cluster is asleep, s.Conditions holds the result of the last check.
	conditions := s.NodePools.ListRunningPools(observed)
	var changes resource.Conditions
	for _, condition := range conditions {
		names = append(names, condition.Resource)
		if !slices.ContainsFunc(s.Conditions, func(last resource.Condition) bool { return last.String() == condition.String() }) {
			changes = append(changes, condition)
		}
	}
	for _, name := range s.WakeCheck.RunningPools {
		if !slices.Contains(names, name) {
			changes = append(changes, resource.NewCondition(name, resource.ReasonModifiedExternally, "no longer has extra nodes"))
		}
	}
	s.Conditions = conditions
	summaries := s.NodePools.SummarizePools(observed)
	for _, change := range changes {
		summary := audit.Pool{Name: change.Resource} // a deleted pool has no summary
		if i := slices.IndexFunc(summaries, func(pool audit.Pool) bool { return pool.Name == change.Resource }); i >= 0 {
			summary = summaries[i]
		}
		if summary.GrewAfter = s.WakeCheck.LastSuccessAt; shouldSkip == nil || !shouldSkip(summary) {
			s.AddRecord(audit.Record{
				Time: now, Pool: summary.Name, Action: audit.Difference, Outcome: audit.Noted, Detail: change.Message,
				Origin: item.newDefaultOrigin(), Pools: []audit.Pool{summary},
			})
		}
	}
	return names
}
