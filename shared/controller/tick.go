package controller

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/warning"
)

const (
	// stateRetention is how long the state of a deleted cluster is kept.
	stateRetention = 7 * 24 * time.Hour
	// maxDeletionsPerTick keeps that cleanup from prolonging a tick.
	maxDeletionsPerTick = 5
)

// handleTick publishes the clusters that are due. It logs the heartbeat only on
// success, so that the alert on missing heartbeats also covers failing ticks.
func (c *Controller) handleTick(ctx context.Context, function deployment.Function) error {
	lister, err := c.NewLister(ctx)
	if err != nil {
		return err
	}
	var (
		mu       sync.Mutex
		errs     []error
		dueCount int
	)
	fleet := lister.ListWithCallback(ctx, func(project inventory.Project) {
		if project.Err != nil {
			c.Log.Warn("cannot list the clusters", "project", project.ID, "error", project.Err)
		}
		refs := listDueClusters(project, function, lister)
		err := c.publishBatches(ctx, function, batch{Clusters: refs})
		mu.Lock()
		defer mu.Unlock()
		errs, dueCount = append(errs, err), dueCount+len(refs)
	})
	if function == deployment.ScaleUp {
		errs = append(errs, c.updateAlerts(ctx, lister, fleet))
		if err := warning.Publish(ctx, c.Publisher, lister.Config.Config, fleet.Entries, lister.Now); err != nil {
			c.Log.Warn("cannot publish the warnings about upcoming sleeps", "error", err)
		}
		c.publishSweep(ctx, lister.Now)
		c.recoverDeletedStates(ctx, lister)
	} else {
		c.deleteExpiredStates(ctx, fleet, lister.Now)
		c.flushRequestOutcomes(ctx, lister.Now)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	c.Log.Info("tick", deployment.HeartbeatKey, function, "clusters", len(fleet.Entries), "due", dueCount)
	return nil
}

func listDueClusters(project inventory.Project, function deployment.Function, lister inventory.Lister) (refs []resource.Ref) {
	// Every managed cluster has a state, so at the limit only those clusters are reconciled.
	isAtLimit := len(lister.States) >= inventory.MaxClusters
	for _, entry := range project.Entries {
		if entry.Desired.IsDue(function, entry.Stored, lister.Now) && (!isAtLimit || entry.Stored.Exists()) {
			refs = append(refs, entry.Ref)
		}
	}
	return refs
}

func (c *Controller) updateAlerts(ctx context.Context, lister inventory.Lister, fleet inventory.Inventory) error {
	report := alert.Report{
		Problems: fleet.ListProblems(lister.Config, lister.Now),
		IsUndetermined: func(problem alert.Problem) bool {
			isUnlisted := fleet.ProjectErrors[problem.Project] != nil || fleet.ProjectErrors[problem.Target.Cluster.Project] != nil
			return lister.Config.Unreachable || problem.Kind == alert.InvalidConfig && isUnlisted
		},
	}
	for _, entry := range fleet.Entries {
		// A deselected cluster is unmanaged once it is awake, but counts for this wake.
		wokeRecently := lister.Now.Sub(entry.Stored.EndedAt) < time.Hour
		if entry.Desired.Awake && !entry.Absent && (entry.IsManaged() || wokeRecently) {
			report.DesiredAwakeCount++
			if entry.Stored.Phase == state.Awake {
				report.AwakeCount++
			}
		}
	}
	return alert.IncidentTracker{Bucket: c.State, Publisher: c.records, Log: c.Log}.Update(ctx, report, lister.Now)
}

// isFirstTick reports whether now is in the first minute of an interval.
func isFirstTick(now time.Time, interval time.Duration) bool {
	return now.Sub(now.Truncate(interval)) < time.Minute
}

// publishSweep triggers the periodic work of Audit, which has no Scheduler job.
func (c *Controller) publishSweep(ctx context.Context, now time.Time) {
	if !isFirstTick(now, audit.SweepInterval) {
		return
	}
	if err := c.records.PublishSweep(ctx); err != nil {
		c.Log.Warn("cannot publish to the audit topic", "error", err)
	}
}

// recoverDeletedStates reconciles, once an hour, the clusters whose state object was deleted, which
// restores the last version. A tick does not find such a cluster unless the config selects it.
func (c *Controller) recoverDeletedStates(ctx context.Context, lister inventory.Lister) {
	hour := lister.Now.Truncate(time.Hour).Unix()
	if c.versionScanHour.Swap(hour) == hour {
		return
	}
	deleted, err := c.store.ListDeleted(ctx, lister.States)
	refs := slices.SortedFunc(maps.Keys(deleted), resource.Ref.Compare)
	if err := errors.Join(err, c.publishBatches(ctx, deployment.ScaleUp, batch{Clusters: refs})); err != nil {
		c.Log.Warn("cannot scan for deleted state objects; the next tick retries", "error", err)
		c.versionScanHour.Store(0)
	}
}

// deleteExpiredStates keeps short-lived clusters from accumulating in the state bucket.
func (c *Controller) deleteExpiredStates(ctx context.Context, fleet inventory.Inventory, now time.Time) {
	deletedCount := 0
	for _, entry := range fleet.Entries {
		stored := entry.Stored
		isIdle := stored.HasSummary && stored.Corruption == nil && stored.OldestRecordAt.IsZero() && now.Sub(stored.WrittenAt) > stateRetention
		isDeleted := stored.Phase == state.Gone || stored.Phase == state.Awake && entry.Absent
		if !isIdle || !isDeleted || deletedCount == maxDeletionsPerTick {
			continue
		}
		deletedCount++
		if err := c.store.Delete(ctx, entry.Ref, entry.Stored); err != nil {
			c.Log.Warn("cannot delete the state of a deleted cluster", "cluster", entry.Ref, "error", err)
		}
	}
}
