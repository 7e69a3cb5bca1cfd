package rollup_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/audit/rollup"
	"example.com/curfew/shared/resource"
)

// limitRecordReads makes every read of a record object fail after the next limit reads.
func (env *testEnv) limitRecordReads(limit int64) {
	var count atomic.Int64
	env.cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
		if !c.Write && strings.Contains(c.Resource, "/objects/records/") && count.Add(1) > limit {
			return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
		}
		return emulator.Fault{}
	})
}

func (env *testEnv) storeFleetRecords(clusterCount int) {
	for i := range clusterCount {
		env.storeRecord(fmt.Sprint("dev-", i), audit.Sleep, env.cloud.Now())
	}
}

func TestInterruptedSweepsCompleteALargeRollup(t *testing.T) {
	const clusterCount, maxPartSize = 100, 20
	env := newTestEnv(t, t.Cleanup)
	env.Store, env.omitsMetadata = env.WithMaxPartSize(maxPartSize), true
	env.storeFleetRecords(clusterCount)
	env.cloud.AdvanceTo(getDay(1).Add(time.Hour))
	sweepCount := 0
	for err := os.ErrDeadlineExceeded; err != nil; err = env.runSweep() {
		if sweepCount++; sweepCount > clusterCount/maxPartSize+1 {
			t.Fatalf("sweeps that read %d records each make no progress: %v", maxPartSize, err)
		}
		env.cloud.Advance(5 * time.Minute)
		env.limitRecordReads(maxPartSize)
	}
	env.limitRecordReads(0)
	if ids := env.replayIDs(env.Store, getDay(0)); len(ids) != clusterCount {
		t.Errorf("replayed %d records, expected %d", len(ids), clusterCount)
	}
}

func TestDayWithFewRecordsIsSplitByItsCarriedRecords(t *testing.T) {
	const clusterCount, maxPartSize = 60, 40
	env := newTestEnv(t, t.Cleanup)
	env.Store, env.omitsMetadata = env.WithMaxPartSize(maxPartSize), true
	env.storeFleetRecords(clusterCount)
	env.cloud.AdvanceTo(getDay(1))
	env.storeRecord("dev-0", audit.Request, env.cloud.Now())
	env.cloud.AdvanceTo(getDay(2).Add(time.Hour))
	env.expectNoError(env.runSweep())
	if parts := env.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/v2/2027-03-02/"); len(parts) < 6 {
		t.Errorf("%d carried records are in %d parts, expected at most 10 in each", clusterCount, len(parts))
	}
	env.limitRecordReads(0)
	if ids := env.replayIDs(env.Store, getDay(2)); len(ids) != clusterCount {
		t.Errorf("replayed %d carried records, expected %d", len(ids), clusterCount)
	}
}

func TestRecordsOfSeveralPagesAreListedOnceAndNotRead(t *testing.T) {
	const clusterCount, maxPartSize = 2100, 800
	env := newTestEnv(t, t.Cleanup)
	env.Store = env.WithMaxPartSize(maxPartSize)
	env.storeFleetRecords(clusterCount)
	env.limitRecordReads(0)
	expectAllRecords := func() {
		t.Helper()
		ids := env.replayIDs(env.Store, getDay(0))
		if distinctCount := len(slices.Compact(slices.Sorted(slices.Values(ids)))); len(ids) != clusterCount || distinctCount != clusterCount {
			t.Errorf("replayed %d records with %d IDs, expected %d", len(ids), distinctCount, clusterCount)
		}
	}
	expectAllRecords()
	// The tasks, the days, the rollups, the shared records, and three pages.
	if count := env.cloud.GetCallCounts()[emulator.CallKey{Caller: "audit", Method: "storage.objects.list"}]; count != 7 {
		t.Errorf("%d list calls, expected 7", count)
	}
	env.cloud.AdvanceTo(getDay(1).Add(time.Hour))
	env.expectNoError(env.runSweep())
	expectAllRecords()
}

func TestCopyIsUsedOnlyIfItMatchesAndRollupsAreEnabled(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.storeFleetRecords(2)
	env.limitRecordReads(0)
	if err := (rollup.Store{Archive: env.Archive}).Replay(t.Context(), getDay(0), getDay(1), func(auditlog.Batch) {}); err == nil {
		t.Error("a replay without the work bucket read no record")
	}
	env.cloud.SetFaultInjector(nil)
	env.cloud.Advance(500 * audit.Day) // past the retention period
	object := env.cloud.ListObjects(sandbox.Project.AuditBucket(), audit.ObjectPrefix)[0]
	env.expectNoError(env.cloud.NewActor("admin@example.com").PutObject(object.Bucket, object.Name, []byte("{"), object.Metadata))
	if diff := cmp.Diff([]string{"2"}, env.replayIDs(env.Store, getDay(0))); diff != "" {
		t.Errorf("after the content of record 1 was replaced (-expected +actual):\n%s", diff)
	}
}

func TestRollupWithAWrongChecksumIsIgnored(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.storeRecord("dev", audit.Sleep, getDay(0))
	env.cloud.AdvanceTo(getDay(1).Add(time.Hour))
	env.expectNoError(env.runSweep())
	env.cloud.Advance(time.Minute)
	// The trailer of the rollup follows other content, whose end is far from the decoded records.
	object := env.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/")[0]
	var compressed bytes.Buffer
	stream := gzip.NewWriter(&compressed)
	_, err := fmt.Fprintf(stream, `{"records":[],"seen":[%q]}`, strings.Repeat("x", 1<<20))
	env.expectNoError(errors.Join(err, stream.Close()))
	const trailerSize = 8
	copy(compressed.Bytes()[compressed.Len()-trailerSize:], object.Data[len(object.Data)-trailerSize:])
	env.expectNoError(env.cloud.NewActor("admin@example.com").PutObject(object.Bucket, object.Name, compressed.Bytes(), object.Metadata))
	if diff := cmp.Diff([]string{"1"}, env.replayIDs(env.Store, getDay(0))); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestLateRecordsOfOneDayShareATask(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.cloud.AdvanceTo(getDay(3))
	for i := range 20 {
		env.storeRecord(fmt.Sprint("dev-", i), audit.Sleep, getDay(0))
	}
	if pending := env.cloud.ListObjects(sandbox.Project.WorkBucket(), "todo/late/"); len(pending) != 1 {
		t.Errorf("%d late-record tasks, expected 1", len(pending))
	}
}

// The sample was written by the first release from the three records that this test stores. It must not be edited.
func TestReleasedRollupIsReadAndSplit(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.Store, env.omitsMetadata = env.WithMaxPartSize(2), true
	env.storeRecord("a", audit.Sleep, getDay(0).Add(time.Hour))
	env.storeRecord("b", audit.Sleep, getDay(0).Add(2*time.Hour))
	env.storeRecord("c", audit.Wake, getDay(0).Add(3*time.Hour))
	env.cloud.AdvanceTo(getDay(1).Add(time.Hour))
	sample, err := os.ReadFile("testdata/v1/2027-03-01.json.gz")
	env.expectNoError(err)
	env.expectNoError(env.cloud.NewActor("admin@example.com").PutObject(sandbox.Project.WorkBucket(), "summaries/v1/2027-03-01.json.gz", sample, map[string]string{"final": "true"}))
	expectReplay := func(expected ...string) {
		t.Helper()
		for _, from := range []time.Time{getDay(0), getDay(1)} {
			if diff := cmp.Diff(expected, env.replayIDs(env.Store, from)); diff != "" {
				t.Errorf("from %s (-expected +actual):\n%s", from, diff)
			}
		}
	}
	env.limitRecordReads(0)
	expectReplay("1", "2", "3")

	env.storeRecord("d", audit.Sleep, getDay(0).Add(4*time.Hour))
	env.cloud.Advance(5 * time.Minute)
	env.limitRecordReads(1)
	env.expectNoError(env.runSweep())
	expectReplay("1", "2", "3", "4")
	if unsplit := env.cloud.ListObjects(sandbox.Project.WorkBucket(), "summaries/v1/"); len(unsplit) > 0 {
		t.Errorf("%s still exists after the split", unsplit[0].Name)
	}
}

func TestAlertWithoutClusterReasonsIsStillCounted(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	for id, refs := range map[string][]resource.Ref{"one": {{Cluster: newRef("a")}}, "two": {{Cluster: newRef("b")}, {Cluster: newRef("c")}}} {
		env.putRecord(audit.Record{ID: id, Time: getDay(0), Action: audit.Alert, Outcome: audit.Raised, Alert: "late_wake", Detail: "Late:\n- stockout", Clusters: refs})
	}
	actual := map[string]string{}
	env.expectNoError(rollup.Store{Archive: env.Archive}.Replay(t.Context(), getDay(0), getDay(1), func(batch auditlog.Batch) {
		for _, record := range batch.Records {
			actual[record.Cluster.Name] = record.Detail
		}
	}))
	if diff := cmp.Diff(map[string]string{"a": "Late: - stockout", "b": "", "c": ""}, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestRollupKeepsOnlyBilledWorkloadChanges(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	for name, usage := range map[string]audit.Usage{"standard": {}, "autopilot": {Region: "europe-west3", MilliCPU: 500}} {
		env.seq++
		env.putRecord(audit.Record{ID: name, Seq: env.seq, Time: getDay(0), Cluster: newRef(name), Action: audit.Scale, Outcome: audit.Succeeded,
			Kind: "Deployment", Namespace: "shop", Resource: "api", Usage: usage, After: audit.Setting{Value: "0"}, Reason: "unused"})
	}
	env.cloud.AdvanceTo(getDay(3))
	env.expectNoError(env.runSweep())
	var actual []audit.Record
	env.expectNoError(env.Replay(t.Context(), getDay(2), getDay(3), func(batch auditlog.Batch) { actual = append(actual, batch.Records...) }))
	if len(actual) != 1 || actual[0].Cluster.Name != "autopilot" || actual[0].Action != audit.Stop || actual[0].Usage.MilliCPU != 500 || actual[0].Reason != "" {
		t.Errorf("carried %+v, expected only the stop on Autopilot", actual)
	}
}

func TestAwakeNamespaceIsCarriedForTwoWeeks(t *testing.T) {
	env := newTestEnv(t, t.Cleanup)
	env.storeRecord("dev", audit.Wake, getDay(0))
	env.storeRecord("dev/deleted", audit.Wake, getDay(0))
	env.storeRecord("dev/asleep", audit.Sleep, getDay(0))
	env.storeRecord("dev/recent", audit.Wake, getDay(15))
	env.cloud.AdvanceTo(getDay(17))
	if diff := cmp.Diff([]string{"1", "3", "4"}, env.replayIDs(env.Store, getDay(16))); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}
