package scenario

import (
	"strings"
	"testing"
	"time"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/audit/auditlog"
	"example.com/curfew/shared/deployment"
)

func TestRedeliveryAfterConfigChangeKeepsTheFirstOutcome(t *testing.T) {
	t.Parallel()
	const invalidConfig = "invalid"
	validConfig, limitedConfig := newLabelConfig("", "pay-dev"), newLabelConfig("max_hold: 1h", "pay-dev")
	for name, test := range map[string]struct {
		request                   testRequest
		firstConfig, secondConfig string
		expected                  string
	}{
		"rejected for the cluster":  {testRequest{deployment.ScaleDown, `"cluster":"dev"`}, invalidConfig, validConfig, "ci rejected -"},
		"rejected for all clusters": {testRequest{deployment.ScaleDown, `"all":true`}, invalidConfig, validConfig, "ci rejected -"},
		"rejected by max_hold":      {testRequest{deployment.ScaleUp, `"cluster":"dev","for":"2h"`}, limitedConfig, validConfig, "ci rejected Mon 13:59"},
		"accepted and expired":      {testRequest{deployment.ScaleDown, `"cluster":"dev","for":"1m"`}, validConfig, invalidConfig, "ci accepted Mon 12:00"},
	} {
		t.Run(name, func(t *testing.T) {
			runScenario(t, envOptions{}, func(env *testEnv) {
				env.expectNoError(env.SetConfig(test.firstConfig))
				env.publishWithDelays(test.request, "ci", 0, 15*time.Minute)
				env.advanceUntil("Mon 12:10")
				env.expectNoError(env.SetConfig(test.secondConfig))
				env.publishWithDelays(testRequest{deployment.ScaleUp, `"cluster":"dev","for":"1m"`}, "later", 0) // removes expired holds
				env.expectNoChangesDuring(func() { env.advanceUntil("Mon 12:21") })
				env.expectRequestRecords(test.expected, "later accepted Mon 12:11")
			})
		})
	}
}

func TestLostRecordsOfRejectedAndDryRunRequestsAreRepublished(t *testing.T) {
	t.Parallel()
	runScenario(t, envOptions{}, func(env *testEnv) {
		env.deliverAllTicks.Store(true)
		env.Cloud.SetDeliveryPolicy(func(m emulator.Message) []time.Duration {
			if m.Topic == sandbox.Project.Topic(deployment.Audit) {
				return nil
			}
			return []time.Duration{0}
		})
		for _, message := range []string{`{"cluster":"missing"}`, `not JSON`, `{"cluster":"dev","dry_run":true}`} {
			env.publishMessage(deployment.ScaleDown, message)
		}
		env.advanceUntil("Mon 12:07")
		env.Cloud.SetDeliveryPolicy(nil)
		env.advanceUntil("Mon 13:31") // three flushes: a probe, the remaining records, and their confirmation
		if rejected, dryRuns := len(env.listRecords(audit.Request, audit.Rejected)), len(env.listRecords(audit.Sleep, audit.DryRun)); rejected != 2 || dryRuns != 1 {
			env.Errorf("%d rejections and %d dry runs are recorded, expected 2 and 1", rejected, dryRuns)
		}
		for _, object := range env.Cloud.ListObjects(sandbox.Project.StateBucket(), auditlog.OutcomePrefix) {
			if strings.Contains(string(object.Data), `"records"`) {
				env.Errorf("%s still holds confirmed records: %s", object.Name, object.Data)
			}
		}
	})
}
