package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// maxConcurrentClusterReads limits how many clusters are observed concurrently.
const maxConcurrentClusterReads = 256

// PlanReport is the plans of the selected targets.
type PlanReport struct {
	Targets []TargetPlan
	// Err is non-nil if the config has a problem or a target could not be read.
	Err error
}

// PlanTransitions simulates a sleep and the following wake of each selected target, or only
// the wake if the target is not awake. A non-nil file replaces the stored config.
func (s *Service) PlanTransitions(ctx context.Context, selector Selector, file *ConfigFile) (report PlanReport, err error) {
	lister := s.Controller.NewStatelessLister()
	if s.Project != "" { // without a deployment there is no state, so every cluster is awake
		if lister, err = s.newLister(ctx); err != nil {
			return report, err
		}
	}
	if lister.Project = selector.getProject(); file != nil {
		lister.Config = file.toStoredConfig(lister.Now)
	}
	fleet := lister.List(ctx)
	entries, err := selector.selectManaged(fleet)
	if err != nil || len(entries) == 0 {
		return report, cmp.Or(checkStoredConfig(lister.Config), err, joinProjectErrors(fleet), errors.New("the config selects no target"))
	}
	report.Targets = s.planTargets(ctx, entries, func(plan *TargetPlan, _ inventory.Entry, observation *controller.Observation) {
		directions := []resource.Direction{resource.Sleep, resource.Wake}
		if plan.Phase.IsDown() || plan.Phase == state.Waking {
			directions = directions[1:]
		} else if !canSleep(observation.Rule) {
			return
		}
		for _, simulation := range observation.Simulate(directions...) {
			plan.addTransition(simulation)
		}
	})
	if report.Err = errors.Join(checkStoredConfig(lister.Config), checkPlans(report.Targets)); !selector.IsSingleName() {
		report.Err = errors.Join(report.Err, joinListErrors(fleet))
	}
	return report, nil
}

func checkPlans(plans []TargetPlan) error {
	var misconfigured, unreadable []string
	for _, plan := range plans {
		if plan.ConfigProblem != "" {
			misconfigured = append(misconfigured, plan.Target.String())
		} else if plan.Error != "" {
			unreadable = append(unreadable, plan.Target.String())
		}
	}
	if len(misconfigured) > 0 {
		return NewProblemf("the config has problems for %s", format.FormatList(misconfigured))
	} else if len(unreadable) > 0 {
		return fmt.Errorf("cannot read %s", format.FormatList(unreadable))
	}
	return nil
}

// planTargets returns a plan for each entry, in order. addSteps is called concurrently for each readable target.
func (s *Service) planTargets(ctx context.Context, entries []inventory.Entry, addSteps func(*TargetPlan, inventory.Entry, *controller.Observation)) []TargetPlan {
	plans, reader := make([]TargetPlan, len(entries)), s.Controller.NewReader(len(entries))
	parallel.ForEach(entries, maxConcurrentClusterReads, func(index int, entry inventory.Entry) {
		plan := &plans[index]
		if plan.TargetID, plan.Phase = newTargetID(entry.Ref), entry.Stored.Phase; entry.Absent {
			plan.Phase, plan.ConfigProblem = state.Gone, entry.NewNotFoundError().Error()
			return
		}
		stored, err := s.loadSimulationState(ctx, entry, len(entries) == 1)
		if err != nil {
			plan.Error = err.Error()
			return
		}
		plan.Phase = stored.Phase
		observation, err := reader.Inspect(ctx, entry.Desired.Rule, stored, controller.InspectOptions{NeedsWarnings: true})
		if err == nil && entry.Ref.IsCluster() {
			err = observation.Cluster.GetReadError()
		}
		if err = cmp.Or(err, entry.ListErr); err != nil {
			plan.Error = err.Error()
			return
		}
		plan.describeRule(entry.Desired.Rule)
		if pools, hasPools := observation.GetPoolInput(); hasPools && canSleep(entry.Desired.Rule) {
			plan.Warnings, plan.ManagedByTerraform = newConditions(nodepool.ListWarnings(pools)), nodepool.IsManagedByTerraform(pools.Cluster.Labels)
		}
		addSteps(plan, entry, observation)
	})
	return plans
}

// loadSimulationState returns the state from which entry is simulated. A fleet has many awake targets,
// whose summaries are sufficient, so without needsObject it reads an object only if that may have a snapshot.
func (s *Service) loadSimulationState(ctx context.Context, entry inventory.Entry, needsObject bool) (*state.State, error) {
	if stored := entry.Stored; !stored.Exists() || stored.HasSummary && !stored.NeedsRestore && !needsObject {
		return &state.State{Status: stored.Status}, nil
	}
	loaded, err := s.Store.Load(ctx, entry.Ref)
	if err != nil {
		return nil, err
	}
	return loaded.State, nil
}

func canSleep(rule desired.Rule) bool {
	return rule.Exemption == "" && rule.SelectionErr == nil && rule.Target != nil
}

// describeRule records why rule prevents a sleep, if it does.
func (p *TargetPlan) describeRule(rule desired.Rule) {
	switch {
	case rule.Conflict:
		p.ConfigProblem = "cannot sleep: " + rule.SelectionErr.Error()
	case rule.Exemption == desired.Autopilot:
		p.Note = "skipped: Autopilot nodes cannot be resized; set workloads: true to scale its workloads"
	case rule.Exemption != "":
		p.Note = "skipped: " + FormatReason(rule.Exemption, "")
	case !canSleep(rule):
		p.Note = "skipped: no valid config selects this " + rule.Ref.Noun()
	case rule.Target.DryRun:
		p.Note = "the target sets dry_run, so a sleep is recorded but not applied"
	case rule.Ref.IsCluster() && len(rule.Target.Namespaces) > 0:
		p.Note = fmt.Sprintf("its namespace targets sleep before its nodes, and have their own plans: run `curfew plan %s -n '*'`", rule.Ref)
	}
}
