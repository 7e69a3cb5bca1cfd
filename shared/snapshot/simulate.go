package snapshot

import (
	"slices"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
)

// Simulation is a whole transition in which every change succeeds.
type Simulation struct {
	// Stages has a record with the outcome DryRun for each change. The changes of one stage start together.
	Stages      [][]audit.Record
	Skipped     resource.Conditions // the resources that a sleep skips
	Differences resource.Conditions
	Blockers    resource.Conditions // why the transition would not complete
	Warnings    resource.Conditions // what users should know before the first sleep
}

// Simulate runs the transitions of directions in order, on copies of the set and of the observation.
// Every change succeeds immediately, and every barrier with a timeout is passed.
func (s *Set) Simulate(input Input, directions ...resource.Direction) []Simulation {
	set, observation := s.Clone(), &input.Observation
	warnings := slices.Clone(observation.Warnings)
	observation.Barriers = slices.DeleteFunc(slices.Clone(observation.Barriers), func(barrier Barrier) bool {
		if barrier.Timeout > 0 {
			warnings = append(warnings, barrier.Condition)
		}
		return barrier.Timeout > 0
	})
	observation.Resources = slices.Clone(observation.Resources)
	for i := range observation.Resources {
		observed := &observation.Resources[i]
		observed.BusyReason, observed.NotReadyReason, observed.RunningReason = "", "", ""
	}
	input.NewChangeID = func() string { return "" }

	simulations := make([]Simulation, len(directions))
	for i, direction := range directions {
		if simulations[i] = set.simulateTransition(input, direction); direction == resource.Sleep {
			simulations[i].Skipped, simulations[i].Warnings = append(simulations[i].Skipped, observation.Omissions...), warnings
		}
	}
	return simulations
}

// simulateTransition modifies s and the resources of input. It ends, because a transition changes each resource at most once.
func (s *Set) simulateTransition(input Input, direction resource.Direction) (simulation Simulation) {
	index := input.Observation.indexResources()
	for isFirst := true; ; isFirst = false {
		for key, entry := range s.Entries {
			if observed := index[key]; entry.Pending != nil && !entry.isReplaced(observed) {
				observed.Value, observed.Owner = entry.Pending.After, ""
				s.markApplied(entry, input.Now)
			}
		}
		r := resolver{Set: s, now: input.Now}
		r.resolveEntries(input.Observation, nil)
		if isFirst {
			s.StartTransition(direction, input.Now)
		}
		p := s.runPlanner(input)
		for _, d := range slices.Concat(r.differences, p.differences) {
			if d.reason == resource.ReasonSkipped {
				simulation.Skipped = append(simulation.Skipped, d.toCondition())
			} else {
				simulation.Differences = append(simulation.Differences, d.toCondition())
			}
		}
		if len(p.plan.Changes) == 0 {
			simulation.Blockers = p.blockers
			return simulation
		}
		stage := make([]audit.Record, len(p.plan.Changes))
		for i, change := range p.plan.Changes {
			stage[i] = s.Entries[change.Key].newChangeRecord(*change, audit.DryRun, input.Now)
		}
		simulation.Stages = append(simulation.Stages, stage)
	}
}
