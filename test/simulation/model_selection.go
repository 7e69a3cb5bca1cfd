package simulation

import (
	"slices"
	"sort"
	"time"

	"example.com/curfew/internal/emulator"
)

// selection is the result of matching the config against a cluster and its labels during an interval.
type selection struct {
	Interval
	exists       bool
	createdAt    time.Time
	entry        *Entry    // nil unless exactly one entry selects the cluster
	schedule     *Schedule // the entry's schedule, or nil
	undetermined bool      // the config is invalid, or two entries select the cluster
	exempt       bool      // the cluster is protected or uses Autopilot
}

// isManaged reports whether the entry and the requests determine the cluster's phase.
func (s selection) isManaged() bool { return s.exists && s.entry != nil && !s.exempt }

func (s selection) isWritable() bool { return s.isManaged() && !s.entry.DryRun }

func (h *clusterHistory) isWritableThroughout(interval Interval) bool {
	return !slices.ContainsFunc(h.listSelections(interval), func(s selection) bool { return !s.isWritable() })
}

func (h *clusterHistory) buildSelections() {
	var config Config
	labels, exists, createdAt := h.initial.Labels, true, time.Time{}
	var mutations []mutation[selection]
	addMutation := func(t time.Time, updateInputs func()) {
		mutations = append(mutations, mutation[selection]{t, func(s *selection) {
			updateInputs()
			*s = h.matchConfig(config, labels)
			s.exists, s.createdAt = exists, createdAt
		}})
	}
	for _, c := range h.Configs {
		addMutation(c.From, func() { config = c })
	}
	for _, w := range h.writes {
		switch {
		case !w.isAccepted():
		case w.Method == "container.SetLabels":
			addMutation(w.endedAt, func() { labels = w.Labels })
		case w.Method == "container.DeleteCluster":
			recreated := h.hasEvent(func(e Event) bool { return e.Kind == RecreateCluster && e.At.Equal(w.Time) })
			addMutation(w.endedAt, func() { exists, createdAt, labels = recreated, w.endedAt, h.initial.Labels })
		}
	}
	h.selections = applyMutations(mutations, func(s *selection, t time.Time) { s.Interval = Interval{t, h.End} })
	for i, next := range h.selections[1:] {
		h.selections[i].To = next.From
	}
}

func (h *clusterHistory) matchConfig(c Config, labels map[string]string) selection {
	if c.Invalid || c.Missing {
		return selection{undetermined: c.Invalid}
	}
	s := selection{exempt: labels[protectLabel] != "" || h.initial.Autopilot.Enabled}
	if entry, named := c.Entries[h.name]; named {
		s.entry = &entry
	} else if s.undetermined = labels[conflictLabel] != ""; !s.undetermined && labels[scheduleLabel] != "" {
		s.entry = &Entry{Schedule: labels[scheduleLabel]}
	}
	for i, schedule := range h.Schedules {
		if s.entry != nil && s.entry.Schedule == schedule.Name {
			s.schedule = &h.Schedules[i]
		}
	}
	return s
}

func (h *clusterHistory) getSelection(t time.Time) selection {
	return findLatest(h.selections, t, func(s selection) time.Time { return s.From })
}

func (h *clusterHistory) listSelections(interval Interval) []selection {
	first := sort.Search(len(h.selections), func(i int) bool { return !h.selections[i].To.Before(interval.From) })
	end := sort.Search(len(h.selections), func(i int) bool { return h.selections[i].From.After(interval.To) })
	return h.selections[min(first, end):end]
}

// detectionTime is how long curfew needs to detect and store a change when no fault occurs.
const detectionTime = 2 * time.Minute

// getDetectionDeadline returns the time by which curfew must have detected a change made at t.
func (h *clusterHistory) getDetectionDeadline(t time.Time) time.Time {
	for h.isAffectedByFaults(Interval{t, t.Add(detectionTime)}) {
		t = t.Add(time.Minute)
	}
	return t.Add(detectionTime)
}

// allowsScaleDown reports whether curfew may scale down p under this entry.
func (e *Entry) allowsScaleDown(p emulator.Pool) bool {
	skippedType := p.Config["localSsdCount"] != nil || p.Config["ephemeralStorageLocalSsdConfig"] != nil || p.Config["flexStart"] != nil ||
		p.UnknownFields["queuedProvisioning"] != nil || p.UnknownFields["placementPolicy"] != nil || p.UnknownFields["autopilotConfig"] != nil
	return !skippedType && !e.Pools[p.Name].Skip
}
