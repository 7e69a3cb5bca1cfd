package kubernetes

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func (s *Server) reconcileBudget(r *record) {
	pods := slices.DeleteFunc(s.selectPods(r.ref.Namespace, r.object.getSelector("spec", "selector")), func(pod *record) bool { return pod.pod.phase >= podSucceeded })
	getCount := func(key string) int {
		value := intstr.FromInt32(int32(r.object.GetInt("spec", key)))
		if percentage := r.object.GetString("spec", key); percentage != "" {
			value = intstr.FromString(percentage)
		}
		count, _ := intstr.GetScaledValueFromIntOrPercent(&value, len(pods), true) // An invalid percentage counts as 0.
		return count
	}
	healthyCount, desiredCount := countReadyPods(pods), getCount("minAvailable")
	if r.object.Get("spec", "maxUnavailable") != nil {
		desiredCount = max(0, len(pods)-getCount("maxUnavailable"))
	}
	s.setStatus(r, tree{
		"observedGeneration": r.object.Get("metadata", "generation"), "expectedPods": len(pods),
		"currentHealthy": healthyCount, "desiredHealthy": desiredCount, "disruptionsAllowed": max(0, healthyCount-desiredCount),
	})
}

// IsDrainBlocked reports whether a PodDisruptionBudget refuses an eviction that a drain needs. If
// removesAllNodes is true, evicted pods cannot restart, so every budget that requires a pod refuses one.
func (s *Server) IsDrainBlocked(removesAllNodes bool) bool {
	return slices.ContainsFunc(s.list(DisruptionBudget, ""), func(budget *record) bool {
		status := budget.object.GetObject("status")
		return status.GetInt("currentHealthy") > 0 && (status.GetInt("disruptionsAllowed") == 0 || removesAllNodes && status.GetInt("desiredHealthy") > 0)
	})
}
