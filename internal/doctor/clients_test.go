package doctor_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestFunctionsDoNotLinkDeploymentClients(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "example.com/curfew").Output()
	dependencies := strings.Fields(string(output))
	if err != nil || !slices.Contains(dependencies, "google.golang.org/api/compute/v1") {
		t.Fatalf("listing the functions' dependencies: %d packages, error %v", len(dependencies), err)
	}
	for api := range strings.FieldsSeq("cloudfunctions/v2 iam/v1 logging/v2 monitoring/v3 pubsub/v1 run/v1 serviceusage/v1") {
		if slices.Contains(dependencies, "google.golang.org/api/"+api) {
			t.Errorf("the functions link google.golang.org/api/%s, which only the CLI needs", api)
		}
	}
}
