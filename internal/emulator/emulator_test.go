package emulator_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	container "cloud.google.com/go/container/apiv1"
	"cloud.google.com/go/container/apiv1/containerpb"
	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"example.com/curfew/internal/emulator"
)

const (
	parent = "projects/pay/locations/europe-west3-a"
	dev    = parent + "/clusters/dev"
	topic  = "projects/ops/topics/work"
)

// testEnv is an emulator with Google's client libraries connected to it.
type testEnv struct {
	*emulator.Emulator
	t       *testing.T
	ctx     context.Context
	gke     *container.ClusterManagerClient
	compute *compute.Service
	storage *storage.Client
}

// runWithFakeTime runs test in a synctest bubble, on an emulator that contains clusters.
func runWithFakeTime(t *testing.T, b emulator.Behavior, test func(*testEnv), clusters ...emulator.Cluster) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		env := newTestEnv(t, emulator.Options{Behavior: b})
		env.expectNoError(env.AddClusters(clusters...))
		test(env)
	})
}

func newTestEnv(t *testing.T, o emulator.Options) *testEnv {
	env := &testEnv{Emulator: emulator.New(o), t: t, ctx: t.Context()}
	t.Cleanup(env.Close)
	env.gke = must(container.NewClusterManagerRESTClient(env.ctx, env.newClientOptions("/container")...))
	env.compute = must(compute.NewService(env.ctx, env.newClientOptions("/compute/v1/")...))
	env.storage = must(storage.NewClient(env.ctx, append(env.newClientOptions("/storage/v1/"), storage.WithJSONReads(), storage.WithDisabledClientMetrics())...))
	env.storage.SetRetry(storage.WithPolicy(storage.RetryNever))
	return env
}

func (env *testEnv) newClientOptions(api string) []option.ClientOption {
	return []option.ClientOption{option.WithEndpoint(emulator.GetEndpoint("tool") + api), option.WithoutAuthentication(), option.WithHTTPClient(env.NewClientAs("tool"))}
}

func newDevCluster(pools ...emulator.Pool) emulator.Cluster {
	return emulator.NewCluster(dev, pools...)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func getError[T any](_ T, err error) error { return err }

func (env *testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

func (env *testEnv) expectEqual(label string, actual, expected any) {
	env.t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		env.t.Errorf("%s (-expected +actual):\n%s", label, diff)
	}
}

func (env *testEnv) expectContains(actual, expected string) {
	env.t.Helper()
	if !strings.Contains(actual, expected) {
		env.t.Errorf("actual %q, expected it to contain %q", actual, expected)
	}
}

func (env *testEnv) expectAPIError(err error, code int, text string) {
	env.t.Helper()
	if emulatorErr, ok := errors.AsType[*emulator.Error](err); ok {
		err = &googleapi.Error{Code: emulatorErr.Code, Body: emulatorErr.Message}
	}
	if e, ok := errors.AsType[*googleapi.Error](err); !ok || e.Code != code || !strings.Contains(e.Message+e.Body, text) {
		env.t.Errorf("actual error %v, expected status %d with %q", err, code, text)
	}
}

func (env *testEnv) resizePool(pool string, n int32) (*containerpb.Operation, error) {
	return env.gke.SetNodePoolSize(env.ctx, &containerpb.SetNodePoolSizeRequest{Name: dev + "/nodePools/" + pool, NodeCount: n})
}

func (env *testEnv) updateCluster(u *containerpb.ClusterUpdate) (*containerpb.Operation, error) {
	return env.gke.UpdateCluster(env.ctx, &containerpb.UpdateClusterRequest{Name: dev, Update: u})
}

func (env *testEnv) setAutoscaling(pool string, a *containerpb.NodePoolAutoscaling) (*containerpb.Operation, error) {
	return env.updateCluster(&containerpb.ClusterUpdate{DesiredNodePoolId: pool, DesiredNodePoolAutoscaling: a})
}

func (env *testEnv) getOperation(op *containerpb.Operation) *containerpb.Operation {
	return must(env.gke.GetOperation(env.ctx, &containerpb.GetOperationRequest{Name: parent + "/operations/" + op.Name}))
}

func (env *testEnv) getDevCluster() emulator.Cluster {
	c, _ := env.GetCluster(dev)
	return c
}

// getGroupName returns the name of the instance group of pool "main" in zone.
func (env *testEnv) getGroupName(zone string) string {
	for _, link := range env.getDevCluster().GetPool("main").InstanceGroupURLs {
		if _, name, ok := strings.Cut(link, "/zones/"+zone+"/instanceGroupManagers/"); ok {
			return name
		}
	}
	return ""
}

func (env *testEnv) expectNodes(pool string, targets, running []int) {
	env.t.Helper()
	n := env.GetNodes(dev)[pool]
	env.expectEqual("targets and running VMs of "+pool, [][]int{n.TargetSizes(), n.RunningCounts()}, [][]int{targets, running})
}

// sendRequest sends a raw HTTP request and returns the status code and body.
func (env *testEnv) sendRequest(verb, path, body string) (int, string) {
	resp, err := env.NewClient().Do(must(http.NewRequestWithContext(env.ctx, verb, "http://127.0.0.1:1"+path, strings.NewReader(body))))
	env.expectNoError(err)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// advanceTime advances the fake clock by d and waits until all goroutines are blocked.
func advanceTime(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}
