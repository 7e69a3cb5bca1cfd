package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/testenv"
)

// configureTofu points OpenTofu at the providers in the tools' prefix, and the provider at the emulator.
func (env testEnv) configureTofu(tools string) {
	env.setVariables("TF_IN_AUTOMATION=1", "TF_INPUT=0", "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=-no-color", "GOOGLE_OAUTH_ACCESS_TOKEN=emulated")
	for product, path := range map[string]string{
		"CLOUDFUNCTIONS2": "cloudfunctions/v2", "CLOUD_RUN": "run", "CLOUD_SCHEDULER": "cloudscheduler/v1", "COMPUTE": "compute/v1",
		"CONTAINER": "container/v1", "IAP": "iap/v1", "WORKLOAD_IDENTITY": "workloadidentity/v1", "IAM": "iam/v1", "IAM_BETA": "iam/v1", "LOGGING": "logging/v2", "MONITORING": "monitoring", "PUBSUB": "pubsub/v1",
		"RESOURCE_MANAGER": "cloudresourcemanager/v1", "SECRET_MANAGER": "secretmanager/v1", "SERVICE_USAGE": "serviceusage/v1", "STORAGE": "storage/v1",
	} {
		env.setVariables(fmt.Sprintf("GOOGLE_%s_CUSTOM_ENDPOINT=%s/%s/", product, env.url, path))
	}
	// The conda packages install the providers under Terraform's registry name, but tofu uses its own.
	env.writeFile("probe/main.tf", `provider "google" {}`)
	registry := regexp.MustCompile(`provider\[([^/]+)/`).FindStringSubmatch(env.runShell("tofu -chdir=probe providers").stdout)[1]
	mirror := filepath.Join(env.dir, "mirror")
	for _, platform := range must(filepath.Glob(tools + "/plugins/*/hashicorp/*/*/*"))(env.t) {
		_, name, _ := strings.Cut(platform, "/hashicorp/")
		expectNoError(env.t, os.CopyFS(filepath.Join(mirror, registry, "hashicorp", name), os.DirFS(platform)))
	}
	env.writeFile("tofurc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror))
	env.setVariables("TF_CLI_CONFIG_FILE=" + filepath.Join(env.dir, "tofurc"))
}

// expectNoUnexpectedRequests allows the two requests that the provider sends regardless of configuration.
func (env testEnv) expectNoUnexpectedRequests() {
	for _, stray := range slices.Compact(slices.Sorted(slices.Values(env.Cloud.ListUnexpectedRequests()))) {
		if stray != "CONNECT openidconnect.googleapis.com:443" && stray != "GET /computeMetadata/v1/project/project-id" {
			env.t.Errorf("unexpected request to a non-emulator host: %s", stray)
		}
	}
}

func (env testEnv) publishMessage(topic, data string) {
	env.t.Helper()
	must(env.Cloud.Publish(testenv.ProjectResource+"/topics/"+topic, []byte(data), nil))(env.t)
}

func TestModuleFromEmptyProjectToDestroyWhileAsleep(t *testing.T) {
	tools := requireTools(t)
	env := newTestEnv(t, tools)
	env.configureTofu(tools)
	empty := listSettings(env.Env)
	original, _ := env.Cloud.GetCluster(testenv.Cluster)
	const tofu = `tofu -chdir="$CHECKOUT/deploy/terraform/example" `
	env.writeFile("curfew.yaml", "\ufeff"+strings.ReplaceAll(requestOnlyConfig, "\n", "\r\n"))
	env.setVariables("TF_VAR_project=ops-tools", "TF_VAR_region=europe-west3", "TF_VAR_config_file="+filepath.Join(env.dir, "curfew.yaml"),
		`TF_VAR_notify=["dev@example.com"]`, "TF_VAR_webhook_url="+env.url+testenv.WebhookPath, "TF_VAR_webhook_version=1")

	env.runShell(`tofu fmt -check -diff -recursive "$CHECKOUT/deploy/terraform"`)
	env.runShell(tofu + "init && " + tofu + "validate")
	env.expectNoWrites(func() {
		env.expectExitCode(1, tofu+"apply -auto-approve -var 'notify=[]' -var project=example.com:ops").expectContains(t, "at least one recipient", "domain-scoped")
		env.expectExitCode(1, tofu+"apply -auto-approve -var config_file=main.tf").expectContains(t, "not a curfew config")
	})
	applied := env.runShell(tofu + "apply -auto-approve")
	env.expectReferenceDeployment("ops-tools-curfew-source ")
	stored := env.runShell(tofu + "state pull")
	if strings.Contains(applied.combined+stored.combined, testenv.WebhookPath) {
		t.Error("the webhook's URL is in the output or the state")
	}
	env.expectExitCode(1, "curfew apply curfew.yaml --region europe-west3 --yes").expectContains(t, "Terraform")
	env.expectNoWrites(func() { env.expectExitCode(2, deployCommand+" --yes").expectContains(t, "managed by Terraform") })

	t.Log("With a cluster asleep, the plan is still empty.")
	env.publishMessage("curfew-scaledown", `{"cluster":"dev"}`)
	env.publishMessage("curfew-scaledown", `{"tick":true}`)
	env.publishMessage("curfew-scaleup", `{"tick":true}`)
	env.waitForPhase(state.Asleep, 0)
	env.waitForRecord(audit.Sleep, audit.ByRequest)
	env.runShell(tofu + "plan -detailed-exitcode")
	env.runShell("curfew doctor")

	t.Log("A project that is removed from the config keeps the bindings needed to wake its cluster.")
	env.ExpectNoError(env.Cloud.PauseJob(testenv.Location+"/jobs/curfew-scaleup", true)) // keeps the cluster asleep
	env.writeFile("curfew.yaml", "version: 1\ntargets: []\n")
	env.expectExitCode(1, tofu+"plan").expectContains(t, "former_projects")
	env.setVariables(`TF_VAR_former_projects={"pay-dev":"keep"}`)
	if _, plan, _ := strings.Cut(env.runShell(tofu+"plan").stdout, "the following actions"); strings.Contains(plan, `["pay-dev`) || !strings.Contains(plan, "google_storage_bucket_object.config") {
		t.Errorf("the plan should change the config, and nothing in pay-dev:\n%s", plan)
	}

	t.Log("A destroy keeps the snapshot and the records, and the cluster can still be woken.")
	records := len(env.ListAuditRecords())
	env.runShell(tofu + "destroy -auto-approve")
	if diff := cmp.Diff(excludeLines(empty, "/services/"), excludeLines(listSettings(env.Env), "/services/", "curfew-audit .", "curfew-audit exists", "curfew-state .", "curfew-state exists")); diff != "" {
		t.Errorf("the destroy left more than two buckets (-expected +actual):\n%s", diff)
	}
	if actual := len(env.ListAuditRecords()); actual < records || env.getPhase() != state.Asleep {
		t.Fatalf("%d of %d records are left, and the phase is %q", actual, records, env.getPhase())
	}
	env.runShell("curfew wake dev --direct")
	env.waitForPhase(state.Awake, 10)
	if restored, _ := env.Cloud.GetCluster(testenv.Cluster); !cmp.Equal(original.ExtractSettings(), restored.ExtractSettings()) {
		t.Errorf("the cluster changed (-before +after):\n%s", cmp.Diff(original.ExtractSettings(), restored.ExtractSettings()))
	}

	t.Log("A new deployment imports the retained buckets, and is destroyed while the cluster is awake.")
	env.writeFile("curfew.yaml", requestOnlyConfig)
	env.setVariables("TF_VAR_former_projects={}")
	for _, key := range []string{"state", "audit"} {
		env.runShell(tofu+`import "module.curfew.google_storage_bucket.bucket[\"$1\"]" ops-tools/ops-tools-curfew-$1`, key)
	}
	env.runShell(tofu + "apply -auto-approve")
	env.expectReferenceDeployment("ops-tools-curfew-source ")
	env.runShell(tofu + "destroy -auto-approve")
	env.CallAPI(http.MethodGet, "storage/v1/b/ops-tools-curfew-state", nil)
	env.expectNoUnexpectedRequests()
}

const terraformNodePool = `
resource "google_container_node_pool" "batch" {
  project            = "pay-dev"
  location           = "europe-west3"
  cluster            = "dev"
  name               = "batch"
  initial_node_count = 3

  autoscaling {
    min_node_count = 1
    max_node_count = 6
  }
}
`

func TestTerraformManagedPoolHasEmptyPlanAfterSleepAndWake(t *testing.T) {
	tools := requireTools(t)
	env := newTestEnv(t, tools)
	env.configureTofu(tools)
	env.Deploy(requestOnlyConfig)
	env.writeFile("main.tf", terraformNodePool)
	env.runShell("tofu init && tofu apply -auto-approve")
	// The autoscaler changes the pool from its initial size to a different size per zone.
	env.ExpectNoError(env.Cloud.AutoscalePool(testenv.Cluster, "batch", 5, 4, 3))
	waitUntil(t, "the pool has scaled up", func() bool { return env.Cloud.CountRunningNodes(testenv.Cluster) == 22 })
	env.runShell("tofu apply -auto-approve -refresh-only && tofu plan -detailed-exitcode")

	env.publishMessage("curfew-scaledown", `{"cluster":"dev"}`)
	env.waitForPhase(state.Asleep, 0)
	env.expectExitCode(2, "tofu plan -detailed-exitcode").expectContains(t, "initial_node_count", "must be replaced")

	env.publishMessage("curfew-scaleup", `{"cluster":"dev"}`)
	env.waitForPhase(state.Awake, 22)
	env.runShell("tofu plan -detailed-exitcode")
	env.expectNoUnexpectedRequests()
}
