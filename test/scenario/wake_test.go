package scenario

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
)

// newFleet returns clustersPerProject clusters in each of projectCount projects, and the project IDs.
func newFleet(projectCount, clustersPerProject int) (clusters []emulator.Cluster, ids []string) {
	for p := range projectCount {
		ids = append(ids, fmt.Sprintf("team-%02d", p+1))
		for c := range clustersPerProject {
			clusters = append(clusters, newDevCluster(fmt.Sprintf("%s/europe-west3-a/dev-%d", ids[p], c+1)))
		}
	}
	return clusters, ids
}

func TestDelayedAndLostWakeMessages(t *testing.T) {
	t.Parallel()
	clusters, projects := newFleet(12, 5)
	runScenario(t, envOptions{start: "Mon 19:30", clusters: clusters, config: newLabelConfig("", projects...)}, func(env *testEnv) {
		env.advanceUntil("Tue 06:44")
		var lateOnce sync.Once
		env.Cloud.SetDeliveryPolicy(func(m emulator.Message) []time.Duration {
			delay := time.Duration(0)
			if strings.Contains(string(m.Data), "team-01") {
				lateOnce.Do(func() { delay = 27 * time.Minute })
			}
			if strings.HasSuffix(m.Topic, "scaleup") && strings.Contains(string(m.Data), "team-02") && m.PublishTime.In(berlin).Hour() < 7 {
				return nil
			}
			return []time.Duration{delay}
		})
		env.advanceUntil("Tue 07:10")
		for _, c := range clusters {
			env.expectNodeCounts(c.FullName(), "main", 3)
		}
		env.expectNoChangesDuring(func() { env.advanceUntil("Tue 07:30") })
		env.expectAlerts(alert.LateWake, "55 of 60")
		lateCount := 0
		for _, r := range env.listRecords(audit.Wake, audit.Succeeded) {
			if r.NodesRunningAt.After(r.ReadyBy) {
				lateCount++
			}
		}
		if lateCount != 5 {
			env.Errorf("%d wakes are recorded as late, expected 5", lateCount)
		}
	})
}

func TestResizeIsAcceptedButNoVMBoots(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Mon 22:00")
		clearFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.BootFailure})
		env.advanceUntil("Tue 07:00")
		env.expectAlerts(alert.LateWake, "key")
		env.advanceUntil("Tue 11:00")
		env.expectPhase(dev, state.Waking)
		env.expectSavedSize(dev, "3")
		clearFault()
		env.advanceUntil("Tue 12:05")
		env.expectRestored(dev)
		env.expectAlerts(alert.LateWake, "0 of 1")
		if n := len(env.listRecords(audit.Alert, audit.Cleared)); n != 1 {
			env.Errorf("%d recoveries, expected 1", n)
		}
	})
}

func TestProvisioningFailureInOnePool(t *testing.T) {
	t.Parallel()
	const other = "pay-dev/europe-west3-a/other"
	clusters := []emulator.Cluster{newDevCluster(dev, emulator.NewPool("a-gpu", 1), emulator.NewPool("main", 3).WithAutoscaling(1, 5)), newDevCluster(other)}
	for name, kind := range map[string]emulator.ProvisioningFaultKind{"stockout": emulator.Stockout, "asynchronous quota error": emulator.QuotaExceeded, "synchronous quota error": emulator.QuotaRejected} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{clusters: clusters}, func(env *testEnv) {
				env.advanceUntil("Mon 22:00")
				clearFault := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Kind: kind, Cluster: dev, Pool: "a-gpu"})
				env.advanceUntil("Tue 07:00")
				env.expectNodeCounts(dev, "main", 3)
				env.expectRestored(other)
				if !env.Cloud.IsAutoscalerActive(dev, "main") {
					env.Error("the failure of pool a-gpu blocks the autoscaling restore of pool main")
				}
				env.expectCommand("status", 1, "a-gpu")
				before := len(env.listChanges())
				env.advanceUntil("Tue 09:00")
				clearFault()
				env.advanceUntil("Tue 10:10")
				for _, write := range env.listChanges()[before:] {
					if write.Pool != "a-gpu" {
						env.Errorf("%s was changed again", write.Resource)
					}
				}
				env.expectNodeCounts(dev, "a-gpu", 1)
				env.advanceUntil("Wed 07:00")
				env.expectRestored(dev)
				env.expectEachChangeRecordedOnce()
			})
		})
	}
}

func TestIncompleteWakeDoesNotOverwriteSnapshot(t *testing.T) {
	t.Parallel()
	for name, pool := range map[string]emulator.Pool{"fixed": emulator.NewPool("main", 2), "autoscaled": emulator.NewPool("main", 2).WithAutoscaling(0, 4)} {
		t.Run(name, func(t *testing.T) {
			forEachBehavior(t, envOptions{clusters: []emulator.Cluster{newDevCluster(regional, pool)}}, func(env *testEnv) {
				env.advanceUntil("Mon 22:00")
				clearFaultB := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Zone: "europe-west3-b"})
				clearFaultC := env.Cloud.InjectProvisioningFault(emulator.ProvisioningFault{Zone: "europe-west3-c"})
				env.advanceUntil("Tue 12:00")
				env.expectNodeCounts(regional, "main", 2, 0, 0)
				env.expectCommand("status dev", 1, "europe-west3-b", "europe-west3-c")
				if env.Cloud.IsAutoscalerActive(regional, "main") != (name == "autoscaled") {
					env.Error("the stockout blocks the autoscaling restore")
				}
				env.advanceUntil("Tue 22:00")
				env.expectNodeCounts(regional, "main", 0, 0, 0)
				env.expectSavedSize(regional, "2/2/2")
				clearFaultB()
				clearFaultC()
				env.advanceUntil("Wed 07:00")
				env.expectNodeCounts(regional, "main", 2, 2, 2)
				env.expectRestored(regional)
				env.expectEachChangeRecordedOnce()
			})
		})
	}
}

func TestAutoscalerDoesNotStartFromZero(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{clusters: []emulator.Cluster{newDevCluster(dev, emulator.NewPool("main", 3).WithAutoscaling(1, 5).WithInitialNodeCount(0))}}, func(env *testEnv) {
		env.advanceUntil("Tue 06:00")
		env.expectNodeCounts(dev, "main", 0)
		env.advanceUntil("Tue 07:00")
		env.expectNodeCounts(dev, "main", 3)
		env.expectRestored(dev)
	})
}

// The deployment tests cover doctor and the alert policy for missing heartbeats.
func TestDirectWakeDuringSchedulerAndTriggerOutage(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Fri 12:00"}, func(env *testEnv) {
		env.advanceUntil("Sat 10:10")
		env.expectNoError(env.Cloud.PauseJob(sandbox.GetJobName(deployment.ScaleUp), true))
		paused := time.Now()
		for _, trigger := range env.Triggers {
			trigger.SetUnavailable(true)
		}
		env.advanceUntil("Mon 08:00")
		for _, line := range env.parseLog() {
			if line.Heartbeat != "" && line.Time.After(paused) {
				env.Fatalf("unexpected heartbeat at %s, during the outage", line.Time)
			}
		}
		env.expectNodeCounts(dev, "main", 0)
		env.expectCommand("status", 1)
		env.expectCommand("wake --all --direct", 0)
		env.expectNodeCounts(dev, "main", 3)
		env.expectRestored(dev)
	})
}
