package kubernetes

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the group, version and kind of an object. Any value outside the built-in kinds is a namespaced
// custom resource.
type Kind schema.GroupVersionKind

func newKind(group, version, name string) Kind {
	return Kind{Group: group, Version: version, Kind: name}
}

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

// Built-in kinds.
var (
	Namespace          = newKind("", "v1", "Namespace")
	Pod                = newKind("", "v1", "Pod")
	Service            = newKind("", "v1", "Service")
	Secret             = newKind("", "v1", "Secret")
	Volume             = newKind("", "v1", "PersistentVolume")
	VolumeClaim        = newKind("", "v1", "PersistentVolumeClaim")
	Deployment         = newKind("apps", "v1", "Deployment")
	StatefulSet        = newKind("apps", "v1", "StatefulSet")
	DaemonSet          = newKind("apps", "v1", "DaemonSet")
	CronJob            = newKind("batch", "v1", "CronJob")
	Job                = newKind("batch", "v1", "Job")
	DisruptionBudget   = newKind("policy", "v1", "PodDisruptionBudget")
	HPA                = newKind("autoscaling", "v2", "HorizontalPodAutoscaler")
	ValidatingWebhook  = newKind(admissionGroup, "v1", "ValidatingWebhookConfiguration")
	MutatingWebhook    = newKind(admissionGroup, "v1", "MutatingWebhookConfiguration")
	Role               = newKind(rbacGroup, "v1", "Role")
	RoleBinding        = newKind(rbacGroup, "v1", "RoleBinding")
	ClusterRole        = newKind(rbacGroup, "v1", "ClusterRole")
	ClusterRoleBinding = newKind(rbacGroup, "v1", "ClusterRoleBinding")
)

// Custom resources of KEDA, CloudNativePG and Argo Rollouts.
var (
	ScaledObject    = newKind("keda.sh", "v1alpha1", "ScaledObject")
	ScaledJob       = newKind("keda.sh", "v1alpha1", "ScaledJob")
	PostgresCluster = newKind("postgresql.cnpg.io", "v1", "Cluster")
	Rollout         = newKind("argoproj.io", "v1alpha1", "Rollout")
)

var (
	clusterScopedKinds = []Kind{Namespace, Volume, ValidatingWebhook, MutatingWebhook, ClusterRole, ClusterRoleBinding}
	builtinKinds       = append([]Kind{
		Pod, Service, Secret, VolumeClaim, Deployment, StatefulSet, DaemonSet, CronJob, Job, DisruptionBudget, HPA, Role, RoleBinding,
	}, clusterScopedKinds...)
)

// GroupVersionResource returns the resource that serves k, for client-go's dynamic client.
func (k Kind) GroupVersionResource() schema.GroupVersionResource {
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind(k))
	return plural
}

// Resource returns the plural name of k, such as "deployments".
func (k Kind) Resource() string { return k.GroupVersionResource().Resource }

func (k Kind) getGroupResource() schema.GroupResource {
	return k.GroupVersionResource().GroupResource()
}

func (k Kind) getGroupKind() schema.GroupKind { return schema.GroupVersionKind(k).GroupKind() }

func (k Kind) getAPIVersion() string { return schema.GroupVersionKind(k).GroupVersion().String() }

func (k Kind) isNamespaced() bool { return !slices.Contains(clusterScopedKinds, k) }

func (k Kind) isScalable() bool { return k == Deployment || k == StatefulSet || k == Rollout }
