package emulator_test

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"testing"
	"time"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"example.com/curfew/internal/emulator"
)

const zoneA, zoneB = "europe-west3-a", "europe-west3-b"

func TestScaleDownKeepsTargetSizeUntilDrainCompletes(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.expectNoError(env.SetDrainDuration(dev, "main", time.Hour))
		op := must(env.resizePool("main", 0))
		env.expectEqual("initialNodeCount", env.getDevCluster().GetPool("main").InitialNodeCount, 0)
		advanceTime(59 * time.Minute)
		env.expectNodes("main", []int{2, 1, 0}, []int{2, 1, 0})
		env.expectEqual("status", env.getOperation(op).Status, pb.Operation_RUNNING)
		advanceTime(time.Minute)
		env.expectNodes("main", []int{0, 0, 0}, []int{0, 0, 0})
		env.expectEqual("status", env.getOperation(op).Status, pb.Operation_DONE)
		advanceTime(25 * time.Hour)
		env.expectEqual("node-hours", env.GetNodeHours(dev, ""), 3.0)
		env.expectAPIError(getError(env.gke.GetOperation(env.ctx, &pb.GetOperationRequest{Name: parent + "/operations/" + op.Name})), 404, "Not found")
	}, newDevCluster(emulator.NewPool("main", 2, 1, 0)))
}

func TestScaleUpDurationIsIndependentOfTargetDelay(t *testing.T) {
	for _, late := range []bool{false, true} {
		runWithFakeTime(t, emulator.Behavior{ScaleUpTargetDelayed: late, InitialCountAtEnd: late}, func(env *testEnv) {
			op := must(env.resizePool("main", 2))
			expectedSize := map[bool]int{false: 2, true: 0}[late]
			env.expectNodes("main", []int{expectedSize}, []int{0})
			env.expectEqual("initialNodeCount", env.getDevCluster().GetPool("main").InitialNodeCount, expectedSize)
			advanceTime(119 * time.Second)
			g := must(env.compute.InstanceGroupManagers.Get("pay", zoneA, env.getGroupName(zoneA)).Do())
			env.expectEqual("group", []any{g.TargetSize, g.CurrentActions.Creating, g.Status.IsStable}, []any{int64(2), int64(2), false})
			advanceTime(time.Second)
			env.expectNodes("main", []int{2}, []int{2})
			env.expectEqual("status", env.getOperation(op).Status, pb.Operation_DONE)
		}, newDevCluster(emulator.NewPool("main", 0)))
	}
}

func TestLockScopes(t *testing.T) {
	for scope, expected := range map[emulator.LockScope][2]bool{
		emulator.LockPool: {true, true}, emulator.LockClusterForAutoscaling: {true, false}, emulator.LockCluster: {false, false},
	} {
		runWithFakeTime(t, emulator.Behavior{LockScope: scope}, func(env *testEnv) {
			op := must(env.resizePool("a", 0))
			env.expectAPIError(getError(env.resizePool("a", 1)), 400, "Cluster is running incompatible operation "+op.Name)
			env.expectEqual("accepted", [2]bool{getError(env.resizePool("b", 0)) == nil, getError(env.setAutoscaling("c", &pb.NodePoolAutoscaling{})) == nil}, expected)
		}, newDevCluster(emulator.NewPool("a", 1), emulator.NewPool("b", 1), emulator.NewPool("c", 1)))
	}
}

func TestUpgradeRejectsResizeWithEachConflictMessage(t *testing.T) {
	for message, text := range []string{"incompatible operation", "being created, deleted, updated or repaired", "is currently upgrading cluster dev"} {
		runWithFakeTime(t, emulator.Behavior{ConflictMessage: emulator.ConflictMessage(message)}, func(env *testEnv) {
			name := must(env.StartMaintenance(emulator.ControlPlaneUpgrade, dev, "", time.Hour))
			err := getError(env.resizePool("main", 0))
			env.expectAPIError(err, 400, text)
			env.expectAPIError(err, 400, "FAILED_PRECONDITION")
			ops := must(env.gke.ListOperations(env.ctx, &pb.ListOperationsRequest{Parent: "projects/pay/locations/-"})).Operations
			env.expectEqual("operations", []any{len(ops), ops[0].Name, ops[0].OperationType}, []any{1, name, pb.Operation_UPGRADE_MASTER})
			advanceTime(time.Hour)
			env.expectNoError(getError(env.resizePool("main", 0)))
		}, newDevCluster(emulator.NewPool("main", 1)))
	}
}

func TestOperationLimitAndWriteQuota(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{MaxRunningOperations: 1}, func(env *testEnv) {
		must(env.resizePool("a", 0))
		for range 599 {
			env.expectAPIError(getError(env.resizePool("b", 0)), 429, "concurrent operations quota 1")
		}
		env.expectAPIError(getError(env.resizePool("b", 0)), 429, "Write requests per minute")
		advanceTime(2 * time.Minute)
		env.expectNoError(getError(env.resizePool("b", 0)))
	}, newDevCluster(emulator.NewPool("a", 1), emulator.NewPool("b", 1)))
}

func TestEnabledAutoscalerRevertsScaleDown(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		must(env.resizePool("main", 0))
		advanceTime(10 * time.Minute)
		env.expectNodes("main", []int{4}, []int{4})
	}, newDevCluster(emulator.NewPool("main", 4).WithAutoscaling(2, 6)))
}

func TestAutoscalerRemainsActiveForOneMinuteAfterDisable(t *testing.T) {
	for _, c := range []struct {
		delay      time.Duration
		keepsNodes bool
		expected   int
	}{{0, false, 0}, {0, true, 2}, {time.Minute, true, 0}} {
		runWithFakeTime(t, emulator.Behavior{KeepsNodesAddedDuringDrain: c.keepsNodes}, func(env *testEnv) {
			must(env.setAutoscaling("main", &pb.NodePoolAutoscaling{}))
			advanceTime(15*time.Second + c.delay)
			must(env.resizePool("main", 0))
			advanceTime(time.Hour)
			env.expectNodes("main", []int{c.expected}, []int{c.expected})
		}, newDevCluster(emulator.NewPool("main", 4).WithAutoscaling(2, 6)))
	}
}

func TestEnablingAutoscalingAddsNoNodes(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		before := env.getDevCluster().GetPool("main").Autoscaling
		must(env.setAutoscaling("main", &pb.NodePoolAutoscaling{}))
		advanceTime(time.Minute)
		env.expectEqual("autoscaling", env.getDevCluster().GetPool("main").Autoscaling, &emulator.Autoscaling{})
		must(env.resizePool("main", 0))
		advanceTime(3 * time.Minute)
		must(env.setAutoscaling("main", &pb.NodePoolAutoscaling{Enabled: true, MinNodeCount: 1, MaxNodeCount: 5, LocationPolicy: pb.NodePoolAutoscaling_BALANCED}))
		advanceTime(time.Hour)
		env.expectEqual("autoscaling", env.getDevCluster().GetPool("main").Autoscaling, before)
		env.expectNodes("main", []int{0}, []int{0})
		env.expectAPIError(getError(env.setAutoscaling("main", &pb.NodePoolAutoscaling{Enabled: true})), 400, "cannot be both set to zero")
		env.expectAPIError(env.AutoscalePool(dev, "main", 6), 400, "outside the limits")
	}, newDevCluster(emulator.NewPool("main", 3).WithAutoscaling(1, 5)))
}

func TestDisablingAutoscalingOnLastPoolRestartsControlPlane(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{ControlPlaneRestarts: true}, func(env *testEnv) {
		first, last := must(env.setAutoscaling("a", &pb.NodePoolAutoscaling{})), must(env.setAutoscaling("b", &pb.NodePoolAutoscaling{}))
		advanceTime(time.Minute)
		env.expectEqual("states", []any{env.getOperation(first).Status, env.getOperation(last).Status}, []any{pb.Operation_DONE, pb.Operation_RUNNING})
		env.expectAPIError(getError(env.resizePool("a", 0)), 400, last.Name)
	}, newDevCluster(emulator.NewPool("a", 1).WithAutoscaling(0, 2), emulator.NewPool("b", 1).WithAutoscaling(0, 2)))
}

func TestEnabledAutoProvisioningCreatesAndDeletesPools(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		must(env.resizePool("main", 0))
		advanceTime(20 * time.Minute)
		created := env.getDevCluster().Pools[1]
		env.expectNodes(created.Name, []int{3}, []int{3})
		env.expectNoError(env.AutoscalePool(dev, created.Name, 0))
		advanceTime(20 * time.Minute)
		env.expectEqual("pools", len(env.getDevCluster().Pools), 1)
	}, newDevCluster(emulator.NewPool("main", 3)).WithNAP())
}

func TestTogglingAutoProvisioningWithGoClientDropsUnknownFields(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{NAPOffClearsSettings: true}, func(env *testEnv) {
		expected := env.getDevCluster().Autoscaling
		saved := must(env.gke.GetCluster(env.ctx, &pb.GetClusterRequest{Name: dev})).Autoscaling
		must(env.updateCluster(&pb.ClusterUpdate{DesiredClusterAutoscaling: &pb.ClusterAutoscaling{}}))
		advanceTime(2 * time.Minute)
		env.expectEqual("NAP disabled", env.getDevCluster().Autoscaling, &emulator.ClusterAutoscaling{Profile: expected.Profile})
		env.expectAPIError(getError(env.updateCluster(&pb.ClusterUpdate{DesiredClusterAutoscaling: &pb.ClusterAutoscaling{EnableNodeAutoprovisioning: true}})), 400, "Resource limits")
		must(env.updateCluster(&pb.ClusterUpdate{DesiredClusterAutoscaling: saved}))
		advanceTime(2 * time.Minute)
		expected.UnknownFields["defaultComputeClassConfig"] = []byte(`{"enabled":true}`)
		env.expectEqual("NAP re-enabled", env.getDevCluster().Autoscaling, expected)
		env.expectEqual("autoprovisioned and autoscaler active", []bool{env.getDevCluster().GetPool("nap").Autoscaling.Autoprovisioned, env.IsAutoscalerActive(dev, "nap")}, []bool{false, false})
	}, newDevCluster(emulator.NewPool("nap", 1).WithAutoprovisioning()).WithNAP())
}

func TestStockoutFailsOperationAfterTimeoutAndRecovers(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		removeFault := env.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Zone: zoneB})
		op := must(env.resizePool("main", 2))
		advanceTime(34 * time.Minute)
		env.expectNodes("main", []int{2, 2}, []int{2, 0})
		env.expectEqual("status", env.getOperation(op).Status, pb.Operation_RUNNING)
		errs := must(env.compute.InstanceGroupManagers.ListErrors("pay", zoneB, env.getGroupName(zoneB)).Do())
		env.expectContains(errs.Items[0].Error.Message, "does not have enough resources")
		advanceTime(time.Minute)
		env.expectContains(env.getOperation(op).GetError().GetMessage(), "after 35m0s. Expected 2, running 0, transitioning 2. Current errors: [GCE_STOCKOUT]")
		env.expectEqual("pool", env.getDevCluster().GetPool("main").Status, "RUNNING_WITH_ERROR")
		removeFault()
		advanceTime(2 * time.Minute)
		env.expectNodes("main", []int{2, 2}, []int{2, 2})

		env.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.QuotaRejected, Cluster: "pay/europe-west3-a/dev"})
		env.expectAPIError(getError(env.resizePool("main", 3)), 403, "Insufficient regional quota")
	}, newDevCluster(emulator.NewPool("main", 0, 0)))
}

func TestDirectGroupResizeDuringAGKEResize(t *testing.T) {
	const id = "3f0c2a1e-6b7d-4c58-9a10-5e2f8d4b7c61"
	for mode, expected := range map[emulator.GroupResizeMode]int{
		emulator.GroupResizePersists: 3, emulator.GroupResizeRejected: 1, emulator.GroupResizeReverted: 1, emulator.GroupResizeOverwritten: 1,
	} {
		runWithFakeTime(t, emulator.Behavior{GroupResize: mode}, func(env *testEnv) {
			must(env.resizePool("main", 1))
			grow := func(n int64) error {
				return getError(env.compute.InstanceGroupManagers.Resize("pay", zoneB, env.getGroupName(zoneB), n).RequestId(id).Do())
			}
			if err := grow(3); mode == emulator.GroupResizeRejected {
				env.expectAPIError(err, 400, "managed by GKE")
			} else {
				env.expectNoError(grow(9)) // A duplicate requestId is a no-op.
				ops := must(env.compute.ZoneOperations.List("pay", zoneB).Filter(fmt.Sprintf("clientOperationId = %q", id)).Do()).Items
				env.expectEqual("status", must(env.compute.ZoneOperations.Get("pay", zoneB, ops[0].Name).Do()).Status, "DONE")
			}
			advanceTime(2 * time.Minute)
			env.expectNodes("main", []int{1, expected}, []int{1, expected})
		}, newDevCluster(emulator.NewPool("main", 0, 0)))
	}
}

func TestUpgradesReplaceGroups(t *testing.T) {
	for kind, nodesDuringUpgrade := range map[emulator.MaintenanceKind]int{emulator.NodeUpgrade: 2, emulator.BlueGreenUpgrade: 4} {
		runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
			old, before := env.getGroupName(zoneA), env.getDevCluster().ExtractSettings()
			must(env.StartMaintenance(kind, dev, "main", time.Hour))
			advanceTime(30 * time.Minute)
			env.expectNodes("main", []int{nodesDuringUpgrade}, []int{nodesDuringUpgrade})
			advanceTime(30 * time.Minute)
			env.expectNodes("main", []int{2}, []int{2})
			env.expectAPIError(getError(env.compute.InstanceGroupManagers.Get("pay", zoneA, old).Do()), 404, "was not found")
			env.expectEqual("settings", env.getDevCluster().ExtractSettings(), before)
		}, newDevCluster(emulator.NewPool("main", 2)))
	}
}

func TestNonResizablePoolsRejectResize(t *testing.T) {
	p := emulator.NewPool("main", 2)
	for text, c := range map[string]emulator.Cluster{
		"Autopilot node pools": newDevCluster(p).WithAutopilot(), "cannot be accessed": newDevCluster(p.WithAutopilot()),
		"gang mode": newDevCluster(p.WithTPUSlice()), "queued provisioning": newDevCluster(p.WithQueuedProvisioning()), "Flex start": newDevCluster(p.WithFlexStart()),
	} {
		runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) { env.expectAPIError(getError(env.resizePool("main", 1)), 400, text) }, c)
	}
}

func TestActorRecreatesPoolAndCluster(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		user, id := env.NewActor("dev@example.com"), env.getDevCluster().ID
		env.expectNoError(user.RecreatePool(dev, emulator.NewPool("main", 5)))
		env.expectAPIError(user.SetLabels(dev, nil), 400, "incompatible operation")
		advanceTime(4 * time.Minute)
		env.expectNodes("main", []int{5}, []int{5})
		env.expectNoError(user.RecreateCluster(newDevCluster(emulator.NewPool("main", 1))))
		advanceTime(2 * time.Minute)
		env.expectNodes("main", []int{1}, []int{1})
		env.expectEqual("same id", env.getDevCluster().ID == id, false)
	}, newDevCluster(emulator.NewPool("main", 3)))
}

func TestListClustersAppliesFieldMaskAndMissingZones(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.SetMissingZones("pay", "us-east1")
		for _, fields := range []string{"clusters.name,clusters.resourceLabels,missingZones", "clusters(name,resource_labels),missingZones"} {
			_, body := env.sendRequest("GET", "/container/v1/projects/pay/locations/-/clusters?$fields="+fields, "")
			env.expectEqual(fields, body, `{"clusters":[{"name":"dev","resourceLabels":{"env":"dev"}}],"missingZones":["us-east1"]}`)
		}
	}, newDevCluster().WithLabel("env", "dev"), emulator.NewCluster("pay/us-east1/dev"), emulator.NewCluster("web/europe-west3/dev"))
}

func TestWritesAreLoggedAtStartAndEnd(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		var actual []string
		env.OnAuditLog(func(project string, data []byte) {
			var e struct {
				Severity     string
				Operation    struct{ First, Last bool }
				ProtoPayload struct {
					MethodName         string
					AuthenticationInfo struct{ PrincipalEmail string }
					Request            map[string]any
				}
			}
			env.expectNoError(json.Unmarshal(data, &e, json.MatchCaseInsensitiveNames(true)))
			p := e.ProtoPayload
			actual = append(actual, fmt.Sprintf("%s %s %s %v by %q size %v", project, e.Severity, p.MethodName, e.Operation, p.AuthenticationInfo.PrincipalEmail, p.Request["nodeCount"]))
		})
		env.expectNoError(env.NewActor("ci").Resize(dev, "main", 0))
		env.expectAPIError(getError(env.resizePool("main", 2)), 400, "")
		advanceTime(2 * time.Minute)
		env.expectNoError(env.NewActor("ci").ResizeGroup(dev, "main", zoneA, 1))
		env.expectEqual("entries", actual, []string{
			`pay NOTICE google.container.v1.ClusterManager.SetNodePoolSize {true false} by "ci" size <nil>`,
			`pay ERROR google.container.v1.ClusterManager.SetNodePoolSize {false false} by "tool" size 2`,
			`pay NOTICE google.container.v1.ClusterManager.SetNodePoolSize {false true} by "" size <nil>`,
			`pay NOTICE v1.compute.instanceGroupManagers.resize {true false} by "ci" size <nil>`,
			`pay NOTICE v1.compute.instanceGroupManagers.resize {false true} by "" size <nil>`,
		})
		h := env.GetHistory()
		env.expectEqual("writes", []any{len(h.Writes), h.Writes[0].Operation, h.Writes[1].Status, h.Writes[2].Zone}, []any{3, h.Operations[0].Name, 400, zoneA})
		env.expectEqual("scaled to 0 by ci", slices.ContainsFunc(h.Nodes, func(n emulator.NodeChange) bool { return n.Running == 0 && n.By == "ci" }), true)
	}, newDevCluster(emulator.NewPool("main", 3)))
}
