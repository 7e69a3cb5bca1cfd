package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/cluster"
)

// Instance identifies a Cloud SQL instance or a VM.
type Instance struct {
	Project string
	Zone    string // empty for a Cloud SQL instance
	Name    string
}

// String returns PROJECT/INSTANCE or PROJECT/ZONE/NAME, as in the config.
func (i Instance) String() string {
	if i.Zone == "" {
		return i.Project + "/" + i.Name
	}
	return i.Project + "/" + i.Zone + "/" + i.Name
}

// Compare orders by project, then zone, then name.
func (i Instance) Compare(other Instance) int {
	return cmp.Or(cmp.Compare(i.Project, other.Project), cmp.Compare(i.Zone, other.Zone), cmp.Compare(i.Name, other.Name))
}

// InstanceSelector is the value of a target's databases or vms. At most one of Instances and Labels is set.
type InstanceSelector struct {
	Instances []Instance
	Labels    LabelSelector
	Projects  []string // the sorted projects to list: those of Instances, or the target's if Labels is set
}

// IsZero reports whether s selects nothing.
func (s InstanceSelector) IsZero() bool { return len(s.Instances) == 0 && len(s.Labels) == 0 }

var (
	databaseNamePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,97}$`)
	vmNamePattern       = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	zoneSuffixPattern   = regexp.MustCompile(`\d-[a-z]$`)
)

// ParseDatabase parses PROJECT/INSTANCE.
func ParseDatabase(text string) (Instance, error) {
	project, name, _ := strings.Cut(text, "/")
	if !databaseNamePattern.MatchString(name) {
		return Instance{}, fmt.Errorf("%q is not a Cloud SQL instance: use PROJECT/INSTANCE in lowercase, without a region, as in pay-dev/main-db", text)
	}
	return Instance{Project: project, Name: name}, cluster.ValidateProject(project)
}

// ParseVM parses PROJECT/ZONE/NAME.
func ParseVM(text string) (Instance, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 || !vmNamePattern.MatchString(parts[2]) {
		return Instance{}, fmt.Errorf("%q is not a VM: use PROJECT/ZONE/NAME in lowercase, as in pay-dev/europe-west3-a/bastion", text)
	}
	vm := Instance{parts[0], parts[1], parts[2]}
	if cluster.ValidateLocation(vm.Zone) != nil || !zoneSuffixPattern.MatchString(vm.Zone) {
		return Instance{}, fmt.Errorf("%q is not a zone: use the VM's zone, such as europe-west3-a", vm.Zone)
	}
	return vm, cluster.ValidateProject(vm.Project)
}

// instanceKind describes the key databases or vms.
type instanceKind struct {
	key, noun, example string
	parse              func(string) (Instance, error)
}

var (
	databaseKind = instanceKind{"databases", "database", "[pay-dev/main-db]", ParseDatabase}
	vmKind       = instanceKind{"vms", "VM", "[pay-dev/europe-west3-a/bastion]", ParseVM}
)

// isLabelSelector reports whether f has kind's key in the form {labels: ...}.
func (kind instanceKind) isLabelSelector(f fields) bool {
	node := f[kind.key].value
	return node != nil && resolveAlias(node).Kind == yaml.MappingNode
}

// readInstances reads the databases or VMs of target, whose Projects must already be set.
func (v *validator) readInstances(f fields, kind instanceKind, target *Target) (selector InstanceSelector) {
	e := f[kind.key]
	if kind.isLabelSelector(f) {
		if !f.hasKey("name") {
			v.addErrorf(e.value, "%s of a cluster must be a list, as in %s: to select by labels, add a target with name and projects", kind.key, kind.example)
			return selector
		}
		selectorFields, _ := v.readFields(e.value, instanceSelectorSection)
		selector.Labels = v.readRequiredLabels(e.value, selectorFields, kind.key, kind.noun)
		selector.Projects = sortUnique(append(selector.Projects, target.Projects...))
		return selector
	}
	v.rejectEmptyValue(f, kind.key, fmt.Sprintf("list them, as in %s, or remove it", kind.example))
	seen := map[Instance]bool{}
	for _, item := range listItems(e.value) {
		switch instance, ok := v.readValue(item, "an item of "+kind.key, kind.parse); {
		case !ok:
		case seen[instance]:
			v.addErrorf(item, "duplicate %s %q in %s: remove one", kind.noun, instance, kind.key)
		default:
			seen[instance] = true
			selector.Instances, selector.Projects = append(selector.Instances, instance), append(selector.Projects, instance.Project)
		}
	}
	selector.Projects = sortUnique(selector.Projects)
	return selector
}
