package generic

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	"example.com/curfew/shared/driver"
	"example.com/curfew/shared/resource"
	"example.com/curfew/shared/snapshot"
)

// quotaAPI has five resources in each quota group, and accepts as many writes as the group has quota.
type quotaAPI struct {
	API
	quotas, writeCounts map[string]int
	onWrite             func()
}

func (*quotaAPI) GetTraits() snapshot.Traits { return snapshot.Traits{MaxConcurrentWrites: 1} }

func (a *quotaAPI) List(context.Context, driver.Target, *snapshot.Set) (observation snapshot.Observation, _ error) {
	for group := range a.quotas {
		for i := range 5 {
			observation.Resources = append(observation.Resources,
				snapshot.Resource{Kind: group, Name: fmt.Sprint(i), QuotaGroup: group, Value: "running", SleepValue: "stopped", IsSelected: true})
		}
	}
	return observation, nil
}

func (a *quotaAPI) Write(ctx context.Context, _ driver.Target, change snapshot.Change) (string, error) {
	if a.onWrite != nil {
		a.onWrite()
	}
	if a.writeCounts[change.Kind]++; a.quotas[change.Kind] == 0 {
		return "", &resource.Error{Code: resource.Throttled}
	}
	a.quotas[change.Kind]--
	return "operation", ctx.Err()
}

// applyRound plans and applies once, and returns the number of writes in each quota group.
func applyRound(ctx context.Context, t *testing.T, d *Driver, api *quotaAPI) map[string]int {
	t.Helper()
	api.writeCounts = map[string]int{}
	if err := d.Observe(ctx, driver.Target{}); err != nil {
		t.Fatal(err)
	}
	d.RecordResults(d.Apply(ctx, d.Plan(driver.PlanInput{}).ChangeIDs), time.Time{})
	return api.writeCounts
}

func TestRateLimitStopsOnlyItsQuotaGroup(t *testing.T) {
	api := &quotaAPI{quotas: map[string]int{"small": 2, "large": 100}}
	d := New(api, &snapshot.Set{})
	for round, expected := range []map[string]int{{"small": 3, "large": 5}, {"small": 1}, {"small": 3}, {}} {
		if round == 2 {
			api.quotas["small"] = 100
		}
		if actual := applyRound(t.Context(), t, d, api); !maps.Equal(actual, expected) {
			t.Errorf("round %d sent %v, expected %v", round, actual, expected)
		}
	}
}

func TestApplyCompletesStartedWriteAndStartsNoneAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	api, saved := &quotaAPI{quotas: map[string]int{"group": 100}, onWrite: cancel}, &snapshot.Set{}
	applyRound(ctx, t, New(api, saved), api)
	if pending := saved.ListPendingChanges(); len(pending) != 1 || pending[0].Operation == "" {
		t.Errorf("the pending changes are %+v, expected only the first, with its operation", pending)
	}
}
