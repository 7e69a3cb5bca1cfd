package simulation

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/gke"
	"example.com/curfew/shared/request"
)

// Each test reproduces a bug that the simulation found, reduced to one cluster and one night.

func TestUntrackedAutoscalingDisableIsNotTreatedAsExternal(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withFault("10m", "10m10s", "container.GetOperation", errorResponse))
}

func TestWakeWaitsForUntrackedAutoscalingDisable(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withBehavior(emulator.Behavior{ControlPlaneRestarts: true}).
		withRequest("11m", Request{Kind: request.KindWake}).
		withFault("11m", "12m", "container.GetOperation", errorResponse))
}

func TestWakeWaitsForUntrackedDrain(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withEntry(Entry{Pools: map[string]PoolRule{"main": {SizeOnly: true}}}).
		withEvent("1m", Event{Kind: SetDrainDuration, Pool: "main", Value: 35, For: time.Hour}).
		withFault("39m", "42m", "container.GetOperation", errorResponse))
}

func TestUnappliedResizeDoesNotMatchLaterOperation(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithInitialNodeCount(1)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeRejected, InitialCountAtEnd: true}).
		withFault("40m", "40m10s", "container.SetNodePoolSize", errorResponse).
		withRequest("50m", Request{Kind: request.KindSleep, For: 5 * time.Minute})
	expectGuarantees(t, s)
}

func TestUnansweredPoolUpdateDoesNotMatchClusterUpdate(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).withNAP().
		withFault("42m", "42m10s", "container.UpdateCluster", errorResponse).
		withFault("42m40s", "44m", "container.UpdateCluster", droppedResponse))
}

func TestSkippedPoolIsRestoredAsAutoprovisioned(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3), emulator.NewPool("nap-pool", 1).WithAutoprovisioning()).withNAP().
		withBehavior(emulator.Behavior{NAPPoolView: emulator.NAPPoolsUnchanged}).
		withEntry(Entry{Pools: map[string]PoolRule{"nap-pool": {Skip: true}}}))
}

func TestRevertedGroupResizeIsNotAttributedToAutoscaler(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 2).WithInitialNodeCount(1)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeReverted}).
		withEvent("30m", Event{Kind: SetAutoscaling, Pool: "main", Value: 6}))
}

func TestUnansweredScaleDownDoesNotRevertExternalResize(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withFault("10m", "10m30s", "container.SetNodePoolSize", errorResponse).
		withFault("12m40s", "15m10s", "container.GetCluster", errorResponse).
		withEvent("13m", Event{Kind: ResizePool, Pool: "main", Value: 1}))
}

func TestWakeCorrectsItsDelayedResize(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 1, 3, 2)).
		withFault("40m", "40m10s", "container.SetNodePoolSize", newDelayedWrite(4*time.Minute)))
}

func TestSleepStopsWhileConfigIsUnreadable(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).withBehavior(emulator.Behavior{ControlPlaneRestarts: true})
	s.Configs = append(s.Configs, Config{From: parseOffset("11m")})
	s.FaultWindows = []FaultWindow{{Interval: Interval{parseOffset("10m10s"), parseOffset("20m")}, Kind: FixedFault, MethodPrefix: "storage.objects.get", Rate: 1, Fault: errorResponse}}
	expectGuarantees(t, s)
}

func TestChangeIsRecordedAfterClusterIsRecreated(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withFault("10m30s", "17m", "container.Get", errorResponse).
		withEvent("13m", Event{Kind: RecreateCluster}))
}

func TestUnansweredChangeIsRecordedAfterPoolIsDeleted(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3), emulator.NewPool("batch", 1)).
		withBehavior(emulator.Behavior{InitialCountAtEnd: true}).
		withFault("10m", "10m10s", "container.SetNodePoolSize", droppedResponse).
		withFault("10m20s", "17m", "container.GetCluster", errorResponse).
		withEvent("13m", Event{Kind: DeletePool, Pool: "batch"}))
}

func TestScaleDownWithUnchangedInitialNodeCountIsDetected(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithInitialNodeCount(0)).
		withFault("10m", "10m10s", "container.SetNodePoolSize", droppedResponse).
		withFault("10m", "2h", "container.ListOperations", errorResponse)
	s.End = parseOffset("2h5m")
	history := expectGuarantees(t, s).buildClusterHistories()[0]
	if _, running := history.getSizes("main", parseOffset("45m")); running.Total() != 9 {
		t.Errorf("%s nodes are running 5 minutes after the wake started, expected 3/3/3", running)
	}
}

func TestPoolRecreatedDuringSleepIsSkipped(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 1, 1, 1).WithAutoscaling(1, 5).WithInitialNodeCount(3)).
		withFault("10m5s", "16m", "container.GetCluster", errorResponse).
		withEvent("10m30s", Event{Kind: RecreatePool, Pool: "main", Value: 3}))
}

func TestWakeWaitsForVMsReplacedByUpgrade(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3), emulator.NewPool("batch", 1)).
		withEvent("39m", Event{Kind: StartMaintenance, Pool: "batch", Maintenance: emulator.Repair, For: 3 * time.Minute}).
		withEvent("43m", Event{Kind: StartMaintenance, Pool: "main", Maintenance: emulator.BlueGreenUpgrade, For: 11 * time.Second}))
}

func TestFinalGroupScaleDownIsVerified(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeReverted}).
		withEntry(Entry{SkipDrain: true})
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestWakeContinuesAfterRevertedAndRejectedResizes(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithInitialNodeCount(1).WithAutoscaling(0, 5)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeReverted}).
		withEntry(Entry{Pools: map[string]PoolRule{"main": {NightSize: 1}}}).
		withEvent("30m", Event{Kind: FailProvisioning, Pool: "main", For: 25 * time.Minute, ProvisioningFault: emulator.ProvisioningFault{Kind: emulator.QuotaRejected}})
	expectGuarantees(t, s)
}

func TestFallbackObjectIsIgnoredAfterStateIsReplaced(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withEvent("20m", Event{Kind: TruncateState, For: 20*time.Minute + 30*time.Second}))
}

func TestTwoUnansweredResizesMatchTheirOwnOperations(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withBehavior(emulator.Behavior{InitialCountAtEnd: true, KeepsNodesAddedDuringDrain: true}).
		withFault("10m", "10m20s", "container.SetNodePoolSize", droppedResponse).
		withFault("10m40s", "11m", "container.SetNodePoolSize", newDelayedWrite(time.Minute)).
		withFault("10m50s", "13m", "container.ListOperations", errorResponse)
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestUnansweredWakeResizeDoesNotMatchSleepOperation(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3)).
		withEntry(Entry{Pools: map[string]PoolRule{"main": {NightSize: 1}}}).
		withFault("40m", "40m10s", "container.SetNodePoolSize", errorResponse).
		withFault("40m20s", "40m50s", "container.SetNodePoolSize", newDelayedWrite(2*time.Minute)).
		withEvent("40m50s", Event{Kind: ResizeGroup, Pool: "main", Value: 4}).
		withRequest("40m55s", Request{Kind: request.KindSleep, For: 10 * time.Minute}).
		withFault("40m55s", "41m20s", "container.SetNodePoolSize", droppedResponse).
		withFault("41m5s", "44m", "container.GetCluster", errorResponse)
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestUpgradedPoolIsNotTreatedAsRecreated(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withEvent("20m", Event{Kind: StartMaintenance, Pool: "main", Maintenance: emulator.NodeUpgrade, For: 5 * time.Minute}).
		withEvent("30m", Event{Kind: ResizePool, Pool: "main", Value: 1}).
		withFault("39m", "42m", "container.ListOperations", errorResponse))
}

func TestRecreatedPoolKeepsSettingsWhileSizeIsUnreadable(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withFault("42m", "47m", "container.UpdateCluster", errorResponse).
		withEvent("42m30s", Event{Kind: RecreatePool, Pool: "main", Value: 2}).
		withFault("44m", "50m", "compute", errorResponse))
}

func TestSecondSleepSnapshotsAutoscalingSetWhileAsleep(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3), emulator.NewPool("nap-pool", 1).WithAutoprovisioning()).withNAP().
		withEvent("20m", Event{Kind: SetAutoscaling, Pool: "nap-pool", Value: 2}).
		withRequest("25m", Request{Kind: request.KindSleep}))
}

func TestSnapshotIncludesAutoscalingSetAfterUnansweredResize(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withFault("10m", "10m10s", "container.SetNodePoolSize", errorResponse).
		withFault("10m5s", "12m", "container.GetCluster", errorResponse).
		withEvent("10m5s", Event{Kind: SetAutoscaling, Pool: "main", Value: 4}))
}

func TestDelayedUpdatesMatchOperationsInOrder(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withFault("42m", "42m20s", "container.UpdateCluster", newDelayedWrite(75*time.Second)).
		withFault("42m21s", "42m50s", "container.UpdateCluster", errorResponse).
		withFault("42m51s", "43m19s", "container.UpdateCluster", newDelayedWrite(4*time.Minute+58*time.Second)))
}

func TestUnansweredResizeIsNotRetriedWhileRunning(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withBehavior(emulator.Behavior{InitialCountAtEnd: true}).
		withFault("40m", "40m10s", "container.SetNodePoolSize", droppedResponse))
	if writes := run.buildClusterHistories()[0].writes; len(writes) != 2 {
		t.Errorf("writes are %v, expected one scale-down and one scale-up", writes)
	}
}

func TestExternalResizeAfterUnobservedScaleDownIsKept(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withFault("10m", "10m10s", "container.SetNodePoolSize", droppedResponse).
		withFault("10m1s", "20m", "storage", errorResponse).
		withEvent("15m", Event{Kind: ResizePool, Pool: "main", Value: 5}))
}

func TestResizeToSameNodeCountIsNotAttributedToAutoscaler(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withBehavior(emulator.Behavior{ScaleUpTargetDelayed: true}).
		withEntry(Entry{SkipDrain: true}).
		withEvent("10m40s", Event{Kind: ResizePool, Pool: "main", Value: 3})
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestDelayedResizeDoesNotExhaustWakeAttempts(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithInitialNodeCount(1)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeRejected}).
		withFault("40m", "40m10s", "container.SetNodePoolSize", newDelayedWrite(4*time.Minute))
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestAutoscalerLagDoesNotExhaustSleepAttempts(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(0, 5), emulator.NewPool("batch", 3).WithAutoscaling(0, 5)).
		withEntry(Entry{SkipDrain: true}).
		withFault("10m", "10m20s", "compute.instanceGroupManagers.resize", newDelayedWrite(10*time.Second))
	for _, offset := range []string{"10m35s", "10m45s", "10m55s"} {
		s.withEvent(offset, Event{Kind: ResizeGroup, Pool: "batch", Value: 1})
	}
	if _, running := expectGuarantees(t, s).buildClusterHistories()[0].getSizes("batch", parseOffset("20m")); running.Total() > 0 {
		t.Errorf("pool batch has %s running nodes, expected 0", running)
	}
}

func TestAutoscalingDisableAppliedAfterWakeIsReverted(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withFault("10m", "10m10s", "container.UpdateCluster", errorResponse).
		withFault("10m20s", "10m50s", "container.UpdateCluster", newDelayedWrite(4*time.Minute)).
		withFault("10m51s", "11m10s", "container.UpdateCluster", droppedResponse).
		withRequest("11m12s", Request{Kind: request.KindWake, For: time.Hour}))
}

func TestDelayedScaleDownDoesNotMatchExternalResize(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3)).
		withFault("10m", "10m10s", "container.SetNodePoolSize", newDelayedWrite(8*time.Second)).
		withFault("10m1s", "13m", "container.GetCluster", errorResponse).
		withEvent("11m", Event{Kind: ResizePool, Pool: "main", Value: 1}).
		withFault("13m", "16m", "container.SetNodePoolSize", errorResponse)
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestSleepSnapshotsPoolAfterDelayedWakeUpdate(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3), emulator.NewPool("nap-pool", 1).WithAutoprovisioning()).withNAP().
		withFault("42m10s", "42m40s", "container.UpdateCluster", newDelayedWrite(20*time.Second)).
		withRequest("42m30s", Request{Kind: request.KindSleep, For: 20 * time.Minute})
	s.End = parseOffset("1h20m")
	if _, running := expectGuarantees(t, s).buildClusterHistories()[0].getSizes("main", parseOffset("55m")); running.Total() > 0 {
		t.Errorf("pool main has %s running nodes, expected 0", running)
	}
}

func TestRecreatedPoolIsSkippedWhileListOperationsFails(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withEntry(Entry{Pools: map[string]PoolRule{"main": {NightSize: 1}}}).
		withEvent("30m", Event{Kind: RecreatePool, Pool: "main", Value: 1}).
		withFault("39m", "48m", "container.ListOperations", errorResponse))
	if run.buildClusterHistories()[0].hasWrite(write.isByWake) {
		t.Error("the wake modified the recreated pool, expected no write")
	}
}

func TestWakeRestoresSizeAfterSurgeNodesAreRemoved(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3), emulator.NewPool("batch", 1).WithAutoscaling(0, 5)).
		withBehavior(emulator.Behavior{LockScope: emulator.LockCluster}).
		withEntry(Entry{SkipDrain: true, Pools: map[string]PoolRule{"main": {NightSize: 1}}}).
		withEvent("30m", Event{Kind: StartMaintenance, Pool: "main", Maintenance: emulator.SurgeUpgrade, For: 14 * time.Minute}))
}

func TestRecoveredSnapshotOfEmptyPoolOverridesFallbackSize(t *testing.T) {
	run := playScript(t, newScript(emulator.NewPool("main", 3)).
		withEntry(Entry{Pools: map[string]PoolRule{"main": {FallbackSize: 2}}}).
		withEvent("1m", Event{Kind: ResizePool, Pool: "main", Value: 0}).
		withEvent("20m", Event{Kind: DeleteState}))
	expectNoViolations(t, run)
	if history := run.buildClusterHistories()[0]; len(history.events) != 2 || history.hasWrite(write.isByCurfew) {
		t.Errorf("%d events were applied and the writes are %v, expected 2 events and no write by curfew", len(history.events), history.writes)
	}
}

func TestDelayedScaleDownDoesNotMatchRunningExternalResize(t *testing.T) {
	crash := emulator.Fault{Kind: emulator.FaultApplyLate, Delay: 56 * time.Second, Kill: true}
	expectGuarantees(t, newScript(emulator.NewPool("main", 1)).
		withBehavior(emulator.Behavior{InitialCountAtEnd: true, ScaleUpTargetDelayed: true}).
		withFault("10m", "10m10s", "container.SetNodePoolSize", crash).
		withFault("10m1s", "13m30s", "container.GetCluster", errorResponse).
		withEvent("13m20s", Event{Kind: ResizePool, Pool: "main", Value: 1}))
}

func TestWakeKeepsNodesOfExternallyEnabledAutoscaler(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 1, 1, 0).WithInitialNodeCount(1)).
		withEvent("30m", Event{Kind: SetAutoscaling, Pool: "main", Value: 1}).
		withEvent("40m10s", Event{Kind: AutoscalePool, Pool: "main", Value: 1}))
}

func TestWakeRemovesSurplusOnlyOnce(t *testing.T) {
	s := newScript(emulator.NewPool("main", 2).WithInitialNodeCount(5)).
		withEvent("40m55s", Event{Kind: ResizeGroup, Pool: "main", Value: 5})
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestWakeWaitsForVMsOfExternalResizeAfterInterruption(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withEvent("20m", Event{Kind: FailProvisioning, Pool: "main", ProvisioningFault: emulator.ProvisioningFault{Kind: emulator.BootFailure}, For: 30 * time.Minute}).
		withEvent("21m", Event{Kind: ResizePool, Pool: "main", Value: 2}).
		withRequest("42m", Request{Kind: request.KindSleep, For: time.Minute}))
}

func TestAutoscalingEnabledAndDisabledBetweenObservations(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 5)).
		withEvent("20m", Event{Kind: SetAutoscaling, Pool: "main", Value: 4}).
		withEvent("30m", Event{Kind: SetAutoscaling, Pool: "main"}))
}

func TestClusterEmptiedBeforeItsSelectionRaisesAlert(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3)).withEvent("1m", Event{Kind: ResizePool, Pool: "main"})
	s.Configs = []Config{{From: s.Start}, {From: parseOffset("20m"), Entries: s.Configs[0].Entries}}
	run := playScript(t, s)
	expectNoViolations(t, run)
	if !run.buildClusterHistories()[0].hasLostStateAlert() {
		t.Error("no alert was raised for a cluster without nodes and without a snapshot")
	}
}

func TestSurgeNodesOfRecreatedPoolAreNotRestored(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 3)).
		withEvent("20m", Event{Kind: RecreatePool, Pool: "main", Value: 1}).
		withEvent("38m", Event{Kind: StartMaintenance, Pool: "main", Maintenance: emulator.SurgeUpgrade, For: 10 * time.Minute}))
	if targets, _ := run.buildClusterHistories()[0].getSizes("main", run.End); targets.Total() != 3 {
		t.Errorf("the pool has %s nodes after the wake, expected 1/1/1", targets)
	}
}

func TestStatusReportsNodesThatRunWithoutSnapshot(t *testing.T) {
	expectNoViolations(t, playScript(t, newScript(emulator.NewPool("main", 3)).
		withEvent("15m", Event{Kind: PurgeState}).
		withEvent("17m", Event{Kind: ResizePool, Pool: "main", Value: 2})))
}

func TestTicksRestoreSettingsOfLargeBatch(t *testing.T) {
	s := newScript(emulator.NewPool("main", 1).WithAutoscaling(1, 5)).
		withFault("40m", "52m", "container.UpdateCluster", emulator.Fault{Kind: emulator.FaultError, Status: http.StatusConflict})
	for i := range gke.BatchListThreshold - 1 {
		c := emulator.NewCluster(fmt.Sprint(devCluster, i), s.Clusters[0].Pools...)
		s.Clusters, s.Configs[0].Entries[c.FullName()] = append(s.Clusters, c), Entry{Schedule: "office"}
	}
	expectGuarantees(t, s)
}

func TestWakeKeepsExternalNodesDuringRepair(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 2, 1, 1).WithInitialNodeCount(3)).
		withBehavior(emulator.Behavior{RepairsRunConcurrently: true}).
		withEvent("30m", Event{Kind: ResizeGroup, Pool: "main", Value: 3}).
		withEvent("39m", Event{Kind: StartMaintenance, Pool: "main", Maintenance: emulator.Repair, For: 6 * time.Minute}))
}

func TestWakeDoesNotResizeUnreadablePoolAfterEnlargingItsGroups(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 4, 5, 5).WithInitialNodeCount(5)).
		withEvent("30m", Event{Kind: ResizeGroup, Pool: "main", Value: 6}).
		withFault("40m5s", "46m", "compute", errorResponse))
	if targets, _ := run.buildClusterHistories()[0].getSizes("main", run.End); targets.String() != "6/5/5" {
		t.Errorf("the pool has %s nodes after the wake, expected 6/5/5", targets)
	}
}

func TestRepeatedSleepKeepsTheRecheck(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3).WithAutoscaling(1, 6), emulator.NewPool("batch", 1)).
		withBehavior(emulator.Behavior{GroupResize: emulator.GroupResizeReverted}).
		withEntry(Entry{SkipDrain: true}).
		withRequest("11m40s", Request{Kind: request.KindSleep})
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}

func TestFailedGroupReadDoesNotShrinkExternallyEnlargedGroup(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 2).WithZones(regionalLocation+"-a")).
		withEvent("20m", Event{Kind: FailProvisioning, Pool: "main", For: 30 * time.Minute}).
		withEvent("30m", Event{Kind: ResizeGroup, Pool: "main", Value: 6}).
		withFault("43m", "44m", "compute.instanceGroupManagers.get", errorResponse))
	expectFinalSizes(t, run, "main", "6")
}

func TestResizeDuringWakeOfSkipDrainPoolIsKept(t *testing.T) {
	run := expectGuarantees(t, newScript(emulator.NewPool("main", 3)).withEntry(Entry{SkipDrain: true}).
		withEvent("30m", Event{Kind: FailProvisioning, Pool: "main", For: 20 * time.Minute}).
		withEvent("43m", Event{Kind: ResizePool, Pool: "main", Value: 0}))
	expectFinalSizes(t, run, "main", "0/0/0")
}

func TestProfileChangeAfterInterruptedSleepIsKept(t *testing.T) {
	expectGuarantees(t, newScript(emulator.NewPool("main", 3)).withNAP().
		withEvent("10m5s", Event{Kind: WriteNewerFormat, For: 50 * time.Minute}).
		withEvent("30m", Event{Kind: SetProfile}))
}

func TestUnansweredScaleDownIsNotRepeatedAfterExternalRevert(t *testing.T) {
	s := newScript(emulator.NewPool("main", 3)).
		withFault("10m", "10m5s", "container.SetNodePoolSize", emulator.Fault{Kind: emulator.FaultDropResponse, Kill: true}).
		withFault("10m10s", "13m30s", "container.GetCluster", errorResponse).
		withEvent("11m", Event{Kind: ResizePool, Pool: "main", Value: 3})
	s.Timings = newFastTimings()
	expectGuarantees(t, s)
}
