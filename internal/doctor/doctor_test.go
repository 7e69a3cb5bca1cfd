package doctor_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/deploy"
	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/test/testenv"
)

const (
	projectName, location = testenv.ProjectResource, testenv.Location
	config                = "version: 1\ntargets:\n  - {project: pay-dev, location: europe-west3, cluster: dev}\n"
)

type (
	testEnv = testenv.Env
	JSON    = testenv.JSON
)

func newHealthyEnv(t *testing.T) *testEnv {
	env := testenv.New(t, emulator.Options{})
	env.Deploy(config)
	synctest.Sleep(90 * time.Second)
	return env
}

func runChecks(t *testing.T, env *testEnv, caller string) doctor.Report {
	t.Helper()
	report, err := doctor.Diagnose(t.Context(), env.NewServices(caller), testenv.Region)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func listSubjects(r doctor.Report, status doctor.Status) (all []string) {
	for _, result := range r.Results {
		if result.Status == status {
			all = append(all, result.Subject)
		}
	}
	return all
}

func newAPICall(method, path string, body JSON) func(*testEnv) {
	return func(env *testEnv) { env.CallAPI(method, path, body) }
}

func newRevocation(resource, account string) func(*testEnv) {
	return func(env *testEnv) { env.Plane.Revoke(resource, deploy.GetAccountEmail(testenv.Project, account)) }
}

// newAPICallByField calls each resource that has value in field, for resources with generated IDs.
func newAPICallByField(field, value, method, path string, body JSON) func(*testEnv) {
	return func(env *testEnv) {
		for name, r := range env.Plane.ListResources() {
			if r.GetString(field) == value {
				env.CallAPI(method, fmt.Sprintf(path, name), body)
			}
		}
	}
}

func TestHealthyDeploymentPassesEveryCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newHealthyEnv(t)
		before := env.Plane.ListChanges()
		if report := runChecks(t, env, testenv.Owner); report.CountByStatus(doctor.StatusOK) != len(report.Results) || len(report.Results) == 0 {
			t.Errorf("failed %q, unchecked %q", listSubjects(report, doctor.StatusFailed), listSubjects(report, doctor.StatusUnchecked))
		}
		if diff := cmp.Diff(before, env.Plane.ListChanges()); diff != "" {
			t.Errorf("doctor changed something:\n%s", diff)
		}
	})
}

func TestInjectedFaultFailsExactlyOneCheck(t *testing.T) {
	const (
		patch    = http.MethodPatch
		function = "cloudfunctions/v2/" + location + "/functions/curfew-scaleup?updateMask="
		scaler   = "iam/v1/projects/pay-dev/roles/curfewScaler_ops_tools"
		job      = "cloudscheduler/v1/" + location + "/jobs/curfew-scaleup"
		policy   = "userLabels.curfew"
	)
	for name, c := range map[string]struct {
		injectFault  func(*testEnv)
		subject, fix string
	}{
		"an API is disabled":              {newAPICall("POST", "serviceusage/v1/"+projectName+"/services/container.googleapis.com:disable", nil), "APIs", "services enable container.googleapis.com --project"},
		"an account is disabled":          {newAPICall("POST", "iam/v1/"+projectName+"/serviceAccounts/"+deploy.GetAccountEmail(testenv.Project, "curfew-scaleup")+":disable", nil), "account curfew-scaleup", "service-accounts enable"},
		"retries are disabled":            {newAPICall(patch, function+"eventTrigger.retryPolicy", nil), "function curfew-scaleup", "--retry"},
		"the timeout is short":            {newAPICall(patch, function+"serviceConfig.timeoutSeconds", nil), "function curfew-scaleup", "--timeout=540s"},
		"the entry point is wrong":        {newAPICall(patch, function+"buildConfig.entryPoint", JSON{"buildConfig": JSON{"entryPoint": "ScaleDown"}}), "function curfew-scaleup", "--entry-point=ScaleUp"},
		"the project variable is missing": {newAPICall(patch, function+"serviceConfig.environmentVariables", nil), "function curfew-scaleup", "CURFEW_PROJECT=ops-tools"},
		"the trigger may not invoke":      {newRevocation(location+"/services/curfew-audit", "curfew-trigger"), "grants on function curfew-audit", "add-iam-policy-binding curfew-audit --region=europe-west3 --role=roles/run.invoker"},
		"anyone may publish": {func(env *testEnv) {
			env.Plane.Grant(projectName+"/topics/curfew-scaledown", "roles/pubsub.publisher", "allUsers")
		}, "grants on topic curfew-scaledown", "remove-iam-policy-binding"},
		"the ack deadline is short":         {newAPICallByField("topic", projectName+"/topics/curfew-scaleup", patch, "pubsub/v1/%s", JSON{"updateMask": "ackDeadlineSeconds", "subscription": JSON{"ackDeadlineSeconds": 10}}), "trigger of curfew-scaleup", "--ack-deadline=600"},
		"a job is paused":                   {newAPICall("POST", job+":pause", nil), "job curfew-scaleup", "jobs resume curfew-scaleup"},
		"a job has attributes":              {newAPICall(patch, job+"?updateMask=pubsubTarget.attributes", JSON{"pubsubTarget": JSON{"attributes": JSON{"all": "true"}}}), "job curfew-scaleup", "--clear-attributes"},
		"a job has another time zone":       {newAPICall(patch, job+"?updateMask=timeZone", JSON{"timeZone": "Asia/Tokyo"}), "job curfew-scaleup", "--time-zone=UTC"},
		"a job is missing":                  {newAPICall("DELETE", job, nil), "job curfew-scaleup", "jobs create pubsub"},
		"a job has the wrong schedule":      {newAPICall(patch, job+"?updateMask=schedule", JSON{"schedule": "*/30 * * * *"}), "job curfew-scaleup", "--schedule='* * * * *'"},
		"state is not versioned":            {newAPICall(patch, "storage/v1/b/ops-tools-curfew-state", JSON{"versioning": JSON{"enabled": false}}), "bucket ops-tools-curfew-state", "--versioning"},
		"live state would expire":           {newAPICall(patch, "storage/v1/b/ops-tools-curfew-state", JSON{"lifecycle": JSON{"rule": []JSON{{"action": JSON{"type": "Delete"}, "condition": JSON{"age": 30}}}}}), "bucket ops-tools-curfew-state", "daysSinceNoncurrentTime"},
		"records are not retained":          {newAPICall(patch, "storage/v1/b/ops-tools-curfew-audit", JSON{"retentionPolicy": nil}), "bucket ops-tools-curfew-audit", "--retention-period"},
		"state may not be written":          {newRevocation("projects/_/buckets/ops-tools-curfew-state", "curfew-scaleup"), "grants on bucket ops-tools-curfew-state", "roles/curfewObjectEditor"},
		"a target's grant is missing":       {newRevocation("projects/pay-dev", "curfew-scaleup"), "right to scale clusters in pay-dev", "projects add-iam-policy-binding pay-dev"},
		"a target's role lacks permissions": {newAPICall(patch, scaler+"?updateMask=includedPermissions", nil), "role curfewScaler_ops_tools in pay-dev", "container.clusters.update"},
		"a target's role is deleted":        {newAPICall("DELETE", scaler, nil), "role curfewScaler_ops_tools in pay-dev", "roles undelete"},
		"Audit may delete records":          {newAPICall(patch, "iam/v1/"+projectName+"/roles/curfewObjectAppender?updateMask=includedPermissions", JSON{"includedPermissions": deploy.LoadManifest().Roles["curfewObjectEditor"].Permissions}), "role curfewObjectAppender in ops-tools", "roles update"},
		"a sink is disabled":                {newAPICall(patch, "logging/v2/projects/pay-dev/sinks/curfew-ops-tools?updateMask=disabled", JSON{"disabled": true}), "log sink in pay-dev", "--no-disabled"},
		"the webhook is disabled":           {newAPICall("POST", "secretmanager/v1/"+projectName+"/secrets/curfew-webhook/versions/1:disable", nil), "secret curfew-webhook", "secrets versions add"},
		"a metric is missing":               {newAPICall("DELETE", "logging/v2/"+projectName+"/metrics/curfew_scaleup_ticks", nil), "metric curfew_scaleup_ticks", "metrics create"},
		"an alert has no recipient":         {newAPICallByField(policy, "late_wake", patch, "monitoring/v3/%s?updateMask=notificationChannels", nil), "alert late_wake", "/notificationChannels/"},
		"an alert is disabled":              {newAPICallByField(policy, "night_watch", patch, "monitoring/v3/%s?updateMask=enabled", JSON{"enabled": false}), "alert night_watch", `"enabled":true`},
		"an alert is missing":               {newAPICallByField(policy, "scaleup_silent", "DELETE", "monitoring/v3/%s", nil), "alert scaleup_silent", "policies create"},
		"the config is invalid":             {func(env *testEnv) { env.SetConfig("version: 1\ntargets: 7\n") }, "config", "curfew apply"},
		"the config is missing": {func(env *testEnv) {
			env.ExpectNoError(env.Cloud.NewActor("").DeleteObject(testenv.Project.StateBucket(), "config.yaml"))
		}, "config", "curfew apply"},
		"ticks are dropped": {dropTicks, "last tick of curfew-scaledown", "logging read"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := newHealthyEnv(t)
				c.injectFault(env)
				report := runChecks(t, env, testenv.Owner)
				if diff := cmp.Diff([]string{c.subject}, append(listSubjects(report, doctor.StatusFailed), listSubjects(report, doctor.StatusUnchecked)...)); diff != "" {
					t.Fatalf("checks that did not pass (-expected +actual):\n%s", diff)
				}
				for _, result := range report.Results {
					if result.Subject == c.subject && (result.Status != doctor.StatusFailed || !strings.Contains(fmt.Sprint(result.Fix), c.fix)) {
						t.Errorf("actual %+v, expected a failure whose fix contains %q", result, c.fix)
					}
				}
			})
		})
	}
}

func dropTicks(env *testEnv) {
	env.Cloud.SetTickFilter(func(job string, _ time.Time) bool { return !strings.HasSuffix(job, "scaledown") })
	synctest.Sleep(6 * time.Minute)
}

func TestEveryAlertCheckFailsWhenOnlyChannelIsDisabled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newHealthyEnv(t)
		newAPICallByField("type", "email", http.MethodPatch, "monitoring/v3/%s?updateMask=enabled", JSON{"enabled": false})(env)
		if actual, expected := runChecks(t, env, testenv.Owner).CountByStatus(doctor.StatusFailed), len(deploy.LoadManifest().Alerts); actual != expected {
			t.Errorf("%d failed checks, expected %d", actual, expected)
		}
	})
}

func TestProjectRemovedFromConfigIsCheckedWhileClusterIsAsleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newHealthyEnv(t)
		_, err := env.Cloud.Publish(testenv.Project.Topic(deployment.ScaleDown), []byte(`{"cluster":"dev"}`), nil)
		env.ExpectNoError(err)
		synctest.Sleep(5 * time.Minute)
		env.SetConfig("version: 1\ntargets: []\n")
		newRevocation("projects/pay-dev", "curfew-scaleup")(env)
		if diff := cmp.Diff([]string{"right to scale clusters in pay-dev"}, listSubjects(runChecks(t, env, testenv.Owner), doctor.StatusFailed)); diff != "" {
			t.Errorf("failed checks (-expected +actual):\n%s", diff)
		}
	})
}

func TestUnreadableResourcesAreUnchecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := runChecks(t, newHealthyEnv(t), "no-access@example.com")
		for _, result := range report.Results {
			if result.Status != doctor.StatusUnchecked || result.Detail == "" || len(result.Fix) > 0 {
				t.Errorf("actual %+v, expected StatusUnchecked, with the reason and no fix", result)
			}
		}
	})
}

func TestAPIDisabledInQuotaProjectIsNotReportedAsMissingDeployment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newHealthyEnv(t)
		env.Plane.AddProject("personal")
		env.Plane.SetBehavior(control.Behavior{QuotaProject: "personal"})
		_, err := doctor.Diagnose(t.Context(), env.NewServices(testenv.Owner), "")
		for _, expected := range []string{"has not been used in project personal", "set-quota-project ops-tools"} {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("error is %v, expected it to contain %q", err, expected)
			}
		}
	})
}

func TestProjectWithoutDeploymentReturnsError(t *testing.T) {
	env := testenv.New(t, emulator.Options{})
	if _, err := doctor.Diagnose(t.Context(), env.NewServices(testenv.Owner), ""); err == nil || !strings.Contains(err.Error(), "no curfew function found") {
		t.Errorf("actual %v", err)
	}
}
