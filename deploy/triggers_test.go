package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/test/testenv"
)

// The last step of a deploy is `curfew apply`, so this covers all three commands.
func TestApplyRepairsWhatDoctorReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := testenv.New(t, emulator.Options{})
		env.Deploy(shortSleepConfig)
		synctest.Sleep(90 * time.Second)
		for name, resource := range env.Plane.ListResources() {
			if resource.Get("ackDeadlineSeconds") != nil {
				env.CallAPI(http.MethodPatch, "pubsub/v1/"+name, testenv.JSON{"updateMask": "ackDeadlineSeconds", "subscription": testenv.JSON{"ackDeadlineSeconds": 10}})
			}
		}
		env.CallAPI(http.MethodPatch, "cloudscheduler/v1/"+testenv.Location+"/jobs/curfew-scaledown?updateMask=pubsubTarget.attributes",
			testenv.JSON{"pubsubTarget": testenv.JSON{"attributes": testenv.JSON{"all": "true"}}})

		if output := runCLI(t, env, 1, "doctor"); strings.Count(output, "ack deadline of 10 s") != 3 || !strings.Contains(output, "has message attributes") {
			t.Errorf("doctor does not report three ack deadlines and the attributes:\n%s", output)
		}
		applyLine := "apply --yes " + writeConfigFile(t)
		if output := runCLI(t, env, 0, applyLine); strings.Count(output, "from 10 s to 600 s") != 3 || !strings.Contains(output, "drop its attributes") {
			t.Errorf("apply does not list three ack deadlines and the attributes:\n%s", output)
		}
		runCLI(t, env, 0, "doctor")
		if output := runCLI(t, env, 0, applyLine); !strings.Contains(output, "Nothing to change") {
			t.Errorf("the second apply is not a no-op:\n%s", output)
		}
	})
}

func TestApplyWorksWithoutPubSubPermissions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := testenv.New(t, emulator.Options{})
		env.Deploy("version: 1\ntargets: []\n")
		synctest.Sleep(2 * time.Second)
		env.Cloud.SetAuthorizer(func(caller, permission, resource string) bool {
			return (caller != testenv.Owner || !strings.HasPrefix(permission, "pubsub.")) && env.Plane.IsAllowed(caller, permission, resource)
		})
		if output := runCLI(t, env, 0, "apply --yes "+writeConfigFile(t)); !strings.Contains(output, "ack deadlines were not checked") || !strings.Contains(output, "Applied") {
			t.Errorf("expected a warning and an applied config:\n%s", output)
		}
	})
}

func writeConfigFile(t *testing.T) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "curfew.yaml")
	if err := os.WriteFile(name, []byte(shortSleepConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}
