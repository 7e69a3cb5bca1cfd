package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxCreateRetryDelay is the limit of a controller's exponential backoff.
const maxCreateRetryDelay = 1000 * time.Second

// createRetry is the backoff of a controller whose pod was rejected.
type createRetry struct {
	message    string // empty if the last creation succeeded
	generation int
	delay      time.Duration
	retryAt    time.Time
}

// syncPods creates and deletes pods until owner has desiredCount, and returns its active pods. A change of
// the pod template does not replace existing pods.
func (s *Server) syncPods(owner *record, desiredCount int) []*record {
	pods := listActivePods(owner)
	for len(pods) > desiredCount {
		s.terminatePod(pods[len(pods)-1])
		pods = pods[:len(pods)-1]
	}
	retry := &owner.createRetry
	if generation := owner.object.GetInt("metadata", "generation"); retry.generation != generation || len(pods) == desiredCount {
		*retry = createRetry{generation: generation}
	}
	for ordinal := 0; len(pods) < desiredCount && s.isDue(retry.retryAt); ordinal++ {
		name := s.formatPodName(owner, ordinal)
		if s.find(Ref{Pod, owner.ref.Namespace, name}) != nil {
			continue
		}
		if owner.ref.Kind == StatefulSet && ordinal >= desiredCount {
			break // The missing ordinal is still terminating.
		}
		pod := newOwnedPod(owner, name)
		if retry.message = s.findCreateFailure(owner, pod); retry.message != "" {
			retry.delay = min(max(2*retry.delay, time.Second), maxCreateRetryDelay)
			retry.retryAt = s.options.Now().Add(retry.delay)
			continue
		}
		pods = append(pods, s.insert(s.attachClaims(owner, pod), owner, ControllerManager))
	}
	return pods
}

func (s *Server) formatPodName(owner *record, ordinal int) string {
	if owner.ref.Kind == StatefulSet || owner.ref.Kind == PostgresCluster {
		return owner.ref.Name + "-" + strconv.Itoa(ordinal)
	}
	return fmt.Sprintf("%s-%05x", owner.ref.Name, s.version+ordinal)
}

// templateHash stands in for the hash in the name of a ReplicaSet. ReplicaSets are not stored.
const templateHash = "5d4f8b7c9"

func newOwnedPod(owner *record, name string) Object {
	template := owner.object.GetObject("spec", "template")
	if template == nil {
		template = newPodTemplate(owner.ref.Name)
	}
	pod, controller := Object(mergeTrees(template, NewObject(Pod, owner.ref.Namespace, name))), owner.ref
	switch owner.ref.Kind {
	case Deployment, Rollout:
		pod, controller = pod.WithLabel("pod-template-hash", templateHash), Ref{Kind: newKind("apps", "v1", "ReplicaSet"), Name: owner.ref.Name + "-" + templateHash}
	case PostgresCluster:
		pod = pod.WithLabel("cnpg.io/cluster", owner.ref.Name)
	}
	return pod.withController(controller, owner.object.GetUID())
}

func (s *Server) findCreateFailure(owner *record, pod Object) string {
	if s.getPodFailure(owner) == FailedCreate {
		return fmt.Sprintf("pods %q is forbidden: exceeded quota: compute", pod.Ref().Name)
	}
	if s.skipsDelays {
		return ""
	}
	if message := s.findWebhookFailure(pod, "", "CREATE"); message != "" {
		return "Internal error occurred: " + message
	}
	return ""
}

// attachClaims creates the missing volume claims of a StatefulSet's pod, and adds them to its volumes.
func (s *Server) attachClaims(owner *record, pod Object) Object {
	for _, template := range owner.object.GetList("spec", "volumeClaimTemplates") {
		volumeName := template.GetString("metadata", "name")
		claim := NewObject(VolumeClaim, owner.ref.Namespace, volumeName+"-"+pod.Ref().Name).withJSON(template["spec"], "spec")
		if s.find(claim.Ref()) == nil {
			s.insert(claim, nil, ControllerManager)
		}
		volumes, _ := pod.Get("spec", "volumes").([]any)
		pod = pod.withJSON(append(slices.Clip(volumes), tree{"name": volumeName, "persistentVolumeClaim": tree{"claimName": claim.Ref().Name}}), "spec", "volumes")
	}
	return pod
}

func newReplicaStatus(r *record, pods []*record) tree {
	readyCount := omitZero(countReadyPods(pods))
	return tree{
		"observedGeneration": r.object.Get("metadata", "generation"), "replicas": omitZero(len(pods)), "updatedReplicas": omitZero(len(pods)),
		"readyReplicas": readyCount, "availableReplicas": readyCount,
	}
}

func (s *Server) reconcileDeployment(r *record) {
	pods := s.syncPods(r, r.object.GetReplicas())
	status, unavailableCount := newReplicaStatus(r, pods), r.object.GetReplicas()-countReadyPods(pods)
	available := newCondition("Available", true, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	if unavailableCount > r.object.GetReplicas()/4 {
		available = newCondition("Available", false, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
	conditions := []any{available, newCondition("Progressing", true, "NewReplicaSetAvailable", "")}
	if r.createRetry.message != "" {
		conditions = append(conditions, newCondition("ReplicaFailure", true, string(FailedCreate), r.createRetry.message))
	}
	if !s.options.OmitsTerminatingReplicas {
		status["terminatingReplicas"] = len(r.children) - len(pods)
	}
	status["unavailableReplicas"], status["conditions"] = omitZero(unavailableCount), conditions
	s.setStatus(r, status)
}

func (s *Server) reconcileStatefulSet(r *record) {
	replicas := r.object.GetReplicas()
	getOrdinal := func(pod *record) int {
		ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.ref.Name, r.ref.Name+"-")) // formatPodName appended it.
		return ordinal
	}
	slices.SortFunc(r.children, func(a, b *record) int { return cmp.Compare(getOrdinal(a), getOrdinal(b)) })
	for _, pod := range listActivePods(r) {
		if getOrdinal(pod) < replicas {
			continue
		}
		s.terminatePod(pod)
		if r.object.GetString("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") != "Delete" {
			continue
		}
		for _, template := range r.object.GetList("spec", "volumeClaimTemplates") {
			if claim := s.find(Ref{VolumeClaim, r.ref.Namespace, template.GetString("metadata", "name") + "-" + pod.ref.Name}); claim != nil {
				s.remove(claim, ControllerManager)
			}
		}
	}
	pods := s.syncPods(r, replicas)
	status := newReplicaStatus(r, pods)
	// A StatefulSet counts terminating pods, and reports these two counts even if they are 0.
	status["replicas"], status["availableReplicas"] = len(r.children), countReadyPods(pods)
	s.setStatus(r, status)
}

func (s *Server) reconcileRollout(r *record) {
	pods := s.syncPods(r, r.object.GetReplicas())
	status := newReplicaStatus(r, pods)
	// Argo Rollouts declares observedGeneration as a string.
	status["observedGeneration"], status["phase"] = strconv.Itoa(r.object.GetInt("metadata", "generation")), "Healthy"
	if countReadyPods(pods) < r.object.GetReplicas() {
		status["phase"] = "Progressing"
	}
	s.setStatus(r, status)
}

const hibernationAnnotation = "cnpg.io/hibernation"

func (s *Server) reconcilePostgresCluster(r *record) {
	instances, isHibernating := r.object.GetInt("spec", "instances"), r.object.GetAnnotation(hibernationAnnotation) == "on"
	desiredCount := instances
	if isHibernating {
		desiredCount = 0
	}
	readyCount := countReadyPods(s.syncPods(r, desiredCount))
	conditions := []any{newCondition("Ready", true, "ClusterIsReady", "Cluster is Ready")}
	switch {
	case isHibernating && len(r.children) == 0:
		conditions = append(conditions, newCondition(hibernationAnnotation, true, "Hibernated", "Cluster has been hibernated"))
	case isHibernating:
		conditions = append(conditions, newCondition(hibernationAnnotation, false, "WaitingPodsDeletion", ""))
	case readyCount < instances:
		conditions[0] = newCondition("Ready", false, "ClusterIsNotReady", "Cluster Is Not Ready")
	}
	s.setStatus(r, tree{"instances": instances, "readyInstances": omitZero(readyCount), "conditions": conditions})
}
