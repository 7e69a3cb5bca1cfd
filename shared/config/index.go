package config

import (
	"maps"
	"slices"

	"example.com/curfew/shared/cluster"
)

// targetIndex makes the cost of a selection independent of the number of targets.
type targetIndex struct {
	byName    map[string]*Target
	clusters  resourceIndex[cluster.Ref]
	databases resourceIndex[Instance]
	vms       resourceIndex[Instance]
}

// resourceIndex indexes, by project, the targets that select one kind of resource.
type resourceIndex[Ref comparable] map[string]projectIndex[Ref]

type projectIndex[Ref comparable] struct {
	byRef map[Ref][]*Target
	// Each selector is indexed under the values of exactly one of its keys, so a resource finds it at most once.
	byLabel map[label][]indexedSelector
}

type label struct{ key, value string }

type indexedSelector struct {
	selector LabelSelector
	target   *Target
}

// maxLabelAlternatives bounds the memory of the index, which has an entry for each project and label value.
const maxLabelAlternatives = 100_000

// countLabelAlternatives returns an upper bound on the index entries that the lists of label values in t add.
func (t *Target) countLabelAlternatives() (count int) {
	for _, selector := range t.listSelectors() {
		for _, values := range selector {
			count += (len(values) - 1) * len(t.Projects)
		}
	}
	return count
}

func (t *Target) listSelectors() []LabelSelector {
	return []LabelSelector{t.Selector, t.Databases.Labels, t.VMs.Labels}
}

func indexTargets(targets []*Target) targetIndex {
	labelCounts := map[label]int{}
	for _, target := range targets {
		for _, selector := range target.listSelectors() {
			for key, values := range selector {
				for _, value := range values {
					labelCounts[label{key, value}]++
				}
			}
		}
	}
	index := targetIndex{map[string]*Target{}, resourceIndex[cluster.Ref]{}, resourceIndex[Instance]{}, resourceIndex[Instance]{}}
	for _, target := range targets {
		if target.Name != "" {
			index.byName[target.Name] = target
		}
		if !target.Cluster.IsZero() {
			index.clusters.addRef(target.Cluster.Project, target.Cluster, target)
		}
		for _, database := range target.Databases.Instances {
			index.databases.addRef(database.Project, database, target)
		}
		for _, vm := range target.VMs.Instances {
			index.vms.addRef(vm.Project, vm, target)
		}
		index.clusters.addSelector(target.Selector, target, labelCounts)
		index.databases.addSelector(target.Databases.Labels, target, labelCounts)
		index.vms.addSelector(target.VMs.Labels, target, labelCounts)
	}
	return index
}

func (index resourceIndex[Ref]) getOrCreate(project string) projectIndex[Ref] {
	if _, ok := index[project]; !ok {
		index[project] = projectIndex[Ref]{map[Ref][]*Target{}, map[label][]indexedSelector{}}
	}
	return index[project]
}

func (index resourceIndex[Ref]) addRef(project string, ref Ref, target *Target) {
	byRef := index.getOrCreate(project).byRef
	byRef[ref] = append(byRef[ref], target)
}

// addSelector indexes selector under its least frequent key, so that a lookup does
// not test every target that shares a label such as env=dev.
func (index resourceIndex[Ref]) addSelector(selector LabelSelector, target *Target, labelCounts map[label]int) {
	rarestKey, minCount := "", 0
	for key, values := range selector {
		count := 0
		for _, value := range values {
			count += labelCounts[label{key, value}]
		}
		if rarestKey == "" || count < minCount {
			rarestKey, minCount = key, count
		}
	}
	for _, value := range selector[rarestKey] {
		for _, project := range target.Projects {
			byLabel, l := index.getOrCreate(project).byLabel, label{rarestKey, value}
			byLabel[l] = append(byLabel[l], indexedSelector{selector, target})
		}
	}
}

func (index resourceIndex[Ref]) listProjects() []string { return slices.Sorted(maps.Keys(index)) }

// findLabelMatches returns the targets that select a resource by its labels and do not exclude it.
func (index projectIndex[Ref]) findLabelMatches(name string, labels map[string]string) (matches []*Target) {
	for key, value := range labels {
		for _, candidate := range index.byLabel[label{key, value}] {
			if candidate.selector.MatchesAll(labels) && !candidate.target.Exclude.Matches(name, labels) {
				matches = append(matches, candidate.target)
			}
		}
	}
	return matches
}
