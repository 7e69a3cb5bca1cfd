package nodepool

import (
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// PlannedChange is one write, with the values for its audit record.
type PlannedChange struct {
	Change        cluster.Change
	Direction     resource.Direction
	Before, After audit.Setting
	audit.Machine
}

// PendingChange is a change that is stored, and whose end has not been observed.
type PendingChange struct {
	ID string
	PlannedChange
	Origin audit.Origin
	SentAt time.Time

	State     resource.ChangeState
	Operation string // empty until the API responds, or the operation is identified
	// EffectObserved means that the change was taken as applied before its operation was known.
	EffectObserved bool
	// SupersededAt is when the same setting was last taken as applied. The observed
	// value is then no evidence for this change, and only a later operation is.
	SupersededAt time.Time
}

// isBlocking reports whether the next change to the same pool or group has to wait for c.
// An untracked change does not block: GKE rejects the next change if the pool is locked.
func (c PendingChange) isBlocking(now time.Time) bool {
	if c.State == resource.Submitted {
		return now.Before(c.SentAt.Add(resource.WriteTimeout))
	}
	return c.State != resource.Untracked
}

// AddPendingChange registers a change under id. The state must be stored before
// the change is sent, so that a crash cannot hide it.
func (s *State) AddPendingChange(id string, change PlannedChange, origin audit.Origin, now time.Time) {
	s.Pending = append(s.Pending, PendingChange{ID: id, PlannedChange: change, Origin: origin, SentAt: now})
}

// RemovePendingChange removes a change, and reports whether it was pending.
func (s *State) RemovePendingChange(id string) (PendingChange, bool) {
	index := s.findPendingIndex(id)
	if index < 0 {
		return PendingChange{}, false
	}
	change := s.Pending[index]
	s.Pending = slices.Delete(s.Pending, index, index+1)
	return change, true
}

// RecordAcceptance stores the operation that the API started for a change.
func (s *State) RecordAcceptance(id, operation string, now time.Time) {
	index := s.findPendingIndex(id)
	if index < 0 || s.Pending[index].Operation != "" {
		return
	}
	change := &s.Pending[index]
	s.claimOperation(change, operation)
	if !change.EffectObserved {
		s.markApplied(*change, change.SentAt, now)
	}
}

// RecordRejection removes a change that the API rejected. It reports whether the
// rejection needs an audit record: it is not transient, and not a repetition.
func (s *State) RecordRejection(id string, apiErr *resource.Error, now time.Time) (change PendingChange, needsRecord bool) {
	change, ok := s.RemovePendingChange(id)
	retry := s.findRetryState(change.Change)
	if !ok || retry == nil || change.Direction != s.Direction {
		return change, false
	}
	class := resource.GetErrorClass(apiErr.Code)
	needsRecord = class != resource.Transient && retry.FailureCount == 0
	retry.RecordFailure(class, apiErr.Message, change.Direction, now)
	return change, needsRecord
}

func (s *State) claimOperation(change *PendingChange, operation string) {
	change.Operation, change.State = operation, change.State.Next(resource.OperationIdentified)
	s.ClaimedOperations = append(s.ClaimedOperations, operation)
}

func (s *State) findPendingIndex(id string) int {
	return slices.IndexFunc(s.Pending, func(c PendingChange) bool { return c.ID == id })
}

func (s *State) hasPending(matches func(PendingChange) bool) bool {
	return slices.ContainsFunc(s.Pending, matches)
}

// isBlocked reports whether a pending change blocks a pool or, given a zone, that
// zone's group. An empty pool name stands for the cluster.
func (s *State) isBlocked(pool, zone string, now time.Time) bool {
	return s.hasPending(func(c PendingChange) bool { return c.Change.Pool == pool && c.Change.Zone == zone && c.isBlocking(now) })
}

// hasPendingForPool reports whether a pending change could explain any observed value of the pool.
func (s *State) hasPendingForPool(pool string) bool {
	return s.hasPending(func(c PendingChange) bool { return c.Change.Pool == pool })
}

// ListAwaitedChanges returns the pending changes whose end can let the transition advance: those that
// another change to their pool may follow. If there are none, every change has to end, so polling one is sufficient.
func (s *State) ListAwaitedChanges() []PendingChange {
	awaited := slices.DeleteFunc(slices.Clone(s.Pending), func(c PendingChange) bool { return !s.mayHaveSuccessor(c) })
	if len(awaited) == 0 && len(s.Pending) > 0 {
		return s.Pending[:1]
	}
	return awaited
}

func (s *State) mayHaveSuccessor(c PendingChange) bool {
	pool := s.Pools[c.Change.Pool]
	if pool == nil || c.Direction != s.Direction {
		return true
	}
	// The pools of a sleep advance together.
	return s.Direction == resource.Wake && c.Change.IsResize() && (pool.AutoscalingState.NeedsRestore() || !maps.Equal(pool.Sizes, c.After.Nodes))
}
