package state

import (
	"encoding/json/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

func TestSnapshotSetSurvivesEncoding(t *testing.T) {
	now := time.Date(2027, 1, 4, 19, 0, 0, 0, time.UTC)
	expected := snapshot.Set{
		Entries: map[snapshot.Key]*snapshot.Entry{}, Direction: resource.Wake, StartedAt: now, ProgressAt: now, SleepCompleted: true, ReportedNotices: []string{"notice"},
	}
	for i, state := range snapshot.ListStates() {
		key := snapshot.Key{Kind: "Deployment", Namespace: "shop", Name: string(state)}
		entry := &snapshot.Entry{
			UID: "uid", SleepValue: "0", Action: audit.Scale, Stage: i, Role: snapshot.Role(i % 3), Usage: audit.Usage{MilliCPU: 500}, Machine: audit.Machine{Spot: true},
			State: state, Original: "3", WasReady: true, SleepOwner: "helm", SkipReason: "reason", ChangedAt: now,
			Retry: resource.RetryState{Error: "error", Class: resource.Retryable, FailureCount: 1, RetryAt: now},
		}
		change := entry.NewChange(key, resource.Direction(i%2))
		change.ID, change.Version, change.Origin.Schedule, change.SentAt, change.ResentAt, change.Operation = key.Name, "7", change.After, now, now, "operation"
		entry.Pending, expected.Entries[key] = &change, entry
	}
	data, err := json.Marshal(encodeSnapshotSetV2(expected))
	var stored snapshotSetV2
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.validate() != nil {
		t.Fatalf("cannot decode %s: %v", data, err)
	}
	if diff := cmp.Diff(expected, stored.decode()); diff != "" || len(stored.Origins) != 2 {
		t.Errorf("%d origins are stored, expected 2; the set differs (-expected +decoded):\n%s", len(stored.Origins), diff)
	}
}

func TestInvalidSnapshotSetIsRejected(t *testing.T) {
	for expected, entry := range map[string]snapshotEntryV2{
		"unknown state": {State: "hibernating"},
		"unknown role":  {State: snapshot.Asleep, Role: "leader"},
		"has no origin": {State: snapshot.Asleep, Pending: &snapshotChangeV2{}},
	} {
		if err := (snapshotSetV2{Resources: []snapshotEntryV2{entry}}).validate(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}
