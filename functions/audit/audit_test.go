package audit_test

import (
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/curfew/internal/emulator"
	"example.com/curfew/internal/sandbox"
	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/deployment"
	"example.com/curfew/shared/pubsub"
)

func TestRecordIsStoredOnceAndAsReceived(t *testing.T) {
	const record = `{"format":2, "id":"a", "time":"2027-03-01T18:00:00Z", "action":"wake", "carbon":{"kg":3}}`
	for _, denied := range []bool{false, true} {
		env := newTestEnv(t, emulator.Behavior{DuplicateCreateDenied: denied})
		env.publishMessage(audit.KindRecord, []byte(record))
		env.publishMessage(audit.KindRecord, []byte(strings.Replace(record, "3}", "4}", 1)))
		before := env.Cloud.GetCallCounts()[emulator.CallKey{Caller: sandbox.GetServiceAccount(deployment.Audit), Method: "storage.objects.insert"}]
		env.Cloud.Advance(2 * time.Minute)
		if stored := env.Cloud.ListObjects(sandbox.Project.AuditBucket(), ""); len(stored) != 1 || string(stored[0].Data) != record {
			t.Errorf("stored %+v", stored)
		}
		if after := env.Cloud.GetCallCounts()[emulator.CallKey{Caller: sandbox.GetServiceAccount(deployment.Audit), Method: "storage.objects.insert"}]; after != before {
			t.Errorf("the duplicate was redelivered: %d additional writes", after-before)
		}
	}
}

func TestUndecodableMessageIsDeadLetteredAndLogged(t *testing.T) {
	for name, m := range map[string]struct{ kind, data string }{
		"not JSON":         {"", "\xff\x00hello"},
		"not a log entry":  {"", `{"cluster":"dev"}`},
		"empty":            {"other", ""},
		"truncated record": {audit.KindRecord, `{"id":"a","ti`},
		"path in id":       {audit.KindRecord, `{"id":"../a","time":"2027-03-01T18:00:00Z","action":"wake"}`},
		"nested too deep":  {audit.KindRecord, `{"x":` + strings.Repeat("[", 100_000)},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, emulator.Behavior{})
			env.publishMessage(m.kind, []byte(m.data))
			env.Cloud.Advance(2 * time.Minute)
			deadLetters := env.listWorkObjects("unreadable/")
			if len(deadLetters) != 1 {
				t.Fatalf("expected 1 dead letter, actual %d", len(deadLetters))
			}
			var actual struct {
				Message pubsub.Message `json:"message"`
			}
			if env.expectNoError(json.Unmarshal(deadLetters[0].Data, &actual)); string(actual.Message.Data) != m.data {
				t.Errorf("unexpected dead letter data %q", actual.Message.Data)
			}
			if n := strings.Count(env.log.String(), deadLetters[0].Name); n != 1 {
				t.Errorf("logged %d times", n)
			}
		})
	}
}

// expectEachOperationRecordedOnce compares the audit bucket with the operations that the emulator started.
func (env *testEnv) expectEachOperationRecordedOnce() {
	env.t.Helper()
	expected, actual := map[string][]bool{}, map[string][]bool{}
	for _, write := range env.Cloud.GetHistory().Writes {
		if write.Operation != "" {
			expected[write.Operation] = []bool{write.Caller == userEmail}
		}
	}
	for _, r := range env.listRecords(func(r audit.Record) bool { return r.Operation != "" }) {
		actual[r.Operation] = append(actual[r.Operation], isExternal(r))
	}
	if diff := cmp.Diff(expected, actual); diff != "" || len(expected) == 0 {
		env.t.Errorf("isExternal of the records of %d operations (-expected +actual):\n%s", len(expected), diff)
	}
}

func TestAuditOutageLosesNoRecord(t *testing.T) {
	newFaultToggle := func(env *testEnv, resource string) func(bool) {
		return func(isUnavailable bool) {
			env.Cloud.SetFaultInjector(func(c emulator.Call) emulator.Fault {
				if isUnavailable && strings.Contains(c.Resource, resource) {
					return emulator.Fault{Kind: emulator.FaultError, Status: http.StatusForbidden}
				}
				return emulator.Fault{}
			})
		}
	}
	for name, newOutage := range map[string]func(*testEnv) func(isUnavailable bool){
		"function": func(env *testEnv) func(bool) { return env.Triggers[deployment.Audit].SetUnavailable },
		"topic":    func(env *testEnv) func(bool) { return newFaultToggle(env, "topics/curfew-audit") },
		"bucket":   func(env *testEnv) func(bool) { return newFaultToggle(env, sandbox.Project.AuditBucket()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := newTestEnv(t, emulator.Behavior{})
			env.routeAuditLogs()
			env.Cloud.SetTickFilter(func(_ string, at time.Time) bool { return at.Minute() == 0 && at.Hour()%4 == 0 || at.Hour() == 7 })
			setUnavailable := newOutage(env)
			setUnavailable(true)
			env.Cloud.AdvanceTo(getMondayTime(21, 0))
			if n := env.Cloud.CountRunningNodes(dev); n != 0 {
				t.Errorf("%d nodes run at night", n)
			}
			env.expectNoError(env.Cloud.NewActor(userEmail).Resize(dev, "main", 1))
			env.Cloud.AdvanceTo(getMondayTime(24+7, 15))
			if n := env.Cloud.CountRunningNodes(dev); n != 10 {
				t.Errorf("%d nodes run in the morning", n)
			}
			setUnavailable(false)
			env.Cloud.Advance(time.Hour)
			env.expectEachOperationRecordedOnce()
		})
	}
}

func TestIdleSweepsMakeFewCalls(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, emulator.Behavior{})
	env.routeAuditLogs()
	countCalls := func() (n int) {
		for key, count := range env.Cloud.GetCallCounts() {
			if key.Caller == sandbox.GetServiceAccount(deployment.Audit) {
				n += count
			}
		}
		return n
	}
	env.Cloud.AdvanceTo(getMondayTime(23, 1))
	before := countCalls()
	env.Cloud.AdvanceTo(getMondayTime(24+6, 1))
	const sweepCount = 7 * 12
	if n := countCalls() - before; n < sweepCount || n > 2*sweepCount {
		t.Errorf("%d idle sweeps made %d calls", sweepCount, n)
	}
	if pending := env.listWorkObjects("todo/"); len(pending) != 1 {
		t.Errorf("%d tasks are pending, expected only the refresh task", len(pending))
	}
}
