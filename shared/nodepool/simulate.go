package nodepool

import (
	"fmt"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// maxStageCount is far more than any transition needs.
const maxStageCount = 20

// Simulation is a whole transition in which every change succeeds.
type Simulation struct {
	Direction   resource.Direction
	Stages      [][]PlannedChange   // the changes of one stage start together
	Skipped     resource.Conditions // the pools that a sleep skips
	Differences resource.Conditions
	Blockers    resource.Conditions // why the transition would not complete
	// After is the resulting input, from which the opposite transition can be simulated.
	After Input
}

// Simulate runs the planner against a copy of the cluster, in which every change succeeds immediately.
func Simulate(input Input, direction resource.Direction) Simulation {
	simulation := Simulation{Direction: direction}
	input.Cluster, input.State = input.Cluster.Clone(), input.State.Clone()
	for _, pending := range slices.Clone(input.State.Pending) {
		input.completeChange(pending.ID, pending.Change)
	}
	input.State.StartTransition(direction, input.Now)
	for stage := range maxStageCount {
		plan := ComputePlan(input)
		input.State, simulation.Blockers = plan.State, plan.Conditions
		simulation.Differences = append(simulation.Differences, plan.Differences...)
		if plan.Done {
			break
		}
		if len(plan.Changes) > 0 {
			simulation.Stages = append(simulation.Stages, plan.Changes)
		}
		for i, planned := range plan.Changes {
			id := fmt.Sprint(stage, ".", i)
			input.State.AddPendingChange(id, planned, audit.Origin{}, input.Now)
			input.completeChange(id, planned.Change)
		}
		input.Now = input.Now.Add(time.Minute)
	}
	for _, pool := range input.Cluster.Pools {
		if reason := GetSkipReason(pool, input.Target.Pools[pool.Name]); reason != "" && direction == resource.Sleep {
			simulation.Skipped = append(simulation.Skipped, resource.Condition{Resource: pool.Name, Reason: resource.ReasonSkipped, Message: reason})
		}
	}
	simulation.After = input
	return simulation
}

// completeChange applies a pending change to the cluster and to the state.
func (input *Input) completeChange(id string, change cluster.Change) {
	input.State.RecordAcceptance(id, "simulated", input.Now)
	input.State.markEnded(id, "", true, input.Now)
	change.ApplyTo(input.Cluster)
}
