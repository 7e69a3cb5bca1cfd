package demo

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
)

const configHeader = `version: 1
schedules:
  berlin: {timezone: Europe/Berlin, awake: ["` + officeHours + `"], public_holidays: DE}
protect:
  labels: {env: prod}
targets:
`

// GenerateConfig returns a config that applies office hours in Berlin to every cluster. Autopilot clusters
// sleep through their workloads, if their Kubernetes API is reachable.
func GenerateConfig(clusters []emulator.Cluster) []byte {
	configYAML := []byte(configHeader)
	for _, c := range clusters {
		hasWorkloads := c.Autopilot.Enabled && c.GetAccess().IsPublic()
		configYAML = fmt.Appendf(configYAML, "  - {project: %q, location: %q, cluster: %q, schedule: berlin, workloads: %t}\n", c.Project, c.Location, c.Name, hasWorkloads)
	}
	return configYAML
}

// generateClusters returns one cluster per cluster target of c, with the node pools that the target names.
func generateClusters(c *config.Config) []emulator.Cluster {
	var clusters []emulator.Cluster
	for _, target := range c.Targets[:min(len(c.Targets), MaxClusters)] {
		if target.Name != "" {
			continue
		}
		name := target.Cluster.String()
		if target.Cluster.IsZero() {
			name = strings.Join([]string{target.Projects[0], "europe-west3", fmt.Sprint("target-line-", target.Line)}, "/")
		}
		pools := map[string]emulator.Pool{"main": emulator.NewPool("main", 2).WithAutoscaling(1, 4)}
		for pool, rule := range target.Pools {
			pools[pool] = emulator.NewPool(pool, rule.NightSize+2)
		}
		generated := emulator.NewCluster(name)
		for _, pool := range slices.Sorted(maps.Keys(pools)) {
			generated.Pools = append(generated.Pools, pools[pool])
		}
		generated.Labels = target.Selector.NewMatchingLabels()
		clusters = append(clusters, generated)
	}
	return clusters
}

// completeFleet adds what a cluster list lacks: a workload in each Autopilot cluster, and the workloads,
// namespaces, databases and VMs that cfg selects.
func completeFleet(fleet sandbox.Fleet, cfg *config.Config) sandbox.Fleet {
	objects := map[string][]kubernetes.Object{}
	for _, c := range fleet.Clusters {
		objects[c.FullName()] = generateObjects(c, fleet.Objects[c.FullName()], cfg.Select(getClusterRef(c), c.Labels).Target)
	}
	fleet.Objects = objects
	for _, target := range cfg.Targets {
		for _, instance := range listExampleInstances(target.Databases, config.Instance{Name: fmt.Sprint("target-line-", target.Line)}) {
			database := emulator.NewSQLInstance(instance.String())
			if database.Labels = target.Databases.Labels.NewMatchingLabels(); !containsName(fleet.Databases, database.FullName()) {
				fleet.Databases = append(fleet.Databases, database)
			}
		}
		for _, instance := range listExampleInstances(target.VMs, config.Instance{Zone: "europe-west3-a", Name: fmt.Sprint("target-line-", target.Line)}) {
			vm := emulator.NewVM(instance.String())
			if vm.Labels = target.VMs.Labels.NewMatchingLabels(); !containsName(fleet.VMs, vm.FullName()) {
				fleet.VMs = append(fleet.VMs, vm)
			}
		}
	}
	return fleet
}

func containsName[T interface{ FullName() string }](resources []T, name string) bool {
	return slices.ContainsFunc(resources, func(r T) bool { return r.FullName() == name })
}

// listExampleInstances returns the instances that selector names, or example in its first project if it
// selects by labels.
func listExampleInstances(selector config.InstanceSelector, example config.Instance) []config.Instance {
	if len(selector.Labels) == 0 || len(selector.Projects) == 0 {
		return selector.Instances
	}
	example.Project = selector.Projects[0]
	return []config.Instance{example}
}

// wildcardPattern matches the wildcards of a name pattern, and captures the first member of a character class.
var wildcardPattern = regexp.MustCompile(`\[([a-z0-9])[^\]]*\]|\[[^\]]*\]|[*?]`)

// generateObjects returns existing, with a Deployment for the cluster and for each namespace rule of target
// that has none. target is nil if the cluster is not selected.
func generateObjects(c emulator.Cluster, existing []kubernetes.Object, target *config.Target) []kubernetes.Object {
	objects := slices.Clone(existing)
	if len(objects) == 0 && (c.Autopilot.Enabled && c.GetAccess().IsPublic() || target != nil && target.Workloads != nil) {
		objects = append(objects, kubernetes.NewDeployment("default", "example", 2))
	}
	if target == nil {
		return objects
	}
	for i, rule := range target.Namespaces {
		isSelected := func(o kubernetes.Object) bool { return target.SelectNamespace(o.Ref().Namespace, nil) == rule.Target }
		if slices.ContainsFunc(existing, isSelected) {
			continue
		}
		name := fmt.Sprint("example-", i+1)
		if len(rule.Names) > 0 {
			name = wildcardPattern.ReplaceAllStringFunc(rule.Names[0], func(wildcard string) string {
				return cmp.Or(wildcardPattern.FindStringSubmatch(wildcard)[1], "a")
			})
		}
		if cluster.ValidateNamespace(name) == nil {
			objects = append(objects, kubernetes.NewNamespace(name).With(rule.Labels.NewMatchingLabels(), "metadata", "labels"), kubernetes.NewDeployment(name, "example", 2))
		}
	}
	return objects
}
