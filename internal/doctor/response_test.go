package doctor_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"os"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/doctor"
	"example.com/curfew/test/testenv"
)

// jsonReport is the stable part of `doctor --json`. Free text is reduced to its presence.
type jsonReport struct {
	Results []struct {
		Subject string    `json:"subject"`
		Status  string    `json:"status"`
		Detail  *string   `json:"detail"`
		Fix     *[]string `json:"fix"`
	} `json:"findings"`
	Terraform *bool `json:"terraform"`
}

// decodeStatuses decodes a report, rejecting unknown keys, and returns the status and the optional keys of each subject.
func decodeStatuses(t *testing.T, data []byte) map[string]string {
	t.Helper()
	var report jsonReport
	if err := json.Unmarshal(data, &report, json.RejectUnknownMembers(true)); err != nil || report.Terraform == nil {
		t.Fatalf("decoding the report: error %v, terraform %v", err, report.Terraform)
	}
	statuses := map[string]string{}
	for _, result := range report.Results {
		statuses[result.Subject] = result.Status
		if result.Detail != nil {
			statuses[result.Subject] += " detail"
		}
		if result.Fix != nil {
			statuses[result.Subject] += " fix"
		}
	}
	return statuses
}

// testdata/v1/report.json is the output of the first release for the same deployment.
func TestJSONKeysAndValuesMatchFirstRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := newHealthyEnv(t)
		env.CallAPI(http.MethodPost, "cloudscheduler/v1/"+location+"/jobs/curfew-scaleup:pause", nil)
		env.Plane.Revoke("projects/"+testenv.TargetProject, testenv.Owner)
		report, err := doctor.Diagnose(t.Context(), env.NewServices(testenv.Owner), "")
		env.ExpectNoError(err)
		actual, err := json.Marshal(report, jsontext.WithIndent("  "))
		env.ExpectNoError(err)
		expected, err := os.ReadFile("testdata/v1/report.json")
		env.ExpectNoError(err)
		if diff := cmp.Diff(decodeStatuses(t, expected), decodeStatuses(t, actual)); diff != "" {
			t.Errorf("results (-expected +actual):\n%s", diff)
		}
	})
}
