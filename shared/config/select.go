package config

import (
	"fmt"
	"slices"

	"example.com/curfew/shared/cluster"
)

// Selection is the result of matching one cluster, database or VM against the config.
type Selection struct {
	Target      *Target   // nil if no target matches or Conflict is set
	Conflict    error     // set if several targets match
	Conflicting []*Target // those targets, in file order
	Protected   bool      // the resource has a protect label; independent of Target
}

// Includes reports whether target matches the database or VM, alone or in a conflict.
func (s Selection) Includes(target *Target) bool {
	// A target that selects instances has a cluster or a name, so a modified copy of it also matches.
	isSame := func(other *Target) bool {
		return other != nil && other.Cluster == target.Cluster && other.Name == target.Name
	}
	return target != nil && (isSame(s.Target) || slices.ContainsFunc(s.Conflicting, isSame))
}

// Select returns the target for the cluster with the given ref and resource
// labels. A target that names the cluster takes precedence over a label match.
func (c *Config) Select(ref cluster.Ref, labels map[string]string) Selection {
	index := c.index.clusters[ref.Project]
	matches := index.byRef[ref]
	if len(matches) == 0 {
		matches = index.findLabelMatches(ref.Name, labels)
	}
	return c.newSelection(matches, ref, labels, "make their labels disjoint, or add a target that names the cluster")
}

// SelectDatabase returns the target for the Cloud SQL instance with the given user
// labels. A name has no precedence over a label match, because the instance may
// serve both targets. database.Zone must be empty.
func (c *Config) SelectDatabase(database Instance, labels map[string]string) Selection {
	return c.selectInstance(c.index.databases[database.Project], database, labels)
}

// SelectVM is like [Config.SelectDatabase], for a Compute Engine instance.
func (c *Config) SelectVM(vm Instance, labels map[string]string) Selection {
	return c.selectInstance(c.index.vms[vm.Project], vm, labels)
}

func (c *Config) selectInstance(index projectIndex[Instance], instance Instance, labels map[string]string) Selection {
	matches := append(index.findLabelMatches(instance.Name, labels), index.byRef[instance]...)
	return c.newSelection(matches, instance, labels, "make only one of them select it")
}

// newSelection returns the selection of a resource that matches the given targets. It sorts matches in place.
func (c *Config) newSelection(matches []*Target, resource fmt.Stringer, labels map[string]string, conflictHint string) Selection {
	selection := Selection{Protected: c.protectLabels.MatchesAny(labels)}
	if len(matches) == 1 {
		selection.Target = matches[0]
	} else if len(matches) > 1 {
		slices.SortFunc(matches, func(a, b *Target) int { return a.Line - b.Line })
		selection.Conflicting = matches
		selection.Conflict = fmt.Errorf("the targets at lines %d and %d of the config both match %s: %s", matches[0].Line, matches[1].Line, resource, conflictHint)
	}
	return selection
}
