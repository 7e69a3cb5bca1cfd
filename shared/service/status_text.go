package service

import (
	"fmt"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/state"
)

// FormatReason describes the reason for a desired state.
func FormatReason(reason desired.Reason, scheduleName string) string {
	switch reason {
	case desired.BySchedule:
		return "schedule " + scheduleName
	case desired.InGracePeriod:
		return "grace period after creation"
	case desired.Autopilot:
		return "skipped: Autopilot"
	case desired.Undetermined:
		return "undetermined"
	}
	return string(reason)
}

// FormatReason describes the reason for the desired phase, without the requester.
func (t TargetStatus) FormatReason() string {
	switch {
	case t.Phase == state.Gone:
		return "not found"
	case t.Reason == desired.ByRequest && t.DesiredPhase == state.Awake:
		return "wake request"
	case t.Reason == desired.ByRequest:
		return "sleep request"
	case t.Reason == desired.ByNamespace && t.Requester != nil:
		return "namespace " + t.NeededBy + " has a wake request"
	case t.Reason == desired.ByNamespace:
		return "namespace " + t.NeededBy + " is awake"
	case t.Reason == desired.BySchedule && t.Holiday != "":
		return fmt.Sprintf("schedule %s (holiday: %s)", t.Schedule, t.Holiday)
	}
	return FormatReason(t.Reason, t.Schedule)
}

// FormatDesired describes the desired phase.
func (t TargetStatus) FormatDesired() string {
	if t.DryRun && t.DesiredPhase == state.Asleep {
		return "asleep (dry run)"
	}
	return string(t.DesiredPhase)
}

// FormatCurrent describes the phase, or the running nodes if they contradict it.
func (t TargetStatus) FormatCurrent() string {
	switch mismatch := t.NodeMismatch; {
	case t.LastKnownPhase != "":
		return fmt.Sprintf("%s, last seen %s", t.Phase, t.LastKnownPhase)
	case mismatch == nil && t.InfrastructureOnly:
		return string(t.Phase) + " for namespaces only"
	case mismatch == nil:
		return string(t.Phase)
	case mismatch.Kind == MismatchEmptyWhileAwake:
		return "no nodes running"
	case len(mismatch.Actors) > 0:
		return t.FormatRunningNodes() + ", started by " + format.FormatList(mismatch.Actors)
	}
	return t.FormatRunningNodes() + ", started externally"
}

// FormatRunningNodes describes RunningNodeCount, which must be non-nil.
func (t TargetStatus) FormatRunningNodes() string {
	return format.FormatCount(*t.RunningNodeCount, "node") + " running"
}

// FormatNext describes the next transition, in the time zone of LocalNow.
func (t TargetStatus) FormatNext() string {
	transition, at := "sleep", format.FormatLocalTime(t.NextTransitionAt, t.LocalNow)
	if t.DesiredPhase == state.Asleep {
		transition = "wake"
	}
	switch {
	case t.NextTransitionAt.IsZero() && t.DesiredPhase == state.Asleep:
		return "wakes on request"
	case t.NextTransitionAt.IsZero():
		return "-"
	case t.DryRun:
		return "would " + transition + " " + at
	}
	return transition + "s " + at
}

// FormatActor returns the actor and whether it is verified, or "" if the request has none.
func (r Requester) FormatActor() string {
	return audit.Origin{Actor: r.Actor, Verified: r.Verified}.FormatActor()
}

// FormatPeriod describes when the hold applies, in the time zone of localNow.
func (h Hold) FormatPeriod(localNow time.Time) string {
	text := "until " + format.FormatLocalTime(h.Until, localNow)
	if h.Until.IsZero() {
		text = "with no end time"
	}
	if h.From.After(localNow) {
		text = "from " + format.FormatLocalTime(h.From, localNow) + " " + text
	}
	return text
}

// Format describes the hold, with times in the time zone of localNow.
func (h Hold) Format(localNow time.Time) string {
	text := string(h.Kind) + " " + h.FormatPeriod(localNow)
	if h.Actor != "" {
		text += ", by " + h.FormatActor()
	}
	if h.Reason != "" {
		text += ": " + h.Reason
	}
	return text
}
