package kubernetes

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// PodFailure is the reason, as Kubernetes reports it, why the pods of a workload do not become Ready.
type PodFailure string

// Pod failures. Any other value is reported as the reason of a waiting container.
const (
	NoFailure        PodFailure = ""
	FailedCreate     PodFailure = "FailedCreate" // a ResourceQuota rejects new pods
	Unschedulable    PodFailure = "Unschedulable"
	ImagePullBackOff PodFailure = "ImagePullBackOff"
	CrashLoopBackOff PodFailure = "CrashLoopBackOff"
)

type podPhase int

const (
	podCreated podPhase = iota
	podUnschedulable
	podStarting
	podFailing
	podReady
	podSucceeded
	podTerminating
)

// podRuntime is the state of a pod that its status is derived from.
type podRuntime struct {
	phase   podPhase
	failure PodFailure
	readyAt time.Time // zero until the pod is scheduled
	endAt   time.Time // when a terminating pod is removed, or the pod of a Job succeeds
}

func (s *Server) reconcilePod(r *record) {
	pod, failure := &r.pod, s.getPodFailure(r)
	isScheduled, canRun := !pod.readyAt.IsZero(), s.hasNodeFor(r)
	switch {
	case pod.phase == podSucceeded:
		return
	case isScheduled && !canRun:
		s.evictPod(r)
		return
	case pod.phase == podTerminating:
		if s.isDue(pod.endAt) {
			s.remove(r, ControllerManager)
		}
		return
	case !isScheduled && (!canRun || failure == Unschedulable):
		s.setPodPhase(r, podUnschedulable, NoFailure)
		return
	case !isScheduled:
		s.schedulePod(r)
	}
	switch {
	case !s.isDue(pod.readyAt):
		s.setPodPhase(r, podStarting, NoFailure)
	case failure != NoFailure && failure != Unschedulable && failure != FailedCreate:
		s.setPodPhase(r, podFailing, failure)
	case !pod.endAt.IsZero() && s.isDue(pod.endAt):
		s.setPodPhase(r, podSucceeded, NoFailure)
	default:
		s.setPodPhase(r, podReady, NoFailure)
	}
}

// getPodFailure returns the failure that is set for r or for an object that controls it.
func (s *Server) getPodFailure(r *record) PodFailure {
	for ; r != nil && len(s.podFailures) > 0; r = r.parent {
		if failure := s.podFailures[r.ref]; failure != NoFailure {
			return failure
		}
	}
	return NoFailure
}

func (s *Server) schedulePod(r *record) {
	getDuration := func(annotation string, defaultValue time.Duration) time.Duration {
		if d, err := time.ParseDuration(r.object.GetAnnotation(annotation)); err == nil {
			return d
		}
		return defaultValue
	}
	if r.pod.readyAt = s.options.Now(); !s.skipsDelays {
		r.pod.readyAt = r.pod.readyAt.Add(getDuration(StartDurationAnnotation, s.options.Timings.PodStart))
	}
	if r.parent != nil && r.parent.ref.Kind == Job {
		r.pod.endAt = r.pod.readyAt.Add(getDuration(RunDurationAnnotation, time.Minute))
	}
	r.object = r.object.withJSON("node", "spec", "nodeName") // setPodPhase stores it.
}

// hasNodeFor reports whether a node runs in a zone that the volumes of pod allow.
func (s *Server) hasNodeFor(pod *record) bool {
	if s.options.Autopilot {
		return true
	}
	for _, mount := range pod.object.GetList("spec", "volumes") {
		claim := mount.GetString("persistentVolumeClaim", "claimName")
		for _, volume := range s.list(Volume, "") {
			claimRef := volume.object.GetObject("spec", "claimRef")
			if claimRef["name"] == claim && claimRef["namespace"] == pod.ref.Namespace && !s.hasNodeInZoneOf(volume.object) {
				return false
			}
		}
	}
	return len(s.nodeZones) > 0
}

func (s *Server) hasNodeInZoneOf(volume Object) bool {
	for _, term := range volume.GetList("spec", "nodeAffinity", "required", "nodeSelectorTerms") {
		for _, expression := range term.GetList("matchExpressions") {
			if expression["key"] == zoneLabel {
				return slices.ContainsFunc(s.nodeZones, func(zone string) bool { return expression.matchesList("values", zone) })
			}
		}
	}
	return true
}

// evictPod removes a pod whose node is gone. That counts as a failure of its Job.
func (s *Server) evictPod(r *record) {
	if job := r.parent; job != nil && job.ref.Kind == Job && r.pod.phase != podTerminating {
		s.store(job, job.object.With(job.object.GetInt("status", "failed")+1, "status", "failed"))
	}
	s.remove(r, ControllerManager)
}

// terminatePod deletes a pod gracefully.
func (s *Server) terminatePod(r *record) {
	if r.pod.readyAt.IsZero() || s.skipsDelays {
		s.remove(r, ControllerManager)
		return
	}
	r.pod.phase, r.pod.endAt = podTerminating, s.options.Now().Add(s.options.Timings.PodStop)
	s.store(r, r.object.With(r.pod.endAt, "metadata", "deletionTimestamp"))
}

func (s *Server) setPodPhase(r *record, phase podPhase, failure PodFailure) {
	if r.pod.phase == phase && r.pod.failure == failure {
		return
	}
	r.pod.phase, r.pod.failure = phase, failure
	if phase == podUnschedulable {
		s.setStatus(r, tree{"phase": "Pending", "conditions": []any{newCondition("PodScheduled", false, string(Unschedulable), "no nodes available to schedule pods")}})
		return
	}
	apiPhase, state := "Pending", tree{"waiting": tree{"reason": "ContainerCreating"}}
	switch phase {
	case podReady:
		apiPhase, state = "Running", tree{"running": tree{"startedAt": r.pod.readyAt}}
	case podSucceeded:
		apiPhase, state = "Succeeded", tree{"terminated": tree{"exitCode": 0, "reason": "Completed"}}
	case podFailing:
		state = tree{"waiting": tree{"reason": string(failure)}}
		if failure == CrashLoopBackOff {
			apiPhase = "Running"
		}
	}
	var containers []any
	for _, container := range r.object.GetList("spec", "containers") {
		containers = append(containers, tree{"name": container["name"], "image": container["image"], "ready": phase == podReady, "state": state})
	}
	s.setStatus(r, tree{
		"phase": apiPhase, "containerStatuses": containers,
		"conditions": []any{newCondition("PodScheduled", true, "", ""), newCondition("Ready", phase == podReady, "", "")},
	})
}

func (s *Server) selectPods(namespace string, selector labels.Selector) []*record {
	return slices.DeleteFunc(slices.Clone(s.list(Pod, namespace)), func(pod *record) bool { return !selector.Matches(pod.object.getLabels()) })
}

// listActivePods returns the pods of owner that are neither terminating nor complete.
func listActivePods(owner *record) []*record {
	return slices.DeleteFunc(slices.Clone(owner.children), func(pod *record) bool { return pod.pod.phase >= podSucceeded })
}

func countReadyPods(pods []*record) int {
	count := 0
	for _, pod := range pods {
		if pod.pod.phase == podReady {
			count++
		}
	}
	return count
}
