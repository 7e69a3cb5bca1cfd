package rollup_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/audit/tasks"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

// TestMain makes the property test fast and deterministic, unless flags override it.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40")
	m.Run()
}

func getDay(n int) time.Time { return time.Date(2027, time.March, 1+n, 0, 0, 0, 0, time.UTC) }

type testEnv struct {
	rollup.Store
	cloud *emulator.Emulator
	t     rapid.TB
	seq   int64
	// omitsMetadata stores records as the first release did, so that each must be read.
	omitsMetadata bool
}

func newTestEnv(t rapid.TB, cleanup func(func())) *testEnv {
	env := &testEnv{cloud: emulator.New(emulator.Options{Time: emulator.ManualTime, Start: getDay(0), NoHistory: true}), t: t}
	cleanup(env.cloud.Close)
	d, err := sandbox.Deploy(context.Background(), env.cloud, sandbox.DeployOptions{NoJobs: true})
	env.expectNoError(err)
	s, err := d.NewServices(context.Background(), "audit")
	env.expectNoError(err)
	env.Store = rollup.Store{Archive: auditlog.Archive{Bucket: s.Audit}, WorkBucket: s.Work, Clock: env.cloud}
	return env
}

func (env *testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

func (env *testEnv) storeRecord(name string, action audit.Action, at time.Time) {
	env.seq++
	record := audit.Record{ID: fmt.Sprint(env.seq), Seq: env.seq, Time: at, Action: action, Outcome: audit.Succeeded}
	if action == audit.Stop || action == audit.Start {
		record.Resource = "pay-dev/main-db"
	}
	if clusterName, namespace, _ := strings.Cut(name, "/"); name == "tools" {
		record.SetTarget(resource.Ref{Name: name})
	} else {
		record.SetTarget(resource.Ref{Cluster: newRef(clusterName), Namespace: namespace})
	}
	env.putRecord(record)
}

func newRef(name string) cluster.Ref {
	return cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: name}
}

func (env *testEnv) putRecord(r audit.Record) {
	data, err := r.Encode()
	env.expectNoError(err)
	if env.omitsMetadata {
		env.expectNoError(env.cloud.NewActor("audit").PutObject(sandbox.Project.AuditBucket(), r.ObjectName(), data, nil))
	} else {
		env.expectNoError(env.Archive.Store(context.Background(), r, data))
	}
	env.expectNoError(env.MarkDayStale(context.Background(), r))
}

func (env *testEnv) runSweep() error {
	pending, err := tasks.Queue{Bucket: env.WorkBucket}.ListByKind(context.Background())
	if err != nil {
		return err
	}
	return env.Sweep(context.Background(), pending)
}

// replayRecords returns the records that store replays for the period that starts at from.
func (env *testEnv) replayRecords(store rollup.Store, from time.Time) (records []audit.Record) {
	env.expectNoError(store.Replay(context.Background(), from, env.cloud.Now(), func(batch auditlog.Batch) { records = append(records, batch.Records...) }))
	return records
}

func listIDs(records []audit.Record) (ids []string) {
	for _, r := range records {
		if r.ID == "" { // a rollup omits the ID of a resource's change
			r.ID = fmt.Sprint(r.Seq)
		}
		ids = append(ids, r.ID)
	}
	return ids
}

func (env *testEnv) replayIDs(store rollup.Store, from time.Time) []string {
	return listIDs(env.replayRecords(store, from))
}

// replayIDsByTarget is like replayIDs, in the order of the targets. Only the order within a target is defined.
func (env *testEnv) replayIDsByTarget(store rollup.Store, from time.Time) []string {
	records := env.replayRecords(store, from)
	slices.SortStableFunc(records, func(a, b audit.Record) int { return a.GetTarget().Compare(b.GetTarget()) })
	return listIDs(records)
}

func TestReplayIsEqualWithAndWithoutRollups(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := newTestEnv(t, t.Cleanup)
		env.Store = env.WithMaxPartSize(rapid.SampledFrom([]int{2, 4, 1000}).Draw(t, "part size"))
		names := []string{"a", "a-1", "a/preview", "c", "tools"}
		drawPastTime := func() time.Time {
			return env.cloud.Now().Add(-time.Duration(rapid.IntRange(0, 100).Draw(t, "hours ago")) * time.Hour)
		}
		expectEqualReplay := func(t *rapid.T) {
			from := drawPastTime()
			if diff := cmp.Diff(env.replayIDsByTarget(rollup.Store{Archive: env.Archive}, from), env.replayIDsByTarget(env.Store, from)); diff != "" {
				t.Fatalf("from %s (-records +rollups):\n%s", from, diff)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"check": expectEqualReplay,
			"record": func(t *rapid.T) {
				at := drawPastTime()
				env.omitsMetadata = rapid.Bool().Draw(t, "omits metadata")
				for _, name := range rapid.SliceOfN(rapid.SampledFrom(names), 1, 4).Draw(t, "clusters") {
					env.storeRecord(name, rapid.SampledFrom([]audit.Action{audit.Sleep, audit.Wake, audit.Resize, audit.Stop, audit.Start}).Draw(t, "action"), at)
				}
			},
			"alert": func(*rapid.T) {
				env.seq++
				env.putRecord(audit.Record{ID: fmt.Sprint(env.seq), Time: drawPastTime(), Action: audit.Alert, Outcome: audit.Raised,
					Alert: "late_wake", Clusters: []resource.Ref{{Cluster: newRef("a")}, {Cluster: newRef("c")}}})
			},
			"sweep later": func(t *rapid.T) {
				env.cloud.Advance(time.Duration(rapid.IntRange(0, 30).Draw(t, "hours"))*time.Hour + 5*time.Minute)
				env.expectNoError(env.runSweep())
			},
			"interrupted sweep": func(t *rapid.T) {
				var remainingWrites atomic.Int64
				remainingWrites.Store(int64(rapid.IntRange(0, 3).Draw(t, "writes")))
				env.cloud.Advance(5 * time.Minute)
				env.cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
					if c.Write && remainingWrites.Add(-1) < 0 {
						return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
					}
					return emulator.Fault{}
				})
				_ = env.runSweep()
				env.cloud.SetFaultInjector(nil)
			},
			"delete or corrupt a rollup": func(t *rapid.T) {
				objects := env.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/")
				if len(objects) == 0 {
					return
				}
				name, admin := objects[rapid.IntRange(0, len(objects)-1).Draw(t, "index")].Name, env.cloud.NewActor("admin@example.com")
				if rapid.Bool().Draw(t, "delete") {
					env.expectNoError(admin.DeleteObject(sandbox.Project.WorkBucket(), name))
				} else {
					env.expectNoError(admin.CorruptObject(sandbox.Project.WorkBucket(), name))
				}
			},
		})
		expectEqualReplay(t)
	})
}

func TestOldSleepIsCarriedForwardWithoutReadingRecords(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.omitsMetadata = true
	env.storeRecord("parked", audit.Sleep, getDay(0))
	for n := 10; n <= 200; n += 10 {
		env.cloud.AdvanceTo(getDay(n))
		env.storeRecord("busy", audit.Wake, getDay(n))
		env.cloud.AdvanceTo(getDay(n + 1).Add(time.Hour))
		env.expectNoError(env.runSweep())
	}
	env.storeRecord("late", audit.Sleep, getDay(100))
	env.cloud.Advance(5 * time.Minute)
	env.expectNoError(env.runSweep())
	for _, object := range env.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/") {
		if age := env.cloud.Now().Sub(object.Created); age > 80*audit.Day {
			t.Errorf("%s is %s old, and about to expire", object.Name, age)
		}
	}
	env.cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
		if strings.Contains(c.Resource, "/objects/records/") {
			t.Errorf("unexpected read of %s", c.Resource)
		}
		return emulator.Fault{}
	})
	if diff := cmp.Diff([]string{"1", "22", "20", "21"}, env.replayIDs(env.Store, getDay(195))); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}
