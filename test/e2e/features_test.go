package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/test/testenv"
)

const addTeamWebhook = `echo "$CURFEW_ENDPOINT/chat" | gcloud secrets versions add curfew-webhook-payments --project ops-tools --data-file -`

func newFeatureEnv(t *testing.T, tools string) testEnv {
	env := newTestEnv(t, tools)
	env.AddEnvironment()
	env.setVariables("CLOUDSDK_API_ENDPOINT_OVERRIDES_RUN=http://" + proxiedRunHost + "/run/")
	env.writeFile("curfew.yaml", testenv.EnvironmentConfig)
	return env
}

func (env testEnv) expectFeatureDeployment(extra ...string) {
	env.t.Helper()
	env.publishMessage("curfew-scaledown", `{"tick":true}`)
	env.publishMessage("curfew-scaleup", `{"tick":true}`)
	env.expectExitCode(1, "curfew doctor").expectContains(env.t, "gcloud secrets versions add curfew-webhook-payments")
	env.runShell(addTeamWebhook)
	env.expectDeployment(func(reference *testenv.Env) { reference.DeployWithConsole(testenv.EnvironmentConfig) }, extra...)
	env.runShell("curfew doctor").expectContains(env.t, "ok         IAP of curfew-console", "ok         grants of curfewDatabaseOperator in pay-dev")
}

func TestScriptAddsAndRemovesTheOptionalFeatures(t *testing.T) {
	env := newFeatureEnv(t, requireTools(t))
	empty := listSettings(env.Env)
	env.Deploy(requestOnlyConfig)
	env.runShell(deployCommand+" --yes --console --console-member user:"+testenv.Owner).expectContains(t, "The console is at https://curfew-console-")
	env.expectFeatureDeployment()
	env.expectNoWrites(func() { env.runShell(deployCommand) })

	t.Log("A database that the config no longer names loses its grant.")
	env.writeFile("curfew.yaml", strings.Replace(testenv.EnvironmentConfig, ", pay-dev/cache-db", "", 1))
	env.runShell(deployCommand + " --yes")
	if grants := strings.Join(listSettings(env.Env), "\n"); strings.Contains(grants, "cache-db") || !strings.Contains(grants, "main-db") {
		t.Errorf("expected a grant for main-db and none for cache-db:\n%s", grants)
	}

	env.runShell("curfew release --yes && " + undeployCommand + " --yes")
	if diff := cmp.Diff(excludeLines(empty, "/services/"), excludeLines(listSettings(env.Env), "googleapis.com", "ops-tools-curfew-audit ")); diff != "" {
		t.Errorf("undeploy left more than the audit bucket (-expected +actual):\n%s", diff)
	}
}

func TestModuleDeploysTheOptionalFeatures(t *testing.T) {
	tools := requireTools(t)
	env := newFeatureEnv(t, tools)
	env.configureTofu(tools)
	const tofu = `tofu -chdir="$CHECKOUT/deploy/terraform/example" `
	env.setVariables("TF_VAR_project=ops-tools", "TF_VAR_region=europe-west3", "TF_VAR_config_file="+filepath.Join(env.dir, "curfew.yaml"),
		`TF_VAR_notify=["dev@example.com"]`, "TF_VAR_webhook_url="+env.url+testenv.WebhookPath, "TF_VAR_webhook_version=1",
		`TF_VAR_console_members=["user:dev@example.com"]`)
	env.runShell(tofu + "init && " + tofu + "apply -auto-approve")
	env.expectFeatureDeployment("ops-tools-curfew-source ")
	env.runShell(tofu + "plan -detailed-exitcode")

	t.Log("A database that is removed from the config keeps its grant until the user revokes it.")
	env.writeFile("curfew.yaml", strings.Replace(testenv.EnvironmentConfig, ", pay-dev/cache-db", "", 1))
	env.expectExitCode(1, tofu+"plan").expectContains(t, "former_grants", "pay-dev/databases/cache-db")
	if plan := env.runShell(tofu + `plan -var 'former_grants=["pay-dev/databases/cache-db"]'`).stdout; strings.Contains(plan, "# module.curfew.google_project_iam_member") {
		t.Errorf("the plan should change no binding:\n%s", plan)
	}
	env.expectNoUnexpectedRequests()
}
