package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
)

var ignoreIdentityFields = cmpopts.IgnoreFields(audit.Record{}, "Format", "ID", "Time", "StartedAt", "Operation", "Cluster")

func TestExternalChangesAreRecorded(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(emulator.Actor) error
		expected audit.Record
	}{
		"resize to zero": {
			func(a emulator.Actor) error { return a.Resize(dev, "main", 0) },
			audit.Record{Pool: "main", Action: audit.Resize, After: audit.Setting{NodeCount: new(0)}},
		},
		"resize of a group": {
			func(a emulator.Actor) error { return a.ResizeGroup(dev, "main", "europe-west3-b", 5) },
			audit.Record{Pool: "main", Action: audit.ResizeGroup, After: audit.Setting{Nodes: cluster.ZoneSizes{"europe-west3-b": 5}}},
		},
		"autoscaling": {
			func(a emulator.Actor) error {
				return a.SetAutoscaling(dev, "web", emulator.Autoscaling{Enabled: true, Max: 9, LocationPolicy: "ANY"})
			},
			audit.Record{Pool: "web", Action: audit.Autoscaling, After: audit.Setting{Autoscaling: &cluster.Autoscaling{Enabled: true, Max: 9, LocationPolicy: "ANY"}}},
		},
		"a new pool": {
			func(a emulator.Actor) error { return a.AddPool(dev, emulator.NewPool("extra", 1).WithSpot()) },
			audit.Record{Pool: "extra", Action: audit.CreatePool, After: audit.Setting{NodeCount: new(1)}, MachineType: "e2-standard-4", Spot: true},
		},
		"a deleted pool": {
			func(a emulator.Actor) error { return a.DeletePool(dev, "web") },
			audit.Record{Pool: "web", Action: audit.DeletePool},
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, emulator.Behavior{})
			env.routeAuditLogs()
			env.expectNoError(c.change(env.Cloud.NewActor(userEmail)))
			c.expected.Outcome, c.expected.Origin = audit.Succeeded, audit.Origin{Cause: audit.External, Actor: userEmail}
			// Check before the first sweep, and again after all entry timeouts.
			for _, at := range []time.Time{getMondayTime(18, 4).Add(30 * time.Second), getMondayTime(19, 50)} {
				env.Cloud.AdvanceTo(at)
				if diff := cmp.Diff([]audit.Record{c.expected}, env.listRecords(isExternal), ignoreIdentityFields); diff != "" {
					t.Fatalf("at %s (-expected +actual):\n%s", at, diff)
				}
			}
			if remaining := env.listWorkObjects("todo/entry/"); len(remaining) > 0 {
				t.Errorf("%d entry tasks remain", len(remaining))
			}
		})
	}
}

func TestEntriesInAnyOrder(t *testing.T) {
	const first, last, wait = 0, 1, -1
	complete := audit.Record{Pool: "main", Action: audit.Resize, Outcome: audit.Succeeded, After: audit.Setting{NodeCount: new(3)},
		Cause: audit.External, Actor: userEmail}
	withoutLast, withoutFirst := complete, complete
	withoutLast.Outcome = audit.Unknown
	withoutFirst.After, withoutFirst.Actor = audit.Setting{}, ""
	for name, c := range map[string]struct {
		deliveries []int
		expected   audit.Record
	}{
		"reversed":                      {[]int{last, first}, complete},
		"duplicated":                    {[]int{first, first, last, last, wait, last, wait, first}, complete},
		"last entry lost":               {[]int{first}, withoutLast},
		"first entry lost":              {[]int{last}, withoutFirst},
		"last entry after the timeout":  {[]int{first, wait, last}, withoutLast},
		"first entry after the timeout": {[]int{last, wait, first, last}, withoutFirst},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, emulator.Behavior{})
			var mu sync.Mutex
			var entries [][]byte
			env.Cloud.OnAuditLog(func(_ string, entry []byte) {
				mu.Lock()
				defer mu.Unlock()
				entries = append(entries, entry)
			})
			env.expectNoError(env.Cloud.NewActor(userEmail).Resize(dev, "main", 3))
			env.Cloud.Advance(5 * time.Minute)
			mu.Lock()
			logged := slices.Clone(entries)
			mu.Unlock()
			for _, delivery := range append(c.deliveries, wait) {
				if delivery == wait {
					env.Cloud.Advance(85 * time.Minute)
				} else {
					env.publishMessage("", logged[delivery])
				}
			}
			if diff := cmp.Diff([]audit.Record{c.expected}, env.listRecords(isExternal), ignoreIdentityFields); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestIrrelevantEntriesProduceNoRecord(t *testing.T) {
	const prod = "pay-dev/europe-west3/prod"
	env := newTestEnv(t, emulator.Behavior{}, emulator.NewCluster(prod, emulator.NewPool("main", 2)))
	env.routeAuditLogs()
	env.expectNoError(env.Cloud.NewActor(userEmail).Resize(prod, "main", 3))
	env.expectNoError(env.Cloud.NewActor(userEmail).ResizeGroup(prod, "main", "europe-west3-a", 4))
	env.expectNoError(env.Cloud.NewActor(userEmail).SetLabels(dev, map[string]string{"env": "dev", "team": "pay"}))
	env.expectNoError(env.Cloud.NewActor("service-1@container-engine-robot.iam.gserviceaccount.com").ResizeGroup(dev, "web", "europe-west3-a", 4))
	if env.Cloud.NewActor(userEmail).Resize(dev, "missing", 1) == nil {
		t.Fatal("resized a pool that does not exist")
	}
	env.Cloud.AdvanceTo(getMondayTime(22, 0))
	if actual := env.listRecords(isExternal); len(actual) > 0 || len(env.listWorkObjects("unreadable/")) > 0 || len(env.listWorkObjects("todo/entry/")) > 0 {
		t.Errorf("expected no external record, dead letter or entry task; records: %+v", actual)
	}
}

func TestResizeOfGroupWithTruncatedName(t *testing.T) {
	const long = "pay-dev/europe-west3/payments-integration-testing-environment"
	env := newTestEnv(t, emulator.Behavior{}, emulator.NewCluster(long, emulator.NewPool("general-purpose-on-demand-nodes", 1)).WithLabel("env", "dev"))
	env.routeAuditLogs()
	env.Cloud.AdvanceTo(getMondayTime(24+1, 0))
	env.expectNoError(env.Cloud.NewActor(userEmail).ResizeGroup(long, "general-purpose-on-demand-nodes", "europe-west3-a", 1))
	env.Cloud.Advance(time.Minute)
	if actual := env.listRecords(isExternal); len(actual) != 1 || actual[0].Cluster.String() != long || actual[0].Pool != "general-purpose-on-demand-nodes" {
		t.Errorf("actual %+v", actual)
	}
}

// With --direct, the log entries of curfew's changes have the user's principal.
func TestDirectChangesAreNotRecordedAsExternal(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, emulator.RandomBehavior(seed))
			env.Cloud.OnAuditLog(func(_ string, entry []byte) {
				text := strings.NewReplacer("curfew-scaledown@", "on-call@", "curfew-scaleup@", "on-call@").Replace(string(entry))
				_, _ = env.Cloud.Publish("projects/curfew-demo/topics/curfew-audit", []byte(text), nil)
			})
			if seed%2 == 1 {
				env.Cloud.SetDeliveryPolicy(emulator.DeliveryFaults{Seed: seed, DelayRate: 0.3, DuplicateRate: 0.3, MaxDelay: 9 * time.Minute}.ComputeDelays)
			}
			if seed%3 == 1 {
				env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
					if c.Write && (c.Service() == "container" || c.Service() == "compute") {
						return emulator.Fault{Kind: emulator.FaultDropResponse, Kill: true}
					}
					return emulator.Fault{}
				})
			}
			env.Cloud.AdvanceTo(getMondayTime(22, 0))
			env.expectNoError(env.Cloud.NewActor(userEmail).Resize(dev, "main", 1))
			env.Cloud.AdvanceTo(getMondayTime(24+10, 0))
			env.expectEachOperationRecordedOnce()
		})
	}
}
