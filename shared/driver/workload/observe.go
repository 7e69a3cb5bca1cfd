package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/format"
	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// Reasons for which a sleep of workloads waits, or does less than expected.
const (
	ReasonJobsRunning      resource.Reason = "JobsRunning"
	ReasonWebhookDeadlock  resource.Reason = "WebhookDeadlock"
	ReasonRightsMissing    resource.Reason = "RightsMissing"
	ReasonTooManyWorkloads resource.Reason = "TooManyWorkloads"
)

const (
	maxSelectedCount = 12_000
	grantAdvice      = "to grant the optional rights, run `curfew rbac | kubectl apply -f -`"
	// kedaPrefix starts the names of KEDA's own Deployments, which carry out the pause of a ScaledObject.
	kedaPrefix = "keda-"
)

// observer turns the listings of one target into an observation.
type observer struct {
	target     driver.Target
	connection kube.Connection
	shared     *clusterListing
	listing    *targetListing

	backends           []*backend
	selectedNamespaces map[string]bool
	observation        snapshot.Observation
}

// buildObservation leaves the resource of listing.objects[i] at index i, followed by those of Flux.
func (o *observer) buildObservation() {
	objects := o.listing.objects
	o.observation.Gaps = slices.Concat(o.listing.gaps, o.shared.gaps)
	o.selectNamespaces()
	o.backends = linkBackends(o.shared, objects)
	linkScalers(objects)

	o.observation.Resources = make([]snapshot.Resource, len(objects))
	for i, obj := range objects {
		observed := o.newResource(obj)
		o.observation.Resources[i] = observed
		if fluxKind := fluxKinds[obj.kind]; fluxKind != nil {
			o.addFluxResource(fluxKind, obj, observed)
		}
	}
	o.enforceSizeLimit()
	if len(o.selectedNamespaces) > 0 {
		o.addJobBarrier()
		o.addRightsNotice()
	}
	o.addWebhookBarriers()
}

// selectNamespaces selects none if a list has failed, because it is then unknown what is safe to scale, and in which order.
func (o *observer) selectNamespaces() {
	settings := o.target.Settings
	if settings == nil || settings.Workloads == nil || slices.ContainsFunc(o.observation.Gaps, func(gap snapshot.Gap) bool { return !gap.IsOptional }) {
		return
	}
	o.selectedNamespaces = map[string]bool{}
	for name, namespace := range o.shared.namespaces {
		if namespace.IsExcluded || settings.Workloads.IsExcluded(name) {
			continue
		}
		if name == o.target.Ref.Namespace || o.target.Ref.IsCluster() && settings.SelectNamespace(name, namespace.Labels) == nil {
			o.selectedNamespaces[name] = true
		}
	}
}

// enforceSizeLimit blocks the sleep of a target whose state would not fit into the memory of a function.
func (o *observer) enforceSizeLimit() {
	resources, selectedCount := o.observation.Resources, 0
	for i := range resources {
		if resources[i].IsSelected {
			selectedCount++
		}
	}
	if selectedCount <= maxSelectedCount {
		return
	}
	for i := range resources {
		resources[i].IsSelected = false
	}
	condition := resource.NewCondition("", ReasonTooManyWorkloads, "the target has %d workloads, and the limit is %d: exclude namespaces, or make them targets of their own", selectedCount, maxSelectedCount)
	o.observation.Barriers = append(o.observation.Barriers, snapshot.Barrier{Condition: condition})
}

// linkScalers connects each ScaledObject with the workload that it scales.
func linkScalers(objects []*object) {
	scalers := map[snapshot.Key]*object{}
	for _, obj := range objects {
		if target := obj.Spec.ScaleTarget; obj.kind == scaledObjects {
			scalers[snapshot.Key{Kind: cmp.Or(target.Kind, deployments.name), Namespace: obj.Metadata.Namespace, Name: target.Name}] = obj
		}
	}
	for _, obj := range objects {
		if scaler := scalers[obj.kind.newKey(obj)]; scaler != nil && obj.kind.setting == (replicas{}) {
			obj.scaler, scaler.scaledTarget = scaler, obj
		}
	}
}

func (k *kind) newResource(obj *object) snapshot.Resource {
	observed := snapshot.Resource{
		Key: k.newKey(obj), UID: obj.Metadata.UID, Version: obj.Metadata.ResourceVersion,
		SleepValue: k.setting.getSleepValue(), Action: k.setting.getAction(), Stage: k.stage, Role: k.role,
	}
	observed.Value, observed.Owner = k.setting.read(obj)
	if findGitOpsController(obj) != nil {
		observed.Owner = "" // a controller that ignores the field applies the live value, which is curfew's
	}
	return observed
}

func (o *observer) newResource(obj *object) snapshot.Resource {
	observed := obj.kind.newResource(obj)
	// KEDA undoes a direct scale-down, so its ScaledObject stands for the workload.
	observed.IsSelected = o.selectedNamespaces[obj.Metadata.Namespace] && obj.Metadata.DeletionTimestamp.IsZero() && obj.scaler == nil
	observed.SkipReason, observed.RevertAdvice = o.getSkipReason(obj), getRevertAdvice(obj)
	if workload := cmp.Or(obj.scaledTarget, obj); workload.backend != nil || workload.isOperator() {
		observed.Stage, observed.Role = stageInfrastructure, snapshot.Infrastructure
	}
	if obj.kind.getPods != nil {
		pods := obj.kind.getPods(obj)
		observed.NotReadyReason, observed.RunningReason = pods.notReadyReason, pods.runningReason
		if o.target.Cluster.Autopilot {
			observed.Usage, observed.Machine = pods.getUsage(o.target.Ref.Cluster.Location)
		}
	}
	return observed
}

func (o *object) isOperator() bool {
	return o.kind == deployments && strings.HasPrefix(o.Metadata.Name, kedaPrefix)
}

func (o *observer) getSkipReason(obj *object) string {
	controller, hasController := obj.Metadata.FindController()
	switch {
	case obj.Metadata.IsExcluded():
		return "it has the annotation " + kube.ExcludeAnnotation
	case hasController:
		return fmt.Sprintf("it is controlled by %s %s", controller.Kind, controller.Name)
	case obj.backend != nil && o.target.Ref.IsNamespace():
		return fmt.Sprintf("it serves the webhook %s, which other namespaces can depend on", obj.backend.webhooks[0].Name)
	case obj.backend != nil && obj.backend.restartBlocker != "":
		return obj.backend.describeDeadlock(obj.backend.restartBlocker)
	case obj.kind == scaledObjects && obj.scaledTarget == nil:
		return fmt.Sprintf("its target %s is not a workload that curfew can list", obj.Spec.ScaleTarget.Name)
	case obj.kind == scaledObjects:
		if reason := o.getSkipReason(obj.scaledTarget); reason != "" {
			return fmt.Sprintf("its target %s is skipped: %s", obj.Spec.ScaleTarget.Name, reason)
		}
		if obj.scaledTarget.backend != nil {
			return "its target serves a webhook, which KEDA itself may need in order to start"
		}
	case obj.kind.getSkipReason != nil:
		return obj.kind.getSkipReason(obj)
	}
	return ""
}

// addFluxResource adds the annotation that keeps Flux from reverting the sleep of base.
func (o *observer) addFluxResource(fluxKind *kind, obj *object, base snapshot.Resource) {
	observed, isManaged := fluxKind.newResource(obj), obj.Metadata.Labels[fluxKustomizationLabel] != ""
	// A caller that may not list CronJobs has none of the optional rights, so the patch would be rejected.
	observed.IsSelected = isManaged && isChangedBySleep(base) && !slices.Contains(o.listing.forbiddenKinds, cronJobs)
	if isManaged || observed.Value != noAnnotation {
		o.observation.Resources = append(o.observation.Resources, observed)
	}
}

func (o *observer) addJobBarrier() {
	var names []string
	for _, j := range o.listing.jobs {
		if j.Status.Active > 0 && o.selectedNamespaces[j.Metadata.Namespace] && !j.Metadata.IsExcluded() {
			names = append(names, j.Metadata.Namespace+"/"+j.Metadata.Name)
		}
	}
	if timeout := o.target.Settings.Workloads.JobTimeout; len(names) > 0 && timeout > 0 {
		condition := resource.NewCondition("", ReasonJobsRunning, "%s running, which a sleep awaits for up to %s: %s",
			format.FormatCount(len(names), "Job"), format.FormatDuration(timeout), format.FormatList(names))
		o.observation.Barriers = append(o.observation.Barriers, snapshot.Barrier{Condition: condition, Stage: stageApplications, Timeout: timeout})
	}
}

// addWebhookBarriers keeps the node pools of a Standard cluster running if a backend, selected or not, could not restart without them.
func (o *observer) addWebhookBarriers() {
	settings := o.target.Settings
	if !o.target.Ref.IsCluster() || o.target.Cluster.Autopilot || settings == nil || settings.Workloads == nil {
		return
	}
	for _, b := range o.backends {
		if b.podBlocker != "" {
			condition := resource.NewCondition("", ReasonWebhookDeadlock, "the node pools keep running, because %s", b.describeDeadlock(b.podBlocker))
			o.observation.Barriers = append(o.observation.Barriers, snapshot.Barrier{Condition: condition, Stage: snapshot.AfterAllStages})
		}
	}
}

func (o *observer) addRightsNotice() {
	if len(o.listing.forbiddenKinds) > 0 {
		o.observation.Notices = append(o.observation.Notices,
			resource.NewCondition("", ReasonRightsMissing, "%s are skipped, because curfew may not list them; %s", formatKinds(o.listing.forbiddenKinds), grantAdvice))
	}
}

func formatKinds(kinds []*kind) string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.String()
	}
	return strings.Join(names, ", ")
}
