package nodepool

import (
	"encoding/json/jsontext"
	"slices"
	"testing"

	"example.com/curfew/shared/cluster"
	"example.com/curfew/shared/config"
	"example.com/curfew/shared/resource"
)

func TestListRunningPools(t *testing.T) {
	rules := map[string]config.Pool{"system": {NightSize: 1}, "tools": {Skip: new(true)}}
	asleep := Simulate(newInput(rules, newPool("empty", 0, 0, 0), newPool("main", 3, 0, 3), newPool("system", 2, 0, 2), newPool("tools", 2, 9, 2)), resource.Sleep).After
	if actual := asleep.State.ListRunningPools(asleep.Cluster); len(actual) > 0 {
		t.Errorf("after the sleep: actual %v, expected none", actual)
	}
	for _, c := range []struct {
		pool     cluster.NodePool
		expected string
	}{
		{newPool("main", 1, 0, 1), "main: scaled up externally during the sleep (running nodes: 1)"},
		{newPool("empty", 2, 0, 2), "empty: scaled up externally during the sleep (running nodes: 2)"},
		{newPool("system", 2, 0, 2), "system: scaled up externally during the sleep (running nodes: 2)"},
		{newPool("tools", 2, 9, 7), "tools: skipped, and scaled up from 2 during the sleep (running nodes: 7)"},
		{newPool("tools", 2, 9, 1), ""},
		{newPool("new", 0, 9, 4), "new: created during the sleep (running nodes: 4)"},
		{newPool("new", 0, 9, 0), ""},
		{cluster.NodePool{Name: "new", UnresizableReason: "managed by Autopilot"}, "new: created during the sleep (node count unknown)"},
	} {
		if actual := asleep.State.ListRunningPools(&cluster.Cluster{Pools: []cluster.NodePool{c.pool}}).String(); actual != c.expected {
			t.Errorf("pool %s at %s: actual %q, expected %q", c.pool.Name, c.pool.TargetSizes(), actual, c.expected)
		}
	}
}

func TestListWarningsAboutReducedSavings(t *testing.T) {
	for name, c := range map[string]struct {
		modify   func(*cluster.Cluster)
		expected []resource.Reason
	}{
		"ordinary pool":        {func(*cluster.Cluster) {}, nil},
		"specific reservation": {func(c *cluster.Cluster) { c.Pools[0].HasSpecificReservation = true }, []resource.Reason{resource.ReasonReserved}},
		"ComputeClass label":   {func(c *cluster.Cluster) { c.Pools[0].ComputeClass = "batch" }, []resource.Reason{resource.ReasonComputeClass}},
		"auto-provisioned pool without auto-provisioning": {
			func(c *cluster.Cluster) { c.Pools[0].Autoscaling.Autoprovisioned = true }, []resource.Reason{resource.ReasonComputeClass},
		},
		"auto-provisioned pool with auto-provisioning": {func(c *cluster.Cluster) {
			c.Pools[0].Autoscaling.Autoprovisioned, c.AutoProvisioning = true, newAutoProvisioning("BALANCED")
		}, nil},
		"default ComputeClass": {func(c *cluster.Cluster) {
			c.AutoProvisioning = cluster.AutoProvisioning{"defaultComputeClassConfig": jsontext.Value(`{"enabled":true}`)}
		}, []resource.Reason{resource.ReasonComputeClass}},
	} {
		input := newInput(nil, newPool("main", 2, 5, 2))
		c.modify(input.Cluster)
		var actual []resource.Reason
		for _, warning := range ListWarnings(input) {
			actual = append(actual, warning.Reason)
		}
		if !slices.Equal(actual, c.expected) {
			t.Errorf("%s: actual %v, expected %v", name, actual, c.expected)
		}
	}
}

func TestPoolSkippedAfterItsScaleDownIsListedAsRunning(t *testing.T) {
	env := newTestEnv(t, newPool("main", 2, 0, 2))
	env.expectPlan("resize main to 0 per zone").completeChanges()
	env.resizeExternally(2)
	env.expectDone(resource.ReasonSkipped)
	if conditions := env.State.ListRunningPools(env.Cluster); len(conditions) != 1 {
		t.Errorf("ListRunningPools = %v, expected the pool main", conditions)
	}
}
