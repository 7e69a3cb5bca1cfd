package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/schedule"
)

const (
	defaultJobTimeout = time.Hour
	maxJobTimeout     = 24 * time.Hour
)

// systemNamespaces belong to Kubernetes and GKE, and are always excluded.
var systemNamespaces = Globs{"kube-*", "gke-*", "gmp-*"}

// Workloads holds a target's settings for Kubernetes workloads.
type Workloads struct {
	ExcludeNamespaces Globs         // in addition to the system namespaces
	JobTimeout        time.Duration // how long a sleep waits for running Jobs
}

// IsExcluded reports whether the workloads of namespace are never scaled.
func (w *Workloads) IsExcluded(namespace string) bool {
	return systemNamespaces.MatchesAny(namespace) || w.ExcludeNamespaces.MatchesAny(namespace)
}

// NamespaceRule is one entry of a target's namespaces. It has Names, Labels or both.
type NamespaceRule struct {
	Names  Globs
	Labels LabelSelector
	// Target holds the effective settings of each matching namespace. It selects no resources.
	Target *Target
}

// SelectNamespace returns the effective target of a namespace in a cluster of t. It
// returns nil if the namespace is excluded or matches no entry of t.Namespaces.
func (t *Target) SelectNamespace(name string, labels map[string]string) *Target {
	if len(t.Namespaces) == 0 || t.Workloads.IsExcluded(name) {
		return nil
	}
	for _, rule := range t.Namespaces {
		if (len(rule.Names) == 0 || rule.Names.MatchesAny(name)) && rule.Labels.MatchesAll(labels) {
			return rule.Target
		}
	}
	return nil
}

// readWorkloads returns nil if the target does not scale workloads.
func (v *validator) readWorkloads(target fields) *Workloads {
	workloads := &Workloads{JobTimeout: defaultJobTimeout}
	node := target["workloads"].value
	switch {
	case node == nil && !target.hasKey("namespaces"):
		return nil
	case node == nil:
	case resolveAlias(node).Kind == yaml.SequenceNode:
		v.addErrorf(node, "workloads must be true, false or a mapping, found a list: to select namespaces, use namespaces")
	case resolveAlias(node).Kind == yaml.MappingNode:
		f, _ := v.readFields(node, workloadsSection)
		workloads.ExcludeNamespaces = v.readList(f["exclude_namespaces"].value, "exclude_namespaces", parseGlob)
		if timeout, ok := v.readDuration(f, "job_timeout", maxJobTimeout); ok {
			workloads.JobTimeout = timeout
		}
	default:
		if isEnabled, ok := v.readBool(target, "workloads"); ok && !isEnabled {
			v.rejectKeys(target, "with workloads: false; remove one of them", "namespaces")
			return nil
		}
	}
	return workloads
}

// readNamespaces sets target.Namespaces, and extends target.Schedule by their schedules.
// The settings that namespaces inherit must already be set.
func (r targetReader) readNamespaces(target *Target, f fields) {
	e := f["namespaces"]
	if e.value == nil || target.Workloads == nil {
		return
	}
	r.rejectEmptyValue(f, "namespaces", `add an entry, as in [{names: ["search-*"]}], or remove it`)
	members := []*schedule.Schedule{target.OwnSchedule}
	for _, item := range r.readSequence(e.value, "namespaces") {
		ruleFields, ok := r.readFields(item, namespaceSection)
		if !ok {
			continue
		}
		rule := r.readNamespaceRule(item, ruleFields, target)
		target.Namespaces = append(target.Namespaces, rule)
		// A cluster without a schedule is always awake, and sleep_at adds no awake window.
		switch s := rule.Target.Schedule; {
		case target.OwnSchedule == nil || s == nil || s.IsSleepOnly() || slices.Contains(members, s):
		case target.OwnSchedule.IsSleepOnly():
			r.addErrorf(ruleFields["schedule"].value, "schedule %q has awake windows, but the cluster's schedule %q has sleep_at and never wakes the cluster: use awake or sleep_at for both", s.Name, target.OwnSchedule.Name)
		default:
			members = append(members, s)
		}
	}
	if len(members) > 1 {
		target.Schedule = r.getUnion(e.key, members)
	}
}

func (r targetReader) readNamespaceRule(node *yaml.Node, f fields, parent *Target) NamespaceRule {
	if !f.hasKey("names") && !f.hasKey("labels") {
		r.addErrorf(node, `the entry selects no namespaces: set names or labels; names: ["*"] selects all`)
	}
	for _, item := range listItems(f["names"].value) {
		if name := resolveAlias(item).Value; name != "" && !strings.ContainsAny(name, "*?[") && parent.Workloads.IsExcluded(name) {
			r.addErrorf(item, "namespace %q is excluded, so it cannot be a target: remove it (%s are always excluded)", name, strings.Join(systemNamespaces, ", "))
		}
	}
	target := &Target{
		Line: node.Line, OwnSchedule: parent.OwnSchedule, Team: parent.Team,
		Workloads: parent.Workloads, Grace: parent.Grace, WarnBefore: parent.WarnBefore, MaxHold: parent.MaxHold, DryRun: parent.DryRun,
	}
	if f.hasKey("schedule") {
		target.OwnSchedule = r.schedules.resolveReference(f["schedule"].value, "schedule")
	}
	if f.hasKey("team") {
		target.Team = r.readTeamReference(f)
	}
	target.Schedule = target.OwnSchedule
	return NamespaceRule{r.readGlobs(f, "names"), r.readLabels(f, `set a label, as in {preview: "true"}, or remove it`, kubernetesLabelSyntax), target}
}

// getUnion returns the union of members under the name of the first. Targets with
// the same members share one schedule, and thus its cache.
func (r targetReader) getUnion(node *yaml.Node, members []*schedule.Schedule) *schedule.Schedule {
	names := make([]string, len(members))
	for i, member := range members {
		names[i] = member.Name
	}
	key := fmt.Sprintf("%q", names)
	if r.unions[key] == nil {
		union, err := schedule.NewAnyOf(names[0], members...)
		if err != nil {
			r.addErrorf(node, "the cluster and its namespaces use more than %d schedules: share schedules between entries", schedule.MaxMembers)
		}
		r.unions[key] = union
	}
	return r.unions[key]
}
