package workload

const fluxKustomizationLabel = "kustomize.toolkit.fluxcd.io/name"

// gitOpsController is a controller that reverts a change to the objects that it has marked.
type gitOpsController struct {
	label, annotation string // either is the mark
	// advice is the setting that stops the revert.
	advice string
}

var (
	argoCD = &gitOpsController{
		label: "argocd.argoproj.io/instance", annotation: "argocd.argoproj.io/tracking-id",
		advice: "with selfHeal, Argo CD reverts a sleep: omit replicas from the manifest, or give the Application ignoreDifferences " +
			"for /spec/replicas (/spec/suspend for a CronJob) and the sync option RespectIgnoreDifferences=true",
	}
	configSync = &gitOpsController{
		annotation: "configmanagement.gke.io/managed",
		advice:     "Config Sync reverts a sleep: omit replicas from the manifest, or annotate it in the source with client.lifecycle.config.k8s.io/mutation: ignore",
	}
	fluxHelm = &gitOpsController{
		label:  "helm.toolkit.fluxcd.io/name",
		advice: "with driftDetection.mode: enabled, Flux reverts a sleep: add /spec/replicas to the HelmRelease's driftDetection.ignore",
	}
	fluxKustomize = &gitOpsController{
		label:  fluxKustomizationLabel,
		advice: "Flux reverts a sleep unless curfew may pause its reconciliation; " + grantAdvice,
	}
)

var gitOpsControllers = []*gitOpsController{argoCD, configSync, fluxHelm, fluxKustomize}

// findGitOpsController returns the controller that manages obj, or nil.
func findGitOpsController(obj *object) *gitOpsController {
	for _, controller := range gitOpsControllers {
		if obj.Metadata.Labels[controller.label] != "" || obj.Metadata.Annotations[controller.annotation] != "" {
			return controller
		}
	}
	return nil
}

func getRevertAdvice(obj *object) string {
	if controller := findGitOpsController(obj); controller != nil {
		return controller.advice
	}
	return ""
}
