package emulator_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	pb "cloud.google.com/go/container/apiv1/containerpb"

	"example.com/curfew/internal/emulator"
)

func TestFailedWriteMayStillBeApplied(t *testing.T) {
	for fault, expected := range map[emulator.Fault][2]int{
		{Kind: emulator.FaultError, Status: 500}:            {1, 1},
		{Kind: emulator.FaultHang}:                          {1, 1},
		{Kind: emulator.FaultDropResponse}:                  {2, 2},
		{Kind: emulator.FaultApplyLate, Delay: time.Minute}: {1, 2},
	} {
		runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
			env.SetFaultInjector(func(emulator.Call) emulator.Fault { return fault })
			env.expectEqual("failed", getError(env.resizePool("main", 2)) != nil, true)
			now := env.GetNodes(dev)["main"][0].Target
			advanceTime(time.Minute)
			env.expectEqual("targets now and later", [2]int{now, env.GetNodes(dev)["main"][0].Target}, expected)
		}, newDevCluster(emulator.NewPool("main", 1)))
	}
}

func TestKilledInvocationMakesNoMoreCallsAndIsRetried(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		var killed []bool
		env.SetFaultInjector(func(c emulator.Call) emulator.Fault {
			return emulator.Fault{Kill: c.Write, Kind: map[bool]emulator.FaultKind{true: emulator.FaultDropResponse}[c.Write]}
		})
		env.Subscribe(topic, "fn", func(ctx context.Context, m emulator.Message) error {
			if m.Attempt == 1 {
				_, _ = env.gke.SetNodePoolSize(ctx, &pb.SetNodePoolSizeRequest{Name: dev + "/nodePools/main", NodeCount: 2})
			}
			_, err := env.gke.GetCluster(context.WithoutCancel(ctx), &pb.GetClusterRequest{Name: dev})
			killed = append(killed, errors.Is(err, emulator.ErrKilled))
			return nil
		})
		must(env.Publish(topic, []byte("x"), nil))
		advanceTime(time.Hour)
		env.expectEqual("killed, by attempt", killed, []bool{true, false})
		env.expectNodes("main", []int{2}, []int{2})
	}, newDevCluster(emulator.NewPool("main", 1)))
}

func TestAuthorizerAppliesToCallsAndTestIamPermissions(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		env.SetAuthorizer(func(caller, permission, _ string) bool {
			return caller == "tool" && permission == "container.clusters.get"
		})
		env.expectAPIError(getError(env.resizePool("main", 0)), 403, `Required "container.clusters.update" permission(s) for "projects/pay/zones/`)
		_, body := env.sendRequest("POST", "/as/tool~7/cloudresourcemanager/v1/projects/pay:testIamPermissions",
			`{"permissions":["container.clusters.update","container.clusters.get"]}`)
		env.expectEqual("granted permissions", body, `{"permissions":["container.clusters.get"]}`)
	})
}

func TestCustomRoutesReceiveCaller(t *testing.T) {
	runWithFakeTime(t, emulator.Behavior{}, func(env *testEnv) {
		echo := http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			emulator.WriteJSON(out, emulator.GetCaller(r)+" "+r.PathValue("name"))
		})
		env.Handle("GET /pubsub/v1/projects/{project}/topics/{name}:getIamPolicy", echo)
		env.Handle("GET /run/{name}", echo)
		for path, expected := range map[string]string{"/as/ci/pubsub/v1/projects/p/topics/t:getIamPolicy": `"ci t"`, "/run/a:b": `"anonymous a:b"`} {
			_, body := env.sendRequest("GET", path, "")
			env.expectEqual(path, body, expected)
		}
	})
}

func TestProxyAndMetadataRequestsAreRejectedAndRecorded(t *testing.T) {
	env := newTestEnv(t, emulator.Options{})
	server := httptest.NewServer(env.Emulator)
	defer server.Close()
	proxied := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must(url.Parse(server.URL))), DisableKeepAlives: true}}
	for client, path := range map[*http.Client]string{proxied: "/emulator/clock", server.Client(): "/computeMetadata/v1/"} {
		resp, err := client.Get(server.URL + path)
		env.expectNoError(err)
		resp.Body.Close()
		env.expectEqual(path, resp.StatusCode, http.StatusForbidden)
	}
	env.expectEqual("unexpected requests", len(env.ListUnexpectedRequests()), 2)
}
