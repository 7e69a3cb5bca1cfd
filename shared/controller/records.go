package controller

import (
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/driver/pools"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// addRecords adds records to the outbox. One without an origin gets that of the transition in progress.
func (item *workItem) addRecords(records []audit.Record) {
	origin := item.state.Origin
	if !item.state.Phase.IsTransitioning() {
		origin = item.newDefaultOrigin()
	}
	item.state.Outbox.Records = slices.Grow(item.state.Outbox.Records, len(records))
	for _, record := range records {
		if record.Cause == "" {
			record.Origin = origin
		}
		item.state.AddRecord(record)
	}
}

func (item *workItem) recordDifferences(now time.Time, differences ...resource.Condition) {
	item.addRecords(pools.NewDifferenceRecords(now, differences))
}

// newDefaultOrigin returns the origin of a record that belongs to no transition.
func (item *workItem) newDefaultOrigin() audit.Origin {
	return audit.Origin{Cause: audit.BySchedule, Schedule: item.state.Schedule, Team: item.state.Team}
}

// recordTransitionEnd records the end of the transition in progress.
func (item *workItem) recordTransitionEnd(outcome audit.Outcome, o *Observation) {
	s := item.state
	record := audit.Record{
		Time: o.at, Action: audit.Sleep, Outcome: outcome, Origin: s.Origin, StartedAt: s.Progress.StartedAt,
		Error: s.Conditions.String(), Labels: o.getLabels(), InfrastructureOnly: s.InfrastructureOnly,
	}
	if s.Phase == state.Waking {
		record.Action, record.NodesRunningAt = audit.Wake, s.NodesRunningAt
		if outcome == audit.Succeeded && slices.ContainsFunc(s.Progress.DoneKinds, func(name resource.Kind) bool { return name != resource.NodePools }) {
			record.ReadyAt = o.at
		}
	}
	if observed := o.getPools(); observed != nil {
		record.Pools = s.NodePools.SummarizePools(observed)
	}
	if s.Phase == state.Waking && outcome == audit.Interrupted {
		for i, pool := range record.Pools {
			record.Pools[i].Restored = !slices.ContainsFunc(s.Conditions, func(c resource.Condition) bool { return c.Resource == pool.Name })
		}
	}
	s.AddRecord(record)
}

func (o *Observation) getLabels() map[string]string {
	if o.Rule.Metadata == nil {
		return nil
	}
	return o.Rule.Metadata.Labels
}
