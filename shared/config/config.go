// Package config parses and validates curfew's config, and selects the target for
// a cluster, a namespace, a database or a VM.
//
// A config is either accepted completely or rejected with all of its errors.
// No key is ignored and no value is inferred, because a misread config could
// scale down a cluster that was never opted in.
package config

import (
	"maps"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/schedule"
)

// Config is a validated config. It is safe for concurrent use and must not be
// modified. The zero value selects nothing.
type Config struct {
	Schedules map[string]*schedule.Schedule
	Targets   []*Target // in file order
	Teams     map[string]*Team
	Admins    Principals

	protectLabels LabelSelector
	index         targetIndex
}

// Target is one entry of the targets list, or the effective settings of one entry
// of a target's namespaces.
type Target struct {
	Line int

	// Exactly one of Cluster, Selector and Name is set.
	Cluster  cluster.Ref
	Selector LabelSelector // selects clusters in Projects
	Name     string        // a target without a cluster
	Projects []string      // the projects in which Selector, Databases.Labels and VMs.Labels apply
	Exclude  Exclusion     // exceptions to those three selectors

	// Schedule is the union of OwnSchedule and the schedules of Namespaces, under the
	// name of OwnSchedule. It is nil if the target sleeps only on request.
	Schedule    *schedule.Schedule
	OwnSchedule *schedule.Schedule // the value of the schedule key

	Pools      map[string]Pool
	PoolLines  map[string]int // the line of each key of Pools
	Workloads  *Workloads     // nil if workloads are not scaled
	Namespaces []NamespaceRule
	Databases  InstanceSelector
	VMs        InstanceSelector

	Team       string        // a key of Config.Teams, or ""
	Grace      time.Duration // minimum age of the cluster or namespace for a scheduled sleep
	WarnBefore time.Duration // 0 if no warning precedes a sleep
	MaxHold    time.Duration // 0 if wake holds have no limit
	SkipDrain  bool
	DryRun     bool
}

// MatchesSelector reports whether t.Selector matches a cluster in project with labels. It ignores t.Exclude.
func (t *Target) MatchesSelector(project string, labels map[string]string) bool {
	return len(t.Selector) > 0 && slices.Contains(t.Projects, project) && t.Selector.MatchesAll(labels)
}

// Pool holds a target's settings for one node pool. The zero value is the default.
type Pool struct {
	Skip         *bool // nil if unset
	NightSize    int   // nodes per zone while asleep
	FallbackSize int   // nodes per zone to restore if no snapshot is readable; 0 if unset
	SizeOnly     bool  // restore the saved sizes, but not initialNodeCount
}

// FindTarget returns the target without a cluster that has the given name, or nil.
func (c *Config) FindTarget(name string) *Target { return c.index.byName[name] }

// ListTargetNames returns the sorted names of the targets without a cluster.
func (c *Config) ListTargetNames() []string { return slices.Sorted(maps.Keys(c.index.byName)) }

// GetDefaultLocation returns the time zone of the first target that has a schedule, or UTC.
func (c *Config) GetDefaultLocation() *time.Location {
	for _, target := range c.Targets {
		if target.Schedule != nil {
			return target.Schedule.Location()
		}
	}
	return time.UTC
}

// ListProjects returns the sorted IDs of the projects in which a target selects clusters.
func (c *Config) ListProjects() []string { return c.index.clusters.listProjects() }

// ListDatabaseProjects returns the sorted IDs of the projects in which a target selects databases.
func (c *Config) ListDatabaseProjects() []string { return c.index.databases.listProjects() }

// ListVMProjects returns the sorted IDs of the projects in which a target selects VMs.
func (c *Config) ListVMProjects() []string { return c.index.vms.listProjects() }

// ListAllProjects returns the sorted IDs of the projects in which a target selects any resource.
func (c *Config) ListAllProjects() []string {
	return sortUnique(slices.Concat(c.ListProjects(), c.ListDatabaseProjects(), c.ListVMProjects()))
}

// ListWorkloadProjects returns the sorted IDs of the projects in which a target scales workloads.
func (c *Config) ListWorkloadProjects() []string {
	var projects []string
	for _, target := range c.Targets {
		switch {
		case target.Workloads == nil:
		case target.Cluster.IsZero():
			projects = append(projects, target.Projects...)
		default:
			projects = append(projects, target.Cluster.Project)
		}
	}
	return sortUnique(projects)
}

// ListNamedClusters returns the sorted clusters in project that a target selects by name.
func (c *Config) ListNamedClusters(project string) []cluster.Ref {
	return slices.SortedFunc(maps.Keys(c.index.clusters[project].byRef), cluster.Ref.Compare)
}

// ListNamedDatabases returns the sorted databases in project that a target selects
// by name, and whether a target also selects databases in project by labels.
func (c *Config) ListNamedDatabases(project string) (instances []Instance, hasLabelSelector bool) {
	return listNamedInstances(c.index.databases[project])
}

// ListNamedVMs is like [Config.ListNamedDatabases], for VMs.
func (c *Config) ListNamedVMs(project string) (instances []Instance, hasLabelSelector bool) {
	return listNamedInstances(c.index.vms[project])
}

func listNamedInstances(index projectIndex[Instance]) (instances []Instance, hasLabelSelector bool) {
	return slices.SortedFunc(maps.Keys(index.byRef), Instance.Compare), len(index.byLabel) > 0
}

// sortUnique sorts values in place and removes duplicates.
func sortUnique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
