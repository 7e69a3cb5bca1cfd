package e2e

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator/control"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/testenv"
)

// The test reads the state object by the keys that the runbook documents.
func TestRunbookRestoresClusterWithGcloudOnly(t *testing.T) {
	env := newTestEnv(t, requireTools(t))
	env.Deploy(requestOnlyConfig)
	original, _ := env.Cloud.GetCluster(testenv.Cluster)
	env.publishMessage("curfew-scaledown", `{"cluster":"dev"}`)
	env.waitForPhase(state.Asleep, 0)
	for _, name := range []string{"curfew-scaledown", "curfew-scaleup"} {
		env.CallAPI("DELETE", "cloudfunctions/v2/"+testenv.Location+"/functions/"+name, nil)
	}

	blocks := regexp.MustCompile("(?s)\n```sh\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/runbook.md"))(t)), -1)
	read, resize, autoscale, versions := blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1]
	env.setVariables("PROJECT=pay-dev", "LOCATION=europe-west3", "CLUSTER=dev")
	var object control.Resource
	expectNoError(t, json.Unmarshal([]byte(env.runShell(read).stdout), &object))
	env.runShell(versions).expectContains(t, "dev.json#")
	for _, pool := range []string{"main", "web"} {
		entry, largest := "saved.pools."+pool+".", 0.0
		for _, nodes := range object.Get(entry + "nodes").(map[string]any) {
			largest = max(largest, nodes.(float64))
		}
		env.setVariables("POOL="+pool, fmt.Sprint("NODES=", largest), "MIN=0"+object.GetString(entry+"autoscaling.min"),
			"MAX="+object.GetString(entry+"autoscaling.max"), "POLICY="+object.GetString(entry+"autoscaling.location_policy"))
		if object.Get(entry+"lowered") == true {
			env.runShell(resize)
		}
		if object.Get(entry+"paused") == true {
			env.runShell(autoscale)
		}
	}
	restored, _ := env.Cloud.GetCluster(testenv.Cluster)
	if diff := cmp.Diff(original.GetPool("web").Autoscaling, restored.GetPool("web").Autoscaling); diff != "" || env.Cloud.CountRunningNodes(testenv.Cluster) != 12 {
		t.Errorf("%d nodes run, expected 12; autoscaling (-before +after):\n%s", env.Cloud.CountRunningNodes(testenv.Cluster), diff)
	}
}
