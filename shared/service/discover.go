package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/parallel"
)

// maxConcurrentProjectLists limits the concurrent clusters.list calls.
const maxConcurrentProjectLists = 32

// Candidate is a discovered cluster, and whether an initial config should select it.
type Candidate struct {
	cluster.Metadata
	Selected bool
	Reason   string
}

// DiscoverClusters lists and classifies the clusters of projects, in order. It fails if
// any project cannot be listed, because an incomplete config would appear complete.
func (s *Service) DiscoverClusters(ctx context.Context, projects []string) ([]Candidate, error) {
	projects = slices.Compact(slices.Sorted(slices.Values(projects)))
	byProject, errs := make([][]Candidate, len(projects)), make([]error, len(projects))
	parallel.ForEach(projects, maxConcurrentProjectLists, func(index int, project string) {
		list, err := s.GKE.ListClusters(ctx, project)
		if err != nil {
			errs[index] = fmt.Errorf("cannot list clusters in project %s: %w", project, err)
		} else if len(list.MissingZones) > 0 {
			errs[index] = fmt.Errorf("the cluster list of project %s is incomplete (unavailable zones: %s): retry later", project, format.FormatList(list.MissingZones))
		}
		for _, metadata := range list.Clusters {
			byProject[index] = append(byProject[index], ClassifyCluster(metadata))
		}
	})
	candidates, err := slices.Concat(byProject...), errors.Join(errs...)
	if err == nil && len(candidates) == 0 {
		err = NewProblemf("no clusters found in %s", format.FormatList(projects))
	}
	slices.SortFunc(candidates, func(a, b Candidate) int { return a.Ref.Compare(b.Ref) })
	return candidates, err
}

// ClassifyCluster selects a cluster only if its labels, name or project ID contain a
// development keyword and none contains a production keyword.
func ClassifyCluster(metadata cluster.Metadata) Candidate {
	switch production, development := findKeywordSource(metadata, isProductionKeyword), findKeywordSource(metadata, isDevelopmentKeyword); {
	case production != "":
		return Candidate{metadata, false, "production keyword in " + production}
	case development == "":
		return Candidate{metadata, false, "no development keyword in its labels, name or project ID"}
	default:
		return Candidate{metadata, true, "development keyword in " + development}
	}
}

func isProductionKeyword(word string) bool {
	return slices.Contains([]string{"prod", "production", "prd", "live", "preprod"}, word)
}

func isDevelopmentKeyword(word string) bool {
	return slices.Contains([]string{"dev", "develop", "development", "test", "testing", "qa", "stg", "staging", "sandbox", "nonprod", "preview"}, word)
}

// containsKeyword splits a name such as pay-dev-2 into words, and reports whether one is a keyword.
func containsKeyword(name string, isKeyword func(string) bool) bool {
	name = strings.NewReplacer("non-prod", "nonprod", "non_prod", "nonprod").Replace(name)
	return slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }), isKeyword)
}

// findKeywordLabel returns the first key of labels whose value contains a keyword, or "".
func findKeywordLabel(labels map[string]string, isKeyword func(string) bool) string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if containsKeyword(labels[key], isKeyword) {
			return key
		}
	}
	return ""
}

// findKeywordSource names the first attribute that contains a keyword, or returns "".
func findKeywordSource(metadata cluster.Metadata, isKeyword func(string) bool) string {
	switch key := findKeywordLabel(metadata.Labels, isKeyword); {
	case key != "":
		return fmt.Sprintf("label %s=%s", key, metadata.Labels[key])
	case containsKeyword(metadata.Ref.Name, isKeyword):
		return "the cluster name"
	case containsKeyword(metadata.Ref.Project, isKeyword):
		return "the project ID"
	}
	return ""
}
