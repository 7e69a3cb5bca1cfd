package nodepool

import (
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// maxClockSkew is the largest expected difference between Google's clock and the function's.
const maxClockSkew = 5 * time.Second

// matchOperation returns the operation that belongs, or may belong, to a change.
// GKE's operations do not name their caller, so start time and effect decide.
func (s *State) matchOperation(id string, lookup OperationLookup, observed *cluster.Cluster, now time.Time) (operation cluster.Operation, found bool) {
	change := &s.Pending[s.findPendingIndex(id)]
	if change.Operation != "" {
		if len(lookup.Operations) > 0 {
			change.State = change.State.Next(resource.OperationIdentified)
			return lookup.Operations[0], true
		}
		if change.isVisibleIn(observed) {
			change.State = change.State.Next(resource.LookupFailedAfterEffect)
		}
		return cluster.Operation{}, false
	}
	change.State = change.State.Next(resource.CandidateDiscarded)
	candidates, isContested := s.listCandidates(*change, lookup.Operations)
	for i, candidate := range candidates {
		isConfirmed := change.hasRequestID() || candidate.Error != "" || candidate.Done && (change.isVisibleIn(observed) || change.isTargetDeleted(observed))
		isBestMatch := isConfirmed || change.coincidesWith(candidate) || i == len(candidates)-1
		switch {
		case isBestMatch && candidate.Started.Before(change.SupersededAt):
			s.claimOperation(change, candidate.Name)
		case isConfirmed:
			s.claimOperation(change, candidate.Name)
			s.markApplied(*change, candidate.Started, now)
		case candidate.Done && observed != nil:
			continue
		default:
			change.State = change.State.Next(resource.CandidateSeen)
		}
		return candidate, true
	}
	if len(candidates) > 1 && s.Direction == resource.Sleep {
		// An external change may have reverted this one. A repetition would compete with it.
		change.State = change.State.Next(resource.CandidateSeen)
	}
	return cluster.Operation{}, isContested
}

// listCandidates returns the operations that a change without a response may have
// started, most likely first. It omits an operation that started just when another
// change was sent, and reports that as contested until the other change is resolved.
func (s *State) listCandidates(change PendingChange, operations []cluster.Operation) (candidates []cluster.Operation, isContested bool) {
	if change.hasRequestID() {
		return operations, false
	}
	var immediate, exclusive, shared []cluster.Operation
	for _, operation := range operations {
		competes := func(other PendingChange) bool {
			return other.ID != change.ID && other.Operation == "" && other.couldHaveStarted(operation)
		}
		isLater := func(other cluster.Operation) bool {
			return other.Matches(change.Change) && other.Started.After(operation.Started)
		}
		switch {
		case !change.couldHaveStarted(operation) || slices.Contains(s.ClaimedOperations, operation.Name):
		case s.hasPending(func(other PendingChange) bool { return competes(other) && change.repeats(other) }):
			isContested = true // the earlier change takes it, because the later one can still start for longer
		case change.coincidesWith(operation):
			immediate = append(immediate, operation)
		case s.hasPending(func(other PendingChange) bool {
			return competes(other) && other.coincidesWith(operation) && !other.repeats(change)
		}):
			isContested = true
		case s.hasPending(func(other PendingChange) bool {
			return competes(other) && other.SentAt.After(change.SentAt) && !other.repeats(change)
		}) && slices.ContainsFunc(operations, isLater):
			isContested = true // a later operation has overwritten its effect, so the more recent change is the likelier cause
		case s.hasPending(func(other PendingChange) bool { return competes(other) && other.SentAt.After(change.SentAt) }):
			shared = append(shared, operation) // earliest first, which leaves the most candidates to the later change
		default:
			exclusive = append(exclusive, operation)
		}
	}
	slices.Reverse(exclusive) // only the effect of the latest one can be visible
	return slices.Concat(immediate, exclusive, shared), isContested
}

// hasRequestID reports whether the change's operation carries the change's ID, as Compute's operations do.
func (c PendingChange) hasRequestID() bool { return c.Change.Kind == cluster.ResizeGroup }

// repeats reports whether c was sent after earlier, and sets the same value.
func (c PendingChange) repeats(earlier PendingChange) bool {
	a, b := c.Change, earlier.Change
	return c.SentAt.After(earlier.SentAt) && c.Direction == earlier.Direction &&
		a.Kind == b.Kind && a.Pool == b.Pool && a.NodeCount == b.NodeCount && a.Autoscaling == b.Autoscaling
}

func (c PendingChange) couldHaveStarted(operation cluster.Operation) bool {
	delay := operation.Started.Sub(c.SentAt)
	return operation.Matches(c.Change) && -maxClockSkew <= delay && delay <= resource.MaxOperationStartDelay
}

func (c PendingChange) coincidesWith(operation cluster.Operation) bool {
	return operation.Started.Sub(c.SentAt).Abs() <= maxClockSkew
}
