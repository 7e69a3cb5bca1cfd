// Package nodepool plans the sleep and the wake of one cluster's node pools. It is
// pure: the functions, --direct, dry runs and `curfew plan` all use it.
//
// A plan has only the changes that can start now. The caller stores and sends
// them, reports the results to the [State], observes the cluster, and plans again.
// [sleepSteps] and [wakeSteps] list the steps of each transition.
package nodepool

import (
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

// poolWaitTimeout limits how long a failed autoscaling update blocks the scale-down
// of other pools, and how long a wake waits for an unreadable instance group.
const poolWaitTimeout = 2 * time.Minute

// Input is the planner's input.
type Input struct {
	Cluster *cluster.Cluster
	// Operations are GKE's operations on the cluster. They are required only if [State.NeedsOperations].
	Operations        []cluster.Operation
	ListOperationsErr error
	Target            config.Target // zero if the config does not select the cluster
	State             State
	Now               time.Time
}

// Plan is the planner's output.
type Plan struct {
	Changes     []PlannedChange
	Conditions  resource.Conditions // why the transition is incomplete
	Differences resource.Conditions // deviations from the snapshot or the config; each is reported once
	State       State               // the updated copy of the input's state

	Done         bool
	NodesRunning bool // all nodes of a wake run, although settings may remain to be restored
	// NeedsPolling means that a condition ends with a change in the cluster, and not with an operation.
	NeedsPolling bool
}

// ComputePlan plans the transition that the input's state has started.
func ComputePlan(input Input) Plan {
	p := newPlanner(input)
	p.recoverSnapshot()
	if p.state.Direction == resource.Wake {
		p.planWake()
	} else {
		p.planSleep()
	}
	p.verify()
	return p.plan
}

// planner is one call of [ComputePlan].
type planner struct {
	Input
	plan  Plan
	state *State // points into plan
}

func newPlanner(input Input) *planner {
	p := &planner{Input: input, plan: Plan{State: input.State.Clone()}}
	p.state = &p.plan.State
	return p
}

// pool is an observed node pool with its snapshot and its rule in the config.
type pool struct {
	cluster.NodePool
	saved *PoolState // nil before the first snapshot
	rule  config.Pool
}

func (p *planner) listPools() []pool {
	pools := make([]pool, len(p.Cluster.Pools))
	for i, observed := range p.Cluster.Pools {
		pools[i] = pool{observed, p.state.Pools[observed.Name], p.Target.Pools[observed.Name]}
	}
	return pools
}

// stepResult is the result of one step. The zero value waits without a condition.
type stepResult struct {
	changes      []PlannedChange
	conditions   resource.Conditions
	needsPolling bool
	done         bool // the next step may run
}

var stepDone = stepResult{done: true}

// pollUntilCleared returns the result of a step that waits for a change in the cluster.
func pollUntilCleared(name string, reason resource.Reason, format string, args ...any) stepResult {
	return stepResult{conditions: resource.Conditions{resource.NewCondition(name, reason, format, args...)}, needsPolling: true}
}

// merge adds the changes and conditions of other to r. It leaves r.done unchanged.
func (r *stepResult) merge(other stepResult) {
	r.changes, r.conditions = append(r.changes, other.changes...), append(r.conditions, other.conditions...)
	r.needsPolling = r.needsPolling || other.needsPolling
}

// runSteps runs steps on subject in order, until one is not done.
func (p *planner) runSteps[T any](steps []func(*planner, T) stepResult, subject T) {
	for _, step := range steps {
		result := step(p, subject)
		p.addResult(result)
		if !result.done {
			return
		}
	}
}

func (p *planner) addResult(result stepResult) {
	p.plan.Changes, p.plan.Conditions = append(p.plan.Changes, result.changes...), append(p.plan.Conditions, result.conditions...)
	p.plan.NeedsPolling = p.plan.NeedsPolling || result.needsPolling
}

func (p *planner) addCondition(name string, reason resource.Reason, format string, args ...any) {
	p.plan.Conditions = append(p.plan.Conditions, resource.NewCondition(name, reason, format, args...))
}

func (p *planner) addDifference(name string, reason resource.Reason, format string, args ...any) {
	p.plan.Differences = append(p.plan.Differences, resource.NewCondition(name, reason, format, args...))
}

// verify completes the transition if no change is planned, no condition holds, and
// no pending change can still alter the cluster. A wake does not wait for its own
// change without a response: if that starts, it repeats a value that is already set.
func (p *planner) verify() {
	for _, c := range p.state.Pending {
		switch {
		case c.Operation != "" && c.Direction == resource.Sleep && c.Change.Kind == cluster.ResizePool:
			p.addCondition(c.Change.Pool, resource.ReasonChangeRunning, "draining (%s)", c.Operation)
		case c.Operation != "":
			p.addCondition(c.Change.Pool, resource.ReasonChangeRunning, "in progress: %s (%s)", c.Change, c.Operation)
		case c.Direction == resource.Sleep || p.state.Direction == resource.Sleep || c.isBlocking(p.Now):
			p.addCondition(c.Change.Pool, resource.ReasonOutcomeUnknown, "no API response, and the change can still start: %s", c.Change)
		}
	}
	p.plan.Done = len(p.plan.Changes) == 0 && len(p.plan.Conditions) == 0
	if p.plan.Done && p.state.Direction == resource.Wake {
		p.reportSettingDifferences()
	} else if p.plan.Done {
		p.state.SleepCompleted = true
		if !p.Now.Before(p.state.RecheckAt) {
			p.state.RecheckAt = time.Time{}
		}
	}
}

func (p *planner) getElapsedTime() time.Duration { return p.Now.Sub(p.state.StartedAt) }

func (p *planner) isBlocked(pool, zone string) bool { return p.state.isBlocked(pool, zone, p.Now) }

// requestChange plans a change to observed, unless an earlier failure delays its retry.
func (p *planner) requestChange(observed cluster.NodePool, change cluster.Change) (result stepResult) {
	change.Pool = observed.Name
	retry := p.state.findRetryState(change)
	if retry.Error != "" {
		result.conditions = append(result.conditions, resource.NewCondition(observed.Name, resource.ReasonChangeFailed, "cannot %s: %s", change, retry.Error))
	}
	if !p.Now.Before(retry.RetryAt) {
		result.changes = p.planChange(observed, change)
	}
	return result
}

// planChange adds the values for the audit record to a change.
func (p *planner) planChange(observed cluster.NodePool, change cluster.Change) []PlannedChange {
	var before, after audit.Setting
	switch sizes := observed.TargetSizes(); change.Kind {
	case cluster.ResizePool:
		before.NodeCount, after.NodeCount, after.Nodes = new(observed.InitialNodeCount), new(change.NodeCount), sizes.WithUniformSize(change.NodeCount)
		if observed.ReadErr == nil {
			before.Nodes = sizes
		}
	case cluster.ResizeGroup:
		before.Nodes, after.Nodes = cluster.ZoneSizes{change.Zone: sizes[change.Zone]}, cluster.ZoneSizes{change.Zone: change.NodeCount}
	case cluster.SetAutoscaling:
		before.Autoscaling, after.Autoscaling = new(observed.Autoscaling), new(change.Autoscaling)
	case cluster.SetAutoProvisioning:
		before.AutoProvisioning, after.AutoProvisioning = p.Cluster.AutoProvisioning.JSON(), change.AutoProvisioning.JSON()
	}
	return []PlannedChange{{change, p.state.Direction, before, after, getMachine(observed)}}
}

func (p *planner) requestPoolResize(pool pool, nodeCount int) stepResult {
	return p.requestChange(pool.NodePool, cluster.Change{Kind: cluster.ResizePool, NodeCount: nodeCount})
}

func (p *planner) requestGroupResize(pool pool, group cluster.InstanceGroup, nodeCount int) stepResult {
	return p.requestChange(pool.NodePool, cluster.Change{Kind: cluster.ResizeGroup, Zone: group.Zone, Group: group.Name, NodeCount: nodeCount})
}

func (p *planner) requestAutoscaling(pool pool, setting cluster.Autoscaling) stepResult {
	return p.requestChange(pool.NodePool, cluster.Change{Kind: cluster.SetAutoscaling, Autoscaling: setting})
}

func (p *planner) requestAutoProvisioning(setting cluster.AutoProvisioning) stepResult {
	return p.requestChange(cluster.NodePool{}, cluster.Change{Kind: cluster.SetAutoProvisioning, AutoProvisioning: setting})
}

func awaitReadable(pool pool) stepResult {
	return pollUntilCleared(pool.Name, resource.ReasonReadFailed, "cannot read the pool's size: %v", pool.ReadErr)
}

func awaitStable(pool pool) stepResult {
	return pollUntilCleared(pool.Name, resource.ReasonUnstable, "waiting, because %s", pool.UnstableReason)
}

func awaitOperation(pool pool) stepResult {
	return pollUntilCleared(pool.Name, resource.ReasonUnstable, "waiting for a GKE operation on the pool, such as an upgrade, whose surge nodes are temporary")
}
