package controller

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// Simulation is a whole transition of a target, in which every change succeeds.
type Simulation struct {
	Direction resource.Direction
	Kinds     []KindSimulation // in the order in which they change
}

// KindSimulation is one kind's part of a [Simulation].
type KindSimulation struct {
	driver.Simulation
	Kind resource.Kind
	Tier int   // the kinds of one tier change together
	Err  error // why the kind could not be read
}

// Simulate returns one transition for each direction. Each starts from the result of the previous one.
func (o *Observation) Simulate(directions ...resource.Direction) []Simulation {
	byKind := map[resource.Kind][]driver.Simulation{}
	for _, k := range o.listRelevantKinds() {
		if byKind[k.name] = make([]driver.Simulation, len(directions)); o.GetError(k.name) == nil {
			byKind[k.name] = k.Simulate(driver.PlanInput{Now: o.at}, directions...)
		}
	}
	simulations := make([]Simulation, len(directions))
	for i, direction := range directions {
		simulations[i].Direction = direction
		for tier, names := range tiers[direction] {
			for _, name := range names {
				if byKind[name] != nil {
					simulations[i].Kinds = append(simulations[i].Kinds, KindSimulation{byKind[name][i], name, tier, o.GetError(name)})
				}
			}
		}
	}
	return simulations
}

// SimulateNextAction returns the changes that bring the target to d. Every dry
// run uses it: a dry_run target, a dry_run request, and --dry-run.
func (o *Observation) SimulateNextAction(d desired.State) Simulation {
	var simulation Simulation
	switch action := d.NextAction(o.state.Summary(), o.at); {
	case action == desired.ActionNone:
		simulation.Direction = d.Direction()
	case action == desired.ActionRecordDryRun && d.Direction() == resource.Wake:
		simulation = o.Simulate(resource.Sleep, resource.Wake)[1] // the sleep was only recorded
	default:
		simulation = o.Simulate(d.Direction())[0]
	}
	if d.InfrastructureOnly {
		simulation.Kinds = slices.DeleteFunc(simulation.Kinds, func(k KindSimulation) bool { return k.Kind == resource.Workloads })
	}
	return simulation
}

// isEmpty reports whether the transition is known to complete without a change.
func (s Simulation) isEmpty() bool {
	return !slices.ContainsFunc(s.Kinds, func(k KindSimulation) bool { return k.Err != nil || len(k.Stages)+len(k.Blockers) > 0 })
}

// recordDryRunTransition records the sleep or wake of a target that sets dry_run.
func (item *workItem) recordDryRunTransition(ctx context.Context, d desired.State, o *Observation) {
	if d.TargetOrEmpty().DryRun {
		item.observe(ctx, o, o.listRelevantKinds())
		item.addRecords(o.newDryRunRecords(d, d.NewOrigin(o.at), o.at))
	}
	item.state.DryRunAsleep = d.DryRunAsleep
}

// newDryRunRecords returns one record for each change that d needs, and one for the end of the transition.
func (o *Observation) newDryRunRecords(d desired.State, origin audit.Origin, at time.Time) (records []audit.Record) {
	simulation := o.SimulateNextAction(d)
	end := audit.Record{Action: audit.Action(simulation.Direction.String()), Labels: o.getLabels(), InfrastructureOnly: d.InfrastructureOnly}
	pools, hasPools := o.GetPoolInput()
	var errs []error
	for _, k := range simulation.Kinds {
		records, errs = append(records, slices.Concat(k.Stages...)...), append(errs, k.Err)
		if k.NodePools != nil {
			pools = k.NodePools.After
		}
	}
	if hasPools {
		end.Pools = pools.State.SummarizePools(pools.Cluster)
	}
	if err := errors.Join(errs...); err != nil {
		end.Error = state.TruncateMessage(err.Error())
	}
	records = append(records, end)
	for i := range records {
		record := &records[i]
		record.Format, record.Time, record.Outcome, record.Origin = audit.FormatVersion, at, audit.DryRun, origin
		record.SetTarget(o.state.Target)
	}
	return records
}
