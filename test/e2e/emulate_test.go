package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGcloudSleepsAndWakesEmulatedCluster(t *testing.T) {
	const fleet = `[{
		"name": "dev", "location": "europe-west3", "locations": ["europe-west3-a", "europe-west3-b"],
		"selfLink": "https://container.googleapis.com/v1/projects/pay-dev/locations/europe-west3/clusters/dev",
		"nodePools": [{"name": "web", "initialNodeCount": 2, "autoscaling": {"enabled": true, "minNodeCount": 1, "maxNodeCount": 5, "locationPolicy": "BALANCED"}}]
	}]`
	term := startEmulate(t, requireTools(t), "--fleet fleet.json --config curfew.yaml", map[string]string{"curfew.yaml": requestOnlyConfig, "fleet.json": fleet})

	run := func(line string) string { return term.runShell(". ./emulator.env; " + line).stdout }
	describePool := func() string {
		return run("gcloud container node-pools describe web --cluster dev --location europe-west3 --project pay-dev | grep -v ^etag:")
	}
	publish := func(line, phase string) {
		run("gcloud pubsub topics publish " + line)
		waitUntil(t, "the cluster is "+phase, func() bool { return strings.Contains(run("sleep 1; curfew status --json"), `"phase": "`+phase+`"`) })
	}

	before := describePool()
	publish(`curfew-scaledown --message '{"cluster":"dev","reason":"end of day"}'`, "asleep")
	if asleep := describePool(); strings.Contains(asleep, "initialNodeCount") || strings.Contains(asleep, "maxNodeCount") || !strings.Contains(before, "initialNodeCount: 2") {
		t.Errorf("the pool was not scaled down:\n%s", cmp.Diff(before, asleep))
	}
	publish("curfew-scaleup --attribute cluster=dev,for=2h", "awake")
	if diff := cmp.Diff(before, describePool()); diff != "" {
		t.Errorf("the pool changed (-before +after):\n%s", diff)
	}
	waitUntil(t, "the sleep is in the history", func() bool { return strings.Contains(run("sleep 1; curfew history --json"), "end of day") })
}
