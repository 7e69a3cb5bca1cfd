package service

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/resource"
)

// addTransition adds one simulation, with its kinds in the order of their tiers.
func (p *TargetPlan) addTransition(simulation controller.Simulation) {
	transition, tierStart := &TransitionPlan{Stages: [][]Step{}}, 0
	for i, kind := range simulation.Kinds {
		if i > 0 && kind.Tier != simulation.Kinds[i-1].Tier {
			tierStart = len(transition.Stages)
		}
		stages := convertStages(kind.Stages, func(record audit.Record) Step { return newResourceStep(record, simulation.Direction) })
		if kind.NodePools != nil {
			stages = convertStages(kind.NodePools.Stages, newPoolStep)
		}
		for offset, steps := range stages {
			if tierStart+offset == len(transition.Stages) {
				transition.Stages = append(transition.Stages, nil)
			}
			transition.Stages[tierStart+offset] = append(transition.Stages[tierStart+offset], steps...)
		}
		transition.Skipped = append(transition.Skipped, newConditions(kind.Skipped)...)
		transition.Differences = append(transition.Differences, newConditions(kind.Differences)...)
		transition.Blockers = append(transition.Blockers, newConditions(kind.Blockers)...)
		for _, warning := range newConditions(kind.Warnings) {
			if !slices.Contains(p.Warnings, warning) {
				p.Warnings = append(p.Warnings, warning)
			}
		}
		if kind.Err != nil {
			p.Error = cmp.Or(p.Error, fmt.Sprintf("cannot read the %s: %v", kind.Kind, kind.Err))
		}
	}
	if simulation.Direction == resource.Sleep {
		p.Sleep = transition
	} else {
		p.Wake = transition
	}
}

func convertStages[T any](stages [][]T, newStep func(T) Step) [][]Step {
	converted := make([][]Step, len(stages))
	for i, stage := range stages {
		for _, change := range stage {
			converted[i] = append(converted[i], newStep(change))
		}
	}
	return converted
}

func newPoolStep(planned nodepool.PlannedChange) Step {
	c := planned.Change
	change := Change{Action: audit.Action(c.Kind), Pool: c.Pool, Zone: c.Zone, Group: c.Group, NodeCount: c.NodeCount, Autoscaling: c.Autoscaling, AutoProvisioning: c.AutoProvisioning}
	return Step{change, planned.Direction == resource.Sleep, planned.Before, planned.After, planned.MachineType, planned.Spot}
}

func newResourceStep(record audit.Record, direction resource.Direction) Step {
	change := Change{Action: record.Action, Kind: record.Kind, Namespace: record.Namespace, Resource: record.Resource}
	return Step{change, direction == resource.Sleep, record.Before, record.After, record.MachineType, record.Spot}
}
