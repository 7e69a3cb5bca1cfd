package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/controller"
	"example.com/curfew/shared/desired"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// checkSelector warns if a label selector matches no cluster although all of its projects were listed.
func (e *ConfigEffects) checkSelector(target *config.Target, fleet inventory.Inventory) {
	isUnlisted := func(project string) bool { return fleet.ProjectErrors[project] != nil }
	isMatch := func(entry inventory.Entry) bool {
		return entry.Ref.IsCluster() && entry.Desired.Metadata != nil && target.MatchesSelector(entry.Ref.Cluster.Project, entry.Desired.Metadata.Labels)
	}
	if len(target.Selector) == 0 || slices.ContainsFunc(target.Projects, isUnlisted) || slices.ContainsFunc(fleet.Entries, isMatch) {
		return
	}
	e.addWarningf(target.Line, "the selector matches no cluster: none in %s has the labels %s", format.FormatList(target.Projects), target.Selector)
}

// checkPoolNames warns about each key under pools that is not a node pool in any cluster of its target.
func (s *Service) checkPoolNames(ctx context.Context, effects *ConfigEffects, fleet inventory.Inventory) {
	entries := slices.DeleteFunc(slices.Clone(fleet.Entries), func(entry inventory.Entry) bool {
		return !entry.Ref.IsCluster() || entry.Desired.Metadata == nil || entry.Desired.Metadata.Autopilot || len(entry.Desired.TargetOrEmpty().Pools) == 0
	})
	clusters, projectErrors := s.listPools(ctx, entries, nil)
	for _, project := range slices.Sorted(maps.Keys(projectErrors)) {
		effects.addWarningf(0, "cannot check the node pool names in project %s: %v", project, projectErrors[project])
	}
	namesByTarget := map[*config.Target][]string{}
	for _, entry := range entries {
		if observed := clusters[entry.Ref.Cluster]; observed != nil {
			for _, pool := range observed.Pools {
				namesByTarget[entry.Desired.Target] = append(namesByTarget[entry.Desired.Target], pool.Name)
			}
		}
	}
	for target, names := range namesByTarget {
		if slices.ContainsFunc(target.Projects, func(project string) bool { return cmp.Or(fleet.ProjectErrors[project], projectErrors[project]) != nil }) {
			continue
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		for _, name := range slices.Sorted(maps.Keys(target.PoolLines)) {
			if slices.Contains(names, name) {
				continue
			}
			hint := "its node pools are " + format.FormatList(names)
			if match, ok := format.FindClosestMatch(name, names); ok {
				hint = fmt.Sprintf("did you mean %q?", match)
			}
			effects.addWarningf(target.PoolLines[name], "no cluster of this target has a node pool %q, so these settings have no effect; %s", name, hint)
		}
	}
}

// checkInstances warns about each named database or VM that does not exist, and each selector of them that matches none.
func (s *Service) checkInstances(ctx context.Context, effects *ConfigEffects, fleet inventory.Inventory) {
	entries := slices.DeleteFunc(slices.Clone(fleet.Entries), func(entry inventory.Entry) bool {
		target := entry.Desired.TargetOrEmpty()
		return entry.Desired.Metadata == nil || target.Databases.IsZero() && target.VMs.IsZero()
	})
	reader, warnings := s.Controller.NewReader(len(entries)), make([][]string, len(entries))
	parallel.ForEach(entries, maxConcurrentClusterReads, func(index int, entry inventory.Entry) {
		warnings[index] = listInstanceWarnings(ctx, reader, entry.Desired.Rule)
	})
	for index, entry := range entries {
		for _, warning := range warnings[index] {
			effects.addWarningf(entry.Desired.Target.Line, "%s", warning)
		}
	}
}

func listInstanceWarnings(ctx context.Context, reader *controller.Reader, rule desired.Rule) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	rule.Target = new(*rule.Target)
	rule.Target.Workloads = nil // avoids the calls to Kubernetes
	observation, err := reader.Inspect(ctx, rule, state.New(rule.Ref), controller.InspectOptions{SkipsPoolSizes: true})
	if err != nil {
		return []string{fmt.Sprintf("cannot check the databases and VMs of %s: %v", rule.Ref, err)}
	}
	for _, kind := range observation.Simulate(resource.Sleep)[0].Kinds {
		noun, selector := "database", rule.Target.Databases
		if kind.Kind == resource.VMs {
			noun, selector = "VM", rule.Target.VMs
		}
		for _, difference := range kind.Differences {
			if difference.Reason == resource.ReasonUnknownResource {
				warnings = append(warnings, difference.String())
			}
		}
		switch {
		case kind.Err != nil:
			warnings = append(warnings, fmt.Sprintf("cannot check the %ss of %s: %v", noun, rule.Ref, kind.Err))
		case len(kind.Blockers) > 0:
			warnings = append(warnings, fmt.Sprintf("cannot check all %ss of %s: %s", noun, rule.Ref, kind.Blockers))
		case len(selector.Labels) > 0 && len(observation.ListResources(kind.Kind)) == 0:
			warnings = append(warnings, fmt.Sprintf("the selector matches no %s: each one in %s lacks the labels %s or is excluded", noun, format.FormatList(selector.Projects), selector.Labels))
		}
	}
	return warnings
}
