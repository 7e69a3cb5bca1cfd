package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// LabelSelector maps a label key to its accepted values, of which there is at least one.
type LabelSelector map[string][]string

// MatchesAll reports whether labels has an accepted value for every key of s.
func (s LabelSelector) MatchesAll(labels map[string]string) bool {
	for key, values := range s {
		if value, ok := labels[key]; !ok || !slices.Contains(values, value) {
			return false
		}
	}
	return true
}

// MatchesAny reports whether labels has an accepted value for at least one key of s.
func (s LabelSelector) MatchesAny(labels map[string]string) bool {
	for key, value := range labels {
		if slices.Contains(s[key], value) {
			return true
		}
	}
	return false
}

// NewMatchingLabels returns a set of labels that matches s.
func (s LabelSelector) NewMatchingLabels() map[string]string {
	if len(s) == 0 {
		return nil
	}
	labels := make(map[string]string, len(s))
	for key, values := range s {
		labels[key] = values[0]
	}
	return labels
}

// String returns s in the form "env=dev|test, team=pay", sorted by key.
func (s LabelSelector) String() string {
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		terms = append(terms, key+"="+strings.Join(s[key], "|"))
	}
	return strings.Join(terms, ", ")
}

// Globs is a list of name patterns in the syntax of [path.Match].
type Globs []string

// MatchesAny reports whether at least one pattern matches name.
func (g Globs) MatchesAny(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		isMatch, _ := path.Match(pattern, name) // validated by parseGlob
		return isMatch
	})
}

// Exclusion removes resources from the label selectors of one target.
type Exclusion struct {
	Labels LabelSelector
	Names  Globs
}

// Matches reports whether a resource has any one of the excluded labels or names.
func (e Exclusion) Matches(name string, labels map[string]string) bool {
	return len(e.Labels) > 0 && e.Labels.MatchesAny(labels) || e.Names.MatchesAny(name)
}

var globPattern = newNamePattern(`^[a-z0-9*?\[\]^-]+$`)

// parseGlob accepts only the characters of resource names, because a pattern with any other could never match.
func parseGlob(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil || !globPattern.isMatch(text) {
		return "", fmt.Errorf(`invalid name pattern %q: use up to 63 lowercase letters, digits, "-" and the wildcards "*", "?" and "[a-z]", as in "demo-*"`, text)
	}
	return text, nil
}

// readGlobs reads an optional, non-empty list of name patterns.
func (v *validator) readGlobs(f fields, key string) Globs {
	v.rejectEmptyValue(f, key, `list names or patterns, as in ["demo-*"], or remove it`)
	return v.readList(f[key].value, key, parseGlob)
}

func (v *validator) readExclusion(node *yaml.Node) Exclusion {
	f, _ := v.readFields(node, excludeSection)
	return Exclusion{Labels: v.readLabels(f, "set a label, as in {keep: \"true\"}, or remove it", exclusionLabelSyntax), Names: v.readGlobs(f, "names")}
}
