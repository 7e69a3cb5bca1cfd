package scenario

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/state"
)

// stateSample is a state object and its summary metadata, as the first release wrote them.
// The fields are decoded independently of the product's codec.
type stateSample struct {
	data, summary string

	ClusterID string `json:"cluster_id"`
	Saved     struct {
		Pools   map[string]struct{ Groups []string }
		Pending []struct {
			Operation string
			Change    struct {
				Pool  string
				Nodes int
			}
		}
	}
	Seq    int64
	Outbox struct{ Records []struct{ ID string } }
}

func readStateSample(t *testing.T, phase string) stateSample {
	t.Helper()
	data, err := os.ReadFile("../../shared/state/testdata/v1/" + phase + ".json")
	if err != nil {
		t.Fatal(err)
	}
	summary, err := os.ReadFile("testdata/v1/" + phase + ".summary.json")
	if err != nil {
		t.Fatal(err)
	}
	sample := stateSample{data: string(data), summary: string(summary)}
	if err := json.Unmarshal(data, &sample, json.MatchCaseInsensitiveNames(true)); err != nil {
		t.Fatal(err)
	}
	return sample
}

// newSampleCluster returns the cluster of the samples before its sleep, with the identity in sample.
func newSampleCluster(sample stateSample) emulator.Cluster {
	c := newDevCluster(regional,
		emulator.NewPool("main", 3),
		emulator.NewPool("nap-e2", 1).WithAutoprovisioning(),
		emulator.NewPool("ssd", 1).WithLocalSSD(),
		emulator.NewPool("web", 2, 1, 0).WithAutoscaling(0, 5).WithInitialNodeCount(1),
	).WithNAP()
	c.ID = sample.ClusterID
	for i, pool := range c.Pools {
		for zoneIndex, group := range sample.Saved.Pools[pool.Name].Groups {
			url := fmt.Sprintf("projects/pay-dev/zones/europe-west3-%c/instanceGroupManagers/%s", 'a'+zoneIndex, group)
			c.Pools[i].InstanceGroupURLs = append(c.Pools[i].InstanceGroupURLs, url)
		}
	}
	return c
}

// applySleep returns c with autoscaling and auto-provisioning disabled, and with the pools in sizes resized.
func applySleep(c emulator.Cluster, sizes map[string][]int) emulator.Cluster {
	c.Pools, c.Autoscaling = slices.Clone(c.Pools), new(*c.Autoscaling)
	c.Autoscaling.Enabled = false
	for i, pool := range c.Pools {
		c.Pools[i].Autoscaling = nil
		if poolSizes, ok := sizes[pool.Name]; ok {
			c.Pools[i].Sizes, c.Pools[i].InitialNodeCount = poolSizes, 0
		}
	}
	return c
}

// startPendingOperations starts the resizes that are pending in sample, and substitutes their operation names.
func (env *testEnv) startPendingOperations(sample *stateSample) {
	for _, pending := range sample.Saved.Pending {
		env.expectNoError(env.Cloud.NewActor(owner).Resize(regional, pending.Change.Pool, pending.Change.Nodes))
		writes := env.Cloud.GetHistory().Writes
		replacer := strings.NewReplacer(pending.Operation, writes[len(writes)-1].Operation)
		sample.data, sample.summary = replacer.Replace(sample.data), replacer.Replace(sample.summary)
	}
}

func TestUpgradeFromFormat1Samples(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, phase, start string
		sizes              map[string][]int // of the pools that curfew had resized
		// If isRunning is false, the pending operations have ended and GKE no longer lists them.
		isRunning bool
	}{
		{"awake", "awake", "Tue 06:50", nil, false},
		{"asleep", "asleep", "Mon 23:05", map[string][]int{"main": {0}, "nap-e2": {0}, "web": {0}}, false},
		{"sleeping with running operations", "sleeping", "Mon 20:02", nil, true},
		{"sleeping with expired operations", "sleeping", "Mon 23:05", map[string][]int{"main": {0}, "nap-e2": {0}, "web": {0}}, false},
		{"waking with running operations", "waking", "Mon 23:12", map[string][]int{"main": {3}, "nap-e2": {1}, "web": {0}}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			sample := readStateSample(t, test.phase)
			original := newSampleCluster(sample)
			current := original
			if test.phase != "awake" {
				current = applySleep(original, test.sizes)
			}
			runScenario(t, envOptions{start: test.start, clusters: []emulator.Cluster{current}}, func(env *testEnv) {
				expected := env.initialClusters[original.FullName()]
				expected.Autoscaling = original.Autoscaling
				for i, pool := range original.Pools {
					expected.Pools[i].Autoscaling, expected.Pools[i].InitialNodeCount = pool.Autoscaling, pool.InitialNodeCount
				}
				env.initialClusters[original.FullName()] = expected
				if test.isRunning {
					env.startPendingOperations(&sample)
				}
				if test.phase == "waking" {
					env.expectNoError(env.Cloud.NewActor(owner).ResizeGroup(regional, "web", "europe-west3-a", 2))
				}
				env.expectNoError(env.Cloud.NewActor(owner).PutObject(sandbox.Project.StateBucket(), "clusters/"+regional+".json",
					[]byte(sample.data), map[string]string{"summary": sample.summary}))

				wakeDay := "Tue"
				switch test.phase {
				case "waking":
					env.deliverAllTicks.Store(true)
					env.advanceUntil("Mon 23:45")
					env.deliverAllTicks.Store(false)
					env.expectSampleRestored()
				case "awake":
					env.expectNoChangesDuring(func() { env.advanceUntil("Tue 19:59") })
					wakeDay = "Wed"
				}
				env.advanceUntil(wakeDay + " 06:00")
				env.expectPhase(regional, state.Asleep)
				if count := env.Cloud.CountRunningNodes(regional); count != 3 {
					env.Errorf("%d nodes run during the sleep, expected the 3 of the skipped pool", count)
				}
				env.advanceUntil(wakeDay + " 07:00")
				env.expectSampleRestored()
				env.expectDifferences()
				env.expectRecordsContinue(sample)
			})
		})
	}
}

func (env *testEnv) expectSampleRestored() {
	env.Helper()
	env.expectRestored(regional)
	env.expectNodeCounts(regional, "main", 3, 3, 3)
	env.expectNodeCounts(regional, "nap-e2", 1, 1, 1)
	env.expectNodeCounts(regional, "ssd", 1, 1, 1)
	env.expectNodeCounts(regional, "web", 2, 1, 0)
}

// expectRecordsContinue checks that the outbox of sample was delivered, and that later sequence numbers have no gap.
func (env *testEnv) expectRecordsContinue(sample stateSample) {
	env.Helper()
	records, err := env.ListRecords()
	env.expectNoError(err)
	records = slices.DeleteFunc(records, func(r audit.Record) bool { return r.Seq == 0 })
	for _, queued := range sample.Outbox.Records {
		if !slices.ContainsFunc(records, func(r audit.Record) bool { return r.ID == queued.ID }) {
			env.Errorf("record %s of the outbox is not in the audit bucket", queued.ID)
		}
	}
	if expected := len(sample.Outbox.Records) + int(env.readState(regional).Seq-sample.Seq); len(records) != expected {
		env.Errorf("%d records have a sequence number, expected %d", len(records), expected)
	}
}
