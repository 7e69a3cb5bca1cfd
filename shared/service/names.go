package service

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/inventory"
	"example.com/curfew/shared/resource"
)

var (
	// kubectlContext matches the name that `gcloud container clusters get-credentials` gives a context.
	kubectlContext = regexp.MustCompile(`^gke_([^_/]+)_([^_/]+)_([^_/]+)$`)
	// nameSyntax matches up to four segments of name characters and wildcards. A domain-scoped project has "." and ":".
	nameSyntax = regexp.MustCompile(`^[a-z0-9.:*?^[\]-]{1,100}(/[a-z0-9*?^[\]-]{1,100}){0,3}$`)
)

// listNames returns the names that identify ref, shortest first.
func listNames(ref resource.Ref) []string {
	if ref.IsNamed() {
		return []string{ref.Name}
	}
	name := path.Join(ref.Cluster.Name, ref.Namespace)
	return []string{name, ref.Cluster.Project + "/" + name, ref.String()}
}

// getUniqueName returns the name that identifies ref among any targets. A named target can have the name of a cluster.
func getUniqueName(ref resource.Ref) string {
	if ref.IsNamed() {
		return resource.NamedTargetPrefix + ref.Name
	}
	return ref.String()
}

// NamePattern is the name of a target as a person types it, with optional wildcards.
type NamePattern struct {
	name      string // empty matches any cluster
	namespace string // if set, name is that of the namespace's cluster
}

// ParseNamePattern accepts NAME, PROJECT/NAME and PROJECT/LOCATION/NAME, each with an optional
// /NAMESPACE and with the wildcards of [path.Match], a resource name, targets/NAME and gke_PROJECT_LOCATION_NAME.
// If namespace is set, the pattern matches those namespaces of the named clusters, and name may be empty.
func ParseNamePattern(name, namespace string) (NamePattern, error) {
	pattern := NamePattern{kubectlContext.ReplaceAllString(name, "$1/$2/$3"), namespace}
	if ref, err := resource.ParseRef(name); err == nil && !ref.IsNamed() {
		pattern.name = ref.String()
	}
	isValid := func(text string) bool {
		_, err := path.Match(text, "")
		return err == nil && nameSyntax.MatchString(text)
	}
	switch {
	case name == "" && namespace == "":
		return pattern, errors.New("the target name is empty")
	case name != "" && !isValid(pattern.name):
		return pattern, fmt.Errorf("%.80q is not a target name: write NAME, PROJECT/NAME or PROJECT/LOCATION/NAME in lower case, or a pattern such as \"dev-*\"", name)
	case namespace != "" && (!isValid(namespace) || strings.Contains(namespace, "/")):
		return pattern, fmt.Errorf("%.80q is not a namespace name, or a pattern such as \"preview-*\"", namespace)
	}
	return pattern, nil
}

func (p NamePattern) String() string {
	if p.namespace == "" {
		return p.name
	}
	return strings.TrimSpace(p.name + " --namespace " + p.namespace)
}

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[") }

func (p NamePattern) isGlob() bool { return hasWildcard(p.name + p.namespace) }

// getProject returns the project that p specifies, or "". The first of two segments can also be a cluster.
func (p NamePattern) getProject() string {
	if segments := strings.Split(p.name, "/"); len(segments) > 2 && !hasWildcard(segments[0]) {
		return segments[0]
	}
	return ""
}

// getFullRef returns the target of a pattern that is its unique name or that of its cluster, and so has no wildcard.
func (p NamePattern) getFullRef() (resource.Ref, bool) {
	ref, err := resource.ParseRef(path.Join(p.name, p.namespace))
	return ref, err == nil && (!ref.IsNamed() || p.name == getUniqueName(ref))
}

// MatchesRef reports whether p matches one of the names of ref.
func (p NamePattern) MatchesRef(ref resource.Ref) bool {
	matchesAny := func(pattern string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			isMatch, _ := path.Match(pattern, name) // ParseNamePattern validated the syntax
			return isMatch && name != ""
		})
	}
	if p.namespace == "" {
		return ref.IsNamed() && p.name == getUniqueName(ref) || matchesAny(p.name, append(listNames(ref), ref.Namespace)...)
	}
	return matchesAny(p.namespace, ref.Namespace) && matchesAny(cmp.Or(p.name, "*"), listNames(resource.NewClusterRef(ref.Cluster))...)
}

// findMatches returns the entries that p matches: at least one, and exactly one unless p is a glob.
// It returns namespaces only if nothing else matches, so a new namespace never changes the meaning of a name.
func (p NamePattern) findMatches(entries []inventory.Entry) ([]inventory.Entry, error) {
	var matches, namespaces []inventory.Entry
	for _, entry := range entries {
		switch {
		case !p.MatchesRef(entry.Ref):
		case entry.Ref.IsNamespace():
			namespaces = append(namespaces, entry)
		default:
			matches = append(matches, entry)
		}
	}
	if len(matches) == 0 {
		matches = namespaces
	}
	switch {
	case len(matches) == 0:
		return nil, p.newNotFoundError(entries)
	case len(matches) > 1 && !p.isGlob():
		return nil, NewProblemf("%d managed %ss are named %s; specify one of %s", len(matches), matches[0].Ref.Noun(), cmp.Or(p.namespace, p.name), formatRefs(matches))
	}
	return matches, nil
}

func (p NamePattern) newNotFoundError(entries []inventory.Entry) error {
	if p.isGlob() {
		return newNotFoundErrorf("no managed target matches %s; `curfew status` lists them", p)
	}
	noun, shortName := "cluster", path.Base(path.Join(p.name, p.namespace))
	if p.namespace != "" {
		noun = "namespace"
	}
	entriesByName := map[string][]inventory.Entry{}
	var names []string
	for _, entry := range entries {
		name := cmp.Or(entry.Ref.Namespace, entry.Ref.Cluster.Name, entry.Ref.Name)
		names, entriesByName[name] = append(names, name), append(entriesByName[name], entry)
	}
	switch closest, isClose := format.FindClosestMatch(shortName, names); {
	case closest == shortName:
		return newNotFoundErrorf("%s is not a managed target; the name matches %s", p, formatRefs(entriesByName[closest]))
	case isClose:
		return newNotFoundErrorf("no %s named %s is managed; did you mean %s?", noun, shortName, formatRefs(entriesByName[closest]))
	case p.namespace != "":
		return newNotFoundErrorf("namespace %s is not a target: it must exist and match an entry of namespaces in the config", path.Join(p.name, p.namespace))
	}
	return newNotFoundErrorf("no %s named %s is managed; `curfew status` lists the managed targets", noun, shortName)
}

func formatRefs(entries []inventory.Entry) string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = getUniqueName(entry.Ref)
	}
	return format.FormatList(names)
}

// TargetNamer abbreviates the names of a set of targets.
type TargetNamer struct{ countByName map[string]int }

// NewTargetNamer returns a namer for refs, which may have duplicates.
func NewTargetNamer(refs []resource.Ref) TargetNamer {
	namer := TargetNamer{map[string]int{}}
	for _, ref := range slices.Compact(slices.SortedFunc(slices.Values(refs), resource.Ref.Compare)) {
		for _, name := range listNames(ref) {
			namer.countByName[name]++
		}
	}
	return namer
}

// GetName returns the shortest name of ref that no other target of the set has.
func (n TargetNamer) GetName(ref resource.Ref) string {
	for _, name := range listNames(ref) {
		if n.countByName[name] <= 1 {
			return name
		}
	}
	return getUniqueName(ref)
}
