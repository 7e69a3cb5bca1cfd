package auditlog_test

import (
	"testing"
	"time"

	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/resource"
)

func TestOutcomeExpiresOnlyAfterItsRecordsAreConfirmed(t *testing.T) {
	env := newTestEnv(t)
	env.addRecords(1, "")
	for request, outcome := range map[string]auditlog.Outcome{"accepted": {AcceptedTargets: []resource.Ref{{Name: "dev"}}}, "rejected": {Outbox: env.outbox}} {
		_, _, err := env.publisher.CreateOutcome(t.Context(), auditlog.OutcomeKey{Request: request}, outcome, env.Cloud.Now())
		env.expectNoError(err)
	}
	for i, step := range []struct {
		delay              time.Duration
		isAuditUnavailable bool
		expectedCount      int
	}{
		{47 * time.Hour, true, 2},
		{49 * time.Hour, true, 1}, // the acceptance expires
		{time.Hour, false, 1},     // the record is published
		{time.Hour, false, 1},     // the record is confirmed
		{49 * time.Hour, false, 0},
	} {
		env.Cloud.AdvanceTo(env.Cloud.Now().Add(step.delay))
		env.Triggers[deployment.Audit].SetUnavailable(step.isAuditUnavailable)
		env.expectNoError(env.publisher.FlushOutcomes(t.Context(), env.Cloud.Now()))
		if count := len(env.Cloud.ListObjects(sandbox.Project.StateBucket(), auditlog.OutcomePrefix)); count != step.expectedCount {
			t.Fatalf("step %d: %d outcome objects, expected %d", i, count, step.expectedCount)
		}
	}
}
