package snapshot

import (
	"errors"
	"testing"
	"time"

	"example.com/curfew/shared/resource"
)

func TestExternalChangeDuringSleepIsKeptAndReportedOnce(t *testing.T) {
	for name, test := range map[string]struct {
		modify func(*testEnv)
		record string
	}{
		"scaled up": {func(env *testEnv) { env.setValue("web", "5") }, "modified externally from 0 to 5, which is kept; the saved value was 3"},
		"reverted": {
			func(env *testEnv) {
				env.setValue("web", "3")
				env.findResource("web").RevertAdvice = "disable selfHeal"
			},
			"modified externally from 0 to 3, which is kept; the saved value was 3; disable selfHeal",
		},
		"declared 0": {func(env *testEnv) { env.findResource("web").Owner = "helm" }, "helm has declared the value 0"},
		"recreated":  {func(env *testEnv) { env.findResource("web").UID = "uid-2" }, "recreated during the sleep with the value 0"},
		"deleted":    {func(env *testEnv) { env.removeResource("web") }, "deleted during the sleep"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newWorkload("web", "3"))
			env.applyChanges("web=0")
			env.expectDone()
			test.modify(env)
			env.expectDone()
			env.startTransition(resource.Wake)
			env.expectDone()
			env.expectRecords("web scale succeeded", "web difference noted "+test.record)
		})
	}
}

func TestOwnerThatSurvivesOwnWriteIsNoExternalChange(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.findResource("web").Owner = "helm"
	env.applyChanges("web=0")
	env.expectDone()
	env.startTransition(resource.Wake)
	env.applyChanges("web=3")
}

func TestResourceInGapIsNotDeletedAndDelaysNoOther(t *testing.T) {
	env := newTestEnv(t, newInstance("east/a"), newInstance("west/b"))
	env.applyChanges("east/a=stopped", "west/b=stopped")
	env.expectDone()
	complete := env.input.Observation
	env.input.Observation = Observation{Resources: complete.Resources[1:], Gaps: []Gap{{NamePrefix: "east/", Message: "east is unreachable"}}}
	env.startTransition(resource.Wake)
	env.applyChanges("west/b=running")
	env.expectWaiting("east is unreachable")
	env.input.Observation = complete
	env.applyChanges("east/a=running")
	env.expectDone()
}

func TestOnlyRequiredGapBlocksSleep(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.input.Observation.Gaps = []Gap{{Kind: "CronJob", Message: "cannot list CronJobs"}}
	env.applyChanges("web=0")
	env.expectWaiting("cannot list CronJobs")
	env.input.Observation.Gaps[0].IsOptional = true
	env.expectDone()
}

func TestLostResponseOfAppliedWriteIsRecordedOnce(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.expectChanges("web=0")
	lateResponse := Response{ChangeID: env.plan.Changes[0].ID, Done: true}
	env.setValue("web", "0")
	env.expectDone()
	env.records = append(env.records, env.set.RecordResponses([]Response{lateResponse}, env.input.Now)...)
	env.expectRecords("web scale succeeded")
	env.startTransition(resource.Wake)
	env.applyChanges("web=3")
}

func TestUnansweredWriteIsResentUnderSameIDAndSurvivesRejection(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.expectChanges("web=0")
	env.expectWaiting("no API response")
	env.advanceTime(resource.WriteTimeout)
	if env.expectChanges("web=0"); env.idCount != 1 {
		t.Errorf("%d change IDs were created, expected 1", env.idCount)
	}
	env.setValue("web", "0") // the first copy is applied, so the second one conflicts
	env.recordErrorResponse(resource.Conflict)
	env.expectDone()
	env.expectRecords("web scale succeeded")
}

func TestWakeIsIncompleteWhileUnansweredSleepCanBeApplied(t *testing.T) {
	for name, test := range map[string]struct {
		resolve func(*testEnv)
		changes []string
	}{
		"applied late":    {func(env *testEnv) { env.setValue("web", "0") }, []string{"web=3"}},
		"version changed": {func(env *testEnv) { env.setValue("web", "3") }, nil},
		"expired":         {func(env *testEnv) { env.advanceTime(time.Second) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newWorkload("web", "3"))
			env.expectChanges("web=0")
			env.recordErrorResponse(resource.OutcomeUnknown)
			env.startTransition(resource.Wake)
			env.advanceTime(changeExpiry - time.Second)
			if env.expectWaiting("can still be applied"); !env.plan.Ready {
				t.Error("Ready is false although the resource runs")
			}
			test.resolve(env)
			env.applyChanges(test.changes...)
			env.expectDone()
		})
	}
}

func TestUnansweredStopIsNotResentWithoutDeduplication(t *testing.T) {
	env := newTestEnv(t, newInstance("db"))
	env.expectChanges("db=stopped")
	env.advanceTime(changeExpiry - time.Second)
	env.expectWaiting("no API response")
	env.advanceTime(time.Second)
	env.applyChanges("db=stopped")

	env.startTransition(resource.Wake)
	env.expectChanges("db=running")
	env.advanceTime(resource.WriteTimeout)
	env.expectChanges("db=running")
}

func TestOperationEndsChange(t *testing.T) {
	lookupErr := errors.New("lookup failed")
	for name, test := range map[string]struct {
		operation    Operation
		value        string
		delay        time.Duration // until the change ends
		record       string
		needsRestore bool
	}{
		"succeeded":                   {Operation{Name: "op", Done: true}, "stopped", 0, "db stop succeeded", true},
		"failed":                      {Operation{Name: "op", Done: true, Error: "internal"}, "running", 0, "db stop failed", false},
		"failed with effect":          {Operation{Name: "op", Done: true, Error: "internal"}, "stopped", 0, "db stop failed", true},
		"lookup fails, with effect":   {Operation{LookupErr: lookupErr}, "stopped", 0, "db stop succeeded", true},
		"lookup fails, and no effect": {Operation{LookupErr: lookupErr}, "running", operationLookupTimeout, "db stop unknown", false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newInstance("db"))
			env.expectChanges("db=stopped")
			env.recordResponse(Response{Operation: "op"})
			env.operations["db"] = Operation{Name: "op"}
			if env.expectWaiting("in progress: stop (op)"); !env.plan.AwaitsOnlyOperations {
				t.Error("AwaitsOnlyOperations is false while the only operation runs")
			}
			env.input.NewChangeID = nil
			test.operation.EndedAt = env.input.Now
			env.operations["db"] = test.operation
			env.setValue("db", test.value)
			if test.delay > 0 {
				env.expectWaiting("in progress")
				env.advanceTime(test.delay)
			}
			env.expectChanges()
			if env.expectRecords(test.record); env.set.NeedsRestore() != test.needsRestore {
				t.Errorf("NeedsRestore is %t, expected %t", env.set.NeedsRestore(), test.needsRestore)
			}
		})
	}
}

func TestStaleListingAfterOperationIsNoExternalChange(t *testing.T) {
	env := newTestEnv(t, newInstance("vm"))
	env.expectChanges("vm=stopped") // the response is lost, and the lookup finds the operation
	env.operations["vm"] = Operation{Name: "op", Done: true, EndedAt: env.input.Now}
	env.expectWaiting("in progress")
	env.setValue("vm", "stopped")
	env.expectDone()
	env.startTransition(resource.Wake)
	env.applyChanges("vm=running")
	if env.expectRecords("vm stop succeeded", "vm start succeeded"); env.records[0].Operation != "op" {
		t.Errorf("the record has the operation %q, expected op", env.records[0].Operation)
	}
}

func TestRejectedSleep(t *testing.T) {
	for name, test := range map[string]struct {
		code         resource.ErrorCode
		attemptCount int // in ten rounds, ten minutes apart
		records      []string
	}{
		"conflict":   {resource.Conflict, 10, nil},
		"rate limit": {resource.Throttled, 10, nil},
		"forbidden":  {resource.PermissionDenied, 10, []string{"db stop failed"}},
		"retryable":  {resource.QuotaExceeded, resource.MaxSleepAttempts, []string{"db stop failed", "db difference noted skipped: cannot stop: injected error"}},
		"invalid":    {resource.InvalidRequest, 1, []string{"db stop failed", "db difference noted skipped: cannot stop: injected error"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newInstance("db"))
			for round := range 10 {
				if round < test.attemptCount {
					env.expectChanges("db=stopped")
					env.recordErrorResponse(test.code)
				} else {
					env.expectDone()
				}
				env.advanceTime(10 * time.Minute)
			}
			env.expectRecords(test.records...)
		})
	}
}

func TestWakeRetriesEveryRejectionWithinFiveMinutes(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.applyChanges("web=0")
	env.startTransition(resource.Wake)
	for range 10 {
		env.expectChanges("web=3")
		env.recordErrorResponse(resource.InvalidRequest)
		env.expectWaiting("cannot scale from 0 to 3: injected error")
		env.advanceTime(5 * time.Minute)
	}
	env.expectRecords("web scale succeeded", "web scale failed")
}

func TestConflictRefreshesSnapshot(t *testing.T) {
	env := newTestEnv(t, newWorkload("web", "3"))
	env.expectChanges("web=0")
	env.setValue("web", "4")
	env.recordErrorResponse(resource.Conflict)
	env.applyChanges("web=0")
	env.startTransition(resource.Wake)
	env.applyChanges("web=4")
}
