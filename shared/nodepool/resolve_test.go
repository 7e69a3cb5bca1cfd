package nodepool

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"example.com/curfew/shared/audit"
	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

func TestResolveChanges(t *testing.T) {
	sentAt := newInput(nil).Now
	newLookup := func(delay time.Duration, done bool, operationError string) OperationLookup {
		return OperationLookup{Operations: []cluster.Operation{
			{Name: "operation-1", Type: "SET_NODE_POOL_SIZE", Pool: "main", Started: sentAt.Add(delay), Done: done, Error: operationError},
		}}
	}
	failedLookup := OperationLookup{Err: errors.New("timeout")}
	const pending, dropped = "pending", "dropped without a record"
	for name, test := range map[string]struct {
		isAccepted, isVisible bool
		lookup                OperationLookup
		age                   time.Duration
		outcome               audit.Outcome
		state                 resource.ChangeState // if the outcome is pending
		size                  SizeState
	}{
		"running":                  {isAccepted: true, lookup: newLookup(0, false, ""), outcome: pending, state: resource.Running, size: SizeScaledDown},
		"succeeded":                {isAccepted: true, isVisible: true, lookup: newLookup(0, true, ""), outcome: audit.Succeeded, size: SizeScaledDown},
		"failed":                   {isAccepted: true, lookup: newLookup(0, true, "internal error"), outcome: audit.Failed, size: SizeScaledDown},
		"lookup fails":             {isAccepted: true, isVisible: true, lookup: failedLookup, outcome: pending, state: resource.Untracked, size: SizeScaledDown},
		"lookup fails for 2 hours": {isAccepted: true, lookup: failedLookup, age: 2 * time.Hour, outcome: audit.Unknown, size: SizeScaledDown},

		"no response, can still start":      {age: resource.MaxOperationStartDelay, outcome: pending, state: resource.Submitted},
		"no response, never started":        {age: 6 * time.Minute, outcome: dropped},
		"no response, lookup fails":         {lookup: failedLookup, age: 6 * time.Minute, outcome: pending, state: resource.Submitted},
		"no response, candidate runs":       {lookup: newLookup(time.Second, false, ""), outcome: pending, state: resource.CandidateFound},
		"no response, candidate succeeded":  {isVisible: true, lookup: newLookup(time.Second, true, ""), outcome: audit.Succeeded, size: SizeScaledDown},
		"no response, earlier operation":    {lookup: newLookup(-time.Minute, false, ""), outcome: pending, state: resource.Submitted},
		"no response, effect only":          {isVisible: true, age: 6 * time.Minute, outcome: audit.Unknown, size: SizeScaledDown},
		"no response, candidate, no effect": {lookup: newLookup(time.Second, true, ""), age: 6 * time.Minute, outcome: dropped},
		"no response, candidate overwritten": {
			lookup: OperationLookup{Operations: slices.Concat(newLookup(time.Second, true, "").Operations, newLookup(330*time.Second, true, "").Operations)},
			age:    6 * time.Minute, outcome: audit.Unknown, size: SizeScaledDown,
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t, newPool("main", 2, 0, 2)).expectPlan("resize main to 0 per zone")
			if test.isAccepted {
				env.acceptChanges()
			}
			if test.isVisible {
				env.resizeExternally(0)
			}
			env.advance(cmp.Or(test.age, time.Minute))
			outcome, state := audit.Outcome(dropped), resource.Submitted
			if ended := env.State.ResolveChanges(map[string]OperationLookup{"1": test.lookup}, env.Cluster, env.Now); len(ended) > 0 {
				outcome = ended[0].Outcome
			}
			if len(env.State.Pending) > 0 {
				outcome, state = pending, env.State.Pending[0].State
			}
			if size := env.State.Pools["main"].Size; outcome != test.outcome || state != test.state || size != test.size {
				t.Errorf("outcome %q, change state %d and size state %d, expected %q, %d and %d", outcome, state, size, test.outcome, test.state, test.size)
			}
		})
	}
}

func TestFailedAutoscalingUpdateIsRetried(t *testing.T) {
	env := newTestEnv(t, newPool("main", 0, 5, 0)).startWake()
	env.expectPlan("set autoscaling of main to 0-5 per zone").acceptChanges()
	env.State.ResolveChanges(map[string]OperationLookup{"1": {Operations: []cluster.Operation{{Done: true, Error: "internal error"}}}}, env.Cluster, env.Now)
	env.expectPlan("", resource.ReasonChangeFailed)
	env.advance(time.Minute)
	env.expectPlan("set autoscaling of main to 0-5 per zone", resource.ReasonChangeFailed).completeChanges()
	env.expectDone()
}

func TestOnlyTheFirstLastingRejectionIsRecorded(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2)).expectPlan("resize main to 0 per zone")
	change := env.State.Pending[0]
	for i, code := range []resource.ErrorCode{resource.Conflict, resource.PermissionDenied, resource.PermissionDenied} {
		env.State.Pending = []PendingChange{change}
		if _, needsRecord := env.State.RecordRejection(change.ID, &resource.Error{Code: code}, env.Now); needsRecord != (i == 1) {
			t.Errorf("rejection %d has needsRecord = %t", i, needsRecord)
		}
	}
}

func TestOperationThatCoincidesWithRetryBelongsToEarlierChange(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2)).expectPlan("resize main to 0 per zone")
	env.advance(4 * time.Minute)
	env.State.AddPendingChange("retry", env.State.Pending[0].PlannedChange, audit.Origin{}, env.Now)
	lookup := OperationLookup{Operations: []cluster.Operation{
		{Name: "operation-1", Type: "SET_NODE_POOL_SIZE", Pool: "main", Started: env.Now.Add(time.Second), Done: true},
	}}
	env.resizeExternally(0)
	env.advance(time.Minute)
	ended := env.State.ResolveChanges(map[string]OperationLookup{"1": lookup, "retry": lookup}, env.Cluster, env.Now)
	if len(ended) != 1 || ended[0].ID != "1" || len(env.State.Pending) != 1 {
		t.Errorf("ended changes %+v and %d pending, expected that the first change ends and the retry stays pending", ended, len(env.State.Pending))
	}
}

func TestOverwrittenOperationIsLeftToTheMoreRecentChange(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2)).expectPlan("resize main to 0 per zone")
	env.advance(4 * time.Minute)
	scaleUp := PlannedChange{Change: cluster.Change{Kind: cluster.ResizePool, Pool: "main", NodeCount: 2}, Direction: resource.Wake}
	env.State.AddPendingChange("scale-up", scaleUp, audit.Origin{}, env.Now)
	lookup := OperationLookup{Operations: []cluster.Operation{
		{Name: "overwritten", Type: "SET_NODE_POOL_SIZE", Pool: "main", Started: env.Now.Add(10 * time.Second), Done: true},
		{Name: "later", Type: "SET_NODE_POOL_SIZE", Pool: "main", Started: env.Now.Add(2 * time.Minute), Done: true},
	}}
	env.resizeExternally(0)
	env.advance(3 * time.Minute)
	ended := env.State.ResolveChanges(map[string]OperationLookup{"1": lookup, "scale-up": lookup}, env.Cluster, env.Now)
	if len(ended) != 1 || ended[0].ID != "scale-up" || ended[0].Operation != "overwritten" {
		t.Errorf("ended changes %+v, expected only scale-up with the overwritten operation", ended)
	}
}

func TestFailedOperationDoesNotUndoLaterResize(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2)).expectPlan("resize main to 0 per zone")
	env.acceptChanges()
	env.advance(time.Minute)
	env.State.AddPendingChange("later", PlannedChange{Change: cluster.Change{Kind: cluster.ResizePool, Pool: "main", NodeCount: 1}}, audit.Origin{}, env.Now)
	env.State.RecordAcceptance("later", "later-operation", env.Now)
	env.resizeExternally(1)
	failed := OperationLookup{Operations: []cluster.Operation{{Name: env.State.Pending[0].Operation, Done: true, Error: "quota exceeded"}}}
	env.State.ResolveChanges(map[string]OperationLookup{"1": failed}, env.Cluster, env.Now)
	if count := env.State.Pools["main"].getExpectedNodeCount(); count != 1 {
		t.Errorf("the last applied node count is %d, expected 1", count)
	}
}
