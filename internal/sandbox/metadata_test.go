package sandbox

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"

	auditfunction "example.com/curfew/functions/audit"
	"example.com/curfew/functions/scaledown"
	"example.com/curfew/functions/scaleup"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/gcp"
)

func TestSleepAndWakeDoNotCallMetadataServer(t *testing.T) {
	expectNoError := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var requestCount atomic.Int64
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requestCount.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer metadata.Close()
	cloud := emulator.New(emulator.Options{Timings: emulator.DefaultTimings().WithSpeedup(120)})
	api := httptest.NewServer(cloud)
	defer api.Close()
	defer cloud.Close()
	t.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String())
	t.Setenv(deployment.EndpointVariable, api.URL)
	t.Setenv(deployment.ProjectVariable, string(Project))

	const dev = "pay-dev/europe-west3/dev"
	expectNoError(cloud.AddClusters(emulator.NewCluster(dev, emulator.NewPool("main", 2, 1, 1).WithInitialNodeCount(1))))
	d, err := Deploy(t.Context(), cloud, DeployOptions{NoJobs: true})
	expectNoError(err)
	expectNoError(d.SetConfig("{version: 1, targets: [{project: pay-dev, location: europe-west3, cluster: dev}]}"))
	for f, build := range map[deployment.Function]func(*gcp.Services) func(context.Context, event.Event) error{
		deployment.ScaleDown: scaledown.New, deployment.ScaleUp: scaleup.New, deployment.Audit: auditfunction.New,
	} {
		services, err := gcp.NewFromEnvironment(t.Context()) // same client setup as in production
		expectNoError(err)
		d.Triggers[f].Close()
		cloud.Subscribe(Project.Topic(f), "deployed-"+string(f), newEventSubscriber(build(services)))
	}
	for _, step := range []struct {
		function          deployment.Function
		action            audit.Action
		expectedNodeCount int
	}{{deployment.ScaleDown, audit.Sleep, 0}, {deployment.ScaleUp, audit.Wake, 4}} {
		_, err := d.Publish(step.function, `{"cluster":"dev"}`)
		expectNoError(err)
		d.waitForRecord(t, step.action)
		if actual := cloud.CountRunningNodes(dev); actual != step.expectedNodeCount {
			t.Fatalf("%d nodes are running after the %s, expected %d", actual, step.action, step.expectedNodeCount)
		}
	}
	if n := requestCount.Load(); n > 0 {
		t.Fatalf("the metadata server received %d requests, expected 0", n)
	}

	// Positive control: without the endpoint override, the credential lookup must reach the fake metadata
	// server.
	for _, variable := range []string{"HOME", "APPDATA", "CLOUDSDK_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	authenticated, err := gcp.Connect(t.Context(), "")
	expectNoError(err)
	if response, err := authenticated.HTTP.Get(api.URL); err == nil {
		response.Body.Close()
	}
	if requestCount.Load() == 0 {
		t.Error("the fake metadata server received no request from the credential lookup")
	}
}

func (d *Deployment) waitForRecord(t *testing.T, action audit.Action) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		records, err := d.ListRecords()
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range records {
			if r.Is(action, audit.Succeeded) {
				return
			}
		}
	}
	t.Fatalf("timed out waiting for a successful %s record", action)
}
