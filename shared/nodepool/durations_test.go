package nodepool

import (
	"slices"
	"testing"
	"time"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/resource"
)

func TestOperationEndIsPredictedFromLastSuccess(t *testing.T) {
	env := newTestEnv(t, newPool("main", 3, 0, 3))
	env.expectPlan("resize main to 0 per zone").acceptChanges()
	change := env.State.Pending[0]
	if end := env.State.Durations.PredictEnd(change); end.Sub(change.SentAt) != defaultResizeDuration {
		t.Errorf("the first resize is expected to take %s, expected the default", end.Sub(change.SentAt))
	}
	operation := cluster.Operation{Name: change.Operation, Done: true, Started: env.Now, Ended: env.Now.Add(77 * time.Second)}
	env.State.ResolveChanges(map[string]OperationLookup{change.ID: {Operations: []cluster.Operation{operation}}}, env.Cluster, operation.Ended)
	for direction, expected := range map[resource.Direction]time.Duration{resource.Sleep: 77 * time.Second, resource.Wake: defaultResizeDuration} {
		change.Direction = direction
		if actual := env.State.Durations.PredictEnd(change).Sub(change.SentAt); actual != expected {
			t.Errorf("the next resize of a %s is expected to take %s, expected %s", direction, actual, expected)
		}
	}
}

func TestOnlyChangesWithSuccessorsAreAwaited(t *testing.T) {
	for name, test := range map[string]struct {
		pools    []cluster.NodePool
		expected []string
	}{
		"plain pools":      {[]cluster.NodePool{newPool("a", 1, 0, 1), newPool("b", 2, 0, 2)}, []string{"a"}},
		"autoscaled pools": {[]cluster.NodePool{newPool("a", 1, 0, 1), newPool("b", 2, 5, 2), newPool("c", 2, 5, 2)}, []string{"b", "c"}},
		"uneven pool":      {[]cluster.NodePool{newPool("a", 1, 0, 1), newPool("b", 1, 0, 2, 1)}, []string{"b"}},
	} {
		env := newTestEnv(t, test.pools...).startWake()
		for _, planned := range ComputePlan(env.Input).Changes {
			env.State.Pending = append(env.State.Pending, PendingChange{PlannedChange: planned})
		}
		var actual []string
		for _, c := range env.State.ListAwaitedChanges() {
			actual = append(actual, c.Change.Pool)
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("%s: the changes of %v are awaited, expected %v", name, actual, test.expected)
		}
	}
}
