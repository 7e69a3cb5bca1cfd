package e2e

import (
	"encoding/json/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
	"example.com/curfew/test/testenv"
)

// Both changes use the same account, so only the operation IDs distinguish them.
func TestHistoryDistinguishesGcloudResizeFromDirectChanges(t *testing.T) {
	env := newTestEnv(t, requireTools(t))
	// With the autoscaled pool skipped, the sleep need not wait a minute for its autoscaler.
	env.Deploy("{version: 1, targets: [{project: pay-dev, location: europe-west3, cluster: dev, pools: {web: {skip: true}}}]}")
	env.runShell("curfew sleep dev --direct")
	if nodes := env.Cloud.GetNodes(testenv.Cluster)["main"].RunningCounts(); env.getPhase() != state.Asleep || slices.Max(nodes) > 0 {
		t.Fatalf("the cluster is %s, with %v nodes in main", env.getPhase(), nodes)
	}
	env.runShell("gcloud container clusters resize dev --node-pool main --num-nodes 1 --location europe-west3 --project pay-dev")
	env.waitForRecord(audit.Resize, audit.External)
	env.runShell("curfew wake dev --direct")
	env.waitForRecord(audit.Wake, audit.ByRequest)

	var records []audit.Record
	expectNoError(t, json.Unmarshal([]byte(env.runShell("curfew history dev --json").stdout), &records))
	expected, actual, external := map[string]int{}, map[string]int{}, 0
	for _, write := range env.Cloud.GetHistory().Writes {
		if write.Operation != "" {
			expected[write.Operation] = 1
		}
	}
	for _, r := range records {
		if r.Operation != "" {
			actual[r.Operation]++
		}
		if r.Cause == audit.External {
			external++
		}
	}
	if diff := cmp.Diff(expected, actual); diff != "" || external != 1 {
		t.Errorf("%d records are external; records of each operation (-expected +actual):\n%s", external, diff)
	}
	env.runShell("curfew history dev --cause external").expectContains(t, "to 1 per zone; by "+testenv.Owner)
	env.runShell("curfew history --verify").expectContains(t, "Gaps: 0.")
}
