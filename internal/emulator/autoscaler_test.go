package emulator_test

import (
	"net/http"
	"testing"
	"time"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"example.com/curfew/internal/emulator"
)

func TestAutoscaledPoolGrowsForPodsEvictedFromAnotherPool(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		must(env.resizePool("main", 0))
		advanceTime(10 * time.Minute)
		env.expectNodes("main", []int{0}, []int{0})
		env.expectNodes("other", []int{7}, []int{7})
	}, newDevCluster(emulator.NewPool("main", 6), emulator.NewPool("other", 1).WithAutoscaling(1, 10)))
}

func TestComputeClassCreatesAndDeletesPoolWithoutAutoProvisioning(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		must(env.resizePool("main", 0))
		advanceTime(20 * time.Minute)
		created := env.getDevCluster().Pools[1]
		env.expectNodes(created.Name, []int{4}, []int{4})
		env.expectEqual("node labels", string(created.Config["labels"]), `{"cloud.google.com/compute-class":"batch"}`)
		env.expectEqual("autoprovisioned", created.Autoscaling.Autoprovisioned, true)
		env.expectNoError(env.AutoscalePool(dev, created.Name, 0))
		advanceTime(20 * time.Minute)
		env.expectEqual("pool count after scale-down", len(env.getDevCluster().Pools), 1)

		env.expectNoError(env.AddPendingPods(dev, 2))
		advanceTime(20 * time.Minute)
		env.expectEqual("nodes for pending pods", env.CountRunningNodes(dev), 2)
	}, newDevCluster(emulator.NewPool("main", 4)).WithComputeClass("batch"))
}

func TestComputeClassPoolRejectsAutoprovisionedOnlyWithSwitch(t *testing.T) {
	for _, rejects := range []bool{false, true} {
		runWithFakeTime(t, emulator.Behavior{ComputeClassRejectsAutoprovisioned: rejects}, func(env *testEnv) {
			autoprovisioned := &pb.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 3, Autoprovisioned: true}
			env.expectNoError(getError(env.setAutoscaling("main", autoprovisioned)))
			err := getError(env.setAutoscaling("class", autoprovisioned))
			if rejects {
				env.expectAPIError(err, 400, "auto-provisioning must be enabled")
				err = getError(env.setAutoscaling("class", &pb.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 3}))
			}
			env.expectNoError(err)
		}, newDevCluster(emulator.NewPool("main", 1), emulator.NewPool("class", 1).WithComputeClass("batch")))
	}
}

func TestAutopilotPoolIsAutoprovisionedAndRejectsWrites(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		const message = "Autopilot node pools cannot be accessed or modified."
		user := env.NewActor("dev@example.com")
		env.expectAPIError(getError(env.resizePool("managed", 0)), 400, message)
		env.expectAPIError(getError(env.setAutoscaling("managed", &pb.NodePoolAutoscaling{})), 400, message)
		env.expectAPIError(user.ResizeGroup(dev, "managed", zoneA, 0), 400, message)
		env.expectAPIError(user.DeletePool(dev, "managed"), 400, message)

		env.expectNoError(user.SetNAP(dev, emulator.ClusterAutoscaling{}))
		advanceTime(2 * time.Minute)
		must(env.resizePool("main", 0))
		advanceTime(time.Hour)
		env.expectNodes("managed", []int{1}, []int{1})
		env.expectEqual("autoprovisioned", env.getDevCluster().GetPool("managed").Autoscaling.Autoprovisioned, true)
	}, newDevCluster(emulator.NewPool("main", 2), emulator.NewPool("managed", 1).WithAutopilot()).WithNAP())
}

func TestNAPUpdateWithServiceAccountIsRejectedOnlyWithSwitch(t *testing.T) {
	const account = "nodes@pay.iam.gserviceaccount.com"
	for _, rejects := range []bool{false, true} {
		runWithFakeTime(t, emulator.Behavior{NAPUpdateRejectsServiceAccount: rejects}, func(env *testEnv) {
			settings := must(env.gke.GetCluster(env.ctx, &pb.GetClusterRequest{Name: dev})).Autoscaling
			update := &pb.ClusterUpdate{DesiredClusterAutoscaling: settings}
			err := getError(env.updateCluster(update))
			if rejects {
				env.expectAPIError(err, 400, "does not have access to service account")
				settings.AutoprovisioningNodePoolDefaults = nil
				err = getError(env.updateCluster(update))
			}
			env.expectNoError(err)
			advanceTime(time.Minute)
			env.expectEqual("service account", string(env.getDevCluster().Autoscaling.Defaults["serviceAccount"]), `"`+account+`"`)
		}, newDevCluster().WithNAPServiceAccount(account))
	}
}

func TestMixedLocalSSDAndReservationAreReported(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		config := must(env.gke.GetNodePool(env.ctx, &pb.GetNodePoolRequest{Name: dev + "/nodePools/main"})).Config
		env.expectEqual("reservation type", config.ReservationAffinity.ConsumeReservationType, pb.ReservationAffinity_SPECIFIC_RESERVATION)
		// The Go client does not define ephemeralCapacityGb.
		_, body := env.sendRequest("GET", "/container/v1/"+dev, "")
		env.expectContains(body, `"ephemeralStorageLocalSsdConfig":{"ephemeralCapacityGb":"375","localSsdCount":4}`)
	}, newDevCluster(emulator.NewPool("main", 1).WithMixedLocalSSD().WithSpecificReservation("reservation-1")))
}

func TestDateHeaderHasEmulatedTime(t *testing.T) {
	env := newTestEnv(t, emulator.Options{Time: emulator.ManualTime, Start: time.Date(2027, 1, 8, 20, 0, 0, 0, time.UTC)})
	resp, err := env.NewClient().Do(must(http.NewRequestWithContext(env.ctx, http.MethodGet, emulator.GetEndpoint("tool")+"/storage/v1/b", nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	env.expectEqual("Date", resp.Header.Get("Date"), "Fri, 08 Jan 2027 20:00:00 GMT")
}
