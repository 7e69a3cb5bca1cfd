package kubernetes

import (
	"errors"
	"fmt"
	"math"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const namespaceNameLabel = "kubernetes.io/metadata.name"

// maxReplicas limits the memory that one write can allocate for pods. Kubernetes has no such limit.
const maxReplicas = 10_000

// applyDefaults sets the fields that the API server defaults and that affect scaling.
func applyDefaults(o Object) Object {
	setDefault := func(value any, path ...string) {
		if o.Get(path...) == nil {
			o = o.With(value, path...)
		}
	}
	switch ref := o.Ref(); ref.Kind {
	case Namespace:
		setDefault(ref.Name, "metadata", "labels", namespaceNameLabel)
		setDefault("Active", "status", "phase")
	case Deployment, Rollout:
		setDefault(1, "spec", "replicas")
	case StatefulSet:
		setDefault(1, "spec", "replicas")
		setDefault("Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
		setDefault("Retain", "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	case CronJob:
		setDefault(false, "spec", "suspend")
		setDefault("Allow", "spec", "concurrencyPolicy")
	case Job:
		setDefault(false, "spec", "suspend")
		setDefault(6, "spec", "backoffLimit")
	case HPA:
		setDefault(1, "spec", "minReplicas")
	}
	return o
}

func validateObject(o Object) error {
	ref, spec := o.Ref(), field.NewPath("spec")
	var errs field.ErrorList
	if ref.Name == "" {
		errs = append(errs, field.Required(field.NewPath("metadata", "name"), "name is required"))
	}
	if ref.Kind == Namespace {
		for _, message := range validation.IsDNS1123Label(ref.Name) {
			errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), ref.Name, message))
		}
	}
	if ref.Kind == Deployment || ref.Kind == StatefulSet {
		if o.Get("spec", "template") == nil {
			errs = append(errs, field.Required(spec.Child("template"), ""))
		}
	}
	for _, key := range []string{"replicas", "instances"} {
		if value := o.Get("spec", key); value != nil {
			if count, ok := value.(float64); !ok || count != math.Trunc(count) || count < 0 || count > maxReplicas {
				errs = append(errs, field.Invalid(spec.Child(key), value, fmt.Sprintf("must be an integer between 0 and %d", maxReplicas)))
			}
		}
	}
	if ref.Kind == CronJob {
		if _, err := parseSchedule(o); err != nil {
			errs = append(errs, field.Invalid(spec.Child("schedule"), o.Get("spec", "schedule"), err.Error()))
		}
	}
	if len(errs) > 0 {
		return apierrors.NewInvalid(ref.Kind.getGroupKind(), ref.Name, errs)
	}
	return nil
}

// checkPreconditions compares the resourceVersion and the UID in the written object with those of r.
func (r *record) checkPreconditions(written Object, subresource string) error {
	resource := r.ref.Kind.getGroupResource()
	if version := written.GetString("metadata", "resourceVersion"); version != "" && version != r.object.GetString("metadata", "resourceVersion") {
		return apierrors.NewConflict(resource, r.ref.Name, errors.New("the object has been modified; please apply your changes to the latest version and try again"))
	}
	switch uid := written.GetUID(); {
	case uid == "" || uid == r.object.GetUID():
		return nil
	case subresource == scaleSubresource:
		return r.newUIDConflict(uid)
	default:
		return apierrors.NewInvalid(r.ref.Kind.getGroupKind(), r.ref.Name, field.ErrorList{field.Invalid(field.NewPath("metadata", "uid"), uid, "field is immutable")})
	}
}

func (r *record) newUIDConflict(uid string) error {
	return apierrors.NewConflict(r.ref.Kind.getGroupResource(), r.ref.Name,
		fmt.Errorf("precondition failed: UID in precondition: %s, UID in object meta: %s", uid, r.object.GetUID()))
}

// checkManagedNamespace rejects a write to a namespace that Autopilot manages.
func (s *Server) checkManagedNamespace(ref Ref) error {
	isManaged := ref.Namespace == "kube-system" || ref.Namespace == "gmp-public" || ref.Namespace == "gke-gmp-system" || strings.HasPrefix(ref.Namespace, "gke-managed-")
	if !s.options.Autopilot || !isManaged {
		return nil
	}
	return apierrors.NewForbidden(ref.Kind.getGroupResource(), ref.Name,
		fmt.Errorf("GKE Warden authz [denied by managed-namespaces-limitation]: the namespace %q is managed and the request's verb is denied", ref.Namespace))
}
