package report

import (
	"cmp"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/schedule"
)

// wakeHold is an accepted wake request for one target.
type wakeHold struct {
	Period                             // To is zero if the hold does not expire
	target                             resource.Ref
	requestedAt                        time.Time
	seq                                int64
	requestID, actor, reason, schedule string
	isVerified                         bool
}

func (h *targetHistory) applyRequest(record audit.Record) {
	h.schedule = cmp.Or(record.Schedule, h.schedule)
	h.updateOwnership(record)
	switch record.Hold {
	case request.KindWake:
		h.holds = append(h.holds, wakeHold{
			Period{schedule.MaxTime(record.Time, record.From), record.Until}, h.ref, record.Time, record.Seq,
			cmp.Or(record.RequestID, record.ID), record.Actor, record.Reason, h.schedule, record.Verified,
		})
	case request.KindResume, request.KindCancel:
		h.endHolds(record)
	}
}

// addNamespaceHolds adds the holds of one of the cluster's namespaces, which keep its infrastructure awake.
func (h *targetHistory) addNamespaceHolds(holds []wakeHold) {
	for _, hold := range holds {
		hold.schedule = h.schedule
		h.holds = append(h.holds, hold)
	}
}

// endHolds ends, at record.Time, the holds that were accepted before record. A cancellation
// ends only the hold that it names, and a sleep does not end a hold that starts later.
func (h *targetHistory) endHolds(record audit.Record) {
	for i, hold := range h.holds {
		isAffected := cmp.Or(record.Cancel, hold.requestID) == hold.requestID && (record.Action != audit.Sleep || !hold.From.After(record.Time))
		if isAffected && hold.seq <= record.Seq && (hold.To.IsZero() || hold.To.After(record.Time)) {
			h.holds[i].To = record.Time
		}
	}
}

// forEachHeldInterval calls visit for each interval in which only a hold kept the
// target awake. Overlapping time is attributed to the earliest hold.
func (h *targetHistory) forEachHeldInterval(period Period, timeline []span, findSchedule func(name string) *schedule.Schedule, visit func(Period, wakeHold)) {
	slices.SortStableFunc(h.holds, func(x, y wakeHold) int { return x.From.Compare(y.From) })
	countedUntil := period.From
	for _, hold := range h.holds {
		active := Period{hold.From, cmp.Or(hold.To, period.To)}.intersect(Period{countedUntil, period.To})
		if active.isEmpty() {
			continue
		}
		countedUntil = active.To
		for _, scheduledSleep := range listSleepIntervals(findSchedule(hold.schedule), active, h.estimateJoinTime(hold.From)) {
			for _, s := range timeline {
				if interval := scheduledSleep.intersect(s.Period); s.phase == phaseAwake && !interval.isEmpty() {
					visit(interval, hold)
				}
			}
		}
	}
}

// estimateJoinTime approximates when the cluster was assigned its schedule, which is not
// recorded: 8 days before its first sleep, or t if it had not slept before t.
func (h *targetHistory) estimateJoinTime(t time.Time) time.Time {
	if len(h.sleeps) > 0 && h.sleeps[0].endedAt.Before(t) {
		return h.sleeps[0].endedAt.AddDate(0, 0, -8)
	}
	return t
}

// listSleepIntervals returns the parts of period in which s is in the asleep phase.
// If s is nil, it returns the whole period.
func listSleepIntervals(s *schedule.Schedule, period Period, joinedAt time.Time) []Period {
	if s == nil {
		return []Period{period}
	}
	var intervals []Period
	for t := period.From; t.Before(period.To); {
		if s.GetSpan(t, joinedAt).Phase == schedule.Awake {
			t = cmp.Or(s.NextSleep(t), period.To)
			continue
		}
		end := minTime(cmp.Or(s.NextWake(t), period.To), period.To)
		intervals, t = append(intervals, Period{t, end}), end
	}
	return intervals
}

// findNearestSleep returns the last sleep before t or, if there is none, the first sleep.
func (h *targetHistory) findNearestSleep(t time.Time) sleepResult {
	if len(h.sleeps) == 0 {
		return sleepResult{}
	}
	i, _ := slices.BinarySearchFunc(h.sleeps, t, func(s sleepResult, t time.Time) int { return s.endedAt.Compare(t) })
	return h.sleeps[max(i-1, 0)]
}
