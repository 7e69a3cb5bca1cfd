package audit_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/service"
	"example.com/curfew/shared/store"
)

// countStoreAttempts counts the writes to the audit bucket from now on, and rejects them while isRejecting is set.
func (env *testEnv) countStoreAttempts(isRejecting *atomic.Bool) *atomic.Int64 {
	return env.Cloud.CountWrites(sandbox.Project.AuditBucket(), func() emulator.Fault {
		if isRejecting.Load() {
			return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
		}
		return emulator.Fault{}
	})
}

func (env *testEnv) publishWakeRequests(count int, interval time.Duration) {
	for i := range count {
		_, err := env.Publish(deployment.ScaleUp, fmt.Sprintf(`{"cluster":"dev","for":"%dm"}`, 10+i))
		env.expectNoError(err)
		env.Cloud.Advance(interval)
	}
}

func isRequest(r audit.Record) bool { return r.Action == audit.Request }

func TestRejectedStoresAreRetriedAtABoundedRate(t *testing.T) {
	t.Parallel()
	const recordCount, hours = 20, 4
	env := newTestEnv(t, emulator.Behavior{})
	env.Cloud.AdvanceTo(getMondayTime(24+9, 0))
	var isRejecting atomic.Bool
	isRejecting.Store(true)
	attemptCount := env.countStoreAttempts(&isRejecting)
	env.publishWakeRequests(recordCount, 5*time.Second)
	env.Cloud.Advance(hours * time.Hour)
	// The target is 5,000 attempts in a day. Pub/Sub's backoff adds six for each record at the start.
	if limit := int64(5000*hours/24 + 6*recordCount); attemptCount.Load() > limit {
		t.Errorf("%d store attempts in %d hours, expected at most %d", attemptCount.Load(), hours, limit)
	}
	isRejecting.Store(false)
	env.Cloud.Advance(10 * time.Minute)
	if storedCount := len(env.listRecords(isRequest)); storedCount != recordCount {
		t.Errorf("%d records stored after the outage, expected %d", storedCount, recordCount)
	}
}

func TestFrequentRequestsAreStoredAboutOnce(t *testing.T) {
	t.Parallel()
	const requestCount = 60
	for _, interval := range []time.Duration{1500 * time.Millisecond, 2 * time.Second, 3 * time.Second} {
		env := newTestEnv(t, emulator.Behavior{})
		attemptCount := env.countStoreAttempts(new(atomic.Bool))
		env.publishWakeRequests(requestCount, interval)
		env.Cloud.Advance(15 * time.Minute)
		if storedCount := len(env.listRecords(isRequest)); storedCount != requestCount || attemptCount.Load() >= 2*requestCount {
			t.Errorf("one request every %s: %d records and %d store attempts for %d requests", interval, storedCount, attemptCount.Load(), requestCount)
		}
	}
}

func TestLongOutageKeepsTheStateSmallAndLosesNoRecord(t *testing.T) {
	t.Parallel()
	const large = "pay-dev/europe-west3/large"
	var pools []emulator.Pool
	for i := range 20 {
		pools = append(pools, emulator.NewPool(fmt.Sprint("pool-", i), 1).WithAutoscaling(0, 3))
	}
	env := newTestEnv(t, emulator.Behavior{}, emulator.NewCluster(large, pools...).WithLabel("env", "dev"))
	env.Cloud.SetTickFilter(func(_ string, at time.Time) bool {
		return at.Hour() == 7 || at.Hour() == 20 || at.Day() == 3 && at.Hour() == 8
	})
	services, err := env.NewServices(t.Context(), "viewer@example.com")
	env.expectNoError(err)
	verifyHistory := func() service.HistoryVerification {
		t.Helper()
		result, err := service.VerifyHistory(t.Context(), auditlog.Archive{Bucket: services.Audit}, store.Store{Bucket: services.State}, service.HistoryQuery{})
		if err != nil || len(result.Gaps) > 0 {
			t.Fatalf("gaps %v, error %v", result.Gaps, err)
		}
		return result
	}

	env.Triggers[deployment.Audit].SetRetry(false)
	env.Triggers[deployment.Audit].SetUnavailable(true)
	env.Cloud.AdvanceTo(getMondayTime(48+8, 0))
	state, err := env.ReadState(large)
	env.expectNoError(err)
	if len(state.Outbox.Records) > 50 || state.Seq < 150 {
		t.Errorf("the state has %d of its %d records, expected at most 50 of at least 150", len(state.Outbox.Records), state.Seq)
	}
	pendingCount := verifyHistory().PendingCount
	if int64(pendingCount) < state.Seq {
		t.Errorf("%d records are pending, expected at least %d", pendingCount, state.Seq)
	}

	env.Triggers[deployment.Audit].SetUnavailable(false)
	env.Cloud.Advance(30 * time.Minute)
	env.expectEachOperationRecordedOnce()
	if result := verifyHistory(); result.PendingCount > 0 || result.RecordCount != pendingCount {
		t.Errorf("%d records stored and %d pending, expected %d and 0", result.RecordCount, result.PendingCount, pendingCount)
	}
	if overflow := env.Cloud.ListObjects(sandbox.Project.StateBucket(), auditlog.OverflowPrefix); len(overflow) > 0 {
		t.Errorf("%d overflow objects remain", len(overflow))
	}
	var outcomes []audit.Outcome
	for _, record := range env.listRecords(func(r audit.Record) bool { return r.Alert == "audit_backlog" }) {
		if slices.Contains(record.Clusters, state.Target) {
			outcomes = append(outcomes, record.Outcome)
		}
	}
	if !slices.Equal(outcomes, []audit.Outcome{audit.Raised, audit.Cleared}) {
		t.Errorf("audit_backlog outcomes are %v, expected it to be raised and cleared once", outcomes)
	}
}
