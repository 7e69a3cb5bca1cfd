package kubernetes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// Pod annotations that set the emulated behavior of a container.
const (
	// StartDurationAnnotation overrides Timings.PodStart.
	StartDurationAnnotation = "emulator.example.com/start-duration"
	// RunDurationAnnotation is how long the pod of a Job runs after it has started. The default is 1m.
	RunDurationAnnotation = "emulator.example.com/run-duration"
)

const zoneLabel = "topology.kubernetes.io/zone"

// NewObject returns a manifest with only a kind and a name. namespace is empty for a cluster-scoped kind.
func NewObject(kind Kind, namespace, name string) Object {
	metadata := tree{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return Object{"apiVersion": kind.getAPIVersion(), "kind": kind.Kind, "metadata": metadata}
}

// ParseManifests parses a stream of YAML or JSON documents.
func ParseManifests(data []byte) ([]Object, error) {
	var objects []Object
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		var o Object
		switch err := decoder.Decode(&o); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("manifest %d: %w", len(objects)+1, err)
		case o != nil:
			objects = append(objects, o)
		}
	}
}

// NewNamespace returns a namespace. [Cluster.Add] creates missing namespaces, so it is needed only for
// labels and annotations.
func NewNamespace(name string) Object { return NewObject(Namespace, "", name) }

func newPodTemplate(app string) Object {
	return Object{
		"metadata": tree{"labels": tree{"app": app}},
		"spec":     tree{"containers": []any{tree{"name": "app", "image": "example.com/app:1"}}},
	}
}

func newAppSelector(app string) tree { return tree{"matchLabels": tree{"app": app}} }

func newWorkload(kind Kind, namespace, name string, replicas int) Object {
	return NewObject(kind, namespace, name).With(tree{"replicas": replicas, "selector": newAppSelector(name), "template": newPodTemplate(name)}, "spec")
}

// NewDeployment returns a Deployment. The pods of each workload constructor have the label app=name.
func NewDeployment(namespace, name string, replicas int) Object {
	return newWorkload(Deployment, namespace, name, replicas)
}

// NewStatefulSet returns a StatefulSet whose pods have the volume claims data-NAME-ORDINAL.
func NewStatefulSet(namespace, name string, replicas int) Object {
	claim := tree{
		"metadata": tree{"name": "data"},
		"spec":     tree{"accessModes": []any{"ReadWriteOnce"}, "resources": tree{"requests": tree{"storage": "1Gi"}}},
	}
	return newWorkload(StatefulSet, namespace, name, replicas).With(name, "spec", "serviceName").With([]any{claim}, "spec", "volumeClaimTemplates")
}

// NewRollout returns an Argo Rollout.
func NewRollout(namespace, name string, replicas int) Object {
	return newWorkload(Rollout, namespace, name, replicas)
}

// NewPod returns a pod without a controller.
func NewPod(namespace, name string) Object {
	return NewObject(Pod, namespace, name).WithLabel("app", name).With(newPodTemplate(name)["spec"], "spec")
}

func newJobSpec(name string) tree {
	return tree{"template": newPodTemplate(name).With("Never", "spec", "restartPolicy")}
}

// NewJob returns a Job with one pod. See [Object.WithRunDuration].
func NewJob(namespace, name string) Object {
	return NewObject(Job, namespace, name).With(newJobSpec(name), "spec")
}

// NewCronJob returns a CronJob with a cron schedule in UTC.
func NewCronJob(namespace, name, schedule string) Object {
	return NewObject(CronJob, namespace, name).With(tree{"schedule": schedule, "jobTemplate": tree{"spec": newJobSpec(name)}}, "spec")
}

// NewDisruptionBudget returns a PodDisruptionBudget for the pods of workload, with the same name.
func NewDisruptionBudget(workload Object, minAvailable int) Object {
	ref := workload.Ref()
	return NewObject(DisruptionBudget, ref.Namespace, ref.Name).With(tree{"minAvailable": minAvailable, "selector": newAppSelector(ref.Name)}, "spec")
}

// NewService returns a Service for the pods of workload, with the same name.
func NewService(workload Object) Object {
	ref := workload.Ref()
	return NewObject(Service, ref.Namespace, ref.Name).With(tree{"selector": tree{"app": ref.Name}, "ports": []any{tree{"port": 443}}}, "spec")
}

func newObjectReference(ref Ref) tree {
	return tree{"apiVersion": ref.Kind.getAPIVersion(), "kind": ref.Kind.Kind, "name": ref.Name}
}

// NewHPA returns a HorizontalPodAutoscaler for workload, with the same name.
func NewHPA(workload Object, minReplicas, maxReplicas int) Object {
	ref := workload.Ref()
	return NewObject(HPA, ref.Namespace, ref.Name).With(tree{"scaleTargetRef": newObjectReference(ref), "minReplicas": minReplicas, "maxReplicas": maxReplicas}, "spec")
}

// NewScaledObject returns a KEDA ScaledObject for workload, with the same name. Its trigger is always
// active.
func NewScaledObject(workload Object, minReplicas int) Object {
	ref := workload.Ref()
	return NewObject(ScaledObject, ref.Namespace, ref.Name).With(tree{"scaleTargetRef": newObjectReference(ref), "minReplicaCount": minReplicas}, "spec")
}

// NewPostgresCluster returns a CloudNativePG Cluster.
func NewPostgresCluster(namespace, name string, instances int) Object {
	return NewObject(PostgresCluster, namespace, name).With(instances, "spec", "instances")
}

// NewZonalVolume returns a PersistentVolume in zone that is bound to the claim namespace/claim.
func NewZonalVolume(namespace, claim, zone string) Object {
	name := "pv-" + namespace + "-" + claim
	term := tree{"matchExpressions": []any{tree{"key": zoneLabel, "operator": "In", "values": []any{zone}}}}
	return NewObject(Volume, "", name).With(tree{
		"accessModes": []any{"ReadWriteOnce"}, "capacity": tree{"storage": "1Gi"},
		"csi":          tree{"driver": "pd.csi.storage.gke.io", "volumeHandle": name},
		"claimRef":     tree{"namespace": namespace, "name": claim},
		"nodeAffinity": tree{"required": tree{"nodeSelectorTerms": []any{term}}},
	}, "spec")
}

// Webhook describes an admission webhook. By default it fails closed and covers every namespace.
type Webhook struct {
	Backend            Object   // the workload that serves it, through NewService(Backend)
	Resources          []string // such as "pods", "deployments/scale" or "*/*"
	ExcludedNamespaces []string
	IgnoresFailure     bool
}

// NewWebhook returns a configuration with the one webhook w. kind is [ValidatingWebhook] or
// [MutatingWebhook].
func NewWebhook(kind Kind, name string, w Webhook) Object {
	backend := w.Backend.Ref()
	webhook := tree{
		"name": name + ".example.com", "admissionReviewVersions": []any{"v1"}, "sideEffects": "None", "failurePolicy": "Fail",
		"clientConfig": tree{"service": tree{"namespace": backend.Namespace, "name": backend.Name}},
		"rules":        []any{tree{"apiGroups": []any{"*"}, "apiVersions": []any{"*"}, "operations": []any{"CREATE", "UPDATE"}, "resources": w.Resources}},
	}
	if w.IgnoresFailure {
		webhook["failurePolicy"] = "Ignore"
	}
	if len(w.ExcludedNamespaces) > 0 {
		webhook["namespaceSelector"] = tree{"matchExpressions": []any{tree{"key": namespaceNameLabel, "operator": "NotIn", "values": w.ExcludedNamespaces}}}
	}
	return NewObject(kind, "", name).With([]any{webhook}, "webhooks")
}

// WithLabel adds a label.
func (o Object) WithLabel(key, value string) Object { return o.With(value, "metadata", "labels", key) }

// WithAnnotation adds an annotation.
func (o Object) WithAnnotation(key, value string) Object {
	return o.With(value, "metadata", "annotations", key)
}

// WithCreateTime sets the creation time for [Cluster.Add]. The default is the time of that call.
func (o Object) WithCreateTime(t time.Time) Object { return o.With(t, "metadata", "creationTimestamp") }

// WithReplicas sets spec.replicas.
func (o Object) WithReplicas(replicas int) Object { return o.With(replicas, "spec", "replicas") }

// WithoutReplicas removes spec.replicas, as from the manifest of an autoscaled workload.
func (o Object) WithoutReplicas() Object { return o.With(nil, "spec", "replicas") }

// WithController adds a controlling owner, such as an operator's custom resource. The owner need not exist.
func (o Object) WithController(kind Kind, name string) Object {
	return o.withController(Ref{Kind: kind, Name: name}, "uid-of-"+name)
}

func (o Object) withController(owner Ref, uid string) Object {
	reference := newObjectReference(owner)
	reference["uid"], reference["controller"] = uid, true
	return o.withJSON([]any{reference}, "metadata", "ownerReferences")
}

// WithClaimDeletion makes a StatefulSet delete its volume claims when it is scaled down.
func (o Object) WithClaimDeletion() Object {
	return o.With("Delete", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
}

// WithRequests sets the CPU and memory requests of a workload's pods, such as "500m" and "2Gi".
func (o Object) WithRequests(cpu, memory string) Object {
	path := append(o.getTemplatePath(), "spec", "containers")
	var containers []any
	for _, container := range o.GetList(path...) {
		containers = append(containers, container.With(tree{"cpu": cpu, "memory": memory}, "resources", "requests"))
	}
	return o.With(containers, path...)
}

// WithStartDuration sets how long a workload's pods take to become Ready.
func (o Object) WithStartDuration(d time.Duration) Object {
	return o.With(d.String(), append(o.getTemplatePath(), "metadata", "annotations", StartDurationAnnotation)...)
}

// WithRunDuration sets how long the pod of a Job or a CronJob runs.
func (o Object) WithRunDuration(d time.Duration) Object {
	return o.With(d.String(), append(o.getTemplatePath(), "metadata", "annotations", RunDurationAnnotation)...)
}

// getTemplatePath returns the path of the pod template. A pod is its own template.
func (o Object) getTemplatePath() []string {
	switch o.Ref().Kind {
	case Pod:
		return nil
	case CronJob:
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}
