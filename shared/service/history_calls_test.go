package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/state"
	"example.com/curfew/shared/store"
)

// storeFleetHistory stores states and four records a day for each cluster. Only the first record has failed.
func storeFleetHistory(t *testing.T, clusterCount, dayCount int) historyTestEnv {
	cloud := emulator.New(emulator.Options{Time: emulator.ManualTime, Start: getMondayTime(24*dayCount, 0), NoHistory: true})
	t.Cleanup(cloud.Close)
	d, err := sandbox.Deploy(t.Context(), cloud, sandbox.DeployOptions{NoJobs: true})
	env := historyTestEnv{d, t}
	env.expectNoError(err)
	services, err := d.NewServices(t.Context(), "writer@example.com")
	env.expectNoError(err)
	outcome := audit.Failed
	for i := range clusterCount {
		s := state.New(resource.NewClusterRef(cluster.Ref{Project: fmt.Sprint("project-", i%30), Location: "europe-west3", Name: fmt.Sprint("dev-", i)}))
		for n := range 4 * dayCount {
			s.AddRecord(audit.Record{Time: getMondayTime(0, 0).Add(time.Duration(n) * 6 * time.Hour), Action: audit.Resize, Outcome: outcome})
			outcome = audit.Succeeded
		}
		for _, record := range s.Outbox.Records {
			data, err := record.Encode()
			env.expectNoError(err)
			env.expectNoError(auditlog.Archive{Bucket: services.Audit}.Store(t.Context(), record, data))
		}
		s.Outbox = audit.Outbox{}
		data, err := s.Encode()
		env.expectNoError(err)
		env.expectNoError(cloud.NewActor("admin@example.com").PutObject(sandbox.Project.StateBucket(), store.ObjectName(s.Target), data, nil))
	}
	return env
}

func (env historyTestEnv) expectCallCount(method string, maxCount int) {
	env.t.Helper()
	if actual := env.Cloud.GetCallCounts()[emulator.CallKey{Caller: "viewer@example.com", Method: method}]; actual > maxCount {
		env.t.Errorf("%d calls of %s, expected at most %d", actual, method, maxCount)
	}
}

// clockSyncCallCount is the read with which every command takes its time from Google.
const clockSyncCallCount = 1

func TestFilteredHistoryReadsOnlyMatchingRecords(t *testing.T) {
	const dayCount = 100
	env := storeFleetHistory(t, 2, dayCount)
	if stdout, _ := env.runCommand(0, "history --timezone UTC --outcome failed"); strings.Count(stdout, "failed") != 1 {
		t.Errorf("expected the one failed record:\n%s", stdout)
	}
	env.expectCallCount("storage.objects.get", 1+clockSyncCallCount)
	env.expectCallCount("storage.objects.list", dayCount+1)
}

func TestHistoryVerifyReadsNoRecord(t *testing.T) {
	const clusterCount = 100 // several listing ranges
	env := storeFleetHistory(t, clusterCount, 2)
	env.expectOutput(0, "history --verify", "Targets: 100. Sequenced records: 800. Pending in outboxes: 0. Gaps: 0.")
	env.expectCallCount("storage.objects.get", clusterCount+clockSyncCallCount)
}

func TestHistoryOfADayWithSeveralPagesHasEachRecordOnce(t *testing.T) {
	const clusterCount = 400
	env := storeFleetHistory(t, clusterCount, 1)
	stdout, _ := env.runCommand(0, "history --csv")
	rows := strings.Split(strings.TrimSpace(stdout), "\n")[1:]
	if distinctCount := len(slices.Compact(slices.Sorted(slices.Values(rows)))); len(rows) != 4*clusterCount || distinctCount != len(rows) {
		t.Errorf("%d rows, of which %d are distinct, expected %d", len(rows), distinctCount, 4*clusterCount)
	}
}

func TestRecordThatDiffersFromItsHeaderIsRead(t *testing.T) {
	env := storeFleetHistory(t, 1, 1)
	env.Cloud.Advance(500 * audit.Day) // past the retention period
	name := env.Cloud.ListObjects(sandbox.Project.AuditBucket(), audit.ObjectPrefix)[1].Name
	env.expectNoError(env.Cloud.NewActor("admin@example.com").CorruptObject(sandbox.Project.AuditBucket(), name))
	env.expectOutput(1, "history --verify", name, "seq 2 is missing")
	env.expectOutput(1, "history --timezone UTC --outcome failed", name)
}
