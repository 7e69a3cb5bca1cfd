package kubernetes

import (
	"cmp"
	"strconv"
	"time"
)

// The default polling intervals.
const (
	hpaInterval  = 15 * time.Second
	kedaInterval = 30 * time.Second
)

// KEDAOperator is the value of Change.By for KEDA.
const KEDAOperator = "keda-operator"

func (s *Server) findScaleTarget(autoscaler *record) *record {
	target := autoscaler.object.GetObject("spec", "scaleTargetRef")
	for _, kind := range []Kind{Deployment, StatefulSet, Rollout} {
		if kind.Kind == cmp.Or(target.GetString("kind"), Deployment.Kind) {
			return s.find(Ref{kind, autoscaler.ref.Namespace, target.GetString("name")})
		}
	}
	return nil
}

// correctReplicas scales target to replicas once it has differed for delay.
func (s *Server) correctReplicas(autoscaler, target *record, replicas int, delay time.Duration, controller string) {
	if s.isCorrectionDue(&autoscaler.targetDriftSince, target.object.GetReplicas() != replicas, delay) {
		_, _ = s.scaleObject(target, replicas, newControllerWrite(controller)) // An invalid count leaves target unchanged.
	}
}

// reconcileHPA keeps the target within the HPA's limits, unless it is at 0. There are no metrics.
func (s *Server) reconcileHPA(r *record) {
	target := s.findScaleTarget(r)
	if target == nil {
		return
	}
	replicas := target.object.GetReplicas()
	desiredCount, condition := 0, newCondition("ScalingActive", false, "ScalingDisabled", "scaling is disabled since the replica count of the target is zero")
	if replicas > 0 {
		desiredCount = max(r.object.GetInt("spec", "minReplicas"), min(replicas, r.object.GetInt("spec", "maxReplicas")))
		condition = newCondition("ScalingActive", true, "ValidMetricFound", "")
	}
	s.correctReplicas(r, target, desiredCount, hpaInterval, ControllerManager)
	s.setStatus(r, tree{"currentReplicas": omitZero(replicas), "desiredReplicas": desiredCount, "conditions": []any{condition}})
}

// reconcileScaledObject undoes a scale below the minimum, unless the ScaledObject is paused.
func (s *Server) reconcileScaledObject(r *record) {
	target := s.findScaleTarget(r)
	if target == nil {
		return
	}
	pausedCount, err := strconv.Atoi(r.object.GetAnnotation("autoscaling.keda.sh/paused-replicas"))
	hasPausedCount := err == nil
	isPaused := hasPausedCount || r.object.GetAnnotation("autoscaling.keda.sh/paused") == "true"
	switch {
	case hasPausedCount:
		s.correctReplicas(r, target, pausedCount, 0, KEDAOperator)
	case !isPaused:
		s.correctReplicas(r, target, max(target.object.GetReplicas(), r.object.GetInt("spec", "minReplicaCount"), 1), kedaInterval, KEDAOperator)
	}
	s.setStatus(r, tree{"conditions": []any{newCondition("Ready", true, "ScaledObjectReady", ""), newCondition("Paused", isPaused, "", "")}})
}
