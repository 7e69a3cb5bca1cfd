package controlplane

import (
	"context"
	"encoding/json/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"example.com/curfew/internal/emulator/kubernetes"
)

const kubeletInterval = 250 * time.Millisecond

// podGroup identifies the pods in a namespace whose label "app" has one value.
type podGroup struct{ namespace, app string }

// SetPodFailure makes the containers of a workload from the emulator's constructors wait with the reason
// failure, until it is called with kubernetes.NoFailure.
func (p *ControlPlane) SetPodFailure(workload kubernetes.Ref, failure kubernetes.PodFailure) {
	p.podFailures.Store(podGroup{workload.Namespace, workload.Name}, failure)
}

// startKubelet replaces the scheduler and the kubelet: it binds pods, sets their status and completes their
// deletion. Pods are Ready at once and Jobs run until deleted, unless the emulator's annotations set a duration.
func (p *ControlPlane) startKubelet(t testing.TB) {
	ctx, stopped := t.Context(), make(chan struct{})
	t.Cleanup(func() { <-stopped })
	go func() {
		defer close(stopped)
		// A call can fail because its pod has changed or is gone. The next iteration repeats what is still needed.
		for ; ctx.Err() == nil; time.Sleep(kubeletInterval) {
			if pods, err := p.GetResource(kubernetes.Pod, "").List(ctx, metav1.ListOptions{}); err == nil {
				for i := range pods.Items {
					_ = p.syncPod(ctx, &pods.Items[i])
				}
			}
		}
	}()
}

func (p *ControlPlane) syncPod(ctx context.Context, item *unstructured.Unstructured) error {
	pod, pods := toObject(item), p.GetResource(kubernetes.Pod, item.GetNamespace())
	if item.GetDeletionTimestamp() != nil {
		return pods.Delete(ctx, item.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(pod.GetUID())})
	}
	if pod.GetString("spec", "nodeName") == "" {
		binding := kubernetes.NewObject(kubernetes.Kind{Version: "v1", Kind: "Binding"}, item.GetNamespace(), item.GetName()).With("node", "target", "name")
		if _, err := pods.Create(ctx, &unstructured.Unstructured{Object: binding}, metav1.CreateOptions{}, "binding"); err != nil {
			return err
		}
	}
	stored, _ := p.podFailures.Load(podGroup{item.GetNamespace(), item.GetLabels()["app"]})
	failure, _ := stored.(kubernetes.PodFailure)
	status := newPodStatus(pod, time.Since(item.GetCreationTimestamp().Time), failure)
	if describePodStatus(status) == describePodStatus(pod) {
		return nil
	}
	patch, err := json.Marshal(status)
	if err == nil {
		_, err = pods.Patch(ctx, item.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}

// newPodStatus returns an object with only the status that pod has at age.
func newPodStatus(pod kubernetes.Object, age time.Duration, failure kubernetes.PodFailure) kubernetes.Object {
	startDuration, _ := time.ParseDuration(pod.GetAnnotation(kubernetes.StartDurationAnnotation)) // The default is 0.
	runDuration, err := time.ParseDuration(pod.GetAnnotation(kubernetes.RunDurationAnnotation))
	hasEnded := err == nil && age >= startDuration+runDuration
	phase, readiness, state := "Pending", "False", kubernetes.Object{}
	switch {
	case age < startDuration:
		state = state.With("ContainerCreating", "waiting", "reason")
	case failure != kubernetes.NoFailure:
		state = state.With(string(failure), "waiting", "reason")
	case hasEnded:
		phase, state = "Succeeded", state.With(0, "terminated", "exitCode")
	default:
		phase, readiness, state = "Running", "True", state.With(time.Now(), "running", "startedAt")
	}
	var containers []kubernetes.Object
	for _, container := range pod.GetList("spec", "containers") {
		containers = append(containers, kubernetes.Object{"name": container["name"], "image": container["image"], "ready": readiness == "True", "state": state})
	}
	condition := kubernetes.Object{"type": "Ready", "status": readiness}.With(time.Now(), "lastTransitionTime")
	return kubernetes.Object{}.With(kubernetes.Object{"phase": phase, "conditions": []any{condition}, "containerStatuses": containers}, "status")
}

// describePodStatus returns the parts of the status that are not timestamps.
func describePodStatus(pod kubernetes.Object) string {
	var description strings.Builder
	description.WriteString(pod.GetString("status", "phase"))
	for _, container := range pod.GetList("status", "containerStatuses") {
		description.WriteString(" " + container.GetString("state", "waiting", "reason"))
	}
	return description.String()
}
