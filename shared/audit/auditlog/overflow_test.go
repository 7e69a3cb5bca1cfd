package auditlog_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/deployment"
)

// testEnv has an outbox and the deployment that it is flushed to.
type testEnv struct {
	*sandbox.Deployment
	t         *testing.T
	publisher auditlog.Publisher
	outbox    audit.Outbox // as last stored
	lastSeq   int64
}

func newTestEnv(t *testing.T) *testEnv {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, NoHistory: true})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
	env := &testEnv{Deployment: d, t: t}
	env.expectNoError(err)
	services, err := d.NewServices(t.Context(), "sender")
	env.expectNoError(err)
	env.publisher = auditlog.Publisher{PubSub: services.Publisher, Bucket: services.Audit, StateBucket: services.State}
	d.Triggers[deployment.Audit].SetRetry(false)
	return env
}

func (env *testEnv) expectNoError(err error) {
	env.t.Helper()
	if err != nil {
		env.t.Fatal(err)
	}
}

func (env *testEnv) addRecords(count int, detail string) {
	for range count {
		env.lastSeq++
		env.outbox.Add(audit.Record{ID: fmt.Sprint(env.lastSeq), Seq: env.lastSeq, Time: env.Cloud.Now(), Action: audit.Difference, Detail: detail,
			Cluster: cluster.Ref{Project: "pay-dev", Location: "europe-west3", Name: "dev"}})
	}
}

// flushCopy flushes a copy of the stored outbox and returns it. The caller decides whether it is stored.
func (env *testEnv) flushCopy() (audit.Outbox, error) {
	outbox := env.outbox
	outbox.Records = slices.Clone(outbox.Records)
	err := env.publisher.Flush(env.t.Context(), &outbox, 0, env.Cloud.Now())
	env.Cloud.Advance(time.Minute)
	return outbox, err
}

func (env *testEnv) flushTimes(count int) {
	for i := 0; i < count && len(env.outbox.Records) > 0; i++ {
		env.outbox, _ = env.flushCopy() // the callers check the result
	}
}

// expectNoRecordLost checks that every record is stored or pending, and returns the number that are stored.
func (env *testEnv) expectNoRecordLost() int64 {
	env.t.Helper()
	stored, err := env.ListRecords()
	env.expectNoError(err)
	pending, err := auditlog.ReadPendingRecords(env.t.Context(), env.publisher.StateBucket, env.outbox)
	env.expectNoError(err)
	ids := map[string]bool{}
	for _, record := range slices.Concat(stored, pending) {
		ids[record.ID] = true
	}
	if int64(len(ids)) != env.lastSeq {
		env.t.Fatalf("%d of %d records are stored or pending", len(ids), env.lastSeq)
	}
	return int64(len(stored))
}

func (env *testEnv) listOverflowObjects() []emulator.Object {
	return env.Cloud.ListObjects(sandbox.Project.StateBucket(), auditlog.OverflowPrefix)
}

func TestOutboxIsBoundedDuringAnOutage(t *testing.T) {
	env := newTestEnv(t)
	env.Triggers[deployment.Audit].SetUnavailable(true)
	outageStart := env.Cloud.Now()
	for range 5 {
		env.addRecords(70, "")
		env.flushTimes(3)
		if len(env.outbox.Records) > 50 || !env.outbox.StalledSince.Equal(outageStart) {
			t.Fatalf("outbox has %d records and is stalled since %s, expected at most 50 and %s", len(env.outbox.Records), env.outbox.StalledSince, outageStart)
		}
		env.expectNoRecordLost()
	}
	env.Triggers[deployment.Audit].SetUnavailable(false)
	env.flushTimes(20)
	if storedCount := env.expectNoRecordLost(); storedCount != env.lastSeq || len(env.outbox.Records)+len(env.listOverflowObjects()) > 0 {
		t.Errorf("%d of %d records stored, %d in the outbox, %d overflow objects", storedCount, env.lastSeq, len(env.outbox.Records), len(env.listOverflowObjects()))
	}
}

func TestCrashAtAnyWriteLosesNoRecord(t *testing.T) {
	for _, fault := range []emulator.Fault{{Kind: emulator.FaultError, Status: http.StatusForbidden}, {Kind: emulator.FaultDropResponse}} {
		for crashAt, hasCrashed := int64(1), true; hasCrashed; crashAt++ {
			env := newTestEnv(t)
			env.addRecords(101, "")
			var writeCount atomic.Int64
			env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
				if c.Caller == "sender" && c.Write && writeCount.Add(1) == crashAt {
					return fault
				}
				return emulator.Fault{}
			})
			hasCrashed = false
			for i := 0; i < 30 && len(env.outbox.Records) > 0; i++ {
				env.Triggers[deployment.Audit].SetUnavailable(i < 3)
				// The flush that meets the fault crashes before it stores the outbox.
				if outbox, _ := env.flushCopy(); hasCrashed || writeCount.Load() < crashAt {
					env.outbox = outbox
				} else {
					hasCrashed = true
					env.expectNoRecordLost()
				}
			}
			if storedCount := env.expectNoRecordLost(); storedCount != env.lastSeq || len(env.outbox.Records) > 0 {
				t.Fatalf("crash at write %d: %d of %d records stored, %d in the outbox", crashAt, storedCount, env.lastSeq, len(env.outbox.Records))
			}
		}
	}
}

func TestCorruptOverflowObjectDoesNotBlockTheOthers(t *testing.T) {
	env := newTestEnv(t)
	env.Triggers[deployment.Audit].SetUnavailable(true)
	env.addRecords(101, "")
	env.flushTimes(2)
	name := env.listOverflowObjects()[0].Name
	env.expectNoError(env.Cloud.NewActor("admin@example.com").CorruptObject(sandbox.Project.StateBucket(), name))
	env.Triggers[deployment.Audit].SetUnavailable(false)
	if _, err := env.flushCopy(); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("error %v does not name %s", err, name)
	}
	env.flushTimes(10)
	if stored, err := env.ListRecords(); err != nil || len(stored) != 51 || len(env.listOverflowObjects()) != 1 {
		t.Errorf("%d records stored and %d overflow objects, expected 51 and the corrupt object; error %v", len(stored), len(env.listOverflowObjects()), err)
	}
}

func TestLargeRecordsArePublishedInSmallerBatches(t *testing.T) {
	env := newTestEnv(t)
	var byteCount atomic.Int64
	env.Cloud.Subscribe(sandbox.Project.Topic(deployment.Audit), "counter", func(_ context.Context, m emulator.Message) error {
		byteCount.Add(int64(len(m.Data)))
		return nil
	})
	env.addRecords(4, strings.Repeat("x", 400_000))
	if env.flushTimes(1); byteCount.Load() > 1<<20 {
		t.Errorf("one flush published %d bytes", byteCount.Load())
	}
	if env.flushTimes(2); env.expectNoRecordLost() != 4 {
		t.Errorf("%d records remain in the outbox", len(env.outbox.Records))
	}
}
