package service

import (
	"k8s.io/apimachinery/pkg/labels"
	"maps"
	"slices"
	"strings"

	"example.com/curfew/shared/cluster"
)

// Proposal is an initial config that selects exactly the selected candidates.
type Proposal struct {
	TimeZones []string // sorted; each needs a schedule
	// Targets has the label selectors, and then the clusters that are selected by name.
	Targets    []ProposedTarget
	Unselected []ProposedTarget
	// ProtectLabels has the labels that mark production among the candidates, with sorted values.
	ProtectLabels map[string][]string
}

// ProposedTarget is one entry of a [Proposal]. It has either Cluster, or Projects and Labels.
type ProposedTarget struct {
	Cluster  cluster.Ref
	Projects []string
	Labels   map[string]string
	TargetSettings
	// Clusters are the candidates that the entry applies to.
	Clusters []Candidate
}

// TargetSettings is what all clusters of a [ProposedTarget] must have in common.
type TargetSettings struct {
	TimeZone  string
	Workloads bool // an Autopilot cluster sleeps only through its workloads
}

// ProposeConfig groups sorted candidates into targets. getTimeZone returns the time zone for a cluster's location.
func ProposeConfig(candidates []Candidate, getTimeZone func(location string) string) Proposal {
	proposal := Proposal{ProtectLabels: findProductionLabels(candidates)}
	search := selectorSearch{getTimeZone: getTimeZone, byProject: map[string][]Candidate{}, isMatched: map[cluster.Ref]bool{}}
	for _, candidate := range candidates {
		search.byProject[candidate.Ref.Project] = append(search.byProject[candidate.Ref.Project], candidate)
	}
	isCovered := map[cluster.Ref]bool{}
	// Standard clusters come first, because their selector may also match an Autopilot cluster.
	for _, isAutopilot := range []bool{false, true} {
		for _, candidate := range candidates {
			if candidate.Autopilot != isAutopilot {
				continue
			}
			if target, ok := search.findSelector(candidate); ok {
				proposal.addSelector(target)
				for _, covered := range target.Clusters {
					isCovered[covered.Ref] = true
				}
			}
		}
	}
	for _, candidate := range candidates {
		target := ProposedTarget{Cluster: candidate.Ref, TargetSettings: search.getSettings(candidate), Clusters: []Candidate{candidate}}
		if proposal.TimeZones = append(proposal.TimeZones, target.TimeZone); !candidate.Selected {
			proposal.Unselected = append(proposal.Unselected, target)
		} else if !isCovered[candidate.Ref] {
			proposal.Targets = append(proposal.Targets, target)
		}
	}
	slices.Sort(proposal.TimeZones)
	proposal.TimeZones = slices.Compact(proposal.TimeZones)
	return proposal
}

// addSelector adds the selector of one project, or merges it into an equal one of other projects.
func (p *Proposal) addSelector(target ProposedTarget) {
	for i := range p.Targets {
		if existing := &p.Targets[i]; existing.TargetSettings == target.TargetSettings && maps.Equal(existing.Labels, target.Labels) {
			existing.Projects, existing.Clusters = append(existing.Projects, target.Projects...), append(existing.Clusters, target.Clusters...)
			return
		}
	}
	p.Targets = append(p.Targets, target)
}

// selectorSearch finds label selectors that do not overlap.
type selectorSearch struct {
	getTimeZone func(location string) string
	byProject   map[string][]Candidate
	isMatched   map[cluster.Ref]bool // by a selector that was already found
}

func (s selectorSearch) getSettings(candidate Candidate) TargetSettings {
	return TargetSettings{s.getTimeZone(candidate.Ref.Location), candidate.Autopilot}
}

// findSelector returns a selector for candidate's project that matches candidate: its
// development label alone or else, for at least two clusters, with one more label.
func (s selectorSearch) findSelector(candidate Candidate) (best ProposedTarget, ok bool) {
	developmentKey := findKeywordLabel(candidate.Labels, isDevelopmentKeyword)
	if !candidate.Selected || developmentKey == "" || s.isMatched[candidate.Ref] {
		return best, false
	}
	var bestMatches []Candidate
	for _, key := range slices.Insert(slices.Sorted(maps.Keys(candidate.Labels)), 0, developmentKey) {
		selector := map[string]string{developmentKey: candidate.Labels[developmentKey], key: candidate.Labels[key]}
		target, matches := s.evaluateSelector(candidate, selector)
		// Google sets the goog- labels, so users cannot rely on them for new clusters.
		if len(target.Clusters) >= len(selector) && len(target.Clusters) > len(best.Clusters) && !strings.HasPrefix(key, "goog-") {
			best, bestMatches = target, matches
		}
	}
	for _, match := range bestMatches {
		s.isMatched[match.Ref] = true
	}
	return best, len(best.Clusters) > 0
}

// evaluateSelector returns the target for selector with the settings of candidate, and every cluster that
// it matches. Both are empty if it matches a cluster that must not have those settings.
func (s selectorSearch) evaluateSelector(candidate Candidate, selector map[string]string) (ProposedTarget, []Candidate) {
	target := ProposedTarget{Projects: []string{candidate.Ref.Project}, Labels: selector, TargetSettings: s.getSettings(candidate)}
	var matches []Candidate
	for _, other := range s.byProject[candidate.Ref.Project] {
		switch {
		case !labels.ValidatedSetSelector(selector).Matches(labels.Set(other.Labels)):
			continue
		case !other.Selected || s.isMatched[other.Ref]:
			return ProposedTarget{}, nil
		case s.getSettings(other) == target.TargetSettings:
			target.Clusters = append(target.Clusters, other)
		case candidate.Autopilot || !other.Autopilot:
			return ProposedTarget{}, nil
		}
		matches = append(matches, other) // an Autopilot cluster among Standard ones is named, which takes precedence
	}
	return target, matches
}

func findProductionLabels(candidates []Candidate) map[string][]string {
	valuesByKey := map[string][]string{}
	for _, candidate := range candidates {
		for key, value := range candidate.Labels {
			if containsKeyword(value, isProductionKeyword) && !slices.Contains(valuesByKey[key], value) {
				valuesByKey[key] = append(valuesByKey[key], value)
				slices.Sort(valuesByKey[key])
			}
		}
	}
	return valuesByKey
}
