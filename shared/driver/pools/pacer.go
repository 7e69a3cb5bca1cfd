package pools

import (
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

var conflictBackoff = resource.Backoff{Initial: 5 * time.Second, Max: time.Minute}

// pacer defers one cluster's changes that GKE would reject, because rejected writes
// also use the project's quota. Google does not document whether an operation locks
// its pool or the cluster, so the pacer first sends all changes, and adapts to conflicts.
type pacer struct {
	conflictingPools map[string]bool
	backoffDelay     time.Duration
	backoffUntil     time.Time
	// concurrencyLimit is the number of curfew's operations that ran during the last backoff.
	concurrencyLimit int

	deferred       []nodepool.PlannedChange // by the last call of admit
	hasReservation bool                     // tryReserve has obtained the quota for the next write
}

// admit returns the changes to send now.
func (p *pacer) admit(changes []nodepool.PlannedChange, pending []nodepool.PendingChange, quota *writeQuota, now time.Time) []nodepool.PlannedChange {
	isBackingOff, hasReservation := now.Before(p.backoffUntil), p.hasReservation
	runningCount := 0
	for _, c := range pending {
		if c.Operation != "" && takesLock(c.Change) {
			runningCount++
		}
	}
	if isBackingOff {
		p.concurrencyLimit = runningCount
	}
	p.deferred, p.hasReservation = nil, false
	// If a rejection is likely, send one change for each operation that has ended, or one as a probe.
	maxCount := len(changes)
	if quota.isExhausted() {
		maxCount = 1
	} else if p.concurrencyLimit > 0 && !isBackingOff {
		maxCount = max(p.concurrencyLimit-runningCount, 1)
	}
	var lockFree, locking []nodepool.PlannedChange
	for _, planned := range changes {
		switch {
		case !takesLock(planned.Change):
			lockFree = append(lockFree, planned)
		case p.mustDefer(planned, quota, now), len(locking) >= maxCount:
			p.deferred = append(p.deferred, planned)
		default:
			locking = append(locking, planned)
		}
	}
	if len(locking) > 0 && !hasReservation && !quota.allow(now) {
		p.deferred = append(p.deferred, locking...)
		return lockFree
	}
	return append(locking, lockFree...)
}

func (p *pacer) mustDefer(planned nodepool.PlannedChange, quota *writeQuota, now time.Time) bool {
	hasConflict := now.Before(p.backoffUntil) && p.conflictingPools[planned.Change.Pool]
	return hasConflict || planned.Direction == resource.Wake && !planned.Change.IsResize() && quota.isContended(now)
}

// tryReserve reports whether a deferred change can be sent now, and if so reserves the quota for it.
func (p *pacer) tryReserve(quota *writeQuota, now time.Time) bool {
	isReady := slices.ContainsFunc(p.deferred, func(planned nodepool.PlannedChange) bool { return !p.mustDefer(planned, quota, now) })
	p.hasReservation = isReady && quota.allow(now)
	return p.hasReservation
}

// takesLock reports whether a change goes to GKE. Compute has its own quota, and no lock.
func takesLock(change cluster.Change) bool { return change.Kind != cluster.ResizeGroup }

// recordResult adapts to the response to a change. apiErr is nil if the change was accepted.
func (p *pacer) recordResult(planned nodepool.PlannedChange, apiErr *resource.Error, quota *writeQuota, now time.Time) {
	switch {
	case apiErr == nil && takesLock(planned.Change):
		delete(p.conflictingPools, planned.Change.Pool)
		quota.recordSuccess()
	case apiErr == nil:
	case apiErr.Code == resource.Throttled:
		quota.recordThrottling(now)
	case apiErr.Code == resource.Conflict:
		if p.conflictingPools == nil {
			p.conflictingPools = map[string]bool{}
		}
		p.conflictingPools[planned.Change.Pool] = true
		if !now.Before(p.backoffUntil) {
			p.backoffDelay = conflictBackoff.GetNextDelay(p.backoffDelay)
			if p.concurrencyLimit > 0 {
				p.backoffDelay = conflictBackoff.Max // the end of that operation resets the backoff
			}
			p.backoffUntil = now.Add(p.backoffDelay)
		}
	}
}

// resetBackoff is called when one of curfew's operations ends, which releases its lock.
func (p *pacer) resetBackoff() { p.backoffUntil, p.backoffDelay = time.Time{}, 0 }
