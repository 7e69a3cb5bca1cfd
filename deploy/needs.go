package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/curfew/shared/config"
	"example.com/curfew/shared/deployment"
)

// Feature is a part of curfew that has its own permissions.
type Feature string

// The features.
const (
	Clusters  Feature = "clusters"
	Workloads Feature = "workloads"
	Databases Feature = "databases"
	VMs       Feature = "vms"
	Console   Feature = "console"
)

// Needs is what one deployment requires from the manifest.
type Needs struct {
	Projects     map[string]ProjectNeeds
	TeamWebhooks []string
	Console      bool
}

// ProjectNeeds has the features that one target project uses. A value lists the resource
// names of the selected instances, or is empty if the feature applies to the whole project.
type ProjectNeeds map[Feature][]string

// NewNeeds returns the needs of a config.
func NewNeeds(cfg *config.Config) Needs {
	needs := Needs{TeamWebhooks: cfg.ListWebhooks()}
	for _, project := range cfg.ListProjects() {
		needs.Add(project, Clusters)
	}
	for _, project := range cfg.ListWorkloadProjects() {
		needs.Add(project, Workloads)
	}
	for _, project := range cfg.ListDatabaseProjects() {
		needs.Add(project, Databases, listResourceNames(cfg.ListNamedDatabases(project))...)
	}
	for _, project := range cfg.ListVMProjects() {
		needs.Add(project, VMs, listResourceNames(cfg.ListNamedVMs(project))...)
	}
	return needs
}

func listResourceNames(instances []config.Instance, hasLabelSelector bool) (names []string) {
	if hasLabelSelector {
		return nil
	}
	for _, instance := range instances {
		parent := "projects/" + instance.Project
		if instance.Zone != "" {
			parent += "/zones/" + instance.Zone
		}
		names = append(names, parent+"/instances/"+instance.Name)
	}
	slices.Sort(names)
	return names
}

// Add makes project use feature.
func (n *Needs) Add(project string, feature Feature, resourceNames ...string) {
	if n.Projects == nil {
		n.Projects = map[string]ProjectNeeds{}
	}
	if n.Projects[project] == nil {
		n.Projects[project] = ProjectNeeds{}
	}
	n.Projects[project][feature] = resourceNames
}

// ListProjects returns the sorted target projects.
func (n Needs) ListProjects() []string { return slices.Sorted(maps.Keys(n.Projects)) }

// Has reports whether the project uses feature.
func (p ProjectNeeds) Has(feature Feature) bool {
	_, isUsed := p[feature]
	return isUsed
}

func (n Needs) has(feature Feature) bool {
	return feature == "" || feature == Console && n.Console ||
		slices.ContainsFunc(n.ListProjects(), func(project string) bool { return n.Projects[project].Has(feature) })
}

// Select returns the manifest of the deployment in project that has the given needs. Its APIs,
// accounts and grants are those in use, and each grant with a prefix has its condition.
func (m Manifest) Select(project deployment.Project, needs Needs) Manifest {
	all := m.Grants
	m.APIs, m.Accounts, m.Grants = slices.Clone(m.APIs), maps.Clone(m.Accounts), nil
	for _, feature := range slices.Sorted(maps.Keys(m.FeatureAPIs)) {
		if needs.has(feature) {
			m.APIs = append(m.APIs, m.FeatureAPIs[feature]...)
		}
	}
	if !needs.Console {
		delete(m.Accounts, string(deployment.Console))
	}
	for _, grant := range all {
		grant.Accounts = slices.DeleteFunc(slices.Clone(grant.Accounts), func(account string) bool { return m.Accounts[account] == "" })
		if grant.Prefix != "" {
			objects := "projects/_/buckets/" + GetBucketName(project, grant.Name) + "/objects/" + grant.Prefix
			grant.Condition = Condition{grant.Prefix + " only", fmt.Sprintf("resource.name.startsWith(%q)", objects)}
		}
		if len(grant.Accounts) > 0 && (grant.Scope == OnTargets || needs.has(grant.Feature)) {
			m.Grants = append(m.Grants, grant)
		}
		for _, name := range needs.TeamWebhooks {
			if grant.Scope == OnSecret {
				m.Grants = append(m.Grants, Grant{Accounts: grant.Accounts, Role: grant.Role, Scope: OnSecret, Name: GetTeamSecretName(name)})
			}
		}
	}
	return m
}

// GetTeamSecretName returns the name of the secret that holds a team's webhook.
func GetTeamSecretName(webhook string) string { return WebhookSecret + "-" + webhook }

// ListTargetGrants returns the grants in a target project with the given needs.
func (m Manifest) ListTargetGrants(needs ProjectNeeds) (grants []Grant) {
	for _, grant := range m.Grants {
		if grant.Scope != OnTargets || !needs.Has(grant.Feature) {
			continue
		}
		if names := needs[grant.Feature]; grant.NamedOnly && len(names) > 0 && len(names) <= m.NamedCondition.MaxNames {
			quoted := make([]string, len(names))
			for i, name := range names {
				quoted[i] = strconv.Quote(name)
			}
			grant.Condition = Condition{m.NamedCondition.Title, fmt.Sprintf(m.NamedCondition.Expression, "["+strings.Join(quoted, ",")+"]")}
		}
		grants = append(grants, grant)
	}
	return grants
}

// ListTargetRoles returns the sorted custom roles that grants use in target projects.
func ListTargetRoles(grants []Grant) (roles []string) {
	for _, grant := range grants {
		if grant.Scope == OnTargets {
			roles = append(roles, grant.Role)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

// GetSinkFilter returns the filter of the log sink in a target project with the given needs.
func (m Manifest) GetSinkFilter(needs ProjectNeeds) string {
	var clauses []string
	for _, feature := range slices.Sorted(maps.Keys(m.Sink.Clauses)) {
		if needs.Has(feature) {
			clauses = append(clauses, m.Sink.Clauses[feature])
		}
	}
	return fmt.Sprintf(m.Sink.Filter, strings.Join(clauses, " OR "))
}
