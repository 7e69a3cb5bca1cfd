package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/curfew/deploy"
	"example.com/curfew/shared/config"
	"example.com/curfew/test/testenv"
)

// The module grants roles in the projects that it finds in the config, so it must agree with curfew's parser.
func TestModuleReadsSameProjectsAsParser(t *testing.T) {
	tools := requireTools(t)
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	term := newTerminal(t, tools, proxy.URL)
	term.writeFile("config.tf", string(must(os.ReadFile("../../deploy/terraform/config.tf"))(t)))
	term.writeFile("variables.tf", `variable "config" {}`)
	term.writeFile("tofurc", "")
	term.setVariables("CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=tofurc")
	example := string(must(os.ReadFile("../../deploy/curfew.example.yaml"))(t))
	for name, text := range map[string]string{
		"targets with different keys": example,
		"byte-order mark and CRLF":    "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"),
		"no-break spaces":             strings.ReplaceAll(example, " ", "\u00a0"),
		"document markers":            "---\n" + example + "---\n# end\n",
		"no targets":                  "version: 1\ntargets:\n",
		"JSON":                        `{"version": "1", "targets": [{"projects": " web-dev ", "labels": {"env": "dev"}}]}`,
		"every kind":                  testenv.EnvironmentConfig,
		"optional kinds": `version: 1
teams: {a: {members: [a@example.com], webhook: chat}, b: {members: [b@example.com]}}
targets:
  - &first {projects: [a-dev, b-dev], labels: {env: dev}, workloads: yes}
  - {<<: *first, projects: [c-dev], workloads: false}
  - {projects: d-dev, labels: {env: dev}, workloads: {job_timeout: 5m}}
  - {projects: e-dev, labels: {env: dev}, workloads: "On"}
  - {project: f-dev, location: us-east1, cluster: dev, namespaces: [{names: [a]}], databases: " g-dev/db ", vms: [h-dev/us-east1-b/vm]}
  - {name: lists, databases: [i-dev/one, i-dev/two]}
  - {name: labels, projects: [j-dev], databases: {labels: {env: dev}}}
`,
		"merges": `version: 1
targets:
  - &first {projects: [a-dev], labels: {env: dev}}
  - {projects: [b-dev], <<: *first}
  - {<<: [{projects: [c-dev]}, *first]}
  - {<<: {<<: {project: d-dev}, location: us-east1}, cluster: dev}
`,
	} {
		parsed := must(config.Parse([]byte(text)))(t)
		expected := fmt.Sprintf(`"1 %s %s %s"`, strings.Join(parsed.ListProjects(), ","), strings.Join(listModuleNeeds(deploy.NewNeeds(parsed)), ","), strings.Join(parsed.ListWebhooks(), ","))
		output := term.runShell(`TF_VAR_config=$1 tofu console <<< '"${local.config.version} ${join(",", local.configured)} ${join(",", local.needs)} ${join(",", local.team_webhooks)}"'`, text)
		if actual := strings.TrimSpace(output.stdout); actual != expected {
			t.Errorf("%s: version, projects, needs and webhooks = %s, expected %s", name, actual, expected)
		}
	}
}

// listModuleNeeds returns the optional needs in the module's notation.
func listModuleNeeds(needs deploy.Needs) (all []string) {
	for project, features := range needs.Projects {
		for feature, names := range features {
			prefix := project + "/" + string(feature)
			if len(names) == 0 && feature != deploy.Clusters {
				all = append(all, prefix)
			}
			for _, name := range names {
				all = append(all, strings.NewReplacer("projects/"+project, prefix, "/zones", "", "/instances", "").Replace(name))
			}
		}
	}
	slices.Sort(all)
	return all
}
