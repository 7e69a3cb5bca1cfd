package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// findWebhookFailure returns the error message of a fail-closed webhook that covers the write and whose
// Service has no Ready pod, or "". A webhook that is reachable admits everything.
func (s *Server) findWebhookFailure(o Object, subresource, operation string) string {
	for _, kind := range []Kind{MutatingWebhook, ValidatingWebhook} {
		for _, configuration := range s.list(kind, "") {
			for _, webhook := range configuration.object.GetList("webhooks") {
				service := webhook.GetObject("clientConfig", "service")
				if webhook["failurePolicy"] == "Ignore" || service == nil || !s.isCoveredBy(webhook, o, subresource, operation) {
					continue
				}
				if name := service.GetString("name"); !s.hasEndpoints(Ref{Service, service.GetString("namespace"), name}) {
					return fmt.Sprintf("failed calling webhook %q: failed to call webhook: no endpoints available for service %q", webhook["name"], name)
				}
			}
		}
	}
	return ""
}

func (s *Server) isCoveredBy(webhook, o Object, subresource, operation string) bool {
	ref := o.Ref()
	isRuleMatched := func(rule Object) bool {
		if scope := rule["scope"]; scope == "Namespaced" && ref.Namespace == "" || scope == "Cluster" && ref.Namespace != "" {
			return false
		}
		resources, _ := rule["resources"].([]any)
		return rule.matchesList("operations", operation) && rule.matchesList("apiGroups", ref.Kind.Group) && rule.matchesList("apiVersions", ref.Kind.Version) &&
			slices.ContainsFunc(resources, func(pattern any) bool {
				resourcePattern, subresourcePattern, _ := strings.Cut(fmt.Sprint(pattern), "/")
				return (resourcePattern == "*" || resourcePattern == ref.Kind.Resource()) && (subresourcePattern == "*" || subresourcePattern == subresource)
			})
	}
	isSelected := func(key string, candidate Object) bool {
		return webhook[key] == nil || webhook.getSelector(key).Matches(candidate.getLabels())
	}
	// Webhooks never cover webhook configurations, so that a broken one can be removed.
	if ref.Kind.Group == admissionGroup || !slices.ContainsFunc(webhook.GetList("rules"), isRuleMatched) || !isSelected("objectSelector", o) {
		return false
	}
	if namespace := s.find(Ref{Kind: Namespace, Name: ref.Namespace}); namespace != nil {
		return isSelected("namespaceSelector", namespace.object)
	}
	return ref.Kind != Namespace || isSelected("namespaceSelector", o)
}

// matchesList reports whether the list at key contains value or "*".
func (o Object) matchesList(key, value string) bool {
	elements, _ := o[key].([]any)
	return slices.ContainsFunc(elements, func(element any) bool { return element == value || element == "*" })
}

func (s *Server) hasEndpoints(ref Ref) bool {
	service := s.find(ref)
	if service == nil {
		return false
	}
	selector := toStringMap(service.object.GetObject("spec", "selector"))
	return len(selector) > 0 && countReadyPods(s.selectPods(ref.Namespace, labels.SelectorFromValidatedSet(selector))) > 0
}
