package bench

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
	"example.com/curfew/shared/store"
)

// countStoreAttempts counts the writes to the audit bucket from now on, and answers them with fault.
func (env testEnv) countStoreAttempts(fault emulator.Fault) *atomic.Int64 {
	return env.cloud.CountWrites(sandbox.Project.AuditBucket(), func() emulator.Fault { return fault })
}

func (env testEnv) publishWakeRequests(count int, interval time.Duration) {
	for i := range count {
		env.publishRequest(directionWake, fmt.Sprintf(`{"cluster":"dev-0","for":"%dm"}`, 10+i))
		env.cloud.Advance(interval)
	}
}

func (env testEnv) listRecords() []audit.Record {
	records, err := env.ListRecords()
	expectNoError(env.t, err)
	return records
}

func TestAuditStoreAttempts(t *testing.T) {
	table := newTable(t, groupEmulated, "writes to the audit bucket, one cluster, in emulated time")
	fleet := newTwoPoolSpec().newSingleClusterFleet()
	runInFakeTime(t, fleet, alwaysAwakeSchedule, emulator.LockPool, func(env testEnv) {
		attemptCount := env.countStoreAttempts(emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden})
		env.publishWakeRequests(20, 5*time.Second)
		env.cloud.Advance(audit.Day)
		table.addTarget("20 records, bucket rejects writes for a day", fmt.Sprint(attemptCount.Load(), " attempts"), "under 5,000", attemptCount.Load() < 5000)
	})
	runInFakeTime(t, fleet, alwaysAwakeSchedule, emulator.LockPool, func(env testEnv) {
		attemptCount := env.countStoreAttempts(emulator.Fault{})
		env.publishWakeRequests(150, 2*time.Second)
		env.cloud.Advance(20 * time.Minute)
		recordCount := len(env.listRecords())
		table.addTarget("150 requests, one every 2 s", fmt.Sprintf("%d attempts for %d records", attemptCount.Load(), recordCount),
			"under 2 for each record", attemptCount.Load() < int64(2*recordCount))
	})
}

// addOutageDays appends dayCount days of copies of its pending records to each cluster's outbox, and lets the ticks flush them.
func (env testEnv) addOutageDays(dayCount int) {
	services, err := env.NewServices(env.t.Context(), "bench@example.com")
	expectNoError(env.t, err)
	states := store.Store{Bucket: services.State}
	entries, err := states.List(env.t.Context())
	expectNoError(env.t, err)
	for ref := range entries {
		loaded, err := states.Load(env.t.Context(), ref)
		expectNoError(env.t, err)
		sleepRecords, err := auditlog.ReadPendingRecords(env.t.Context(), services.State, loaded.Outbox)
		expectNoError(env.t, err)
		// A day has a sleep and a wake, which produce about the same number of records.
		for _, record := range slices.Repeat(sleepRecords, 2*dayCount) {
			record.ID = ""
			loaded.AddRecord(record)
		}
		_, err = states.Save(env.t.Context(), loaded)
		expectNoError(env.t, err)
	}
	env.cloud.Advance(3 * time.Minute)
}
