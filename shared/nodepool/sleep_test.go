package nodepool

import (
	"errors"
	"slices"
	"testing"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

func TestGetSkipReason(t *testing.T) {
	for name, test := range map[string]struct {
		pool      cluster.NodePool
		skip      *bool
		isSkipped bool
	}{
		"default":                         {},
		"skip: true":                      {skip: new(true), isSkipped: true},
		"local SSD":                       {pool: cluster.NodePool{HasRawLocalSSD: true}, isSkipped: true},
		"local SSD with skip: false":      {pool: cluster.NodePool{HasRawLocalSSD: true}, skip: new(false)},
		"unresizable despite skip: false": {pool: cluster.NodePool{UnresizableReason: "TPU"}, skip: new(false), isSkipped: true},
	} {
		if reason := GetSkipReason(test.pool, config.Pool{Skip: test.skip}); (reason != "") != test.isSkipped {
			t.Errorf("%s: the skip reason is %q", name, reason)
		}
	}
}

func TestSleepRunsItsStepsInOrder(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2), newPool("web", 1, 0, 1))
	env.Cluster.AutoProvisioning = newAutoProvisioning("BALANCED")
	env.expectPlan("disable node auto-provisioning").completeChanges()
	env.expectPlan("set autoscaling of main to off").acceptChanges()
	env.expectPlan("", resource.ReasonChangeRunning).completeChanges()
	env.expectPlan("resize main to 0 per zone, resize web to 0 per zone").completeChanges()
	env.getPool("web").Groups[0].DeletingCount = 1
	env.expectPlan("", resource.ReasonNodesStopping)
	env.getPool("web").Groups[0].DeletingCount = 0
	env.expectDone()
	env.expectSnapshot("2")
	if env.State.RecheckAt.IsZero() || !env.State.NeedsRestore() {
		t.Errorf("the state is %+v, expected a recheck and a restore", env.State)
	}
}

func TestSnapshotIsRefreshedOnlyUntilThePoolIsModified(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2))
	env.expectPlan("set autoscaling of main to off").rejectChanges(resource.Conflict)
	env.setSizes(3)
	env.expectPlan("set autoscaling of main to off", resource.ReasonChangeFailed).completeChanges()
	env.expectPlan("resize main to 0 per zone").completeChanges()
	env.expectDone()
	env.expectSnapshot("3")

	env.State.StartTransition(resource.Sleep, env.Now)
	env.expectDone()
	env.expectSnapshot("3")
	if saved := env.State.Pools["main"]; saved.Autoscaling.Max != 5 || saved.InitialNodeCount != 2 {
		t.Errorf("a second sleep replaced the snapshot with %+v", saved)
	}
}

func TestIncompleteWakeIsNotStoredAsSnapshot(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2, 2)).startWake()
	env.expectPlan("resize main to 2 per zone").completeChanges()
	env.setSizes(2, 0)
	env.State.StartTransition(resource.Sleep, env.Now)
	env.expectPlan("resize main to 0 per zone")
	env.expectSnapshot("2/2")
}

func TestUnreadableOrUnstablePoolBlocksOnlyItself(t *testing.T) {
	env := newTestEnv(t, newPool("a", 1, 0, 1), newPool("b", 1, 0, 1), newPool("c", 1, 0, 1))
	env.getPool("a").ReadErr, env.getPool("b").UnstableReason = errors.New("timeout"), "upgrade"
	env.expectPlan("resize c to 0 per zone", resource.ReasonReadFailed, resource.ReasonUnstable)
}

func TestFailingAutoscalingUpdateBlocksOtherPoolsUntilTimeout(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2), newPool("web", 1, 0, 1))
	env.expectPlan("set autoscaling of main to off").rejectChanges(resource.PermissionDenied)
	env.expectPlan("", resource.ReasonChangeFailed)
	env.advance(poolWaitTimeout)
	env.expectPlan("set autoscaling of main to off, resize web to 0 per zone", resource.ReasonChangeFailed)
}

func TestSleepSkipsPoolInsteadOfCompeting(t *testing.T) {
	for name, modify := range map[string]func(*testEnv){
		"resized externally":  func(env *testEnv) { env.resizeExternally(4) },
		"group size reverted": func(env *testEnv) { env.setSizes(2) },
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newPool("main", 2, 0, 2))
			env.expectPlan("resize main to 0 per zone").completeChanges()
			modify(env)
			env.expectDone(resource.ReasonSkipped)
			env.expectSnapshot("2")
		})
	}
	t.Run("autoscaling enabled externally", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 2, 5, 2))
		env.expectPlan("set autoscaling of main to off").completeChanges()
		env.getPool("main").Autoscaling = cluster.Autoscaling{Enabled: true, Max: 9}
		env.expectDone(resource.ReasonSkipped)
		if env.State.NeedsRestore() {
			t.Error("the wake would overwrite the external setting")
		}
	})
	t.Run("resize rejected", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 2, 0, 2))
		env.expectPlan("resize main to 0 per zone").rejectChanges(resource.InvalidRequest)
		env.expectDone(resource.ReasonSkipped)
	})
}

func TestResizeIsRepeatedAgainstSlowAutoscalerUpToTheLimit(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2))
	env.expectPlan("set autoscaling of main to off").completeChanges()
	env.expectPlan("resize main to 0 per zone").completeChanges()
	env.setSizes(1)
	env.expectPlan("", resource.ReasonUnstable)
	env.advance(time.Minute)
	for range resource.MaxSleepAttempts - 1 {
		env.expectPlan("resize main to 0 per zone").completeChanges()
		env.setSizes(1)
	}
	env.expectDone(resource.ReasonSkipped)
}

func TestSkipDrainFallsBackToPoolResize(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2, 0))
	env.Target.SkipDrain = true
	env.expectPlan("resize main to 0 in a").rejectChanges(resource.PermissionDenied)
	env.expectPlan("resize main to 0 per zone").completeChanges()
	env.expectDone()
}

func TestSleepReportsFlagThatInterruptedWakeDidNotRestore(t *testing.T) {
	for _, isFlagRestored := range []bool{true, false} {
		input := newInput(nil, newPool("class", 2, 5, 2))
		input.Cluster.Pools[0].Autoscaling.Autoprovisioned = true
		env := newTestEnv(t, input.Cluster.Pools[0]).startWake()
		env.getPool("class").Autoscaling = input.Cluster.Pools[0].Autoscaling
		env.getPool("class").Autoscaling.Autoprovisioned = isFlagRestored
		env.State.Pools["class"].handleEvent(toggleRestored)

		var expected []resource.Reason
		if !isFlagRestored {
			expected = []resource.Reason{resource.ReasonNotRestored}
		}
		if actual := listReasons(Simulate(env.Input, resource.Sleep).Differences); !slices.Equal(actual, expected) {
			t.Errorf("isFlagRestored=%t: the differences are %v, expected %v", isFlagRestored, actual, expected)
		}
	}
}

func TestExternalResizeInFlightDoesNotEmptyTheSnapshot(t *testing.T) {
	env := newTestEnv(t, newPool("main", 3, 0, 3)).expectPlan("resize main to 0 per zone")
	env.acceptChanges()
	env.resizeExternally(0)
	env.State.Pending = nil
	env.State.StartTransition(resource.Sleep, env.Now)
	env.Cluster.Pools[0].InitialNodeCount = 2
	if saved := ComputePlan(env.Input).State.Pools["main"]; !saved.Size.NeedsRestore() || saved.Sizes.Max() != 3 {
		t.Errorf("the snapshot has %s nodes and size state %d, expected 3 per zone that need a restore", saved.Sizes, saved.Size)
	}
}
