package deploy_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/cli"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/test/testenv"
)

// Fake time starts at midnight, so the cluster is asleep from 00:10 until 04:00.
const shortSleepConfig = `version: 1
schedules:
  office: {timezone: UTC, awake: ["Mon-Sun 00:00-00:10", "Mon-Sun 04:00-09:00"]}
targets:
  - {project: pay-dev, location: europe-west3, cluster: dev, schedule: office}
`

// newSleepingEnv returns a deployment at 00:30, with the cluster asleep.
func newSleepingEnv(t *testing.T) *testenv.Env {
	env := testenv.New(t, emulator.Options{})
	env.Deploy(shortSleepConfig)
	synctest.Sleep(30*time.Minute + 30*time.Second)
	if nodes, notifications := env.Cloud.CountRunningNodes(testenv.Cluster), env.Plane.ListNotifications(); nodes > 0 || len(notifications) > 0 {
		t.Fatalf("after the sleep: %d nodes and alerts %v, expected none", nodes, notifications)
	}
	return env
}

// expectAlerts expects exactly one notification to the owner for each alert in ids.
func expectAlerts(t *testing.T, env *testenv.Env, ids ...string) {
	t.Helper()
	var expected, actual []string
	for _, id := range ids {
		expected = append(expected, deploy.LoadManifest().Alerts[id].Title+" to "+testenv.Owner)
	}
	for _, notifications := range env.Plane.ListNotifications() {
		actual = append(actual, notifications.Policy+" to "+strings.Join(notifications.To, ", "))
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("alerts (-expected +actual):\n%s", diff)
	}
}

func runCLI(t *testing.T, env *testenv.Env, expectedStatus int, line string) string {
	t.Helper()
	var out bytes.Buffer
	cliEnv := cli.Environment{Stdout: &out, Stderr: &out, Getenv: func(string) string { return "" }, Connection: new(env.NewConnection(testenv.Owner))}
	if status := cli.Run(t.Context(), strings.Fields(line+" --project "+string(testenv.Project)), cliEnv); status != expectedStatus {
		t.Fatalf("curfew %s: exit status %d, expected %d\n%s", line, status, expectedStatus, &out)
	}
	return out.String()
}

func TestStoppedScaleUpIsAlertedAndDirectWakeWorks(t *testing.T) {
	for name, c := range map[string]struct {
		injectFault    func(*testenv.Env)
		expectedOutput string
	}{
		"the job is paused": {
			func(env *testenv.Env) {
				env.ExpectNoError(env.Cloud.PauseJob(testenv.Location+"/jobs/curfew-scaleup", true))
			},
			"job curfew-scaleup: is paused",
		},
		"the trigger may not invoke the function": {
			func(env *testenv.Env) {
				env.Plane.Revoke(testenv.Location+"/services/curfew-scaleup", deploy.GetAccountEmail(testenv.Project, deploy.TriggerAccount))
			},
			"grants on function curfew-scaleup: curfew-trigger@ops-tools.iam.gserviceaccount.com lacks run.invoker",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newSleepingEnv(t)
				c.injectFault(env)
				synctest.Sleep(26 * time.Minute)
				expectAlerts(t, env, "scaleup_silent")
				if out := runCLI(t, env, 1, "doctor"); !strings.Contains(out, c.expectedOutput) {
					t.Errorf("doctor output does not contain %q:\n%s", c.expectedOutput, out)
				}

				synctest.Sleep(4 * time.Hour)
				expectAlerts(t, env, "scaleup_silent")
				runCLI(t, env, 0, "wake --all --direct")
				if actual := env.Cloud.CountRunningNodes(testenv.Cluster); actual != 10 {
					t.Errorf("%d nodes run after a direct wake, expected 10", actual)
				}
			})
		})
	}
}

func TestDelayedMetricDoesNotAlert(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newSleepingEnv(t)
		env.Plane.SetBehavior(control.Behavior{MetricDelay: 10 * time.Minute})
		synctest.Sleep(30 * time.Minute)
		expectAlerts(t, env)
	})
}

func TestFunctionThatNeverRanIsAlerted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := testenv.New(t, emulator.Options{})
		env.Deploy(shortSleepConfig)
		env.ExpectNoError(env.Cloud.PauseJob(testenv.Location+"/jobs/curfew-scaledown", true))
		synctest.Sleep(12 * time.Minute)
		expectAlerts(t, env, "scaledown_silent")
	})
}

func TestWakeCheckAlertsOnMissingPermissionBeforeWake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newSleepingEnv(t)
		env.Plane.Revoke("projects/"+testenv.TargetProject, deploy.GetAccountEmail(testenv.Project, string(deployment.ScaleUp)))
		synctest.Sleep(3 * time.Hour)
		expectAlerts(t, env, "night_watch")
		if out := runCLI(t, env, 1, "doctor"); !strings.Contains(out, "fix: gcloud projects add-iam-policy-binding pay-dev") {
			t.Errorf("doctor output does not contain the fix:\n%s", out)
		}
	})
}

func TestIncompleteWakeIsAlertedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newSleepingEnv(t)
		env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout})
		synctest.Sleep(5 * time.Hour)
		expectAlerts(t, env, "late_wake")
	})
}
