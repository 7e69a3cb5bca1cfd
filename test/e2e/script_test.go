package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
	"example.com/curfew/test/testenv"
)

const (
	deployCommand     = `"$CHECKOUT/scripts/deploy.sh" --project ops-tools --region europe-west3 --config curfew.yaml`
	undeployCommand   = `"$CHECKOUT/scripts/undeploy.sh" --project ops-tools`
	requestOnlyConfig = "version: 1\ntargets:\n  - {project: pay-dev, location: europe-west3, cluster: dev}\n"
)

// buildAsleepConfig returns a config whose only awake window is in three days.
func buildAsleepConfig() string {
	return fmt.Sprintf("version: 1\nschedules:\n  rarely: {timezone: UTC, awake: [%q]}\n", time.Now().UTC().AddDate(0, 0, 3).Format("Mon")+" 07:00-08:00") +
		"targets:\n  - {project: pay-dev, location: europe-west3, cluster: dev, schedule: rarely}\n"
}

// All steps share one test because a deploy takes a minute with the real gcloud.
func TestScriptFromEmptyProjectToUndeploy(t *testing.T) {
	env := newTestEnv(t, requireTools(t))
	empty := listSettings(env.Env)
	original, _ := env.Cloud.GetCluster(testenv.Cluster)
	program := sync.OnceValue(func() string {
		f, ok := env.Plane.GetFunction(testenv.Location + "/functions/curfew-scaledown")
		if !ok {
			t.Fatal("ScaleDown is not deployed")
		}
		return buildWithBuildpack(t, f.Source)
	})
	runFunctionsAsProcesses(t, env.Env, program)
	env.writeFile("curfew.yaml", buildAsleepConfig())
	env.writeFile("webhook.txt", "\ufeff"+env.url+testenv.WebhookPath+"\r\n")

	t.Log("The first run is interrupted during the IAM bindings; the second declines the config prompt.")
	env.interruptAfterChanges(deployCommand+" --webhook-file webhook.txt --yes", 12)
	declined := env.expectExitCode(1, "echo n | "+deployCommand+" --webhook-file webhook.txt")
	declined.expectContains(t, "gcloud functions deploy curfew-scaleup", testenv.Cluster, "the config was not applied")
	if strings.Contains(declined.combined, testenv.WebhookPath) {
		t.Errorf("the output shows the webhook's URL:\n%s", declined.combined)
	}
	if _, stored := env.Cloud.GetObject(testenv.Project.StateBucket(), store.ConfigName); stored {
		t.Fatal("the config was stored although the answer was no")
	}
	program()

	t.Log("The third run completes, and the fourth changes nothing.")
	env.runShell(deployCommand + " --yes")
	env.expectReferenceDeployment()
	env.expectNoWrites(func() { env.runShell(deployCommand + " --webhook-file webhook.txt") })

	t.Log("A tick puts the cluster to sleep, so undeploy fails.")
	env.runShell("for job in scaledown scaleup; do gcloud scheduler jobs run curfew-$job --location europe-west3 --project ops-tools; done")
	env.waitForPhase(state.Asleep, 0)
	env.waitForRecord(audit.Sleep, audit.BySchedule)
	env.expectNoWrites(func() {
		env.expectExitCode(1, undeployCommand+" --yes").expectContains(t, testenv.Cluster, "curfew release")
	})
	env.runShell("curfew doctor").expectContains(t, "checks passed")

	t.Log("A wake request restores the cluster.")
	env.runShell("gcloud pubsub topics publish curfew-scaleup --project ops-tools --attribute cluster=dev,for=2h")
	env.waitForPhase(state.Awake, 10)
	env.waitForRecord(audit.Wake, audit.ByRequest)
	if restored, _ := env.Cloud.GetCluster(testenv.Cluster); !cmp.Equal(original.ExtractSettings(), restored.ExtractSettings()) {
		t.Errorf("the cluster changed (-before +after):\n%s", cmp.Diff(original.ExtractSettings(), restored.ExtractSettings()))
	}

	t.Log("An external resize in the target project reaches the audit log through the log sink.")
	env.runShell("gcloud container clusters resize dev --node-pool main --num-nodes 3 --location europe-west3 --project pay-dev --async")
	env.waitForRecord(audit.Resize, audit.External)
	env.ExpectNoDenials()

	env.expectDoctorFixesRepairDeployment()
	env.expectOwnerCommandsWork()

	t.Log("After a release, undeploy leaves only the audit bucket.")
	env.runShell("curfew release --yes")
	records := len(env.ListAuditRecords())
	env.expectNoWrites(func() { env.expectExitCode(1, "echo n | "+undeployCommand) })
	env.runShell(undeployCommand + " --yes")
	remaining := excludeLines(listSettings(env.Env), "/services/", "projects/web-dev")
	if diff := cmp.Diff(excludeLines(empty, "/services/"), excludeLines(slices.Clone(remaining), "ops-tools-curfew-audit ")); diff != "" {
		t.Errorf("undeploy left more than the audit bucket (-expected +actual):\n%s", diff)
	}
	if others := excludeLines(listSettings(env.Env), "/services/", "ops-tools-curfew-audit "); strings.Contains(strings.Join(others, "\n"), "curfew") {
		t.Errorf("undeploy left curfew resources:\n%s", strings.Join(others, "\n"))
	}
	if actual := len(env.ListAuditRecords()); actual < records {
		t.Errorf("%d of %d records are left", actual, records)
	}
	env.expectNoWrites(func() { env.runShell(undeployCommand + " --yes") })
	if strays := env.Cloud.ListUnexpectedRequests(); len(strays) > 0 {
		t.Errorf("unexpected requests to non-emulator hosts: %q", strays)
	}
}

// interruptAfterChanges runs line and interrupts it after the given number of changes.
func (env testEnv) interruptAfterChanges(line string, changes int) {
	cmd := env.newCommand("exec " + line)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	expectNoError(env.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	waitUntil(env.t, "the deploy has made changes", func() bool { return len(ended) > 0 || len(env.Plane.ListChanges()) >= changes })
	if len(ended) > 0 {
		env.t.Fatalf("the deploy ended early: %v\n%s", <-ended, &output)
	}
	expectNoError(env.t, cmd.Process.Signal(os.Interrupt))
	if <-ended == nil {
		env.t.Fatal("the deploy succeeded although it was interrupted")
	}
}

// expectDoctorFixesRepairDeployment misconfigures many resources and runs doctor's fixes in a shell.
func (env testEnv) expectDoctorFixesRepairDeployment() {
	env.t.Log("Doctor's fixes repair the failed checks.")
	const projectName, scaler = testenv.ProjectResource, "iam/v1/projects/pay-dev/roles/curfewScaler_ops_tools"
	type JSON = testenv.JSON
	env.ExpectNoError(env.Cloud.PauseJob(testenv.Location+"/jobs/curfew-scaleup", true))
	env.CallAPI(http.MethodPatch, "cloudscheduler/v1/"+testenv.Location+"/jobs/curfew-scaledown?updateMask=schedule,pubsubTarget.attributes",
		JSON{"schedule": "*/30 * * * *", "pubsubTarget": JSON{"attributes": JSON{"dry_run": "true"}}})
	env.Plane.Grant(testenv.Location+"/services/curfew-scaledown", "roles/run.invoker", "allUsers")
	env.CallAPI(http.MethodPatch, "cloudfunctions/v2/"+testenv.Location+"/functions/curfew-audit?updateMask=eventTrigger.retryPolicy", JSON{})
	env.CallAPI(http.MethodPatch, scaler+"?updateMask=includedPermissions", JSON{"includedPermissions": []string{"container.clusters.get"}})
	env.CallAPI(http.MethodDelete, scaler, nil)
	env.CallAPI(http.MethodPost, "iam/v1/"+projectName+"/serviceAccounts/curfew-build@ops-tools.iam.gserviceaccount.com:disable", nil)
	env.CallAPI(http.MethodPatch, "storage/v1/b/ops-tools-curfew-work", JSON{"lifecycle": nil, "iamConfiguration": JSON{"publicAccessPrevention": "inherited"}})
	env.CallAPI(http.MethodPatch, "storage/v1/b/ops-tools-curfew-audit", JSON{"retentionPolicy": nil})
	env.CallAPI(http.MethodPatch, "logging/v2/projects/pay-dev/sinks/curfew-ops-tools?updateMask=disabled", JSON{"disabled": true})
	env.CallAPI(http.MethodPatch, "logging/v2/"+projectName+"/metrics/curfew_scaleup_ticks?updateMask=filter", JSON{"filter": "severity>=ERROR"})
	for name, resource := range env.Plane.ListResources() {
		if resource.GetString("userLabels.curfew") == "late_wake" {
			env.CallAPI(http.MethodPatch, "monitoring/v3/"+name+"?updateMask=notificationChannels", JSON{})
		} else if strings.HasSuffix(resource.GetString("topic"), "/curfew-scaleup") {
			env.CallAPI(http.MethodPatch, "pubsub/v1/"+name, JSON{"updateMask": "ackDeadlineSeconds", "subscription": JSON{"ackDeadlineSeconds": 10}})
		}
	}
	env.writeFile("fixes.sh", env.expectExitCode(1, `curfew doctor | sed -n 's/^ *fix: //p'`).stdout)
	env.runShell(`fixes=$PWD/fixes.sh; cd "$CHECKOUT"; bash -e "$fixes"`)
	env.runShell("curfew doctor")
	env.expectReferenceDeployment()
}

// expectOwnerCommandsWork adds a target project in which the deployer can only view clusters.
func (env testEnv) expectOwnerCommandsWork() {
	env.t.Log("The commands printed for the owner of a target project work.")
	env.Plane.AddProject("web-dev")
	env.Plane.Grant("projects/web-dev", "roles/container.clusterViewer", testenv.Owner)
	env.ExpectNoError(env.Cloud.AddClusters(emulator.NewCluster("web-dev/us-east1-b/web", emulator.NewPool("main", 1))))
	config := string(must(os.ReadFile(filepath.Join(env.dir, "curfew.yaml")))(env.t))
	env.writeFile("curfew.yaml", config+"  - {project: web-dev, location: us-east1-b, cluster: web}\n")
	_, commands, _ := strings.Cut(env.expectExitCode(1, deployCommand+" --yes").stdout, "# For the owner")
	env.writeFile("owner.sh", strings.Join(slices.DeleteFunc(strings.Split(commands, "\n"), func(line string) bool { return !strings.HasPrefix(line, "gcloud ") }), "\n"))
	env.expectExitCode(2, "curfew doctor").expectContains(env.t, "unchecked  right to scale clusters in web-dev")

	env.Plane.Grant("projects/web-dev", "roles/owner", testenv.Owner)
	env.runShell("bash -e owner.sh")
	env.runShell("curfew doctor").expectContains(env.t, "ok         right to scale clusters in web-dev")
}

func TestScriptWithoutGcloudOrLogin(t *testing.T) {
	env := newTestEnv(t, requireTools(t))
	env.writeFile("curfew.yaml", requestOnlyConfig)
	env.expectNoWrites(func() {
		env.expectExitCode(2, "unset CLOUDSDK_AUTH_ACCESS_TOKEN CLOUDSDK_CORE_ACCOUNT; "+deployCommand).expectContains(t, "gcloud auth login")
		env.runShell(`mkdir bare; ln -s "$(command -v bash)" "$(command -v dirname)" bare`)
		env.expectExitCode(2, "PATH=$PWD/bare; "+deployCommand).expectContains(t, "gcloud is not on PATH")
		env.expectExitCode(2, "PATH=$PWD/bare; unset CURFEW_BIN; "+deployCommand).expectContains(t, "Go is not on PATH")
		env.writeFile("dry.sh", env.runShell("PATH=$PWD/bare; "+deployCommand+" --dry-run").stdout)
	})
	env.runShell("shellcheck --shell=sh --severity=warning dry.sh")
}

func TestScriptsPassShellcheck(t *testing.T) {
	newTestEnv(t, requireTools(t)).runShell(`cd "$CHECKOUT"; shellcheck --external-sources scripts/*.sh`)
}
