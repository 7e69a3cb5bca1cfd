package workload

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// backend is the Service of one or more admission webhooks, and the workloads behind it.
type backend struct {
	service  objectRef
	webhooks []webhook
	// podCreations are the requests that start its pods, and scaleUps the others that a wake needs.
	podCreations, scaleUps []admissionRequest

	// restartBlocker names the webhook that would block the backend's wake, directly or through other backends.
	restartBlocker string
	// podBlocker does the same for the creation of its pods, which must also succeed after the loss of all nodes.
	podBlocker string
}

// linkBackends returns the backend of each Service that a webhook names, and sets the backend of their workloads.
func linkBackends(shared *clusterListing, objects []*object) []*backend {
	var backends []*backend
	for _, hook := range shared.webhooks {
		service := hook.ClientConfig.Service
		if index := slices.IndexFunc(backends, func(b *backend) bool { return b.service == service }); index >= 0 {
			backends[index].webhooks = append(backends[index].webhooks, hook)
		} else if service.Name != "" {
			backends = append(backends, &backend{service: service, webhooks: []webhook{hook}})
		}
	}
	for _, b := range backends {
		b.addWorkloads(shared, objects)
	}
	for _, b := range backends {
		b.podBlocker = b.findCycle(backends, func(b *backend) []admissionRequest { return b.podCreations })
		b.restartBlocker = b.findCycle(backends, func(b *backend) []admissionRequest { return slices.Concat(b.podCreations, b.scaleUps) })
	}
	// One workload can be behind several Services. The one that could not restart decides.
	for _, b := range backends {
		if b.restartBlocker != "" {
			b.addWorkloads(shared, objects)
		}
	}
	return backends
}

// addWorkloads takes every workload of the namespace as a part of the backend if the Service's selector is unknown.
func (b *backend) addWorkloads(shared *clusterListing, objects []*object) {
	selector, isListed := shared.serviceSelectors[b.service]
	if !isListed && shared.serviceSelectors != nil && !slices.ContainsFunc(b.webhooks, webhook.isFailClosed) {
		return // a leftover configuration, which has no effect
	}
	namespaceLabels := shared.getNamespaceLabels(b.service.Namespace)
	b.podCreations, b.scaleUps = nil, nil
	for _, o := range objects {
		if o.Metadata.Namespace != b.service.Namespace || o.kind.setting != (replicas{}) || !labels.ValidatedSetSelector(selector).Matches(labels.Set(o.getPodLabels())) {
			continue
		}
		o.backend = b
		b.podCreations = append(b.podCreations, newPodCreation(namespaceLabels, o.getPodLabels()))
		b.scaleUps = append(b.scaleUps, admissionRequest{"UPDATE", o.kind.Group, o.kind.Plural, "scale", namespaceLabels, nil})
		if o.kind != statefulSets {
			b.scaleUps = append(b.scaleUps, admissionRequest{"UPDATE", "apps", "replicasets", "", namespaceLabels, o.getPodLabels()})
		}
	}
	if len(b.podCreations) == 0 { // a DaemonSet, or another kind that curfew does not list
		b.podCreations = []admissionRequest{newPodCreation(namespaceLabels, selector)}
	}
}

// findCycle returns the name of a webhook of b that blocks a request of b, or of a backend that b waits for.
func (b *backend) findCycle(backends []*backend, listRequests func(*backend) []admissionRequest) string {
	for awaited, index := []*backend{b}, 0; index < len(awaited); index++ {
		requests := listRequests(awaited[index])
		if name := b.findBlockingWebhook(requests); name != "" {
			return name
		}
		for _, other := range backends {
			if !slices.Contains(awaited, other) && other.findBlockingWebhook(requests) != "" {
				awaited = append(awaited, other)
			}
		}
	}
	return ""
}

func (b *backend) findBlockingWebhook(requests []admissionRequest) string {
	for _, hook := range b.webhooks {
		if slices.ContainsFunc(requests, hook.blocks) {
			return hook.Name
		}
	}
	return ""
}

// describeDeadlock returns the reason and the fix for the webhook that would block the restart of b.
func (b *backend) describeDeadlock(webhookName string) string {
	return fmt.Sprintf("the fail-closed webhook %s would block the restart of its own backend %s/%s: exclude the namespaces of all webhook backends in its namespaceSelector, or set failurePolicy: Ignore",
		webhookName, b.service.Namespace, b.service.Name)
}
