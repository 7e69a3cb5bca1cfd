// Package deploy embeds manifest.yaml, which defines the resources of a deployment.
// The Terraform module reads the same file, so both methods deploy the same resources.
package deploy

import (
	_ "embed"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/curfew/shared/deployment"
)

//go:embed manifest.yaml
var manifestYAML []byte

// Manifest is the content of manifest.yaml, which documents each field.
type Manifest struct {
	Runtime             string                           `yaml:"runtime"`
	EmbeddedExtensions  []string                         `yaml:"embedded_extensions"`
	APIs                []string                         `yaml:"apis"`
	Accounts            map[string]string                `yaml:"accounts"`
	Functions           map[deployment.Function]Function `yaml:"functions"`
	Limits              Limits                           `yaml:"limits"`
	CPUByMemory         map[string]string                `yaml:"cpu_by_memory"`
	Buckets             map[string]Bucket                `yaml:"buckets"`
	Roles               map[string]Role                  `yaml:"roles"`
	Grants              []Grant                          `yaml:"grants"`
	DeployerPermissions []string                         `yaml:"deployer_permissions"`
	FeatureAPIs         map[Feature][]string             `yaml:"feature_apis"`
	Console             ConsoleFunction                  `yaml:"console"`
	NamedCondition      NamedCondition                   `yaml:"named_condition"`
	Sink                Sink                             `yaml:"sink"`
	Metrics             map[string]string                `yaml:"metrics"`
	AlertAfterSeconds   int                              `yaml:"alert_after_seconds"`
	Alerts              map[string]Alert                 `yaml:"alerts"`
}

// Function is one deployed function.
type Function struct {
	EntryPoint string `yaml:"entry_point"`
	Scheduled  bool   `yaml:"scheduled"` // true if it has a Scheduler job
}

// ConsoleFunction is the optional function that serves the console.
type ConsoleFunction struct {
	EntryPoint string `yaml:"entry_point"`
	Limits     Limits `yaml:"limits"`
}

// NamedCondition is the condition that limits a grant to named instances. Expression has a verb for their list.
type NamedCondition struct {
	Condition `yaml:",inline"`
	MaxNames  int `yaml:"max_names"`
}

// Sink is the filter of a log sink. Filter has a verb for the disjunction of the clauses.
type Sink struct {
	Filter  string             `yaml:"filter"`
	Clauses map[Feature]string `yaml:"clauses"`
}

// Limits are the resources of a function.
type Limits struct {
	TimeoutSeconds int64  `yaml:"timeout_seconds"`
	Memory         string `yaml:"memory"`
	Concurrency    int64  `yaml:"concurrency"`
	MaxInstances   int64  `yaml:"max_instances"`
}

// Bucket defines the lifecycle and retention settings of a bucket.
type Bucket struct {
	OldVersionDays int64 `yaml:"old_version_days"`
	RetentionDays  int64 `yaml:"retention_days"`
	ExpiryDays     int64 `yaml:"expiry_days"`
}

// Role is a custom role.
type Role struct {
	Title       string   `yaml:"title"`
	Permissions []string `yaml:"permissions"`
}

// Scope is the kind of resource that a role is granted on.
type Scope string

// The scopes.
const (
	OnTargets Scope = "targets"
	OnProject Scope = "project"
	OnBucket  Scope = "bucket"
	OnTopic   Scope = "topic"
	OnService Scope = "service"
	OnSecret  Scope = "secret"
)

// Grant binds Role to Accounts on one resource, or in every target project.
type Grant struct {
	Accounts  []string  `yaml:"accounts"`
	Role      string    `yaml:"role"` // a key of Roles, or roles/NAME
	Scope     Scope     `yaml:"scope"`
	Name      string    `yaml:"name"`
	Condition Condition `yaml:"condition"`
	Feature   Feature   `yaml:"feature"`
	Prefix    string    `yaml:"prefix"`
	NamedOnly bool      `yaml:"named_only"`
}

// Condition is the IAM condition of a grant. The zero value means unconditional.
type Condition struct {
	Title      string `yaml:"title"`
	Expression string `yaml:"expression"`
}

// Alert is one alert policy, with either a Query or a Filter.
type Alert struct {
	Title         string `yaml:"title"`
	Documentation string `yaml:"documentation"`
	Query         string `yaml:"query"`
	Filter        string `yaml:"filter"`
}

// Resource names that are not derived from a function name.
const (
	TriggerAccount = "curfew-trigger"
	BuildAccount   = "curfew-build"
	WebhookSecret  = "curfew-webhook"
	ScalerRole     = "curfewScaler"
)

// objectRolePrefix starts the names of the roles in curfew's own project. All others are created in target projects.
const objectRolePrefix = "curfewObject"

// LoadManifest returns the manifest that is embedded in the binary.
func LoadManifest() Manifest {
	var m Manifest
	if err := yaml.Load(manifestYAML, &m, yaml.WithKnownFields()); err != nil {
		panic("deploy/manifest.yaml: " + err.Error())
	}
	return m
}

// GetAccountEmail returns the e-mail address of one of the deployment's service accounts.
func GetAccountEmail(p deployment.Project, account string) string {
	return account + "@" + string(p) + ".iam.gserviceaccount.com"
}

// GetBucketName returns the name of the bucket with the given key.
func GetBucketName(p deployment.Project, key string) string { return string(p) + "-curfew-" + key }

// GetSinkName returns the name of the deployment's log sink in any project.
func GetSinkName(p deployment.Project) string { return "curfew-" + string(p) }

// ListProjectRoles returns the sorted custom roles that are created in curfew's project.
func (m Manifest) ListProjectRoles() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Roles)), func(role string) bool { return !strings.HasPrefix(role, objectRolePrefix) })
}

// GetRoleID returns the ID of a custom role of the deployment in p.
func GetRoleID(p deployment.Project, role string) string {
	if !strings.HasPrefix(role, objectRolePrefix) {
		return role + "_" + strings.ReplaceAll(string(p), "-", "_")
	}
	return role
}

// GetRoleName returns the name of role in the IAM policies of policyProject.
func GetRoleName(p deployment.Project, role, policyProject string) string {
	if strings.HasPrefix(role, "roles/") {
		return role
	}
	return "projects/" + policyProject + "/roles/" + GetRoleID(p, role)
}
