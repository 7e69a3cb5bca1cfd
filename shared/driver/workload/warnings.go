package workload

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/curfew/shared/format"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// Reasons for the warnings of a simulated sleep.
const (
	ReasonWriteRejected    resource.Reason = "WriteRejected"
	ReasonGitOps           resource.Reason = "GitOps"
	ReasonAlreadyNotReady  resource.Reason = "AlreadyNotReady"
	ReasonWebhookAsleep    resource.Reason = "WebhookAsleep"
	ReasonSystemWebhook    resource.Reason = "SystemWebhook"
	ReasonJobsAccumulate   resource.Reason = "JobsAccumulate"
	ReasonDisruptionBudget resource.Reason = "DisruptionBudget"
	ReasonUnmanagedPods    resource.Reason = "UnmanagedPods"
	ReasonZonalVolume      resource.Reason = "ZonalVolume"
)

var (
	budgetResource = kube.Resource{Group: "policy", Version: "v1", Plural: "poddisruptionbudgets"}
	volumeResource = kube.Resource{Version: "v1", Plural: "persistentvolumes"}
	zoneLabels     = []string{"topology.kubernetes.io/zone", "topology.gke.io/zone", "failure-domain.beta.kubernetes.io/zone"}
)

// addWarnings adds what users should know before the first sleep.
func (o *observer) addWarnings(ctx context.Context) {
	if len(o.selectedNamespaces) == 0 {
		return
	}
	if missingKinds := o.listing.missingKinds; len(missingKinds) > 0 {
		o.observation.Omissions = resource.Conditions{resource.NewCondition("", resource.ReasonSkipped, "kinds that are not installed: %s", formatKinds(missingKinds))}
	}
	o.checkWrites(ctx)
	o.checkWorkloads()
	if o.target.Ref.IsCluster() && !o.target.Cluster.Autopilot { // the other checks concern the loss of all nodes
		o.checkSystemWebhooks()
		o.checkCronJobs()
		o.checkBudgets(ctx)
		o.checkUnmanagedPods(ctx)
		o.checkVolumes(ctx)
	}
}

// addWarning adds one warning for all of names, if there are any.
func (o *observer) addWarning(reason resource.Reason, message string, names []string) {
	if len(names) > 0 {
		o.observation.Warnings = append(o.observation.Warnings, resource.NewCondition("", reason, "%s: %s", message, format.FormatList(names)))
	}
}

// listForWarning returns nothing if the list fails, and then warns that a check was omitted.
func (o *observer) listForWarning[T any](ctx context.Context, r kube.Resource) []*T {
	items, err := o.connection.List[T](ctx, r, kube.Query{})
	if err != nil {
		o.addWarning(resource.ReasonReadFailed, "cannot check "+r.String(), []string{err.Error()})
	}
	return items
}

// isChangedBySleep reports whether a sleep would change the resource.
func isChangedBySleep(observed snapshot.Resource) bool {
	return observed.IsSelected && observed.SkipReason == "" && observed.Value != observed.SleepValue
}

// checkWrites tests access and admission, with one dry run for each kind.
func (o *observer) checkWrites(ctx context.Context) {
	isTested := map[string]bool{}
	for _, observed := range o.observation.Resources {
		if !isChangedBySleep(observed) || isTested[observed.Kind] {
			continue
		}
		isTested[observed.Kind] = true
		if err := kindsByName()[observed.Kind].testWrite(ctx, o.connection, observed.Key); err != nil {
			o.addWarning(ReasonWriteRejected, "a dry-run write to "+observed.String()+" failed", []string{err.Error()})
		}
	}
}

func (o *observer) checkWorkloads() {
	var notReady, failClosed []string
	managed := map[*gitOpsController][]string{}
	for i, obj := range o.listing.objects {
		observed := o.observation.Resources[i]
		if !isChangedBySleep(observed) {
			continue
		}
		if observed.NotReadyReason != "" {
			notReady = append(notReady, observed.String())
		}
		if obj.backend != nil && slices.ContainsFunc(obj.backend.webhooks, webhook.isFailClosed) {
			failClosed = append(failClosed, observed.String())
		}
		// A controller reverts only the fields in its manifest, and an annotation of curfew's is in none.
		controller := findGitOpsController(obj)
		if controller != nil && fluxKinds[obj.kind] != nil && (controller != fluxKustomize || slices.Contains(o.listing.forbiddenKinds, cronJobs)) {
			managed[controller] = append(managed[controller], observed.String())
		}
	}
	o.addWarning(ReasonAlreadyNotReady, "not Ready now, so a wake does not wait for them", notReady)
	o.addWarning(ReasonWebhookAsleep, "the writes that these backends' fail-closed webhooks cover are rejected during a sleep", failClosed)
	for _, controller := range gitOpsControllers {
		o.addWarning(ReasonGitOps, controller.advice+". It manages", managed[controller])
	}
}

func (o *observer) checkSystemWebhooks() {
	var names []string
	systemPod := []admissionRequest{newPodCreation(o.shared.getNamespaceLabels(metav1.NamespaceSystem), nil)}
	for _, b := range o.backends {
		if name := b.findBlockingWebhook(systemPod); name != "" {
			names = append(names, name)
		}
	}
	o.addWarning(ReasonSystemWebhook, "these fail-closed webhooks cover pods in kube-system, which can keep new nodes from working; exclude it in their namespaceSelector", names)
}

func (o *observer) checkCronJobs() {
	var names []string
	for i, obj := range o.listing.objects {
		if obj.kind == cronJobs && !obj.Spec.Suspend && cmp.Or(obj.Spec.ConcurrencyPolicy, "Allow") == "Allow" && !o.isAsleepWithoutNodes(i) {
			names = append(names, obj.Metadata.Namespace+"/"+obj.Metadata.Name)
		}
	}
	o.addWarning(ReasonJobsAccumulate, "these CronJobs are not suspended, and add a Pending Job for each run without nodes; set concurrencyPolicy: Forbid", names)
}

// isAsleepWithoutNodes reports whether the object at index sleeps before the node pools do, with the cluster or with its namespace target.
func (o *observer) isAsleepWithoutNodes(index int) bool {
	observed := o.observation.Resources[index]
	namespace := o.shared.namespaces[observed.Namespace]
	isOwnTarget := !namespace.IsExcluded && o.target.Settings.SelectNamespace(namespace.Name, namespace.Labels) != nil
	return observed.SkipReason == "" && (o.selectedNamespaces[namespace.Name] || isOwnTarget)
}

func (o *observer) checkBudgets(ctx context.Context) {
	type budget struct {
		kube.Object
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
		Status struct {
			DesiredHealthy int `json:"desiredHealthy"`
		} `json:"status"`
	}
	indexesByNamespace := map[string][]int{}
	for i, obj := range o.listing.objects {
		indexesByNamespace[obj.Metadata.Namespace] = append(indexesByNamespace[obj.Metadata.Namespace], i)
	}
	var names []string
	for _, b := range o.listForWarning[budget](ctx, budgetResource) {
		controller, _ := b.Metadata.FindController()
		isReleased := slices.ContainsFunc(indexesByNamespace[b.Metadata.Namespace], func(i int) bool {
			obj := o.listing.objects[i]
			isCovered := obj.kind.setting == (replicas{}) && matchesSelector(b.Spec.Selector, obj.getPodLabels()) || obj.kind == postgresClusters && obj.Metadata.Name == controller.Name
			return isCovered && o.isAsleepWithoutNodes(i)
		})
		if b.Status.DesiredHealthy > 0 && !isReleased {
			names = append(names, b.Metadata.Namespace+"/"+b.Metadata.Name)
		}
	}
	o.addWarning(ReasonDisruptionBudget, "these PodDisruptionBudgets need a pod that is not scaled down, and can delay the sleep of a node pool by an hour", names)
}

func (o *observer) checkUnmanagedPods(ctx context.Context) {
	var names []string
	for _, p := range o.listForWarning[pod](ctx, podResource) {
		if _, hasController := p.Metadata.FindController(); !hasController && p.Status.Phase != "Succeeded" && p.Status.Phase != "Failed" {
			names = append(names, p.Metadata.Namespace+"/"+p.Metadata.Name)
		}
	}
	o.addWarning(ReasonUnmanagedPods, "these pods have no controller, so they do not return after their node is removed", names)
}

func (o *observer) checkVolumes(ctx context.Context) {
	type volume struct {
		Spec struct {
			Claim        objectRef `json:"claimRef"`
			NodeAffinity struct {
				Required struct {
					Terms []metav1.LabelSelector `json:"nodeSelectorTerms"`
				} `json:"required"`
			} `json:"nodeAffinity"`
		} `json:"spec"`
	}
	var zonesWithNodes []string
	for _, pool := range o.target.Cluster.Pools {
		sizes := pool.TargetSizes()
		maps.DeleteFunc(sizes, func(_ string, size int) bool { return size == 0 && !pool.Autoscaling.Enabled })
		zonesWithNodes = slices.AppendSeq(zonesWithNodes, maps.Keys(sizes))
	}
	if len(zonesWithNodes) == 0 || o.target.Cluster.GetReadError() != nil {
		return // the cluster is asleep, or its sizes are unknown
	}
	var names []string
	for _, v := range o.listForWarning[volume](ctx, volumeResource) {
		var zones []string
		for _, term := range v.Spec.NodeAffinity.Required.Terms {
			for _, expression := range term.MatchExpressions {
				if slices.Contains(zoneLabels, expression.Key) && expression.Operator == metav1.LabelSelectorOpIn {
					zones = append(zones, expression.Values...)
				}
			}
		}
		hasNode := slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(zonesWithNodes, zone) })
		if claim := v.Spec.Claim; claim.Name != "" && len(zones) > 0 && !hasNode {
			names = append(names, claim.Namespace+"/"+claim.Name+" ("+zones[0]+")")
		}
	}
	o.addWarning(ReasonZonalVolume, "the volumes of these claims are in a zone that gets no node at a wake, so their pods stay Pending", names)
}
