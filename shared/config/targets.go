package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/request"
	"example.com/curfew/shared/schedule"
)

// maxWarnBefore limits warn_before, so that a warning refers to the next sleep of a daily schedule.
const maxWarnBefore = 24 * time.Hour

// targetReader reads targets, and records the line of each one to report duplicates.
type targetReader struct {
	*validator
	schedules     *scheduleReader
	teams         map[string]*Team
	teamNames     []string
	unions        map[string]*schedule.Schedule // by the names of the members
	nameLines     map[string]int
	clusterLines  map[cluster.Ref]int
	selectorLines map[string]map[string]int // by labels and exclusion, then by project
}

func readTargets(v *validator, node *yaml.Node, schedules *scheduleReader, teams map[string]*Team) []*Target {
	r := targetReader{
		validator: v, schedules: schedules, teams: teams, teamNames: slices.Sorted(maps.Keys(teams)),
		unions:    map[string]*schedule.Schedule{},
		nameLines: map[string]int{}, clusterLines: map[cluster.Ref]int{}, selectorLines: map[string]map[string]int{},
	}
	var targets []*Target
	alternativeCount := 0
	for _, item := range v.readSequence(node, "targets") {
		if f, ok := v.readFields(item, targetSection); ok && !v.isAtErrorLimit() {
			target := r.readTarget(item, f)
			targets = append(targets, target)
			if alternativeCount += target.countLabelAlternatives(); alternativeCount > maxLabelAlternatives {
				v.addErrorf(item, "lists of label values have more than %d combinations with projects: shorten the lists, or select by another label", maxLabelAlternatives)
				return nil
			}
		}
	}
	return targets
}

func (r targetReader) readTarget(node *yaml.Node, f fields) *Target {
	target := &Target{Line: node.Line, OwnSchedule: r.schedules.resolveReference(f["schedule"].value, "schedule"), Team: r.readTeamReference(f)}
	target.Schedule = target.OwnSchedule
	target.DryRun, _ = r.readBool(f, "dry_run")
	target.WarnBefore, _ = r.readDuration(f, "warn_before", maxWarnBefore)
	target.MaxHold, _ = r.readValue(f["max_hold"].value, "max_hold", parseMaxHold)
	r.rejectEmptyValue(f, "exclude", `set labels or names, as in {names: ["demo-*"]}, or remove it`)
	target.Exclude = r.readExclusion(f["exclude"].value)

	byRef := f.hasKey("project") || f.hasKey("location") || f.hasKey("cluster")
	byLabels := f.hasKey("projects") || f.hasKey("labels")
	const hint = "set project, location and cluster to select one cluster, projects and labels to select all matching clusters, or name for a target without a cluster"
	switch {
	case f.hasKey("name") && (byRef || f.hasKey("labels")):
		r.addErrorf(f["name"].key, "name is for a target without a cluster, but this target also selects clusters: %s", hint)
	case f.hasKey("name"):
		r.readNamedTarget(node, f, target)
	case byRef && byLabels:
		r.addErrorf(node, "target selects both by name and by labels: %s", hint)
	case byRef:
		r.rejectKeys(f, "on a target that names one cluster: remove it", "exclude")
		target.Cluster = r.readClusterRef(node, f)
		target.Databases, target.VMs = r.readInstances(f, databaseKind, target), r.readInstances(f, vmKind, target)
	case byLabels:
		r.rejectKeys(f, "on a target that selects clusters by labels: move it to a target that names one cluster, or to a target with name and no labels", "databases", "vms")
		r.readSelector(node, f, target)
	default:
		r.addErrorf(node, "target selects nothing: %s", hint)
	}
	if !f.hasKey("name") {
		r.readClusterSettings(f, target)
	}
	return target
}

func parseMaxHold(text string) (time.Duration, error) {
	limit, err := format.ParseDuration(text)
	if err == nil && limit == 0 {
		return 0, errors.New("max_hold is 0, which would reject every wake request: set a duration such as 7d, or remove it for no limit")
	}
	return limit, err
}

func (r targetReader) readClusterSettings(f fields, target *Target) {
	target.SkipDrain = r.readEnum(f, "drain", "graceful", "skip") == "skip"
	target.Pools, target.PoolLines = r.readPools(f["pools"].value)
	target.Grace = defaultGrace
	if grace, ok := r.readValue(f["grace"].value, "grace", format.ParseDuration); ok {
		target.Grace = grace
	}
	target.Workloads = r.readWorkloads(f)
	r.readNamespaces(target, f)
}

// readNamedTarget reads the keys of a target without a cluster.
func (r targetReader) readNamedTarget(node *yaml.Node, f fields, target *Target) {
	const noClusterReason = "on a target without a cluster: remove it"
	r.rejectKeys(f, noClusterReason, "pools", "drain", "workloads", "namespaces")
	if grace, _ := r.readValue(f["grace"].value, "grace", format.ParseDuration); grace != 0 {
		r.rejectKeys(f, noClusterReason, "grace")
	}
	name, ok := r.readValidString(f["name"].value, "name", request.ValidateTargetName)
	if line, isDuplicate := r.nameLines[name]; isDuplicate {
		r.addErrorf(f["name"].value, "duplicate target name %q, first defined at line %d: rename one", name, line)
	} else if ok {
		target.Name, r.nameLines[name] = name, node.Line
	}
	switch {
	case databaseKind.isLabelSelector(f) || vmKind.isLabelSelector(f):
		r.requireProjects(node, f)
	case f.hasKey("databases") || f.hasKey("vms"):
		r.rejectKeys(f, "on a target that lists its instances: remove it", "exclude")
	default:
		r.addErrorf(node, "target selects nothing: a target with name requires databases or vms")
	}
	target.Projects = r.readProjects(f)
	target.Databases, target.VMs = r.readInstances(f, databaseKind, target), r.readInstances(f, vmKind, target)
}

func (r targetReader) readClusterRef(node *yaml.Node, f fields) cluster.Ref {
	isComplete := true
	readRequired := func(key, hint string, validate func(string) error) (text string) {
		var ok bool
		switch value := f[key].value; {
		case !f.hasKey(key):
			r.addErrorf(node, "target has no %s: %s", key, hint)
		case value != nil && isNull(value):
			r.rejectEmptyValue(f, key, hint)
		default:
			text, ok = r.readValidString(value, key, validate)
		}
		isComplete = isComplete && ok
		return text
	}
	ref := cluster.Ref{
		Project:  readRequired("project", "add the ID of the cluster's project", cluster.ValidateProject),
		Location: readRequired("location", "add the control plane's region or zone, such as europe-west3 or europe-west3-a", cluster.ValidateLocation),
		Name:     readRequired("cluster", "add the cluster's name", cluster.ValidateName),
	}
	if line, isDuplicate := r.clusterLines[ref]; isDuplicate {
		r.addErrorf(node, "duplicate target for cluster %q, first defined at line %d: remove one", ref.String(), line)
	} else if isComplete {
		r.clusterLines[ref] = node.Line
	}
	return ref
}

// readSelector reads the keys of a target that selects clusters by labels.
func (r targetReader) readSelector(node *yaml.Node, f fields, target *Target) {
	r.requireProjects(node, f)
	target.Projects = r.readProjects(f)
	previousErrorCount := r.errorCount
	target.Selector = r.readRequiredLabels(node, f, "target", "cluster")
	if len(target.Selector) == 0 || r.errorCount > previousErrorCount {
		return // invalid labels are excluded from duplicate detection
	}
	key := fmt.Sprintf("%q %q", target.Selector, target.Exclude)
	if r.selectorLines[key] == nil {
		r.selectorLines[key] = map[string]int{}
	}
	for _, project := range target.Projects {
		if line, isDuplicate := r.selectorLines[key][project]; isDuplicate {
			r.addErrorf(node, "duplicate target: the target at line %d has the same labels for project %q; remove one", line, project)
		} else {
			r.selectorLines[key][project] = node.Line
		}
	}
}

func (v *validator) requireProjects(node *yaml.Node, f fields) {
	const hint = "list the projects to search, as in [web-dev, web-stg]"
	if !f.hasKey("projects") {
		v.addErrorf(node, "target has no projects: %s", hint)
	}
	v.rejectEmptyValue(f, "projects", hint)
}

func (v *validator) readProjects(f fields) (projects []string) {
	seen := map[string]bool{}
	for _, item := range listItems(f["projects"].value) {
		switch project, ok := v.readValidString(item, "an item of projects", cluster.ValidateProject); {
		case !ok:
		case seen[project]:
			v.addErrorf(item, "duplicate project %q in projects: remove one", project)
		default:
			projects, seen[project] = append(projects, project), true
		}
	}
	return projects
}
