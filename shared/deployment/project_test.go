package deployment

import (
	"strings"
	"testing"
)

func TestValidProjectKeepsItsBucketNames(t *testing.T) {
	project, err := ParseProject("ops-tools")
	actual := strings.Join([]string{project.StateBucket(), project.AuditBucket(), project.WorkBucket()}, " ")
	if expected := "ops-tools-curfew-state ops-tools-curfew-audit ops-tools-curfew-work"; err != nil || actual != expected {
		t.Errorf("buckets are %q with error %v, expected %q", actual, err, expected)
	}
}

func TestProjectThatCannotPrefixBucketNameIsRejected(t *testing.T) {
	for id, expected := range map[string]string{"example.com:ops": "domain-scoped", "goog-tools": `start with "goog"`, "Ops Tools": "project ID"} {
		if _, err := ParseProject(id); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("ParseProject(%q) returned %v, expected an error that contains %q", id, err, expected)
		}
	}
}
