package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/resource"
)

// takeSnapshots stores or refreshes the value of each selected resource that curfew has not changed.
func (p *planner) takeSnapshots() {
	isSelectionKnown := !slices.ContainsFunc(p.Observation.Gaps, func(gap Gap) bool { return !gap.IsOptional })
	for i := range p.Observation.Resources {
		observed := &p.Observation.Resources[i]
		switch entry := p.set.Entries[observed.Key]; {
		case entry == nil:
			if observed.IsSelected && !p.set.SleepCompleted {
				p.addEntry(observed)
			}
		case entry.NeedsRestore(), entry.State == Overridden, entry.State == Skipped, p.getDirection(entry) == resource.Wake:
		case observed.IsSelected:
			entry.takeSnapshot(observed)
		case isSelectionKnown:
			delete(p.set.Entries, observed.Key)
		}
	}
}

func (p *planner) addEntry(observed *Resource) {
	if p.set.Entries == nil {
		p.set.Entries = make(map[Key]*Entry, len(p.Observation.Resources))
	}
	entry := &Entry{}
	entry.takeSnapshot(observed)
	p.set.Entries[observed.Key] = entry
}

func (e *Entry) takeSnapshot(observed *Resource) {
	e.handleEvent(snapshotTaken)
	// A resource stays WasReady if an earlier stage of this sleep has made it unready.
	e.WasReady = observed.Value != observed.SleepValue && (e.WasReady || observed.NotReadyReason == "")
	e.Profile, e.Original = observed.Profile, observed.Value
}

// checkObservation applies the gaps, barriers and notices to a sleep.
func (p *planner) checkObservation() {
	for _, gap := range p.Observation.Gaps {
		if !gap.IsOptional {
			p.addBlocker(resource.Condition{Reason: resource.ReasonReadFailed, Message: gap.Message})
		}
	}
	for _, barrier := range p.Observation.Barriers {
		switch {
		case barrier.Stage == AfterAllStages && p.KeepsInfrastructure: // it protects the infrastructure, which stays
		case barrier.Timeout > 0 && (p.set.SleepCompleted || p.hasPassedStage(barrier.Stage)):
		case barrier.Timeout > 0 && p.Now.Sub(p.set.StartedAt) >= barrier.Timeout:
			barrier.Message = fmt.Sprintf("stopped waiting after %s: %s", format.FormatDuration(barrier.Timeout), barrier.Message)
			p.reportOnce(barrier.Condition)
		default:
			p.lastSleepStage = min(p.lastSleepStage, barrier.Stage-1)
			p.addBlocker(barrier.Condition)
		}
	}
	for _, notice := range p.Observation.Notices {
		p.reportOnce(notice)
	}
}

// hasPassedStage reports whether this sleep has changed a resource of stage or of a later one.
func (p *planner) hasPassedStage(stage int) bool {
	return p.set.hasEntry(func(entry *Entry) bool {
		return entry.Stage >= stage && entry.State.isDown() && !entry.ChangedAt.Before(p.set.StartedAt)
	})
}

func (p *planner) reportOnce(notice resource.Condition) {
	id := string(notice.Reason) + " " + notice.Resource
	if !slices.Contains(p.set.ReportedNotices, id) {
		p.set.ReportedNotices = append(p.set.ReportedNotices, id)
		p.differences = append(p.differences, difference{reason: notice.Reason, message: notice.String()})
	}
}

// evaluateSleep reports whether the resource is asleep, or is not to be changed by this sleep.
func (p *planner) evaluateSleep(key Key, entry *Entry, observed *Resource) bool {
	switch entry.State {
	case Snapshotted:
		if !observed.IsSelected {
			return false // a gap leaves the selection unknown
		}
		if reason := entry.getSkipReason(key, observed); reason != "" {
			entry.handleEvent(resourceSkipped)
			entry.SkipReason, entry.Retry = reason, resource.RetryState{}
			p.differences = append(p.differences, difference{key: key, reason: resource.ReasonSkipped, message: reason})
			p.totalCount--
			return true
		}
		p.requestChange(key, entry, observed, resource.Sleep)
		return false
	case Stopping:
		if p.Now.Sub(entry.ChangedAt) < stageTimeout {
			p.delayNextStage(entry, resource.Sleep)
		} else if !entry.WasReady {
			return true // a StatefulSet or an operator may never remove pods that were already unhealthy
		}
		p.waits = appendCondition(p.waits, key, ReasonStopping, "stopping: %s", cmp.Or(observed.RunningReason, observed.BusyReason))
		return false
	case Skipped, Overridden:
		p.totalCount--
	}
	return true
}

func (e *Entry) getSkipReason(key Key, observed *Resource) string {
	switch {
	case observed.SkipReason != "":
		return observed.SkipReason
	case observed.Value == observed.SleepValue:
		return fmt.Sprintf("its value was already %s before the sleep", observed.Value)
	case e.Retry.Class == resource.Terminal:
		return fmt.Sprintf("cannot %s: %s", e.describeChange(e.NewChange(key, resource.Sleep)), e.Retry.Error)
	}
	return ""
}
