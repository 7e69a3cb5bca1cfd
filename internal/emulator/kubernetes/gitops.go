package kubernetes

import (
	"fmt"
	"time"
)

// Field managers of the GitOps controllers, and their values of Change.By.
const (
	ArgoCD     = "argocd-controller"
	Flux       = "kustomize-controller"
	ConfigSync = "configsync.gke.io"
)

const (
	argoCDAnnotation     = "argocd.argoproj.io/tracking-id"
	fluxLabel            = "kustomize.toolkit.fluxcd.io/name"
	configSyncAnnotation = "configmanagement.gke.io/managed"
)

// WithArgoCD marks a manifest as managed by an Argo CD Application with selfHeal. After [Cluster.Add], a
// change of one of its fields is reverted within 5 seconds.
func (o Object) WithArgoCD() Object {
	ref := o.Ref()
	return o.WithAnnotation(argoCDAnnotation, fmt.Sprintf("apps:%s/%s:%s/%s", ref.Kind.Group, ref.Kind.Kind, ref.Namespace, ref.Name))
}

// WithConfigSync is like WithArgoCD, for Config Sync. It reverts nothing if the manifest has the annotation
// client.lifecycle.config.k8s.io/mutation: ignore.
func (o Object) WithConfigSync() Object {
	return o.WithAnnotation(configSyncAnnotation, "enabled").WithLabel("app.kubernetes.io/managed-by", "configmanagement.gke.io")
}

// WithFlux is like WithArgoCD, for a Flux Kustomization with an interval of one minute. It reverts nothing
// while the stored object has the annotation kustomize.toolkit.fluxcd.io/reconcile: disabled.
func (o Object) WithFlux() Object {
	return o.WithLabel(fluxLabel, "apps").WithLabel("kustomize.toolkit.fluxcd.io/namespace", "flux-system")
}

// getGitOpsController returns the controller that manifest is marked for, or "".
func getGitOpsController(manifest Object) string {
	switch {
	case manifest.GetAnnotation(argoCDAnnotation) != "":
		return ArgoCD
	case manifest.GetAnnotation(configSyncAnnotation) == "enabled":
		return ConfigSync
	case manifest.GetString("metadata", "labels", fluxLabel) != "":
		return Flux
	}
	return ""
}

// revertDrift applies the manifest in Git again if a field of r differs from it.
func (s *Server) revertDrift(r *record) {
	if r.source == nil {
		return
	}
	controller, delay, isIgnored := getGitOpsController(r.source), 5*time.Second, false
	switch controller {
	case Flux:
		delay, isIgnored = time.Minute, r.object.GetAnnotation("kustomize.toolkit.fluxcd.io/reconcile") == "disabled"
	case ConfigSync:
		isIgnored = r.source.GetAnnotation("client.lifecycle.config.k8s.io/mutation") == "ignore"
	}
	hasDrift := !isIgnored && len(listOwnableFields(r.source).listChangedFields(listOwnableFields(r.object))) > 0
	if s.isCorrectionDue(&r.sourceDriftSince, hasDrift, delay) {
		_, _ = s.applyObject(r.ref, r.source, newControllerWrite(controller)) // Add has validated the manifest.
	}
}
