package kubernetes

import (
	"slices"
	"time"
)

// All controllers run in one level-triggered pass over the cluster. A pass follows each write, and runs at
// the earliest deadline that a controller has requested. An idle cluster schedules nothing.

// SetNodeZones sets the zones that have a running node.
func (s *Server) SetNodeZones(zones []string) {
	if !slices.Equal(zones, s.nodeZones) {
		s.nodeZones = zones
		s.schedulePass(s.options.Now())
	}
}

func (s *Server) cancelScheduledPass() {
	if !s.nextPassAt.IsZero() {
		s.cancelPass()
		s.nextPassAt = time.Time{}
	}
}

func (s *Server) requestPass() { s.schedulePass(s.options.Now().Add(s.options.Timings.Reconcile)) }

func (s *Server) schedulePass(at time.Time) {
	if s.nextPassAt.IsZero() || at.Before(s.nextPassAt) {
		s.cancelScheduledPass()
		s.nextPassAt, s.cancelPass = at, s.options.Schedule(at.Sub(s.options.Now()), s.runPass)
	}
}

// isDue reports whether deadline has passed. If not, it schedules a pass for it.
func (s *Server) isDue(deadline time.Time) bool {
	if deadline.After(s.options.Now()) {
		s.schedulePass(deadline)
		return false
	}
	return true
}

// isCorrectionDue reports whether hasDrift has been true for delay, and tracks its start in since.
func (s *Server) isCorrectionDue(since *time.Time, hasDrift bool, delay time.Duration) bool {
	if hasDrift && since.IsZero() {
		*since = s.options.Now()
	}
	if hasDrift && !s.isDue(since.Add(delay)) {
		return false
	}
	*since = time.Time{}
	return hasDrift
}

// runPass runs the controllers until none of them writes.
func (s *Server) runPass() {
	s.cancelScheduledPass()
	controllers := []struct {
		kind      Kind
		reconcile func(*record)
	}{
		{HPA, s.reconcileHPA}, {ScaledObject, s.reconcileScaledObject},
		{Deployment, s.reconcileDeployment}, {StatefulSet, s.reconcileStatefulSet}, {Rollout, s.reconcileRollout}, {PostgresCluster, s.reconcilePostgresCluster},
		{CronJob, s.reconcileCronJob}, {Job, s.reconcileJob}, {Pod, s.reconcilePod}, {DisruptionBudget, s.reconcileBudget},
	}
	for previousVersion := -1; previousVersion != s.version; {
		previousVersion = s.version
		for _, c := range controllers {
			for _, r := range slices.Clone(s.list(c.kind, "")) {
				if !r.isDeleted {
					s.revertDrift(r)
					c.reconcile(r)
				}
			}
		}
	}
}

func newCondition(conditionType string, isTrue bool, reason, message string) tree {
	condition := tree{"type": conditionType, "status": "False"}
	if isTrue {
		condition["status"] = "True"
	}
	if reason != "" {
		condition["reason"] = reason
	}
	if message != "" {
		condition["message"] = message
	}
	return condition
}
