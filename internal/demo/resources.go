package demo

import (
	"fmt"
	"path"
	"strconv"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/format"
)

// ResourceResult is the outcome of the demo for one workload, database or VM.
type ResourceResult struct {
	Kind, Name string
	Difference string // differences from the initial state; empty if restored

	observe                    func() observation
	before, whileAsleep, after observation
}

// observation is the state of a resource in the emulator.
type observation struct {
	status   string            // such as "3" for the Ready replicas, "suspended" or "running"
	settings kubernetes.Object // the fields that a restore must leave unchanged
}

// listResources returns the workloads, databases and VMs of fleet with their current state.
func listResources(cloud *emulator.Emulator, fleet sandbox.Fleet) []ResourceResult {
	var results []ResourceResult
	add := func(kind, name string, observe func() observation) {
		results = append(results, ResourceResult{Kind: kind, Name: name, observe: observe, before: observe()})
	}
	addInstance := func(kind, name string) {
		add(kind, name, func() observation { return observation{status: string(cloud.GetInstancePhase(name))} })
	}
	for _, database := range fleet.Databases {
		addInstance("database", database.FullName())
	}
	for _, vm := range fleet.VMs {
		addInstance("VM", vm.FullName())
	}
	for _, c := range fleet.Clusters {
		for _, manifest := range fleet.Objects[c.FullName()] {
			switch ref := manifest.Ref(); ref.Kind {
			case kubernetes.Deployment, kubernetes.StatefulSet, kubernetes.CronJob:
				add(ref.Kind.Kind, path.Join(c.Name, ref.Namespace, ref.Name), func() observation { return observeWorkload(cloud.GetKubernetes(c.FullName()).Get(ref)) })
			}
		}
	}
	return results
}

func observeWorkload(o kubernetes.Object) observation {
	result := observation{strconv.Itoa(o.GetReadyReplicas()), kubernetes.Object{
		"spec": o["spec"], "labels": o.Get("metadata", "labels"), "annotations": o.Get("metadata", "annotations"),
	}}
	switch {
	case o.IsSuspended():
		result.status = "suspended"
	case o.Ref().Kind == kubernetes.CronJob:
		result.status = "active"
	}
	return result
}

func (r *ResourceResult) verifyRestore() {
	r.after = r.observe()
	differences := listChangedFields(r.before.settings, r.after.settings)
	if r.after.status != r.before.status {
		differences = append(differences, fmt.Sprintf("status changed from %s to %s", r.before.status, r.after.status))
	}
	r.Difference = format.JoinTruncated(differences, maxDifferences, "; ")
}

func (r ResourceResult) hasSlept() bool { return r.whileAsleep.status != r.before.status }
