package nodepool

import (
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// revertWindow is how long a disabled autoscaler can still act, and how long GKE
// can take to revert a direct resize of an instance group.
const revertWindow = time.Minute

// markApplied updates the state for a change that took effect at appliedAt.
func (s *State) markApplied(c PendingChange, appliedAt, now time.Time) {
	s.ChangedAt = now
	for i, other := range s.Pending {
		isSameSetting := other.Change.Kind == c.Change.Kind && other.Change.Pool == c.Change.Pool && other.Change.Zone == c.Change.Zone
		if isSameSetting && other.ID != c.ID && appliedAt.After(other.SupersededAt) {
			s.Pending[i].SupersededAt = appliedAt
		}
	}
	if retry := s.findRetryState(c.Change); retry != nil {
		*retry = resource.RetryState{FailureCount: retry.FailureCount}
	}
	if c.Change.Kind == cluster.SetAutoProvisioning {
		s.markAutoProvisioningApplied(c.Direction)
	} else if pool := s.Pools[c.Change.Pool]; pool != nil {
		pool.markApplied(c, s.Direction, now)
	}
}

func (s *PoolState) markApplied(c PendingChange, transition resource.Direction, now time.Time) {
	isCurrent := c.Direction == transition
	if !isCurrent {
		s.handleEvent(staleChangeApplied)
	}
	// After a stale change from a wake, a sleep takes the snapshot again.
	if isCurrent || transition == resource.Wake {
		s.handleEvent(poolModified)
	}
	s.Progress.ChangedAt = now
	if c.Change.Kind == cluster.SetAutoscaling {
		applied, _ := getToggleEvents(c.Direction)
		s.handleEvent(applied)
		return
	}
	if c.Change.Kind == cluster.ResizePool {
		s.LastAppliedNodeCount = new(c.Change.NodeCount)
	}
	if isCurrent {
		s.Progress.countResize(c)
	}
	if c.Direction == resource.Sleep {
		s.SleepSize = c.Change.NodeCount
		s.handleEvent(scaledDown)
	} else {
		s.handleEvent(scaleUpRequested)
	}
}

func (p *Progress) countResize(c PendingChange) {
	switch {
	case c.Change.Kind == cluster.ResizeGroup:
		p.countGroupResize(c.Change.Zone)
	case c.Direction == resource.Sleep:
		p.PoolResizeCount++
	case !c.SupersededAt.IsZero():
		p.PoolResizeCount, p.GroupResizeCounts = 1, nil // this late resize may have reverted later ones, so those do not count against the limit
	default:
		p.PoolResizeCount, p.GroupResizeCounts = p.PoolResizeCount+1, nil // it sets every group again
	}
}

func (p *Progress) countGroupResize(zone string) {
	if p.GroupResizeCounts == nil {
		p.GroupResizeCounts = cluster.ZoneSizes{}
	}
	p.GroupResizeCounts[zone]++
}

func (s *State) markAutoProvisioningApplied(direction resource.Direction) {
	if s.AutoProvisioning == nil {
		return
	}
	applied, _ := getToggleEvents(direction)
	s.AutoProvisioning.handleEvent(applied)
	s.AutoProvisioning.Disabled = nil
	for _, pool := range s.Pools {
		// GKE does not resume autoscaling these pools when auto-provisioning is enabled again.
		if direction == resource.Sleep && pool.Autoscaling.Autoprovisioned {
			pool.handleEvent(disabledImplicitly)
			pool.handleEvent(poolModified)
		}
	}
}

// markEnded removes a change whose operation has ended, with operationError if it
// failed. hasEffect says whether a failed operation changed the setting anyway.
func (s *State) markEnded(id, operationError string, hasEffect bool, now time.Time) {
	c, _ := s.RemovePendingChange(id)
	s.ChangedAt = now
	switch pool := s.Pools[c.Change.Pool]; {
	case c.Direction == resource.Sleep && s.Direction == resource.Sleep && c.Change.Kind != cluster.ResizePool:
		s.RecheckAt = now.Add(revertWindow)
	case pool != nil && c.Change.Kind == cluster.ResizePool:
		pool.Progress.GroupResizeCounts = nil // the operation may have set the groups again when it ended
	}
	switch retry := s.findRetryState(c.Change); {
	case retry == nil:
	case operationError == "":
		*retry = resource.RetryState{}
	case c.Direction == s.Direction:
		retry.RecordFailure(resource.Retryable, operationError, c.Direction, now)
	}
	if operationError != "" {
		// A later change to the same setting hides the effect of this one, and must not be undone.
		isSuperseded := c.SupersededAt.After(c.SentAt) && !c.EffectObserved
		s.markFailed(c, hasEffect || isSuperseded)
	}
}

// markFailed corrects what markApplied assumed about a change whose operation then failed.
func (s *State) markFailed(c PendingChange, hasEffect bool) {
	_, failed := getToggleEvents(c.Direction)
	switch pool := s.Pools[c.Change.Pool]; {
	case c.Change.Kind == cluster.SetAutoProvisioning && s.AutoProvisioning != nil && !hasEffect:
		s.AutoProvisioning.handleEvent(failed)
	case pool == nil:
	case c.Change.Kind == cluster.SetAutoscaling && !hasEffect:
		pool.handleEvent(failed)
	case c.Change.Kind == cluster.ResizeGroup:
		delete(pool.Progress.GroupResizeCounts, c.Change.Zone)
	case c.Change.Kind == cluster.ResizePool:
		if !hasEffect {
			pool.LastAppliedNodeCount = c.Before.NodeCount
		}
		if !hasEffect || c.Direction == resource.Sleep {
			pool.Progress.PoolResizeCount = 0
		}
	}
}

// findRetryState returns the retry state for a change, or nil if its pool has no snapshot.
func (s *State) findRetryState(change cluster.Change) *resource.RetryState {
	switch pool := s.Pools[change.Pool]; {
	case change.Kind == cluster.SetAutoProvisioning && s.AutoProvisioning != nil:
		return &s.AutoProvisioning.Retry
	case pool == nil:
		return nil
	case change.Kind == cluster.ResizePool:
		return &pool.Progress.PoolResizeRetry
	case change.Kind == cluster.ResizeGroup:
		return &pool.Progress.GroupResizeRetry
	default:
		return &pool.Progress.AutoscalingRetry
	}
}
