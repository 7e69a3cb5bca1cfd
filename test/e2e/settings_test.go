package e2e

import (
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/internal/install"
	"example.com/curfew/test/testenv"
)

// ignoredFields may differ between equivalent deployments: generated IDs, timestamps,
// tool-specific labels, and defaults that only one tool sets explicitly.
var ignoredFields = strings.Fields(`name etag uniqueId timeCreated updated metageneration effectiveTime scheduleTime lastAttemptTime status
	source deployment-tool goog-terraform-provisioned curfew-source clientSpecifiedPayloadChecksum`)

// listSettings returns one line for each setting of each resource in both projects.
func listSettings(baseEnv *testenv.Env) []string {
	resources := baseEnv.Plane.ListResources()
	for list, key := range map[string]string{
		"storage/v1/b?project=" + string(testenv.Project):  "items",
		"pubsub/v1/" + testenv.ProjectResource + "/topics": "topics",
		"cloudscheduler/v1/" + testenv.Location + "/jobs":  "jobs",
	} {
		items, _ := baseEnv.CallAPI(http.MethodGet, list, nil)[key].([]any)
		for _, item := range items {
			resources[control.Resource(item.(map[string]any)).GetString("name")] = item.(map[string]any)
		}
	}
	// Replace generated IDs with a field that identifies the resource's purpose.
	var renames []string
	for name, resource := range resources {
		for kind, field := range map[string]string{"alertPolicies": "userLabels.curfew", "notificationChannels": "labels.email_address", "subscriptions": "topic"} {
			if path.Base(path.Dir(name)) == kind {
				renames = append(renames, name+" ", path.Dir(name)+"/"+path.Base(resource.GetString(field))+" ")
			}
		}
	}

	var lines []string
	for name, resource := range resources {
		if resource["deleted"] != true {
			var plain any
			data, _ := json.Marshal(resource)
			baseEnv.ExpectNoError(json.Unmarshal(data, &plain))
			lines = append(append(lines, name+" exists "), flattenJSON(name+" ", plain)...)
		}
	}
	for name, policy := range baseEnv.Plane.ListPolicies() {
		for _, b := range policy.Bindings {
			for _, member := range b.Members {
				lines = append(lines, fmt.Sprintf("%s grants %s to %s %s ", name, b.Role, member, b.Condition.Expression))
			}
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimSpace(strings.NewReplacer(renames...).Replace(line))
	}
	slices.Sort(lines)
	return lines
}

func flattenJSON(prefix string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(ignoredFields, key) {
				lines = append(lines, flattenJSON(prefix+"."+key, value[key])...)
			}
		}
	case []any:
		for _, item := range value {
			lines = append(lines, flattenJSON(prefix+"[]", item)...)
		}
	default:
		if value != nil && value != false && value != "" && value != 0.0 {
			lines = append(lines, fmt.Sprintf("%s = %v ", prefix, strings.TrimPrefix(fmt.Sprint(value), "Etc/")))
		}
	}
	return lines
}

func excludeLines(lines []string, substrings ...string) []string {
	return slices.DeleteFunc(lines, func(line string) bool {
		return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(line, substring) })
	})
}

// expectReferenceDeployment compares the deployment with that of [testenv.Env.Deploy], so the
// script, the Terraform module and the tests without tools all use equivalent deployments.
func (env testEnv) expectReferenceDeployment(extra ...string) {
	env.t.Helper()
	env.expectDeployment(func(reference *testenv.Env) { reference.Deploy("") }, extra...)
}

// expectDeployment compares the deployment with the one that deploy creates, ignoring the lines that contain one of extra.
func (env testEnv) expectDeployment(deploy func(*testenv.Env), extra ...string) {
	t, baseEnv := env.t, env.Env
	t.Helper()
	reference := testenv.New(t, emulator.Options{Time: emulator.ManualTime})
	deploy(reference)
	if diff := cmp.Diff(excludeLines(listSettings(reference), extra...), excludeLines(listSettings(baseEnv), extra...)); diff != "" {
		t.Errorf("the deployment differs from the manifest (-expected +actual):\n%s", diff)
	}

	tree := os.DirFS(env.checkout)
	for _, name := range []string{"curfew-scaledown", "curfew-scaleup", "curfew-audit"} {
		f, _ := baseEnv.Plane.GetFunction(testenv.Location + "/functions/" + name)
		var uploaded []string
		expectNoError(t, fs.WalkDir(f.Source, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				uploaded = append(uploaded, name)
			}
			return err
		}))
		if diff := cmp.Diff(must(install.ListSourceFiles(tree))(t), uploaded); diff != "" {
			t.Errorf("the files uploaded for %s (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestListSettingsDetectsOneChangedSetting(t *testing.T) {
	newDeployedEnv := func() *testenv.Env {
		baseEnv := testenv.New(t, emulator.Options{Time: emulator.ManualTime})
		baseEnv.Deploy("")
		return baseEnv
	}
	reference := listSettings(newDeployedEnv())
	for path, change := range map[string]testenv.JSON{
		"cloudfunctions/v2/" + testenv.Location + "/functions/curfew-audit?updateMask=serviceConfig.maxInstanceCount": {"serviceConfig": testenv.JSON{"maxInstanceCount": 7}},
		"cloudscheduler/v1/" + testenv.Location + "/jobs/curfew-scaleup?updateMask=schedule":                          {"schedule": "*/2 * * * *"},
		"storage/v1/b/ops-tools-curfew-state": {"versioning": nil},
	} {
		baseEnv := newDeployedEnv()
		if diff := cmp.Diff(reference, listSettings(baseEnv)); diff != "" {
			t.Fatalf("two equal deployments differ:\n%s", diff)
		}
		if baseEnv.CallAPI(http.MethodPatch, path, change); slices.Equal(reference, listSettings(baseEnv)) {
			t.Errorf("a change to %s is not detected", path)
		}
	}
}
