package scenario

import (
	"bytes"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/alert"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

const devStateObject = "clusters/" + dev + ".json"

func TestDuplicateSleepRequest(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]time.Duration{"delayed duplicate": 6 * time.Minute, "simultaneous duplicate": 0} {
		t.Run(name, func(t *testing.T) {
			forEachBehavior(t, envOptions{config: newNameConfig(dev, "")}, func(env *testEnv) {
				env.Cloud.SetDeliveryPolicy(func(emulator.Message) []time.Duration { return []time.Duration{0, gap} })
				env.publishMessage(deployment.ScaleDown, `{"cluster":"dev"}`)
				env.advanceUntil("Mon 12:15")
				env.expectNodeCounts(dev, "main", 0)
				env.expectSavedSize(dev, "3")
				for _, object := range env.Cloud.GetHistory().Objects {
					if bytes.Contains(object.Data, []byte(`"initial_node_count": 3`)) {
						if first := env.listChanges()[0]; !object.Time.Before(first.Time) {
							env.Errorf("the snapshot was stored at %s, expected before the first change at %s", object.Time, first.Time)
						}
						break
					}
				}
				env.publishMessage(deployment.ScaleUp, `{"cluster":"dev"}`)
				env.advanceUntil("Mon 12:35")
				env.expectNodeCounts(dev, "main", 3)
				env.expectRestored(dev)
				env.expectEachChangeRecordedOnce()
				if n := len(env.listChanges()); n != 2 {
					env.Errorf("%d operations, expected 1 for the sleep and 1 for the wake", n)
				}
			})
		})
	}
}

func TestCrashAtTheEndOfAWake(t *testing.T) {
	t.Parallel()
	forEachBehavior(t, envOptions{}, func(env *testEnv) {
		env.advanceUntil("Tue 06:40")
		var crashed atomic.Bool
		env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
			if c.Method == "storage.objects.insert" && c.Caller == sandbox.GetServiceAccount(deployment.ScaleUp) && env.Cloud.CountRunningNodes(dev) == 3 && !crashed.Swap(true) {
				return emulator.Fault{Kind: emulator.FaultError, Kill: true}
			}
			return emulator.Fault{}
		})
		env.advanceUntil("Tue 06:51")
		if env.expectRestored(dev); !crashed.Load() {
			env.Fatal("the wake never crashed")
		}
		env.advanceUntil("Tue 12:00")
		env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 5))
		env.advanceUntil("Tue 21:00")
		env.expectNodeCounts(dev, "main", 0)
		env.expectSavedSize(dev, "5")
		env.advanceUntil("Wed 07:00")
		env.expectNodeCounts(dev, "main", 5)
		env.expectEachChangeRecordedOnce()
	})
}

func TestSavedSizeCannotBeRead(t *testing.T) {
	t.Parallel()
	bucket := sandbox.Project.StateBucket()
	newer := []byte(`{"format": 2, "shapes": {"main": [3]}}`)
	for name, test := range map[string]struct {
		corrupt    func(emulator.Actor) error
		unreadable bool
	}{
		"deleted":      {corrupt: func(a emulator.Actor) error { return a.DeleteObject(bucket, devStateObject) }},
		"truncated":    {func(a emulator.Actor) error { return a.CorruptObject(bucket, devStateObject) }, true},
		"newer format": {func(a emulator.Actor) error { return a.PutObject(bucket, devStateObject, newer, nil) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{start: "Fri 12:00"}, func(env *testEnv) {
				env.advanceUntil("Sat 10:10")
				env.expectNoError(test.corrupt(env.Cloud.NewActor(owner)))
				corrupted, _ := env.Cloud.GetObject(bucket, devStateObject)
				env.advanceUntil("Mon 07:00")
				env.expectNodeCounts(dev, "main", 3)
				env.expectDifferences("recovered the version of")
				env.expectEachChangeRecordedOnce()
				if !test.unreadable {
					return
				}
				env.expectAlerts(alert.LostState, "cannot be read")
				env.advanceUntil("Mon 21:00")
				env.expectNodeCounts(dev, "main", 3)
				if live, _ := env.Cloud.GetObject(bucket, devStateObject); live.Generation != corrupted.Generation {
					env.Error("the unreadable state object was overwritten")
				}
				env.expectNoError(env.Cloud.NewActor(owner).DeleteObject(bucket, devStateObject))
				env.advanceUntil("Mon 22:10")
				env.expectNodeCounts(dev, "main", 0)
				env.advanceUntil("Tue 07:00")
				env.expectRestored(dev)
				env.expectEachChangeRecordedOnce()
			})
		})
	}
	t.Run("no version left, with fallback_size", func(t *testing.T) {
		runScenario(t, envOptions{config: newLabelConfig("pools: {main: {fallback_size: 2}}", "pay-dev")}, func(env *testEnv) {
			env.advanceUntil("Mon 22:10")
			env.expectNoError(env.Cloud.NewActor(owner).PurgeObject(bucket, devStateObject))
			env.advanceUntil("Tue 07:00")
			env.expectNodeCounts(dev, "main", 2)
			env.expectPhase(dev, state.Awake)
			env.expectDifferences("fallback_size")
			env.expectAlerts(alert.LostState)
		})
	})
	t.Run("no version left, and no fallback_size", func(t *testing.T) {
		runScenario(t, envOptions{}, func(env *testEnv) {
			env.advanceUntil("Mon 22:10")
			env.expectNoError(env.Cloud.NewActor(owner).PurgeObject(bucket, devStateObject))
			env.advanceUntil("Wed 07:10")
			env.expectPhase(dev, state.Waking)
			env.expectAlerts(alert.LostState, "no snapshot exists")
			env.expectCommand("status", 1, "no snapshot exists")
			env.expectNoError(env.Cloud.NewActor(owner).Resize(dev, "main", 4))
			env.advanceUntil("Wed 07:40")
			env.expectPhase(dev, state.Awake)
			env.advanceUntil("Thu 07:00")
			env.expectNodeCounts(dev, "main", 4)
		})
	})
}

func TestLabelRemovedDuringSleep(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Fri 12:00"}, func(env *testEnv) {
		env.advanceUntil("Sat 10:00")
		env.expectNoError(env.Cloud.NewActor(owner).SetLabels(dev, nil))
		env.advanceUntil("Mon 06:44")
		env.expectNodeCounts(dev, "main", 0)
		env.advanceUntil("Mon 07:00")
		env.expectNodeCounts(dev, "main", 3)
		env.expectNoChangesDuring(func() { env.advanceUntil("Mon 23:00") })
	})
}

func TestTargetOrConfigRemovedDuringSleep(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*testEnv) error{
		"target": func(env *testEnv) error { return env.SetConfig(schedules) },
		"config": func(env *testEnv) error {
			return env.Cloud.NewActor(owner).DeleteObject(sandbox.Project.StateBucket(), store.ConfigName)
		},
	} {
		t.Run(name, func(t *testing.T) {
			const held = "pay-dev/europe-west3-a/held"
			config := newNameConfig(held, "") + "- {projects: [pay-dev], labels: {env: dev}, schedule: berlin}\n"
			runScenario(t, envOptions{clusters: []emulator.Cluster{newDevCluster(dev), newDevCluster(held)}, config: config}, func(env *testEnv) {
				env.publishMessage(deployment.ScaleDown, `{"cluster":"held"}`)
				env.advanceUntil("Mon 22:10")
				env.expectNodeCounts(held, "main", 0)
				env.expectNoError(remove(env))
				env.advanceUntil("Mon 22:40")
				env.expectRestored(held) // it has no stored wake time
				env.expectNodeCounts(dev, "main", 0)
				env.advanceUntil("Tue 07:00")
				env.expectRestored(dev)
			})
		})
	}
}

func TestSkipProtectAndDryRunNeverBlockAWake(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"skip":    newLabelConfig("pools: {main: {skip: true}}", "pay-dev"),
		"dry_run": newLabelConfig("dry_run: true", "pay-dev"),
		"protect": newLabelConfig("", "pay-dev") + "protect: {labels: {env: dev}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{}, func(env *testEnv) {
				env.advanceUntil("Mon 22:10")
				env.expectNodeCounts(dev, "main", 0)
				env.expectNoError(env.SetConfig(config))
				env.advanceUntil("Tue 07:00")
				env.expectRestored(dev)
				env.expectNoChangesDuring(func() { env.advanceUntil("Wed 08:00") })
			})
		})
	}
}

func TestDeletedStateOfUnselectedClusterIsRecovered(t *testing.T) {
	t.Parallel()
	for name, deselect := range map[string]func(*testEnv) error{
		"label removed":   func(env *testEnv) error { return env.Cloud.NewActor(owner).SetLabels(dev, nil) },
		"project removed": func(env *testEnv) error { return env.SetConfig(schedules) },
		"invalid config":  func(env *testEnv) error { return env.SetConfig("invalid") },
	} {
		for phase, deletedAt := range map[state.Phase]string{state.Sleeping: "Mon 20:25", state.Asleep: "Mon 22:10"} {
			if phase == state.Sleeping && name == "label removed" {
				continue // GKE rejects a label update during the drain
			}
			t.Run(name+" while "+string(phase), func(t *testing.T) {
				runScenario(t, envOptions{start: "Mon 19:30"}, func(env *testEnv) {
					env.expectNoError(env.Cloud.SetDrainDuration(dev, "main", 40*time.Minute))
					env.advanceUntil(deletedAt)
					env.expectPhase(dev, phase)
					env.expectNoError(env.Cloud.NewActor(owner).DeleteObject(sandbox.Project.StateBucket(), devStateObject))
					env.expectNoError(deselect(env))
					env.advanceUntil("Tue 06:44")
					env.expectNodeCounts(dev, "main", 0)
					env.advanceUntil("Tue 07:00")
					env.expectNodeCounts(dev, "main", 3)
					env.expectPhase(dev, state.Awake)
					env.expectDifferences("was deleted")
					env.expectEachChangeRecordedOnce()
				})
			})
		}
	}
}

func TestReleaseWakesClusterWhoseStateWasDeleted(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{start: "Mon 19:30"}, func(env *testEnv) {
		env.advanceUntil("Mon 22:05")
		env.expectNoError(env.Cloud.NewActor(owner).DeleteObject(sandbox.Project.StateBucket(), devStateObject))
		env.expectCommand("release --yes", 0)
		env.expectNodeCounts(dev, "main", 3)
		env.expectRestored(dev)
	})
}
