package nodepool

import (
	"encoding/json/jsontext"
	"errors"
	"testing"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

func TestWakeRunsItsStepsInOrder(t *testing.T) {
	env := newTestEnv(t, newPool("main", 1, 5, 2, 1))
	env.Cluster.AutoProvisioning = newAutoProvisioning("BALANCED")
	env.startWake()
	env.expectPlan("resize main to 1 per zone", resource.ReasonDependencyActive).completeChanges()
	env.expectPlan("resize main to 2 in a", resource.ReasonNodesMissing, resource.ReasonDependencyActive).completeChanges()
	env.getPool("main").Groups[0].RunningCount = 1
	if env.expectPlan("", resource.ReasonNodesMissing, resource.ReasonDependencyActive); env.plan.NodesRunning {
		t.Error("NodesRunning is true while a VM boots")
	}
	env.setSizes(2)
	env.expectPlan("set autoscaling of main to 0-5 per zone", resource.ReasonDependencyActive).completeChanges()
	env.expectPlan("enable node auto-provisioning").completeChanges()
	env.expectDone()
	if env.State.PruneRestoredPools(); env.State.NeedsRestore() || len(env.State.Pools) > 0 || !env.plan.NodesRunning {
		t.Errorf("the state after the wake is %+v", env.State)
	}
}

func TestWakeWaitsForPendingScaleDown(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2))
	env.expectPlan("resize main to 0 per zone")
	env.State.StartTransition(resource.Wake, env.Now)
	env.advance(2 * resource.WriteTimeout)
	env.expectPlan("", resource.ReasonOutcomeUnknown).completeChanges()
	env.expectPlan("resize main to 2 per zone").completeChanges()
	env.expectDone()
}

func TestWakeRestoresAutoscalingAfterBootTimeout(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2)).startWake()
	env.expectPlan("resize main to 2 per zone").completeChanges()
	env.getPool("main").Groups[0].RunningCount = 0
	env.expectPlan("", resource.ReasonNodesMissing)
	env.advance(bootTimeout)
	env.expectPlan("set autoscaling of main to 0-5 per zone", resource.ReasonNodesMissing).completeChanges()
	env.setSizes(1)
	env.expectDone(resource.ReasonNotRestored)
	env.State.PruneRestoredPools()
	env.expectSnapshot("2")
}

func TestWakeKeepsExternalChanges(t *testing.T) {
	t.Run("larger size", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 2, 0, 2)).startWake()
		env.resizeExternally(4)
		env.expectDone(resource.ReasonNotRestored)
	})
	t.Run("resize during the wake", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 3, 0, 3)).startWake()
		env.expectPlan("resize main to 3 per zone").completeChanges()
		env.resizeExternally(1)
		env.expectDone(resource.ReasonModifiedExternally)
	})
	t.Run("lower maximum", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 3, 5, 3)).startWake()
		env.getPool("main").Autoscaling = cluster.Autoscaling{Enabled: true, Max: 2}
		env.expectPlan("resize main to 2 in a", resource.ReasonNodesMissing).completeChanges()
		env.expectDone(resource.ReasonModifiedExternally, resource.ReasonModifiedExternally, resource.ReasonNotRestored)
	})
	t.Run("total maximum", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 3, 0, 3, 3)).startWake()
		env.getPool("main").Autoscaling = cluster.Autoscaling{Enabled: true, TotalMax: 3}
		env.expectPlan("resize main to 1 in a, resize main to 2 in b", resource.ReasonNodesMissing).completeChanges()
		env.expectDone(resource.ReasonModifiedExternally, resource.ReasonNotRestored)
	})
	t.Run("autoscaling profile", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 1, 0, 1))
		env.Cluster.AutoProvisioning = newAutoProvisioning("BALANCED")
		env.startWake().Cluster.AutoProvisioning = cluster.AutoProvisioning{"autoscalingProfile": jsontext.Value(`"OPTIMIZE_UTILIZATION"`)}
		env.expectPlan("resize main to 1 per zone", resource.ReasonDependencyActive).completeChanges()
		env.expectPlan("enable node auto-provisioning").completeChanges()
		env.expectDone(resource.ReasonModifiedExternally)
		if !env.Cluster.AutoProvisioning.Equal(newAutoProvisioning("OPTIMIZE_UTILIZATION")) {
			t.Errorf("auto-provisioning is %s", env.Cluster.AutoProvisioning.JSON())
		}
	})
	t.Run("deleted pool", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 1, 0, 1)).startWake()
		env.Cluster.Pools = nil
		env.expectDone(resource.ReasonDeleted)
	})
}

func TestWakeFallsBackBetweenResizeMethods(t *testing.T) {
	t.Run("group resize rejected", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 1, 0, 2, 1)).startWake()
		env.expectPlan("resize main to 1 per zone").completeChanges()
		env.expectPlan("resize main to 2 in a", resource.ReasonNodesMissing).rejectChanges(resource.InvalidRequest)
		env.expectPlan("resize main to 2 per zone", resource.ReasonNodesMissing).completeChanges()
		env.expectDone(resource.ReasonNotRestored)
	})
	t.Run("pool resize rejected", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 4, 0, 1)).startWake()
		env.expectPlan("resize main to 4 per zone").rejectChanges(resource.QuotaExceeded)
		env.expectPlan("resize main to 1 in a", resource.ReasonNodesMissing).completeChanges()
		env.expectDone(resource.ReasonNotRestored)
	})
}

func TestUnreadableGroupDelaysWakeOnlyUntilTimeout(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2)).startWake()
	env.getPool("main").ReadErr = errors.New("timeout")
	env.expectPlan("", resource.ReasonReadFailed)
	env.advance(poolWaitTimeout)
	env.expectPlan("resize main to 2 per zone", resource.ReasonReadFailed)
}

func TestReplacedGroupsAreUpgradeOrNewPool(t *testing.T) {
	newEnv := func(t *testing.T, nodeCount int, operationType string) *testEnv {
		env := newTestEnv(t, newPool("main", 2, 5, 2)).startWake()
		env.resizeExternally(nodeCount)
		env.getPool("main").Groups[0].Name = "replacement"
		env.Operations = []cluster.Operation{{Type: operationType, Pool: "main", Done: true, Ended: env.Now}}
		if !env.State.NeedsOperations(env.Cluster, env.Now) {
			t.Error("NeedsOperations is false for a pool with new groups")
		}
		return env
	}
	t.Run("upgraded", func(t *testing.T) { newEnv(t, 0, "UPGRADE_NODES").expectPlan("resize main to 2 per zone") })
	t.Run("recreated", func(t *testing.T) { newEnv(t, 1, "CREATE_NODE_POOL").expectDone(resource.ReasonRecreated) })
	t.Run("unknown", func(t *testing.T) {
		env := newEnv(t, 1, "")
		env.ListOperationsErr = errors.New("timeout")
		env.expectPlan("", resource.ReasonIdentityUnknown)
		env.advance(identityTimeout)
		env.expectPlan("resize main to 2 per zone")
	})
}

func TestMissingSnapshot(t *testing.T) {
	env := newTestEnv(t, newPool("main", 0, 0, 0))
	plan, isAsleep := DetectUnrecordedSleep(env.Input)
	if !isAsleep || !plan.State.SnapshotMissing {
		t.Fatalf("DetectUnrecordedSleep = %+v, %t", plan, isAsleep)
	}
	env.State = plan.State
	env.State.StartTransition(resource.Wake, env.Now)
	env.expectPlan("", resource.ReasonSnapshotMissing)
	env.Target.Pools["main"] = config.Pool{FallbackSize: 2}
	env.expectPlan("resize main to 2 per zone").completeChanges()
	env.expectDone(resource.ReasonSnapshotMissing)

	if _, isAsleep := DetectUnrecordedSleep(newInput(nil, newPool("main", 1, 0, 1))); isAsleep {
		t.Error("a cluster with nodes is detected as asleep")
	}
}

func TestWakeRemovesTheSurplusOfItsOwnResize(t *testing.T) {
	t.Run("during the resize", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 10, 0, 1)).startWake()
		env.expectPlan("resize main to 10 per zone").acceptChanges()
		env.resizeExternally(10)
		env.expectPlan("resize main to 1 in a", resource.ReasonChangeRunning)
	})
	newEnv := func(t *testing.T) *testEnv {
		env := newTestEnv(t, newPool("main", 10, 0, 1)).startWake()
		env.expectPlan("resize main to 10 per zone").completeChanges()
		return env.expectPlan("resize main to 1 in a")
	}
	t.Run("after the resize", func(t *testing.T) {
		env := newEnv(t)
		env.completeChanges()
		env.expectPlan("", resource.ReasonUnstable).advance(revertWindow)
		env.expectDone()
	})
	t.Run("reverted", func(t *testing.T) {
		env := newEnv(t)
		env.completeChanges()
		env.setSizes(10)
		env.expectDone(resource.ReasonNotRestored)
	})
	t.Run("rejected", func(t *testing.T) {
		env := newEnv(t)
		env.rejectChanges(resource.InvalidRequest)
		env.expectDone(resource.ReasonNotRestored)
	})
	t.Run("nodes added externally during the sleep", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 10, 0, 1)).startWake()
		env.setSizes(3)
		env.expectPlan("resize main to 10 per zone").completeChanges()
		env.expectPlan("resize main to 3 in a")
	})
	t.Run("autoscaling enabled externally", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 3, 0, 1)).startWake()
		env.getPool("main").Autoscaling = cluster.Autoscaling{Enabled: true, Max: 3}
		env.expectPlan("resize main to 3 per zone").completeChanges()
		env.expectDone(resource.ReasonNotRestored)
	})
	t.Run("group resized externally during the wake", func(t *testing.T) {
		env := newTestEnv(t, newPool("main", 10, 0, 1)).startWake()
		env.expectPlan("resize main to 10 per zone").completeChanges()
		env.setSizes(4)
		env.expectDone(resource.ReasonNotRestored)
	})
}

func TestSurgeNodesDoNotCountAsRestored(t *testing.T) {
	env := newTestEnv(t, newPool("main", 1, 0, 2))
	env.Target.Pools["main"] = config.Pool{NightSize: 1}
	env.startWake().getPool("main").IsReconciling = true
	env.setSizes(2)
	env.expectPlan("", resource.ReasonUnstable)
	env.getPool("main").IsReconciling = false
	env.setSizes(1)
	env.expectPlan("resize main to 2 in a", resource.ReasonNodesMissing).completeChanges()
	env.expectDone()
}

func TestAutoscalingEnabledAndDisabledExternallyStaysDisabled(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 5, 2)).startWake()
	env.getPool("main").Autoscaling = cluster.Autoscaling{Enabled: true, Max: 4}
	env.expectPlan("resize main to 2 per zone").completeChanges()
	env.getPool("main").Autoscaling = cluster.Autoscaling{}
	env.expectDone(resource.ReasonModifiedExternally)
}

func TestNoSurplusIsRemovedWhileScaleDownIsPending(t *testing.T) {
	env := newTestEnv(t, newPool("main", 1, 0, 4, 0))
	env.Target.Pools["main"] = config.Pool{NightSize: 1}
	env.expectPlan("resize main to 1 per zone").acceptChanges()
	env.State.Pending[0].State = resource.Untracked
	env.setSizes(4, 1)
	env.State.StartTransition(resource.Wake, env.Now)
	env.expectPlan("", resource.ReasonNodesMissing, resource.ReasonChangeRunning)
}
