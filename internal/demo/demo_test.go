package demo_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/curfew/internal/demo"
	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/emulator/kubernetes"
	"example.com/curfew/shared/audit"
)

const dev = "pay-dev/europe-west3/dev"

func runDemo(t *testing.T, o demo.Options) *demo.Result {
	t.Helper()
	result, err := demo.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSavingsMatchEmulatorNodeHours(t *testing.T) {
	var cloud *emulator.Emulator
	var start time.Time
	nodes := 0
	result := runDemo(t, demo.Options{Prepare: func(e *emulator.Emulator) {
		cloud, start = e, e.Now()
		for _, name := range e.ListClusterNames() {
			nodes += e.CountRunningNodes(name)
		}
	}})
	metered := float64(nodes) * cloud.Now().Sub(start).Hours()
	for _, name := range cloud.ListClusterNames() {
		metered -= cloud.GetNodeHours(name, "")
	}
	if reported := result.Report.Total.NodeHours; reported > metered || math.Abs(reported-metered) > metered/100 {
		t.Errorf("reported savings are %.1f node-hours, expected %.1f from the emulator", reported, metered)
	}
}

func TestVerifyFailsWhenClusterIsNotRestored(t *testing.T) {
	sunday := time.Date(2027, time.May, 16, 12, 0, 0, 0, time.UTC)
	for expected, injectChange := range map[string]func(*emulator.Emulator){
		`node pool "main" has 2/0/2 running nodes, expected 2/2/2`: func(e *emulator.Emulator) {
			e.InjectProvisioningFault(emulator.ProvisioningFault{Kind: emulator.Stockout, Pool: "main", Zone: "europe-west3-b"})
		},
		`node pool "main": autoscaling.maxNodeCount changed from 4 to 9`: func(e *emulator.Emulator) {
			_ = e.NewActor("admin@example.com").SetAutoscaling(dev, "main", emulator.Autoscaling{Enabled: true, Max: 9})
		},
		`resourceLabels.env changed from "dev" to unset`: func(e *emulator.Emulator) { _ = e.NewActor("admin@example.com").SetLabels(dev, nil) },
	} {
		t.Run(expected, func(t *testing.T) {
			t.Parallel()
			result := runDemo(t, demo.Options{Clusters: demo.NewDefaultFleet()[:1], Prepare: func(e *emulator.Emulator) { e.RunAt(sunday, func() { injectChange(e) }) }})
			var out strings.Builder
			if result.WriteSummary(&out); strings.Contains(out.String(), "slept and woke") {
				t.Errorf("expected no success line:\n%s", &out)
			}
			if err := result.Verify(); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("Verify returned %v, expected an error containing %q", err, expected)
			}
		})
	}
}

func TestSampleResourcesSleepAndAChangeFailsVerify(t *testing.T) {
	site := kubernetes.Ref{Kind: kubernetes.Deployment, Namespace: "docs", Name: "site"}
	result := runDemo(t, demo.Options{Prepare: func(e *emulator.Emulator) {
		e.RunAt(time.Date(2027, time.May, 16, 12, 0, 0, 0, time.UTC), func() {
			_ = e.GetKubernetes("web-dev/europe-west3/docs").Scale("admin@example.com", site, 1)
			e.InjectStartFault("pay-dev/europe-west3-a/bastion")
		})
	}})
	var out strings.Builder
	result.WriteSummary(&out)
	expectMatches(t, out.String(), `main-db +running +stopped +running`, `docs/reindex +active +suspended +active`, `checkout/api +2 +0 +2`, `Mon 05:.. +awake +shared, shared/search `)
	expectMatches(t, fmt.Sprint(result.Verify()), `Deployment docs/docs/site was not restored: spec.replicas changed from 3 to 1`, `bastion was not restored: status changed from running to`)
}

func expectMatches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("nothing matches %#q in:\n%s", pattern, text)
		}
	}
}

func TestResourcesAreGeneratedForACustomConfig(t *testing.T) {
	result := runDemo(t, demo.Options{Config: []byte(`version: 1
schedules: {office: {timezone: UTC, awake: ["Mon-Fri 07:00-20:00"]}}
targets:
  - {project: shop-dev, location: us-central1, cluster: shop, schedule: office, namespaces: [{names: ["pr-[1-9]*"]}, {labels: {preview: "true"}}]}
  - {name: tools, projects: [tools-dev], schedule: office, databases: {labels: {env: dev}}, vms: [tools-dev/us-central1-a/runner]}
`)})
	var out strings.Builder
	result.WriteSummary(&out)
	expectMatches(t, out.String(), `asleep .*shop/pr-1a`, `shop/example-2/example +2 +0 +2`, `tools-dev/target-line-5 +running +stopped +running`, `runner +running +stopped +running`, "all were restored")
}

func TestAutopilotClusterOfAFleetSleepsIfItIsReachable(t *testing.T) {
	result := runDemo(t, demo.Options{Clusters: []emulator.Cluster{
		emulator.NewCluster("web-dev/europe-west3/public").WithAutopilot(),
		emulator.NewCluster("web-dev/europe-west3/private").WithAutopilot().WithAccess(emulator.Access{}),
	}})
	var out strings.Builder
	result.WriteSummary(&out)
	expectMatches(t, out.String(), `public/default/example +2 +0 +2`, `private +skipped: .*enable DNS access`, "1 cluster slept and woke")
}

func TestConsoleShowsTheDeploymentAfterTheWeekend(t *testing.T) {
	result := runDemo(t, demo.Options{Clusters: demo.NewDefaultFleet()[1:2], WithConsole: true})
	defer result.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var server sync.WaitGroup
	defer server.Wait()
	defer cancel()
	server.Go(func() {
		if err := result.Serve(ctx); err != nil {
			t.Error(err)
		}
	})
	response, err := http.Get(result.Console.URL + "/api/v1/targets")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // A truncated body fails the match.
	expectMatches(t, string(body), `clusters/ci"`, `"phase": ?"awake"`)
}

func TestClusterCreatedAfterDemoPeriodSleeps(t *testing.T) {
	newCluster := demo.NewDefaultFleet()[0].WithCreateTime(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	if err := runDemo(t, demo.Options{Clusters: []emulator.Cluster{newCluster}}).Verify(); err != nil {
		t.Error(err)
	}
}

func TestChangesMadeByGKEAreNotDifferences(t *testing.T) {
	withoutPolicy := emulator.NewPool("main", 2).WithAutoscaling(1, 3)
	withoutPolicy.Autoscaling.LocationPolicy = ""
	spot := withoutPolicy.WithSpot()
	spot.Name = "spot"
	emptyPool := emulator.NewPool("nap-empty", 0).WithAutoprovisioning()
	result := runDemo(t, demo.Options{Clusters: []emulator.Cluster{emulator.NewCluster(dev, withoutPolicy, spot, emptyPool).WithNAP()}})
	if err := result.Verify(); err != nil {
		t.Error(err)
	}
	for _, record := range result.Records {
		if record.Action == audit.Difference && record.Pool != emptyPool.Name {
			t.Errorf("unexpected difference record: %+v", record)
		}
	}
}

func newFleet(n int) (fleet []emulator.Cluster) {
	for i := range n {
		fleet = append(fleet, emulator.NewCluster(fmt.Sprintf("project-%d/europe-west3/dev-%d", i%12, i),
			emulator.NewPool("main", 2).WithAutoscaling(1, 4), emulator.NewPool("batch", 1)))
	}
	return fleet
}

func TestOversizedFleetIsRejected(t *testing.T) {
	if _, err := demo.Run(t.Context(), demo.Options{Clusters: newFleet(demo.MaxClusters + 1)}); err == nil {
		t.Error("Run succeeded, expected a fleet size error")
	}
}

func BenchmarkLargestFleet(b *testing.B) {
	for b.Loop() {
		result, err := demo.Run(b.Context(), demo.Options{Clusters: newFleet(demo.MaxClusters)})
		if err != nil || result.Verify() != nil {
			b.Fatal(err, result.Verify())
		}
	}
}
