package workload

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type webhookConfiguration struct {
	Webhooks []webhook `json:"webhooks"`
}

type webhook struct {
	Name         string `json:"name"`
	ClientConfig struct {
		Service objectRef `json:"service"` // zero if the webhook has a URL
	} `json:"clientConfig"`
	FailurePolicy     string                `json:"failurePolicy"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
	ObjectSelector    *metav1.LabelSelector `json:"objectSelector"`
	Rules             []webhookRule         `json:"rules"`
}

type objectRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type webhookRule struct {
	Operations []string `json:"operations"`
	APIGroups  []string `json:"apiGroups"`
	Resources  []string `json:"resources"`
	Scope      string   `json:"scope"`
}

// admissionRequest is a write that a workload's restart depends on.
type admissionRequest struct {
	operation, group, resource, subresource string
	namespaceLabels, objectLabels           map[string]string
}

func newPodCreation(namespaceLabels, podLabels map[string]string) admissionRequest {
	return admissionRequest{operation: "CREATE", resource: "pods", namespaceLabels: namespaceLabels, objectLabels: podLabels}
}

func (w webhook) isFailClosed() bool { return w.FailurePolicy != "Ignore" }

// blocks reports whether request fails while the webhook's backend is down. It takes matchConditions, which are CEL, as true.
func (w webhook) blocks(request admissionRequest) bool {
	return w.isFailClosed() && slices.ContainsFunc(w.Rules, request.matchesRule) &&
		matchesSelector(w.NamespaceSelector, request.namespaceLabels) && matchesSelector(w.ObjectSelector, request.objectLabels)
}

func (r admissionRequest) matchesRule(rule webhookRule) bool {
	matches := func(pattern, value string) bool { return pattern == "*" || pattern == value }
	return rule.Scope != "Cluster" &&
		slices.ContainsFunc(rule.Operations, func(operation string) bool { return matches(operation, r.operation) }) &&
		slices.ContainsFunc(rule.APIGroups, func(group string) bool { return matches(group, r.group) }) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return matches(resource, r.resource) && matches(subresource, r.subresource)
		})
}

// matchesSelector takes a missing or invalid selector as matching.
func matchesSelector(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(labels.Set(set))
}
