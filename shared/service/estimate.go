package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/gcs"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/nodepool"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/report"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// inspectTimeout limits the reads of one target, whose Kubernetes API may be unreachable from the caller's network.
const inspectTimeout = 30 * time.Second

// Estimate computes what cfg would save a month at the current sizes. It writes nothing, and needs no
// deployment. With one, a target that is asleep counts with its saved sizes. Failed reads are in the result.
func (s *Service) Estimate(ctx context.Context, cfg *config.Config, options report.EstimateOptions) (*report.Estimate, error) {
	lister := s.Controller.NewStatelessLister()
	if options.NodesOnly {
		lister.ListNamespaces = func(context.Context, cluster.Ref) ([]cluster.Namespace, error) { return nil, nil }
	}
	if s.Project != "" {
		var err error
		if lister.States, err = s.Store.List(ctx); err != nil && !gcs.IsBucketMissing(err) {
			return nil, s.newDeploymentError(err)
		}
	}
	lister.Config = state.StoredConfig{Config: cfg, WrittenAt: lister.Now}
	fleet := lister.List(ctx)
	entries := slices.DeleteFunc(fleet.Entries, func(entry inventory.Entry) bool { return !entry.Desired.IsSelected() || entry.ListErr != nil })
	clusters, projectErrors := s.observeFleet(ctx, entries)
	maps.Copy(projectErrors, fleet.ProjectErrors)

	reader := s.Controller.NewReader(len(entries))
	targets, errs := make([]report.SimulatedTarget, len(entries)), make([]error, len(entries))
	parallel.ForEach(entries, maxConcurrentClusterReads, func(index int, entry inventory.Entry) {
		targets[index], errs[index] = s.simulateTarget(ctx, reader, entry, clusters[entry.Ref.Cluster], options)
	})
	estimate, err := report.NewEstimate(targets, lister.Now, options)
	if err != nil {
		return nil, err
	}
	for _, project := range slices.Sorted(maps.Keys(projectErrors)) {
		estimate.Errors = append(estimate.Errors, fmt.Sprintf("cannot list clusters in project %s: %v", project, projectErrors[project]))
	}
	for index, err := range errs {
		if err != nil {
			estimate.Errors = append(estimate.Errors, fmt.Sprintf("cannot read %s: %v", entries[index].Ref, err))
		}
	}
	return estimate, nil
}

// simulateTarget simulates a sleep of entry. observed is its cluster, or nil. The result is valid even with an error.
func (s *Service) simulateTarget(ctx context.Context, reader *controller.Reader, entry inventory.Entry, observed *cluster.Cluster, options report.EstimateOptions) (report.SimulatedTarget, error) {
	rule, settings := entry.Desired.Rule, entry.Desired.TargetOrEmpty()
	target := report.SimulatedTarget{Ref: entry.Ref, Team: settings.Team, Schedule: settings.Schedule}
	switch {
	case entry.Absent:
		target.Exclusions = []string{"the " + entry.Ref.Noun() + " does not exist"}
	case rule.SelectionErr != nil:
		target.Exclusions = []string{rule.SelectionErr.Error()}
	case rule.Exemption == desired.Protected:
		target.Exclusions = []string{"it has a label under protect"}
	}
	if target.Exclusions != nil {
		return target, nil
	}
	stored, err := s.loadSimulationState(ctx, entry, false)
	if err != nil {
		return target, err
	}
	resourceChanges, exclusions, err := simulateResources(ctx, reader, rule, stored, options)
	if err != nil && rule.Exemption == desired.Autopilot { // the config does not need this access yet
		exclusions, err = []string{"its workloads could not be read: " + err.Error()}, nil
	}
	target.Sleep, target.Exclusions = append(slices.Clip(resourceChanges), audit.Record{Action: audit.Sleep, Outcome: audit.DryRun}), exclusions
	err = cmp.Or(err, entry.NamespacesErr)
	if entry.Ref.IsCluster() && observed != nil && !observed.Autopilot {
		err = cmp.Or(err, observed.GetReadError())
		simulatePools(&target, resourceChanges, nodepool.Input{Cluster: observed, Target: settings, State: stored.NodePools, Now: s.Clock.Now()})
	}
	switch {
	case rule.Exemption == desired.Autopilot:
		target.IsInactive, target.Alternatives = true, []report.Alternative{{Setting: "workloads: true", Sleep: target.Sleep}}
		target.Exclusions = append(target.Exclusions, "an Autopilot cluster sleeps only with workloads: true")
	case settings.DryRun:
		target.IsInactive, target.Alternatives = true, []report.Alternative{{Setting: "dry_run: false", Sleep: target.Sleep}}
		target.Exclusions = append(target.Exclusions, "it sets dry_run, so its sleeps are only recorded")
	}
	return target, err
}

// simulateResources returns the changes with which a sleep would stop the billed workloads,
// databases and VMs of rule, as if an Autopilot cluster had workloads: true, and what it would skip.
func simulateResources(ctx context.Context, reader *controller.Reader, rule desired.Rule, stored *state.State, options report.EstimateOptions) (changes []audit.Record, exclusions []string, err error) {
	settings, isAutopilot := rule.TargetOrEmpty(), rule.Metadata != nil && rule.Metadata.Autopilot
	if isAutopilot && settings.Workloads == nil {
		if !options.InspectsAutopilot {
			return nil, nil, nil
		}
		settings.Workloads, rule.Target = new(config.Workloads), &settings
	} else if !isAutopilot {
		settings.Workloads, rule.Target = nil, &settings
	}
	if !isAutopilot && settings.Databases.IsZero() && settings.VMs.IsZero() {
		return nil, nil, nil
	}
	if options.NodesOnly {
		return nil, []string{"Autopilot pods, databases and VMs: only node pools were read"}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	observation, err := reader.Inspect(ctx, rule, stored, controller.InspectOptions{SkipsPoolSizes: true})
	if err != nil {
		return nil, nil, err
	}
	simulations := observation.Simulate(resource.Wake, resource.Sleep)
	for _, kind := range simulations[1].Kinds {
		if kind.Kind == resource.Workloads && !isAutopilot {
			continue // its nodes are billed, not its pods
		}
		changes, err = append(changes, slices.Concat(kind.Stages...)...), cmp.Or(err, kind.Err)
		for _, skipped := range kind.Skipped {
			exclusions = append(exclusions, skipped.String())
		}
	}
	copySavedUsage(changes, simulations[0])
	return changes, exclusions, err
}

// copySavedUsage gives changes the usage in the snapshots that wake restores. A workload that is asleep has no pods to observe.
func copySavedUsage(changes []audit.Record, wake controller.Simulation) {
	saved := map[audit.ResourceKey]audit.Usage{}
	for _, kind := range wake.Kinds {
		for _, record := range slices.Concat(kind.Stages...) {
			saved[record.GetResourceKey()] = record.Usage
		}
	}
	for i, change := range changes {
		changes[i].Usage = cmp.Or(saved[change.GetResourceKey()], change.Usage)
	}
}

// simulatePools sets the sleep of target to resourceChanges followed by that of its
// node pools, and adds an alternative for each pool that the settings keep running.
func simulatePools(target *report.SimulatedTarget, resourceChanges []audit.Record, input nodepool.Input) {
	if input.State.NeedsRestore() {
		input = nodepool.Simulate(input, resource.Wake).After
	}
	input.State = nodepool.State{}
	simulateSleep := func(input nodepool.Input) []audit.Record {
		after := nodepool.Simulate(input, resource.Sleep).After
		return append(slices.Clip(resourceChanges), audit.Record{Action: audit.Sleep, Outcome: audit.DryRun, Pools: after.State.SummarizePools(after.Cluster)})
	}
	target.Sleep = simulateSleep(input)
	for _, pool := range input.Cluster.Pools {
		settings := input.Target.Pools[pool.Name]
		var setting string
		if reason := nodepool.GetSkipReason(pool, settings); reason != "" {
			target.Exclusions = append(target.Exclusions, fmt.Sprintf("node pool %s: %s", pool.Name, reason))
			setting, settings.Skip = "skip: false", new(false)
		} else if settings.NightSize > 0 {
			setting, settings.NightSize = "night_size: 0", 0
		} else {
			continue
		}
		changed := input
		changed.Target.Pools = map[string]config.Pool{}
		maps.Copy(changed.Target.Pools, input.Target.Pools)
		changed.Target.Pools[pool.Name] = settings
		target.Alternatives = append(target.Alternatives, report.Alternative{Setting: "pools." + pool.Name + "." + setting, Sleep: simulateSleep(changed)})
	}
}
