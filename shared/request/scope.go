package request

import (
	"errors"
	"fmt"
	"strings"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// ValidateTargetName returns an error if name is not valid for a target without a
// cluster. The syntax is that of a cluster name, because the CLI accepts either.
func ValidateTargetName(name string) error {
	if cluster.ValidateName(name) != nil {
		return fmt.Errorf("%.80q is not a target name: use up to 40 lowercase letters, digits and hyphens, starting with a letter", name)
	}
	return nil
}

func (p *parser) parseScope(f Fields) Scope {
	s := Scope{
		Cluster:   p.parseNonEmpty("cluster", f.Cluster),
		Project:   p.parseNonEmpty("project", f.Project),
		Location:  p.parseNonEmpty("location", f.Location),
		Namespace: p.parseNonEmpty("namespace", f.Namespace),
		Target:    p.parseNonEmpty("target", f.Target),
		Schedule:  p.parseNonEmpty("schedule", f.Schedule),
		All:       p.parseBool("all", f.All),
	}
	selectorCount := 0
	for _, isSet := range []bool{f.Cluster != nil, f.Target != nil, f.Schedule != nil, s.All} {
		if isSet {
			selectorCount++
		}
	}
	switch {
	case selectorCount > 1:
		p.addErrorf("set only one of cluster, target, schedule and all")
	case selectorCount == 0:
		p.addErrorf("no clusters are selected: set cluster, target, schedule or all")
	case f.Cluster == nil && (f.Project != nil || f.Location != nil || f.Namespace != nil):
		p.addErrorf("project, location and namespace are valid only with cluster")
	case s.Target != "":
		p.errs = append(p.errs, ValidateTargetName(s.Target))
	case s.Cluster != "":
		normalized, err := s.normalizeName()
		if p.errs = append(p.errs, err); s.Namespace != "" {
			p.errs = append(p.errs, cluster.ValidateNamespace(s.Namespace))
		}
		return normalized
	}
	return s
}

// NewScope returns the fully qualified scope that selects only ref.
func NewScope(ref resource.Ref) Scope {
	return Scope{Cluster: ref.Cluster.Name, Project: ref.Cluster.Project, Location: ref.Cluster.Location, Namespace: ref.Namespace, Target: ref.Name}
}

// normalizeName validates s.Cluster, and splits a full name into project, location and name.
func (s Scope) normalizeName() (Scope, error) {
	if !strings.Contains(s.Cluster, "/") {
		err := cluster.ValidateName(s.Cluster)
		if s.Project != "" {
			err = errors.Join(err, cluster.ValidateProject(s.Project))
		}
		if s.Location != "" {
			err = errors.Join(err, cluster.ValidateLocation(s.Location))
		}
		return s, err
	}
	ref, err := cluster.Parse(s.Cluster)
	if s.Cluster = ref.Name; err == nil && !s.MatchesCluster(ref) {
		err = fmt.Errorf("project or location conflicts with cluster %s", ref)
	}
	return Scope{Cluster: ref.Name, Project: ref.Project, Location: ref.Location, Namespace: s.Namespace}, err
}
