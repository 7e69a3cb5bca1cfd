package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/driver/workload"
)

// defaultRights is the value of --rights for what the IAM role grants.
const defaultRights = "default"

func newRBACCommand(a *app) *cobra.Command {
	var rights, extraUsers []string
	cmd := &cobra.Command{
		Use:   "rbac",
		Short: "Print the Kubernetes manifest that grants the optional rights for workloads",
		Long: "Print a ClusterRole and a ClusterRoleBinding for each set of optional rights: CronJobs, KEDA, Flux, CloudNativePG and Argo Rollouts.\n" +
			"Unlike the default IAM role, most of these allow a change of a container image. Makes no API call.",
		Example: "  curfew rbac --project ops-tools | kubectl apply -f -\n  curfew rbac --rights cronjobs,keda",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if a.getProjectID() == "" {
				return errors.New("the manifest names the service accounts of curfew's project, which is not set: pass --project or set CURFEW_PROJECT")
			}
			project, err := deployment.ParseProject(a.getProjectID())
			if err != nil {
				return err
			}
			users := slices.Concat([]string{
				deploy.GetAccountEmail(project, string(deployment.ScaleDown)), deploy.GetAccountEmail(project, string(deployment.ScaleUp)),
			}, extraUsers)
			manifest, err := formatRBACManifest(rights, users)
			if err == nil {
				_, err = fmt.Fprint(a.Stdout, manifest)
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&rights, "rights", workload.ListIntegrations(), "`NAMES` of the rights to grant; \""+defaultRights+"\" adds those of the IAM role")
	cmd.Flags().StringArrayVar(&extraUsers, "user", nil, "also bind the user `NAME`, such as a service account's numeric ID; repeatable")
	return cmd
}

// rbacObject is a ClusterRole or a ClusterRoleBinding.
type rbacObject struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name string `yaml:"name"`
	} `yaml:"metadata"`
	Rules    []rbacRule `yaml:"rules,omitempty"`
	RoleRef  rbacRef    `yaml:"roleRef,omitempty"`
	Subjects []rbacRef  `yaml:"subjects,omitempty"`
}

type rbacRule struct {
	APIGroups []string `yaml:"apiGroups,flow"`
	Resources []string `yaml:"resources,flow"`
	Verbs     []string `yaml:"verbs,flow"`
}

type rbacRef struct {
	APIGroup string `yaml:"apiGroup"`
	Kind     string `yaml:"kind"`
	Name     string `yaml:"name"`
}

// formatRBACManifest returns a role and its binding to users for each name in rights.
func formatRBACManifest(rights, users []string) (string, error) {
	const group = "rbac.authorization.k8s.io"
	knownRights := append(workload.ListIntegrations(), defaultRights)
	var documents []string
	for _, name := range rights {
		if !slices.Contains(knownRights, name) {
			return "", fmt.Errorf("--rights: unknown name %q: use %s", name, strings.Join(knownRights, ", "))
		}
		rules := workload.ListRules(name)
		if name == defaultRights {
			rules = workload.ListDefaultRules()
		}
		role := rbacObject{APIVersion: group + "/v1", Kind: "ClusterRole"}
		role.Metadata.Name = "curfew-" + name
		binding := role
		binding.Kind, binding.RoleRef = "ClusterRoleBinding", rbacRef{group, role.Kind, role.Metadata.Name}
		for _, rule := range rules {
			role.Rules = append(role.Rules, rbacRule{[]string{rule.Group}, []string{rule.Resource}, rule.Verbs})
		}
		for _, user := range users {
			binding.Subjects = append(binding.Subjects, rbacRef{group, "User", user})
		}
		for _, object := range []rbacObject{role, binding} {
			document, err := yaml.Dump(object)
			if err != nil {
				return "", err
			}
			documents = append(documents, string(document))
		}
	}
	return strings.Join(documents, "---\n"), nil
}
