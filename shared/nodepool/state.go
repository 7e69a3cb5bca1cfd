package nodepool

import (
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// State is what the planner cannot observe in the cluster: the snapshots, and
// the changes that curfew has made since it took them.
type State struct {
	Pools            map[string]*PoolState
	AutoProvisioning *AutoProvisioningState
	// SnapshotMissing means that the cluster was found asleep without a snapshot.
	SnapshotMissing bool

	Direction resource.Direction // of the current or last transition
	StartedAt time.Time
	ChangedAt time.Time // when a change last started or ended
	// SleepCompleted means that the sleep is reported as complete, and only its recheck remains.
	SleepCompleted bool
	// RecheckAt is when a disabled autoscaler, or GKE, can no longer revert a scale-down.
	RecheckAt time.Time

	Pending []PendingChange
	// ClaimedOperations belong to known changes, so a change without a response cannot match them.
	ClaimedOperations []string
	Durations         OperationDurations
}

// PoolState is one pool's snapshot, and what curfew has to restore from it.
type PoolState struct {
	Sizes            cluster.ZoneSizes
	InitialNodeCount int
	Autoscaling      cluster.Autoscaling
	Groups           []string
	SavedAt          time.Time

	Size             SizeState
	AutoscalingState ToggleState
	Stage            Stage

	// LastAppliedNodeCount is the initialNodeCount that curfew last set. Any other value was set externally.
	LastAppliedNodeCount *int
	SleepSize            int    // the size per zone that the last scale-down set
	SkipReason           string // why the last sleep skipped the pool

	Progress Progress
}

// Progress holds one pool's counters for the current transition.
type Progress struct {
	PoolResizeCount   int
	GroupResizeCounts cluster.ZoneSizes
	// GroupResizeReverted means that a group lost its size before autoscaling was restored.
	GroupResizeReverted bool
	// ResizeWouldRemoveNodes means that a group exceeded the saved initialNodeCount when a wake last read it.
	ResizeWouldRemoveNodes bool
	// NodeCountAtFullSize is the initialNodeCount with which a wake, before any resize through GKE, last saw every node requested.
	NodeCountAtFullSize  *int
	ChangedAt            time.Time // when a change last took effect
	IdentityUnknownSince time.Time

	PoolResizeRetry, GroupResizeRetry, AutoscalingRetry resource.RetryState
}

// AutoProvisioningState is the snapshot of a cluster's node auto-provisioning.
type AutoProvisioningState struct {
	Original cluster.AutoProvisioning
	// Disabled is what GKE reported right after curfew disabled it. Later differences are external changes.
	Disabled cluster.AutoProvisioning
	State    ToggleState
	Retry    resource.RetryState
}

// StartTransition starts a sleep or a wake. Snapshots and pending changes are kept.
func (s *State) StartTransition(direction resource.Direction, now time.Time) {
	if direction == resource.Wake || !now.Before(s.RecheckAt) {
		s.RecheckAt = time.Time{} // otherwise the scale-down of the previous sleep can still be reverted
	}
	s.Direction, s.StartedAt, s.ChangedAt, s.SleepCompleted = direction, now, now, false
	if len(s.Pending) == 0 {
		s.ClaimedOperations = nil
	}
	for _, pool := range s.Pools {
		pool.handleEvent(transitionStarted)
	}
	if s.AutoProvisioning != nil {
		s.AutoProvisioning.handleEvent(transitionStarted)
		s.AutoProvisioning.Retry = resource.RetryState{}
	}
}

// PruneRestoredPools deletes the snapshots after a wake. It keeps those whose
// size was not reached, or whose initialNodeCount was not restored.
func (s *State) PruneRestoredPools() {
	maps.DeleteFunc(s.Pools, func(_ string, pool *PoolState) bool {
		pool.handleEvent(transitionStarted)
		pool.SkipReason = ""
		return !pool.Size.NeedsRestore() && pool.getExpectedNodeCount() == pool.InitialNodeCount
	})
	s.AutoProvisioning = nil
}

// NeedsRestore reports whether curfew has, or may have, made a change that it has not undone.
func (s *State) NeedsRestore() bool {
	for _, pool := range s.Pools {
		if pool.needsRestore() {
			return true
		}
	}
	return s.SnapshotMissing || s.isAutoProvisioningDisabled() ||
		s.hasPending(func(c PendingChange) bool { return c.Direction == resource.Sleep })
}

func (s *State) isAutoProvisioningDisabled() bool {
	return s.AutoProvisioning != nil && s.AutoProvisioning.State.NeedsRestore()
}

// Clone returns a copy that shares no mutable data with s.
func (s State) Clone() State {
	pools := make(map[string]*PoolState, len(s.Pools))
	for name, pool := range s.Pools {
		pools[name] = new(*pool)
		pools[name].Progress.GroupResizeCounts = maps.Clone(pool.Progress.GroupResizeCounts)
	}
	s.Pools = pools
	if s.AutoProvisioning != nil {
		s.AutoProvisioning = new(*s.AutoProvisioning)
	}
	s.Pending, s.ClaimedOperations = slices.Clone(s.Pending), slices.Clone(s.ClaimedOperations)
	return s
}

// SummarizePools returns the readable pools for the audit record that ends a transition.
func (s *State) SummarizePools(observed *cluster.Cluster) []audit.Pool {
	summaries := make([]audit.Pool, 0, len(observed.Pools))
	for _, pool := range observed.Pools {
		if pool.ReadErr != nil {
			continue
		}
		summary := audit.Pool{Name: pool.Name, Machine: getMachine(pool), Running: pool.RunningSizes(), Groups: pool.GroupNames(), Reserved: pool.HasSpecificReservation}
		saved := s.Pools[pool.Name]
		if saved != nil {
			if saved.SkipReason != "" {
				summary.SkipReason, summary.SizeBeforeSleep = saved.SkipReason, saved.Sizes
			}
			if saved.Size.NeedsRestore() || s.Direction == resource.Wake && saved.WasModified() {
				summary.Original = saved.Sizes
			}
		}
		// The sizes of pools that curfew did not scale down were last recorded when the wake started.
		if s.Direction == resource.Wake && summary.Original == nil && (saved == nil || summary.Running.Total() > saved.Sizes.Total()) {
			summary.GrewAfter = s.StartedAt
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

func getMachine(pool cluster.NodePool) audit.Machine {
	return audit.Machine{MachineType: pool.MachineType, Spot: pool.Spot}
}

// WasModified reports whether the current transition has changed the pool.
func (s *PoolState) WasModified() bool {
	return s.Stage == StageModified || s.Stage == StageCompleted && !s.Progress.ChangedAt.IsZero()
}

func (s *PoolState) needsRestore() bool {
	return s.Size.NeedsRestore() || s.AutoscalingState.NeedsRestore()
}

// getExpectedNodeCount returns the pool's initialNodeCount if nobody else has resized it through GKE.
func (s *PoolState) getExpectedNodeCount() int {
	if s.LastAppliedNodeCount != nil {
		return *s.LastAppliedNodeCount
	}
	return s.InitialNodeCount
}
