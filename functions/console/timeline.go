package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/schedule"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/state"
)

const (
	// timelineLookback covers today and the seven days before it, in any time zone.
	timelineLookback = (daysPerWeek+1)*24*time.Hour + time.Hour
	// maxPlannedSpans bounds the work for a schedule with many short windows.
	maxPlannedSpans = 400
	// minOffScheduleDuration keeps the time that a sleep takes from appearing as awake outside the schedule.
	minOffScheduleDuration = 20 * time.Minute
)

// timelineWeek is one row of a target's timeline.
type timelineWeek struct {
	Label string
	Days  []link
	Track track
}

// newTimeline returns the past and the coming week, given the spans up to now.
func newTimeline(v *viewer, status service.TargetStatus, spans []span) []timelineWeek {
	if status.Phase != state.Gone {
		spans = append(spans, listPlannedSpans(status.Entry, v.Now, format.GetStartOfDay(v.Now, daysPerWeek))...)
	}
	spans = append(spans, listOffScheduleSpans(spans, status.ScheduleDefinition)...)
	labels := map[spanKind]string{spanAwake: "awake", spanAsleep: "asleep", spanOffSchedule: "awake outside the schedule", spanFailure: "late or failed"}
	for i, s := range spans {
		label := labels[s.Kind]
		if s.IsPlanned {
			label = "planned: " + label
		}
		spans[i].Tooltip = fmt.Sprintf("%s, %s to %s", capitalize(label), v.FormatTime(s.From), v.FormatTime(s.To))
	}
	var weeks []timelineWeek
	for i, label := range []string{"Past week", "Coming week"} {
		start := format.GetStartOfDay(v.Now, (i-1)*daysPerWeek)
		week := timelineWeek{Label: label, Track: newTrack(start, daysPerWeek, daysPerWeek, spans, v.Now)}
		for offset := range daysPerWeek {
			day := format.GetStartOfDay(start, offset)
			week.Days = append(week.Days, link{Label: day.Format("Mon 2"), IsCurrent: countDays(v.Now, day) == 0})
		}
		weeks = append(weeks, week)
	}
	return weeks
}

// listPastSpans returns the spans between the ends of transitions, from the start of the timeline until now.
func listPastSpans(status service.TargetStatus, transitions []auditlog.Header, now time.Time) []span {
	current := span{From: format.GetStartOfDay(now, -daysPerWeek), Kind: spanAwake}
	wasAsleep := status.Phase == state.Asleep || status.Phase == state.Waking
	if len(transitions) > 0 {
		wasAsleep = transitions[0].Action == audit.Wake
	}
	if metadata := status.Entry.Desired.Metadata; wasAsleep {
		current.Kind = spanAsleep
	} else if metadata != nil && metadata.Created.After(current.From) {
		current.From = metadata.Created
	}
	var spans []span
	startSpan := func(at time.Time, kind spanKind) {
		current.To = at
		spans, current = append(spans, current), span{From: at, Kind: kind}
	}
	for _, transition := range transitions {
		switch {
		case transition.Outcome == audit.Failed:
			startSpan(transition.Time, spanFailure)
		case transition.Action == audit.Sleep:
			startSpan(transition.Time, spanAsleep)
		case transition.Outcome == audit.Succeeded:
			startSpan(transition.Time, spanAwake)
		}
	}
	if status.Phase.IsTransitioning() && len(status.Problems) > 0 && status.Since.After(current.From) {
		startSpan(status.Since, spanFailure)
	}
	if status.Phase != state.Gone { // the time of the deletion is unknown
		startSpan(now, current.Kind)
	}
	return slices.DeleteFunc(spans, func(s span) bool { return !s.From.Before(s.To) })
}

// listPlannedSpans returns the desired states in [from, end), given the current config and holds.
func listPlannedSpans(entry inventory.Entry, from, end time.Time) []span {
	var spans []span
	for from.Before(end) && len(spans) < maxPlannedSpans {
		planned := desired.Compute(entry.Desired.Rule, entry.Stored.Summary, from)
		to := cmp.Or(planned.Next, end)
		spans, from = append(spans, span{From: from, To: to, Kind: spanKind(getPhase(planned)), IsPlanned: true}), to
	}
	return spans
}

// listOffScheduleSpans returns the parts of the awake spans in which the current schedule s is asleep.
func listOffScheduleSpans(spans []span, s *schedule.Schedule) []span {
	if s == nil || s.IsSleepOnly() {
		return nil
	}
	var parts []span
	for i, awake := range spans {
		// The first past span can precede the time at which the target got its schedule.
		if awake.Kind != spanAwake || i == 0 && !awake.IsPlanned {
			continue
		}
		transitions := append(s.ListTransitions(awake.From, awake.To), schedule.Transition{At: awake.To})
		for j, transition := range transitions[:len(transitions)-1] {
			// The lead before a window is part of the schedule.
			end := slices.MinFunc([]time.Time{transitions[j+1].At, cmp.Or(s.NextWake(transition.At), awake.To)}, time.Time.Compare)
			if s.GetSpan(transition.At, time.Time{}).Phase == schedule.Asleep && end.Sub(transition.At) >= minOffScheduleDuration {
				parts = append(parts, span{From: transition.At, To: end, Kind: spanOffSchedule, IsPlanned: awake.IsPlanned})
			}
		}
	}
	return parts
}

func getPhase(d desired.State) state.Phase {
	if d.Awake {
		return state.Awake
	}
	return state.Asleep
}
