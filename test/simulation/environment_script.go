package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
)

// EnvironmentScript is the input of a run with workloads, namespaces, databases and VMs. Its node pools
// are simple, because a [Script] alone covers those. Of the embedded Script, Clusters, Events and the
// entries of Configs are unused, and the Cluster of a request is the name of any target.
type EnvironmentScript struct {
	*Script
	Environments      []Environment
	EnvironmentEvents []EnvironmentEvent
}

// Environment is one entry of the config's targets, with its resources. It has a project of its own.
type Environment struct {
	Project    string            // also the name of a target without a cluster
	Cluster    *emulator.Cluster // nil for a target without a cluster
	Schedule   string
	Namespaces []NamespaceEntry
	Resources  []Resource
}

// NamespaceEntry makes one namespace a target.
type NamespaceEntry struct{ Name, Schedule string }

// Resource is a workload, a database or a VM.
type Resource struct {
	Kind                     ResourceKind
	Project, Namespace, Name string
	// Value is the initial replica count. For the other kinds it is 1 if the resource is active, and otherwise 0.
	Value    int
	IsExempt bool // it has the exclude annotation or a protect label
}

// ResourceKind is the kind of a [Resource], as audit records name it.
type ResourceKind string

// The resource kinds.
const (
	KindDeployment  ResourceKind = "Deployment"
	KindStatefulSet ResourceKind = "StatefulSet"
	KindCronJob     ResourceKind = "CronJob"
	KindDatabase    ResourceKind = "database"
	KindVM          ResourceKind = "vm"
)

// EnvironmentEvent is an action of a user, or a failure outside the API calls.
type EnvironmentEvent struct {
	At       time.Time
	Kind     EnvironmentEventKind
	Resource Resource
	Value    int           // for SetValue and RecreateResource
	For      time.Duration // for the failures
}

// EnvironmentEventKind selects the effect of an [EnvironmentEvent] on its resource.
type EnvironmentEventKind string

// The environment event kinds.
const (
	SetValue          EnvironmentEventKind = "set value"
	RecreateResource  EnvironmentEventKind = "recreate resource"
	RecreateNamespace EnvironmentEventKind = "recreate namespace" // with the initial values of its workloads
	FailStart         EnvironmentEventKind = "fail start"         // its pods crash, or it lacks capacity
	LockDatabase      EnvironmentEventKind = "lock database"      // with a backup
	MakeUnreachable   EnvironmentEventKind = "make unreachable"   // its Kubernetes API, or its region
)

func (e EnvironmentEvent) getInterval() Interval { return Interval{e.At, e.At.Add(e.For)} }

func (r Resource) isWorkload() bool { return r.Namespace != "" }

func (r Resource) isScalable() bool { return r.Kind == KindDeployment || r.Kind == KindStatefulSet }

// getName returns the name that the emulator and the audit records use.
func (r Resource) getName() string {
	switch r.Kind {
	case KindDatabase:
		return r.Project + "/" + r.Name
	case KindVM:
		return r.Project + "/" + regionalLocation + "-a/" + r.Name
	}
	return r.Name
}

func (r Resource) String() string { return fmt.Sprintf("%s %s", r.Kind, r.Name) }

func (r Resource) newManifest(value int) kubernetes.Object {
	manifest := kubernetes.NewDeployment(r.Namespace, r.Name, value)
	switch r.Kind {
	case KindStatefulSet:
		manifest = kubernetes.NewStatefulSet(r.Namespace, r.Name, value)
	case KindCronJob:
		manifest = kubernetes.NewCronJob(r.Namespace, r.Name, "0 0 1 6 *").With(value == 0, "spec", "suspend")
	}
	if r.IsExempt {
		return manifest.WithAnnotation("curfew/exclude", "true")
	}
	return manifest
}

func (r Resource) getWorkloadRef() kubernetes.Ref {
	kind := map[ResourceKind]kubernetes.Kind{KindDeployment: kubernetes.Deployment, KindStatefulSet: kubernetes.StatefulSet, KindCronJob: kubernetes.CronJob}[r.Kind]
	return kubernetes.Ref{Kind: kind, Namespace: r.Namespace, Name: r.Name}
}

func getWorkloadValue(object kubernetes.Object) int {
	if object.Ref().Kind != kubernetes.CronJob {
		return object.GetReplicas()
	} else if object.IsSuspended() {
		return 0
	}
	return 1
}

// getRootTarget returns the name of the cluster target, or of the target without a cluster.
func (e Environment) getRootTarget() string {
	if e.Cluster == nil {
		return e.Project
	}
	return e.Project + "/" + e.Cluster.Location + "/" + e.Cluster.Name
}

// getTarget returns the name of the target that has the resources in namespace, which is empty for an instance.
func (e Environment) getTarget(namespace string) string {
	if slices.ContainsFunc(e.Namespaces, func(entry NamespaceEntry) bool { return entry.Name == namespace }) {
		return e.getRootTarget() + "/" + namespace
	}
	return e.getRootTarget()
}

func (e Environment) listTargets() []string {
	targets := []string{e.getRootTarget()}
	for _, entry := range e.Namespaces {
		targets = append(targets, e.getTarget(entry.Name))
	}
	return targets
}

func (s *EnvironmentScript) getEnvironment(project string) Environment {
	return s.Environments[slices.IndexFunc(s.Environments, func(e Environment) bool { return e.Project == project })]
}

func (s *EnvironmentScript) formatConfig(isInvalid bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "version: 1\nprotect: {labels: {%s: \"yes\"}}\nschedules:\n", protectLabel)
	for _, schedule := range s.Schedules {
		fmt.Fprintf(&b, "  %s: {%s}\n", schedule.Name, schedule.formatYAML(s.Start))
	}
	b.WriteString("targets:\n")
	for _, e := range s.Environments {
		fmt.Fprintf(&b, "  - {schedule: %s, %s}\n", e.Schedule, e.formatYAML())
	}
	if isInvalid {
		b.WriteString("  - {projects: [typo-dev], labels: {env: dev}, schedule: renamed}\n")
	}
	return b.String()
}

func (e Environment) formatYAML() string {
	if e.Cluster == nil {
		return fmt.Sprintf("name: %s, projects: [%[1]s], databases: {labels: {env: dev}}, vms: {labels: {env: dev}}", e.Project)
	}
	items := map[ResourceKind][]string{}
	for _, r := range e.Resources {
		items[r.Kind] = append(items[r.Kind], r.getName())
	}
	var namespaces []string
	for _, entry := range e.Namespaces {
		namespaces = append(namespaces, fmt.Sprintf("{names: [%s], schedule: %s}", entry.Name, entry.Schedule))
	}
	return joinOptions(map[string]bool{
		fmt.Sprintf("project: %s, location: %s, cluster: %s, grace: 1m, workloads: true", e.Project, e.Cluster.Location, e.Cluster.Name): true,

		"databases: [" + strings.Join(items[KindDatabase], ", ") + "]": len(items[KindDatabase]) > 0,
		"vms: [" + strings.Join(items[KindVM], ", ") + "]":             len(items[KindVM]) > 0,
		"namespaces: [" + strings.Join(namespaces, ", ") + "]":         len(namespaces) > 0,
	})
}
