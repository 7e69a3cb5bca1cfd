package doctor_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/test/testenv"
)

func TestEachFaultOfAnOptionalFeatureFailsItsCheck(t *testing.T) {
	const console = location + "/services/curfew-console"
	agent := "service-" + emulator.GetProjectNumber(string(testenv.Project)) + "@gcp-sa-iap.iam.gserviceaccount.com"
	for name, test := range map[string]struct {
		misconfigure func(*testEnv)
		subjects     []string
	}{
		"none":             {func(*testEnv) {}, nil},
		"IAP is off":       {newAPICall(http.MethodPatch, "run/v2/"+console+"?updateMask=iapEnabled", JSON{}), []string{"IAP of curfew-console"}},
		"no invoker check": {newAPICall(http.MethodPatch, "run/v2/"+console+"?updateMask=invokerIamDisabled", JSON{"invokerIamDisabled": true}), []string{"IAP of curfew-console"}},
		"no invoker":       {func(env *testEnv) { env.Plane.Revoke(console, agent) }, []string{"grants on function curfew-console"}},
		"public invoker":   {func(env *testEnv) { env.Plane.Grant(console, "roles/run.invoker", "allUsers") }, []string{"grants on function curfew-console"}},
		"public member": {
			func(env *testEnv) {
				env.Plane.Grant(projectName+"/iap_web/cloud_run-europe-west3/services/curfew-console", "roles/iap.httpsResourceAccessor", "allUsers")
			},
			[]string{"members of curfew-console"},
		},
		"no audience": {
			newAPICall(http.MethodPatch, "cloudfunctions/v2/"+location+"/functions/curfew-console?updateMask=serviceConfig.environmentVariables", JSON{}),
			[]string{"function curfew-console", "IAP of curfew-console"},
		},
		"private endpoint": {
			func(env *testEnv) {
				env.ExpectNoError(env.Cloud.SetAccess(testenv.Cluster, emulator.Access{PublicIP: true, AuthorizedNetworks: true}))
			},
			[]string{"Kubernetes endpoints in pay-dev"},
		},
		"another database": {
			func(env *testEnv) {
				env.SetConfig(strings.Replace(testenv.EnvironmentConfig, "cache-db", "production-db", 1))
			},
			[]string{"grants of curfewDatabaseOperator in pay-dev", "unused grants in pay-dev"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				env := testenv.New(t, emulator.Options{})
				env.DeployWithConsole(testenv.EnvironmentConfig)
				synctest.Sleep(90 * time.Second)
				test.misconfigure(env)
				report := runChecks(t, env, testenv.Owner)
				if diff := cmp.Diff(test.subjects, append(listSubjects(report, doctor.StatusFailed), listSubjects(report, doctor.StatusUnchecked)...)); diff != "" {
					t.Errorf("the checks that did not pass (-expected +actual):\n%s", diff)
				}
			})
		})
	}
}
