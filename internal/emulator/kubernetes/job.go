package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// jobHistoryLimit is the number of finished Jobs that a CronJob keeps.
const jobHistoryLimit = 3

func isJobFinished(job *record) bool {
	return job.object.GetCondition("Complete") != nil || job.object.GetCondition("Failed") != nil
}

func (s *Server) reconcileJob(r *record) {
	if isJobFinished(r) {
		return
	}
	status := tree{"startTime": cmp.Or(r.object.Get("status", "startTime"), any(s.options.Now())), "failed": r.object.Get("status", "failed")}
	desiredCount := 0
	switch {
	case slices.ContainsFunc(r.children, func(pod *record) bool { return pod.pod.phase == podSucceeded }):
		status["succeeded"], status["completionTime"] = 1, s.options.Now()
		status["conditions"] = []any{newCondition("Complete", true, "CompletionsReached", "")}
	case r.object.GetInt("status", "failed") > r.object.GetInt("spec", "backoffLimit"):
		status["conditions"] = []any{newCondition("Failed", true, "BackoffLimitExceeded", "Job has reached the specified backoff limit")}
	case r.object.IsSuspended():
		status["startTime"], status["conditions"] = nil, []any{newCondition("Suspended", true, "JobSuspended", "Job suspended")}
	default:
		desiredCount = 1
	}
	pods := s.syncPods(r, desiredCount)
	status["active"], status["ready"] = omitZero(len(pods)), countReadyPods(pods)
	s.setStatus(r, status)
}

func parseSchedule(cronJob Object) (cron.Schedule, error) {
	return cron.ParseStandard("CRON_TZ=" + cmp.Or(cronJob.GetString("spec", "timeZone"), "UTC") + " " + cronJob.GetString("spec", "schedule"))
}

func (s *Server) reconcileCronJob(r *record) {
	finished := slices.DeleteFunc(slices.Clone(r.children), func(job *record) bool { return !isJobFinished(job) })
	for _, job := range finished[:max(0, len(finished)-jobHistoryLimit)] {
		s.remove(job, ControllerManager)
	}
	status := tree{"lastScheduleTime": r.object.Get("status", "lastScheduleTime")}
	isForbidden := r.object.GetString("spec", "concurrencyPolicy") == "Forbid" && len(listActiveJobs(r)) > 0
	if !r.object.IsSuspended() && !isForbidden {
		if scheduledAt := s.findMissedRun(r.object); !scheduledAt.IsZero() {
			s.startJob(r, scheduledAt)
			status["lastScheduleTime"] = scheduledAt
		}
	}
	var active []any
	for _, job := range listActiveJobs(r) {
		active = append(active, tree{"apiVersion": "batch/v1", "kind": "Job", "namespace": job.ref.Namespace, "name": job.ref.Name, "uid": job.object.GetUID()})
	}
	if len(active) > 0 {
		status["active"] = active
	}
	s.setStatus(r, status)
}

func listActiveJobs(cronJob *record) []*record {
	return slices.DeleteFunc(slices.Clone(cronJob.children), isJobFinished)
}

// findMissedRun returns the latest scheduled time that has no Job and is within the starting deadline, or
// the zero time. It schedules a pass for the next one.
func (s *Server) findMissedRun(cronJob Object) time.Time {
	schedule, _ := parseSchedule(cronJob) // validateObject has checked it.
	since := cmp.Or(cronJob.getTime("status", "lastScheduleTime"), cronJob.getTime("metadata", "creationTimestamp"))
	if cronJob.Get("spec", "startingDeadlineSeconds") != nil {
		if earliest := s.options.Now().Add(-time.Duration(cronJob.GetInt("spec", "startingDeadlineSeconds")) * time.Second); earliest.After(since) {
			since = earliest
		}
	}
	var latest time.Time
	for next := schedule.Next(since); !next.IsZero() && s.isDue(next); next = schedule.Next(next) {
		latest = next
	}
	return latest
}

func (s *Server) startJob(cronJob *record, scheduledAt time.Time) {
	if cronJob.object.GetString("spec", "concurrencyPolicy") == "Replace" {
		for _, job := range listActiveJobs(cronJob) {
			s.remove(job, ControllerManager)
		}
	}
	identity := NewObject(Job, cronJob.ref.Namespace, fmt.Sprintf("%s-%d", cronJob.ref.Name, scheduledAt.Unix()/60))
	if s.find(identity.Ref()) == nil {
		job := Object(mergeTrees(cronJob.object.GetObject("spec", "jobTemplate"), identity))
		s.insert(applyDefaults(job.withController(cronJob.ref, cronJob.object.GetUID())), cronJob, ControllerManager)
	}
}
