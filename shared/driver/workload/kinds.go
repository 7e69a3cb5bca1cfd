package workload

import (
	"fmt"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/snapshot"
)

// The stages of a sleep. A wake runs them in reverse. The values are stored in state objects.
const (
	stageGitOps         = iota // reconciliation that would revert the later stages
	stageSchedulers            // what creates Jobs
	stageApplications          // starts when the running Jobs have ended
	stageDatabases             // what the applications write to
	stageInfrastructure        // webhook backends and operators, which the earlier stages need
)

// kind describes how the objects of one Kubernetes kind sleep.
type kind struct {
	kube.Resource
	name string // in records and state objects
	// integration names the optional rights that the kind needs. It is empty if the default role suffices.
	integration string
	isCustom    bool // a cluster need not have the kind
	setting     setting
	stage       int
	role        snapshot.Role

	// The functions are optional.
	getSkipReason func(*object) string
	getPods       func(*object) pods
}

// pods is the status of the pods that an object runs.
type pods struct {
	count          int
	spec           podSpec
	notReadyReason string
	runningReason  string
}

// Names of the integrations, each of which needs rights beyond the default role.
const (
	integrationCronJobs = "cronjobs"
	integrationKEDA     = "keda"
	integrationPostgres = "cloudnativepg"
	integrationRollouts = "rollouts"
	integrationFlux     = "flux"
)

const hibernationAnnotation = "cnpg.io/hibernation"

var (
	deployments = &kind{
		name: "Deployment", Group: "apps", Version: "v1", Plural: "deployments",
		setting: replicas{}, stage: stageApplications, getPods: getReplicaPods,
	}
	statefulSets = &kind{
		name: "StatefulSet", Group: "apps", Version: "v1", Plural: "statefulsets",
		setting: replicas{}, stage: stageApplications, getPods: getReplicaPods, getSkipReason: checkClaimRetention,
	}
	cronJobs = &kind{
		name: "CronJob", Group: "batch", Version: "v1", Plural: "cronjobs", integration: integrationCronJobs,
		setting: suspension{}, stage: stageSchedulers,
	}
	rollouts = &kind{
		name: "Rollout", Group: "argoproj.io", Version: "v1alpha1", Plural: "rollouts", integration: integrationRollouts, isCustom: true,
		setting: replicas{}, stage: stageApplications, getPods: getReplicaPods, getSkipReason: checkRolloutCompletion,
	}
	scaledObjects = &kind{
		name: "ScaledObject", Group: "keda.sh", Version: "v1alpha1", Plural: "scaledobjects", integration: integrationKEDA, isCustom: true,
		setting: annotation{"autoscaling.keda.sh/paused-replicas", "0"}, stage: stageApplications, getPods: getScaledTargetPods,
	}
	scaledJobs = &kind{
		name: "ScaledJob", Group: "keda.sh", Version: "v1alpha1", Plural: "scaledjobs", integration: integrationKEDA, isCustom: true,
		setting: annotation{"autoscaling.keda.sh/paused", "true"}, stage: stageSchedulers,
	}
	postgresClusters = &kind{
		name: "Cluster.postgresql.cnpg.io", Group: "postgresql.cnpg.io", Version: "v1", Plural: "clusters", integration: integrationPostgres, isCustom: true,
		setting: annotation{hibernationAnnotation, "on"}, stage: stageDatabases, role: snapshot.Dependency, getPods: getPostgresPods,
	}
)

// kinds are the kinds that a sleep lists.
var kinds = []*kind{deployments, statefulSets, cronJobs, rollouts, scaledObjects, scaledJobs, postgresClusters}

// fluxKinds has, for each kind whose setting Flux would revert, the kind that stands for Flux's reconciliation of the same object.
var fluxKinds = map[*kind]*kind{
	deployments: newFluxKind(deployments), statefulSets: newFluxKind(statefulSets), cronJobs: newFluxKind(cronJobs), rollouts: newFluxKind(rollouts),
}

func newFluxKind(base *kind) *kind {
	return &kind{
		name: base.name + ":flux", Resource: base.Resource, integration: integrationFlux,
		setting: annotation{"kustomize.toolkit.fluxcd.io/reconcile", "disabled"}, stage: stageGitOps,
	}
}

// listAllKinds returns every kind that a change can have.
func listAllKinds() []*kind {
	var all []*kind
	for _, k := range kinds {
		if all = append(all, k); fluxKinds[k] != nil {
			all = append(all, fluxKinds[k])
		}
	}
	return all
}

func (k *kind) newKey(o *object) snapshot.Key {
	return snapshot.Key{Kind: k.name, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name}
}

func checkClaimRetention(o *object) string {
	if o.Spec.ClaimRetention.WhenScaled == "Delete" {
		return "scaling it down would delete its volume claims: set persistentVolumeClaimRetentionPolicy.whenScaled to Retain"
	}
	return ""
}

func checkRolloutCompletion(o *object) string {
	if o.Status.CurrentPodHash != o.Status.StablePodHash {
		return "an update is in progress"
	}
	return ""
}

// getReplicaPods ignores the condition Available, which is true for a Deployment at 0.
func getReplicaPods(o *object) pods {
	p := pods{count: o.getReplicas(), spec: o.Spec.Template.Spec}
	if o.Status.Replicas > 0 && p.count == 0 {
		p.runningReason = format.FormatCount(o.Status.Replicas, "pod") + " still running"
	}
	switch {
	case o.Status.ReadyReplicas < p.count:
		p.notReadyReason = fmt.Sprintf("%d of %s Ready", o.Status.ReadyReplicas, format.FormatCount(p.count, "pod"))
		if failure, ok := findCondition(o.Status.Conditions, "ReplicaFailure", "True"); ok {
			p.notReadyReason += ": " + failure.String()
		}
	case int64(o.Status.ObservedGeneration) < o.Metadata.Generation:
		p.notReadyReason = "its controller has not observed the last change"
	}
	return p
}

func getScaledTargetPods(o *object) pods {
	if o.scaledTarget == nil {
		return pods{}
	}
	p := getReplicaPods(o.scaledTarget)
	if p.count > 0 {
		p.runningReason = "KEDA has not scaled its target to 0"
	} else if o.Spec.MinReplicaCount > 0 && o.Spec.IdleReplicaCount == nil {
		p.notReadyReason = "KEDA has not scaled its target up"
	}
	return p
}

func getPostgresPods(o *object) pods {
	p := pods{count: o.Spec.Instances, spec: podSpec{Containers: []container{{Resources: o.Spec.Resources}}}}
	_, isHibernated := findCondition(o.Status.Conditions, hibernationAnnotation, "True")
	if !isHibernated {
		p.runningReason = "CloudNativePG has not completed the hibernation"
	}
	if isHibernated || o.Status.ReadyInstances < o.Spec.Instances {
		p.notReadyReason = fmt.Sprintf("%d of %s Ready", o.Status.ReadyInstances, format.FormatCount(o.Spec.Instances, "instance"))
		if o.Status.Phase != "" {
			p.notReadyReason += ": " + o.Status.Phase
		}
	}
	return p
}
