package workload

import (
	"path"
	"slices"

	"example.com/curfew/shared/kube"
)

// Rule is one rule of a Kubernetes ClusterRole.
type Rule struct {
	Group    string
	Resource string // with its subresource, as in "deployments/scale"
	Verbs    []string
}

// ListIntegrations returns the names of the optional sets of rights.
func ListIntegrations() []string {
	return []string{integrationCronJobs, integrationKEDA, integrationFlux, integrationPostgres, integrationRollouts}
}

// ListDefaultRules returns the RBAC equivalent of the default IAM role. It can list and scale, and change nothing else.
func ListDefaultRules() []Rule {
	var rules []Rule
	for _, r := range []kube.Resource{kube.Namespaces, serviceResource, podResource, jobResource, mutatingWebhooks, validatingWebhooks} {
		rules = append(rules, Rule{r.Group, r.Plural, []string{"list"}})
	}
	return append(rules, ListRules("")...)
}

// ListRules returns the rights that one of [ListIntegrations] needs.
func ListRules(integration string) []Rule {
	var rules []Rule
	for _, k := range listAllKinds() {
		if k.integration != integration {
			continue
		}
		objectRule, subresources := Rule{k.Group, k.Plural, []string{"list"}}, k.setting.listSubresources()
		if slices.Contains(subresources, "") {
			objectRule.Verbs = append(objectRule.Verbs, "patch")
		}
		rules = append(rules, objectRule)
		for _, subresource := range subresources {
			if subresource != "" {
				rules = append(rules, Rule{k.Group, path.Join(k.Plural, subresource), []string{"patch"}})
			}
		}
	}
	return rules
}
