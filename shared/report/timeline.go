package report

import (
	"cmp"
	"slices"
	"time"

	"example.com/curfew/shared/schedule"
)

// phase is a cluster's state in the timeline.
type phase string

const (
	phaseAwake       phase = "awake"
	phaseAsleep      phase = "asleep"
	phaseOffSchedule phase = "off-schedule" // running outside its schedule, because of a hold or nodes that curfew did not start
	phaseLateWake    phase = "late-wake"    // the wake deadline has passed and nodes are missing
	phaseStuckSleep  phase = "stuck-sleep"  // the sleep failed or is overdue
	phaseDeleted     phase = "deleted"
)

// span is an interval with one phase.
type span struct {
	Period
	phase  phase
	detail string
}

// getPhase returns the phase of the last span, or "" if there is none.
func (h *targetHistory) getPhase() phase {
	if len(h.spans) == 0 {
		return ""
	}
	return h.spans[len(h.spans)-1].phase
}

func (h *targetHistory) setPhase(next phase, at time.Time, detail string) {
	if n := len(h.spans); n > 0 {
		last := &h.spans[n-1]
		if last.phase == next {
			last.detail = cmp.Or(detail, last.detail)
			return
		}
		at = schedule.MaxTime(at, last.From)
		last.To = at
	}
	h.spans = append(h.spans, span{Period{From: at}, next, detail})
}

// buildTimeline returns contiguous spans that cover period.
func (h *targetHistory) buildTimeline(period Period) []span {
	spans := slices.Concat([]span{{Period: period, phase: phaseAwake}}, h.spans)
	if len(h.spans) > 0 {
		spans[0].To, spans[len(spans)-1].To = h.spans[0].From, period.To
	}
	for i := range spans {
		spans[i].Period = spans[i].intersect(period)
	}
	return slices.DeleteFunc(spans, span.isEmpty)
}

// insertSpan splits the span of timeline that contains inserted, and places inserted between the parts.
func insertSpan(timeline []span, inserted span) []span {
	i := slices.IndexFunc(timeline, func(s span) bool { return s.contains(inserted.From) })
	before, after := timeline[i], timeline[i]
	before.To, after.From = inserted.From, inserted.To
	return slices.Replace(timeline, i, i+1, slices.DeleteFunc([]span{before, inserted, after}, span.isEmpty)...)
}
