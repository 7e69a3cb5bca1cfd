package desired

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
)

// ErrLabelsUnknown means that a label selector may match a cluster whose labels could not be read.
var ErrLabelsUnknown = errors.New("the cluster's labels could not be read")

// Rule is what the config, and the related targets, specify for one target.
type Rule struct {
	Ref resource.Ref
	// Metadata is nil if the cluster or the namespace could not be read. For a
	// namespace, it has the namespace's UID, labels and creation time.
	Metadata        *cluster.Metadata
	Config          *config.Config
	Target          *config.Target // nil if no entry of Config is known to select the target
	Exemption       Reason         // why the target never sleeps, if it does not
	SelectionErr    error          // why Target cannot be determined
	Conflict        bool           // two targets of equal precedence select the cluster
	ConfigWrittenAt time.Time

	// Parent is set for a namespace.
	Parent *Parent
	// Namespaces are the stored states of a cluster's namespace targets.
	Namespaces []NamespaceSummary
}

// Parent is what is known about the cluster of a namespace.
type Parent struct {
	Metadata *cluster.Metadata // nil if the cluster could not be read
	Status   state.Status
	// Namespace is nil if the namespace does not exist, or ListErr is set.
	Namespace *cluster.Namespace
	ListErr   error
}

// NamespaceSummary is the stored state of one namespace target.
type NamespaceSummary struct {
	Name string
	state.Summary
}

// FindRule looks up a cluster in the config.
func FindRule(stored state.StoredConfig, ref cluster.Ref, metadata *cluster.Metadata) Rule {
	var labels map[string]string
	if metadata != nil {
		labels = metadata.Labels
	}
	selection := stored.Config.Select(ref, labels)
	rule := newRule(stored, resource.NewClusterRef(ref), metadata, selection.Target)
	rule.Conflict = selection.Conflict != nil
	switch {
	case stored.Released, stored.IsBroken():
	case selection.Protected:
		rule.Exemption = Protected
	case metadata != nil && metadata.Autopilot && rule.TargetOrEmpty().Workloads == nil:
		rule.Exemption = Autopilot
	case selection.Conflict != nil:
		rule.SelectionErr = selection.Conflict
	case metadata == nil && rule.Target == nil && slices.Contains(stored.Config.ListProjects(), ref.Project):
		rule.SelectionErr = ErrLabelsUnknown
	}
	return rule
}

// FindNamespaceRule looks up a namespace in the config. It shares the exemption and the uncertainty of its cluster.
func FindNamespaceRule(stored state.StoredConfig, ref resource.Ref, parent Parent) Rule {
	rule := FindRule(stored, ref.Cluster, parent.Metadata)
	clusterTarget := rule.TargetOrEmpty()
	rule.Ref, rule.Parent, rule.Metadata, rule.Target, rule.Conflict = ref, &parent, nil, nil, false
	switch namespace := parent.Namespace; {
	case namespace != nil && parent.Metadata != nil:
		rule.Metadata = new(*parent.Metadata)
		rule.Metadata.ID, rule.Metadata.Labels, rule.Metadata.Created = namespace.UID, namespace.Labels, namespace.Created
		if !namespace.IsExcluded {
			rule.Target = clusterTarget.SelectNamespace(ref.Namespace, namespace.Labels)
		}
	case len(clusterTarget.Namespaces) > 0:
		rule.SelectionErr = cmp.Or(rule.SelectionErr, parent.ListErr)
	}
	return rule
}

// FindNamedRule looks up a target without a cluster in the config.
func FindNamedRule(stored state.StoredConfig, name string) Rule {
	rule := newRule(stored, resource.Ref{Name: name}, &cluster.Metadata{ID: name, Labels: map[string]string{}}, stored.Config.FindTarget(name))
	for _, selector := range []config.LabelSelector{rule.TargetOrEmpty().Databases.Labels, rule.TargetOrEmpty().VMs.Labels} {
		for key, values := range selector {
			if len(values) == 1 {
				rule.Metadata.Labels[key] = values[0]
			}
		}
	}
	return rule
}

func newRule(stored state.StoredConfig, ref resource.Ref, metadata *cluster.Metadata, target *config.Target) Rule {
	rule := Rule{Ref: ref, Metadata: metadata, Config: stored.Config, Target: target, ConfigWrittenAt: stored.WrittenAt}
	if stored.Released {
		rule.Exemption = Released
	} else if stored.IsBroken() {
		rule.SelectionErr = stored.Err
	}
	return rule
}

// WithConfig returns the rule of the same target under another config.
func (r Rule) WithConfig(stored state.StoredConfig) Rule {
	switch {
	case r.Ref.IsNamed():
		return FindNamedRule(stored, r.Ref.Name)
	case r.Parent != nil:
		return FindNamespaceRule(stored, r.Ref, *r.Parent)
	}
	rule := FindRule(stored, r.Ref.Cluster, r.Metadata)
	rule.Namespaces = r.Namespaces
	return rule
}

// IsSelected reports whether at least one entry of the config selects the target.
func (r Rule) IsSelected() bool { return r.Target != nil || r.Conflict }

// TargetOrEmpty returns the target's settings, or the defaults if it has none.
func (r Rule) TargetOrEmpty() config.Target {
	if r.Target == nil {
		return config.Target{}
	}
	return *r.Target
}

// CheckMaxHold returns an error if req is a wake that is longer than the target's max_hold.
func (r Rule) CheckMaxHold(req request.Request) error {
	return req.CheckMaxHold(r.TargetOrEmpty().MaxHold, r.TargetOrEmpty().Schedule)
}
