package nodepool

import (
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

const (
	// maxLookupAge is how much older than the cluster's observation an operation lookup can be.
	maxLookupAge = 20 * time.Second
	// operationLookupTimeout limits how long a change stays pending while every lookup fails.
	// A drain ends within about an hour.
	operationLookupTimeout = 90 * time.Minute
)

// OperationLookup is the result of looking up one pending change.
type OperationLookup struct {
	// Operations has the change's operation or, if that is unknown, all candidates.
	Operations []cluster.Operation
	Err        error
}

// EndedChange is a change with its outcome.
type EndedChange struct {
	PendingChange
	Outcome audit.Outcome
	Error   string
	EndedAt time.Time
}

// ResolveChanges updates the pending changes from lookups, which are keyed by change
// ID, and returns the changes that have ended. The cluster must be observed after
// the lookups. It is nil if it could not be read, and empty if it no longer exists.
func (s *State) ResolveChanges(lookups map[string]OperationLookup, observed *cluster.Cluster, now time.Time) []EndedChange {
	var visible, invisible []string
	for i := range s.Pending {
		change := &s.Pending[i]
		s.detectEffect(change, observed, now)
		if change.isVisibleIn(observed) {
			visible = append(visible, change.ID)
		} else {
			invisible = append(invisible, change.ID)
		}
	}
	var ended []EndedChange
	// A change whose effect is visible has priority for an operation that both could match.
	for _, id := range slices.Concat(visible, invisible) {
		if end, hasRecord := s.resolveChange(id, lookups[id], observed, now); hasRecord {
			ended = append(ended, end)
		}
	}
	return ended
}

func (s *State) resolveChange(id string, lookup OperationLookup, observed *cluster.Cluster, now time.Time) (end EndedChange, hasRecord bool) {
	operation, found := s.matchOperation(id, lookup, observed, now)
	change := s.Pending[s.findPendingIndex(id)]
	age := now.Sub(change.SentAt)
	switch {
	case found && change.Operation != "" && operation.Done && (operation.Error == "" || observed != nil):
		s.markEnded(id, operation.Error, operation.Error == "" || change.Change.IsVisibleIn(observed), now)
		s.Durations.recordOperation(change, operation)
		end = EndedChange{change, audit.Succeeded, operation.Error, operation.Ended}
		if operation.Error != "" {
			end.Outcome = audit.Failed
		}
		if end.EndedAt.IsZero() {
			end.EndedAt = now
		}
		return end, true
	case found:
	case lookup.Err == nil && change.Operation == "":
		if observed != nil && age > resource.MaxOperationStartDelay+maxLookupAge {
			return s.expireChange(change, lookup, now)
		}
	case age > operationLookupTimeout || change.Operation != "" && resource.GetErrorCode(lookup.Err) == resource.NotFound:
		s.markEnded(id, "", true, now)
		return EndedChange{change, audit.Unknown, "the operation lookup failed", change.SentAt}, true
	}
	return EndedChange{}, false
}

// expireChange removes a change without a response that can no longer start. It
// needs a record only if there is evidence that it was applied.
func (s *State) expireChange(change PendingChange, lookup OperationLookup, now time.Time) (end EndedChange, hasRecord bool) {
	candidates, _ := s.listCandidates(change, lookup.Operations)
	s.RemovePendingChange(change.ID)
	// The effect of the last operation is visible, so that operation belongs to another caller.
	candidates = slices.DeleteFunc(candidates, func(candidate cluster.Operation) bool {
		return !slices.ContainsFunc(lookup.Operations, func(other cluster.Operation) bool {
			return other.Started.After(candidate.Started) && (other.Pool == candidate.Pool || other.Pool == "")
		})
	})
	switch {
	case change.EffectObserved:
		return EndedChange{change, audit.Unknown, "the effect was observed, but no operation was found", change.SentAt}, true
	case len(candidates) == 0:
		return EndedChange{}, false
	}
	operation := slices.MinFunc(candidates, func(a, b cluster.Operation) int { return a.Started.Compare(b.Started) })
	s.claimOperation(&change, operation.Name)
	// The pool was modified externally after that operation, and a sleep has to detect that.
	if change.Direction == resource.Sleep && change.Change.Pool != "" && change.SupersededAt.IsZero() {
		s.markApplied(change, operation.Started, now)
	}
	return EndedChange{change, audit.Unknown, "this operation may belong to the change, but its effect was never observed", operation.Ended}, true
}

// detectEffect takes a change without a response as applied once its effect is
// visible, so that a wake does not wait for the operation of a scale-down that it can observe.
func (s *State) detectEffect(change *PendingChange, observed *cluster.Cluster, now time.Time) {
	if change.Operation == "" && !change.EffectObserved && change.SupersededAt.IsZero() && change.hasNewEffectIn(observed) {
		s.markApplied(*change, now, now)
		// The effect may be that of an external change, with this one still to start.
		change.EffectObserved, change.SupersededAt = true, now
	}
}

func (c PendingChange) isVisibleIn(observed *cluster.Cluster) bool {
	return observed != nil && !c.isTargetDeleted(observed) && c.Change.IsVisibleIn(observed)
}

// isTargetDeleted reports whether the change's pool or cluster no longer exists.
func (c PendingChange) isTargetDeleted(observed *cluster.Cluster) bool {
	if observed == nil {
		return false
	}
	_, exists := observed.FindPool(c.Change.Pool)
	return observed.ID == "" || c.Change.Pool != "" && !exists
}

// hasNewEffectIn reports whether the change is visible now, and was not before it was sent.
func (c PendingChange) hasNewEffectIn(observed *cluster.Cluster) bool {
	switch {
	case !c.isVisibleIn(observed):
		return false
	case c.Change.Kind == cluster.SetAutoscaling:
		return c.Before.Autoscaling == nil || *c.Before.Autoscaling != c.Change.Autoscaling
	case c.Change.Kind == cluster.ResizePool && c.Before.NodeCount != nil && *c.Before.NodeCount == c.Change.NodeCount:
		pool, _ := observed.FindPool(c.Change.Pool)
		return pool.ReadErr == nil && maps.Equal(pool.TargetSizes(), c.After.Nodes) && !maps.Equal(c.Before.Nodes, c.After.Nodes)
	}
	return true
}
