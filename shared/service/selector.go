package service

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/curfew/shared/inventory"
)

// teamLabel is the label key that also matches the team of a target's config entry.
const teamLabel = "team"

// Selector selects the targets that match any of Names and every other field. The zero value selects all.
type Selector struct {
	Names    []NamePattern
	Labels   labels.Selector // nil matches any labels
	Schedule string
}

// ParseSelector parses target names as [ParseNamePattern] does, and a label selector in the
// syntax of kubectl. A namespace without names matches in any cluster.
func ParseSelector(names []string, namespace, labelSelector string) (selector Selector, err error) {
	if len(names) == 0 && namespace != "" {
		names = []string{""}
	}
	for _, name := range names {
		pattern, err := ParseNamePattern(name, namespace)
		if err != nil {
			return Selector{}, InputError{err}
		}
		selector.Names = append(selector.Names, pattern)
	}
	if labelSelector == "" {
		return selector, nil
	}
	if selector.Labels, err = labels.Parse(labelSelector); err != nil || selector.Labels.Empty() {
		return Selector{}, newInputErrorf("%.80q is not a label selector: write team=payments, env!=prod or \"env in (dev,test)\"", labelSelector)
	}
	return selector, nil
}

// IsZero reports whether s selects all targets.
func (s Selector) IsZero() bool { return len(s.Names) == 0 && s.Labels == nil && s.Schedule == "" }

// IsSingleName reports whether s has one name without a wildcard, and so selects at most one target.
func (s Selector) IsSingleName() bool { return len(s.Names) == 1 && !s.Names[0].isGlob() }

// String describes s for messages.
func (s Selector) String() string {
	var parts []string
	for _, name := range s.Names {
		parts = append(parts, name.String())
	}
	if s.Labels != nil {
		parts = append(parts, "--selector "+s.Labels.String())
	}
	if s.Schedule != "" {
		parts = append(parts, "--schedule "+s.Schedule)
	}
	return strings.Join(parts, " ")
}

// getProject returns the project that all of s.Names specify, or "" if any project can match.
func (s Selector) getProject() string {
	if len(s.Names) == 0 || slices.ContainsFunc(s.Names, func(name NamePattern) bool { return name.getProject() != s.Names[0].getProject() }) {
		return ""
	}
	return s.Names[0].getProject()
}

// selectEntries returns the entries that s selects, sorted. Unless s is zero, it fails if there is none.
func (s Selector) selectEntries(entries []inventory.Entry) ([]inventory.Entry, error) {
	var selected []inventory.Entry
	if len(s.Names) == 0 {
		selected = slices.Clone(entries)
	}
	for _, name := range s.Names {
		matches, err := name.findMatches(entries)
		if err != nil {
			return nil, err
		}
		selected = append(selected, matches...)
	}
	selected = slices.DeleteFunc(selected, func(entry inventory.Entry) bool {
		return s.Schedule != "" && entry.Desired.Membership.Schedule != s.Schedule || s.Labels != nil && !s.Labels.Matches(getLabels(entry))
	})
	if len(selected) == 0 && !s.IsZero() {
		return nil, newNotFoundErrorf("no managed target matches %s", s)
	}
	slices.SortFunc(selected, func(a, b inventory.Entry) int { return a.Ref.Compare(b.Ref) })
	return slices.CompactFunc(selected, func(a, b inventory.Entry) bool { return a.Ref == b.Ref }), nil
}

// selectManaged is like [Selector.selectEntries] for the managed targets of fleet.
func (s Selector) selectManaged(fleet inventory.Inventory) ([]inventory.Entry, error) {
	entries, err := s.selectEntries(slices.DeleteFunc(slices.Clone(fleet.Entries), func(entry inventory.Entry) bool { return !entry.IsManaged() }))
	if listErr := joinListErrors(fleet); errors.Is(err, ErrNotFound) && listErr != nil {
		return nil, fmt.Errorf("%v\n%w", err, listErr) //nolint:errorlint // the target may exist, so this is not ErrNotFound
	}
	return entries, err
}

// getLabels returns the labels of the entry's cluster or namespace. The team in the config overrides the label team.
func getLabels(entry inventory.Entry) labels.Set {
	set := labels.Set{}
	if metadata := entry.Desired.Metadata; metadata != nil {
		maps.Copy(set, metadata.Labels)
	}
	if team := entry.Desired.Membership.Team; team != "" {
		set[teamLabel] = team
	}
	return set
}

// WithoutNamespace returns s with each name selecting the cluster itself instead of a namespace in it.
func (s Selector) WithoutNamespace() Selector {
	names := s.Names
	s.Names = nil
	for _, pattern := range names {
		if pattern.name != "" {
			s.Names = append(s.Names, NamePattern{name: pattern.name})
		}
	}
	return s
}
