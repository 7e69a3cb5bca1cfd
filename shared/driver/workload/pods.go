package workload

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"example.com/curfew/shared/kube"
	"example.com/curfew/shared/parallel"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

const (
	// diagnosisDelay is how long a wake runs before it reads the pods of the workloads that are not Ready.
	diagnosisDelay = time.Minute
	// maxDiagnosedWorkloads limits those reads, which are one call for each workload in each observation.
	maxDiagnosedWorkloads = 10
	// maxTerminationDelay is how long after its grace period a pod counts as terminating. A finalizer or a lost node can keep it forever.
	maxTerminationDelay = time.Minute
	// podListTimeout is how long after a scale-down its pods count as terminating if they cannot be listed.
	podListTimeout = 2 * time.Minute
)

type pod struct {
	kube.Object
	Status struct {
		Phase          string            `json:"phase"`
		Conditions     []condition       `json:"conditions"`
		InitContainers []containerStatus `json:"initContainerStatuses"`
		Containers     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	State struct {
		Waiting condition `json:"waiting"`
	} `json:"state"`
}

// getFailure returns Kubernetes' reason why the pod does not run, or "".
func (p *pod) getFailure() string {
	if unscheduled, ok := findCondition(p.Status.Conditions, "PodScheduled", "False"); ok {
		return unscheduled.String()
	}
	for _, c := range slices.Concat(p.Status.InitContainers, p.Status.Containers) {
		if c.State.Waiting.Reason != "" {
			return c.State.Waiting.String()
		}
	}
	return ""
}

// addTerminatingPods keeps a workload that curfew has scaled down running until its pods have shut down, because
// they may still write to a database. A Deployment's status.replicas does not count them.
func (o *observer) addTerminatingPods(ctx context.Context, saved *snapshot.Set, now time.Time) {
	listPods := sync.OnceValues(func() (map[string][]labels.Set, error) { return o.listTerminatingPods(ctx, now) })
	for i, obj := range o.listing.objects {
		observed, workload := &o.observation.Resources[i], cmp.Or(obj.scaledTarget, obj)
		entry := saved.Entries[observed.Key]
		isStopping := entry != nil && (entry.State == snapshot.Stopping || entry.Pending != nil && entry.Pending.Direction == resource.Sleep)
		if !isStopping || saved.Direction != resource.Sleep || observed.RunningReason != "" || len(workload.getPodLabels()) == 0 {
			continue
		}
		podLabels, err := listPods()
		selector := labels.ValidatedSetSelector(workload.getPodLabels())
		if err != nil && (entry.Pending != nil || now.Sub(entry.ChangedAt) < podListTimeout) {
			observed.RunningReason = "cannot list its pods: " + err.Error()
		} else if slices.ContainsFunc(podLabels[observed.Namespace], func(set labels.Set) bool { return selector.Matches(set) }) {
			observed.RunningReason = "its pods are terminating"
		}
	}
}

// listTerminatingPods returns the labels of each terminating pod, by namespace.
func (o *observer) listTerminatingPods(ctx context.Context, now time.Time) (map[string][]labels.Set, error) {
	pods, err := o.connection.List[kube.Object](ctx, podResource, kube.Query{Namespace: o.target.Ref.Namespace})
	podLabels := map[string][]labels.Set{}
	for _, p := range pods {
		if m := p.Metadata; now.Before(m.DeletionTimestamp.Add(maxTerminationDelay)) {
			podLabels[m.Namespace] = append(podLabels[m.Namespace], m.Labels)
		}
	}
	return podLabels, err
}

// addPodFailures adds a pod's reason, such as ImagePullBackOff, to the first workloads that a slow wake waits for.
func (o *observer) addPodFailures(ctx context.Context, saved *snapshot.Set, now time.Time) {
	if now.Sub(saved.StartedAt) < diagnosisDelay {
		return
	}
	var indexes []int
	resources := o.observation.Resources
	for i, obj := range o.listing.objects {
		entry := saved.Entries[resources[i].Key]
		isAwaited := entry != nil && entry.WasReady && (saved.Direction == resource.Wake || entry.State == snapshot.Starting)
		if isAwaited && resources[i].NotReadyReason != "" && len(cmp.Or(obj.scaledTarget, obj).getPodLabels()) > 0 {
			indexes = append(indexes, i)
		}
	}
	slices.SortFunc(indexes, func(a, b int) int { return resources[a].Compare(resources[b].Key) })
	parallel.ForEach(indexes[:min(len(indexes), maxDiagnosedWorkloads)], maxDiagnosedWorkloads, func(_, i int) {
		obj := cmp.Or(o.listing.objects[i].scaledTarget, o.listing.objects[i])
		query := kube.Query{Namespace: obj.Metadata.Namespace, LabelSelector: labels.Set(obj.getPodLabels()).String()}
		pods, _ := o.connection.List[pod](ctx, podResource, query) // the reason is optional
		for _, p := range pods {
			if failure := p.getFailure(); failure != "" {
				resources[i].NotReadyReason += ": " + failure
				return
			}
		}
	})
}
