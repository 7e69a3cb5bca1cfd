// Package pools implements [driver.Driver] for the node pools of a Standard cluster.
// Package nodepool makes the decisions. This package calls GKE, and paces the writes.
package pools

import (
	"context"
	"log/slog"
	"time"
	"uuid"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/clock"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
)

// maxObservationDelay limits the time between the observations of a transition that makes no progress.
const maxObservationDelay = 15 * time.Second

// Batch is what the drivers of one batch share.
type Batch struct {
	GKE   *gke.Client
	Clock clock.Clock
	Log   *slog.Logger
	// IsLarge means that other invocations may be waiting for the same write quota.
	IsLarge bool

	projects parallel.Map[string, *project]
}

// project is what the drivers of one project share.
type project struct {
	quota          writeQuota
	permissionsErr parallel.Once[error]
}

// Driver manages the node pools of one cluster.
type Driver struct {
	batch   *Batch
	project *project
	ref     cluster.Ref
	saved   *nodepool.State

	lookups   map[string]nodepool.OperationLookup // by change ID
	runningAt map[string]time.Time                // by change ID: when its operation was last known to run
	observed  nodepool.Input                      // without State and Now

	pacer pacer
	// isIdle means that no progress is possible until an operation ends or the pacer admits a change.
	isIdle             bool
	blockerDescription parallel.Once[string] // the external operation behind the first conflict
}

// NewDriver returns the driver of the cluster ref, whose stored state is saved.
func (b *Batch) NewDriver(ref cluster.Ref, saved *nodepool.State) *Driver {
	shared := b.projects.Get(ref.Project, func() *project { return &project{quota: writeQuota{isShared: b.IsLarge}} })
	return &Driver{batch: b, project: shared, ref: ref, saved: saved, lookups: map[string]nodepool.OperationLookup{}, runningAt: map[string]time.Time{}}
}

// Observe implements [driver.Driver]. The target already has the pools' sizes, so it
// only lists GKE's operations if the plan needs them. It never fails: changes are
// resolved from their operations even if the cluster could not be read.
func (d *Driver) Observe(ctx context.Context, target driver.Target) error {
	d.observed, d.isIdle = nodepool.Input{Cluster: target.Cluster}, false
	if target.Settings != nil {
		d.observed.Target = *target.Settings
	}
	if target.Cluster == nil {
		return nil
	}
	now, resolved := d.batch.Clock.Now(), d.saved
	if len(d.saved.Pending) > 0 {
		resolved = new(d.saved.Clone())
		resolved.ResolveChanges(d.lookups, target.Cluster, now)
	}
	if resolved.NeedsOperations(target.Cluster, now) {
		d.observed.Operations, d.observed.ListOperationsErr = d.batch.GKE.ListOperations(ctx, d.ref)
	}
	return nil
}

// GetInput returns the planner's input for the last observation.
func (d *Driver) GetInput(now time.Time) nodepool.Input {
	input := d.observed
	input.State, input.Now = *d.saved, now
	return input
}

// CheckPermissions implements [driver.Driver], with one call for each project of the batch.
func (d *Driver) CheckPermissions(ctx context.Context) error {
	return d.project.permissionsErr.Get(func() error {
		missing, err := d.batch.GKE.ListMissingPermissions(ctx, d.ref.Project, gke.ListWakePermissions())
		if len(missing) > 0 {
			return driver.NewMissingPermissionError(d.ref.Project, missing)
		}
		return err
	})
}

// StartTransition implements [driver.Driver].
func (d *Driver) StartTransition(direction resource.Direction, now time.Time) {
	d.saved.StartTransition(direction, now)
	d.pacer = pacer{}
}

// Plan implements [driver.Driver]. It defers the changes that GKE would reject.
func (d *Driver) Plan(input driver.PlanInput) driver.Plan {
	planned := nodepool.ComputePlan(d.GetInput(input.Now))
	*d.saved = planned.State
	plan := driver.Plan{
		Conditions: planned.Conditions, Records: NewDifferenceRecords(input.Now, planned.Differences),
		Ready: planned.NodesRunning, Done: planned.Done, ProgressAt: d.saved.ChangedAt,
	}
	if plan.Done || input.IsFinal {
		return plan
	}
	changes := d.pacer.admit(planned.Changes, d.saved.Pending, &d.project.quota, input.Now)
	d.isIdle = len(changes) == 0 && !planned.NeedsPolling && len(d.saved.Pending)+len(planned.Changes) > 0
	if len(planned.Changes) > 0 && d.project.quota.isContended(input.Now) {
		plan.ProgressAt = input.Now // the next tick would find the quota contended again
	}
	plan.RequeueAfter = driver.GetPollDelay(input.Now.Sub(plan.ProgressAt), maxObservationDelay)
	for _, change := range changes {
		id := uuid.New().String()
		d.saved.AddPendingChange(id, change, input.Origin, input.Now)
		plan.ChangeIDs = append(plan.ChangeIDs, id)
	}
	return plan
}

// Simulate implements [driver.Driver].
func (d *Driver) Simulate(input driver.PlanInput, directions ...resource.Direction) []driver.Simulation {
	simulations, next := make([]driver.Simulation, len(directions)), d.GetInput(input.Now)
	for i, direction := range directions {
		simulated := nodepool.Simulate(next, direction)
		next = simulated.After
		simulations[i] = driver.Simulation{Skipped: simulated.Skipped, Differences: simulated.Differences, Blockers: simulated.Blockers, NodePools: &simulated}
		for _, stage := range simulated.Stages {
			records := make([]audit.Record, len(stage))
			for j, planned := range stage {
				records[j] = newChangeRecord(planned, input.Origin, audit.DryRun, input.Now)
			}
			simulations[i].Stages = append(simulations[i].Stages, records)
		}
	}
	return simulations
}
